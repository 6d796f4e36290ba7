//! How a key ended.

use serde::{Deserialize, Serialize};

use super::{KeyId, PredictionKey};

/// The one answer that a key gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict<R> {
    pub(crate) key: PredictionKey,
    pub(crate) parent: Option<KeyId>,
    pub(crate) rejection: Option<R>,
    pub(crate) inherited: bool,
}

impl<R> Verdict<R> {
    /// The key that is settled.
    pub fn key(&self) -> PredictionKey {
        self.key
    }

    /// The key that this one depends on directly.
    pub fn parent(&self) -> Option<KeyId> {
        self.parent
    }

    /// Whether the prediction stands.
    pub fn is_confirmed(&self) -> bool {
        self.rejection.is_none()
    }

    /// Why the key was rejected, if it was. A dependent is given the reason of the key that it fell with.
    pub fn rejection(&self) -> Option<&R> {
        self.rejection.as_ref()
    }

    /// Whether the key was rejected only because one that it depends on was.
    pub fn is_inherited(&self) -> bool {
        self.inherited
    }
}

/// Why a [`Predictor`](super::Predictor)'s key was rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection<R> {
    /// The window returned this error.
    #[error("{0}")]
    Refused(R),
    /// The key that it depends on was not confirmed, so it was not run.
    #[error("what it depends on was rejected")]
    ParentRejected,
    /// The server's run never opened this window.
    #[error("it did not happen on the server")]
    DidNotHappen,
    /// The connection ended before the verdict came.
    #[error("the connection ended, so the outcome is unknown")]
    OutcomeUnknown,
}
