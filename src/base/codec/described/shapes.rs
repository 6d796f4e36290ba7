//! What is known of some types from the values of them that have been written.
//!
//! Each *place* in a type, such as a field, has a list of the *forms* that were met there. A form has places of its own
//! for its parts. A value is then only its numbers, and its choice of form wherever there is more than one. Nothing is
//! asked of a type but that it serializes, so the shapes cannot disagree with what was written.

use std::sync::Arc;

use crate::base::codec::CodecError;

/// The deepest that a value may be. A field and a variant count as a level, so this is above what the wire takes.
pub(crate) const MAX_DEPTH: u32 = 144;
/// The most parts in one value.
const MOST_PARTS: u32 = 1 << 22;
const MOST_PLACES: usize = 1 << 20;
const MOST_FORMS_IN_A_PLACE: usize = 4096;

/// A place at which whole values are written. Values of one type are shortest at a root of their own.
#[derive(Clone, Copy)]
pub(crate) struct Root(pub(super) usize);

impl Root {
    pub(crate) const FIRST: Self = Self(0);
    const COUNT: usize = 16;

    pub(crate) const fn new(number: usize) -> Self {
        assert!(number < Self::COUNT);
        Self(number)
    }
}

/// These are stored by their place in [`Class::ALL`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    None,
    Bool,
    Byte,
    Unsigned,
    Signed,
    F32,
    F64,
    Text,
    Bytes,
    Some,
    List,
    Map,
    Tuple,
    /// Each of its parts is `Named`.
    Struct,
    Named,
}

impl Class {
    const ALL: [Self; 15] = [
        Self::None,
        Self::Bool,
        Self::Byte,
        Self::Unsigned,
        Self::Signed,
        Self::F32,
        Self::F64,
        Self::Text,
        Self::Bytes,
        Self::Some,
        Self::List,
        Self::Map,
        Self::Tuple,
        Self::Struct,
        Self::Named,
    ];

    /// How many places a form of this class has, unless each form says.
    fn places(self) -> Option<usize> {
        match self {
            Self::Tuple | Self::Struct => None,
            Self::Map => Some(2),
            Self::Some | Self::List | Self::Named => Some(1),
            _ => Some(0),
        }
    }
}

pub(super) struct Form {
    pub(super) class: Class,
    /// The count of a tuple's or a struct's parts, and otherwise zero.
    pub(super) size: usize,
    /// It is empty unless the class is `Named`.
    pub(super) name: Arc<str>,
    /// The first of its places. The others follow it.
    pub(super) parts: usize,
}

pub(crate) struct Shapes {
    places: Vec<Vec<Form>>,
    /// The place and the index of each form, in the order in which they were met.
    history: Vec<(usize, usize)>,
}

impl Default for Shapes {
    fn default() -> Self {
        Self { places: std::iter::repeat_with(Vec::new).take(Root::COUNT).collect(), history: Vec::new() }
    }
}

/// How far one value has got towards its limits. Writing and parsing count alike, so what was written can be parsed.
#[derive(Default)]
pub(super) struct Extent {
    parts: u32,
}

impl Extent {
    #[inline]
    pub(super) fn count(&mut self, depth: u32) -> Result<(), CodecError> {
        self.parts += 1;
        if depth > MAX_DEPTH || self.parts > MOST_PARTS { Err(too_extensive()) } else { Ok(()) }
    }
}

#[cold]
fn too_extensive() -> CodecError {
    CodecError::Malformed(format!("it is nested more than {MAX_DEPTH} deep, or has more than {MOST_PARTS} parts"))
}

pub(super) fn garbled() -> CodecError {
    CodecError::Malformed("its bytes do not fit its description".to_owned())
}

impl Shapes {
    /// How many forms there are. Bytes mean the same for as long as this stays the same.
    pub(crate) fn len(&self) -> usize {
        self.history.len()
    }

    /// Writes the choice of a form at `place`, which is added if it is new. Returns the first of that form's places.
    #[inline]
    pub(super) fn choose(
        &mut self,
        place: usize,
        class: Class,
        size: usize,
        name: &str,
        out: &mut Vec<u8>,
    ) -> Result<usize, CodecError> {
        let forms = &self.places[place];
        let is_it =
            |form: &Form| form.class == class && form.size == size && (class != Class::Named || *form.name == *name);
        let Some(index) = forms.iter().position(is_it) else {
            // The value is written again once the shapes are complete, so nothing need be written now.
            return self.add(place, class, size, name);
        };
        if forms.len() > 1 {
            put_number(index as u128, out);
        }
        Ok(forms[index].parts)
    }

    /// Reads what [`choose`](Self::choose) wrote.
    pub(super) fn chosen(&self, place: usize, from: &mut &[u8]) -> Result<&Form, CodecError> {
        let forms = &self.places[place];
        let index = if forms.len() > 1 { take_count(from)? } else { 0 };
        forms.get(index).ok_or_else(garbled)
    }

    #[cold]
    fn add(&mut self, place: usize, class: Class, size: usize, name: &str) -> Result<usize, CodecError> {
        let parts = self.places.len();
        let places = parts.saturating_add(class.places().unwrap_or(size));
        let forms = self.places.get_mut(place).ok_or_else(garbled)?;
        if places > MOST_PLACES || forms.len() == MOST_FORMS_IN_A_PLACE {
            return Err(CodecError::Malformed(format!(
                "its types have more than {MOST_PLACES} fields, or one has more than {MOST_FORMS_IN_A_PLACE} variants"
            )));
        }
        self.history.push((place, forms.len()));
        forms.push(Form { class, size, name: name.into(), parts });
        self.places.resize_with(places, Vec::new);
        Ok(parts)
    }

    /// Writes the forms after the first `known`.
    pub(crate) fn write_since(&self, known: usize, out: &mut Vec<u8>) {
        put_number((self.len() - known) as u128, out);
        for &(place, index) in &self.history[known..] {
            let Form { class, size, name, .. } = &self.places[place][index];
            put_number(place as u128, out);
            out.push(*class as u8);
            if class.places().is_none() {
                put_number(*size as u128, out);
            } else if *class == Class::Named {
                put_bytes(name.as_bytes(), out);
            }
        }
    }

    /// Adds the forms that [`write_since`](Self::write_since) wrote.
    pub(crate) fn extend(&mut self, from: &mut &[u8]) -> Result<(), CodecError> {
        // Each part of a tuple or a struct gets a form, so there are fewer of those than bytes.
        let mut parts_left = from.len();
        for _ in 0..take_count(from)? {
            let place = take_count(from)?;
            let class = *Class::ALL.get(usize::from(take::<1>(from)?[0])).ok_or_else(garbled)?;
            let size = if class.places().is_none() { take_count(from)? } else { 0 };
            let name = if class == Class::Named { take_text(from)? } else { "" };
            parts_left = parts_left.checked_sub(size).ok_or_else(garbled)?;
            self.add(place, class, size, name)?;
        }
        Ok(())
    }
}

/// A number this large is most likely a random id or a seed.
const LEAST_WIDE: u128 = 1 << 42;
/// The bytes that any `u64` fits in.
const WIDE_LENGTH: usize = 10;

/// Seven bits to a byte, lowest first. Wide numbers are all filled up to one length, since a recording can code a value
/// against the last in a few bits only while their lengths are the same.
#[inline]
pub(super) fn put_number(mut number: u128, out: &mut Vec<u8>) {
    let least_end = out.len() + if number >= LEAST_WIDE { WIDE_LENGTH } else { 1 };
    while number >= 0x80 || out.len() + 1 < least_end {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put_number(bytes.len() as u128, out);
    out.extend_from_slice(bytes);
}

pub(super) fn take<const N: usize>(from: &mut &[u8]) -> Result<[u8; N], CodecError> {
    let (bytes, rest) = from.split_first_chunk().ok_or_else(garbled)?;
    *from = rest;
    Ok(*bytes)
}

pub(super) fn take_number(from: &mut &[u8]) -> Result<u128, CodecError> {
    let mut number = 0;
    for shift in (0..u128::BITS).step_by(7) {
        let [byte] = take(from)?;
        number |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(garbled())
}

pub(super) fn take_count(from: &mut &[u8]) -> Result<usize, CodecError> {
    usize::try_from(take_number(from)?).map_err(|_| garbled())
}

pub(super) fn take_bytes<'a>(from: &mut &'a [u8]) -> Result<&'a [u8], CodecError> {
    let length = take_count(from)?;
    from.split_off(..length).ok_or_else(garbled)
}

pub(super) fn take_text<'a>(from: &mut &'a [u8]) -> Result<&'a str, CodecError> {
    std::str::from_utf8(take_bytes(from)?).map_err(|_| garbled())
}
