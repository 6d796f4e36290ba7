//! Which players a peer is in touch with, and when each was not. That is how the sides of a split are measured.

use std::collections::BTreeMap;

use super::config::SharedTerms;
use super::roster::Roster;
use crate::id::PlayerId;
use crate::tick::Tick;

/// The ticks on which a player was out of touch: no one had heard from them, or they from this peer.
#[derive(Clone, Copy)]
struct Absence {
    from: Tick,
    to: Tick,
    is_over: bool,
}

#[derive(Clone, Copy, Default)]
struct Contact {
    /// When they were last known to be alive, by anyone.
    alive: Tick,
    /// The last one, which takes in any before it that still bear on a tick that is not final.
    absence: Option<Absence>,
}

/// What a player's newest heartbeat says of this peer.
#[derive(Clone, Copy)]
pub(super) struct Word {
    pub(super) spoken: Tick,
    pub(super) knew_us_alive: Tick,
}

pub(super) struct Contacts {
    me: PlayerId,
    terms: SharedTerms,
    players: BTreeMap<PlayerId, Contact>,
    /// The end of this peer's last hitch. A silence before it may have been of this peer's own making.
    awake_since: Tick,
    /// When it last took another's state.
    adopted: Tick,
}

impl Contacts {
    pub(super) fn new(me: PlayerId, terms: SharedTerms) -> Self {
        Self { me, terms, players: BTreeMap::new(), awake_since: Tick::ZERO, adopted: Tick::ZERO }
    }

    pub(super) fn alive(&self, player: PlayerId) -> Option<Tick> {
        self.players.get(&player).map(|contact| contact.alive)
    }

    pub(super) fn note_alive(&mut self, player: PlayerId, tick: Tick) {
        let contact = self.players.entry(player).or_default();
        contact.alive = contact.alive.max(tick);
    }

    pub(super) fn note_hitch(&mut self, now: Tick) {
        self.awake_since = now;
    }

    /// Starts again with the state of `source`. Anyone else may still be on the side that this peer has left.
    pub(super) fn start_over<I>(&mut self, roster: &Roster<I>, source: Option<PlayerId>, now: Tick) {
        let absence = |id| (Some(id) != source).then_some(Absence { from: Tick::ZERO, to: now, is_over: true });
        self.players =
            roster.members.iter().map(|it| (it.id, Contact { alive: now, absence: absence(it.id) })).collect();
        self.awake_since = now;
        self.adopted = now;
    }

    /// Begins and ends the absences of those who play `now`. The ticks up to `confirmed` are final.
    pub(super) fn review<I>(
        &mut self,
        roster: &Roster<I>,
        words: &BTreeMap<PlayerId, Word>,
        confirmed: Tick,
        now: Tick,
    ) {
        let quiet = self.terms.quiet;
        let my_join = roster.get(self.me).map(|me| me.since);
        // Someone who has been dropped counts for the ticks before that, until those are final.
        self.players.retain(|id, contact| {
            roster.get(*id).is_some() || contact.absence.is_some_and(|absence| absence.to >= confirmed)
        });
        for member in roster.members.iter().filter(|member| member.id != self.me) {
            let contact = self.players.entry(member.id).or_default();
            let ongoing = contact.absence.filter(|absence| !absence.is_over);
            // A hitch of this peer's begins no absence, and ends none.
            let excused = if ongoing.is_some() { member.since } else { member.since.max(self.awake_since) };
            let is_unheard = now.since(contact.alive.max(excused)) > quiet;
            // No one tells when a spectator was alive.
            let deaf = words.get(&member.id).zip(my_join).and_then(|(word, joined)| {
                (word.spoken.since(word.knew_us_alive.max(excused).max(joined)) > quiet).then_some(word.knew_us_alive)
            });
            let Some(since) = deaf.into_iter().chain(is_unheard.then_some(contact.alive)).min() else {
                contact.absence.iter_mut().for_each(|absence| absence.is_over = true);
                continue;
            };
            let earlier = contact.absence.filter(|absence| absence.to > confirmed && absence.to > self.adopted);
            let from = earlier.map_or(since, |absence| absence.from.min(since));
            contact.absence = Some(Absence { from, to: now, is_over: false });
        }
    }

    fn absence(&self, player: PlayerId) -> Option<Absence> {
        self.players.get(&player)?.absence.filter(|_| player != self.me)
    }

    pub(super) fn is_absent(&self, player: PlayerId) -> bool {
        self.absence(player).is_some_and(|absence| !absence.is_over)
    }

    /// Whether `player` has been out of touch on `tick` or since.
    pub(super) fn was_absent_since(&self, player: PlayerId, tick: Tick) -> bool {
        self.absence(player).is_some_and(|absence| absence.to >= tick)
    }

    /// How many of `roster`, with this peer, were in touch while a change for `tick` could be taken.
    pub(super) fn side<I>(&self, roster: &Roster<I>, tick: Tick) -> u8 {
        let overlaps = |absence: Absence| absence.from <= tick + self.terms.acceptance && absence.to >= tick;
        roster.members.iter().filter(|member| !self.absence(member.id).is_some_and(overlaps)).count() as u8
    }

    /// What this peer's history of `tick` counts for in a dispute. It has only borrowed what came before a recovery.
    pub(super) fn witnesses<I>(&self, roster: &Roster<I>, tick: Tick) -> u8 {
        if tick <= self.adopted { 0 } else { self.side(roster, tick) }
    }
}
