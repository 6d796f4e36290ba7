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
mod event;
mod finality;
mod frame;
mod gossip;
mod link;
mod log;
mod query;
mod recovery;
mod rollback;
mod roster;
mod session;
mod simulation;
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

pub use config::PeerConfig;
pub use event::{DesyncCause, PeerEvent, PeerPhase, PeerStats};
pub(crate) use query::Query;
pub(crate) use rollback::Progress;
pub use simulation::{Context, Simulation};
pub(crate) use wire::INTENT_LIMIT;

use self::audit::{Audit, Seal};
use self::rollback::{Rollback, Stepper};
use self::roster::Roster;
use crate::id::PlayerId;
use crate::net::{self, ConnectionId, Outbox, Transport};
use crate::prediction::Recent;
use crate::queue::Queue;
use crate::tick::Tick;

/// Where a frame lies between two ticks.
#[derive(Debug)]
#[non_exhaustive]
pub struct Drawn<'a, State> {
    /// The state of the tick before.
    pub from: &'a State,
    /// The newest state.
    pub to: &'a State,
    /// How far the frame is from the first to the second, from 0 to 1.
    pub t: f32,
}

/// One participant of a game with no server.
///
/// Connect each player's transport to every other player's, and a spectator's to at least one. On each frame
/// call [`receive`](Self::receive), [`update`](Self::update) and [`send`](Self::send), and then poll the
/// [events](Self::poll_event).
pub struct Peer<S: Simulation> {
    me: PlayerId,
    instance: u64,
    config: PeerConfig,
    terms: config::Terms,
    phase: PeerPhase,
    stepper: Stepper<S>,
    rollback: Option<Rollback<S>>,
    /// What is shown while a recovery catches up.
    stand_in: Option<(Tick, S::State)>,
    log: log::Log<S::Intent>,
    audit: Audit,
    clock: clock::Clock,
    /// The game's last `now`, and the time that this peer has run for, without long freezes.
    pub(crate) last_frame: Option<Duration>,
    now: Duration,
    links: BTreeMap<ConnectionId, link::Link>,
    closed: Recent<ConnectionId, ()>,
    /// When each player was last known to be alive, by anyone.
    alive: BTreeMap<PlayerId, Tick>,
    fetch: Option<recovery::Fetch>,
    outbox: Outbox,
    events: Queue<PeerEvent>,
    /// The mistakes in the game's code that have been reported, by hash.
    reported: BTreeSet<u64>,
    stats: PeerStats,
    scratch: Vec<u8>,
}

impl<S: Simulation> Peer<S> {
    /// Starts a game from `state`. One peer founds it, and the others [`join`](Self::join).
    ///
    /// Each needs an id of its own, such as its seat in the lobby.
    pub fn found(simulation: S, state: S::State, me: PlayerId, config: PeerConfig) -> Self {
        let mut peer = Self::join(simulation, me, config);
        peer.stepper.seed = peer.config.seed.unwrap_or(peer.instance);
        (peer.rollback, peer.phase) =
            (Some(Rollback::new(Tick::ZERO, state, Roster::new(Vec::new()))), PeerPhase::Watching);
        peer
    }

    /// Joins the game of whichever peers its transport connects to.
    pub fn join(simulation: S, me: PlayerId, config: PeerConfig) -> Self {
        let terms = config.terms();
        Self {
            me,
            instance: RandomState::new().hash_one(()),
            config,
            terms,
            phase: PeerPhase::Joining,
            stepper: Stepper { simulation, rate: terms.rate, seed: 0, idle: S::Intent::default() },
            rollback: None,
            stand_in: None,
            log: log::Log::new(),
            audit: Audit::new(Tick::ZERO, Seal::default()),
            clock: clock::Clock::at(Tick::ZERO),
            last_frame: None,
            now: Duration::ZERO,
            links: BTreeMap::new(),
            closed: Recent::default(),
            alive: BTreeMap::new(),
            fetch: None,
            outbox: Outbox::default(),
            events: Queue::default(),
            reported: BTreeSet::new(),
            stats: PeerStats::default(),
            scratch: Vec::new(),
        }
    }

    /// [`handle`](Self::handle)s all that `transport` has.
    pub fn receive(&mut self, transport: &mut (impl Transport + ?Sized)) {
        transport.set_timeout(self.terms.timeout);
        net::drain(transport, |event| self.handle(event));
    }

    /// Runs one frame: takes in what has arrived, rolls back if an answer has changed, and runs the ticks that
    /// are due with `intent`. With an intent this peer plays, and with none it watches.
    ///
    /// `now` is the time on any steady clock of yours. An intent counts only on a frame that runs a tick.
    pub fn update(&mut self, now: Duration, intent: Option<S::Intent>) {
        self.run_frame(now, |_| intent, &mut |_| {});
    }

    /// Gives `transport` all that the peer has to say.
    pub fn send(&mut self, transport: &mut (impl Transport + ?Sized)) {
        self.outbox.flush(transport);
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<PeerEvent> {
        self.events.pop()
    }

    /// The simulation.
    pub fn simulation(&self) -> &S {
        &self.stepper.simulation
    }

    /// This peer's id.
    pub fn player(&self) -> PlayerId {
        self.me
    }

    /// Where this peer is in its session.
    pub fn phase(&self) -> PeerPhase {
        self.phase
    }

    /// The tick of [`state`](Self::state).
    pub fn tick(&self) -> Tick {
        self.stand_in.as_ref().map(|it| it.0).or(self.rollback.as_ref().map(Rollback::head)).unwrap_or_default()
    }

    /// The state to show, which late intents may still change. A peer that is joining has none.
    pub fn state(&self) -> Option<&S::State> {
        self.drawn().map(|drawn| drawn.to)
    }

    /// The two states that this frame lies between, for drawing smoothly.
    pub fn drawn(&self) -> Option<Drawn<'_, S::State>> {
        if let Some((_, state)) = &self.stand_in {
            return Some(Drawn { from: state, to: state, t: 1.0 });
        }
        let (rollback, now) = (self.rollback.as_ref()?, self.clock.moment());
        let (head, t) = (rollback.head(), if now.tick() > rollback.head() { 1.0 } else { now.fraction() });
        Some(Drawn { from: &rollback.frame(head - 1).state, to: &rollback.frame(head).state, t })
    }

    /// The tick of [`confirmed_state`](Self::confirmed_state).
    pub fn confirmed_tick(&self) -> Tick {
        self.rollback.as_ref().map_or(Tick::ZERO, Rollback::base)
    }

    /// The newest final state, which only a [recovery](PeerEvent::Recovered) can change. Show a win from this.
    pub fn confirmed_state(&self) -> Option<&S::State> {
        self.rollback.as_ref().map(|rollback| &rollback.frame(rollback.base()).state)
    }

    /// Those who are playing now, in order of id.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.roster().into_iter().flat_map(|roster| roster.members.iter().map(|member| member.id))
    }

    /// The player who joined first, or has the lowest id of those. It drops the silent, and wins a desync.
    pub fn authority(&self) -> Option<PlayerId> {
        self.roster()?.authority().map(|authority| authority.1)
    }

    /// The peer's figures.
    pub fn stats(&self) -> PeerStats {
        PeerStats { rolling_back: self.rollback.as_ref().is_some_and(Rollback::is_rolling_back), ..self.stats }
    }

    fn roster(&self) -> Option<&Roster<S::Intent>> {
        self.rollback.as_ref().map(Rollback::roster)
    }

    fn is_member(&self, player: PlayerId) -> bool {
        self.roster().is_some_and(|roster| roster.get(player).is_some())
    }
}

impl<S: Simulation> fmt::Debug for Peer<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Peer");
        fields.field("player", &self.me).field("phase", &self.phase).field("tick", &self.tick()).finish_non_exhaustive()
    }
}
