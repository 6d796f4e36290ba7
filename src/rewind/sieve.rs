//! The first stage of a trace: which bodies lie near the upright plane through its path.
//!
//! Each body is a disc on a grid of 16-bit cells, six bytes in all. A trace reads every one, so their size is
//! what it costs.

use prefetch_index::prefetch_index;
use smallvec::SmallVec;
use wide::bytemuck::cast;
use wide::{f32x4, f32x8, i8x16, i16x8, i16x16};

use super::bones::Bounds;
use super::trace::Path;

/// The bodies that are tested at once.
pub(super) const LANES: usize = 16;
/// Cells from the middle to the edge. A centre in quarters of a cell still fits 16 bits, and so does a
/// distance across the grid plus a radius.
const CELLS: f32 = 8000.0;
/// More cells than all the rounding comes to.
const SLACK: f32 = 6.0;
/// One, in a direction. The high half of its product with quarters of a cell is in cells.
const UNIT: f32 = 16384.0;
/// Further than any disc reaches.
const EDGE: f32x4 = f32x4::from_array([32000.0; 4]);

/// Both coordinates of the centres, and the radii.
type Discs = [i16x16; 3];

/// All that lies between two distances in a direction.
struct Band {
    direction: [i16x16; 2],
    least: i16x16,
    most: i16x16,
}

impl Band {
    #[inline(always)]
    fn new([x, y]: [f32; 2], least: f32, most: f32) -> Self {
        let parts = f32x4::from_array([x * UNIT, y * UNIT, least, most]);
        let [x, y, least, most, ..] = narrow([parts.fast_max(-EDGE).fast_min(EDGE); 2]).to_array();
        Self { direction: [i16x16::splat(x), i16x16::splat(y)], least: i16x16::splat(least), most: i16x16::splat(most) }
    }

    /// A bit for each disc that reaches into it.
    #[inline(always)]
    fn touches(&self, [x, y, radii]: &Discs) -> u16 {
        let distance = x.mul_keep_high(self.direction[0]) + y.mul_keep_high(self.direction[1]);
        let room = (*radii + distance).saturating_sub(self.least) | (*radii - distance).saturating_add(self.most);
        !i8x16::from_i16x16_saturate(room).to_bitmask() as u16
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Grid {
    /// The two axes along which the bodies are most spread out, and the third, which is usually up.
    axes: [usize; 3],
    middle: [f32; 2],
    cells_per_unit: f32,
    /// Every hitbox lies between these along the third axis.
    heights: [f32; 2],
}

impl Grid {
    fn over(all: &Bounds) -> Self {
        let low = all.low - all.reach();
        let high = all.high + all.reach();
        let middle = ((all.low + all.high) * 0.5).to_array();
        let size = (high - low).to_array();
        let up = (0..3).min_by(|a, b| size[*a].total_cmp(&size[*b])).unwrap_or(1);
        let [a, b] = [(up + 1) % 3, (up + 2) % 3];
        Self {
            axes: [a, b, up],
            middle: [middle[a], middle[b]],
            cells_per_unit: 2.0 * CELLS / size[a].max(size[b]).max(1e-3),
            heights: [low, high].map(|side| side.as_array()[up]),
        }
    }

    /// The band around the path's upright plane, and that which its first `share` crosses.
    #[inline(always)]
    fn bands(&self, path: &Path, share: f32) -> [Band; 2] {
        // The remainder spares a bounds check at each use.
        let [a, b, up] = self.axes.map(|axis| axis % 4);
        let cells = self.cells_per_unit;
        let origin = path.origin.as_array();
        let step = path.step.as_array();
        let length = (step[a] * step[a] + step[b] * step[b]).sqrt();
        let forward = if length > 1e-12 { [step[a] / length, step[b] / length] } else { [1.0, 0.0] };
        let from_middle = [origin[a] - self.middle[0], origin[b] - self.middle[1]];
        let band = |[x, y]: [f32; 2], extent: f32| {
            let start = x * from_middle[0] + y * from_middle[1];
            Band::new([x, y], (start - path.margin) * cells - SLACK, (start + extent + path.margin) * cells + SLACK)
        };
        // It meets nothing once it has gone under or over them all.
        let edge = self.heights[usize::from(step[up].is_sign_positive())] + path.margin.copysign(step[up]);
        let leaves = (edge - origin[up]) / step[up];
        [band([forward[1], -forward[0]], 0.0), band(forward, if leaves < share { leaves } else { share } * length)]
    }
}

#[derive(Debug, Default)]
pub(super) struct Sieve {
    grid: Grid,
    discs: Vec<Discs>,
}

#[inline(always)]
fn narrow(values: [f32x4; 2]) -> i16x8 {
    i16x8::from_i32x8_saturate(cast::<_, f32x8>(values).fast_round_int())
}

pub(super) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(bit)
    })
}

impl Sieve {
    /// `all` must hold the bounds of every body that matters. Bodies past the last multiple of [`LANES`] are left out.
    pub(super) fn fill(&mut self, all: &Bounds, bodies: &[Bounds]) {
        self.grid = Grid::over(all);
        let Grid { axes: [a, b, _], middle, cells_per_unit: cells, .. } = self.grid;
        self.discs.resize(bodies.len() / LANES, Discs::default());
        for (discs, bodies) in self.discs.iter_mut().zip(bodies.as_chunks::<LANES>().0) {
            let mut parts = [[f32x4::ZERO; LANES / 4]; 3];
            for (place, [p, q, r, s]) in bodies.as_chunks().0.iter().enumerate() {
                let gather = |side: fn(&Bounds) -> &f32x4, lane: usize| {
                    let read = |body| side(body).as_array()[lane % 4];
                    f32x4::from_array([read(p), read(q), read(r), read(s)])
                };
                let left = gather(|it| &it.low, a);
                let near = gather(|it| &it.low, b);
                let width = (gather(|it| &it.high, a) - left) * 0.5;
                let depth = (gather(|it| &it.high, b) - near) * 0.5;
                parts[0][place] = (left - middle[0] + width) * (cells * 4.0);
                parts[1][place] = (near - middle[1] + depth) * (cells * 4.0);
                let width = width * cells;
                let depth = depth * cells;
                parts[2][place] = (width * width + depth * depth).sqrt() + gather(|it| &it.high, 3) * cells;
            }
            *discs = parts.map(|[a, b, c, d]| cast([narrow([a, b]), narrow([c, d])]));
        }
    }

    pub(super) fn copy(&mut self, other: &Self) {
        self.grid = other.grid;
        self.discs.clone_from(&other.discs);
    }

    /// Adds to `found` the place of each body that the first `share` of the path may meet, and of a few more.
    pub(super) fn sift(&self, path: &Path, share: f32, found: &mut SmallVec<[u32; 64]>) {
        // The first of them come from memory while the bands are worked out.
        for line in 0..8 {
            prefetch_index(self.discs.as_flattened(), line * 2);
        }
        let [across, along] = self.grid.bands(path, share);
        let mut first = 0;
        let mut near = [0u8; 64];
        for discs in self.discs.chunks(near.len()) {
            // Which discs pass cannot be guessed, so they are listed with no branch.
            let mut count = 0;
            for (place, discs) in discs.iter().enumerate() {
                near[count % 64] = place as u8;
                count += usize::from(across.touches(discs) != 0);
            }
            for place in near[..count].iter().map(|place| usize::from(*place)) {
                let bits = across.touches(&discs[place]) & along.touches(&discs[place]);
                for bit in set_bits(bits.into()) {
                    found.push(((first + place) * LANES + bit) as u32);
                }
            }
            first += discs.len();
        }
    }
}
