//! Registering callbacks from inside a callback.

use std::fmt;

use crate::gameplay::ability::Refusal;
use crate::gameplay::world::{Game, ViewsOf};
use crate::prediction::{Callback, CallbackQueue, PredictionKey};

/// Registers callbacks without borrowing the client, so that a callback can register more while it runs.
///
/// A callback for a key that is unknown is dropped, with a [`Fault::UnknownKey`](crate::Fault::UnknownKey).
pub struct Registrar<G: Game>(pub(crate) CallbackQueue<ViewsOf<G>, Refusal>);

impl<G: Game> Registrar<G> {
    /// Calls `callback` if `key` is confirmed, or just was.
    pub fn on_confirm(&self, key: PredictionKey, callback: impl FnOnce(&mut G::View<'_>) + Send + Sync + 'static) {
        self.0.post(key, Callback::OnConfirm(Box::new(callback)));
    }

    /// Calls `callback` if `key` is rejected, or just was.
    pub fn on_reject(
        &self,
        key: PredictionKey,
        callback: impl FnOnce(&mut G::View<'_>, &Refusal) + Send + Sync + 'static,
    ) {
        self.0.post(key, Callback::OnReject(Box::new(callback)));
    }
}

impl<G: Game> Clone for Registrar<G> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<G: Game> fmt::Debug for Registrar<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registrar").finish_non_exhaustive()
    }
}
