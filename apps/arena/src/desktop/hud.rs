//! The HUD. All of it but two flashes is read from the predicted state on each frame.

use macroquad::prelude::*;
use precast::{AbilityId, ActorRef, Client, Erased, GrantRef, Phase};

use crate::Network;
use crate::paint::*;
use crate::window::key_name;
use arena::controls::Button;
use arena::game::{Arena, Body};
use arena::gauges;

const TOP: f32 = 606.0;

#[derive(Default)]
pub struct Hud {
    /// The ability that was last rejected, and the reason that a press was last refused, each with its time.
    rejected: Option<(AbilityId<Erased>, f64)>,
    refused: Option<(String, f64)>,
}

impl Hud {
    pub fn flash(&mut self, ability: AbilityId<Erased>) {
        self.rejected = Some((ability, get_time()));
    }

    pub fn refuse(&mut self, why: String) {
        self.refused = Some((why, get_time()));
    }

    pub(crate) fn draw(&self, client: &Client<Arena>, network: Network, ghosts: bool) {
        draw_header(client, network, ghosts);
        let Some(me) = client.me().filter(|_| client.phase() == Phase::Predicting) else {
            return centred("Waiting for the server", CANVAS / 2.0, 32, INK);
        };
        let kit = &client.rules().game().kit;
        for (row, (attribute, color)) in [(0.0, (kit.health, GOOD)), (1.0, (kit.energy, MINE))] {
            let top = TOP + 8.0 + 42.0 * row;
            text(&format!("{} {:.0}", client.rules().name(attribute), me.get(attribute)), vec2(16.0, top + 8.0), INK);
            bar(Rect::new(16.0, top + 14.0, 260.0, 12.0), me.get(attribute) / 100.0, color);
        }
        draw_rectangle(16.0, TOP + 35.0, 2.6 * me.get(kit.barrier), 3.0, INK);
        for (button, slot) in Button::ALL.into_iter().zip(0u8..) {
            let at = vec2(CANVAS.x / 2.0 + 80.0 * (f32::from(slot) - 4.0), TOP + 38.0);
            me.grant(button.ability(kit)).into_iter().for_each(|grant| self.draw_slot(client, button, grant, at));
        }
        draw_timers(client, me);
        if let Some((why, _)) = self.refused.as_ref().filter(|refused| get_time() - refused.1 < 1.2) {
            centred(why, vec2(CANVAS.x / 2.0, TOP + 106.0), 16, AMBER);
        }
    }

    fn draw_slot(&self, client: &Client<Arena>, button: Button, grant: GrantRef<'_, Body>, at: Vec2) {
        let is_active = client.me().is_some_and(|me| me.activation(grant.ability()).is_some());
        let is_ready = is_active || grant.can_activate().is_ok();
        disc(at, 29.0, WALL);
        if let Some(recharge) = grant.recharge() {
            sweep(at, 29.0, recharge.fraction(), BACK.with_alpha(if is_ready { 0.4 } else { 0.8 }));
        }
        let rim = match self.rejected {
            Some((ability, when)) if ability == grant.ability() && get_time() - when < 2.0 => BAD,
            _ if is_active => AMBER,
            _ if is_ready => MINE,
            _ => PANEL,
        };
        ring(at, 29.0, 2.5, rim);
        let label =
            grant.cooldown().map_or(key_name(button).to_owned(), |it| format!("{:.1}", it.left().as_secs_f32()));
        centred(&label, at + vec2(0.0, 4.0), 16, if is_ready { INK } else { FAINT });
        let name = client.rules().name(grant.ability());
        let caption = match button {
            Button::Rifle => format!("{name} {}", gauges::rounds_left(grant)),
            _ => name.to_owned(),
        };
        centred(&caption, at + vec2(0.0, 48.0), 16, FAINT);
        if button == Button::Dash {
            let pip = |charge: u8| (at + vec2(12.0 * f32::from(charge) - 6.0, 16.0), charge < grant.charges());
            [0, 1].map(pip).into_iter().for_each(|(at, full)| disc(at, 3.5, if full { MINE } else { BACK }));
        }
    }
}

fn draw_header(client: &Client<Arena>, network: Network, ghosts: bool) {
    let (stats, kit, mut x) = (client.stats(), &client.rules().game().kit, 16.0);
    let parts = [
        ("WASD", "move".to_owned()),
        ("1/2", format!("latency {} ms", network.rtt)),
        ("3/4", format!("loss {}%", network.loss)),
        ("G", format!("ghosts {}", if ghosts { "on" } else { "off" })),
        ("P", "replay".to_owned()),
    ];
    for (keys, words) in parts {
        x += text(keys, vec2(x, 27.0), MINE) + 7.0;
        x += text(&words, vec2(x, 27.0), INK) + 24.0;
    }
    let figures = format!("round trip {} ms   corrections {}", stats.round_trip.as_millis(), stats.corrections);
    text(&figures, vec2(x + 16.0, 27.0), FAINT);
    let kills = |mine: bool| {
        let fighters = client.actors().filter(|actor| (actor.owner() == client.player()) == mine);
        fighters.map(|actor| actor.get(kit.kills)).fold(0.0, f32::max)
    };
    text(&format!("kills {}   best rival {}", kills(true), kills(false)), vec2(1090.0, 27.0), INK);
}

/// The cast bar, and each buff with its time left.
fn draw_timers(client: &Client<Arena>, me: ActorRef<'_, Body>) {
    if let Some((name, share)) = gauges::cast(&client.rules().game().kit, me) {
        bar(Rect::new(CANVAS.x / 2.0 - 120.0, TOP - 40.0, 240.0, 8.0), share, AMBER);
        centred(name, vec2(CANVAS.x / 2.0, TOP - 47.0), 16, INK);
    }
    for ((name, progress), row) in gauges::timers(client.rules(), me).zip(0..4u8) {
        let top = TOP + 16.0 + 25.0 * f32::from(row);
        text(&format!("{name} {:.1} s", progress.left().as_secs_f32()), vec2(1004.0, top), INK);
        bar(Rect::new(1004.0, top + 5.0, 260.0, 4.0), 1.0 - progress.fraction(), ICE);
    }
}
