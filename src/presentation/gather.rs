//! Turning the inputs of frames into those of ticks.

use crate::world::Game;

/// The inputs of the frames since the last tick, folded into one.
#[derive(Default)]
pub(crate) struct Gathered<I>(Option<I>);

impl<I> Gathered<I> {
    pub(crate) fn add<G: Game<Input = I>>(&mut self, game: &G, frame: I) {
        match &mut self.0 {
            Some(gathered) => game.fold_input(gathered, &frame),
            None => self.0 = Some(frame),
        }
    }

    /// There is none if no frame has given one since this was last called.
    pub(crate) fn take(&mut self) -> Option<I> {
        self.0.take()
    }
}
