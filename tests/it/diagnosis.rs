//! Finding out why: corrections, the determinism check, the timeline and tracing.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use precast::Fault;
use serde_json::Value;

use crate::support::*;

/// The first correction after the server does `deed`, as a field with its predicted and true values.
fn correction_after(deed: impl FnOnce(&mut Cx<Arena>, ActorId, Arena, EffectId)) -> [String; 3] {
    let (mut rules, a) = arena();
    let slow = rules.effect("Slow", EffectDef::timed(secs(1.0)).modify(a.speed, Op::Multiply, 0.5));
    let (mut game, me) = solo(rules, a, at(0.0));
    game.meddle(game.actor(me), |cx, id| deed(cx, id, a, slow));
    game.settle();
    let first = game.events(me).iter().find_map(|event| match event {
        Event::Corrected { actor, difference, .. } => Some((*actor, difference.clone())),
        _ => None,
    });
    let (actor, difference) = first.expect("it was corrected");
    assert_eq!(actor, game.actor(me));
    [difference.field, difference.predicted, difference.actual]
}

#[test]
fn a_correction_names_the_attribute_with_its_predicted_and_true_values() {
    assert_eq!(correction_after(|cx, id, a, _| _ = cx.set_base(id, a.health, 40.0)), ["attribute Health", "100", "40"]);
}

#[test]
fn a_correction_names_an_effect_ahead_of_the_attribute_that_it_changes() {
    assert_eq!(correction_after(|cx, id, _, slow| _ = cx.apply(slow, id)), ["effect Slow", "off", "on"]);
}

#[test]
fn a_correction_names_the_field_of_a_body() {
    assert_eq!(correction_after(|cx, _, _, _| cx.body_mut().at[2] = 2.5), ["body.at[2]", "0.0", "2.5"]);
}

#[test]
fn a_correction_names_an_actor_that_is_gone() {
    assert_eq!(correction_after(|cx, id, _, _| cx.despawn(id)), ["the actor", "there", "not there"]);
}

/// Presses a sound ability, whose second step activates one that reads `counter`.
fn check(counter: impl Fn() -> u32 + Send + Sync + 'static, config: ClientConfig, by_the_match: bool) -> Vec<Event> {
    let (mut rules, a) = arena();
    let gamble = AbilityDef::instant(move |cx, ()| Ok(_ = cx.add_base(cx.id(), a.mana, -(counter() as f32) / 8.0)));
    let gamble = rules.ability("Gamble", gamble);
    let sound =
        script(|_| Ok(Step::wait(()).after(ticks(2))), move |cx, _| cx.activate(gamble, ()).map(|()| Step::end()));
    let sound = rules.ability("Sound", sound);
    let mut game = Match::new(rules.build(a).unwrap());
    if by_the_match {
        game.check_determinism();
    }
    let me = game.connect(Link::ping(100), config, Box::default());
    game.possess(me, at(0.0).grant(gamble).grant(sound));
    game.press(me, sound);
    game.settle();
    game.take_events(me)
}

fn counter() -> impl Fn() -> u32 {
    let count = AtomicU32::new(0);
    move || count.fetch_add(1, Ordering::Relaxed)
}

#[test]
#[should_panic(expected = r#"ability "Gamble" is not deterministic"#)]
fn a_match_that_checks_determinism_panics_with_the_name_of_the_ability_and_not_its_caller() {
    check(counter(), ClientConfig::default(), true);
}

#[test]
fn a_live_client_that_checks_determinism_reports_a_fault_with_the_field() {
    let events = check(counter(), ClientConfig::default().check_determinism(true), false);
    let is_it = |event: &Event| matches!(event, Event::Fault(Fault::NotDeterministic { difference, .. }) if difference.field == "attribute Mana");
    assert!(events.iter().any(is_it));
}

#[test]
fn checking_determinism_passes_sound_code_and_repeats_no_event() {
    assert_eq!(check(|| 8, ClientConfig::default(), true), check(|| 8, ClientConfig::default(), false));
}

fn scratch(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{}.html", std::process::id()))
}

/// The page, and the marks of its first player.
fn page(game: &Match<Arena>, name: &str) -> (String, Vec<Value>) {
    game.write_timeline(scratch(name)).unwrap();
    let page = std::fs::read_to_string(scratch(name)).unwrap();
    std::fs::remove_file(scratch(name)).unwrap();
    let data = page.split_once(r#"type="application/json">"#).unwrap().1.split_once("</script>").unwrap().0;
    let marks = serde_json::from_str::<Value>(data).unwrap()[0]["marks"].as_array().unwrap().clone();
    (page, marks)
}

fn rejected_cast(name: &str) -> Match<Arena> {
    let (mut rules, a) = arena();
    let flash = rules.cue("Flash");
    let cast = AbilityDef::instant(move |cx, ()| {
        cx.cue(flash);
        Ok(())
    });
    let cast = rules.ability(name, cast.cost(a.mana, 30.0).cooldown(secs(1.0)).blocked_by(a.stunned));
    let next = rules.ability("Next", nothing());
    let (mut game, me) = solo(rules, a, at(0.0).grant(cast).grant(next));
    game.record_timeline();
    game.meddle(game.actor(me), |cx, id| cx.add_tag(id, a.stunned));
    let key = game.press(me, cast);
    game.client_mut(me).issue(Command::activate(next, ()).after(key)).unwrap();
    game.settle();
    game
}

#[test]
fn the_timeline_has_a_rejected_key_with_its_reason_its_dependent_and_what_was_undone() {
    let (_, marks) = page(&rejected_cast("Cast"), "rejected");
    let find = |lane: &str, label: &str| {
        marks
            .iter()
            .position(|mark| mark["lane"] == lane && mark["label"].as_str().unwrap().starts_with(label))
            .unwrap()
    };
    let place = find("keys", "Cast");
    let (key, ruling) = (&marks[place], &marks[find("verdicts", "rejects Cast")]);
    assert!(key["outcome"].as_str().unwrap().starts_with("rejected: blocked by"));
    assert_eq!(key["changes"][0], "me: attribute Mana: 100 → 70");
    assert!(key["changes"][1].as_str().unwrap().starts_with("me: cooldown of Cast: none → until"));
    assert!(key["start"].as_u64() < ruling["start"].as_u64() && ruling["start"].as_u64() < key["end"].as_u64());
    assert_eq!([find("keys", "Next"), find("cues", "Flash")].map(|it| marks[it]["parent"].clone()), [place; 2]);
    assert!(marks[find("replays", "corrected me")]["outcome"].as_str().unwrap().contains("was off, and should be on"));
}

#[test]
fn a_name_from_the_game_stays_text_on_the_timeline() {
    let name = "</script><!--<script>/*SCRIPT*/ /*DATA*/ \"'&";
    let (page, marks) = page(&rejected_cast(name), "escaped");
    assert_eq!((page.matches("</script>").count(), page.contains("<!--"), page.contains("http")), (2, false, false));
    assert!(marks.iter().any(|mark| mark["label"].as_str().unwrap().starts_with(name)));
}

#[test]
fn the_timeline_shows_lost_packets_each_way_and_none_on_a_clean_link() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    game.record_timeline();
    let lost = |game: &mut Match<Arena>| {
        game.run(200);
        let (_, marks) = page(game, "lost");
        ["↑", "↓"].map(|way| marks.iter().any(|mark| mark["label"].as_str().unwrap().starts_with(way)))
    };
    assert_eq!(lost(&mut game), [false; 2]);
    game.set_link(me, Link::ping(200).loss(0.1));
    assert_eq!(lost(&mut game), [true; 2]);
}

#[test]
fn a_timeline_that_is_full_lets_its_oldest_part_go_and_says_so() {
    let (mut rules, a) = arena();
    let tick = rules.cue("Tick");
    let noise = AbilityDef::instant(move |cx, ()| {
        (0..1000).for_each(|_| cx.cue(tick));
        Ok(())
    });
    let noise = rules.ability("Noise", noise);
    let (mut game, me) = solo(rules, a, at(0.0).grant(noise));
    game.record_timeline();
    game.set_link(me, Link::ping(200).loss(1.0));
    for _ in 0..10 {
        (0..8).for_each(|_| _ = game.press(me, noise));
        game.step();
    }
    let (page, marks) = page(&game, "full");
    assert!(page.contains("oldest part was let go") && (60_000..70_000).contains(&marks.len()));
}

#[test]
fn writing_a_timeline_that_was_never_recorded_or_to_a_bad_path_says_why() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    assert!(game.client(me).write_timeline(scratch("none")).unwrap_err().to_string().contains("record_timeline"));
    game.client_mut(me).record_timeline();
    assert!(
        game.client(me).write_timeline("no/such/folder.html").unwrap_err().to_string().contains("no/such/folder.html")
    );
}

#[derive(Clone, Default)]
struct Captured(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn tracing_tells_of_ticks_keys_verdicts_replays_and_corrections() {
    let (log, spans) = (Captured::default(), tracing_subscriber::fmt::format::FmtSpan::NEW);
    let subscriber = tracing_subscriber::fmt().with_env_filter("trace").with_span_events(spans).with_ansi(false);
    let writer = log.clone();
    // With one subscriber, tracing would cache that a call site is off if another test's thread met it first.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    tracing::subscriber::with_default(subscriber.with_writer(move || writer.clone()).finish(), || {
        rejected_cast("Cast")
    });
    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    for wanted in [
        "tick{",
        "window{key=",
        "key predicted",
        "rejection=Some(Blocked",
        "replay{from=",
        r#"predicted="off" actual="on""#,
    ] {
        assert!(log.contains(wanted), "no {wanted}");
    }
}
