//! A static level in rapier, which characters, projectiles and traces all ask.
//!
//! It is never stepped or changed once it is built. So every query is a pure function, and a replay gets the same answers.

use precast::rewind::{Contact, Level, Segment};
use rapier3d::control::{CharacterAutostep, CharacterLength, KinematicCharacterController};
use rapier3d::parry::query::{ShapeCastOptions, cast_shapes};
use rapier3d::prelude::*;

pub const RADIUS: f32 = 0.3;
/// From a character's middle to its feet.
pub const HALF_HEIGHT: f32 = 0.9;
/// What is kept between a moving thing and the level.
const SKIN: f32 = 0.02;

pub struct Terrain {
    world: PhysicsWorld,
    controller: KinematicCharacterController,
}

impl Terrain {
    pub fn new(shapes: impl IntoIterator<Item = ColliderBuilder>) -> Self {
        let mut world = PhysicsWorld::new();
        for shape in shapes {
            world.insert_collider(shape, None);
        }
        // One step builds the index that queries use.
        world.step();
        let controller = KinematicCharacterController {
            offset: CharacterLength::Absolute(SKIN),
            autostep: Some(CharacterAutostep {
                max_height: CharacterLength::Absolute(0.3),
                min_width: CharacterLength::Absolute(0.1),
                include_dynamic_bodies: false,
            }),
            snap_to_ground: Some(CharacterLength::Absolute(0.3)),
            ..KinematicCharacterController::default()
        };
        Self { world, controller }
    }

    /// Where a character gets to, over steps and slopes and along walls, and whether it then stands on the ground.
    pub fn walk(&self, from: Vector, stride: Vector, dt: f32) -> (Vector, bool) {
        let capsule = Capsule::new_y(HALF_HEIGHT - RADIUS, RADIUS);
        let pose = Pose::from_translation(from);
        let moved = self.controller.move_shape(dt, &self.world.query_pipeline(), &capsule, &pose, stride, |_| {});
        (from + moved.translation, moved.grounded)
    }

    /// Where a ball as wide as a character is stopped on its way, if it is, and the level's normal there.
    pub fn stop(&self, from: Vector, to: Vector) -> Option<(Vector, Vector)> {
        let options = ShapeCastOptions {
            // Less than a walker keeps, so that one who leans on a wall can still dash and fire along it.
            target_distance: SKIN / 2.0,
            stop_at_penetration: false,
            ..ShapeCastOptions::with_max_time_of_impact(1.0)
        };
        let pose = Pose::from_translation(from);
        let (_, hit) = self.world.query_pipeline().cast_shape(&pose, to - from, &Ball::new(RADIUS), options)?;
        Some((from.lerp(to, hit.time_of_impact), hit.normal1))
    }
}

/// Where a ray or a ball first touches `collider`: the point, the normal, and the share of the way.
fn touch(collider: &Collider, from: Vector, to: Vector, radius: f32) -> Option<(Vector, Vector, f32)> {
    let place = collider.position();
    if radius == 0.0 {
        let hit = collider.shape().cast_ray_and_get_normal(place, &Ray::new(from, to - from), 1.0, true)?;
        return Some((from.lerp(to, hit.time_of_impact), hit.normal, hit.time_of_impact));
    }
    let start = Pose::from_translation(from);
    let options = ShapeCastOptions::with_max_time_of_impact(1.0);
    let hit =
        cast_shapes(place, Vector::ZERO, collider.shape(), &start, to - from, &Ball::new(radius), options).ok()??;
    Some((place.transform_point(hit.witness1), place.rotation * hit.normal1, hit.time_of_impact))
}

impl Level for Terrain {
    fn trace(&self, segment: &Segment, hit: &mut dyn FnMut(u16, Contact, Contact)) {
        let [from, to] = [segment.from, segment.to].map(Vector::from);
        let length = from.distance(to);
        let margin = Vector::splat(segment.radius);
        let bounds = Aabb::new(from.min(to) - margin, from.max(to) + margin);
        let queries = self.world.query_pipeline();
        for (_, collider) in queries.intersect_aabb_conservative(bounds) {
            // The way out is the way in from the other end.
            let ends = touch(collider, from, to, segment.radius).zip(touch(collider, to, from, segment.radius));
            if let Some(((point, normal, share), (exit, exit_normal, back))) = ends {
                let entry = Contact::new(point, normal, share * length);
                hit(collider.user_data as u16, entry, Contact::new(exit, exit_normal, (1.0 - back) * length));
            }
        }
    }
}
