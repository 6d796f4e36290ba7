//! Writing steps in Rust.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::argument::{Argument, Embedded, RunFn, Written};
use super::locals::Locals;
use crate::base::id::{CueId, EffectId, LastingCueId};
use crate::gameplay::ability::Refusal;
use crate::gameplay::world::{Cx, Game};

/// What an ability does, from top to bottom. Give it to [`AbilityDef::steps`](crate::AbilityDef::steps).
///
/// Each method adds the step that a sheet has under the same name, and [`with`](Self::with) gives that step another
/// parameter. [`step`](Self::step) adds any other. `build` checks them all, as it does a sheet's.
///
/// ```
/// # use precast::prelude::*;
/// # fn example<G: Game>(windup: CueId, chill: EffectId) -> Steps<G> {
/// Steps::new()
///     .cue(windup)
///     .wait(0.3)
///     .each(Filter::foes(), 5.0, Steps::new().apply(chill))
///     .with("of", "aim")
/// # }
/// ```
#[must_use]
pub struct Steps<G> {
    /// Each is the entries of a table.
    steps: Vec<Vec<(Written, Written)>>,
    /// What runs at an end, an interruption or a hook, by name.
    pub(super) handlers: Vec<(Written, Written)>,
    game: PhantomData<fn(G)>,
}

impl<G: Game> Steps<G> {
    /// No steps yet.
    pub fn new() -> Self {
        Self { steps: Vec::new(), handlers: Vec::new(), game: PhantomData }
    }

    /// Adds the step or the [action](crate::RulesBuilder::action) called `name`, as `{ name = value }` does in a sheet.
    pub fn step(mut self, name: &str, value: impl Into<Argument<G>>) -> Self {
        self.steps.push(Vec::new());
        self.with(name, value)
    }

    /// Gives the last step the parameter `key`. Tables for one key are joined.
    pub fn with(mut self, key: &str, value: impl Into<Argument<G>>) -> Self {
        if self.steps.is_empty() {
            // `build` reports it, as a step with no name.
            self.steps.push(Vec::new());
        }
        if let Some(step) = self.steps.last_mut() {
            step.push((Written::Text(key.to_owned()), value.into().0));
        }
        self
    }

    /// Runs any code. An `Err` undoes all that the ability has done since it last waited, and ends it. If a press or
    /// a release ended that wait, only that command is refused, and the wait goes on.
    pub fn run(
        self,
        code: impl Fn(&mut Cx<G>, &mut Locals<'_>) -> Result<(), Refusal> + Send + Sync + 'static,
    ) -> Self {
        let code: RunFn<G> = Box::new(code);
        self.step("run", Argument::new(Written::Embedded(Embedded::Run(Arc::new(code)))))
    }

    /// Waits for a number of seconds, `"release"`, `"press"`, a condition, an event such as `("event", id)`, or the first
    /// of an array of those.
    pub fn wait(self, what: impl Into<Argument<G>>) -> Self {
        self.step("wait", what)
    }

    /// Waits for the first of several things, and then runs the steps that go with it.
    pub fn first<W: Into<Argument<G>>>(self, arms: impl IntoIterator<Item = (W, Self)>) -> Self {
        let arms = arms.into_iter().fold(Self::new(), |all, (what, steps)| all.wait(what).with("do", steps));
        self.step("first", arms)
    }

    /// Runs `steps`, and cuts them short when `what` comes, which is as for [`wait`](Self::wait).
    pub fn until(self, what: impl Into<Argument<G>>, steps: Self) -> Self {
        self.step("until", what).with("do", steps)
    }

    /// Runs `steps` a number of times, or `"forever"`. In them, `index` counts from 0.
    pub fn repeat(self, times: impl Into<Argument<G>>, steps: Self) -> Self {
        self.step("repeat", times).with("do", steps)
    }

    /// A sheet's `if`. Follow it with `.with("else", steps)` for the other case.
    pub fn when(self, condition: impl Into<Argument<G>>, steps: Self) -> Self {
        self.step("if", condition).with("do", steps)
    }

    /// Runs `steps` for each actor that `filter` meets `within` a distance, as `target`. The nearest is first.
    pub fn each(self, filter: impl Into<Argument<G>>, within: impl Into<Argument<G>>, steps: Self) -> Self {
        self.step("each", filter).with("within", within).with("do", steps)
    }

    /// Sets a local, which later formulas read by `name`.
    pub fn set(self, name: &str, value: impl Into<Argument<G>>) -> Self {
        self.step("set", (name, value))
    }

    /// Pays the cost and starts the cooldown here, and not as the ability starts.
    pub fn commit(self) -> Self {
        self.step("commit", true)
    }

    /// Applies `effect` to the target or, where there is none, to the caster.
    pub fn apply(self, effect: EffectId) -> Self {
        self.step("apply", effect)
    }

    /// Keeps `effect` on the caster until the ability ends.
    pub fn hold(self, effect: EffectId) -> Self {
        self.step("hold", effect)
    }

    /// Plays `cue` on the caster. One that has a payload needs `.with("with", value)`.
    pub fn cue<P>(self, cue: CueId<P>) -> Self {
        self.step("cue", cue)
    }

    /// Shows `cue` on the caster until the ability ends.
    pub fn show(self, cue: LastingCueId) -> Self {
        self.step("show", cue)
    }

    /// Runs `steps` at `"end"`, at an `"interrupt"`, or at the [hook](crate::RulesBuilder::hook) called `when`. They
    /// cannot wait. It is for the whole ability, so call it on the outermost steps.
    pub fn on(mut self, when: &str, steps: Self) -> Self {
        self.handlers.push((Written::Text(when.to_owned()), Argument::from(steps).0));
        self
    }
}

impl<G: Game> Default for Steps<G> {
    fn default() -> Self {
        Self::new()
    }
}

impl<G> Clone for Steps<G> {
    fn clone(&self) -> Self {
        Self { steps: self.steps.clone(), handlers: self.handlers.clone(), game: PhantomData }
    }
}

impl<G> From<Steps<G>> for Argument<G> {
    fn from(Steps { mut steps, handlers, .. }: Steps<G>) -> Self {
        // Those of inner steps would be lost in silence. As a step, `build` reports them.
        steps.extend((!handlers.is_empty()).then(|| vec![(Written::Text("on".to_owned()), Written::Table(handlers))]));
        Self::new(Written::List(steps.into_iter().map(Written::Table).collect()))
    }
}

impl<G> fmt::Debug for Steps<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.steps).finish()
    }
}
