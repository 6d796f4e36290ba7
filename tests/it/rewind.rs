//! Pose history, the clamp, the scope and the worker, alone.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Barrier};

use precast::rewind::*;
use precast::{Moment, Rng, Tick, TickRate};
use proptest::prelude::*;

use crate::support::{secs, seeded, ticks};

fn moment(ticks: f32) -> Moment {
    Moment::new(Tick::new(ticks as u64), ticks.fract())
}

fn ball() -> Rig {
    Rig::new([Hitbox::sphere(0.5)]).unwrap()
}

fn capture(history: &mut History<u8>, tick: u64, pose: Pose, motion: Motion) {
    let each = |_, bones: &mut [Pose]| {
        bones.fill(pose);
        motion
    };
    history.capture(Tick::new(tick), each).unwrap();
}

/// A ball that is at x = tick, for 20 ticks.
fn rolling(length: u64) -> History<u8> {
    let mut history = History::new(length);
    history.track(1, ball());
    (0..20).for_each(|tick| capture(&mut history, tick, Pose::at([tick as f32, 0.0, 0.0]), Motion::Smooth));
    history
}

fn hits(history: &History<u8>, at: f32, trace: Trace<u8>) -> Vec<Hit<u8>> {
    let mut hits = Vec::new();
    history.trace(moment(at), &trace, &mut hits).unwrap();
    hits
}

fn across(x: f32) -> Trace<u8> {
    Trace::ray([x, 0.0, -10.0], [x, 0.0, 10.0])
}

fn x_at(history: &History<u8>, at: f32) -> Option<f32> {
    Some(history.poses(1, moment(at))?.next()?.position()[0])
}

fn still(hitboxes: impl IntoIterator<Item = Hitbox>) -> History<u8> {
    let mut history = History::new(1);
    history.track(1, Rig::new(hitboxes).unwrap());
    capture(&mut history, 0, Pose::default(), Motion::Smooth);
    history
}

#[test]
fn a_moment_outside_the_history_is_answered_from_its_nearest_tick() {
    let history = rolling(5);
    assert_eq!([2.0, 15.25, 99.0].map(|at| x_at(&history, at)), [Some(14.0), Some(15.25), Some(19.0)]);
    assert_eq!(history.samples(1).count(), 6);
}

#[test]
fn a_body_is_not_there_before_it_was_tracked_or_after_it_was_forgotten() {
    let mut history = History::new(24);
    for tick in 90..110 {
        match tick {
            102 => history.track(1, ball()),
            106 => history.forget(1),
            _ => {}
        }
        capture(&mut history, tick, Pose::default(), Motion::Smooth);
    }
    assert_eq!(
        [98.0, 101.0, 101.9, 103.0, 105.5, 106.0].map(|at| hits(&history, at, across(0.0)).len()),
        [0, 0, 0, 1, 1, 0]
    );
    assert_eq!((history.is_tracked(1), history.stats().rewinds), (false, 6));
    history.clear();
    assert_eq!((hits(&history, 103.0, across(0.0)), history.stats().newest), (vec![], None));
}

#[test]
fn a_teleport_or_a_respawn_is_never_interpolated_across() {
    let mut history = rolling(24);
    capture(&mut history, 20, Pose::at([100.0, 0.0, 0.0]), Motion::Teleported);
    history.forget(1);
    history.track(1, ball());
    capture(&mut history, 21, Pose::at([200.0, 0.0, 0.0]), Motion::Smooth);
    assert_eq!([19.9, 20.9, 21.0].map(|at| x_at(&history, at)), [Some(19.0), Some(100.0), Some(200.0)]);
}

#[test]
fn rotation_goes_along_the_shorter_arc_and_scale_goes_linearly() {
    let mut history = still([Hitbox::capsule([0.0; 3], [2.0, 0.0, 0.0], 0.1)]);
    capture(&mut history, 1, Pose::default().rotated([0.0, 0.0, -3.0, -3.0]).scaled([3.0, 1.0, 1.0]), Motion::Smooth);
    let [(1, Outline::Capsule([_, [x, y, _]], radius))] = history.outlines(moment(0.5))[..] else { panic!() };
    assert!((x - 8f32.sqrt()).abs() < 1e-5 && (y - x).abs() < 1e-5 && radius == 0.2, "{x} {y} {radius}");
}

#[test]
fn a_swept_sphere_meets_the_rounded_edge_of_a_box_and_not_its_inflated_corner() {
    let corners = [[-1.0; 3], [1.0; 3]];
    for shape in [Hitbox::cuboid([1.0; 3]), Hitbox::hull(&corners, &[])] {
        let history = still([shape]);
        let past =
            |offset: f32| hits(&history, 0.0, Trace::sweep([offset, offset, -10.0], [offset, offset, 10.0], 0.5)).len();
        assert_eq!([past(1.35), past(1.36), past(1.49)], [1, 0, 0]);
    }
}

#[test]
fn grazing_parallel_and_inside_shots_give_exact_answers() {
    let history = still([Hitbox::capsule([0.0, 0.0, -1.0], [0.0, 0.0, 1.0], 0.5)]);
    let span = |trace| hits(&history, 0.0, trace).first().map(|hit| (hit.entry.distance, hit.exit.distance));
    assert_eq!([0.0, 0.5, 0.5001].map(|x| span(across(x))), [Some((8.5, 11.5)), Some((9.0, 11.0)), None]);
    assert_eq!(span(Trace::ray([0.0; 3], [9.0, 0.0, 0.0])), Some((0.0, 0.5)));
    assert_eq!([0.4, 0.6].map(|x| span(Trace::ray([x, 0.0, 0.0], [x, 0.0, 0.0]))), [Some((0.0, 0.0)), None]);
}

#[test]
fn hits_come_nearest_first_with_the_level_merged_in_and_obey_channels_and_ignores() {
    let (flesh, armour) = (Channels::mask(1), Channels::mask(2));
    let mut history = still([
        Hitbox::sphere(0.5).offset([0.0, 0.0, 2.0]).label(1).channels(flesh),
        Hitbox::sphere(0.5).label(2).channels(armour),
    ]);
    history.set_level(Arc::new(
        Scenery::new([(Hitbox::cuboid([9.0, 9.0, 0.1]).label(3), Pose::at([0.0, 0.0, 1.0]))]).unwrap(),
    ));
    let found = |trace| hits(&history, 0.0, trace).iter().map(|hit| (hit.body, hit.label)).collect::<Vec<_>>();
    assert_eq!(found(across(0.0)), [(Some(1), 2), (None, 3), (Some(1), 1)]);
    assert_eq!(found(across(0.0).channels(flesh)), [(None, 3), (Some(1), 1)]);
    assert_eq!(
        (found(across(0.0).ignoring(1)), found(across(0.0).first_only())),
        (vec![(None, 3)], vec![(Some(1), 2)])
    );
}

#[test]
fn degenerate_shapes_and_numbers_that_are_not_finite_are_errors() {
    let tetrahedron = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let planes = [([-1.0, 0.0, 0.0], 0.0), ([0.0, -1.0, 0.0], 0.0), ([0.0, 0.0, -1.0], 0.0), ([1.0; 3], 1.0)];
    assert!(Rig::new([Hitbox::hull(&tetrahedron, &planes)]).is_ok());
    let bad = [
        Hitbox::sphere(0.0),
        Hitbox::capsule([f32::NAN; 3], [0.0; 3], 1.0),
        Hitbox::cuboid([1.0, 0.0, 1.0]),
        Hitbox::cuboid([1.0, -1.0, 1.0]),
        Hitbox::hull(&[], &[]),
        Hitbox::hull(&tetrahedron[..3], &[]),
        Hitbox::hull(&tetrahedron, &planes[..3]),
        Hitbox::hull(&tetrahedron, &[planes[0], planes[1], planes[2], ([1.0; 3], 5.0)]),
    ];
    for hitbox in bad {
        assert!(
            matches!(Rig::new([Hitbox::sphere(1.0), hitbox.clone()]), Err(RewindError::BadHitbox { index: 1, .. })),
            "{hitbox:?}"
        );
    }
    let mut history = rolling(24);
    history.track(2, ball());
    for trace in [across(f32::NAN), across(f32::INFINITY), Trace::sweep([0.0; 3], [1.0; 3], -1.0)] {
        assert_eq!(history.trace(moment(1.0), &trace, &mut Vec::new()), Err(RewindError::BadTrace));
    }
    for (tick, pose) in (20..).zip([
        Pose::at([f32::NAN; 3]),
        Pose::default().rotated([0.0; 4]),
        Pose::default().scaled([1.0, 0.0, 1.0]),
    ]) {
        let each = |body, bones: &mut [Pose]| {
            bones[0] = if body == 1 { pose } else { Pose::default() };
            Motion::Smooth
        };
        assert_eq!(history.capture(Tick::new(tick), each), Err(RewindError::BadPose("1".into())));
        assert_eq!(hits(&history, tick as f32, across(0.0)).iter().map(|hit| hit.body).collect::<Vec<_>>(), [Some(2)]);
    }
    assert!(matches!(history.capture(Tick::new(5), |_, _| Motion::Smooth), Err(RewindError::OutOfOrder { .. })));
}

/// How near a segment comes to a capsule's surface, by sampling along the capsule.
fn clearance([from, to]: [[f32; 3]; 2], [a, b]: [[f32; 3]; 2], radius: f32) -> f32 {
    let lerp = |a: [f32; 3], b: [f32; 3], t: f32| [0, 1, 2].map(|axis| a[axis] + (b[axis] - a[axis]) * t);
    let dot = |origin: [f32; 3], p: [f32; 3], q: [f32; 3]| {
        (0..3).map(|axis| (p[axis] - origin[axis]) * (q[axis] - origin[axis])).sum::<f32>()
    };
    let gap = |point| {
        let nearest = lerp(from, to, (dot(from, point, to) / dot(from, to, to)).clamp(0.0, 1.0));
        dot(nearest, point, point).sqrt()
    };
    (0..=20).map(|step| gap(lerp(a, b, step as f32 / 20.0))).fold(f32::MAX, f32::min) - radius
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn culling_never_loses_a_hit_on_fast_and_spinning_bodies(seed: u64) {
        let (mut rng, mut history, mut found) = (Rng::seeded(seed), History::new(8), 0);
        let triple = |rng: &mut Rng, size: f32| [(); 3].map(|()| rng.range(-size..size));
        for body in 0..70 {
            let limbs = (0..2).map(|bone| Hitbox::capsule(triple(&mut rng, 3.0), triple(&mut rng, 3.0), 0.2).on_bone(bone));
            history.track(body, Rig::new(limbs).unwrap());
        }
        for tick in 0..3 {
            let mut pose = || Pose::at(triple(&mut rng, 8.0)).rotated([(); 4].map(|()| rng.range(-1.0..1.0))).scaled([(); 3].map(|()| rng.range(0.2..3.0)));
            let offset = |pose: Pose, body: u8| Pose::at([0, 1, 2].map(|axis| pose.position()[axis] + f32::from(body) * [3.0, 0.0, -1.0][axis])).rotated(pose.rotation()).scaled(pose.scale());
            history.capture(Tick::new(tick), |body, bones| {
                let root = offset(pose(), body);
                bones.fill_with(|| Pose::at(root.position()).rotated(pose().rotation()).scaled(pose().scale()));
                Motion::Smooth
            }).unwrap();
        }
        for _ in 0..10 {
            let (at, radius) = (rng.range(0.0..2.0), rng.range(0.0..0.3));
            let all = history.outlines(moment(at));
            let Outline::Capsule([_, tip], _) = all[rng.below(140) as usize].1 else { panic!() };
            let ends = [triple(&mut rng, 100.0), tip];
            let hit = hits(&history, at, Trace::sweep(ends[0], ends[1], radius));
            for (index, (body, outline)) in all.iter().enumerate() {
                let Outline::Capsule(limb, thickness) = *outline else { panic!() };
                if clearance(ends, limb, thickness + radius) < -1e-3 {
                    found += 1;
                    prop_assert!(hit.iter().any(|hit| (hit.body, hit.hitbox) == (Some(*body), index % 2)));
                }
            }
            prop_assert_eq!(&hits(&history, at, Trace::sweep(ends[0], ends[1], radius).first_only())[..], &hit[..1]);
        }
        prop_assert!(found >= 10);
    }
}

fn clamped(claim: f32, stamp: u64, [round_trip, margin, delay]: [u64; 3]) -> Moment {
    let latency = Latency::new(ticks(round_trip), ticks(margin), ticks(delay));
    Clamp::new(TickRate::hz(60)).apply(moment(claim), Tick::new(stamp), Tick::new(100), latency)
}

#[test]
fn an_honest_claim_is_believed_and_an_older_one_is_moved_to_the_edge() {
    assert_eq!([80.5, 10.0].map(|claim| clamped(claim, 101, [12, 2, 6])), [moment(80.5), moment(78.0)]);
}

#[test]
fn no_claim_reaches_the_future_or_past_the_longest_rewind() {
    assert_eq!(
        [clamped(140.0, 101, [12, 2, 6]), clamped(0.0, 101, [99, 2, 6]), clamped(0.0, 80, [12, 2, 6])],
        [100.0, 76.0, 76.0].map(moment)
    );
}

#[test]
fn a_large_margin_or_drawing_delay_buys_only_its_cap() {
    assert_eq!(clamped(0.0, 101, [0, 500, 500]), moment(101.0 - 6.0 - 12.0 - 3.0));
}

#[test]
fn a_history_counts_the_claims_that_it_clamps() {
    let (history, clamp) = (rolling(24), Clamp::new(TickRate::hz(60)).longest_rewind(secs(0.1)));
    let admitted = [15.0, 3.0].map(|claim| {
        history.admit(
            &clamp,
            moment(claim),
            Tick::new(20),
            Tick::new(19),
            Latency::new(secs(1.0), secs(0.0), secs(0.0)),
        )
    });
    assert_eq!((admitted, history.stats().claims_clamped), ([15.0, 13.0].map(moment), 1));
}

#[derive(Clone, Debug, PartialEq)]
struct Physics(BTreeMap<u8, Option<[u32; 3]>>);

impl Rewindable<u8> for Physics {
    type Saved = Option<[u32; 3]>;

    fn save(&self, body: u8) -> Option<Self::Saved> {
        self.0.get(&body).copied()
    }

    fn place(&mut self, body: u8, poses: Option<&[Pose]>) {
        self.0.insert(body, poses.map(|poses| poses[0].position().map(f32::to_bits)));
    }

    fn restore(&mut self, body: u8, saved: Self::Saved) {
        self.0.insert(body, saved);
    }
}

#[test]
fn a_scope_moves_only_tracked_bodies_and_restores_them_bit_for_bit_after_a_panic_too() {
    let (mut history, before) =
        (rolling(24), Physics((1..=3).map(|body| (body, Some([0x8000_0000, 0x7fc0_0001, body.into()]))).collect()));
    history.track(2, ball());
    let mut world = before.clone();
    let seen = history.rewind(moment(4.5), &mut world, Physics::clone);
    assert_eq!(seen.0.into_values().collect::<Vec<_>>(), [Some([4.5f32.to_bits(), 0, 0]), None, before.0[&3]]);
    assert_eq!(world, before);
    let panicking = AssertUnwindSafe(|| history.rewind(moment(4.5), &mut world, |_| panic!("in the query")));
    assert!(std::panic::catch_unwind(panicking).is_err());
    assert_eq!(world, before);
}

#[test]
fn a_worker_sees_every_capture_sent_before_a_request_and_answers_as_a_direct_trace_does() {
    let (direct, worker) = (rolling(24), Worker::spawn(History::new(24), 64).unwrap());
    worker.track(1, ball()).unwrap();
    for tick in 0..20 {
        let mut snapshot = Snapshot::new(Tick::new(tick));
        snapshot.add(1, &[Pose::at([tick as f32, 0.0, 0.0])], Motion::Smooth);
        worker.capture(snapshot).unwrap();
    }
    let answer = worker.trace_with_shapes(moment(18.7), across(18.5)).unwrap().wait().unwrap();
    assert_eq!((answer.hits.len(), &answer.hitboxes), (1, &direct.outlines(moment(18.7))));
    assert_eq!(answer.hits, hits(&direct, 18.7, across(18.5)));
}

#[test]
fn a_full_worker_refuses_without_blocking_and_dropping_it_resolves_every_request() {
    let (worker, gate) = (Worker::spawn(rolling(24), 4).unwrap(), Arc::new(Barrier::new(2)));
    let held = Arc::clone(&gate);
    worker.run(move |_| Ok([held.wait(), held.wait()])).unwrap();
    gate.wait();
    let mut requests: Vec<_> = (0..4).map(|_| worker.trace(moment(3.0), across(3.0)).unwrap()).collect();
    assert_eq!(worker.forget(1), Err(RewindError::Busy));
    let mut poll = |index: usize| {
        std::pin::Pin::new(&mut requests[index]).poll(&mut std::task::Context::from_waker(std::task::Waker::noop()))
    };
    assert!(poll(0).is_pending());
    gate.wait();
    drop(worker);
    assert!(poll(0).is_ready());
    assert!(requests.drain(1..).all(|request| request.is_ready() && request.wait().unwrap().len() == 1));
    assert_eq!(Arc::strong_count(&gate), 1);
}

#[test]
fn a_worker_whose_thread_panics_resolves_its_requests_as_stopped() {
    let worker = Worker::spawn(rolling(24), 4).unwrap();
    assert_eq!(worker.run::<()>(|_| panic!("on the worker")).unwrap().wait(), Err(RewindError::Stopped));
    assert_eq!(worker.trace(moment(3.0), across(3.0)).and_then(Request::wait), Err(RewindError::Stopped));
}

#[test]
fn culling_never_loses_a_small_body_in_a_huge_world() {
    let (mut rng, mut history, mut hits) = (Rng::seeded(5), History::new(1), Vec::new());
    let places: Vec<_> = (0..300).map(|_| [9000.0, 20.0, 9000.0].map(|reach| rng.range(-reach..reach))).collect();
    (0..places.len()).for_each(|body| history.track(body, Rig::new([Hitbox::sphere(0.05)]).unwrap()));
    let pose = |body: usize, bones: &mut [Pose]| {
        bones[0] = Pose::at(places[body]);
        Motion::Smooth
    };
    history.capture(Tick::ZERO, pose).unwrap();
    for (body, &to) in places.iter().enumerate() {
        let above = [to[0], to[1] + 50.0, to[2]];
        for from in [to.map(|part| part + rng.range(-100.0..100.0)), above, to] {
            for trace in [Trace::ray(from, to), Trace::ray(to, from)] {
                history.trace(Tick::ZERO.into(), &trace, &mut hits).unwrap();
                assert!(hits.iter().any(|hit| hit.body == Some(body)), "{from:?} to {to:?}");
            }
        }
    }
}

/// Bodies on some floors, some with many bones, that come and go, jump, hide and change size. Returns the last poses.
fn churn(rng: &mut Rng, history: &mut History<u32>, bodies: u32, floors: u32) -> BTreeMap<u32, Vec<Pose>> {
    let rigs = [1, 3, 6, 70].map(|bones| {
        Rig::new((0..bones).map(|bone| Hitbox::capsule([0.0; 3], [0.0, 0.3, 0.0], 0.1).on_bone(bone))).unwrap()
    });
    let (up, mut last) = (rng.below(3) as usize, BTreeMap::new());
    let mut place = |body, axis| if axis == up { 7.0 + 4.0 * (body % floors) as f32 } else { rng.range(-60.0..60.0) };
    let homes: Vec<_> = (0..bodies).map(|body| [0, 1, 2].map(|axis| place(body, axis))).collect();
    (0..bodies).for_each(|body| history.track(body, rigs[if body % 97 == 1 { 3 } else { body as usize % 3 }].clone()));
    for tick in 0..8 {
        if tick % 3 == 0 {
            history.forget(rng.below(bodies));
            history.track(rng.below(bodies), rigs[rng.below(4) as usize].clone());
        }
        last.clear();
        let pose = |body: u32, bones: &mut [Pose]| {
            let (home, scale) = (homes[body as usize], if rng.below(9) == 0 { 3.0 } else { 1.0 });
            bones.fill_with(|| {
                let pose = Pose::at(home.map(|part| part + rng.range(-1.0..1.0))).scaled([1.0, scale, 1.0]);
                pose.rotated([(); 4].map(|()| rng.range(-1.0..1.0)))
            });
            let motion = [Motion::Absent, Motion::Teleported, Motion::Smooth][rng.below(12).min(2) as usize];
            last.extend((motion != Motion::Absent).then(|| (body, bones.to_vec())));
            motion
        };
        history.capture(Tick::new(tick), pose).unwrap();
    }
    last
}

#[test]
fn culling_never_loses_a_hit_in_a_crowd_that_changes_from_tick_to_tick() {
    for (seed, bodies, floors) in
        [(1, 5, 1), (2, 16, 1), (3, 40, 1), (4, 150, 1), (5, 1100, 1), (6, 90, 5), (7, 600, 20)]
    {
        let (mut rng, mut history, mut hits) = (Rng::seeded(seed), History::new(4), Vec::new());
        for (body, poses) in churn(&mut rng, &mut history, bodies, floors) {
            assert_eq!(history.samples(body).last(), Some((Tick::new(7), poses)));
        }
        for at in [3.0, 3.5, 4.9, 5.0, 5.1, 5.9, 6.5, 7.0].map(moment) {
            let mut places = BTreeMap::new();
            for (body, outline) in history.outlines(at) {
                let Outline::Capsule([_, tip], radius) = outline else { panic!() };
                let hitbox = *places.entry(body).and_modify(|place| *place += 1).or_insert(0);
                // It ends just inside the capsule's far cap.
                let to = tip.map(|part| part + rng.range(-0.55..0.55) * radius);
                let trace = Trace::ray(to.map(|part| part + rng.range(-30.0..30.0)), to);
                history.trace(at, &trace, &mut hits).unwrap();
                assert!(hits.iter().any(|hit| (hit.body, hit.hitbox) == (Some(body), hitbox)), "{seed}: {trace:?}");
            }
            assert!(places.len() >= bodies as usize / 2);
        }
    }
}

#[test]
fn a_capture_that_panics_leaves_the_earlier_ticks_as_they_were() {
    let mut history = rolling(30);
    let newest = history.stats().newest.unwrap().get();
    let before = x_at(&history, newest as f32);
    history.track(9, ball());
    let pose = |body, bones: &mut [Pose]| {
        bones[0] = Pose::at([if body == 9 { panic!("the game's own fault") } else { 500.0 }; 3]);
        Motion::Smooth
    };
    assert!(std::panic::catch_unwind(AssertUnwindSafe(|| history.capture(Tick::new(newest + 1), pose))).is_err());
    history.capture(Tick::new(newest + 1), |_, _| Motion::Absent).unwrap();
    assert_eq!(x_at(&history, newest as f32 + 0.5), before);
    assert_eq!(hits(&history, newest as f32 + 0.5, across(before.unwrap())).len(), 1);
}

#[test]
fn a_worker_with_no_thread_has_its_answer_ready_at_once() {
    let request = Worker::inline(rolling(24)).trace(moment(18.7), across(18.5)).unwrap();
    assert!(request.is_ready());
    assert_eq!(request.wait().unwrap().len(), 1);
}
