//! Finding, spawning, moving and handing over actors.

use super::{CallFrame, Engine, IdKind};
use crate::base::id::{ActorId, PlayerId, TagId};
use crate::gameplay::ability::Ending;
use crate::gameplay::actor::{ActorRef, Dice, Roles};
use crate::gameplay::filter::Filter;
use crate::gameplay::team::{Relation, Team};
use crate::gameplay::world::spawn::Ownership;
use crate::gameplay::world::{Fault, Game, Machine, Spawn};
use crate::rewind::Pose;

impl<G: Game> Engine<'_, G> {
    pub(crate) fn actor(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        self.find(id).map(|actor| self.view(actor))
    }

    pub(crate) fn actors(&self) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        let player = match self.host.machine() {
            Machine::Client(player) => Some(player),
            _ => None,
        };
        let remotes = self.host.remotes().into_iter().flat_map(|world| world.iter());
        self.world.over(remotes, player).map(|actor| self.view(actor))
    }

    pub(crate) fn body_of(&mut self, id: ActorId) -> Option<&mut G::Body> {
        self.fetch(id)?;
        self.lend_body(id);
        self.touch(id).map(|actor| &mut actor.body)
    }

    pub(crate) fn mark_teleport(&mut self) {
        let roles = &mut self.own_mut().roles;
        roles.teleports = roles.teleports.wrapping_add(1);
        self.notice_change(self.id());
    }

    pub(crate) fn as_actor<T>(&mut self, id: ActorId, body: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outer = self.enter_actor(id)?;
        let value = body(self);
        self.leave_actor(outer);
        Some(value)
    }

    /// Goes on as another actor, under the same key. Returns the frame to go back to.
    pub(in crate::gameplay::world) fn enter_actor(&mut self, id: ActorId) -> Option<CallFrame> {
        let slot = self.fetch(id)?;
        let outer = self.work.frame;
        self.work.frame = CallFrame { actor: id, slot, running: None, executing: None, ..outer };
        Some(outer)
    }

    pub(in crate::gameplay::world) fn leave_actor(&mut self, outer: CallFrame) {
        self.work.frame = outer;
    }

    pub(crate) fn spawn(&mut self, spawn: Spawn<G::Body>) -> ActorId {
        let id = ActorId::derived(self.derive(IdKind::Spawn, self.id().0, 0));
        let instigator = self.work.frame.executing.map_or(self.me().instigator(), |executing| executing.instigator);
        // What an effect spawns is on the side of whoever applied it, and not on its victim's.
        let side = if self.work.frame.executing.is_some() { self.find(instigator) } else { Some(self.own()) };
        let team = side.and_then(|actor| actor.roles.team);
        let inherited = Roles { owner: self.own().roles.owner, instigator: Some(instigator), team, ..Roles::default() };
        let seed = self.roll();
        self.add_actor(id, inherited, seed, spawn);
        id
    }

    pub(crate) fn hold_spawn(&mut self, spawn: Spawn<G::Body>) -> ActorId {
        let running = self.running_for("Cx::hold_spawn");
        let id = self.spawn(spawn);
        let Some(running) = running else { return id };
        let held = self.own().activation(running.id).map(|activation| activation.held_spawns.iter().copied());
        // Those that have gone by themselves are dropped, or a long activation's list would only grow.
        let is_left = |held: &ActorId| self.find(*held).is_some();
        let kept = held.map(|held| held.filter(is_left).chain([id]).collect());
        match kept.zip(self.own_mut().activation_mut(running.id)) {
            Some((kept, activation)) => activation.held_spawns = kept,
            None => self.despawn(id),
        }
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
        roles.team = spawn.team.unwrap_or(roles.team);
        roles.is_always_visible = spawn.is_always_visible;
        roles.is_intangible = spawn.is_intangible;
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
        self.as_actor(id, |engine| {
            engine.own_mut();
            if spawn.saved.is_some() {
                // No player is holding its buttons now.
                engine.abandon();
                engine.refit_own();
            }
            for (attribute, base) in spawn.attributes {
                engine.set_base(id, attribute, base);
            }
            for tag in spawn.tags {
                engine.add_tag(id, tag);
            }
            // The game may choose by the tags, and a passive starts only on an actor that is run.
            engine.foresee_if_chosen();
            for grant in spawn.grants {
                engine.grant(id, grant);
            }
            for effect in spawn.effects {
                engine.apply(effect, id);
            }
            engine.check_pose();
        });
    }

    fn check_pose(&mut self) {
        let hooks = &self.rules.hooks;
        let bones = hooks.rig(self.me()).map(|rig| rig.posed(|bones| _ = hooks.pose(self.id(), self.body(), bones)));
        if bones.is_some_and(|bones| bones.first() == Some(&Pose::missing())) {
            self.fault(Fault::NoPose);
        }
    }

    pub(crate) fn despawn(&mut self, id: ActorId) {
        if self.find(id).is_some_and(|actor| self.may_despawn(actor)) {
            self.as_actor(id, |engine| {
                engine.end_where(Ending::Despawned, |_, _| true);
                // The end hooks may have started more. Those end too, and can start nothing.
                engine.own_mut().notes.is_leaving = true;
                engine.end_where(Ending::Despawned, |_, _| true);
                engine.own_mut().notes.gone = true;
                engine.world.untidy = true;
            });
        }
    }

    pub(crate) fn set_controller(&mut self, id: ActorId, player: Option<PlayerId>) {
        self.change_roles(id, |roles| {
            roles.owner = player.or(roles.owner);
            roles.controller = player;
        });
    }

    pub(crate) fn set_owner(&mut self, id: ActorId, player: Option<PlayerId>) {
        self.change_roles(id, |roles| {
            roles.owner = player;
            roles.controller.take_if(|controller| Some(*controller) != player);
        });
    }

    pub(crate) fn set_team(&mut self, id: ActorId, team: Option<Team>) {
        if let Some(actor) = self.touch(id) {
            actor.roles.team = team;
        }
    }

    pub(crate) fn set_instigator(&mut self, id: ActorId, instigator: ActorId) {
        if let Some(actor) = self.touch(id) {
            actor.roles.instigator = (instigator != id).then_some(instigator);
        }
    }

    pub(crate) fn relation(&self, id: ActorId) -> Option<Relation> {
        Some(self.rules.relation(self.me(), self.actor(id)?))
    }

    pub(crate) fn passes(&self, filter: &Filter, id: ActorId) -> bool {
        self.actor(id).is_some_and(|other| self.rules.passes(filter, [self.me(), other], |_| true))
    }

    fn change_roles(&mut self, id: ActorId, change: impl FnOnce(&mut Roles)) {
        let Some(mut roles) = self.find(id).map(|actor| actor.roles) else { return };
        let giver = roles.owner.filter(|_| roles.owner == self.work.frame.sponsor && !self.work.frame.is_server_only);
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

    pub(crate) fn add_tag(&mut self, id: ActorId, tag: TagId) {
        if tag.index() >= self.defs().tags.len() {
            self.fault(Fault::ForeignHandle { what: "a tag" });
        } else if let Some(actor) = self.touch(id) {
            actor.loose_tags.add(tag);
            actor.tags.add(tag);
            self.tags_changed(id);
        }
    }

    pub(crate) fn remove_tag(&mut self, id: ActorId, tag: TagId) {
        if let Some(actor) = self.touch(id)
            && actor.loose_tags.remove(tag)
        {
            actor.tags.remove(tag);
            self.tags_changed(id);
        }
    }
}
