//! How much happened on the server, so that an idle match cannot pass.

use std::collections::{BTreeMap, BTreeSet};

use precast::prelude::*;
use precast::testkit::Match;

use super::game::Heroes;
use super::kit::Kit;
use crate::measure::{Figure, figure};

const FLOORS: [(&str, f64); 10] = [
    ("deaths", 50.0),
    ("respawns", 50.0),
    ("barriers", 50.0),
    ("bolts", 200.0),
    ("deflected_bolts", 10.0),
    ("hooks", 50.0),
    ("cloaks", 30.0),
    ("wards", 30.0),
    ("ultimates", 20.0),
    ("talents_taken", 50.0),
];

#[derive(Default)]
pub struct Tally {
    counts: BTreeMap<&'static str, u32>,
    /// As of the last tick.
    dead: BTreeSet<ActorId>,
    /// As of the last tick. Only a bolt that is deflected changes its team.
    teams: BTreeMap<ActorId, Option<Team>>,
    faults: u32,
}

impl Tally {
    fn add(&mut self, name: &'static str, count: usize) {
        *self.counts.entry(name).or_default() += count as u32;
    }

    pub fn watch_server(&mut self, game: &Match<Heroes>, kit: Kit) {
        let server = game.server();
        let dead: BTreeSet<_> = server.actors().filter(|actor| actor.has(kit.dead)).map(|actor| actor.id()).collect();
        self.add("deaths", dead.difference(&self.dead).count());
        self.add("respawns", self.dead.difference(&dead).count());
        self.dead = dead;

        let teams: BTreeMap<_, _> = server.actors().map(|actor| (actor.id(), actor.team())).collect();
        let turned = teams.iter().filter(|(id, team)| self.teams.get(id).is_some_and(|before| before != *team));
        self.add("deflected_bolts", turned.count());
        self.teams = teams;

        for event in game.server_events() {
            match event {
                ServerEvent::Verdict { ability: Some(ability), verdict, .. } if verdict.is_confirmed() => {
                    let presses = [
                        ("barriers", *ability == kit.barrier),
                        ("bolts", *ability == kit.bolt),
                        ("hooks", *ability == kit.hook),
                        ("cloaks", *ability == kit.cloak),
                        ("wards", *ability == kit.ward),
                        ("ultimates", *ability == kit.ultimate),
                        ("talents_taken", *ability == kit.learn),
                    ];
                    // The later steps of an ability have keys of their own, which depend on that of the press.
                    for (name, is_it) in presses {
                        self.add(name, usize::from(is_it && verdict.parent().is_none()));
                    }
                }
                ServerEvent::Fault(_) => self.faults += 1,
                _ => {}
            }
        }
    }

    pub fn watch_client(&mut self, events: &[Event]) {
        self.faults += events.iter().filter(|event| matches!(event, Event::Fault(_))).count() as u32;
    }

    pub fn figures(&self) -> Vec<Figure> {
        let count = |name| self.counts.get(name).copied().unwrap_or_default();
        let counts = FLOORS.map(|(name, floor)| figure(name, count(name).into()).at_least(floor));
        counts.into_iter().chain([figure("faults", self.faults.into()).at_most(0.0)]).collect()
    }
}
