//! From handles to names, and back.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

use super::mistakes::Mistakes;
use crate::base::id::{
    AbilityId, AmountId, AttributeId, CaptureId, CooldownId, CueId, EffectId, Erased, EventId, LastingCueId, ReasonId,
    TagId, TunableId,
};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::{Detail, Refusal};
use crate::gameplay::actor::Definitions;

/// The names in a set of rules. It is cheap to clone, so a callback can take it along to put a refusal in words.
#[derive(Clone)]
pub struct Names(pub(super) Arc<Definitions>);

pub(super) fn name_of(defs: &Definitions, handle: impl Named) -> &str {
    handle.name_in(sealed::Tables(defs))
}

impl Names {
    /// The name that a handle was registered with.
    pub fn name(&self, handle: impl Named) -> &str {
        name_of(&self.0, handle)
    }

    /// A refusal in words, with the names filled in. A [`Detail`] takes the place of the `{}` in its reason's
    /// text, or follows the text if that has none.
    pub fn explain(&self, refusal: &Refusal) -> String {
        match *refusal {
            Refusal::Game(reason, None) => self.name(reason).to_owned(),
            Refusal::Game(reason, Some(detail)) => match self.name(reason).split_once("{}") {
                Some((before, after)) => format!("{before}{}{after}", self.describe(detail)),
                None => format!("{}: {}", self.name(reason), self.describe(detail)),
            },
            Refusal::Blocked(tag) => format!("blocked by {}", self.name(tag)),
            Refusal::Missing(tag) => format!("needs {}", self.name(tag)),
            Refusal::Busy(ability) => format!("busy with {}", self.name(ability)),
            Refusal::Cost { attribute, short } => format!("needs {short} more {}", self.name(attribute)),
            other => other.to_string(),
        }
    }

    fn describe(&self, detail: Detail) -> String {
        match detail {
            Detail::Number(number) => number.to_string(),
            Detail::Count(count) => count.to_string(),
            Detail::Time(time) => format!("{time:.1?}"),
            Detail::Actor(actor) => actor.to_string(),
            Detail::Tag(tag) => self.name(tag).to_owned(),
            Detail::Attribute(attribute) => self.name(attribute).to_owned(),
        }
    }

    /// This and the next give only the handles that `may_give` allows.
    pub(super) fn find<H: Named + 'static>(
        &self,
        name: &str,
        may_give: impl Fn(DefinitionKind, u16) -> bool,
    ) -> Option<H> {
        let number = self.0.find(H::kind(), name)?;
        typed(&self.0, number).filter(|_| may_give(H::kind(), number))
    }

    pub(super) fn all<H: Named + 'static>(
        &self,
        may_give: impl Fn(DefinitionKind, u16) -> bool,
    ) -> impl Iterator<Item = H> {
        let numbers = 0..H::count_in(sealed::Tables(&self.0));
        numbers.filter_map(move |number| typed(&self.0, number).filter(|_| may_give(H::kind(), number)))
    }
}

/// Whether `H` says what its payload is.
pub(super) fn is_typed<H: Named + 'static>() -> bool {
    TypeId::of::<H>() != TypeId::of::<H::Untyped>()
}

/// The handle with this number, unless it was registered with another type of payload.
pub(super) fn typed<H: Named + 'static>(defs: &Definitions, number: u16) -> Option<H> {
    let fits = !is_typed::<H>() || defs.handle_types.contains(&(TypeId::of::<H>(), number));
    fits.then(|| H::numbered(number))
}

/// A handle to nothing stands in for one that is not found.
pub(super) fn find_or_report<H: Named + 'static>(
    defs: &Definitions,
    mistakes: &mut Mistakes,
    name: &str,
    offered: &[&str],
) -> H {
    let problem = match defs.find(H::kind(), name).map(|number| typed(defs, number)) {
        Some(Some(handle)) => return handle,
        Some(None) => "is asked for with another type than it was registered with".to_owned(),
        None => format!(
            "is asked for by the code, and is not defined{}",
            mistakes.hint(name, defs.names(H::kind()).iter().chain(offered).copied())
        ),
    };
    mistakes.add(H::kind().word(), name, problem);
    H::numbered(u16::MAX)
}

impl fmt::Debug for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Names").finish_non_exhaustive()
    }
}

mod sealed {
    #[derive(Debug)]
    pub struct Tables<'a>(pub(super) &'a super::Definitions);

    pub trait Sealed {
        fn name_in(self, tables: Tables<'_>) -> &str;

        fn kind() -> super::DefinitionKind
        where
            Self: Sized;

        fn count_in(tables: Tables<'_>) -> u16
        where
            Self: Sized;

        fn numbered(number: u16) -> Self
        where
            Self: Sized;

        /// The same kind of handle, for any type of payload.
        type Untyped: 'static
        where
            Self: Sized;
    }
}

/// A handle that has a name. See [`Rules::name`](super::Rules::name) and [`Rules::find`](super::Rules::find).
pub trait Named: sealed::Sealed {}

macro_rules! named {
    ($($handle:ident $(<$payload:ident>)? as $untyped:ty, by $make:path, in $registry:ident, a $kind:ident;)*) => {$(
        impl$(<$payload>)? Named for $handle$(<$payload>)? {}

        impl$(<$payload>)? sealed::Sealed for $handle$(<$payload>)? {
            type Untyped = $untyped;

            fn name_in(self, tables: sealed::Tables<'_>) -> &str {
                tables.0.$registry.name(self.index())
            }

            fn kind() -> DefinitionKind {
                DefinitionKind::$kind
            }

            fn count_in(tables: sealed::Tables<'_>) -> u16 {
                tables.0.$registry.len() as u16
            }

            fn numbered(number: u16) -> Self {
                $make(number)
            }
        }
    )*};
}

named! {
    TagId as Self, by Self, in tags, a Tag;
    AttributeId as Self, by Self, in attributes, a Attribute;
    EffectId as Self, by Self, in effects, a Effect;
    AbilityId<A> as AbilityId<Erased>, by Self::new, in abilities, a Ability;
    EventId<P> as EventId<Erased>, by Self::new, in events, a Event;
    CueId<P> as CueId<Erased>, by Self::new, in cues, a Cue;
    LastingCueId as Self, by Self, in lasting_cues, a LastingCue;
    AmountId as Self, by Self, in amounts, a Amount;
    CooldownId as Self, by Self, in cooldowns, a Cooldown;
    ReasonId as Self, by Self, in reasons, a Reason;
    CaptureId as Self, by Self, in captures, a Capture;
    TunableId as Self, by Self, in tunables, a Tunable;
}
