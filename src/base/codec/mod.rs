//! Values to bytes and back. This is the one module that names bincode.
//!
//! Equal values give equal bytes, since states are compared as bytes. Every decode passes the guard.

mod described;
mod error;
mod fields;
mod guard;
mod hasher;
mod leaves;
mod payload;
mod probe;
mod sampled;
mod scatter;
mod unskipped;
mod value_type;

use bincode::config::{self, Configuration, Limit, LittleEndian, Varint};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub(crate) use described::{MAX_DEPTH, Root, Shapes, Value, ValueWriter};
pub(crate) use error::CodecError;
pub use fields::Difference;
pub(crate) use guard::{Screen, Translation};
pub(crate) use hasher::StableHasher;
pub(crate) use leaves::{LeafKind, LeafPath, Leaves};
pub(crate) use payload::Payload;
pub(crate) use probe::{Layout, Usage};
pub(crate) use sampled::Sampled;
pub(crate) use scatter::Scatter;
pub(crate) use value_type::ValueType;

use self::unskipped::Unskipped;
use crate::base::unwind;

/// The translation that leaves every number as it is.
pub(crate) const UNCHANGED: Translation<'static> = &|_, number| number;

/// bincode counts decoded sizes against this. The guard is what ties memory to the input's length.
const DECODED_LIMIT: usize = 1 << 28;
const CONFIG: Configuration<LittleEndian, Varint, Limit<DECODED_LIMIT>> = config::standard().with_limit();

/// Plain data: anything that can be stored in the simulation and sent.
///
/// It is implemented for every type that derives serde's `Serialize` and `Deserialize`. The wire's format
/// does not describe itself, so `#[serde(flatten)]`, `untagged`, `tag` and `skip_serializing_if` are refused.
/// Equal values must give equal bytes: use a `BTreeMap` in place of a `HashMap`.
pub trait Data: Serialize + DeserializeOwned + 'static {}

impl<T: Serialize + DeserializeOwned + 'static> Data for T {}

/// Appends `value` to `out`.
pub(crate) fn encode<T: Serialize + ?Sized>(value: &T, out: &mut impl std::io::Write) -> Result<(), CodecError> {
    let written = unwind::catch(|| bincode::serde::encode_into_std_write(Unskipped(value), out, CONFIG));
    written.map_err(CodecError::Panicked)??;
    Ok(())
}

/// Appends one of this crate's own types, whose `Serialize` has no way to fail.
pub(crate) fn put<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) {
    let result = encode(value, out);
    debug_assert!(result.is_ok(), "{result:?}");
}

pub(crate) fn to_bytes<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>, CodecError> {
    let mut bytes = Vec::new();
    encode(value, &mut bytes).map(|()| bytes)
}

/// A copy of `value` with its marked numbers translated.
pub(crate) fn translate<T: Data>(value: &T, translation: Translation<'_>) -> Result<T, CodecError> {
    decode_screened(&to_bytes(value)?, Screen::translating(translation))
}

/// Reads a `T` that fills `bytes` exactly.
pub(crate) fn decode<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Result<T, CodecError> {
    decode_with(bytes, None)
}

/// Like [`decode`], through a screen.
pub(crate) fn decode_screened<T: DeserializeOwned>(bytes: &[u8], screen: Screen<'_>) -> Result<T, CodecError> {
    decode_with(bytes, Some(screen))
}

fn decode_with<'de, T: Deserialize<'de>>(bytes: &'de [u8], screen: Option<Screen<'_>>) -> Result<T, CodecError> {
    match read(bytes, screen)? {
        (value, []) => Ok(value),
        (_, rest) => Err(CodecError::Malformed(format!("{} bytes are left over", rest.len()))),
    }
}

/// Reads a `T` from the start of `bytes`, and returns the rest too.
pub(crate) fn decode_prefix<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Result<(T, &'de [u8]), CodecError> {
    read(bytes, None)
}

/// How many bytes the `T` at the start of `bytes` takes.
pub(crate) fn measure<T: Data>(bytes: &[u8]) -> Result<usize, CodecError> {
    decode_prefix::<T>(bytes).map(|(_, rest)| bytes.len() - rest.len())
}

fn read<'de, T: Deserialize<'de>>(bytes: &'de [u8], screen: Option<Screen<'_>>) -> Result<(T, &'de [u8]), CodecError> {
    let limits = guard::Limits::new(bytes.len(), screen);
    let decoded = unwind::catch(|| bincode::serde::seed_decode_from_slice(limits.seed::<T>(), bytes, CONFIG));
    match decoded.map_err(CodecError::Panicked)? {
        Ok((value, read)) => Ok((value, &bytes[read..])),
        Err(_) if limits.met_non_finite() => Err(CodecError::NotFinite),
        Err(bincode::error::DecodeError::OtherString(cause)) => Err(CodecError::Malformed(cause)),
        Err(bincode::error::DecodeError::UnexpectedEnd { .. }) => {
            Err(CodecError::Malformed("its bytes end before its type does".to_owned()))
        }
        Err(error) => Err(CodecError::Malformed(error.to_string())),
    }
}

/// A hash that is the same on every machine and in every release.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

/// [`hash`] of a few numbers, for deriving ids.
pub(crate) fn mix<const N: usize>(words: [u64; N]) -> u64 {
    hash(words.map(u64::to_le_bytes).as_flattened())
}

#[cfg(test)]
mod tests {
    use smallvec::SmallVec;

    use super::*;
    use crate::base::rng::Rng;

    fn bytes_of(value: &impl Serialize) -> Vec<u8> {
        let mut out = Vec::new();
        put(value, &mut out);
        out
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Tree {
        Leaf(String, Option<i32>),
        Branch(Box<Tree>),
        Many { children: Vec<Tree> },
    }

    #[test]
    fn a_claimed_length_is_refused_before_anything_is_reserved_or_looped_over() {
        let claim = bytes_of(&(u64::MAX / 2));
        assert!(decode::<SmallVec<[u64; 2]>>(&claim).is_err());
        assert!(decode::<Vec<()>>(&claim).is_err());
        assert!(decode::<String>(&claim).is_err());
        assert!(decode::<std::collections::BTreeMap<(), ()>>(&claim).is_err());
    }

    #[test]
    fn nesting_past_the_limit_is_refused() {
        let error = decode::<Tree>(&[1; 100_000]).unwrap_err();
        assert!(error.to_string().contains("nested"), "{error}");
    }

    #[test]
    fn bytes_left_over_are_an_error() {
        assert_eq!(decode::<u8>(&[1, 2, 3]), Err(CodecError::Malformed("2 bytes are left over".into())));
    }

    #[test]
    fn screening_refuses_a_float_that_is_not_finite_at_any_depth() {
        let bytes = bytes_of(&vec![Some((1u8, [0.0, f32::NAN]))]);
        type Deep = Vec<Option<(u8, [f32; 2])>>;
        assert_eq!(decode_screened::<Deep>(&bytes, Screen::finite()), Err(CodecError::NotFinite));
        assert!(decode::<Deep>(&bytes).is_ok());
    }

    #[test]
    fn values_survive_a_round_trip() {
        let mut rng = Rng::seeded(1);
        for _ in 0..256 {
            let text: String = (0..rng.below(32)).filter_map(|_| char::from_u32(rng.below(0x2_0000))).collect();
            let number = rng.chance(0.5).then(|| rng.bits() as i32);
            let children = (0..rng.below(20)).map(|_| Tree::Leaf(text.clone(), number)).collect();
            let tree = Tree::Branch(Box::new(Tree::Many { children }));
            assert_eq!(decode::<Tree>(&bytes_of(&tree)), Ok(tree));
        }
    }
}
