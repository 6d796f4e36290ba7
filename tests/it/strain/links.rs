//! Links that are thin or dead one way, and clocks that are set back.

use precast::peer::PeerConfig;
use precast::testkit::{Socket, Switchboard};
use precast::{ListenServer, Mesh, Phase};
use precast_playground::strain::{Onset, despawn_flood, thin_link};

use super::*;

#[test]
fn on_a_thin_link_with_a_deep_queue_a_match_is_playable_within_three_seconds_and_uses_most_of_the_link() {
    for (rate, onset) in
        [(10_000, Onset::Joining), (7000, Onset::Joining), (10_000, Onset::MidMatch), (7000, Onset::MidMatch)]
    {
        let found = thin_link(1, rate, onset);
        assert!(found.recovery <= secs(3.0) && found.used > 0.75, "{rate}, {onset:?}: {found:?}");
    }
}

#[test]
fn twenty_thousand_despawns_stay_within_the_budget_and_drop_no_one_on_a_thin_link() {
    let found = despawn_flood(1, 64_000, 0);
    assert!(found.bytes < 64_000 && found.cleared_after.is_some_and(|after| after < secs(1.5)), "{found:?}");
    assert!(despawn_flood(1, 7000, 0).cleared_after.is_some());
}

#[test]
fn a_longer_route_is_not_taken_for_a_full_link_for_long() {
    let mut game = Match::new(swarm::swarm().build(swarm::Swarm).unwrap());
    for seed in 0..200 {
        game.server_mut().spawn(swarm::noisy(0.0, seed));
    }
    let me = game.join(Link::ping(50), Spawn::default());
    game.run(120);
    game.set_link(me, Link::ping(400));
    game.run(300);
    let sent = |game: &Match<_>| game.server().stats(game.player(me)).unwrap().bytes_sent;
    let before = sent(&game);
    game.run(120);
    assert!(sent(&game) - before > 100_000, "{}", sent(&game) - before);
}

/// A server and a walking client, each with a clock of its own.
struct Pair {
    net: Switchboard,
    sockets: [Socket; 2],
    server: Server<Arena>,
    client: Client<Arena>,
    tap: AbilityId,
    frames: u64,
    /// What the server's clock and the client's are ahead of the network's.
    offsets: [Duration; 2],
    events: Vec<Event>,
}

impl Pair {
    fn new() -> Self {
        let (mut rules, a) = arena();
        let tap = rules.ability("Tap", nothing());
        let rules = rules.build(a).unwrap();
        let mut net = Switchboard::new(1);
        let sockets = [net.socket(), net.socket()];
        net.connect(sockets[0], sockets[1], Link::ping(100));
        let (server, client) =
            (Server::new(rules.clone(), ServerConfig::default()), Client::new(rules, ClientConfig::default()));
        let mut pair =
            Self { net, sockets, server, client, tap, frames: 0, offsets: [secs(100.0); 2], events: Vec::new() };
        pair.run(120);
        pair.events.clear();
        pair
    }

    fn run(&mut self, frames: u64) {
        for _ in 0..frames {
            self.frames += 1;
            let now = ticks(self.frames);
            self.net.advance(now);
            self.server.receive(&mut self.net.transport(self.sockets[0]));
            self.server.update(now + self.offsets[0]);
            self.server.send(&mut self.net.transport(self.sockets[0]));
            while let Some(event) = self.server.poll_event() {
                if let ServerEvent::Joined(player) = event {
                    self.server.spawn(at(0.0).grant(self.tap).controlled_by(player));
                }
            }
            self.client.receive(&mut self.net.transport(self.sockets[1]));
            self.client.update(now + self.offsets[1], 1.0, &mut Vec::new());
            self.client.send(&mut self.net.transport(self.sockets[1]));
            self.events.extend(std::iter::from_fn(|| self.client.poll_event()));
        }
    }

    fn drawn_x(&self) -> f32 {
        self.client.scene().next().unwrap().body().at[0]
    }
}

#[test]
fn a_client_whose_uplink_is_dead_says_that_it_is_stalled_and_losing_packets_and_is_not_corrected_meanwhile() {
    let mut pair = Pair::new();
    let [server, client] = pair.sockets;
    pair.net.set_link(client, server, Link::ping(100).loss(1.0));
    pair.run(100);
    assert_eq!(
        (pair.client.phase(), pair.client.activate(pair.tap, ())),
        (Phase::Stalled, Err(Refusal::NotPredicting))
    );
    pair.run(20);
    let corrections = pair.client.stats().corrections;
    pair.run(360);
    assert!(
        pair.client.stats().loss > 0.99 && pair.client.stats().corrections == corrections,
        "{:?}",
        pair.client.stats()
    );

    pair.net.set_link(client, server, Link::ping(100));
    pair.run(15);
    let key = pair.client.activate(pair.tap, ()).unwrap();
    pair.run(30);
    assert!(
        pair.events.iter().any(|event| matches!(event, Event::Verdict(it) if it.key() == key && it.is_confirmed()))
    );
    pair.events.retain(|event| matches!(event, Event::Stalled | Event::Resumed));
    assert_eq!(pair.events, [Event::Stalled, Event::Resumed]);
}

#[test]
fn a_client_or_a_server_whose_clock_is_set_back_plays_on() {
    for side in [0, 1] {
        let mut pair = Pair::new();
        let (before, corrections) = (pair.drawn_x(), pair.client.stats().corrections);
        pair.offsets[side] -= secs(30.0);
        pair.run(60);
        assert!((57.0..=61.0).contains(&(pair.drawn_x() - before)), "{side}: {}", pair.drawn_x() - before);
        assert_eq!((pair.client.phase(), pair.client.stats().corrections), (Phase::Predicting, corrections));
    }
}

#[test]
fn a_host_or_a_peer_whose_clock_is_set_back_plays_on_and_one_whose_clock_wobbles_gains_no_time() {
    let set_back = |frame: u64| ticks(frame) + if frame < 60 { secs(30.0) } else { Duration::ZERO };
    let wobbling = |frame: u64| ticks(if frame % 4 == 2 { frame - 2 } else { frame });
    for time in [&set_back as &dyn Fn(u64) -> Duration, &wobbling] {
        let (rules, _) = precast_playground::rules();
        let mut host = ListenServer::offline(rules.clone(), ServerConfig::default());
        let mut mesh = Mesh::found(rules, PlayerId::new(1), PeerConfig::default());
        for frame in 0..=120 {
            host.update(time(frame), Default::default(), &mut Vec::new());
            mesh.update(time(frame), Some(Default::default()), &mut Vec::new());
        }
        assert!([host.server().tick(), mesh.tick()].iter().all(|tick| (118..=120).contains(&tick.get())));
    }
}
