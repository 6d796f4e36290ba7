//! Prediction keys, and how two machines derive the same one without a message.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasherDefault, Hasher};

use serde::{Deserialize, Serialize};

use crate::base::codec::mix;

/// Whose keys these are. Each connection has its own, and so has the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Origin(pub(crate) u64);

impl Origin {
    pub(crate) const SERVER: Self = Self(0);
}

/// Set in the serial of a derived key, so that it can never equal an issued one.
const DERIVED: u64 = 1 << 63;

/// The id of one key. Ids never wrap and are never reused.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct KeyId {
    origin: Origin,
    serial: u64,
}

impl KeyId {
    /// Whether the simulation derived this key. Otherwise a player or the server issued it.
    pub fn is_derived(self) -> bool {
        self.serial & DERIVED != 0
    }

    pub(crate) fn origin(self) -> Origin {
        self.origin
    }

    /// The seed for the ids of all that happens under this key.
    pub(crate) fn cause(self) -> u64 {
        mix([self.origin.0, self.serial])
    }
}

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_derived() {
            true => f.pad(&format!("~{:04x}", self.serial & 0xffff)),
            // The server's serials are hashes too.
            false if self.origin == Origin::SERVER => f.pad(&format!("0.{:04x}", self.serial & 0xffff)),
            false => f.pad(&format!("{}.{}", self.origin.0, self.serial)),
        }
    }
}

impl fmt::Debug for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Names one prediction. It gets exactly one [`Verdict`](super::Verdict).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PredictionKey {
    current: KeyId,
    base: KeyId,
}

impl PredictionKey {
    /// This key's own id.
    pub fn current(self) -> KeyId {
        self.current
    }

    /// The id of the root of this key's chain.
    pub fn base(self) -> KeyId {
        self.base
    }

    /// Whether this key depends on no other.
    pub fn is_root(self) -> bool {
        self.current == self.base
    }

    /// The `serial`th key that `origin` issues, in the chain `base` or as a root.
    pub(crate) fn issued(origin: Origin, serial: u64, base: Option<KeyId>) -> Self {
        let current = KeyId { origin, serial: serial & !DERIVED };
        Self { current, base: base.unwrap_or(current) }
    }

    /// The key of this one's chain that has the id `current`.
    pub(crate) fn ancestor(self, current: KeyId) -> Self {
        Self { current, base: self.base }
    }

    /// The key that `hash` names under `parent`.
    pub(crate) fn derived(parent: Option<Self>, hash: u64) -> Self {
        let origin = parent.map_or(Origin::SERVER, |parent| parent.current.origin);
        let current = KeyId { origin, serial: hash | DERIVED };
        Self { current, base: parent.map_or(current, Self::base) }
    }
}

impl fmt::Display for PredictionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.current.fmt(f)
    }
}

/// Numbers each step among its like, so that an extra step of another kind renumbers nothing.
///
/// The map is never iterated, so its order cannot reach the simulation.
#[derive(Debug, Default)]
pub(crate) struct Ordinals(HashMap<u64, u64, BuildHasherDefault<AlreadyHashed>>);

impl Ordinals {
    /// A new id for a step of kind `like` under `cause`.
    pub(crate) fn next(&mut self, cause: u64, like: [u64; 3]) -> u64 {
        let family = mix([cause, like[0], like[1], like[2]]);
        let ordinal = self.0.entry(family).or_insert(0);
        *ordinal += 1;
        mix([family, *ordinal])
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }
}

#[derive(Default)]
struct AlreadyHashed(u64);

impl Hasher for AlreadyHashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = crate::base::codec::hash(bytes);
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }
}
