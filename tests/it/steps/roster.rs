//! The 24 abilities of `examples/roster`: what each player sees, and what a rejection leaves.

use std::sync::LazyLock;

use precast_designer::{Beat, Script};

use super::sheets::{ROSTER, sheets};
use super::*;

static RULES: LazyLock<Rules<Yard>> = LazyLock::new(|| yard(sheets().unwrap()).unwrap());

const PLAYERS: [&str; 3] = ["caster", "victim", "bystander"];

fn arena() -> Trial {
    let mut trial = Trial::new(RULES.clone(), &Link::ping(200), 1);
    trial.game.check_determinism();
    trial
}

fn script_of(name: &str) -> Script {
    ROSTER.iter().find(|entry| entry.ability == name).unwrap().script()
}

fn script(name: &str, beats: &[(u64, Beat)]) -> Script {
    let beats = beats.iter().map(|(at, beat)| (Duration::from_millis(*at), *beat)).collect();
    Script { beats, ..script_of(name) }
}

/// A script that has been played.
struct Shown {
    trial: Trial,
    story: String,
}

/// Plays the roster's own script, in which the server agrees with every press.
#[track_caller]
fn show(name: &str) -> Shown {
    let shown = Shown::of(arena(), &script_of(name));
    assert!(!shown.story.contains("REJECTED") && !shown.story.contains("refused"), "{}", shown.story);
    shown
}

impl Shown {
    #[track_caller]
    fn of(mut trial: Trial, script: &Script) -> Self {
        let story = trial.play(script).unwrap();
        assert!(!story.contains("FAULT"), "{story}");
        Self { trial, story }
    }

    /// The time and the text of each line of `viewer` that has `words`.
    fn lines<'a>(&'a self, viewer: &'a str, words: &'a str) -> impl Iterator<Item = (u64, &'a str)> {
        let lines = self.story.lines().filter(move |line| line[8..].starts_with(viewer) && line[18..].contains(words));
        lines.map(|line| (line[..6].trim().parse().unwrap(), &line[18..]))
    }

    fn times(&self, viewer: &str, words: &str) -> Vec<u64> {
        self.lines(viewer, words).map(|line| line.0).collect()
    }

    /// The caster sees `words` first at `time`, and the others within a round trip and the delay of drawing.
    #[track_caller]
    fn predicts(&self, time: u64, words: &str) -> &Self {
        let [caster, others @ ..] = PLAYERS.map(|viewer| self.times(viewer, words).first().copied());
        assert_eq!(caster, Some(time), "{words}:\n{}", self.story);
        let is_soon_after = |seen: Option<u64>| seen.is_some_and(|seen| (time + 200..time + 300).contains(&seen));
        assert!(others.into_iter().all(is_soon_after), "{words}:\n{}", self.story);
        self
    }

    /// How often the caster, the victim and the bystander see `words`.
    #[track_caller]
    fn counts(&self, words: &str, counts: [usize; 3]) -> &Self {
        assert_eq!(PLAYERS.map(|viewer| self.lines(viewer, words).count()), counts, "{words}:\n{}", self.story);
        self
    }

    /// Each player sees the health of `actor` take just these values.
    #[track_caller]
    fn health(&self, actor: &str, values: &[f32]) -> &Self {
        let words = format!("{actor}: Health ");
        for viewer in PLAYERS {
            let seen = self.lines(viewer, &words).map(|line| line.1.rsplit(' ').next().unwrap().parse().unwrap());
            assert_eq!(seen.collect::<Vec<f32>>(), values, "{actor} to the {viewer}:\n{}", self.story);
        }
        self
    }

    /// Each player draws `actor` this far along z in the end.
    #[track_caller]
    fn ends_at(&self, actor: Tester, z: f32) -> &Self {
        let Trial { game, caster, victim, bystander, .. } = &self.trial;
        for viewer in [caster, victim, bystander] {
            let drawn = game.client(*viewer).drawn(game.actor(actor)).unwrap().position[2];
            assert!((drawn - z).abs() < 0.1, "it is at {drawn}:\n{}", self.story);
        }
        self
    }
}

/// What a player's screen has of every actor.
fn screen(trial: &Trial, player: Tester) -> Vec<String> {
    let client = trial.game.client(player);
    let describe = |actor: ActorRef<'_, _>| {
        let values = client.rules().all::<AttributeId>().map(|attribute| actor.get(attribute));
        let tags = client.rules().all::<TagId>().filter(|tag| actor.has(*tag));
        format!("{:?}", (actor.body(), Vec::from_iter(values), Vec::from_iter(tags), actor.lasting_cues().count()))
    };
    client.actors().map(describe).collect()
}

/// The server has stunned the caster, who gets a round trip into the ability before they hear of it.
#[track_caller]
fn assert_rejection_leaves_nothing(name: &str) {
    let mut trial = arena();
    let ability = trial.grant(trial.caster, name).unwrap();
    let players = [trial.caster, trial.victim, trial.bystander];
    let before = players.map(|player| screen(&trial, player));
    trial.stun(trial.caster);
    let target = trial.game.actor(if name == "Ward" { trial.bystander } else { trial.victim });
    let key = trial.press(trial.caster, name, target).unwrap();
    trial.game.run(3);
    assert!(
        screen(&trial, trial.caster) != before[0] || trial.game.predicted(trial.caster).activation(ability).is_some()
    );

    trial.wait(2.0);
    // The server takes a press of Strikes into its buffer, where it runs out.
    assert_eq!(trial.game.outcome(trial.caster, key).unwrap().is_ok(), name == "Strikes");
    assert_eq!(players.map(|player| screen(&trial, player)), before);
    let count = |player, which: fn(&Event) -> bool| trial.game.events(player).iter().filter(|it| which(it)).count();
    let cues = players.map(|player| count(player, |event| matches!(event, Event::Cue(_))));
    assert_eq!(cues, [count(trial.caster, |event| matches!(event, Event::CueCancelled(_))), 0, 0]);
    trial.press(trial.caster, name, target).expect("its cooldown has come back");
}

/// The same for a stun `time` ms after the first beat, so that a later key is rejected. The caster ends up with what the
/// others have, and this returns the victim's health.
#[track_caller]
fn stunned_after(name: &str, time: u64) -> f32 {
    let mut script = script_of(name);
    script.beats.push((Duration::from_millis(time), Beat::Stun));
    let Shown { trial, story } = Shown::of(arena(), &script);
    // A press that goes into a buffer is confirmed, and only what came of it is taken back.
    assert!(story.contains(if name == "Strikes" { "a cue is cancelled" } else { "REJECTED" }), "{story}");
    let health = trial.game.server().rules().find::<AttributeId>("Health").unwrap();
    for player in [trial.caster, trial.victim, trial.bystander] {
        let client = trial.game.client(player);
        assert!(client.actors().all(|actor| actor.lasting_cues().count() == 0), "{story}");
        assert_eq!(client.actors().count(), 6, "{story}");
        for actor in client.actors() {
            let truth = trial.game.server().actor(actor.id()).unwrap();
            assert_eq!((actor.get(health), actor.body().position), (truth.get(health), truth.body().position));
        }
    }
    trial.of(trial.victim, "Health")
}

#[test]
fn nova_winds_up_and_then_hurts_and_slows_those_who_are_not_behind_a_wall() {
    let shown = show("Nova");
    shown.predicts(16, "caster shows Windup").predicts(300, "cue Nova on caster with [0.0, 0.9, 6.0]");
    shown.predicts(300, "victim: Speed 5.0 -> 2.5").counts("victim: Speed 2.5 -> 5.0", [1; 3]);
    shown.health("victim", &[174.0]).health("dummy 1", &[174.0]).health("dummy 3", &[]);
    assert_rejection_leaves_nothing("Nova");
    assert_eq!(stunned_after("Nova", 300), 200.0);
}

#[test]
fn fan_fires_three_bolts_and_five_with_its_talent() {
    show("Fan").predicts(16, "appears").counts("appears", [3; 3]).health("victim", &[185.0]);
    let mut trial = arena();
    let talent = RULES.find("Volley").unwrap();
    trial.edit(trial.game.actor(trial.caster), |cx| _ = cx.apply(talent, cx.id()));
    Shown::of(trial, &script_of("Fan")).counts("appears", [5; 3]);
    assert_rejection_leaves_nothing("Fan");
}

#[test]
fn bow_charges_while_it_is_held_is_aimed_on_release_and_is_free_to_cancel() {
    let shown = show("Bow");
    shown.predicts(16, "caster shows Drawing").predicts(716, "appears").health("victim", &[162.0]);
    assert_eq!(shown.times("caster", "Mana 100.0 -> 90.0"), [716]);
    Shown::of(arena(), &script("Bow", &[(0, Beat::Press), (500, Beat::Cancel)])).counts("Mana", [0; 3]);

    let mut trial = arena();
    trial.grant(trial.caster, "Bow").unwrap();
    trial.cast("Bow");
    trial.wait(1.5);
    trial.release(trial.caster, "Bow", trial.dummies[0]).unwrap();
    trial.wait(1.0);
    assert_eq!((trial.of(trial.victim, "Health"), trial.value(trial.dummies[0], "Health")), (200.0, 150.0));
    assert_rejection_leaves_nothing("Bow");
    assert_eq!(stunned_after("Bow", 700), 200.0);
}

#[test]
fn each_of_three_strikes_has_a_window_for_the_next() {
    let shown = show("Strikes");
    shown.predicts(516, "cue Strike on caster with 2.0").health("victim", &[190.0, 170.0, 140.0]);
    Shown::of(arena(), &script("Strikes", &[(0, Beat::Press), (1000, Beat::Press)])).health("victim", &[190.0, 180.0]);
    // A press during the recovery waits for the window.
    Shown::of(arena(), &script("Strikes", &[(0, Beat::Press), (150, Beat::Press)])).health("victim", &[190.0, 170.0]);
    assert_rejection_leaves_nothing("Strikes");
    assert_eq!(stunned_after("Strikes", 500), 190.0);
}

#[test]
fn the_rifle_fires_bursts_from_a_magazine_with_headshots_and_cuts_its_reload_short() {
    let Shown { mut trial, .. } = {
        let shown = show("Rifle");
        shown.predicts(16, "victim: Health").health("victim", &[188.0, 176.0, 164.0]).counts("Ammo", [3, 0, 0]);
        shown
    };
    trial.grant(trial.caster, "Reload").unwrap();
    trial.cast("Reload");
    trial.wait(1.0);
    let at_the_head = [0.0, 0.45, 6.0];
    trial.game.set_input(trial.caster, precast_designer::Input { walk: [0.0; 2], aim: at_the_head });
    trial.game.client_mut(trial.caster).issue(RULES.activate("Rifle", at_the_head).unwrap()).unwrap();
    trial.wait(2.0);
    assert_eq!((trial.of(trial.victim, "Health"), trial.of(trial.caster, "Ammo")), (92.0, 6.0));
    trial.cast("Reload");
    trial.wait(2.0);
    assert_eq!(trial.of(trial.caster, "Ammo"), 12.0);
    assert_rejection_leaves_nothing("Rifle");
    assert_eq!(stunned_after("Rifle", 166), 188.0);
}

#[test]
fn the_beam_drains_mana_while_it_is_held_and_grows_on_one_target() {
    let shown = show("Beam");
    shown.predicts(16, "caster shows Beam").health("victim", &[196.0, 190.0, 182.0, 172.0, 160.0, 148.0]);
    assert_eq!(shown.trial.of(shown.trial.caster, "Mana"), 82.0);
    assert_rejection_leaves_nothing("Beam");
    assert_eq!(stunned_after("Beam", 450), 190.0);
}

#[test]
fn the_chain_jumps_to_the_nearest_that_it_has_not_hit_a_fifth_weaker_each_time() {
    let shown = show("Chain");
    shown.predicts(150, "cue Arc on dummy 1 with [0.0, 0.9, 6.0]").counts("cue Arc", [3; 3]);
    shown.health("victim", &[150.0]).health("dummy 1", &[160.0]).health("dummy 2", &[168.0]);
    assert_rejection_leaves_nothing("Chain");
    assert_eq!(stunned_after("Chain", 200), 150.0);
}

#[test]
fn blink_has_three_charges_and_stops_at_a_wall() {
    show("Blink").predicts(16, "cue Blink").counts("cue Blink", [3; 3]);
    let mut trial = arena();
    trial.grant(trial.caster, "Blink").unwrap();
    let taken = [(); 4].map(|()| {
        trial.wait(0.3);
        trial.game.client_mut(trial.caster).issue(RULES.activate("Blink", [0, 0, 1]).unwrap()).is_ok()
    });
    assert_eq!(taken, [true, true, true, false]);
    assert!((11.0..=12.0).contains(&trial.game.actual(trial.caster).body().position[2]));
    assert_rejection_leaves_nothing("Blink");
}

#[test]
fn a_leap_slams_where_it_lands() {
    let shown = show("Leap");
    shown.predicts(600, "cue Slam").health("victim", &[170.0]).health("dummy 2", &[]).ends_at(shown.trial.caster, 6.0);
    assert_rejection_leaves_nothing("Leap");
    assert_eq!(stunned_after("Leap", 600), 200.0);
}

#[test]
fn a_charge_carries_the_first_enemy_and_stuns_them_against_a_wall() {
    let shown = show("Charge");
    shown.predicts(800, "victim: +Stunned").health("victim", &[160.0]).ends_at(shown.trial.victim, 12.0);
    assert_rejection_leaves_nothing("Charge");
    assert_eq!(stunned_after("Charge", 800), 200.0);
}

#[test]
fn a_hook_pulls_its_victim_to_the_caster() {
    let shown = show("Hook");
    shown.predicts(183, "victim: Health").health("victim", &[190.0]).ends_at(shown.trial.victim, 1.5);
    assert_rejection_leaves_nothing("Hook");
}

#[test]
fn a_second_press_teleports_to_the_orb() {
    let shown = show("Orb");
    shown.predicts(16, "appears").predicts(2516, "is gone").health("victim", &[180.0]).ends_at(shown.trial.caster, 8.7);
    let once = Shown::of(arena(), &script("Orb", &[(0, Beat::Press)]));
    once.counts("is gone", [1; 3]).ends_at(once.trial.caster, 0.0);
    assert_rejection_leaves_nothing("Orb");
    assert_eq!(stunned_after("Orb", 2500), 180.0);
}

#[test]
fn a_barrier_takes_the_enemys_bolts_until_it_breaks_and_lets_an_allys_through() {
    let shown = show("Barrier");
    shown.predicts(16, "+Plate").counts("Health 100.0 -> 60.0", [1; 3]).health("caster", &[]);
    let beats = [500, 1000, 1500, 2200].map(|time| (time, Beat::Attacked));
    let beats = [&[(0, Beat::Press), (200, Beat::Attack)], &beats[..]].concat();
    Shown::of(arena(), &script("Barrier", &beats)).health("victim", &[160.0]).health("caster", &[160.0]);
    assert_rejection_leaves_nothing("Barrier");
}

#[test]
fn a_deflected_bolt_hits_its_shooter_and_one_that_comes_later_does_not() {
    show("Deflect").predicts(16, "caster shows Parrying").health("victim", &[160.0]).health("caster", &[]);
    let late = Shown::of(arena(), &script("Deflect", &[(0, Beat::Press), (1500, Beat::Attacked)]));
    late.health("victim", &[]).health("caster", &[160.0]);
    assert_rejection_leaves_nothing("Deflect");
}

#[test]
fn a_ward_bursts_if_it_is_broken_and_not_if_it_runs_out() {
    let shown = show("Ward");
    shown.predicts(16, "bystander: Shield 0.0 -> 30.0").counts("cue Shatter on bystander", [1; 3]);
    shown.health("bystander", &[190.0]).health("victim", &[175.0]);
    let unbroken = Shown::of(arena(), &script("Ward", &[(0, Beat::Press)]));
    unbroken.counts("Shield 30.0 -> 0.0", [1; 3]).counts("Shatter", [0; 3]).health("victim", &[]);
    assert_rejection_leaves_nothing("Ward");
}

#[test]
fn a_spring_heals_the_allies_in_it() {
    let shown = show("Spring");
    shown.predicts(1016, "+Spring").health("caster", &[160.0, 165.0, 170.0, 175.0, 180.0, 185.0, 190.0]);
    shown.counts("Healed on victim", [0; 3]);
    assert_rejection_leaves_nothing("Spring");
}

#[test]
fn two_auras_do_not_add_up_and_one_that_is_revoked_fades() {
    let Shown { mut trial, .. } = {
        let shown = show("Aura");
        shown.counts("bystander: Armour 0.0 -> 25.0", [1; 3]).counts("victim: Armour", [0; 3]);
        shown
    };
    let aura = trial.grant(trial.bystander, "Aura").unwrap();
    trial.wait(1.0);
    assert_eq!([trial.caster, trial.bystander].map(|player| trial.of(player, "Armour")), [25.0; 2]);
    // Each has predicted another pulse by the time that they hear of it.
    for player in [trial.caster, trial.bystander] {
        trial.edit(trial.game.actor(player), |cx| cx.revoke(cx.id(), cx.me().grant(aura).unwrap().id()));
    }
    trial.wait(1.5);
    let armour = RULES.find::<AttributeId>("Armour").unwrap();
    for player in [trial.caster, trial.victim, trial.bystander] {
        assert!(trial.game.client(player).actors().all(|actor| actor.get(armour) == 0.0));
    }
}

#[test]
fn fear_makes_its_victim_run_away_and_for_half_as_long_the_second_time() {
    let shown = show("Fear");
    shown.predicts(16, "victim: +Stunned.Afraid").ends_at(shown.trial.victim, 12.0);
    assert_eq!(shown.times("caster", "victim: -Stunned.Afraid"), [2000, 4000]);
    assert_rejection_leaves_nothing("Fear");
}

#[test]
fn stealth_hides_the_caster_from_enemies_until_a_hit_that_deals_double() {
    let shown = show("Stealth");
    shown
        .counts("caster is hidden", [0, 1, 0])
        .counts("caster: +Hidden", [1, 0, 1])
        .counts("caster appears", [0, 1, 0]);
    let beats = [(0, Beat::Press), (500, Beat::Attack), (1000, Beat::Attack)];
    Shown::of(arena(), &script("Stealth", &beats)).health("victim", &[120.0, 80.0]);
    assert_rejection_leaves_nothing("Stealth");
}

#[test]
fn a_trap_arms_after_a_second_and_only_allies_see_it() {
    show("Trap").counts("appears", [1, 0, 1]).predicts(1000, "victim: +Stunned").health("victim", &[165.0]);
    assert_rejection_leaves_nothing("Trap");
}

#[test]
fn a_turret_shoots_the_nearest_enemy_for_its_owners_credit() {
    let shown = show("Turret");
    shown.predicts(16, "+Turret").health("victim", &[192.0, 184.0, 176.0, 168.0, 160.0, 152.0]).health("dummy 1", &[]);
    // The owner's passive counts the turret's hits.
    let mut trial = arena();
    trial.grant(trial.caster, "Concussion").unwrap();
    assert!(!Shown::of(trial, &script_of("Turret")).times("victim", "victim: +Stunned").is_empty());
    assert_rejection_leaves_nothing("Turret");
}

#[test]
fn each_third_hit_on_one_target_stuns_and_a_rejected_hit_does_not_count() {
    show("Concussion").predicts(950, "victim: +Stunned").health("victim", &[160.0, 120.0, 80.0]);
    assert_eq!(stunned_after("Concussion", 800), 120.0);
    let mut script = script_of("Concussion");
    script.beats.extend([(Duration::from_millis(800), Beat::Stun), (Duration::from_millis(2500), Beat::Attack)]);
    let stuns = Shown::of(arena(), &script).times("victim", "victim: +Stunned");
    assert!(matches!(stuns[..], [time] if time > 2500), "{stuns:?}");
}

#[test]
fn execute_deals_more_to_the_wounded_and_its_cooldown_comes_back_if_it_kills() {
    show("Execute").predicts(16, "victim: Health").health("victim", &[175.0]);
    let twice = script("Execute", &[(0, Beat::Press), (1000, Beat::Press)]);
    assert!(Shown::of(arena(), &twice).story.contains("cooldown"));

    let (mut trial, health) = (arena(), RULES.find("Health").unwrap());
    trial.edit(trial.game.actor(trial.victim), |cx| _ = cx.set_base(cx.id(), health, 59.0));
    let mut shown = Shown::of(trial, &script_of("Execute"));
    shown.counts("Hurt on victim with", [1; 3]).counts("victim: +Dead", [1; 3]);
    shown.trial.press(shown.trial.caster, "Execute", shown.trial.dummies[0]).unwrap();
    assert_rejection_leaves_nothing("Execute");
}

#[test]
fn a_killing_blow_leaves_one_health_once_a_minute() {
    let shown = show("LastStand");
    shown.counts("caster: Health 40.0 -> 1.0", [1, 0, 1]).counts("cue LastStand", [1; 3]).counts("+Dead", [0; 3]);
    // The attacker is not told of the passive, so they predict the whole blow.
    shown.counts("caster: Health 0.0 -> 1.0", [0, 1, 0]);
    let mut script = script_of("LastStand");
    script.beats.push((Duration::from_secs(2), Beat::Attacked));
    Shown::of(arena(), &script).counts("caster: +Dead", [1; 3]).counts("cue LastStand", [1; 3]);

    // The attacker is stunned as they fire the killing blow, which so never was.
    let mut trial = arena();
    let last_stand = trial.grant(trial.caster, "LastStand").unwrap();
    trial.grant(trial.victim, "Attack").unwrap();
    let (caster, health) = (trial.game.actor(trial.caster), RULES.find("Health").unwrap());
    trial.edit(caster, |cx| _ = cx.set_base(caster, health, 10.0));
    trial.wait(0.5);
    trial.stun(trial.victim);
    trial.press(trial.victim, "Attack", caster).unwrap();
    trial.wait(1.0);
    assert_eq!(trial.game.client(trial.victim).actor(caster).unwrap().get(health), 10.0);
    assert_eq!(trial.game.actual(trial.caster).grant(last_stand).unwrap().charges(), 1);
}
