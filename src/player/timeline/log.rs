//! What one player's machine saw, with when.

use crate::base::codec::Difference;
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::{Definitions, Timeline};
use crate::gameplay::cue::CueInstance;
use crate::gameplay::world::World;
use crate::player::Event;
use crate::player::changes::ChangeTracker;
use crate::player::lasting_cues::CueSources;
use crate::prediction::KeyId;
use crate::wire::Departure;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

/// How many notes are kept. Past this the oldest go. Ten busy minutes take about half.
const NOTE_LIMIT: usize = 1 << 17;

/// How many of a key's changes are kept.
const CHANGE_LIMIT: usize = 32;

pub(crate) enum Note {
    Client(Event),
    /// A change in the server's state.
    Server(Event),
    Ruling(KeyId, Option<Refusal>, Tick),
    Changed(KeyId, Vec<(ActorId, Difference)>),
    Stepped(KeyId, String),
    CueUnder(CueInstance, KeyId),
    Replay {
        ticks: u64,
    },
    /// The actor is on this timeline from now on, or has left the scene.
    Timeline(ActorId, Option<Timeline>),
    /// The prediction was off because it read this actor as the server last sent it.
    StaleRead(ActorId),
    InputsLost(u64),
    UpdatesLost(u64),
}

impl Note {
    pub(crate) fn is_drawn(event: &Event) -> bool {
        use Event::*;
        !matches!(
            event,
            AttributeChanged { .. } | EffectStacks { .. } | AbilityStarted { .. } | AbilityEnded { .. } | Message(_)
        )
    }

    pub(crate) fn changed(key: KeyId, mut changes: Vec<(ActorId, Difference)>) -> Self {
        changes.truncate(CHANGE_LIMIT);
        changes.shrink_to_fit();
        Self::Changed(key, changes)
    }
}

#[derive(Default)]
pub(crate) struct TimelineLog {
    /// The game's own time on this frame.
    pub(crate) now: Duration,
    pub(super) notes: VecDeque<(Duration, Note)>,
    pub(super) is_cut: bool,
    server: ChangeTracker,
    /// As they were last noted.
    timelines: BTreeMap<ActorId, Timeline>,
}

impl TimelineLog {
    pub(crate) fn note(&mut self, at: Duration, note: Note) {
        if self.notes.len() == NOTE_LIMIT {
            self.notes.pop_front();
            self.is_cut = true;
        }
        self.notes.push_back((at, note));
    }

    /// Notes each actor whose timeline is not what it was. `scene` is in order of id.
    pub(crate) fn note_timelines(&mut self, scene: Vec<(ActorId, Timeline)>) {
        let before = std::mem::replace(&mut self.timelines, scene.iter().copied().collect());
        for (actor, timeline) in scene.into_iter().filter(|(actor, timeline)| before.get(actor) != Some(timeline)) {
            self.note(self.now, Note::Timeline(actor, Some(timeline)));
        }
        for actor in before.into_keys() {
            if !self.timelines.contains_key(&actor) {
                self.note(self.now, Note::Timeline(actor, None));
            }
        }
    }

    /// Notes how the server's state has changed, as having happened `at`.
    pub(crate) fn note_truth<B>(&mut self, defs: &Definitions, at: Duration, truth: &World<B>) {
        let ids: BTreeSet<_> = self.server.known().chain(truth.ids().iter().copied()).collect();
        let observe = |id| Some(CueSources::of_truth(truth.get(id)?, truth.tick.into()));
        let mut events = Vec::new();
        self.server.report(defs, ids.into_iter(), observe, |_| Departure::Despawned, |event| events.push(event));
        for event in events.into_iter().filter(Note::is_drawn) {
            self.note(at, Note::Server(event));
        }
    }
}

/// One player's part of a page.
pub(crate) struct TimelineSource<'a> {
    pub(crate) log: Option<&'a TimelineLog>,
    pub(crate) player: Option<PlayerId>,
    pub(crate) actor: Option<ActorId>,
}
