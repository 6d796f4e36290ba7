//! Finding, spawning, moving and handing over actors.

use super::{CallFrame, Cx, IdKind};
use crate::base::id::{ActorId, PlayerId, TagId};
use crate::gameplay::ability::Ending;
use crate::gameplay::actor::{ActorRef, Dice, Roles};
use crate::gameplay::world::spawn::Ownership;
use crate::gameplay::world::{Fault, Game, Machine, Spawn};
use crate::rewind::Pose;

impl<G: Game> Cx<'_, G> {
    /// An actor to read. It is `None` if the actor is gone, or this client cannot see it.
    pub fn actor(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        self.find(id).map(|actor| self.view(actor))
    }

    /// Every actor, in order of id.
    ///
    /// A prediction that calls this depends on all of them, so it is replayed whenever any has changed.
    pub fn actors(&self) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        let player = match self.host.machine() {
            Machine::Client(player) => Some(player),
            _ => None,
        };
        let remotes = self.host.remotes().into_iter().flat_map(|world| world.iter());
        self.world.over(remotes, player).map(|actor| self.view(actor))
    }

    /// Another actor's body, to change: a knockback, say. If that moves it, the player who predicts this
    /// draws it moving at once.
    pub fn body_of(&mut self, id: ActorId) -> Option<&mut G::Body> {
        self.fetch(id)?;
        self.note_loan(id);
        self.world.note_move(id);
        self.touch(id).map(|actor| &mut actor.body)
    }

    /// Says that this actor's body has jumped, so that it is not drawn or rewound sliding across the gap. It wakes the
    /// abilities that wait [for that](crate::Step::until_teleport).
    pub fn mark_teleport(&mut self) {
        let roles = &mut self.own_mut().roles;
        roles.teleports = roles.teleports.wrapping_add(1);
        self.notice_change(self.id());
    }

    /// Runs `body` for another actor, under the same key. It is `None` if there is no such actor.
    pub fn as_actor<T>(&mut self, id: ActorId, body: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let slot = self.fetch(id)?;
        let outer = self.frame;
        self.frame = CallFrame { actor: id, slot, running: None, executing: None, ..outer };
        let value = body(self);
        self.frame = outer;
        Some(value)
    }

    /// Adds an actor. In a prediction it exists at once, keeps this id when it is confirmed, and vanishes
    /// if it is rejected. Its first step is on the next tick, unless a command spawned it.
    pub fn spawn(&mut self, spawn: Spawn<G::Body>) -> ActorId {
        let id = ActorId::derived(self.derive(IdKind::Spawn, self.id().0, 0));
        let instigator = self.frame.executing.map_or(self.me().instigator(), |executing| executing.instigator);
        let inherited = Roles { owner: self.own().roles.owner, instigator: Some(instigator), ..Roles::default() };
        let seed = self.roll();
        self.add_actor(id, inherited, seed, spawn);
        id
    }

    pub(super) fn add_actor(&mut self, id: ActorId, mut roles: Roles, seed: u64, spawn: Spawn<G::Body>) {
        match spawn.ownership {
            Ownership::Spawner => {}
            Ownership::Nobody => roles.owner = None,
            Ownership::Owned(player) => roles.owner = Some(player),
            Ownership::Controlled(player) => {
                roles.owner = Some(player);
                roles.controller = Some(player);
            }
        }
        roles.instigator.take_if(|_| spawn.independent);
        roles.is_foreseen = spawn.is_foreseen;
        let mut actor = self.world.fresh(&self.rules.defs, id, spawn.body);
        actor.roles = roles;
        actor.dice = Dice::seeded(seed);
        if let Some(saved) = &spawn.saved {
            self.restore(&mut actor, saved);
        }
        self.world.insert(actor);
        self.journal_arrival(id);
        if self.host.machine() == Machine::Server {
            self.work.output.spawned.push(id);
        }
        self.as_actor(id, |cx| {
            cx.own_mut();
            if spawn.saved.is_some() {
                // No player is holding its buttons now.
                cx.abandon();
                cx.refit_own();
            }
            for (attribute, base) in spawn.attributes {
                cx.set_base(id, attribute, base);
            }
            for tag in spawn.tags {
                cx.add_tag(id, tag);
            }
            // The game may choose by the tags, and a passive starts only on an actor that is run.
            cx.foresee_if_chosen();
            for grant in spawn.grants {
                cx.grant(id, grant);
            }
            for effect in spawn.effects {
                cx.apply(effect, id);
            }
            cx.check_pose();
        });
    }

    fn check_pose(&mut self) {
        let hooks = &self.rules.hooks;
        let bones = hooks.rig(self.me()).map(|rig| rig.posed(|bones| _ = hooks.pose(self.id(), self.body(), bones)));
        if bones.is_some_and(|bones| bones.first() == Some(&Pose::missing())) {
            self.fault(Fault::NoPose);
        }
    }

    /// Ends an actor's abilities and removes it. A client predicts this for its own actors, for foreseen ones
    /// that have no owner, and for a foreseen projectile that ends itself. No other player dies by prediction.
    pub fn despawn(&mut self, id: ActorId) {
        if self.find(id).is_some_and(|actor| self.may_despawn(actor)) {
            self.as_actor(id, |cx| {
                cx.end_where(Ending::Despawned, |_, _| true);
                // The end hooks may have started more. Those end too, and can start nothing.
                cx.own_mut().notes.is_leaving = true;
                cx.end_where(Ending::Despawned, |_, _| true);
                cx.own_mut().notes.gone = true;
                cx.world.untidy = true;
            });
        }
    }

    /// Gives an actor a player's input and commands, and makes them its owner. With `None` it keeps its
    /// owner and has no controller.
    pub fn set_controller(&mut self, id: ActorId, player: Option<PlayerId>) {
        self.change_roles(id, |roles| {
            roles.owner = player.or(roles.owner);
            roles.controller = player;
        });
    }

    /// Chooses who predicts an actor. A controller who is not the new owner loses control.
    pub fn set_owner(&mut self, id: ActorId, player: Option<PlayerId>) {
        self.change_roles(id, |roles| {
            roles.owner = player;
            roles.controller.take_if(|controller| Some(*controller) != player);
        });
    }

    fn change_roles(&mut self, id: ActorId, change: impl FnOnce(&mut Roles)) {
        let Some(mut roles) = self.find(id).map(|actor| actor.roles) else { return };
        let giver = roles.owner.filter(|_| roles.owner == self.frame.sponsor && !self.frame.is_server_only);
        change(&mut roles);
        self.fetch(id);
        self.world.note_owner(id, roles.owner);
        if let Some(actor) = self.touch(id) {
            actor.roles = roles;
        }
        // What a player throws or steps out of would otherwise hang in the air for a round trip.
        if let Some(giver) = giver {
            self.foresee(id, giver);
        }
    }

    /// Adds one count of `tag` to an actor, until [`remove_tag`](Self::remove_tag).
    pub fn add_tag(&mut self, id: ActorId, tag: TagId) {
        if tag.index() >= self.defs().tags.len() {
            self.fault(Fault::ForeignHandle { what: "a tag" });
        } else if let Some(actor) = self.touch(id) {
            actor.loose_tags.add(tag);
            actor.tags.add(tag);
            self.tags_changed(id);
        }
    }

    /// Takes away one count that [`add_tag`](Self::add_tag) gave. Counts from effects and abilities stay.
    pub fn remove_tag(&mut self, id: ActorId, tag: TagId) {
        if let Some(actor) = self.touch(id)
            && actor.loose_tags.remove(tag)
        {
            actor.tags.remove(tag);
            self.tags_changed(id);
        }
    }
}
