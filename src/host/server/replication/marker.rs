//! How far the sending to one client has got.

use std::time::Duration;

/// How far the sending had got with one piece.
#[derive(Clone, Copy, Default)]
pub(super) struct SendMarker {
    pub(super) piece: u64,
    pub(super) bytes: u64,
    pub(super) at: Duration,
}

/// The pieces that have been sent, as one of the client's packets shows them.
#[derive(Clone, Copy)]
pub(super) struct SendProgress {
    /// The first that the client has not got to.
    pub(super) awaited: Option<SendMarker>,
    pub(super) last: SendMarker,
}
