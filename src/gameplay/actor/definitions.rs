//! The tables that give an actor's numbers their meaning.

use std::any::TypeId;
use std::collections::BTreeSet;

use serde::Serialize;

use super::Actor;
use crate::base::codec::{self, ValueType};
use crate::base::id::{
    AbilityId, ActorId, AttributeId, Audience, EffectId, Erased, EventId, Registry, TagId, TunableId,
};
use crate::base::mark::DefinitionKind;
use crate::base::tick::TickRate;
use crate::gameplay::ability::{Prediction, Refusal, Terms, Until};
use crate::gameplay::attribute::{Attribute, Input, Magnitude, Tunables};
use crate::gameplay::effect::EffectDef;
use crate::gameplay::steps::{Cargo, DatumKind, Expr, Program, Programs};
use crate::gameplay::tag::{TagRule, Tags};
use crate::gameplay::team::TeamSight;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct EventDef {
    pub(crate) players_may_send: bool,
    /// A sheet has said that the vector which it carries is no point.
    pub(crate) is_direction: bool,
    #[serde(skip)]
    pub(crate) payload_type: ValueType,
}

/// Every definition that is plain data. Serialized, it is the rules' fingerprint.
///
/// Each lookup tolerates a handle that is out of range, since one can come from the wire.
#[derive(Clone, Debug, Serialize)]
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
    pub(crate) captures: Registry<()>,
    pub(crate) tunables: Tunables,
    pub(crate) programs: Programs,
    /// The tunables that are never below zero.
    #[serde(skip)]
    pub(crate) unsigned_tunables: BTreeSet<TunableId>,
    pub(crate) tag_rules: Vec<(TagId, TagRule)>,
    pub(crate) sight: Option<TeamSight>,
    /// Whether any effect modifies a tunable, a cost, a cooldown or a count of charges.
    #[serde(skip)]
    pub(crate) has_adjustments: bool,
    /// Whether any attribute's formula or limit reads a tunable.
    #[serde(skip)]
    pub(crate) attributes_read_tunables: bool,
    /// For each attribute: itself, then all that depend on it, each after what it reads.
    #[serde(skip)]
    pub(crate) affected: Vec<Vec<AttributeId>>,
    /// Every attribute, each after what it reads.
    #[serde(skip)]
    pub(crate) attribute_order: Vec<AttributeId>,
    /// The attributes with a limit that reads another, in the same order.
    #[serde(skip)]
    pub(crate) movably_limited: Vec<AttributeId>,
    /// The narrowest audience among the attributes that effects read of their source.
    #[serde(skip)]
    pub(crate) reading_audience: Audience,
    /// The type and number of each handle that has a payload.
    #[serde(skip)]
    pub(crate) handle_types: BTreeSet<(TypeId, u16)>,
    /// The type of each one-shot cue's payload.
    #[serde(skip)]
    pub(crate) cue_types: Vec<ValueType>,
    /// A new actor.
    #[serde(skip)]
    pub(crate) template: Actor<()>,
}

/// Runs `$body` on the registry of one kind. The registries differ in type.
macro_rules! with_registry {
    ($defs:ident, $kind:ident, $registry:ident => $body:expr) => {
        with_registry!($defs, $kind, $registry, $body; Tag tags, Attribute attributes, Effect effects, Ability abilities,
            Event events, Cue cues, LastingCue lasting_cues, Amount amounts, Execution executions, Cooldown cooldowns,
            Reason reasons, Capture captures, Tunable tunables)
    };
    ($defs:ident, $kind:ident, $registry:ident, $body:expr; $($variant:ident $field:ident),*) => {
        match $kind {
            $(DefinitionKind::$variant => {
                let $registry = &$defs.$field;
                $body
            })*
        }
    };
}

impl Definitions {
    /// In order of number.
    pub(crate) fn names(&self, kind: DefinitionKind) -> Vec<&str> {
        with_registry!(self, kind, registry => registry.names())
    }

    pub(crate) fn name(&self, kind: DefinitionKind, number: u16) -> &str {
        with_registry!(self, kind, registry => registry.name(number.into()))
    }

    pub(crate) fn find(&self, kind: DefinitionKind, name: &str) -> Option<u16> {
        with_registry!(self, kind, registry => registry.find(name))
    }

    /// Each definition's name and a hash of it, in order of number.
    pub(super) fn hashes(&self, kind: DefinitionKind) -> Vec<(&str, u64)> {
        fn hash(def: &impl Serialize) -> u64 {
            codec::hash(&codec::to_bytes(def).unwrap_or_default())
        }
        with_registry!(self, kind, registry => registry.iter().map(|(_, name, def)| (name, hash(def))).collect())
    }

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
            captures: Registry::default(),
            tunables: Registry::default(),
            programs: Programs::default(),
            tag_rules: Vec::new(),
            sight: None,
            unsigned_tunables: BTreeSet::new(),
            has_adjustments: false,
            attributes_read_tunables: false,
            movably_limited: Vec::new(),
            reading_audience: Audience::Everyone,
            handle_types: BTreeSet::new(),
            cue_types: Vec::new(),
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

    /// The type of what the cue or the event called `name` carries.
    pub(crate) fn payload_type(&self, kind: DefinitionKind, name: &str) -> Option<ValueType> {
        let index = usize::from(self.find(kind, name)?);
        match kind {
            DefinitionKind::Cue => self.cue_types.get(index).copied(),
            DefinitionKind::Event => Some(self.events.get(index)?.payload_type),
            _ => None,
        }
    }

    pub(crate) fn event_cargo(&self, event: EventId<Erased>) -> Cargo {
        match self.events.get(event.index()) {
            Some(def) if def.is_direction => Cargo::One(DatumKind::Direction),
            def => def.map_or(Cargo::Opaque, |def| Cargo::of(def.payload_type)),
        }
    }

    /// What an ability with these terms and this type of arguments is activated with.
    pub(crate) fn arguments_cargo(&self, terms: &Terms, arguments: Option<ValueType>) -> Cargo {
        let plain = arguments.map_or(Cargo::Opaque, Cargo::of);
        let aimed = terms.aim.as_ref().map(|aim| Cargo::of_aim(aim.kind));
        let told = aimed.or(terms.trigger_event().map(|event| self.event_cargo(event)));
        told.filter(|_| plain != Cargo::Opaque).unwrap_or(plain)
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
            Until::Event(_) | Until::Release | Until::Press | Until::Teleport(_) => false,
            Until::Tag(tag) | Until::NoTag(tag) => !self.tags.audience(tag).includes(viewer),
            Until::Changes(attribute, _) | Until::AtMost(attribute, _) | Until::AtLeast(attribute, _) => {
                !self.attribute_audience(attribute).includes(viewer)
            }
        }
    }

    pub(crate) fn tags_with(&self, rule: TagRule) -> impl Iterator<Item = TagId> {
        self.tag_rules.iter().filter(move |entry| entry.1 == rule).map(|entry| entry.0)
    }

    /// Adds each incapacitating tag to the terms of the abilities that it interrupts.
    pub(crate) fn spread_incapacity(&mut self) {
        for tag in self.tags_with(TagRule::Incapacitating).collect::<Vec<_>>() {
            for terms in self.abilities.values_mut().flatten().filter(|terms| terms.is_pressable()) {
                let is_exempt = self.tags.any_is_a(&terms.required, &[tag])
                    || self.tags.any_is_a(&terms.owned_tags, &[tag])
                    || self.tags.any_is_a(&[tag], &terms.despite);
                if !is_exempt && !terms.interrupted_by.contains(&tag) {
                    terms.interrupted_by.push(tag);
                    terms.incapacitating += 1;
                }
            }
        }
    }

    /// The tunables that some definition reads.
    pub(crate) fn tunables_in_use(&self) -> BTreeSet<TunableId> {
        let attributes = self.attributes.defined().flat_map(Attribute::magnitudes);
        let effects = self.effects.defined().flat_map(EffectDef::magnitudes);
        let abilities = self.abilities.defined().flat_map(Terms::all_magnitudes);
        let inputs =
            attributes.chain(effects).chain(abilities).chain(self.tunables.defined()).flat_map(Magnitude::inputs);
        let mut read: BTreeSet<_> =
            inputs.filter_map(|input| if let Input::Tunable(id) = input { Some(id) } else { None }).collect();
        for program in self.programs.current.iter().flatten() {
            Program::clone(program).visit(&mut |expr| {
                if let Expr::Handle(DefinitionKind::Tunable, number) = expr {
                    read.insert(TunableId(*number));
                }
            });
        }
        read
    }

    pub(crate) fn is_server_only<A>(&self, ability: AbilityId<A>) -> bool {
        self.terms(ability).is_some_and(|terms| terms.prediction == Prediction::ServerOnly)
    }

    pub(crate) fn attribute_audience(&self, id: AttributeId) -> Audience {
        self.attribute(id).map_or(Audience::Server, |attribute| attribute.audience)
    }
}
