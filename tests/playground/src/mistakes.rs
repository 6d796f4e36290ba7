//! Mistakes that are planted in the game's code. They unwind with no message printed, or a search would print millions.

use precast::prelude::*;

use crate::field::Body;

/// What each of them panics with.
pub(crate) const PLANTED: &str = "a planted mistake";
/// The name of the ability that panics.
pub(crate) const BLUNDER: &str = "Blunder";

pub(crate) fn panic_as_planted() -> ! {
    std::panic::resume_unwind(Box::new(PLANTED))
}

/// An actor that is hidden from everyone because the game panics over it. It is known by its height.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lemon {
    InCanSee,
    InRedact,
}

impl Lemon {
    fn height(self) -> f32 {
        match self {
            Self::InCanSee => 7001.0,
            Self::InRedact => 7002.0,
        }
    }

    pub(crate) fn spawn(self) -> Spawn<Body> {
        Spawn::new([0.0, self.height(), 0.0])
    }

    pub(crate) fn of(body: &Body) -> Option<Self> {
        [Self::InCanSee, Self::InRedact].into_iter().find(|lemon| lemon.height() == body[1])
    }
}
