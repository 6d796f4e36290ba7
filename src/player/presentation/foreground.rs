//! Where the actors that this machine runs are drawn: between their last two ticks, with corrections fading out.
//!
//! Each body is worked out once, in [`Foreground::arrange`], and kept. A correction starts from the one that was kept,
//! so the drawing is continuous whatever happens to the state.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::base::codec::{self, Data};
use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Hooks, World};
use crate::prediction::Recent;

/// A body, with the count of teleports that says what it may be blended with.
#[derive(Clone, Default)]
pub(crate) struct Placed<B> {
    pub(crate) body: B,
    pub(crate) teleports: u32,
}

impl<B: Clone> Placed<B> {
    pub(crate) fn of(actor: &Actor<B>) -> Self {
        Self { body: actor.body.clone(), teleports: actor.roles.teleports }
    }
}

impl<B: Data> Placed<B> {
    /// A body need not be `PartialEq`, so its bytes are compared.
    fn is_same(&self, other: &Self, scratch: &mut [Vec<u8>; 2]) -> bool {
        let [ours, theirs] = scratch;
        ours.clear();
        theirs.clear();
        self.teleports == other.teleports
            && codec::encode(&self.body, ours).is_ok()
            && codec::encode(&other.body, theirs).is_ok()
            && ours == theirs
    }
}

/// The gap between where a body was drawn and where it should have been.
pub(crate) struct Offset<B> {
    was: B,
    should: Placed<B>,
}

impl<B> Offset<B> {
    pub(crate) fn new(was: B, should: Placed<B>) -> Self {
        Self { was, should }
    }

    /// Moves `placed` by `share` of the gap, unless it has teleported since.
    pub(crate) fn apply<G: Game<Body = B>>(&self, game: &Hooks<G>, share: f32, placed: &mut Placed<B>) {
        if share > 0.0 && placed.teleports == self.should.teleports {
            placed.body = shifted(game, &placed.body, [&self.should.body, &self.was], share);
        }
    }
}

/// `body + share × (to − from)`, from blends alone.
pub(crate) fn shifted<G: Game>(game: &Hooks<G>, body: &G::Body, [from, to]: [&G::Body; 2], share: f32) -> G::Body {
    let halfway = game.blend(&game.blend(from, to, share), body, 0.5);
    game.blend(from, &halfway, 2.0)
}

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
    /// The last pass over the actors that it was in.
    pass: u64,
}

impl<B: Clone> Figure<B> {
    fn between_ticks<G: Game<Body = B>>(&self, game: &Hooks<G>, actor: &Actor<B>, fraction: f32) -> Placed<B> {
        let teleports = actor.roles.teleports;
        match self.previous.as_ref().filter(|previous| previous.teleports == teleports) {
            Some(previous) => Placed { body: game.blend(&previous.body, &actor.body, fraction), teleports },
            None => Placed::of(actor),
        }
    }
}

/// An actor that has come into the foreground, or has gone from it without dying there.
pub(crate) enum Move<B> {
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
    pub(crate) cued: BTreeSet<ActorId>,
    /// The newest tick that has been shown.
    tick: Tick,
    scratch: [Vec<u8>; 2],
}

impl<B: Clone + Default> Foreground<B> {
    pub(crate) fn begin_frame(&mut self) {
        self.earlier_looks = std::mem::take(&mut self.last_looks);
        self.cued.clear();
    }

    /// Notes the bodies as they are a tick before the one that is shown.
    pub(crate) fn remember<'a>(&mut self, actors: impl Iterator<Item = &'a Actor<B>>)
    where
        B: 'a,
    {
        self.pass += 1;
        for actor in actors {
            let figure = self.figures.entry(actor.id).or_default();
            let previous = figure.previous.get_or_insert_default();
            previous.body.clone_from(&actor.body);
            previous.teleports = actor.roles.teleports;
            figure.pass = self.pass;
        }
        for figure in self.figures.values_mut().filter(|figure| figure.pass != self.pass) {
            figure.previous = None;
        }
    }

    /// Has each body go on from where it was last drawn, and not from where `world` has it. A teleport is not smoothed.
    pub(crate) fn correct<G: Game<Body = B>>(&mut self, game: &Hooks<G>, world: &World<B>, fraction: f32)
    where
        B: Data,
    {
        for (id, figure) in &mut self.figures {
            let Some((actor, drawn)) = world.get(*id).zip(figure.drawn.as_ref()) else { continue };
            let should = figure.between_ticks(game, actor, fraction);
            // A replay for another actor's sake must not start this one's fade over.
            if should.is_same(&figure.destination, &mut self.scratch) {
                continue;
            }
            figure.destination.clone_from(&should);
            let offset = || Offset::new(drawn.body.clone(), should);
            figure.error = (drawn.teleports == actor.roles.teleports).then(|| (offset(), 1.0));
        }
    }

    /// Has an actor that has just entered set out from `start`.
    pub(crate) fn set_out_from(&mut self, id: ActorId, start: Placed<B>) {
        let Some(figure) = self.figures.get_mut(&id) else { return };
        if let Some(should) = figure.drawn.take_if(|drawn| drawn.teleports == start.teleports) {
            figure.error = Some((Offset::new(start.body.clone(), should), 1.0));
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
    pub(super) fn unwind(&mut self, is_unwound: impl Fn(Tick) -> bool) {
        self.dying.retain(|(tick, _)| !is_unwound(*tick));
    }

    /// Works out this frame's bodies, `fraction` of the way to `tick`, and says who has come and gone.
    pub(crate) fn arrange<'a, G: Game<Body = B>>(
        &mut self,
        game: &Hooks<G>,
        actors: impl Iterator<Item = &'a Actor<B>>,
        tick: Tick,
        fraction: f32,
    ) -> Vec<Move<B>>
    where
        B: 'a,
    {
        self.see_off(tick);
        self.tick = tick;
        self.pass += 1;
        let mut moves = Vec::new();
        for actor in actors {
            let figure = self.figures.entry(actor.id).or_default();
            let mut placed = figure.between_ticks(game, actor, fraction);
            figure.destination.clone_from(&placed);
            if let Some((offset, left)) = &figure.error {
                offset.apply(game, *left, &mut placed);
            }
            figure.pass = self.pass;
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
    pub(crate) fn show_once(&mut self, actor: Actor<B>) {
        self.finished.insert(actor.id, actor.body.clone());
        self.last_looks.insert(actor.id, actor);
    }

    /// Where an actor was drawn when it ended here, if it did lately.
    pub(crate) fn final_body(&self, id: ActorId) -> Option<&B> {
        self.finished.get(id)
    }

    pub(crate) fn last_look(&self, id: ActorId) -> Option<&Actor<B>> {
        self.last_looks.get(&id)
    }

    /// Where an actor was drawn on the frame before, if that was to be its last.
    pub(crate) fn earlier_look(&self, id: ActorId) -> Option<Placed<B>> {
        self.earlier_looks.get(&id).map(Placed::of)
    }

    /// Where a living actor is drawn.
    pub(crate) fn drawn(&self, id: ActorId) -> Option<&Placed<B>> {
        self.figures.get(&id)?.drawn.as_ref()
    }

    pub(crate) fn has(&self, id: ActorId) -> bool {
        self.drawn(id).is_some() || self.last_looks.contains_key(&id)
    }

    /// In no order.
    pub(crate) fn ids(&self) -> impl Iterator<Item = ActorId> {
        self.figures.keys().chain(self.last_looks.keys()).copied()
    }
}
