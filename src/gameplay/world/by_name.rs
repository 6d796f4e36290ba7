//! Commands and cues for code that has no Rust type in hand, such as a console, an editor or a script.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::mistakes::Mistakes;
use super::{Game, Role, Rules, Slot};
use crate::base::codec::{Payload, Shapes};
use crate::base::id::{AbilityId, EventId};
use crate::gameplay::ability::{Action, Command};
use crate::gameplay::cue::Cue;

/// Why there is no command for a name and a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    /// Nothing of that kind has the name. This says so, and offers the nearest.
    #[error("{0}")]
    Unknown(String),
    /// The value does not fit. This says what is wanted, and why it does not.
    #[error("{0}")]
    BadValue(String),
}

impl<G: Game> Rules<G> {
    /// The command that activates the ability called `name`.
    ///
    /// `arguments` is anything that would look in JSON as the ability's own type does, such as a `serde_json::Value`. A point
    /// is a list of three numbers, an actor is its number, and no arguments are `()` or a null.
    ///
    /// # Errors
    /// If there is no such ability, or the arguments do not fit it.
    pub fn activate(&self, name: &str, arguments: impl Serialize) -> Result<Command, NameError> {
        let (number, arguments) = self.payload(Role::Arguments, name, arguments)?;
        Ok(Command::new(Some(Action::Activate(AbilityId::new(number), arguments))))
    }

    /// The same for [`Command::release_with`].
    ///
    /// # Errors
    /// As for [`activate`](Self::activate).
    pub fn release(&self, name: &str, arguments: impl Serialize) -> Result<Command, NameError> {
        let (number, arguments) = self.payload(Role::Arguments, name, arguments)?;
        Ok(Command::new(Some(Action::ReleaseWith(AbilityId::new(number), arguments))))
    }

    /// The same for [`Command::send`], and the event called `name`.
    ///
    /// # Errors
    /// As for [`activate`](Self::activate).
    pub fn send(&self, name: &str, payload: impl Serialize) -> Result<Command, NameError> {
        let (number, payload) = self.payload(Role::Event, name, payload)?;
        Ok(Command::new(Some(Action::Send(EventId::new(number), payload))))
    }

    fn payload(&self, role: Role, name: &str, value: impl Serialize) -> Result<(u16, Payload), NameError> {
        let (defs, kind) = (self.defs(), role.kind());
        let Some(number) = defs.find(kind, name) else {
            let hint = Mistakes::default().hint(name, defs.names(kind));
            return Err(NameError::Unknown(format!("there is no {kind} {name:?}{hint}")));
        };
        let slot = Slot::Payload(role, number);
        let unsuited =
            |cause| NameError::BadValue(format!("{} cannot be made from that: {cause}", slot.in_words(defs)));
        let value_type = self.value_type(slot).ok_or_else(|| unsuited("its type is not known".to_owned()))?;
        let json = serde_json::to_value(value).map_err(|error| unsuited(error.to_string()))?;
        let payload =
            value_type.of_json(json).map_err(|cause| unsuited(format!("{cause}; it is a `{}`", value_type.name())))?;
        Ok((number, payload))
    }

    /// The payload of any one-shot cue, as a `T` that can be read from how that looks in JSON. A `serde_json::Value`
    /// always can.
    pub fn describe_payload<T: DeserializeOwned>(&self, cue: &Cue) -> Option<T> {
        let value_type = self.value_type(Slot::Payload(Role::Cue, cue.id.number))?;
        value_type.describe(&cue.payload, &mut Shapes::default()).ok()?.read_as_json()
    }
}
