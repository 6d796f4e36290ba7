//! Turning the inputs of frames into those of ticks.

use crate::base::button::Buttons;
use crate::base::codec::Data;
use crate::gameplay::world::{Game, Rules};

#[derive(Default)]
pub(crate) struct Gathered<I> {
    /// The inputs of the frames since the last tick, folded into one.
    input: Option<I>,
    last_frame: Buttons,
}

impl<I: Data> Gathered<I> {
    pub(crate) fn add<G: Game<Input = I>>(&mut self, rules: &Rules<G>, mut frame: I) {
        self.last_frame = self.last_frame.follow(&mut frame);
        rules.fold_input(&mut self.input, frame);
    }

    /// Keeps an input that was taken and not used, with its presses.
    pub(crate) fn put_back<G: Game<Input = I>>(&mut self, rules: &Rules<G>, input: I) {
        rules.fold_input(&mut self.input, input);
    }

    /// There is none if no frame has given one since this was last called.
    pub(crate) fn take(&mut self) -> Option<I> {
        self.input.take()
    }
}
