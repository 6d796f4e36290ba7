//! How a grant holds its data, so that the type of that is always known.
//!
//! If the ability has said what it [`keeps`](crate::AbilityDef::keeps), the bytes are those of that type. Otherwise they
//! carry their own description. Either way, no bytes are no data.

use std::any::TypeId;

use super::Terms;
use crate::base::codec::{self, CodecError, Data, Payload, Screen, Shapes, Translation, Value, ValueType};

impl Terms {
    /// What a grant holds for `encoded`, which is of the type `given` if that is known.
    pub(crate) fn hold_data(&self, encoded: Payload, given: Option<ValueType>) -> Result<Payload, CodecError> {
        let is_as_kept = self.data_type.is_some_and(|kept| given.is_none_or(|given| given.id() == kept.id()));
        if is_as_kept || encoded.bytes().is_empty() {
            return Ok(encoded);
        }
        let value = match given {
            Some(given) => given.describe(&encoded, &mut Shapes::default())?,
            None => Value::positional(encoded.bytes()),
        };
        self.adopt_data(value, codec::UNCHANGED)
    }

    /// What a grant holds for a described value.
    pub(crate) fn adopt_data(&self, mut value: Value, translation: Translation<'_>) -> Result<Payload, CodecError> {
        if let Some(kept) = self.data_type {
            return kept.read(value, translation);
        }
        value.translate(translation);
        Payload::from_bytes(&value.pack()?)
    }

    pub(crate) fn describe_data(&self, held: &Payload, shapes: &mut Shapes) -> Result<Value, CodecError> {
        self.data_type.map_or_else(|| Value::unpack(held.bytes()), |kept| kept.describe(held, shapes))
    }

    pub(crate) fn translate_data(&self, held: &Payload, translation: Translation<'_>) -> Result<Payload, CodecError> {
        match self.data_type {
            _ if held.bytes().is_empty() => Ok(Payload::default()),
            Some(kept) => kept.screen(held, Screen::translating(translation)),
            None => self.adopt_data(Value::unpack(held.bytes())?, translation),
        }
    }

    /// It is `None` if there is no data, and an error if there is some that is no `T`.
    pub(crate) fn read_data<T: Data>(&self, held: &Payload) -> Result<Option<T>, CodecError> {
        if held.bytes().is_empty() {
            // That is also how a unit is held.
            return Ok(held.decode().ok());
        }
        if self.data_type.is_some_and(|kept| kept.id() == TypeId::of::<T>()) {
            return held.decode().map(Some);
        }
        self.describe_data(held, &mut Shapes::default())?.read(codec::UNCHANGED).map(Some)
    }
}
