//! What a step did outside the state, for its host to act on.

use serde::{Deserialize, Serialize};

use super::{Displacement, Game, GameCallback, World};
use crate::base::codec::Difference;
use crate::base::id::{AbilityId, ActorId, Erased, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::ability::Refusal;
use crate::gameplay::cue::Cue;
use crate::prediction::{KeyId, PredictionKey};

/// What must still be in the state for something to happen later.
///
/// It is how a client knows that a step which it predicted will never come on the server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gate {
    /// It happens within its parent's window or on its own tick, or not at all.
    Passed,
    /// An activation or a buffered press is still waiting under `key`, and has ticked at most `ticks` times.
    Wait { actor: ActorId, key: KeyId, ticks: Option<u64> },
    /// An effect is still on, and its timers have fired fewer than `beat` times.
    Beat { actor: ActorId, effect: u64, beat: u64 },
}

impl Gate {
    pub(crate) fn is_open<B>(self, world: &World<B>, now: Tick) -> bool {
        match self {
            Self::Passed => false,
            Self::Wait { actor, key, ticks } => world.get(actor).is_some_and(|actor| {
                let waits = actor.activations.iter().filter(|activation| activation.key.current() == key);
                let mut waits = waits.filter_map(|activation| activation.wait.as_ref());
                waits.any(|wait| ticks.is_none_or(|ticks| now.since(wait.since) <= ticks))
                    || actor.buffered.as_ref().is_some_and(|press| press.key.current() == key)
            }),
            Self::Beat { actor, effect, beat } => {
                world.get(actor).and_then(|actor| actor.effect(effect)).is_some_and(|effect| effect.beats < beat)
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct WindowRecord {
    pub(crate) key: PredictionKey,
    pub(crate) parent: Option<KeyId>,
    pub(crate) gate: Gate,
    /// The player who predicts it, and is owed its verdict.
    pub(crate) player: Option<PlayerId>,
    pub(crate) ability: Option<AbilityId<Erased>>,
    pub(crate) refusal: Option<Refusal>,
    pub(crate) disclosure: Disclosure,
}

/// How much of a window's verdict its player may be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Disclosure {
    Whole,
    /// It was refused for something that they may not see.
    WithoutReason,
    /// No client predicts it: an edit, or a step of an ability that only the server runs.
    Nothing,
}

pub(crate) enum Record<G: Game> {
    /// Recorded when the window opens, so a parent comes before its dependents.
    Window(WindowRecord),
    Cue {
        cue: Cue,
        key: Option<KeyId>,
        gate: Gate,
        /// Whoever runs this actor predicts the cue.
        root: ActorId,
    },
    Callback {
        key: Option<PredictionKey>,
        /// The cause, if it was registered outside a window.
        loose: Option<u64>,
        callback: GameCallback<G>,
    },
    /// What the window of `key` changed, for a timeline.
    Changed { key: KeyId, changes: Vec<(ActorId, Difference)> },
    /// The step that the window of `key` began at, for a timeline.
    Stepped { key: KeyId, step: String },
    /// `player` predicts a change to `actor`, so must be sent the true one.
    Touched { actor: ActorId, player: PlayerId },
    /// `player` predicts a change to `actor`'s body, so foresees it for a while.
    Pushed { actor: ActorId, player: PlayerId },
    /// `player` predicts a move of `actor`, which they go on drawing in the past. Each shift has the body before and after.
    Displaced { actor: ActorId, player: PlayerId, displacement: Displacement<[G::Body; 2]> },
}
