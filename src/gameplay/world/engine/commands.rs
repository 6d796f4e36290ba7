//! Running what a player asks for.

use std::time::Duration;

use super::activation::Activations;
use super::{Engine, IdKind, Scope};
use crate::base::codec::{CodecError, Payload, Screen};
use crate::base::id::{AbilityId, ActorId, Erased, GrantId, PlayerId};
use crate::base::mark::Mark;
use crate::base::tick::{Lag, Tick};
use crate::gameplay::ability::{Action, Activation, Buffered, Command, Ending, Issued, Refusal, Signal, Until, Wake};
use crate::gameplay::actor::Allowance;
use crate::gameplay::world::{Disclosure, Game, Gate, Record, WindowRecord, World};
use crate::prediction::{Origin, PredictionKey};

/// The most commands of one player that run on one tick. The rest wait for the next.
pub(crate) const COMMANDS_PER_TICK: usize = 16;

/// How long after a late command its player may still be stamping commands without knowing of it.
const ALLOWANCE_LASTS: Duration = Duration::from_secs(2);

/// Who is asking, and on what footing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CommandContext {
    pub(crate) player: PlayerId,
    pub(crate) origin: Origin,
    /// How many ticks late a command may be.
    pub(crate) grace: u64,
    /// Whether the key that the command awaits has run and stands.
    pub(crate) parent_stands: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Handled {
    Ran,
    Refused(Refusal),
    /// It failed, left no record, and is to be tried again on the next tick.
    Held(Refusal),
}

impl Handled {
    /// The outcome of a first run, which does not wait.
    pub(crate) fn result(self) -> Result<(), Refusal> {
        match self {
            Self::Ran => Ok(()),
            Self::Refused(refusal) | Self::Held(refusal) => Err(refusal),
        }
    }
}

impl<B> World<B> {
    /// Fills in what `command` leaves to its defaults, as of the tick that is open.
    pub(crate) fn issue(&self, player: PlayerId, number: u64, lag: Lag, command: Command) -> Result<Issued, Refusal> {
        let Command { action, actor, grant, parent } = command;
        let action = action?;
        let actor = actor.map_or_else(|| self.controlled_by(player), |actor| self.get(actor));
        let actor = actor.ok_or(Refusal::NotControlled)?;
        let mut activations =
            actor.activations.iter().filter(|activation| grant.is_none_or(|grant| activation.grant == grant));
        let parent = parent.or_else(|| match &action {
            Action::Activate(ability, _) => {
                activations.find(|it| it.ability == *ability && it.waits_for(Until::Press)).map(|it| it.key)
            }
            Action::Send(event, _) => activations.find(|it| it.waits_for(Until::Event(*event))).map(|it| it.key),
            Action::Release(ability) | Action::ReleaseWith(ability, _) | Action::Cancel(ability) => {
                activations.find(|it| it.ability == *ability).map(|it| it.first_key)
            }
        });
        let base = parent.map(PredictionKey::base);
        let awaits = parent.map(PredictionKey::current);
        Ok(Issued { number, stamp: self.tick + 1, lag, actor: actor.id, grant, action, base, awaits })
    }
}

impl<G: Game> Engine<'_, G> {
    /// Runs a command at the start of the tick that is open.
    pub(crate) fn run_command(&mut self, command: &Issued, context: CommandContext) -> Handled {
        let key = command.key(context.origin);
        let late = (self.tick() + 1).since(command.stamp);
        let ability = match command.action {
            Action::Activate(ability, _)
            | Action::Release(ability)
            | Action::ReleaseWith(ability, _)
            | Action::Cancel(ability) => Some(ability),
            Action::Send(..) => None,
        };
        let controlled = |slot: &usize| {
            let actor = self.world.at(*slot);
            actor.roles.controller == Some(context.player) && !actor.notes.gone
        };
        let Some(slot) = self.world.slot(command.actor).filter(controlled) else {
            let player = Some(context.player);
            let refusal = Some(Refusal::NotControlled);
            let record = WindowRecord {
                key,
                parent: command.awaits,
                gate: Gate::Passed,
                player,
                ability,
                refusal,
                disclosure: Disclosure::Whole,
            };
            self.work.output.records.push(Record::Window(record));
            return Handled::Refused(Refusal::NotControlled);
        };
        let allowance = self.world.at(slot).allowance;
        let allowed = if command.stamp <= allowance.until { allowance.ticks } else { 0 };
        let records = self.work.output.records.len();
        let result = self.root(slot, Scope::OUTSIDE, |engine| {
            engine.transact(key, command.awaits, ability, |engine| {
                if late > context.grace && command.action.can_expire() {
                    return Err(Refusal::Expired);
                }
                if !context.parent_stands {
                    return Err(Refusal::ParentRejected);
                }
                if late > 0 {
                    let until = engine.tick() + engine.rate().ticks(ALLOWANCE_LASTS);
                    engine.own_mut().allowance = Allowance { ticks: late.min(context.grace).max(allowed), until };
                }
                engine.perform(command, key, context.player)
            })
        });
        match result {
            Ok(()) => Handled::Ran,
            Err(refusal) if late < allowed && refusal.may_pass_later() => {
                self.work.output.records.truncate(records);
                Handled::Held(refusal)
            }
            Err(refusal) => Handled::Refused(refusal),
        }
    }

    fn perform(&mut self, command: &Issued, key: PredictionKey, player: PlayerId) -> Result<(), Refusal> {
        let picked = |activation: &Activation| command.grant.is_none_or(|grant| activation.grant == grant);
        match &command.action {
            Action::Activate(ability, args) => {
                let grant = self.own().pick_grant(*ability, command.grant)?.id;
                let code = self.code(*ability)?;
                let args = self.screened(player, |screen| code.arguments_type().screen(args, screen))?;
                self.press(grant, args, key)
            }
            Action::Send(event, payload) => {
                let def = self.defs().events.get(event.index()).filter(|def| def.players_may_send);
                let payload_type = def.ok_or(Refusal::NotAllowed)?.payload_type;
                let payload = self.screened(player, |screen| payload_type.screen(payload, screen))?;
                let signal = Signal { event: *event, payload };
                let woke = self.resume_waiting(Until::Event(*event), &Wake::Event(signal.clone()), picked)?;
                (self.trigger(&signal) || woke).then_some(()).ok_or(Refusal::NotWaiting)
            }
            Action::Release(ability) => self.let_go(*ability, command.grant, None),
            Action::ReleaseWith(ability, args) => {
                let code = self.code(*ability)?;
                let args = self.screened(player, |screen| code.arguments_type().screen(args, screen));
                self.let_go(*ability, command.grant, args.ok())
            }
            Action::Cancel(ability) => {
                let terms = self.defs().terms(*ability).filter(|terms| terms.is_pressable() && !terms.uncancellable);
                terms.ok_or(Refusal::NotAllowed)?;
                let dropped = self.drop_buffered(*ability, command.grant);
                let active = self.activations_where(|it, _| it.ability == *ability && picked(it));
                for id in active.iter() {
                    self.end(*id, Ending::Cancelled);
                }
                (dropped || !active.is_empty()).then_some(()).ok_or(Refusal::NotWaiting)
            }
        }
    }

    /// New arguments that are of no use are dropped, or the button would stay held.
    fn let_go(
        &mut self,
        ability: AbilityId<Erased>,
        grant: Option<GrantId>,
        args: Option<Payload>,
    ) -> Result<(), Refusal> {
        let dropped = self.drop_buffered(ability, grant);
        let args = args.and_then(|args| self.aimed(self.own().pick_grant(ability, grant).ok()?.id, args).ok());
        let is_picked = |it: &Activation| it.ability == ability && grant.is_none_or(|grant| it.grant == grant);
        let woke = self.resume_with(args, Until::Release, &Wake::Release, is_picked)?;
        (dropped || woke).then_some(()).ok_or(Refusal::NotWaiting)
    }

    /// `args` as the declared aim of a grant's ability leaves them.
    fn aimed(&self, grant: GrantId, args: Payload) -> Result<Payload, Refusal> {
        let granted = self.own().grant(grant).ok_or(Refusal::NotGranted)?;
        let terms = self.defs().terms(granted.ability).ok_or(Refusal::NotGranted)?;
        Ok(self.check_arguments(terms, granted.level, &args)?.unwrap_or(args))
    }

    fn resume_with(
        &mut self,
        args: Option<Payload>,
        until: Until,
        wake: &Wake,
        pick: impl Fn(&Activation) -> bool,
    ) -> Result<bool, Refusal> {
        self.work.cascade.new_arguments = args;
        let resumed = self.resume_waiting(until, wake, pick);
        self.work.cascade.new_arguments = None;
        resumed
    }

    pub(crate) fn new_arguments(&self) -> Option<&Payload> {
        self.work.cascade.new_arguments.as_ref()
    }

    /// Checks a player's payload. Each actor in it that they cannot see becomes one that does not exist,
    /// so that no ability can tell the two apart, and neither can the player.
    fn screened(
        &self,
        player: PlayerId,
        screen: impl FnOnce(Screen<'_>) -> Result<Payload, CodecError>,
    ) -> Result<Payload, Refusal> {
        let known = |mark, id| {
            if mark != Mark::Actor {
                return id;
            }
            let actor = self.find(ActorId(id)).filter(|actor| self.host.may_name(self.world, player, actor));
            actor.map_or(ActorId::NOBODY, |actor| actor.id).0
        };
        screen(Screen::replacing(&known)).map_err(|error| match error {
            CodecError::NotFinite => Refusal::NotFinite,
            _ => Refusal::BadArguments,
        })
    }

    fn press(&mut self, grant: GrantId, args: Payload, key: PredictionKey) -> Result<(), Refusal> {
        let defs = self.defs();
        let now = self.tick();
        let actor = self.own();
        if actor.waits_for_press(grant) {
            let args = self.aimed(grant, args)?;
            return self.resume_with(Some(args), Until::Press, &Wake::Press, |it| it.grant == grant).map(drop);
        }
        let granted = actor.grant(grant).ok_or(Refusal::NotGranted)?;
        let terms = defs.terms(granted.ability).filter(|terms| terms.is_pressable()).ok_or(Refusal::NotAllowed)?;
        let window = defs.rate.ticks(terms.buffer);
        let keep = window > 0
            && match actor.check_start(defs, granted, now, actor.notes.knowledge) {
                Err(Refusal::Cooldown { left }) => defs.rate.ticks(left) <= window,
                other => other.is_err_and(Refusal::is_a_matter_of_time),
            };
        let actor = self.own_mut();
        if keep {
            actor.buffered = Some(Box::new(Buffered { grant, args, key, until: now + window }));
            actor.notes.idle_until = Tick::ZERO;
            return Ok(());
        }
        actor.buffered.take_if(|press| press.grant == grant);
        self.start(grant, &args)
    }

    pub(super) fn try_buffered(&mut self, slot: usize) {
        let actor = self.world.at(slot);
        let now = self.tick();
        let Some(press) = actor.buffered.as_ref().filter(|_| self.simulates(actor) && !actor.notes.gone) else {
            return;
        };
        if actor.waits_for_press(press.grant) {
            let scope = Scope::waiting(actor.id, press.key, press.grant.0, None);
            return self.root(slot, scope, Self::press_buffered_again);
        }
        let ready = actor
            .grant(press.grant)
            .filter(|grant| actor.check_start(self.defs(), grant, now, actor.notes.knowledge).is_ok());
        let ability = ready.map(|grant| grant.ability);
        if ability.is_some() || now >= press.until {
            self.root(slot, Scope::waiting(actor.id, press.key, press.grant.0, None), |engine| {
                if let Some((press, ability)) = engine.own_mut().buffered.take().zip(ability) {
                    let _refused_like_any_press = engine.start_derived(press.grant, ability, &press.args);
                }
            });
        }
    }

    /// Gives the buffered press to the activation that has come to wait for one.
    fn press_buffered_again(&mut self) {
        let Some(Buffered { grant, args, key, .. }) = self.own_mut().buffered.take().map(|press| *press) else {
            return;
        };
        let ability = self.own().grant(grant).map(|granted| granted.ability);
        let _refused_like_any_press =
            self.derived_window(IdKind::Activate, [grant.0, 0], ability, |engine| engine.press(grant, args, key));
    }

    /// Forgets a buffered press of `ability`, which would otherwise start after its own release.
    fn drop_buffered(&mut self, ability: AbilityId<Erased>, grant: Option<GrantId>) -> bool {
        let press = self.own().buffered.as_ref().filter(|press| grant.is_none_or(|grant| press.grant == grant));
        let matches = press.is_some_and(|press| self.own().pick_grant(ability, Some(press.grant)).is_ok());
        matches && self.own_mut().buffered.take().is_some()
    }

    pub(super) fn waiting_for(&self, until: Until, pick: impl Fn(&Activation) -> bool) -> Activations {
        self.activations_where(|activation, _| {
            activation.waits_for(until) && pick(activation) && self.runs(activation.ability)
        })
    }

    /// Resumes each activation that waits for `until`. Returns whether any does, even one that only the server runs.
    fn resume_waiting(
        &mut self,
        until: Until,
        wake: &Wake,
        pick: impl Fn(&Activation) -> bool,
    ) -> Result<bool, Refusal> {
        let any = self.own().activations.iter().any(|activation| activation.waits_for(until) && pick(activation));
        for id in self.waiting_for(until, pick) {
            self.resume(id, wake.clone(), self.tick().into())?;
        }
        Ok(any)
    }
}
