//! A queue of events that stays bounded if the game does not poll it.
//!
//! Only what has waited through a whole frame counts towards the limit. So a game that polls on every frame loses
//! nothing, however much happens at once.

use std::collections::VecDeque;

#[derive(Debug)]
pub(crate) struct Queue<T> {
    events: VecDeque<T>,
    /// How many at the front were there when this frame began.
    old: usize,
    is_neglected: bool,
}

impl<T> Queue<T> {
    const LIMIT: usize = 1 << 14;

    pub(crate) fn begin_frame(&mut self) {
        self.is_neglected = self.old >= Self::LIMIT;
        self.events.drain(..self.old.saturating_sub(4 * Self::LIMIT));
        self.old = self.events.len();
    }

    /// Adds an event that a game can do without. It is dropped if the queue is full.
    pub(crate) fn offer(&mut self, event: T) {
        if !self.is_neglected {
            self.events.push_back(event);
        }
    }

    /// Adds an event that a game must act on. These have room of their own, and past it the oldest goes.
    pub(crate) fn push(&mut self, event: T) {
        self.events.push_back(event);
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        self.old = self.old.saturating_sub(1);
        self.is_neglected &= self.old >= Self::LIMIT;
        self.events.pop_front()
    }
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { events: VecDeque::new(), old: 0, is_neglected: false }
    }
}
