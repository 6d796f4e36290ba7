//! How two actors stand to each other, and what follows from that: whom a filter meets, and who is told what.

use std::any::type_name;
use std::sync::Arc;

use super::rules::Inner;
use super::{Fault, Game, Rules, Viewer};
use crate::base::id::{Audience, TagId};
use crate::gameplay::actor::ActorRef;
use crate::gameplay::filter::Filter;
use crate::gameplay::tag::{TagQuery, TagRule};
use crate::gameplay::team::Relation;

type FilterFn<B> = Box<dyn Fn(ActorRef<'_, B>, ActorRef<'_, B>) -> bool + Send + Sync>;

impl Filter {
    /// Only those for which `test` holds. It is given the running actor and then the other, and must depend on nothing
    /// else. `B` is the game's body type.
    pub fn when<B: 'static>(
        mut self,
        test: impl Fn(ActorRef<'_, B>, ActorRef<'_, B>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.tests.push(Arc::new(Box::new(test) as FilterFn<B>));
        self
    }
}

impl<G: Game> Inner<G> {
    pub(super) fn relation(&self, me: ActorRef<'_, G::Body>, other: ActorRef<'_, G::Body>) -> Relation {
        if other.id() == me.id() || other.id() == me.instigator() {
            Relation::Same
        } else if me.team().is_some() && other.team().is_some() {
            self.hooks.relation(me, other)
        } else {
            Relation::Neutral
        }
    }

    /// Whether `filter` meets `other`. A query counts as matched if it has a tag that `is_known` denies.
    pub(super) fn passes(
        &self,
        filter: &Filter,
        [me, other]: [ActorRef<'_, G::Body>; 2],
        is_known: impl Fn(TagId) -> bool,
    ) -> bool {
        let is_shielded = self.defs.tag_rules.iter().any(|&(tag, rule)| {
            rule != TagRule::Incapacitating && other.has(tag) && !self.defs.tags.any_is_a(&filter.named, &[tag])
        });
        let is_passed_over = other.state.roles.is_intangible
            && !filter.named.iter().any(|tag| other.has(*tag))
            && self.hooks.rig(other).is_none();
        let matches = |query: &TagQuery| other.matches(query) || !query.names_only(&is_known);
        filter.admits(self.relation(me, other))
            && !is_shielded
            && !is_passed_over
            && filter.queries.iter().all(matches)
            && filter.tests.iter().all(|test| match test.downcast_ref::<FilterFn<G::Body>>() {
                Some(test) => test(me, other),
                None => {
                    let cause = format!("it was written for another body than `{}`", type_name::<G::Body>());
                    self.hooks.report(Fault::BadData { what: "a filter's closure".to_owned(), cause });
                    false
                }
            })
    }

    /// The same for a shot, which an obstacle of a foe's stops whatever the shot is looking for.
    pub(super) fn is_in_the_way(&self, filter: &Filter, [me, other]: [ActorRef<'_, G::Body>; 2]) -> bool {
        if !other.is_obstacle() {
            return self.passes(filter, [me, other], |_| true);
        }
        let relation = self.relation(me, other);
        // With no teams, an actor's own barrier is still no foe of its.
        let is_foe =
            relation == Relation::Enemy || (relation == Relation::Neutral && other.instigator() != me.instigator());
        is_foe && filter.admits(relation)
    }
}

impl<G: Game> Rules<G> {
    /// What `other` is to `me`, to colour a health bar by.
    pub fn relation(&self, me: ActorRef<'_, G::Body>, other: ActorRef<'_, G::Body>) -> Relation {
        self.0.relation(me, other)
    }

    /// The narrowest audience that `viewer` belongs to for `actor`.
    pub(crate) fn audience(&self, viewer: Viewer<'_, G::Body>, actor: ActorRef<'_, G::Body>) -> Audience {
        self.0.audience(viewer, actor)
    }
}

impl<G: Game> Inner<G> {
    pub(super) fn audience(&self, viewer: Viewer<'_, G::Body>, actor: ActorRef<'_, G::Body>) -> Audience {
        let member = viewer.member().filter(|_| actor.team().is_some());
        if actor.owner() == Some(viewer.player) {
            Audience::Owner
        } else if member.is_some_and(|member| self.hooks.relation(member, actor) == Relation::Ally) {
            Audience::Allies
        } else {
            Audience::Everyone
        }
    }
}
