//! Cues: what a client shows and plays. They never affect the simulation.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::codec::{Data, Payload};
use crate::base::id::{ActorId, CueId, Erased};
use crate::base::tick::Tick;

/// Names one playing of a cue. It comes from the cue's cause and never from its tick, so it is
/// the same in a prediction, in a replay and on the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CueInstance(pub(crate) u64);

impl CueInstance {
    /// A client tells apart only the cues of the last few seconds, and each bit is sent with every one of them.
    pub(crate) const BITS: u32 = 48;

    pub(crate) fn derived(hash: u64) -> Self {
        Self(hash >> (64 - Self::BITS))
    }
}

/// One playing of a one-shot cue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cue {
    pub(crate) instance: CueInstance,
    pub(crate) id: CueId<Erased>,
    pub(crate) target: ActorId,
    pub(crate) payload: Payload,
    pub(crate) tick: Tick,
    pub(crate) age: Duration,
}

impl Cue {
    /// Which playing this is. Keep it with your sound or particles, to stop them if it is cancelled.
    pub fn instance(&self) -> CueInstance {
        self.instance
    }

    /// Which cue this is. It compares equal to the typed handle.
    pub fn id(&self) -> CueId<Erased> {
        self.id
    }

    /// The actor that it plays on.
    pub fn target(&self) -> ActorId {
        self.target
    }

    /// The tick on which it happened.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// How long ago it should have started when it was delivered. Skip that far into it.
    pub fn age(&self) -> Duration {
        self.age
    }

    /// The payload, if this is the cue `id`.
    pub fn payload<P: Data>(&self, id: CueId<P>) -> Option<P> {
        (self.id == id).then(|| self.payload.decode().ok())?
    }
}
