//! Handles that remember the type of their payload.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::mark::{DefinitionKind, Mark};

/// The payload type of a handle whose real payload type has been forgotten.
///
/// An erased handle still compares equal to the typed one that it came from.
#[derive(Debug)]
#[non_exhaustive]
pub enum Erased {}

// Deriving would demand each trait of the payload type too.
macro_rules! typed_ids {
    ($($(#[$doc:meta])* $name:ident: $kind:ident,)*) => {$(
        $(#[$doc])*
        pub struct $name<P = ()> {
            pub(crate) number: u16,
            payload: PhantomData<fn() -> P>,
        }

        impl<P> $name<P> {
            pub(crate) const fn new(number: u16) -> Self {
                Self { number, payload: PhantomData }
            }

            pub(crate) fn index(self) -> usize {
                usize::from(self.number)
            }

            /// The same handle without its payload type, to keep in one list with others.
            pub const fn erase(self) -> $name<Erased> {
                $name::new(self.number)
            }
        }

        impl<P> Serialize for $name<P> {
            #[inline]
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    return self.number.serialize(serializer);
                }
                Mark::Handle(DefinitionKind::$kind).write(stringify!($name), &self.number, serializer)
            }
        }

        impl<'de, P> Deserialize<'de> for $name<P> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    return u16::deserialize(deserializer).map(Self::new);
                }
                Mark::Handle(DefinitionKind::$kind).read(stringify!($name), deserializer).map(Self::new)
            }
        }

        impl<P> Clone for $name<P> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<P> Copy for $name<P> {}

        impl<P, Q> PartialEq<$name<Q>> for $name<P> {
            fn eq(&self, other: &$name<Q>) -> bool {
                self.number == other.number
            }
        }

        impl<P> Eq for $name<P> {}

        impl<P> Hash for $name<P> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.number.hash(state);
            }
        }

        impl<P> fmt::Debug for $name<P> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.number).finish()
            }
        }
    )*};
}

typed_ids! {
    /// An ability that is activated with arguments of type `P`.
    AbilityId: Ability,
    /// An event that carries a `P`.
    EventId: Event,
    /// A one-shot cue that carries a `P`.
    CueId: Cue,
}
