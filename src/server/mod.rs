//! The side that has the last word, as a state machine with no sockets and no clock of its own.

mod admission;
mod compensation;
mod config;
mod event;
mod intake;
mod replication;
mod session;
mod simulation;

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

pub use admission::AcceptError;
pub use config::ServerConfig;
pub use event::{ConnectionStats, ServerEvent};

use self::session::{Present, Session};
use crate::ability::Refusal;
use crate::actor::ActorRef;
use crate::codec::{self, Data, mix};
use crate::id::{ActorId, PlayerId};
use crate::net::{self, Channel, ConnectionId, Disconnect, Outbox, Transport};
use crate::net::{Message, MessageError};
use crate::prediction::{Origin, PredictionKey};
use crate::protocol::Down;
use crate::queue::Queue;
use crate::rewind::{Clamp, History};
use crate::tick::{Moment, Tick};
use crate::world::{Cx, Game, Rules, Spawn, Work, World};

/// The most ticks that one update makes up for. A server that is further behind lets the rest go.
pub(crate) fn catch_up_ticks(rate: crate::tick::TickRate) -> u64 {
    rate.ticks(Duration::from_millis(250)).max(1)
}

/// One match: the true world, and the players who are connected to it.
///
/// On each frame call [`receive`](Self::receive), [`update`](Self::update) and [`send`](Self::send), and
/// then poll the [events](Self::poll_event).
pub struct Server<G: Game> {
    rules: Rules<G>,
    config: ServerConfig,
    world: World<G::Body>,
    work: Work<G>,
    seed: u64,
    /// How many actors and keys the server has numbered.
    actors_made: u64,
    keys_made: u64,
    /// The inputs of actors that no connected player controls.
    driven: BTreeMap<ActorId, G::Input>,
    now: Duration,
    /// A time on the caller's clock, and the server's moment then.
    epoch: Option<(Duration, Moment)>,
    door: admission::Door,
    /// In order of player.
    sessions: Vec<Session<G>>,
    /// The connection of a client in this process, which is sent every tick and has no budget.
    pub(crate) local: Option<ConnectionId>,
    compensation: compensation::Compensation,
    catalog: replication::Catalog<G>,
    plan: replication::Plan,
    outbox: Outbox,
    events: Queue<ServerEvent>,
}

impl<G: Game> Server<G> {
    /// A server with an empty world. Its clock starts at the first [`update`](Self::update).
    pub fn new(rules: Rules<G>, config: ServerConfig) -> Self {
        Self {
            world: World::new(config.first_tick),
            work: Work::new(),
            seed: config.seed.unwrap_or_else(|| RandomState::new().hash_one(())),
            actors_made: 0,
            keys_made: 0,
            driven: BTreeMap::new(),
            now: Duration::ZERO,
            epoch: None,
            door: admission::Door::default(),
            sessions: Vec::new(),
            local: None,
            compensation: compensation::Compensation::new(
                config.clamp.unwrap_or_else(|| Clamp::new(rules.rate())).at(rules.rate()),
            ),
            catalog: replication::Catalog::new(&rules),
            plan: replication::Plan::default(),
            outbox: Outbox::default(),
            events: Queue::default(),
            rules,
            config,
        }
    }

    /// [`handle`](Self::handle)s all that `transport` has.
    pub fn receive(&mut self, transport: &mut (impl Transport + ?Sized)) {
        transport.set_timeout(self.config.timeout);
        net::drain(transport, |event| self.handle(event));
    }

    /// Gives `transport` all that the server has to say.
    pub fn send(&mut self, transport: &mut (impl Transport + ?Sized)) {
        self.outbox.flush(transport);
    }

    /// Reads what has arrived, runs the ticks that are due, and writes the clients' updates.
    ///
    /// `now` is the time on any steady clock of yours. Call this at least once a tick. After a long pause
    /// it makes up for 250 ms and lets the rest go.
    pub fn update(&mut self, now: Duration) {
        let (rate, before) = (self.rules.rate(), self.world.tick);
        let elapsed = now.saturating_sub(self.now);
        self.now += elapsed;
        let (since, start) = *self.epoch.get_or_insert((self.now, before.into()));
        let mut moment = start.plus(rate.parts(self.now - since));
        let furthest = before + catch_up_ticks(rate);
        if moment.tick() > furthest {
            tracing::warn!(ticks = moment.tick().since(furthest), "the server is behind, and lets time go");
            moment = furthest.into();
            self.epoch = Some((self.now, moment));
        }
        self.tend_door();
        self.read_sessions(Present { now: self.now, moment, rate }, elapsed);
        while self.world.tick < moment.tick() {
            self.run_tick();
        }
        self.replicate(before);
    }

    fn read_sessions(&mut self, present: Present, elapsed: Duration) {
        let mut index = 0;
        while let Some(session) = self.sessions.get_mut(index) {
            let patience = if Some(session.connection) == self.local { Duration::MAX } else { self.config.timeout };
            let health =
                session.read(present, elapsed, &mut self.events).and_then(|()| match session.feed.is_overloaded() {
                    true => Err(Disconnect::Overloaded),
                    false if present.now.saturating_sub(session.last_heard) > patience => Err(Disconnect::TimedOut),
                    false => Ok(()),
                });
            match (health, session.player) {
                (Ok(()), _) => index += 1,
                (Err(reason), player) => self.drop_session(player, reason),
            }
        }
    }

    /// How long after the last [`update`](Self::update) the next tick is due. A dedicated server sleeps for this.
    pub fn until_next_tick(&self) -> Duration {
        let Some((since, start)) = self.epoch else { return Duration::ZERO };
        (since + self.rules.rate().duration((self.world.tick + 1).since(start.tick()))).saturating_sub(self.now)
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        self.events.pop()
    }

    /// Adds an actor.
    pub fn spawn(&mut self, spawn: Spawn<G::Body>) -> ActorId {
        self.actors_made += 1;
        let (id, key) = (ActorId(self.actors_made), self.next_key());
        let seed = mix([self.seed, id.0]);
        self.run(|cx| cx.found(id, key, seed, spawn));
        id
    }

    /// Runs your own code for `actor`, in a window: stun it, grant it something, have it activate an ability.
    ///
    /// It counts as the very start of the next tick.
    ///
    /// # Errors
    /// What `body` returns, after undoing all that it did, or [`Refusal::NoTarget`] if there is no such actor.
    pub fn edit<T>(
        &mut self,
        actor: ActorId,
        body: impl FnOnce(&mut Cx<G>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let key = self.next_key();
        self.run(|cx| cx.edit(actor, key, body))
    }

    /// Ends an actor's abilities and removes it, if it is there.
    pub fn despawn(&mut self, actor: ActorId) {
        let _gone_already = self.edit(actor, |cx| {
            cx.despawn(actor);
            Ok(())
        });
    }

    fn next_key(&mut self) -> PredictionKey {
        self.keys_made += 1;
        PredictionKey::issued(Origin::SERVER, self.keys_made, None)
    }

    /// Sets the input of a bot. It holds until it is set again, whenever no connected player controls the actor.
    pub fn drive(&mut self, actor: ActorId, input: G::Input) {
        self.driven.insert(actor, input);
    }

    /// Limits a player to `actors` and their own, or lifts the limit with `None`. It lasts until they disconnect.
    ///
    /// [`Game::can_see`] is then asked only about those, so a large world can feed this from its own grid.
    pub fn set_interest(&mut self, player: PlayerId, actors: Option<&[ActorId]>) {
        if let Some(index) = self.session_index(player) {
            self.sessions[index].feed.interest = actors.map(|actors| {
                let mut sorted = actors.to_vec();
                sorted.sort_unstable();
                sorted
            });
        }
    }

    /// Sends a player one of the game's own messages, reliably and in order.
    ///
    /// # Errors
    /// If it is too large, or the player is not connected.
    pub fn send_message<T: Data>(&mut self, player: PlayerId, message: &T) -> Result<(), MessageError> {
        let (index, message) = (self.session_index(player).ok_or(MessageError::NotConnected)?, Message::new(message)?);
        let session = &mut self.sessions[index];
        let sent =
            self.outbox.push(session.connection, Channel::Reliable, |out| codec::put(&Down::Message(message), out));
        session.stats.bytes_sent += sent as u64;
        Ok(())
    }

    /// The rules.
    pub fn rules(&self) -> &Rules<G> {
        &self.rules
    }

    /// The tick that the world is at.
    pub fn tick(&self) -> Tick {
        self.world.tick
    }

    /// An actor, unless it is gone.
    pub fn actor(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        self.world.get(id).filter(|actor| !actor.notes.gone).map(|actor| self.rules.view(actor, self.tick()))
    }

    /// Every actor, in order of id.
    pub fn actors(&self) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        self.world.iter().filter(|actor| !actor.notes.gone).map(|actor| self.rules.view(actor, self.tick()))
    }

    /// The poses that traces are answered from, with the count of claims that were clamped.
    pub fn history(&self) -> &History<ActorId> {
        &self.compensation.history
    }

    /// The players who are connected.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.sessions.iter().map(|session| session.player)
    }

    /// The figures for a player's connection.
    pub fn stats(&self, player: PlayerId) -> Option<ConnectionStats> {
        let session = &self.sessions[self.session_index(player)?];
        Some(ConnectionStats {
            round_trip: session.round_trip.get(),
            margin: self.rules.rate().span(session.margin),
            loss: session.packets_lost() as f32 / session.newest_packet.0.max(1) as f32,
            ..session.stats.clone()
        })
    }

    fn session_index(&self, player: PlayerId) -> Option<usize> {
        self.sessions.binary_search_by_key(&player, |session| session.player).ok()
    }
}

impl<G: Game> fmt::Debug for Server<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("tick", &self.tick())
            .field("players", &self.sessions.len())
            .finish_non_exhaustive()
    }
}
