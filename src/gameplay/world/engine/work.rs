//! Storage that steps reuse. None of it is state: a live step gives the same result with a fresh one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::OnceLock;

use super::CallFrame;
use super::journal::Undo;
use super::overshoots::Overshoots;
use super::pushes::Loan;
use super::reactions::{Chain, ChainUsage, Reaction};
use super::shoves::Shoving;
use super::targets::TargetMoves;
use super::touches::Touches;
use super::tracking::Footprint;
use crate::base::codec::Payload;
use crate::base::id::{ActivationId, ActorId, Renumbering};
use crate::base::tick::Moment;
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::Dice;
use crate::gameplay::effect::BaseChange;
use crate::gameplay::world::{Fault, Game, Record, fault};
use crate::prediction::Ordinals;

pub(crate) struct Work<G: Game> {
    pub(crate) output: StepOutput<G>,
    pub(crate) tracking: Tracking<G::Body>,
    /// Whose code is running, and why.
    pub(super) frame: CallFrame,
    pub(super) journal: Journal<G::Body>,
    pub(super) cascade: Cascade,
    /// The bodies that the running piece has lent to a player who does not own them.
    pub(super) loans: BTreeMap<ActorId, Loan<G::Body>>,
    pub(super) shovings: Vec<Shoving>,
    pub(super) touches: Touches<G::Body>,
    pub(super) pass: Pass,
    /// The numbers that a recording's rules gave today's definitions, if those differ. Ids are derived from them, so
    /// that a playback makes the ids that its inputs name.
    pub(crate) recorded_numbers: Option<Renumbering>,
    /// It plays a recording of format 1, in which effects take their rolls from an actor's main stream.
    pub(crate) has_one_stream: bool,
}

/// What steps have done outside the state. It piles up until their host takes it.
pub(crate) struct StepOutput<G: Game> {
    pub(crate) records: Vec<Record<G>>,
    pub(crate) faults: Vec<Fault>,
    /// The actors that a server has spawned. One whose window was undone is still listed.
    pub(crate) spawned: Vec<ActorId>,
}

/// What is noted only when it is asked for.
pub(crate) struct Tracking<B> {
    /// Whether a window that this player predicts for the first time records what it changed.
    pub(crate) explains: bool,
    pub(crate) footprints: Option<Vec<Footprint<B>>>,
    /// The actors that have been written to, while a recording wants to know.
    pub(crate) written: Option<BTreeSet<ActorId>>,
    /// Whether a peer's tick keeps its input, for a recording.
    pub(crate) keeps_input: bool,
}

/// How to undo the windows that are open. It is empty when none is.
pub(super) struct Journal<B> {
    pub(super) undos: Vec<Undo<B>>,
    /// Counts windows, so that an actor is saved once in each.
    pub(super) windows: u64,
    pub(super) open_window: Option<u64>,
}

/// What lasts for one piece of a tick: a command, a step or a timer, with all that it sets off.
#[derive(Default)]
pub(super) struct Cascade {
    pub(super) ordinals: Ordinals,
    pub(super) reactions: VecDeque<Reaction>,
    pub(super) chain: Chain,
    pub(super) budget: ChainUsage,
    /// The changes to base values made by the effects now being applied.
    pub(super) changes: Vec<BaseChange>,
    /// The rolls of the execution that is running, in place of its target's own.
    pub(super) dice: Option<Dice>,
    /// The last refusal that rests on something hidden from the owner.
    pub(super) withheld: Option<Refusal>,
    /// The first fault that a read has met. Reading has no `&mut`, so this is reported after the code that read.
    pub(super) unread: OnceLock<Fault>,
    pub(super) overshoots: Overshoots,
    /// The actor whose timer has fired, and when within a tick that was due.
    pub(super) fired: Option<(ActorId, Moment)>,
    /// Those of the press or the release that is waking an activation.
    pub(super) new_arguments: Option<Payload>,
    /// How much of their limit of work steps have used.
    pub(super) effort: usize,
}

/// What lasts for one pass over the actors.
#[derive(Default)]
pub(super) struct Pass {
    pub(super) order: Vec<ActorId>,
    /// The activations that tick once every actor has stepped.
    pub(super) ticking_last: Vec<(ActorId, ActivationId)>,
    pub(super) targets: TargetMoves,
}

impl<G: Game> Work<G> {
    pub(crate) fn new() -> Self {
        Self {
            output: StepOutput { records: Vec::new(), faults: Vec::new(), spawned: Vec::new() },
            tracking: Tracking { explains: false, footprints: None, written: None, keeps_input: false },
            frame: CallFrame::NONE,
            journal: Journal { undos: Vec::new(), windows: 0, open_window: None },
            cascade: Cascade::default(),
            loans: BTreeMap::new(),
            shovings: Vec::new(),
            touches: Touches::new(),
            pass: Pass::default(),
            recorded_numbers: None,
            has_one_stream: false,
        }
    }

    /// Storage for a trial run on a copy of a world that `self` has worked on.
    pub(crate) fn fork(&self) -> Self {
        let mut fork = Self::new();
        // The copy's actors name the windows that saved them, and no new window may be taken for one of those.
        fork.journal.windows = self.journal.windows;
        fork
    }
}

impl<G: Game> StepOutput<G> {
    pub(super) fn add_fault(&mut self, fault: Fault) {
        fault::note(&mut self.faults, fault);
    }
}

impl Cascade {
    #[inline]
    pub(super) fn finish(&mut self) {
        self.ordinals.clear();
        self.changes.clear();
        self.budget = ChainUsage::default();
        self.withheld = None;
        self.overshoots.rewind(0);
        self.fired = None;
        self.new_arguments = None;
        self.effort = 0;
    }
}
