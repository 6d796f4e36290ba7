//! Whom something meets.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::base::id::{ActorId, TagId};
use crate::base::space::Region;
use crate::gameplay::tag::TagQuery;
use crate::gameplay::team::Relation;
use crate::rewind::Trace;

/// Which actors a trace, a region, an aim or a ready-made ability meets, as the running actor sees them.
///
/// A tag or a [`TagQuery`] converts to the [`foes`](Self::foes) that match it. No filter meets an actor that is
/// [untargetable](crate::TagRule::Untargetable), unless it names that tag.
#[derive(Clone, Serialize)]
#[must_use]
pub struct Filter {
    pub(crate) relations: Vec<Relation>,
    pub(crate) queries: Vec<TagQuery>,
    /// Every tag that the queries name.
    #[serde(skip)]
    pub(crate) named: Vec<TagId>,
    /// Each is a boxed closure over the game's type of body, which a definition does not know.
    #[serde(skip)]
    pub(crate) tests: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Filter {
    /// Those that stand in one of these relations.
    pub fn of(relations: impl IntoIterator<Item = Relation>) -> Self {
        Self { relations: relations.into_iter().collect(), queries: Vec::new(), named: Vec::new(), tests: Vec::new() }
    }

    /// Enemies, and actors with no team. It is the default for harm.
    pub fn foes() -> Self {
        Self::of([Relation::Enemy, Relation::Neutral])
    }

    /// The actor itself, and its allies.
    pub fn friends() -> Self {
        Self::of([Relation::Same, Relation::Ally])
    }

    /// Every actor, whatever its team.
    pub fn anyone() -> Self {
        Self::of([Relation::Same, Relation::Ally, Relation::Enemy, Relation::Neutral])
    }

    /// Only those whose tags match `query`.
    pub fn matching(mut self, query: impl Into<TagQuery>) -> Self {
        let query = query.into();
        self.named.extend(query.tags());
        self.queries.push(query);
        self
    }

    /// Its tags alone, as one query, if it has any.
    pub fn query(&self) -> Option<TagQuery> {
        self.queries.iter().cloned().reduce(|all, query| TagQuery::all([all, query]))
    }

    pub(crate) fn admits(&self, relation: Relation) -> bool {
        self.relations.contains(&relation)
    }
}

impl From<TagQuery> for Filter {
    fn from(query: TagQuery) -> Self {
        Self::foes().matching(query)
    }
}

impl From<TagId> for Filter {
    fn from(tag: TagId) -> Self {
        Self::foes().matching(tag)
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filter")
            .field("relations", &self.relations)
            .field("tags", &self.queries)
            .finish_non_exhaustive()
    }
}

/// A [`Trace`] or a [`Region`], with whom it meets. Either converts to one that meets every actor.
#[derive(Clone, Debug)]
#[must_use]
pub struct Filtered<'a, T> {
    pub(crate) shape: T,
    pub(crate) filter: Option<&'a Filter>,
}

impl Trace<ActorId> {
    /// For the traces of `Cx`: it passes through the actors that `filter` leaves out. Call this last.
    pub fn meeting(self, filter: &Filter) -> Filtered<'_, Self> {
        Filtered { shape: self, filter: Some(filter) }
    }
}

impl Region {
    /// For `Cx::actors_in`: only the actors that `filter` meets.
    pub fn meeting(self, filter: &Filter) -> Filtered<'_, Self> {
        Filtered { shape: self, filter: Some(filter) }
    }
}

impl From<Trace<ActorId>> for Filtered<'_, Trace<ActorId>> {
    fn from(shape: Trace<ActorId>) -> Self {
        Self { shape, filter: None }
    }
}

impl From<Region> for Filtered<'_, Region> {
    fn from(shape: Region) -> Self {
        Self { shape, filter: None }
    }
}
