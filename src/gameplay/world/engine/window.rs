//! Windows, each of which is a transaction, and the writes that they journal.

use tracing::span::EnteredSpan;

use super::containment::{CallMark, EntryPoint, Guarded, guard};
use super::journal::{Savepoint, Undo};
use super::tracking::Author;
use super::{CallFrame, Engine, IdKind, Scope};
use crate::base::id::{AbilityId, ActorId, Erased};
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::{Actor, Dirty};
use crate::gameplay::world::{Disclosure, Game, Gate, Machine, Record, WindowRecord};
use crate::prediction::{KeyId, Origin, PredictionKey};

/// A window whose code is running.
pub(in crate::gameplay::world) struct OpenWindow {
    /// The frame around it.
    outer: CallFrame,
    entered: CallMark,
    savepoint: Savepoint,
    record: WindowRecord,
    _span: EnteredSpan,
}

impl<G: Game> Engine<'_, G> {
    pub(crate) fn key(&self) -> Option<PredictionKey> {
        self.work.frame.scope.key
    }

    /// Opens a window that the game's code has asked for.
    pub(in crate::gameplay::world) fn open_nested_window(&mut self) -> OpenWindow {
        let CallFrame { actor, scope, running, .. } = self.work.frame;
        let key = PredictionKey::derived(scope.key, self.derive(IdKind::Window, actor.0, 0));
        self.open_window(key, scope.key.map(PredictionKey::current), running.map(|running| running.ability))
    }

    pub(super) fn derived_window<T>(
        &mut self,
        kind: IdKind,
        [subject, detail]: [u64; 2],
        ability: Option<AbilityId<Erased>>,
        body: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let parent = self.work.frame.scope.key;
        let key = PredictionKey::derived(parent, self.derive(kind, subject, detail));
        self.transact(key, parent.map(PredictionKey::current), ability, body)
    }

    pub(super) fn transact<T>(
        &mut self,
        key: PredictionKey,
        parent: Option<KeyId>,
        ability: Option<AbilityId<Erased>>,
        body: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let window = self.open_window(key, parent, ability);
        let outcome = guard(|| body(self));
        self.close_window(window, outcome)
    }

    #[inline]
    fn open_window(
        &mut self,
        key: PredictionKey,
        parent: Option<KeyId>,
        ability: Option<AbilityId<Erased>>,
    ) -> OpenWindow {
        let _span = tracing::trace_span!("window", %key, actor = %self.work.frame.actor).entered();
        let frame = self.work.frame;
        let player = self.own().roles.owner;
        let disclosure = self.disclosure(key, ability);
        let gate = frame.scope.gate;
        let record = WindowRecord { key, parent, gate, player, ability, refusal: None, disclosure };
        let savepoint = self.save();
        self.work.output.records.push(Record::Window(record));
        self.work.frame.scope =
            Scope { cause: key.current().cause(), key: Some(key), is_window: true, gate: Gate::Passed };
        OpenWindow { outer: frame, entered: self.call_mark(), savepoint, record, _span }
    }

    /// Keeps what the window did, or undoes it, by the `outcome` of its code.
    #[inline]
    pub(in crate::gameplay::world) fn close_window<T>(
        &mut self,
        window: OpenWindow,
        outcome: Guarded<Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        let OpenWindow { outer: frame, entered, savepoint, mut record, _span } = window;
        let WindowRecord { key, player, ability, disclosure, .. } = record;
        let result = self.judge(ability.map_or(EntryPoint::Window, EntryPoint::Ability), entered, outcome).flatten();
        // A commit belongs to the step, so it outlasts a window that stands.
        let running = if result.is_ok() { self.work.frame.running } else { frame.running };
        self.work.frame = CallFrame { running, ..frame };
        if let Err(refusal) = &result {
            self.undo(savepoint);
            record.refusal = Some(*refusal);
            let is_secret = self.work.cascade.withheld == Some(*refusal) || self.rules.defs.names_hidden(*refusal);
            if is_secret && disclosure == Disclosure::Whole {
                record.disclosure = Disclosure::WithoutReason;
            }
            self.work.output.records.push(Record::Window(record));
            return result;
        }
        if self.work.tracking.explains && self.host.takes_callbacks(player, Some(key.current()), 0) {
            self.explain_window(key.current(), savepoint.undos);
        }
        self.keep(savepoint);
        result
    }

    fn disclosure(&self, key: PredictionKey, ability: Option<AbilityId<Erased>>) -> Disclosure {
        let is_unpredicted = match key.current().is_derived() {
            true => ability.is_some_and(|ability| self.defs().is_server_only(ability)),
            false => key.current().origin() == Origin::SERVER,
        };
        if is_unpredicted && self.host.machine() != Machine::Peer { Disclosure::Nothing } else { Disclosure::Whole }
    }

    /// Runs `body` for the actor at `slot` as one whole piece of the tick, and then all that it sets off.
    pub(super) fn root<T>(&mut self, slot: usize, scope: Scope, body: impl FnOnce(&mut Self) -> T) -> T {
        self.enter(slot, scope);
        let value = body(self);
        self.settle_moves();
        if !self.work.cascade.reactions.is_empty() {
            self.react();
        }
        self.settle_touches();
        // What is written between pieces is no player's doing.
        self.work.frame.sponsor = None;
        self.report_faults_in_reads();
        self.leave_footprint(Author::Other);
        self.work.cascade.finish();
        value
    }

    pub(super) fn enter(&mut self, slot: usize, scope: Scope) {
        let actor = self.world.at(slot);
        self.work.frame = CallFrame {
            actor: actor.id,
            root: actor.id,
            slot,
            scope,
            sponsor: actor.roles.owner,
            is_server_only: false,
            rehearsal: None,
            running: None,
            executing: None,
        };
    }

    fn own_slot(&self) -> usize {
        // A frame is made only for an actor in the world, and a despawned one stays there until the sweep.
        self.world.slot_near(self.work.frame.actor, self.work.frame.slot).expect("the running actor is in the world")
    }

    pub(super) fn own(&self) -> &Actor<G::Body> {
        self.world.at(self.own_slot())
    }

    pub(super) fn own_mut(&mut self) -> &mut Actor<G::Body> {
        self.own_part_mut(Dirty::Anything)
    }

    /// The same, for a caller that writes to no more than `part`.
    #[inline]
    pub(super) fn own_part_mut(&mut self, part: Dirty) -> &mut Actor<G::Body> {
        self.work.frame.slot = self.own_slot();
        self.touch_part(self.work.frame.slot, part)
    }

    /// An actor to read, even one that was despawned on this tick.
    pub(super) fn find_any(&self, id: ActorId) -> Option<&Actor<G::Body>> {
        match self.world.slot_near(id, self.work.frame.slot) {
            Some(slot) => Some(self.world.at(slot)),
            None => self.host.remote(id),
        }
    }

    pub(super) fn find(&self, id: ActorId) -> Option<&Actor<G::Body>> {
        self.find_any(id).filter(|actor| !actor.notes.gone)
    }

    /// The slot of an actor that is about to be changed. A client takes a copy of one that it does not hold.
    pub(super) fn fetch(&mut self, id: ActorId) -> Option<usize> {
        if let Some(slot) = self.world.slot_near(id, self.work.frame.slot) {
            return (!self.world.at(slot).notes.gone).then_some(slot);
        }
        let slot = self.world.adopt(&self.rules.defs, self.host.remote(id)?);
        self.journal_arrival(id);
        Some(slot)
    }

    pub(super) fn journal_arrival(&mut self, id: ActorId) {
        if self.work.journal.open_window.is_some() {
            self.work.journal.undos.push(Undo::Remove(id));
        }
    }

    /// An actor to change. Every write to the world goes through here or [`own_mut`](Self::own_mut).
    pub(super) fn touch(&mut self, id: ActorId) -> Option<&mut Actor<G::Body>> {
        let slot = self.fetch(id)?;
        Some(self.touch_slot(slot))
    }

    pub(super) fn touch_slot(&mut self, slot: usize) -> &mut Actor<G::Body> {
        self.touch_part(slot, Dirty::Anything)
    }

    fn touch_part(&mut self, slot: usize, part: Dirty) -> &mut Actor<G::Body> {
        if let Some(player) = self.work.frame.sponsor
            && !self.world.at(slot).is_owned_by(player)
            && self.host.machine() == Machine::Server
        {
            self.note_touch(slot, player);
        }
        if let Some(window) = self.work.journal.open_window
            && self.world.at(slot).notes.saved_in != window
        {
            self.work.journal.undos.push(Undo::Restore(self.world.copy_at(slot)));
            self.world.at_mut(slot).notes.saved_in = window;
        }
        let actor = self.world.at_mut(slot);
        actor.notes.written = actor.notes.written.max(part);
        if let Some(written) = &mut self.work.tracking.written {
            written.insert(actor.id);
        }
        actor
    }
}
