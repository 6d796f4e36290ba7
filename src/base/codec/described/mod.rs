//! Values that say what they are, and so can be read into a type that has changed since they were written.
//!
//! A [`Value`] is a tree with the names of its fields and variants. [`Shapes`] keeps those names apart from the numbers,
//! so that many values can share them. What both write is stored data.

mod entries;
mod json;
mod parse;
mod read;
mod shapes;
mod write;

use std::sync::Arc;

use serde::Serialize;

pub(crate) use shapes::{MAX_DEPTH, Root, Shapes};
pub(crate) use write::ValueWriter;

use super::{CodecError, Translation};
use crate::base::mark::Mark;

/// Wraps the content of a `Some` that would otherwise be taken for a `None`.
const SOME: &str = "precast.Some";
/// Wraps the wire's bytes for a value whose names were never written down.
const POSITIONAL: &str = "precast.Positional";
/// The same, for bytes that come from a file of format 1. Grant data of no stated type can stay so in later files.
const OF_FORMAT_1: &str = "precast.Format1";

/// Any serde value. A newtype is its content, unless it is one of the library's own, which have labels.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    /// A `Some` is its content, so a field can become optional.
    None,
    Bool(bool),
    Unsigned(u128),
    /// It is below zero.
    Negative(i128),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    /// A sequence or a tuple. A unit is an empty one.
    List(Vec<Self>),
    Map(Vec<(Self, Self)>),
    Struct(Vec<(Arc<str>, Self)>),
    /// A variant, or a value with a label.
    Named(Arc<str>, Box<Self>),
}

impl Value {
    pub(crate) const UNIT: Self = Self::List(Vec::new());

    pub(crate) fn of<T: Serialize + ?Sized>(value: &T) -> Result<Self, CodecError> {
        Shapes::default().describe(value)
    }

    pub(crate) fn named(name: &str, content: Self) -> Self {
        Self::Named(name.into(), Box::new(content))
    }

    pub(crate) fn signed(number: i128) -> Self {
        u128::try_from(number).map_or(Self::Negative(number), Self::Unsigned)
    }

    pub(crate) fn some(content: Self) -> Self {
        if content == Self::None || content.within(SOME).is_some() { Self::named(SOME, content) } else { content }
    }

    pub(crate) fn into_option(self) -> Option<Self> {
        match self {
            Self::None => None,
            Self::Named(name, content) if &*name == SOME => Some(*content),
            other => Some(other),
        }
    }

    /// A value that is read by the order of its fields, as on the wire.
    pub(crate) fn positional(bytes: &[u8]) -> Self {
        Self::named(POSITIONAL, Self::Bytes(bytes.to_vec()))
    }

    /// A positional value that is of version 0 of the game, whatever file it is in.
    pub(crate) fn of_format_1(bytes: &[u8]) -> Self {
        Self::named(OF_FORMAT_1, Self::Bytes(bytes.to_vec()))
    }

    pub(crate) fn is_of_format_1(&self) -> bool {
        self.within(OF_FORMAT_1).is_some()
    }

    pub(crate) fn as_positional(&self) -> Option<&[u8]> {
        let content = self.within(POSITIONAL).or_else(|| self.within(OF_FORMAT_1))?;
        if let Self::Bytes(bytes) = content { Some(bytes) } else { None }
    }

    /// Its content, if it has this name.
    pub(crate) fn within(&self, wanted: &str) -> Option<&Self> {
        match self {
            Self::Named(name, content) if &**name == wanted => Some(content),
            _ => None,
        }
    }

    /// Translates each marked number in it.
    pub(crate) fn translate(&mut self, translation: Translation<'_>) {
        match self {
            Self::List(items) => items.iter_mut().for_each(|item| item.translate(translation)),
            Self::Struct(fields) => fields.iter_mut().for_each(|(_, field)| field.translate(translation)),
            Self::Map(entries) => {
                for (key, value) in entries {
                    key.translate(translation);
                    value.translate(translation);
                }
            }
            Self::Named(name, content) => match (Mark::named(name), &mut **content) {
                (Some(mark), Self::Unsigned(number)) => {
                    *number = u64::try_from(*number).map_or(*number, |old| translation(mark, old).into());
                }
                (_, content) => content.translate(translation),
            },
            _ => {}
        }
    }

    /// Takes out the field at the end of `path`, which names the fields and variants on the way. It goes from every
    /// item of a list, and from every value of a map.
    pub(crate) fn drop_field(&mut self, path: &[String]) {
        let Some((step, rest)) = path.split_first() else { return };
        match self {
            Self::Struct(fields) if rest.is_empty() => fields.retain(|(name, _)| **name != **step),
            Self::Struct(fields) => {
                fields.iter_mut().filter(|(name, _)| **name == **step).for_each(|(_, field)| field.drop_field(rest));
            }
            Self::Named(name, content) if **name == **step => content.drop_field(rest),
            Self::List(items) => items.iter_mut().for_each(|item| item.drop_field(path)),
            Self::Map(entries) => entries.iter_mut().for_each(|(_, value)| value.drop_field(path)),
            _ => {}
        }
    }

    /// Bytes that hold both its shapes and its numbers. Equal values give equal bytes.
    pub(crate) fn pack(&self) -> Result<Vec<u8>, CodecError> {
        let mut shapes = Shapes::default();
        let mut numbers = Vec::new();
        shapes.write(&mut numbers, |writer| writer.value(Root::FIRST, self))?;
        let mut packed = Vec::new();
        shapes.write_since(0, &mut packed);
        packed.extend(numbers);
        Ok(packed)
    }

    pub(crate) fn unpack(mut packed: &[u8]) -> Result<Self, CodecError> {
        let mut shapes = Shapes::default();
        shapes.extend(&mut packed)?;
        shapes.parse(Root::FIRST, &mut packed)
    }
}

impl Shapes {
    /// `value` as a tree. It is quicker when these shapes have met its like before.
    pub(crate) fn describe<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<Value, CodecError> {
        let mut bytes = Vec::new();
        self.write(&mut bytes, |writer| writer.typed(Root::FIRST, value))?;
        self.parse(Root::FIRST, &mut &bytes[..])
    }
}
