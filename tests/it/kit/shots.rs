//! That a shooter's machine and the server hit the same, whatever has just happened to either side.

use precast::recording::{MemoryFile, Playback, Recorder};
use precast_abilities::{Dash, Knockback, RifleAction};

use super::yard::*;

const SOUTH: [f32; 3] = [0.0, 0.0, -1.0];

/// A red shooter at `x`, a blue target six to the north, and a blue player to the west who can pull the shooter by three.
struct Standoff {
    game: Match<Yard>,
    kit: Kit,
    hook: AbilityId<ActorId>,
    shooter: Tester,
    hooker: Tester,
    target: ActorId,
}

impl Standoff {
    fn at(x: f32) -> Self {
        let (mut rules, kit) = yard();
        let hook = Knockback::new(-3.0, 0.2, 20.0).def(&mut rules, "Hook");
        let hook = rules.ability("Hook", hook);
        let mut game = start(rules, kit);
        let hero = |team, at| kit.hero(team, 0.0).body(Body { at, ..Body::default() }).grant(hook);
        let shooter = game.enter(hero(RED, [x, 0.0, 0.0]));
        let hooker = game.enter(hero(BLUE, [x - 10.0, 0.0, 0.0]));
        let target = game.add(hero(BLUE, [x, 0.0, 6.0]));
        Self { game, kit, hook, shooter, hooker, target }
    }

    /// Runs until `frames` after the server has begun the pull.
    fn pull(&mut self, frames: u64) {
        let (shooter, x) = (self.shooter, self.game.actual(self.shooter).body().at[0]);
        let id = self.game.actor(shooter);
        self.game.client_mut(self.hooker).activate(self.hook, id).unwrap();
        self.game.run_until(|game| game.actual(shooter).body().at[0] != x);
        self.game.run(frames);
    }

    /// Fires a round to the north. Returns the target's health as that was predicted, and as it is a second later.
    fn fire(&mut self) -> [f32; 2] {
        for command in self.kit.tap() {
            self.game.client_mut(self.shooter).issue(command).unwrap();
        }
        let predicted = self.game.client(self.shooter).actor(self.target).unwrap().get(self.kit.health);
        self.game.run(60);
        [predicted, self.game.health(self.target)]
    }
}

#[test]
fn a_shooter_who_has_yet_to_learn_of_a_pull_fires_from_where_they_stood() {
    let mut results = Vec::new();
    for frames in 0..16 {
        let mut standoff = Standoff::at(0.0);
        standoff.pull(frames);
        let [predicted, real] = standoff.fire();
        assert_eq!(predicted, real, "{frames} frames into the pull");
        // No replay takes the hit back in between.
        let healths = shown(standoff.game.frames(standoff.shooter), standoff.target, |it| it.get(standoff.kit.health));
        assert_eq!(healths, changes([100.0, real]));
        results.push(real);
    }
    assert_eq!(changes(results), [70.0, 100.0]);
}

#[test]
fn a_pull_onto_a_ledge_does_not_lift_a_shot_that_was_aimed_before_it() {
    let mut standoff = Standoff::at(LEDGE + 0.1);
    standoff.pull(1);
    assert_eq!(standoff.game.actual(standoff.shooter).body().at[1], 1.0);
    assert_eq!(standoff.fire(), [70.0; 2]);
}

#[test]
fn a_pulled_shooters_hit_is_recorded_and_verified() {
    let mut standoff = Standoff::at(LEDGE + 0.1);
    let file = MemoryFile::default();
    standoff.game.server_mut().record(Recorder::new(file.clone()).full_state_every(ticks(5))).unwrap();
    standoff.game.check_determinism();
    standoff.pull(1);
    assert_eq!(standoff.fire(), [70.0; 2]);
    standoff.game.server_mut().stop_recording().unwrap();
    let mut playback = Playback::open(standoff.game.server().rules().clone(), file.contents()).unwrap();
    assert_eq!(playback.verify().unwrap(), None);
}

#[test]
fn a_move_by_the_server_is_taken_off_a_shot_and_a_teleport_is_not() {
    for (is_teleport, health) in [(false, 70.0), (true, 100.0)] {
        let mut standoff = Standoff::at(0.0);
        standoff.game.meddle(standoff.game.actor(standoff.shooter), |cx| {
            cx.body_mut().at[0] = 5.0;
            if is_teleport {
                cx.mark_teleport();
            }
        });
        assert_eq!(standoff.fire(), [70.0, health]);
    }
}

#[test]
fn a_range_is_measured_from_where_a_pulled_caster_stood() {
    let mut standoff = Standoff::at(0.0);
    standoff.pull(1);
    let key = standoff.game.client_mut(standoff.shooter).activate(standoff.kit.blast, [19.9, 0.0, 0.0]).unwrap();
    standoff.game.run(60);
    assert_eq!(standoff.game.outcome(standoff.shooter, key), Some(Ok(())));
}

#[test]
fn a_move_that_the_shooter_predicts_is_not_taken_off_their_shot() {
    let (mut rules, kit) = yard();
    let sidestep = AbilityDef::instant(|cx: &mut Cx<Yard>, ()| {
        cx.body_mut().at[0] += 2.0;
        Ok(())
    });
    let sidestep = rules.ability("Sidestep", sidestep);
    let mut game = start(rules, kit);
    let (me, target) = (game.enter(kit.hero(RED, 0.0).grant(sidestep)), game.add(kit.hero(BLUE, 6.0)));
    game.client_mut(me).activate(sidestep, ()).unwrap();
    game.shoot(me);
    assert_eq!((game.health(target), game.corrections(me)), (100.0, 0));
}

#[test]
fn a_victim_who_has_left_sight_is_hit_for_as_long_as_they_are_drawn() {
    let (mut rules, kit) = yard();
    let fog = Fog::register(&mut rules);
    let marker: CueId = rules.cue("Marker");
    let mark = rules.execution("Mark", move |cx, run| cx.cue_on(run.spec().instigator(), marker, ()));
    let marking = rules.effect("Marking", EffectDef::instant().execute(mark));
    let jab = precast_abilities::Sweep::new(marking, 8.0, 0.5).def(&mut rules);
    let jab = rules.ability("Jab", jab);
    let point: AbilityId<ActorId> =
        rules.ability("Point", AbilityDef::instant(|_, _| Ok(())).aim(Targeting::actor(20.0, kit.hero)));
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).attribute(fog.sight, 10.0).grant(jab).grant(point));
    let sneak = game.add(kit.hero(BLUE, 6.0).grant(fog.vanish));

    game.meddle(sneak, |cx| cx.activate(fog.vanish, ()).unwrap());
    game.run_until(|game| game.client(me).confirmed(sneak).is_none());
    assert!(game.client(me).drawn(sneak).is_some());
    assert_eq!(game.client_mut(me).activate(point, sneak), Err(Refusal::NoTarget));
    game.client_mut(me).activate(jab, NORTH).unwrap();
    game.step();
    assert_eq!(game.count(me, is_cue(marker)), 1);
    game.run(60);
    assert_eq!((game.count(me, is_cue(marker)), game.corrections(me)), (1, 0));
    assert!(!game.knows(me, sneak));
}

#[test]
fn a_hit_on_a_hidden_enemy_tells_the_shooter_nothing() {
    let (mut game, kit, fog, me) = fog();
    let sneak = game.add(kit.hero(BLUE, 6.0).tag(fog.stealth));
    game.shoot(me);
    assert_eq!((game.health(sneak), game.corrections(me)), (70.0, 0));
}

#[test]
fn a_shot_never_starts_beyond_a_wall() {
    let (mut rules, kit) = yard();
    let dash = Dash::new(4.0, 0.05, 1, 5.0).def(&mut rules);
    let dash = rules.ability("Dash", dash);
    let mut game = start(rules, kit);
    let (me, beyond) = (game.enter(kit.hero(RED, -4.5).grant(dash)), game.add(kit.hero(BLUE, -12.0)));
    // The wall stops the dash on the shooter's machine. On the server they have been moved clear of it.
    game.meddle(game.actor(me), |cx| cx.body_mut().at[2] = 0.0);
    game.client_mut(me).activate(dash, SOUTH).unwrap();
    game.run(4);
    game.client_mut(me).activate(kit.rifle, RifleAction::Fire(SOUTH)).unwrap();
    game.run(60);
    assert_eq!((game.actual(me).body().at[2].round(), game.health(beyond)), (-4.0, 100.0));
}

#[test]
fn a_barrier_that_has_just_gone_up_stops_a_round_on_both_machines_or_on_neither() {
    let mut results = Vec::new();
    // It goes up on each tick between two updates.
    for (phase, frames) in (0..3).flat_map(|phase| (9..18).map(move |frames| (phase, frames))) {
        let mut standoff = Standoff::at(0.0);
        let Standoff { game, kit, target, .. } = &mut standoff;
        game.run(phase);
        game.meddle(*target, |cx| cx.activate(kit.barrier, ()).unwrap());
        game.run(frames);
        let [predicted, real] = standoff.fire();
        assert_eq!(predicted, real, "{frames} frames after it went up in phase {phase}");
        results.push(real);
    }
    assert_eq!(changes(results), [70.0, 100.0].repeat(3));
}

#[test]
fn a_hit_that_was_wrongly_predicted_does_not_change_the_shooters_next_roll() {
    let (mut rules, kit) = yard();
    let rolled: CueId<u64> = rules.cue("Rolled");
    let roll = AbilityDef::instant(move |cx: &mut Cx<Yard>, ()| {
        let bits = cx.rng().bits();
        cx.cue_on(cx.id(), rolled, bits);
        Ok(())
    });
    let roll = rules.ability("Roll", roll);
    let mut game = start(rules, kit);
    let (me, target) = (game.enter(kit.hero(RED, 0.0).grant(roll)), game.add(kit.hero(BLUE, 6.0)));
    game.server_mut().despawn(target);
    for command in kit.tap() {
        game.client_mut(me).issue(command).unwrap();
    }
    assert_eq!(game.client(me).actor(target).unwrap().get(kit.health), 70.0);
    game.cast(me, roll, ());

    let predicted =
        game.events(me).iter().find_map(|it| if let Event::Cue(cue) = it { cue.payload(rolled) } else { None });
    let real = game
        .server_events()
        .iter()
        .find_map(|it| if let ServerEvent::Cue(cue) = it { cue.payload(rolled) } else { None });
    assert_eq!(predicted.unwrap(), real.unwrap());
}

#[test]
fn after_a_reconnect_a_shot_is_predicted_to_hit_from_the_first_frame_that_draws_its_target() {
    let mut standoff = Standoff::at(0.0);
    let Standoff { game, shooter, target, .. } = &mut standoff;
    game.reconnect(*shooter, Link::ping(150));
    game.run_until(|game| game.client(*shooter).drawn(*target).is_some());
    assert_eq!(standoff.fire(), [70.0; 2]);
}
