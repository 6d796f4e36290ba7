//! A minute of play over QUIC, through a relay on loopback that delays and drops real UDP packets.

use std::collections::{BTreeMap, VecDeque};
use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use precast::Rng;
use precast::prelude::*;
use precast::transport::quic::{Identity, Quic, Trust};
use precast_playground::{Stick, rules};

use crate::measure::{Figure, figure, quantile};

/// Holds each packet for 100 ms, and drops one in twenty, in both directions.
fn relay(socket: &UdpSocket, server: SocketAddr, mut rng: Rng, stop: &AtomicBool) {
    let (mut held, mut client, mut buffer) = (VecDeque::new(), server, [0; 2048]);
    socket.set_nonblocking(true).expect("a socket can be made not to block");
    while !stop.load(Ordering::Relaxed) {
        while let Ok((length, from)) = socket.recv_from(&mut buffer) {
            client = if from == server { client } else { from };
            if !rng.chance(0.05) {
                held.push_back((
                    Instant::now() + Duration::from_millis(100),
                    if from == server { client } else { server },
                    buffer[..length].to_vec(),
                ));
            }
        }
        while let Some((_, to, packet)) = held.pop_front_if(|packet| packet.0 <= Instant::now()) {
            let _lost_like_any_other = socket.send_to(&packet, to);
        }
        std::thread::sleep(Duration::from_micros(500));
    }
}

/// 100 moving actors fill a datagram on every tick, which is the load that a shrinking window would stall.
pub fn run(seed: u64) -> Vec<Figure> {
    let ((rules, kit), identity, stop) =
        (rules(), Identity::self_signed().expect("there is randomness"), AtomicBool::new(false));
    let (mut net, socket) = (
        Quic::listen(([127, 0, 0, 1], 0).into(), &identity).expect("loopback opens"),
        UdpSocket::bind("127.0.0.1:0").expect("loopback opens"),
    );
    let mut link = Quic::connect(socket.local_addr().expect("it is bound"), &Trust::pinned(identity.fingerprint()))
        .expect("loopback opens");
    let (mut server, mut client) =
        (Server::new(rules.clone(), ServerConfig::default().seed(seed)), Client::new(rules, ClientConfig::default()));
    let (mut rng, address, dummy) = (Rng::seeded(seed), net.local_addr(), server.spawn(kit.dummy([0.0; 3])));
    for _ in 0..100 {
        let walker = server.spawn(Spawn::new([rng.range(50.0..90.0); 3]));
        server.drive(walker, Stick { walk: [rng.unit(), 0.0, rng.unit()], ..Stick::default() });
    }
    let (start, mut pressed, mut waits, mut stalls) = (Instant::now(), BTreeMap::new(), Vec::new(), 0.0);
    let (mut newest, mut longest_gap) = ((client.confirmed_tick(), None::<Instant>), Duration::ZERO);
    std::thread::scope(|scope| {
        scope.spawn(|| relay(&socket, address, Rng::seeded(seed), &stop));
        while start.elapsed() < Duration::from_secs(62) {
            server.receive(&mut net);
            server.update(start.elapsed());
            server.send(&mut net);
            while let Some(event) = server.poll_event() {
                if let ServerEvent::Joined(player) = event {
                    server.spawn(kit.fighter().controlled_by(player));
                }
            }
            if let Some(Ok(key)) =
                rng.chance(0.1).then(|| client.issue(kit.any_command(&mut rng, dummy, [[0.0; 3], [1.0; 3]])))
            {
                pressed.insert(key, Instant::now());
            }
            client.receive(&mut link);
            client.update(start.elapsed(), Stick::default(), &mut Vec::new());
            client.send(&mut link);
            while let Some(event) = client.poll_event() {
                match event {
                    Event::Stalled | Event::Disconnected(_) => stalls += 1.0,
                    Event::Verdict(verdict) => {
                        waits.extend(pressed.remove(&verdict.key()).map(|at| at.elapsed().as_secs_f64() * 1e3))
                    }
                    _ => {}
                }
            }
            if client.confirmed_tick() > newest.0 {
                longest_gap = longest_gap.max(newest.1.map_or(Duration::ZERO, |at| at.elapsed()));
                newest = (client.confirmed_tick(), Some(Instant::now()));
            }
            std::thread::sleep(Duration::from_millis(4));
        }
        stop.store(true, Ordering::Relaxed);
    });
    assert!(waits.len() > 100, "only {} presses were answered", waits.len());
    let sixth = waits.len() / 6;
    let (first, last) = (quantile(&mut waits[..sixth], 0.5), quantile(&mut waits[5 * sixth..], 0.5));
    vec![
        figure("stalls", stalls).at_most(0.0),
        figure("input_delay_growth", last / first).at_most(1.1),
        figure("longest_gap_ms", longest_gap.as_secs_f64() * 1e3),
        figure("press_to_verdict_ms", last),
        figure("bytes_per_second", client.stats().bytes_received as f64 / 62.0),
    ]
}
