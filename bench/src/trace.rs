//! Traces and captures, against parry.

use std::collections::VecDeque;
use std::hint::black_box;

use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::{Pose as Placed, Rotation, Vector};
use parry3d::partitioning::{Bvh, BvhBuildStrategy};
use parry3d::query::{Ray, RayCast, ShapeCastOptions, cast_shapes};
use parry3d::shape::{Ball, SharedShape};
use precast::rewind::{History, Hit, Hitbox, Motion, Pose, Rig, Trace};
use precast::{Moment, Rng, Tick};

use crate::measure::{Figure, allocations, figure, race};

const BONES: usize = 16;
const TICKS: u64 = 64;
const SHOTS: usize = 4000;
const RANGE: f32 = 100.0;

/// A humanoid: each bone's place, and its hitbox for both libraries.
fn humanoid() -> [(Vector, Hitbox, SharedShape); BONES] {
    let capsule = |x: f32, y: f32, half: f32, radius: f32| {
        (
            Vector::new(x, y, 0.0),
            Hitbox::capsule([0.0, -half, 0.0], [0.0, half, 0.0], radius),
            SharedShape::capsule_y(half, radius),
        )
    };
    let foot = |x: f32| {
        (Vector::new(x, 0.05, 0.05), Hitbox::cuboid([0.05, 0.05, 0.13]), SharedShape::cuboid(0.05, 0.05, 0.13))
    };
    let side = |s: f32| {
        [
            capsule(s * 0.27, 1.3, 0.12, 0.06),
            capsule(s * 0.3, 1.0, 0.12, 0.05),
            capsule(s * 0.3, 0.78, 0.04, 0.05),
            capsule(s * 0.11, 0.7, 0.17, 0.09),
            capsule(s * 0.11, 0.3, 0.17, 0.07),
            foot(s * 0.11),
        ]
    };
    let trunk = [
        (Vector::new(0.0, 1.68, 0.0), Hitbox::sphere(0.12), SharedShape::ball(0.12)),
        capsule(0.0, 1.35, 0.06, 0.17),
        capsule(0.0, 1.15, 0.06, 0.15),
        capsule(0.0, 0.97, 0.04, 0.16),
    ];
    let mut all = trunk.into_iter().chain(side(1.0)).chain(side(-1.0));
    std::array::from_fn(|_| all.next().expect("there are sixteen"))
}

struct Snapshot {
    poses: Vec<Placed>,
    /// Over each body's bounds from the tick before to this one.
    tree: Bvh,
}

/// The baseline. Its body bounds are made as ours are, from the bones' positions and the longest reach.
struct Parry {
    shapes: Vec<(SharedShape, f32)>,
    ticks: VecDeque<Snapshot>,
    bounds: Vec<Aabb>,
    swept: Vec<Aabb>,
}

impl Parry {
    fn capture(&mut self, poses: &[Placed]) {
        let mut stored = self.ticks.pop_front_if(|_| true).map_or(Vec::new(), |old| old.poses);
        poses.clone_into(&mut stored);
        let reach = self.shapes.iter().map(|shape| shape.1).fold(0.0, f32::max);
        for ((body, earlier), swept) in poses.chunks(BONES).zip(&mut self.bounds).zip(&mut self.swept) {
            let bounds = Aabb::from_points(body.iter().map(|bone| bone.translation)).loosened(reach);
            *swept = std::mem::replace(earlier, bounds).merged(&bounds);
        }
        self.ticks.push_back(Snapshot { poses: stored, tree: Bvh::from_leaves(BvhBuildStrategy::Binned, &self.swept) });
    }

    fn trace<const CULL: bool>(&self, shot: &Shot, radius: f32, hits: &mut Vec<(f32, u32)>) {
        let (index, t) = (shot.moment.tick().get() as usize, shot.moment.fraction());
        let (before, after, ray) = (&self.ticks[index], &self.ticks[index + 1], Ray::new(shot.from, shot.direction));
        hits.clear();
        for body in after
            .tree
            .leaves(|node| node.aabb().loosened(radius).intersects_local_ray(&ray, RANGE))
            .filter(|body| *body != shot.shooter)
        {
            for (bone, (shape, reach)) in self.shapes.iter().enumerate() {
                let [a, b] = [before, after].map(|tick| &tick.poses[body as usize * BONES + bone]);
                let centre = a.translation.lerp(b.translation, t);
                if CULL
                    && (centre - shot.from).reject_from_normalized(shot.direction).length_squared()
                        > (reach + radius) * (reach + radius)
                {
                    continue;
                }
                let pose = Placed::from_parts(centre, a.rotation.lerp(b.rotation, t));
                let distance = if radius == 0.0 {
                    shape.cast_ray_and_get_normal(&pose, &ray, RANGE, true).map(|hit| hit.time_of_impact)
                } else {
                    let (start, options) =
                        (Placed::from_translation(shot.from), ShapeCastOptions::with_max_time_of_impact(RANGE));
                    cast_shapes(&start, shot.direction, &Ball::new(radius), &pose, Vector::ZERO, &**shape, options)
                        .ok()
                        .flatten()
                        .map(|hit| hit.time_of_impact)
                };
                hits.extend(distance.map(|distance| (distance, body)));
            }
        }
        hits.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    }
}

struct Shot {
    shooter: u32,
    moment: Moment,
    from: Vector,
    direction: Vector,
}

fn capture(history: &mut History<u32>, tick: u64, poses: &[Placed]) {
    let each = |body: u32, bones: &mut [Pose]| {
        bones
            .iter_mut()
            .zip(&poses[body as usize * BONES..])
            .for_each(|(bone, pose)| *bone = Pose::at(pose.translation).rotated(pose.rotation));
        Motion::Smooth
    };
    history.capture(Tick::new(tick), each).expect("the poses are sound");
}

/// People who walk about a square of 200 m, on floors that are 4 m apart.
struct Crowd {
    skeleton: [(Vector, Hitbox, SharedShape); BONES],
    walkers: Vec<(Vector, Rotation)>,
}

impl Crowd {
    fn new(bodies: u32, floors: u32, rng: &mut Rng) -> Self {
        let walker = |body| {
            let start = Vector::new(rng.range(0.0..200.0), 4.0 * (body % floors) as f32, rng.range(0.0..200.0));
            (start, Rotation::from_rotation_y(rng.range(0.0..6.3)))
        };
        Self { skeleton: humanoid(), walkers: (0..bodies).map(walker).collect() }
    }

    fn root(&self, body: u32, tick: f32) -> Vector {
        let (start, facing) = self.walkers[body as usize];
        start + facing * Vector::Z * (0.1 * tick)
    }

    fn poses(&self, tick: u64) -> Vec<Placed> {
        let bone = |body: usize, bone: usize| {
            let facing = self.walkers[body].1;
            let swing = Rotation::from_rotation_x(0.4 * (tick as f32 * 0.2 + (body + bone) as f32).sin());
            Placed::from_parts(self.root(body as u32, tick as f32) + facing * self.skeleton[bone].0, facing * swing)
        };
        (0..self.walkers.len() * BONES).map(|index| bone(index / BONES, index % BONES)).collect()
    }

    fn history(&self) -> History<u32> {
        let hitboxes = self.skeleton.iter().zip(0..).map(|(part, bone)| part.1.clone().on_bone(bone));
        let rig = Rig::new(hitboxes).expect("the rig is sound");
        let mut history = History::new(TICKS - 1);
        (0..self.walkers.len() as u32).for_each(|body| history.track(body, rig.clone()));
        (0..TICKS).for_each(|tick| capture(&mut history, tick, &self.poses(tick)));
        history
    }

    /// Each is at someone within range, on any floor.
    fn shots(&self, rng: &mut Rng) -> Vec<Shot> {
        let bodies = self.walkers.len() as u32;
        // In a crowd, more of the shots that miss their target hit someone else.
        let spread = if bodies > 100 { 1.2 } else { 0.42 };
        let aim = |_| loop {
            let (shooter, target, at) =
                (rng.below(bodies), rng.below(bodies), rng.range(0.0..(TICKS - 1) as f32 - 0.01));
            let from = self.root(shooter, at) + Vector::Y * 1.6;
            let to = self.root(target, at) + Vector::Y * rng.range(0.3..1.7);
            if shooter != target && from.distance(to) < RANGE {
                let to = to + (to - from).cross(Vector::Y).normalize() * rng.range(-spread..spread);
                let moment = Moment::new(Tick::new(at as u64), at.fract());
                break Shot { shooter, moment, from, direction: (to - from).normalize() };
            }
        };
        (0..SHOTS).map(aim).collect()
    }
}

/// How many hitboxes `shot` hits.
fn fire(history: &History<u32>, shot: &Shot, radius: f32, hits: &mut Vec<Hit<u32>>) -> usize {
    let trace = Trace::sweep(shot.from, shot.from + shot.direction * RANGE, radius).ignoring(shot.shooter);
    history.trace(shot.moment, &trace, hits).expect("the shot is finite");
    black_box(hits).len()
}

/// A ray's time among 1,000 bodies on 20 floors, against one floor. The ground that they cover is the same.
fn stacked_over_flat(seed: u64) -> f64 {
    let [mut flat, mut stacked] = [1, 20].map(|floors| {
        let mut rng = Rng::seeded(seed);
        let crowd = Crowd::new(1000, floors, &mut rng);
        let (history, shots, mut hits) = (crowd.history(), crowd.shots(&mut rng), Vec::new());
        move || shots.iter().for_each(|shot| _ = fire(&history, shot, 0.0, &mut hits))
    });
    let [flat, stacked] = race(21, [&mut flat, &mut stacked]);
    stacked / flat
}

/// Ray, sweep and capture speedups, the first two again with parry culling as we do, and the rest.
fn measure(bodies: u32, seed: u64) -> [f64; 8] {
    let mut rng = Rng::seeded(seed);
    let crowd = Crowd::new(bodies, 1, &mut rng);
    let bounded = |part: &(_, _, SharedShape)| (part.2.clone(), part.2.compute_local_bounding_sphere().radius);
    let shapes = crowd.skeleton.iter().map(bounded).collect();
    let empty = || Snapshot { poses: Vec::new(), tree: Bvh::new() };
    let no_bounds = vec![Aabb::new_invalid(); bodies as usize];
    let mut parry =
        Parry { shapes, ticks: (0..TICKS).map(|_| empty()).collect(), bounds: no_bounds.clone(), swept: no_bounds };
    (0..TICKS).for_each(|tick| parry.capture(&crowd.poses(tick)));
    let mut history = crowd.history();

    let (shots, mut ours, mut theirs) = (crowd.shots(&mut rng), Vec::with_capacity(256), Vec::new());
    let mut trace = |shot: &Shot, radius: f32| fire(&history, shot, radius, &mut ours);
    let (mut hits, mut disputed) = (0.0, 0);
    for shot in &shots {
        parry.trace::<false>(shot, 0.0, &mut theirs);
        hits += f64::from(trace(shot, 0.0) > 0) / SHOTS as f64;
        disputed += usize::from(trace(shot, 0.0) != theirs.len());
    }
    assert!(disputed < SHOTS / 20, "both sides find the same hitboxes, but for {disputed} shots");
    let allocated = allocations(|| shots.iter().for_each(|shot| _ = trace(shot, 0.05) + trace(shot, 0.0)));
    let [ray, sweep] = [0.0, 0.05].map(|radius| {
        let mut culled = Vec::new();
        let mut plain = || shots.iter().for_each(|shot| parry.trace::<false>(shot, black_box(radius), &mut theirs));
        let mut culling = || shots.iter().for_each(|shot| parry.trace::<true>(shot, black_box(radius), &mut culled));
        race(21, [&mut || shots.iter().for_each(|shot| _ = trace(shot, radius)), &mut plain, &mut culling])
    });
    let (poses, mut tick) = (crowd.poses(TICKS), TICKS);
    let mut capturing = || {
        tick += 1;
        capture(&mut history, tick, black_box(&poses));
    };
    let [capturing, building] = race(501, [&mut capturing, &mut || parry.capture(black_box(&poses))]);
    [
        ray[1] / ray[0],
        sweep[1] / sweep[0],
        building / capturing,
        ray[2] / ray[0],
        sweep[2] / sweep[0],
        allocated,
        hits,
        ray[0] / SHOTS as f64,
    ]
}

pub fn run(seed: u64) -> Vec<Figure> {
    let [small, large] = [100, 1000].map(|bodies| measure(bodies, seed));
    let worse = |index: usize| small[index].min(large[index]);
    let mut figures = vec![
        figure("ray_speedup", worse(0)).at_least(3.5),
        figure("sweep_speedup", worse(1)).at_least(15.0),
        figure("capture_speedup", worse(2)).at_least(3.0),
        figure("stacked_over_flat", stacked_over_flat(seed)).at_most(1.5),
        figure("trace_allocations", small[5] + large[5]).at_most(0.0),
        figure("ray_speedup_same_cull", worse(3)),
        figure("sweep_speedup_same_cull", worse(4)),
    ];
    for (name, index) in
        [("ray_speedup", 0), ("sweep_speedup", 1), ("capture_speedup", 2), ("share_that_hit", 6), ("ray_ns", 7)]
    {
        figures.extend([figure(format!("{name}_100"), small[index]), figure(format!("{name}_1000"), large[index])]);
    }
    figures
}
