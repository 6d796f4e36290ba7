//! The side that has the last word, as a state machine with no sockets and no clock of its own.
//!
//! Its three parts each do one job: `connections` turns bytes into a tick's input, `simulation` runs the tick, and
//! `replication` turns the result into updates. `frame`, `updates` and `admission` carry data from one to the next.

mod admission;
mod clock;
mod config;
mod connections;
mod event;
mod frame;
mod load;
mod numbering;
mod recording;
mod reload;
mod replication;
mod saving;
mod sight;
mod simulation;
mod time_scale;
mod updates;

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

pub use admission::AcceptError;
pub(crate) use clock::catch_up_ticks;
pub use config::ServerConfig;
pub use event::{ConnectionStats, ServerEvent};
pub use reload::ReloadError;
pub use replication::ByteReport;

use self::clock::ServerClock;
use self::connections::Connections;
use self::replication::{ByteCounter, Replication};
use self::simulation::TrueWorld;
use crate::base::codec::{self, Data};
use crate::base::id::{ActorId, Audience, PlayerId};
use crate::base::net::{self, Channel, ConnectionId, Message, MessageError, NetEvent, Outgoing, Transport};
use crate::base::queue::Queue;
use crate::base::tick::Tick;
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::{Actor, ActorRef};
use crate::gameplay::world::{Cx, Game, Rules, Spawn, World};
use crate::rewind::History;
use crate::stored::recording::{Opening, Writer};
use crate::wire::Down;

/// A recording that is under way.
struct Recording<G: Game> {
    writer: Writer<G>,
    /// What the game's edits have done since the last tick.
    opening: Opening<G::Body>,
}

/// One match: the true world, and the players who are connected to it.
///
/// On each frame call [`receive`](Self::receive), [`update`](Self::update) and [`send`](Self::send), and
/// then poll the [events](Self::poll_event).
pub struct Server<G: Game> {
    config: ServerConfig,
    clock: ServerClock,
    connections: Connections<G>,
    simulation: TrueWorld<G>,
    replication: Replication<G>,
    recording: Option<Recording<G>>,
    /// Those of all the rules that the match has had. A client with any of them is sent the numbers that it lacks.
    fingerprints: BTreeSet<u64>,
    /// What the game gave last. New sheets are read on top of its code's numbers.
    last_loaded: Rules<G>,
    events: Queue<ServerEvent>,
}

impl<G: Game> Server<G> {
    /// A server with an empty world. Its clock starts at the first [`update`](Self::update).
    pub fn new(rules: Rules<G>, config: ServerConfig) -> Self {
        let rules = rules.for_one_machine();
        Self {
            clock: ServerClock::new(rules.rate(), config.first_tick),
            connections: Connections::new(config.max_handshakes),
            replication: Replication::new(&rules, &config),
            recording: None,
            fingerprints: [rules.fingerprint()].into(),
            last_loaded: rules.clone(),
            simulation: TrueWorld::new(rules, &config),
            events: Queue::default(),
            config,
        }
    }

    /// Takes one event from the transport. A message is only queued until the next [`update`](Self::update).
    pub fn handle(&mut self, event: NetEvent) {
        self.connections.handle(event, &mut self.events);
    }

    /// [`handle`](Self::handle)s all that `transport` has.
    pub fn receive(&mut self, transport: &mut (impl Transport + ?Sized)) {
        transport.set_timeout(self.config.timeout);
        net::drain(transport, |event| self.handle(event));
    }

    /// Gives `transport` all that the server has to say.
    pub fn send(&mut self, transport: &mut (impl Transport + ?Sized)) {
        self.connections.outbox.flush(transport);
    }

    /// The next thing to send, for an engine that has its own sockets. Use it in place of [`send`](Self::send).
    pub fn poll_outgoing(&mut self) -> Option<Outgoing<'_>> {
        self.connections.outbox.pop()
    }

    /// How long after the last [`update`](Self::update) the next tick is due. A dedicated server sleeps until then.
    /// While the match is slowed or paused, it is at most the usual length of a tick. While the server
    /// [cannot keep up](Self::speed), it is zero.
    pub fn until_next_tick(&self) -> Duration {
        self.clock.until(self.tick() + 1)
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        self.events.pop()
    }

    /// Adds an actor.
    pub fn spawn(&mut self, spawn: Spawn<G::Body>) -> ActorId {
        let id = self.simulation.spawn(spawn);
        self.pass_on_edit();
        id
    }

    /// Runs your own code for `actor`, in a window: stun it, grant it something, have it activate an ability.
    ///
    /// It counts as the very start of the next tick.
    ///
    /// # Errors
    /// What `body` returns, after undoing all that it did, or [`Refusal::NoTarget`] if there is no such actor. A panic
    /// is undone too, and gives [`Refusal::Panicked`].
    pub fn edit<T>(
        &mut self,
        actor: ActorId,
        body: impl FnOnce(&mut Cx<G>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let result = self.simulation.run_code(actor, body);
        self.pass_on_edit();
        result
    }

    /// Ends an actor's abilities and removes it, if it is there.
    pub fn despawn(&mut self, actor: ActorId) {
        self.simulation.despawn(actor);
        self.pass_on_edit();
    }

    /// Sets the input of a bot. It holds until it is set again, whenever no connected player controls the actor.
    /// A [`Button`](crate::Button) in it is pressed once, each time that it goes down.
    pub fn drive(&mut self, actor: ActorId, input: G::Input) {
        self.simulation.drive(actor, input);
    }

    /// Sends a player one of the game's own messages, reliably and in order.
    ///
    /// # Errors
    /// If it is too large, or the player is not connected.
    pub fn send_message<T: Data>(&mut self, player: PlayerId, message: &T) -> Result<(), MessageError> {
        let Connections { sessions, outbox, .. } = &mut self.connections;
        let session = sessions.of_mut(player).ok_or(MessageError::NotConnected)?;
        let message = Down::Message(Message::new(message)?);
        let sent = outbox.push(session.connection, Channel::Reliable, |out| codec::put(&message, out));
        session.stats.bytes_sent += sent as u64;
        Ok(())
    }

    /// The rules, with the numbers of the last [`reload`](Self::reload) that has taken hold.
    pub fn rules(&self) -> &Rules<G> {
        &self.simulation.rules
    }

    /// The tick that the world is at.
    pub fn tick(&self) -> Tick {
        self.world().tick
    }

    /// An actor, unless it is gone.
    pub fn actor(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        self.world().get(id).filter(|actor| !actor.notes.gone).map(|actor| self.rules().view(actor, self.tick()))
    }

    /// Every actor, in order of id.
    pub fn actors(&self) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        self.world().iter().filter(|actor| !actor.notes.gone).map(|actor| self.rules().view(actor, self.tick()))
    }

    /// The poses that traces are answered from, with the count of claims that were clamped.
    pub fn history(&self) -> &History<ActorId> {
        &self.simulation.compensation.sent.history
    }

    /// The players who are connected.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.connections.sessions.players()
    }

    /// The figures for a player's connection.
    pub fn stats(&self, player: PlayerId) -> Option<ConnectionStats> {
        Some(self.connections.sessions.of(player)?.figures(self.rules().rate()))
    }

    /// Starts a new count for [`take_byte_report`](Self::take_byte_report). `kind_of` names the kind of an actor, from what its clients
    /// know of it. Counting is slow, so it is for development.
    pub fn count_bytes(&mut self, kind_of: impl Fn(ActorRef<'_, G::Body>) -> &'static str + Send + Sync + 'static) {
        self.replication.tally = Some(ByteCounter { report: ByteReport::default(), kind_of: Box::new(kind_of) });
    }

    /// Ends the count that [`count_bytes`](Self::count_bytes) began, if there is one, and says where the bytes went.
    pub fn take_byte_report(&mut self) -> Option<ByteReport> {
        self.replication.tally.take().map(|tally| tally.report)
    }

    /// Takes `connection` as that of a client in this process.
    pub(crate) fn connect_local(&mut self, connection: ConnectionId) {
        self.connections.local = Some(connection);
        self.handle(NetEvent::Connected(connection));
    }

    pub(crate) fn world(&self) -> &World<G::Body> {
        &self.simulation.state.world
    }

    /// The audience as which `player` would be sent `actor` of `world`, if they would be.
    pub(crate) fn shows(&self, player: PlayerId, world: &World<G::Body>, actor: &Actor<G::Body>) -> Option<Audience> {
        let input = self.simulation.input.of(player)?;
        let is_sent = input.sees(self.rules(), world, actor) && self.replication.can_send(actor.id, player);
        is_sent.then(|| input.audience(self.rules(), world, actor))
    }
}

impl<G: Game> fmt::Debug for Server<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let players = self.connections.sessions.players().len();
        f.debug_struct("Server").field("tick", &self.tick()).field("players", &players).finish_non_exhaustive()
    }
}
