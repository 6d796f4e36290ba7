//! A character climbs steps and a slope at 200 ms, and is stopped by a wall that also stops its dash, bolts and beams.

mod game;
mod terrain;

use std::error::Error;

use precast::prelude::*;
use precast::recording::{MemoryFile, Playback, Recorder};
use precast::testkit::{Link, Match};
use rapier3d::prelude::{ColliderBuilder, Vector};

use crate::game::{Body, Climb};
use crate::terrain::{HALF_HEIGHT, RADIUS, Terrain};

const TOP: f32 = 2.6;
const WALL: f32 = 16.0;

/// Along x: a floor, three steps, a slope, and a terrace with a wall across it.
fn course() -> Option<Terrain> {
    let block = |[left, right]: [f32; 2], top: f32| {
        let middle = Vector::new((left + right) / 2.0, (top - 1.0) / 2.0, 0.0);
        ColliderBuilder::cuboid((right - left) / 2.0, (top + 1.0) / 2.0, 6.0).translation(middle)
    };
    let wedge = [[7.0, 0.6], [12.0, 0.6], [12.0, TOP]].map(|[x, y]| [Vector::new(x, y, -6.0), Vector::new(x, y, 6.0)]);
    Some(Terrain::new([
        block([-2.0, 20.0], 0.0),
        block([3.0, 4.0], 0.2),
        block([4.0, 5.0], 0.4),
        block([5.0, 12.0], 0.6),
        ColliderBuilder::convex_hull(wedge.as_flattened())?,
        block([12.0, 20.0], TOP),
        block([WALL, WALL + 0.2], 6.0),
    ]))
}

fn check(holds: bool, what: &str) -> Result<(), String> {
    holds.then(|| println!("{what}")).ok_or(format!("it is not so that {what}"))
}

fn main() -> Result<(), Box<dyn Error>> {
    let rules = game::rules(course().ok_or("the slope has no volume")?)?;
    let kit = rules.game();
    let standing =
        |x, ground: f32, z| Spawn::new(Body { at: [x, ground + HALF_HEIGHT + 0.1, z], fall: 0.0 }).tag(kit.character);
    let mut game = Match::new(rules.clone());
    let file = MemoryFile::default();
    game.server_mut().record(Recorder::new(file.clone()))?;
    let [covered, exposed] =
        [(18.0, 0.0), (WALL - RADIUS - 0.1, 4.0)].map(|(x, z)| game.server_mut().spawn(standing(x, TOP, z)));
    let config = ClientConfig::default().always_replay(true).check_determinism(true);
    let me = game.connect(Link::ping(200), config, Box::default());
    game.check_determinism();
    game.possess(me, standing(0.0, 0.0, 0.0).grant(kit.dash).grant(kit.bolt).grant(kit.beam));
    game.run(60);

    game.set_input(me, [1.0, 0.0]);
    for _ in 0..8 {
        game.run(45);
        let [x, y, z] = game.predicted(me).body().at;
        println!("x {x:>5.2}, z {z:>5.2}, feet at {:.2}", y - HALF_HEIGHT);
    }
    game.client_mut(me).activate(kit.dash, [1.0, 0.0, 0.0])?;
    game.run(30);
    let healths =
        |game: &Match<Climb>| [covered, exposed].map(|id| game.server().actor(id).map(|it| it.get(kit.health)));
    for (ability, aim) in [kit.bolt, kit.beam].into_iter().flat_map(|it| [(it, [1.0, 0.0, 0.0]), (it, [0.0, 0.0, 1.0])])
    {
        game.client_mut(me).activate(ability, aim)?;
        game.run(30);
        println!("{} towards {aim:?}: healths {:?}", rules.name(ability), healths(&game));
    }
    game.set_input(me, [0.0; 2]);
    game.run(30);
    game.settle();
    game.server_mut().stop_recording()?;

    let [x, y, _] = game.actual(me).body().at;
    check((y - HALF_HEIGHT - TOP).abs() < 0.05, "it climbed the steps and the slope")?;
    check((WALL - RADIUS - x).abs() < 0.05, "the wall stopped its walk and its dash")?;
    check(
        healths(&game) == [Some(100.0), Some(80.0)],
        "a bolt and a beam hit the target in the open, and not the one behind the wall",
    )?;
    check(Playback::open(rules.clone(), file.contents())?.verify()?.is_none(), "its recording plays alike")?;
    let stats = game.client(me).stats();
    Ok(check(stats.corrections == 0, &format!("{} replayed ticks needed no correction", stats.ticks_replayed))?)
}
