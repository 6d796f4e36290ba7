//! Playing a recording or a kill cam.

use std::fmt;
use std::io::{Read, Seek};
use std::time::Duration;

use super::kill_cam::KillCam;
use super::scene::{Background, Compositor, Viewing};
use super::{Event, Scene, SceneActor, SceneSource};
use crate::base::id::{ActorId, PlayerId};
use crate::base::queue::Queue;
use crate::base::tick::{Moment, Tick};
use crate::base::time_scale::{self, BadTimeScale};
use crate::gameplay::world::{Game, Rules};
use crate::stored::recording::{Mismatch, Rerun, VisibleTick};
use crate::stored::{FileError, Migration};
use crate::wire::Departure;

const FASTEST: f32 = 64.0;
/// A longer frame counts as this long, so that a slow playback cannot fall ever further behind.
const LONGEST_FRAME: Duration = Duration::from_millis(250);

/// What is being played.
enum Footage<G: Game> {
    /// It is run as far as the first tick that is not behind the picture.
    Recording(Box<Rerun<G>>),
    KillCam(Rules<G>, Box<KillCam<G::Body>>),
}

/// A match that is being played again: a recording, or a kill cam.
///
/// On each frame call [`update`](Self::update), and draw it as any other [`SceneSource`].
pub struct Playback<G: Game> {
    footage: Footage<G>,
    scene: Compositor<G::Body>,
    viewer: Option<PlayerId>,
    camera: Option<ActorId>,
    /// In fractional ticks.
    position: f64,
    speed: f32,
    last_frame: Option<Duration>,
    events: Queue<Event>,
}

fn departure<B>(visible: &VisibleTick<B>, id: ActorId) -> Departure {
    if visible.hidden.contains(&id) { Departure::Hidden } else { Departure::Despawned }
}

fn add_actors<B: Clone + Default>(background: &mut Background<B>, visible: &VisibleTick<B>) {
    background.add_tick(visible.tick, visible.living.iter(), &visible.despawned, |id| departure(visible, id));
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
        let rerun = Rerun::open(rules, recording, migration)?;
        Ok(Self::new(Footage::Recording(Box::new(rerun)), None))
    }

    pub(super) fn of_kill_cam(rules: Rules<G>, kill_cam: KillCam<G::Body>, viewer: PlayerId) -> Self {
        Self::new(Footage::KillCam(rules, Box::new(kill_cam)), Some(viewer))
    }

    fn new(footage: Footage<G>, viewer: Option<PlayerId>) -> Self {
        let mut playback = Self {
            footage,
            scene: Compositor::default(),
            viewer,
            camera: None,
            position: 0.0,
            speed: 1.0,
            last_frame: None,
            events: Queue::default(),
        };
        playback.cut_to(Tick::ZERO);
        playback
    }

    /// Plays on by the time since the last frame, of which 250 ms count at most. `now` is the time on any steady clock.
    ///
    /// # Errors
    /// If the part of a recording that it has come to cannot be read. It is then paused. A kill cam never fails.
    pub fn update(&mut self, now: Duration) -> Result<(), FileError> {
        let elapsed = now.saturating_sub(self.last_frame.replace(now).unwrap_or(now)).min(LONGEST_FRAME);
        let before = self.tick();
        self.position += self.rules().rate().fractional(elapsed) * f64::from(self.speed);
        self.events.begin_frame();
        self.scene.begin_frame(elapsed);
        let loaded = self.load_after(before);
        if loaded.is_err() {
            self.speed = 0.0;
        }
        self.draw();
        loaded
    }

    /// Gives the scene all that it needs to get from the tick `before` to the position, which stops where that runs out.
    fn load_after(&mut self, before: Tick) -> Result<(), FileError> {
        match &mut self.footage {
            Footage::KillCam(_, kill_cam) => {
                self.position = self.position.min(kill_cam.span.1.get() as f64);
                for scheduled in kill_cam.cues_between(before, Moment::from_ticks(self.position).tick()) {
                    self.scene.play_on(scheduled.on_track, scheduled.cue.clone());
                }
            }
            Footage::Recording(rerun) => {
                while Moment::from(rerun.tick()) < Moment::from_ticks(self.position) {
                    let last = rerun.tick();
                    let advanced = rerun.advance();
                    if advanced != Ok(true) {
                        self.position = last.get() as f64;
                        return advanced.map(drop);
                    }
                    let visible = rerun.visible_to(self.viewer);
                    if visible.tick > last + 1 || !rerun.follows_on() {
                        // A recording lacks the ticks that are damaged, and those for which a peer was cut off. Nothing is
                        // blended across those, or into a state that a peer took from another.
                        self.position = self.position.max(visible.tick.get() as f64);
                    }
                    add_actors(&mut self.scene.background, &visible);
                    self.scene.background.skip_to(Moment::from_ticks(self.position).tick());
                    for cue in visible.cues {
                        self.scene.play_on(visible.tick, cue);
                    }
                }
            }
        }
        Ok(())
    }

    fn draw(&mut self) {
        let (rules, camera) = match &self.footage {
            Footage::Recording(rerun) => (rerun.rules(), self.viewer.and_then(|player| rerun.controlled_by(player))),
            Footage::KillCam(rules, kill_cam) => (rules, Some(kill_cam.killer)),
        };
        let moment = Moment::from_ticks(self.position);
        self.camera = camera;
        self.scene.arrange(rules.hooks(), None, moment);
        for cue in self.scene.finish(rules.rate(), |_| {}) {
            self.events.offer(Event::Cue(cue));
        }
        self.scene.forget(moment.tick());
    }

    /// Goes to `tick`, or as near to it as there is. No cue is played on the way.
    ///
    /// # Errors
    /// If that part of a recording cannot be read.
    pub fn seek(&mut self, tick: Tick) -> Result<(), FileError> {
        let sought = match &mut self.footage {
            Footage::Recording(rerun) => rerun.seek(tick),
            Footage::KillCam(..) => Ok(()),
        };
        self.cut_to(tick);
        sought
    }

    /// Starts the picture again: a kill cam's as near to `tick` as it has, and a recording's where it has been run to.
    fn cut_to(&mut self, tick: Tick) {
        let tick = match &self.footage {
            Footage::Recording(rerun) => {
                let visible = rerun.visible_to(self.viewer);
                let mut background = Background::default();
                background.advance(visible.tick.into());
                add_actors(&mut background, &visible);
                self.scene.cut_to(background, |id| departure(&visible, id));
                visible.tick
            }
            Footage::KillCam(_, kill_cam) => {
                let tick = tick.clamp(kill_cam.span.0, kill_cam.span.1);
                self.scene.cut_to(kill_cam.background_from(tick), |id| kill_cam.departure(id, tick));
                tick
            }
        };
        self.position = tick.get() as f64;
        self.draw();
    }

    /// Plays at `speed` times the match's own. Zero pauses.
    ///
    /// # Errors
    /// If `speed` is not from 0 to 64. Nothing is changed.
    #[doc(alias = "pause")]
    pub fn set_speed(&mut self, speed: f32) -> Result<(), BadTimeScale> {
        time_scale::check(speed, FASTEST)?;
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
        if self.rerun().is_some() && player != self.viewer {
            self.viewer = player;
            self.cut_to(self.tick());
        }
    }

    /// Those who were playing on this tick of a recording, in order of id. A kill cam has none.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.rerun().into_iter().flat_map(Rerun::players)
    }

    /// The actor to put the camera at: the killer, or the one that the watched player controls.
    pub fn viewpoint(&self) -> Option<ActorId> {
        self.scene().viewpoint()
    }

    fn rerun(&self) -> Option<&Rerun<G>> {
        match &self.footage {
            Footage::Recording(rerun) => Some(rerun),
            Footage::KillCam(..) => None,
        }
    }

    /// The rules, with the numbers of this tick.
    pub fn rules(&self) -> &Rules<G> {
        match &self.footage {
            Footage::Recording(rerun) => rerun.rules(),
            Footage::KillCam(rules, _) => rules,
        }
    }

    /// The tick whose state is shown.
    pub fn tick(&self) -> Tick {
        Moment::from_ticks(self.position).tick()
    }

    /// Its first tick and its last.
    pub fn span(&self) -> (Tick, Tick) {
        match &self.footage {
            Footage::Recording(rerun) => rerun.span(),
            Footage::KillCam(_, kill_cam) => kill_cam.span,
        }
    }

    /// The earliest tick that is lost to damage, in the parts that have been read. Playing and seeking leap from there to
    /// the next full state. After a [`verify`](Self::verify) that finds no mismatch, all parts have been read.
    pub fn first_lost(&self) -> Option<Tick> {
        self.rerun()?.first_lost()
    }

    /// Whether it has played to its end.
    pub fn is_over(&self) -> bool {
        self.tick() >= self.span().1
    }

    /// The earliest disagreement between today's code and the recording, among the ticks that have been run.
    pub fn mismatch(&self) -> Option<&Mismatch> {
        self.rerun()?.mismatch()
    }

    /// Runs the whole recording with nothing drawn, and stops at the first [`mismatch`](Self::mismatch) or at the end.
    ///
    /// # Errors
    /// If a part of it cannot be read.
    pub fn verify(&mut self) -> Result<Option<Mismatch>, FileError> {
        let Footage::Recording(rerun) = &mut self.footage else { return Ok(None) };
        let verified = rerun.verify();
        self.cut_to(self.tick());
        verified?;
        Ok(self.mismatch().cloned())
    }

    /// Plays with the numbers that the definitions had when the recording began, in place of today's. Use it to watch a
    /// match from before a change of balance. Those of a reload during the recording are always used.
    ///
    /// # Errors
    /// If today's definitions cannot take those numbers, or the recording cannot be read.
    pub fn use_recorded_numbers(&mut self) -> Result<(), FileError> {
        let tick = self.tick();
        let Footage::Recording(rerun) = &mut self.footage else { return Ok(()) };
        rerun.use_recorded_numbers(tick)?;
        self.seek(tick)
    }

    /// The actors to draw on this frame, in order of id. Each is here for at least one frame, at any speed.
    pub fn scene(&self) -> Scene<'_, G> {
        Scene::new(&self.scene, self.rules(), Viewing { viewer: self.viewer, shown: None, camera: self.camera })
    }

    /// An actor's body in the [`scene`](Self::scene).
    pub fn drawn(&self, id: ActorId) -> Option<G::Body> {
        self.scene().actor(id).map(SceneActor::into_body)
    }

    /// The next one-shot cue, as an [`Event::Cue`]. These wait for longer than the scene's, so a tool can list them.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    /// See [`SceneSource::poll_scene_event`].
    pub fn poll_scene_event(&mut self) -> Option<Event> {
        let rules = self.rules().clone();
        self.scene.poll_event(rules.defs(), None, None)
    }
}

impl<G: Game> SceneSource<G> for Playback<G> {
    fn scene(&self) -> Scene<'_, G> {
        self.scene()
    }

    fn poll_scene_event(&mut self) -> Option<Event> {
        self.poll_scene_event()
    }
}

impl<G: Game> fmt::Debug for Playback<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Playback").field("tick", &self.tick()).field("speed", &self.speed).finish_non_exhaustive()
    }
}
