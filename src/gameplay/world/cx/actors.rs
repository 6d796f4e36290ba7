//! Finding, spawning, moving and handing over actors.

use super::Cx;
use crate::base::id::{ActorId, PlayerId, TagId};
use crate::gameplay::actor::ActorRef;
use crate::gameplay::filter::Filter;
use crate::gameplay::team::{Relation, Team};
use crate::gameplay::world::{Game, Spawn};

impl<G: Game> Cx<'_, G> {
    /// An actor to read. It is `None` if the actor is gone, or this client cannot see it.
    pub fn actor(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        self.engine.actor(id)
    }

    /// Every actor, in order of id.
    ///
    /// A prediction that calls this depends on all of them, so it is replayed whenever any has changed.
    pub fn actors(&self) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        self.engine.actors()
    }

    /// Another actor's body, to change: a knockback, say. If that moves it, the player who predicts this
    /// draws it moving at once.
    pub fn body_of(&mut self, id: ActorId) -> Option<&mut G::Body> {
        self.engine.body_of(id)
    }

    /// Says that this actor's body has jumped, so that it is not drawn or rewound sliding across the gap. It wakes the
    /// abilities that wait [for that](crate::Step::until_teleport).
    pub fn mark_teleport(&mut self) {
        self.engine.mark_teleport();
    }

    /// Runs `body` for another actor, under the same key. It is `None` if there is no such actor.
    pub fn as_actor<T>(&mut self, id: ActorId, body: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outer = self.engine.enter_actor(id)?;
        let value = body(self);
        self.engine.leave_actor(outer);
        Some(value)
    }

    /// Adds an actor. In a prediction it exists at once, keeps this id when it is confirmed, and vanishes
    /// if it is rejected. Its first step is on the next tick, unless a command spawned it.
    pub fn spawn(&mut self, spawn: Spawn<G::Body>) -> ActorId {
        self.engine.spawn(spawn)
    }

    /// Adds an actor that is despawned when the running activation ends, such as a barrier. Outside one it is a
    /// [`Fault`](crate::Fault), and the actor is only [spawned](Self::spawn).
    pub fn hold_spawn(&mut self, spawn: Spawn<G::Body>) -> ActorId {
        self.engine.hold_spawn(spawn)
    }

    /// Ends an actor's abilities and removes it. A client predicts this for its own actors, for foreseen ones
    /// that have no owner, and for a foreseen projectile that ends itself. No other player dies by prediction.
    pub fn despawn(&mut self, id: ActorId) {
        self.engine.despawn(id);
    }

    /// Gives an actor a player's input and commands, and makes them its owner. With `None` it keeps its
    /// owner and has no controller.
    pub fn set_controller(&mut self, id: ActorId, player: Option<PlayerId>) {
        self.engine.set_controller(id, player);
    }

    /// Chooses who predicts an actor. A controller who is not the new owner loses control.
    pub fn set_owner(&mut self, id: ActorId, player: Option<PlayerId>) {
        self.engine.set_owner(id, player);
    }

    /// Puts an actor on a team, or on none. What it has spawned keeps the team that it has.
    pub fn set_team(&mut self, id: ActorId, team: impl Into<Option<Team>>) {
        self.engine.set_team(id, team.into());
    }

    /// Gives `instigator` the credit for what an actor does from now on, as for a bolt that is deflected.
    pub fn set_instigator(&mut self, id: ActorId, instigator: ActorId) {
        self.engine.set_instigator(id, instigator);
    }

    /// What an actor is to this one, if there is such an actor.
    pub fn relation(&self, id: ActorId) -> Option<Relation> {
        self.engine.relation(id)
    }

    /// Whether there is such an actor, and `filter` meets it.
    pub fn passes(&self, filter: &Filter, id: ActorId) -> bool {
        self.engine.passes(filter, id)
    }

    /// Adds one count of `tag` to an actor, until [`remove_tag`](Self::remove_tag).
    pub fn add_tag(&mut self, id: ActorId, tag: TagId) {
        self.engine.add_tag(id, tag);
    }

    /// Takes away one count that [`add_tag`](Self::add_tag) gave. Counts from effects and abilities stay.
    pub fn remove_tag(&mut self, id: ActorId, tag: TagId) {
        self.engine.remove_tag(id, tag);
    }
}
