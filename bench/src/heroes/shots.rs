//! Whether the server's rifle hits what the shooter's did.

use std::collections::BTreeMap;

use precast::prelude::*;
use precast::testkit::Match;
use precast::{Cue, CueInstance, Erased};

use super::bot::Bot;
use super::game::{Body, Heroes};
use super::kit::Kit;
use crate::measure::{Figure, figure};

/// The server has fired a shot within this many ticks of the shooter's, if it ever does.
const PATIENCE: u64 = 60;

/// A shot as its shooter's machine first ran it.
struct Shot {
    tick: u64,
    victim: Option<ActorId>,
    is_at_barrier: bool,
    is_at_hooked: bool,
    /// The server has had its shooter dead since.
    is_posthumous: bool,
    /// The actors on the shooter's screen.
    drawn: Vec<ActorId>,
}

#[derive(Default)]
struct Score {
    shots: u32,
    agreed: u32,
}

impl Score {
    fn add(&mut self, agrees: bool) {
        self.shots += 1;
        self.agreed += u32::from(agrees);
    }

    fn share(&self) -> f64 {
        f64::from(self.agreed) / f64::from(self.shots)
    }
}

#[derive(Default)]
pub struct Shots {
    /// By shooter and tracer.
    pending: BTreeMap<(ActorId, CueInstance), Shot>,
    all: Score,
    at_barriers: Score,
    at_hooked: Score,
    hits: u32,
    at_the_dead: u32,
    by_the_dead: u32,
    /// Disagreements in which the server hit an actor that the shooter did not draw.
    lost_to_the_unseen: u32,
    /// Other disagreements, in which a hook was moving the shooter on the server.
    lost_to_hooks: u32,
}

/// Each tracer among `cues`, with the victim of the hit marker that came with it.
fn rounds<'a>(cues: &[&'a Cue], kit: Kit) -> Vec<(&'a Cue, Option<ActorId>)> {
    let victim = |tracer: &Cue| {
        let mut companions = cues.iter().filter(|cue| (cue.target(), cue.tick()) == (tracer.target(), tracer.tick()));
        companions.find_map(|cue| cue.payload(kit.hit_marker))
    };
    cues.iter().filter(|cue| cue.id() == kit.tracer).map(|tracer| (*tracer, victim(tracer))).collect()
}

fn slide(rules: &Rules<Heroes>) -> AbilityId<Erased> {
    rules.find("Hook.Slide").expect("the kit has a hook")
}

fn is_hooked(actor: ActorRef<'_, Body>, slide: AbilityId<Erased>) -> bool {
    actor.activation(slide).is_some()
}

impl Shots {
    pub fn watch_client(&mut self, game: &Match<Heroes>, bot: &Bot, kit: Kit) {
        let client = game.client(bot.tester);
        let slide = slide(client.rules());
        let events = game.events(bot.tester).iter();
        let cues = events.filter_map(|event| if let Event::Cue(cue) = event { Some(cue) } else { None });
        let own: Vec<_> = cues.filter(|cue| cue.target() == bot.hero).collect();
        // One that the server has run already is news, and no prediction.
        for (tracer, victim) in rounds(&own, kit).into_iter().filter(|(it, _)| it.tick() > client.confirmed_tick()) {
            let drawn = victim.and_then(|victim| client.scene().actor(victim)).map(|victim| victim.state());
            let shot = Shot {
                tick: tracer.tick().get(),
                victim,
                is_at_barrier: drawn.is_some_and(|victim| victim.has(kit.plate)),
                is_at_hooked: drawn.is_some_and(|victim| is_hooked(victim, slide)),
                is_posthumous: false,
                drawn: client.scene().map(|actor| actor.id()).collect(),
            };
            self.pending.entry((bot.hero, tracer.instance())).or_insert(shot);
        }
    }

    pub fn watch_server(&mut self, game: &Match<Heroes>, kit: Kit) {
        let server = game.server();
        let is_dead = |id| server.actor(id).is_none_or(|actor| actor.get(kit.health) <= 0.0);
        let slide = slide(server.rules());
        let events = game.server_events().iter();
        let cues: Vec<_> =
            events.filter_map(|event| if let ServerEvent::Cue(cue) = event { Some(cue) } else { None }).collect();
        for (tracer, victim) in rounds(&cues, kit) {
            match self.pending.remove(&(tracer.target(), tracer.instance())) {
                Some(shot) if shot.victim != victim && shot.victim.is_some_and(is_dead) => self.at_the_dead += 1,
                Some(shot) => {
                    let is_hooked = server.actor(tracer.target()).is_some_and(|shooter| is_hooked(shooter, slide));
                    self.blame(&shot, victim, is_hooked);
                    self.judge(&shot, shot.victim == victim)
                }
                // Its shooter never predicted it.
                None => self.all.add(false),
            }
        }
        for ((shooter, _), shot) in &mut self.pending {
            shot.is_posthumous |= shot.tick >= server.tick().get() && is_dead(*shooter);
        }
        let unfired = self.pending.extract_if(.., |_, shot| shot.tick + PATIENCE < server.tick().get());
        for (_, shot) in unfired.collect::<Vec<_>>() {
            if shot.is_posthumous { self.by_the_dead += 1 } else { self.judge(&shot, false) }
        }
    }

    /// Counts the cause, if the server has hit another `victim` than the shooter did.
    fn blame(&mut self, shot: &Shot, victim: Option<ActorId>, is_shooter_hooked: bool) {
        if shot.victim == victim {
            return;
        }
        if victim.is_some_and(|victim| !shot.drawn.contains(&victim)) {
            self.lost_to_the_unseen += 1;
        } else if is_shooter_hooked {
            self.lost_to_hooks += 1;
        }
    }

    fn judge(&mut self, shot: &Shot, agrees: bool) {
        self.all.add(agrees);
        self.hits += u32::from(shot.victim.is_some());
        if shot.is_at_barrier {
            self.at_barriers.add(agrees);
        }
        if shot.is_at_hooked {
            self.at_hooked.add(agrees);
        }
    }

    pub fn figures(&self) -> [Figure; 12] {
        let fired = f64::from(self.all.shots + self.at_the_dead + self.by_the_dead);
        [
            figure("shot_agreement", self.all.share()).at_least(0.99),
            figure("shots", self.all.shots.into()).at_least(5000.0),
            figure("hit_share", f64::from(self.hits) / f64::from(self.all.shots)).at_least(0.3),
            figure("shots_at_barriers", self.at_barriers.shots.into()).at_least(300.0),
            figure("barrier_agreement", self.at_barriers.share()),
            figure("shots_at_hooked", self.at_hooked.shots.into()).at_least(100.0),
            figure("hooked_agreement", self.at_hooked.share()),
            figure("unseen_victim_share", f64::from(self.lost_to_the_unseen) / f64::from(self.all.shots)),
            figure("hooked_shooter_share", f64::from(self.lost_to_hooks) / f64::from(self.all.shots)),
            figure("dead_victim_share", f64::from(self.at_the_dead) / fired),
            figure("dead_shooter_share", f64::from(self.by_the_dead) / fired),
            figure("agreement_with_the_dead", f64::from(self.all.agreed) / fired).at_least(0.9),
        ]
    }
}
