//! A target that the shooter has moved is hit where it is drawn.

use precast::{Position, Timeline};
use precast_abilities::{Knockback, Space};

use super::field::*;

/// What moves a runner.
#[derive(Clone, Copy, Debug)]
enum Runner {
    Player,
    Bot,
    ByItself,
}

const RUNNERS: [Runner; 3] = [Runner::Player, Runner::Bot, Runner::ByItself];

/// Adds a target that runs east at 6 a second, 10 north of the origin.
fn add_runner(game: &mut Match<Field>, field: &Field, runner: Runner) -> ActorId {
    let body = Body { at: Position::new([-4.0, 0.0, 10.0]), ..Body::default() };
    let spawn = Spawn::new(body).tag(field.rigged);
    let id = match runner {
        Runner::Player => {
            let player = game.enter(spawn);
            game.set_input(player, 1.0);
            game.actor(player)
        }
        Runner::Bot => {
            let bot = game.add(spawn);
            game.server_mut().drive(bot, 1.0);
            bot
        }
        Runner::ByItself => game.add(spawn.body(Body { drift: 6.0, ..body })),
    };
    game.run(45);
    id
}

fn pushes(rules: &mut Builder) -> [(AbilityId<ActorId>, f32); 5] {
    let pull = Knockback::new(-6.0, secs(0.2), 30.0).def(rules, "Pull");
    let shove = Knockback::new(6.0, secs(0.6), 30.0).def(rules, "Shove");
    let jolt = |is_teleport: bool| {
        AbilityDef::instant(move |cx: &mut Cx<Field>, target| {
            let jolt = |cx: &mut Cx<Field>| {
                let [x, y, z] = cx.body().at.get();
                cx.body_mut().at = Position::new([x, y, z + 4.0]);
                is_teleport.then(|| cx.mark_teleport());
            };
            cx.as_actor(target, jolt).ok_or(Refusal::NoTarget)
        })
    };
    let kick = AbilityDef::instant(|cx: &mut Cx<Field>, target| {
        cx.body_of(target).ok_or(Refusal::NoTarget)?.recoil += 25.0;
        Ok(())
    });
    [
        ("Pull", pull, -6.0),
        ("Shove", shove, 6.0),
        ("Jolt", jolt(false), 4.0),
        ("Banish", jolt(true), 4.0),
        ("Kick", kick, 4.1),
    ]
    .map(|(name, def, north)| (rules.ability(name, def), north))
}

#[test]
fn a_runner_who_is_pulled_shoved_or_kicked_moves_at_once_and_is_hit_where_they_are_drawn() {
    for (runner, which) in RUNNERS.into_iter().flat_map(|runner| (0..5).map(move |which| (runner, which))) {
        let (mut rules, field) = field();
        let (push, north) = pushes(&mut rules)[which];
        let snipe = snipe(&mut rules, field.hit);
        let mut game = start(rules, &field);
        let [me, bystander] = [(); 2].map(|()| game.enter(at([0.0; 3]).grant(push).grant(snipe)));
        let target = add_runner(&mut game, &field, runner);

        game.client_mut(me).activate(push, target).unwrap();
        let mut path = vec![game.seen(me, target)];
        for _ in 0..75 {
            for who in [me, bystander] {
                let aim = game.seen(who, target);
                game.client_mut(who).activate(snipe, aim).unwrap();
            }
            game.step();
            path.push(game.seen(me, target));
        }
        game.run(30);

        let name = game.server().rules().name(push);
        let case = format!("{runner:?} {name}: {path:?}");
        assert_eq!(game.lost(target), 150.0, "{case}");
        assert!((path[1][2] - 10.0).abs() > 0.1, "{case}");
        assert!((path[75][2] - 10.0 - north).abs() < 0.2, "{case}");
        // It never goes back by more than the rounding of a few blends of a `Position`.
        assert!(path.windows(2).all(|pair| (pair[1][2] - pair[0][2]) * north.signum() > -0.08), "{case}");
        // Nothing is blended across a teleport, so the past stands still for the update that has it.
        let stills = path.windows(2).filter(|pair| pair[1][0] - pair[0][0] < 0.02).count();
        assert!(stills <= if name == "Banish" { 3 } else { 0 }, "it runs on, {case}");
    }
}

#[test]
fn a_write_to_a_body_that_moves_nothing_changes_no_timeline() {
    for (runner, counted) in RUNNERS.into_iter().flat_map(|runner| [(runner, 0), (runner, 1)]) {
        let (mut rules, field) = field();
        let count = rules.execution("Count", move |cx, _| cx.body_mut().hits += counted);
        let counting = EffectDef::instant().modify(field.health, Op::Add, -1.0).execute(count);
        let counting = rules.effect("Counting", counting);
        let snipe = snipe(&mut rules, counting);
        let mut game = start(rules, &field);
        let me = game.enter(at([0.0; 3]).grant(snipe));
        let target = add_runner(&mut game, &field, runner);
        for _ in 0..100 {
            let aim = game.seen(me, target);
            game.client_mut(me).activate(snipe, aim).unwrap();
            game.run(2);
            assert_eq!(game.client(me).scene().actor(target).unwrap().timeline(), Timeline::Watched);
        }
        game.run(30);
        assert_eq!((game.lost(target), game.real(target).body().hits), (100.0, 100 * counted), "{runner:?}");
    }
}

#[test]
fn a_ball_with_no_hitbox_flies_at_once_when_its_speed_is_changed_and_stays_watched_when_it_is_only_marked() {
    let (mut rules, field) = field();
    let touch = AbilityDef::instant(|cx: &mut Cx<Field>, (ball, drift): (ActorId, f32)| {
        let body = cx.body_of(ball).ok_or(Refusal::NoTarget)?;
        body.hits += 1;
        body.drift += drift;
        Ok(())
    });
    let touch = rules.ability("Touch", touch);
    rules.locate(4.0, |body| body.at.get());
    let mut game = start(rules, &field);
    let ball = game.add(at([0.0; 3]));
    let me = game.enter(at([0.0; 3]).grant(touch));
    for (drift, timeline) in [(0.0, Timeline::Watched), (6.0, Timeline::Foreseen)] {
        game.client_mut(me).activate(touch, (ball, drift)).unwrap();
        for frames in [5, 20] {
            game.run(frames);
            assert_eq!(game.client(me).scene().actor(ball).unwrap().timeline(), timeline);
            assert_eq!(game.seen(me, ball)[0] > 0.1, drift > 0.0);
        }
    }
}

#[test]
fn a_runner_glides_back_from_a_push_that_is_rejected() {
    for which in [0, 2, 4] {
        let (mut rules, field) = field();
        let (push, north) = pushes(&mut rules)[which];
        let mut game = start(rules, &field);
        let me = game.enter(at([0.0; 3]).grant(push));
        let target = add_runner(&mut game, &field, Runner::Player);
        game.meddle(game.actor(me), |cx| cx.revoke(cx.id(), cx.me().grant(push).unwrap().id()));
        game.client_mut(me).activate(push, target).unwrap();
        let step = |_| {
            game.step();
            (game.seen(me, target)[2] - 10.0) / north
        };
        let shares: Vec<_> = (0..60).map(step).collect();
        assert!(shares[8] > 0.4 && shares[59].abs() < 0.01, "{shares:?}");
        assert!(shares.windows(2).all(|pair| pair[0] - pair[1] < 0.1), "{shares:?}");
    }
}

#[test]
fn a_target_that_was_pulled_all_the_way_in_can_be_shoved_and_pulled() {
    let (mut rules, field) = field();
    let [(pull, _), (shove, _), ..] = pushes(&mut rules);
    let mut game = start(rules, &field);
    let target = game.add(at([0.0, 0.0, 3.0]));
    let me = game.enter(at([0.0; 3]).grant(pull).grant(shove));
    for (push, far) in [(pull, 0.0), (pull, 0.0), (shove, 6.0)] {
        let key = game.client_mut(me).activate(push, target).unwrap();
        game.run(90);
        let [x, y, z] = field.position(game.real(target).body());
        assert_eq!(game.outcome(me, key), Some(Ok(())));
        assert_near([x.hypot(z), y, 0.0], [far, 0.0, 0.0], 0.01);
    }
}

#[test]
fn knockbacks_on_one_target_add_up_and_leave_nothing_behind() {
    for (second_from, end) in [(0.0, 16.0), (20.0, 8.0)] {
        let (mut rules, field) = field();
        let shove = Knockback::new(4.0, secs(0.5), 30.0).def(&mut rules, "Shove");
        let shove = rules.ability("Shove", shove);
        let mut game = start(rules, &field);
        let target = game.add(at([8.0, 0.0, 0.0]).tag(field.rigged));
        let casters = [0.0, second_from].map(|x| game.enter(at([x, 0.0, 0.0]).grant(shove)));
        for caster in casters {
            game.client_mut(caster).activate(shove, target).unwrap();
            game.run(6);
        }
        game.run(120);
        for place in [game.place(target), game.seen(casters[0], target), game.seen(casters[1], target)] {
            assert_near(place, [end, 0.0, 0.0], 0.03);
        }
        assert_eq!(game.real(target).grants().count(), 0);
    }
}
