//! Taking an actor apart into values that describe themselves.

use serde::Serialize;

use super::FileError;
use crate::base::codec::{self, CodecError, Data, Payload, Shapes, Value};
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Role, Rules, Slot};

/// An actor as a file holds it. Its parts are apart, since each of the game's types has a history of its own.
pub(crate) struct StoredActor {
    pub(crate) is_gone: bool,
    /// The actor with no body, and with its payloads blank.
    pub(crate) rest: Value,
    pub(crate) body: Value,
    /// Each activation's state, each grant's data as an option, and a buffered press's arguments, in that order.
    pub(crate) payloads: Vec<Value>,
}

/// A type may refuse a value that it has written. A file that held one would never open.
fn check_readable<B: Data>(actor: &Actor<B>) -> Result<(), FileError> {
    let mut bytes = Vec::new();
    let read = codec::encode(&actor.body, &mut bytes).and_then(|()| codec::decode::<B>(&bytes));
    read.map(drop).map_err(|cause| FileError::bad_data(&format!("the body of {}", actor.id))(cause))
}

#[derive(Default)]
pub(crate) struct Packer {
    shapes: Shapes,
}

impl Packer {
    pub(super) fn value(&mut self, what: &str, value: &impl Serialize) -> Result<Value, FileError> {
        self.shapes.describe(value).map_err(FileError::bad_data(what))
    }

    /// A payload whose type is not known is kept as its bytes.
    pub(crate) fn payload<G: Game>(
        &mut self,
        rules: &Rules<G>,
        slot: Slot,
        payload: &Payload,
    ) -> Result<Value, CodecError> {
        match rules.value_type(slot) {
            Some(value_type) => value_type.describe(payload, &mut self.shapes),
            None => Ok(Value::positional(payload.bytes())),
        }
    }

    /// The `rest` and the `payloads` of a [`StoredActor`].
    pub(crate) fn split<G: Game>(
        &mut self,
        rules: &Rules<G>,
        actor: &Actor<G::Body>,
    ) -> Result<(Actor<()>, Vec<Value>), FileError> {
        check_readable(actor)?;
        let defs = rules.defs();
        let unsuited = |slot: Slot| move |cause| FileError::bad_data(&slot.in_words(defs))(cause);
        let mut rest = actor.with_body(());
        let mut payloads = Vec::new();
        for activation in &mut rest.activations {
            let slot = Slot::Payload(Role::State, activation.ability.number);
            let state = std::mem::take(&mut activation.state);
            payloads.push(self.payload(rules, slot, &state).map_err(unsuited(slot))?);
        }
        for grant in &mut rest.grants {
            let held = std::mem::take(&mut grant.data);
            let terms = defs.terms(grant.ability).filter(|_| !held.bytes().is_empty());
            let data = terms.map(|terms| terms.describe_data(&held, &mut self.shapes)).transpose();
            let data = data.map_err(unsuited(Slot::Payload(Role::Data, grant.ability.number)))?;
            payloads.push(data.map_or(Value::None, Value::some));
        }
        if let Some(press) = &mut rest.buffered {
            let slot = Slot::Payload(Role::Arguments, actor.ability_of(press.grant));
            let arguments = std::mem::take(&mut press.args);
            payloads.push(self.payload(rules, slot, &arguments).map_err(unsuited(slot))?);
        }
        Ok((rest, payloads))
    }
}

/// One thing in a save, after its header.
pub(super) enum SaveItem {
    Actor(StoredActor),
    Bot { id: Value, input: Value },
}
