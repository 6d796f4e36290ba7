//! The events that wait for the game, and the timeline that may be listening in.

use crate::base::queue::Queue;
use crate::player::Event;
use crate::player::timeline::{Note, TimelineLog};

#[derive(Default)]
pub(crate) struct Events {
    pub(super) queue: Queue<Event>,
    pub(crate) timeline: Option<Box<TimelineLog>>,
}

impl Events {
    pub(crate) fn push(&mut self, event: Event) {
        if Note::is_drawn(&event) {
            self.note(|| Note::Client(event.clone()));
        }
        if event.is_essential() {
            self.queue.push(event);
        } else {
            self.queue.offer(event);
        }
    }

    pub(crate) fn pop(&mut self) -> Option<Event> {
        self.queue.pop()
    }

    /// `note` is called only if a timeline is being recorded.
    pub(crate) fn note(&mut self, note: impl FnOnce() -> Note) {
        if let Some(timeline) = &mut self.timeline {
            timeline.note(timeline.now, note());
        }
    }
}
