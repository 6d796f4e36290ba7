//! What the server did.

use std::collections::{BTreeMap, BTreeSet};

use precast::prediction::{KeyId, Verdict};
use precast::prelude::*;
use precast::{CueInstance, Disconnect, Erased, Tick};

use super::{COMMANDS_RUN_PER_TICK, Observer, Promise};
use crate::field::{Body, FLOOR, Field};
use crate::kit::Kit;
use crate::probes::{COUNT_COOLDOWN, TOKENS};

pub(super) struct RuledKey {
    pub(super) is_confirmed: bool,
    at: Duration,
}

#[derive(Debug)]
pub(super) struct RunCue {
    pub(super) at: Duration,
    /// Its target was not hidden around then.
    pub(super) is_public: bool,
    pub(super) target: ActorId,
}

#[derive(Default)]
struct Account {
    counts: u32,
    /// The earliest tick on which the last count can have run.
    last_count: Option<Tick>,
    splurges: u32,
}

#[derive(Default)]
pub(super) struct ServerRecord {
    pub(super) rulings: BTreeMap<KeyId, RuledKey>,
    pub(super) cues: BTreeMap<CueInstance, RunCue>,
    accounts: BTreeMap<PlayerId, Account>,
    /// The actors that were hidden at the end of the last frame.
    hidden: Vec<ActorId>,
    ever_hidden: BTreeSet<ActorId>,
    tick: Tick,
    pub(super) claims_clamped: u64,
    /// When it last took a link to be full, and so may have held actors back.
    pub(super) throttled: Option<Duration>,
    /// Where each target was after each frame of a steady match, which is short.
    pub(super) places: BTreeMap<(Tick, ActorId), Body>,
    /// When each was last on the floor.
    pub(super) grounded: BTreeMap<ActorId, Duration>,
}

impl ServerRecord {
    pub(super) fn has_ever_hidden(&self, actor: ActorId) -> bool {
        self.ever_hidden.contains(&actor)
    }
    pub(super) fn forget_before(&mut self, oldest: Duration) {
        self.rulings.retain(|_, ruling| ruling.at >= oldest);
        self.cues.retain(|_, cue| cue.at >= oldest);
    }
}

impl Observer {
    /// Takes in one frame of the server, which may have run several ticks.
    pub(crate) fn watch_server(&mut self, server: &Server<Field>, events: &[ServerEvent], kit: &Kit) {
        // A stealth that is broken within the frame hides what happens in between, and leaves no tag to see.
        let vanished = |actor: &ActorRef<'_, _>| {
            events.iter().any(|event| {
                matches!(event, ServerEvent::Verdict { player, ability: Some(ability), verdict, .. }
                    if *ability == kit.stealth && verdict.is_confirmed() && actor.controller() == Some(*player))
            })
        };
        let stealthed = server.rules().game().stealthed;
        let hidden = server.actors().filter(|actor| actor.has(stealthed) || vanished(actor)).map(|actor| actor.id());
        let was_hidden = std::mem::replace(&mut self.server.hidden, hidden.collect());

        self.server.ever_hidden.extend(&self.server.hidden);
        let mut commands = BTreeMap::<PlayerId, u64>::new();
        for event in events {
            match event {
                ServerEvent::Verdict { player, ability, verdict, .. } => {
                    *commands.entry(*player).or_default() +=
                        u64::from(ability.is_some() && !verdict.key().current().is_derived());
                    self.watch_ruling(verdict);
                    if let Some(ability) =
                        ability.filter(|_| verdict.is_confirmed() && !verdict.key().current().is_derived())
                    {
                        self.watch_press(*player, ability, server.tick(), kit);
                    }
                }
                ServerEvent::Cue(cue) => {
                    let target = cue.target();
                    let heroics = kit.heroics.as_ref();
                    self.totals.deaths += u64::from(heroics.is_some_and(|heroics| cue.id() == heroics.died));
                    let is_for_allies = heroics.is_some_and(|heroics| cue.id() == heroics.for_allies.ping);
                    let is_public =
                        !is_for_allies && !was_hidden.contains(&target) && !self.server.hidden.contains(&target);
                    self.server.cues.insert(cue.instance(), RunCue { at: self.now, is_public, target });
                }
                ServerEvent::Disconnected(player, reason @ (Disconnect::Malformed(_) | Disconnect::Overloaded)) => {
                    self.require(false, Promise::Convergence, || format!("{player} was dropped: {reason}"));
                }
                ServerEvent::Fault(fault) => self.watch_fault(fault),
                ServerEvent::FellBehind => self.totals.overloads += 1,
                _ => {}
            }
        }
        self.watch_blunders(events, kit);
        let ticks = server.tick().since(self.server.tick);
        let most = commands.into_values().max().unwrap_or(0);
        self.require(most <= ticks * COMMANDS_RUN_PER_TICK, Promise::Bounds, || {
            format!("{most} commands ran in {ticks} ticks")
        });
        self.server.tick = server.tick();
        self.server.claims_clamped = server.history().stats().claims_clamped;
        if server.players().filter_map(|player| server.stats(player)).any(|stats| stats.throttled_to.is_some()) {
            self.server.throttled = Some(self.now);
        }

        for fighter in server.actors().filter(|actor| actor.grant(kit.probes.count).is_some()) {
            let tally = fighter.get(kit.probes.tally);
            let counts = fighter.owner().and_then(|owner| self.server.accounts.get(&owner)).map_or(0, |it| it.counts);
            self.require(tally == counts as f32, Promise::NoTrace, || {
                format!("the server counts {tally} for {counts} confirmations")
            });
        }
    }

    pub(crate) fn note_places(&mut self, tick: Tick, targets: &[ActorRef<'_, Body>]) {
        self.server.places.extend(targets.iter().map(|target| ((tick, target.id()), *target.body())));
        let on_the_floor = targets.iter().filter(|target| target.body()[1] <= FLOOR);
        self.server.grounded.extend(on_the_floor.map(|target| (target.id(), self.now)));
    }

    fn watch_ruling(&mut self, verdict: &Verdict<Refusal>) {
        let key = verdict.key().current();
        let is_confirmed = verdict.is_confirmed();
        let parent = verdict.parent().and_then(|parent| self.server.rulings.get(&parent));
        let is_orphan = parent.is_some_and(|parent| !parent.is_confirmed);
        self.require(!(is_confirmed && is_orphan), Promise::Chains, || {
            format!("the server ran {key} after rejecting its parent")
        });
        let is_new = self.server.rulings.insert(key, RuledKey { is_confirmed, at: self.now }).is_none();
        self.require(is_new, Promise::OneVerdict, || format!("the server ruled on {key} twice"));
    }

    /// Checks that a press which was confirmed in the frame that ended on `tick` was the player's to make.
    fn watch_press(&mut self, player: PlayerId, ability: AbilityId<Erased>, tick: Tick, kit: &Kit) {
        let probes = &kit.probes;
        let account = self.server.accounts.entry(player).or_default();
        let mut offence = None;
        if ability == probes.count {
            let earliest =
                account.last_count.map_or(Tick::ZERO, |last| last + COUNT_COOLDOWN).max(self.server.tick + 1);
            account.last_count = Some(earliest);
            account.counts += 1;
            offence = (earliest > tick).then_some("skipped a cooldown");
        } else if ability == probes.splurge {
            account.splurges += 1;
            offence = (account.splurges > TOKENS).then_some("skipped a cost");
        } else if ability == probes.forbidden {
            offence = Some("ran an ability that was not granted");
        } else if ability == probes.bark && self.pet_controller != Some(player) {
            offence = Some("acted for an actor that it does not control");
        }
        if let Some(offence) = offence {
            self.require(false, Promise::Authority, || format!("{player} {offence}"));
        }
    }
}
