//! Playing a recording or a kill cam.

use std::fmt;
use std::io::{Read, Seek};
use std::time::Duration;

use super::Mismatch;
use super::film::{Film, Still};
use super::rerun::Rerun;
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::actor::Timeline;
use crate::gameplay::cue::Cue;
use crate::gameplay::world::{Game, Rules};
use crate::player::presentation::{Event, Events, SceneActor, SceneEvents};
use crate::stored::{FileError, Migration};

const FASTEST: f32 = 64.0;
/// A longer frame counts as this long, so that a slow playback cannot fall ever further behind.
const LONGEST_FRAME: Duration = Duration::from_millis(250);

/// A speed that is negative, above 64, or not a number.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("a playback's speed must be a number from 0 to {FASTEST}, and this is {speed}")]
#[non_exhaustive]
pub struct BadSpeed {
    /// The speed that was given.
    pub speed: f32,
}

/// Where the stills come from.
enum Reel<G: Game> {
    Recording(Box<Rerun<G>>),
    KillCam { rules: Rules<G>, stills: Vec<Still<G::Body>>, killer: ActorId },
}

/// A match that is being played again: a recording, or a kill cam.
///
/// On each frame call [`update`](Self::update), and draw it as you draw a [`Client`](crate::Client).
pub struct Playback<G: Game> {
    reel: Reel<G>,
    film: Film<G::Body>,
    viewer: Option<PlayerId>,
    /// In fractional ticks.
    position: f64,
    speed: f32,
    last_frame: Option<Duration>,
    events: Events,
    scene_events: SceneEvents,
}

impl<G: Game> Playback<G> {
    /// Opens a recording at its start. It is read as it plays. One that was cut off ends at its last whole tick, and
    /// damage is leapt over: see [`first_lost`](Self::first_lost).
    ///
    /// # Errors
    /// If it is no recording or a newer one, has no whole full state, or `rules` have another tick rate or cannot read its
    /// first state.
    pub fn open(rules: Rules<G>, recording: impl Read + Seek + Send + 'static) -> Result<Self, FileError> {
        Self::open_with(rules, recording, &Migration::default())
    }

    /// Like [`open`](Self::open), for a recording with definitions or types that `rules` no longer have.
    ///
    /// # Errors
    /// As for `open`, where `migration` does not settle the difference.
    pub fn open_with(
        rules: Rules<G>,
        recording: impl Read + Seek + Send + 'static,
        migration: &Migration,
    ) -> Result<Self, FileError> {
        let rerun = Rerun::open(rules, Box::new(recording), migration)?;
        let first = rerun.still(None);
        Ok(Self::new(Reel::Recording(Box::new(rerun)), first, None))
    }

    pub(super) fn of_stills(
        rules: Rules<G>,
        stills: Vec<Still<G::Body>>,
        me: PlayerId,
        killer: ActorId,
    ) -> Option<Self> {
        let first = stills.first()?.clone();
        Some(Self::new(Reel::KillCam { rules, stills, killer }, first, Some(me)))
    }

    fn new(reel: Reel<G>, first: Still<G::Body>, viewer: Option<PlayerId>) -> Self {
        let mut scene_events = SceneEvents::default();
        scene_events.is_stale = true;
        Self {
            reel,
            position: first.tick.get() as f64,
            film: Film::at(first),
            viewer,
            speed: 1.0,
            last_frame: None,
            events: Events::default(),
            scene_events,
        }
    }

    /// Plays on by the time since the last frame, of which 250 ms count at most. `now` is the time on any steady clock.
    ///
    /// # Errors
    /// If the part of a recording that it has come to cannot be read. It is then paused. A kill cam never fails.
    pub fn update(&mut self, now: Duration) -> Result<(), FileError> {
        let elapsed = now.saturating_sub(self.last_frame.replace(now).unwrap_or(now)).min(LONGEST_FRAME);
        let rate = self.rules().rate();
        self.position += rate.fractional(elapsed) * f64::from(self.speed);
        self.film.begin_frame();
        self.scene_events.is_stale = true;
        while (self.tick().get() as f64) < self.position {
            let next = self.next_still().inspect_err(|_| self.speed = 0.0);
            let Ok(Some(mut still)) = next else {
                self.position = self.tick().get() as f64;
                return next.map(drop);
            };
            if matches!(self.reel, Reel::Recording(_)) {
                // A recording lacks the ticks that are damaged, and those for which a peer was cut off from the others.
                self.position = self.position.max((still.tick - 1).get() as f64);
            }
            let age = rate.span(self.position - still.tick.get() as f64);
            for cue in still.cues.drain(..) {
                self.events.offer(Event::Cue(Cue { age, ..cue }));
            }
            self.film.wind(still);
        }
        Ok(())
    }

    fn next_still(&mut self) -> Result<Option<Still<G::Body>>, FileError> {
        let shown = self.tick();
        Ok(match &mut self.reel {
            Reel::Recording(rerun) => rerun.advance()?.then(|| rerun.still(self.viewer)),
            Reel::KillCam { stills, .. } => stills.get(stills.partition_point(|still| still.tick <= shown)).cloned(),
        })
    }

    /// Goes to `tick`, or as near to it as there is. No cue is played on the way.
    ///
    /// # Errors
    /// If that part of a recording cannot be read.
    pub fn seek(&mut self, tick: Tick) -> Result<(), FileError> {
        match &mut self.reel {
            Reel::Recording(rerun) => {
                let sought = rerun.seek(tick);
                let still = rerun.still(self.viewer);
                self.cut_to(still);
                sought
            }
            Reel::KillCam { stills, .. } => {
                let still = stills[stills.partition_point(|still| still.tick < tick).min(stills.len() - 1)].clone();
                self.cut_to(still);
                Ok(())
            }
        }
    }

    fn cut_to(&mut self, still: Still<G::Body>) {
        self.position = still.tick.get() as f64;
        self.film = Film::at(still);
        self.scene_events.is_stale = true;
    }

    /// Plays at `speed` times the match's own. Zero pauses.
    ///
    /// # Errors
    /// If `speed` is not from 0 to 64. Nothing is changed.
    #[doc(alias = "pause")]
    pub fn set_speed(&mut self, speed: f32) -> Result<(), BadSpeed> {
        if !(0.0..=FASTEST).contains(&speed) {
            return Err(BadSpeed { speed });
        }
        self.speed = speed;
        Ok(())
    }

    /// How fast it plays.
    pub fn speed(&self) -> f32 {
        self.speed
    }

    /// Shows only what `player` could know: the actors in their view, without what was hidden from them. `None` shows
    /// everything, as a recording does at first. A kill cam always shows what its own player knew.
    pub fn watch_as(&mut self, player: Option<PlayerId>) {
        if let Reel::Recording(rerun) = &self.reel {
            self.viewer = player;
            self.film = Film::at(rerun.still(player));
            self.scene_events.is_stale = true;
        }
    }

    /// Those who were playing on this tick of a recording, in order of id. A kill cam has none.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.rerun().into_iter().flat_map(Rerun::players)
    }

    /// The actor to put the camera at: the killer, or the one that the watched player controls.
    pub fn viewpoint(&self) -> Option<ActorId> {
        match &self.reel {
            Reel::Recording(rerun) => rerun.controlled_by(self.viewer?),
            Reel::KillCam { killer, .. } => self.film.state(*killer).map(|actor| actor.id),
        }
    }

    fn rerun(&self) -> Option<&Rerun<G>> {
        match &self.reel {
            Reel::Recording(rerun) => Some(rerun),
            Reel::KillCam { .. } => None,
        }
    }

    /// The rules, with the numbers of this tick.
    pub fn rules(&self) -> &Rules<G> {
        match &self.reel {
            Reel::Recording(rerun) => &rerun.rules,
            Reel::KillCam { rules, .. } => rules,
        }
    }

    /// The tick whose state is shown.
    pub fn tick(&self) -> Tick {
        self.film.to.tick
    }

    /// Its first tick and its last.
    pub fn span(&self) -> (Tick, Tick) {
        match &self.reel {
            Reel::Recording(rerun) => rerun.reader.span,
            Reel::KillCam { stills, .. } => (stills[0].tick, stills[stills.len() - 1].tick),
        }
    }

    /// The earliest tick that is lost to damage, in the parts that have been read. Playing and seeking leap from there to
    /// the next full state. After a [`verify`](Self::verify) that finds no mismatch, all parts have been read.
    pub fn first_lost(&self) -> Option<Tick> {
        self.rerun()?.reader.first_lost()
    }

    /// Whether it has played to its end.
    pub fn is_over(&self) -> bool {
        self.position >= self.span().1.get() as f64
    }

    /// The earliest disagreement between today's code and the recording, among the ticks that have been run.
    pub fn mismatch(&self) -> Option<&Mismatch> {
        self.rerun()?.mismatch.as_ref()
    }

    /// Runs the whole recording with nothing drawn, and stops at the first [`mismatch`](Self::mismatch) or at the end.
    ///
    /// # Errors
    /// If a part of it cannot be read.
    pub fn verify(&mut self) -> Result<Option<Mismatch>, FileError> {
        let Reel::Recording(rerun) = &mut self.reel else { return Ok(None) };
        rerun.mismatch = None;
        rerun.start_before(Tick::ZERO)?;
        while rerun.mismatch.is_none() && rerun.advance()? {}
        let still = rerun.still(self.viewer);
        self.cut_to(still);
        Ok(self.mismatch().cloned())
    }

    /// Plays with the numbers that the definitions had when the recording began, in place of today's. Use it to watch a
    /// match from before a change of balance. Those of a reload during the recording are always used.
    ///
    /// # Errors
    /// If today's definitions cannot take those numbers, or the recording cannot be read.
    pub fn use_recorded_numbers(&mut self) -> Result<(), FileError> {
        let tick = self.tick();
        let Reel::Recording(rerun) = &mut self.reel else { return Ok(()) };
        rerun.first_rules = rerun.tuned(&rerun.reader.header.tuning)?;
        rerun.mismatch = None;
        rerun.start_before(tick)?;
        self.seek(tick)
    }

    /// The actors to draw on this frame, in order of id. Each is here for at least one frame, at any speed.
    pub fn scene(&self) -> impl Iterator<Item = SceneActor<'_, G::Body>> {
        self.film.ids().into_iter().filter_map(|id| self.scene_actor(id))
    }

    /// One actor of the [`scene`](Self::scene).
    pub fn scene_actor(&self, id: ActorId) -> Option<SceneActor<'_, G::Body>> {
        let state = self.film.state(id)?;
        let is_owned = self.viewer.is_some_and(|player| state.is_owned_by(player));
        let timeline = if is_owned { Timeline::Owned } else { Timeline::Watched };
        Some(SceneActor { state: self.rules().view(state, self.tick()), body: self.drawn(id)?, timeline })
    }

    /// A body as it should be drawn on this frame, by [`Game::blend`].
    pub fn drawn(&self, id: ActorId) -> Option<G::Body> {
        self.film.body(self.rules().hooks(), id, Moment::from_ticks(self.position))
    }

    /// The next one-shot cue, as an [`Event::Cue`].
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    /// The next change in the [`scene`](Self::scene), as from [`Client::poll_scene_event`](crate::Client::poll_scene_event).
    pub fn poll_scene_event(&mut self) -> Option<Event> {
        if self.scene_events.is_stale {
            let mut events = std::mem::take(&mut self.scene_events);
            events.catch_up(self.scene(), |id| self.film.to.hidden.contains(&id));
            self.scene_events = events;
        }
        self.scene_events.pop()
    }
}

impl<G: Game> fmt::Debug for Playback<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Playback").field("tick", &self.tick()).field("speed", &self.speed).finish_non_exhaustive()
    }
}
