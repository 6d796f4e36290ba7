//! A client's settings.

use std::time::Duration;

use crate::base::net::InputDelay;
use crate::wire::Seat;

/// A client's settings. The defaults suit a game played over the internet.
#[derive(Clone, Debug)]
#[must_use]
pub struct ClientConfig {
    pub(super) token: Vec<u8>,
    pub(super) seat: Option<Seat>,
    pub(super) horizon: Duration,
    pub(super) timeout: Duration,
    pub(super) extra_margin: Duration,
    pub(super) smoothing: Duration,
    pub(super) kill_cam: Duration,
    pub(super) input_delay: InputDelay,
    pub(super) always_replay: bool,
    pub(super) check_determinism: bool,
    /// The server is in this process and is updated on the same frames.
    pub(super) local: bool,
}

impl ClientConfig {
    /// What the server's game is shown when it decides on the join, such as a ticket from a matchmaker.
    /// The default is empty, and a server takes up to 4 KiB.
    pub fn token(mut self, token: impl Into<Vec<u8>>) -> Self {
        self.token = token.into();
        self
    }

    /// Takes back a seat that an earlier client held, with its actors, in place of joining afresh.
    pub fn resume(mut self, seat: Seat) -> Self {
        self.seat = Some(seat);
        self
    }

    /// How far past the server's newest state the client predicts. The default is 1.5 s, and the most is 3 s.
    ///
    /// It must be above the round trip. A longer one rides out longer outages, keeps a copy of the
    /// predicted actors for each tick of it, and makes the worst replay longer.
    pub fn horizon(mut self, horizon: Duration) -> Self {
        self.horizon = horizon.min(Duration::from_secs(3));
        self
    }

    /// How long the server may be silent before the client gives up. The default is 10 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Time added to the margin by which inputs arrive early. The default is none, and the most is 1 s.
    ///
    /// The margin already adapts to jitter and loss. More means fewer late commands and slower verdicts.
    pub fn extra_margin(mut self, margin: Duration) -> Self {
        self.extra_margin = margin.min(Duration::from_secs(1));
        self
    }

    /// How long a correction of an owned or foreseen body takes to fade out of the drawing. The
    /// default is 150 ms. Zero snaps.
    pub fn smoothing(mut self, duration: Duration) -> Self {
        self.smoothing = duration;
        self
    }

    /// Shows the scene and the predicted cues this many ticks late. One that rises follows the round trip. There is
    /// none by default.
    ///
    /// A command is still taken or refused at once, and [`Client::actor`](crate::Client::actor) shows it at once.
    pub fn input_delay(mut self, delay: InputDelay) -> Self {
        self.input_delay = delay;
        self
    }

    /// How much of the match is kept for [`Client::kill_cam`](crate::Client::kill_cam), as a copy of the visible actors
    /// for each update. The default is none, and the most is 30 s.
    pub fn kill_cam(mut self, length: Duration) -> Self {
        self.kill_cam = length;
        self
    }

    pub(crate) fn for_local_server(self) -> Self {
        Self { local: true, timeout: Duration::MAX, ..self }
    }

    /// Replays on every update, whether or not anything differs. It is off by default. Turn it on to
    /// measure the worst case.
    pub fn always_replay(mut self, always: bool) -> Self {
        self.always_replay = always;
        self
    }

    /// Replays twice on every frame, and reports a [`Fault`](crate::Fault) that names the ability whose two runs
    /// differ. It is off by default, and slow.
    pub fn check_determinism(mut self, check: bool) -> Self {
        self.check_determinism = check;
        self
    }
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            token: Vec::new(),
            seat: None,
            horizon: Duration::from_millis(1500),
            timeout: Duration::from_secs(10),
            extra_margin: Duration::ZERO,
            smoothing: Duration::from_millis(150),
            input_delay: InputDelay::default(),
            kill_cam: Duration::ZERO,
            always_replay: false,
            check_determinism: false,
            local: false,
        }
    }
}
