//! A scope in which one key is current.

use std::fmt;
use std::marker::PhantomData;

use super::{Callback, Ordinals, PredictionKey, Rejection, Views};
use crate::base::codec::hash;

/// The family of a view that borrows nothing.
pub(super) struct Unborrowed<V: ?Sized>(PhantomData<fn(&mut V)>);

impl<V: ?Sized + 'static> Views for Unborrowed<V> {
    type View<'v> = V;
}

pub(super) type PlainCallback<V, R> = Callback<Unborrowed<V>, Rejection<R>>;

/// One window that ran, in the order of opening.
pub(super) struct Opened<V: ?Sized + 'static, R> {
    pub(super) key: PredictionKey,
    pub(super) parent: Option<PredictionKey>,
    pub(super) refusal: Option<R>,
    pub(super) callbacks: Vec<PlainCallback<V, R>>,
}

/// A transaction on a state `S`, under one key. The same code runs in it on client and server.
///
/// `V` is what callbacks may touch, and `R` is the reason for a refusal.
pub struct Window<'a, S, V: ?Sized + 'static, R> {
    state: &'a mut S,
    opened: &'a mut Vec<Opened<V, R>>,
    ordinals: &'a mut Ordinals,
    at: usize,
}

/// Runs `body` under `key`. On an error the state is put back, and so is all that was opened inside.
pub(super) fn run<S: Clone, V: ?Sized, R: Clone, T>(
    (key, parent): (PredictionKey, Option<PredictionKey>),
    state: &mut S,
    opened: &mut Vec<Opened<V, R>>,
    ordinals: &mut Ordinals,
    body: impl FnOnce(&mut Window<'_, S, V, R>) -> Result<T, R>,
) -> Result<T, R> {
    let _span = tracing::debug_span!("window", %key).entered();
    let before = state.clone();
    let at = opened.len();
    opened.push(Opened { key, parent, refusal: None, callbacks: Vec::new() });
    body(&mut Window { state, opened, ordinals, at }).inspect_err(|reason| {
        *state = before;
        opened.truncate(at + 1);
        opened[at].refusal = Some(reason.clone());
    })
}

impl<S: Clone, V: ?Sized, R: Clone> Window<'_, S, V, R> {
    /// The key that is current.
    pub fn key(&self) -> PredictionKey {
        self.opened[self.at].key
    }

    /// The state.
    pub fn state(&self) -> &S {
        self.state
    }

    /// The state, to change. An error from this window, or from one around it, undoes the change.
    pub fn state_mut(&mut self) -> &mut S {
        self.state
    }

    /// Opens a window inside this one, under a dependent key. Its success holds only if this one's does.
    ///
    /// The key is derived from this window's key, `label`, and how many with that label came before.
    /// Client and server therefore agree on it even if one of them opens a window that the other does not.
    ///
    /// # Errors
    /// What `body` returns. The state is then as it was before the call.
    pub fn window<T>(
        &mut self,
        label: &str,
        body: impl FnOnce(&mut Window<'_, S, V, R>) -> Result<T, R>,
    ) -> Result<T, R> {
        let parent = self.key();
        let id = self.ordinals.next(parent.current().cause(), [hash(label.as_bytes()), 0, 0]);
        run((PredictionKey::derived(Some(parent), id), Some(parent)), self.state, self.opened, self.ordinals, body)
    }

    /// Calls `callback` on the client if this window's key is confirmed. It does nothing on the server.
    pub fn on_confirm(&mut self, callback: impl FnOnce(&mut V) + Send + Sync + 'static) {
        self.opened[self.at].callbacks.push(Callback::OnConfirm(Box::new(callback)));
    }

    /// Calls `callback` on the client if this window's key is rejected. It does nothing on the server.
    pub fn on_reject(&mut self, callback: impl FnOnce(&mut V, &Rejection<R>) + Send + Sync + 'static) {
        self.opened[self.at].callbacks.push(Callback::OnReject(Box::new(callback)));
    }
}

impl<S, V: ?Sized, R> fmt::Debug for Window<'_, S, V, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Window").field("key", &self.opened[self.at].key).finish_non_exhaustive()
    }
}
