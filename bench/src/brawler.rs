//! A top-down brawler with four bytes of input, and the hands that play it.

use std::collections::BTreeMap;

use precast::peer::{Context, Simulation};
use precast::{PlayerId, Rng};
use serde::{Deserialize, Serialize};

/// The way to walk (0 to 8), the aim as two bytes, and the buttons.
pub type Pad = [u8; 4];

const FIRE: u8 = 1;
const DASH: u8 = 2;
const WAYS: [[i32; 2]; 9] = [[0, 0], [3, 0], [2, 2], [0, 3], [-2, 2], [-3, 0], [-2, -2], [0, -3], [2, -2]];
const ARENA: i32 = 300;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fighter {
    at: [i32; 2],
    stunned_until: u64,
    fire_at: u64,
    dash_at: u64,
}

#[derive(Clone, Copy)]
pub enum Brawler {
    /// Aim matters only when a shot fires, and presses do nothing during a cooldown or a stun.
    Asking,
    /// The same game, whose step asks for the aim of a shot and not for whom it hits.
    AskingForAim,
    /// Every byte of every change matters.
    Reading,
}

fn aim(pad: &Pad) -> Option<[i32; 2]> {
    (pad[3] & FIRE != 0).then(|| [pad[1], pad[2]].map(|part| i32::from(part as i8)))
}

fn struck([x, y]: [i32; 2], others: &[(PlayerId, [i32; 2])]) -> Vec<PlayerId> {
    let in_line = |[dx, dy]: [i32; 2]| dx * x + dy * y > 0 && (dx * y - dy * x).abs() < 30 * 127;
    others.iter().filter(|other| in_line(other.1)).map(|other| other.0).collect()
}

impl Simulation for Brawler {
    type Intent = Pad;
    type State = BTreeMap<PlayerId, Fighter>;

    fn step(&self, fighters: &mut Self::State, cx: &mut Context<Pad>) {
        let tick = cx.tick().get();
        for player in cx.players() {
            let me = fighters.entry(player).or_default();
            if let Self::Reading = self {
                me.at[0] ^= i32::from_le_bytes(*cx.intent(player)) & 0x7f7f;
                continue;
            }
            if tick < me.stunned_until {
                continue;
            }
            let dashes = tick >= me.dash_at && cx.query(player, (), |pad, ()| pad[3] & DASH != 0);
            me.dash_at = if dashes { tick + 120 } else { me.dash_at };
            let (way, stride) =
                (cx.query(player, (), |pad, ()| WAYS[usize::from(pad[0]) % 9]), 1 + 15 * i32::from(dashes));
            me.at = [0, 1].map(|axis| (me.at[axis] + way[axis] * stride).clamp(-ARENA, ARENA));
            if tick < me.fire_at {
                continue;
            }
            let from = me.at;
            let others = fighters.iter().filter(|other| *other.0 != player);
            let others: Vec<_> = others.map(|(id, it)| (*id, [it.at[0] - from[0], it.at[1] - from[1]])).collect();
            let victims = match self {
                Self::AskingForAim => cx.query(player, (), |pad, ()| aim(pad)).map(|aim| struck(aim, &others)),
                _ => cx.query(player, others, |pad, others| aim(pad).map(|aim| struck(aim, others))),
            };
            for victim in victims.iter().flatten() {
                fighters.entry(*victim).or_default().stunned_until = tick + 30;
            }
            if victims.is_some() {
                fighters.entry(player).or_default().fire_at = tick + 30;
            }
        }
    }
}

/// A pad that changes three times a second on average.
pub fn three_changes_a_second(rng: &mut Rng, ticks: usize) -> Vec<Pad> {
    let mut pad = Pad::default();
    let mut next = || {
        if rng.chance(3.0 / 60.0) {
            pad = (rng.bits() as u32).to_le_bytes();
        }
        pad
    };
    (0..ticks).map(|_| next()).collect()
}

/// A player who turns 1.5 times a second, moves the mouse half the time, mashes fire four times a second, and
/// taps dash once in two seconds.
pub fn brawling(rng: &mut Rng, ticks: usize) -> Vec<Pad> {
    let (mut pad, mut angle, mut sweep) = (Pad::default(), 0.0f32, 0.0);
    let mut next = || {
        if rng.chance(1.5 / 60.0) {
            pad[0] = (pad[0] + 1 + rng.below(8) as u8) % 9;
        }
        if rng.chance(1.0 / 15.0) {
            sweep = if sweep == 0.0 { rng.range(-0.1..0.1) } else { 0.0 };
        }
        angle += sweep;
        [pad[1], pad[2]] = [angle.cos(), angle.sin()].map(|part| (part * 127.0) as i8 as u8);
        for (button, ticks_up) in [(FIRE, 10.0), (DASH, 115.0)] {
            if rng.chance(1.0 / if pad[3] & button == 0 { ticks_up } else { 5.0 }) {
                pad[3] ^= button;
            }
        }
        pad
    };
    (0..ticks).map(|_| next()).collect()
}
