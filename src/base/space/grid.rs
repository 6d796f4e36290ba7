//! Finding the actors in a region, by the cells that it covers.
//!
//! Moving an actor costs two lookups, where a tree would have to be refitted or rebuilt on each tick.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Point, Region};
use crate::base::codec::Scatter;
use crate::base::id::ActorId;

type Cell = [i32; 3];

/// How a game says where its bodies are.
pub(crate) struct Locator<B> {
    pub(crate) cell_size: f32,
    pub(crate) position: Arc<dyn Fn(&B) -> Point + Send + Sync>,
}

impl<B> Clone for Locator<B> {
    fn clone(&self) -> Self {
        Self { cell_size: self.cell_size, position: Arc::clone(&self.position) }
    }
}

impl<B> fmt::Debug for Locator<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Locator").field("cell_size", &self.cell_size).finish_non_exhaustive()
    }
}

/// Whoever asks sorts what is found, so the order of the maps cannot reach the simulation.
pub(crate) struct Grid {
    cell_size: f32,
    cells: HashMap<Cell, SmallVec<[(ActorId, Point); 2]>, Scatter>,
    /// Each actor's cell, and its place in that cell's list.
    places: HashMap<ActorId, (Cell, usize), Scatter>,
    /// The lowest and the highest cell that anything has been in. It spares a flat game the empty sky.
    extent: [Cell; 2],
}

impl Grid {
    pub(crate) fn new(cell_size: f32, points: impl Iterator<Item = (ActorId, Point)>) -> Self {
        let extent = [[i32::MAX; 3], [i32::MIN; 3]];
        let mut grid = Self { cell_size, cells: HashMap::default(), places: HashMap::default(), extent };
        for (id, point) in points {
            grid.place(id, point);
        }
        grid
    }

    fn cell_of(&self, point: Point) -> Cell {
        // The cast saturates, so what is far out or not a number still has a cell.
        point.map(|part| (part / self.cell_size).floor() as i32)
    }

    /// Adds an actor, or moves it.
    pub(crate) fn place(&mut self, id: ActorId, point: Point) {
        let cell = self.cell_of(point);
        if let Some(&(_, place)) = self.places.get(&id).filter(|(known, _)| *known == cell)
            && let Some(entries) = self.cells.get_mut(&cell)
        {
            entries[place].1 = point;
            return;
        }
        self.remove(id);
        let entries = self.cells.entry(cell).or_default();
        self.places.insert(id, (cell, entries.len()));
        entries.push((id, point));
        let [low, high] = self.extent;
        self.extent = [
            std::array::from_fn(|axis| low[axis].min(cell[axis])),
            std::array::from_fn(|axis| high[axis].max(cell[axis])),
        ];
    }

    pub(crate) fn remove(&mut self, id: ActorId) {
        let Some((cell, place)) = self.places.remove(&id) else { return };
        let Some(entries) = self.cells.get_mut(&cell) else { return };
        entries.swap_remove(place);
        if let Some((moved, _)) = entries.get(place) {
            self.places.insert(*moved, (cell, place));
        } else if entries.is_empty() {
            self.cells.remove(&cell);
        }
    }

    /// Reports each actor in `region` once with its position, in no order.
    pub(crate) fn find(&self, region: &Region, mut report: impl FnMut(ActorId, Point)) {
        let mut search = |entries: &[(ActorId, Point)]| {
            for (id, point) in entries.iter().filter(|(_, point)| region.contains(*point)) {
                report(*id, *point);
            }
        };
        let [low, high] = region.bounds().map(|corner| self.cell_of(corner));
        let [xs, ys, zs] =
            [0, 1, 2].map(|axis| low[axis].max(self.extent[0][axis])..=high[axis].min(self.extent[1][axis]));
        let widths =
            [&xs, &ys, &zs].map(|cells| (i64::from(*cells.end()) - i64::from(*cells.start()) + 1).max(0) as u64);
        let covered = widths.into_iter().fold(1, u64::saturating_mul);
        if covered == 0 {
            return;
        }
        if covered > self.cells.len() as u64 {
            return self.cells.values().for_each(|entries| search(entries));
        }
        for x in xs {
            for y in ys.clone() {
                for entries in zs.clone().filter_map(|z| self.cells.get(&[x, y, z])) {
                    search(entries);
                }
            }
        }
    }
}

impl fmt::Debug for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grid").field("actors", &self.places.len()).finish_non_exhaustive()
    }
}
