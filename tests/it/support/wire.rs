//! A client written against the bytes of the protocol, sharing no code with the real one.

use precast::transport::{Channel, ConnectionId, Memory, NetEvent, Transport};
use serde::Serialize;

use super::*;

pub fn bytes(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).unwrap()
}

pub const VERSION: u16 = 9;

pub fn hello(version: u16, fingerprint: u64) -> Vec<u8> {
    [b"precast".as_slice(), &version.to_le_bytes(), &bytes(&(fingerprint, Vec::<u8>::new(), None::<()>))].concat()
}

#[derive(Clone, Serialize)]
pub enum Action {
    Activate(AbilityId<precast::Erased>, Vec<u8>),
    Send(EventId<precast::Erased>, Vec<u8>),
    Release(AbilityId<precast::Erased>),
    Cancel(AbilityId<precast::Erased>),
}

#[derive(Clone, Serialize)]
pub struct Order {
    pub number: u64,
    pub stamp: u64,
    /// In thousandths of a tick.
    pub lag: u32,
    pub actor: ActorId,
    pub grant: Option<u64>,
    pub action: Action,
    pub base: Option<(u64, u64)>,
    pub awaits: Option<(u64, u64)>,
}

#[derive(Clone, Default, Serialize)]
pub struct Report {
    pub packet: u64,
    /// The newest piece, those missing before it, and how many have come.
    pub ack: Option<[u64; 3]>,
    pub corrections: u64,
    pub newest_input: u64,
    pub inputs: Vec<(Option<Vec<u8>>, u32)>,
    pub commands: Vec<Order>,
}

/// A server with one honest client and one that says whatever a test wants.
pub struct Rig {
    pub server: Server<Arena>,
    pub net: Memory,
    pub honest: Client<Arena>,
    pub honest_net: Memory,
    pub honest_actor: ActorId,
    pub rogue: Memory,
    pub rogue_player: PlayerId,
    pub rogue_actor: ActorId,
    pub events: Vec<ServerEvent>,
    pub heard: Vec<Vec<u8>>,
    frames: u64,
    orders: u64,
}

pub const ONLY: ConnectionId = ConnectionId::new(1);

impl Rig {
    pub fn new(rules: &Rules<Arena>, spawn: &Spawn<Pawn>) -> Self {
        Self::with_config(rules, spawn, ServerConfig::default())
    }

    pub fn with_config(rules: &Rules<Arena>, spawn: &Spawn<Pawn>, config: ServerConfig) -> Self {
        let mut server = Server::new(rules.clone(), config.seed(1));
        let (mut net, mut honest_net, mut rogue) = (Memory::new(), Memory::new(), Memory::new());
        let mut honest = Client::new(rules.clone(), ClientConfig::default());
        honest_net.connect(&net);
        rogue.connect(&net);
        honest.receive(&mut honest_net);
        honest.send(&mut honest_net);
        rogue.send(ONLY, Channel::Reliable, &hello(VERSION, rules.fingerprint()));
        server.receive(&mut net);
        server.update(Duration::ZERO);
        let players: Vec<_> = server.players().collect();
        let [honest_actor, rogue_actor] = [0, 1].map(|index| server.spawn(spawn.clone().controlled_by(players[index])));
        let (events, heard, rogue_player) = (Vec::new(), Vec::new(), players[1]);
        let mut rig = Self {
            server,
            net,
            honest,
            honest_net,
            honest_actor,
            rogue,
            rogue_player,
            rogue_actor,
            events,
            heard,
            frames: 0,
            orders: 0,
        };
        rig.run(10, 0.0);
        rig
    }

    /// Runs frames in which the honest client holds `input`.
    pub fn run(&mut self, frames: u64, input: f32) {
        for _ in 0..frames {
            self.frames += 1;
            let now = ticks(self.frames);
            self.server.receive(&mut self.net);
            self.server.update(now);
            self.server.send(&mut self.net);
            self.events.extend(std::iter::from_fn(|| self.server.poll_event()));
            self.honest.receive(&mut self.honest_net);
            self.honest.update(now, input, &mut Vec::new());
            self.honest.send(&mut self.honest_net);
            while self.honest.poll_event().is_some() {}
            self.heard = std::iter::from_fn(|| self.rogue.poll()).filter_map(received).collect();
        }
    }

    pub fn next_tick(&self) -> u64 {
        self.server.tick().get() + 1
    }

    /// The rogue's next command, for its own actor and the next tick.
    pub fn order(&mut self, action: Action) -> Order {
        self.orders += 1;
        Order {
            number: self.orders,
            stamp: self.next_tick(),
            lag: 0,
            actor: self.rogue_actor,
            grant: None,
            action,
            base: None,
            awaits: None,
        }
    }

    pub fn say(&mut self, report: Report) {
        self.rogue.send(ONLY, Channel::Datagram, &bytes(&Report { packet: self.frames + 1, ..report }));
    }

    /// Sends one command, runs a frame, and returns the server's verdict.
    pub fn attempt(&mut self, order: Order) -> Option<Result<(), Refusal>> {
        self.events.clear();
        self.say(Report { commands: vec![order], ..Report::default() });
        self.run(1, 0.0);
        self.events.iter().find_map(|event| match event {
            ServerEvent::Verdict { verdict, .. } => Some(verdict.rejection().copied().map_or(Ok(()), Err)),
            _ => None,
        })
    }

    pub fn rogue_dropped(&self) -> Option<&precast::Disconnect> {
        self.events.iter().find_map(|event| match event {
            ServerEvent::Disconnected(player, reason) if *player == self.rogue_player => Some(reason),
            _ => None,
        })
    }

    /// Checks that the honest client can still move and is never corrected for it.
    pub fn assert_honest_plays_on(&mut self) {
        let x = |rig: &Self| rig.server.actor(rig.honest_actor).unwrap().body().at[0];
        self.run(5, 0.0);
        let before = x(self);
        self.run(10, 1.0);
        self.run(5, 0.0);
        assert_eq!(x(self) - before, 10.0);
        assert_eq!(self.honest.stats().corrections, 0);
    }
}

pub fn received(event: NetEvent) -> Option<Vec<u8>> {
    match event {
        NetEvent::Received(_, _, bytes) => Some(bytes),
        _ => None,
    }
}
