//! What a player's machine tells the game.

use crate::base::codec::Difference;
use crate::base::id::{
    AbilityId, ActivationId, ActorId, AttributeId, EffectHandle, EffectId, Erased, LastingCueId, PlayerId, TagId,
};
use crate::base::net::{Disconnect, Message};
use crate::base::tick::Tick;
use crate::gameplay::ability::Refusal;
use crate::gameplay::cue::{Cue, CueInstance};
use crate::gameplay::lasting_cue::{CueStop, LastingCue};
use crate::gameplay::world::Fault;
use crate::peer::PeerEvent;
use crate::prediction::{KeyId, PredictionKey, Verdict};
use crate::stored::FileError;

/// Something for the game to show or act on. Poll them all once a frame.
///
/// What is to be shown on the screen comes from `poll_scene_event`, on the frame that shows it. Everything else comes from
/// `poll_event`, which also tells of cues and of changes to the newest state. Changes are net, so a replay never repeats one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The first state has arrived, and prediction begins.
    Joined(PlayerId),
    /// The session is over. Every pending key has been rejected with [`Refusal::OutcomeUnknown`].
    Disconnected(Disconnect),
    /// For longer than the horizon, the server has been silent or has not heard this client. Commands are refused, and
    /// input is ignored.
    Stalled,
    /// Prediction has begun again.
    Resumed,
    /// A key is pending, and will get one verdict.
    #[non_exhaustive]
    Predicted {
        /// The key.
        key: PredictionKey,
        /// The key that it depends on.
        parent: Option<KeyId>,
        /// The ability that runs under it.
        ability: Option<AbilityId<Erased>>,
    },
    /// A key is settled.
    Verdict(Verdict<Refusal>),
    /// One of the player's actors was not as predicted. The state has been put right already.
    #[non_exhaustive]
    Corrected {
        /// The tick that was compared.
        tick: Tick,
        /// The actor.
        actor: ActorId,
        /// The first thing that differed.
        difference: Difference,
    },
    /// Play this one-shot cue.
    Cue(Cue),
    /// A one-shot cue that was played did not truly happen. Stop it if it is still going.
    CueCancelled(CueInstance),
    /// Start showing a lasting cue. A restart is a stop and then a start.
    #[non_exhaustive]
    CueStarted {
        /// The actor that it is on.
        actor: ActorId,
        /// The cue.
        cue: LastingCueId,
        /// The actor had it when it came into view, or it is taken up again, so skip its opening.
        already_active: bool,
        /// Its instance, payload, age and length.
        playing: LastingCue,
    },
    /// Stop showing a lasting cue.
    #[non_exhaustive]
    CueStopped {
        /// The actor that it was on.
        actor: ActorId,
        /// The cue.
        cue: LastingCueId,
        /// The playing that has stopped.
        instance: CueInstance,
        /// Why.
        how: CueStop,
    },
    /// An actor was spawned or came into view. Its tags, effects and cues follow as events.
    Appeared(ActorId),
    /// An actor is gone for good, or its predicted spawn was undone.
    Despawned(ActorId),
    /// An actor is out of view, and may appear again.
    Hidden(ActorId),
    /// The current value of an attribute changed.
    #[non_exhaustive]
    AttributeChanged {
        /// The actor.
        actor: ActorId,
        /// The attribute.
        attribute: AttributeId,
        /// What it was.
        from: f32,
        /// What it is.
        to: f32,
    },
    /// An actor has a tag that it did not have.
    TagAdded(ActorId, TagId),
    /// An actor has lost its last count of a tag.
    TagRemoved(ActorId, TagId),
    /// An effect is on an actor.
    #[non_exhaustive]
    EffectAdded {
        /// This application of it, and the actor.
        handle: EffectHandle,
        /// The effect.
        effect: EffectId,
    },
    /// An effect now has this many stacks.
    #[non_exhaustive]
    EffectStacks {
        /// This application of it, and the actor.
        handle: EffectHandle,
        /// How many it has now.
        stacks: u16,
    },
    /// An effect has other amounts, other data or another end, and as many stacks as before.
    #[non_exhaustive]
    EffectChanged {
        /// This application of it, and the actor.
        handle: EffectHandle,
    },
    /// An effect is off an actor.
    #[non_exhaustive]
    EffectRemoved {
        /// This application of it, and the actor.
        handle: EffectHandle,
        /// The effect.
        effect: EffectId,
    },
    /// One of the player's actors is running an ability. One that ends within a frame is not reported.
    #[non_exhaustive]
    AbilityStarted {
        /// The actor.
        actor: ActorId,
        /// The ability.
        ability: AbilityId<Erased>,
        /// This run of it.
        activation: ActivationId,
    },
    /// It is not running that ability any more.
    #[non_exhaustive]
    AbilityEnded {
        /// The actor.
        actor: ActorId,
        /// The ability.
        ability: AbilityId<Erased>,
        /// This run of it.
        activation: ActivationId,
    },
    /// The prediction has reached a [reload](crate::Server::reload), and `rules` now gives its numbers.
    Reloaded,
    /// A mesh could not write its recording, which has ended.
    RecordingFailed(FileError),
    /// One of the game's own messages.
    Message(Message),
    /// News of the other peers of a [`Mesh`](crate::Mesh).
    Peer(PeerEvent),
    /// A mistake in the game's code.
    Fault(Fault),
}

impl Event {
    /// Whether a game must act on it. The others are dropped first, if the game has stopped polling.
    pub(super) fn is_essential(&self) -> bool {
        use Event::*;
        !matches!(
            self,
            Predicted { .. }
                | Corrected { .. }
                | AttributeChanged { .. }
                | TagAdded(..)
                | TagRemoved(..)
                | EffectAdded { .. }
                | EffectStacks { .. }
                | EffectChanged { .. }
                | EffectRemoved { .. }
                | AbilityStarted { .. }
                | AbilityEnded { .. }
                | Fault(_)
        )
    }
}
