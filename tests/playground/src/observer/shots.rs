//! Whether each shot at a target as it was drawn has met it.

use std::collections::BTreeMap;

use precast::Timeline;
use precast::prediction::KeyId;
use precast::prelude::*;

use super::{Observer, Promise};
use crate::field::Body;
use crate::stage::Stage;

/// For how long a push, or a time in the present, still bears on where an actor is drawn.
const AFTERMATH: Duration = Duration::from_secs(1);
/// The default clamp's. The server takes the direction of a push from no further back.
const LONGEST_REWIND: Duration = Duration::from_millis(400);

struct Shot {
    target: ActorId,
    at: Duration,
    /// How many claims the server had clamped by then.
    clamped: u64,
}

/// One player's shots and pushes.
#[derive(Default)]
pub(super) struct Marksman {
    shots: BTreeMap<KeyId, Shot>,
    /// The pushes that have had no verdict.
    pushes: Vec<KeyId>,
    /// When they last pushed each actor.
    pushed: BTreeMap<ActorId, Duration>,
    /// Since when each actor has been drawn in the past, with no update missing.
    watched: BTreeMap<ActorId, Duration>,
    /// When they were last corrected with a push pending, which may then have had another start or another roll, or
    /// made one that was clamped.
    surprised: Option<Duration>,
}

/// Only a snipe gives a reason with a number.
fn is_miss(refusal: Refusal) -> bool {
    matches!(refusal, Refusal::Game(_, Some(_)))
}

/// The square of the distance.
fn gap(from: &Body, to: &Body) -> f32 {
    from.iter().zip(to).map(|(from, to)| (to - from) * (to - from)).sum()
}

impl Observer {
    /// `lag` is how far behind their prediction `bot` drew the target.
    pub(crate) fn note_push(&mut self, bot: usize, key: KeyId, target: ActorId, lag: Duration) {
        let marksman = &mut self.players[bot].marksman;
        if lag > LONGEST_REWIND {
            marksman.surprised = Some(self.now);
        }
        marksman.pushes.push(key);
        marksman.pushed.insert(target, self.now);
    }

    /// Notes that the server keeps a target from `bot`, or has them foresee it. That may be over before their next frame.
    pub(crate) fn note_unwatched(&mut self, bot: usize, target: ActorId) {
        self.players[bot].marksman.watched.remove(&target);
    }

    /// Notes which actors `bot` draws in the past, and has been sent every move of. The promise covers no others.
    pub(crate) fn watch_timelines(&mut self, bot: usize, stage: &Stage) {
        let marksman = &mut self.players[bot].marksman;
        let player = stage.player(bot);
        if stage.client(bot).is_some_and(|client| client.time_scale() == 0.0) {
            // A push or a return from the present that a pause has caught is as fresh afterwards.
            let pushes = marksman.pushed.values_mut().chain(&mut marksman.surprised);
            let upsets = pushes.chain(marksman.watched.values_mut());
            upsets.filter(|at| **at + AFTERMATH > self.now).for_each(|at| *at = self.now);
        }
        let may_be_held_back = self.server.throttled.is_some_and(|at| at + AFTERMATH > self.now);
        let is_current = |id| {
            // There is none for a tick in the middle of a long frame.
            let place = |tick| self.server.places.get(&(tick, id));
            let (tick, Some(known)) = (player.confirmed_tick(), player.confirmed(id)) else { return false };
            match (place(tick - 1), place(tick), place(tick + 1)) {
                (_, Some(place), _) => known.body() == place,
                // Large states can use up an update's budget, and the body that is known is then an older one.
                (Some(before), None, Some(after)) if gap(known.body(), after) > gap(before, after) => false,
                _ => !may_be_held_back,
            }
        };
        let watched = player.scene().filter(|actor| actor.timeline() == Timeline::Watched && is_current(actor.id()));
        let since = |id| marksman.watched.get(&id).copied().unwrap_or(self.now);
        marksman.watched = watched.map(|actor| (actor.id(), since(actor.id()))).collect();
    }

    /// Notes what `bot`'s own machine has made of a shot at the middle of `target`.
    pub(crate) fn note_shot(&mut self, bot: usize, target: ActorId, issued: Result<KeyId, Refusal>) {
        let marksman = &mut self.players[bot].marksman;
        let shot = Shot { target, at: self.now, clamped: self.server.claims_clamped };
        match issued {
            Ok(key) => _ = marksman.shots.insert(key, shot),
            Err(refusal) => self.judge_shot(bot, &shot, Some(refusal)),
        }
    }

    pub(super) fn watch_shots(&mut self, bot: usize, events: &[Event]) {
        let marksman = &mut self.players[bot].marksman;
        let was_pushing = !marksman.pushes.is_empty();
        let mut settled = Vec::new();
        for event in events {
            let is_correction = match event {
                Event::Verdict(verdict) => {
                    let key = verdict.key().current();
                    let refusal = verdict.rejection().copied();
                    marksman.pushes.retain(|push| *push != key);
                    settled.extend(marksman.shots.remove(&key).map(|shot| (shot, refusal)));
                    refusal.is_some_and(|refusal| !is_miss(refusal))
                }
                event => matches!(event, Event::Corrected { .. } | Event::CueCancelled(_)),
            };
            if is_correction && was_pushing {
                marksman.surprised = Some(self.now);
            }
        }
        for (shot, refusal) in settled {
            self.judge_shot(bot, &shot, refusal);
        }
    }

    fn judge_shot(&mut self, bot: usize, shot: &Shot, refusal: Option<Refusal>) {
        // It may not have been fired at all, as after a flood of commands.
        if refusal.is_some_and(|refusal| !is_miss(refusal)) {
            return;
        }
        let bears_on_it = |at: &Duration| *at + AFTERMATH > shot.at;
        let has_pushed = |marksman: &Marksman| marksman.pushed.get(&shot.target).is_some_and(bears_on_it);
        let marksman = &self.players[bot].marksman;
        let is_displaced = has_pushed(marksman);
        // A push is a prediction. Another player's push can make it a wrong one, and so can a floor that the target
        // has come nearer to than the pusher knows.
        let pushers = self.players.iter().filter(|player| has_pushed(&player.marksman)).count();
        let upsets = [marksman.surprised.as_ref(), self.server.grounded.get(&shot.target)];
        let is_mispredicted = is_displaced && (pushers > 1 || upsets.into_iter().flatten().any(bears_on_it));
        let is_covered = marksman.watched.get(&shot.target).is_some_and(|since| !bears_on_it(since));
        if is_mispredicted || !is_covered || self.server.claims_clamped > shot.clamped {
            return;
        }
        self.totals.shots += 1;
        self.totals.displaced_shots += u64::from(is_displaced);
        self.require(refusal.is_none(), Promise::SeenIsHit, || {
            let Shot { target, at, .. } = shot;
            format!("bot {bot} missed {target} as it was drawn at {at:.3?}, with {refusal:?}; pushed: {is_displaced}")
        });
    }
}
