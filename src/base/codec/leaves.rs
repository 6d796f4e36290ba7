//! Finding the floats and the library's labelled types inside any value, and changing them there.

use std::cell::RefCell;
use std::io;

use serde::ser::{self, Serialize, Serializer};
use smallvec::SmallVec;

use super::{CodecError, Data, StableHasher};
use crate::base::mark::Mark;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LeafKind {
    F32,
    F64,
    Labelled(&'static str),
}

/// Where a leaf is in its value. Two values have it in common if they have the same variants, lengths and keys on
/// the way there.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LeafPath(StableHasher);

impl LeafPath {
    fn then(mut self, step: u64) -> Self {
        // A step of zero must lead somewhere too.
        self.0.word(!step);
        self
    }
}

#[derive(Clone, Copy)]
struct Leaf {
    path: LeafPath,
    kind: LeafKind,
    offset: usize,
}

/// A value's bytes, and where its leaves are among them.
#[derive(Default)]
pub(crate) struct Leaves {
    bytes: SmallVec<[u8; 128]>,
    /// In order of path.
    leaves: SmallVec<[Leaf; 16]>,
}

impl Leaves {
    pub(crate) fn of(value: &impl Serialize) -> Result<Self, CodecError> {
        let found = RefCell::default();
        super::encode(&Noting { inner: value, path: LeafPath::default(), next: 0, found: &found }, &mut Tape(&found))?;
        let mut found: Self = found.into_inner();
        found.leaves.sort_unstable_by_key(|leaf| leaf.path);
        Ok(found)
    }

    /// The bytes from the leaf at `path` on.
    pub(crate) fn find(&self, path: LeafPath) -> Option<&[u8]> {
        let place = self.leaves.binary_search_by_key(&path, |leaf| leaf.path).ok()?;
        Some(&self.bytes[self.leaves[place].offset..])
    }

    /// Gives `change` the bytes from each leaf on, of which it may replace that leaf's own. Returns the value that they
    /// then are, if that is another.
    pub(crate) fn rewrite<T: Data>(&mut self, mut change: impl FnMut(LeafPath, LeafKind, &mut [u8])) -> Option<T> {
        let before = self.bytes.clone();
        for leaf in &self.leaves {
            change(leaf.path, leaf.kind, &mut self.bytes[leaf.offset..]);
        }
        (before != self.bytes).then(|| super::decode(&self.bytes).ok()).flatten()
    }
}

struct Tape<'a>(&'a RefCell<Leaves>);

impl io::Write for Tape<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().bytes.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Stands in for the value, the serializer and each of its compounds.
struct Noting<'a, T> {
    inner: T,
    path: LeafPath,
    /// In a compound, the step to its next part.
    next: u64,
    found: &'a RefCell<Leaves>,
}

impl<'a, T> Noting<'a, T> {
    fn part<U>(&self, step: u64, inner: U) -> Noting<'a, U> {
        Noting { inner, path: self.path.then(step), next: 0, found: self.found }
    }

    fn note(&self, kind: LeafKind) {
        let found = &mut *self.found.borrow_mut();
        found.leaves.push(Leaf { path: self.path, kind, offset: found.bytes.len() });
    }
}

impl<T: Serialize + ?Sized> Serialize for Noting<'_, &T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(self.part(0, serializer))
    }
}

macro_rules! unnoted {
    ($($method:ident($($arg:ident: $type:ty),*),)*) => {$(
        fn $method(self, $($arg: $type),*) -> Result<S::Ok, S::Error> {
            self.inner.$method($($arg),*)
        }
    )*};
}

macro_rules! openers {
    ($($method:ident($($arg:ident: $type:ty),*) -> $compound:ident by $step:expr,)*) => {$(
        type $compound = Noting<'a, S::$compound>;

        fn $method(self, $($arg: $type),*) -> Result<Self::$compound, S::Error> {
            let Self { inner, path, found, .. } = self;
            Ok(Noting { inner: inner.$method($($arg),*)?, path: path.then($step), next: 0, found })
        }
    )*};
}

type Name = &'static str;

impl<'a, S: Serializer> Serializer for Noting<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    unnoted! {
        serialize_unit(), serialize_unit_struct(name: Name), serialize_unit_variant(name: Name, index: u32, variant: Name),
        serialize_none(), serialize_bool(flag: bool), serialize_char(letter: char), serialize_str(text: &str),
        serialize_bytes(bytes: &[u8]), serialize_u8(number: u8), serialize_i8(number: i8), serialize_u16(number: u16),
        serialize_i16(number: i16), serialize_u32(number: u32), serialize_i32(number: i32), serialize_u64(number: u64),
        serialize_i64(number: i64), serialize_u128(number: u128), serialize_i128(number: i128),
    }

    openers! {
        serialize_seq(length: Option<usize>) -> SerializeSeq by length.unwrap_or(0) as u64,
        serialize_map(length: Option<usize>) -> SerializeMap by 0,
        serialize_tuple(size: usize) -> SerializeTuple by 0,
        serialize_tuple_struct(name: Name, size: usize) -> SerializeTupleStruct by 0,
        serialize_struct(name: Name, size: usize) -> SerializeStruct by 0,
        serialize_tuple_variant(name: Name, index: u32, variant: Name, size: usize) -> SerializeTupleVariant by index.into(),
        serialize_struct_variant(name: Name, index: u32, variant: Name, size: usize) -> SerializeStructVariant by index.into(),
    }

    fn serialize_f32(self, number: f32) -> Result<S::Ok, S::Error> {
        self.note(LeafKind::F32);
        self.inner.serialize_f32(number)
    }

    fn serialize_f64(self, number: f64) -> Result<S::Ok, S::Error> {
        self.note(LeafKind::F64);
        self.inner.serialize_f64(number)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        let value = self.part(0, value);
        self.inner.serialize_some(&value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: Name, value: &T) -> Result<S::Ok, S::Error> {
        if Mark::is_label(name) {
            self.note(LeafKind::Labelled(name));
        }
        let value = self.part(0, value);
        self.inner.serialize_newtype_struct(name, &value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: Name,
        index: u32,
        variant: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        let value = self.part(index.into(), value);
        self.inner.serialize_newtype_variant(name, index, variant, &value)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compounds {
    ($($role:ident::$method:ident($($name:ident)?),)*) => {$(
        impl<C: ser::$role> ser::$role for Noting<'_, C> {
            type Ok = C::Ok;
            type Error = C::Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: Name,)? value: &T) -> Result<(), C::Error> {
                let value = self.part(self.next, value);
                self.next += 1;
                self.inner.$method($($name,)? &value)
            }

            fn end(self) -> Result<C::Ok, C::Error> {
                self.inner.end()
            }
        }
    )*};
}

compounds! {
    SerializeSeq::serialize_element(),
    SerializeTuple::serialize_element(),
    SerializeTupleStruct::serialize_field(),
    SerializeTupleVariant::serialize_field(),
    SerializeStruct::serialize_field(name),
    SerializeStructVariant::serialize_field(name),
}

/// A value's path goes by its key, and a key has no leaves.
impl<C: ser::SerializeMap> ser::SerializeMap for Noting<'_, C> {
    type Ok = C::Ok;
    type Error = C::Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), C::Error> {
        let start = self.found.borrow().bytes.len();
        self.inner.serialize_key(key)?;
        self.next = super::hash(&self.found.borrow().bytes[start..]);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), C::Error> {
        let value = self.part(self.next, value);
        self.inner.serialize_value(&value)
    }

    fn end(self) -> Result<C::Ok, C::Error> {
        self.inner.end()
    }
}
