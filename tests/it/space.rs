//! Finding actors by where they are, and numbers of a stated precision.

use std::f32::consts::{PI, TAU};

use precast::{Angle, Direction, Position, Region, Rng};

use crate::support::swarm::*;
use crate::support::ticks;
use crate::support::wire::bytes;

fn point(rng: &mut Rng, reach: f32) -> [f32; 3] {
    [(); 3].map(|()| rng.range(-reach..reach))
}

fn any_region(rng: &mut Rng) -> Region {
    let size = if rng.chance(0.1) { 500.0 } else { 12.0 };
    let (centre, reach) = (point(rng, 30.0), rng.range(0.0..size));
    match rng.below(4) {
        0 => Region::sphere(centre, reach),
        1 => Region::cuboid(centre, point(rng, size).map(f32::abs)),
        2 => Region::cone(centre, point(rng, 1.0), 2.0 * reach, rng.range(0.0..PI)),
        _ => Region::segment(centre, point(rng, 30.0), reach / 2.0),
    }
}

/// Checks some searches against a look at every actor. Returns how many actors they found.
fn check_searches(cx: &Cx<Swarm>, rng: &mut Rng) -> usize {
    let region = any_region(rng);
    let found: Vec<_> = cx.actors_in(region).map(|actor| actor.id()).collect();
    let inside = cx.actors().filter(|actor| region.contains(actor.body().at.get()));
    assert_eq!(found, Vec::from_iter(inside.map(|actor| actor.id())), "{region:?}");
    assert!(found.is_sorted());

    let (from, range) = (point(rng, 30.0), rng.range(0.0..40.0));
    let is_wanted = |actor: ActorRef<'_, Mote>| actor.id().get().is_multiple_of(2);
    let far = |actor: &ActorRef<'_, Mote>| {
        (0..3).map(|axis| actor.body().at.get()[axis] - from[axis]).map(|gap| gap * gap).sum::<f32>().sqrt()
    };
    let mut all: Vec<_> = cx.actors().filter(|actor| is_wanted(*actor) && far(actor) <= range).collect();
    all.sort_by(|a, b| far(a).total_cmp(&far(b)));
    assert!(cx.nearest(from, range, 5, is_wanted).iter().map(|it| it.id()).eq(all.iter().take(5).map(|it| it.id())));
    found.len()
}

/// Spawns, moves and despawns some actors, and searches between each.
fn stir(cx: &mut Cx<Swarm>, rng: &mut Rng) -> usize {
    let mut found = 0;
    for _ in 0..4 {
        let someone = cx.nearest(point(rng, 30.0), 99.0, 1, |actor| actor.id() != cx.id()).first().map(|it| it.id());
        match (rng.below(3), someone) {
            (0, Some(id)) => cx.despawn(id),
            (1, Some(id)) => cx.body_of(id).unwrap().at = Position::new(point(rng, 30.0)),
            _ => drop(cx.spawn(mote(point(rng, 30.0), rng.range(-0.5..0.5)))),
        }
        found += check_searches(cx, rng);
    }
    found
}

#[test]
fn searches_agree_with_a_look_at_every_actor_through_moves_spawns_despawns_and_undone_windows() {
    for (seed, count) in [(1, 3), (2, 60), (3, 700)] {
        let mut rng = Rng::seeded(seed);
        let mut server = Server::new(swarm().build(Swarm).unwrap(), ServerConfig::default().seed(seed));
        let me = server.spawn(Spawn::default());
        let fill = |cx: &mut Cx<Swarm>| Ok((0..count).for_each(|_| _ = cx.spawn(mote(point(&mut rng, 30.0), 0.25))));
        server.edit(me, fill).unwrap();
        let mut found = 0;
        for frame in 0..30 {
            let edit = |cx: &mut Cx<Swarm>| {
                found += stir(cx, &mut rng);
                let undone = cx.window(|cx| Err::<(), _>((stir(cx, &mut rng), Refusal::NoTarget).1));
                assert!(undone.is_err());
                found += check_searches(cx, &mut rng);
                Ok(())
            };
            server.edit(me, edit).unwrap();
            server.update(ticks(frame));
        }
        assert!(found > count, "{found}");
    }
}

#[test]
fn a_client_finds_the_same_actors_in_the_same_order_as_the_server_in_prediction_and_replay() {
    let mut rules = swarm();
    let sum = rules.attribute("Sum", Attribute::new(0.0));
    let count = AbilityDef::instant(move |cx: &mut Cx<Swarm>, seed: u64| {
        let rng = &mut Rng::seeded(seed);
        cx.spawn(mote(point(rng, 30.0), 0.5));
        let found = cx.actors_in(any_region(rng)).chain(cx.nearest(point(rng, 30.0), 30.0, 4, |_| true));
        let hash = found.fold(0, |hash, actor| (hash * 31 + actor.id().get() % 1000) % 99_991);
        Ok(_ = cx.add_base(cx.id(), sum, hash as f32))
    });
    let count = rules.ability("Count", count);
    let mut game = Match::new(rules.build(Swarm).unwrap());
    let mut rng = Rng::seeded(4);
    (0..150).for_each(|_| _ = game.server_mut().spawn(mote(point(&mut rng, 30.0), 0.0)));
    let me = game.connect(Link::ping(200), ClientConfig::default().always_replay(true), Box::default());
    game.possess(me, Spawn::default().grant(count));
    game.run(60);
    for seed in 0..40 {
        game.client_mut(me).activate(count, seed).unwrap();
        game.run(2);
    }
    let predicted = game.predicted(me).get(sum);
    game.settle();
    assert!(predicted > 100_000.0);
    assert_eq!((game.actual(me).get(sum), game.client(me).stats().corrections), (predicted, 0));
}

#[test]
fn each_kind_of_region_holds_its_surface_and_nothing_beyond() {
    let cases = [
        (Region::sphere([1.0, 0.0, 0.0], 2.0), [3.0, 0.0, 0.0], [2.5, 1.5, 0.0]),
        (Region::cuboid([1.0, 0.0, 0.0], [1.0, 2.0, 3.0]), [0.0, 2.0, -3.0], [1.0, 2.1, 0.0]),
        (Region::cone([0.0; 3], [0.0, 0.0, 9.0], 5.0, PI / 3.0), [3.0, 0.0, 2.0], [3.0, 0.0, 1.5]),
        (Region::cone([0.0; 3], [0.0, 0.0, 9.0], 5.0, PI / 3.0), [0.0, 0.0, 5.0], [0.0, 0.0, 5.1]),
        (Region::segment([0.0; 3], [4.0, 0.0, 0.0], 1.0), [2.0, 1.0, 0.0], [4.8, 0.8, 0.0]),
        (Region::segment([1.0; 3], [1.0; 3], 1.0), [2.0, 1.0, 1.0], [f32::NAN; 3]),
    ];
    for (region, inside, outside) in cases {
        assert!(region.contains(inside) && !region.contains(outside), "{region:?}");
    }
}

#[test]
fn a_search_that_is_boundless_finds_everyone_and_one_that_is_not_a_number_finds_no_one() {
    let mut server = Server::new(swarm().build(Swarm).unwrap(), ServerConfig::default());
    let [me, ..] = [0.0, 1e7, -1e7].map(|x| server.spawn(mote([x; 3], 0.0)));
    let radii = [f32::INFINITY, 1e30, f32::NAN, -1.0];
    let counts = server.edit(me, |cx| Ok(radii.map(|radius| cx.actors_in(Region::sphere([0.0; 3], radius)).count())));
    assert_eq!(counts, Ok([3, 3, 0, 0]));
}

#[test]
fn a_cell_size_that_is_not_a_positive_number_is_a_mistake() {
    for size in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        let mut rules = swarm();
        rules.locate(size, |mote| mote.at.get());
        assert!(rules.build(Swarm).unwrap_err().to_string().contains("cell size"));
    }
}

#[test]
fn a_player_with_limited_sight_is_sent_only_the_actors_and_cues_in_range_and_their_own() {
    let mut rules = swarm();
    let ping = rules.cue("Ping");
    let mut game = Match::new(rules.build(Swarm).unwrap());
    let me = game.join(Link::ping(100), Spawn::default());
    let player = game.player(me);
    game.server_mut().set_sight(player, Some(10.0));
    let spawns = [mote([9.0, 0.0, 0.0], 0.0), mote([0.0, 8.0, 8.0], 0.0), mote([99.0; 3], 0.0).owned_by(player)];
    let actors = spawns.map(|spawn| game.server_mut().spawn(spawn));
    let seen = |game: &mut Match<Swarm>| {
        game.settle();
        let ping_all = |cx: &mut Cx<Swarm>| {
            actors.iter().for_each(|id| cx.cue_on(*id, ping, ()));
            Ok(())
        };
        game.server_mut().edit(actors[0], ping_all).unwrap();
        game.run(30);
        let events = game.take_events(me);
        let held = actors.map(|id| game.client(me).actor(id).is_some());
        assert_eq!(held, actors.map(|id| events.iter().any(|it| matches!(it, Event::Cue(cue) if cue.target() == id))));
        held
    };
    assert_eq!(seen(&mut game), [true, false, true]);
    let eye = game.actor(me);
    put(game.server_mut(), eye, [0.0, 6.0, 0.0]);
    assert_eq!(seen(&mut game), [false, true, true]);
    game.server_mut().set_sight(player, None);
    assert_eq!(seen(&mut game), [true; 3]);
}

#[test]
fn positions_angles_and_directions_are_as_precise_as_stated_and_survive_being_sent() {
    fn sent<T: precast::Data>(value: &T) -> T {
        bincode::serde::decode_from_slice(&bytes(value), bincode::config::standard()).unwrap().0
    }
    let mut rng = Rng::seeded(1);
    for _ in 0..20_000 {
        let vector = point(&mut rng, 1000.0);
        let position = Position::<128>::new(vector);
        assert!((0..3).all(|axis| (position.get()[axis] - vector[axis]).abs() <= 1.0 / 256.0));
        assert_eq!(Position::new(position.get()), position);

        let radians = rng.range(-20.0..20.0);
        let angle = Angle::new(radians);
        let error = (angle.get() - radians + PI).rem_euclid(TAU) - PI;
        assert!(error.abs().to_degrees() < 0.003 && (-PI..PI).contains(&angle.get()));

        let direction = Direction::new(vector).unwrap();
        let length = vector.iter().map(|part| f64::from(*part).powi(2)).sum::<f64>().sqrt();
        let gaps = (0..3).map(|axis| f64::from(direction.get()[axis]) - f64::from(vector[axis]) / length);
        assert!(gaps.map(|gap| gap * gap).sum::<f64>().sqrt().to_degrees() < 0.004, "{vector:?}");

        assert_eq!(sent(&(position, angle, direction)), (position, angle, direction));
    }
    assert_eq!(bytes(&(Position::<1>::default(), Angle::default(), Direction::default())).len(), 12 + 2 + 4);
}

#[test]
fn a_number_that_cannot_be_held_is_held_at_the_edge_or_is_no_direction_and_blends_go_the_short_way() {
    assert_eq!(Position::<128>::new([f32::NAN, 1e30, -1e30]).get(), [0.0, 16_777_216.0, -16_777_216.0]);
    assert_eq!(Angle::new(f32::INFINITY), Angle::default());
    assert_eq!([[0.0; 3], [f32::NAN, 1.0, 0.0]].map(Direction::new), [None; 2]);
    assert!(Angle::new(3.0).blend(Angle::new(-3.0), 0.5).get().abs() > 3.1);
    assert_eq!(Position::<2>::new([0.0; 3]).blend(Position::new([-4.0, 2.0, 0.0]), 0.25).get(), [-1.0, 0.5, 0.0]);
}

#[test]
fn in_json_a_position_an_angle_and_a_direction_are_plain_numbers() {
    let (position, angle, direction): (Position<4>, Angle, Direction) =
        serde_json::from_str("[[1.3, -2, 0], 0, [0, -7, 0]]").unwrap();
    let text = serde_json::to_string(&(position, angle, direction)).unwrap();
    assert_eq!(text, "[[1.25,-2.0,0.0],0.0,[0.0,-1.0,0.0]]");
    assert!(serde_json::from_str::<Direction>("[0, 0, 0]").unwrap_err().to_string().contains("not zero"));
}
