//! The life of an activation: starting, waiting, waking and ending.

use smallvec::SmallVec;

use super::containment::EntryPoint;
use super::reactions::ChainLink;
use super::tracking::Author;
use super::{Engine, IdKind, Running, Scope};
use crate::base::codec::{Data, Payload};
use crate::base::id::{AbilityId, ActivationId, ActorId, Erased, GrantId, TagId};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::ability::{
    Activation, Ending, Flow, Granted, Overlap, Prediction, Refusal, Step, Terms, Until, Wait, Wake,
};
use crate::gameplay::actor::Dirty;
use crate::gameplay::lasting_cue::CueStop;
use crate::gameplay::world::ability::ErasedAbility;
use crate::gameplay::world::{Fault, Game};

pub(crate) type Activations = SmallVec<[ActivationId; 8]>;

impl<'a, G: Game> Engine<'a, G> {
    pub(crate) fn activate<A: Data>(&mut self, ability: AbilityId<A>, args: A) -> Result<(), Refusal> {
        self.activate_with(ability.erase(), &Payload::encode(&args).map_err(|_| Refusal::BadArguments)?)
    }

    pub(crate) fn activate_with(&mut self, ability: AbilityId<Erased>, args: &Payload) -> Result<(), Refusal> {
        // A move that has just been made may be what has a client run this actor.
        if self.work.frame.rehearsal.is_none() {
            self.settle_loans();
        }
        // A prediction wakes none of another actor's abilities, and cannot tell whether they would start.
        if !self.simulates(self.own()) {
            return Ok(());
        }
        let grant = self.own().pick_grant(ability, None)?.id;
        self.start_derived(grant, ability, args)
    }

    pub(crate) fn cancel<A>(&mut self, id: ActorId, ability: AbilityId<A>) {
        self.as_actor(id, |engine| engine.end_where(Ending::Cancelled, |activation, _| activation.ability == ability));
    }

    pub(crate) fn cancel_tagged(&mut self, id: ActorId, tag: TagId) {
        let tags = &self.defs().tags;
        self.as_actor(id, |engine| engine.end_where(Ending::Cancelled, |_, terms| tags.any_is_a(&terms.tags, &[tag])));
    }

    pub(super) fn code(&self, ability: AbilityId<Erased>) -> Result<&'a dyn ErasedAbility<G>, Refusal> {
        self.rules.abilities.get(ability.index()).and_then(|code| code.as_deref()).ok_or(Refusal::NotGranted)
    }

    /// Whether this machine runs `ability` once it has started.
    pub(super) fn runs(&self, ability: AbilityId<Erased>) -> bool {
        !self.is_client() || !self.defs().is_server_only(ability)
    }

    pub(super) fn start_derived(
        &mut self,
        grant: GrantId,
        ability: AbilityId<Erased>,
        args: &Payload,
    ) -> Result<(), Refusal> {
        self.derived_window(IdKind::Activate, [grant.0, 0], Some(ability), |engine| engine.start(grant, args))
    }

    /// Starts a grant in the window that is open.
    pub(super) fn start(&mut self, grant: GrantId, args: &Payload) -> Result<(), Refusal> {
        let defs = self.defs();
        let now = self.tick();
        let granted = self.usable_grant(grant)?;
        let ability = granted.ability;
        let level = granted.level;
        self.check(|actor, knowledge| {
            actor.check_start(defs, actor.grant(grant).ok_or(Refusal::NotGranted)?, now, knowledge)
        })?;
        let (terms, key) = defs.terms(ability).zip(self.key()).ok_or(Refusal::NotGranted)?;
        let aimed = self.check_arguments(terms, level, args)?;
        let args = aimed.as_ref().unwrap_or(args);
        let prices = self.prices(terms, level, args)?;
        if self.is_client() && terms.prediction != Prediction::Predicted {
            return Ok(());
        }
        let started = self.deeper(ChainLink::Ability(ability), |engine| {
            engine.end_where(Ending::Cancelled, |other, other_terms| match other.grant == grant {
                true => terms.overlap == Overlap::Restart,
                false => defs.tags.any_is_a(&other_terms.tags, &terms.cancels),
            });
            // The end hooks of those may have taken the grant or the actor away.
            engine.usable_grant(grant)?;
            let id = ActivationId(engine.derive_unused(IdKind::Activation, [grant.0, 0], engine.id(), |actor, id| {
                actor.activations.iter().any(|activation| activation.id.0 == id)
            }));
            let actor = engine.own_mut();
            actor.activations.reserve_exact(1);
            actor.activations.push(Activation {
                id,
                grant,
                ability,
                level,
                key,
                first_key: key,
                began: now,
                wait: None,
                state: Payload::default(),
                held_effects: SmallVec::new(),
                held_cues: SmallVec::new(),
                owes: terms.has_price(),
                prices,
                held_spawns: Vec::new(),
            });
            if !terms.owned_tags.is_empty() {
                for tag in &terms.owned_tags {
                    actor.tags.add(*tag);
                }
                engine.tags_changed(engine.id());
            }
            let running = Running {
                id,
                grant,
                ability,
                level,
                began: now,
                now: now.into(),
                committed: false,
                has_settled: false,
            };
            let code = engine.code(ability)?;
            let step = engine.run_as(running, |engine| code.activate(&mut engine.cx(), args))?;
            engine.proceed(running, step);
            Ok(())
        });
        started.unwrap_or(Err(Refusal::TooDeep))
    }

    fn usable_grant(&self, grant: GrantId) -> Result<&Granted, Refusal> {
        let actor = self.own();
        actor.grant(grant).filter(|_| !actor.notes.gone && !actor.notes.is_leaving).ok_or(Refusal::NotGranted)
    }

    pub(super) fn enter_running(&mut self, running: Running) {
        self.work.frame.running = Some(running);
        self.work.frame.executing = None;
        self.work.frame.is_server_only |= self.defs().is_server_only(running.ability);
    }

    pub(super) fn run_as<T>(&mut self, running: Running, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.work.frame;
        self.enter_running(running);
        let value = body(self);
        self.report_faults_in_reads();
        self.leave_footprint(Author::Ability(running.ability));
        self.work.frame = outer;
        value
    }

    fn proceed(&mut self, running: Running, step: Step<Payload>) {
        let Step { state: Some(state), after, deadline, mut until, ticking } = step else {
            return self.end(running.id, Ending::Finished);
        };
        let now = self.tick();
        let timer = deadline.or(after.map(|delay| self.timer(running.now, self.rate().parts(delay))));
        let actor = self.own_mut();
        for until in &mut until {
            match until {
                Until::Changes(attribute, from) => *from = actor.value(*attribute).current,
                Until::Teleport(count) => *count = actor.roles.teleports,
                _ => {}
            }
        }
        let may_hold_already = until
            .iter()
            .any(|until| !matches!(until, Until::Event(_) | Until::Release | Until::Press | Until::Teleport(_)));
        actor.notes.idle_until = Tick::ZERO;
        actor.notes.nothing_ticks = actor.notes.nothing_ticks && !ticking;
        // It is gone if its own code cancelled it.
        if let Some(activation) = actor.activation_mut(running.id) {
            activation.state = state;
            activation.wait = Some(Wait { since: now, timer, until, ticking });
        }
        self.leave_footprint(Author::Ability(running.ability));
        if may_hold_already {
            self.notice_change(self.id());
        }
    }

    /// When a delay of `parts` from `start` is over. No delay at all means the next tick.
    pub(super) fn timer(&self, start: Moment, parts: u64) -> Moment {
        if parts == 0 { Moment::from(self.tick() + 1) } else { start.plus(parts) }
    }

    /// Resumes a waiting activation in the window that is open.
    pub(super) fn resume(&mut self, id: ActivationId, wake: Wake, at: Moment) -> Result<(), Refusal> {
        let key = self.key();
        let Some(activation) = self.own_mut().activation_mut(id).filter(|it| it.wait.is_some()) else { return Ok(()) };
        activation.wait = None;
        activation.key = key.unwrap_or(activation.key);
        let running = Running::of(activation, at);
        let state = activation.state.clone();
        let code = self.code(running.ability)?;
        let resumed = self.deeper(ChainLink::Ability(running.ability), |engine| {
            let step = engine.run_as(running, |engine| code.resume(&mut engine.cx(), &state, wake))?;
            engine.proceed(running, step);
            Ok(())
        });
        resumed.unwrap_or(Err(Refusal::TooDeep))
    }

    /// Resumes an activation under a derived key. If it refuses, that step is undone and it ends.
    pub(super) fn wake(&mut self, id: ActivationId, wake: Wake, at: Moment) {
        let Some(ability) = self.own().activation(id).map(|activation| activation.ability) else { return };
        let kind = wake.kind(|kind, number| self.subject(kind, number));
        if let Err(refusal) =
            self.derived_window(IdKind::Wake, [id.0, kind], Some(ability), |engine| engine.resume(id, wake, at))
        {
            self.end(id, Ending::Refused(refusal));
        }
    }

    /// Wakes an activation for a cause of its own, so that the new key depends on its last one.
    pub(super) fn wake_alone(&mut self, slot: usize, id: ActivationId, wake: Wake, due: Moment) {
        let actor = self.world.at(slot);
        let Some(activation) = actor.activation(id) else { return };
        // Only the remainder of a tick is carried, or a timer that was held up would fire in a burst.
        let at = due.max(Moment::from(self.tick() - 1));
        self.work.cascade.fired = (wake == Wake::Time).then_some((actor.id, at));
        self.root(slot, Scope::waiting(actor.id, activation.key, id.0, None), |engine| engine.wake(id, wake, at));
    }

    pub(super) fn tick_activation(&mut self, slot: usize, id: ActivationId) {
        let actor = self.world.at(slot);
        let now = self.tick();
        let Some(activation) = actor.activation(id).filter(|activation| self.runs(activation.ability)) else { return };
        let Some(wait) = activation.wait.as_ref().filter(|wait| wait.ticking) else { return };
        let running = Running::of(activation, now.into());
        let key = activation.key;
        let mut state = activation.state.clone();
        let Ok(code) = self.code(running.ability) else { return };
        let actor = actor.id;
        let flow = self.root(slot, Scope::waiting(actor, key, id.0, Some(now.since(wait.since))), |engine| {
            let ticked = engine.run_as(running, |engine| {
                engine.contain(EntryPoint::Ability(running.ability), |engine| code.tick(&mut engine.cx(), &mut state))
            });
            // It would most likely fail again on each tick, and never get to its end.
            let flow = ticked.unwrap_or_else(|refusal| {
                engine.end(id, Ending::Refused(refusal));
                Flow::Continue
            });
            if engine.own().activation(id).is_some_and(|activation| activation.state != state)
                && let Some(activation) = engine.own_part_mut(Dirty::AbilityState).activation_mut(id)
            {
                activation.state = state;
                engine.leave_footprint(Author::Ability(running.ability));
            }
            flow
        });
        // What the tick set off may have woken it already.
        if flow == Flow::Wake
            && let Some(slot) = self.world.slot_near(actor, slot)
            && self.world.at(slot).activation(id).is_some_and(|activation| activation.key == key)
        {
            self.wake_alone(slot, id, Wake::Tick, now.into());
        }
    }

    pub(super) fn activations_where(&self, pick: impl Fn(&Activation, &Terms) -> bool) -> Activations {
        let picked = |activation: &&Activation| {
            self.defs().terms(activation.ability).is_some_and(|terms| pick(activation, terms))
        };
        self.own().activations.iter().filter(picked).map(|activation| activation.id).collect()
    }

    pub(super) fn end_where(&mut self, ending: Ending, pick: impl Fn(&Activation, &Terms) -> bool) {
        for id in self.activations_where(pick) {
            self.end(id, ending);
        }
    }

    /// The activation is taken out before its hook runs, so nothing can end it twice.
    pub(super) fn end(&mut self, id: ActivationId, ending: Ending) {
        let Some(index) = self.own().activations.iter().position(|activation| activation.id == id) else { return };
        let defs = self.defs();
        let now = self.tick();
        let actor = self.own_mut();
        let activation = actor.activations.remove(index);
        let owned_tags = defs.terms(activation.ability).map_or(&[][..], |terms| &terms.owned_tags);
        for tag in owned_tags.iter() {
            actor.tags.remove(*tag);
        }
        let how = if ending == Ending::Finished { CueStop::Finished } else { CueStop::Interrupted };
        actor.stop_showings(now, how, |showing| showing.holder == id.0);
        match owned_tags.is_empty() {
            // A passive may have been waiting for this to stop blocking it.
            true => self.notice_change(self.id()),
            false => self.tags_changed(self.id()),
        }
        for (handle, _) in &activation.held_effects {
            self.release(*handle, how);
        }
        for spawn in &activation.held_spawns {
            self.despawn(*spawn);
        }
        if let (true, Ok(code)) = (self.runs(activation.ability), self.code(activation.ability)) {
            let state = activation.has_waited().then_some(&activation.state);
            let has_settled = self.run_as(Running::of(&activation, now.into()), |engine| {
                // It fails alone. If it took a cancel or a despawn with it, the ability could never be ended.
                let ended = engine.contain_whole(EntryPoint::Ability(activation.ability), |engine| {
                    code.end(&mut engine.cx(), state, ending)
                });
                ended.is_err() || engine.work.frame.running.is_some_and(|running| running.has_settled)
            });
            if ending == Ending::Finished && activation.owes && !has_settled {
                let ability = defs.abilities.name(activation.ability.index()).to_owned();
                self.fault(Fault::NeverCommitted { ability });
            }
        }
    }
}

impl Running {
    pub(super) fn of(activation: &Activation, now: Moment) -> Self {
        Self {
            id: activation.id,
            grant: activation.grant,
            ability: activation.ability,
            level: activation.level,
            began: activation.began,
            now,
            committed: false,
            has_settled: false,
        }
    }
}
