//! Peer mode against ggrs, and its spectators, memory and long rollbacks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use precast::peer::{Context, Peer, PeerConfig, PeerEvent, PeerPhase, Simulation};
use precast::testkit::{Link, Socket, Switchboard};
use precast::{PlayerId, Rng, TickRate};

use crate::brawler::{Brawler, Pad, brawling, three_changes_a_second};
use crate::ggrs_peers;
use crate::measure::{Figure, Heap, figure};

/// Ticks each way.
pub const DELAY: u64 = 6;
const PEERS: usize = 4;
const MINUTE: usize = 3600;

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub packets: u64,
    pub bytes: u64,
    pub rollbacks: u64,
}

/// The brawler, with its steps counted from outside.
struct Counted(Brawler, Arc<AtomicU64>);

impl Simulation for Counted {
    type Intent = Pad;
    type State = <Brawler as Simulation>::State;

    fn step(&self, state: &mut Self::State, cx: &mut Context<Pad>) {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.step(state, cx);
    }
}

/// Peers who are all linked to one another. The first `players` play, and the rest watch.
struct Room {
    net: Switchboard,
    peers: Vec<(Socket, Peer<Counted>)>,
    players: usize,
    frames: u64,
}

impl Room {
    fn new(game: Brawler, [players, spectators]: [usize; 2], link: &Link, config: &PeerConfig, seed: u64) -> Self {
        let mut room = Self { net: Switchboard::new(seed), peers: Vec::new(), players, frames: 0 };
        for me in (0..(players + spectators) as u64).map(PlayerId::new) {
            let (socket, game, config) = (room.net.socket(), Counted(game, Arc::default()), config.clone().seed(seed));
            room.peers.iter().for_each(|other| _ = room.net.connect(socket, other.0, link.clone()));
            let first = me.get() == 0;
            let peer =
                if first { Peer::found(game, Default::default(), me, config) } else { Peer::join(game, me, config) };
            room.peers.push((socket, peer));
        }
        (0..900).for_each(|_| room.step(|_| Pad::default()));
        let is_in = |peer: &Peer<_>| matches!(peer.phase(), PeerPhase::Playing | PeerPhase::Watching);
        assert!(room.peers.iter().all(|(_, peer)| is_in(peer) && peer.players().count() == players));
        room
    }

    fn step(&mut self, pad: impl Fn(usize) -> Pad) {
        self.frames += 1;
        let now = TickRate::hz(60).duration(self.frames);
        self.net.advance(now);
        for (seat, (socket, peer)) in self.peers.iter_mut().enumerate() {
            peer.receive(&mut self.net.transport(*socket));
            peer.update(now, (seat < self.players).then(|| pad(seat)));
            peer.send(&mut self.net.transport(*socket));
            while let Some(event) = peer.poll_event() {
                assert!(matches!(event, PeerEvent::Connected(..) | PeerEvent::Joined { .. }), "{event:?}");
            }
        }
    }

    fn play(&mut self, scripts: &[Vec<Pad>]) -> Totals {
        let totals = |room: &Self| {
            let stats = room.peers.iter().map(|(_, peer)| peer.stats());
            stats.fold([0; 3], |sum, it| [sum[0] + it.messages_sent, sum[1] + it.bytes_sent, sum[2] + it.rollbacks])
        };
        let before = totals(self);
        (0..scripts[0].len()).for_each(|frame| self.step(|seat| scripts[seat][frame]));
        let [packets, bytes, rollbacks] = std::array::from_fn(|index| totals(self)[index] - before[index]);
        Totals { packets, bytes, rollbacks }
    }
}

fn link() -> Link {
    Link::ping(2 * DELAY as u32 * 1000 / 60)
}

fn scripts(hands: fn(&mut Rng, usize) -> Vec<Pad>, rng: &mut Rng, ticks: usize) -> Vec<Vec<Pad>> {
    (0..PEERS).map(|_| hands(rng, ticks)).collect()
}

/// The messages that each spectator sends and receives in a second.
fn spectator_messages(spectators: usize, seed: u64) -> f64 {
    let mut room = Room::new(Brawler::Asking, [1, spectators], &link(), &PeerConfig::default(), seed);
    let count = |room: &Room| -> u64 {
        room.peers[1..].iter().map(|(_, peer)| peer.stats()).map(|it| it.messages_sent + it.messages_received).sum()
    };
    let before = count(&room);
    room.play(&scripts(three_changes_a_second, &mut Rng::seeded(seed), 1200));
    (count(&room) - before) as f64 / spectators as f64 / 20.0
}

/// The mean heap of minute 30, over that of minute 5.
fn memory_growth(seed: u64) -> f64 {
    const SECOND: usize = MINUTE / 60;
    let mut rng = Rng::seeded(seed);
    let lossy = link().jitter(20).loss(0.05);
    let (mut heap, mut room) =
        Heap::of(|| Room::new(Brawler::Asking, [PEERS, 1], &lossy, &PeerConfig::default(), seed));

    let mut play_minute = |_| {
        let scripts = scripts(brawling, &mut rng, MINUTE);
        heap.mean_over_minute(|second| {
            (second * SECOND..(second + 1) * SECOND).for_each(|frame| room.step(|seat| scripts[seat][frame]));
        })
    };
    let minutes: [f64; 30] = std::array::from_fn(&mut play_minute);
    minutes[29] / minutes[4]
}

/// One change comes 120 ticks late. Returns the frames that froze or broke the budget, and those that it took.
fn long_rollback(seed: u64) -> [f64; 2] {
    let config = PeerConfig::default().budget(8).acceptance(Duration::from_secs(3)).timeout(Duration::from_secs(6));
    let mut room = Room::new(Brawler::Reading, [2, 0], &link(), &config, seed);
    let (before, [a, b]) = (room.peers[0].1.stats(), [room.peers[0].0, room.peers[1].0]);
    room.net.set_link(b, a, Link::ping(4000));
    let (mut frozen, mut spread) = (0.0, 0.0);
    for _ in 0..200 {
        let (tick, _) = (room.peers[0].1.tick(), room.peers[0].1.simulation().1.swap(0, Ordering::Relaxed));
        room.step(|seat| [seat as u8; 4]);
        let peer = &room.peers[0].1;
        frozen += f64::from(peer.tick() <= tick || peer.simulation().1.load(Ordering::Relaxed) > 8);
        spread += f64::from(peer.stats().rolling_back);
    }
    let after = room.peers[0].1.stats();
    assert!(after.rollbacks == before.rollbacks + 1 && after.ticks_replayed >= before.ticks_replayed + 120);
    [frozen, spread]
}

pub fn run(seed: u64) -> Vec<Figure> {
    let (mut rng, seconds) = (Rng::seeded(seed), 30);
    let ours = |game, scripts| Room::new(game, [PEERS, 0], &link(), &PeerConfig::default(), seed).play(scripts);
    let (sparse, brawl) =
        (scripts(three_changes_a_second, &mut rng, 60 * seconds), scripts(brawling, &mut rng, 5 * MINUTE));
    let (worst, their_worst) = (ours(Brawler::Reading, &sparse), ggrs_peers::play(&sparse, true));
    let (best, their_best) = (ours(Brawler::Asking, &brawl), ggrs_peers::play(&brawl, false));
    let (ratio, each_second) =
        (|a: u64, b: u64| a as f64 / b as f64, |total: u64| total as f64 / (PEERS * seconds) as f64);
    let ([few, many], [frozen, spread]) = ([10, 100].map(|count| spectator_messages(count, seed)), long_rollback(seed));
    vec![
        figure("bytes_over_ggrs", ratio(worst.bytes, their_worst.bytes)).at_most(0.2),
        figure("packets_over_ggrs", ratio(worst.packets, their_worst.packets)).at_most(0.5),
        figure("worst_rollbacks_over_ggrs", ratio(worst.rollbacks, their_worst.rollbacks)).at_most(1.0),
        figure("rollbacks_over_ggrs", ratio(best.rollbacks, their_best.rollbacks)).at_most(0.2),
        figure("spectator_traffic_ratio", many / few).at_most(1.5),
        figure("memory_growth", memory_growth(seed)).at_most(1.05),
        figure("frozen_frames", frozen).at_most(0.0),
        figure(
            "raw_aim_rollbacks_over_ggrs",
            ratio(ours(Brawler::AskingForAim, &brawl).rollbacks, their_best.rollbacks),
        ),
        figure("bytes_per_second", each_second(worst.bytes)),
        figure("ggrs_bytes_per_second", each_second(their_worst.bytes)),
        figure("packets_per_second", each_second(worst.packets)),
        figure("ggrs_packets_per_second", each_second(their_worst.packets)),
        figure("worst_rollbacks_per_minute", 60.0 * each_second(worst.rollbacks)),
        figure("brawler_rollbacks_per_minute", ratio(best.rollbacks, 5 * PEERS as u64)),
        figure("ggrs_brawler_rollbacks_per_minute", ratio(their_best.rollbacks, 5 * PEERS as u64)),
        figure("brawler_bytes_per_second", ratio(best.bytes, 300 * PEERS as u64)),
        figure("spectator_messages_per_second", many),
        figure("long_rollback_frames", spread),
    ]
}
