//! All that comes out of one tick, beside the state.

use serde::{Deserialize, Serialize};

use crate::base::id::{AbilityId, ActorId, Erased, PlayerId};
use crate::gameplay::ability::Refusal;
use crate::gameplay::cue::Cue;
use crate::gameplay::world::Disclosure;
use crate::prediction::{KeyId, PredictionKey};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct TickOutput {
    /// In the order in which they happened, so a parent's verdict comes before its dependents'.
    pub(crate) facts: Vec<Fact>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Fact {
    Verdict(Ruled),
    Cue {
        cue: Cue,
        /// Whoever runs this actor predicts the cue.
        root: ActorId,
        /// The players who are in its audience and could see its target when it happened, in order.
        hearers: Vec<PlayerId>,
    },
    /// The player predicts a change to an actor that is not theirs, and so must be sent the true one.
    Touched {
        actor: ActorId,
        player: PlayerId,
    },
    /// The player predicts a change to the body of an actor that is not theirs, and so is to foresee it.
    Pushed {
        actor: ActorId,
        player: PlayerId,
    },
    /// The same for a target, which the player is to run and to go on drawing in the past.
    Displaced {
        actor: ActorId,
        player: PlayerId,
    },
    /// A command has been run or rejected, and must not be given again.
    Handled {
        player: PlayerId,
        number: u64,
        ticks_late: u64,
    },
}

/// The verdict on a window of one of `player`'s actors.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Ruled {
    pub(crate) player: PlayerId,
    pub(crate) key: PredictionKey,
    pub(crate) parent: Option<KeyId>,
    pub(crate) ability: Option<AbilityId<Erased>>,
    pub(crate) refusal: Option<Refusal>,
    pub(crate) disclosure: Disclosure,
}
