//! The server's side of prediction, when it is used alone.

use serde::{Deserialize, Serialize};

use super::{ConfirmedKeys, KeyId, Ordinals, PredictionKey, Rejection, Window, window};
use crate::base::tick::Tick;

/// What the client sends with a request, so that the server can adopt its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub(super) key: PredictionKey,
    /// The parent, if it was still pending when this key was issued.
    pub(super) awaits: Option<KeyId>,
}

impl Ticket {
    /// The key of the window.
    pub fn key(self) -> PredictionKey {
        self.key
    }
}

/// The verdicts for one outermost window and those inside it, parent first. Send it to the client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use = "the client waits for this"]
pub struct Report<R> {
    pub(super) verdicts: Vec<(KeyId, Option<Rejection<R>>)>,
}

impl<R> Report<R> {
    /// Why the outermost window was rejected, if it was.
    pub fn rejection(&self) -> Option<&Rejection<R>> {
        self.verdicts.first()?.1.as_ref()
    }
}

/// Runs one client's windows for real. Keep one for each connection.
///
/// Give it each ticket once and in the order issued, as a reliable channel does.
#[derive(Debug, Default)]
pub struct Authority {
    confirmed: ConfirmedKeys,
}

impl Authority {
    /// An authority that has seen no key.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `body` under the client's key, unless that key depends on one that was not confirmed.
    ///
    /// `Ok` confirms the key. `Err` rejects it and leaves `state` as it was.
    pub fn window<S: Clone, V: ?Sized + 'static, R: Clone>(
        &mut self,
        ticket: Ticket,
        state: &mut S,
        body: impl FnOnce(&mut Window<'_, S, V, R>) -> Result<(), R>,
    ) -> Report<R> {
        if !self.confirmed.admits(ticket.awaits) {
            return Report { verdicts: vec![(ticket.key.current(), Some(Rejection::ParentRejected))] };
        }
        let mut opened = Vec::new();
        let _in_opened = window::run((ticket.key, None), state, &mut opened, &mut Ordinals::default(), body);
        let verdicts = opened.into_iter().map(|window| {
            if window.refusal.is_none() {
                // There are no ticks here, so keys are let go only by their number.
                self.confirmed.add(window.key.current(), Tick::ZERO);
            }
            (window.key.current(), window.refusal.map(Rejection::Refused))
        });
        Report { verdicts: verdicts.collect() }
    }
}
