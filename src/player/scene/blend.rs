//! All the blending of bodies. Nothing else calls `Game::blend` for the scene, so nothing is drawn across a teleport.

use crate::base::codec::{self, Data};
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Hooks, Shift};

/// A body, with the count of teleports that says what it may be blended with.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placed<B> {
    pub(crate) body: B,
    pub(crate) teleports: u32,
    /// It may have got here by other teleports than the true ones of that count, so no gap to it is smoothed.
    pub(super) is_astray: bool,
}

impl<B> Placed<B> {
    pub(crate) fn new(body: B, teleports: u32) -> Self {
        Self { body, teleports, is_astray: false }
    }

    fn with_body<T>(&self, body: T) -> Placed<T> {
        Placed { body, teleports: self.teleports, is_astray: self.is_astray }
    }

    /// Whether no teleport lies between the two.
    fn is_joined_to(&self, other: &Self) -> bool {
        self.teleports == other.teleports && !self.is_astray && !other.is_astray
    }
}

impl<'a, B: Clone> Placed<&'a B> {
    pub(crate) fn of(actor: &'a Actor<B>) -> Self {
        Self::new(&actor.body, actor.roles.teleports)
    }

    pub(crate) fn cloned(self) -> Placed<B> {
        self.with_body(self.body.clone())
    }

    /// A body need not be `PartialEq`, so its bytes are compared.
    pub(crate) fn is_same(self, other: Self, scratch: &mut [Vec<u8>; 2]) -> bool
    where
        B: Data,
    {
        scratch.iter_mut().for_each(Vec::clear);
        self.teleports == other.teleports
            && codec::encode(self.body, &mut scratch[0]).is_ok()
            && codec::encode(other.body, &mut scratch[1]).is_ok()
            && scratch[0] == scratch[1]
    }

    /// The body `share` of the way to `next`. There is none if a teleport lies between the two.
    pub(super) fn towards<G: Game<Body = B>>(self, game: &Hooks<G>, next: Self, share: f32) -> Option<Placed<B>> {
        self.is_joined_to(&next).then(|| self.with_body(game.blend(self.body, next.body, share)))
    }
}

impl<B: Clone> Placed<B> {
    pub(super) fn as_ref(&self) -> Placed<&B> {
        self.with_body(&self.body)
    }

    /// Moves the body by a share of each of `shifts`.
    pub(super) fn displace<'a, G: Game<Body = B>>(
        &mut self,
        game: &Hooks<G>,
        shifts: impl Iterator<Item = (&'a Shift<[B; 2]>, f32)>,
    ) where
        B: 'a,
    {
        let mut shifts = shifts.peekable();
        // They are added up on a body that stands still, so that their rounding does not change with each frame.
        let Some(origin) = shifts.peek().map(|(shift, _)| &shift.drawing[0]) else { return };
        let sum =
            shifts.fold(origin.clone(), |sum, (shift, share)| shifted(game, &sum, shift.drawing.each_ref(), share));
        self.body = shifted(game, &self.body, [origin, &sum], 1.0);
    }
}

/// The gap between where a body was drawn and where it should have been.
pub(super) struct Offset<B> {
    was: B,
    should: Placed<B>,
}

impl<B> Offset<B> {
    /// There is none if a teleport lies between the two.
    pub(super) fn between(was: Placed<B>, should: Placed<B>) -> Option<Self> {
        was.is_joined_to(&should).then(|| Self { was: was.body, should })
    }

    /// Moves `placed` by `share` of the gap, unless it has teleported since.
    pub(super) fn apply<G: Game<Body = B>>(&self, game: &Hooks<G>, share: f32, placed: &mut Placed<B>) {
        if share > 0.0 && placed.is_joined_to(&self.should) {
            placed.body = shifted(game, &placed.body, [&self.should.body, &self.was], share);
        }
    }
}

/// `body + share × (to − from)`, from blends alone.
fn shifted<G: Game>(game: &Hooks<G>, body: &G::Body, [from, to]: [&G::Body; 2], share: f32) -> G::Body {
    let halfway = game.blend(&game.blend(from, to, share), body, 0.5);
    game.blend(from, &halfway, 2.0)
}
