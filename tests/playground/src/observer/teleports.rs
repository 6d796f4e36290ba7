//! A hopper gets from one rung to another only by teleport, so it may never be drawn between two.

use precast::Scene;

use super::{Observer, Promise};
use crate::field::Field;
use crate::kit::Kit;
use crate::props::RUNG;

/// What smoothing may lose to rounding.
const ROUNDING: f32 = 0.01;

impl Observer {
    pub(super) fn watch_teleports(&mut self, name: impl Fn() -> String, scene: Scene<'_, Field>, kit: &Kit) {
        for hopper in scene.filter(|actor| actor.state().has(kit.props.hopper)) {
            let y = hopper.body()[1];
            let nearest_rung = (y / RUNG).round() * RUNG;
            self.require((y - nearest_rung).abs() < ROUNDING, Promise::NoJumps, || {
                let kind = if hopper.state().has(kit.props.solid_hopper) { "solid hopper" } else { "hopper" };
                format!("{} drew a {:?} {kind} across a teleport, at {y}", name(), hopper.timeline())
            });
        }
    }
}
