//! Reloads that add definitions and change steps.

use precast::recording::{MemoryFile, Playback, Recorder};
use precast::transport::Memory;
use precast::{ReloadError, Tick};

use super::across::{health, resumed};
use super::control::marked;
use super::*;

const FIRST: &str = "abilities.It = { aim = { actor = 9 }, steps = [{ wait = 1.5 }, @1@, { damage = 10 }] }";

/// Each new name sorts ahead of the old ones.
const SECOND: &str = "
tags = ['Ablaze']
lasting_cues = ['Aglow']
effects.Burn = { duration = 9, grants = 'Ablaze' }
abilities.Brand = { aim = { actor = 9 }, steps = [{ show = 'Aglow' }, { apply = 'Burn' }, { wait = 0.1 }, @3@] }
abilities.It = { aim = { actor = 9 }, steps = [@2@, { wait = 0.25 }, { damage = 1 }] }";

fn try_reload(trial: &mut Trial, text: &str) -> Result<Tick, ReloadError> {
    trial.game.server_mut().reload_sheets([sheet(&format!("{MARK}{}", marked(text)))])
}

/// Runs until it has taken hold everywhere.
#[track_caller]
fn reload(trial: &mut Trial, text: &str) {
    let tick = try_reload(trial, text).unwrap_or_else(|error| panic!("{error}"));
    trial.game.run_until(|game| game.server().tick() > tick + 10);
}

#[test]
fn a_reload_adds_an_ability_an_effect_a_tag_and_a_cue_and_every_handle_stays() {
    let mut trial = trial(&marked(FIRST));
    let handles = |rules: &Rules<Yard>| (rules.find::<AbilityId<Erased>>("It"), rules.find::<EffectId>("Stun"));
    let before = handles(trial.game.server().rules());
    reload(&mut trial, SECOND);
    trial.grant(trial.caster, "Brand").unwrap();
    trial.cast("Brand");
    trial.assert_marks(&[3.0]);
    for player in [trial.caster, trial.victim, trial.bystander] {
        let client = trial.game.client(player);
        let ablaze = client.rules().find::<TagId>("Ablaze").unwrap();
        assert!(client.actor(trial.game.actor(trial.victim)).unwrap().has(ablaze));
        assert_eq!(handles(client.rules()), before);
    }
}

#[test]
fn a_running_activation_finishes_on_its_old_steps_and_the_next_has_the_new() {
    let mut trial = trial(&marked(FIRST));
    trial.cast("It");
    reload(&mut trial, SECOND);
    assert!(trial.is_running("It"));
    trial.wait(1.5);
    trial.cast("It");
    trial.assert_marks(&[1.0, 2.0]);
    assert_eq!(trial.of(trial.victim, "Health"), 189.0);
}

#[test]
fn a_changed_cast_time_takes_hold() {
    let cast = |time| format!("abilities.It.steps = [{{ wait = {time} }}, @elapsed@]");
    let mut trial = trial(&marked(&cast(1.0)));
    reload(&mut trial, &cast(0.25));
    trial.cast("It");
    trial.wait(1.0);
    trial.assert_marks(&[0.25]);
}

#[test]
fn a_bolt_in_flight_lands_with_the_steps_that_fired_it() {
    let bolt = |damage| {
        format!(
            "abilities.It = {{ aim = {{ direction = 9 }}, steps = {{ bolt = 3, on_hit = {{ damage = {damage} }} }} }}"
        )
    };
    let mut trial = trial(&bolt(10));
    trial.cast("It");
    reload(&mut trial, &bolt(50));
    assert_eq!(trial.of(trial.victim, "Health"), 200.0);
    trial.wait(2.0);
    assert_eq!(trial.of(trial.victim, "Health"), 190.0);
}

#[test]
fn a_passive_whose_steps_changed_restarts_and_lets_go_of_what_it_held() {
    let effects = "effects.Might = { duration = 'infinite', modifiers = { attribute = 'Power', magnitude = 5 } }
        effects.Guard = { duration = 'infinite', modifiers = { attribute = 'Armour', magnitude = 5 } }";
    let passive = |effect| format!("{effects}\nabilities.It = {{ passive = true, steps = [{{ hold = '{effect}' }}] }}");
    let mut trial = trial(&passive("Might"));
    let stats = |trial: &Trial| ["Power", "Armour"].map(|name| trial.of(trial.caster, name));
    assert_eq!(stats(&trial), [15.0, 0.0]);
    reload(&mut trial, &passive("Guard"));
    assert_eq!(stats(&trial), [10.0, 5.0]);
    trial.assert_marks(&[]);
}

#[test]
fn a_reload_that_cannot_be_taken_names_its_cause_and_leaves_the_match_as_it_was() {
    let mut trial = trial(&marked(FIRST));
    let fingerprint = trial.game.server().rules().fingerprint();
    for (text, cause) in [
        (FIRST.replace("damage", "damge"), "kit.toml:2:"),
        (FIRST.replace("abilities.It", "abilities.Other"), "ability \"It\" is gone"),
        (format!("{FIRST}\nattributes.Rage = {{ initial = 0 }}"), "Rage"),
        ("abilities.It = { aim = { point = 9 }, steps = [@1@] }".to_owned(), "\"It\""),
        (FIRST.replace("steps =", "prediction = 'server_only', steps ="), "\"It\""),
    ] {
        let error = try_reload(&mut trial, &text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    trial.cast("It");
    trial.wait(2.0);
    trial.assert_marks(&[1.0]);
    assert_eq!(trial.game.server().rules().fingerprint(), fingerprint);
}

#[test]
fn a_handle_that_new_rules_gave_out_is_never_taken_for_another_definition() {
    let mut trial = trial(&marked(FIRST));
    let asked = rules_with(&marked(SECOND));
    asked.find::<AbilityId<Erased>>("Brand").unwrap();
    assert!(matches!(trial.game.server_mut().reload(&asked), Err(ReloadError::MovedHandle(_))));

    let unasked = rules_with(&marked(SECOND));
    trial.game.server_mut().reload(&unasked).unwrap();
    assert_eq!(unasked.find::<AbilityId<Erased>>("Brand"), None);
}

/// A match in which `It` began on its first steps, and `Brand` has been cast since the reload.
fn mid_reload(file: &MemoryFile) -> Trial {
    let mut trial = trial(&marked(FIRST));
    trial.game.server_mut().record(Recorder::new(file.clone()).full_state_every(Duration::from_millis(500))).unwrap();
    trial.cast("It");
    trial.dummy_casts("It");
    reload(&mut trial, SECOND);
    trial.grant(trial.caster, "Brand").unwrap();
    trial.cast("Brand");
    trial.wait(0.15);
    assert!(trial.is_running("It") && trial.is_running("Brand"));
    trial
}

fn is_ablaze(rules: &Rules<Yard>, actor: ActorRef<'_, precast_designer::Body>) -> bool {
    actor.has(rules.find::<TagId>("Ablaze").unwrap())
}

#[test]
fn a_save_after_a_reload_opens_with_the_old_sheet_or_the_new_and_old_steps_finish() {
    let trial = mid_reload(&MemoryFile::default());
    let victim = trial.game.actor(trial.victim);
    for text in [FIRST, SECOND] {
        let server = resumed(&trial, rules_with(&marked(text)));
        assert_eq!(health(&server, trial.game.actor(trial.caster)), 190.0);
        assert!(is_ablaze(server.rules(), server.actor(victim).unwrap()));
    }
}

#[test]
fn a_recording_across_a_reload_is_verified_with_the_old_sheet_and_plays_with_the_new() {
    let file = MemoryFile::default();
    let mut trial = mid_reload(&file);
    trial.wait(2.0);
    trial.game.server_mut().stop_recording().unwrap();
    let open = |text| Playback::open(rules_with(&marked(text)), file.contents()).unwrap();
    assert_eq!(open(FIRST).verify().unwrap(), None);
    for text in [FIRST, SECOND] {
        let mut playback = open(text);
        playback.seek(playback.span().1).unwrap();
        let ablaze = playback.rules().find::<TagId>("Ablaze").unwrap();
        assert!(playback.scene().actor(trial.game.actor(trial.victim)).unwrap().state().has(ablaze));
    }
}

#[test]
fn a_client_with_the_old_sheet_or_the_new_joins_after_a_reload_that_added() {
    let [old, new] = [FIRST, SECOND].map(|text| rules_with(&marked(text)));
    let mut server = Server::new(old.clone(), ServerConfig::default());
    server.reload_sheets([sheet(&format!("{MARK}{}", marked(SECOND)))]).unwrap();
    let mut door = Memory::new();
    let mut clients = [old, new].map(|rules| (Client::new(rules, ClientConfig::default()), Memory::new()));
    clients.iter().for_each(|(_, end)| _ = end.connect(&door));
    for frame in 0..60 {
        let now = TickRate::hz(60).duration(frame);
        server.receive(&mut door);
        server.update(now);
        server.send(&mut door);
        if frame == 5 {
            server.spawn(
                Spawn::new(precast_designer::Body::default())
                    .always_visible()
                    .effect(server.rules().find("Burn").unwrap()),
            );
        }
        for (client, end) in clients.iter_mut().filter(|_| frame > 5) {
            client.receive(end);
            client.update(now, precast_designer::Input::default(), &mut ());
            client.send(end);
        }
    }
    for (client, _) in &clients {
        assert!(is_ablaze(client.rules(), client.actors().next().unwrap()));
    }
}
