//! Reading an actor.

use std::collections::BTreeSet;
use std::fmt;

use super::{Actor, Definitions, Knowledge};
use crate::base::id::{ActorId, AttributeId, LastingCueId, PlayerId, TagId, TunableId};
use crate::base::tick::Tick;
use crate::gameplay::tag::{TagQuery, TagRule};
use crate::gameplay::team::Team;

/// One actor, to read. `B` is the game's body type. Nothing here has a side effect.
///
/// On a client, grants and activations are known only for the actors that the player owns, unless the ability is
/// [public](crate::AbilityDef::public).
pub struct ActorRef<'a, B> {
    pub(crate) state: &'a Actor<B>,
    /// It stands in for that of `state`, which a scene shares among the ticks on which only the body changed.
    pub(crate) body: &'a B,
    pub(crate) defs: &'a Definitions,
    pub(crate) now: Tick,
}

impl<'a, B> ActorRef<'a, B> {
    /// Its id.
    pub fn id(self) -> ActorId {
        self.state.id
    }

    /// The player whose client predicts it.
    pub fn owner(self) -> Option<PlayerId> {
        self.state.roles.owner
    }

    /// The player whose input and commands it gets.
    pub fn controller(self) -> Option<PlayerId> {
        self.state.roles.controller
    }

    /// The actor that gets the credit for what it does: whoever fired it, or else itself.
    pub fn instigator(self) -> ActorId {
        self.state.roles.instigator.unwrap_or(self.state.id)
    }

    /// Its team, if it has one. All who see the actor are told.
    pub fn team(self) -> Option<Team> {
        self.state.roles.team
    }

    /// Whether `team` had it in [sight](crate::TeamSight) when the last tick ended. It is for drawing fog among peers,
    /// who hold every actor, and for a server's bots. A client is sent only what its team sees, and always reads `true`.
    pub fn is_seen_by(self, team: Team) -> bool {
        let Some(sight) = self.defs.sight.as_ref().filter(|_| self.state.notes.knowledge == Knowledge::Whole) else {
            return true;
        };
        self.state.needs_no_eye(self.defs, sight, Some(team)) || self.state.seen_by.contains(&team)
    }

    /// Whether it has a tag that makes it an [obstacle](TagRule::Obstacle).
    pub fn is_obstacle(self) -> bool {
        self.defs.tags_with(TagRule::Obstacle).any(|tag| self.has(tag))
    }

    /// The game's own state.
    pub fn body(self) -> &'a B {
        self.body
    }

    /// The current value of `attribute`.
    pub fn get(self, attribute: AttributeId) -> f32 {
        self.state.value(attribute).current
    }

    /// The value of `attribute` without held modifiers.
    pub fn base(self, attribute: AttributeId) -> f32 {
        self.state.value(attribute).base
    }

    /// The value of `tunable` for it, at level 1 and with its effects' modifiers. A client counts the effects that it
    /// is told of.
    pub fn tunable(self, tunable: TunableId) -> f32 {
        self.state.tunable(self.defs, tunable, 1)
    }

    /// Whether it has `tag`, or a tag below it.
    pub fn has(self, tag: TagId) -> bool {
        self.state.has(&self.defs.tags, tag)
    }

    /// How many times it holds `tag` and the tags below it.
    pub fn count(self, tag: TagId) -> u32 {
        let below = self.state.tags.iter().filter(|held| self.defs.tags.is_a(held.0, tag));
        below.fold(0, |sum, held| sum.saturating_add(held.1))
    }

    /// Whether its tags match `query`.
    pub fn matches(self, query: &TagQuery) -> bool {
        self.state.matches(&self.defs.tags, query)
    }

    /// The tags that it holds, without their ancestors.
    pub fn tags(self) -> impl Iterator<Item = TagId> + 'a {
        self.state.tags.iter().map(|held| held.0)
    }

    /// The lasting cues that it holds.
    pub fn lasting_cues(self) -> impl Iterator<Item = LastingCueId> + 'a {
        let live = self.state.showings.iter().filter(|showing| showing.is_live());
        BTreeSet::from_iter(live.map(|showing| showing.cue)).into_iter()
    }
}

impl<B> Clone for ActorRef<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for ActorRef<'_, B> {}

impl<B> fmt::Debug for ActorRef<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let attributes = self.defs.attributes.iter().zip(&self.state.attributes);
        let attributes: Vec<_> = attributes.map(|(def, value)| (def.1, value.current)).collect();
        let tags: Vec<_> = self.tags().map(|tag| self.defs.tags.name(tag.index())).collect();
        f.debug_struct("ActorRef")
            .field("id", &self.id())
            .field("attributes", &attributes)
            .field("tags", &tags)
            .finish_non_exhaustive()
    }
}
