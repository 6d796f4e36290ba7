//! What a step takes. The reader checks a step against this, and the schema is made from it.

use super::datum::DatumKind;
use super::program::HeldKind;
use crate::base::mark::DefinitionKind;

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    /// The first has the step's own name for its key, and says what the step does.
    pub(crate) params: Vec<ParamDef>,
    /// Those that each use of it has to itself, with the names by which its blocks know them.
    pub(crate) locals: Vec<(&'static str, DatumKind)>,
    pub(crate) takes_time: bool,
    pub(crate) charge: Option<Charge>,
}

impl Signature {
    pub(crate) fn name(&self) -> &'static str {
        self.params[0].key
    }

    pub(crate) fn keys(&self) -> Vec<&'static str> {
        let has_filter = self.params.iter().any(|param| param.kind == ParamKind::Filter);
        self.params.iter().map(|param| param.key).chain(has_filter.then_some("matching")).collect()
    }
}

/// What a step spends of its own ability's price.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Charge {
    Cost,
    Cooldown,
    Both,
}

#[derive(Clone, Debug)]
pub(crate) struct ParamDef {
    pub(crate) key: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) kind: ParamKind,
    pub(crate) absent: Absent,
}

impl ParamDef {
    /// A default that is no formula, since it depends on where the step stands.
    pub(crate) const TARGET_OR_ME: &str = "target, or else me";
    /// The same, but no one in place of a target that has become untargetable.
    pub(crate) const LIVE_TARGET_OR_ME: &str = "a live target, or else me";
    /// The same, but `source` in place of an enemy.
    pub(crate) const FRIENDLY_TARGET: &str = "a target who is no enemy";
    /// Another, which depends on the ability's aim.
    pub(crate) const RANGE_OF_AIM: &str = "the aim's range";
}

/// What it means to leave a parameter out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Absent {
    Mistake,
    Nothing,
    /// It is read as if this had been written.
    Means(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ParamKind {
    /// Only `true`, for a step that needs nothing else. Such a step can be written as its name alone.
    Marker,
    /// `true` or `false`.
    Switch,
    Formula(DatumKind),
    /// A direction, or a point or an actor to head for.
    Toward,
    /// What the cue, event or ability of the first parameter carries.
    Payload,
    /// The name of a definition of the first of these kinds that has it.
    Handle(Vec<DefinitionKind>),
    /// A table of numbers, by the names of definitions.
    Numbers(DefinitionKind),
    /// The key `matching` goes with it.
    Filter,
    Blueprint,
    /// The text of a refusal.
    Reason,
    /// Steps that know these of the signature's locals.
    Branch(Vec<usize>),
    Sequel {
        has_target: bool,
    },
    /// A name for one of the signature's locals, which the steps after it then know.
    Output(usize),
    /// Steps after which the actor in the signature's first local is let go of.
    Scope(HeldKind),
    /// A switch. That actor then has the running actor's body on each tick.
    Carries,
    /// This and the rest are for the steps that the reader knows itself.
    Waits,
    Arms,
    Rounds,
    Assignments,
}

/// A point in the game's code at which running abilities can join in.
#[derive(Clone, Debug)]
pub(crate) struct HookDef {
    pub(crate) name: &'static str,
    pub(crate) doc: &'static str,
}
