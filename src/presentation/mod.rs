//! The player's side that a client and a mesh both hold: all that lies outside the state. That is keys,
//! callbacks, cues and events, and the making ready of inputs and commands.
//!
//! Replays run the same step again and again. This is what makes each of those happen once: a key or cue is
//! announced when it is first predicted, and after that only a verdict or the true state can settle it.

mod changes;
mod event;
mod events;
mod registrar;
pub(crate) mod timeline;

use std::collections::BTreeMap;

pub(crate) use changes::{Changes, Sight};
pub use event::Event;
pub(crate) use events::Events;
pub use registrar::Registrar;

use self::timeline::Note;
use crate::ability::{Command, Issued, Refusal};
use crate::codec::Sampled;
use crate::cue::{Cue, CueInstance};
use crate::id::{ActorId, PlayerId};
use crate::prediction::{KeyId, Ledger, Recent, Standing};
use crate::protocol::INPUT_LIMIT;
use crate::tick::{Lag, Tick};
use crate::world::{Disclosure, Fault, Game, Gate, Machine, Record, ViewsOf, WindowRecord, World};

/// A key or cue that was predicted and is not settled.
#[derive(Clone, Copy, Debug)]
struct Guess {
    /// The tick that it last ran in.
    tick: Tick,
    /// Whether it is part of the present prediction. A replay may have dropped it.
    live: bool,
    /// The key that it rides on.
    under: Option<KeyId>,
    gate: Gate,
}

pub(crate) struct Presenter<G: Game> {
    pub(crate) ledger: Ledger<ViewsOf<G>, Refusal>,
    pub(crate) events: Events,
    changes: Changes,
    keys: BTreeMap<KeyId, Guess>,
    cues: BTreeMap<CueInstance, Guess>,
    cancelled: Recent<CueInstance, ()>,
    /// The cues of a peer's last final ticks, which a recovery may run again.
    finished: Recent<CueInstance, ()>,
    /// The causes outside a window whose callbacks have been taken, and when they ran.
    loose: BTreeMap<u64, Tick>,
    /// How many keys have been rejected.
    pub(crate) rejections: u64,
}

impl<G: Game> Presenter<G> {
    pub(crate) fn new() -> Self {
        Self {
            ledger: Ledger::new(),
            events: Events::default(),
            changes: Changes::default(),
            keys: BTreeMap::new(),
            cues: BTreeMap::new(),
            cancelled: Recent::default(),
            finished: Recent::default(),
            loose: BTreeMap::new(),
            rejections: 0,
        }
    }

    pub(crate) fn takes_callbacks(&self, window: Option<KeyId>, cause: u64) -> bool {
        match window {
            Some(key) => self.ledger.standing(key) == Standing::Unknown,
            None => !self.loose.contains_key(&cause),
        }
    }

    pub(crate) fn registrar(&self) -> Registrar<G> {
        Registrar(self.ledger.queue())
    }

    /// `input` as every other machine will read it. One that cannot be sent is reported, and `last` stays in force.
    pub(crate) fn sample(&mut self, input: &G::Input, last: &Sampled<G::Input>) -> Sampled<G::Input> {
        Sampled::new(input, INPUT_LIMIT).unwrap_or_else(|error| {
            self.report_faults([Fault::BadData { what: "the input".to_owned(), cause: error.to_string() }]);
            last.clone()
        })
    }

    /// `command` as it is sent, and its parent even if that is settled.
    pub(crate) fn prepare(
        &self,
        world: &World<G::Body>,
        player: PlayerId,
        number: u64,
        lag: Lag,
        command: Command,
    ) -> Result<(Issued, Option<KeyId>), Refusal> {
        let mut issued = world.issue(player, number, lag, command)?;
        let parent = issued.awaits;
        self.forget_settled_parent(&mut issued, world);
        Ok((issued, parent))
    }

    /// Tells the game how the actors differ from when this was last called.
    pub(crate) fn tell_changes<'a>(
        &mut self,
        sights: impl Iterator<Item = Sight<'a, G::Body>>,
        is_hidden: impl Fn(ActorId) -> bool,
    ) {
        self.changes.tell(sights, is_hidden, &mut self.events);
    }

    /// Whether `command` may run in the present prediction, as far as its parent goes.
    pub(crate) fn admits(&self, command: &Issued) -> bool {
        let Some(key) = command.awaits else { return true };
        match self.ledger.standing(key) {
            Standing::Pending => self.keys.get(&key).is_some_and(|guess| guess.live),
            _ => self.ledger.is_confirmed(key),
        }
    }

    /// Drops `command`'s parent if that is known to stand, so that whoever rules on it need not remember old keys.
    fn forget_settled_parent(&self, command: &mut Issued, world: &World<G::Body>) {
        // A key that an activation runs under, and that was never predicted here, came with the true state.
        let activations = world.get(command.actor).into_iter().flat_map(|actor| &actor.activations);
        let mut running = activations.flat_map(|activation| [activation.key, activation.first_key]);
        command.awaits.take_if(|parent| {
            let is_unknown = self.ledger.standing(*parent) == Standing::Unknown;
            self.ledger.is_confirmed(*parent) || (is_unknown && running.any(|key| key.current() == *parent))
        });
    }

    /// Takes everything from `tick` on out of the prediction, ahead of a replay. It settles nothing.
    pub(crate) fn unwind(&mut self, tick: Tick) {
        for guess in self.keys.values_mut().chain(self.cues.values_mut()).filter(|guess| guess.tick >= tick) {
            guess.live = false;
        }
    }

    /// Takes in what a step did while it produced `tick`. `hear` returns a cue if this player is to be shown it.
    pub(crate) fn absorb(&mut self, records: &mut Vec<Record<G>>, tick: Tick, hear: impl Fn(Cue) -> Option<Cue>) {
        for record in records.drain(..) {
            match record {
                Record::Window(window) if window.refusal.is_none() && window.disclosure != Disclosure::Nothing => {
                    self.predict_key(window, tick)
                }
                Record::Cue { cue, key, gate } => {
                    let is_over = |instance| self.cancelled.get(instance).or(self.finished.get(instance)).is_some();
                    let Some(cue) = hear(cue).filter(|cue| !is_over(cue.instance)) else {
                        continue;
                    };
                    if self.cues.insert(cue.instance, Guess { tick, live: true, under: key, gate }).is_none() {
                        let instance = cue.instance;
                        self.events.push(Event::Cue(cue));
                        if let Some(key) = key {
                            self.events.note(|| Note::CueUnder(instance, key));
                        }
                    }
                }
                Record::Callback { key, loose, callback } => {
                    self.loose.extend(loose.map(|cause| (cause, tick)));
                    match key.filter(|key| self.ledger.standing(key.current()) != Standing::Unknown) {
                        Some(key) => _ = self.ledger.register(key, callback),
                        None => self.ledger.register_confirmed(callback),
                    }
                }
                Record::Changed { key, changes } => self.events.note(|| Note::changed(key, changes)),
                Record::Window(_) | Record::Touched { .. } => {}
            }
        }
    }

    fn predict_key(&mut self, WindowRecord { key, parent, gate, ability, .. }: WindowRecord, tick: Tick) {
        if self.ledger.open(key, parent) {
            tracing::debug!(%key, %tick, "key predicted");
            self.events.offer(Event::Predicted { key, parent, ability });
        }
        if self.ledger.standing(key.current()) == Standing::Pending {
            self.keys.insert(key.current(), Guess { tick, live: true, under: parent, gate });
        }
    }

    pub(crate) fn report_faults(&mut self, faults: impl IntoIterator<Item = Fault>) {
        for fault in faults {
            tracing::error!(%fault);
            self.events.offer(Event::Fault(fault));
        }
    }

    /// Takes the last word on a key. One that this machine never predicted is ignored.
    pub(crate) fn settle(&mut self, key: KeyId, refusal: Option<Refusal>) {
        match refusal {
            Some(refusal) => self.ledger.reject(key, &refusal),
            None => self.ledger.confirm(key),
        }
        self.announce();
    }

    fn announce(&mut self) {
        while let Some(verdict) = self.ledger.poll_verdict() {
            tracing::debug!(key = %verdict.key(), rejection = ?verdict.rejection(), "verdict");
            self.keys.remove(&verdict.key().current());
            self.rejections += u64::from(!verdict.is_confirmed());
            self.events.push(Event::Verdict(verdict));
        }
    }

    /// Notes that a cue truly happened. Returns whether it has yet to be played here.
    pub(crate) fn confirm_cue(&mut self, instance: CueInstance) -> bool {
        self.cues.remove(&instance).is_none() && self.cancelled.get(instance).is_none()
    }

    /// Notes that a cue's tick is final among peers.
    pub(crate) fn finish_cue(&mut self, instance: CueInstance) {
        if self.cues.remove(&instance).is_some() {
            self.finished.insert(instance, ());
        }
    }

    /// Rejects the derived keys, and cancels the cues, that `truth` shows can no longer happen.
    /// Verdicts and cues must be complete up to its tick.
    pub(crate) fn conclude(&mut self, truth: &World<G::Body>, machine: Machine) {
        let lapsed = |ledger: &Ledger<_, _>, guess: &Guess| {
            let under = guess.under.map(|key| ledger.standing(key));
            // What a window or a wait leads to is decided by its key and gate. For the rest, the tick must pass too.
            // A peer runs other players' keys too, whose standing it does not keep, so it always waits for the tick.
            let decided =
                machine != Machine::Peer && !guess.live && under.is_some() && !matches!(guess.gate, Gate::Beat { .. });
            matches!(under, Some(Standing::Rejected(_)))
                || (under != Some(Standing::Pending)
                    && (decided || guess.tick <= truth.tick)
                    && !guess.gate.is_open(truth, truth.tick))
        };
        while let Some((&key, _)) =
            self.keys.iter().find(|(key, guess)| key.is_derived() && lapsed(&self.ledger, guess))
        {
            self.settle(key, Some(Refusal::DidNotHappen));
        }
        for (instance, _) in self.cues.extract_if(.., |_, guess| lapsed(&self.ledger, guess)) {
            self.cancelled.insert(instance, ());
            self.events.push(Event::CueCancelled(instance));
        }
        // A late command shifts what it leads to, so a cause is remembered for a while after its tick.
        self.loose.retain(|_, tick| *tick + 256 > truth.tick);
    }

    /// Gives up on all that is pending, because no verdict can come.
    pub(crate) fn abandon(&mut self) {
        self.ledger.reject_all(&Refusal::OutcomeUnknown);
        self.announce();
        for instance in std::mem::take(&mut self.cues).into_keys() {
            self.cancelled.insert(instance, ());
            self.events.push(Event::CueCancelled(instance));
        }
    }
}
