//! The game's rules, and the one step that server, prediction and replay all run.
//!
//! It owns no connection and no clock. What differs between machines is asked of a host, so an ability needs no
//! branch for where it runs.

mod ability;
mod aims;
mod attribute_graph;
mod builder;
mod by_name;
mod cx;
mod displacement;
mod engine;
mod eras;
mod fault;
mod game;
mod handles;
mod hooks;
mod host;
mod lending;
mod lookout;
mod mistakes;
mod names;
mod overflows;
mod places;
mod record;
mod relations;
mod revision;
mod rules;
mod sheet;
mod sight;
mod slot;
mod spawn;
mod stages;
mod state;
mod steps;
mod targets;
mod translation;
mod tunables;
mod validate;

pub use ability::{Ability, AbilityDef};
pub use builder::RulesBuilder;
pub use by_name::NameError;
pub use cx::Cx;
pub(crate) use displacement::{Displacement, Displacements, Glance, Shift};
pub(crate) use engine::{COMMANDS_PER_TICK, CommandContext, Engine, Handled, Work, first_stray};
pub use engine::{Execution, Vantage};
pub(crate) use eras::{Eras, MOST_PENDING};
pub use fault::Fault;
pub use game::{Game, Viewer};
pub(crate) use game::{GameCallback, ViewsOf};
pub(crate) use hooks::Hooks;
pub(crate) use host::{Host, Ids, Machine, Past, Queries, Seen};
pub use mistakes::{BuildError, Mistake};
pub use names::{Named, Names};
pub(crate) use record::{Disclosure, Gate, Record, WindowRecord};
pub use rules::Rules;
pub use sheet::Sheet;
pub(crate) use slot::{Role, Slot};
pub use spawn::Spawn;
pub(crate) use state::World;
pub use steps::{
    ActionCall, Argument, Branch, Formula, Local, Locals, Param, Parameter, Params, StepAction, Steps, Then, Toward,
};
pub(crate) use translation::{Retiming, Unreadable};
