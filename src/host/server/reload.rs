//! Changing a running match's numbers.

use super::Server;
use crate::base::codec;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::world::{Game, MOST_PENDING, Rules};
use crate::wire::Down;

/// The most bytes that a match's numbers may take. A welcome holds several sets of them.
const TUNING_LIMIT: usize = 1 << 18;

/// Why [`Server::reload`] left the match as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReloadError {
    /// The rules differ in more than numbers. This says where.
    #[error("only numbers can be reloaded, and more than that has changed in {0}; restart the match")]
    OtherShape(String),
    /// Eight reloads are waiting for their ticks already.
    #[error("{MOST_PENDING} reloads are waiting already; try again in a second")]
    TooMany,
    /// The numbers take more than 256 KiB.
    #[error("the numbers take {0} bytes, and the limit for a reload is {TUNING_LIMIT}")]
    TooLarge(usize),
}

impl<G: Game> Server<G> {
    /// Takes the numbers of `rules` into the match, and sends them to every client. Returns the tick at whose end they
    /// take hold, here and there. As with a [time scale](Self::set_time_scale), it is about a round trip away.
    ///
    /// The numbers are those of attributes, effects and the terms of abilities. The game and its code stay as they are.
    ///
    /// # Errors
    /// If `rules` differ from the match's in anything else. Nothing is changed.
    pub fn reload(&mut self, rules: &Rules<G>) -> Result<Tick, ReloadError> {
        if let Some(what) = self.rules().first_other_shape(rules) {
            return Err(ReloadError::OtherShape(what));
        }
        let tuning = rules.tuning();
        let tuned = self.rules().tuned(&tuning).map_err(|error| ReloadError::OtherShape(error.to_string()))?;
        let earliest = self.after_notice();
        let earliest = Moment::from_ticks(self.clock.tempo.time_at(earliest.ticks())).tick().max(self.tick()) + 1;
        let eras = &mut self.simulation.eras;
        let pending: Vec<_> = eras.after(self.simulation.state.world.tick).collect();
        let tick = pending.iter().copied().fold(earliest, Tick::max);
        if pending.len() >= MOST_PENDING && !pending.contains(&tick) {
            return Err(ReloadError::TooMany);
        }
        let mut message = Vec::new();
        codec::put(&Down::Reload(tick, tuning), &mut message);
        if message.len() > TUNING_LIMIT {
            return Err(ReloadError::TooLarge(message.len()));
        }

        self.fingerprints.insert(tuned.fingerprint());
        eras.add(tick, tuned);
        self.connections.tell_all(&message);
        Ok(tick)
    }
}
