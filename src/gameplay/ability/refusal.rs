//! Why something was refused or rejected.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::id::{AbilityId, ActorId, AttributeId, Erased, ReasonId, TagId};
use crate::gameplay::team::Relation;

/// Why a command was refused, or a key rejected.
///
/// Match on it to show your own words. `Rules::explain` gives a sentence with the names filled in, which
/// `Display` cannot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// One of the game's own reasons. A [`ReasonId`] converts to this, and [`ReasonId::with`] adds a detail.
    #[error("refused by the game")]
    Game(ReasonId, Option<Detail>),
    /// The actor has this tag, which blocks the ability.
    #[error("blocked by a tag")]
    Blocked(TagId),
    /// The actor lacks this tag, which the ability requires.
    #[error("a required tag is missing")]
    Missing(TagId),
    /// The actor's tags do not match the ability's condition.
    #[error("its condition is not met")]
    Condition,
    /// This ability is active, and blocks the one that was asked for.
    #[error("blocked by an active ability")]
    Busy(AbilityId<Erased>),
    /// The ability is active already, or has as many activations as it may.
    #[error("already active")]
    AlreadyActive,
    /// A cooldown is running, or no charge is left.
    #[error("on cooldown for {left:.1?}")]
    Cooldown {
        /// How long until it can be used.
        left: Duration,
    },
    /// The cost cannot be paid in full.
    #[error("cannot pay the cost")]
    Cost {
        /// The attribute that is too low.
        attribute: AttributeId,
        /// How much is lacking.
        short: f32,
    },
    /// The actor has no grant of this ability.
    #[error("the actor has not been granted that ability")]
    NotGranted,
    /// The player does not control the actor, or controls none.
    #[error("the player does not control that actor")]
    NotControlled,
    /// Players may not activate, cancel or send this.
    #[error("players may not do that")]
    NotAllowed,
    /// Nothing is waiting for this event or release, or nothing is active to cancel.
    #[error("nothing is waiting for that")]
    NotWaiting,
    /// There is no such actor, or the player cannot see it.
    #[error("no such target")]
    NoTarget,
    /// The arguments do not decode, take more than 512 bytes, or are of no use, such as a direction of no length.
    #[error("the arguments are unusable, malformed or too large")]
    BadArguments,
    /// An argument, cost or duration is infinite or not a number.
    #[error("a number is not finite")]
    NotFinite,
    /// An ability's state or a payload cannot be encoded, or takes more than 4,096 bytes.
    #[error("the state cannot be stored")]
    BadState,
    /// Abilities or effects set one another off too deeply.
    #[error("the chain of triggers is too deep")]
    TooDeep,
    /// Too many commands were issued on one tick, or are unanswered.
    #[error("too many commands")]
    TooMany,
    /// The client has not joined yet, has been disconnected, or is past its horizon.
    #[error("not predicting")]
    NotPredicting,
    /// The command arrived after its grace period.
    #[error("it arrived too late")]
    Expired,
    /// The key that it depends on was not confirmed.
    #[error("what it depends on was rejected")]
    ParentRejected,
    /// The step was predicted, and the true run went another way.
    #[error("it did not happen")]
    DidNotHappen,
    /// The connection ended before the verdict came, or a peer's history was replaced.
    #[error("the connection was interrupted, so the outcome is unknown")]
    OutcomeUnknown,
    /// The true reason would give away a tag or an attribute that the player may not see. The server's own
    /// event has the true one.
    #[error("refused for a reason that is not shown")]
    Withheld,
    /// The server has stopped the match's time.
    #[error("the match is paused")]
    Paused,
    /// The game's code panicked in the window. A [`Fault`](crate::Fault) on the machine that ran it has the message.
    #[error("the game's code failed")]
    Panicked,
    /// The point or the actor is further off than the ability's [aim](crate::Targeting) reaches.
    #[error("out of range")]
    OutOfRange,
    /// The level stands between the caster and the point or the actor.
    #[error("no line of sight")]
    Obstructed,
    /// The aim's filter does not meet the actor, which is this to the caster.
    #[error("not a valid target")]
    WrongTarget(Relation),
}

/// The data that one of the game's own refusals carries. The player is sent it, so keep secrets out of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Detail {
    /// A distance or an amount.
    Number(f32),
    /// A whole number, or a code of your own.
    Count(i64),
    /// A length of time.
    Time(Duration),
    /// An actor, such as the one that is in the way.
    Actor(ActorId),
    /// A tag.
    Tag(TagId),
    /// An attribute.
    Attribute(AttributeId),
}

macro_rules! details {
    ($($from:ty => $variant:ident,)*) => {$(
        impl From<$from> for Detail {
            fn from(value: $from) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}

details! {
    f32 => Number,
    i64 => Count,
    Duration => Time,
    ActorId => Actor,
    TagId => Tag,
    AttributeId => Attribute,
}

impl ReasonId {
    /// A refusal for this reason that carries `detail`. `Rules::explain` puts it in place of a `{}` in the text.
    pub fn with(self, detail: impl Into<Detail>) -> Refusal {
        Refusal::Game(self, Some(detail.into()))
    }
}

impl Refusal {
    /// The variant's name in snake case, as a label for metrics.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Game(..) => "game",
            Self::Blocked(_) => "blocked",
            Self::Missing(_) => "missing",
            Self::Condition => "condition",
            Self::Busy(_) => "busy",
            Self::AlreadyActive => "already_active",
            Self::Cooldown { .. } => "cooldown",
            Self::Cost { .. } => "cost",
            Self::NotGranted => "not_granted",
            Self::NotControlled => "not_controlled",
            Self::NotAllowed => "not_allowed",
            Self::NotWaiting => "not_waiting",
            Self::NoTarget => "no_target",
            Self::BadArguments => "bad_arguments",
            Self::NotFinite => "not_finite",
            Self::BadState => "bad_state",
            Self::TooDeep => "too_deep",
            Self::TooMany => "too_many",
            Self::NotPredicting => "not_predicting",
            Self::Expired => "expired",
            Self::ParentRejected => "parent_rejected",
            Self::DidNotHappen => "did_not_happen",
            Self::OutcomeUnknown => "outcome_unknown",
            Self::Withheld => "withheld",
            Self::Paused => "paused",
            Self::Panicked => "panicked",
            Self::OutOfRange => "out_of_range",
            Self::Obstructed => "obstructed",
            Self::WrongTarget(_) => "wrong_target",
        }
    }

    /// Whether the same command could pass on a later tick.
    pub(crate) fn may_pass_later(self) -> bool {
        !matches!(
            self,
            Self::NotAllowed | Self::BadArguments | Self::NotFinite | Self::Expired | Self::TooDeep | Self::Panicked
        )
    }

    /// Whether a buffered press outlasts this.
    pub(crate) fn is_a_matter_of_time(self) -> bool {
        matches!(self, Self::Cooldown { .. } | Self::Busy(_) | Self::AlreadyActive | Self::Blocked(_))
    }
}

impl From<ReasonId> for Refusal {
    fn from(reason: ReasonId) -> Self {
        Self::Game(reason, None)
    }
}
