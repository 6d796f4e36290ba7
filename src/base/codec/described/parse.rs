//! Making a tree of a value's numbers and its shapes.

use super::Value;
use super::shapes::{Class, Extent, Root, Shapes, garbled, take, take_bytes, take_count, take_number, take_text};
use crate::base::codec::CodecError;

impl Shapes {
    /// Takes one value off the start of `from`.
    pub(crate) fn parse(&self, root: Root, from: &mut &[u8]) -> Result<Value, CodecError> {
        Parser { shapes: self, from, extent: Extent::default() }.value(root.0, 0)
    }
}

struct Parser<'p, 'b> {
    shapes: &'p Shapes,
    from: &'p mut &'b [u8],
    extent: Extent,
}

impl Parser<'_, '_> {
    fn value(&mut self, place: usize, depth: u32) -> Result<Value, CodecError> {
        self.extent.count(depth)?;
        let form = self.shapes.chosen(place, self.from)?;
        let (first, depth) = (form.parts, depth + 1);
        Ok(match form.class {
            Class::None => Value::None,
            Class::Bool => Value::Bool(take(self.from)? != [0]),
            Class::Byte => Value::Unsigned(u8::from_le_bytes(take(self.from)?).into()),
            Class::Unsigned => Value::Unsigned(take_number(self.from)?),
            Class::Signed => {
                let bits = take_number(self.from)?;
                Value::signed((bits >> 1).cast_signed() ^ -(bits & 1).cast_signed())
            }
            Class::F32 => Value::Float(f32::from_le_bytes(take(self.from)?).into()),
            Class::F64 => Value::Float(f64::from_le_bytes(take(self.from)?)),
            Class::Text => Value::Text(take_text(self.from)?.to_owned()),
            Class::Bytes => Value::Bytes(take_bytes(self.from)?.to_vec()),
            Class::Some => Value::some(self.value(first, depth)?),
            Class::Named => Value::Named(form.name.clone(), Box::new(self.value(first, depth)?)),
            Class::Tuple => Value::List(self.each(form.size, |parser, at| parser.value(first + at, depth))?),
            Class::Struct => Value::Struct(self.each(form.size, |parser, at| parser.field(first + at, depth))?),
            Class::List => {
                let length = take_count(self.from)?;
                Value::List(self.each(length, |parser, _| parser.item(first, depth))?)
            }
            Class::Map => {
                let length = take_count(self.from)?;
                let entry = |parser: &mut Self, _| Ok((parser.item(first, depth)?, parser.value(first + 1, depth)?));
                Value::Map(self.each(length, entry)?)
            }
        })
    }

    fn each<T>(
        &mut self,
        count: usize,
        mut parse: impl FnMut(&mut Self, usize) -> Result<T, CodecError>,
    ) -> Result<Vec<T>, CodecError> {
        // The count is only a claim.
        let mut parts = Vec::with_capacity(count.min(64));
        for at in 0..count {
            parts.push(parse(self, at)?);
        }
        Ok(parts)
    }

    fn field(&mut self, place: usize, depth: u32) -> Result<(std::sync::Arc<str>, Value), CodecError> {
        self.extent.count(depth)?;
        let form = self.shapes.chosen(place, self.from)?;
        if form.class != Class::Named {
            return Err(garbled());
        }
        Ok((form.name.clone(), self.value(form.parts, depth + 1)?))
    }

    /// An item that has no bytes of its own is followed by one.
    fn item(&mut self, place: usize, depth: u32) -> Result<Value, CodecError> {
        let before = self.from.len();
        let item = self.value(place, depth)?;
        if self.from.len() == before {
            take::<1>(self.from)?;
        }
        Ok(item)
    }
}
