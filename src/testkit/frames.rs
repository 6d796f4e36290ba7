//! A record of what a player was shown, frame by frame.

use std::fmt;
use std::time::Duration;

use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::{Actor, ActorRef, Timeline};
use crate::gameplay::cue::Cue;
use crate::gameplay::lasting_cue::LastingCue;
use crate::gameplay::world::{Game, Rules};
use crate::player::{Event, SceneActor, SceneSource};
use crate::prediction::Verdict;

struct DrawnActor<B> {
    state: Actor<B>,
    tick: Tick,
    body: B,
    timeline: Timeline,
}

/// What one player was shown on one frame.
pub struct ShownFrame<G: Game> {
    time: Duration,
    rules: Rules<G>,
    /// In order of id.
    actors: Vec<DrawnActor<G::Body>>,
    events: Vec<Event>,
    lasting_cues: Vec<LastingCue>,
    verdicts: Vec<Verdict<Refusal>>,
}

impl<G: Game> ShownFrame<G> {
    /// When it was drawn.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// The actors of its scene, in order of id.
    pub fn actors(&self) -> impl Iterator<Item = SceneActor<'_, G::Body>> {
        self.actors.iter().map(|drawn| self.show(drawn))
    }

    /// One actor, if it was drawn.
    pub fn actor(&self, id: ActorId) -> Option<SceneActor<'_, G::Body>> {
        self.actors.iter().find(|drawn| drawn.state.id == id).map(|drawn| self.show(drawn))
    }

    fn show<'a>(&'a self, drawn: &'a DrawnActor<G::Body>) -> SceneActor<'a, G::Body> {
        SceneActor::new(self.rules.view(&drawn.state, drawn.tick), drawn.body.clone(), drawn.timeline)
    }

    /// The scene's events.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The one-shot cues among those.
    pub fn cues(&self) -> impl Iterator<Item = &Cue> {
        self.events.iter().filter_map(|event| if let Event::Cue(cue) = event { Some(cue) } else { None })
    }

    /// The lasting cues that were playing, each with its age on this frame.
    pub fn lasting_cues(&self) -> &[LastingCue] {
        &self.lasting_cues
    }

    /// The keys that were settled.
    pub fn verdicts(&self) -> &[Verdict<Refusal>] {
        &self.verdicts
    }
}

impl<G: Game> fmt::Debug for ShownFrame<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShownFrame")
            .field("time", &self.time)
            .field("actors", &self.actors().collect::<Vec<_>>())
            .field("events", &self.events)
            .field("verdicts", &self.verdicts)
            .finish_non_exhaustive()
    }
}

/// Records the frames of anything that can be drawn: a peer, a listen server's player, a playback or a kill cam. A
/// [`Match`](super::Match) keeps one for each of its clients once it is [asked to](super::Match::record_frames).
pub struct FrameLog<G: Game> {
    frames: Vec<ShownFrame<G>>,
    /// The lasting cues that have started and not stopped.
    playing: Vec<LastingCue>,
}

impl<G: Game> FrameLog<G> {
    /// Adds the frame that `source` has just been updated for, and takes its scene's events. `polled` is what its
    /// `poll_event` gave on this frame, which has the verdicts.
    pub fn record(&mut self, time: Duration, source: &mut (impl SceneSource<G> + ?Sized), polled: &[Event]) {
        let events: Vec<_> = std::iter::from_fn(|| source.poll_scene_event()).collect();
        for event in &events {
            match event {
                Event::CueStarted { playing, .. } => self.playing.push(playing.clone()),
                Event::CueStopped { instance, .. } => self.playing.retain(|cue| cue.instance() != *instance),
                _ => {}
            }
        }
        let scene = source.scene();
        let drawn = |actor: SceneActor<'_, G::Body>| {
            let ActorRef { state, body, now, .. } = actor.state();
            let state = state.with_body(body.clone());
            DrawnActor { state, tick: now, timeline: actor.timeline(), body: actor.into_body() }
        };
        let verdict = |event: &Event| if let Event::Verdict(verdict) = event { Some(*verdict) } else { None };
        self.frames.push(ShownFrame {
            time,
            rules: scene.rules().clone(),
            lasting_cues: self.playing.iter().filter_map(|cue| scene.lasting_cue(cue)).collect(),
            actors: scene.map(drawn).collect(),
            events,
            verdicts: polled.iter().filter_map(verdict).collect(),
        });
    }

    /// The frames so far, oldest first.
    pub fn frames(&self) -> &[ShownFrame<G>] {
        &self.frames
    }

    /// Takes those frames, and goes on recording.
    pub fn take_frames(&mut self) -> Vec<ShownFrame<G>> {
        std::mem::take(&mut self.frames)
    }

    /// Forgets what was playing, for a source that starts afresh.
    pub(super) fn restart(&mut self) {
        self.playing.clear();
    }
}

impl<G: Game> Default for FrameLog<G> {
    fn default() -> Self {
        Self { frames: Vec::new(), playing: Vec::new() }
    }
}

impl<G: Game> fmt::Debug for FrameLog<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FrameLog").field("frames", &self.frames.len()).finish_non_exhaustive()
    }
}
