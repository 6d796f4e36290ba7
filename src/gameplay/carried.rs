//! A value of the game's whose type the rules do not know, such as a spec's data or a lasting cue's payload.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use crate::base::codec::{self, CodecError, Data, Payload, Value};
use crate::base::id::{
    AbilityId, ActorId, AmountId, AttributeId, CaptureId, CooldownId, CueId, EffectId, Erased, EventId, ExecutionId,
    LastingCueId, ReasonId, TagId, TunableId,
};
use crate::base::mark::{DefinitionKind, Mark};
use crate::base::tick::{Moment, Tick};

/// It holds the names of the value's fields, so it is never read as another type by mistake.
///
/// The handles, ids and times in the value are kept beside its bytes, as their own types. Whatever translates the state
/// around it, such as the loading of a save, then translates them too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Carried {
    /// Each marked number in it is zero. No bytes are no value.
    packed: Payload,
    /// In the order in which a translation meets them.
    marked: Vec<Marked>,
}

impl Carried {
    pub(crate) fn new<T: Data>(value: &T) -> Result<Self, CodecError> {
        let mut value = Value::of(value)?;
        let marked = RefCell::new(Vec::new());
        value.translate(&|mark, number| {
            let Some(taken) = Marked::new(mark, number) else { return number };
            marked.borrow_mut().push(taken);
            0
        });
        Ok(Self { packed: Payload::from_bytes(&value.pack()?)?, marked: marked.into_inner() })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.packed.bytes().is_empty()
    }

    /// It is `None` if there is no value, or if that is no `T`.
    pub(crate) fn read<T: Data>(&self) -> Option<T> {
        self.value()?.read(codec::UNCHANGED).ok()
    }

    pub(crate) fn value(&self) -> Option<Value> {
        if self.is_empty() {
            return None;
        }
        let mut value = Value::unpack(self.packed.bytes()).ok()?;
        let marked = RefCell::new(self.marked.iter());
        value.translate(&|mark, number| match mark {
            Mark::Reading => number,
            _ => marked.borrow_mut().next().map_or(number, |marked| marked.number()),
        });
        Some(value)
    }

    pub(crate) fn hash(&self) -> u64 {
        let marked = self.marked.iter().map(|marked| marked.number());
        marked.fold(codec::hash(self.packed.bytes()), |hash, number| codec::mix([hash, number]))
    }
}

macro_rules! marked {
    ($($kind:ident: $handle:ty, by $make:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        enum Marked {
            Actor(ActorId),
            Tick(Tick),
            Moment(Moment),
            $($kind($handle),)*
        }

        impl Marked {
            fn new(mark: Mark, number: u64) -> Option<Self> {
                Some(match mark {
                    Mark::Actor => Self::Actor(ActorId(number)),
                    Mark::Tick => Self::Tick(Tick::new(number)),
                    Mark::Moment => Self::Moment(Moment::default().plus(number)),
                    $(Mark::Handle(DefinitionKind::$kind) => Self::$kind($make(number as u16)),)*
                    Mark::Reading => return None,
                })
            }

            fn number(self) -> u64 {
                match self {
                    Self::Actor(id) => id.get(),
                    Self::Tick(tick) => tick.get(),
                    Self::Moment(moment) => moment.parts_since(Moment::default()),
                    $(Self::$kind(handle) => handle.index() as u64,)*
                }
            }
        }
    };
}

marked! {
    Tag: TagId, by TagId;
    Attribute: AttributeId, by AttributeId;
    Effect: EffectId, by EffectId;
    Ability: AbilityId<Erased>, by AbilityId::new;
    Event: EventId<Erased>, by EventId::new;
    Cue: CueId<Erased>, by CueId::new;
    LastingCue: LastingCueId, by LastingCueId;
    Amount: AmountId, by AmountId;
    Execution: ExecutionId, by ExecutionId;
    Cooldown: CooldownId, by CooldownId;
    Reason: ReasonId, by ReasonId;
    Capture: CaptureId, by CaptureId;
    Tunable: TunableId, by TunableId;
}
