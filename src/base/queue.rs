//! A queue of events that stays bounded if the game does not poll it.

use std::collections::VecDeque;

#[derive(Debug)]
pub(crate) struct Queue<T>(VecDeque<T>);

impl<T> Queue<T> {
    const LIMIT: usize = 1 << 14;

    /// Adds an event that a game can do without. It is dropped if the queue is full.
    pub(crate) fn offer(&mut self, event: T) {
        if self.0.len() < Self::LIMIT {
            self.0.push_back(event);
        }
    }

    /// Adds an event that a game must act on. These have room of their own, and past it the oldest goes.
    pub(crate) fn push(&mut self, event: T) {
        if self.0.len() == 4 * Self::LIMIT {
            self.0.pop_front();
        }
        self.0.push_back(event);
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        self.0.pop_front()
    }
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}
