//! The client's side of prediction, when it is used alone.

use std::fmt;

use super::window::{self, Unborrowed};
use super::{
    Callback, CallbackQueue, KeyId, KeyStatus, Ledger, Ordinals, Origin, PredictionKey, Rejection, Report, Ticket,
    UnknownKey, Verdict, Window,
};

/// Issues keys, holds their callbacks and settles them. `V` is what callbacks may touch, and `R` is
/// the reason for a refusal.
pub struct Predictor<V: ?Sized + 'static, R> {
    ledger: Ledger<Unborrowed<V>, Rejection<R>>,
    issued: u64,
}

impl<V: ?Sized, R: Clone> Predictor<V, R> {
    const UNPOLLED_VERDICTS: usize = 4096;

    /// A predictor with no keys. Pair it with one [`Authority`](super::Authority).
    pub fn new() -> Self {
        Self { ledger: Ledger::new(), issued: 0 }
    }

    /// Runs `body` at once under a new root key. Send the ticket to the server with the request.
    ///
    /// # Errors
    /// What `body` returns. The state is then untouched, and there is no key and nothing to send.
    pub fn window<S: Clone, T>(
        &mut self,
        state: &mut S,
        body: impl FnOnce(&mut Window<'_, S, V, R>) -> Result<T, R>,
    ) -> Result<(Ticket, T), R> {
        self.run(None, state, body)
    }

    /// Like [`window`](Self::window), under a key that depends on `parent` and falls with it.
    ///
    /// # Errors
    /// What `body` returns, or [`Rejection::ParentRejected`] if `parent` is rejected or unknown.
    pub fn window_after<S: Clone, T>(
        &mut self,
        parent: PredictionKey,
        state: &mut S,
        body: impl FnOnce(&mut Window<'_, S, V, R>) -> Result<T, R>,
    ) -> Result<(Ticket, T), Rejection<R>> {
        match self.ledger.standing(parent.current()) {
            KeyStatus::Rejected(_) | KeyStatus::Unknown => Err(Rejection::ParentRejected),
            _ => self.run(Some(parent), state, body).map_err(Rejection::Refused),
        }
    }

    fn run<S: Clone, T>(
        &mut self,
        parent: Option<PredictionKey>,
        state: &mut S,
        body: impl FnOnce(&mut Window<'_, S, V, R>) -> Result<T, R>,
    ) -> Result<(Ticket, T), R> {
        let key = PredictionKey::issued(Origin(1), self.issued + 1, parent.map(PredictionKey::base));
        let mut opened = Vec::new();
        let value = window::run((key, parent), state, &mut opened, &mut Ordinals::default(), body)?;
        self.issued += 1;
        for window in opened.into_iter().filter(|window| window.refusal.is_none()) {
            self.ledger.open(window.key, window.parent.map(PredictionKey::current));
            for callback in window.callbacks {
                let _just_opened = self.ledger.register(window.key, callback);
            }
        }
        let awaits = parent.filter(|parent| self.is_pending(*parent)).map(PredictionKey::current);
        Ok((Ticket { key, awaits }, value))
    }

    /// Calls `callback` in [`dispatch`](Self::dispatch) if `key` is confirmed, or just was.
    ///
    /// # Errors
    /// If `key` is neither pending nor recently settled.
    pub fn on_confirm(
        &mut self,
        key: PredictionKey,
        callback: impl FnOnce(&mut V) + Send + Sync + 'static,
    ) -> Result<(), UnknownKey> {
        self.ledger.register(key, Callback::OnConfirm(Box::new(callback)))
    }

    /// Calls `callback` in [`dispatch`](Self::dispatch) if `key` is rejected, or just was.
    ///
    /// # Errors
    /// If `key` is neither pending nor recently settled.
    pub fn on_reject(
        &mut self,
        key: PredictionKey,
        callback: impl FnOnce(&mut V, &Rejection<R>) + Send + Sync + 'static,
    ) -> Result<(), UnknownKey> {
        self.ledger.register(key, Callback::OnReject(Box::new(callback)))
    }

    /// A handle with which a callback can register more callbacks while it runs.
    pub fn registrar(&self) -> Registrar<V, R> {
        Registrar(self.ledger.queue())
    }

    /// Takes the server's answer for one outermost window. Reports may repeat, and may come in any order.
    pub fn settle(&mut self, report: Report<R>) {
        for (key, rejection) in &report.verdicts {
            if let Some(rejection) = rejection {
                self.ledger.reject(*key, rejection);
                continue;
            }
            let reported = |dependent: &KeyId| report.verdicts.iter().any(|verdict| verdict.0 == *dependent);
            let dependents = self.ledger.dependents(*key);
            let never_ran: Vec<_> = dependents.filter(|key| key.is_derived() && !reported(key)).collect();
            self.ledger.confirm(*key);
            for dependent in never_ran.into_iter().rev() {
                self.ledger.reject(dependent, &Rejection::DidNotHappen);
            }
        }
        self.ledger.trim_verdicts(Self::UNPOLLED_VERDICTS);
    }

    /// Rejects every pending key with [`Rejection::OutcomeUnknown`].
    pub fn disconnect(&mut self) {
        self.ledger.reject_all(&Rejection::OutcomeUnknown);
    }

    /// Calls the callbacks whose verdict has come. Call it after you have corrected your state.
    pub fn dispatch(&mut self, view: &mut V) {
        self.ledger.dispatch(view, |callback| callback(), |error| tracing::warn!(%error, "a callback was dropped"));
    }

    /// The next verdict, for those who prefer events to callbacks. The newest 4,096 are kept.
    pub fn poll_verdict(&mut self) -> Option<Verdict<Rejection<R>>> {
        self.ledger.poll_verdict()
    }

    /// Whether `key` still waits for its verdict.
    pub fn is_pending(&self, key: PredictionKey) -> bool {
        matches!(self.ledger.standing(key.current()), KeyStatus::Pending)
    }

    /// How many keys wait for a verdict.
    pub fn pending_keys(&self) -> usize {
        self.ledger.pending()
    }
}

impl<V: ?Sized, R: Clone> Default for Predictor<V, R> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: ?Sized, R: Clone> fmt::Debug for Predictor<V, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Predictor").field("pending_keys", &self.pending_keys()).finish_non_exhaustive()
    }
}

/// Registers callbacks on a [`Predictor`] without borrowing it. A callback for an unknown key is dropped, and logged.
pub struct Registrar<V: ?Sized + 'static, R>(CallbackQueue<Unborrowed<V>, Rejection<R>>);

impl<V: ?Sized, R> Registrar<V, R> {
    /// See [`Predictor::on_confirm`].
    pub fn on_confirm(&self, key: PredictionKey, callback: impl FnOnce(&mut V) + Send + Sync + 'static) {
        self.0.post(key, Callback::OnConfirm(Box::new(callback)));
    }

    /// See [`Predictor::on_reject`].
    pub fn on_reject(&self, key: PredictionKey, callback: impl FnOnce(&mut V, &Rejection<R>) + Send + Sync + 'static) {
        self.0.post(key, Callback::OnReject(Box::new(callback)));
    }
}

impl<V: ?Sized, R> Clone for Registrar<V, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<V: ?Sized, R> fmt::Debug for Registrar<V, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registrar").finish_non_exhaustive()
    }
}
