//! The trait that a game implements.

use std::marker::PhantomData;

use super::Cx;
use crate::base::codec::Data;
use crate::base::id::{Audience, PlayerId};
use crate::base::space;
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::ActorRef;
use crate::gameplay::team::{Relation, Team};
use crate::prediction::{Callback, Views};
use crate::rewind::{Level, Pose, Rig};

/// Your game. The value is immutable and the same on every machine: settings and level geometry.
pub trait Game: Sized + Send + Sync + 'static {
    /// What a player's device is doing, sampled every tick. Use `()` for none.
    ///
    /// It comes from the player, so clamp it before use. It may take up to 128 bytes.
    type Input: Data + Clone + Default + Send + Sync;

    /// The game's own predicted state for each actor, such as a position. Use `()` for none.
    type Body: Data + Clone + Default + Send + Sync;

    /// What callbacks may touch, such as the HUD. It may borrow, and may be a `dyn Trait`.
    type View<'v>: ?Sized;

    /// Moves one actor on by one tick. It runs on the server, in prediction and again in each replay,
    /// so it must depend on nothing but `self` and `cx`.
    fn step(&self, cx: &mut Cx<Self>) {
        let _ = cx;
    }

    /// Folds a later frame's input into what has been gathered for one tick. By default the later one replaces it.
    ///
    /// Add up mouse movement here. A [`Button`](crate::Button) needs nothing. The server also folds inputs that come late.
    fn fold_input(&self, gathered: &mut Self::Input, later: &Self::Input) {
        gathered.clone_from(later);
    }

    /// Turns a tick's input into that of a next tick which has none of its own. By default it stays as it is.
    ///
    /// Clear mouse movement here. A [`Button`](crate::Button) needs nothing. It serves for a frame that runs several
    /// ticks, for the server's guess at a missing input, and for a foreseen actor. Doing it twice must equal doing it once.
    fn repeat_input(&self, input: &mut Self::Input) {
        let _ = input;
    }

    /// A body `t` of the way from `from` to `to`, for drawing between ticks. By default each float,
    /// [`Position`](crate::Position), [`Angle`](crate::Angle) and [`Direction`](crate::Direction) in it blends, and the
    /// rest is that of `to`.
    ///
    /// Write your own for a position in integers, an angle in a float, or a crowd of thousands, for which the default
    /// is slow. Blend linearly and do not clamp `t`, which leaves the range from 0 to 1 while a correction is smoothed out. Take the
    /// fields that do not blend from `to`.
    fn blend(&self, from: &Self::Body, to: &Self::Body, t: f32) -> Self::Body {
        space::blend(from, to, t)
    }

    /// The hitboxes of `actor`, if it can be hit. By default none can. Keep your rigs in the game.
    ///
    /// A client is asked too, so decide by what everyone is told.
    fn rig(&self, actor: ActorRef<'_, Self::Body>) -> Option<&Rig> {
        let _ = actor;
        None
    }

    /// Sets the world pose of each bone of a body that has a [`rig`](Self::rig). A rig with no `pose` is a
    /// [`Fault`](crate::Fault).
    fn pose(&self, body: &Self::Body, bones: &mut [Pose]) {
        let _ = body;
        bones.fill(Pose::missing());
    }

    /// The static geometry that stops traces and the ready-made abilities, and gives cover. By default there is none.
    fn level(&self) -> Option<&dyn Level> {
        None
    }

    /// Where a body's eyes are, from its position. Lines of sight run between eyes, and the ready-made abilities shoot
    /// from them. By default they are at the position, so write this if that is at the feet.
    fn eye_offset(&self, body: &Self::Body) -> [f32; 3] {
        let _ = body;
        [0.0; 3]
    }

    /// Which way is up, one long. Steps turn directions about it, and leap along it. By default it is y, so a flat game
    /// in x and y gives z.
    fn up(&self) -> [f32; 3] {
        [0.0, 1.0, 0.0]
    }

    /// What `other` is to `me`, for two actors that both have a team. By default those of one team are allies, and all
    /// others are enemies. Write it for alliances, duels or neutral camps.
    ///
    /// A client is asked too, so decide by what everyone is told.
    fn relation(&self, me: ActorRef<'_, Self::Body>, other: ActorRef<'_, Self::Body>) -> Relation {
        if me.team() == other.team() { Relation::Ally } else { Relation::Enemy }
    }

    /// Whether `viewer` is sent `actor`. By default everyone is. An owner always is. If the rules have a
    /// [`TeamSight`](crate::TeamSight), this is asked only about what the viewer's team sees.
    ///
    /// Nothing of a hidden actor is on the wire, and a command that names it is treated as naming no one.
    /// Peers have no secrets, so a `Mesh` calls neither this nor [`redact`](Self::redact).
    fn can_see(&self, viewer: Viewer<'_, Self::Body>, actor: ActorRef<'_, Self::Body>) -> bool {
        let _ = (viewer, actor);
        true
    }

    /// Whether `viewer` predicts `actor`, which they see and do not own, and so draws it in their present. By
    /// default they do not. The server asks on each update, and a client asks about what it spawns in prediction.
    ///
    /// The viewer is then sent the actor's input, through [`redact_input`](Self::redact_input).
    fn foresees(&self, viewer: Viewer<'_, Self::Body>, actor: ActorRef<'_, Self::Body>) -> bool {
        let _ = (viewer, actor);
        false
    }

    /// Blanks the fields of an input that those who foresee its actor may not know. By default they know them all.
    fn redact_input(&self, input: &mut Self::Input) {
        let _ = input;
    }

    /// How large a share of `viewer`'s byte budget `actor` gets when not all changes fit. The default is 1,
    /// and it is held between 0.01 and 100, so that no actor starves.
    fn priority(&self, viewer: Viewer<'_, Self::Body>, actor: ActorRef<'_, Self::Body>) -> f32 {
        let _ = (viewer, actor);
        1.0
    }

    /// Blanks the fields of a body that `audience` may not know. It is called with [`Audience::Owner`] for
    /// the owner's copy, [`Audience::Allies`] for an ally's, and [`Audience::Everyone`] for everyone else's.
    fn redact(&self, body: &mut Self::Body, audience: Audience) {
        let _ = (body, audience);
    }
}

/// A player, as [`Game::can_see`], [`Game::foresees`] and [`Game::priority`] are told of them.
#[derive(Debug)]
pub struct Viewer<'a, B> {
    pub(crate) player: PlayerId,
    pub(crate) actor: Option<ActorRef<'a, B>>,
}

impl<'a, B> Viewer<'a, B> {
    /// The player.
    pub fn player(self) -> PlayerId {
        self.player
    }

    /// The actor that they control, or the first by id of several. A spectator has none.
    pub fn actor(self) -> Option<ActorRef<'a, B>> {
        self.actor
    }

    /// The team of that actor.
    pub fn team(self) -> Option<Team> {
        self.member()?.team()
    }

    /// That actor, if it has a team and has not been taken from them since it was picked.
    pub(crate) fn member(self) -> Option<ActorRef<'a, B>> {
        self.actor.filter(|actor| actor.team().is_some() && actor.controller() == Some(self.player))
    }
}

impl<B> Clone for Viewer<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for Viewer<'_, B> {}

pub(crate) struct ViewsOf<G>(PhantomData<fn() -> G>);

impl<G: Game> Views for ViewsOf<G> {
    type View<'v> = G::View<'v>;
}

pub(crate) type GameCallback<G> = Callback<ViewsOf<G>, Refusal>;
