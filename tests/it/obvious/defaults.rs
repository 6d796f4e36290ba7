//! What a game gets for the methods that it does not write.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use precast::rewind::{Hitbox, Rig};
use precast::{Angle, Direction, Position, Region};
use precast_abilities::{Favour, Projectile, Space};
use serde::{Deserialize, Serialize};

use super::field::*;

#[test]
fn with_no_blend_written_others_move_evenly_at_twenty_updates_a_second() {
    let (rules, field) = field();
    let mut game = start(rules, &field);
    let runner = game.add(Spawn::new(Body { drift: 6.0, ..Body::default() }));
    let me = game.enter(at([0.0; 3]));
    for _ in 0..30 {
        let before = game.seen(me, runner)[0];
        game.step();
        assert!((game.seen(me, runner)[0] - before - 0.1).abs() < 0.02);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Everything {
    floats: (f32, [f64; 2]),
    count: u32,
    at: Position<4>,
    facing: Angle,
    gaze: Direction,
    lean: Option<f32>,
    stance: Stance,
    trail: Vec<f32>,
    threat: BTreeMap<u8, f32>,
    last: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Stance {
    #[default]
    Idle,
    Crouching(f32),
    Leaping(f32),
}

struct Bare;

impl Game for Bare {
    type Input = ();
    type Body = Everything;
    type View<'v> = ();

    fn rig(&self, actor: ActorRef<'_, Everything>) -> Option<&Rig> {
        static RIG: LazyLock<Rig> = LazyLock::new(|| Rig::new([Hitbox::sphere(1.0)]).unwrap());
        (actor.body().count > 0).then_some(&RIG)
    }
}

#[test]
fn the_default_blend_mixes_floats_positions_and_angles_and_takes_what_has_changed_shape_as_it_is() {
    let from = Everything {
        facing: Angle::new(3.0),
        gaze: Direction::new(EAST).unwrap(),
        stance: Stance::Crouching(8.0),
        trail: vec![8.0],
        threat: [(1, 8.0), (2, 8.0)].into(),
        ..Everything::default()
    };
    let to = Everything {
        floats: (4.0, [8.0, f64::INFINITY]),
        count: 300,
        at: Position::new([-4.0, 0.0, 8.0]),
        facing: Angle::new(-3.0),
        gaze: Direction::new(NORTH).unwrap(),
        lean: Some(4.0),
        stance: Stance::Leaping(4.0),
        trail: vec![4.0, 4.0],
        threat: [(2, 4.0), (3, 4.0)].into(),
        last: 4.0,
    };
    let wanted = Everything {
        floats: (1.0, [2.0, f64::INFINITY]),
        at: Position::new([-1.0, 0.0, 2.0]),
        facing: from.facing.blend(to.facing, 0.25),
        gaze: from.gaze.blend(to.gaze, 0.25),
        threat: [(2, 7.0), (3, 4.0)].into(),
        last: 1.0,
        ..to.clone()
    };
    assert_eq!(Bare.blend(&from, &to, 0.25), wanted);
    let further = Everything { lean: Some(5.0), stance: Stance::Leaping(5.0), trail: vec![4.0, 5.0], ..to.clone() };
    let beyond = Everything { lean: Some(6.0), stance: Stance::Leaping(6.0), trail: vec![4.0, 6.0], ..to.clone() };
    assert_eq!(Bare.blend(&to, &further, 2.0), beyond);
}

#[test]
fn a_rig_with_no_pose_is_a_fault_as_soon_as_an_actor_has_it() {
    let mut server = Server::new(Rules::builder(TickRate::hz(60)).build(Bare).unwrap(), ServerConfig::default());
    server.spawn(Spawn::default());
    assert!(server.poll_event().is_none());
    server.spawn(Spawn::new(Everything { count: 1, ..Everything::default() }));
    assert!(matches!(server.poll_event(), Some(ServerEvent::Fault(fault)) if fault.to_string().contains("Game::pose")));
}

#[test]
fn a_search_or_a_range_of_sight_in_rules_that_locate_no_body_is_a_fault() {
    for searches in [true, false] {
        let (rules, field) = field();
        let mut game = start(rules, &field);
        let me = game.enter(at([0.0; 3]));
        let player = game.player(me);
        match searches {
            true => _ = game.meddle(game.actor(me), |cx| cx.actors_in(Region::sphere([0.0; 3], 1.0)).count()),
            false => game.server_mut().set_sight(player, Some(1.0)),
        }
        game.step();
        assert!(matches!(game.faults()[..], [fault] if fault.to_string().contains("locate")));
    }
}

/// It counts how often it is asked about an actor.
struct Counting(AtomicU64, TagId, Rig);

impl Game for Counting {
    type Input = ();
    type Body = [f32; 3];
    type View<'v> = ();

    fn rig(&self, actor: ActorRef<'_, [f32; 3]>) -> Option<&Rig> {
        self.0.fetch_add(1, Ordering::Relaxed);
        (actor.has(self.1) && actor.body()[1] > 0.0).then_some(&self.2)
    }

    fn pose(&self, body: &[f32; 3], bones: &mut [precast::rewind::Pose]) {
        bones[0] = precast::rewind::Pose::at(self.position(body));
    }
}

impl Space for Counting {
    fn position(&self, body: &[f32; 3]) -> [f32; 3] {
        self.0.fetch_add(1, Ordering::Relaxed);
        *body
    }

    fn place(&self, body: &mut [f32; 3], position: [f32; 3]) {
        *body = position;
    }
}

#[test]
fn with_no_call_to_locate_ten_times_the_bolts_and_targets_are_about_ten_times_the_work() {
    for (favour, is_owned) in [(Favour::Shooter, true), (Favour::Shooter, false), (Favour::Dodger, false)] {
        let [few, many] = [10, 100].map(|count| {
            let mut rules = Rules::builder(TickRate::hz(60));
            let (target, hit) = (rules.tag("Target"), rules.effect("Hit", EffectDef::instant()));
            let fire = Projectile::new(hit, target, 5.0, secs(9.0)).favour(favour).def(&mut rules, "Bolt");
            let fire = rules.ability("Bolt", fire);
            let rules =
                rules.build(Counting(AtomicU64::new(0), target, Rig::new([Hitbox::sphere(0.3)]).unwrap())).unwrap();
            // An update that left bolts out would have the client replay them all.
            let mut game = Match::with_config(rules.clone(), ServerConfig::default().bytes_per_second(1_000_000), 0);
            let me = game.join(Link::ping(150), Spawn::default());
            game.run(30);
            for lane in 0..count {
                let spawn = Spawn::new([lane as f32 * 10.0, (lane % 2) as f32, 0.0]).tag(target).grant(fire);
                let spawn = if is_owned { spawn.owned_by(game.player(me)) } else { spawn };
                game.server_mut().spawn(Spawn::new([lane as f32 * 10.0 + 2.0, (lane % 2) as f32, 2.0]).tag(target));
                let shooter = game.server_mut().spawn(spawn);
                game.server_mut().edit(shooter, |cx| cx.activate(fire, NORTH)).unwrap();
            }
            game.run(60);
            rules.game().0.load(Ordering::Relaxed)
        });
        assert!(many < 13 * few, "{favour:?}: {few} and {many}");
    }
}

mod buttons {
    use precast::peer::PeerConfig;
    use precast::transport::{Memory, Simulated};
    use precast::{Mesh, MeshGame, Participant};

    use super::*;

    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Pad {
        mouse: f32,
        jump: Button,
    }

    /// A body counts its presses, and the ticks on which its button was down. With `true` the game folds its mouse.
    struct Jumper(bool);

    impl Game for Jumper {
        type Input = Pad;
        type Body = [u32; 2];
        type View<'v> = ();

        fn step(&self, cx: &mut Cx<Self>) {
            let jump = cx.input().jump;
            cx.body_mut()[0] += u32::from(jump.presses());
            cx.body_mut()[1] += u32::from(jump.is_down());
        }

        fn fold_input(&self, gathered: &mut Pad, later: &Pad) {
            match self.0 {
                true => gathered.mouse += later.mouse,
                false => gathered.clone_from(later),
            }
        }
    }

    impl MeshGame for Jumper {
        fn avatar(&self, _: PlayerId) -> Spawn<[u32; 2]> {
            Spawn::default()
        }
    }

    /// Twenty taps of one frame, and then a press that is held for a second.
    fn pad(frame: u32, fps: u32) -> Pad {
        let taps = 3 * fps..3 * fps + 20 * 7;
        let is_down = (taps.contains(&frame) && (frame - taps.start).is_multiple_of(7)) || frame / fps == 12;
        Pad { mouse: 0.0, jump: Button::new(is_down) }
    }

    #[test]
    fn a_button_counts_each_tap_once_at_any_frame_rate_on_a_lossy_link_and_among_peers() {
        for (fps, folds_mouse) in [(20, false), (60, false), (144, false), (144, true), (1000, false)] {
            let rules = Rules::builder(TickRate::hz(60)).build(Jumper(folds_mouse)).unwrap();
            let mut server = Server::new(rules.clone(), ServerConfig::default());
            let mut client = Client::new(rules.clone(), ClientConfig::default());
            let mut peer = Mesh::found(rules, PlayerId::new(1), PeerConfig::default());
            let (near, mut far) = (Memory::new(), Memory::new());
            near.connect(&far);
            let mut link = Simulated::new(near, Link::ping(150).jitter(20).loss(0.05), 1);
            for frame in 0..15 * fps {
                let now = TickRate::hz(fps).duration(frame.into());
                link.advance(now);
                client.receive(&mut link);
                client.update(now, pad(frame, fps), &mut ());
                client.send(&mut link);
                server.receive(&mut far);
                server.update(now);
                server.send(&mut far);
                if let Some(ServerEvent::Joined(player)) = server.poll_event() {
                    server.spawn(Spawn::default().controlled_by(player));
                }
                peer.update(now, Some(pad(frame, fps)), &mut ());
            }
            for [presses, ticks_down] in [server.actors().next(), Participant::me(&peer)].map(|it| *it.unwrap().body())
            {
                assert_eq!(presses, 21, "at {fps}");
                assert!((58..130).contains(&ticks_down), "{ticks_down} at {fps}");
            }
        }
    }

    #[test]
    fn a_bot_that_holds_a_button_presses_it_once() {
        let mut game = Match::new(Rules::builder(TickRate::hz(60)).build(Jumper(false)).unwrap());
        let bot = game.server_mut().spawn(Spawn::default());
        game.step();
        for is_down in [true, true, false, true] {
            // Twice between two ticks is the same as once.
            game.server_mut().drive(bot, Pad { mouse: 0.0, jump: Button::new(is_down) });
            game.server_mut().drive(bot, Pad { mouse: 1.0, jump: Button::new(is_down) });
            game.run(10);
        }
        assert_eq!(*game.server().actor(bot).unwrap().body(), [2, 30]);
    }
}
