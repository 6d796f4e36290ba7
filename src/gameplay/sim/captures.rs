//! The targets as they were on the ticks that a player is sent.

use std::collections::BTreeMap;

use super::trail::Trail;
use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::gameplay::world::{Fault, Game, Rules, World};
use crate::rewind::{History, Motion, Pose};

/// Only the ticks of updates are kept, so a shot is interpolated between the same samples as its shooter's drawing is.
pub(crate) struct Captures {
    pub(crate) history: History<ActorId>,
    pub(super) trail: Trail,
    pub(super) ticks_per_update: u64,
    /// How many ticks back a shot can look.
    reach: u64,
    /// Each tracked actor's count of teleports at its last capture.
    teleports: BTreeMap<ActorId, u32>,
}

impl Captures {
    pub(super) fn new(ticks_per_update: u16, reach: u64) -> Self {
        Self {
            history: History::new(reach),
            trail: Trail::default(),
            ticks_per_update: ticks_per_update.into(),
            reach,
            teleports: BTreeMap::new(),
        }
    }

    pub(super) fn is_due(&self, tick: Tick) -> bool {
        tick.get().is_multiple_of(self.ticks_per_update)
    }

    pub(super) fn has_targets(&self) -> bool {
        self.history.bodies().next().is_some() || self.trail.has_targets()
    }

    /// Adds `world`, if its tick is one of those that are kept.
    pub(super) fn add<G: Game>(&mut self, rules: &Rules<G>, world: &World<G::Body>) -> Result<(), Fault> {
        if !self.is_due(world.tick) {
            return Ok(());
        }
        if rules.keeps_positions() {
            self.trail.capture(rules, world, self.reach);
        }
        let Self { history, teleports, .. } = self;
        let mut lacks_pose = false;
        let game = rules.hooks();
        let rig = |actor| game.rig(rules.view(actor, world.tick));
        for (id, _) in teleports.extract_if(.., |id, _| world.get(*id).and_then(rig).is_none()) {
            history.forget(id);
        }
        for (actor, rig) in world.iter().filter_map(|actor| Some((actor, rig(actor)?))) {
            if !history.rig(actor.id).is_some_and(|held| held.is(rig)) {
                history.track(actor.id, rig.clone());
                teleports.insert(actor.id, actor.roles.teleports);
            }
        }
        let captured = history.capture(world.tick, |id, bones| {
            let (Some(actor), Some(seen)) = (world.get(id), teleports.get_mut(&id)) else { return Motion::Absent };
            bones.fill(Default::default());
            if !game.pose(id, &actor.body, bones) {
                return Motion::Absent;
            }
            lacks_pose |= bones.first() == Some(&Pose::missing());
            if std::mem::replace(seen, actor.roles.teleports) == actor.roles.teleports {
                Motion::Smooth
            } else {
                Motion::Teleported
            }
        });
        if lacks_pose {
            return Err(Fault::NoPose);
        }
        captured.map_err(|error| Fault::BadData { what: "a pose".to_owned(), cause: error.to_string() })
    }
}
