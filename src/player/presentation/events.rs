//! The events that wait for the game, and the timeline that may be listening in.

use std::time::Duration;

use super::Event;
use super::timeline::{Note, TimelineLog};
use crate::base::queue::Queue;

#[derive(Default)]
pub(crate) struct Events {
    queue: Queue<Event>,
    pub(crate) recorder: Option<Box<TimelineLog>>,
}

impl Events {
    /// Adds an event that a game can do without.
    pub(crate) fn offer(&mut self, event: Event) {
        self.overhear(&event);
        self.queue.offer(event);
    }

    /// Adds an event that a game must act on.
    pub(crate) fn push(&mut self, event: Event) {
        self.overhear(&event);
        self.queue.push(event);
    }

    pub(crate) fn pop(&mut self) -> Option<Event> {
        self.queue.pop()
    }

    /// Starts a timeline at `now`, unless there is one.
    pub(crate) fn record(&mut self, now: Option<Duration>) {
        if self.recorder.is_none() {
            self.recorder.insert(Box::default()).now = now.unwrap_or_default();
        }
    }

    /// Gives the timeline, if there is one, the game's time on this frame.
    pub(crate) fn set_time(&mut self, now: Duration) {
        if let Some(recorder) = &mut self.recorder {
            recorder.now = now;
        }
    }

    fn overhear(&mut self, event: &Event) {
        if self.recorder.is_some() && Note::is_drawn(event) {
            self.note(|| Note::Client(event.clone()));
        }
    }

    /// `note` is called only if a timeline is being recorded.
    pub(crate) fn note(&mut self, note: impl FnOnce() -> Note) {
        if let Some(recorder) = &mut self.recorder {
            recorder.note(recorder.now, note());
        }
    }
}
