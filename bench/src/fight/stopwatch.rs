//! Adds up the time spent in some of the library's spans.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

#[derive(Clone, Copy)]
pub enum Span {
    /// All that a server does to tell its clients of the world, and to take in their acknowledgements.
    Replication,
    Replay,
}

static TOTALS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

thread_local! {
    /// None of the spans is ever inside another.
    static ENTERED: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The nanoseconds since this was last asked.
pub fn spent(span: Span) -> f64 {
    TOTALS[span as usize].swap(0, Ordering::Relaxed) as f64
}

pub fn start() {
    tracing::subscriber::set_global_default(Stopwatch).expect("no one else listens");
}

fn span_of(metadata: &Metadata<'_>) -> Option<Span> {
    match metadata.name() {
        "replicate" | "witness" | "acknowledge" => Some(Span::Replication),
        "replay" => Some(Span::Replay),
        _ => None,
    }
}

struct Stopwatch;

impl Subscriber for Stopwatch {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        span_of(metadata).is_some()
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        Id::from_u64(span_of(span.metadata()).expect("it is enabled") as u64 + 1)
    }

    fn enter(&self, _: &Id) {
        ENTERED.set(Some(Instant::now()));
    }

    fn exit(&self, span: &Id) {
        let took = ENTERED.take().expect("spans do not nest").elapsed();
        TOTALS[span.into_u64() as usize - 1].fetch_add(took.as_nanos() as u64, Ordering::Relaxed);
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}
}
