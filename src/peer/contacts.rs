//! Which players a peer is in touch with, and when each was not. That is how the sides of a split are measured.

use std::collections::BTreeMap;

use super::config::SharedTerms;
use super::roster::Roster;
use crate::base::id::PlayerId;
use crate::base::tick::Tick;

/// The ticks on which a player was out of touch: no one had heard from them, or they from this peer.
#[derive(Clone, Copy)]
struct Absence {
    from: Tick,
    to: Tick,
    is_over: bool,
}

#[derive(Clone, Copy)]
struct Liveness {
    /// When they were last known to be alive, by anyone.
    alive: Tick,
    /// The last one, which takes in any before it that still bear on a tick that is not final.
    absence: Option<Absence>,
    /// When they came into the roster, or their last absence ended. It is set by the first review.
    met: Option<Tick>,
}

impl Default for Liveness {
    /// One who has just joined was out of touch until then. They may be back from the other side of a split.
    fn default() -> Self {
        Self {
            alive: Tick::ZERO,
            absence: Some(Absence { from: Tick::ZERO, to: Tick::ZERO, is_over: false }),
            met: None,
        }
    }
}

/// What a player's newest heartbeat says of this peer.
#[derive(Clone, Copy)]
pub(super) struct LastHeartbeat {
    pub(super) spoken: Tick,
    pub(super) knew_us_alive: Tick,
}

pub(super) struct Contacts {
    me: PlayerId,
    terms: SharedTerms,
    players: BTreeMap<PlayerId, Liveness>,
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

    /// Starts with a first state, whose players are taken to have just been heard.
    pub(super) fn start<I>(&mut self, roster: &Roster<I>, now: Tick) {
        self.players = roster
            .members
            .iter()
            .map(|member| (member.id, Liveness { alive: now, absence: None, met: None }))
            .collect();
        self.awake_since = now;
    }

    /// Starts again with the state of `source`. Anyone else may still be on the side that this peer has left.
    pub(super) fn start_over<I>(&mut self, roster: &Roster<I>, source: Option<PlayerId>, now: Tick) {
        self.start(roster, now);
        self.adopted = now;
        for (_, contact) in self.players.iter_mut().filter(|(id, _)| Some(**id) != source) {
            contact.absence = Some(Absence { from: Tick::ZERO, to: now, is_over: true });
        }
    }

    /// Whether this peer has taken another's state so lately that others may not know of it.
    pub(super) fn has_just_adopted(&self, now: Tick) -> bool {
        self.adopted > Tick::ZERO && now.since(self.adopted) <= self.terms.quiet
    }

    /// Begins and ends the absences of those who play `now`. The ticks up to `confirmed` are final.
    pub(super) fn review<I>(
        &mut self,
        roster: &Roster<I>,
        words: &BTreeMap<PlayerId, LastHeartbeat>,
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
            contact.met = Some(contact.met.unwrap_or(now).max(member.since));
            let ongoing = contact.absence.filter(|absence| !absence.is_over);
            // After a hitch of this peer's, the others get time to be heard before an absence begins.
            let is_gap = |from: Tick, to: Tick| {
                to.since(from.max(member.since)) > quiet
                    && (ongoing.is_some() || to.since(self.awake_since) > quiet / 2)
            };
            let is_unheard = is_gap(contact.alive, now);
            // No one tells when a spectator was alive.
            let word = words.get(&member.id).zip(my_join);
            let deaf = word.filter(|(word, joined)| is_gap(word.knew_us_alive.max(*joined), word.spoken));
            let deaf = deaf.map(|(word, _)| word.knew_us_alive);
            let Some(since) = deaf.into_iter().chain(is_unheard.then_some(contact.alive)).min() else {
                contact.absence =
                    ongoing.map(|absence| Absence { to: now, is_over: true, ..absence }).or(contact.absence);
                contact.met = ongoing.map(|_| now).or(contact.met);
                continue;
            };
            // The time before a join or a recovery is no part of a later absence.
            let settled = confirmed.max(self.adopted);
            let earlier = contact.absence.filter(|it| !it.is_over || (it.to > settled && it.from > Tick::ZERO));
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

    /// Like [`is_absent`](Self::is_absent), but steady enough to show. Just after a reunion, word from before it can
    /// make a player seem absent again.
    pub(super) fn is_awaited(&self, player: PlayerId) -> bool {
        let met = self.players.get(&player).and_then(|contact| contact.met);
        let lasts = |(absence, met): (Absence, Tick)| !absence.is_over && absence.to.since(met) > self.terms.quiet;
        self.absence(player).zip(met).is_some_and(lasts)
    }

    /// Whether `player` has been out of touch for longer than a burst of losses lasts.
    pub(super) fn is_long_absent(&self, player: PlayerId) -> bool {
        self.absence(player).is_some_and(|it| !it.is_over && it.to.since(it.from) > self.terms.grace)
    }

    /// Whether `player` has been out of touch on `tick` or since.
    pub(super) fn was_absent_since(&self, player: PlayerId, tick: Tick) -> bool {
        self.absence(player).is_some_and(|absence| absence.to >= tick)
    }

    /// How long the absence of `player` has lasted that kept them from a change for `tick`. With none it is zero.
    fn missed(&self, player: PlayerId, tick: Tick) -> u64 {
        let overlaps = |absence: &Absence| absence.from <= tick + self.terms.acceptance && absence.to >= tick;
        self.absence(player).filter(overlaps).map_or(0, |absence| absence.to.since(absence.from))
    }

    /// Whether anyone in `roster` was much closer in touch with this peer around `tick` than `stranger` was.
    pub(super) fn had_company<I>(&self, roster: &Roster<I>, tick: Tick, stranger: PlayerId) -> bool {
        let absence = self.absence(stranger).filter(|_| roster.get(stranger).is_some());
        let theirs = absence.map_or(u64::MAX, |absence| absence.to.since(absence.from));
        let others = roster.members.iter().filter(|member| member.id != self.me && member.id != stranger);
        others.map(|member| self.missed(member.id, tick)).any(|missed| 2 * missed <= theirs)
    }

    /// How many of `roster`, with this peer, were in touch around `tick`. A peer has only borrowed what came before a
    /// recovery, so that counts for nothing.
    pub(super) fn witnesses<I>(&self, roster: &Roster<I>, tick: Tick) -> u8 {
        let in_touch = roster.members.iter().filter(|member| self.missed(member.id, tick) == 0);
        if tick <= self.adopted { 0 } else { in_touch.count() as u8 }
    }
}
