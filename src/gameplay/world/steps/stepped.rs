//! A program as an ability. To the engine it is one like any other, so keys, replay, saves and recordings need nothing more.

use super::runner::{Halt, Runner};
use crate::base::codec::{Data, Payload, ValueType};
use crate::base::id::{AbilityId, ActorId, Erased};
use crate::gameplay::ability::{Ending, Flow, Grant, Overlap, Refusal, Step, Waited, Wake};
use crate::gameplay::steps::{Datum, FirstPayment, Instruction, LocalSlot, Program, Sequel, StepState};
use crate::gameplay::world::ability::{ErasedAbility, bad_state};
use crate::gameplay::world::{Ability, AbilityDef, Cx, Game};

/// The name of the ability that runs every sequel.
pub(in crate::gameplay::world) const SEQUEL: &str = "Steps.Sequel";

/// A new actor counts for this much of the limit of work.
const SEQUEL_EFFORT: usize = 100;

/// An ability of steps, with the type of its arguments. Its program is in the definitions, where a reload can replace it.
pub(in crate::gameplay::world) struct Stepped(pub(in crate::gameplay::world) ValueType);

/// There is none for steps that have been replaced too long ago.
pub(super) fn program_of<'a, G: Game>(
    cx: &Cx<'a, G>,
    ability: AbilityId<Erased>,
    state: &StepState,
) -> Option<&'a Program> {
    cx.engine.defs().programs.at(ability, state.version)
}

fn own_program<'a, G: Game>(cx: &Cx<'a, G>, state: &StepState) -> Option<&'a Program> {
    program_of(cx, cx.engine.running_ability()?, state)
}

/// The engine's next step for a run that has come to `halt`.
fn next_step<G: Game>(cx: &mut Cx<G>, runner: &mut Runner<'_>, halt: Halt) -> Step {
    if halt == Halt::Waiting {
        return runner.suspend();
    }
    // The steps say where it commits, so a way through them that does not is meant to be free.
    cx.waive();
    Step::end()
}

fn with_state<G: Game>(cx: &mut Cx<G>, step: Step, state: &impl Data) -> Result<Step<Payload>, Refusal> {
    step.try_map(|()| Payload::encode(state)).map_err(|error| bad_state(cx, &error))
}

impl<G: Game> ErasedAbility<G> for Stepped {
    fn arguments_type(&self) -> ValueType {
        self.0
    }

    fn state_type(&self) -> ValueType {
        ValueType::of::<StepState>()
    }

    fn activate(&self, cx: &mut Cx<G>, args: &Payload) -> Result<Step<Payload>, Refusal> {
        let programs = &cx.engine.defs().programs;
        let program = cx.engine.running_ability().and_then(|it| programs.of(it)).ok_or(Refusal::NotGranted)?;
        let mut state = StepState::new(program.version);
        program.arguments.read(args).into_iter().for_each(|aim| state.set(LocalSlot::AIM, aim));
        match program.first_payment {
            FirstPayment::Commit => cx.commit()?,
            FirstPayment::Cost => cx.pay()?,
            FirstPayment::Nothing => {}
        }
        let mut runner = Runner { program, state: &mut state };
        let halt = runner.run(cx)?;
        let step = next_step(cx, &mut runner, halt);
        with_state(cx, step, &state)
    }

    fn resume(&self, cx: &mut Cx<G>, state: &Payload, wake: Wake) -> Result<Step<Payload>, Refusal> {
        let mut state: StepState = state.decode().map_err(|error| bad_state(cx, &error))?;
        let mut runner = Runner { program: own_program(cx, &state).ok_or(Refusal::BadState)?, state: &mut state };
        let halt = match wake {
            // To refuse the command would leave the ability waiting for a button that is up already.
            Wake::Release => cx.attempt(|cx| runner.resume(cx, &wake)).unwrap_or_else(|refusal| {
                cx.engine.end_running(Ending::Refused(refusal));
                Halt::Ended
            }),
            _ => runner.resume(cx, &wake)?,
        };
        let step = next_step(cx, &mut runner, halt);
        with_state(cx, step, &state)
    }

    fn tick(&self, cx: &mut Cx<G>, stored: &mut Payload) -> Flow {
        let Ok(mut state) = stored.decode::<StepState>() else { return Flow::Wake };
        let Some(program) = own_program(cx, &state) else { return Flow::Wake };
        let flow = Runner { program, state: &mut state }.tick(cx);
        stored.set(&state).map_or(Flow::Wake, |()| flow)
    }

    fn end(&self, cx: &mut Cx<G>, state: Option<&Payload>, ending: Ending) {
        // Steps that finish have run what they have for their end.
        let Some(Ok(mut state)) = state.filter(|_| ending != Ending::Finished).map(Payload::decode::<StepState>) else {
            return;
        };
        if let Some(program) = own_program(cx, &state)
            && let Some(start) = program.interruption
        {
            state.at = start;
            let _it_ends_all_the_same = cx.attempt(|cx| Runner { program, state: &mut state }.run(cx));
        }
    }
}

/// The ability that runs sequels. It has no terms of its own, since those of their abilities were for the caster.
pub(in crate::gameplay::world) fn sequel_def<G: Game>() -> AbilityDef<G, Sequel> {
    AbilityDef::new(Sequels).pressable(false).overlap(Overlap::UpTo(u8::MAX))
}

struct Sequels;

impl Sequels {
    fn go_on<G: Game>(cx: &mut Cx<G>, mut sequel: Sequel, wake: Option<&Wake>) -> Result<Step<Sequel>, Refusal> {
        let Some(program) = program_of(cx, sequel.ability, &sequel.state) else { return Ok(Step::end()) };
        let mut runner = Runner { program, state: &mut sequel.state };
        let halt = match wake {
            Some(wake) => runner.resume(cx, wake)?,
            None => runner.run(cx)?,
        };
        next_step(cx, &mut runner, halt).try_map(|()| Ok(sequel))
    }
}

impl<G: Game> Ability<G> for Sequels {
    type Args = Sequel;
    type State = Sequel;

    fn activate(&self, cx: &mut Cx<G>, sequel: Sequel) -> Result<Step<Sequel>, Refusal> {
        Self::go_on(cx, sequel, None)
    }

    fn resume(&self, cx: &mut Cx<G>, sequel: Sequel, wake: Wake) -> Result<Step<Sequel>, Refusal> {
        Self::go_on(cx, sequel, Some(&wake))
    }

    fn tick(&self, cx: &mut Cx<G>, sequel: &mut Sequel) -> Flow {
        let program = program_of(cx, sequel.ability, &sequel.state);
        program.map_or(Flow::Wake, |program| Runner { program, state: &mut sequel.state }.tick(cx))
    }

    fn end(&self, cx: &mut Cx<G>, _: Waited<Sequel>, _: Ending) {
        cx.despawn_if_idle();
    }
}

impl<G: Game> Cx<'_, G> {
    /// Has this actor run `sequel`, with `target` for its target. The actor is despawned when those steps are over,
    /// unless it is then running some other ability than a passive. So call it [as](Self::as_actor) a bolt or a new actor.
    pub fn run_sequel(&mut self, mut sequel: Sequel, target: Option<ActorId>) {
        let entry = program_of(self, sequel.ability, &sequel.state)
            .and_then(|program| program.instructions.get(usize::from(sequel.state.at)));
        if let Some(Instruction::Enter(Some(slot))) = entry {
            sequel.state.set(*slot, Datum::Actor(target.unwrap_or(ActorId::NOBODY)));
        }
        let Some(ability) = self.engine.defs().abilities.find(SEQUEL).map(AbilityId::<Sequel>::new) else { return };
        if self.me().grant(ability).is_none() {
            self.grant(self.id(), Grant::new(ability).level(sequel.level));
        }
        // Past the limit, its first step is refused.
        self.engine.exert(SEQUEL_EFFORT);
        if self.activate(ability, sequel).is_err() {
            self.despawn_if_idle();
        }
    }

    /// Despawns this actor, unless it is running some other ability than a passive. A bolt's flight ends with this, so
    /// that a [sequel](Self::run_sequel) which waits can finish.
    pub fn despawn_if_idle(&mut self) {
        let defs = self.engine.defs();
        if self.me().activations().all(|it| defs.terms(it.ability()).is_none_or(|terms| terms.is_passive())) {
            self.despawn(self.id());
        }
    }

    /// Undoes what `code` did if it refuses. Unlike a window, it makes no key.
    pub(super) fn attempt<T>(&mut self, code: impl FnOnce(&mut Self) -> Result<T, Refusal>) -> Result<T, Refusal> {
        let attempt = self.engine.begin_attempt();
        let outcome = crate::gameplay::world::engine::guard(|| code(self));
        self.engine.end_attempt(attempt, outcome)
    }
}
