//! What each client holds of the other team, against what the server had on the same tick.

use std::collections::BTreeMap;

use precast::Tick;
use precast::prelude::*;
use precast::testkit::Match;

use super::bot::Bot;
use super::game::{Body, Heroes};
use super::kit::Kit;
use super::vector::distance;
use crate::measure::{Figure, figure};

/// What is in sight stays so up to this many times the range.
const SIGHT_MARGIN: f32 = 1.05;
/// For how many ticks the truth is kept.
const MEMORY: u64 = 300;
/// For how many ticks a client may keep what it rightly saw, since the news that it is hidden can be lost.
const LINGER: u64 = 15;

/// One actor on the server.
struct Truth {
    team: Option<Team>,
    charge: f32,
    is_stealthed: bool,
    /// It is within the true sight of an actor of the other team.
    is_exposed: bool,
}

impl Truth {
    fn is_hidden(&self) -> bool {
        self.is_stealthed && !self.is_exposed
    }
}

/// Each count is of an actor on one frame of one client.
#[derive(Default)]
pub struct Secrets {
    truths: BTreeMap<Tick, BTreeMap<ActorId, Truth>>,
    leaks: u32,
    hidden: u32,
    revealed: u32,
    ally_charges: u32,
    ally_charges_known: u32,
}

impl Secrets {
    pub fn watch_server(&mut self, server: &Server<Heroes>, kit: Kit) {
        let truth = |actor: ActorRef<'_, Body>| {
            let sees = |eye: ActorRef<'_, Body>| {
                distance(eye.body().position, actor.body().position) < eye.get(kit.true_sight) * SIGHT_MARGIN
            };
            let is_stealthed = actor.has(kit.stealthed);
            let is_exposed = is_stealthed && server.actors().filter(|eye| eye.team() != actor.team()).any(sees);
            (actor.id(), Truth { team: actor.team(), charge: actor.get(kit.charge), is_stealthed, is_exposed })
        };
        self.truths.insert(server.tick(), server.actors().map(truth).collect());
        self.truths.retain(|tick, _| server.tick().since(*tick) < MEMORY);
    }

    pub fn watch_client(&mut self, game: &Match<Heroes>, bot: &Bot, kit: Kit) {
        let client = game.client(bot.tester);
        let tick = client.confirmed_tick();
        let Some(truths) = self.truths.get(&tick) else { return };
        for (id, truth) in truths.iter().filter(|(id, _)| **id != bot.hero) {
            let held = client.confirmed(*id);
            if truth.team == Some(bot.team) {
                if truth.charge > 0.0 {
                    let is_right = |ally: ActorRef<'_, Body>| {
                        self.source_of(ally).is_some_and(|then| then.charge == ally.get(kit.charge))
                    };
                    let is_known = held.is_some_and(is_right);
                    self.ally_charges_known += u32::from(is_known);
                    self.ally_charges += 1;
                }
                continue;
            }
            let drawn = client.scene().actor(*id).map(|actor| actor.state());
            let mut copies = [held, client.actor(*id), drawn].into_iter().flatten();
            self.leaks += u32::from(copies.any(|enemy| enemy.get(kit.charge) > 0.0 || enemy.base(kit.charge) > 0.0));
            self.leaks += u32::from(held.is_some_and(|enemy| self.is_forbidden(enemy, tick)));
            self.revealed += u32::from(truth.is_exposed && held.is_some());
            self.hidden += u32::from(truth.is_hidden());
        }
    }

    /// The state that a client's copy of a hero was made from. With a part of an update lost, that is not always the
    /// one of the client's confirmed tick.
    fn source_of(&self, copy: ActorRef<'_, Body>) -> Option<&Truth> {
        self.truths.get(&Tick::new(copy.body().clock as u64))?.get(&copy.id())
    }

    /// Whether `copy` is of a state that was hidden, or of an actor that has been hidden since well before `tick`.
    fn is_forbidden(&self, copy: ActorRef<'_, Body>, tick: Tick) -> bool {
        let mut lately = self.truths.range(tick - LINGER..).filter_map(|(_, truths)| truths.get(&copy.id()));
        self.source_of(copy).is_some_and(Truth::is_hidden) || lately.all(Truth::is_hidden)
    }

    pub fn figures(&self) -> [Figure; 4] {
        let known = f64::from(self.ally_charges_known) / f64::from(self.ally_charges);
        [
            figure("leaked_values", self.leaks.into()).at_most(0.0),
            figure("ally_charge_known", known).at_least(0.99),
            figure("hidden_enemy_frames", self.hidden.into()).at_least(10_000.0),
            figure("revealed_enemy_frames", self.revealed.into()).at_least(1000.0),
        ]
    }
}
