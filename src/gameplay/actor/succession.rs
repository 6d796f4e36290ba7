//! Which changes to a definition the actors of a running match can follow.

use serde::Serialize;

use super::Definitions;
use crate::base::codec;
use crate::base::id::{AbilityId, AttributeId, EffectId, TagId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::Terms;
use crate::gameplay::effect::EffectDef;

fn differ(old: &impl Serialize, new: &impl Serialize) -> bool {
    codec::to_bytes(old) != codec::to_bytes(new)
}

impl Definitions {
    /// `next` has each of these definitions under the same number. The error names the first key that may not change.
    pub(crate) fn check_succession(&self, next: &Self) -> Result<(), String> {
        if let Some(name) = next.attributes.names().get(self.attributes.len()) {
            return Err(format!("attribute {name:?} is new, and every actor has a fixed set of those"));
        }
        if differ(&self.sight, &next.sight) {
            return Err("`sight` has changed".to_owned());
        }
        let [old, new] = [self, next].map(Self::without_numbers);
        for kind in DefinitionKind::ALL {
            for (name, number) in self.names(kind).into_iter().zip(0..u16::MAX) {
                if let Some((key, _)) = old.fixed_keys(&new, kind, number).into_iter().find(|key| key.1) {
                    return Err(format!("{key} of {kind} {name:?} has changed, and a running match cannot take that"));
                }
            }
        }
        Ok(())
    }

    /// What must stay as it is in one definition, and whether it has changed.
    fn fixed_keys(&self, next: &Self, kind: DefinitionKind, number: u16) -> Vec<(&'static str, bool)> {
        let index = usize::from(number);
        let carried = |defs: &Self| defs.payload_type(kind, self.name(kind, number)).map(|it| it.id());
        let carries = ("`carries`", carried(self) != carried(next));
        match kind {
            DefinitionKind::Tag => {
                let rules =
                    |defs: &Self| Vec::from_iter(defs.tag_rules.iter().filter(|it| it.0 == TagId(number)).copied());
                let audience = |defs: &Self| defs.tags.audience(TagId(number));
                vec![("`audience`", audience(self) != audience(next)), ("`rules`", rules(self) != rules(next))]
            }
            DefinitionKind::Attribute => {
                let Some((old, new)) = self.attribute(AttributeId(number)).zip(next.attribute(AttributeId(number)))
                else {
                    return Vec::new();
                };
                vec![
                    ("what `formula` reads", differ(&old.formula, &new.formula)),
                    ("what `min` reads", differ(&old.min, &new.min)),
                    ("what `max` reads", differ(&old.max, &new.max)),
                    ("`keeps`", old.keeps != new.keeps),
                    ("`audience`", old.audience != new.audience),
                ]
            }
            DefinitionKind::Effect => {
                self.effect(EffectId(number)).zip(next.effect(EffectId(number))).map(effect_keys).unwrap_or_default()
            }
            DefinitionKind::Ability => {
                let id = AbilityId::<()>::new(number);
                self.terms(id).zip(next.terms(id)).map(ability_keys).unwrap_or_default()
            }
            DefinitionKind::Event => vec![carries],
            DefinitionKind::Cue => vec![carries, ("`audience`", self.cues.get(index) != next.cues.get(index))],
            DefinitionKind::LastingCue => {
                vec![("`audience`", self.lasting_cues.get(index) != next.lasting_cues.get(index))]
            }
            _ => Vec::new(),
        }
    }

    /// Whether an actor's tags, timers, readings or lasting cues may be other than `next` would have given it.
    pub(crate) fn needs_refit(&self, next: &Self) -> bool {
        let mut effects = self.effects.defined().zip(next.effects.defined());
        let timers = |def: &EffectDef| (def.duration().is_some(), def.period.is_some());
        let effect_differs = |(old, new): (&EffectDef, &EffectDef)| {
            (&old.granted_tags, &old.lasting_cues, &old.inputs) != (&new.granted_tags, &new.lasting_cues, &new.inputs)
                || (&old.ongoing_requirements, &old.removed_when) != (&new.ongoing_requirements, &new.removed_when)
                || timers(old) != timers(new)
        };
        let mut abilities = self.abilities.defined().zip(next.abilities.defined());
        effects.any(effect_differs) || abilities.any(|(old, new)| old.owned_tags != new.owned_tags)
    }
}

/// An instant effect is on no actor, so it may change in any way.
fn effect_keys((old, new): (&EffectDef, &EffectDef)) -> Vec<(&'static str, bool)> {
    if old.is_instant() {
        return Vec::new();
    }
    vec![
        ("the presence of `duration`", new.is_instant()),
        ("`grants_abilities`", old.granted_abilities != new.granted_abilities),
        ("`audience`", old.audience != new.audience),
    ]
}

fn ability_keys((old, new): (&Terms, &Terms)) -> Vec<(&'static str, bool)> {
    let kind = |terms: &Terms| terms.aim.as_ref().map(|aim| aim.kind);
    vec![
        ("the kind of `aim`", kind(old) != kind(new)),
        ("`passive` or a trigger", differ(&old.triggers, &new.triggers)),
        ("`prediction`", old.prediction != new.prediction),
    ]
}
