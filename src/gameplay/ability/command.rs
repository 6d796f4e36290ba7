//! What a player asks for.

use serde::{Deserialize, Serialize};

use super::Refusal;
use crate::base::codec::{Data, Payload};
use crate::base::id::{AbilityId, ActorId, Erased, EventId, GrantId};
use crate::base::tick::{Lag, Tick};
use crate::prediction::{KeyId, Origin, PredictionKey};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Action {
    Activate(AbilityId<Erased>, Payload),
    Send(EventId<Erased>, Payload),
    Release(AbilityId<Erased>),
    Cancel(AbilityId<Erased>),
    ReleaseWith(AbilityId<Erased>, Payload),
}

impl Action {
    /// Letting go is better late than never, or a button would stay held for ever.
    pub(crate) fn can_expire(&self) -> bool {
        matches!(self, Self::Activate(..) | Self::Send(..))
    }

    pub(crate) fn fits(&self) -> bool {
        match self {
            Self::Activate(_, payload) | Self::Send(_, payload) | Self::ReleaseWith(_, payload) => {
                payload.bytes().len() <= Command::ARGUMENT_LIMIT
            }
            Self::Release(_) | Self::Cancel(_) => true,
        }
    }
}

/// Something that a player asks an actor to do. It is predicted at once, sent, and answered.
///
/// `Client::activate` and its like cover the usual cases. Build a `Command` to name the actor, the
/// grant or a parent key.
#[derive(Clone, Debug)]
#[must_use]
pub struct Command {
    pub(crate) action: Result<Action, Refusal>,
    pub(crate) actor: Option<ActorId>,
    pub(crate) grant: Option<GrantId>,
    pub(crate) parent: Option<PredictionKey>,
}

impl Command {
    /// The most bytes that arguments may take, so that a command fits one datagram.
    pub(crate) const ARGUMENT_LIMIT: usize = 512;

    pub(crate) fn new(action: Option<Action>) -> Self {
        Self {
            action: action.filter(Action::fits).ok_or(Refusal::BadArguments),
            actor: None,
            grant: None,
            parent: None,
        }
    }

    /// Activates `ability`.
    pub fn activate<A: Data>(ability: AbilityId<A>, args: A) -> Self {
        Self::new(Payload::encode(&args).ok().map(|args| Action::Activate(ability.erase(), args)))
    }

    /// Sends one of the events that players may send. The abilities that wait for it resume in this
    /// command's window, so if one refuses, the command is refused and they all go on waiting.
    pub fn send<P: Data>(event: EventId<P>, payload: P) -> Self {
        Self::new(Payload::encode(&payload).ok().map(|payload| Action::Send(event.erase(), payload)))
    }

    /// Wakes `ability` from its wait for a release.
    pub fn release<A>(ability: AbilityId<A>) -> Self {
        Self::new(Some(Action::Release(ability.erase())))
    }

    /// The same, with new arguments, such as where a bow points as it is loosed. Steps take them for their `aim`, and
    /// other code asks [`Cx::new_arguments`](crate::Cx::new_arguments). If the declared aim refuses them, it is a plain
    /// release.
    pub fn release_with<A: Data>(ability: AbilityId<A>, args: A) -> Self {
        Self::new(Payload::encode(&args).ok().map(|args| Action::ReleaseWith(ability.erase(), args)))
    }

    /// Cancels `ability`.
    pub fn cancel<A>(ability: AbilityId<A>) -> Self {
        Self::new(Some(Action::Cancel(ability.erase())))
    }

    /// Names the actor. The default is the one that the player controls, or the first by id of several.
    pub fn by(mut self, actor: ActorId) -> Self {
        self.actor = Some(actor);
        self
    }

    /// Picks one of several grants of the ability. The default is the oldest.
    pub fn using(mut self, grant: GrantId) -> Self {
        self.grant = Some(grant);
        self
    }

    /// Makes this a dependent of `parent`: it never runs unless `parent` is confirmed.
    ///
    /// By default an event, release or cancel depends on the activation that it is for.
    pub fn after(mut self, parent: PredictionKey) -> Self {
        self.parent = Some(parent);
        self
    }
}

/// A command with its place in its player's sequence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Issued {
    /// Counts from 1 on each connection.
    pub(crate) number: u64,
    /// The tick that it belongs at the start of.
    pub(crate) stamp: Tick,
    /// How far behind the stamp other actors were drawn when it was issued.
    pub(crate) lag: Lag,
    pub(crate) actor: ActorId,
    pub(crate) grant: Option<GrantId>,
    pub(crate) action: Action,
    pub(crate) base: Option<KeyId>,
    /// Its parent, if that was still pending when it was issued.
    pub(crate) awaits: Option<KeyId>,
}

impl Issued {
    /// The key comes from the connection and the number, so a client can neither forge nor reuse one.
    pub(crate) fn key(&self, origin: Origin) -> PredictionKey {
        PredictionKey::issued(origin, self.number, self.base)
    }
}
