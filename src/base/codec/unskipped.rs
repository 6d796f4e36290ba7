//! A wrapper around a serializer that refuses to skip a field.
//!
//! bincode leaves a skipped field out in silence, and its reader then takes the next field's bytes for it.

use serde::ser::{self, Error, Serialize, Serializer};

use super::CodecError;

/// Stands in for the value, the serializer and each of its compounds, so that nothing is written without passing it.
pub(super) struct Unskipped<T>(pub(super) T);

impl<T: Serialize + ?Sized> Serialize for Unskipped<&T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Unskipped(serializer))
    }
}

macro_rules! leaves {
    ($($method:ident($($arg:ident: $type:ty),*),)*) => {$(
        #[inline]
        fn $method(self, $($arg: $type),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($arg),*)
        }
    )*};
}

macro_rules! wrappers {
    ($($method:ident($($arg:ident: $type:ty),*),)*) => {$(
        #[inline]
        fn $method<T: Serialize + ?Sized>(self, $($arg: $type,)* value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($arg,)* &Unskipped(value))
        }
    )*};
}

macro_rules! openers {
    ($($method:ident($($arg:ident: $type:ty),*) -> $compound:ident,)*) => {$(
        type $compound = Unskipped<S::$compound>;

        #[inline]
        fn $method(self, $($arg: $type),*) -> Result<Self::$compound, S::Error> {
            self.0.$method($($arg),*).map(Unskipped)
        }
    )*};
}

type Name = &'static str;

impl<S: Serializer> Serializer for Unskipped<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    leaves! {
        serialize_bool(value: bool), serialize_char(value: char), serialize_str(value: &str),
        serialize_i8(value: i8), serialize_i16(value: i16), serialize_i32(value: i32), serialize_i64(value: i64),
        serialize_u8(value: u8), serialize_u16(value: u16), serialize_u32(value: u32), serialize_u64(value: u64),
        serialize_i128(value: i128), serialize_u128(value: u128), serialize_f32(value: f32), serialize_f64(value: f64),
        serialize_bytes(value: &[u8]), serialize_none(), serialize_unit(), serialize_unit_struct(name: Name),
        serialize_unit_variant(name: Name, index: u32, variant: Name),
    }

    wrappers! {
        serialize_some(),
        serialize_newtype_struct(name: Name),
        serialize_newtype_variant(name: Name, index: u32, variant: Name),
    }

    openers! {
        serialize_seq(length: Option<usize>) -> SerializeSeq,
        serialize_map(length: Option<usize>) -> SerializeMap,
        serialize_tuple(size: usize) -> SerializeTuple,
        serialize_tuple_struct(name: Name, size: usize) -> SerializeTupleStruct,
        serialize_struct(name: Name, size: usize) -> SerializeStruct,
        serialize_tuple_variant(name: Name, index: u32, variant: Name, size: usize) -> SerializeTupleVariant,
        serialize_struct_variant(name: Name, index: u32, variant: Name, size: usize) -> SerializeStructVariant,
    }

    #[inline]
    fn is_human_readable(&self) -> bool {
        self.0.is_human_readable()
    }
}

macro_rules! compounds {
    ($($role:ident { $($method:ident($($name:ident)?)),* $(; $skip:ident)? })*) => {$(
        impl<C: ser::$role> ser::$role for Unskipped<C> {
            type Ok = C::Ok;
            type Error = C::Error;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: Name,)? value: &T) -> Result<(), C::Error> {
                self.0.$method($($name,)? &Unskipped(value))
            })*

            $(fn $skip(&mut self, name: Name) -> Result<(), C::Error> {
                Err(C::Error::custom(CodecError::Skipped(name.to_owned())))
            })?

            #[inline]
            fn end(self) -> Result<C::Ok, C::Error> {
                self.0.end()
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeStruct { serialize_field(name); skip_field }
    SerializeStructVariant { serialize_field(name); skip_field }
}
