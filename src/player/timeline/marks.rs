//! Turning notes into the bars and points that the page draws.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Note, TimelineSource};
use crate::base::id::{ActorId, EffectHandle, LastingCueId, TagId};
use crate::gameplay::actor::Timeline;
use crate::gameplay::cue::CueInstance;
use crate::gameplay::world::{Game, Rules};
use crate::player::Event;
use crate::prediction::KeyId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum ChartLane {
    Keys,
    Effects,
    Cues,
    Timelines,
    Replays,
    Lost,
    Verdicts,
    ServerEffects,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Tone {
    Plain,
    Confirmed,
    Rejected,
    Warning,
}

/// Times are in milliseconds. A point ends where it starts.
#[derive(Debug, Serialize)]
struct ChartMark {
    lane: ChartLane,
    tone: Tone,
    start: u64,
    end: u64,
    label: String,
    /// The place in the list of the key that it depends on or belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct ChartSection {
    title: String,
    marks: Vec<ChartMark>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lasting {
    Effect(EffectHandle),
    Tag(TagId),
    Cue(LastingCueId),
    Timeline,
}

struct Builder<'a, G: Game> {
    rules: &'a Rules<G>,
    me: Option<ActorId>,
    /// The time of the note being read, and of the last frame.
    at: u64,
    last: u64,
    marks: Vec<ChartMark>,
    keys: BTreeMap<KeyId, usize>,
    /// The keys that have been given their step. A replay tells of it again.
    stepped: BTreeSet<KeyId>,
    cues: BTreeMap<CueInstance, usize>,
    open: BTreeMap<(ActorId, ChartLane, Lasting), usize>,
}

pub(super) fn section<G: Game>(rules: &Rules<G>, source: &TimelineSource<'_>) -> Option<ChartSection> {
    let log = source.log?;
    let (marks, keys, stepped, cues, open) = Default::default();
    let last = log.now.as_millis() as u64;
    let mut builder = Builder { rules, me: source.actor, at: 0, last, marks, keys, stepped, cues, open };
    for (at, note) in &log.notes {
        builder.at = at.as_millis() as u64;
        builder.read(note);
    }
    let who = source.player.map_or("a client that has not joined".to_owned(), |player| player.to_string());
    let title = if log.is_cut { format!("{who} (the oldest part was let go)") } else { who };
    Some(ChartSection { title, marks: builder.marks })
}

impl<G: Game> Builder<'_, G> {
    fn add(&mut self, lane: ChartLane, tone: Tone, label: String) -> usize {
        let start = self.at;
        let end = self.at;
        self.marks.push(ChartMark { lane, tone, start, end, label, parent: None, outcome: None, changes: Vec::new() });
        self.marks.len() - 1
    }

    fn who(&self, actor: ActorId) -> String {
        if Some(actor) == self.me { "me".to_owned() } else { actor.to_string() }
    }

    fn read(&mut self, note: &Note) -> Option<()> {
        match note {
            Note::Client(event) => self.read_client(event)?,
            Note::Server(event) => self.read_state(event, ChartLane::ServerEffects)?,
            Note::Ruling(key, refusal, tick) => {
                let key = *self.keys.get(key)?;
                // The server's time is an estimate, and must not come before the press.
                self.at = self.at.max(self.marks[key].start);
                let (tone, verb) =
                    if refusal.is_some() { (Tone::Rejected, "rejects") } else { (Tone::Confirmed, "confirms") };
                let mark = self.add(ChartLane::Verdicts, tone, format!("{verb} {}", self.marks[key].label));
                self.marks[mark].parent = Some(key);
                self.marks[mark].outcome = Some(format!("on tick {tick}"));
            }
            Note::Changed(key, changes) => {
                let key = *self.keys.get(key).filter(|key| self.marks[**key].changes.is_empty())?;
                let line = |(actor, it): &(ActorId, crate::base::codec::Difference)| {
                    format!("{}: {}: {} → {}", self.who(*actor), it.field, it.predicted, it.actual)
                };
                self.marks[key].changes = changes.iter().map(line).collect();
            }
            Note::Stepped(key, step) if self.stepped.insert(*key) => {
                let mark = &mut self.marks[*self.keys.get(key)?];
                mark.label = format!("{}: {step}", mark.label);
            }
            Note::Stepped(..) => {}
            Note::CueUnder(cue, key) => self.marks[*self.cues.get(cue)?].parent = self.keys.get(key).copied(),
            Note::Replay { ticks } => _ = self.add(ChartLane::Replays, Tone::Plain, format!("replay of {ticks}")),
            Note::Timeline(actor, timeline) => self.read_timeline(*actor, *timeline),
            Note::StaleRead(actor) => {
                let mark = self.add(ChartLane::Replays, Tone::Warning, format!("stale read of {actor}"));
                self.marks[mark].outcome = Some("it moves, and is not foreseen".to_owned());
            }
            Note::InputsLost(count) => _ = self.add(ChartLane::Lost, Tone::Warning, format!("↑ {count} lost")),
            Note::UpdatesLost(count) => _ = self.add(ChartLane::Lost, Tone::Warning, format!("↓ {count} lost")),
        }
        Some(())
    }

    fn read_timeline(&mut self, actor: ActorId, timeline: Option<Timeline>) {
        let place = (actor, ChartLane::Timelines, Lasting::Timeline);
        if let Some(mark) = self.open.remove(&place) {
            self.marks[mark].end = self.at;
        }
        let word = match timeline {
            Some(Timeline::Owned) => "owned",
            Some(Timeline::Foreseen) => "foreseen",
            Some(Timeline::Watched) => "watched",
            None => return,
        };
        let mark = self.add(ChartLane::Timelines, Tone::Plain, format!("{} is {word}", self.who(actor)));
        self.marks[mark].end = self.last;
        self.open.insert(place, mark);
    }

    fn read_client(&mut self, event: &Event) -> Option<()> {
        match event {
            Event::Predicted { key, parent, ability } => {
                let name = ability.map_or("Event", |ability| self.rules.name(ability));
                let mark = self.add(ChartLane::Keys, Tone::Plain, format!("{name} {key}"));
                self.keys.insert(key.current(), mark);
                let mark = &mut self.marks[mark];
                mark.end = self.last;
                mark.outcome = Some("pending".to_owned());
                mark.parent = parent.and_then(|parent| self.keys.get(&parent).copied());
            }
            Event::Verdict(verdict) => {
                let mark = &mut self.marks[*self.keys.get(&verdict.key().current())?];
                let how = if verdict.is_inherited() { "rejected with its parent" } else { "rejected" };
                let why = verdict.rejection().map(|why| format!("{how}: {}", self.rules.explain(why)));
                mark.tone = if why.is_some() { Tone::Rejected } else { Tone::Confirmed };
                mark.end = self.at;
                mark.outcome = why.or(Some("confirmed".to_owned()));
            }
            Event::Cue(cue) => {
                let mark = self.add(
                    ChartLane::Cues,
                    Tone::Plain,
                    format!("{} on {}", self.rules.name(cue.id), self.who(cue.target)),
                );
                self.cues.insert(cue.instance, mark);
            }
            Event::CueCancelled(instance) => {
                let mark = &mut self.marks[*self.cues.get(instance)?];
                mark.tone = Tone::Rejected;
                mark.end = self.at;
                mark.outcome = Some("cancelled".to_owned());
            }
            Event::Corrected { tick, actor, difference } => {
                let mark = self.add(ChartLane::Replays, Tone::Warning, format!("corrected {}", self.who(*actor)));
                self.marks[mark].outcome = Some(format!("on tick {tick}, {difference}"));
            }
            Event::Stalled => _ = self.add(ChartLane::Lost, Tone::Rejected, "stalled".to_owned()),
            Event::Disconnected(why) => _ = self.add(ChartLane::Lost, Tone::Rejected, format!("disconnected: {why}")),
            Event::Fault(fault) => _ = self.add(ChartLane::Replays, Tone::Rejected, format!("fault: {fault}")),
            _ => self.read_state(event, ChartLane::Effects)?,
        }
        Some(())
    }

    fn read_state(&mut self, event: &Event, lane: ChartLane) -> Option<()> {
        let rules = self.rules;
        let (actor, held, name) = match *event {
            Event::EffectAdded { handle, effect } => (handle.target, Lasting::Effect(handle), Some(rules.name(effect))),
            Event::EffectRemoved { handle, .. } => (handle.target, Lasting::Effect(handle), None),
            Event::TagAdded(actor, tag) => (actor, Lasting::Tag(tag), Some(rules.name(tag))),
            Event::TagRemoved(actor, tag) => (actor, Lasting::Tag(tag), None),
            Event::CueStarted { actor, cue, .. } => (actor, Lasting::Cue(cue), Some(rules.name(cue))),
            Event::CueStopped { actor, cue, .. } => (actor, Lasting::Cue(cue), None),
            Event::Despawned(actor) | Event::Hidden(actor) => {
                let ended = self.open.extract_if(.., |open, _| open.0 == actor && open.1 == lane);
                for (_, mark) in ended {
                    self.marks[mark].end = self.at.max(self.marks[mark].start);
                }
                return Some(());
            }
            _ => return None,
        };
        match name {
            Some(name) => {
                let mark = self.add(lane, Tone::Plain, format!("{name} on {}", self.who(actor)));
                self.marks[mark].end = self.last;
                self.open.insert((actor, lane, held), mark);
            }
            None => {
                let mark = &mut self.marks[self.open.remove(&(actor, lane, held))?];
                mark.end = self.at.max(mark.start);
            }
        }
        Some(())
    }
}
