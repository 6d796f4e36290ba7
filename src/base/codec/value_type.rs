//! What can be done with a payload, by one who knows its type only at run time.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use super::probe::{Layout, Usage, probe};
use super::{CodecError, Data, Payload, Screen, Shapes, Translation, Value};

/// One of the game's types.
#[derive(Clone, Copy)]
pub(crate) struct ValueType(&'static Methods);

struct Methods {
    id: fn() -> TypeId,
    name: fn() -> &'static str,
    screen: fn(&Payload, Screen<'_>) -> Result<Payload, CodecError>,
    describe: fn(&Payload, &mut Shapes) -> Result<Value, CodecError>,
    read: fn(Value, Translation<'_>) -> Result<Payload, CodecError>,
    /// Only what a command can carry has it, since it is much code for each type.
    of_json: Option<fn(serde_json::Value) -> Result<Payload, String>>,
    probe: fn(Usage) -> Result<Layout, String>,
}

impl Methods {
    const fn of<T: Data>() -> Self {
        Self {
            id: TypeId::of::<T>,
            name: type_name::<T>,
            screen: |payload, screen| Payload::encode(&super::decode_screened::<T>(payload.bytes(), screen)?),
            describe: |payload, shapes| shapes.describe(&payload.decode::<T>()?),
            read: |value, translation| Payload::encode(&value.read::<T>(translation)?),
            of_json: None,
            probe: probe::<T>,
        }
    }
}

fn of_json<T: Data>(json: serde_json::Value) -> Result<Payload, String> {
    let value: T = serde_json::from_value(json).map_err(|error| error.to_string())?;
    Payload::encode(&value).map_err(|error| error.to_string())
}

impl ValueType {
    pub(crate) fn of<T: Data>() -> Self {
        Self(&const { Methods::of::<T>() })
    }

    /// For arguments and events, which can also be made [from JSON](Self::of_json).
    pub(crate) fn commanded<T: Data>() -> Self {
        Self(&const { Methods { of_json: Some(of_json::<T>), ..Methods::of::<T>() } })
    }

    pub(crate) fn of_json(self, json: serde_json::Value) -> Result<Payload, String> {
        self.0.of_json.ok_or("no command carries it")?(json)
    }

    pub(crate) fn id(self) -> TypeId {
        (self.0.id)()
    }

    pub(crate) fn name(self) -> &'static str {
        (self.0.name)()
    }

    /// Decodes a payload through a screen, and encodes it again.
    pub(crate) fn screen(self, payload: &Payload, screen: Screen<'_>) -> Result<Payload, CodecError> {
        (self.0.screen)(payload, screen)
    }

    pub(crate) fn describe(self, payload: &Payload, shapes: &mut Shapes) -> Result<Value, CodecError> {
        (self.0.describe)(payload, shapes)
    }

    /// See [`Value::read`].
    pub(crate) fn read(self, value: Value, translation: Translation<'_>) -> Result<Payload, CodecError> {
        (self.0.read)(value, translation)
    }

    /// Its layout, or why it cannot be sent or stored.
    pub(crate) fn probe(self, usage: Usage) -> Result<Layout, String> {
        // A probe takes milliseconds, and each reload builds the rules anew in the middle of a frame.
        static PROBED: Mutex<BTreeMap<(TypeId, Usage), Result<Layout, String>>> = Mutex::new(BTreeMap::new());
        let probed = || PROBED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = probed().get(&(self.id(), usage)) {
            return known.clone();
        }
        // The game's code runs in this, so the lock is not held.
        let found = (self.0.probe)(usage);
        probed().insert((self.id(), usage), found.clone());
        found
    }
}

impl fmt::Debug for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
