//! A wrapper around a deserializer that bounds lengths and depth, whatever type is being read.
//!
//! bincode hands a sequence's claimed length straight to the type, which may reserve that much
//! (`SmallVec`) or loop that often (`Vec<()>`).

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{F32Deserializer, U64Deserializer};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use crate::base::mark::Mark;

const MAX_DEPTH: u32 = 64;
/// An element takes a byte or more unless it is empty. This many empty ones are allowed for.
const SPARE_ELEMENTS: usize = 256;

/// Gives what each marked number is to be read as.
pub(crate) type Translation<'a> = &'a dyn Fn(Mark, u64) -> u64;

/// What is done to a value as it is read.
#[derive(Clone, Copy)]
pub(crate) struct Screen<'a> {
    needs_finite: bool,
    translation: Option<Translation<'a>>,
}

impl<'a> Screen<'a> {
    /// For a value that a player chose. Every float in it must be finite.
    pub(crate) fn finite() -> Self {
        Self { needs_finite: true, translation: None }
    }

    /// The same, and its marked numbers are translated.
    pub(crate) fn replacing(translation: Translation<'a>) -> Self {
        Self { needs_finite: true, translation: Some(translation) }
    }

    /// For a value from another match, which may hold any float.
    pub(crate) fn translating(translation: Translation<'a>) -> Self {
        Self { needs_finite: false, translation: Some(translation) }
    }
}

pub(super) struct Limits<'a> {
    elements: Cell<usize>,
    depth: Cell<u32>,
    non_finite: Cell<bool>,
    screen: Option<Screen<'a>>,
}

impl<'a> Limits<'a> {
    pub(super) fn new(input_len: usize, screen: Option<Screen<'a>>) -> Self {
        let elements = Cell::new(input_len + SPARE_ELEMENTS);
        Self { elements, depth: Cell::new(0), non_finite: Cell::new(false), screen }
    }

    pub(super) fn seed<T>(&self) -> Guard<'_, PhantomData<T>> {
        self.wrap(PhantomData)
    }

    pub(super) fn met_non_finite(&self) -> bool {
        self.non_finite.get()
    }

    fn wrap<T>(&self, inner: T) -> Guard<'_, T> {
        Guard { inner, limits: self, claims_length: false }
    }

    fn wrap_collection<T>(&self, inner: T) -> Guard<'_, T> {
        Guard { inner, limits: self, claims_length: true }
    }

    fn nest<T, E: Error>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let depth = self.depth.get();
        if depth == MAX_DEPTH {
            return Err(E::custom(format_args!("values are nested more than {MAX_DEPTH} deep")));
        }
        self.depth.set(depth + 1);
        let result = read();
        self.depth.set(depth);
        result
    }

    fn claim<E: Error>(&self, length: Option<usize>) -> Result<(), E> {
        let left = self.elements.get().checked_sub(length.unwrap_or(0));
        self.elements.set(left.ok_or_else(|| E::custom("a list claims more elements than there are bytes"))?);
        Ok(())
    }

    fn float<E: Error>(&self, value: f64) -> Result<(), E> {
        if self.screen.is_some_and(|screen| screen.needs_finite) && !value.is_finite() {
            self.non_finite.set(true);
            return Err(E::custom("a number is not finite"));
        }
        Ok(())
    }
}

/// Stands in for each of serde's roles, so that nothing is read without passing through it.
pub(super) struct Guard<'a, T> {
    inner: T,
    limits: &'a Limits<'a>,
    claims_length: bool,
}

macro_rules! read_directly {
    ($($method:ident => $inner:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$inner(visitor)
        }
    )*};
}

macro_rules! read_guarded {
    ($($method:ident($($arg:ident: $type:ty),*) => $wrap:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, $($arg: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$method($($arg,)* self.limits.$wrap(visitor))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Guard<'_, D> {
    type Error = D::Error;

    read_directly! {
        deserialize_any => deserialize_any,
        deserialize_bool => deserialize_bool,
        deserialize_i8 => deserialize_i8,
        deserialize_i16 => deserialize_i16,
        deserialize_i32 => deserialize_i32,
        deserialize_i64 => deserialize_i64,
        deserialize_i128 => deserialize_i128,
        deserialize_u8 => deserialize_u8,
        deserialize_u16 => deserialize_u16,
        deserialize_u32 => deserialize_u32,
        deserialize_u64 => deserialize_u64,
        deserialize_u128 => deserialize_u128,
        deserialize_char => deserialize_char,
        deserialize_unit => deserialize_unit,
        deserialize_identifier => deserialize_identifier,
        deserialize_ignored_any => deserialize_ignored_any,
        deserialize_str => deserialize_str,
        deserialize_bytes => deserialize_bytes,
        // The owned forms allocate the claimed length before they check it.
        deserialize_string => deserialize_str,
        deserialize_byte_buf => deserialize_bytes,
    }

    read_guarded! {
        deserialize_f32() => wrap,
        deserialize_f64() => wrap,
        deserialize_option() => wrap,
        deserialize_seq() => wrap_collection,
        deserialize_map() => wrap_collection,
        deserialize_tuple(len: usize) => wrap,
        deserialize_tuple_struct(name: &'static str, len: usize) => wrap,
        deserialize_struct(name: &'static str, fields: &'static [&'static str]) => wrap,
        deserialize_enum(name: &'static str, variants: &'static [&'static str]) => wrap,
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_unit_struct(name, visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, D::Error> {
        match self.limits.screen.and_then(|screen| Some((screen.translation?, Mark::named(name)?))) {
            Some((translate, Mark::Reading)) => {
                let bits = f32::deserialize(self.inner)?.to_bits();
                let value = f32::from_bits(translate(Mark::Reading, bits.into()) as u32);
                self.limits.wrap(visitor).visit_newtype_struct(F32Deserializer::new(value))
            }
            Some((translate, mark)) => {
                visitor.visit_newtype_struct(U64Deserializer::new(translate(mark, u64::deserialize(self.inner)?)))
            }
            None => self.inner.deserialize_newtype_struct(name, self.limits.wrap(visitor)),
        }
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Guard<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_f32<E: Error>(self, value: f32) -> Result<V::Value, E> {
        self.limits.float(value.into())?;
        self.inner.visit_f32(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<V::Value, E> {
        self.limits.float(value)?;
        self.inner.visit_f64(value)
    }

    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.inner.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.limits.nest(|| self.inner.visit_some(self.limits.wrap(inner)))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.limits.nest(|| self.inner.visit_newtype_struct(self.limits.wrap(inner)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<V::Value, A::Error> {
        if self.claims_length {
            self.limits.claim(seq.size_hint())?;
        }
        self.limits.nest(|| self.inner.visit_seq(self.limits.wrap(seq)))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.limits.claim(map.size_hint())?;
        self.limits.nest(|| self.inner.visit_map(self.limits.wrap(map)))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, data: A) -> Result<V::Value, A::Error> {
        self.limits.nest(|| self.inner.visit_enum(self.limits.wrap(data)))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Guard<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(self.limits.wrap(deserializer))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(self.limits.wrap(seed))
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint()
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_key_seed(self.limits.wrap(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(self.limits.wrap(seed))
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Guard<'a, A> {
    type Error = A::Error;
    type Variant = Guard<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self::Variant), A::Error> {
        let (value, variant) = self.inner.variant_seed(seed)?;
        Ok((value, self.limits.wrap(variant)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.newtype_variant_seed(self.limits.wrap(seed))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, A::Error> {
        self.inner.tuple_variant(len, self.limits.wrap(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.inner.struct_variant(fields, self.limits.wrap(visitor))
    }
}
