//! The keys and cues that were predicted and are not settled, and how it is known that one will never happen.

use std::collections::BTreeMap;

use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::gameplay::ability::Refusal;
use crate::gameplay::cue::CueInstance;
use crate::gameplay::world::{Gate, Machine, World};
use crate::player::scene::{Background, Track};
use crate::prediction::{KeyId, KeyStatus};
use crate::wire::Departure;

/// For how many ticks a guess about an actor is kept, if that actor is no longer foreseen.
const PATIENCE: u64 = 512;
/// For how many ticks a guess about a watched actor's effect waits for the rest of an update.
const PIECES_AWAITED: u64 = 32;
/// For how many ticks a guess about an effect is kept, if its bearer has gone out of view. Its timer may run later than
/// was predicted, and still play a cue on an actor that is in view.
const HIDDEN_TIMER_AWAITED: u64 = 128;

#[derive(Clone, Copy, Debug)]
pub(super) struct Guess {
    /// The tick that it last ran in.
    pub(super) tick: Tick,
    /// Whether it is part of the present prediction. A replay may have dropped it.
    pub(super) live: bool,
    /// The key that it rides on.
    pub(super) under: Option<KeyId>,
    pub(super) gate: Gate,
}

#[derive(Default)]
pub(super) struct Guesses {
    pub(super) keys: BTreeMap<KeyId, Guess>,
    /// The windows of foreseen actors. No verdict comes for them and the game is not told of them, but what rides on
    /// one must wait for it as for a pending key.
    pub(super) shadows: BTreeMap<KeyId, Guess>,
    pub(super) cues: BTreeMap<CueInstance, Guess>,
}

impl Guesses {
    pub(super) fn unwind(&mut self, is_unwound: impl Fn(Tick) -> bool) {
        let all = self.keys.values_mut().chain(self.shadows.values_mut()).chain(self.cues.values_mut());
        for guess in all.filter(|guess| is_unwound(guess.tick)) {
            guess.live = false;
        }
    }

    /// `key`, or the nearest that it depends on which is no shadow.
    pub(super) fn above_shadows(&self, mut key: KeyId) -> Option<KeyId> {
        while let Some(shadow) = self.shadows.get(&key) {
            key = shadow.under?;
        }
        Some(key)
    }
}

/// The true state, against which guesses are judged. Verdicts and cues must be complete up to its tick.
pub(super) struct Truth<'a, B> {
    pub(super) world: &'a World<B>,
    /// The tick up to which all is known of watched actors too.
    pub(super) complete: Tick,
    pub(super) machine: Machine,
}

impl<B: Clone + Default> Truth<'_, B> {
    /// Whether `guess` can no longer happen. `under` is the standing of the key that it rides on.
    pub(super) fn rules_out(&self, guess: &Guess, under: Option<KeyStatus<'_, Refusal>>) -> bool {
        match under {
            Some(KeyStatus::Rejected(_)) => return true,
            Some(KeyStatus::Pending) => return false,
            _ => {}
        }
        // What a window or a wait leads to is decided by its key and gate. For the rest, the tick must pass too.
        // A peer runs other players' keys too, whose standing it does not keep, so it always waits for the tick.
        let is_decided =
            self.machine != Machine::Peer && !guess.live && under.is_some() && !matches!(guess.gate, Gate::Beat { .. });
        (is_decided || guess.tick <= self.world.tick) && !guess.gate.is_open(self.world, self.world.tick)
    }

    /// Whether `guess` is about an actor that this client no longer runs, so that the news of it may be missing or late.
    /// `past` says how an actor has left.
    pub(super) fn cannot_tell(&self, guess: &Guess, past: &Background<B>) -> bool {
        let is_run = |id| self.world.get(id).map(|actor| self.machine.timeline(actor).is_simulated());
        match guess.gate {
            Gate::Wait { actor, .. } => is_run(actor) == Some(false) && self.world.tick < guess.tick + PATIENCE,
            Gate::Beat { actor, .. } if is_run(actor).is_none() && self.may_be_hidden(actor, past) => {
                self.world.tick < guess.tick + HIDDEN_TIMER_AWAITED
            }
            // The server may never have known that it was run here, and then puts its cues in any piece.
            Gate::Beat { actor, .. } if is_run(actor) != Some(true) => {
                self.complete < guess.tick && self.world.tick < guess.tick + PIECES_AWAITED
            }
            _ => false,
        }
    }

    fn may_be_hidden(&self, actor: ActorId, past: &Background<B>) -> bool {
        let last = past.get(actor).and_then(Track::newest);
        self.machine != Machine::Peer && last.is_none_or(|last| last.end != Some(Departure::Despawned))
    }
}
