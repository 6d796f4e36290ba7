//! The ages of lasting cues as they are drawn, against their starts on the server.

use std::collections::{BTreeMap, BTreeSet};

use precast::prelude::*;
use precast::testkit::{Match, ShownFrame, Tester};
use precast::{CueInstance, CueStop, Moment, Progress, SceneActor, Tick, Timeline};

use super::bot::Bot;
use super::game::{Body, Heroes};
use super::kit::Kit;
use crate::measure::{Figure, figure};

/// A body's clock is an `f32`, so a blend of two equal ones can be off by this much.
const CLOCK_STEP: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Caster,
    Watcher,
    /// A watcher who was not yet connected when the cue started.
    LateJoiner,
}

/// One playing of a cue on one screen.
struct Sighting {
    actor: ActorId,
    cue: LastingCueId,
    is_own: bool,
    connected_at: Tick,
    /// The bounds that its frames put on its start. With every age right, they do not cross.
    started_by: f64,
    started_from: f64,
    /// Its actor's body has been held, and has yet to catch up with the scene.
    is_behind: bool,
    /// Its greatest age so far.
    oldest: f64,
}

#[derive(Default)]
pub struct CueAges {
    /// What the server was playing after its last tick.
    playing: BTreeSet<(ActorId, LastingCueId)>,
    true_starts: BTreeMap<(ActorId, LastingCueId), Vec<Tick>>,
    sightings: BTreeMap<(Tester, CueInstance), Sighting>,
    rejected: u32,
    worst_setback: f64,
    frames: u32,
    held_frames: u32,
}

/// The timer of the ability or effect that holds `cue`. The two start together, and are kept apart.
fn holders_timer(actor: ActorRef<'_, Body>, cue: LastingCueId, kit: Kit) -> Option<Progress> {
    let abilities =
        [(kit.bracing, kit.barrier), (kit.parrying, kit.deflect), (kit.glowing, kit.shield), (kit.fallen, kit.death)];
    match abilities.into_iter().find(|(held, _)| *held == cue) {
        Some((_, ability)) => actor.activation(ability)?.progress(),
        None => actor.effect(kit.overdrive)?.progress(),
    }
}

/// The earliest and the latest that the moment at which `actor` is drawn can be, while the scene's is `past`.
///
/// The clock in a blended body tells it exactly. A watched body stands as in one update when there is nothing to blend
/// towards, as before a respawn or while updates are lost. Its moment then goes on without its clock, until it has made
/// up the way. `was_behind` says that it had not on the last frame.
fn drawn_moments(actor: &SceneActor<'_, Body>, past: Moment, was_behind: bool) -> [f64; 2] {
    let clock = f64::from(actor.body().clock);
    let is_held = actor.timeline() == Timeline::Watched && (was_behind || (clock - clock.round()).abs() < CLOCK_STEP);
    let past = past.tick().get() as f64 + f64::from(past.fraction());
    [clock, if is_held { past.max(clock) } else { clock }]
}

impl CueAges {
    pub fn watch_server(&mut self, server: &Server<Heroes>, kit: Kit) {
        let playing = server.actors().flat_map(|actor| actor.lasting_cues().map(move |cue| (actor.id(), cue)));
        let playing: BTreeSet<_> = playing.collect();
        for &(actor, cue) in playing.difference(&self.playing) {
            let timer = server.actor(actor).and_then(|actor| holders_timer(actor, cue, kit));
            let timer = timer.expect("each cue of the kit is held by something timed");
            let start = server.tick() - super::RATE.ticks(timer.total() - timer.left());
            self.true_starts.entry((actor, cue)).or_default().push(start);
        }
        self.playing = playing;
    }

    /// A cue that is cut short on its first tick is never seen playing, so the presses that start one are noted too.
    pub fn watch_presses(&mut self, game: &Match<Heroes>, bots: &[Bot], kit: Kit) {
        let blazing = game.server().rules().find("Blazing").expect("the ultimate has a cue");
        let cues = [
            (kit.barrier, kit.bracing),
            (kit.deflect, kit.parrying),
            (kit.shield, kit.glowing),
            (kit.ultimate, blazing),
        ];
        for event in game.server_events() {
            if let ServerEvent::Verdict { player, ability: Some(ability), verdict, .. } = event
                && verdict.is_confirmed()
                && let Some((_, cue)) = cues.iter().find(|(pressed, _)| *ability == *pressed)
                && let Some(bot) = bots.iter().find(|bot| game.client(bot.tester).player() == Some(*player))
            {
                self.true_starts.entry((bot.hero, *cue)).or_default().push(game.server().tick() - 1);
            }
        }
    }

    /// `hero` is the one that the tester plays, if any, and `past` is their drawn moment.
    pub fn watch_frame(
        &mut self,
        frame: &ShownFrame<Heroes>,
        tester: Tester,
        hero: Option<ActorId>,
        connected_at: Tick,
        past: Moment,
    ) {
        for playing in frame.lasting_cues() {
            let (actor, cue) = (playing.target(), playing.id());
            let drawn = frame.actor(actor).expect("a cue plays on an actor that is drawn");
            let age = playing.age().as_secs_f64() * f64::from(super::RATE.get());
            let first = Sighting {
                actor,
                cue,
                is_own: hero == Some(actor),
                connected_at,
                started_by: f64::INFINITY,
                started_from: f64::NEG_INFINITY,
                is_behind: false,
                oldest: age,
            };
            let sighting = self.sightings.entry((tester, playing.instance())).or_insert(first);
            let [earliest, latest] = drawn_moments(&drawn, past, sighting.is_behind);
            sighting.is_behind = latest - earliest > 2.0 * CLOCK_STEP;
            sighting.started_by = sighting.started_by.min(latest - age);
            sighting.started_from = sighting.started_from.max(earliest - age);
            sighting.oldest = sighting.oldest.max(age);
            self.worst_setback = self.worst_setback.max(sighting.oldest - age);
            self.frames += 1;
            self.held_frames += u32::from(latest - earliest > 1.0);
        }
        for event in frame.events() {
            // What never happened has no true start.
            if let Event::CueStopped { instance, how: CueStop::Rejected, .. } = event {
                self.rejected += u32::from(self.sightings.remove(&(tester, *instance)).is_some());
            }
        }
    }

    /// Its worst error in ticks, against the nearest start of that cue on that actor.
    fn judge(&self, sighting: &Sighting) -> (Role, f64) {
        let error = |start: &Tick| {
            let start = start.get() as f64;
            let error = (start - sighting.started_by).max(sighting.started_from - start).max(0.0);
            // A body's clock is an `f32`, and no finer than this.
            (error * 100.0).round() / 100.0
        };
        let starts = self.true_starts.get(&(sighting.actor, sighting.cue)).into_iter().flatten();
        let start = starts.min_by(|a, b| error(a).total_cmp(&error(b)));
        let role = match start {
            _ if sighting.is_own => Role::Caster,
            Some(start) if *start < sighting.connected_at => Role::LateJoiner,
            _ => Role::Watcher,
        };
        (role, start.map_or(f64::INFINITY, error))
    }

    pub fn figures(&self) -> Vec<Figure> {
        let errors: Vec<_> = self.sightings.values().map(|sighting| self.judge(sighting)).collect();
        let worst = errors.iter().map(|(_, error)| *error).fold(0.0, f64::max);
        let mut figures = vec![figure("worst_cue_age_error_ticks", worst).at_most(1.0)];
        let roles = [
            (Role::Caster, "caster", 300.0),
            (Role::Watcher, "watcher", 2000.0),
            (Role::LateJoiner, "late_joiner", 30.0),
        ];
        for (role, name, floor) in roles {
            let errors = errors.iter().filter(|(of, _)| *of == role).map(|(_, error)| *error);
            figures.push(figure(format!("{name}_age_error_ticks"), errors.clone().fold(0.0, f64::max)));
            figures.push(figure(format!("{name}_cues"), errors.count() as f64).at_least(floor));
        }
        figures.push(figure("held_body_share", f64::from(self.held_frames) / f64::from(self.frames)));
        figures.push(figure("worst_cue_setback_ticks", self.worst_setback));
        figures.push(figure("rejected_cues", self.rejected.into()));
        figures
    }
}
