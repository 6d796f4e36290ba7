//! The rewind scope drives a rapier3d world: a shot at where a falling ball was misses now and hits then.

use std::error::Error;

use precast::Tick;
use precast::rewind::{self, History, Hitbox, Motion, Rewindable, Rig};
use rapier3d::prelude::*;

/// A body's key is its place in `balls`.
struct Physics {
    world: PhysicsWorld,
    balls: Vec<ColliderHandle>,
}

impl Physics {
    /// Only the collider is moved. Its rigid body, with its velocity and sleep state, is never touched.
    fn put(&mut self, ball: usize, pose: Pose) {
        let PhysicsWorld { colliders, broad_phase, integration_parameters, .. } = &mut self.world;
        let collider = &mut colliders[self.balls[ball]];
        collider.set_position(pose);
        broad_phase.set_aabb(integration_parameters, self.balls[ball], collider.compute_aabb());
    }

    fn shoot(&self, at: Vector) -> Option<usize> {
        let (hit, _) =
            self.world.cast_ray(&Ray::new(at - Vector::Z * 20.0, Vector::Z), 100.0, true, QueryFilter::default())?;
        self.balls.iter().position(|ball| *ball == hit)
    }
}

impl Rewindable<usize> for Physics {
    type Saved = Pose;

    fn save(&self, ball: usize) -> Option<Pose> {
        Some(*self.world.colliders[self.balls[ball]].position())
    }

    fn place(&mut self, ball: usize, poses: Option<&[rewind::Pose]>) {
        let there = |bones: &[rewind::Pose]| {
            Pose::from_parts(bones[0].position().into(), Rotation::from_array(bones[0].rotation()))
        };
        // A ball that did not exist yet is put where no shot goes.
        self.put(ball, poses.map_or(Pose::translation(0.0, -1e6, 0.0), there));
    }

    fn restore(&mut self, ball: usize, saved: Pose) {
        self.put(ball, saved);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut physics, mut history) = (Physics { world: PhysicsWorld::new(), balls: Vec::new() }, History::new(24));
    for ball in 0..3 {
        let body = RigidBodyBuilder::dynamic().translation(Vector::new(3.0 * ball as f32, 50.0, 0.0));
        physics.balls.push(physics.world.insert(body, ColliderBuilder::ball(0.5)).1);
        history.track(ball, Rig::new([Hitbox::sphere(0.5)])?);
    }

    let mut seen = Vector::ZERO;
    for tick in 1..=90 {
        physics.world.step();
        let pose_of = |ball: usize| *physics.world.colliders[physics.balls[ball]].position();
        history.capture(Tick::new(tick), |ball, bones| {
            bones[0] = rewind::Pose::at(pose_of(ball).translation).rotated(pose_of(ball).rotation);
            Motion::Smooth
        })?;
        if tick == 72 {
            seen = pose_of(1).translation;
        }
    }

    let before = physics.save(1);
    let (now, then) =
        (physics.shoot(seen), history.rewind(Tick::new(72).into(), &mut physics, |past| past.shoot(seen)));
    println!("a shot at {seen}, where ball 1 was 300 ms ago\n  in the present: {now:?}\n  rewound:        {then:?}");
    assert_eq!((now, then, physics.shoot(seen), physics.save(1)), (None, Some(1), None, before));
    println!("and the world is back as it was");
    Ok(())
}
