//! Peers on a switchboard, at 50 ticks a second so that a tick is a whole 20 ms.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use precast::peer::{DesyncCause, Peer, PeerConfig, PeerEvent, PeerPhase};
use precast::testkit::{Link, Socket, Switchboard};
use precast::transport::{Channel, ConnectionId, Transport};
use precast::{Disconnect, PlayerId, TickRate};

use super::tug::{Hands, Plant, Puller, Rope, Tug};

/// The default windows and timeout, in ticks.
pub const ACCEPTANCE: u64 = 25;
pub const GRACE: u64 = 75;
pub const TIMEOUT: u64 = 150;
pub const TICK: Duration = Duration::from_millis(20);

pub const A: usize = 0;
pub const B: usize = 1;
pub const C: usize = 2;
pub const D: usize = 3;

pub fn id(seat: usize) -> PlayerId {
    PlayerId::new(seat as u64 + 1)
}

/// A link that takes this many ticks each way.
pub fn delay(ticks: u64) -> Link {
    Link::ping(40 * ticks as u32)
}

pub fn dead() -> Link {
    delay(1).loss(1.0)
}

pub fn on_both(scenario: impl Fn(&mut Party)) {
    scenario(&mut Party::new(Switchboard::new(1)));
    scenario(&mut Party::new(Switchboard::over_quic(1).unwrap()));
}

pub struct Seat {
    pub peer: Peer<Tug>,
    pub intent: Option<Hands>,
    pub frozen: bool,
    /// Its own clock, and how far that moves on each frame.
    pub now: Duration,
    pub pace: Duration,
    pub events: Vec<PeerEvent>,
    pub finals: BTreeMap<u64, Rope>,
    socket: Socket,
}

pub struct Party {
    pub seats: Vec<Seat>,
    /// What the next peer is made with.
    pub config: PeerConfig,
    pub plant: Plant,
    pub start: Rope,
    net: Switchboard,
    connections: BTreeMap<(usize, usize), ConnectionId>,
    frames: u32,
}

impl Party {
    pub fn new(net: Switchboard) -> Self {
        let (config, connections) = (PeerConfig::default().rate(TickRate::hz(50)).seed(7), BTreeMap::new());
        Self { seats: Vec::new(), config, plant: Plant::Nothing, start: Rope::default(), net, connections, frames: 0 }
    }

    pub fn configure(&mut self, change: impl FnOnce(PeerConfig) -> PeerConfig) {
        self.config = change(self.config.clone());
    }

    pub fn seat(&mut self, me: PlayerId, founds: bool, intent: Option<Hands>) -> usize {
        let (tug, config) = (Tug { plant: std::mem::take(&mut self.plant), ..Tug::default() }, self.config.clone());
        let peer = if founds { Peer::found(tug, self.start.clone(), me, config) } else { Peer::join(tug, me, config) };
        let (socket, events, finals) = (self.net.socket(), Vec::new(), BTreeMap::new());
        self.seats.push(Seat { peer, intent, frozen: false, now: Duration::ZERO, pace: TICK, events, finals, socket });
        self.seats.len() - 1
    }

    pub fn connect(&mut self, a: usize, b: usize, link: Link) {
        let connection = self.net.connect(self.seats[a].socket, self.seats[b].socket, link);
        self.connections.extend([((a, b), connection), ((b, a), connection)]);
    }

    /// Adds a peer with links to `to`, and runs nothing. The first founds the game.
    pub fn add(&mut self, intent: Option<Hands>, to: impl IntoIterator<Item = usize>, link: Link) -> usize {
        let seat = self.seat(id(self.seats.len()), self.seats.is_empty(), intent);
        to.into_iter().for_each(|other| self.connect(seat, other, link.clone()));
        seat
    }

    /// Adds players one by one, each linked to all, and runs until their joins are final.
    pub fn players(&mut self, count: usize, link: Link) {
        for _ in 0..count {
            let seat = self.add(Some(Hands::default()), 0..self.seats.len(), link.clone());
            self.until(|party| party[seat].peer.phase() == PeerPhase::Playing);
        }
        self.run(GRACE + 20);
    }

    pub fn spectator(&mut self, to: impl IntoIterator<Item = usize>) -> usize {
        let seat = self.add(None, to, delay(2));
        self.until(|party| party[seat].peer.phase() == PeerPhase::Watching);
        seat
    }

    pub fn one_way(&mut self, from: usize, to: usize, link: Link) {
        self.net.set_link(self.seats[from].socket, self.seats[to].socket, link);
    }

    /// Sets both ways of every link between the two sides.
    pub fn between(&mut self, left: &[usize], right: &[usize], link: Link) {
        for (&a, &b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            self.one_way(a, b, link.clone());
            self.one_way(b, a, link.clone());
        }
    }

    pub fn inject(&mut self, from: usize, to: usize, channel: Channel, bytes: &[u8]) {
        self.net.transport(self.seats[from].socket).send(self.connections[&(from, to)], channel, bytes);
    }

    pub fn hang_up(&mut self, from: usize, to: usize) {
        self.net.transport(self.seats[from].socket).close(self.connections[&(from, to)]);
    }

    pub fn step(&mut self) {
        self.frames += 1;
        self.net.advance(TICK * self.frames);
        for seat in &mut self.seats {
            if !seat.frozen {
                seat.peer.receive(&mut self.net.transport(seat.socket));
                seat.peer.update(seat.now, seat.intent.clone());
                seat.peer.send(&mut self.net.transport(seat.socket));
                seat.events.extend(std::iter::from_fn(|| seat.peer.poll_event()));
                seat.finals
                    .extend(seat.peer.confirmed_state().map(|state| (seat.peer.confirmed_tick().get(), state.clone())));
                while seat.finals.len() > 200 && seat.finals.pop_first().is_some() {}
            }
            seat.now += seat.pace;
        }
    }

    pub fn run(&mut self, frames: u64) {
        (0..frames).for_each(|_| self.step());
    }

    /// Returns the frames that it took.
    #[track_caller]
    pub fn until(&mut self, done: impl Fn(&Self) -> bool) -> u64 {
        for frames in 0..1500 {
            if done(self) {
                return frames;
            }
            self.step();
        }
        panic!("it never happened: {:#?}", self.seats.iter().map(|it| (&it.peer, &it.events)).collect::<Vec<_>>());
    }

    /// Gives a player an intent and runs one frame. Returns the tick that it counts from.
    pub fn intend(&mut self, seat: usize, intent: Hands) -> u64 {
        self[seat].intent = Some(intent);
        self.step();
        self[seat].tick()
    }

    /// Runs until all so far is final, and checks that those who still run have the same final state.
    #[track_caller]
    pub fn converge(&mut self) -> Rope {
        self.run(GRACE + 30);
        let live = self.seats.iter().filter(|seat| !seat.frozen && seat.peer.phase() != PeerPhase::Left);
        let live: Vec<_> = live.filter(|seat| seat.peer.phase() != PeerPhase::Joining).collect();
        let shared = |tick: &&u64| live.iter().all(|seat| seat.finals.contains_key(tick));
        let tick = live[0].finals.keys().rev().take(30).find(shared).expect("the peers share a recent final tick");
        for seat in &live {
            assert_eq!(seat.finals[tick], live[0].finals[tick], "{:?} at {tick}: {:#?}", seat.peer, seat.events);
        }
        live[0].finals[tick].clone()
    }

    /// Like `converge`, and no one may have needed another's state for it.
    #[track_caller]
    pub fn agree(&mut self) -> Rope {
        let rope = self.converge();
        self.seats.iter().for_each(|seat| assert_eq!((seat.desyncs(), seat.recoveries()), (vec![], vec![])));
        rope
    }
}

impl Seat {
    pub fn tick(&self) -> u64 {
        self.peer.tick().get()
    }

    pub fn rope(&self) -> &Rope {
        self.peer.state().expect("it has a state")
    }

    pub fn sees(&self, seat: usize) -> &Puller {
        &self.rope().pullers[&id(seat)]
    }

    pub fn players(&self) -> Vec<usize> {
        self.peer.players().map(|player| player.get() as usize - 1).collect()
    }

    fn pick<T>(&self, pick: impl Fn(&PeerEvent) -> Option<T>) -> Vec<T> {
        self.events.iter().filter_map(pick).collect()
    }

    pub fn desyncs(&self) -> Vec<(u64, PlayerId, DesyncCause)> {
        self.pick(|event| match event {
            PeerEvent::Desync { tick, with, cause, .. } => Some((tick.get(), *with, *cause)),
            _ => None,
        })
    }

    pub fn recoveries(&self) -> Vec<PlayerId> {
        self.pick(|event| if let PeerEvent::Recovered { from, .. } = event { Some(*from) } else { None })
    }

    pub fn endings(&self) -> Vec<Disconnect> {
        self.pick(|event| if let PeerEvent::Disconnected(_, reason) = event { Some(reason.clone()) } else { None })
    }
}

impl Index<usize> for Party {
    type Output = Seat;

    fn index(&self, seat: usize) -> &Seat {
        &self.seats[seat]
    }
}

impl IndexMut<usize> for Party {
    fn index_mut(&mut self, seat: usize) -> &mut Seat {
        &mut self.seats[seat]
    }
}
