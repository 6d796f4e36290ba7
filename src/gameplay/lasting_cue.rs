//! Lasting cues: what a client shows for as long as something holds it, such as an animation.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::codec::{CodecError, Data};
use crate::base::id::{ActorId, LastingCueId};
use crate::base::tick::Tick;
use crate::gameplay::carried::Carried;
use crate::gameplay::cue::CueInstance;

/// A lasting cue with its payload and its length, for `Cx::hold_cue`. A [`LastingCueId`] converts to one with neither.
#[derive(Clone, Debug)]
#[must_use]
pub struct CueSpec {
    pub(crate) cue: LastingCueId,
    pub(crate) payload: Result<Carried, CodecError>,
    pub(crate) length: Option<Duration>,
}

impl CueSpec {
    /// Gives it a value of your own, such as a beam's target. It may take up to 4,096 bytes with its field names.
    pub fn with<P: Data>(self, payload: &P) -> Self {
        Self { payload: Carried::new(payload), ..self }
    }

    /// It finishes by itself after `length`, unless its holder ends sooner.
    pub fn lasting(self, length: Duration) -> Self {
        Self { length: Some(length), ..self }
    }
}

impl From<LastingCueId> for CueSpec {
    fn from(cue: LastingCueId) -> Self {
        Self { cue, payload: Ok(Carried::default()), length: None }
    }
}

impl LastingCueId {
    /// This cue with a payload. See [`CueSpec::with`].
    pub fn with<P: Data>(self, payload: &P) -> CueSpec {
        CueSpec::from(self).with(payload)
    }

    /// This cue with a length. See [`CueSpec::lasting`].
    pub fn lasting(self, length: Duration) -> CueSpec {
        CueSpec::from(self).lasting(length)
    }
}

/// Why a lasting cue has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CueStop {
    /// Its length has passed, its ability has finished or let go of it, or its effect has run out.
    Finished,
    /// Its ability was cancelled, its effect was removed or inhibited, it was started again, or its actor has gone.
    Interrupted,
    /// It was predicted, and did not truly happen.
    Rejected,
}

/// One playing of a lasting cue, as of the moment at which it was asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct LastingCue {
    pub(crate) instance: CueInstance,
    pub(crate) id: LastingCueId,
    pub(crate) target: ActorId,
    pub(crate) payload: Carried,
    pub(crate) age: Duration,
    pub(crate) length: Option<Duration>,
    /// The player predicted it on an actor that is drawn in the past, so it goes by the present.
    pub(crate) is_ahead: bool,
}

impl LastingCue {
    /// Which playing this is. Its stop has the same instance.
    pub fn instance(&self) -> CueInstance {
        self.instance
    }

    /// Which cue this is.
    pub fn id(&self) -> LastingCueId {
        self.id
    }

    /// The actor that it is on.
    pub fn target(&self) -> ActorId {
        self.target
    }

    /// How far into it the actor is drawn, in the match's time. Set an animation to this position.
    pub fn age(&self) -> Duration {
        self.age
    }

    /// How long it is to last in all, if it was given a length or its effect is timed.
    pub fn length(&self) -> Option<Duration> {
        self.length
    }

    /// Its payload, if it has one and that can be read as a `P`. An effect's cue has the data of that effect's spec.
    pub fn payload<P: Data>(&self) -> Option<P> {
        self.payload.read()
    }

    /// The same with no need to know its type. See [`Rules::describe_payload`](crate::Rules::describe_payload).
    pub fn describe_payload<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        self.payload.value()?.read_as_json()
    }
}

/// A playing of a lasting cue, as its actor keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Showing {
    pub(crate) instance: CueInstance,
    pub(crate) cue: LastingCueId,
    /// The id of an activation, or the serial of an effect.
    pub(crate) holder: u64,
    pub(crate) began: Tick,
    /// When it finishes by itself. An effect's cue has none, and goes by that effect.
    pub(crate) ends: Option<Tick>,
    pub(crate) payload: Carried,
    /// It is kept for a moment after it stops, so that a client learns why, and learns of one that fell between two updates.
    pub(crate) stopped: Option<(Tick, CueStop)>,
}

impl Showing {
    /// For how long one that has stopped is kept.
    pub(crate) const AFTERLIFE: Duration = Duration::from_millis(500);

    pub(crate) fn is_live(&self) -> bool {
        self.stopped.is_none()
    }

    /// Whether the two look alike. Only the newer of such is shown.
    pub(crate) fn doubles(&self, other: &Self) -> bool {
        self.cue == other.cue && self.payload == other.payload
    }
}
