//! Reading a tree into a type, by names.
//!
//! serde's own rules apply: defaults, aliases, and a missing `Option` is `None`. Beyond those, it is stricter than the
//! usual formats. A number is converted only if it stays the same number, a label must match, a struct is never read by
//! position, and whatever is stored must be read.

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Error, Visitor};

use super::entries::Collection;
use super::{SOME, Value};
use crate::base::codec::{self, CodecError, Data, Screen, Translation};
use crate::base::mark::Mark;

impl Value {
    /// Reads one of the library's own types, with its marked numbers translated. Those always have their names.
    pub(crate) fn read_own<T: Data>(mut self, translation: Translation<'_>) -> Result<T, CodecError> {
        self.translate(translation);
        T::deserialize(&self).map_err(|misread| misread.of_type(std::any::type_name::<T>()))
    }

    /// Reads one of the game's types, with its marked numbers translated. The error names the type and the field.
    pub(crate) fn read<T: Data>(mut self, translation: Translation<'_>) -> Result<T, CodecError> {
        let read = if let Some(bytes) = self.as_positional() {
            let decoded = codec::decode_screened(bytes, Screen::translating(translation));
            decoded.map_err(|error| Misread::custom(format_args!("it was stored with no field names, and {error}")))
        } else {
            self.read_by_name(translation)
        };
        read.map_err(|misread| misread.of_type(std::any::type_name::<T>()))
    }

    fn read_by_name<T: Data>(&mut self, translation: Translation<'_>) -> Result<T, Misread> {
        // Lists are judged before the translation, which may rightly make two handles or ticks of a set one.
        let lists = self.check_entries(Collection::List, &|| Self::of(&T::deserialize(&*self).ok()?).ok());
        self.translate(translation);
        let read = T::deserialize(&*self)?;
        // A map that has lost an entry has lost the lists in it too, so its error goes first.
        self.check_entries(Collection::Map, &|| Self::of(&read).ok())?;
        lists.map(|()| read)
    }

    fn check_entries(&self, kind: Collection, describe_read: &dyn Fn() -> Option<Self>) -> Result<(), Misread> {
        let Some(path) = self.shrunken(kind, describe_read) else { return Ok(()) };
        let error = Misread::custom(match kind {
            Collection::List => "a list has more items than its type now keeps, as when a set drops repeats",
            Collection::Map => "two stored keys of a map are now the same, so one of their values would be lost",
        });
        Err(path.iter().rev().fold(error, |error, name| error.in_field(name)))
    }
}

#[derive(Debug)]
pub(crate) struct Misread {
    /// The way to the value, innermost step first. It grows as the error is passed out.
    steps: Vec<String>,
    cause: String,
}

impl Misread {
    fn within(mut self, step: &str) -> Self {
        self.steps.push(step.to_owned());
        self
    }

    fn in_field(self, name: &str) -> Self {
        self.within(&format!(".{name}"))
    }

    fn in_item(self, index: usize) -> Self {
        self.within(&format!("[{index}]"))
    }

    fn of_type(self, name: &str) -> CodecError {
        CodecError::Malformed(format!("`{name}`{self}"))
    }
}

impl fmt::Display for Misread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.steps.is_empty() {
            let path: String = self.steps.iter().rev().map(String::as_str).collect();
            write!(f, ", at `{}`", path.trim_start_matches('.'))?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for Misread {}

impl Error for Misread {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self { steps: Vec::new(), cause: cause.to_string() }
    }

    fn missing_field(name: &'static str) -> Self {
        let cause = "no such field is stored; give it `#[serde(default)]`, or its old name as an `alias`";
        Self::custom(cause).in_field(name)
    }
}

impl Value {
    fn unsuited(&self, wanted: &dyn de::Expected) -> Misread {
        let stored = match self {
            Self::None => "`None`".to_owned(),
            Self::Bool(flag) => flag.to_string(),
            Self::Unsigned(number) => number.to_string(),
            Self::Negative(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}"),
            Self::Text(_) => "a string".to_owned(),
            Self::Bytes(_) => "a run of bytes".to_owned(),
            Self::List(items) => format!("a list of {}", items.len()),
            Self::Map(_) => "a map".to_owned(),
            Self::Struct(_) => "a struct".to_owned(),
            Self::Named(name, _) => format!("a `{name}`"),
        };
        Misread::custom(format_args!("{stored} is stored, which cannot be read as {wanted}"))
    }

    /// The same number as a float, if there is one.
    fn exact_float(&self) -> Option<f64> {
        // A cast back saturates, so the greatest numbers would seem to survive it.
        match *self {
            Self::Float(number) => Some(number),
            Self::Unsigned(number) => {
                Some(number as f64).filter(|float| *float as u128 == number && number < u128::MAX)
            }
            Self::Negative(number) => Some(number as f64).filter(|float| *float as i128 == number),
            _ => None,
        }
    }

    /// The same number as an integer of this type, if there is one.
    fn exact_integer<T: TryFrom<u128> + TryFrom<i128>>(&self) -> Option<T> {
        match *self {
            Self::Unsigned(number) => number.try_into().ok(),
            Self::Negative(number) => number.try_into().ok(),
            Self::Float(number) if number.fract() == 0.0 && number.abs() < i128::MAX as f64 => {
                (number as i128).try_into().ok()
            }
            _ => None,
        }
    }
}

/// Each byte as a number, so that a run of bytes can be read as a list.
static BYTES: LazyLock<[Value; 256]> = LazyLock::new(|| std::array::from_fn(|byte| Value::Unsigned(byte as u128)));

/// Hands out the items of a list, or of a run of bytes.
struct Items<'de> {
    stored: &'de Value,
    count: usize,
    taken: usize,
}

impl<'de> Items<'de> {
    fn of(stored: &'de Value, wanted: &dyn de::Expected) -> Result<Self, Misread> {
        let count = match stored {
            Value::List(items) => items.len(),
            Value::Bytes(bytes) => bytes.len(),
            _ => return Err(stored.unsuited(wanted)),
        };
        Ok(Self { stored, count, taken: 0 })
    }

    fn take(&mut self) -> Option<&'de Value> {
        let item = match self.stored {
            Value::List(items) => items.get(self.taken)?,
            Value::Bytes(bytes) => &BYTES[usize::from(*bytes.get(self.taken)?)],
            _ => return None,
        };
        self.taken += 1;
        Some(item)
    }

    fn finish(self) -> Result<(), Misread> {
        let Self { count, taken, .. } = self;
        if taken < count {
            return Err(Misread::custom(format_args!("{count} values are stored, and only {taken} are read")));
        }
        Ok(())
    }
}

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = Misread;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Misread> {
        let Some(item) = self.take() else { return Ok(None) };
        seed.deserialize(item).map(Some).map_err(|error| error.in_item(self.taken - 1))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.count - self.taken)
    }
}

/// Hands out a struct's fields by name.
struct Fields<'de>(&'de [(Arc<str>, Value)]);

impl<'de> de::MapAccess<'de> for Fields<'de> {
    type Error = Misread;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Misread> {
        self.0.first().map(|(name, _)| seed.deserialize(BorrowedStrDeserializer::new(name))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Misread> {
        let (name, field) = self.0.split_off_first().ok_or_else(|| Misread::custom("a field is read twice"))?;
        seed.deserialize(field).map_err(|error| error.in_field(name))
    }
}

struct MapReader<'de>(&'de [(Value, Value)]);

impl<'de> de::MapAccess<'de> for MapReader<'de> {
    type Error = Misread;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Misread> {
        let key = self.0.first().map(|(key, _)| seed.deserialize(key));
        key.transpose().map_err(|error| error.within("[a key]"))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Misread> {
        let (_, value) = self.0.split_off_first().ok_or_else(|| Misread::custom("an entry is read twice"))?;
        seed.deserialize(value).map_err(|error| error.within("[a value]"))
    }
}

struct Variant<'de> {
    name: &'de str,
    content: &'de Value,
}

impl<'de> Variant<'de> {
    fn read<T>(self, read: impl FnOnce(&'de Value) -> Result<T, Misread>) -> Result<T, Misread> {
        read(self.content).map_err(|error| error.in_field(self.name))
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'de> {
    type Error = Misread;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Misread> {
        Ok((seed.deserialize(BorrowedStrDeserializer::new(self.name))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'de> {
    type Error = Misread;

    fn unit_variant(self) -> Result<(), Misread> {
        self.read(de::Deserialize::deserialize)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Misread> {
        self.read(|content| seed.deserialize(content))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Misread> {
        self.read(|content| content.deserialize_seq(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(self, names: &'static [&'static str], visitor: V) -> Result<V::Value, Misread> {
        self.read(|content| content.deserialize_struct("", names, visitor))
    }
}

macro_rules! integers {
    ($($method:ident => $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
            let number = self.exact_integer().ok_or_else(|| self.unsuited(&visitor))?;
            visitor.$visit(number)
        }
    )*};
}

macro_rules! alike {
    ($($method:ident($($unused:ty),*) => $other:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Misread> {
            self.$other(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &'de Value {
    type Error = Misread;

    integers! {
        deserialize_u8 => visit_u8,
        deserialize_u16 => visit_u16,
        deserialize_u32 => visit_u32,
        deserialize_u64 => visit_u64,
        deserialize_u128 => visit_u128,
        deserialize_i8 => visit_i8,
        deserialize_i16 => visit_i16,
        deserialize_i32 => visit_i32,
        deserialize_i64 => visit_i64,
        deserialize_i128 => visit_i128,
    }

    alike! {
        deserialize_char() => deserialize_str,
        deserialize_string() => deserialize_str,
        deserialize_identifier() => deserialize_str,
        deserialize_byte_buf() => deserialize_bytes,
        deserialize_unit_struct(&str) => deserialize_unit,
        deserialize_tuple(usize) => deserialize_seq,
        deserialize_tuple_struct(&str, usize) => deserialize_seq,
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    /// What is stored was written by a type that never asks for this, so one that does would only be guessing.
    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Misread> {
        Err(Misread::custom("`untagged`, `tag` and `flatten` cannot read a stored value"))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Misread> {
        Err(Misread::custom(
            "it is stored, and nothing reads it; a renamed field needs an `alias`, and a removed one \
             `Migration::drop_field`",
        ))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        if let Value::Bool(flag) = self { visitor.visit_bool(*flag) } else { Err(self.unsuited(&visitor)) }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        let number = self.exact_float().filter(|number| f64::from(*number as f32) == *number || number.is_nan());
        let number = number.ok_or_else(|| self.unsuited(&visitor))?;
        visitor.visit_f32(number as f32)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        let number = self.exact_float().ok_or_else(|| self.unsuited(&visitor))?;
        visitor.visit_f64(number)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        if let Value::Text(text) = self { visitor.visit_borrowed_str(text) } else { Err(self.unsuited(&visitor)) }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        match self {
            Value::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Value::List(_) => visitor.visit_byte_buf(de::Deserialize::deserialize(self)?),
            _ => Err(self.unsuited(&visitor)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        if *self == Value::None { visitor.visit_none() } else { visitor.visit_some(self.within(SOME).unwrap_or(self)) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        match self {
            Value::List(items) if items.is_empty() => visitor.visit_unit(),
            Value::Struct(fields) if fields.is_empty() => visitor.visit_unit(),
            _ => Err(self.unsuited(&visitor)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Misread> {
        if !Mark::is_label(name) {
            return visitor.visit_newtype_struct(self);
        }
        let content = self.within(name).ok_or_else(|| self.unsuited(&format!("a `{name}`").as_str()))?;
        visitor.visit_newtype_struct(content)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        let mut items = Items::of(self, &visitor)?;
        let value = visitor.visit_seq(&mut items)?;
        items.finish().map(|()| value)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        if let Value::Map(entries) = self {
            visitor.visit_map(MapReader(entries))
        } else {
            Err(self.unsuited(&visitor))
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misread> {
        let fields = match self {
            Value::Struct(fields) => &fields[..],
            // A unit that has gained fields.
            Value::List(items) if items.is_empty() => &[],
            _ => return Err(self.unsuited(&visitor)),
        };
        visitor.visit_map(Fields(fields))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misread> {
        match self {
            Value::Named(name, content) if !Mark::is_label(name) => visitor.visit_enum(Variant { name, content }),
            _ => Err(self.unsuited(&visitor)),
        }
    }
}
