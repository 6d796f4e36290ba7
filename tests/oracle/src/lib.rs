//! Traces against parry in `f64`, which shares no code with them. It is a package of its own, so that the
//! examples build without parry.

#![cfg(test)]

use parry3d_f64::math::{Pose as Placed, Rotation, Vector};
use parry3d_f64::shape::{ConvexPolyhedron, SharedShape};
use precast::rewind::{History, Hitbox, Motion, Pose, Rig, Trace};
use precast::{Rng, Tick};

fn triple(rng: &mut Rng, range: std::ops::Range<f32>) -> [f32; 3] {
    [(); 3].map(|()| rng.range(range.clone()))
}

fn wide(vector: [f32; 3]) -> Vector {
    vector.map(f64::from).into()
}

/// A hitbox, and the same shape with `scale` applied.
fn shapes(kind: u32, rng: &mut Rng, scale: Vector) -> (Hitbox, SharedShape) {
    let (radius, [a, b], half) =
        (rng.range(0.05..0.6), [(); 2].map(|()| triple(rng, -0.6..0.6)), triple(rng, 0.05..0.8));
    let scaled_radius = f64::from(radius) * scale.max_element();
    match kind {
        0 => (Hitbox::sphere(radius), SharedShape::ball(scaled_radius)),
        1 => (Hitbox::capsule(a, b, radius), SharedShape::capsule(wide(a) * scale, wide(b) * scale, scaled_radius)),
        2 => (Hitbox::cuboid(half), SharedShape::new(parry3d_f64::shape::Cuboid::new(wide(half) * scale))),
        _ => {
            let cloud: Vec<_> = (0..10).map(|_| wide(triple(rng, -0.8..0.8))).collect();
            let (points, faces) = parry3d_f64::transformation::convex_hull(&cloud);
            let plane = |face: &[u32; 3]| {
                let [a, b, c] = face.map(|corner| points[corner as usize]);
                let normal = (b - a).cross(c - a).normalize();
                (normal.as_vec3().into(), normal.dot(a) as f32)
            };
            let (corners, planes): (Vec<_>, Vec<_>) =
                (points.iter().map(|point| point.as_vec3().into()).collect(), faces.iter().map(plane).collect());
            let scaled =
                ConvexPolyhedron::from_convex_mesh(points.iter().map(|point| *point * scale).collect(), &faces)
                    .unwrap();
            (Hitbox::hull(&corners, &planes), SharedShape::new(scaled))
        }
    }
}

/// Where a convex function first falls to zero between `outside` and `inside`.
fn root(gap: impl Fn(f64) -> f64, mut outside: f64, mut inside: f64) -> f64 {
    if gap(outside) <= 0.0 {
        return outside;
    }
    while (outside - inside).abs() > 1e-5 {
        let middle = (outside + inside) / 2.0;
        if gap(middle) > 0.0 { outside = middle } else { inside = middle }
    }
    inside
}

/// Compares 1,000 shots at one kind of shape. Entry and exit are found from parry's distance to the shape,
/// which is exact, where its shape casts stop at a tolerance.
fn agrees_with_parry(kind: u32, sweeps: bool) {
    let (mut rng, mut counts) = (Rng::seeded(u64::from(kind) * 2 + u64::from(sweeps)), [0; 2]);
    for case in 0..1000 {
        let (scale, position, turn) =
            (triple(&mut rng, 0.5..2.0), triple(&mut rng, -100.0..100.0), [(); 4].map(|()| rng.range(-1.0..1.0)));
        let (hitbox, shape) = shapes(kind, &mut rng, wide(scale));
        // One in ten is along an axis of an unrotated shape, starts near or inside it, or has no length.
        let turn = if case % 10 == 0 { [0.0, 0.0, 0.0, 1.0] } else { turn };
        let heading = if case % 10 == 0 { Vector::X } else { wide(triple(&mut rng, -1.0..1.0)).normalize() };
        let (before, after) = match case % 10 {
            1 => (0.0, 5.0),
            2 => (0.0, 0.0),
            _ => (rng.range(0.0..200.0), rng.range(0.0..5.0)),
        };
        let aim = wide(position) + wide(triple(&mut rng, -0.9..0.9));
        let [from, to] = [-before, after].map(|along| <[f32; 3]>::from((aim + heading * f64::from(along)).as_vec3()));
        let radius = if sweeps { rng.range(0.01..0.5) } else { 0.0 };

        let (mut history, mut hits) = (History::new(1), Vec::new());
        history.track((), Rig::new([hitbox]).unwrap());
        let pose = |(), bones: &mut [Pose]| {
            bones[0] = Pose::at(position).rotated(turn).scaled(scale);
            Motion::Smooth
        };
        history.capture(Tick::ZERO, pose).unwrap();
        history.trace(Tick::ZERO.into(), &Trace::sweep(from, to, radius), &mut hits).unwrap();

        let placed = Placed::from_parts(wide(position), Rotation::from_array(turn.map(f64::from)).normalize());
        let (length, direction) = ((wide(to) - wide(from)).length(), (wide(to) - wide(from)).normalize_or_zero());
        let gap =
            |along: f64| shape.distance_to_point(&placed, wide(from) + direction * along, false) - f64::from(radius);
        let (mut low, mut high) = (0.0, length);
        while high - low > 1e-6 {
            let (left, right) = (low + (high - low) * 0.45, high - (high - low) * 0.45);
            if gap(left) < gap(right) { high = right } else { low = left }
        }
        if gap(low).abs() < 5e-5 {
            continue;
        }
        assert_eq!(hits.len(), usize::from(gap(low) < 0.0), "case {case} passes at {}", gap(low));
        counts[hits.len()] += 1;
        for (contact, end) in hits.iter().flat_map(|hit| [(hit.entry, 0.0), (hit.exit, length)]) {
            let wanted = root(gap, end, low);
            assert!((f64::from(contact.distance) - wanted).abs() < 1e-3, "case {case}: {contact:?} is not at {wanted}");
            let off_surface =
                shape.distance_to_point(&placed, wide(contact.point) + wide(contact.normal) * 0.1, true) - 0.1;
            assert!(
                wanted == end || off_surface.abs() < 1e-3,
                "case {case}: {contact:?} is not on the surface, facing out"
            );
        }
    }
    assert!(counts.iter().all(|count| *count > 100), "misses and hits: {counts:?}");
}

#[test]
fn rays_and_sweeps_meet_a_sphere_within_a_millimetre_of_parry() {
    [false, true].into_iter().for_each(|sweeps| agrees_with_parry(0, sweeps));
}

#[test]
fn rays_and_sweeps_meet_a_capsule_within_a_millimetre_of_parry() {
    [false, true].into_iter().for_each(|sweeps| agrees_with_parry(1, sweeps));
}

#[test]
fn rays_and_sweeps_meet_a_box_within_a_millimetre_of_parry() {
    [false, true].into_iter().for_each(|sweeps| agrees_with_parry(2, sweeps));
}

#[test]
fn rays_and_sweeps_meet_a_hull_within_a_millimetre_of_parry() {
    [false, true].into_iter().for_each(|sweeps| agrees_with_parry(3, sweeps));
}
