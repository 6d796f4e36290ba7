//! Moving a game's own physics world into the past, and back.

use std::fmt::Debug;
use std::sync::atomic::Ordering;

use super::{History, Pose};
use crate::base::tick::Moment;

/// A world whose bodies [`History::rewind`] can move.
pub trait Rewindable<K> {
    /// All that [`place`](Self::place) changes about one body.
    type Saved;

    /// What is needed to put `body` back. `None` leaves it alone.
    fn save(&self, body: K) -> Option<Self::Saved>;

    /// Moves `body` to these poses, one for each bone. With `None` it was not there, so no query may find it.
    fn place(&mut self, body: K, poses: Option<&[Pose]>);

    /// Puts `body` back exactly.
    fn restore(&mut self, body: K, saved: Self::Saved);

    /// Called once after all bodies have been placed, and once after they are back. Update your broad phase here.
    fn refresh(&mut self) {}
}

struct RewindScope<'a, K, W: Rewindable<K> + ?Sized> {
    world: &'a mut W,
    saved: Vec<(K, W::Saved)>,
}

impl<K, W: Rewindable<K> + ?Sized> Drop for RewindScope<'_, K, W> {
    fn drop(&mut self) {
        for (body, saved) in self.saved.drain(..).rev() {
            self.world.restore(body, saved);
        }
        self.world.refresh();
    }
}

impl<K: Copy + Ord + Debug> History<K> {
    /// Moves the tracked bodies of `world` to where they were at `moment`, runs `ask`, and puts them back, on a
    /// panic too. It borrows the history, so there can be no capture or second rewind meanwhile.
    pub fn rewind<W: Rewindable<K> + ?Sized, T>(
        &mut self,
        moment: Moment,
        world: &mut W,
        ask: impl FnOnce(&W) -> T,
    ) -> T {
        self.rewinds.fetch_add(1, Ordering::Relaxed);
        let mut scope = RewindScope { world, saved: Vec::new() };
        let mut bones = Vec::new();
        for body in self.bodies() {
            let Some(saved) = scope.world.save(body) else { continue };
            scope.saved.push((body, saved));
            bones.clear();
            let was_there = self.poses(body, moment).map(|poses| bones.extend(poses));
            scope.world.place(body, was_there.map(|()| bones.as_slice()));
        }
        scope.world.refresh();
        ask(scope.world)
    }
}
