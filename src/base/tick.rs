//! Simulation time.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::mark::Mark;

/// A point on the simulation's timeline. It has 64 bits and saturates, so it never wraps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(u64);

impl Serialize for Tick {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Mark::Tick.write("Tick", &self.0, serializer)
    }
}

impl<'de> Deserialize<'de> for Tick {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Mark::Tick.read("Tick", deserializer).map(Self)
    }
}

impl Tick {
    /// The first tick.
    pub const ZERO: Self = Self(0);
    pub(crate) const NEVER: Self = Self(u64::MAX);
    /// No match starts later, so that its moments cannot overflow.
    pub(crate) const LATEST_START: Self = Self(1 << 40);
    /// No match reaches a later tick.
    pub(crate) const LAST: Self = Self(u64::MAX >> 16);

    /// The tick with this number.
    pub const fn new(number: u64) -> Self {
        Self(number)
    }

    /// This tick's number.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// How many ticks have passed since `earlier`, or zero if it is not earlier.
    pub const fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl Add<u64> for Tick {
    type Output = Self;

    fn add(self, ticks: u64) -> Self {
        Self(self.0.saturating_add(ticks))
    }
}

impl Sub<u64> for Tick {
    type Output = Self;

    fn sub(self, ticks: u64) -> Self {
        Self(self.0.saturating_sub(ticks))
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A tick and a fraction of the next one, in thousandths.
///
/// Any whole number of milliseconds is exact at any tick rate, so a repeating timer never drifts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment(u64);

impl Serialize for Moment {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Mark::Moment.write("Moment", &self.0, serializer)
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Mark::Moment.read("Moment", deserializer).map(Self)
    }
}

impl Moment {
    pub(crate) const PARTS: u64 = 1000;

    /// The moment `fraction` of the way from `tick` to the next. The fraction is held to `0..=1`.
    pub fn new(tick: Tick, fraction: f32) -> Self {
        Self::from(tick).plus((fraction.clamp(0.0, 1.0) * Self::PARTS as f32).round() as u64)
    }

    /// The tick at or before this moment.
    pub const fn tick(self) -> Tick {
        Tick(self.0 / Self::PARTS)
    }

    /// How far this moment is past [`tick`](Self::tick), from 0 up to 1.
    pub fn fraction(self) -> f32 {
        (self.0 % Self::PARTS) as f32 / Self::PARTS as f32
    }

    /// How far this is from `from` to `to`, from 0 to 1.
    pub(crate) fn share(self, from: Tick, to: Tick) -> f32 {
        self.parts_since(from.into()) as f32 / Self::from(to).parts_since(from.into()).max(1) as f32
    }

    /// How much is left at this moment, from 1 down to 0, of a span of `ticks` that began at `start`.
    pub(crate) fn share_left(self, start: Self, ticks: u64) -> f32 {
        let whole = ticks.saturating_mul(Self::PARTS);
        whole.saturating_sub(self.parts_since(start)) as f32 / whole.max(1) as f32
    }

    /// The tick on which a timer set for this moment fires.
    pub(crate) const fn nearest(self) -> Tick {
        self.plus(Self::PARTS / 2).tick()
    }

    pub(crate) const fn plus(self, parts: u64) -> Self {
        Self(self.0.saturating_add(parts))
    }

    pub(crate) const fn minus(self, parts: u64) -> Self {
        Self(self.0.saturating_sub(parts))
    }

    pub(crate) const fn parts_since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }

    pub(crate) fn from_ticks(ticks: f64) -> Self {
        Self((ticks * Self::PARTS as f64).round() as u64)
    }

    pub(crate) fn ticks(self) -> f64 {
        self.0 as f64 / Self::PARTS as f64
    }
}

impl From<Tick> for Moment {
    fn from(tick: Tick) -> Self {
        Self(tick.0.saturating_mul(Self::PARTS))
    }
}

/// How far a moment lies behind a tick. It is how a moment travels, since it is small.
///
/// Each half of its top byte holds one side of a [`Gap`] in two bits, and above those two bits of
/// [what the player had heard](Self::having_heard). The three bits below that byte hold a [leap](Self::leaping_from).
/// All are nearly always none, and then take no room on the wire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Lag(u32);

impl Lag {
    const LEAP_SHIFT: u32 = 21;
    const LONGEST: u32 = (1 << Self::LEAP_SHIFT) - 1;
    const LONGEST_LEAP: u32 = 7;
    const HEARD_BITS: u32 = 0xcc << 24;
    const MOST_UPDATES_HEARD: u64 = 14;

    pub(crate) fn between(moment: Moment, tick: Tick) -> Self {
        Self(Moment::from(tick).parts_since(moment).min(Self::LONGEST.into()) as u32)
    }

    pub(crate) fn before(self, tick: Tick) -> Moment {
        Moment::from(tick).minus((self.0 & Self::LONGEST).into())
    }

    pub(crate) fn across(self, gap: Gap) -> Self {
        Self(self.0 & (Self::LONGEST | Self::HEARD_BITS) | u32::from(gap.earlier) << 24 | u32::from(gap.later) << 28)
    }

    /// The same moment, as it goes with `later` in place of `tick`.
    pub(crate) fn moved(self, tick: Tick, later: Tick) -> Self {
        Self(self.0 & !Self::LONGEST | Self::between(self.before(tick), later).0)
    }

    /// Notes that the player had the update of `newest`, by how many updates that is past the moment. Zero is for none.
    pub(crate) fn having_heard(self, newest: Tick, tick: Tick, ticks_per_update: u64) -> Self {
        let [drawn, newest] = [self.before(tick).tick(), newest].map(|tick| tick.0 / ticks_per_update);
        let count = newest.saturating_sub(drawn).min(Self::MOST_UPDATES_HEARD) as u32 + 1;
        Self(self.without_heard().0 | (count & 3) << 26 | (count >> 2) << 30)
    }

    pub(crate) fn without_heard(self) -> Self {
        Self(self.0 & !Self::HEARD_BITS)
    }

    /// The tick of the newest update that the player had, if that is noted.
    pub(crate) fn heard_until(self, tick: Tick, ticks_per_update: u64) -> Option<Tick> {
        let count = self.0 >> 26 & 3 | (self.0 >> 30) << 2;
        let drawn = self.before(tick).tick().0 / ticks_per_update;
        Some(Tick((drawn + u64::from(count.checked_sub(1)?)).saturating_mul(ticks_per_update)))
    }

    /// Notes how many more ticks than one the moment has moved on since `last`, which went with the tick before. The
    /// ticks of a long frame share one moment, so the first of them has a leap.
    pub(crate) fn leaping_from(self, last: Moment, tick: Tick) -> Self {
        let ticks = Moment(self.before(tick).parts_since(last)).nearest().0;
        let leap = ticks.saturating_sub(1).min(Self::LONGEST_LEAP.into()) as u32;
        Self(self.0 & !(Self::LONGEST_LEAP << Self::LEAP_SHIFT) | leap << Self::LEAP_SHIFT)
    }

    /// How far its moment has moved on since the tick before, in the parts of a moment. It is a tick at the least.
    pub(crate) fn advance(self) -> u64 {
        (1 + u64::from(self.0 >> Self::LEAP_SHIFT & Self::LONGEST_LEAP)) * Moment::PARTS
    }

    pub(crate) fn bits(self) -> u32 {
        self.0
    }

    pub(crate) fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    pub(crate) fn gap(self) -> Gap {
        Gap::new((self.0 >> 24 & 3).into(), (self.0 >> 28 & 3).into())
    }
}

/// How many updates a client missed on each side of the moment that it drew. It drew in a straight line across them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Gap {
    pub(crate) earlier: u8,
    pub(crate) later: u8,
}

impl Gap {
    /// The most updates in a gap. A longer one is not believed.
    pub(crate) const LONGEST: u64 = 3;

    pub(crate) fn new(earlier: u64, later: u64) -> Self {
        if earlier.saturating_add(later) > Self::LONGEST {
            return Self::default();
        }
        Self { earlier: earlier as u8, later: later as u8 }
    }

    /// Where it lies in a list of `count` captures, of which `until_moment` are at or before its moment. There is none
    /// if the list does not hold both its ends.
    pub(crate) fn span(self, until_moment: usize, count: usize) -> Option<Span> {
        let here = until_moment.checked_sub(1)?;
        let span =
            Span { first: here.checked_sub(self.earlier.into())?, here, last: here + 1 + usize::from(self.later) };
        (span.last < count).then_some(span)
    }
}

/// Three places in a list of captures: the two that a client drew between, and the last one before its moment.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) first: usize,
    pub(crate) here: usize,
    pub(crate) last: usize,
}

/// How many ticks the simulation runs each second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct TickRate(u32);

impl TickRate {
    const NANOS: u128 = 1_000_000_000;

    /// A rate in ticks per second. Rules accept 1 to 1,000.
    pub const fn hz(ticks_per_second: u32) -> Self {
        Self(ticks_per_second)
    }

    /// Ticks per second.
    pub const fn get(self) -> u32 {
        self.0
    }

    /// The length of one tick in seconds, for integrating movement.
    pub fn dt(self) -> f32 {
        1.0 / self.0.max(1) as f32
    }

    /// The number of ticks nearest to `duration`.
    pub fn ticks(self, duration: Duration) -> u64 {
        Moment(self.parts(duration)).nearest().0
    }

    /// How long `ticks` ticks take, rounded up to a nanosecond.
    pub fn duration(self, ticks: u64) -> Duration {
        let nanos = (u128::from(ticks) * Self::NANOS).div_ceil(u128::from(self.0.max(1)));
        Duration::from_nanos(u64::try_from(nanos).unwrap_or(u64::MAX))
    }

    /// `duration` in the parts of a [`Moment`].
    pub(crate) fn parts(self, duration: Duration) -> u64 {
        let scaled = duration.as_nanos().saturating_mul(u128::from(self.0) * u128::from(Moment::PARTS));
        u64::try_from(scaled.saturating_add(Self::NANOS / 2) / Self::NANOS).unwrap_or(u64::MAX)
    }

    /// A number of seconds in the parts of a [`Moment`]. A negative number is zero.
    pub(crate) fn parts_of_secs(self, seconds: f32) -> u64 {
        (f64::from(seconds) * f64::from(self.0) * Moment::PARTS as f64).round() as u64
    }

    /// `duration` in fractional ticks, for clocks. The simulation itself never uses it.
    pub(crate) fn fractional(self, duration: Duration) -> f64 {
        duration.as_secs_f64() * f64::from(self.0)
    }

    /// The inverse of [`fractional`](Self::fractional).
    pub(crate) fn span(self, ticks: f64) -> Duration {
        Duration::try_from_secs_f64(ticks / f64::from(self.0)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_lag_leave_one_another_alone() {
        let (moment, tick) = (Moment::new(Tick(100), 0.5), Tick(120));
        for (earlier, later, updates) in (0..=3).flat_map(|earlier| (0..=14).map(move |it| (earlier, 3 - earlier, it)))
        {
            let (gap, heard) = (Gap::new(earlier, later), Tick(99 + 3 * updates));
            let lag = Lag::between(moment, tick).having_heard(heard, tick, 3).across(gap);
            let lag = lag.leaping_from(Tick(96).into(), tick).moved(tick, tick + 2);
            let parts = (lag.before(tick + 2), lag.gap(), lag.heard_until(tick + 2, 3), lag.advance());
            assert_eq!(parts, (moment, gap, Some(heard), 5 * Moment::PARTS));
            assert_eq!((lag.without_heard().heard_until(tick + 2, 3), lag.without_heard().gap()), (None, gap));
        }
    }
}
