//! Asking memory for the parts of an actor that a tick reads, before it gets there.

use super::Actor;
use crate::base::prefetch::prefetch;

impl<B> Actor<B> {
    /// Starts fetching the actor itself.
    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch(&self.notes);
        prefetch(&self.body);
        prefetch(&self.roles.owner);
        prefetch(&self.tags);
        prefetch(&self.activations);
        prefetch(&self.shoves);
    }

    /// Starts fetching what it points to. It should have been fetched itself.
    #[inline]
    pub(crate) fn prefetch_lists(&self) {
        self.attributes.first().map(prefetch);
        self.tags.as_slice().first().map(prefetch);
        if let Some(activation) = self.activations.first() {
            prefetch(&activation.id);
            prefetch(&activation.key);
            prefetch(&activation.wait);
            prefetch(&activation.state);
        }
    }

    /// Starts fetching what those point to.
    #[inline]
    pub(crate) fn prefetch_state(&self) {
        if let Some(state) = self.activations.first().map(|activation| activation.state.bytes()) {
            state.first().map(prefetch);
            state.last().map(prefetch);
        }
    }
}
