//! The kill cam and the replay, either of which takes the place of the live picture while the match goes on.

use precast::prelude::*;
use precast::recording::{MemoryFile, Playback};
use precast::{FileError, Participant, SceneSource};

use crate::game::Arena;

/// A kill cam is over by the time that its victim is back.
pub const KILL_CAM: Duration = Duration::from_millis(2600);
/// So that it shows a little of what followed the kill.
const KILL_CAM_AFTER: Duration = Duration::from_millis(400);
const SKIP: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Cinema {
    film: Option<Playback<Arena>>,
    is_replay: bool,
    /// When a kill cam is to start, and of whom.
    next_kill_cam: Option<(Duration, ActorId)>,
}

impl Cinema {
    /// Takes a frame's live events. `behind` is how late players see others.
    pub fn update(&mut self, player: &dyn Participant<Arena>, now: Duration, live: &[Event], behind: Duration) {
        let me = player.me().map(|me| me.id());
        for event in live {
            if let Event::Cue(cue) = event
                && let Some(killer) = cue.payload(player.rules().game().kit.slain).filter(|_| Some(cue.target()) == me)
            {
                self.next_kill_cam = Some((now + KILL_CAM_AFTER, killer));
            }
        }
        self.film.take_if(|film| film.is_over());
        if let Some((_, killer)) = self.next_kill_cam.take_if(|(at, _)| *at <= now).filter(|_| self.film.is_none()) {
            self.film = player.kill_cam(killer, behind);
            self.is_replay = false;
        }
        self.film.take_if(|film| film.update(now).inspect_err(|error| eprintln!("the replay ends: {error}")).is_err());
    }

    /// What is on the screen: a kill cam, a replay, or else the `live` match on a client or among peers.
    pub fn screen<'a>(&'a mut self, live: &'a mut dyn SceneSource<Arena>) -> &'a mut dyn SceneSource<Arena> {
        match &mut self.film {
            Some(film) => film,
            None => live,
        }
    }

    pub fn is_live(&self) -> bool {
        self.film.is_none()
    }

    /// Plays the last ten seconds of the recording, or goes back to the match.
    pub fn toggle_replay(&mut self, rules: &Rules<Arena>, recording: &MemoryFile) -> Result<(), FileError> {
        if self.film.take().is_some() {
            return Ok(());
        }
        let mut film = Playback::open(rules.clone(), recording.contents())?;
        film.use_recorded_numbers()?;
        film.seek(film.span().1 - rules.rate().ticks(2 * SKIP))?;
        self.film = Some(film);
        self.is_replay = true;
        Ok(())
    }

    /// Goes back or on by so many skips.
    pub fn skip(&mut self, skips: i64) -> Result<(), FileError> {
        let Some(film) = self.film.as_mut().filter(|_| skips != 0) else { return Ok(()) };
        let ticks = skips.saturating_mul(film.rules().rate().ticks(SKIP).cast_signed());
        film.seek(precast::Tick::new(film.tick().get().saturating_add_signed(ticks)))
    }

    pub fn caption(&self) -> Option<String> {
        let film = self.film.as_ref()?;
        let seconds = film.rules().rate().duration(film.tick().since(film.span().0)).as_secs();
        let replay = format!("Replay {}:{:02}   Left and Right skip, P goes back", seconds / 60, seconds % 60);
        Some(if self.is_replay { replay } else { "Kill cam".to_owned() })
    }
}
