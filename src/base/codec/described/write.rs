//! Writing a value's numbers, and learning its shapes on the way.

use serde::ser::{self, Serialize, Serializer};

use super::Value;
use super::shapes::{Class, Extent, Root, Shapes, put_bytes, put_number};
use crate::base::codec::CodecError;
use crate::base::mark::Mark;

type WriteResult = Result<(), CodecError>;

impl Shapes {
    /// Replaces `out` with the values that `values` writes. They are parsed with the shapes as they are afterwards.
    #[inline]
    pub(crate) fn write(
        &mut self,
        out: &mut Vec<u8>,
        mut values: impl FnMut(&mut ValueWriter<'_>) -> WriteResult,
    ) -> WriteResult {
        // A new form changes how the choices before it are written, so it takes a pass that meets none.
        loop {
            let known = self.len();
            out.clear();
            values(&mut ValueWriter { shapes: self, out, extent: Extent::default() })?;
            if self.len() == known {
                return Ok(());
            }
        }
    }
}

pub(crate) struct ValueWriter<'a> {
    shapes: &'a mut Shapes,
    out: &'a mut Vec<u8>,
    extent: Extent,
}

impl<'a> ValueWriter<'a> {
    #[inline]
    pub(crate) fn typed<T: Serialize + ?Sized>(&mut self, root: Root, value: &T) -> WriteResult {
        value.serialize(self.start(root))
    }

    pub(crate) fn value(&mut self, root: Root, value: &Value) -> WriteResult {
        self.start(root).value(value)
    }

    #[inline]
    fn start(&mut self, root: Root) -> Cursor<'_, 'a> {
        self.extent = Extent::default();
        Cursor { writer: self, place: root.0, depth: 0 }
    }
}

/// Where the next value goes.
struct Cursor<'w, 'a> {
    writer: &'w mut ValueWriter<'a>,
    place: usize,
    depth: u32,
}

impl<'w, 'a> Cursor<'w, 'a> {
    /// Chooses a form here, and moves to its first part.
    #[inline]
    fn enter(self, class: Class, size: usize, name: &str) -> Result<Self, CodecError> {
        let Self { writer, place, depth } = self;
        writer.extent.count(depth)?;
        let place = writer.shapes.choose(place, class, size, name, writer.out)?;
        Ok(Self { writer, place, depth: depth + 1 })
    }

    #[inline]
    fn leaf(self, class: Class, put: impl FnOnce(&mut Vec<u8>)) -> WriteResult {
        put(self.enter(class, 0, "")?.writer.out);
        Ok(())
    }

    #[inline]
    fn named(self, name: &str) -> Result<Self, CodecError> {
        self.enter(Class::Named, 0, name)
    }

    #[inline]
    fn fixed(self, class: Class, size: usize) -> Result<PartsWriter<'w, 'a>, CodecError> {
        Ok(PartsWriter { next: self.enter(class, size, "")?, left: size })
    }

    fn counted(self, class: Class, length: Option<usize>) -> Result<PartsWriter<'w, 'a>, CodecError> {
        let length = length.ok_or(CodecError::NoLength)?;
        let next = self.enter(class, 0, "")?;
        put_number(length as u128, next.writer.out);
        Ok(PartsWriter { next, left: length })
    }

    /// A tree has no types, so each part takes the narrowest form that holds it.
    fn value(self, value: &Value) -> WriteResult {
        match value {
            Value::None => self.serialize_none(),
            Value::Bool(flag) => self.serialize_bool(*flag),
            Value::Unsigned(number) => self.serialize_u128(*number),
            Value::Negative(number) => self.serialize_i128(*number),
            Value::Float(number) if f64::from(*number as f32) == *number => self.serialize_f32(*number as f32),
            Value::Float(number) => self.serialize_f64(*number),
            Value::Text(text) => self.serialize_str(text),
            Value::Bytes(bytes) => self.serialize_bytes(bytes),
            Value::Named(name, content) => self.named(name)?.value(content),
            Value::List(items) => {
                let mut parts = self.counted(Class::List, Some(items.len()))?;
                items.iter().try_for_each(|item| parts.item(|at| at.value(item)))
            }
            Value::Map(entries) => {
                let mut parts = self.counted(Class::Map, Some(entries.len()))?;
                entries.iter().try_for_each(|(key, value)| {
                    parts.item(|at| at.value(key))?;
                    parts.at(1).value(value)
                })
            }
            Value::Struct(fields) => {
                let mut parts = self.fixed(Class::Struct, fields.len())?;
                fields.iter().try_for_each(|(name, field)| parts.field()?.named(name)?.value(field))
            }
        }
    }
}

struct PartsWriter<'w, 'a> {
    next: Cursor<'w, 'a>,
    left: usize,
}

fn miscounted() -> CodecError {
    CodecError::Malformed("a list or a struct has another length than it gave".to_owned())
}

impl<'a> PartsWriter<'_, 'a> {
    #[inline]
    fn at(&mut self, offset: usize) -> Cursor<'_, 'a> {
        Cursor { writer: self.next.writer, place: self.next.place + offset, depth: self.next.depth }
    }

    /// The next part of a tuple or a struct.
    #[inline]
    fn field(&mut self) -> Result<Cursor<'_, 'a>, CodecError> {
        self.left = self.left.checked_sub(1).ok_or_else(miscounted)?;
        let place = self.next.place;
        self.next.place += 1;
        Ok(Cursor { writer: self.next.writer, place, depth: self.next.depth })
    }

    /// The next item of a list, or key of a map. It takes at least a byte, which ties a list's length to its bytes.
    #[inline]
    fn item(&mut self, write: impl FnOnce(Cursor<'_, 'a>) -> WriteResult) -> WriteResult {
        self.left = self.left.checked_sub(1).ok_or_else(miscounted)?;
        let start = self.next.writer.out.len();
        write(self.at(0))?;
        if self.next.writer.out.len() == start {
            self.next.writer.out.push(0);
        }
        Ok(())
    }

    #[inline]
    fn finish(self) -> WriteResult {
        if self.left == 0 { Ok(()) } else { Err(miscounted()) }
    }
}

macro_rules! widen {
    ($($method:ident($type:ty) => $wide:ident,)*) => {$(
        #[inline]
        fn $method(self, number: $type) -> WriteResult {
            self.$wide(number.into())
        }
    )*};
}

impl<'w, 'a> Serializer for Cursor<'w, 'a> {
    type Ok = ();
    type Error = CodecError;
    type SerializeSeq = PartsWriter<'w, 'a>;
    type SerializeTuple = PartsWriter<'w, 'a>;
    type SerializeTupleStruct = PartsWriter<'w, 'a>;
    type SerializeTupleVariant = PartsWriter<'w, 'a>;
    type SerializeMap = PartsWriter<'w, 'a>;
    type SerializeStruct = PartsWriter<'w, 'a>;
    type SerializeStructVariant = PartsWriter<'w, 'a>;

    widen! {
        serialize_u16(u16) => serialize_u128,
        serialize_u32(u32) => serialize_u128,
        serialize_u64(u64) => serialize_u128,
        serialize_i8(i8) => serialize_i128,
        serialize_i16(i16) => serialize_i128,
        serialize_i32(i32) => serialize_i128,
        serialize_i64(i64) => serialize_i128,
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    #[inline]
    fn serialize_bool(self, flag: bool) -> WriteResult {
        self.leaf(Class::Bool, |out| out.push(flag.into()))
    }

    #[inline]
    fn serialize_u8(self, byte: u8) -> WriteResult {
        self.leaf(Class::Byte, |out| out.push(byte))
    }

    #[inline]
    fn serialize_u128(self, number: u128) -> WriteResult {
        self.leaf(Class::Unsigned, |out| put_number(number, out))
    }

    /// The sign goes in the lowest bit.
    #[inline]
    fn serialize_i128(self, number: i128) -> WriteResult {
        self.leaf(Class::Signed, |out| put_number(((number << 1) ^ (number >> 127)).cast_unsigned(), out))
    }

    #[inline]
    fn serialize_f32(self, number: f32) -> WriteResult {
        self.leaf(Class::F32, |out| out.extend_from_slice(&number.to_le_bytes()))
    }

    #[inline]
    fn serialize_f64(self, number: f64) -> WriteResult {
        self.leaf(Class::F64, |out| out.extend_from_slice(&number.to_le_bytes()))
    }

    fn serialize_char(self, letter: char) -> WriteResult {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> WriteResult {
        self.leaf(Class::Text, |out| put_bytes(text.as_bytes(), out))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> WriteResult {
        self.leaf(Class::Bytes, |out| put_bytes(bytes, out))
    }

    fn serialize_none(self) -> WriteResult {
        self.leaf(Class::None, |_| {})
    }

    fn serialize_some<T: Serialize + ?Sized>(self, content: &T) -> WriteResult {
        content.serialize(self.enter(Class::Some, 0, "")?)
    }

    fn serialize_unit(self) -> WriteResult {
        self.fixed(Class::Tuple, 0)?.finish()
    }

    fn serialize_unit_struct(self, _: &str) -> WriteResult {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> WriteResult {
        self.named(variant)?.serialize_unit()
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, content: &T) -> WriteResult {
        content.serialize(if Mark::is_label(name) { self.named(name)? } else { self })
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        content: &T,
    ) -> WriteResult {
        content.serialize(self.named(variant)?)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<PartsWriter<'w, 'a>, CodecError> {
        self.counted(Class::List, length)
    }

    fn serialize_map(self, length: Option<usize>) -> Result<PartsWriter<'w, 'a>, CodecError> {
        self.counted(Class::Map, length)
    }

    #[inline]
    fn serialize_tuple(self, size: usize) -> Result<PartsWriter<'w, 'a>, CodecError> {
        self.fixed(Class::Tuple, size)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &str, size: usize) -> Result<PartsWriter<'w, 'a>, CodecError> {
        self.fixed(Class::Tuple, size)
    }

    #[inline]
    fn serialize_struct(self, _: &str, size: usize) -> Result<PartsWriter<'w, 'a>, CodecError> {
        self.fixed(Class::Struct, size)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        size: usize,
    ) -> Result<PartsWriter<'w, 'a>, CodecError> {
        self.named(variant)?.fixed(Class::Tuple, size)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        size: usize,
    ) -> Result<PartsWriter<'w, 'a>, CodecError> {
        self.named(variant)?.fixed(Class::Struct, size)
    }
}

macro_rules! compounds {
    ($($role:ident { $($methods:item)* })*) => {$(
        impl ser::$role for PartsWriter<'_, '_> {
            type Ok = ();
            type Error = CodecError;

            $(#[inline] $methods)*

            #[inline]
            fn end(self) -> WriteResult {
                self.finish()
            }
        }
    )*};
}

compounds! {
    SerializeSeq {
        fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> WriteResult {
            self.item(|at| item.serialize(at))
        }
    }
    SerializeMap {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> WriteResult {
            self.item(|at| key.serialize(at))
        }
        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> WriteResult {
            value.serialize(self.at(1))
        }
    }
    SerializeTuple {
        fn serialize_element<T: Serialize + ?Sized>(&mut self, part: &T) -> WriteResult {
            part.serialize(self.field()?)
        }
    }
    SerializeTupleStruct {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, part: &T) -> WriteResult {
            part.serialize(self.field()?)
        }
    }
    SerializeTupleVariant {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, part: &T) -> WriteResult {
            part.serialize(self.field()?)
        }
    }
    SerializeStruct {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, field: &T) -> WriteResult {
            field.serialize(self.field()?.named(name)?)
        }
        fn skip_field(&mut self, name: &'static str) -> WriteResult {
            Err(CodecError::Skipped(name.to_owned()))
        }
    }
    SerializeStructVariant {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, field: &T) -> WriteResult {
            field.serialize(self.field()?.named(name)?)
        }
        fn skip_field(&mut self, name: &'static str) -> WriteResult {
            Err(CodecError::Skipped(name.to_owned()))
        }
    }
}
