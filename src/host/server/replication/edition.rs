//! The encodings that there are of an actor, one for each way of knowing it.

/// Which encoding of an actor a client is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Edition {
    pub(super) handling: Handling,
    /// The player controls an ally of the actor, and does not own it.
    pub(super) is_allied: bool,
}

impl Edition {
    pub(super) const WATCHED: Self = Self::watched(false);
    pub(super) const OWNED: Self = Self { handling: Handling::Owned, is_allied: false };

    pub(super) const fn watched(is_allied: bool) -> Self {
        Self { handling: Handling::Watched, is_allied }
    }

    pub(super) fn is_simulated(self) -> bool {
        self.handling.is_simulated()
    }

    /// Its place among the editions that are foreseen, if it is one.
    pub(super) fn among_foreseen(self) -> Option<usize> {
        let place = Handling::FORESEEN.iter().position(|handling| *handling == self.handling)?;
        Some(2 * place + usize::from(self.is_allied))
    }
}

/// What a client does with an actor, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Handling {
    Owned,
    Chosen,
    Pushed,
    Displaced,
    Watched,
}

impl Handling {
    const FORESEEN: [Self; 3] = [Self::Chosen, Self::Pushed, Self::Displaced];

    pub(super) fn is_simulated(self) -> bool {
        self != Self::Watched
    }

    pub(super) fn is_foreseen(self) -> bool {
        Self::FORESEEN.contains(&self)
    }

    /// Whether shots meet the actor in the present.
    pub(super) fn is_present(self) -> bool {
        !matches!(self, Self::Displaced | Self::Watched)
    }
}
