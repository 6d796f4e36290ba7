//! Rollback with no server, for any deterministic [`Simulation`]. To play abilities so, use [`Mesh`](crate::Mesh).
//!
//! Every peer runs the whole game, and only changes of intent travel. The step *asks* about intents, and a late
//! one causes a rollback only if it changes an answer. Peers trust each other, so there is no anti-cheat.
//!
//! ```
//! use precast::peer::{Context, Peer, PeerConfig, Simulation};
//! use precast::PlayerId;
//! use std::time::Duration;
//!
//! struct TugOfWar;
//!
//! impl Simulation for TugOfWar {
//!     type Intent = i8;
//!     type State = i32;
//!
//!     fn step(&self, rope: &mut i32, cx: &mut Context<i8>) {
//!         for player in cx.players() {
//!             *rope += i32::from(cx.query(player, (), |pull, ()| pull.signum()));
//!         }
//!     }
//! }
//!
//! let mut peer = Peer::found(TugOfWar, 0, PlayerId::new(1), PeerConfig::default());
//! for frame in 0..=10 {
//!     peer.update(Duration::from_secs(frame) / 60, Some(100));
//! }
//! assert_eq!(peer.state(), Some(&10));
//! ```

mod audit;
mod clock;
mod config;
mod contacts;
mod deference;
mod event;
mod frame;
mod gossip;
mod history;
mod link;
mod links;
mod local;
mod log;
mod membership;
mod receive;
mod recovery;
mod reports;
mod rollback;
mod roster;
mod simulation;
mod wire;

use std::fmt;
use std::time::Duration;

pub use config::PeerConfig;
pub use event::{DesyncCause, PeerEvent, PeerPhase, PeerStats};
pub use history::Drawn;
pub(crate) use rollback::RollbackEvent;
pub use simulation::{Context, Simulation};
pub(crate) use wire::INTENT_LIMIT;

use self::gossip::Gossip;
use self::links::Links;
use self::local::Local;
use self::recovery::Recovery;
use self::reports::Reports;
use self::rollback::Rollback;
use self::roster::Roster;
use self::wire::ReliableMessage;
use crate::base::codec::Data;
use crate::base::id::PlayerId;
use crate::base::net::{self, Message, MessageError, NetEvent, Outbox, Outgoing, Transport};
use crate::base::tick::Tick;

/// One participant of a game with no server.
///
/// Connect each player's transport to every other player's, and a spectator's to at least one. On each frame
/// call [`receive`](Self::receive), [`update`](Self::update) and [`send`](Self::send), and then poll the
/// [events](Self::poll_event).
pub struct Peer<S: Simulation> {
    local: Local<S>,
    links: Links,
    gossip: Gossip<S::Intent>,
    recovery: Recovery,
    reports: Reports,
}

impl<S: Simulation> Peer<S> {
    /// Starts a game from `state`. One peer founds it, and the others [`join`](Self::join).
    ///
    /// Each needs an id of its own, such as its seat in the lobby.
    pub fn found(simulation: S, state: S::State, me: PlayerId, config: PeerConfig) -> Self {
        let mut peer = Self::join(simulation, me, config);
        let local = &mut peer.local;
        local.history.stepper.seed = local.config.seed.unwrap_or(local.instance);
        local.history.rollback = Some(Rollback::new(Tick::ZERO, state, Roster::new(Vec::new())));
        local.phase = PeerPhase::Watching;
        peer
    }

    /// Joins the game of whichever peers its transport connects to.
    pub fn join(simulation: S, me: PlayerId, config: PeerConfig) -> Self {
        Self {
            local: Local::new(simulation, me, config),
            links: Links::default(),
            gossip: Gossip::new(),
            recovery: Recovery::default(),
            reports: Reports::default(),
        }
    }

    /// Takes one event from the transport. It has no effect until the next [`update`](Self::update).
    pub fn handle(&mut self, event: NetEvent) {
        self.links.handle(event, &self.local, &mut self.reports);
    }

    /// [`handle`](Self::handle)s all that `transport` has.
    pub fn receive(&mut self, transport: &mut (impl Transport + ?Sized)) {
        transport.set_timeout(self.timeout());
        net::drain(transport, |event| self.handle(event));
    }

    /// Runs one frame: takes in what has arrived, rolls back if an answer has changed, and runs the ticks that
    /// are due with `intent`. With an intent this peer plays, and with none it watches.
    ///
    /// `now` is the time on any steady clock of yours. An intent counts only on a frame that runs a tick.
    pub fn update(&mut self, now: Duration, intent: Option<S::Intent>) {
        let now = self.local.given_time.observe(now);
        self.run_frame(now, |_| intent, &mut |_| {});
    }

    /// Gives `transport` all that the peer has to say.
    pub fn send(&mut self, transport: &mut (impl Transport + ?Sized)) {
        self.links.outbox.flush(transport);
    }

    /// The next thing to send, for an engine that has its own sockets. Use it in place of [`send`](Self::send).
    pub fn poll_outgoing(&mut self) -> Option<Outgoing<'_>> {
        self.links.outbox.pop()
    }

    /// Sends one of the game's own messages to every peer that this one is connected to, reliably and in order.
    /// Each gets a [`PeerEvent::Message`]. It is not relayed, and is no part of the simulation.
    ///
    /// # Errors
    /// If it is too large, too many have been sent lately, or this peer has left.
    pub fn send_message<T: Data>(&mut self, message: &T) -> Result<(), MessageError> {
        if self.local.phase == PeerPhase::Left {
            return Err(MessageError::NotConnected);
        }
        let connections: Vec<_> = self.links.one_for_each_peer().into_values().collect();
        self.links.write_message(&connections, Message::new(message)?)
    }

    /// Like [`send_message`](Self::send_message), to one peer.
    ///
    /// # Errors
    /// If it is too large, too many have been sent lately, or there is no connection to `player`.
    pub fn send_message_to<T: Data>(&mut self, player: PlayerId, message: &T) -> Result<(), MessageError> {
        let connection = self.links.one_for_each_peer().remove(&player).ok_or(MessageError::NotConnected)?;
        self.links.write_message(&[connection], Message::new(message)?)
    }

    /// Stops playing on the next tick, and closes every connection. [`send`](Self::send) once more afterwards.
    pub fn leave(&mut self) {
        let me = self.local.me;
        let newest = self.gossip.log.by(me).map(|(tick, _)| tick).fold(self.local.clock.tick(), Tick::max);
        self.links.close_all(&ReliableMessage::Leave(self.local.is_member(me).then_some(newest + 1)));
        self.local.phase = PeerPhase::Left;
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<PeerEvent> {
        self.reports.events.pop()
    }

    /// The simulation.
    pub fn simulation(&self) -> &S {
        &self.local.history.stepper.simulation
    }

    /// This peer's id.
    pub fn player(&self) -> PlayerId {
        self.local.me
    }

    /// Where this peer is in its session.
    pub fn phase(&self) -> PeerPhase {
        self.local.phase
    }

    /// The tick of [`state`](Self::state).
    pub fn tick(&self) -> Tick {
        self.local.history.tick()
    }

    /// The state to show, which late intents may still change. A peer that is joining has none.
    pub fn state(&self) -> Option<&S::State> {
        self.local.history.state()
    }

    /// The two states that this frame lies between, for drawing smoothly.
    pub fn drawn(&self) -> Option<Drawn<'_, S::State>> {
        self.local.history.drawn(self.local.clock.moment())
    }

    /// The tick of [`confirmed_state`](Self::confirmed_state).
    pub fn confirmed_tick(&self) -> Tick {
        self.local.history.confirmed_tick()
    }

    /// The newest final state, which only a [recovery](PeerEvent::Recovered) can change. Show a win from this.
    pub fn confirmed_state(&self) -> Option<&S::State> {
        self.local.history.rollback.as_ref().map(|rollback| &rollback.frame(rollback.base()).state)
    }

    /// Those who are playing now, in order of id.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.local.players()
    }

    /// The players who have been out of touch, either way, for 750 ms or so, in order of id. Show that the game is waiting for them.
    ///
    /// Play goes on meanwhile, with their last intents. One who stays silent is dropped at the
    /// [timeout](PeerConfig::timeout).
    pub fn waiting_for(&self) -> impl Iterator<Item = PlayerId> {
        self.players().filter(|player| self.local.contacts.is_awaited(*player))
    }

    /// The player who joined first, or has the lowest id of those. It drops the silent, and wins a desync
    /// unless the network was split and its side was the smaller.
    pub fn authority(&self) -> Option<PlayerId> {
        self.local.roster()?.authority().map(|authority| authority.1)
    }

    /// The peer's figures.
    pub fn stats(&self) -> PeerStats {
        let traffic = self.links.traffic;
        PeerStats {
            rolling_back: self.local.history.rollback.as_ref().is_some_and(Rollback::is_rolling_back),
            input_delay: self.local.input_delay,
            messages_sent: traffic.messages_sent,
            bytes_sent: traffic.bytes_sent,
            messages_received: traffic.messages_received,
            ..self.reports.stats
        }
    }

    /// The state of `tick`, or the nearest that is held. There is none while a recovery catches up.
    pub(crate) fn state_at(&self, tick: Tick) -> Option<&S::State> {
        let history = &self.local.history;
        Some(&history.rollback.as_ref().filter(|_| history.stand_in.is_none())?.frame(tick).state)
    }

    /// The tick before the one that the next intent will count from.
    fn before_next_stamp(&self) -> Tick {
        (self.tick() + self.local.input_delay).max(self.local.last_stamp)
    }

    pub(crate) fn is_delayed(&self) -> bool {
        self.before_next_stamp() > self.tick()
    }

    /// The state that the next intent will find, by what is known now.
    pub(crate) fn run_ahead(&self) -> Option<S::State> {
        let history = &self.local.history;
        Some(history.rollback.as_ref()?.run_ahead(&history.stepper, &self.gossip.log, self.before_next_stamp()))
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.local.terms.timeout
    }

    pub(crate) fn outbox(&mut self) -> &mut Outbox {
        &mut self.links.outbox
    }

    /// The time of the last frame.
    pub(crate) fn last_frame(&self) -> Option<Duration> {
        self.local.last_frame
    }
}

impl<S: Simulation> fmt::Debug for Peer<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Peer");
        fields
            .field("player", &self.player())
            .field("phase", &self.phase())
            .field("tick", &self.tick())
            .finish_non_exhaustive()
    }
}
