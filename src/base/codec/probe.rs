//! Finding out whether a type can be sent and stored, before there is a value of it.
//!
//! The type is asked to deserialize itself from made-up samples, enough of them to reach each variant of each enum in it.
//! A type may turn a sample down for reasons of its own. That proves nothing, and the rest of that sample is not tried.

use std::any::type_name;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::de::value::{Error as Stop, U32Deserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Error, Visitor};
use serde::{Deserialize, Serialize};

use super::{CodecError, Data, StableHasher, Value};
use crate::base::mark::Mark;

/// A sample that is deeper or longer is given up.
const MAX_DEPTH: usize = 24;
const MOST_STEPS: usize = 100_000;

/// A hash of a type's fields, variants and kinds of number. It changes when the type's bytes on the wire may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout(u64);

/// What is done with a type's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Usage {
    #[default]
    Sent,
    /// They are also compared as bytes.
    Compared,
}

/// The layout of `T`, or why it cannot work.
pub(crate) fn probe<T: Data>(usage: Usage) -> Result<Layout, String> {
    explore(type_name::<T>(), usage, |sampler| {
        T::deserialize(sampler).map_or(Ok(()), |sample| check_round_trip(&sample))
    })
}

/// A value's bytes on the wire.
type WireBytes = Result<Vec<u8>, CodecError>;

fn check_round_trip<T: Data>(sample: &T) -> Result<(), String> {
    let receive = |sent: &[u8]| super::to_bytes(&super::decode::<T>(sent)?);
    let load = |stored: Value| super::to_bytes(&stored.read::<T>(super::UNCHANGED)?);
    compare_copies(super::to_bytes(sample), Value::of(sample), receive, load)
}

fn compare_copies(
    sent: WireBytes,
    stored: Result<Value, CodecError>,
    receive: fn(&[u8]) -> WireBytes,
    load: fn(Value) -> WireBytes,
) -> Result<(), String> {
    if let Err(error @ (CodecError::Skipped(_) | CodecError::NoLength)) = &stored {
        return Err(error.to_string());
    }
    let (Ok(stored), Ok(sent)) = (stored, sent) else { return Ok(()) };
    let received = match receive(&sent) {
        Ok(received) => received,
        // The game's code never expected a made-up value.
        Err(CodecError::Panicked(_)) => return Ok(()),
        Err(_) => {
            return Err("it does not read back what it writes; the likely cause is `skip_serializing`, \
                 `skip_deserializing`, `skip_serializing_if`, `skip` on a variant, or `tag` on a struct"
                .to_owned());
        }
    };
    let outcome = match load(stored) {
        Ok(loaded) if loaded == received => return Ok(()),
        Ok(_) => "it loads as another value".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(format!(
        "it does not load what it saves ({outcome}); the likely cause is an `alias` that is also the name of another \
         field or variant, a `rename` for one direction, or a `Deserialize` with no `visit_map`"
    ))
}

/// The variant to take of each enum on the way to one that is being tried. Any other takes its first.
type VariantPath = Vec<(&'static str, u32)>;

fn explore(
    root: &'static str,
    usage: Usage,
    try_sample: fn(&mut Sampler) -> Result<(), String>,
) -> Result<Layout, String> {
    let mut layout = StableHasher::default();
    let mut enums = BTreeSet::new();
    let mut plans = vec![VariantPath::new()];
    while let Some(plan) = plans.pop() {
        let mut fills = vec![Fill::Ones];
        while let Some(fill) = fills.pop() {
            let mut sampler = Sampler { fill, usage, plan: plan.clone(), types: vec![root], ..Sampler::default() };
            // The game's code never expected a made-up value, so a panic over one is not its mistake.
            let tried = catch_unwind(AssertUnwindSafe(|| try_sample(&mut sampler))).unwrap_or(Ok(()));
            sampler.flaw.map_or(tried, Err)?;
            layout.word(sampler.trace.finish());
            if fill == Fill::Ones {
                fills.extend((0..=sampler.deepest_level).map(|levels| Fill::Zeros { levels }));
            }
            for (name, variants) in sampler.enums.into_iter().filter(|(name, _)| enums.insert(*name)) {
                plans.extend((1..variants).map(|variant| [&plan[..], &[(name, variant)]].concat()));
            }
        }
    }
    Ok(Layout(layout.finish()))
}

/// What a sample holds. `skip_serializing_if` mostly shows on a zero or an empty value, which may be in a full one.
#[derive(Clone, Copy, Default, PartialEq)]
enum Fill {
    /// Numbers are 1, and options and lists have one item.
    #[default]
    Ones,
    /// Numbers are 0. The outer `levels` of options and lists have one item, and those within them are empty.
    Zeros { levels: usize },
}

#[derive(Default)]
struct Sampler {
    fill: Fill,
    usage: Usage,
    /// How many options and lists are being made, and the most that there have been.
    level: usize,
    deepest_level: usize,
    plan: VariantPath,
    /// The types that are being made, outermost first.
    types: Vec<&'static str>,
    /// The options, lists and enums among those. Only these can lead back to themselves.
    choices: Vec<&'static str>,
    /// The enums that were met, with how many variants each has.
    enums: Vec<(&'static str, u32)>,
    steps: usize,
    /// The count of steps at the last key of a map.
    last_key: Option<usize>,
    trace: StableHasher,
    flaw: Option<String>,
}

impl Sampler {
    fn check_order(&mut self, collection: &str) {
        let name = collection.split('<').next().and_then(|path| path.rsplit("::").next());
        if let (Usage::Compared, Some(name @ ("HashMap" | "HashSet"))) = (self.usage, name) {
            let ordered = name.replace("Hash", "BTree");
            self.flaw =
                Some(format!("each copy of a `{name}` has its own order, so equal states differ; use a `{ordered}`"));
        }
    }

    fn note(&mut self, words: &[&str]) {
        words.iter().for_each(|word| self.trace.word(super::hash(word.as_bytes())));
    }

    fn part<T>(&mut self, make: impl FnOnce(&mut Self) -> Result<T, Stop>) -> Result<T, Stop> {
        self.steps += 1;
        if self.types.len() > MAX_DEPTH || self.steps > MOST_STEPS {
            return Err(Stop::custom("the sample is too large"));
        }
        self.types.push(type_name::<T>());
        let part = make(self)?;
        self.types.pop();
        Ok(part)
    }

    /// `make` is told how many times a `T` is already being made further out.
    fn choice<T>(&mut self, make: impl FnOnce(&mut Self, u32) -> Result<T, Stop>) -> Result<T, Stop> {
        let recursions = self.choices.iter().filter(|outer| **outer == type_name::<T>()).count();
        self.choices.push(type_name::<T>());
        let choice = make(self, recursions as u32)?;
        self.choices.pop();
        Ok(choice)
    }

    /// `make` is told how many items to have. Within itself a collection is empty.
    fn collection<T>(&mut self, make: impl FnOnce(&mut Self, usize) -> Result<T, Stop>) -> Result<T, Stop> {
        let has_item = match self.fill {
            Fill::Ones => true,
            Fill::Zeros { levels } => self.level < levels,
        };
        self.level += 1;
        self.deepest_level = self.deepest_level.max(self.level);
        let made = self.choice(|sampler, recursions| make(sampler, usize::from(has_item && recursions == 0)))?;
        self.level -= 1;
        Ok(made)
    }

    /// Blames the type that is `outwards` steps from the innermost.
    fn refuse(&mut self, outwards: usize, attribute: &str) -> Stop {
        let culprit = self.types.iter().rev().nth(outwards).unwrap_or(&self.types[0]);
        let subject = if *culprit == self.types[0] { "it".to_owned() } else { format!("`{culprit}` in it") };
        self.flaw = Some(format!(
            "{subject} can only be read from a format that names what it holds; the likely cause is `{attribute}`"
        ));
        Stop::custom("it cannot work")
    }
}

macro_rules! numbers {
    ($($method:ident => $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
            self.note(&[stringify!($method)]);
            visitor.$visit((self.fill == Fill::Ones).into())
        }
    )*};
}

macro_rules! constants {
    ($($method:ident => $visit:ident($($full:expr, $empty:expr)?),)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
            self.note(&[stringify!($visit)]);
            visitor.$visit($(if self.fill == Fill::Ones { $full } else { $empty })?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Sampler {
    type Error = Stop;

    numbers! {
        deserialize_bool => visit_bool, deserialize_f32 => visit_f32, deserialize_f64 => visit_f64,
        deserialize_u8 => visit_u8, deserialize_u16 => visit_u16, deserialize_u32 => visit_u32,
        deserialize_u64 => visit_u64, deserialize_u128 => visit_u128,
        deserialize_i8 => visit_i8, deserialize_i16 => visit_i16, deserialize_i32 => visit_i32,
        deserialize_i64 => visit_i64, deserialize_i128 => visit_i128,
    }

    constants! {
        deserialize_unit => visit_unit(),
        deserialize_char => visit_char('1', '0'),
        deserialize_str => visit_borrowed_str("1", ""),
        deserialize_string => visit_borrowed_str("1", ""),
        deserialize_bytes => visit_borrowed_bytes(&[1], &[]),
        deserialize_byte_buf => visit_borrowed_bytes(&[1], &[]),
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        let is_tagged = (&visitor as &dyn de::Expected).to_string().contains("internally tagged");
        Err(self.refuse(0, if is_tagged { "#[serde(tag)]" } else { "#[serde(untagged)]" }))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_any(visitor)
    }

    /// A struct with `flatten` asks for this at a key, and an enum with `tag` and `content` for its tag.
    fn deserialize_identifier<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        let is_key = self.last_key == Some(self.steps);
        Err(self.refuse(1, if is_key { "#[serde(flatten)]" } else { "#[serde(tag)]" }))
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Stop> {
        if Mark::is_label(name) {
            self.note(&[name]);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.note(&["option"]);
        self.collection(|sampler, count| if count == 0 { visitor.visit_none() } else { visitor.visit_some(sampler) })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.note(&["list"]);
        self.check_order(type_name::<V::Value>());
        self.collection(|sampler, left| visitor.visit_seq(SampledParts { left, sampler }))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.note(&["map"]);
        self.check_order(type_name::<V::Value>());
        self.collection(|sampler, left| visitor.visit_map(SampledParts { left, sampler }))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, size: usize, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_seq(SampledParts { left: size, sampler: self })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, size: usize, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_tuple(size, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: &[&str], visitor: V) -> Result<V::Value, Stop> {
        self.note(fields);
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: &[&str], visitor: V) -> Result<V::Value, Stop> {
        self.note(variants);
        let (name, count) = (type_name::<V::Value>(), variants.len() as u32);
        self.enums.push((name, count));
        self.choice(|sampler, recursions| {
            let index = match recursions {
                0 => sampler.plan.iter().find(|(planned, _)| *planned == name).map_or(0, |(_, index)| *index),
                // Within itself it takes each variant in turn, until one ends the recursion.
                _ => (recursions - 1) % count.max(1),
            };
            visitor.visit_enum(SampledVariant { index, sampler })
        })
    }
}

struct SampledParts<'s> {
    left: usize,
    sampler: &'s mut Sampler,
}

impl<'de> de::SeqAccess<'de> for SampledParts<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Stop> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        self.sampler.part(|sampler| seed.deserialize(sampler)).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for SampledParts<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Stop> {
        self.sampler.last_key = (self.left > 0).then_some(self.sampler.steps + 1);
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        self.sampler.part(|sampler| seed.deserialize(sampler))
    }
}

struct SampledVariant<'s> {
    index: u32,
    sampler: &'s mut Sampler,
}

impl<'de> de::EnumAccess<'de> for SampledVariant<'_> {
    type Error = Stop;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Stop> {
        Ok((seed.deserialize(U32Deserializer::new(self.index))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for SampledVariant<'_> {
    type Error = Stop;

    fn unit_variant(self) -> Result<(), Stop> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stop> {
        self.sampler.part(|sampler| seed.deserialize(sampler))
    }

    fn tuple_variant<V: Visitor<'de>>(self, size: usize, visitor: V) -> Result<V::Value, Stop> {
        self.sampler.deserialize_tuple(size, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Result<V::Value, Stop> {
        self.sampler.deserialize_struct("", fields, visitor)
    }
}
