//! How an ability pauses, what wakes it, and how it ends.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Refusal;
use crate::base::codec::{Data, Payload};
use crate::base::id::{AttributeId, Erased, EventId, TagId};
use crate::base::mark::DefinitionKind;
use crate::base::tick::{Moment, Tick};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Until {
    Event(EventId<Erased>),
    Release,
    Tag(TagId),
    NoTag(TagId),
    /// The value is filled in when the wait begins.
    Changes(AttributeId, f32),
    AtMost(AttributeId, f32),
    AtLeast(AttributeId, f32),
    /// The count of teleports is filled in when the wait begins.
    Teleport(u32),
    Press,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Wait {
    pub(crate) since: Tick,
    pub(crate) timer: Option<Moment>,
    pub(crate) until: SmallVec<[Until; 4]>,
    pub(crate) ticking: bool,
}

/// What an ability does next: end, or wait with some state.
///
/// Waits compose, and whichever comes first wakes the ability:
/// `Step::wait(state).after(limit).until_release()`. A wait for nothing lasts until it is cancelled.
#[derive(Clone, Debug)]
#[must_use]
pub struct Step<S = ()> {
    pub(crate) state: Option<S>,
    pub(crate) after: Option<Duration>,
    /// It takes the place of `after`, for a timer that has been running since an earlier wait.
    pub(crate) deadline: Option<Moment>,
    pub(crate) until: SmallVec<[Until; 4]>,
    pub(crate) ticking: bool,
}

impl<S> Step<S> {
    /// The activation is over.
    pub fn end() -> Self {
        Self { state: None, after: None, deadline: None, until: SmallVec::new(), ticking: false }
    }

    /// The activation waits, and is given `state` when it wakes.
    pub fn wait(state: S) -> Self {
        Self { state: Some(state), ..Self::end() }
    }

    /// Wakes with [`Wake::Time`] on the tick nearest to `delay` from now.
    ///
    /// After a wake by time, the delay counts from when that timer was due, so a repeating wait keeps its
    /// rate at any tick rate. A delay of zero means the next tick.
    pub fn after(mut self, delay: Duration) -> Self {
        self.after = Some(self.after.map_or(delay, |other| other.min(delay)));
        self
    }

    /// Wakes with [`Wake::Event`] when the actor is sent `event`.
    pub fn until_event<P>(self, event: EventId<P>) -> Self {
        self.until(Until::Event(event.erase()))
    }

    /// Wakes with [`Wake::Release`] when the player releases this ability.
    pub fn until_release(self) -> Self {
        self.until(Until::Release)
    }

    /// Wakes with [`Wake::Press`] when the player activates this ability again. That press starts no other activation,
    /// and asks for no cost or cooldown.
    pub fn until_press(self) -> Self {
        self.until(Until::Press)
    }

    /// Wakes with [`Wake::Tag`] once the actor has `tag`, at once if it has already.
    pub fn until_tag(self, tag: TagId) -> Self {
        self.until(Until::Tag(tag))
    }

    /// Wakes with [`Wake::Tag`] once the actor lacks `tag`, at once if it does already.
    pub fn until_no_tag(self, tag: TagId) -> Self {
        self.until(Until::NoTag(tag))
    }

    /// Wakes with [`Wake::Attribute`] when the current value of `attribute` changes.
    pub fn until_change(self, attribute: AttributeId) -> Self {
        self.until(Until::Changes(attribute, 0.0))
    }

    /// Wakes with [`Wake::Attribute`] once the current value of `attribute` is `limit` or less.
    pub fn until_at_most(self, attribute: AttributeId, limit: f32) -> Self {
        self.until(Until::AtMost(attribute, limit))
    }

    /// Wakes with [`Wake::Attribute`] once the current value of `attribute` is `limit` or more.
    pub fn until_at_least(self, attribute: AttributeId, limit: f32) -> Self {
        self.until(Until::AtLeast(attribute, limit))
    }

    /// Wakes with [`Wake::Teleport`] when the actor is marked as having teleported. A move that is under way should
    /// end then, or it goes on from the spawn point.
    pub fn until_teleport(self) -> Self {
        self.until(Until::Teleport(0))
    }

    /// Calls `Ability::tick` on every tick of the wait.
    pub fn ticking(mut self) -> Self {
        self.ticking = true;
        self
    }

    pub(crate) fn until(mut self, until: Until) -> Self {
        self.until.push(until);
        self
    }

    pub(crate) fn try_map<T, E>(self, map: impl FnOnce(S) -> Result<T, E>) -> Result<Step<T>, E> {
        let Self { state, after, deadline, until, ticking } = self;
        Ok(Step { state: state.map(map).transpose()?, after, deadline, until, ticking })
    }
}

/// An event as it reaches an ability.
#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    pub(crate) event: EventId<Erased>,
    pub(crate) payload: Payload,
}

/// Why a waiting ability was woken.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Wake {
    /// Its delay has passed.
    Time,
    /// An event came. Read it with [`Wake::payload`].
    Event(Signal),
    /// The player released it.
    Release,
    /// This tag came or went.
    Tag(TagId),
    /// This attribute changed.
    Attribute(AttributeId),
    /// Its own `tick` returned [`Flow::Wake`].
    Tick,
    /// The actor has teleported.
    Teleport,
    /// The player activated it again. [`Cx::new_arguments`](crate::Cx::new_arguments) has what with.
    Press,
}

impl Wake {
    /// The payload, if `event` is what woke the ability.
    pub fn payload<P: Data>(&self, event: EventId<P>) -> Option<P> {
        match self {
            Self::Event(signal) if signal.event == event => signal.payload.decode().ok(),
            _ => None,
        }
    }

    /// Tells wakes of different kinds apart when their keys are derived. `subject` gives a definition's part in that.
    pub(crate) fn kind(&self, subject: impl Fn(DefinitionKind, u16) -> u64) -> u64 {
        let (variant, subject) = match self {
            Self::Time => (0, 0),
            Self::Event(signal) => (1, subject(DefinitionKind::Event, signal.event.number)),
            Self::Release => (2, 0),
            Self::Tag(tag) => (3, subject(DefinitionKind::Tag, tag.0)),
            Self::Attribute(attribute) => (4, subject(DefinitionKind::Attribute, attribute.0)),
            Self::Tick => (5, 0),
            Self::Teleport => (6, 0),
            Self::Press => (7, 0),
        };
        variant << 16 | subject
    }
}

/// What a ticking wait does after this tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Flow {
    /// It goes on waiting.
    Continue,
    /// The ability is resumed now with [`Wake::Tick`], in a window of its own.
    Wake,
}

/// The last state of an activation that has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Waited<S> {
    /// It last waited with this, whether it then finished or was stopped.
    With(S),
    /// It ended in its first step, so it never had a state.
    Never,
}

/// How an activation ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    /// It returned [`Step::end`].
    Finished,
    /// A player, an ability, a tag or a disconnect stopped it.
    Cancelled,
    /// It was woken and returned this error. What that step did is undone, and earlier steps stay.
    Refused(Refusal),
    /// Its grant was revoked.
    Revoked,
    /// Its actor is being despawned.
    Despawned,
}
