//! Described values as CBOR (RFC 8949). This is the one module that names ciborium.

use std::io::Read;

use ciborium::Value as Cbor;
use ciborium::tag::Required;
use serde::{Serialize, Serializer};

use super::FileError;
use crate::base::codec::{MAX_DEPTH, Value};

/// The most bytes in one item. An item is read into a tree that can be 64 times its size.
const ITEM_LIMIT: usize = 1 << 23;

/// IANA's tag for an object as a list of its type's name and its arguments.
const NAMED: u64 = 27;
/// IANA's tag for a map whose keys are data. A map without it is a struct.
const MAP: u64 = 259;

/// Appends `value` as one item.
pub(crate) fn write_item(value: &Value, out: &mut Vec<u8>) -> Result<(), FileError> {
    let start = out.len();
    ciborium::into_writer(&CborItem(value), &mut *out).map_err(FileError::damaged)?;
    FileError::check_size((out.len() - start) as u64, ITEM_LIMIT)
}

/// Takes one item off the start of `from`.
pub(crate) fn read_item(from: &mut &[u8]) -> Result<Value, FileError> {
    // A tag and its list are two levels, and the item wraps its values in a few more.
    let depth = 2 * (MAX_DEPTH as usize + 4);
    let item = ciborium::de::from_reader_with_recursion_limit(from.take(ITEM_LIMIT as u64), depth);
    item.ok().and_then(value_of).ok_or_else(|| FileError::damaged("it holds an item that precast does not write"))
}

struct CborItem<'a>(&'a Value);

struct CborMap<'a>(&'a [(Value, Value)]);

impl Serialize for CborItem<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::None => serializer.serialize_none(),
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::Unsigned(number) => serializer.serialize_u128(*number),
            Value::Negative(number) => serializer.serialize_i128(*number),
            Value::Float(number) => serializer.serialize_f64(*number),
            Value::Text(text) => serializer.serialize_str(text),
            Value::Bytes(bytes) => serializer.serialize_bytes(bytes),
            Value::List(items) => serializer.collect_seq(items.iter().map(CborItem)),
            Value::Struct(fields) => {
                serializer.collect_map(fields.iter().map(|(name, field)| (&**name, CborItem(field))))
            }
            Value::Map(entries) => Required::<_, MAP>(CborMap(entries)).serialize(serializer),
            Value::Named(name, content) => Required::<_, NAMED>((&**name, CborItem(content))).serialize(serializer),
        }
    }
}

impl Serialize for CborMap<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (CborItem(key), CborItem(value))))
    }
}

fn value_of(item: Cbor) -> Option<Value> {
    Some(match item {
        Cbor::Null => Value::None,
        Cbor::Bool(flag) => Value::Bool(flag),
        Cbor::Integer(number) => Value::signed(number.into()),
        Cbor::Float(number) => Value::Float(number),
        Cbor::Text(text) => Value::Text(text),
        Cbor::Bytes(bytes) => Value::Bytes(bytes),
        Cbor::Array(items) => Value::List(items.into_iter().map(value_of).collect::<Option<_>>()?),
        Cbor::Map(fields) => {
            let field = |(name, field): (Cbor, Cbor)| Some((name.as_text()?.into(), value_of(field)?));
            Value::Struct(fields.into_iter().map(field).collect::<Option<_>>()?)
        }
        Cbor::Tag(MAP, map) => {
            let entry = |(key, value)| Some((value_of(key)?, value_of(value)?));
            Value::Map(map.into_map().ok()?.into_iter().map(entry).collect::<Option<_>>()?)
        }
        Cbor::Tag(NAMED, parts) => {
            let [name, content] = parts.into_array().ok()?.try_into().ok()?;
            Value::named(name.as_text()?, value_of(content)?)
        }
        // An integer of more than 64 bits.
        big => big.deserialized().map(Value::Unsigned).or_else(|_| big.deserialized().map(Value::signed)).ok()?,
    })
}
