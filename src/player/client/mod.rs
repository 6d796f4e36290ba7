//! Playing with a server, as a state machine with no sockets and no clock of its own.
//!
//! What is shown is always the server's newest state (`received`) plus a replay of what the server has not
//! answered (`forecast`). Only an update changes the first, and the second can be thrown away and made again.
//! `backend` holds both. `intake` fills the first, `frame` makes the second, and no other file writes to either.

mod aiming;
mod backend;
mod clock;
mod comparison;
mod config;
mod congestion;
mod connection;
mod forecast;
mod frame;
mod host;
mod intake;
mod known_actors;
mod news;
mod received;
mod replica;
mod setting;
mod status;
mod stepper;
mod update_log;
mod uplink;

use std::time::Duration;

pub use backend::ClientBackend;
pub use config::ClientConfig;
pub use status::{ClientStats, Phase};

use super::LocalPlayer;
use super::local::Backend;
use super::presenter::Presenter;
use crate::base::id::PlayerId;
use crate::base::tick::Moment;
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Rules};
use crate::wire::Seat;

/// One player's connection to a server, and their prediction. Most of its methods are those of every [`LocalPlayer`].
pub type Client<G> = LocalPlayer<G, ClientBackend<G>>;

impl<G: Game> Client<G> {
    /// A client that joins the server which its transport connects to.
    pub fn new(rules: Rules<G>, config: ClientConfig) -> Self {
        Self { presenter: Presenter::new(rules.rate(), config.kill_cam), backend: ClientBackend::new(&rules, config) }
    }

    /// Runs one frame: takes in what has arrived, corrects the prediction, runs the ticks that are due with
    /// `input`, and calls the callbacks whose verdicts have come.
    ///
    /// `now` is the time on any steady clock of yours, such as the time since the game started.
    pub fn update(&mut self, now: Duration, input: G::Input, view: &mut G::View<'_>) {
        self.run_frame(now, Some(input), view);
    }

    /// The rest of a frame that has had its [`update`](Self::update), for news that has come since.
    pub(crate) fn go_on(&mut self, now: Duration, view: &mut G::View<'_>) {
        self.run_frame(now, None, view);
    }

    /// Where the client is in its session.
    pub fn phase(&self) -> Phase {
        self.backend.phase
    }

    /// The player, once the server has accepted them.
    pub fn player(&self) -> Option<PlayerId> {
        self.backend.player()
    }

    /// What [`ClientConfig::resume`] needs to take this player's place back after a disconnect.
    pub fn seat(&self) -> Option<Seat> {
        self.backend.connection.welcome.map(|welcome| welcome.seat)
    }

    /// How fast the match runs at the predicted tick: 1 at its own speed, and 0 in a pause. It is lower while the server
    /// [cannot keep up](crate::Server::speed).
    pub fn time_scale(&self) -> f32 {
        self.backend.time_scale()
    }

    /// The moment of the server's timeline at which watched actors are drawn.
    pub fn drawn_moment(&self) -> Moment {
        self.backend.clock.behind()
    }

    /// The client's figures.
    pub fn stats(&self) -> ClientStats {
        let ClientBackend { clock, connection, stats, .. } = &self.backend;
        let span = |ticks: f64| self.rules().rate().span(ticks / f64::from(clock.speed()));
        ClientStats {
            round_trip: span(clock.round_trip()),
            margin: span(clock.margin()),
            drawing_delay: span(clock.delay()),
            loss: clock.loss_with_overdue() as f32,
            pending_keys: self.presenter.ledger.pending(),
            input_delay: clock.input_delay as u64,
            bytes_sent: connection.bytes_sent,
            bytes_received: connection.bytes_received,
            ..*stats
        }
    }

    /// The server's newest state.
    pub(crate) fn held(&self) -> impl Iterator<Item = &Actor<G::Body>> {
        self.backend.received.replica.world.iter()
    }

    /// Turns on [`ClientConfig::check_determinism`].
    pub(crate) fn check_determinism(&mut self) {
        self.backend.config.check_determinism = true;
    }
}
