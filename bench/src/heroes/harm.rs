//! Who hurts whom on the server, and what a shield's bearer is told of it.

use std::collections::BTreeSet;

use precast::prelude::*;
use precast::testkit::Match;
use precast::{Audience, EffectHandle};
use precast_abilities::{Aim, Stage};
use serde::{Deserialize, Serialize};

use super::bot::Bot;
use super::game::Heroes;
use super::kit::Kit;
use super::vector::nearest_pass;
use crate::measure::{Figure, figure};

/// A hit that has reached an actor. A barrier stands for the hero who holds it.
#[derive(Serialize, Deserialize)]
pub struct Blow {
    attacker: ActorId,
    victim: ActorId,
    amount: f32,
    /// What the victim's shield had left.
    guard: f32,
}

/// Has each hit play a cue that only the server gets.
pub fn report_blows(rules: &mut RulesBuilder<Heroes>, kit: Kit) -> CueId<Blow> {
    let cue = rules.cue("Blow");
    rules.cue_audience(cue, Audience::Server);
    kit.damage.join(rules, Stage::Taken, precast::Member::Everyone, move |cx, hit| {
        let (victim, guard) = (cx.me().instigator(), cx.me().get(kit.guard));
        cx.cue_on(cx.id(), cue, Blow { attacker: hit.instigator(), victim, amount: hit.amount(), guard });
    });
    cue
}

/// Harm between allies. It goes by the list of bots, and not by the teams that the library keeps.
#[derive(Default)]
pub struct FriendlyFire {
    hits: u32,
    shots_through_allies: u32,
}

impl FriendlyFire {
    pub fn watch_server(&mut self, game: &Match<Heroes>, bots: &[Bot], kit: Kit, blows: CueId<Blow>) {
        let bot = |hero| bots.iter().find(|bot| bot.hero == hero).expect("only heroes fight");
        for event in game.server_events() {
            match event {
                ServerEvent::Cue(cue) => {
                    if let Some(blow) = cue.payload(blows) {
                        self.hits += u32::from(bot(blow.attacker).team == bot(blow.victim).team);
                    }
                    if let Some(end) = cue.payload(kit.tracer) {
                        self.shots_through_allies += u32::from(crosses_ally(game, bots, kit, bot(cue.target()), end));
                    }
                }
                ServerEvent::Verdict { player, verdict, .. } if verdict.is_confirmed() => {
                    let mut hookers = bots.iter().filter(|bot| bot.friendly_hooks.contains(&verdict.key()));
                    self.hits += u32::from(hookers.any(|bot| game.player(bot.tester) == *player));
                }
                _ => {}
            }
        }
    }

    pub fn figures(&self, bots: &[Bot]) -> [Figure; 3] {
        let hooks: u32 = bots.iter().map(|bot| bot.hooks_at_allies).sum();
        [
            figure("friendly_hits", self.hits.into()).at_most(0.0),
            figure("shots_through_allies", self.shots_through_allies.into()).at_least(50.0),
            figure("hooks_at_allies", hooks.into()).at_least(30.0),
        ]
    }
}

fn crosses_ally(game: &Match<Heroes>, bots: &[Bot], kit: Kit, shooter: &Bot, end: [f32; 3]) -> bool {
    let muzzle = game.server().rules().game().muzzle(game.actual(shooter.tester).body());
    let allies = bots.iter().filter(|bot| bot.team == shooter.team && bot.hero != shooter.hero);
    let mut living = allies.map(|ally| game.actual(ally.tester)).filter(|ally| !ally.has(kit.dead));
    living.any(|ally| nearest_pass(muzzle, end, ally.body().position) < 0.5)
}

/// The events that bearers get about their shields.
#[derive(Default)]
pub struct ShieldEvents {
    hits: u32,
    broken: u32,
    raised: u32,
    events: u32,
    handles: BTreeSet<EffectHandle>,
}

impl ShieldEvents {
    pub fn watch_server(&mut self, game: &Match<Heroes>, blows: CueId<Blow>) {
        for event in game.server_events() {
            if let ServerEvent::Cue(cue) = event
                && let Some(blow) = cue.payload(blows).filter(|blow| blow.guard > 0.0)
            {
                self.hits += 1;
                self.broken += u32::from(blow.amount >= blow.guard);
            }
        }
    }

    pub fn watch_client(&mut self, game: &Match<Heroes>, bot: &Bot, kit: Kit) {
        let shield: EffectId = game.server().rules().find("Guard.Points").expect("the kit has a shield");
        for event in game.events(bot.tester) {
            match event {
                Event::Predicted { ability: Some(ability), parent: None, .. } if *ability == kit.shield => {
                    self.raised += 1;
                }
                Event::EffectAdded { handle, effect, .. } if *effect == shield && handle.target() == bot.hero => {
                    self.handles.insert(*handle);
                    self.events += 1;
                }
                Event::EffectChanged { handle, .. }
                | Event::EffectStacks { handle, .. }
                | Event::EffectRemoved { handle, .. } => {
                    self.events += u32::from(handle.target() == bot.hero && self.handles.contains(handle));
                }
                _ => {}
            }
        }
    }

    pub fn figures(&self) -> [Figure; 3] {
        // With no hit at all, a shield is added once and removed once. The removal of one that breaks is a hit's doing.
        let unprovoked = f64::from(2 * self.raised) - f64::from(self.broken);
        [
            figure("shield_events_per_hit", (f64::from(self.events) - unprovoked) / f64::from(self.hits)).at_most(1.0),
            figure("shield_hits", self.hits.into()).at_least(300.0),
            figure("shields", self.raised.into()).at_least(50.0),
        ]
    }
}
