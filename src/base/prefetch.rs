//! Asking for memory before it is needed, so that several waits for it overlap.

use prefetch_index::prefetch_index;

/// Starts fetching the first cache line of `value`.
#[inline]
pub(crate) fn prefetch<T>(value: &T) {
    prefetch_index(std::slice::from_ref(value), 0);
}
