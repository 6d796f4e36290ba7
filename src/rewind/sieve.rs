//! The first stage of a trace: which bodies lie near the upright plane through its path.
//!
//! Each body is a disc on a grid of 16-bit cells, six bytes in all. A trace reads every one, so their size is
//! what it costs. Where bodies are stacked, each also has a height, and those near the plane are tested against the one
//! that crosses it along the path.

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

/// The centres along the third axis, and how far each body reaches from that.
type Levels = [i16x16; 2];

/// All that lies near the plane which holds the path and is square to its upright one.
struct Slope {
    band: Band,
    rise: i16x16,
    /// How much of a radius, and of a reach up or down, counts across the plane.
    spread: [i16x16; 2],
}

impl Slope {
    /// A bit for each body that reaches into it.
    #[inline(always)]
    fn touches(&self, [x, y, radii]: &Discs, [z, reaches]: &Levels) -> u16 {
        let Band { direction, least, most } = &self.band;
        let distance = x.mul_keep_high(direction[0]) + y.mul_keep_high(direction[1]) + z.mul_keep_high(self.rise);
        // These two are in whole cells, so their products are in quarters of what is wanted.
        let reach =
            (radii.mul_keep_high(self.spread[0]) + reaches.mul_keep_high(self.spread[1]) + i16x16::splat(2)) << 2u32;
        let room = reach.saturating_add(distance).saturating_sub(*least)
            | reach.saturating_sub(distance).saturating_add(*most);
        !i8x16::from_i16x16_saturate(room).to_bitmask() as u16
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct BroadphaseGrid {
    /// The two axes along which the bodies are most spread out, and the third, which is usually up.
    axes: [usize; 3],
    middle: [f32; 2],
    cells_per_unit: f32,
    /// Every hitbox lies between these along the third axis.
    heights: [f32; 2],
}

impl BroadphaseGrid {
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

    /// Whether the third axis has room for several of `body`.
    fn is_deep_for(&self, body: &Bounds) -> bool {
        let height = (body.high - body.low).as_array()[self.axes[2] % 4] + 2.0 * body.reach();
        height > 0.0 && self.heights[1] - self.heights[0] > 4.0 * height
    }

    fn level(&self) -> f32 {
        (self.heights[0] + self.heights[1]) * 0.5
    }

    fn slope(&self, path: &Path) -> Slope {
        let [a, b, up] = self.axes.map(|axis| axis % 4);
        let origin = path.origin.as_array();
        let step = path.step.as_array();
        let run = (step[a] * step[a] + step[b] * step[b]).sqrt();
        let forward = if run > 1e-12 { [step[a] / run, step[b] / run] } else { [1.0, 0.0] };
        let length = (run * run + step[up] * step[up]).sqrt();
        let (lean, rise) = if length > 1e-12 { (-step[up] / length, run / length) } else { (0.0, 1.0) };
        let [x, y] = forward.map(|part| part * lean);
        let start =
            x * (origin[a] - self.middle[0]) + y * (origin[b] - self.middle[1]) + rise * (origin[up] - self.level());
        let cells = self.cells_per_unit;
        let unit = |part: f32| i16x16::splat((part * UNIT).round() as i16);
        Slope {
            band: Band::new(
                [x, y],
                (start - path.margin) * cells - 2.0 * SLACK,
                (start + path.margin) * cells + 2.0 * SLACK,
            ),
            rise: unit(rise),
            spread: [unit(lean.abs()), unit(rise)],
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
    grid: BroadphaseGrid,
    discs: Vec<Discs>,
    /// One for each of the discs, or none if the bodies stand about level.
    levels: Vec<Levels>,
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
        self.grid = BroadphaseGrid::over(all);
        let BroadphaseGrid { axes: [a, b, _], middle, cells_per_unit: cells, .. } = self.grid;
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
        self.levels.clear();
        if bodies.first().is_some_and(|body| self.grid.is_deep_for(body)) {
            self.fill_levels(bodies);
        }
    }

    fn fill_levels(&mut self, bodies: &[Bounds]) {
        let up = self.grid.axes[2] % 4;
        let cells = self.grid.cells_per_unit;
        let level = self.grid.level();
        for bodies in bodies.as_chunks::<LANES>().0 {
            let mut parts = [[0.0; LANES]; 2];
            for (lane, body) in bodies.iter().enumerate() {
                let low = body.low.as_array()[up];
                let half = (body.high.as_array()[up] - low) * 0.5;
                parts[0][lane] = (low - level + half) * (cells * 4.0);
                parts[1][lane] = (half + body.reach()) * cells;
            }
            let parts = parts.map(cast::<_, [f32x4; 4]>);
            self.levels.push(parts.map(|[a, b, c, d]| cast([narrow([a, b]), narrow([c, d])])));
        }
    }

    pub(super) fn copy(&mut self, other: &Self) {
        self.grid = other.grid;
        self.discs.clone_from(&other.discs);
        self.levels.clone_from(&other.levels);
    }

    /// Adds to `found` the place of each body that the first `share` of the path may meet, and of a few more.
    pub(super) fn sift(&self, path: &Path, share: f32, found: &mut SmallVec<[u32; 64]>) {
        // The first of them come from memory while the bands are worked out.
        for line in 0..8 {
            prefetch_index(self.discs.as_flattened(), line * 2);
        }
        let [across, along] = self.grid.bands(path, share);
        let slope = (!self.levels.is_empty()).then(|| self.grid.slope(path));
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
                let mut bits = across.touches(&discs[place]) & along.touches(&discs[place]);
                if let Some(slope) = &slope {
                    bits &= slope.touches(&discs[place], &self.levels[first + place]);
                }
                for bit in set_bits(bits.into()) {
                    found.push(((first + place) * LANES + bit) as u32);
                }
            }
            first += discs.len();
        }
    }
}
