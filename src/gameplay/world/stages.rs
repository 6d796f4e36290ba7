//! Stages: points in a game's own pipeline, such as its damage, at which effects and abilities change a value.

use std::any::{Any, TypeId};
use std::fmt;
use std::marker::PhantomData;

use super::builder::register;
use super::{Cx, Game, RulesBuilder};
use crate::base::id::{AbilityId, EffectId, Erased, Registry};

/// A point at which a `T` is passed to all that has joined it. It is code, so it is never sent or stored.
pub struct StageId<T> {
    number: u16,
    value: PhantomData<fn(T) -> T>,
}

impl<T> StageId<T> {
    fn new(number: u16) -> Self {
        Self { number, value: PhantomData }
    }

    pub(super) fn index(self) -> usize {
        self.number.into()
    }

    pub(super) fn erase(self) -> StageId<Erased> {
        StageId::new(self.number)
    }
}

impl<T> Clone for StageId<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for StageId<T> {}

impl<T> fmt::Debug for StageId<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StageId").field(&self.number).finish()
    }
}

/// On which actors some code takes part in a stage. An [`EffectId`] and an [`AbilityId`] each convert to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Member {
    /// Once for each application of this effect that is in force, as that effect's execution would run.
    Effect(EffectId),
    /// Once for each activation of this ability, as a step of it would run. So it can `commit`.
    Ability(AbilityId<Erased>),
    /// On every actor.
    Everyone,
}

impl From<EffectId> for Member {
    fn from(effect: EffectId) -> Self {
        Self::Effect(effect)
    }
}

impl<A> From<AbilityId<A>> for Member {
    fn from(ability: AbilityId<A>) -> Self {
        Self::Ability(ability.erase())
    }
}

type MemberFn<G> = dyn Fn(&mut Cx<G>, &mut dyn Any) + Send + Sync;

pub(super) struct StageDef<G: Game> {
    value_type: TypeId,
    /// In the order in which they joined.
    pub(super) members: Vec<(Member, Box<MemberFn<G>>)>,
}

pub(super) type Stages<G> = Registry<StageDef<G>>;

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
            Some(def) => def.members.push((member.into(), Box::new(erased))),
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
