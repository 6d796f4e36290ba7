//! The prediction: the server's newest state, plus a replay of what it has not answered yet.

use std::collections::VecDeque;
use std::num::NonZeroUsize;

use super::host::{ClientHost, ViewTime};
use super::setting::{Reads, Setting};
use super::stepper::{Predicted, Stepper};
use crate::base::codec::Sampled;
use crate::base::id::PlayerId;
use crate::base::tick::{Lag, Moment, Tick};
use crate::gameplay::ability::{Command, Issued, Refusal};
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{COMMANDS_PER_TICK, Engine, Fault, Game, Handled, Work, World, first_stray};
use crate::player::presenter::Presenter;
use crate::prediction::{KeyStatus, PredictionKey};
use crate::reconcile::Buffer;
use crate::wire::COMMANDS_PENDING;

/// What the player gave for one tick.
pub(super) struct GivenInput<I> {
    pub(super) input: Sampled<I>,
    earlier_input: I,
    pub(super) lag: Lag,
}

pub(super) struct Forecast<G: Game> {
    pub(super) buffer: Buffer<GivenInput<G::Input>, Predicted<G::Body>>,
    /// The buffer's head, with the commands of the tick that is still open.
    pub(super) open: Predicted<G::Body>,
    /// The commands that the server has not handled, in order.
    pub(super) commands: VecDeque<Issued>,
    pub(super) issued: u64,
    pub(super) reads: Reads,
    pub(super) last_input: Sampled<G::Input>,
    /// The moment that went with that input.
    pub(super) last_claim: Moment,
    /// The tick that is drawn, if an input delay holds that back.
    pub(super) delayed_tick: Option<Tick>,
    start: Predicted<G::Body>,
    pub(super) work: Work<G>,
}

/// Whether the prediction starts with `actor`: the player owns or foresees it, or one of theirs has an effect on it.
pub(super) fn is_predicted<B>(actor: &Actor<B>, world: &World<B>, player: PlayerId) -> bool {
    let owned = |actor: &Actor<B>| actor.is_owned_by(player);
    actor.is_simulated_by(player)
        || actor.effects.iter().any(|effect| world.get(effect.spec.instigator).is_some_and(owned))
}

impl<G: Game> Forecast<G> {
    pub(super) fn new(horizon: NonZeroUsize, idle_input: Sampled<G::Input>) -> Self {
        Self {
            buffer: Buffer::new(horizon),
            open: Predicted::new(),
            commands: VecDeque::new(),
            issued: 0,
            reads: Reads::default(),
            last_input: idle_input,
            last_claim: Moment::default(),
            delayed_tick: None,
            start: Predicted::new(),
            work: Work::new(),
        }
    }

    pub(super) fn tick(&self) -> Tick {
        self.open.world.tick
    }

    /// The world that the foreground is drawn from.
    pub(super) fn shown(&self) -> &World<G::Body> {
        let Some(delayed) = self.delayed_tick else { return &self.open.world };
        // Ticks before the server's newest are no longer held.
        let oldest = self.tick() - self.buffer.len() as u64;
        &self.buffer.state_at(delayed.clamp(oldest, self.tick())).unwrap_or(&self.open).world
    }

    /// The earliest moment that a replay could ask about.
    pub(super) fn oldest_claim(&self) -> Tick {
        let input = self.buffer.inputs().next().map(|(tick, frame)| frame.lag.before(tick).minus(frame.lag.advance()));
        let command = self.commands.front().map(|command| command.lag.before(command.stamp));
        input.into_iter().chain(command).fold(self.last_claim.minus(Moment::PARTS), Moment::min).tick()
    }

    /// Starts again from the server's state. Returns the number of ticks replayed.
    pub(super) fn replay(&mut self, setting: &Setting<'_, G>, presenter: &mut Presenter<G>, handled: u64) -> usize {
        let truth = setting.confirmed;
        let present = self.tick();
        let _span = tracing::debug_span!("replay", from = %truth.tick, to = %present).entered();
        let Self { buffer, open, commands, reads, last_input, start, work, .. } = self;
        start.world.clear();
        start.world.tick = truth.tick;
        start.handled = handled;
        let involved = setting.involved.iter().filter_map(|id| truth.get(*id));
        for actor in involved.filter(|actor| is_predicted(actor, truth, setting.player())) {
            start.world.adopt(setting.rules.defs(), actor);
        }
        reads.forget(Tick::NEVER);
        presenter.unwind(..);
        unwind_displacements(setting, presenter, commands);
        let mut stepper = Stepper { setting, presenter, work, reads, present };
        let replayed = buffer.reconcile(truth.tick, start, |state, _, frame| {
            stepper.commands(state, commands, &frame.earlier_input, false);
            stepper.finish_tick(state, &frame.input.value, frame.lag);
        });
        // The client stalls before the buffer overflows, so no input that a replay needs is ever dropped.
        debug_assert!(replayed.is_ok(), "{replayed:?}");
        open.clone_from(buffer.head().map_or(start, |head| head.1));
        stepper.commands(open, commands, &last_input.value, true);
        // They were reported when these ticks first ran.
        work.output.faults.clear();
        replayed.unwrap_or(0)
    }

    /// Replays twice from the same start, and names the code after which the two runs first differ.
    pub(super) fn replay_twice(
        &mut self,
        setting: &Setting<'_, G>,
        presenter: &mut Presenter<G>,
        handled: u64,
    ) -> Option<Fault> {
        let runs = [(); 2].map(|()| {
            self.work.tracking.footprints = Some(Vec::new());
            self.replay(setting, presenter, handled);
            self.work.tracking.footprints.take().unwrap_or_default()
        });
        first_stray(setting.rules, &runs)
    }

    /// Runs the rest of the open tick with `input`, and opens the next.
    pub(super) fn close_tick(
        &mut self,
        setting: &Setting<'_, G>,
        presenter: &mut Presenter<G>,
        input: Sampled<G::Input>,
        claim: Moment,
    ) {
        let tick = self.tick() + 1;
        let _span = tracing::trace_span!("tick", %tick).entered();
        let Self { buffer, open, commands, reads, last_input, last_claim, work, .. } = self;
        let mut stepper = Stepper { setting, presenter, work, reads, present: tick - 1 };
        let lag = setting.lag(claim, tick).leaping_from(std::mem::replace(last_claim, claim), tick);
        stepper.finish_tick(open, &input.value, lag);
        let lag = stepper.reads.trim(lag);
        let earlier_input = std::mem::replace(last_input, input.clone()).value;
        let pushed = buffer.push(tick, GivenInput { input, earlier_input, lag }, open);
        debug_assert!(pushed.is_ok(), "{pushed:?}");
        stepper.commands(open, commands, &last_input.value, true);
        presenter.report_faults(work.output.faults.drain(..));
    }

    fn prepare(
        &self,
        setting: &Setting<'_, G>,
        presenter: &Presenter<G>,
        command: Command,
        claim: Moment,
    ) -> Result<Issued, Refusal> {
        let stamp = self.tick() + 1;
        // Half of what the server runs on a tick, so that it can catch up after a gap.
        let on_this_tick = self.commands.iter().rev().take_while(|command| command.stamp == stamp).count();
        if on_this_tick >= COMMANDS_PER_TICK / 2 || self.commands.len() >= COMMANDS_PENDING {
            return Err(Refusal::TooMany);
        }
        let lag = setting.lag(claim, stamp);
        let (issued, _) = presenter.prepare(&self.open.world, setting.player(), self.issued + 1, lag, command)?;
        Ok(issued)
    }

    /// Runs a command at once. If it is refused, nothing has happened and nothing is sent.
    pub(super) fn issue(
        &mut self,
        setting: &Setting<'_, G>,
        presenter: &mut Presenter<G>,
        command: Command,
        claim: Moment,
    ) -> Result<PredictionKey, Refusal> {
        let mut issued = self.prepare(setting, presenter, command, claim)?;
        let present = self.tick();
        let Self { work, reads, .. } = self;
        let mut stepper = Stepper { setting, presenter, work, reads, present };
        let handled = stepper.command(&mut self.open, &issued, &self.last_input.value);
        issued.lag = self.reads.trim(issued.lag);
        presenter.report_faults(self.work.output.faults.drain(..));
        handled.result()?;
        let key = issued.key(setting.welcome.origin);
        self.issued = issued.number;
        self.open.mark_handled(issued.number);
        self.commands.push_back(issued);
        Ok(key)
    }

    /// Runs a command on a copy of the prediction, and throws the copy away.
    pub(super) fn try_out(
        &self,
        setting: &Setting<'_, G>,
        presenter: &Presenter<G>,
        command: Command,
        claim: Moment,
    ) -> Result<(), Refusal> {
        let issued = self.prepare(setting, presenter, command, claim)?;
        let mut world = self.open.world.clone();
        let mut work = self.work.fork();
        let mut reads = Reads::default();
        let input = &self.last_input.value;
        let tick = issued.stamp;
        let claim = ViewTime::of_command(&issued);
        let host = ClientHost::new(setting, presenter, &mut reads, input, tick, claim);
        Handled::result(
            Engine::new(setting.eras.at(world.tick), &mut world, &mut work, &host)
                .run_command(&issued, setting.context(presenter, &issued)),
        )
    }

    /// Moves the commands after number `sent` to `stamp`, keeping the moment that each was aimed at.
    /// Returns whether there were any. The prediction must then be replayed.
    pub(super) fn restamp(&mut self, sent: u64, stamp: Tick) -> bool {
        let unsent = self.commands.iter_mut().filter(|command| command.number > sent && command.stamp < stamp);
        let moved = unsent.map(|command| {
            command.lag = command.lag.moved(command.stamp, stamp);
            command.stamp = stamp;
        });
        moved.count() > 0
    }
}

/// Keeps only the displacements that the server's newest state has in it. `commands` are those that it has yet to run.
fn unwind_displacements<G: Game>(setting: &Setting<'_, G>, presenter: &mut Presenter<G>, commands: &VecDeque<Issued>) {
    let Presenter { ledger, scene, .. } = presenter;
    let truth = setting.confirmed;
    // The server has the client run each actor that the player really has moved lately.
    let is_moved = |id| truth.get(id).is_some_and(|actor| actor.foresight.is_some());
    // That may be by an earlier command. One that is late is run again on a later tick, and one that is rejected never.
    let is_undone = |key| {
        let is_late = commands.iter().any(|command| command.key(setting.welcome.origin).current() == key);
        is_late || matches!(ledger.standing(key), KeyStatus::Rejected(_))
    };
    scene
        .displacements
        .retain(|id, tick, command| tick <= truth.tick && is_moved(id) && !command.is_some_and(is_undone));
}
