//! The fixtures of c56a1b9. `write.rs` beside them tells what happens in each.
//!
//! What is stored opens exactly. What is run on from there follows today's rules, in which a dash or a bolt loses nothing
//! to rounding, so its places are only near those that c56a1b9 reached.

use std::collections::BTreeSet;
use std::io::Cursor;

use precast::prelude::*;
use precast::recording::Playback;
use precast::{Migration, Tick};

use super::describe;
use super::game::{RATE, Yard, rules};

/// The bytes of a file, and what `describe` said of the live match.
#[derive(Clone, Copy)]
pub struct Fixture {
    pub bytes: &'static [u8],
    pub text: &'static str,
}

macro_rules! fixture {
    ($name:literal) => {
        Fixture {
            bytes: include_bytes!(concat!("../../fixtures/c56a1b9/", $name)),
            text: include_str!(concat!("../../fixtures/c56a1b9/", $name, ".txt")),
        }
    };
}

/// A reload is waiting in it. Its text is from just after the players were dropped, as are those of the two actors.
pub const MATCH: Fixture = fixture!("match");
/// A player's, so a load cancels most of what it is doing.
pub const ACTOR: Fixture = fixture!("actor");
/// All that it is doing goes on after a load.
pub const BOT: Fixture = fixture!("bot");
pub const RECORDING: Fixture = fixture!("recording");
pub const MESH_RECORDING: Fixture = fixture!("mesh-recording");

const A_SECOND_LATER: &str = include_str!("../../fixtures/c56a1b9/match-a-second-later.txt");
const RECORDED_CUES: &str = include_str!("../../fixtures/c56a1b9/recording-cues.txt");

/// Names the first line that differs, since the texts are too long to print.
#[track_caller]
pub fn assert_text(found: &str, expected: &str) {
    let heading = expected.lines().next().unwrap();
    for (number, (found, expected)) in (1..).zip(found.lines().zip(expected.lines())) {
        assert_eq!(found, expected, "line {number} of the text that starts with {heading:?}");
    }
    assert_eq!(found.lines().count(), expected.lines().count(), "the lines of the text that starts with {heading:?}");
}

/// Whether two texts are the same, but for places that are less than `STRAY` apart on each axis.
fn is_near(found: &str, expected: &str) -> bool {
    const STRAY: f32 = 0.15;
    fn split(line: &str) -> (Vec<f32>, &str) {
        let place = line.strip_prefix("  body: at [").and_then(|rest| rest.split_once(']'));
        place.map_or((Vec::new(), line), |(at, rest)| (at.split(", ").map(|it| it.parse().unwrap()).collect(), rest))
    }
    let mut pairs = found.lines().map(split).zip(expected.lines().map(split));
    found.lines().count() == expected.lines().count()
        && pairs.all(|(a, b)| a.1 == b.1 && a.0.iter().zip(b.0).all(|(a, b)| (a - b).abs() < STRAY))
}

#[track_caller]
fn assert_near(found: &str, expected: &str) {
    if !is_near(found, expected) {
        assert_text(found, expected);
    }
}

/// Runs a server that has not been updated yet for one second.
pub fn run_a_second(server: &mut Server<Yard>) {
    let rate = server.rules().rate();
    let goal = server.tick() + u64::from(rate.get());
    for frame in 0.. {
        server.update(rate.duration(frame));
        while let Some(event) = server.poll_event() {
            assert!(!matches!(event, ServerEvent::Fault(_)), "{event:?}");
        }
        if server.tick() >= goal {
            return;
        }
    }
}

/// Returns the server, a second after the save.
pub fn check_match(rules: &Rules<Yard>) -> Server<Yard> {
    let mut server = Server::load(rules.clone(), ServerConfig::default(), MATCH.bytes, &Migration::default()).unwrap();
    assert_text(&describe::world(rules, server.tick(), server.actors()), MATCH.text);
    run_a_second(&mut server);
    assert_near(&describe::world(rules, server.tick(), server.actors()), A_SECOND_LATER);
    server
}

/// Returns a server that has just spawned the actor.
pub fn check_actor(rules: &Rules<Yard>, fixture: Fixture) -> (Server<Yard>, ActorId) {
    let mut server = Server::new(rules.clone(), ServerConfig::default().first_tick(Tick::new(5000)));
    let id = server.spawn(rules.load_actor(fixture.bytes, &Migration::default()).unwrap());
    assert_text(&describe::alone(rules, server.tick(), server.actor(id).unwrap()), fixture.text);
    (server, id)
}

/// Seeks to each tick that has a text, plays through them all, and verifies up to `first_changed`: the first tick on which
/// damage is applied, whose spec now carries the chance of a crit. Returns the text of the cues that played.
pub fn check_recording(rules: &Rules<Yard>, fixture: Fixture, first_changed: u64) -> String {
    let tick_of = |text: &str| Tick::new(text.lines().next().unwrap()["tick ".len()..].parse().unwrap());
    let texts: Vec<_> = fixture.text.split("\n\n").map(|text| (tick_of(text), text)).collect();
    let shown = |playback: &Playback<Yard>| {
        describe::world(playback.rules(), playback.tick(), playback.scene().map(|actor| actor.state()))
    };
    let mut playback = Playback::open(rules.clone(), Cursor::new(fixture.bytes)).unwrap();
    assert_eq!(playback.span(), (texts[0].0, texts[texts.len() - 1].0));

    let is_full_state = |tick: Tick| tick.since(texts[0].0).is_multiple_of(RATE.get().into());

    // Going backwards, each seek has to start from a full state.
    for (tick, text) in texts.iter().rev() {
        playback.seek(*tick).unwrap();
        let check = if is_full_state(*tick) || tick.get() < first_changed { assert_text } else { assert_near };
        check(&shown(&playback), text);
    }

    let (mut cues, mut checked) = (Vec::new(), BTreeSet::new());
    for frame in 0.. {
        // An actor stays in the scene for the frame on which it goes, so each tick gets several frames.
        playback.update(RATE.duration(frame) / 4).unwrap();
        while let Some(Event::Cue(cue)) = playback.poll_event() {
            cues.push(cue);
        }
        let text = texts.iter().find(|it| it.0 == playback.tick());
        if text.is_some_and(|(_, text)| is_near(&shown(&playback), text)) {
            checked.insert(playback.tick());
        }
        if playback.is_over() {
            break;
        }
    }
    // On the way to the first full state after the change, shields are cast, which are now effects.
    let with_new_shields = texts.iter().map(|it| it.0).find(|tick| tick.get() > first_changed && is_full_state(*tick));
    let wanted = texts.iter().map(|it| it.0).filter(|tick| Some(*tick) != with_new_shields);
    assert_eq!(checked, wanted.collect(), "the ticks that played as they were recorded");
    let mismatch = playback.verify().unwrap().expect("today's rules are not those that were recorded");
    assert_eq!(mismatch.tick().get(), first_changed, "{mismatch}");
    describe::cues(rules, cues.iter())
}

/// [`check_recording`] for the server's, and its cues too.
pub fn check_server_recording(rules: &Rules<Yard>) {
    const FIRST_CHANGED: u64 = 191;
    // From then on a bolt lands a little earlier, since its radius is now added to a hitbox.
    let settled = |text: &str| {
        let cues = text.lines().filter_map(|line| line.split_once(": ").map(|(tick, cue)| (line, tick, cue)));
        let lines = cues.map(|(line, tick, cue)| match tick.parse::<u64>().unwrap() {
            ..FIRST_CHANGED => line.to_owned(),
            _ => cue.split(',').next().unwrap().to_owned(),
        });
        let mut lines: Vec<_> = lines.collect();
        lines.sort();
        lines.join("\n")
    };
    assert_text(&settled(&check_recording(rules, RECORDING, FIRST_CHANGED)), &settled(RECORDED_CUES));
}

fn check_peer_recording(rules: &Rules<Yard>) {
    assert!(check_recording(rules, MESH_RECORDING, 371).contains("Impact on"));
}

#[test]
fn a_match_saved_in_mid_fight_by_c56a1b9_goes_on_as_it_did_with_the_numbers_of_todays_rules() {
    let rules = rules(RATE, false);
    let mut server = check_match(&rules);

    // The reload that was waiting would give 50. It is a list of numbers for definitions of another shape.
    let id = server.spawn(Spawn::default().effect(rules.find("Ward").unwrap()));
    assert_eq!(server.actor(id).unwrap().get(rules.find("Armour").unwrap()), 35.0);
}

#[test]
fn a_match_saved_by_c56a1b9_goes_on_as_it_did_when_every_handle_has_another_number() {
    let [old, new] = [false, true].map(|is_renumbered| rules(RATE, is_renumbered));
    assert_ne!(old.find::<EffectId>("Hit"), new.find("Hit"));
    check_match(&new);
}

#[test]
fn actors_saved_in_mid_fight_by_c56a1b9_open_whole_whatever_numbers_the_handles_have() {
    for rules in [false, true].map(|is_renumbered| rules(RATE, is_renumbered)) {
        check_actor(&rules, ACTOR);
        let (mut server, id) = check_actor(&rules, BOT);
        run_a_second(&mut server);

        // Its ritual has ended, and has read the tick and the effect in its state.
        let bot = server.actor(id).unwrap();
        assert_eq!((bot.body().gold, bot.get(rules.find("Leech").unwrap())), (70_800, 0.5));
    }
}

#[test]
fn a_recording_of_a_server_by_c56a1b9_seeks_plays_and_verifies_until_a_mended_rule_applies() {
    check_server_recording(&rules(RATE, false));
}

#[test]
fn a_recording_of_a_peer_by_c56a1b9_seeks_plays_and_verifies_until_a_mended_rule_applies() {
    check_peer_recording(&rules(RATE, false));
}

#[test]
fn recordings_by_c56a1b9_play_when_every_handle_has_another_number() {
    check_server_recording(&rules(RATE, true));
    check_peer_recording(&rules(RATE, true));
}

#[test]
fn a_match_saved_by_c56a1b9_and_saved_again_today_goes_on_as_it_did() {
    let [first, second] = [false, true].map(|is_renumbered| rules(RATE, is_renumbered));
    let load = |rules: &Rules<Yard>, save: &[u8]| {
        Server::load(rules.clone(), ServerConfig::default(), save, &Migration::default()).unwrap()
    };
    let mut server = load(&second, &load(&first, MATCH.bytes).save().unwrap());
    assert_text(&describe::world(&second, server.tick(), server.actors()), MATCH.text);
    run_a_second(&mut server);
    assert_near(&describe::world(&second, server.tick(), server.actors()), A_SECOND_LATER);
}
