//! A peer's settings.

use std::time::Duration;

use crate::base::codec;
use crate::base::net::InputDelay;
use crate::base::tick::TickRate;

/// A peer's settings. The defaults suit a game played over the internet.
///
/// Peers that differ in the rate, the windows, the heartbeat or the fingerprint refuse each other.
#[derive(Clone, Debug)]
#[must_use]
pub struct PeerConfig {
    rate: TickRate,
    acceptance: Duration,
    grace: Duration,
    timeout: Duration,
    fingerprint: u64,
    pub(super) heartbeat: Duration,
    pub(super) budget: u32,
    pub(super) input_delay: InputDelay,
    pub(crate) smoothing: Duration,
    pub(crate) kill_cam: Duration,
    pub(super) seed: Option<u64>,
    pub(super) check_determinism: bool,
}

impl PeerConfig {
    /// The tick rate. The default is 60 a second, and it is held between 1 and 1,000. A mesh uses its rules' rate.
    pub fn rate(mut self, rate: TickRate) -> Self {
        self.rate = TickRate::hz(rate.get().clamp(1, 1000));
        self
    }

    /// How old an intent may be when it comes straight from its author. The default is 500 ms, and it is held
    /// between 2 and 2,048 ticks.
    ///
    /// It must be well above the delay one way. A longer one rides out more loss, and allows longer rollbacks.
    pub fn acceptance(mut self, window: Duration) -> Self {
        self.acceptance = window;
        self
    }

    /// How old an intent may be when another peer has accepted it. Past this a tick is final. The default is
    /// 1.5 s. It is at least twice the acceptance window, and at most 4,096 ticks.
    ///
    /// It should exceed the acceptance window by two round trips. A state is kept for each tick of it.
    pub fn grace(mut self, window: Duration) -> Self {
        self.grace = window;
        self
    }

    /// How long no one may have heard from a player before they are dropped. The default is 3 s, and it is at
    /// least four heartbeats.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How much of the match a mesh keeps for [`Mesh::kill_cam`](crate::Mesh::kill_cam), as a copy of every actor for
    /// each tick. The default is none, and the most is 30 s.
    pub fn kill_cam(mut self, length: Duration) -> Self {
        self.kill_cam = length;
        self
    }

    /// How often a peer speaks when it has nothing new. The default is every 200 ms.
    ///
    /// A quicker one finds lost intents and desyncs sooner, and costs bytes.
    pub fn heartbeat(mut self, interval: Duration) -> Self {
        self.heartbeat = interval.min(Duration::from_secs(10));
        self
    }

    /// The most steps that one update runs. The default is 32, and the least is 4. A longer rollback is spread
    /// over several frames, while the game goes on.
    pub fn budget(mut self, steps: u32) -> Self {
        self.budget = steps.max(4);
        self
    }

    /// Has this peer's intents and commands count that many ticks later, so that the others have them in time and
    /// need not roll back. One that rises follows the way to the furthest player. There is none by default, and it is
    /// at most the acceptance window. Each peer chooses its own.
    pub fn input_delay(mut self, delay: InputDelay) -> Self {
        self.input_delay = delay;
        self
    }

    /// How long a [`Mesh`](crate::Mesh) takes to fade the correction of a rollback out of the drawing. The default is
    /// 150 ms. Zero snaps.
    pub fn smoothing(mut self, duration: Duration) -> Self {
        self.smoothing = duration;
        self
    }

    /// The seed of every roll. Only the founder's counts. By default it comes from the operating system.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Adds bytes that all peers must have alike, such as the game's version or a hash of the level.
    pub fn add_to_fingerprint(mut self, data: impl AsRef<[u8]>) -> Self {
        self.fingerprint = codec::mix([self.fingerprint, codec::hash(data.as_ref())]);
        self
    }

    /// Runs each step again as it becomes final, from a serialised and restored state, and reports the first
    /// field that differs. It is off by default, and doubles the cost of a tick, outside the budget.
    pub fn check_determinism(mut self, check: bool) -> Self {
        self.check_determinism = check;
        self
    }

    pub(crate) fn terms(&self) -> SharedTerms {
        let acceptance = self.rate.ticks(self.acceptance).clamp(2, SharedTerms::LONGEST / 2);
        let grace = self.rate.ticks(self.grace).clamp(2 * acceptance, SharedTerms::LONGEST);
        let fingerprint = codec::mix([
            self.fingerprint,
            self.rate.get().into(),
            acceptance,
            grace,
            self.heartbeat.as_millis() as u64,
        ]);
        let quiet = (acceptance + (grace - acceptance) / 4).max(self.rate.ticks(3 * self.heartbeat));
        SharedTerms {
            rate: self.rate,
            acceptance,
            grace,
            quiet,
            timeout: self.timeout.max(4 * self.heartbeat),
            fingerprint,
        }
    }
}

impl Default for PeerConfig {
    fn default() -> Self {
        Self {
            rate: TickRate::hz(60),
            acceptance: Duration::from_millis(500),
            grace: Duration::from_millis(1500),
            timeout: Duration::from_secs(3),
            fingerprint: 0,
            heartbeat: Duration::from_millis(200),
            budget: 32,
            input_delay: InputDelay::default(),
            smoothing: Duration::from_millis(150),
            kill_cam: Duration::ZERO,
            seed: None,
            check_determinism: false,
        }
    }
}

/// The settings that depend on one another, worked out. The windows are in ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SharedTerms {
    pub(super) rate: TickRate,
    pub(super) acceptance: u64,
    pub(super) grace: u64,
    /// A player who is unheard for longer than this is out of touch.
    pub(super) quiet: u64,
    pub(crate) timeout: Duration,
    pub(super) fingerprint: u64,
}

impl SharedTerms {
    pub(super) const LONGEST: u64 = 4096;

    /// The age at which an author gives up on a change. By then the news that someone took it has had time to come.
    pub(super) fn patience(self) -> u64 {
        (self.acceptance + self.grace) / 2
    }

    /// The furthest that a clock jumps to meet another. One that is further behind needs a fresh state.
    pub(super) fn longest_jump(self) -> u64 {
        self.longest_hitch() / 2
    }

    /// For how many ticks after its own a change may still be undecided.
    pub(crate) fn longest_doubt(self) -> u64 {
        2 * self.grace
    }

    /// The longest freeze, in ticks, after which a peer can still learn all that it missed.
    pub(super) fn longest_hitch(self) -> u64 {
        self.grace - self.acceptance
    }
}
