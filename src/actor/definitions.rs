//! The tables that give an actor's numbers their meaning.

use std::any::TypeId;
use std::collections::BTreeSet;

use serde::Serialize;

use super::Actor;
use crate::ability::{Prediction, Refusal, Terms, Until};
use crate::attribute::Attribute;
use crate::codec::{CodecError, Payload, Screen};
use crate::effect::EffectDef;
use crate::id::{AbilityId, ActorId, AttributeId, Audience, EffectId, Registry};
use crate::tag::Tags;
use crate::tick::TickRate;

#[derive(Debug, Serialize)]
pub(crate) struct EventDef {
    pub(crate) players_may_send: bool,
    /// Decodes a player's payload through the screen, and encodes it again.
    #[serde(skip)]
    pub(crate) screen: fn(&Payload, Screen<'_>) -> Result<Payload, CodecError>,
}

/// Every definition that is plain data. Serialized, it is the rules' fingerprint.
///
/// Each lookup tolerates a handle that is out of range, since one can come from the wire.
#[derive(Debug, Serialize)]
pub(crate) struct Definitions {
    pub(crate) rate: TickRate,
    pub(crate) tags: Tags,
    /// `None` until a declared definition is defined.
    pub(crate) attributes: Registry<Option<Attribute>>,
    pub(crate) effects: Registry<Option<EffectDef>>,
    pub(crate) abilities: Registry<Option<Terms>>,
    pub(crate) events: Registry<EventDef>,
    pub(crate) cues: Registry<Audience>,
    pub(crate) lasting_cues: Registry<Audience>,
    pub(crate) amounts: Registry<()>,
    pub(crate) executions: Registry<()>,
    pub(crate) cooldowns: Registry<()>,
    pub(crate) reasons: Registry<()>,
    /// For each attribute: itself, then all that depend on it, each after what it reads.
    #[serde(skip)]
    pub(crate) affected: Vec<Vec<AttributeId>>,
    /// Every attribute, each after what it reads.
    #[serde(skip)]
    pub(crate) attribute_order: Vec<AttributeId>,
    /// The type and number of each handle that has a payload.
    #[serde(skip)]
    pub(crate) handle_types: BTreeSet<(TypeId, u16)>,
    /// A new actor.
    #[serde(skip)]
    pub(crate) template: Actor<()>,
}

impl Definitions {
    pub(crate) fn new(rate: TickRate) -> Self {
        Self {
            rate,
            tags: Registry::default(),
            attributes: Registry::default(),
            effects: Registry::default(),
            abilities: Registry::default(),
            events: Registry::default(),
            cues: Registry::default(),
            lasting_cues: Registry::default(),
            amounts: Registry::default(),
            executions: Registry::default(),
            cooldowns: Registry::default(),
            reasons: Registry::default(),
            handle_types: BTreeSet::new(),
            affected: Vec::new(),
            attribute_order: Vec::new(),
            template: Actor::bare(ActorId::NOBODY, ()),
        }
    }

    pub(crate) fn attribute(&self, id: AttributeId) -> Option<&Attribute> {
        self.attributes.get(id.index())?.as_ref()
    }

    pub(crate) fn effect(&self, id: EffectId) -> Option<&EffectDef> {
        self.effects.get(id.index())?.as_ref()
    }

    pub(crate) fn terms<A>(&self, id: AbilityId<A>) -> Option<&Terms> {
        self.abilities.get(id.index())?.as_ref()
    }

    /// Whether `refusal` names a tag or an attribute that an owner is not told of.
    pub(crate) fn names_hidden(&self, refusal: Refusal) -> bool {
        match refusal {
            Refusal::Blocked(tag) | Refusal::Missing(tag) => self.tags.audience(tag) == Audience::Server,
            Refusal::Cost { attribute, .. } => self.attribute_audience(attribute) == Audience::Server,
            _ => false,
        }
    }

    /// Whether what `until` waits for is kept from `viewer`.
    pub(crate) fn hides(&self, until: Until, viewer: Audience) -> bool {
        match until {
            Until::Event(_) | Until::Release => false,
            Until::Tag(tag) | Until::NoTag(tag) => !self.tags.audience(tag).includes(viewer),
            Until::Changes(attribute, _) | Until::AtMost(attribute, _) | Until::AtLeast(attribute, _) => {
                !self.attribute_audience(attribute).includes(viewer)
            }
        }
    }

    pub(crate) fn is_server_only<A>(&self, ability: AbilityId<A>) -> bool {
        self.terms(ability).is_some_and(|terms| terms.prediction == Prediction::ServerOnly)
    }

    pub(crate) fn attribute_audience(&self, id: AttributeId) -> Audience {
        self.attribute(id).map_or(Audience::Server, |attribute| attribute.audience)
    }
}
