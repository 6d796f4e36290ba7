//! The tick that is still taking this player's commands, and how it becomes an intent.

use std::collections::VecDeque;

use super::step::{MeshIntent, Presses};
use crate::base::codec::{self, Payload, Sampled};
use crate::base::tick::Tick;
use crate::gameplay::ability::{Command, Issued};
use crate::gameplay::world::{COMMANDS_PER_TICK, Game, Rules, World};
use crate::peer::INTENT_LIMIT;
use crate::prediction::KeyId;
use crate::wire::INPUT_LIMIT;

/// The most by which a command grows when it is given a later stamp.
const STAMP_BYTES: usize = 8;
/// The room that one tick's commands have in an intent, beside two inputs, two stamps and their lengths.
const COMMAND_BYTES: usize = INTENT_LIMIT - 2 * INPUT_LIMIT - 3 * STAMP_BYTES;
const MOST_COMMANDS: usize = COMMANDS_PER_TICK / 2;

/// A command whose tick is not final.
pub(super) struct UnsettledCommand {
    /// It has none until the open tick is closed.
    pub(super) stamp: Option<Tick>,
    pub(super) key: KeyId,
    /// A release or cancel, and the first key of the activation that it lets go of.
    pub(super) letting_go: Option<(Command, KeyId)>,
}

pub(super) struct OpenTick<G: Game> {
    /// The newest world with `commands` run on it, if there are any.
    pub(super) world: Option<World<G::Body>>,
    /// With input delay, that world is some ticks ahead, and only serves to take or refuse commands.
    pub(super) is_ahead: bool,
    pub(super) commands: Vec<Issued>,
    pub(super) unsettled: VecDeque<UnsettledCommand>,
    pub(super) last_input: Sampled<G::Input>,
    /// The commands in the last intent.
    presses: Option<Presses<G::Input>>,
}

impl<G: Game> OpenTick<G> {
    pub(super) fn new() -> Self {
        Self {
            world: None,
            is_ahead: false,
            commands: Vec::new(),
            unsettled: VecDeque::new(),
            last_input: Sampled::new(&G::Input::default(), INPUT_LIMIT).unwrap_or_default(),
            presses: None,
        }
    }

    /// The world to show, if it is not the peer's own.
    pub(super) fn shown(&self) -> Option<&World<G::Body>> {
        self.world.as_ref().filter(|_| !self.is_ahead)
    }

    pub(super) fn has_room_for(&self, command: &Issued) -> bool {
        let mut bytes = Vec::new();
        codec::put(&(&self.commands, command), &mut bytes);
        self.commands.len() < MOST_COMMANDS && bytes.len() + STAMP_BYTES * MOST_COMMANDS <= COMMAND_BYTES
    }

    /// Stamps the commands, and returns the intent that holds from `stamp` on. With no input there is none.
    pub(super) fn close(
        &mut self,
        rules: &Rules<G>,
        stamp: Tick,
        input: Option<Sampled<G::Input>>,
    ) -> Option<MeshIntent<G::Input>> {
        for command in &mut self.unsettled {
            command.stamp.get_or_insert(stamp);
        }
        let commands: Vec<_> = self.commands.drain(..).map(|command| Issued { stamp, ..command }).collect();
        let input = input?;
        if !commands.is_empty() {
            self.presses = Some(Presses { stamp, input: self.last_input.value.clone(), commands });
        } else if input.bytes != self.last_input.bytes {
            // Dropping them any sooner would be one more change to send.
            self.presses = None;
        }
        let lasts = Payload::encode(&rules.repeated(&input.value)).is_ok_and(|repeated| repeated == input.bytes);
        self.last_input = input;
        Some(MeshIntent {
            input: self.last_input.value.clone(),
            fresh_on: (!lasts).then_some(stamp),
            presses: self.presses.clone(),
        })
    }
}
