//! The player's side that a client and a mesh both hold: all that lies outside the state. That is keys,
//! callbacks, cues and events, and the making ready of inputs and commands.
//!
//! Replays run the same step again and again. This is what makes each of those happen once: a key or cue is
//! announced when it is first predicted, and after that only a verdict or the true state can settle it.

mod events;
mod gather;
mod guesses;
mod registrar;
mod reporter;
mod worlds;

use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::time::Duration;

pub use registrar::Registrar;
pub(crate) use worlds::Worlds;

use self::events::Events;
use self::gather::Gathered;
use self::guesses::{Guess, Guesses, Truth};
use self::reporter::StateReporter;
use super::Event;
use super::kill_cam::KillCamBuffer;
use super::scene::{Compositor, Scene, Viewing};
use super::timeline::Note;
use crate::base::codec::Sampled;
use crate::base::id::PlayerId;
use crate::base::net::Monotonic;
use crate::base::recent::Recent;
use crate::base::tick::{Lag, Moment, Tick, TickRate};
use crate::gameplay::ability::{Command, Issued, Refusal};
use crate::gameplay::cue::{Cue, CueInstance};
use crate::gameplay::world::{
    Disclosure, Fault, Game, GameCallback, Machine, Record, Rules, ViewsOf, WindowRecord, World,
};
use crate::prediction::{KeyId, KeyStatus, Ledger, PredictionKey};
use crate::wire::INPUT_LIMIT;

pub(crate) struct Presenter<G: Game> {
    pub(crate) ledger: Ledger<ViewsOf<G>, Refusal>,
    pub(crate) events: Events,
    pub(crate) scene: Compositor<G::Body>,
    pub(super) kill_cam: Option<KillCamBuffer<G::Body>>,
    pub(crate) gathered: Gathered<G::Input>,
    pub(crate) reporter: StateReporter,
    given_time: Monotonic,
    /// The time of this frame.
    now: Duration,
    guesses: Guesses,
    /// With input delay, the newest tick that is shown. Predicted cues of later ticks are held back.
    pub(crate) shown_until: Tick,
    held_back: Vec<(Cue, Guess)>,
    cancelled: Recent<CueInstance, ()>,
    /// The last cues that truly happened. A peer's recovery, or a replay of a stale actor, may run one again.
    finished: Recent<CueInstance, ()>,
    /// The causes outside a window whose callbacks have been taken, and when they ran.
    loose: BTreeMap<u64, Tick>,
    /// How many keys have been rejected.
    pub(crate) rejections: u64,
}

impl<G: Game> Presenter<G> {
    /// It keeps so much of the match for a `kill_cam`.
    pub(crate) fn new(rate: TickRate, kill_cam: Duration) -> Self {
        Self {
            ledger: Ledger::new(),
            events: Events::default(),
            scene: Compositor::default(),
            kill_cam: KillCamBuffer::new(rate, kill_cam),
            reporter: StateReporter::default(),
            given_time: Monotonic::default(),
            now: Duration::ZERO,
            gathered: Gathered::default(),
            guesses: Guesses::default(),
            shown_until: Tick::NEVER,
            held_back: Vec::new(),
            cancelled: Recent::default(),
            finished: Recent::default(),
            loose: BTreeMap::new(),
            rejections: 0,
        }
    }

    pub(crate) fn takes_callbacks(&self, window: Option<KeyId>, cause: u64) -> bool {
        match window {
            Some(key) => self.standing(key) == KeyStatus::Unknown,
            None => !self.loose.contains_key(&cause),
        }
    }

    /// The ledger's word on `key`, with a shadow counted as pending.
    fn standing(&self, key: KeyId) -> KeyStatus<'_, Refusal> {
        if self.guesses.shadows.contains_key(&key) { KeyStatus::Pending } else { self.ledger.standing(key) }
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

    /// Returns the time to run the frame at, given the game's.
    pub(crate) fn begin_frame(&mut self, given: Duration) -> Duration {
        let now = self.given_time.observe(given);
        // With the same time it is the same frame, whose picture has not been drawn yet.
        if now > self.now {
            self.scene.begin_frame(now - self.now);
        }
        self.now = now;
        self.events.queue.begin_frame();
        if let Some(timeline) = &mut self.events.timeline {
            timeline.now = now;
        }
        now
    }

    /// Starts a timeline, unless there is one.
    pub(crate) fn record_timeline(&mut self) {
        self.events.timeline.get_or_insert_default().now = self.now;
    }

    /// Works out the scene, and tells the game what has changed and which cues are due. The foreground is `fraction` of
    /// the way to its tick, and the background is at the moment `past`.
    pub(crate) fn present(&mut self, rules: &Rules<G>, worlds: Worlds<'_, G::Body>, fraction: f32, past: Moment) {
        self.scene.arrange(rules.hooks(), Some(worlds.present(fraction)), past);
        let cues = self.scene.finish(rules.rate(), |id| self.reporter.note_change(id));
        self.reporter.report(rules.defs(), worlds, &self.scene.background, |event| self.events.push(event));
        for cue in cues {
            self.events.push(Event::Cue(cue));
        }
        if let Some((timeline, viewer)) = self.events.timeline.as_mut().zip(worlds.watcher()) {
            let viewing = Viewing { viewer: Some(viewer), shown: Some(worlds.shown), camera: None };
            timeline.note_timelines(Scene::new(&self.scene, rules, viewing).timelines());
        }
    }

    /// Whether `command` may run in the present prediction, as far as its parent goes.
    pub(crate) fn admits(&self, command: &Issued) -> bool {
        let Some(key) = command.awaits else { return true };
        match self.ledger.standing(key) {
            KeyStatus::Pending => self.guesses.keys.get(&key).is_some_and(|guess| guess.live),
            _ => self.ledger.is_confirmed(key),
        }
    }

    /// Drops `command`'s parent if that is known to stand, so that whoever rules on it need not remember old keys.
    fn forget_settled_parent(&self, command: &mut Issued, world: &World<G::Body>) {
        // A key that an activation runs under, and that was never predicted here, came with the true state.
        let activations = world.get(command.actor).into_iter().flat_map(|actor| &actor.activations);
        let mut running = activations.flat_map(|activation| [activation.key, activation.first_key]);
        command.awaits.take_if(|parent| {
            let is_unknown = self.ledger.standing(*parent) == KeyStatus::Unknown;
            self.ledger.is_confirmed(*parent) || (is_unknown && running.any(|key| key.current() == *parent))
        });
    }

    /// Takes all that happened on `ticks` out of the prediction, ahead of a replay. It settles nothing.
    pub(crate) fn unwind(&mut self, ticks: impl RangeBounds<Tick>) {
        let is_unwound = |tick| ticks.contains(&tick);
        self.guesses.unwind(is_unwound);
        self.scene.foreground.unwind(is_unwound);
        self.held_back.retain(|(_, guess)| !is_unwound(guess.tick));
    }

    /// Takes in what a step did while it produced `tick`. `hear` returns a cue if `me` is to be shown it.
    pub(crate) fn absorb(
        &mut self,
        records: &mut Vec<Record<G>>,
        tick: Tick,
        me: PlayerId,
        hear: impl Fn(Cue) -> Option<Cue>,
    ) {
        for record in records.drain(..) {
            match record {
                Record::Window(window) if window.refusal.is_some() || window.disclosure == Disclosure::Nothing => {}
                Record::Window(window) if window.player == Some(me) => self.predict_key(window, tick),
                Record::Window(WindowRecord { key, parent, gate, .. }) => {
                    self.guesses.shadows.insert(key.current(), Guess { tick, live: true, under: parent, gate });
                }
                Record::Cue { cue, key, gate, .. } => {
                    let guess = Guess { tick, live: true, under: key, gate };
                    match hear(cue) {
                        Some(cue) if tick > self.shown_until => self.held_back.push((cue, guess)),
                        Some(cue) => self.predict_cue(cue, guess),
                        None => {}
                    }
                }
                Record::Callback { key, loose, callback } => {
                    self.loose.extend(loose.map(|cause| (cause, tick)));
                    self.register(key, callback);
                }
                Record::Changed { key, changes } => self.events.note(|| Note::changed(key, changes)),
                Record::Stepped { key, step } => self.events.note(|| Note::Stepped(key, step)),
                Record::Touched { .. } | Record::Pushed { .. } | Record::Displaced { .. } => {}
            }
        }
    }

    fn register(&mut self, key: Option<PredictionKey>, callback: GameCallback<G>) {
        let key = key.and_then(|key| Some(key.ancestor(self.guesses.above_shadows(key.current())?)));
        match key.filter(|key| self.ledger.standing(key.current()) != KeyStatus::Unknown) {
            Some(key) => _ = self.ledger.register(key, callback),
            None => self.ledger.register_confirmed(callback),
        }
    }

    fn predict_cue(&mut self, cue: Cue, guess: Guess) {
        let instance = cue.instance;
        let is_over = self.cancelled.get(instance).or(self.finished.get(instance)).is_some();
        if is_over || self.guesses.cues.insert(instance, guess).is_some() {
            return;
        }
        self.scene.play(cue.clone());
        self.events.push(Event::Cue(cue));
        if let Some(key) = guess.under {
            self.events.note(|| Note::CueUnder(instance, key));
        }
    }

    /// Moves [`shown_until`](Self::shown_until), and plays the cues that were held back for that.
    pub(crate) fn show_until(&mut self, tick: Tick) {
        self.shown_until = tick;
        let due: Vec<_> = self.held_back.extract_if(.., |(_, guess)| guess.tick <= tick).collect();
        for (cue, guess) in due {
            self.predict_cue(Cue { age: Duration::ZERO, ..cue }, guess);
        }
    }

    fn predict_key(&mut self, WindowRecord { key, parent, gate, ability, .. }: WindowRecord, tick: Tick) {
        if self.ledger.open(key, parent) {
            tracing::debug!(%key, %tick, "key predicted");
            self.events.push(Event::Predicted { key, parent, ability });
        }
        if self.ledger.standing(key.current()) == KeyStatus::Pending {
            self.guesses.keys.insert(key.current(), Guess { tick, live: true, under: parent, gate });
        }
    }

    /// Calls the callbacks whose verdicts have come, and reports what went wrong outside the steps.
    pub(crate) fn end_frame(&mut self, rules: &Rules<G>, view: &mut G::View<'_>) {
        let hooks = rules.hooks();
        let run = |callback: &mut dyn FnMut()| _ = hooks.ask("a callback", None, |_| callback());
        self.ledger.dispatch(view, run, |key| hooks.report(Fault::UnknownKey(key)));
        self.report_faults(hooks.take_faults());
    }

    pub(crate) fn report_faults(&mut self, faults: impl IntoIterator<Item = Fault>) {
        for fault in faults {
            tracing::error!(%fault);
            self.events.push(Event::Fault(fault));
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
            self.guesses.keys.remove(&verdict.key().current());
            self.rejections += u64::from(!verdict.is_confirmed());
            self.events.push(Event::Verdict(verdict));
        }
    }

    /// Notes that a cue truly happened. Returns whether it has yet to be played here.
    pub(crate) fn confirm_cue(&mut self, instance: CueInstance) -> bool {
        self.finished.insert(instance, ());
        self.guesses.cues.remove(&instance).is_none() && self.cancelled.get(instance).is_none()
    }

    /// Notes that a cue's tick is final among peers.
    pub(crate) fn finish_cue(&mut self, instance: CueInstance) {
        if self.guesses.cues.remove(&instance).is_some() {
            self.finished.insert(instance, ());
        }
    }

    /// Rejects the derived keys, and cancels the cues, that `truth` shows can no longer happen.
    /// Verdicts and cues must be complete up to its tick, and those of watched actors up to `complete`.
    pub(crate) fn conclude(&mut self, truth: &World<G::Body>, complete: Tick, machine: Machine) {
        let judge = Truth { world: truth, complete, machine };
        let is_lapsed =
            |presenter: &Self, guess: &Guess| judge.rules_out(guess, guess.under.map(|key| presenter.standing(key)));
        let is_surely_lapsed = |presenter: &Self, guess: &Guess| {
            let has_fallen = guess.under.is_some_and(|key| matches!(presenter.standing(key), KeyStatus::Rejected(_)));
            has_fallen || (is_lapsed(presenter, guess) && !judge.cannot_tell(guess, &presenter.scene.background))
        };
        // Each key or shadow that goes may be all that another was waiting for.
        loop {
            let derived = self.guesses.keys.iter().filter(|(key, _)| key.is_derived());
            let lapsed: Vec<_> = derived.filter(|(_, guess)| is_lapsed(self, guess)).map(|(key, _)| *key).collect();
            for &key in &lapsed {
                self.settle(key, Some(Refusal::DidNotHappen));
            }
            let over: Vec<_> = self
                .guesses
                .shadows
                .iter()
                .filter(|(_, guess)| is_surely_lapsed(self, guess))
                .map(|(key, _)| *key)
                .collect();
            if lapsed.is_empty() && over.is_empty() {
                break;
            }
            for key in over {
                self.guesses.shadows.remove(&key);
            }
        }
        let mut cues = std::mem::take(&mut self.guesses.cues);
        let lapsed: Vec<_> = cues.extract_if(.., |_, guess| is_surely_lapsed(self, guess)).collect();
        self.guesses.cues = cues;
        for (instance, _) in lapsed {
            self.cancel_cue(instance);
        }
        // A late command shifts what it leads to, so a cause is remembered for a while after its tick.
        self.loose.retain(|_, tick| *tick + 256 > truth.tick);
    }

    /// Gives up on all that is pending, because no verdict can come.
    pub(crate) fn abandon(&mut self) {
        self.ledger.reject_all(&Refusal::OutcomeUnknown);
        self.announce();
        self.held_back.clear();
        self.guesses.shadows.clear();
        for instance in std::mem::take(&mut self.guesses.cues).into_keys() {
            self.cancel_cue(instance);
        }
    }

    fn cancel_cue(&mut self, instance: CueInstance) {
        self.cancelled.insert(instance, ());
        self.scene.cancel(instance);
        self.events.push(Event::CueCancelled(instance));
    }
}
