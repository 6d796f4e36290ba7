//! Checks the promises from events and public state alone. It shares no bookkeeping with the library.

use std::collections::BTreeMap;

use precast::prediction::{KeyId, Verdict};
use precast::prelude::*;
use precast::testkit::{Match, Tester};
use precast::{CueInstance, Phase};

use crate::field::{COUNT_COOLDOWN, Field, Kit};

/// How many frames anything may take to be settled, and so how long it is remembered.
pub(crate) const PATIENCE: u64 = 900;

/// The promises that can be seen from outside an honest client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the book's architecture page states each")]
pub enum Promise {
    Instant,
    OneVerdict,
    Chains,
    Callbacks,
    NoTrace,
    Convergence,
    Cues,
    Authority,
    Bounds,
}

/// A promise that was broken, and how.
pub type Breach = (Promise, String);

#[derive(Debug)]
struct Pending {
    parent: Option<KeyId>,
    order: u64,
    frame: u64,
    counts: bool,
}

#[derive(Debug, Default)]
struct Watched {
    pending: BTreeMap<KeyId, Pending>,
    /// Whether each key was confirmed, unless that is unknown, and when.
    settled: BTreeMap<KeyId, (Option<bool>, u64)>,
    /// When each cue played, and whether it was cancelled.
    played: BTreeMap<CueInstance, (u64, bool)>,
    callbacks_due: Vec<(KeyId, bool)>,
    opened: u64,
    /// The last frame on which it was not connected and within its horizon.
    troubled: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Observer {
    pub(crate) breaches: Vec<Breach>,
    pub(crate) verdicts: [u64; 2],
    pub(crate) cancelled_cues: u64,
    frame: u64,
    clients: BTreeMap<Tester, Watched>,
    rulings: BTreeMap<KeyId, (bool, u64)>,
    /// When the server ran each cue, and whether everyone could see it.
    cues: BTreeMap<CueInstance, (u64, bool)>,
    /// How many counts each player has had confirmed, and the tick of the last.
    tallies: BTreeMap<PlayerId, (f32, u64)>,
    /// The last frame on which each actor was hidden.
    hidden: BTreeMap<ActorId, u64>,
}

impl Observer {
    pub(crate) fn require(&mut self, holds: bool, promise: Promise, how: impl FnOnce() -> String) {
        if !holds {
            self.breaches.push((promise, format!("frame {}: {}", self.frame, how())));
        }
    }

    /// Forgets a client that has been killed.
    pub(crate) fn forget(&mut self, tester: Tester) {
        self.clients.insert(tester, Watched { troubled: self.frame, ..Watched::default() });
    }

    pub(crate) fn watch_frame(&mut self, game: &mut Match<Field>, kit: &Kit, testers: &[Tester]) {
        self.frame += 1;
        self.watch_server(game, kit);
        for &tester in testers {
            let events = game.take_events(tester);
            self.watch_events(tester, &events, kit);
            let mut client = self.clients.remove(&tester).unwrap_or_default();
            let mut called = std::mem::take(game.view_mut(tester));
            called.sort();
            client.callbacks_due.sort();
            let due = std::mem::take(&mut client.callbacks_due);
            self.require(called == due, Promise::Callbacks, || format!("{called:?} ran, and {due:?} were due"));
            if game.client(tester).phase() != Phase::Predicting {
                client.troubled = self.frame;
            }
            self.watch_tally(game, kit, tester, &client);
            if self.frame.is_multiple_of(60) {
                self.judge_the_old(&mut client);
            }
            self.clients.insert(tester, client);
        }
        if self.frame.is_multiple_of(60) {
            let oldest = self.frame.saturating_sub(2 * PATIENCE);
            self.rulings.retain(|_, ruling| ruling.1 >= oldest);
            self.cues.retain(|_, cue| cue.0 >= oldest);
        }
    }

    fn watch_server(&mut self, game: &mut Match<Field>, kit: &Kit) {
        let stealthed = game.server().rules().game().stealthed;
        let events = game.take_server_events();
        // A stealth that is broken on its own tick hides what happens in between, and leaves no tag to see.
        let vanished = |actor: &ActorRef<'_, _>| {
            events.iter().any(|event| {
                matches!(event, ServerEvent::Verdict { player, ability: Some(ability), verdict, .. }
                    if *ability == kit.stealth && verdict.is_confirmed() && actor.controller() == Some(*player))
            })
        };
        let hidden = game.server().actors().filter(|actor| actor.has(stealthed) || vanished(actor));
        self.hidden.extend(hidden.map(|actor| (actor.id(), self.frame)));
        for event in events {
            match event {
                ServerEvent::Verdict { player, ability, verdict, .. } => {
                    let (key, stands) = (verdict.key().current(), verdict.is_confirmed());
                    let orphan =
                        verdict.parent().and_then(|parent| self.rulings.get(&parent)).is_some_and(|parent| !parent.0);
                    self.require(!(stands && orphan), Promise::Chains, || {
                        format!("the server ran {key} after rejecting its parent")
                    });
                    let again = self.rulings.insert(key, (stands, self.frame)).is_some();
                    self.require(!again, Promise::OneVerdict, || format!("the server ruled on {key} twice"));
                    if stands && ability == Some(kit.count.erase()) && !key.is_derived() {
                        let (tick, tally) = (game.server().tick().get(), self.tallies.entry(player).or_default());
                        let gap = tick - std::mem::replace(tally, (tally.0 + 1.0, tick)).1;
                        self.require(gap >= COUNT_COOLDOWN, Promise::Authority, || {
                            format!("{key} skipped its cooldown")
                        });
                    }
                }
                ServerEvent::Cue(cue) => {
                    let public = self.hidden.get(&cue.target()).is_none_or(|hidden| hidden + 2 < self.frame);
                    self.cues.insert(cue.instance(), (self.frame, public));
                }
                ServerEvent::Fault(fault) => panic!("the playground has a fault: {fault}"),
                _ => {}
            }
        }
    }

    pub(crate) fn watch_events(&mut self, tester: Tester, events: &[Event], kit: &Kit) {
        let mut client = self.clients.remove(&tester).unwrap_or_default();
        let mut cascade = Vec::new();
        for event in events {
            match *event {
                Event::Predicted { key, parent, ability, .. } => {
                    let (key, counts) = (key.current(), ability == Some(kit.count.erase()));
                    client.opened += 1;
                    let pending = Pending { parent, order: client.opened, frame: self.frame, counts };
                    let is_new = client.pending.insert(key, pending).is_none() && !client.settled.contains_key(&key);
                    self.require(is_new, Promise::OneVerdict, || format!("{key} was predicted twice"));
                }
                Event::Verdict(verdict) => self.watch_verdict(&mut client, &verdict, &mut cascade),
                Event::Cue(ref cue) => {
                    let again = client.played.insert(cue.instance(), (self.frame, false)).is_some();
                    self.require(!again, Promise::Cues, || format!("{cue:?} played twice"));
                }
                Event::CueCancelled(instance) => {
                    self.cancelled_cues += 1;
                    let played =
                        client.played.get_mut(&instance).is_some_and(|played| !std::mem::replace(&mut played.1, true));
                    self.require(played, Promise::Cues, || {
                        format!("{instance:?} was cancelled twice, or never played")
                    });
                }
                _ => {}
            }
        }
        self.require(cascade.is_empty(), Promise::Chains, || "a key fell with no parent".to_owned());
        self.require(client.pending.len() < 2048, Promise::Bounds, || "keys are piling up".to_owned());
        self.clients.insert(tester, client);
    }

    fn watch_verdict(&mut self, client: &mut Watched, verdict: &Verdict<Refusal>, cascade: &mut Vec<(KeyId, Pending)>) {
        let (key, confirmed) = (verdict.key().current(), verdict.is_confirmed());
        let Some(pending) = client.pending.remove(&key) else {
            return self.require(false, Promise::OneVerdict, || format!("{key} was settled while not pending"));
        };
        self.verdicts[usize::from(confirmed)] += 1;
        let known = verdict.rejection() != Some(&Refusal::OutcomeUnknown);
        client.settled.insert(key, (known.then_some(confirmed), self.frame));
        // The bot puts a callback on each key that it issues, and a count puts one on its own.
        let callbacks = if key.is_derived() { 0 } else { 1 + usize::from(pending.counts) };
        client.callbacks_due.extend(std::iter::repeat_n((key, confirmed), callbacks));

        let parent_pending = pending.parent.is_some_and(|parent| client.pending.contains_key(&parent));
        let parent_fell =
            pending.parent.and_then(|parent| client.settled.get(&parent)).is_some_and(|parent| parent.0 == Some(false));
        self.require(!(confirmed && (parent_pending || parent_fell)), Promise::Chains, || {
            format!("{key} was confirmed before its parent")
        });
        let outlived = !confirmed && client.pending.values().any(|other| other.parent == Some(key));
        self.require(!outlived, Promise::Chains, || format!("a dependent outlived {key}"));
        let in_order = cascade.last().is_none_or(|last| last.1.order > pending.order);
        self.require(in_order, Promise::Chains, || format!("{key} fell out of order"));
        if verdict.is_inherited() {
            return cascade.push((key, pending));
        }
        let fallen = |parent: KeyId| parent == key || cascade.iter().any(|other| other.0 == parent);
        let related = cascade.iter().all(|(_, pending)| pending.parent.is_some_and(fallen));
        self.require(related, Promise::Chains, || format!("a key that does not depend on {key} fell with it"));
        cascade.clear();
    }

    fn watch_tally(&mut self, game: &Match<Field>, kit: &Kit, tester: Tester, client: &Watched) {
        let actual = game.actual(tester);
        let (tally, confirmed) =
            (actual.get(kit.tally), actual.owner().and_then(|owner| self.tallies.get(&owner)).map_or(0.0, |it| it.0));
        self.require(tally == confirmed, Promise::NoTrace, || {
            format!("the server counts {tally} for {confirmed} confirmations")
        });
        if let (Some(predicted), Some(known)) =
            (game.client(tester).actor(actual.id()), game.client(tester).confirmed(actual.id()))
        {
            let (ahead, pending) = (
                predicted.get(kit.tally) - known.get(kit.tally),
                client.pending.values().filter(|it| it.counts).count(),
            );
            self.require((0.0..=pending as f32).contains(&ahead), Promise::NoTrace, || {
                format!("{ahead} ahead with {pending} pending")
            });
        }
    }

    /// Compares with the server all that has had time to settle, and forgets it.
    fn judge_the_old(&mut self, client: &mut Watched) {
        let Some(old) = self.frame.checked_sub(PATIENCE) else { return };
        let stuck = client.pending.iter().find(|pending| pending.1.frame < old);
        self.require(stuck.is_none(), Promise::OneVerdict, || format!("{stuck:?} has had no verdict"));
        for (key, (confirmed, _)) in client.settled.extract_if(.., |_, settled| settled.1 < old) {
            let ruled = self.rulings.get(&key).is_some_and(|ruling| ruling.0);
            self.require(confirmed.is_none_or(|it| it == ruled), Promise::OneVerdict, || {
                format!("{key} is {confirmed:?} here and {ruled} on the server")
            });
        }
        let untroubled = |frame: u64| client.troubled + PATIENCE / 4 < frame;
        let due = |cue: &(u64, bool)| cue.1 && (old + 300..old + 360).contains(&cue.0) && untroubled(cue.0);
        let missed = self
            .cues
            .iter()
            .find(|(instance, cue)| due(cue) && !client.played.contains_key(instance))
            .map(|cue| (*cue.0, *cue.1));
        self.require(missed.is_none(), Promise::Cues, || format!("{missed:?} never played"));
        for (instance, (frame, cancelled)) in client.played.extract_if(.., |_, played| played.0 < old) {
            let fair = match self.cues.get(&instance) {
                Some(&(_, public)) => !cancelled || !public || !untroubled(frame),
                None => cancelled,
            };
            self.require(fair, Promise::Cues, || format!("{instance:?} of frame {frame} has cancelled = {cancelled}"));
        }
    }
}
