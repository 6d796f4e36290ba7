//! A server that cannot keep up, a link that is too thin and a flood of despawns, on virtual time.

use std::time::Duration;

use precast_playground::strain::{Onset, ServerLoop, despawn_flood, overload, thin_link};

use crate::measure::{Figure, figure};

fn most(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::MIN, f64::max)
}

fn least(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::MAX, f64::min)
}

pub fn run(seed: u64) -> Vec<Figure> {
    let length = Duration::from_secs(1) / 60;
    let mut overloads = Vec::new();
    for cost in [1.05, 1.25, 1.5, 2.0] {
        for (unevenness, shortest_frame) in [(0.0, None), (0.3, None), (0.3, Some(length))] {
            let costly = ServerLoop { tick: length.mul_f64(cost), unevenness, shortest_frame, ..ServerLoop::default() };
            overloads.push((cost, overload(seed, costly)));
        }
    }
    let thin = [10_000, 7000].map(|rate| [Onset::Joining, Onset::MidMatch].map(|onset| thin_link(seed, rate, onset)));
    let thin = thin.as_flattened();
    let floods = [0, 400].map(|movers| despawn_flood(seed, 64_000, movers));
    let cleared = floods.iter().map(|flood| flood.cleared_after.map_or(f64::MAX, |after| after.as_secs_f64()));
    vec![
        figure("overloaded_refusals", overloads.iter().map(|(_, it)| it.refusals as f64).sum()).at_most(0.0),
        figure("overloaded_updates_per_tick", least(overloads.iter().map(|(_, it)| it.updates_per_tick))).at_least(0.9),
        figure("thin_link_recovery_s", most(thin.iter().map(|it| it.recovery.as_secs_f64()))).at_most(3.0),
        figure("worst_budget_ratio", most(floods.iter().map(|it| it.worst_budget_ratio))).at_most(1.25),
        figure("overloaded_speed_used", least(overloads.iter().map(|(cost, it)| it.speed * cost))),
        figure("overloaded_longest_lead", most(overloads.iter().map(|(_, it)| it.longest_lead as f64))),
        figure("thin_link_used", least(thin.iter().map(|it| it.used))),
        figure("flood_kilobytes", floods[0].bytes as f64 / 1000.0),
        figure("flood_cleared_s", most(cleared)),
    ]
}
