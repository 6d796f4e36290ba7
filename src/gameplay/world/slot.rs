//! The places where the game's own types are held.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ability::ErasedAbility;
use super::mistakes::Mistakes;
use super::{Game, Rules};
use crate::base::codec::{Usage, ValueType};
use crate::base::mark::DefinitionKind;
use crate::gameplay::actor::Definitions;

/// What a definition holds a value for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Role {
    State,
    Data,
    Arguments,
    Event,
    Cue,
}

impl Role {
    const ALL: [Self; 5] = [Self::State, Self::Data, Self::Arguments, Self::Event, Self::Cue];

    pub(crate) fn kind(self) -> DefinitionKind {
        match self {
            Self::State | Self::Data | Self::Arguments => DefinitionKind::Ability,
            Self::Event => DefinitionKind::Event,
            Self::Cue => DefinitionKind::Cue,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::State => "state",
            Self::Data => "data",
            Self::Arguments => "arguments",
            Self::Event | Self::Cue => "payload",
        }
    }
}

/// A place that holds values of one of the game's types. `D` names a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Slot<D = u16> {
    Body,
    Input,
    Payload(Role, D),
}

impl<D> Slot<D> {
    /// The same place, with its definition named in another way.
    pub(crate) fn try_map<'a, T, E>(
        &'a self,
        map: impl FnOnce(DefinitionKind, &'a D) -> Result<T, E>,
    ) -> Result<Slot<T>, E> {
        Ok(match self {
            Self::Body => Slot::Body,
            Self::Input => Slot::Input,
            Self::Payload(role, definition) => Slot::Payload(*role, map(role.kind(), definition)?),
        })
    }
}

impl Slot {
    pub(crate) fn all(defs: &Definitions) -> impl Iterator<Item = Self> + Clone {
        let payloads = Role::ALL.into_iter().flat_map(|role| {
            let count = defs.names(role.kind()).len() as u16;
            (0..count).map(move |number| Self::Payload(role, number))
        });
        [Self::Body, Self::Input].into_iter().chain(payloads)
    }

    /// What an error calls its value.
    pub(crate) fn in_words(self, defs: &Definitions) -> String {
        match self {
            Self::Body => "a body".to_owned(),
            Self::Input => "an input".to_owned(),
            Self::Payload(role, number) => {
                format!("the {} of {} {:?}", role.word(), role.kind(), defs.name(role.kind(), number))
            }
        }
    }

    /// There is none for a definition that does not exist, or for data whose ability has not said what it keeps.
    pub(super) fn value_type<G: Game>(
        self,
        defs: &Definitions,
        abilities: &[Option<Arc<dyn ErasedAbility<G>>>],
    ) -> Option<ValueType> {
        let (role, index) = match self {
            Self::Body => return Some(ValueType::of::<G::Body>()),
            Self::Input => return Some(ValueType::of::<G::Input>()),
            Self::Payload(role, number) => (role, usize::from(number)),
        };
        match role {
            Role::State => Some(abilities.get(index)?.as_ref()?.state_type()),
            Role::Arguments => Some(abilities.get(index)?.as_ref()?.arguments_type()),
            Role::Data => defs.abilities.get(index)?.as_ref()?.data_type,
            Role::Event => Some(defs.events.get(index)?.payload_type),
            Role::Cue => defs.cue_types.get(index).copied(),
        }
    }
}

/// Reports each of the game's types that cannot be sent or stored.
pub(super) fn probe_types<G: Game>(
    defs: &Definitions,
    abilities: &[Option<Arc<dyn ErasedAbility<G>>>],
    mistakes: &mut Mistakes,
) {
    for slot in Slot::all(defs) {
        let Some(value_type) = slot.value_type(defs, abilities) else { continue };
        let is_state = matches!(slot, Slot::Body | Slot::Payload(Role::State | Role::Data, _));
        let usage = if is_state { Usage::Compared } else { Usage::Sent };
        let Err(flaw) = value_type.probe(usage) else { continue };
        let type_name = value_type.name();
        match slot {
            Slot::Body => mistakes.add("body", type_name, format!("cannot be sent or stored: {flaw}")),
            Slot::Input => mistakes.add("input", type_name, format!("cannot be sent or stored: {flaw}")),
            Slot::Payload(role, number) => {
                let problem = format!("its {}, `{type_name}`, cannot be sent or stored: {flaw}", role.word());
                mistakes.add(role.kind().word(), defs.name(role.kind(), number), problem);
            }
        }
    }
}

impl<G: Game> Rules<G> {
    pub(crate) fn value_type(&self, slot: Slot) -> Option<ValueType> {
        slot.value_type(self.defs(), &self.0.abilities)
    }
}
