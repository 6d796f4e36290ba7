//! Registering steps, and the actions, hooks and blueprints that they name.

use std::sync::Arc;

use super::action::{ActionCall, StepAction, Then};
use super::argument::{Argument, Written};
use super::params::Params;
use super::sequence::Steps;
use super::stepped::Stepped;
use super::{basics, holds};
use crate::base::codec::{Data, ValueType};
use crate::base::id::Registry;
use crate::base::space::Point;
use crate::gameplay::ability::Refusal;
use crate::gameplay::stage::HookId;
use crate::gameplay::steps::{HookDef, Signature};
use crate::gameplay::world::builder::register;
use crate::gameplay::world::{AbilityDef, Cx, Game, RulesBuilder, Spawn};

/// All that steps can name, beside definitions.
pub(in crate::gameplay::world) struct StepsCatalogue<G: Game> {
    /// It is empty until the rules have steps, and then starts with the library's own.
    pub(in crate::gameplay::world) signatures: Vec<Signature>,
    /// One for each signature.
    pub(in crate::gameplay::world) actions: Vec<Arc<dyn StepAction<G>>>,
    pub(in crate::gameplay::world) hooks: Vec<HookDef>,
    pub(in crate::gameplay::world) blueprints: Registry<Spawn<()>>,
    pub(in crate::gameplay::world) facing: Option<fn(&G, &G::Input) -> Point>,
}

impl<G: Game> Default for StepsCatalogue<G> {
    fn default() -> Self {
        let (signatures, actions, hooks, blueprints) = Default::default();
        Self { signatures, actions, hooks, blueprints, facing: None }
    }
}

impl<G: Game> Clone for StepsCatalogue<G> {
    fn clone(&self) -> Self {
        Self {
            signatures: self.signatures.clone(),
            actions: self.actions.clone(),
            hooks: self.hooks.clone(),
            blueprints: self.blueprints.clone(),
            facing: self.facing,
        }
    }
}

/// An ability's steps from Rust, as the table that a sheet would have for it. They wait for `build`.
#[derive(Clone, Debug)]
pub(in crate::gameplay::world) struct WrittenSteps {
    pub(in crate::gameplay::world) ability: String,
    pub(in crate::gameplay::world) table: Written,
}

impl<G: Game, A: Data> AbilityDef<G, A> {
    /// An ability that runs `steps`. It commits as it starts, unless one of them does.
    ///
    /// They know its arguments as `aim`. Those are a `[f32; 3]` or an [`ActorId`](crate::ActorId) with an
    /// [`aim`](Self::aim), the payload of its [trigger](Self::triggered_by), or `()`.
    pub fn steps(mut steps: Steps<G>) -> Self {
        let key = |key: &str| Written::Text(key.to_owned());
        let handlers = Written::Table(std::mem::take(&mut steps.handlers));
        let table = Written::Table(vec![(key("steps"), Argument::from(steps).0), (key("on"), handlers)]);
        Self::made_by(Box::new(|rules, name| {
            rules.enable_steps();
            rules.written.push(WrittenSteps { ability: name.to_owned(), table });
            Arc::new(Stepped(ValueType::commanded::<A>()))
        }))
    }
}

struct PlainAction<F>(F);

impl<G: Game, F> StepAction<G> for PlainAction<F>
where
    F: Fn(&mut Cx<G>, &mut ActionCall<'_>) -> Result<(), Refusal> + Send + Sync + 'static,
{
    fn start(&self, cx: &mut Cx<G>, call: &mut ActionCall<'_>) -> Result<Then, Refusal> {
        self.0(cx, call).map(|()| Then::Next)
    }
}

impl<G: Game> RulesBuilder<G> {
    /// Registers an action of the game's own, which steps in Rust and in sheets then use by its name.
    pub fn action(
        &mut self,
        params: Params,
        code: impl Fn(&mut Cx<G>, &mut ActionCall<'_>) -> Result<(), Refusal> + Send + Sync + 'static,
    ) {
        self.step_action(params, PlainAction(code));
    }

    /// The same, for an action that branches or takes time.
    pub fn step_action(&mut self, Params(signature): Params, action: impl StepAction<G>) {
        self.enable_steps();
        self.check_signature(&signature);
        self.catalogue.signatures.push(signature);
        self.catalogue.actions.push(Arc::new(action));
    }

    /// Registers a point in the game's code, such as a hit, at which abilities run the steps that they have under
    /// `on.<name>`. [`Cx::run_hook`] is that point. `doc` says when it comes, and what `target` and `amount` are then.
    pub fn hook(&mut self, name: &'static str, doc: &'static str) -> HookId {
        if ["end", "interrupt"].contains(&name) || self.catalogue.hooks.iter().any(|hook| hook.name == name) {
            self.mistakes.add("hook", name, "is taken; choose another name");
        }
        self.check_spelling("hook", name, name);
        self.catalogue.hooks.push(HookDef { name, doc });
        HookId(self.catalogue.hooks.len() - 1)
    }

    /// Registers an actor for steps to `spawn` or `summon` by `name`. The step gives it its body.
    pub fn blueprint(&mut self, name: &str, actor: Spawn<()>) {
        register(&mut self.catalogue.blueprints, &mut self.mistakes, "actor", name, actor);
    }

    /// Says which way an input points. Formulas read that as `facing`, so that a beam follows the player's aim.
    pub fn facing(&mut self, direction: fn(&G, &G::Input) -> [f32; 3]) {
        self.catalogue.facing = Some(direction);
    }

    /// Nothing else calls the reader of sheets and steps, so a game with neither does not even compile it.
    pub(in crate::gameplay::world) fn enable_steps(&mut self) {
        if self.reading.replace(Self::read_sheets_and_steps).is_none() {
            basics::register(self);
            holds::register(self);
        }
    }
}
