//! More to send than the budget allows, over real QUIC on loopback.

use std::time::Instant;

use precast::Rng;
use precast::prelude::*;
use precast::transport::quic::{Identity, Quic, Trust};

use super::game::{Body, Stick, rules, standing};

const BUDGET: u32 = 256_000;
/// They turn on every tick, and would take about twice the budget.
const RUNNERS: usize = 4000;
const WARM_UP: Duration = Duration::from_secs(2);
const COUNTED: Duration = Duration::from_secs(5);

/// The share of the budget that reaches the client.
pub fn budget_used(seed: u64) -> f64 {
    let (rules, _) = rules();
    let mut rng = Rng::seeded(seed);
    let identity = Identity::self_signed().expect("there is randomness");
    let mut net = Quic::listen(([127, 0, 0, 1], 0).into(), &identity).expect("loopback opens");
    let mut link = Quic::connect(net.local_addr(), &Trust::pinned(identity.fingerprint())).expect("loopback opens");
    let mut server = Server::new(rules.clone(), ServerConfig::default().ticks_per_update(3).bytes_per_second(BUDGET));
    let mut client = Client::new(rules.clone(), ClientConfig::default());
    let runner = Spawn::new(Body { at: standing(0.0, 0.0), ..Body::default() }).tag(rules.game().fighter);
    let runners: Vec<_> = (0..RUNNERS).map(|_| server.spawn(runner.clone())).collect();

    let start = Instant::now();
    let mut counted_from = None;
    while start.elapsed() < WARM_UP + COUNTED {
        for runner in &runners {
            let [x, z, facing] = [(); 3].map(|()| rng.range(-1.0..1.0));
            server.drive(*runner, Stick { walk: [x, z], facing });
        }
        server.receive(&mut net);
        server.update(start.elapsed());
        server.send(&mut net);
        while server.poll_event().is_some() {}
        client.receive(&mut link);
        client.update(start.elapsed(), Stick::default(), &mut ());
        client.send(&mut link);
        while client.poll_event().is_some() {}
        if start.elapsed() >= WARM_UP {
            counted_from.get_or_insert((Instant::now(), client.stats().bytes_received));
        }
        std::thread::sleep(server.until_next_tick() / 2);
    }
    let (since, before) = counted_from.expect("the warm-up has ended");
    (client.stats().bytes_received - before) as f64 / since.elapsed().as_secs_f64() / f64::from(BUDGET)
}
