//! That each planted mistake is reported, and costs no more than it should.

use precast::Fault;
use precast::prelude::*;

use super::{Observer, Promise};
use crate::kit::Kit;
use crate::mistakes::{BLUNDER, PLANTED};

impl Observer {
    pub(super) fn watch_fault(&mut self, fault: &Fault) {
        let is_planted = matches!(fault, Fault::Panicked { message, .. } if message == PLANTED);
        self.totals.panics += u64::from(is_planted);
        self.require(is_planted, Promise::Contained, || format!("no one planted this: {fault}"));
    }

    /// Takes in the events of one frame of the server.
    pub(super) fn watch_blunders(&mut self, events: &[ServerEvent], kit: &Kit) {
        let is_reported = events
            .iter()
            .any(|event| matches!(event, ServerEvent::Fault(Fault::Panicked { code, .. }) if code.contains(BLUNDER)));
        for event in events {
            let ServerEvent::Verdict { ability: Some(ability), verdict, .. } = event else { continue };
            let has_panicked = verdict.rejection() == Some(&Refusal::Panicked);
            let is_blunder = *ability == kit.probes.blunder;
            let is_contained =
                if has_panicked { is_blunder && is_reported } else { !is_blunder || !verdict.is_confirmed() };
            self.require(is_contained, Promise::Contained, || format!("{verdict:?}, with a fault: {is_reported}"));
        }
    }
}
