//! The parts of a client that only play with a server has.

use std::fmt;
use std::num::NonZeroUsize;

use super::clock::Clock;
use super::comparison::Comparison;
use super::config::ClientConfig;
use super::connection::Connection;
use super::forecast::Forecast;
use super::received::Received;
use super::status::{ClientStats, Phase};
use crate::base::codec::Sampled;
use crate::base::id::PlayerId;
use crate::gameplay::world::{Game, Machine, Rules};
use crate::player::presenter::Worlds;
use crate::wire::INPUT_LIMIT;

/// What makes a [`LocalPlayer`](crate::LocalPlayer) a [`Client`](crate::Client). A game has no use for it.
pub struct ClientBackend<G: Game> {
    /// With the numbers of the predicted tick.
    pub(super) rules: Rules<G>,
    pub(super) config: ClientConfig,
    pub(super) phase: Phase,
    pub(super) connection: Connection,
    pub(super) clock: Clock,
    pub(super) received: Received<G>,
    pub(super) forecast: Forecast<G>,
    pub(super) comparison: Comparison<G>,
    pub(super) stats: ClientStats,
}

impl<G: Game> ClientBackend<G> {
    pub(super) fn new(rules: &Rules<G>, config: ClientConfig) -> Self {
        let rules = rules.for_one_machine();
        let horizon = NonZeroUsize::new(rules.rate().ticks(config.horizon) as usize).unwrap_or(NonZeroUsize::MIN);
        let mut clock = Clock::default();
        clock.extra_margin = rules.rate().fractional(config.extra_margin);
        clock.local_server = config.local;
        clock.horizon = horizon.get() as f64;
        let mut connection = Connection::default();
        connection.inbox.is_local = config.local;
        Self {
            phase: Phase::Joining,
            connection,
            clock,
            received: Received::new(&rules),
            forecast: Forecast::new(horizon, Sampled::new(&G::Input::default(), INPUT_LIMIT).unwrap_or_default()),
            comparison: Comparison::new(),
            stats: ClientStats::default(),
            rules,
            config,
        }
    }

    pub(super) fn worlds_of(&self, player: PlayerId) -> Worlds<'_, G::Body> {
        Worlds {
            predicted: &self.forecast.open.world,
            shown: self.forecast.shown(),
            confirmed: &self.received.replica.world,
            machine: Machine::Client(player),
        }
    }

    pub(super) fn time_scale(&self) -> f32 {
        self.clock.scale() * self.clock.speed()
    }
}

impl<G: Game> fmt::Debug for ClientBackend<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("phase", &self.phase)
            .field("tick", &self.forecast.tick())
            .finish_non_exhaustive()
    }
}
