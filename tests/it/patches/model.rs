//! A type that is chosen while the test runs. It asks of serde just what a derived one would.

use std::cell::RefCell;
use std::fmt;

use precast::Tick;
use serde::de::{self, DeserializeSeed, EnumAccess, IgnoredAny, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde::ser::{SerializeStruct, SerializeStructVariant};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    U8,
    U32,
    I32,
    I64,
    F32,
    F64,
    Text,
    Tick,
}

#[derive(Clone, Debug)]
pub enum Type {
    Scalar(Scalar),
    Option(Box<Type>),
    List(Box<Type>),
    Struct(Vec<Member>),
    /// Each variant's type is a struct.
    Enum(Vec<Member>),
}

/// A field or a variant.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its first name, which says what it means however it is renamed or moved.
    pub meaning: &'static str,
    pub name: &'static str,
    pub has_alias: bool,
    pub has_default: bool,
    pub of: Type,
}

#[derive(Clone, Debug)]
pub enum Value {
    /// Every scalar of these tests is exact as one of these.
    Number(f64),
    /// An option has one item at most.
    Items(Vec<Value>),
    Fields(Vec<Value>),
    Variant(usize, Box<Value>),
}

impl Type {
    pub fn default_value(&self) -> Value {
        match self {
            Self::Scalar(_) => Value::Number(0.0),
            Self::Option(_) | Self::List(_) => Value::Items(Vec::new()),
            Self::Struct(fields) => Value::Fields(fields.iter().map(|field| field.of.default_value()).collect()),
            Self::Enum(variants) => Value::Variant(0, Box::new(variants[0].of.default_value())),
        }
    }
}

thread_local! {
    /// What a [`Model`] is on this thread.
    pub static TYPE: RefCell<Type> = const { RefCell::new(Type::Struct(Vec::new())) };
}

#[derive(Clone, Debug)]
pub struct Model(pub Value);

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        TYPE.with_borrow(|of| Typed(of, &self.0).serialize(serializer))
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        TYPE.with_borrow(|of| of.deserialize(deserializer).map(Self))
    }
}

struct Typed<'a>(&'a Type, &'a Value);

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0, self.1) {
            (Type::Scalar(scalar), &Value::Number(number)) => match scalar {
                Scalar::U8 => serializer.serialize_u8(number as u8),
                Scalar::U32 => serializer.serialize_u32(number as u32),
                Scalar::I32 => serializer.serialize_i32(number as i32),
                Scalar::I64 => serializer.serialize_i64(number as i64),
                Scalar::F32 => serializer.serialize_f32(number as f32),
                Scalar::F64 => serializer.serialize_f64(number),
                Scalar::Text => serializer.serialize_str(&number.to_string()),
                Scalar::Tick => Tick::new(number as u64).serialize(serializer),
            },
            (Type::Option(of), Value::Items(items)) => items.first().map(|item| Typed(of, item)).serialize(serializer),
            (Type::List(of), Value::Items(items)) => serializer.collect_seq(items.iter().map(|item| Typed(of, item))),
            (Type::Struct(fields), Value::Fields(values)) => {
                let mut out = serializer.serialize_struct("Model", fields.len())?;
                for (field, value) in fields.iter().zip(values) {
                    out.serialize_field(field.name, &Typed(&field.of, value))?;
                }
                out.end()
            }
            (Type::Enum(variants), Value::Variant(index, content)) => {
                let variant = &variants[*index];
                let (Type::Struct(fields), Value::Fields(values)) = (&variant.of, &**content) else { unreachable!() };
                let mut out =
                    serializer.serialize_struct_variant("Model", *index as u32, variant.name, fields.len())?;
                for (field, value) in fields.iter().zip(values) {
                    out.serialize_field(field.name, &Typed(&field.of, value))?;
                }
                out.end()
            }
            _ => unreachable!("a value is of its type"),
        }
    }
}

fn names(members: &[Member]) -> &'static [&'static str] {
    members.iter().map(|member| member.name).collect::<Vec<_>>().leak()
}

impl<'de> DeserializeSeed<'de> for &Type {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self {
            Type::Scalar(scalar) => Ok(Value::Number(match scalar {
                Scalar::U8 => u8::deserialize(deserializer)?.into(),
                Scalar::U32 => u32::deserialize(deserializer)?.into(),
                Scalar::I32 => i32::deserialize(deserializer)?.into(),
                Scalar::I64 => i64::deserialize(deserializer)? as f64,
                Scalar::F32 => f32::deserialize(deserializer)?.into(),
                Scalar::F64 => f64::deserialize(deserializer)?,
                Scalar::Text => String::deserialize(deserializer)?.parse().unwrap_or_default(),
                Scalar::Tick => Tick::deserialize(deserializer)?.get() as f64,
            })),
            Type::Option(_) => deserializer.deserialize_option(self),
            Type::List(_) => deserializer.deserialize_seq(self),
            Type::Struct(fields) => deserializer.deserialize_struct("Model", names(fields), self),
            Type::Enum(variants) => deserializer.deserialize_enum("Model", names(variants), self),
        }
    }
}

impl<'de> Visitor<'de> for &Type {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a model")
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Items(Vec::new()))
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let Type::Option(of) = self else { unreachable!() };
        Ok(Value::Items(vec![of.deserialize(deserializer)?]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Value, A::Error> {
        match self {
            Type::List(of) => {
                let items = std::iter::from_fn(|| parts.next_element_seed(&**of).transpose());
                items.collect::<Result<_, _>>().map(Value::Items)
            }
            Type::Struct(fields) => {
                let next = |field: &Member| {
                    parts.next_element_seed(&field.of)?.ok_or_else(|| de::Error::invalid_length(0, &self))
                };
                fields.iter().map(next).collect::<Result<_, _>>().map(Value::Fields)
            }
            _ => unreachable!(),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut stored: A) -> Result<Value, A::Error> {
        let Type::Struct(fields) = self else { unreachable!() };
        let mut values = vec![None; fields.len()];
        while let Some(key) = stored.next_key_seed(Key(fields))? {
            match key {
                Ok(index) => values[index] = Some(stored.next_value_seed(&fields[index].of)?),
                Err(_) => _ = stored.next_value::<IgnoredAny>()?,
            }
        }
        let complete = |(value, field): (Option<Value>, &Member)| {
            let may_be_missing = field.has_default || matches!(field.of, Type::Option(_));
            let value = value.or_else(|| may_be_missing.then(|| field.of.default_value()));
            value.ok_or_else(|| de::Error::missing_field(field.name))
        };
        values.into_iter().zip(fields).map(complete).collect::<Result<_, _>>().map(Value::Fields)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, stored: A) -> Result<Value, A::Error> {
        let Type::Enum(variants) = self else { unreachable!() };
        let (key, content) = stored.variant_seed(Key(variants))?;
        let index = key.map_err(|name| de::Error::unknown_variant(&name, &[]))?;
        let of @ Type::Struct(fields) = &variants[index].of else { unreachable!() };
        Ok(Value::Variant(index, Box::new(content.struct_variant(names(fields), of)?)))
    }
}

/// Finds a member's place. The error is a name that none has.
struct Key<'a>(&'a [Member]);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = Result<usize, String>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = Result<usize, String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_u64<E: de::Error>(self, index: u64) -> Result<Self::Value, E> {
        Ok(Some(index as usize).filter(|index| *index < self.0.len()).ok_or_else(|| index.to_string()))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
        let is_it = |member: &Member| member.name == name || (member.has_alias && member.meaning == name);
        Ok(self.0.iter().position(is_it).ok_or_else(|| name.to_owned()))
    }
}
