//! An ability's steps as a flat list of instructions, so that one number says where an activation stands.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::datum::Cargo;
use super::expr::{Closure, Expr};
use super::state::{Address, LocalSlot, StepsVersion};
use crate::base::id::{AbilityId, Erased, EventId, TagId};
use crate::base::mark::DefinitionKind;

#[derive(Clone, Debug)]
pub(crate) enum Instruction {
    /// Every value is worked out before any is set.
    Set(Vec<(Assignee, Expr)>),
    Jump(Address),
    JumpUnless(Expr, Address),
    /// It waits until this race, or one around it, is decided.
    Wait(Option<usize>),
    Gather(Box<Gathering>),
    /// Takes the next actor of a list, or jumps to `done`.
    Pick {
        list: LocalSlot,
        into: LocalSlot,
        /// The list of those that are never to be gathered again.
        visited: Option<LocalSlot>,
        done: Address,
    },
    Act(Box<Invocation>),
    /// Lets go of what a scope holds on the actor in the local, if that is set. The number is a definition's.
    LetGo(LocalSlot, HeldKind, u16),
    Run(Closure),
    /// A sequel starts here, and is given its target in this local.
    Enter(Option<LocalSlot>),
    /// The activation has finished.
    End,
    /// A hook is over, and the activation goes on waiting where it was.
    Return,
}

#[derive(Clone, Debug)]
pub(crate) enum Assignee {
    Local(LocalSlot),
    Kept(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HeldKind {
    Effect,
    Cue,
    Spawn,
}

/// Whom an `each` visits.
#[derive(Clone, Debug)]
pub(crate) struct Gathering {
    pub(crate) filter: Expr,
    pub(crate) centre: Expr,
    pub(crate) radius: Expr,
    /// A direction. It is given with a cone or a width.
    pub(crate) toward: Option<Expr>,
    pub(crate) cone: Option<Expr>,
    pub(crate) width: Option<Expr>,
    pub(crate) nearest: Option<Expr>,
    pub(crate) except: Option<Expr>,
    pub(crate) through_walls: bool,
    pub(crate) list: LocalSlot,
    pub(crate) visited: Option<LocalSlot>,
    /// Where it goes on if there is no one.
    pub(crate) empty: Address,
}

/// One use of an action.
#[derive(Clone, Debug)]
pub(crate) struct Invocation {
    pub(crate) action: usize,
    /// One for each parameter of its signature, and below for each local.
    pub(crate) operands: Vec<Operand>,
    pub(crate) locals: Vec<LocalSlot>,
    pub(crate) takes_time: bool,
    /// The innermost race around it.
    pub(crate) race: Option<usize>,
    /// The step after it, which is past its branches.
    pub(crate) next: Address,
}

#[derive(Clone, Debug)]
pub(crate) enum Operand {
    Absent,
    Value(Expr),
    /// A point or an actor that stands for the direction to it.
    Destination(Expr),
    Numbers(DefinitionKind, Vec<(u16, Expr)>),
    Blueprint(String),
    Branch(Address),
    /// With the locals that it reads.
    Sequel(Address, Vec<LocalSlot>),
}

/// Waits of which the first to be over wins. Races nest, and one that is decided ends those inside it.
#[derive(Clone, Debug)]
pub(crate) struct Race {
    pub(crate) outer: Option<usize>,
    pub(crate) exits: Vec<(Cause, Address)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Cause {
    /// The time in this local has come.
    Time(LocalSlot),
    Release,
    Press,
    Teleport,
    /// With what it carries, and the local that gets that.
    Event(EventId<Erased>, Option<(Cargo, LocalSlot)>),
    Tag(TagId),
    NoTag(TagId),
    Condition(Expr),
}

/// What is spent as an ability starts. It is what its steps do not spend themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FirstPayment {
    Commit,
    Cost,
    Nothing,
}

#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub(crate) ability: AbilityId<Erased>,
    pub(crate) version: StepsVersion,
    pub(crate) instructions: Vec<Instruction>,
    /// For each instruction, the step that it is the start of, such as `each at steps[2]`.
    pub(crate) labels: Vec<Option<String>>,
    pub(crate) races: Vec<Race>,
    /// For each local, the first address from which it can no longer be read. A wait from there on drops it.
    pub(crate) live_until: Vec<Address>,
    pub(crate) arguments: Cargo,
    pub(crate) first_payment: FirstPayment,
    pub(crate) is_passive: bool,
    /// The locals whose actors are given the running actor's body on each tick.
    pub(crate) carried: Vec<LocalSlot>,
    /// Where the steps for an interruption start.
    pub(crate) interruption: Option<Address>,
    /// Each hook's number, where its steps start, and their locals `target` and `amount`.
    pub(crate) hooks: Vec<(usize, Address, [LocalSlot; 2])>,
    /// The ability's table as JSON, if it is from a sheet. With that, a client can be given steps that are no longer in one.
    pub(crate) source: Option<String>,
}

impl Program {
    /// One with no instruction yet.
    pub(crate) fn new(ability: AbilityId<Erased>, arguments: Cargo, is_passive: bool) -> Self {
        Self {
            ability,
            version: StepsVersion::default(),
            instructions: Vec::new(),
            labels: Vec::new(),
            races: Vec::new(),
            live_until: vec![0; LocalSlot::RESERVED],
            arguments,
            first_payment: FirstPayment::Commit,
            is_passive,
            carried: Vec::new(),
            interruption: None,
            hooks: Vec::new(),
            source: None,
        }
    }

    /// `race` and those around it, from the inside out.
    pub(crate) fn exits(&self, race: Option<usize>) -> impl Iterator<Item = &(Cause, Address)> + Clone {
        let at = |index: Option<usize>| self.races.get(index?);
        std::iter::successors(at(race), move |race| at(race.outer)).flat_map(|race| &race.exits)
    }

    pub(crate) fn is_live(&self, slot: LocalSlot, at: Address) -> bool {
        self.live_until.get(usize::from(slot.0)).is_some_and(|until| at < *until)
    }

    /// Visits every part of every formula. Tunings hold the numbers in this order.
    pub(crate) fn visit(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        let mut roots = Vec::new();
        for instruction in &mut self.instructions {
            match instruction {
                Instruction::Set(values) => roots.extend(values.iter_mut().map(|value| &mut value.1)),
                Instruction::JumpUnless(condition, _) => roots.push(condition),
                Instruction::Gather(gathering) => {
                    let Gathering { filter, centre, radius, toward, cone, width, nearest, except, .. } =
                        &mut **gathering;
                    roots.extend([filter, centre, radius]);
                    roots.extend([toward, cone, width, nearest, except].into_iter().flatten());
                }
                Instruction::Act(invocation) => {
                    for operand in &mut invocation.operands {
                        match operand {
                            Operand::Value(value) | Operand::Destination(value) => roots.push(value),
                            Operand::Numbers(_, values) => roots.extend(values.iter_mut().map(|value| &mut value.1)),
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        for (cause, _) in self.races.iter_mut().flat_map(|race| &mut race.exits) {
            if let Cause::Condition(condition) = cause {
                roots.push(condition);
            }
        }
        roots.into_iter().for_each(|root| root.visit(visit));
    }
}

/// The steps of every ability that has any.
#[derive(Clone, Debug, Default)]
pub(crate) struct Programs {
    /// By the number of the ability.
    pub(crate) current: Vec<Option<Arc<Program>>>,
    /// What reloads have replaced, for the activations and sequels that began on it. The newest is first.
    pub(crate) retired: Vec<Arc<Program>>,
}

impl Programs {
    pub(crate) fn of<A>(&self, ability: AbilityId<A>) -> Option<&Program> {
        self.current.get(ability.index())?.as_deref()
    }

    /// Whether any steps that `ability` has, or had, are for the hook with this number.
    pub(crate) fn has_hook(&self, ability: AbilityId<Erased>, hook: usize) -> bool {
        self.versions(ability).any(|program| program.hooks.iter().any(|it| it.0 == hook))
    }

    fn versions(&self, ability: AbilityId<Erased>) -> impl Iterator<Item = &Program> + Clone {
        let retired = self.retired.iter().map(Arc::as_ref).filter(move |program| program.ability == ability);
        self.of(ability).into_iter().chain(retired)
    }

    /// The steps that a state of this `version` began on, or else the same steps with other numbers.
    pub(crate) fn at(&self, ability: AbilityId<Erased>, version: StepsVersion) -> Option<&Program> {
        let mut all = self.versions(ability);
        let exact = all.clone().find(|program| program.version == version);
        exact.or_else(|| all.find(|program| program.version.shape == version.shape))
    }
}

/// It is for the rules' fingerprint, which does not depend on how a match came by its rules.
impl Serialize for Programs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let versions: Vec<_> = self.current.iter().flatten().map(|it| (it.ability, it.version)).collect();
        versions.serialize(serializer)
    }
}
