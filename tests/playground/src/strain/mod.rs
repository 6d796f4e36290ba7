//! A match under strain: a server that cannot keep up, a link that is too thin, and a flood of despawns. The tests and
//! the benchmark `strain` share these.

mod rig;

use precast::prelude::*;
use precast::testkit::Link;

use self::rig::Rig;
pub use self::rig::ServerLoop;

const PING: u32 = 100;
/// The default budget, in bytes a second.
const BUDGET: f64 = 64_000.0;
/// A press is slow if its verdict takes longer than this, which is a round trip and 400 ms.
const SLOW_VERDICT: Duration = Duration::from_millis(PING as u64 + 400);

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// What a client met while its server's ticks were costly, and after they had become cheap again.
#[derive(Debug)]
pub struct Overload {
    /// Presses that were refused or rejected, from the first costly tick until the server had caught up.
    pub refusals: usize,
    /// The updates for each tick that the server ran. Those that leave at one moment count as one.
    pub updates_per_tick: f64,
    /// The ticks that were run, over those that would be at full speed.
    pub speed: f64,
    /// The longest wait for an update after the first two seconds.
    pub longest_gap: Duration,
    /// The most ticks that the client was ahead after the first three seconds.
    pub longest_lead: u64,
    /// The client's time scale at the end of the costly ticks.
    pub time_scale: f32,
    /// What the server said after the client had joined.
    pub events: Vec<ServerEvent>,
    /// The server's bytes to the client, over its budget in real time.
    pub budget_used: f64,
}

/// Runs 20 s of `costly` among 400 movers, with free ticks before and after.
pub fn overload(seed: u64, costly: ServerLoop) -> Overload {
    let free = ServerLoop { tick: Duration::ZERO, ..costly };
    let mut rig = Rig::new(seed, Link::ping(PING), 400);
    rig.server_loop = free;
    rig.run_for(secs(3));
    rig.server_events.clear();
    rig.frames_with_updates = 0;
    let (start, first_tick, first_bytes) = (rig.now, rig.server.tick(), rig.bytes_sent());

    rig.server_loop = costly;
    rig.run_for(secs(3));
    rig.longest_lead = 0;
    rig.run_for(secs(17));
    let ticks = rig.server.tick().since(first_tick) as f64;
    let gaps = rig.updates.windows(2).filter(|pair| pair[0] > start + secs(2)).map(|pair| pair[1] - pair[0]);
    let mut overload = Overload {
        refusals: 0,
        updates_per_tick: rig.frames_with_updates as f64 / ticks,
        speed: ticks / (20.0 * 60.0),
        longest_gap: gaps.max().unwrap_or(Duration::MAX),
        longest_lead: rig.longest_lead,
        time_scale: rig.client.time_scale(),
        events: Vec::new(),
        budget_used: (rig.bytes_sent() - first_bytes) as f64 / (20.0 * BUDGET),
    };

    rig.server_loop = free;
    rig.run_for(secs(10));
    let end = rig.now;
    rig.run_for(secs(1));
    overload.refusals = rig.presses.iter().filter(|press| press.at < end && press.confirmed_after.is_none()).count();
    overload.events = rig.server_events;
    overload
}

/// When a link becomes thin.
#[derive(Clone, Copy, Debug)]
pub enum Onset {
    /// It is so when the client joins.
    Joining,
    /// After three seconds on a good one.
    MidMatch,
}

/// What a client met on a thin link.
#[derive(Debug)]
pub struct ThinLink {
    /// From then on, each press was confirmed within a round trip and 400 ms.
    pub recovery: Duration,
    /// The share of the link that was used in the last ten seconds.
    pub used: f64,
}

/// Runs 200 movers for 30 s over a link of `bytes_per_second`, which queues five seconds of them.
pub fn thin_link(seed: u64, bytes_per_second: u32, onset: Onset) -> ThinLink {
    let mut rig = Rig::new(seed, Link::ping(PING), 200);
    if let Onset::MidMatch = onset {
        rig.run_for(secs(3));
    }
    rig.set_link(&Link::ping(PING).bandwidth(bytes_per_second).queue(secs(5)));
    let start = rig.now;
    rig.run_for(secs(20));
    let bytes_before = rig.bytes_sent();
    rig.run_for(secs(10));
    let used = (rig.bytes_sent() - bytes_before) as f64 / 10.0 / f64::from(bytes_per_second);
    let end = rig.now;
    rig.run_for(SLOW_VERDICT);

    // It is playable from the press after the last bad one, or from the first that could be made.
    let is_bad = |press: &rig::Press| press.at < end && press.confirmed_after.is_none_or(|wait| wait > SLOW_VERDICT);
    let first_good = rig.presses.iter().rposition(is_bad).map_or(0, |last_bad| last_bad + 1);
    let playable = rig.presses.get(first_good).map_or(end, |press| press.at);
    ThinLink { recovery: playable.saturating_sub(start), used }
}

/// What came of despawning a crowd at once.
#[derive(Debug)]
pub struct Flood {
    /// The most that was sent in any two seconds, over the budget for them.
    pub worst_budget_ratio: f64,
    /// All that was sent in the first three seconds.
    pub bytes: u64,
    /// How long it took until the client held none of them. There is none if it still did after 20 s.
    pub cleared_after: Option<Duration>,
}

/// Despawns 20,000 actors that the client holds, among `movers`, as the link falls to `bytes_per_second`.
pub fn despawn_flood(seed: u64, bytes_per_second: u32, movers: usize) -> Flood {
    const STEP: Duration = Duration::from_millis(100);
    let mut rig = Rig::new(seed, Link::ping(PING), movers);
    let crowd: Vec<_> = (0..20_000).map(|_| rig.server.spawn(Spawn::default())).collect();
    let held = |rig: &Rig| crowd.iter().filter(|id| rig.client.confirmed(**id).is_some()).count();
    while held(&rig) < crowd.len() {
        assert!(rig.now < secs(60), "the client was never sent the whole crowd");
        rig.run_for(secs(1));
    }
    rig.run_for(secs(1));

    rig.set_link(&Link::ping(PING).bandwidth(bytes_per_second));
    for actor in &crowd {
        rig.server.despawn(*actor);
    }
    let start = rig.now;
    let mut totals = vec![rig.bytes_sent()];
    let mut cleared_after = None;
    while rig.now < start + secs(if cleared_after.is_some() { 5 } else { 20 }) {
        rig.run_for(STEP);
        totals.push(rig.bytes_sent());
        cleared_after = cleared_after.or((held(&rig) == 0).then_some(rig.now - start));
    }
    let worst = totals.windows(21).map(|span| span[20].saturating_sub(span[0])).max().unwrap_or(0);
    Flood {
        worst_budget_ratio: worst as f64 / (2.0 * BUDGET),
        bytes: totals[30].saturating_sub(totals[0]),
        cleared_after,
    }
}
