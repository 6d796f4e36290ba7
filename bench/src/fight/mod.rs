//! A big fight: its bytes and time against bevy_replicon, and how they grow.

mod battle;
mod flood;
mod game;
mod idle;
mod mirror;
pub mod recording;
mod stage;
mod stopwatch;
mod upkeep;

use std::collections::{BTreeMap, VecDeque};

use precast::prelude::*;
use precast::{Tick, Timeline};

use self::battle::{Battle, Layout, WARM_UP};
use self::game::{Body, Fight};
use self::mirror::{Mirror, Replies};
use self::stage::{Cost, Rerun, Tape};
use crate::measure::{Figure, figure, quantile};

/// How many updates older than the newest a state may be, in ticks.
const FRESH: u64 = 3 * 3;

/// How many updates of the main fight are counted, after those in which bevy_replicon is told of it all.
const COUNTED: usize = 100;
const SETTLING: usize = 5;

pub fn run(seed: u64) -> Vec<Figure> {
    stopwatch::start();
    let (tape, replies, stale_share) = play(seed);
    let mut figures = against_replicon(&tape, replies);
    figures.push(figure("stale_share", stale_share).at_most(0.01));
    figures.push(figure("budget_used", flood::budget_used(seed)).at_least(0.9));
    figures.extend(tenfold_fight(seed));
    figures.push(tenfold_clients(seed));
    figures.push(figure("idle_frame_ratio", idle::frame_ratio(seed)).at_most(2.0));
    figures.push(two_threads(&tape));
    figures.extend(upkeep::run(seed));
    report_bytes(&tape);
    figures
}

/// The bodies that the server's recent updates held.
#[derive(Default)]
struct Truths(VecDeque<(Tick, BTreeMap<ActorId, Body>)>);

impl Truths {
    fn note(&mut self, server: &Server<Fight>) {
        self.0.push_back((server.tick(), server.actors().map(|actor| (actor.id(), *actor.body())).collect()));
        self.0.retain(|(tick, _)| server.tick().since(*tick) < 60);
    }

    /// How many actors `client` draws, and of how many it holds a body that none of its last updates would give it.
    fn count_stale(&self, client: &Client<Fight>) -> [f64; 2] {
        let recent = || self.0.iter().filter(|(tick, _)| *tick + FRESH >= client.confirmed_tick());
        let is_stale =
            |held: &ActorRef<'_, Body>| !recent().any(|(_, bodies)| bodies.get(&held.id()) == Some(held.body()));
        let watched = client.scene().filter(|actor| actor.timeline() == Timeline::Watched);
        let stale = watched.filter_map(|actor| client.actor(actor.id())).filter(is_stale);
        [client.scene().count() as f64, stale.count() as f64]
    }
}

/// Plays the main fight with real clients on both sides. The number is the share of drawn actors that were stale.
fn play(seed: u64) -> (Tape, Replies, f64) {
    let mut battle = Battle::new(Layout::FIGHT, seed);
    let mut mirror = Mirror::new(Layout::FIGHT.bots);
    let mut truths = Truths::default();
    let [mut drawn, mut stale] = [0.0; 2];
    for update in 0..WARM_UP + SETTLING + COUNTED {
        battle.update();
        truths.note(&battle.stage.server);
        if update >= WARM_UP {
            mirror.update(&battle.stage);
            for [its_drawn, its_stale] in battle.bots.iter().map(|bot| truths.count_stale(&bot.client)) {
                drawn += its_drawn;
                stale += its_stale;
            }
        }
    }
    (battle.record(SETTLING + COUNTED), mirror.replies, stale / drawn)
}

fn against_replicon(tape: &Tape, replies: Replies) -> Vec<Figure> {
    let Layout { bots, minions, .. } = Layout::FIGHT;
    let mut rerun = Rerun::new(tape, false);
    let mut mirror = Mirror::taped(bots, replies);
    let update = |_| {
        let Cost { server, replication, bytes } = rerun.run(1);
        let [their_time, their_bytes] = mirror.update(&rerun.stage);
        [server, replication, their_time, bytes, their_bytes, rerun.stage.server.actors().count() as f64]
    };
    let samples: Vec<_> = (0..SETTLING + COUNTED).map(update).collect();
    let column = |index: usize| samples[SETTLING..].iter().map(|sample| sample[index]).collect::<Vec<_>>();
    let [server, ours, theirs] = [0, 1, 2].map(|index| quantile(&mut column(index), 0.5));
    let [our_bytes, their_bytes, actors] = [3, 4, 5].map(|index| column(index).iter().sum::<f64>() / COUNTED as f64);
    vec![
        figure("projectiles", actors - (bots + minions) as f64),
        figure("bytes_per_client_second", our_bytes * 20.0 / bots as f64),
        figure("replication_ms_per_update", ours / 1e6),
        figure("server_ms_per_second", server * 20.0 / 1e6),
        figure("bytes_over_replicon", our_bytes / their_bytes).at_most(0.22),
        figure("cpu_over_replicon", ours / theirs).at_most(0.25),
    ]
}

fn report_bytes(tape: &Tape) {
    let mut rerun = Rerun::new(tape, false);
    let fighter = rerun.stage.server.rules().game().fighter;
    rerun.stage.server.count_bytes(move |actor| if actor.has(fighter) { "fighter" } else { "bolt" });
    rerun.run(20);
    eprintln!("One second of the fight: {}", rerun.stage.server.take_byte_report().expect("it was counting"));
}

/// The median of what `part` picks, for two servers that take turns at five updates.
fn in_turn(reruns: &mut [Rerun<'_>; 2], updates: usize, part: impl Fn(Cost) -> f64) -> [f64; 2] {
    let samples: Vec<_> = (0..updates / 5).map(|_| reruns.each_mut().map(|rerun| part(rerun.run(5)))).collect();
    [0, 1].map(|side| quantile(&mut samples.iter().map(|sample| sample[side]).collect::<Vec<_>>(), 0.5))
}

fn tenfold_fight(seed: u64) -> [Figure; 2] {
    const UPDATES: usize = 45;
    let record = |fields| {
        Battle::new(Layout { fields, manned: fields, sight: Some(50.0), ..Layout::FIGHT }, seed).record(UPDATES)
    };
    let tapes = [1, 10].map(record);
    let mut reruns = tapes.each_ref().map(|tape| Rerun::new(tape, false));
    let [few, many] = in_turn(&mut reruns, UPDATES, |cost| cost.server);
    let [small, large] = reruns.map(|rerun| -allocation_counter::measure(|| drop(rerun)).bytes_current as f64);
    [
        figure("tenfold_fight_ratio", many / few).at_most(12.0),
        figure("tenfold_memory_ratio", large / small).at_most(11.0),
    ]
}

/// The field has as many fighters either way. Those that no client plays are minions.
fn tenfold_clients(seed: u64) -> Figure {
    const UPDATES: usize = 45;
    let fighters = Layout::FIGHT.bots + Layout::FIGHT.minions;
    let record = |bots| Battle::new(Layout { bots, minions: fighters - bots, ..Layout::FIGHT }, seed).record(UPDATES);
    let tapes = [16, 160].map(record);
    let mut reruns = tapes.each_ref().map(|tape| Rerun::new(tape, false));
    let [few, many] = in_turn(&mut reruns, UPDATES, |cost| cost.replication);
    figure("tenfold_clients_same_view", many / few).at_most(5.0)
}

fn two_threads(tape: &Tape) -> Figure {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().expect("threads start");
    let [one, two] = pool.install(|| {
        let mut reruns = [false, true].map(|is_parallel| Rerun::new(tape, is_parallel));
        in_turn(&mut reruns, SETTLING + COUNTED, |cost| cost.replication)
    });
    figure("two_threads_speedup", one / two).at_least(1.5)
}
