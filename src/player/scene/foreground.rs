//! Where the actors that this machine runs are drawn: between their last two ticks, with corrections fading out.
//!
//! Each body is worked out once, in [`Foreground::arrange`], and kept. A correction starts from the one that was kept,
//! so the drawing is continuous whatever happens to the state.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::blend::{Offset, Placed};
use crate::base::codec::Data;
use crate::base::id::{ActorId, PlayerId};
use crate::base::recent::Recent;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Hooks, World};

/// The most ticks by which a motion is followed back from its last two.
const FURTHEST_GUESS: f32 = 8.0;

/// The prediction as one frame shows it.
pub(crate) struct Present<'a, B> {
    pub(crate) world: &'a World<B>,
    /// How far the frame is from the tick before to the world's own.
    pub(crate) fraction: f32,
    /// A client's player, and the server's newest state.
    pub(crate) watching: Option<(PlayerId, &'a World<B>)>,
}

impl<'a, B> Present<'a, B> {
    /// Those that are left out are watched ones, which the prediction has only changed or displaced.
    fn actors(self) -> impl Iterator<Item = &'a Actor<B>> {
        self.world.iter().filter(move |actor| {
            let Some((player, confirmed)) = self.watching else { return true };
            actor.is_in_present_for(player)
                || confirmed.get(actor.id).is_none_or(|known| known.is_in_present_for(player))
        })
    }
}

impl<B> Clone for Present<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for Present<'_, B> {}

#[derive(Default)]
struct Figure<B> {
    /// As it was a tick before the one that is shown.
    previous: Option<Placed<B>>,
    /// A correction that is fading, and how much of it is left.
    error: Option<(Offset<B>, f32)>,
    /// Where it would be drawn if the correction had faded.
    destination: Placed<B>,
    /// There is none until it has been arranged.
    drawn: Option<Placed<B>>,
    /// The tick that was shown when it was last seen to teleport.
    teleported_on: Option<Tick>,
    /// The last pass over the actors that it was in.
    pass: u64,
}

impl<B: Clone> Figure<B> {
    fn between_ticks<G: Game<Body = B>>(&self, game: &Hooks<G>, actor: &Actor<B>, fraction: f32) -> Placed<B> {
        let placed = Placed::of(actor);
        let between = self.previous.as_ref().and_then(|previous| previous.as_ref().towards(game, placed, fraction));
        between.unwrap_or_else(|| placed.cloned())
    }
}

/// An actor that has come into the foreground, or has gone from it without dying there.
pub(super) enum Move<B> {
    Entered(ActorId),
    /// With where it was last drawn.
    Left(ActorId, Placed<B>),
}

#[derive(Default)]
pub(crate) struct Foreground<B> {
    figures: BTreeMap<ActorId, Figure<B>>,
    pass: u64,
    /// The actors that the prediction has despawned, each with its last tick, until that tick is shown.
    dying: Vec<(Tick, Actor<B>)>,
    /// The actors that are gone, and are drawn on this one frame, each with its body as drawn.
    last_looks: BTreeMap<ActorId, Actor<B>>,
    /// Those of the frame before.
    earlier_looks: BTreeMap<ActorId, Actor<B>>,
    /// Where the actors that are gone were last drawn.
    finished: Recent<ActorId, B>,
    /// The actors that a predicted cue has played on during this frame.
    pub(super) cued: BTreeSet<ActorId>,
    /// The newest tick that has been shown.
    tick: Tick,
    /// The moment that is drawn, which is up to a tick before that.
    pub(super) moment: Moment,
    scratch: [Vec<u8>; 2],
}

impl<B: Clone + Default> Foreground<B> {
    pub(super) fn begin_frame(&mut self) {
        self.earlier_looks = std::mem::take(&mut self.last_looks);
        self.cued.clear();
    }

    /// Notes the bodies as they are a tick before the one that is shown, or that they are not known.
    pub(crate) fn remember(&mut self, before: Option<Present<'_, B>>) {
        self.pass += 1;
        for actor in before.into_iter().flat_map(Present::actors) {
            let figure = self.figures.entry(actor.id).or_default();
            let previous = figure.previous.get_or_insert_default();
            previous.body.clone_from(&actor.body);
            previous.teleports = actor.roles.teleports;
            previous.is_astray = false;
            figure.pass = self.pass;
        }
        for figure in self.figures.values_mut().filter(|figure| figure.pass != self.pass) {
            figure.previous = None;
        }
    }

    /// Notes whose last teleport may have been another than was drawn, so that they are not smoothed on this frame.
    ///
    /// Two histories can each have a teleport, to different places, and so the same count. `is_doubtful` is given the
    /// actor, and the tick on which it was last seen to teleport if it has been.
    pub(crate) fn doubt_teleports(&mut self, is_doubtful: impl Fn(ActorId, Option<Tick>) -> bool) {
        for (id, figure) in &mut self.figures {
            if is_doubtful(*id, figure.teleported_on) {
                // The tick before may be out of a replay's reach, and then stays as it was predicted.
                figure.drawn.iter_mut().chain(&mut figure.previous).for_each(|placed| placed.is_astray = true);
            }
        }
    }

    /// Has each body go on from where it was last drawn. `present` is the same moment as that picture, put right.
    pub(crate) fn correct<G: Game<Body = B>>(&mut self, game: &Hooks<G>, present: Present<'_, B>)
    where
        B: Data,
    {
        for (id, figure) in &mut self.figures {
            let Some(actor) = present.world.get(*id) else { continue };
            let should = figure.between_ticks(game, actor, present.fraction);
            let Some(drawn) = &mut figure.drawn else { continue };
            // A replay for another actor's sake must not start this one's fade over.
            if should.as_ref().is_same(figure.destination.as_ref(), &mut self.scratch) {
                drawn.is_astray = false;
                continue;
            }
            figure.destination.clone_from(&should);
            figure.error = Offset::between(drawn.clone(), should).map(|offset| (offset, 1.0));
        }
    }

    /// Has each body go on from where it was last drawn, although the picture has leapt to `present`. It still moves by
    /// the ticks that have `passed` in this frame.
    pub(crate) fn smooth_leap<G: Game<Body = B>>(&mut self, game: &Hooks<G>, present: Present<'_, B>, passed: f32)
    where
        B: Data,
    {
        let fraction = present.fraction - passed.min(FURTHEST_GUESS);
        self.correct(game, Present { fraction, ..present });
    }

    /// Has an actor that has just entered set out from `start`.
    pub(super) fn set_out_from(&mut self, id: ActorId, start: Placed<B>) {
        let Some(figure) = self.figures.get_mut(&id) else { return };
        if let Some(offset) = figure.drawn.clone().and_then(|should| Offset::between(start.clone(), should)) {
            figure.error = Some((offset, 1.0));
            figure.drawn = Some(start);
        }
    }

    pub(crate) fn fade(&mut self, elapsed: Duration, smoothing: Duration) {
        let step = if smoothing.is_zero() { 1.0 } else { elapsed.div_duration_f32(smoothing) };
        for figure in self.figures.values_mut() {
            figure.error.take_if(|(_, left)| {
                *left -= step;
                *left <= 0.0
            });
        }
    }

    /// Notes that `actor` was despawned while `tick` was run.
    pub(crate) fn note_death(&mut self, tick: Tick, actor: Actor<B>) {
        self.dying.push((tick, actor));
    }

    /// Forgets the deaths on the ticks that are about to be run again.
    pub(crate) fn unwind(&mut self, is_unwound: impl Fn(Tick) -> bool) {
        self.dying.retain(|(tick, _)| !is_unwound(*tick));
    }

    /// Works out this frame's bodies, and says who has come and gone.
    pub(super) fn arrange<G: Game<Body = B>>(&mut self, game: &Hooks<G>, present: Present<'_, B>) -> Vec<Move<B>> {
        let tick = present.world.tick;
        self.see_off(tick);
        self.tick = tick;
        self.moment = Moment::new(tick - 1, present.fraction);
        self.pass += 1;
        let mut moves = Vec::new();
        for actor in present.actors() {
            let figure = self.figures.entry(actor.id).or_default();
            let mut placed = figure.between_ticks(game, actor, present.fraction);
            figure.destination.clone_from(&placed);
            if let Some((offset, left)) = &figure.error {
                offset.apply(game, *left, &mut placed);
            }
            figure.pass = self.pass;
            if figure.drawn.as_ref().is_some_and(|drawn| drawn.teleports != placed.teleports) {
                figure.teleported_on = Some(tick);
            }
            if figure.drawn.replace(placed).is_none() {
                self.last_looks.remove(&actor.id);
                moves.push(Move::Entered(actor.id));
            }
        }
        for (id, figure) in self.figures.extract_if(.., |_, figure| figure.pass != self.pass) {
            moves.extend(figure.drawn.map(|drawn| Move::Left(id, drawn)));
        }
        moves
    }

    /// Gives each actor that has died up to `shown` one last frame, on which the cues of its end play.
    fn see_off(&mut self, shown: Tick) {
        let mut dying = std::mem::take(&mut self.dying);
        for (tick, mut actor) in dying.extract_if(.., |(tick, _)| *tick <= shown) {
            match (self.figures.remove(&actor.id).and_then(|figure| figure.drawn), self.finished.get(actor.id)) {
                // A replay has ended it sooner than was shown. It does not go back for that.
                (Some(drawn), _) if tick <= self.tick => actor.body = drawn.body,
                (Some(_), _) | (None, None) => {}
                (None, Some(body)) if self.cued.contains(&actor.id) => actor.body.clone_from(body),
                // A replay has only repeated its death.
                (None, Some(_)) => continue,
            }
            self.show_once(actor);
        }
        self.dying = dying;
    }

    /// Draws an actor that is gone, on this frame only.
    pub(super) fn show_once(&mut self, actor: Actor<B>) {
        self.finished.insert(actor.id, actor.body.clone());
        self.last_looks.insert(actor.id, actor);
    }

    /// Where an actor was drawn when it ended here, if it did lately.
    pub(crate) fn final_body(&self, id: ActorId) -> Option<&B> {
        self.finished.get(id)
    }

    pub(super) fn last_look(&self, id: ActorId) -> Option<&Actor<B>> {
        self.last_looks.get(&id)
    }

    /// Where an actor was drawn on the frame before, if that was to be its last.
    pub(super) fn earlier_look(&self, id: ActorId) -> Option<Placed<B>> {
        self.earlier_looks.get(&id).map(|actor| Placed::of(actor).cloned())
    }

    /// Where a living actor is drawn.
    pub(super) fn drawn(&self, id: ActorId) -> Option<&Placed<B>> {
        self.figures.get(&id)?.drawn.as_ref()
    }

    pub(super) fn drawn_or_last(&self, id: ActorId) -> Option<Placed<&B>> {
        self.drawn(id).map(Placed::as_ref).or_else(|| self.last_look(id).map(Placed::of))
    }

    /// The newest tick that has been shown.
    pub(super) fn tick(&self) -> Tick {
        self.tick
    }

    pub(super) fn last_looks(&self) -> impl Iterator<Item = ActorId> {
        self.last_looks.keys().copied()
    }

    pub(crate) fn has(&self, id: ActorId) -> bool {
        self.drawn(id).is_some() || self.last_looks.contains_key(&id)
    }

    /// In no order.
    pub(super) fn ids(&self) -> impl Iterator<Item = ActorId> {
        self.figures.keys().chain(self.last_looks.keys()).copied()
    }
}
