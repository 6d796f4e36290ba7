//! Long play with every ability: on a simulated bad link, or by a hundred bots over real sockets.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use precast::prelude::*;
use precast::testkit::Link;
use precast::transport::quic::{Identity, Quic, Trust};
use precast::{Phase, Rng};
use precast_playground::{Field, Kit, Play, Stick, Weather, rules};

use crate::measure::{Figure, Heap, figure, quantile, time};

const FRAMES_A_SECOND: u64 = 60;

pub fn run(seed: u64) -> Vec<Figure> {
    let weather = Weather::Stormy(Link::ping(200).jitter(20).loss(0.1));
    let (mut heap, mut play) = Heap::of(|| Play::new(seed, 16, &weather, 3));
    let minutes: [f64; 30] = std::array::from_fn(|_| heap.mean_over_minute(|_| play.run(FRAMES_A_SECOND)));
    eprintln!("heap by minute, in MB: {:.0?}", minutes.map(|bytes| bytes / 1e6));
    let breaches = play.finish();
    breaches.iter().take(10).for_each(|breach| eprintln!("{breach:?}"));
    vec![
        figure("broken_promises", breaches.len() as f64).at_most(0.0),
        figure("memory_growth", minutes[29] / minutes[4]).at_most(1.05),
        figure("heap_mb_at_minute_5", minutes[4] / 1e6),
        figure("keys_rejected", play.totals().rejected as f64),
        figure("keys_confirmed", play.totals().confirmed as f64),
    ]
}

/// Each bot tries about one command a second. Returns how many were still playing at the end.
fn bots(mut bots: Vec<(Client<Field>, Quic)>, kit: &Kit, mut rng: Rng, stop: &AtomicBool) -> usize {
    let (start, mut sticks) = (Instant::now(), vec![Stick::default(); bots.len()]);
    while !stop.load(Ordering::Relaxed) {
        let frame = Instant::now();
        for ((client, link), stick) in bots.iter_mut().zip(&mut sticks) {
            if let Some(target) = rng.chance(1.0 / 60.0).then(|| client.actors().nth(rng.below(100) as usize)).flatten()
            {
                let walk = [rng.range(-1.0..1.0), 0.0, rng.range(-1.0..1.0)];
                *stick = Stick { walk, aim: walk, ..Stick::default() };
                let _refused_or_not = client.issue(kit.any_command(&mut rng, target.id(), [*target.body(), walk]));
            }
            client.receive(link);
            client.update(start.elapsed(), *stick, &mut Vec::new());
            client.send(link);
            while client.poll_event().is_some() {}
        }
        std::thread::sleep(Duration::from_millis(16).saturating_sub(frame.elapsed()));
    }
    let playing = bots.iter().filter(|bot| bot.0.phase() == Phase::Predicting).count();
    std::thread::scope(|scope| bots.into_iter().for_each(|bot| _ = scope.spawn(|| drop(bot))));
    playing
}

pub fn over_quic(seed: u64) -> Vec<Figure> {
    let ((rules, kit), identity, stop) =
        (rules(), Identity::self_signed().expect("there is randomness"), AtomicBool::new(false));
    let mut net = Quic::listen(([127, 0, 0, 1], 0).into(), &identity).expect("loopback opens");
    let dial = |_| {
        (
            Client::new(rules.clone(), ClientConfig::default()),
            Quic::connect(net.local_addr(), &Trust::pinned(identity.fingerprint())).expect("loopback opens"),
        )
    };
    let (clients, mut server) = (
        (0..100).map(dial).collect(),
        Server::new(rules.clone(), ServerConfig::default().ticks_per_update(3).seed(seed)),
    );
    let (start, mut ticks, mut verdicts) = (Instant::now(), Vec::new(), 0.0);
    let playing = std::thread::scope(|scope| {
        let bots = scope.spawn(|| bots(clients, &kit, Rng::seeded(seed), &stop));
        while start.elapsed() < Duration::from_secs(60) {
            let took = time(|| {
                server.receive(&mut net);
                server.update(start.elapsed());
                server.send(&mut net);
            });
            ticks.push(took / 1e6);
            while let Some(event) = server.poll_event() {
                match event {
                    ServerEvent::Joined(player) => drop(server.spawn(kit.fighter().controlled_by(player))),
                    ServerEvent::Verdict { .. } => verdicts += 1.0,
                    _ => {}
                }
            }
            std::thread::sleep(server.until_next_tick().saturating_sub(Duration::from_nanos(took as u64)));
        }
        stop.store(true, Ordering::Relaxed);
        bots.join().expect("the bots do not panic")
    });
    vec![
        figure("bots_playing", playing as f64).at_least(100.0),
        figure("tick_ms_median", quantile(&mut ticks, 0.5)),
        figure("tick_ms_p99", quantile(&mut ticks, 0.99)),
        figure("verdicts", verdicts),
    ]
}
