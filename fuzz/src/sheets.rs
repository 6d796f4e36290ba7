//! Sheets, formulas and reloads that the fuzzer has written. Whatever is accepted is then played.

use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use precast::prelude::*;
use precast::testkit::Link;
use precast::transport::{Channel, Memory, NetEvent, Transport};
use precast::{Erased, Sheet};
use precast_designer::{Trial, yard};
use precast_playground::{Field, Kit, Stick, improvised};

use crate::Edit;

#[path = "../../examples/support/roster.rs"]
#[expect(dead_code, reason = "its scripts are not needed")]
mod roster;

/// A panic in an ability is contained, so it has to be looked for.
fn assert_no_panic(fault: &precast::Fault) {
    assert!(!fault.to_string().contains("panicked"), "{fault}");
}

fn play(name: &str, text: &str) {
    let rules = match Sheet::parse(name, text).and_then(|sheet| yard([sheet])) {
        Ok(rules) => rules,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let names: Vec<_> = rules.all::<AbilityId<Erased>>().map(|ability| rules.name(ability).to_owned()).collect();
    let is_own = |name: &String| name != "Death" && !name.starts_with("Steps.");
    if !names.iter().any(is_own) {
        return;
    }
    let mut trial = Trial::new(rules, &Link::ping(0), 0);
    let (caster, victim) = (trial.game.actor(trial.caster), trial.game.actor(trial.victim));
    let abilities: Vec<AbilityId<Erased>> = trial.game.server().rules().all().collect();
    for (_, ability) in names.iter().zip(abilities).filter(|(name, _)| is_own(name)) {
        trial.edit(caster, |cx| _ = cx.grant(caster, ability));
    }
    trial.game.run(5);
    for name in names.iter().filter(|name| is_own(name)) {
        let _refused_or_not = trial.press(trial.caster, name, victim);
    }
    trial.game.run(40);
    for event in trial.game.server_events() {
        if let ServerEvent::Fault(fault) = event {
            assert_no_panic(fault);
        }
    }
}

/// The pieces of a formula. Random bytes seldom spell one.
const WORDS: &str = "( ) , + - * / < >= == and or not . 0 1 2.5 1e38 30% 90deg ' me source target aim up facing level now \
    elapsed Power Health Stun Stunned Range min max if pow sqrt lerp clamp chance random distance position point turn \
    scatter flat eyes exists count enemies time_left";

/// Each byte below 128 is a word, and each other a character.
pub fn play_formula(bytes: &[u8]) {
    let words: Vec<_> = WORDS.split_whitespace().collect();
    let piece = |byte: &u8| match byte {
        0..128 => format!("{} ", words[usize::from(*byte) % words.len()]),
        _ => char::from(byte - 128).to_string(),
    };
    let formula: String = bytes.iter().map(piece).collect();
    let steps = serde_json::json!([{ "set": { "x": formula } }, { "wait": 0.1 }]);
    let sheet = serde_json::json!({ "abilities": { "It": { "aim": { "actor": 9 }, "steps": steps } } });
    play("fuzz.json", &sheet.to_string());
    play("fuzz.json", &serde_json::json!({ "effects": { "It": { "duration": formula } } }).to_string());
}

/// One sheet of the roster, with parts of the others and the fuzzer's own bytes put into it.
#[derive(Debug, Arbitrary)]
pub struct Rewrite {
    sheet: u8,
    /// Where, and from where in which sheet how many bytes.
    grafts: Vec<(u16, u8, u16, u8)>,
    edits: Vec<Edit>,
}

pub fn play_sheet(rewrite: &Rewrite) {
    let text = |pick: u8| roster::ROSTER[usize::from(pick) % roster::ROSTER.len()].text.as_bytes();
    let mut bytes = text(rewrite.sheet).to_vec();
    for (at, sheet, from, length) in rewrite.grafts.iter().take(8) {
        let (other, at) = (text(*sheet), usize::from(*at) % (bytes.len() + 1));
        let graft = other.iter().skip(usize::from(*from) % other.len()).take((*length).into());
        drop(bytes.splice(at..at, graft.copied()));
    }
    rewrite.edits.iter().for_each(|edit| edit.apply(&mut bytes));
    play("fuzz.toml", &String::from_utf8_lossy(&bytes));
}

/// Rules with random steps, and the next edition of their sheet.
static EDITIONS: LazyLock<Vec<(Rules<Field>, Kit, String)>> = LazyLock::new(|| (0..8).map(improvised).collect());

/// A server reloads while its player uses every ability of steps, and the reload is changed on its way.
pub fn play_reload(seed: u8, edits: &[Edit]) {
    let (rules, kit, next) = &EDITIONS[usize::from(seed) % EDITIONS.len()];
    let (mut up, mut down) = (Memory::new(), Memory::new());
    down.connect(&up);
    let mut server = Server::new(rules.clone(), ServerConfig::default().seed(0));
    let mut client = Client::new(rules.clone(), ClientConfig::default());
    let (there, aim) = ([0.0, 0.0, 2.0], [0.0, 0.0, 1.0]);
    let dummy = server.spawn(kit.dummy(there));
    for frame in 0..40 {
        let now = rules.rate().duration(2 * frame);
        while let Some(mut event) = down.poll() {
            // Only a reload is this long.
            if let NetEvent::Received(_, Channel::Reliable, message) = &mut event
                && message.len() > next.len() / 2
            {
                edits.iter().for_each(|edit| edit.apply(message));
            }
            client.handle(event);
        }
        let known = client.rules().clone();
        for name in known.all::<AbilityId<Erased>>().map(|ability| known.name(ability)).filter(|_| frame % 4 == 0) {
            let commands = [known.activate(name, ()), known.activate(name, aim), known.activate(name, dummy)];
            commands.into_iter().flatten().for_each(|command| _ = client.issue(command));
        }
        client.update(now, Stick { aim, ..Stick::default() }, &mut Vec::new());
        client.send(&mut down);
        server.receive(&mut up);
        server.update(now);
        if frame == 10 {
            server.reload_sheets(Sheet::parse("next.json", next)).expect("an edition only adds, and changes steps");
        }
        server.send(&mut up);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Joined(player) = event {
                server.spawn(kit.fighter().controlled_by(player));
            }
        }
    }
}
