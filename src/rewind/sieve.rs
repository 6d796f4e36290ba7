//! The first stage of a trace: which bodies lie near the upright plane through its path.
//!
//! Each body is a disc on a grid of 16-bit cells, six bytes in all. A trace reads every one, so their size is
//! what it costs.

use wide::bytemuck::cast;
use wide::{f32x4, f32x8, i16x8, i16x16, i32x8};

use super::bones::Bounds;
use super::trace::Path;

const LANES: usize = 8;
/// Cells from the middle to the edge. A distance across the grid plus a radius still fits 16 bits.
const CELLS: f32 = 8000.0;
/// More cells than all the rounding comes to.
const SLACK: f64 = 5.0;
/// A unit normal has this many bits of fraction.
const SHIFT: i32 = 14;

#[derive(Debug, Default)]
pub(super) struct Sieve {
    /// The two axes along which the bodies are most spread out. The third is usually up.
    axes: [usize; 2],
    middle: [f32; 2],
    cells_per_unit: f32,
    centres: Vec<i16x16>,
    radii: Vec<i16x8>,
}

pub(super) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(bit)
    })
}

impl Sieve {
    /// `all` must hold the bounds of every body that matters. Bodies past the last multiple of eight are left out.
    #[inline]
    pub(super) fn fill<T>(&mut self, all: &Bounds, bodies: &[T], bounds: impl Fn(&T) -> &Bounds) {
        let (middle, size) = (((all.low + all.high) * 0.5).to_array(), (all.high - all.low).to_array());
        let up = (0..3).min_by(|a, b| size[*a].total_cmp(&size[*b])).unwrap_or(1);
        let [a, b] = [(up + 1) % 3, (up + 2) % 3];
        (self.axes, self.middle) = ([a, b], [middle[a], middle[b]]);
        self.cells_per_unit = 2.0 * CELLS / size[a].max(size[b]).max(1e-3);
        let (twice_middle, half_cells) = (all.low + all.high, self.cells_per_unit * 0.5);
        self.centres.clear();
        self.radii.clear();
        for eight in bodies.as_chunks::<LANES>().0 {
            let gather = |part: &dyn Fn(&Bounds) -> f32x4| {
                let four =
                    |first: usize| f32x4::transpose(std::array::from_fn(|lane| part(bounds(&eight[first + lane]))));
                let halves = [four(0), four(4)];
                [a, b].map(|axis| cast::<_, f32x8>(halves.map(|half| half[axis])) * half_cells)
            };
            let ([x, y], [width, depth]) =
                (gather(&|it| it.low + it.high - twice_middle), gather(&|it| it.high - it.low));
            self.centres.push(cast(x.fast_round_int() & i32x8::splat(0xffff) | y.fast_round_int() << 16));
            self.radii.push(i16x8::from_i32x8_saturate((width * width + depth * depth).sqrt().fast_round_int()));
        }
    }

    /// Calls `visit` with the place of each body that the path may meet, and of a few more.
    #[inline]
    pub(super) fn sift(&self, path: &Path, limit: f32, mut visit: impl FnMut(usize)) {
        let ([a, b], cells) = (self.axes, f64::from(self.cells_per_unit));
        let (origin, direction) = (path.line.origin.0, path.line.direction.0);
        let length = (direction[a] * direction[a] + direction[b] * direction[b]).sqrt();
        let normal = if length > 1e-12 { [direction[b] / length, -direction[a] / length] } else { [1.0, 0.0] };
        let from_middle = [origin[a] - f64::from(self.middle[0]), origin[b] - f64::from(self.middle[1])];
        let project = |[x, y]: [f64; 2]| (x * from_middle[0] + y * from_middle[1]) * cells;
        let margin = f64::from(path.margin) * cells + SLACK;
        let [least, most] = [-margin, margin].map(|side| i16x8::splat((project(normal) + side) as i16));
        let forward = [-normal[1], normal[0]];
        let start = project(forward);
        let [first, last] = [start - margin, start + f64::from(limit) * length * cells + margin].map(|end| end as i32);
        let [x, y] = forward.map(|part| (part * f64::from(1 << SHIFT)) as i32);
        let normal: i16x16 = cast([normal.map(|part| (part * f64::from(1 << SHIFT)) as i16); LANES]);
        for (group, (centres, radii)) in self.centres.chunks(64 / LANES).zip(self.radii.chunks(64 / LANES)).enumerate()
        {
            let near = centres.iter().zip(radii).rev().fold(0u64, |near, (centres, radii)| {
                let across = i16x8::from_i32x8_saturate(centres.dot(normal) >> SHIFT);
                let apart = (across + *radii).simd_lt(least) | (across - *radii).simd_gt(most);
                near << LANES | u64::from(apart.to_bitmask() ^ 0xff)
            });
            // Of those near the plane, many are behind the start or past the end.
            for bit in set_bits(near) {
                let (centre, radius) =
                    (&centres[bit / LANES].as_array()[bit % LANES * 2..], radii[bit / LANES].as_array()[bit % LANES]);
                let along = (i32::from(centre[0]) * x + i32::from(centre[1]) * y) >> SHIFT;
                if along + i32::from(radius) >= first && along - i32::from(radius) <= last {
                    visit(group * 64 + bit);
                }
            }
        }
    }
}
