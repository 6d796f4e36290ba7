//! The hierarchy of tags, and queries over a set of them.

use serde::Serialize;

use crate::base::id::{Audience, Registry, TagId};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TagDef {
    /// Always registered before this tag, so a walk upwards ends.
    pub(crate) parent: Option<TagId>,
    pub(crate) audience: Audience,
    /// An owner cannot rule it out, since it or a tag below it is kept from them.
    #[serde(skip)]
    pub(crate) may_be_hidden: bool,
}

/// A meaning that a tag has for the whole game. See [`RulesBuilder::tag_rule`](crate::RulesBuilder::tag_rule).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum TagRule {
    /// Every ability that a player may press is [`interrupted_by`](crate::AbilityDef::interrupted_by) it, unless that
    /// ability requires it, owns it, or works [`despite`](crate::AbilityDef::despite) it.
    Incapacitating,
    /// A [`Filter`](crate::Filter) passes over an actor that has it, unless the filter names it.
    Untargetable,
    /// An actor that has it stops its foes' shots and projectiles with its hitboxes, whatever tags they look for, and
    /// lets its friends' through. For all else it is untargetable.
    Obstacle,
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

    /// Fills in [`TagDef::may_be_hidden`], once every audience is set.
    pub(crate) fn mark_hidden(&mut self) {
        let all = self.iter().map(|(number, ..)| TagId(number));
        let hidden = all.filter(|tag| self.audience(*tag) == Audience::Server);
        let marked: Vec<_> = hidden.flat_map(|tag| self.lineage(tag)).collect();
        for tag in marked {
            if let Some(def) = self.get_mut(tag.index()) {
                def.may_be_hidden = true;
            }
        }
    }

    pub(crate) fn may_be_hidden(&self, tag: TagId) -> bool {
        self.get(tag.index()).is_some_and(|def| def.may_be_hidden)
    }
}

/// A question about a set of tags. A plain [`TagId`] converts to [`TagQuery::has`].
///
/// Queries nest: `TagQuery::all([wet.into(), TagQuery::none([burning, frozen])])`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TagQuery(QueryNode);

#[derive(Clone, Debug, PartialEq, Serialize)]
enum QueryNode {
    Has(TagId),
    Exactly(TagId),
    Any(Vec<TagQuery>),
    All(Vec<TagQuery>),
    None(Vec<TagQuery>),
}

impl TagQuery {
    /// Matches `tag` or any tag below it: `Debuff` matches a set that holds `Debuff.Poison`.
    pub fn has(tag: TagId) -> Self {
        Self(QueryNode::Has(tag))
    }

    /// Matches only `tag` itself.
    pub fn exactly(tag: TagId) -> Self {
        Self(QueryNode::Exactly(tag))
    }

    /// Matches if one of `queries` does. With none, it never matches.
    pub fn any<Q: Into<Self>>(queries: impl IntoIterator<Item = Q>) -> Self {
        Self(QueryNode::Any(queries.into_iter().map(Q::into).collect()))
    }

    /// Matches if each of `queries` does. With none, it always matches.
    pub fn all<Q: Into<Self>>(queries: impl IntoIterator<Item = Q>) -> Self {
        Self(QueryNode::All(queries.into_iter().map(Q::into).collect()))
    }

    /// Matches unless one of `queries` does.
    pub fn none<Q: Into<Self>>(queries: impl IntoIterator<Item = Q>) -> Self {
        Self(QueryNode::None(queries.into_iter().map(Q::into).collect()))
    }

    pub(crate) fn matches(&self, table: &Tags, held: &(impl Iterator<Item = TagId> + Clone)) -> bool {
        match &self.0 {
            QueryNode::Has(wanted) => held.clone().any(|tag| table.is_a(tag, *wanted)),
            QueryNode::Exactly(wanted) => held.clone().any(|tag| tag == *wanted),
            QueryNode::Any(queries) => queries.iter().any(|query| query.matches(table, held)),
            QueryNode::All(queries) => queries.iter().all(|query| query.matches(table, held)),
            QueryNode::None(queries) => !queries.iter().any(|query| query.matches(table, held)),
        }
    }

    /// The answer for an owner who sees `held`, or `None` if it turns on a tag that is kept from them.
    pub(crate) fn matches_for_owner(&self, table: &Tags, held: &(impl Iterator<Item = TagId> + Clone)) -> Option<bool> {
        // One answer of `decisive` settles a list, and otherwise one that is unknown leaves it open.
        let any_is = |queries: &[Self], decisive: bool| {
            let mut found = Some(false);
            for query in queries {
                match query.matches_for_owner(table, held) {
                    Some(answer) if answer == decisive => return Some(true),
                    Some(_) => {}
                    None => found = None,
                }
            }
            found
        };
        match &self.0 {
            QueryNode::Has(_) | QueryNode::Exactly(_) if self.matches(table, held) => Some(true),
            QueryNode::Has(tag) => (!table.may_be_hidden(*tag)).then_some(false),
            QueryNode::Exactly(tag) => (table.audience(*tag) != Audience::Server).then_some(false),
            QueryNode::Any(queries) => any_is(queries, true),
            QueryNode::All(queries) => any_is(queries, false).map(|any_fails| !any_fails),
            QueryNode::None(queries) => any_is(queries, true).map(|any_matches| !any_matches),
        }
    }

    /// Whether `is_it` holds for every tag that the query names.
    pub(crate) fn names_only(&self, is_it: &impl Fn(TagId) -> bool) -> bool {
        match &self.0 {
            QueryNode::Has(tag) | QueryNode::Exactly(tag) => is_it(*tag),
            QueryNode::Any(queries) | QueryNode::All(queries) | QueryNode::None(queries) => {
                queries.iter().all(|query| query.names_only(is_it))
            }
        }
    }

    /// Every tag that the query names.
    pub(crate) fn tags(&self) -> Vec<TagId> {
        match &self.0 {
            QueryNode::Has(tag) | QueryNode::Exactly(tag) => vec![*tag],
            QueryNode::Any(queries) | QueryNode::All(queries) | QueryNode::None(queries) => {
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
