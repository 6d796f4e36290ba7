//! Stopping a panic in the game's code before it takes the match with it.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

/// Runs `code`, and gives the message if it panics. In a build whose panics abort, it only runs `code`.
///
/// The caller must undo or throw away whatever `code` may have left half done.
#[inline]
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(code)).map_err(|payload| message(&*payload))
}

#[cold]
fn message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    text.unwrap_or("it gave no message").to_owned()
}
