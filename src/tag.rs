//! The hierarchy of tags, and queries over a set of them.

use serde::Serialize;

use crate::id::{Audience, Registry, TagId};

#[derive(Debug, Serialize)]
pub(crate) struct TagDef {
    /// Always registered before this tag, so a walk upwards ends.
    pub(crate) parent: Option<TagId>,
    pub(crate) audience: Audience,
}

pub(crate) type Tags = Registry<TagDef>;

impl Tags {
    fn lineage(&self, tag: TagId) -> impl Iterator<Item = TagId> {
        std::iter::successors(Some(tag), |tag| self.get(tag.index())?.parent)
    }

    /// Whether `tag` is `ancestor` or lies below it.
    pub(crate) fn is_a(&self, tag: TagId, ancestor: TagId) -> bool {
        self.lineage(tag).any(|next| next == ancestor)
    }

    pub(crate) fn any_is_a(&self, tags: &[TagId], ancestors: &[TagId]) -> bool {
        tags.iter().any(|tag| ancestors.iter().any(|ancestor| self.is_a(*tag, *ancestor)))
    }

    /// A tag is no more public than its ancestors.
    pub(crate) fn audience(&self, tag: TagId) -> Audience {
        let own = |tag: TagId| self.get(tag.index()).map_or(Audience::Server, |def| def.audience);
        self.lineage(tag).map(own).max().unwrap_or(Audience::Server)
    }
}

/// A question about a set of tags. A plain [`TagId`] converts to [`TagQuery::has`].
///
/// Queries nest: `TagQuery::all([wet.into(), TagQuery::none([burning, frozen])])`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TagQuery(Node);

#[derive(Clone, Debug, PartialEq, Serialize)]
enum Node {
    Has(TagId),
    Exactly(TagId),
    Any(Vec<TagQuery>),
    All(Vec<TagQuery>),
    None(Vec<TagQuery>),
}

impl TagQuery {
    /// Matches `tag` or any tag below it: `Debuff` matches a set that holds `Debuff.Poison`.
    pub fn has(tag: TagId) -> Self {
        Self(Node::Has(tag))
    }

    /// Matches only `tag` itself.
    pub fn exactly(tag: TagId) -> Self {
        Self(Node::Exactly(tag))
    }

    /// Matches if one of `queries` does. With none, it never matches.
    pub fn any<Q: Into<Self>>(queries: impl IntoIterator<Item = Q>) -> Self {
        Self(Node::Any(queries.into_iter().map(Q::into).collect()))
    }

    /// Matches if each of `queries` does. With none, it always matches.
    pub fn all<Q: Into<Self>>(queries: impl IntoIterator<Item = Q>) -> Self {
        Self(Node::All(queries.into_iter().map(Q::into).collect()))
    }

    /// Matches unless one of `queries` does.
    pub fn none<Q: Into<Self>>(queries: impl IntoIterator<Item = Q>) -> Self {
        Self(Node::None(queries.into_iter().map(Q::into).collect()))
    }

    pub(crate) fn matches(&self, table: &Tags, held: &(impl Iterator<Item = TagId> + Clone)) -> bool {
        match &self.0 {
            Node::Has(wanted) => held.clone().any(|tag| table.is_a(tag, *wanted)),
            Node::Exactly(wanted) => held.clone().any(|tag| tag == *wanted),
            Node::Any(queries) => queries.iter().any(|query| query.matches(table, held)),
            Node::All(queries) => queries.iter().all(|query| query.matches(table, held)),
            Node::None(queries) => !queries.iter().any(|query| query.matches(table, held)),
        }
    }

    /// Every tag that the query names.
    pub(crate) fn tags(&self) -> Vec<TagId> {
        match &self.0 {
            Node::Has(tag) | Node::Exactly(tag) => vec![*tag],
            Node::Any(queries) | Node::All(queries) | Node::None(queries) => {
                queries.iter().flat_map(Self::tags).collect()
            }
        }
    }
}

impl From<TagId> for TagQuery {
    fn from(tag: TagId) -> Self {
        Self::has(tag)
    }
}
