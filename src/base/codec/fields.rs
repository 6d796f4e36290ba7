//! Naming the first field in which two values differ.

use std::fmt::{self, Debug, Write};

use serde::ser::{self, Serialize, Serializer};

/// The first field in which two values that should be equal are not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The way to it, such as `ships[2].fuel`.
    pub field: String,
    /// Its value as first computed or predicted.
    pub predicted: String,
    /// Its value in the run that was checked against.
    pub actual: String,
}

impl Difference {
    pub(crate) fn new(field: impl Into<String>, predicted: impl fmt::Display, actual: impl fmt::Display) -> Self {
        Self { field: field.into(), predicted: predicted.to_string(), actual: actual.to_string() }
    }

    /// Compares two values in the order in which they are encoded. Paths begin with `root`.
    pub(crate) fn between<T: Serialize + ?Sized>(root: &str, predicted: &T, actual: &T) -> Option<Self> {
        Self::all(root, predicted, actual).next()
    }

    /// Every field that differs, up to the first that changes the shape of the rest.
    pub(crate) fn all<T: Serialize + ?Sized>(
        root: &str,
        predicted: &T,
        actual: &T,
    ) -> impl Iterator<Item = Self> + use<T> {
        let [predicted, actual] = [predicted, actual].map(|value| {
            let mut walk = Walk { path: root.to_owned(), places: Vec::new(), leaves: Vec::new() };
            let _compares_what_came_before_a_failure = value.serialize(&mut walk);
            walk.leaves
        });
        let aligned = predicted.into_iter().zip(actual).take_while(|(a, b)| a.0 == b.0);
        aligned.filter(|(a, b)| a.1 != b.1).map(|(a, b)| Self::new(a.0, a.1, b.1))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} was {}, and should be {}", self.field, self.predicted, self.actual)
    }
}

/// Lists each leaf with its path. Lengths and variants are leaves too, so two lists line up until they differ.
struct Walk {
    path: String,
    /// The next index in each open list.
    places: Vec<usize>,
    leaves: Vec<(String, String)>,
}

type Walked = Result<(), fmt::Error>;

impl Walk {
    fn leaf(&mut self, value: fmt::Arguments<'_>) -> Walked {
        self.leaves.push((self.path.clone(), value.to_string()));
        Ok(())
    }

    fn shown(&mut self, value: impl Debug) -> Walked {
        self.leaf(format_args!("{value:?}"))
    }

    fn open(&mut self, heading: Option<fmt::Arguments<'_>>) -> Result<&mut Self, fmt::Error> {
        self.places.push(0);
        heading.map_or(Ok(()), |heading| self.leaf(heading)).map(|()| self)
    }

    fn within(&mut self, step: fmt::Arguments<'_>, value: &(impl Serialize + ?Sized)) -> Walked {
        let length = self.path.len();
        self.path.write_fmt(step)?;
        value.serialize(&mut *self)?;
        self.path.truncate(length);
        Ok(())
    }

    fn next(&mut self, part: &str, advance: usize, value: &(impl Serialize + ?Sized)) -> Walked {
        let index = self.places.last_mut().map_or(0, |place| std::mem::replace(place, *place + advance));
        self.within(format_args!("[{index}]{part}"), value)
    }

    fn close(&mut self) -> Walked {
        self.places.pop().map(drop).ok_or(fmt::Error)
    }
}

macro_rules! leaves {
    ($($method:ident($type:ty),)*) => {$(
        fn $method(self, value: $type) -> Walked {
            self.shown(value)
        }
    )*};
}

impl Serializer for &mut Walk {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    leaves! {
        serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]),
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64), serialize_i128(i128),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64), serialize_u128(u128),
        serialize_f32(f32), serialize_f64(f64), serialize_unit_struct(&'static str),
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_unit(self) -> Walked {
        Ok(())
    }

    fn serialize_none(self) -> Walked {
        self.leaf(format_args!("None"))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Walked {
        self.serialize_newtype_variant("", 1, "Some", value)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Walked {
        self.leaf(format_args!("{variant}"))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Walked {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, variant: &str, value: &T) -> Walked {
        self.leaf(format_args!("{variant}"))?;
        value.serialize(self)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Self, fmt::Error> {
        self.open(Some(format_args!("{} long", length.unwrap_or(0))))
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Self, fmt::Error> {
        self.serialize_seq(length)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, fmt::Error> {
        self.open(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, fmt::Error> {
        self.open(None)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, fmt::Error> {
        self.open(None)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &str, _: usize) -> Result<Self, fmt::Error> {
        self.open(Some(format_args!("{variant}")))
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &str, _: usize) -> Result<Self, fmt::Error> {
        self.open(Some(format_args!("{variant}")))
    }
}

macro_rules! compounds {
    ($($role:ident { $($method:ident($walk:ident, $($name:ident,)? | $value:ident) => $body:expr),* })*) => {$(
        impl ser::$role for &mut Walk {
            type Ok = ();
            type Error = fmt::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? $value: &T) -> Walked {
                let $walk = self;
                $body
            })*

            fn end(self) -> Walked {
                self.close()
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element(walk, | value) => walk.next("", 1, value) }
    SerializeTuple { serialize_element(walk, | value) => walk.next("", 1, value) }
    SerializeTupleStruct { serialize_field(walk, | value) => walk.next("", 1, value) }
    SerializeTupleVariant { serialize_field(walk, | value) => walk.next("", 1, value) }
    SerializeStruct { serialize_field(walk, name, | value) => walk.within(format_args!(".{name}"), value) }
    SerializeStructVariant { serialize_field(walk, name, | value) => walk.within(format_args!(".{name}"), value) }
    SerializeMap {
        serialize_key(walk, | key) => walk.next(".key", 0, key),
        serialize_value(walk, | value) => walk.next(".value", 1, value)
    }
}
