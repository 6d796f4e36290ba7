//! Running the true world, and passing on what it did.

use std::collections::BTreeMap;

use super::compensation::Compensation;
use super::session::{PACKETS_PER_TICK, Session};
use super::{Server, ServerEvent};
use crate::ability::Issued;
use crate::actor::Actor;
use crate::cue::Cue;
use crate::id::{ActorId, Audience, PlayerId};
use crate::net::ConnectionId;
use crate::prediction::Verdict;
use crate::protocol::{Notice, Ruling};
use crate::rewind::Probe;
use crate::tick::Tick;
use crate::world::{
    COMMANDS_PER_TICK, Cx, Game, Handled, Hearing, Host, Machine, Record, Rules, Viewer, WindowRecord, World,
};

pub(super) struct ServerHost<'a, G: Game> {
    rules: &'a Rules<G>,
    sessions: &'a [Session<G>],
    driven: &'a BTreeMap<ActorId, G::Input>,
    compensation: &'a Compensation,
    local: Option<ConnectionId>,
    /// The tick being produced.
    tick: Tick,
    /// The command that is running, which keeps the claim that it was issued with however late it is.
    command: Option<(PlayerId, &'a Issued)>,
}

impl<G: Game> ServerHost<'_, G> {
    fn session(&self, player: PlayerId) -> Option<&Session<G>> {
        Some(&self.sessions[self.sessions.binary_search_by_key(&player, |session| session.player).ok()?])
    }
}

impl<G: Game> Host<G> for ServerHost<'_, G> {
    fn machine(&self) -> Machine {
        Machine::Server
    }

    fn input(&self, actor: &Actor<G::Body>) -> Option<&G::Input> {
        match actor.roles.controller.and_then(|player| self.session(player)) {
            Some(session) => Some(&session.intake.input),
            None => self.driven.get(&actor.id),
        }
    }

    fn has_past(&self, player: PlayerId) -> bool {
        // A client in this process draws the newest tick, which a sparse history lacks.
        self.session(player).is_some_and(|session| Some(session.connection) != self.local)
    }

    fn probe_past(&self, player: PlayerId, probe: &mut Probe<'_, ActorId>) {
        let Some(session) = self.session(player) else { return };
        let command = self.command.filter(|command| command.0 == player);
        let (lag, stamp) = command.map_or((session.intake.lag, self.tick), |(_, command)| (command.lag, command.stamp));
        self.compensation.probe(session, self.rules.rate(), lag.before(stamp), [stamp, self.tick - 1], probe);
    }

    fn may_name(&self, world: &World<G::Body>, player: PlayerId, actor: &Actor<G::Body>) -> bool {
        self.session(player).is_some_and(|session| session.sees(self.rules, world, actor))
    }
}

impl<G: Game> Session<G> {
    pub(super) fn viewer<'a>(&self, rules: &'a Rules<G>, world: &'a World<G::Body>) -> Viewer<'a, G::Body> {
        let actor = self.viewpoint.and_then(|id| world.get(id));
        Viewer { player: self.player, actor: actor.map(|actor| rules.view(actor, world.tick)) }
    }

    fn sees(&self, rules: &Rules<G>, world: &World<G::Body>, actor: &Actor<G::Body>) -> bool {
        actor.roles.owner == Some(self.player)
            || (self.feed.is_of_interest(actor.id)
                && rules.game().can_see(self.viewer(rules, world), rules.view(actor, world.tick)))
    }
}

impl<G: Game> Server<G> {
    pub(crate) fn world(&self) -> &World<G::Body> {
        &self.world
    }

    /// Whether `player` would be sent `actor` of `world`.
    pub(crate) fn shows(&self, player: PlayerId, world: &World<G::Body>, actor: &Actor<G::Body>) -> bool {
        self.session_index(player).is_some_and(|index| self.sessions[index].sees(&self.rules, world, actor))
    }

    /// Runs `step` on the world, and passes on its records.
    pub(super) fn run<T>(&mut self, step: impl FnOnce(&mut Cx<G>) -> T) -> T {
        self.run_for(None, step)
    }

    fn run_for<T>(&mut self, command: Option<(PlayerId, &Issued)>, step: impl FnOnce(&mut Cx<G>) -> T) -> T {
        let (tick, compensation) = (self.world.tick + 1, &self.compensation);
        let host = ServerHost {
            rules: &self.rules,
            sessions: &self.sessions,
            driven: &self.driven,
            compensation,
            local: self.local.filter(|_| self.config.ticks_per_update > 1),
            tick,
            command,
        };
        let value = step(&mut Cx::new(&self.rules, &mut self.world, &mut self.work, &host));
        let mut records = std::mem::take(&mut self.work.records);
        for record in records.drain(..) {
            match record {
                Record::Window(window) => self.rule(window, tick),
                Record::Cue { cue, .. } => self.broadcast(Notice { tick, what: cue }),
                Record::Touched { actor, player } => {
                    if let Some(index) = self.session_index(player) {
                        self.sessions[index].feed.touch(actor);
                    }
                }
                Record::Callback { .. } | Record::Changed { .. } => {}
            }
        }
        self.work.records = records;
        for fault in self.work.faults.drain(..) {
            tracing::error!(%fault);
            self.events.offer(ServerEvent::Fault(fault));
        }
        value
    }

    fn rule(
        &mut self,
        WindowRecord { key, parent, player, ability, refusal, disclosure, .. }: WindowRecord,
        tick: Tick,
    ) {
        let Some(index) = player.and_then(|player| self.session_index(player)) else { return };
        let session = &mut self.sessions[index];
        tracing::debug!(player = %session.player, %key, %tick, rejection = ?refusal, "verdict");
        match refusal {
            Some(refusal) => *session.stats.rejections.entry(refusal.label()).or_default() += 1,
            None => _ = session.confirmed.insert(key.current(), ()),
        }
        if disclosure != crate::world::Disclosure::Nothing {
            let refusal = if disclosure == crate::world::Disclosure::Whole {
                refusal
            } else {
                Some(crate::ability::Refusal::Withheld)
            };
            session.feed.verdicts.push(Notice { tick, what: Ruling { key: key.current(), refusal } });
        }
        let verdict = Verdict { key, parent, rejection: refusal, inherited: false };
        self.events.offer(ServerEvent::Verdict { player: session.player, ability, verdict });
    }

    fn broadcast(&mut self, cue: Notice<Cue>) {
        let audience = self.rules.defs().cues.get(cue.what.id.index()).copied().unwrap_or(Audience::Server);
        if let Some(target) = self.world.get(cue.what.target) {
            for session in &mut self.sessions {
                let viewer =
                    if target.roles.owner == Some(session.player) { Audience::Owner } else { Audience::Everyone };
                if audience.includes(viewer) && session.sees(&self.rules, &self.world, target) {
                    session.feed.cues.push(cue.clone());
                }
            }
        }
        self.events.offer(ServerEvent::Cue(cue.what));
    }

    pub(super) fn run_tick(&mut self) {
        let (tick, rate) = (self.world.tick + 1, self.rules.rate());
        let _span = tracing::trace_span!("tick", %tick).entered();
        let players = self.sessions.len();
        // Players take turns at going first.
        for turn in 0..players {
            self.run_commands(((tick.get() % players as u64) as usize + turn) % players);
        }
        for session in &mut self.sessions {
            session.stats.guessed_inputs += u64::from(!session.intake.advance(tick, rate.get().into()));
            session.packets_left = PACKETS_PER_TICK;
        }
        self.run(|cx| cx.finish_tick());
        if !self.driven.is_empty() {
            self.driven.retain(|id, _| self.world.get(*id).is_some());
        }
        self.world.sweep(self.rules.defs());
        if tick.get().is_multiple_of(self.config.ticks_per_update.into()) {
            self.work.faults.extend(self.compensation.capture(&self.rules, &self.world).err());
        }
    }

    fn run_commands(&mut self, index: usize) {
        let (tick, grace) = (self.world.tick + 1, self.rules.rate().ticks(self.config.grace));
        for _ in 0..COMMANDS_PER_TICK {
            let session = &mut self.sessions[index];
            let Some(command) = session.intake.commands.pop_front_if(|command| command.stamp <= tick) else { return };
            let parent_stands = command.awaits.is_none_or(|parent| session.confirmed.get(parent).is_some());
            let hearing = Hearing { player: session.player, origin: session.origin, grace, parent_stands };
            let handled = self.run_for(Some((hearing.player, &command)), |cx| cx.run_command(&command, hearing));
            let session = &mut self.sessions[index];
            if let Handled::Held(_) = handled {
                return session.intake.commands.push_front(command);
            }
            session.intake.handled = command.number;
            session.stats.late_commands += u64::from(command.stamp < tick);
        }
    }
}
