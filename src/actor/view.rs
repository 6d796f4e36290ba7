//! Reading an actor.

use std::fmt;

use super::{ActivationRef, Actor, Definitions, EffectRef, GrantRef};
use crate::ability::Refusal;
use crate::id::{AbilityId, ActorId, AttributeId, EffectId, LastingCueId, PlayerId, TagId};
use crate::tag::TagQuery;
use crate::tick::Tick;

/// One actor, to read. `B` is the game's body type. Nothing here has a side effect.
///
/// On a client, grants and activations are known only for the actors that the player owns, unless the ability is
/// [public](crate::AbilityDef::public).
pub struct ActorRef<'a, B> {
    pub(crate) state: &'a Actor<B>,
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

    /// The game's own state.
    pub fn body(self) -> &'a B {
        &self.state.body
    }

    /// The current value of `attribute`.
    pub fn get(self, attribute: AttributeId) -> f32 {
        self.state.value(attribute).current
    }

    /// The value of `attribute` without held modifiers.
    pub fn base(self, attribute: AttributeId) -> f32 {
        self.state.value(attribute).base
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
        self.state.cues.iter().map(|held| held.0)
    }

    /// The effects on it, oldest first.
    pub fn effects(self) -> impl Iterator<Item = EffectRef<'a>> + 'a {
        let target = self.state.id;
        let rate = self.defs.rate;
        let now = self.now;
        self.state.effects.iter().map(move |applied| EffectRef { applied, target, rate, now })
    }

    /// The oldest application of `effect` on it.
    pub fn effect(self, effect: EffectId) -> Option<EffectRef<'a>> {
        self.effects().find(|applied| applied.spec().effect() == effect)
    }

    /// The abilities granted to it, oldest first.
    pub fn grants(self) -> impl Iterator<Item = GrantRef<'a, B>> + 'a {
        self.state.grants.iter().map(move |granted| GrantRef { actor: self, granted })
    }

    /// Its oldest grant of `ability`.
    pub fn grant<A>(self, ability: AbilityId<A>) -> Option<GrantRef<'a, B>> {
        self.grants().find(|grant| grant.ability() == ability)
    }

    /// The abilities that it is running, oldest first.
    pub fn activations(self) -> impl Iterator<Item = ActivationRef<'a>> + 'a {
        let rate = self.defs.rate;
        let now = self.now;
        self.state.activations.iter().map(move |activation| ActivationRef { activation, rate, now })
    }

    /// Its oldest activation of `ability`.
    pub fn activation<A>(self, ability: AbilityId<A>) -> Option<ActivationRef<'a>> {
        self.activations().find(|activation| activation.ability() == ability)
    }

    /// Whether its tags, cooldowns and attributes let it start `ability` now. The ability's own code is not asked.
    ///
    /// # Errors
    /// Why not.
    pub fn can_activate<A>(self, ability: AbilityId<A>) -> Result<(), Refusal> {
        self.grant(ability).ok_or(Refusal::NotGranted)?.can_activate()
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
