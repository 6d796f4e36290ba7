//! Adds up the time that a server spends on telling its clients of the world, and on taking in their acknowledgements.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

static TOTAL: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// None of the spans is ever inside another.
    static ENTERED: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The nanoseconds since this was last asked.
pub fn spent() -> f64 {
    TOTAL.swap(0, Ordering::Relaxed) as f64
}

pub fn start() {
    tracing::subscriber::set_global_default(Stopwatch).expect("no one else listens");
}

struct Stopwatch;

impl Subscriber for Stopwatch {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        matches!(metadata.name(), "replicate" | "witness" | "acknowledge")
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn enter(&self, _: &Id) {
        ENTERED.set(Some(Instant::now()));
    }

    fn exit(&self, _: &Id) {
        let took = ENTERED.take().expect("spans do not nest").elapsed();
        TOTAL.fetch_add(took.as_nanos() as u64, Ordering::Relaxed);
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}
}
