//! What a recording holds, in any format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::poses::Poses;
use crate::base::codec::{Layout, Payload, Value};
use crate::base::id::PlayerId;
use crate::base::tick::Tick;
use crate::gameplay::ability::Action;
use crate::gameplay::actor::{Actor, Tuning};
use crate::gameplay::attribute;
use crate::gameplay::cue::Cue;
use crate::gameplay::sim::{CompensationSettings, DisplacementLogs, TickInput};
use crate::gameplay::world::{Game, Role, Slot};
use crate::prediction::KeyId;
use crate::stored::{FileContext, FileError, Losses, Unpacker};

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    /// It names every definition.
    pub(super) context: FileContext,
    pub(super) tuning: Tuning,
    /// A new actor's attributes.
    pub(super) usual: Vec<attribute::AttributeValue>,
    pub(super) grace: u64,
    /// A peer has none.
    pub(super) compensation: Option<CompensationSettings>,
    /// Those of the types that go into a tick's hashes. Format 1 does not have them.
    pub(super) layouts: Option<BTreeMap<Slot, Option<Layout>>>,
}

/// What only a few ticks have.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Extras {
    /// Those of the game's edits, each with its hearers.
    pub(super) cues: Vec<(Cue, Vec<PlayerId>)>,
    /// The keys that this tick's commands await and that had been confirmed before it.
    pub(super) standing: Vec<(PlayerId, KeyId)>,
    /// The numbers that hold from the end of this tick, in the recording's order of definitions.
    pub(super) tuning: Option<Tuning>,
    /// In a full state, what the server has logged of them.
    #[serde(default)]
    pub(super) displacements: DisplacementLogs,
}

impl Extras {
    pub(super) fn is_empty(&self) -> bool {
        self.cues.is_empty() && self.standing.is_empty() && self.tuning.is_none() && self.displacements.is_empty()
    }

    /// Reads extras whose cues' payloads are apart.
    pub(super) fn unpack<G: Game>(
        rest: Value,
        payloads: Vec<Value>,
        unpacker: &mut Unpacker<G>,
    ) -> Result<Self, FileError> {
        // Its cues may be among what its reload has added.
        if let Value::Struct(fields) = &rest
            && let Some((_, tuning)) = fields.iter().find(|(name, _)| &**name == "tuning")
            && let Some(tuning) = unpacker.own::<Option<Tuning>>(tuning.clone())?
        {
            unpacker.learn(&tuning)?;
        }
        let mut extras: Self = unpacker.own(rest)?;
        for ((cue, _), payload) in extras.cues.iter_mut().zip(payloads) {
            cue.payload = unpacker.payload(Role::Cue, cue.id.number, payload)?;
        }
        extras.cues.retain(|(cue, _)| cue.id.index() < unpacker.rules.defs().cues.len());
        Ok(extras)
    }
}

/// What a command's payload is for, and that payload.
pub(super) fn payload_of(action: &mut Action) -> Option<(Role, u16, &mut Payload)> {
    match action {
        Action::Activate(ability, payload) | Action::ReleaseWith(ability, payload) => {
            Some((Role::Arguments, ability.number, payload))
        }
        Action::Send(event, payload) => Some((Role::Event, event.number, payload)),
        Action::Release(_) | Action::Cancel(_) => None,
    }
}

/// Gives a command the payload that was stored apart from it.
pub(super) fn unpack_payload<G: Game>(
    action: &mut Action,
    stored: Value,
    unpacker: &Unpacker<G>,
) -> Result<(), FileError> {
    let Some((role, number, payload)) = payload_of(action) else { return Ok(()) };
    // A client can send bytes that are of no type. They were refused then, and are left to be refused again.
    let as_sent = stored.as_positional().map(Payload::from_bytes);
    *payload = match (unpacker.payload(role, number, stored), as_sent) {
        (Err(FileError::BadData { .. }), Some(Ok(as_sent))) => as_sent,
        (read, _) => read?,
    };
    Ok(())
}

/// A tick, as it is read. Its digest is left in the decoder.
pub(super) struct Frame<G: Game> {
    /// The actors that the game's edits wrote to, as they left them.
    pub(super) edited: Vec<Actor<G::Body>>,
    pub(super) losses: Losses,
    pub(super) extras: Extras,
    pub(super) input: TickInput<G::Input>,
}

pub(super) struct Keyframe<G: Game> {
    pub(super) tick: Tick,
    pub(super) poses: Poses<G::Body>,
    /// Its `edited` is every actor, and its input is the one that led here.
    pub(super) whole: Frame<G>,
}
