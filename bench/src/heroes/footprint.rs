//! What tunables and attributes add to a hero who uses none of them.

use precast::prelude::*;
use precast::testkit::{Link, Match};

use super::game::Heroes;
use super::kit::Kit;
use crate::measure::{Figure, figure};

const HEROES: usize = 50;
const TUNABLES: usize = 1000;
const ATTRIBUTES: usize = 100;

/// The bytes that each further hero takes: on the heap of a server and a client, on the wire, and in a save.
fn bytes_per_hero(seed: u64, extend: impl FnOnce(&mut RulesBuilder<Heroes>)) -> [f64; 3] {
    let mut rules = Rules::builder(super::RATE);
    let kit = Kit::register(&mut rules);
    extend(&mut rules);
    let rules = rules.build(Heroes::new(kit)).expect("the rules are sound");
    let hero = kit.hero(Team::new(0), 0.0);

    let mut game = Match::with_config(rules, ServerConfig::default(), seed);
    let player = game.join(Link::ping(0), hero.clone());
    game.run(30);
    let sent_and_saved = |game: &Match<Heroes>| {
        let saved = game.server().save().expect("the match can be saved");
        [game.client(player).stats().bytes_received as f64, saved.len() as f64]
    };
    let before = sent_and_saved(&game);
    let heap = allocation_counter::measure(|| {
        for _ in 0..HEROES {
            game.server_mut().spawn(hero.clone());
        }
        game.run(30);
    });
    assert_eq!(game.client(player).actors().count(), HEROES + 1, "the client has been sent every hero");
    let after = sent_and_saved(&game);
    [heap.bytes_current as f64, after[0] - before[0], after[1] - before[1]].map(|bytes| bytes / HEROES as f64)
}

pub fn figures(seed: u64) -> [Figure; 2] {
    let plain = bytes_per_hero(seed, |_| {});
    let added = |bytes: [f64; 3]| bytes.iter().zip(plain).map(|(with, without)| (with - without).abs()).sum::<f64>();
    let with_tunables = bytes_per_hero(seed, |rules| {
        for number in 0..TUNABLES {
            rules.tunable(&format!("Spare{number}"), 1.0);
        }
    });
    let with_attributes = bytes_per_hero(seed, |rules| {
        for number in 0..ATTRIBUTES {
            rules.attribute(&format!("Spare{number}"), Attribute::new(1.0));
        }
    });
    [
        figure("idle_tunable_bytes", added(with_tunables)).at_most(0.0),
        figure("idle_attribute_bytes", added(with_attributes) / ATTRIBUTES as f64),
    ]
}
