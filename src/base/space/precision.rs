//! Positions, angles and directions that are rounded in the state itself.
//!
//! What is simulated is then just what is sent, so machines still agree bit for bit. In a binary format each number
//! has a fixed width and counts from its lowest value, so a small move is a small difference even across zero. In a
//! text format each type is its plain numbers. Each has a label, by which a file knows what its numbers count.

use std::f32::consts::TAU;
use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Point, dot, finite};
use crate::base::mark::read_newtype;

/// What the label of each position starts with.
pub(super) const POSITION_LABEL: &str = "precast.Position<";

/// `precast.Position<STEPS>`, and how long that is.
const fn position_label(steps: u32) -> ([u8; 28], usize) {
    let mut label = *b"precast.Position<>>>>>>>>>>>";
    let start = POSITION_LABEL.len();
    let digits = steps.ilog10() as usize + 1;
    let mut place = 0;
    while place < digits {
        label[start + digits - 1 - place] = b'0' + (steps / 10u32.pow(place as u32) % 10) as u8;
        place += 1;
    }
    (label, start + digits + 1)
}

/// A point that is rounded to one `STEPS`th of a unit on each axis. With metres, `Position<128>` is to 8 mm.
///
/// A move of less than half a step is lost, and a steady one is rounded alike on every tick. So choose steps well
/// below the slowest move that your `step` makes. The ready-made abilities carry what was rounded off.
///
/// It reaches 2³¹ steps from the origin, and is exact in `f32` up to 2²⁴ of them if `STEPS` is a power of two.
/// What is further out is held at the edge, and a NaN becomes zero. In gameplay code, a number that is not finite is
/// also a [`Fault`](crate::Fault), which undoes its window.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Position<const STEPS: u32>([i32; 3]);

impl<const STEPS: u32> Position<STEPS> {
    const SPELLED: &([u8; 28], usize) = &position_label(STEPS);
    const LABEL: &str = match std::str::from_utf8(Self::SPELLED.0.split_at(Self::SPELLED.1).0) {
        Ok(label) => label,
        Err(_) => unreachable!(),
    };

    /// The nearest position to `point`.
    pub fn new(point: impl Into<[f32; 3]>) -> Self {
        Self::nearest(point.into().map(|part| finite::check(part).into()))
    }

    fn nearest(point: [f64; 3]) -> Self {
        const { assert!(STEPS > 0, "a unit has at least one step") };
        Self(point.map(|part| (part * f64::from(STEPS)).round() as i32))
    }

    /// The point.
    pub fn get(self) -> [f32; 3] {
        self.exact().map(|part| part as f32)
    }

    fn exact(self) -> [f64; 3] {
        self.0.map(|steps| f64::from(steps) / f64::from(STEPS))
    }

    /// The position `t` of the way to `to`, for [`Game::blend`](crate::Game::blend).
    #[must_use]
    pub fn blend(self, to: Self, t: f32) -> Self {
        Self(std::array::from_fn(|axis| {
            let [from, to] = [self, to].map(|position| f64::from(position.0[axis]));
            // A correction is drawn from several halvings, whose roundings must not all go one way.
            (from + (to - from) * f64::from(t)).round_ties_even() as i32
        }))
    }
}

impl<const STEPS: u32> fmt::Debug for Position<STEPS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl<const STEPS: u32> Serialize for Position<STEPS> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.exact().serialize(serializer);
        }
        serializer.serialize_newtype_struct(Self::LABEL, &self.0.map(|steps| (steps ^ i32::MIN).to_le_bytes()))
    }
}

impl<'de, const STEPS: u32> Deserialize<'de> for Position<STEPS> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return Deserialize::deserialize(deserializer).map(Self::nearest);
        }
        let axes: [[u8; 4]; 3] = read_newtype(Self::LABEL, deserializer)?;
        Ok(Self(axes.map(|bytes| i32::from_le_bytes(bytes) ^ i32::MIN)))
    }
}

fn to_bytes(steps: i16) -> [u8; 2] {
    (steps ^ i16::MIN).to_le_bytes()
}

fn from_bytes(bytes: [u8; 2]) -> i16 {
    i16::from_le_bytes(bytes) ^ i16::MIN
}

/// An angle that is rounded to one 65,536th of a turn, which is 0.0055°. It wraps around.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Angle(i16);

impl Angle {
    pub(super) const LABEL: &str = "precast.Angle";
    const STEPS: f64 = 65_536.0;

    /// The nearest angle to `radians`. One that is not finite becomes zero, and in gameplay code is a
    /// [`Fault`](crate::Fault).
    pub fn new(radians: f32) -> Self {
        let turns = (f64::from(finite::check(radians)) / std::f64::consts::TAU).rem_euclid(1.0);
        Self((turns * Self::STEPS).round() as i32 as i16)
    }

    /// The angle in radians, from −π up to π.
    pub fn get(self) -> f32 {
        f32::from(self.0) * (TAU / Self::STEPS as f32)
    }

    /// The angle `t` of the shorter way round to `to`, for [`Game::blend`](crate::Game::blend).
    #[must_use]
    pub fn blend(self, to: Self, t: f32) -> Self {
        let turned = (f32::from(to.0.wrapping_sub(self.0)) * t).round() as i32;
        Self(self.0.wrapping_add(turned as i16))
    }
}

impl fmt::Debug for Angle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl Serialize for Angle {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.get().serialize(serializer);
        }
        serializer.serialize_newtype_struct(Self::LABEL, &to_bytes(self.0))
    }
}

impl<'de> Deserialize<'de> for Angle {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return f32::deserialize(deserializer).map(Self::new);
        }
        Ok(Self(from_bytes(read_newtype(Self::LABEL, deserializer)?)))
    }
}

/// A direction that is rounded to within 0.004°, in four bytes. The default is along z.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Direction([i16; 2]);

/// Lays the lower half of an octahedron out around the upper, or takes it back.
fn fold([x, y]: [f32; 2]) -> [f32; 2] {
    [(1.0 - y.abs()).copysign(x), (1.0 - x.abs()).copysign(y)]
}

impl Direction {
    pub(super) const LABEL: &str = "precast.Direction";
    const STEPS: f32 = i16::MAX as f32;

    /// The nearest direction to that of `vector`. There is none if it has no length, or is not finite.
    pub fn new(vector: impl Into<[f32; 3]>) -> Option<Self> {
        let [x, y, z] = vector.into();
        let size = Some(x.abs() + y.abs() + z.abs()).filter(|size| size.is_normal())?;
        let flat = [x / size, y / size];
        let flat = if z < 0.0 { fold(flat) } else { flat };
        Some(Self(flat.map(|part| (part * Self::STEPS).round() as i16)))
    }

    /// The direction, one long.
    pub fn get(self) -> [f32; 3] {
        let flat = self.0.map(|steps| f32::from(steps) / Self::STEPS);
        let z = 1.0 - flat[0].abs() - flat[1].abs();
        let [x, y] = if z < 0.0 { fold(flat) } else { flat };
        let vector: Point = [x, y, z];
        let length = dot(vector, vector).sqrt();
        vector.map(|part| part / length)
    }

    /// The direction of the point `t` of the way to `to`, for [`Game::blend`](crate::Game::blend).
    #[must_use]
    pub fn blend(self, to: Self, t: f32) -> Self {
        let [a, b] = [self.get(), to.get()];
        Self::new([0, 1, 2].map(|axis| a[axis] + (b[axis] - a[axis]) * t)).unwrap_or(to)
    }
}

impl fmt::Debug for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl Serialize for Direction {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.get().serialize(serializer);
        }
        serializer.serialize_newtype_struct(Self::LABEL, &self.0.map(to_bytes))
    }
}

impl<'de> Deserialize<'de> for Direction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            let direction = Self::new(Point::deserialize(deserializer)?);
            return direction.ok_or_else(|| D::Error::custom("a direction must be finite, and not zero"));
        }
        let parts: [[u8; 2]; 2] = read_newtype(Self::LABEL, deserializer)?;
        Ok(Self(parts.map(from_bytes)))
    }
}
