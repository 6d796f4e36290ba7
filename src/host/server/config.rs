//! A server's settings.

use std::time::Duration;

use crate::base::tick::Tick;
use crate::rewind::Clamp;

/// A server's settings. The defaults suit a match of up to a hundred players over the internet.
#[derive(Clone, Debug)]
#[must_use]
pub struct ServerConfig {
    pub(super) max_players: usize,
    pub(super) max_handshakes: usize,
    pub(super) screens_joins: bool,
    pub(super) timeout: Duration,
    pub(super) seat_kept: Duration,
    pub(super) grace: Duration,
    pub(super) ticks_per_update: u16,
    pub(super) bytes_per_second: u32,
    pub(super) clamp: Option<Clamp>,
    pub(super) switching: Duration,
    pub(super) seed: Option<u64>,
    pub(super) first_tick: Tick,
    pub(super) is_parallel: bool,
}

impl ServerConfig {
    /// How many players there may be, counting spectators and seats that are being kept. The default is 128.
    pub fn max_players(mut self, players: usize) -> Self {
        self.max_players = players;
        self
    }

    /// How many connections may be waiting to join. The default is 256. Past it, the one that has been
    /// silent longest is dropped.
    pub fn max_handshakes(mut self, connections: usize) -> Self {
        self.max_handshakes = connections.max(1);
        self
    }

    /// The game decides on each join: it gets [`ServerEvent::JoinRequested`](super::ServerEvent) and
    /// answers with `accept` or `refuse`. By default everyone with the same rules is let in.
    pub fn screen_joins(mut self, screen: bool) -> Self {
        self.screens_joins = screen;
        self
    }

    /// How long a client may be silent, or take to join, before it is dropped. The default is 10 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How long a player who lost their connection can come back to their actors. The default is 60 s.
    pub fn keep_seats_for(mut self, duration: Duration) -> Self {
        self.seat_kept = duration;
        self
    }

    /// How late a command may arrive and still run. The default is 250 ms, and the most is 1 s.
    ///
    /// A longer grace rejects fewer commands on a bad link, and lets others see older presses take effect.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace.min(Duration::from_secs(1));
        self
    }

    /// Sends an update on every this-many ticks. The default is 1, and 3 gives 20 a second at 60 Hz.
    ///
    /// Fewer updates cost fewer bytes and less time, and others are drawn further in the past. A listen server's own
    /// player still gets every tick.
    pub fn ticks_per_update(mut self, ticks: u16) -> Self {
        self.ticks_per_update = ticks.max(1);
        self
    }

    /// How many bytes of updates each client is sent per second. The default is 64,000.
    ///
    /// Verdicts, cues with their actors, and the actors that the player owns, foresees or has changed are always sent.
    /// The other actors share what is left by priority, and at least one goes in each update. A new connection takes up to
    /// a second to reach this rate. A client whose link carries less is sent less, and its cues then get half of that. A listen server's own player has no budget.
    pub fn bytes_per_second(mut self, bytes: u32) -> Self {
        self.bytes_per_second = bytes;
        self
    }

    /// Makes the clients' updates on the threads of rayon's current pool. The bytes are the same. It is off by default,
    /// since waking threads costs a small match more than it saves.
    #[cfg(feature = "rayon")]
    pub fn parallel(mut self, parallel: bool) -> Self {
        self.is_parallel = parallel;
        self
    }

    /// How far back a player's traces may look. The default is [`Clamp::new`].
    pub fn clamp(mut self, clamp: Clamp) -> Self {
        self.clamp = Some(clamp);
        self
    }

    /// How long clients take to draw an actor from one [`Timeline`](crate::Timeline) to another. The default is
    /// 300 ms, and the most is 2 s. It is the server's setting because shots are traced along the same way.
    pub fn switching(mut self, duration: Duration) -> Self {
        self.switching = duration.min(Duration::from_secs(2));
        self
    }

    /// The seed of every roll in the match. By default it comes from the operating system. Set it in tests.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// The tick that the world starts at. The default is zero.
    pub fn first_tick(mut self, tick: Tick) -> Self {
        self.first_tick = tick.min(Tick::new(1 << 40));
        self
    }
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            max_players: 128,
            max_handshakes: 256,
            screens_joins: false,
            timeout: Duration::from_secs(10),
            seat_kept: Duration::from_secs(60),
            grace: Duration::from_millis(250),
            ticks_per_update: 1,
            bytes_per_second: 64_000,
            clamp: None,
            switching: Duration::from_millis(300),
            seed: None,
            first_tick: Tick::ZERO,
            is_parallel: false,
        }
    }
}
