//! Noticing that a position or an angle was made from a number that is not finite.
//!
//! Their constructors are plain functions, with no context to report to, and what they give is a valid value. So they
//! leave a mark on their thread. It is read only around one call, and so carries nothing from one to the next.

use std::cell::Cell;

/// What the positions and angles of some code were made from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finiteness {
    Finite,
    NotFinite,
}

thread_local! {
    static SEEN: Cell<Finiteness> = const { Cell::new(Finiteness::Finite) };
}

#[inline]
pub(super) fn check(number: f32) -> f32 {
    if !number.is_finite() {
        SEEN.set(Finiteness::NotFinite);
    }
    number
}

/// Runs `code`, which must not panic. What it meets does not count for a call around this one.
#[inline]
pub(crate) fn watch_numbers<T>(code: impl FnOnce() -> T) -> (T, Finiteness) {
    let outer = SEEN.replace(Finiteness::Finite);
    let value = code();
    (value, SEEN.replace(outer))
}
