//! Activating and granting abilities, paying for them, and sending events.

use std::time::Duration;

use super::Cx;
use crate::base::codec::Data;
use crate::base::id::{AbilityId, ActorId, CooldownId, EventId, GrantId, TagId};
use crate::gameplay::ability::{Grant, Refusal};
use crate::gameplay::actor::GrantRef;
use crate::gameplay::world::Game;

impl<G: Game> Cx<'_, G> {
    /// Activates one of this actor's abilities now, in a window under a dependent key.
    ///
    /// # Errors
    /// Why it was refused. Pass that on with `?` to undo the caller too, or ignore it to go on.
    pub fn activate<A: Data>(&mut self, ability: AbilityId<A>, args: A) -> Result<(), Refusal> {
        self.engine.activate(ability, args)
    }

    /// The arguments of the second press or the [`release_with`](crate::Command::release_with) that has woken the
    /// running ability. They have passed its declared aim.
    pub fn new_arguments<A: Data>(&self) -> Option<A> {
        self.engine.new_arguments()?.decode().ok()
    }

    /// Cancels an actor's activations of `ability`.
    pub fn cancel<A>(&mut self, id: ActorId, ability: AbilityId<A>) {
        self.engine.cancel(id, ability);
    }

    /// Cancels an actor's activations of the abilities that are tagged `tag`.
    pub fn cancel_tagged(&mut self, id: ActorId, tag: TagId) {
        self.engine.cancel_tagged(id, tag);
    }

    /// Pays the running ability's cost and starts its cooldowns. A second call in the same step does nothing,
    /// and one after a wait pays again.
    ///
    /// # Errors
    /// If a cooldown is running or the cost cannot be paid in full. Nothing is then paid or started.
    pub fn commit(&mut self) -> Result<(), Refusal> {
        self.engine.commit()
    }

    /// Pays the running ability's cost, and leaves its cooldowns alone.
    ///
    /// # Errors
    /// If the cost cannot be paid in full.
    pub fn pay(&mut self) -> Result<(), Refusal> {
        self.engine.pay()
    }

    /// Says that the running ability means to finish without a [`commit`](Self::commit), as a gun's reload does. It
    /// would otherwise be a [`Fault`](crate::Fault).
    pub fn waive(&mut self) {
        self.engine.waive();
    }

    /// Spends a charge of the running ability and starts its shared cooldowns. It works in the end hook
    /// too, for a cooldown that begins when the ability is over.
    ///
    /// # Errors
    /// If a cooldown is running already.
    pub fn start_cooldown(&mut self) -> Result<(), Refusal> {
        self.engine.start_cooldown()
    }

    /// Brings forward the cooldown and charges of each of an actor's grants of `ability`.
    /// [`Duration::MAX`] resets them.
    pub fn shorten_cooldown<A>(&mut self, id: ActorId, ability: AbilityId<A>, by: Duration) {
        self.engine.shorten_cooldown(id, ability, by);
    }

    /// Brings forward the end of one of an actor's shared cooldowns.
    pub fn shorten_shared_cooldown(&mut self, id: ActorId, cooldown: CooldownId, by: Duration) {
        self.engine.shorten_shared_cooldown(id, cooldown, by);
    }

    /// Gives an actor an ability. It is `None` if there is no such actor.
    pub fn grant(&mut self, id: ActorId, grant: impl Into<Grant>) -> Option<GrantId> {
        self.engine.grant(id, grant)
    }

    /// Takes a grant away, and ends its activations, in mid-cast too.
    pub fn revoke(&mut self, id: ActorId, grant: GrantId) {
        self.engine.revoke(id, grant);
    }

    /// Changes the level of a grant. Activations that are running keep theirs.
    pub fn set_level(&mut self, id: ActorId, grant: GrantId, level: u16) {
        self.engine.set_level(id, grant, level);
    }

    /// The grant that the running ability comes from.
    pub fn running_grant(&self) -> Option<GrantRef<'_, G::Body>> {
        self.engine.running_grant()
    }

    /// The data of the running ability's grant, if it has any. Data that cannot be read as a `T` is `None`, and a
    /// [`Fault`](crate::Fault) that names the field.
    pub fn data<T: Data>(&self) -> Option<T> {
        self.engine.data()
    }

    /// Replaces the data of the running ability's grant. It outlives the activation.
    pub fn set_data<T: Data>(&mut self, data: &T) {
        self.engine.set_data(data);
    }

    /// Sends an event to an actor. Once the code that is running has finished, it wakes the abilities
    /// that wait for it and activates those that it triggers, each under a dependent key.
    pub fn send<P: Data>(&mut self, to: ActorId, event: EventId<P>, payload: P) {
        self.engine.send(to, event, payload);
    }
}
