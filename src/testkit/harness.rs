//! The server, the clients and the links between them, run frame by frame.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use super::FrameLog;
use crate::base::codec::mix;
use crate::base::id::{ActorId, PlayerId};
use crate::base::net::{Disconnect, Transport};
use crate::base::tick::Tick;
use crate::gameplay::world::{Fault, Game, Rules, Spawn, World};
use crate::host::server::{Server, ServerConfig, ServerEvent};
use crate::player::Event;
use crate::player::{Client, ClientConfig, Phase};
#[cfg(feature = "quic")]
use crate::transport::quic::{Identity, Quic, QuicError, Trust};
use crate::transport::{Link, Memory, Simulated};
use crate::wire::Seat;

/// How long a helper waits for something that should happen, in virtual time.
const PATIENCE: Duration = Duration::from_secs(30);

/// One client of a [`Match`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tester(pub(super) usize);

pub(super) enum Network {
    Memory(Memory),
    #[cfg(feature = "quic")]
    Quic(Box<Quic>, Trust),
}

impl Network {
    fn transport(&mut self) -> &mut dyn Transport {
        match self {
            Self::Memory(memory) => memory,
            #[cfg(feature = "quic")]
            Self::Quic(quic, _) => quic,
        }
    }

    fn dial(&self) -> Box<dyn Transport> {
        match self {
            Self::Memory(server) => {
                let client = Memory::new();
                client.connect(server);
                Box::new(client)
            }
            #[cfg(feature = "quic")]
            Self::Quic(server, trust) => {
                Box::new(Quic::connect(server.local_addr(), trust).expect("a loopback socket opens"))
            }
        }
    }
}

pub(super) struct TestClient<G: Game> {
    pub(super) client: Client<G>,
    pub(super) link: Simulated<Box<dyn Transport>>,
    pub(super) view: Box<G::View<'static>>,
    pub(super) input: G::Input,
    pub(super) events: Vec<Event>,
    pub(super) actor: Option<ActorId>,
    pub(super) frozen: bool,
    pub(super) log: FrameLog<G>,
    /// The length of its frames and the time of the next, if it does not have one on each of the server's.
    pace: Option<(Duration, Duration)>,
    seat: Option<Seat>,
    /// It has joined, and since then the test has given it no cause to time out.
    is_undisturbed: bool,
    has_clean_link: bool,
    /// Why it was dropped, if nothing that the test did explains that.
    unexplained_drop: Option<Disconnect>,
}

impl<G: Game> TestClient<G> {
    /// The time of its next frame, which is taken off its schedule, if it has a pace of its own and that is before `end`.
    fn take_frame_before(&mut self, end: Duration) -> Option<Duration> {
        let (length, next) = self.pace.as_mut().filter(|(_, next)| *next < end)?;
        Some(std::mem::replace(next, *next + *length))
    }

    fn run_frame(&mut self, now: Duration, is_recorded: bool) {
        self.link.advance(now);
        if self.frozen {
            return;
        }
        let seen = self.events.len();
        self.client.receive(&mut self.link);
        self.client.update(now, self.input.clone(), &mut self.view);
        self.client.send(&mut self.link);
        while let Some(event) = self.client.poll_event() {
            match &event {
                Event::Joined(_) => self.is_undisturbed = self.has_clean_link,
                Event::Disconnected(reason) if self.is_unexplained(reason) => {
                    self.unexplained_drop = Some(reason.clone())
                }
                _ => {}
            }
            self.events.push(event);
        }
        if is_recorded {
            self.log.record(now, &mut self.client, &self.events[seen..]);
        }
    }

    fn is_unexplained(&self, reason: &Disconnect) -> bool {
        matches!(reason, Disconnect::Malformed(_) | Disconnect::Overloaded | Disconnect::TimedOut)
            && self.is_undisturbed
    }
}

/// A real server and real clients in one process, joined by simulated links.
///
/// Time is virtual and each frame is one tick, so a long match runs in a moment, and the same seed gives
/// the same run. Helpers panic when what they wait for never happens, as a test should.
pub struct Match<G: Game> {
    pub(super) server: Server<G>,
    pub(super) server_events: Vec<ServerEvent>,
    pub(super) machines: Vec<TestClient<G>>,
    /// The server's world after each of the last frames, while the match is settling.
    pub(super) truths: Option<VecDeque<World<G::Body>>>,
    pub(super) records: bool,
    pub(super) records_frames: bool,
    pub(super) checks: bool,
    network: Network,
    frames: u64,
    seed: u64,
}

impl<G: Game> Match<G> {
    /// A match with default settings and a seed of 0.
    pub fn new(rules: Rules<G>) -> Self {
        Self::with_config(rules, ServerConfig::default(), 0)
    }

    /// A match whose rolls and network faults all follow from `seed`.
    pub fn with_config(rules: Rules<G>, config: ServerConfig, seed: u64) -> Self {
        let server = Server::new(rules, config.seed(seed));
        let network = Network::Memory(Memory::new());
        Self {
            server,
            server_events: Vec::new(),
            machines: Vec::new(),
            truths: None,
            records: false,
            records_frames: false,
            checks: false,
            network,
            frames: 0,
            seed,
        }
    }

    /// Like [`with_config`](Self::with_config), over real QUIC on loopback. The links are laid over that,
    /// and each frame takes a tick of real time.
    ///
    /// # Errors
    /// If no socket can be opened.
    #[cfg(feature = "quic")]
    pub fn over_quic(rules: Rules<G>, config: ServerConfig, seed: u64) -> Result<Self, QuicError> {
        let identity = Identity::self_signed()?;
        let server = Quic::listen((std::net::Ipv4Addr::LOCALHOST, 0).into(), &identity)?;
        Ok(Self {
            network: Network::Quic(Box::new(server), Trust::pinned(identity.fingerprint())),
            ..Self::with_config(rules, config, seed)
        })
    }

    /// Adds a client with default settings, gives it `actor` to control, and runs until it is predicting that.
    ///
    /// # Panics
    /// If it has not joined within 30 s.
    #[track_caller]
    pub fn join(&mut self, link: Link, actor: Spawn<G::Body>) -> Tester
    where
        G::View<'static>: Default + Sized,
    {
        let tester = self.connect(link, ClientConfig::default(), Box::default());
        self.possess(tester, actor);
        tester
    }

    /// Adds a client, and runs nothing. Use it for other settings, a view with no default, or a spectator.
    pub fn connect(&mut self, link: Link, config: ClientConfig, view: Box<G::View<'static>>) -> Tester {
        let client = Client::new(self.server.rules().clone(), config);
        let has_clean_link = link.loses_nothing();
        let link = self.dial(link);
        self.machines.push(TestClient {
            client,
            link,
            view,
            input: G::Input::default(),
            events: Vec::new(),
            actor: None,
            frozen: false,
            log: FrameLog::default(),
            pace: None,
            seat: None,
            is_undisturbed: false,
            has_clean_link,
            unexplained_drop: None,
        });
        Tester(self.machines.len() - 1)
    }

    /// Kills a client, and starts a new one that takes its seat back over `link`. It runs nothing.
    ///
    /// # Panics
    /// If the client never had a seat.
    #[track_caller]
    pub fn reconnect(&mut self, tester: Tester, link: Link) {
        let seat = self.client(tester).seat().or(self.machines[tester.0].seat);
        self.machines[tester.0].seat = seat;
        let config = ClientConfig::default().resume(seat.expect("the client has had a seat"));
        let has_clean_link = link.loses_nothing();
        let link = self.dial(link);
        let machine = &mut self.machines[tester.0];
        machine.client = Client::new(self.server.rules().clone(), config);
        machine.link = link;
        machine.log.restart();
        machine.frozen = false;
        machine.has_clean_link = has_clean_link;
        machine.is_undisturbed = false;
    }

    fn dial(&self, link: Link) -> Simulated<Box<dyn Transport>> {
        let mut link =
            Simulated::new(self.network.dial(), link, mix([self.seed, self.machines.len() as u64, self.frames]));
        link.advance(self.now());
        link
    }

    /// Runs until a connected client has joined, gives it `actor` to control, and runs until it is predicting that. In a
    /// pause, a client that had joined already gets the actor only with the next tick, and this does not wait for that.
    ///
    /// # Panics
    /// If it has not joined within 30 s.
    #[track_caller]
    pub fn possess(&mut self, tester: Tester, actor: Spawn<G::Body>) -> ActorId {
        let has_joined = |game: &Self| game.client(tester).phase() != Phase::Joining;
        let is_paused = |game: &Self| game.server.time_scale() == 0.0;
        // In a pause, the first update is the only one. It is sent once the client has answered its welcome.
        self.run_until(|game| has_joined(game) || (is_paused(game) && game.client(tester).player().is_some()));
        let id = self.server.spawn(actor.controlled_by(self.player(tester)));
        self.machines[tester.0].actor = Some(id);
        self.run_until(|game| game.client(tester).actor(id).is_some() || (is_paused(game) && has_joined(game)));
        id
    }

    /// Runs one frame: the links, the server, and then each client.
    ///
    /// # Panics
    /// If [`check_determinism`](Self::check_determinism) is on, and finds code that is not deterministic.
    #[track_caller]
    pub fn step(&mut self) {
        self.equip();
        self.frames += 1;
        let now = self.now();
        if !matches!(self.network, Network::Memory(_)) {
            std::thread::sleep(self.server.rules().rate().duration(1));
        }
        let seen: Vec<_> = self.machines.iter().map(|machine| machine.events.len()).collect();
        for machine in &mut self.machines {
            while let Some(time) = machine.take_frame_before(now) {
                machine.run_frame(time, self.records_frames);
            }
            machine.link.advance(now);
        }
        self.server.receive(self.network.transport());
        self.server.update(now);
        self.server.send(self.network.transport());
        self.server_events.extend(std::iter::from_fn(|| self.server.poll_event()));
        self.remember_truth();
        for (machine, seen) in self.machines.iter_mut().zip(seen) {
            match machine.pace {
                None => machine.run_frame(now, self.records_frames),
                Some(_) => machine.link.advance(now),
            }
            for event in machine.events[seen..].iter().filter(|_| self.checks) {
                if let Event::Fault(fault @ Fault::NotDeterministic { .. }) = event {
                    panic!("{fault}");
                }
            }
        }
    }

    /// Runs this many frames.
    pub fn run(&mut self, frames: u64) {
        for _ in 0..frames {
            self.step();
        }
    }

    /// Runs for the number of frames nearest to `duration`.
    pub fn run_for(&mut self, duration: Duration) {
        self.run(self.server.rules().rate().ticks(duration));
    }

    /// Runs until `done`, which is asked before each frame.
    ///
    /// # Panics
    /// If that takes more than 30 s.
    #[track_caller]
    pub fn run_until(&mut self, done: impl FnMut(&Self) -> bool) {
        assert!(self.try_until(done), "what the match waited for did not happen within {PATIENCE:?}: {self:#?}");
    }

    fn try_until(&mut self, mut done: impl FnMut(&Self) -> bool) -> bool {
        let deadline = self.now() + PATIENCE;
        while !done(self) {
            if self.now() > deadline {
                return false;
            }
            self.step();
        }
        true
    }

    /// Runs until the server has caught up with all that was done so far, no key is pending, and each client
    /// holds exactly what the server had at the same tick.
    ///
    /// # Panics
    /// If that takes more than 30 s, as it does while an ability keeps waking. Also if a client has timed out or
    /// been dropped for bad bytes, though it was never frozen and its link lost nothing.
    #[track_caller]
    pub fn settle(&mut self) {
        let settled = self.try_settle();
        if let Some(reason) = self.unexplained_drop() {
            panic!("a client was dropped for no cause in the test: {reason}");
        }
        assert!(settled, "the match did not settle within {PATIENCE:?}: {self:#?}");
    }

    fn unexplained_drop(&self) -> Option<&Disconnect> {
        self.machines.iter().find_map(|machine| machine.unexplained_drop.as_ref())
    }

    /// Like [`settle`](Self::settle), and returns whether it did in place of panicking.
    pub fn try_settle(&mut self) -> bool {
        let ticks = self.machines.iter().map(|machine| machine.client.tick());
        let goal = ticks.fold(self.server.tick(), Tick::max) + 1;
        self.truths = Some(VecDeque::new());
        let settled = self.try_until(|game| game.has_converged(goal));
        self.truths = None;
        settled && self.unexplained_drop().is_none()
    }

    /// The virtual time.
    pub fn now(&self) -> Duration {
        self.server.rules().rate().duration(self.frames)
    }

    /// The player that a client plays as.
    ///
    /// # Panics
    /// If it has not been let in.
    #[track_caller]
    pub fn player(&self, tester: Tester) -> PlayerId {
        let Some(player) = self.client(tester).player() else {
            panic!("{tester:?} has not joined: {:?}", self.events(tester))
        };
        player
    }

    /// The input that a client gives on each frame from now on.
    pub fn set_input(&mut self, tester: Tester, input: G::Input) {
        self.machines[tester.0].input = input;
    }

    /// Changes a client's link, for packets that are sent from now on.
    pub fn set_link(&mut self, tester: Tester, link: Link) {
        let machine = &mut self.machines[tester.0];
        // A much longer delay is a silence too.
        machine.is_undisturbed = false;
        machine.has_clean_link = false;
        machine.link.set_link(link);
    }

    /// Has a client draw this many frames a second from now on. By default it has one on each tick. Each
    /// [`step`](Self::step) still takes a tick, and runs the client's frames that fall within that.
    ///
    /// # Panics
    /// If it is not from 1 to 1,000.
    #[track_caller]
    pub fn set_frame_rate(&mut self, tester: Tester, frames_per_second: u32) {
        assert!((1..=1000).contains(&frames_per_second), "{frames_per_second} frames a second is not from 1 to 1,000");
        let length = Duration::from_secs(1) / frames_per_second;
        self.machines[tester.0].pace = Some((length, self.now() + length));
    }

    /// Stops or restarts a client's frames, as a hitch or a killed process does. Its packets queue up meanwhile.
    pub fn set_frozen(&mut self, tester: Tester, frozen: bool) {
        let machine = &mut self.machines[tester.0];
        machine.is_undisturbed &= !frozen;
        machine.frozen = frozen;
    }
}

impl<G: Game> fmt::Debug for Match<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clients: Vec<_> = self.machines.iter().map(|machine| (&machine.client, machine.client.stats())).collect();
        f.debug_struct("Match")
            .field("seed", &self.seed)
            .field("server", &self.server)
            .field("clients", &clients)
            .finish()
    }
}
