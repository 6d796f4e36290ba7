//! The link simulator.

use precast::transport::{Channel, Memory, Simulated, Transport};

use crate::support::wire::{ONLY, received};
use crate::support::*;

/// Sends a numbered message on each of 5,000 milliseconds. Returns each arrival's number and delay.
fn arrivals(link: Link, channel: Channel, seed: u64) -> Vec<(u64, u64)> {
    let (near, mut far) = (Memory::new(), Memory::new());
    near.connect(&far);
    let (mut near, mut arrived) = (Simulated::new(near, link, seed), Vec::new());
    for now in 0..8000u64 {
        near.advance(Duration::from_millis(now));
        if now < 5000 {
            near.send(ONLY, channel, &now.to_le_bytes());
        }
        let numbers = std::iter::from_fn(|| far.poll())
            .filter_map(received)
            .map(|bytes| u64::from_le_bytes(bytes.try_into().unwrap()));
        arrived.extend(numbers.map(|number| (number, now - number)));
    }
    arrived
}

#[test]
fn delay_and_jitter_stay_within_what_was_asked_for() {
    let delays: Vec<_> =
        arrivals(Link::ping(200).jitter(20), Channel::Datagram, 0).iter().map(|arrival| arrival.1).collect();
    assert!(matches!((delays.len(), delays.iter().min(), delays.iter().max()), (5000, Some(80..=81), Some(120))));
}

#[test]
fn bursts_lose_the_same_share_in_longer_runs() {
    let shape = |link| {
        let arrived = arrivals(link, Channel::Datagram, 3);
        let (lost, runs) = (5000 - arrived.len(), arrived.windows(2).filter(|pair| pair[1].0 > pair[0].0 + 1).count());
        assert!((800..1200).contains(&lost), "{lost}");
        lost as f32 / runs as f32
    };
    assert!(shape(Link::ping(20).loss(0.2)) < 1.5);
    assert!((4.0..6.0).contains(&shape(Link::ping(20).loss(0.2).bursts(5.0))));
}

#[test]
fn datagrams_are_duplicated_reordered_and_lost_in_an_outage() {
    assert!((5400..5600).contains(&arrivals(Link::ping(20).duplication(0.1), Channel::Datagram, 0).len()));
    assert!(!arrivals(Link::ping(20).reordering(0.1), Channel::Datagram, 0).is_sorted());
    assert_eq!(arrivals(Link::ping(20).outage(secs(1.0)..secs(2.0)), Channel::Datagram, 0).len(), 4000);
}

#[test]
fn reliable_messages_arrive_once_and_in_order_whatever_the_link_does() {
    let link = Link::ping(100).jitter(30).loss(0.2).duplication(0.3).reordering(0.3).outage(secs(1.0)..secs(2.0));
    assert!(arrivals(link, Channel::Reliable, 0).iter().map(|arrival| arrival.0).eq(0..5000));
}

#[test]
fn the_same_seed_gives_the_same_faults() {
    let run = |seed| arrivals(Link::ping(50).jitter(10).loss(0.1), Channel::Datagram, seed);
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn the_players_of_two_transports_share_one_match() {
    let rules = arena().0.build(arena().1).unwrap();
    let doors = [Memory::new(), Memory::new()];
    let mut players = doors.each_ref().map(|door| {
        let end = Memory::new();
        end.connect(door);
        (Client::new(rules.clone(), ClientConfig::default()), end)
    });
    let [first, second] = doors;
    let mut both = precast::transport::Both::new(first, second);
    let mut server = Server::new(rules, ServerConfig::default());
    for frame in 0..30 {
        if frame == 20 {
            server.kick(players[1].0.player().unwrap(), "to see which goes");
        }
        server.receive(&mut both);
        server.update(ticks(frame));
        server.send(&mut both);
        for (client, end) in &mut players {
            client.receive(end);
            client.update(ticks(frame), 0.0, &mut Vec::new());
            client.send(end);
        }
    }
    assert_eq!(players.map(|(client, _)| client.phase()), [precast::Phase::Predicting, precast::Phase::Disconnected]);
}
