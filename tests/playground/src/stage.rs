//! The machines of a match and the network between them. Each runs its frames at its own rate.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use precast::peer::PeerConfig;
use precast::prelude::*;
use precast::recording::Recorder;
use precast::testkit::{Link, Socket, Switchboard};
use precast::transport::{Channel, ConnectionId, NetEvent, Transport};
use precast::{ListenServer, Mesh, Participant, Seat, Tick};

use crate::field::{CallbackLog, Field, Stick};
use crate::hardship::Way;
use crate::script::{Mode, Setup};

const DEEP_QUEUE: Duration = Duration::from_secs(5);
const KILL_CAM: Duration = Duration::from_secs(2);

/// One end of the network.
#[derive(Clone)]
pub(crate) struct Plug(Rc<RefCell<Switchboard>>, Socket);

impl Transport for Plug {
    fn poll(&mut self) -> Option<NetEvent> {
        self.0.borrow_mut().transport(self.1).poll()
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        self.0.borrow_mut().transport(self.1).send(to, channel, bytes);
    }

    fn close(&mut self, connection: ConnectionId) {
        self.0.borrow_mut().transport(self.1).close(connection);
    }
}

enum Authority {
    Dedicated(Box<Server<Field>>),
    Listen(Box<ListenServer<Field, Plug>>),
    Peers,
}

enum Program {
    Client(Box<Client<Field>>),
    Host,
    Peer(Box<Mesh<Field>>),
}

/// When a machine runs.
struct Pace {
    next_frame: Duration,
    frame: Duration,
}

impl Pace {
    fn wait_for(&mut self, time: Duration) {
        self.next_frame = self.next_frame.max(time);
    }
}

/// How long `server` has taken to get on from the tick `before`.
fn work_since(server: &Server<Field>, before: Tick, tick_cost: f32) -> Duration {
    server.rules().rate().duration(server.tick().since(before)).mul_f32(tick_cost)
}

pub(crate) struct Machine {
    program: Program,
    plug: Plug,
    link: Link,
    pace: Pace,
    seat: Option<Seat>,
    /// When it last received anything.
    last_heard: Option<Duration>,
    /// Which bot is at the other end of each connection among peers, and this one's tick when it last heard from that.
    peers: BTreeMap<ConnectionId, (usize, Tick)>,
    /// A hash of all that it has been sent since it joined, with when that came.
    received: DefaultHasher,
    /// The same of the times alone.
    arrivals: DefaultHasher,
    config: ClientConfig,
    pub(crate) stick: Stick,
    pub(crate) callbacks: CallbackLog,
}

/// Whose frame has just run. A host's is the server's too.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub(crate) ran_server: bool,
    pub(crate) bot: Option<usize>,
    /// For how long the bot had received nothing. A burst of losses can last as long as an outage.
    pub(crate) silence: Duration,
}

pub(crate) struct Stage {
    network: Rc<RefCell<Switchboard>>,
    authority: Authority,
    server_plug: Plug,
    server_pace: Pace,
    client_rules: Rules<Field>,
    pub(crate) machines: Vec<Machine>,
    pub(crate) now: Duration,
    /// The share of its length that each of the server's ticks takes to run.
    pub(crate) tick_cost: f32,
    /// For how long any link can hold a packet back.
    pub(crate) deepest_queue: Duration,
}

impl Stage {
    /// Clients run `client_rules`, which differ from `rules` only in code.
    pub(crate) fn new(seed: u64, setup: &Setup, rules: &Rules<Field>, client_rules: Rules<Field>) -> Self {
        let network = Rc::new(RefCell::new(Switchboard::new(seed)));
        let plug = || Plug(Rc::clone(&network), network.borrow_mut().socket());
        let server_plug = plug();
        let config = ServerConfig::default()
            .seed(seed)
            .ticks_per_update(setup.ticks_per_update)
            .bytes_per_second(setup.bytes_per_second);
        // One bot keeps a kill cam.
        let kill_cam = |bot: usize| if seed as usize % setup.bots.len() == bot { KILL_CAM } else { Duration::ZERO };
        let authority = match setup.mode {
            Mode::Dedicated => Authority::Dedicated(Box::new(Server::new(rules.clone(), config))),
            Mode::Listen => {
                let host = ClientConfig::default().input_delay(setup.bots[0].input_delay).kill_cam(kill_cam(0));
                let server = Server::new(rules.clone(), config);
                Authority::Listen(Box::new(ListenServer::hosting(server, host, server_plug.clone())))
            }
            Mode::Mesh => Authority::Peers,
        };

        let mut machines: Vec<Machine> = Vec::new();
        for (index, rig) in setup.bots.iter().enumerate() {
            let plug = plug();
            let config = ClientConfig::default().input_delay(rig.input_delay).kill_cam(kill_cam(index));
            let mut peers = BTreeMap::new();
            let program = match setup.mode {
                Mode::Listen if index == 0 => Program::Host,
                Mode::Dedicated | Mode::Listen => {
                    network.borrow_mut().connect(plug.1, server_plug.1, rig.link.clone());
                    Program::Client(Box::new(Client::new(client_rules.clone(), config.clone())))
                }
                Mode::Mesh => {
                    for (other_index, other) in machines.iter_mut().enumerate() {
                        let connection = network.borrow_mut().connect(plug.1, other.plug.1, rig.link.clone());
                        peers.insert(connection, (other_index, Tick::ZERO));
                        other.peers.insert(connection, (index, Tick::ZERO));
                    }
                    let start = if index == 0 { Mesh::found } else { Mesh::join };
                    Program::Peer(Box::new(start(
                        rules.clone(),
                        PlayerId::new(index as u64 + 1),
                        PeerConfig::default().seed(seed).input_delay(rig.input_delay).kill_cam(kill_cam(index)),
                    )))
                }
            };
            let pace = Pace { next_frame: Duration::ZERO, frame: TickRate::hz(rig.frames_per_second).duration(1) };
            machines.push(Machine {
                program,
                plug,
                link: rig.link.clone(),
                pace,
                seat: None,
                last_heard: None,
                peers,
                received: DefaultHasher::new(),
                arrivals: DefaultHasher::new(),
                config,
                stick: Stick::default(),
                callbacks: Vec::new(),
            });
        }
        Self {
            server_pace: Pace { next_frame: Duration::ZERO, frame: rules.rate().duration(1) },
            network,
            authority,
            server_plug,
            client_rules,
            machines,
            now: Duration::ZERO,
            tick_cost: 0.0,
            deepest_queue: Duration::ZERO,
        }
    }

    /// Runs the next frame of whichever machine is due first, unless that is after `until`.
    pub(crate) fn run_next(&mut self, until: Duration) -> Option<Turn> {
        let (bot, machine) = self.machines.iter_mut().enumerate().min_by_key(|(_, machine)| machine.pace.next_frame)?;
        let is_servers =
            matches!(self.authority, Authority::Dedicated(_)) && self.server_pace.next_frame <= machine.pace.next_frame;
        let pace = if is_servers { &mut self.server_pace } else { &mut machine.pace };
        self.now = self.now.max(pace.next_frame.min(until));
        if pace.next_frame > until {
            return None;
        }
        pace.next_frame += pace.frame;
        self.network.borrow_mut().advance(self.now);

        let player: &mut dyn Participant<Field> = match (&mut self.authority, &mut machine.program) {
            (Authority::Dedicated(server), _) if is_servers => {
                let before = server.tick();
                server.receive(&mut self.server_plug);
                server.update(self.now);
                self.server_pace.wait_for(self.now + work_since(server, before, self.tick_cost));
                server.send(&mut self.server_plug);
                return Some(Turn { ran_server: true, bot: None, silence: Duration::ZERO });
            }
            (Authority::Listen(host), Program::Host) => {
                let before = host.server().tick();
                host.update(self.now, machine.stick, &mut machine.callbacks);
                machine.pace.wait_for(self.now + work_since(host.server(), before, self.tick_cost));
                machine.stick.hop = Button::default();
                return Some(Turn { ran_server: true, bot: Some(bot), silence: Duration::ZERO });
            }
            (_, Program::Client(client)) => &mut **client,
            (_, Program::Peer(peer)) => &mut **peer,
            (_, Program::Host) => unreachable!("only a listen server has a host"),
        };
        // A welcome holds the seat's secret, which is random.
        let is_welcomed = player.player().is_some();
        let silence = machine.last_heard.map_or(Duration::ZERO, |last| self.now - last);
        while let Some(event) = machine.plug.poll() {
            machine.last_heard = Some(self.now);
            if let Some((_, heard)) = machine.peers.get_mut(&event.connection()) {
                *heard = player.tick();
            }
            if let (NetEvent::Received(_, _, bytes), true) = (&event, is_welcomed) {
                (self.now, bytes).hash(&mut machine.received);
                self.now.hash(&mut machine.arrivals);
            }
            player.handle(event);
        }
        player.update(self.now, machine.stick, &mut machine.callbacks);
        machine.stick.hop = Button::default();
        player.send(&mut machine.plug);
        Some(Turn { ran_server: false, bot: Some(bot), silence })
    }

    /// The tick of the peer `bot` on which it last heard from any of the bots that are `among` some.
    pub(crate) fn last_heard_from(&self, bot: usize, among: impl Fn(usize) -> bool) -> Option<Tick> {
        self.machines[bot].peers.values().filter(|(other, _)| among(*other)).map(|(_, heard)| *heard).max()
    }

    pub(crate) fn received(&self, bot: usize) -> u64 {
        self.machines[bot].received.finish()
    }

    pub(crate) fn arrivals(&self, bot: usize) -> u64 {
        self.machines[bot].arrivals.finish()
    }

    pub(crate) fn server_mut(&mut self) -> Option<&mut Server<Field>> {
        match &mut self.authority {
            Authority::Dedicated(server) => Some(server),
            Authority::Listen(host) => Some(host.server_mut()),
            Authority::Peers => None,
        }
    }

    /// Starts a recording on the server or the last peer, or ends it.
    pub(crate) fn record(&mut self, recorder: Option<Recorder>) {
        let written = match (self.machines.last_mut().map(|machine| &mut machine.program), recorder) {
            (Some(Program::Peer(peer)), Some(recorder)) => Some(peer.record(recorder)),
            (Some(Program::Peer(peer)), None) => Some(peer.stop_recording()),
            (_, Some(recorder)) => self.server_mut().map(|server| server.record(recorder)),
            (_, None) => self.server_mut().map(Server::stop_recording),
        };
        written.transpose().expect("memory takes every write");
    }

    pub(crate) fn is_host(&self, bot: usize) -> bool {
        matches!(self.machines[bot].program, Program::Host)
    }

    pub(crate) fn client(&self, bot: usize) -> Option<&Client<Field>> {
        match (&self.machines[bot].program, &self.authority) {
            (Program::Client(client), _) => Some(client),
            (Program::Host, Authority::Listen(host)) => Some(host.client()),
            _ => None,
        }
    }

    pub(crate) fn player(&self, bot: usize) -> &dyn Participant<Field> {
        match &self.machines[bot].program {
            Program::Peer(peer) => &**peer,
            _ => self.client(bot).expect("one that is no peer is a client"),
        }
    }

    pub(crate) fn player_mut(&mut self, bot: usize) -> &mut dyn Participant<Field> {
        match (&mut self.machines[bot].program, &mut self.authority) {
            (Program::Client(client), _) => &mut **client,
            (Program::Peer(peer), _) => &mut **peer,
            (Program::Host, Authority::Listen(host)) => host.client_mut(),
            (Program::Host, _) => unreachable!("only a listen server has a host"),
        }
    }

    pub(crate) fn freeze(&mut self, bot: usize, length: Duration) {
        self.machines[bot].pace.wait_for(self.now + length);
    }

    pub(crate) fn freeze_server(&mut self, length: Duration) {
        self.server_pace.wait_for(self.now + length);
    }

    /// For `length`, loses what goes the given `way` between `bots` and everyone else.
    pub(crate) fn cut(&mut self, bots: &BTreeSet<usize>, way: Way, length: Duration) {
        let outage = self.now..self.now + length;
        let mut network = self.network.borrow_mut();
        let others = self.machines.iter().enumerate().filter(|(other, _)| !bots.contains(other));
        for other in others.map(|(_, machine)| machine.plug.1).chain([self.server_plug.1]) {
            for Machine { plug, link, .. } in bots.iter().map(|bot| &self.machines[*bot]) {
                let cut = link.clone().outage(outage.clone());
                if way != Way::In {
                    network.set_link(plug.1, other, cut.clone());
                }
                if way != Way::Out {
                    network.set_link(other, plug.1, cut);
                }
            }
        }
    }

    /// Makes the link between `bot` and the server thin, with a deep queue.
    pub(crate) fn narrow(&mut self, bot: usize, bytes_per_second: u32) {
        self.set_link(bot, self.machines[bot].link.clone().bandwidth(bytes_per_second).queue(DEEP_QUEUE));
        self.deepest_queue = DEEP_QUEUE;
    }

    /// Replaces the link between `bot` and the server.
    pub(crate) fn set_link(&mut self, bot: usize, new: Link) {
        let Machine { plug, link, .. } = &mut self.machines[bot];
        *link = new;
        let mut network = self.network.borrow_mut();
        network.set_link(plug.1, self.server_plug.1, link.clone());
        network.set_link(self.server_plug.1, plug.1, link.clone());
    }

    /// Kills a remote client and starts another, in its seat if it had one. Returns whether `bot` is one.
    pub(crate) fn restart(&mut self, bot: usize) -> bool {
        let machine = &mut self.machines[bot];
        let Program::Client(client) = &mut machine.program else { return false };
        machine.seat = client.seat().or(machine.seat);
        let config = machine.seat.into_iter().fold(machine.config.clone(), ClientConfig::resume);
        **client = Client::new(self.client_rules.clone(), config);
        let mut network = self.network.borrow_mut();
        machine.plug.1 = network.socket();
        network.connect(machine.plug.1, self.server_plug.1, machine.link.clone());
        machine.callbacks.clear();
        true
    }
}
