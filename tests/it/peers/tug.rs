//! A tug of war in which players also shoot, with faults that can be planted in it.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use precast::PlayerId;
use precast::peer::{Context, Simulation};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hands {
    /// Only its sign matters.
    pub pull: f32,
    pub fire: bool,
    /// It matters only when a shot fires.
    pub aim: u8,
    /// It never matters.
    pub chatter: Vec<u8>,
}

pub fn pull(pull: f32) -> Hands {
    Hands { pull, ..Hands::default() }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Puller {
    pub force: f32,
    pub pulled: i64,
    pub ready_at: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rope {
    pub pullers: BTreeMap<PlayerId, Puller>,
    pub shots: Vec<(u64, PlayerId, u8)>,
    pub joins: Vec<(PlayerId, u64)>,
    pub leaves: Vec<(PlayerId, u64)>,
    pub roll: u64,
    pub planted: u64,
    pub ballast: Vec<u64>,
}

impl Rope {
    /// The rules, apart from the network. `ask` is given a player, and whether they may shoot.
    pub fn step(&mut self, tick: u64, players: &[PlayerId], mut ask: impl FnMut(PlayerId, bool) -> (f32, Option<u8>)) {
        self.pullers.retain(|player, _| players.contains(player));
        for &player in players {
            let puller = self.pullers.entry(player).or_default();
            let (force, shot) = ask(player, puller.ready_at <= tick);
            (puller.force, puller.pulled) = (force, puller.pulled + force as i64);
            if let Some(aim) = shot {
                puller.ready_at = tick + 40;
                self.shots.push((tick, player, aim));
            }
        }
    }
}

pub fn read(hands: &Hands, ready: &bool) -> (f32, Option<u8>) {
    (if hands.pull == 0.0 { hands.pull } else { hands.pull.signum() }, (hands.fire && *ready).then_some(hands.aim))
}

/// Everyone's intent on each tick.
pub type Diary = Arc<Mutex<BTreeMap<u64, BTreeMap<PlayerId, Hands>>>>;

#[derive(Clone, Debug, Default)]
pub enum Plant {
    #[default]
    Nothing,
    CorruptionAt(u64),
    WallClockAt(u64),
    UnseededRollAt(u64),
    HashOrderAt(u64),
    SharedContext(Arc<AtomicU64>),
    /// Reads whole intents, so that its last run of each tick is with those that were accepted.
    Diary(Diary),
    RefusesStates,
}

#[derive(Clone, Debug, Default)]
pub struct Tug {
    pub plant: Plant,
    pub steps: Arc<AtomicU64>,
}

impl Simulation for Tug {
    type Intent = Hands;
    type State = Rope;

    fn step(&self, rope: &mut Rope, cx: &mut Context<Hands>) {
        self.steps.fetch_add(1, Ordering::Relaxed);
        let (tick, players) = (cx.tick().get(), cx.players().collect::<Vec<_>>());
        rope.joins.extend(cx.joined().map(|player| (player, tick)));
        rope.leaves.extend(cx.left().map(|player| (player, tick)));
        rope.roll = cx.rng().bits();
        rope.step(tick, &players, |player, ready| cx.query(player, ready, read));
        match &self.plant {
            Plant::CorruptionAt(at) if *at == tick => rope.planted += 1,
            Plant::WallClockAt(at) if *at == tick => {
                rope.planted = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
            }
            Plant::UnseededRollAt(at) if *at == tick => {
                rope.pullers.values_mut().for_each(|puller| puller.ready_at = RandomState::new().hash_one(0));
            }
            Plant::HashOrderAt(at) if *at == tick => rope.ballast.extend((0..64).collect::<HashSet<u64>>()),
            Plant::SharedContext(cell) => {
                cx.query(players[0], Arc::clone(cell), |hands, cell| {
                    u64::from(hands.aim) > cell.load(Ordering::Relaxed)
                });
            }
            Plant::Diary(diary) => {
                let intents = players.iter().map(|player| (*player, cx.intent(*player).clone())).collect();
                diary.lock().unwrap().insert(tick, intents);
            }
            _ => {}
        }
    }

    fn is_sound(&self, _: &Rope) -> bool {
        !matches!(self.plant, Plant::RefusesStates)
    }
}
