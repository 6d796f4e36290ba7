//! One baseline for each run of neighbouring serials.
//!
//! A piece holds the actors of a span of serials. So all those in a span that are in every update are acknowledged and
//! lost together, and an acknowledgement need visit none of them.

use std::ops::Range;

use super::baseline::Footing;
use crate::base::tick::Tick;
use crate::wire::Serial;

#[derive(Clone, Copy)]
pub(super) struct Run {
    /// It begins where the one before it ends.
    pub(super) end: Serial,
    /// It is true of the actors that have joined it, and says nothing of others.
    pub(super) footing: Footing,
}

/// In order. Together they cover every serial.
pub(super) struct Runs(Vec<Run>);

impl Runs {
    pub(super) fn new() -> Self {
        Self(vec![Run { end: Serial::END, footing: Footing::default() }])
    }

    fn place_of(&self, serial: Serial) -> usize {
        self.0.partition_point(|run| run.end <= serial)
    }

    #[inline]
    pub(super) fn of(&self, serial: Serial) -> Run {
        self.0[self.place_of(serial)]
    }

    /// Takes in that the piece of `tick` which covered `span` has arrived.
    pub(super) fn acknowledge(&mut self, span: &Range<Serial>, tick: Tick) {
        if !span.is_empty() {
            let places = self.split_at(span.start)..self.split_at(span.end);
            self.0[places].iter_mut().for_each(|run| run.footing.build_on(tick));
        }
    }

    /// Has a run begin at `serial`, and returns its place.
    fn split_at(&mut self, serial: Serial) -> usize {
        let place = self.place_of(serial);
        let start = place.checked_sub(1).map_or(Serial::default(), |before| self.0[before].end);
        if start == serial {
            return place;
        }
        self.0.insert(place, Run { end: serial, ..self.0[place] });
        place + 1
    }

    /// Joins the neighbours that have become alike. Those with a base from before `oldest` are, since none can use it.
    pub(super) fn merge(&mut self, oldest: Tick) {
        for run in self.0.iter_mut().filter(|run| run.footing.base < oldest) {
            run.footing = Footing::default();
        }
        self.0.dedup_by(|later, earlier| {
            let is_alike = later.footing == earlier.footing;
            if is_alike {
                earlier.end = later.end;
            }
            is_alike
        });
    }
}
