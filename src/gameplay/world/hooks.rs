//! The game's methods that the library calls outside any window, each with a safe answer for when it panics.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Fault, Game, Viewer, fault};
use crate::base::id::{ActorId, Audience};
use crate::base::space::{Locator, Point};
use crate::base::unwind;
use crate::gameplay::actor::ActorRef;
use crate::gameplay::team::Relation;
use crate::rewind::{Pose, Rig};

/// A game, and the faults that have been met in asking it things.
///
/// These methods are called from all over, on any thread and with no `&mut` in reach. So their faults wait here, and
/// each machine has its own.
pub(crate) struct Hooks<G> {
    pub(super) game: Arc<G>,
    faults: Mutex<Vec<Fault>>,
}

impl<G: Game> Hooks<G> {
    pub(super) fn new(game: Arc<G>) -> Self {
        Self { game, faults: Mutex::default() }
    }

    pub(crate) fn report(&self, fault: Fault) {
        fault::note(&mut self.faults.lock().unwrap_or_else(PoisonError::into_inner), fault);
    }

    pub(crate) fn take_faults(&self) -> Vec<Fault> {
        std::mem::take(&mut self.faults.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Runs the game's `code`. There is no answer if it panics.
    #[inline]
    pub(crate) fn ask<'a, T>(
        &'a self,
        code: &str,
        actor: Option<ActorId>,
        question: impl FnOnce(&'a G) -> T,
    ) -> Option<T> {
        unwind::catch(|| question(&self.game)).map_err(|message| self.report_panic(code, actor, message)).ok()
    }

    #[cold]
    pub(crate) fn report_panic(&self, code: &str, actor: Option<ActorId>, message: String) {
        self.report(Fault::Panicked { code: code.to_owned(), actor, message });
    }

    /// A panic hides the actor.
    #[inline]
    pub(crate) fn can_see(&self, viewer: Viewer<'_, G::Body>, actor: ActorRef<'_, G::Body>) -> bool {
        self.ask("`Game::can_see`", Some(actor.id()), |game| game.can_see(viewer, actor)).unwrap_or(false)
    }

    /// A panic makes the two neutral, which tells neither of the other's secrets.
    #[inline]
    pub(super) fn relation(&self, me: ActorRef<'_, G::Body>, other: ActorRef<'_, G::Body>) -> Relation {
        self.ask("`Game::relation`", Some(other.id()), |game| game.relation(me, other)).unwrap_or(Relation::Neutral)
    }

    /// A panic leaves the eyes at the position.
    pub(super) fn eye_offset(&self, actor: ActorId, body: &G::Body) -> Point {
        self.ask("`Game::eye_offset`", Some(actor), |game| game.eye_offset(body)).unwrap_or_default()
    }

    /// Whether the level stands between two points. A panic says that it does.
    pub(super) fn is_covered(&self, from: Point, to: Point) -> bool {
        let is_covered = |game: &G| game.level().is_some_and(|level| level.gives_cover(from, to));
        self.ask("`Game::level`", None, is_covered).unwrap_or(true)
    }

    /// With none, the body may still have its secrets.
    #[inline]
    pub(super) fn redact(&self, actor: ActorId, body: &mut G::Body, audience: Audience) -> Option<()> {
        self.ask("`Game::redact`", Some(actor), |game| game.redact(body, audience))
    }

    /// A panic leaves the actor watched.
    #[inline]
    pub(crate) fn foresees(&self, viewer: Viewer<'_, G::Body>, actor: ActorRef<'_, G::Body>) -> bool {
        self.ask("`Game::foresees`", Some(actor.id()), |game| game.foresees(viewer, actor)).unwrap_or(false)
    }

    #[inline]
    pub(crate) fn priority(&self, viewer: Viewer<'_, G::Body>, actor: ActorRef<'_, G::Body>) -> f32 {
        self.ask("`Game::priority`", Some(actor.id()), |game| game.priority(viewer, actor)).unwrap_or(1.0)
    }

    /// A panic leaves the actor with no hitboxes.
    #[inline]
    pub(crate) fn rig(&self, actor: ActorRef<'_, G::Body>) -> Option<&Rig> {
        self.ask("`Game::rig`", Some(actor.id()), |game| game.rig(actor))?
    }

    /// Returns whether it did. A panic leaves a pose that nothing can meet.
    #[inline]
    pub(crate) fn pose(&self, actor: ActorId, body: &G::Body, bones: &mut [Pose]) -> bool {
        let is_posed = self.ask("`Game::pose`", Some(actor), |game| game.pose(body, bones)).is_some();
        if !is_posed {
            bones.fill(Pose::default().scaled([0.0; 3]));
        }
        is_posed
    }

    /// A panic snaps to the later body.
    #[inline]
    pub(crate) fn blend(&self, from: &G::Body, to: &G::Body, t: f32) -> G::Body {
        self.ask("`Game::blend`", None, |game| game.blend(from, to, t)).unwrap_or_else(|| to.clone())
    }

    /// A panic leaves the default input.
    pub(crate) fn change_input(&self, code: &str, input: &mut G::Input, change: impl FnOnce(&G, &mut G::Input)) {
        if self.ask(code, None, |game| change(game, input)).is_none() {
            *input = G::Input::default();
        }
    }

    /// The same `locator`, for which a panic puts the body where no search finds it.
    pub(super) fn guard(self: &Arc<Self>, locator: &Locator<G::Body>) -> Locator<G::Body> {
        let (hooks, position) = (Arc::clone(self), Arc::clone(&locator.position));
        let guarded = move |body: &G::Body| hooks.ask("`locate`", None, |_| position(body)).unwrap_or([f32::NAN; 3]);
        Locator { cell_size: locator.cell_size, position: Arc::new(guarded) }
    }
}
