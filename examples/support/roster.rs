//! The 24 abilities in `examples/roster`, each with a script that shows it.

use std::time::Duration;

use precast::{BuildError, Sheet};
use precast_designer::Beat::{self, Attack, Attacked, Press, Release};
use precast_designer::Script;

pub struct Entry {
    pub file: &'static str,
    pub text: &'static str,
    pub ability: &'static str,
    /// Each with its time in milliseconds.
    beats: &'static [(u64, Beat)],
}

macro_rules! entry {
    ($file:literal, $ability:literal, $beats:expr) => {
        Entry {
            file: concat!("examples/roster/", $file, ".toml"),
            text: include_str!(concat!("../roster/", $file, ".toml")),
            ability: $ability,
            beats: &$beats,
        }
    };
}

pub const ROSTER: [Entry; 24] = [
    entry!("01-nova", "Nova", [(0, Press)]),
    entry!("02-fan", "Fan", [(0, Press)]),
    entry!("03-bow", "Bow", [(0, Press), (700, Release)]),
    entry!("04-strikes", "Strikes", [(0, Press), (500, Press), (1000, Press)]),
    entry!("05-rifle", "Rifle", [(0, Press)]),
    entry!("06-beam", "Beam", [(0, Press), (1100, Release)]),
    entry!("07-chain", "Chain", [(0, Press)]),
    entry!("08-blink", "Blink", [(0, Press), (300, Press), (600, Press)]),
    entry!("09-leap", "Leap", [(0, Press)]),
    entry!("10-charge", "Charge", [(0, Press)]),
    entry!("11-hook", "Hook", [(0, Press)]),
    entry!("12-orb", "Orb", [(0, Press), (2500, Press)]),
    entry!("13-barrier", "Barrier", [(0, Press), (500, Attacked), (2000, Release)]),
    entry!("14-deflect", "Deflect", [(0, Press), (300, Attacked)]),
    entry!("15-ward", "Ward", [(0, Press), (500, Attacked)]),
    entry!("16-spring", "Spring", [(0, Attacked), (1000, Press)]),
    entry!("17-aura", "Aura", []),
    entry!("18-fear", "Fear", [(0, Press), (3000, Press)]),
    entry!("19-stealth", "Stealth", [(0, Press), (1000, Attack)]),
    entry!("20-trap", "Trap", [(0, Press)]),
    entry!("21-turret", "Turret", [(0, Press)]),
    entry!("22-concussion", "Concussion", [(0, Attack), (400, Attack), (800, Attack)]),
    entry!("23-execute", "Execute", [(0, Press)]),
    entry!(
        "24-last-stand",
        "LastStand",
        [(0, Attacked), (300, Attacked), (600, Attacked), (900, Attacked), (1200, Attacked)]
    ),
];

impl Entry {
    pub fn script(&self) -> Script {
        let beats: Vec<_> = self.beats.iter().map(|(at, beat)| (Duration::from_millis(*at), *beat)).collect();
        let length = beats.last().map_or(Duration::ZERO, |beat| beat.0) + Duration::from_millis(3500);
        Script { ability: self.ability.to_owned(), beats, length }
    }
}

/// Every sheet of the roster, and the one with the attack that its scripts use.
pub fn sheets() -> Result<Vec<Sheet>, BuildError> {
    let files = ROSTER.iter().map(|entry| (entry.file, entry.text)).chain([("attack", Script::ATTACK)]);
    files.map(|(name, text)| Sheet::parse(name, text)).collect()
}
