//! The trait of an action, and what one use of it is given.

use std::fmt;

use super::evaluate::{evaluate, heading};
use super::params::sealed::SealedDatum;
use super::params::{Branch, Local, Param, Parameter, Toward};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::{Flow, Refusal};
use crate::gameplay::filter::Filter;
use crate::gameplay::steps::{Datum, Expr, FilterRef, Instruction, Invocation, Operand, Program, Sequel, StepState};
use crate::gameplay::world::{Cx, Game};

/// An action that branches or takes time. One that does neither is a closure for
/// [`RulesBuilder::action`](crate::RulesBuilder::action).
///
/// It runs as a part of its ability, so it is predicted and undone with that. Keep what changes in [`Local`]s.
pub trait StepAction<G: Game>: Send + Sync + 'static {
    /// Runs when the steps get to it.
    ///
    /// # Errors
    /// A refusal does what it does in [`Steps::run`](crate::Steps::run).
    fn start(&self, cx: &mut Cx<G>, call: &mut ActionCall<'_>) -> Result<Then, Refusal>;

    /// Runs on each tick after [`Then::Tick`], with no window. [`Flow::Wake`] leads to [`finish`](Self::finish).
    fn tick(&self, cx: &mut Cx<G>, call: &mut ActionCall<'_>) -> Flow {
        let _ = (cx, call);
        Flow::Wake
    }

    /// Runs after its last tick, unless it was cut short. By default the steps go on.
    ///
    /// # Errors
    /// As for [`start`](Self::start).
    fn finish(&self, cx: &mut Cx<G>, call: &mut ActionCall<'_>) -> Result<Then, Refusal> {
        let _ = (cx, call);
        Ok(Then::Next)
    }
}

/// What follows a [`StepAction`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Then {
    /// The step after it.
    Next,
    /// The steps of this branch, if any were given, and then the step after it.
    Run(Param<Branch>),
    /// It ticks, which its parameters must [allow](crate::Params::takes_time). A teleport interrupts the ability meanwhile.
    Tick,
}

/// One use of an action: the values of its parameters, and its locals.
pub struct ActionCall<'a> {
    pub(super) program: &'a Program,
    pub(super) invocation: &'a Invocation,
    pub(super) state: &'a mut StepState,
}

impl<'a> ActionCall<'a> {
    /// The value of a parameter. Its formula is worked out each time.
    ///
    /// # Errors
    /// [`Refusal::NoTarget`] if the formula needs the position of an actor that is gone, and [`Refusal::NotFinite`] if
    /// its value is not.
    pub fn get<G: Game, T: Parameter>(&self, cx: &mut Cx<G>, param: Param<T>) -> Result<T, Refusal> {
        Ok(self.datum(cx, param)?.map_or_else(T::absent, |datum| T::from_datum(SealedDatum(datum))))
    }

    /// A direction, one long. If the steps gave a point or an actor, it is the way there from `from`. For an actor it
    /// allows for how far `from` is from this actor's position, so a shot from the eyes goes to the other's eyes.
    ///
    /// # Errors
    /// As for [`get`](Self::get), and [`Refusal::BadArguments`] if it has no length.
    pub fn direction<G: Game>(
        &self,
        cx: &mut Cx<G>,
        param: Param<Toward>,
        from: [f32; 3],
    ) -> Result<[f32; 3], Refusal> {
        match self.operand(param) {
            Operand::Destination(there) => heading(cx, self.state, there, from),
            _ => super::evaluate::unit(self.datum(cx, param)?.map_or([0.0; 3], Datum::vector)),
        }
    }

    /// Whom it meets, unless that was left out and has no default.
    pub fn filter(&self, param: Param<Filter>) -> Option<&'a Filter> {
        if let Operand::Value(Expr::Filter(filter)) = self.operand(param) { Some(filter) } else { None }
    }

    /// The same for an actor that goes on after this step, such as a bolt.
    pub fn keep_filter(&self, param: Param<Filter>) -> FilterRef {
        FilterRef {
            ability: self.program.ability,
            version: self.program.version,
            at: self.state.at,
            param: param.0 as u8,
        }
    }

    /// The steps for later, if any were given, with the locals as they are now.
    pub fn sequel<G: Game>(&self, cx: &Cx<G>, param: Param<Sequel>) -> Option<Sequel> {
        let Operand::Sequel(entry, read) = self.operand(param) else { return None };
        let mut state = self.state.clone();
        state.at = *entry;
        state.retain(|slot| read.contains(&slot));
        Some(Sequel { ability: self.program.ability, level: cx.level(), state })
    }

    /// The value that a local was last given.
    pub fn local<T: Parameter>(&self, local: Local<T>) -> T {
        let datum = self.invocation.locals.get(local.0).and_then(|slot| self.state.get(*slot));
        datum.map_or_else(T::absent, |datum| T::from_datum(SealedDatum(datum)))
    }

    /// Gives a local a value. A `None` takes no room in the state, and formulas read it as zero or as no one.
    pub fn set<T: Parameter>(&mut self, local: Local<T>, value: T) {
        match (self.invocation.locals.get(local.0), value.is_absent()) {
            (Some(slot), false) => self.state.set(*slot, value.into_datum().0),
            (Some(slot), true) => _ = self.state.take(*slot),
            (None, _) => {}
        }
    }

    pub(super) fn operand<T>(&self, param: Param<T>) -> &'a Operand {
        self.invocation.operands.get(param.0).unwrap_or(&Operand::Absent)
    }

    pub(super) fn datum<G: Game, T>(&self, cx: &mut Cx<G>, param: Param<T>) -> Result<Option<Datum>, Refusal> {
        let Operand::Value(value) = self.operand(param) else { return Ok(None) };
        evaluate(cx, self.state, value).map(Some)
    }

    /// The definition that a parameter names.
    pub(super) fn handle<T>(&self, param: Param<T>) -> Option<(DefinitionKind, u16)> {
        if let Operand::Value(Expr::Handle(kind, number)) = self.operand(param) { Some((*kind, *number)) } else { None }
    }

    /// The entries of a table of numbers, which have yet to be [worked out](Self::number).
    pub(super) fn table<T>(&self, param: Param<T>) -> &'a [(u16, Expr)] {
        if let Operand::Numbers(_, entries) = self.operand(param) { entries } else { &[] }
    }

    pub(super) fn number<G: Game>(&self, cx: &mut Cx<G>, formula: &Expr) -> Result<f32, Refusal> {
        evaluate(cx, self.state, formula).map(Datum::number)
    }
}

impl<'a, G: Game> Cx<'a, G> {
    /// The filter that [`ActionCall::keep_filter`] named, unless its steps were replaced too long ago.
    pub fn kept_filter(&self, FilterRef { ability, version, at, param }: FilterRef) -> Option<&'a Filter> {
        let program = self.engine.defs().programs.at(ability, version)?;
        let Instruction::Act(invocation) = program.instructions.get(usize::from(at))? else { return None };
        if let Operand::Value(Expr::Filter(filter)) = invocation.operands.get(usize::from(param))? {
            Some(filter)
        } else {
            None
        }
    }
}

impl fmt::Debug for ActionCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ActionCall").field("state", &self.state).finish_non_exhaustive()
    }
}
