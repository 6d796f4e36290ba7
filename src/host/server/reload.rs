//! Changing a running match's sheets and numbers.

use super::Server;
use crate::base::codec;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::world::{BuildError, Game, MOST_PENDING, Rules, Sheet};
use crate::wire::Down;

/// The most bytes that a reload may take. A welcome holds several.
const TUNING_LIMIT: usize = 1 << 18;

/// Why [`Server::reload`] left the match as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReloadError {
    /// The sheets have mistakes.
    #[error(transparent)]
    Mistakes(#[from] BuildError),
    /// Something has changed that a running match cannot take. This says what.
    #[error("{0}; undo that, or restart the match")]
    OtherShape(String),
    /// The new rules have given out the handle of this definition, and it has another in the match.
    #[error(
        "the new rules were asked for {0}, whose handle is another in the match; use `reload_sheets`, and ask `Server::rules`"
    )]
    MovedHandle(String),
    /// Eight reloads are waiting for their ticks already.
    #[error("{MOST_PENDING} reloads are waiting already; try again in a second")]
    TooMany,
    /// What the clients need takes more than 256 KiB.
    #[error("it takes {0} bytes, and the limit for a reload is {TUNING_LIMIT}")]
    TooLarge(usize),
}

impl<G: Game> Server<G> {
    /// Puts `sheets` in the place of all that the rules were built with, and sends them to every client. Returns the tick
    /// at whose end they take hold, here and there. As with a [time scale](Self::set_time_scale), it is about a round trip
    /// away.
    ///
    /// They may add definitions, and change effects, steps and numbers. Every handle keeps its meaning, and from that tick
    /// on [`rules`](Self::rules) has the new ones.
    ///
    /// # Errors
    /// If the sheets have mistakes, or a change that the match cannot take. Nothing is changed.
    pub fn reload_sheets(&mut self, sheets: impl IntoIterator<Item = Sheet>) -> Result<Tick, ReloadError> {
        let rules = self.last_loaded.with_sheets(sheets.into_iter().collect())?;
        self.reload(&rules)
    }

    /// The same, with the sheets of `rules` and the numbers that its code gave. The game and its code stay as they are.
    ///
    /// A definition that only a sheet names can have another handle in `rules` than in the match. [`Rules::find`] then no
    /// longer gives it, so ask [`rules`](Self::rules).
    ///
    /// # Errors
    /// As for [`reload_sheets`](Self::reload_sheets), and if the code has changed more than numbers.
    pub fn reload(&mut self, rules: &Rules<G>) -> Result<Tick, ReloadError> {
        let next = self.simulation.eras.newest().reloaded(rules).map_err(ReloadError::OtherShape)?;
        if let Some(handle) = rules.first_moved_handle(&next) {
            return Err(ReloadError::MovedHandle(handle));
        }
        let earliest = self.after_notice();
        let earliest = Moment::from_ticks(self.clock.tempo.time_at(earliest.ticks())).tick().max(self.tick()) + 1;
        let eras = &mut self.simulation.eras;
        let pending: Vec<_> = eras.after(self.simulation.state.world.tick).collect();
        let tick = pending.iter().copied().fold(earliest, Tick::max);
        if pending.len() >= MOST_PENDING && !pending.contains(&tick) {
            return Err(ReloadError::TooMany);
        }
        let mut message = Vec::new();
        codec::put(&Down::Reload(tick, next.tuning().into()), &mut message);
        if message.len() > TUNING_LIMIT {
            return Err(ReloadError::TooLarge(message.len()));
        }
        rules.withhold_moved_handles(&next);
        self.fingerprints.extend([rules.fingerprint(), next.fingerprint()]);
        self.last_loaded = rules.clone();
        eras.add(tick, next);
        self.connections.tell_all(&message);
        Ok(tick)
    }
}
