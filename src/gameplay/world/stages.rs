//! Registering stages, and joining them.

use std::any::{Any, TypeId};
use std::sync::Arc;

use super::builder::register;
use super::rules::StageDef;
use super::{Cx, Game, RulesBuilder};
use crate::gameplay::stage::{Member, StageId};

impl<G: Game> RulesBuilder<G> {
    /// The stage called `name`, which [`Cx::run_stage`] runs. Asking again gives the same stage.
    pub fn stage<T: 'static>(&mut self, name: &str) -> StageId<T> {
        let value_type = TypeId::of::<T>();
        let Some(number) = self.stages.find(name) else {
            let def = StageDef { value_type, members: Vec::new() };
            return StageId::new(register(&mut self.stages, &mut self.mistakes, "stage", name, def));
        };
        if self.stages.get(number.into()).is_some_and(|def| def.value_type != value_type) {
            self.mistakes.add("stage", name, "is asked for with another type than it was registered with");
        }
        StageId::new(number)
    }

    /// Has `code` change the value of `stage` on each actor that has `member`. In it, [`Cx::me`] is that actor.
    ///
    /// Other players are told of an actor's effects and not of its abilities, so they predict only what an effect does.
    pub fn join<T: 'static>(
        &mut self,
        stage: StageId<T>,
        member: impl Into<Member>,
        code: impl Fn(&mut Cx<G>, &mut T) + Send + Sync + 'static,
    ) {
        let erased = move |cx: &mut Cx<G>, value: &mut dyn Any| {
            if let Some(value) = value.downcast_mut() {
                code(cx, value);
            }
        };
        match self.stages.get_mut(stage.index()) {
            Some(def) => def.members.push((member.into(), Arc::new(erased))),
            None => self.mistakes.add("stage", "(unknown)", "is joined, and is not from these rules"),
        }
    }

    /// Reports each member that no actor could ever have.
    pub(super) fn check_stages(&mut self) {
        for (_, name, def) in self.stages.iter() {
            for (member, _) in &def.members {
                if let Member::Effect(effect) = member
                    && self.defs.effect(*effect).is_some_and(|def| def.is_instant())
                {
                    let problem = format!("is instant, so it cannot join stage {name:?}; make it timed or infinite");
                    self.mistakes.add("effect", self.defs.effects.name(effect.index()), problem);
                }
            }
        }
    }
}
