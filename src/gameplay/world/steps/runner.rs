//! Running a program from where it stands until it waits or ends.

use super::action::{ActionCall, Then};
use super::argument::RunFn;
use super::evaluate::{KeptNumbers, evaluate, unit};
use super::locals::Locals;
use crate::base::id::{EffectId, LastingCueId};
use crate::base::space::Region;
use crate::base::tick::Moment;
use crate::gameplay::ability::{Ending, Flow, Refusal, Step, Until, Wake};
use crate::gameplay::steps::{
    Address, Assignee, Cause, Closure, Datum, Expr, Gathering, HeldKind, Instruction, Invocation, LocalSlot, Operand,
    Program, StepState,
};
use crate::gameplay::world::{Cx, Fault, Game};

/// Why a run has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Halt {
    Waiting,
    Ended,
    /// A hook's steps are over.
    Returned,
}

pub(super) struct Runner<'p> {
    pub(super) program: &'p Program,
    pub(super) state: &'p mut StepState,
}

impl<'p> Runner<'p> {
    pub(super) fn run<G: Game>(&mut self, cx: &mut Cx<G>) -> Result<Halt, Refusal> {
        // The steps for an interruption run when the activation has gone already.
        let was_active = cx.engine.is_active();
        let mut is_named = !cx.engine.explains();
        loop {
            let at = self.state.at;
            let Some(instruction) = self.program.instructions.get(usize::from(at)) else { return Ok(Halt::Ended) };
            if !is_named && let Some(label) = &self.program.labels[usize::from(at)] {
                cx.engine.note_step(label);
                is_named = true;
            }
            self.exert(cx, 1)?;
            let next = match instruction {
                Instruction::End => return Ok(Halt::Ended),
                Instruction::Return => return Ok(Halt::Returned),
                _ => self.carry_out(cx, instruction)?,
            };
            // A step may have cancelled its own ability, or despawned its actor.
            if was_active && matches!(instruction, Instruction::Act(_) | Instruction::Run(_)) && !cx.engine.is_active()
            {
                return Ok(Halt::Ended);
            }
            match next {
                Some(next) => self.state.at = next,
                None => return Ok(Halt::Waiting),
            }
        }
    }

    fn exert<G: Game>(&self, cx: &mut Cx<G>, effort: usize) -> Result<(), Refusal> {
        if cx.engine.exert(effort) {
            return Ok(());
        }
        let mut labels = self.program.labels.iter().take(usize::from(self.state.at) + 1).rev().flatten();
        let step = labels.next().cloned().unwrap_or_default();
        let ability = cx.engine.defs().abilities.name(self.program.ability.index()).to_owned();
        cx.engine.fault(Fault::TooMuchWork { ability, step });
        Err(Refusal::TooDeep)
    }

    /// Returns where to go on, unless it is to wait here.
    fn carry_out<G: Game>(&mut self, cx: &mut Cx<G>, instruction: &'p Instruction) -> Result<Option<Address>, Refusal> {
        match instruction {
            Instruction::Set(values) => self.assign(cx, values)?,
            Instruction::Jump(to) => return Ok(Some(*to)),
            Instruction::JumpUnless(condition, to) if !evaluate(cx, self.state, condition)?.holds() => {
                return Ok(Some(*to));
            }
            Instruction::Wait(race) => return self.decided(cx, *race),
            Instruction::Gather(gathering) if !self.gather(cx, gathering)? => return Ok(Some(gathering.empty)),
            Instruction::Pick { list, into, visited, done } => {
                let Some(actor) = self.state.pop(*list) else { return Ok(Some(*done)) };
                self.state.set(*into, Datum::Actor(actor));
                visited.iter().for_each(|visited| self.state.push(*visited, actor));
            }
            Instruction::Act(invocation) => {
                let action = cx.engine.action(invocation.action).ok_or(Refusal::BadState)?;
                let then = action.start(cx, &mut self.call(invocation))?;
                return self.follow(cx, invocation, then);
            }
            Instruction::LetGo(slot, holding, number) => match (self.state.take(*slot), holding) {
                (Some(actor), HeldKind::Effect) => cx.engine.release_hold(EffectId(*number), actor.actor()),
                (Some(_), HeldKind::Cue) => cx.release_cue(LastingCueId(*number)),
                (Some(actor), HeldKind::Spawn) => cx.despawn(actor.actor()),
                (None, _) => {}
            },
            Instruction::Run(closure) => self.run_code(cx, closure)?,
            _ => {}
        }
        Ok(Some(self.state.at + 1))
    }

    fn call<'s>(&'s mut self, invocation: &'p Invocation) -> ActionCall<'s> {
        ActionCall { program: self.program, invocation, state: self.state }
    }

    fn follow<G: Game>(
        &mut self,
        cx: &mut Cx<G>,
        invocation: &Invocation,
        then: Then,
    ) -> Result<Option<Address>, Refusal> {
        match then {
            Then::Next => Ok(Some(invocation.next)),
            Then::Run(branch) => match invocation.operands.get(branch.0) {
                Some(Operand::Branch(start)) => Ok(Some(*start)),
                _ => Ok(Some(invocation.next)),
            },
            Then::Tick if invocation.takes_time => self.decided(cx, invocation.race),
            Then::Tick => {
                let what = format!("the state of an action in ability {:?}", cx.engine.running_name());
                let cause = "it ticks, and has not called `Params::takes_time`".to_owned();
                cx.engine.fault(Fault::BadData { what, cause });
                Err(Refusal::BadState)
            }
        }
    }

    fn assign<G: Game>(&mut self, cx: &mut Cx<G>, assignments: &[(Assignee, Expr)]) -> Result<(), Refusal> {
        let mut values = smallvec::SmallVec::<[Datum; 4]>::new();
        for (_, formula) in assignments {
            values.push(evaluate(cx, self.state, formula)?);
        }
        for ((assignee, _), value) in assignments.iter().zip(values) {
            match assignee {
                Assignee::Local(slot) => self.state.set(*slot, value),
                Assignee::Kept(name) => {
                    let mut kept: KeptNumbers = cx.data().unwrap_or_default();
                    kept.insert(name.clone(), value.number());
                    cx.set_data(&kept);
                }
            }
        }
        Ok(())
    }

    fn run_code<G: Game>(&mut self, cx: &mut Cx<G>, closure: &Closure) -> Result<(), Refusal> {
        let code = closure.code.downcast_ref::<RunFn<G>>().ok_or(Refusal::BadState)?;
        let ((), writes) = Locals::lend(cx, (self.state, &closure.locals), code)?;
        writes.into_iter().for_each(|(slot, value)| self.state.set(slot, value));
        Ok(())
    }

    /// Fills the list of an `each`. Returns whether there is anyone in it.
    fn gather<G: Game>(&mut self, cx: &mut Cx<G>, gathering: &Gathering) -> Result<bool, Refusal> {
        let Expr::Filter(filter) = &gathering.filter else { return Ok(false) };
        let mut value = |formula| evaluate(cx, self.state, formula);
        let (centre, radius) = (value(&gathering.centre)?.vector(), value(&gathering.radius)?.number());
        let mut optional =
            |formula: &'_ Option<Expr>| formula.as_ref().map(|it| evaluate(cx, self.state, it)).transpose();
        let toward = optional(&gathering.toward)?.map(|toward| unit(toward.vector())).transpose()?.unwrap_or_default();
        let cone = optional(&gathering.cone)?.map(|angle| Region::cone(centre, toward, radius, angle.number()));
        let end = crate::base::space::along(centre, toward, radius);
        let lane = optional(&gathering.width)?.map(|width| Region::segment(centre, end, width.number() / 2.0));
        let most = optional(&gathering.nearest)?.map_or(usize::MAX, |count| count.number() as usize);
        let except = optional(&gathering.except)?.map(Datum::actor);

        let is_inside = |point| cone.iter().chain(&lane).all(|region| region.contains(point));
        let mut found = cx.engine.gather(filter, centre, radius, gathering.through_walls, is_inside);
        self.exert(cx, found.len())?;
        let is_visited = |actor| gathering.visited.is_some_and(|list| self.state.members(list).any(|it| it == actor));
        found.retain(|(_, actor)| Some(*actor) != except && !is_visited(*actor));
        found.truncate(most);
        // An earlier round may have been cut short with some left.
        self.state.retain(|slot| slot != gathering.list);
        found.iter().rev().for_each(|(_, actor)| self.state.push(gathering.list, *actor));
        Ok(!found.is_empty())
    }

    fn deadline(&self, cause: &Cause) -> Option<Moment> {
        if let Cause::Time(slot) = cause { self.state.get(*slot).map(Datum::time) } else { None }
    }

    /// Where to go on, if one of the waits of `race` is over already.
    fn decided<G: Game>(&self, cx: &mut Cx<G>, race: Option<usize>) -> Result<Option<Address>, Refusal> {
        for (cause, exit) in self.program.exits(race) {
            let is_over = match cause {
                Cause::Time(_) => self.deadline(cause).is_some_and(|deadline| deadline <= cx.engine.now()),
                Cause::Release => self.state.get(LocalSlot::RELEASED).is_some(),
                Cause::Condition(condition) => evaluate(cx, self.state, condition)?.holds(),
                _ => false,
            };
            if is_over {
                return Ok(Some(*exit));
            }
        }
        Ok(None)
    }

    /// The action that it is waiting in, if any, and the innermost race.
    fn standing(&self) -> (Option<&'p Invocation>, Option<usize>) {
        match self.program.instructions.get(usize::from(self.state.at)) {
            Some(Instruction::Act(invocation)) => (Some(invocation), invocation.race),
            Some(Instruction::Wait(race)) => (None, *race),
            _ => (None, None),
        }
    }

    /// What the engine is to wait for. It drops the locals that nothing will read, which would cost bytes and may be secrets.
    pub(super) fn suspend(&mut self) -> Step {
        let (program, at) = (self.program, self.state.at);
        self.state.retain(|slot| program.is_live(slot, at));
        let (action, race) = self.standing();
        let mut step = Step::wait(());
        step.deadline = program.exits(race).filter_map(|(cause, _)| self.deadline(cause)).min();
        step.ticking = action.is_some() || program.carried.iter().any(|slot| self.state.get(*slot).is_some());
        let is_held = program.is_live(LocalSlot::RELEASED, at) && self.state.get(LocalSlot::RELEASED).is_none();
        let mut wanted = smallvec::SmallVec::<[Until; 4]>::new();
        wanted.extend(is_held.then_some(Until::Release));
        wanted.extend(action.map(|_| Until::Teleport(0)));
        for (cause, _) in program.exits(race) {
            let until = match *cause {
                Cause::Press => Until::Press,
                Cause::Teleport => Until::Teleport(0),
                Cause::Event(event, _) => Until::Event(event),
                Cause::Tag(tag) => Until::Tag(tag),
                Cause::NoTag(tag) => Until::NoTag(tag),
                Cause::Condition(_) | Cause::Time(_) | Cause::Release => {
                    step.ticking |= matches!(cause, Cause::Condition(_));
                    continue;
                }
            };
            wanted.extend((!wanted.contains(&until)).then_some(until));
        }
        Step { until: wanted, ..step }
    }

    pub(super) fn resume<G: Game>(&mut self, cx: &mut Cx<G>, wake: &Wake) -> Result<Halt, Refusal> {
        self.hear_player(cx, wake);
        let (action, race) = self.standing();
        let exit = match self.exit_for(race, wake) {
            Some(exit) => Some(exit),
            None => self.decided(cx, race)?,
        };
        let next = match (exit, action, wake) {
            (None, Some(invocation), Wake::Tick) => {
                let action = cx.engine.action(invocation.action).ok_or(Refusal::BadState)?;
                let then = action.finish(cx, &mut self.call(invocation))?;
                self.follow(cx, invocation, then)?
            }
            // A leap would otherwise land, and slam, at the spawn point.
            (None, Some(_), Wake::Teleport) => {
                cx.engine.end_running(Ending::Cancelled);
                return Ok(Halt::Ended);
            }
            _ => exit,
        };
        let Some(next) = next else { return Ok(Halt::Waiting) };
        self.state.at = next;
        self.run(cx)
    }

    fn hear_player<G: Game>(&mut self, cx: &Cx<G>, wake: &Wake) {
        match wake {
            Wake::Release => self.state.set(LocalSlot::RELEASED, true.into()),
            Wake::Press => _ = self.state.take(LocalSlot::RELEASED),
            _ => return,
        }
        if let Some(aim) = cx.engine.new_arguments().and_then(|arguments| self.program.arguments.read(arguments)) {
            self.state.set(LocalSlot::AIM, aim);
        }
    }

    /// Of two timers that are due at once, the inner one is first, so the last pulse of a channel is not lost.
    fn exit_for(&mut self, race: Option<usize>, wake: &Wake) -> Option<Address> {
        let mut exits = self.program.exits(race);
        if *wake == Wake::Time {
            let timers = exits.filter_map(|(cause, exit)| Some((self.deadline(cause)?, *exit)));
            return timers.min_by_key(|(deadline, _)| *deadline).map(|(_, exit)| exit);
        }
        let (cause, exit) = exits.find(|(cause, _)| match (cause, wake) {
            (Cause::Press, Wake::Press) | (Cause::Teleport, Wake::Teleport) => true,
            (Cause::Event(event, _), Wake::Event(signal)) => *event == signal.event,
            (Cause::Tag(wanted) | Cause::NoTag(wanted), Wake::Tag(tag)) => wanted == tag,
            _ => false,
        })?;
        if let (Cause::Event(_, Some((cargo, slot))), Wake::Event(signal)) = (cause, wake) {
            cargo.read(&signal.payload).into_iter().for_each(|payload| self.state.set(*slot, payload));
        }
        Some(*exit)
    }

    pub(super) fn tick<G: Game>(&mut self, cx: &mut Cx<G>) -> Flow {
        for carried in self.program.carried.iter().filter_map(|slot| self.state.get(*slot)) {
            let carrier = cx.body().clone();
            cx.body_of(carried.actor()).into_iter().for_each(|body| body.clone_from(&carrier));
        }
        let (action, race) = self.standing();
        // A condition that cannot be worked out fails again as it is woken, and so ends the ability.
        if self.decided(cx, race) != Ok(None) {
            return Flow::Wake;
        }
        match action.and_then(|invocation| Some((invocation, cx.engine.action(invocation.action)?))) {
            Some((invocation, action)) => action.tick(cx, &mut self.call(invocation)),
            None => Flow::Continue,
        }
    }
}
