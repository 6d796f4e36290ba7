//! Recording what one player's machine saw, for a page that shows it over time.

mod marks;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::path::Path;
use std::time::Duration;

use super::{Changes, Event, Events, Sight};
use crate::base::codec::Difference;
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::Timeline;
use crate::gameplay::cue::CueInstance;
use crate::gameplay::world::{Game, Rules, World};
use crate::prediction::KeyId;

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
    pub(super) fn is_drawn(event: &Event) -> bool {
        use Event::*;
        !matches!(
            event,
            AttributeChanged { .. } | EffectStacks { .. } | AbilityStarted { .. } | AbilityEnded { .. } | Message(_)
        )
    }

    pub(super) fn changed(key: KeyId, mut changes: Vec<(ActorId, Difference)>) -> Self {
        changes.truncate(CHANGE_LIMIT);
        changes.shrink_to_fit();
        Self::Changed(key, changes)
    }
}

#[derive(Default)]
pub(crate) struct TimelineLog {
    /// The game's own time on this frame.
    pub(crate) now: Duration,
    notes: VecDeque<(Duration, Note)>,
    is_cut: bool,
    server: Changes,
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
    pub(crate) fn note_truth<B>(&mut self, at: Duration, truth: &World<B>) {
        let mut events = Events::default();
        self.server.tell(truth.iter().map(|predicted| Sight { predicted, delayed: None }), |_| false, &mut events);
        for event in std::iter::from_fn(|| events.pop()).filter(Note::is_drawn) {
            self.note(at, Note::Server(event));
        }
    }
}

/// One player's part of a page.
pub(crate) struct TimelineSource<'a> {
    pub(crate) recorder: Option<&'a TimelineLog>,
    pub(crate) player: Option<PlayerId>,
    pub(crate) actor: Option<ActorId>,
}

/// There is none if nothing is being recorded.
pub(crate) fn page<'a, G: Game>(
    rules: &Rules<G>,
    sources: impl IntoIterator<Item = TimelineSource<'a>>,
) -> Option<String> {
    let sections: Vec<_> = sources.into_iter().filter_map(|source| marks::section(rules, &source)).collect();
    if sections.is_empty() {
        return None;
    }
    // No name can close the script element without a `<`, and the page shows every string as text.
    let data = serde_json::to_string(&sections).ok()?.replace('<', "\\u003c");
    Some(include_str!("page.html").replacen("/*SCRIPT*/", include_str!("page.js"), 1).replacen("/*DATA*/", &data, 1))
}

pub(crate) fn write(page: Option<String>, path: &Path) -> io::Result<()> {
    let page = page.ok_or_else(|| io::Error::other("no timeline is being recorded; call `record_timeline` first"))?;
    std::fs::write(path, page)
        .map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display())))
}
