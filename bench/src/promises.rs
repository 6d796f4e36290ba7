//! A search for broken promises, in random matches on every core.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use precast_playground::{Breach, Script, Totals};

use crate::measure::{Figure, figure};

/// Shrinking one takes about a hundred matches, so the rest are only listed.
const FAILURES_SHRUNK: usize = 3;

#[derive(Default)]
struct Findings {
    totals: Totals,
    /// The seed of each match that broke a promise, and the first that it broke.
    failures: Vec<(u64, Breach)>,
}

/// Plays the matches whose seeds count up from `seed`.
pub fn run(seed: u64, matches: u64) -> Vec<Figure> {
    let next = AtomicU64::new(0);
    let findings = Mutex::new(Findings::default());
    let search = || {
        while let Some(number) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|number| *number < matches) {
            let seed = seed.wrapping_add(number);
            let outcome = Script::random(seed).play();
            let mut findings = findings.lock().expect("no match panics with the lock");
            findings.totals += outcome.totals;
            if let Some(breach) = outcome.breaches.into_iter().next() {
                eprintln!("--seed {seed} --matches 1 breaks {:?} {}", breach.0, breach.1);
                findings.failures.push((seed, breach));
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(search);
        }
    });

    let Findings { totals, mut failures } = findings.into_inner().expect("no match panics with the lock");
    failures.sort();
    for (seed, (promise, _)) in failures.iter().take(FAILURES_SHRUNK) {
        let script = Script::random(*seed).shrink(*promise);
        let breach = script.play().breaches.into_iter().find(|breach| breach.0 == *promise);
        eprintln!("\n{script}breaks {promise:?} {}", breach.map(|breach| breach.1).unwrap_or_default());
    }
    vec![
        figure("matches", matches as f64),
        figure("broken_promises", failures.len() as f64).at_most(0.0),
        figure("keys_confirmed", totals.confirmed as f64),
        figure("keys_rejected", totals.rejected as f64),
        figure("cues_cancelled", totals.cancelled_cues as f64),
        figure("shots_judged", totals.shots as f64),
        figure("shots_at_displaced", totals.displaced_shots as f64),
        figure("random_steps_pressed", totals.improvised as f64),
        figure("steps_reloaded", totals.revisions as f64),
        figure("matches_compared_with_rust", totals.compared_with_rust as f64),
        figure("panics_contained", totals.panics as f64),
        figure("servers_slowed", totals.overloads as f64),
        figure("smaller_sides_overruled", totals.sides_overruled as f64),
        figure("splits_not_judged", totals.sides_broken as f64),
        figure("joins_tried_again", totals.failed_joins as f64),
    ]
}
