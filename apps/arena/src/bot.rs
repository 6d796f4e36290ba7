//! A bot. It plays through a client of its own, with the same buttons as a person.

use precast::prelude::*;
use precast::{Rng, math};

use crate::controls::{Button, distance, nearest_foe, towards};
use crate::game::{Arena, Stick, is_free};

pub struct Bot {
    rng: Rng,
    /// Which way it circles its target.
    turn: f32,
    /// Where it aims, which trails the target.
    cursor: [f32; 2],
    held: Option<Button>,
}

impl Bot {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::seeded(seed), turn: 1.0, cursor: [0.0; 2], held: None }
    }

    /// Presses buttons, and returns the stick. It is tuned for 60 calls a second.
    pub fn play(&mut self, client: &mut Client<Arena>) -> Stick {
        let Some((at, health)) = client.me().map(|me| (me.body().at, me.get(client.rules().game().kit.health))) else {
            return Stick::default();
        };
        let Some((_, foe)) = nearest_foe(client, at) else { return Stick::default() };
        self.cursor = [0, 1].map(|axis| self.cursor[axis] + (foe.at[axis] - self.cursor[axis]) * 0.15);
        let range = distance(at, foe.at);
        // It circles at 5.5, and turns inwards from further off.
        let bearing = math::atan2(foe.at[1] - at[1], foe.at[0] - at[0]);
        let (sin, cos) = math::sin_cos(bearing + self.turn * math::acos((range - 5.5).clamp(-0.7, 0.7)));
        let walk = [cos, sin];
        if self.rng.chance(if is_free([at[0] + walk[0] * 0.3, at[1] + walk[1] * 0.3]) { 0.01 } else { 0.03 }) {
            self.turn = -self.turn;
        }
        if self.rng.chance(0.03) {
            self.let_go(client);
        } else if self.held.is_none() && self.rng.chance(0.08) {
            let choices = [Button::Rifle, Button::Rifle, Button::Bow, Button::Stun, Button::Frost, Button::Shield];
            let button = match choices[self.rng.below(choices.len() as u32) as usize] {
                Button::Rifle if range > 11.0 => Button::Sprint,
                Button::Bow if range > 11.0 => Button::Dash,
                Button::Stun if range < 4.5 => Button::Shove,
                Button::Frost if health < 50.0 => Button::Heal,
                button => button,
            };
            self.held = button.press(client, self.cursor).ok().map(|()| button);
        }
        Stick { walk, aim: towards(at, self.cursor) }
    }

    pub fn let_go(&mut self, client: &mut Client<Arena>) {
        let _nothing_may_be_waiting = self.held.take().map(|button| button.release(client, self.cursor));
    }
}
