//! What it costs to record sixteen bots for ten minutes, and to seek in that.

use std::fs::{self, File};
use std::io;

use precast::recording::{Playback, Recorder};
use precast::{Rng, Tick};

use super::battle::{Battle, Layout};
use super::game::{Fight, rules};
use super::stage::{Cost, Stage, Tape};
use crate::measure::{Figure, figure, race};

const SKIRMISH: Layout = Layout { width: 40.0, bots: 16, minions: 0, ..Layout::FIGHT };
const UPDATES_A_MINUTE: usize = 60 * 20;
const SEEKS: usize = 20;

fn play(stage: &mut Stage, updates: &[Vec<super::stage::Frame>], cost: &mut Cost) {
    for frame in updates.iter().flatten() {
        stage.play(frame.clone(), cost);
        stage.cues.clear();
    }
}

fn recording_to(tape: &Tape, out: impl io::Write + Send + 'static) -> Stage {
    let mut stage = Stage::new(tape.config.clone());
    stage.server.record(Recorder::new(out)).expect("the file takes a header");
    stage
}

/// What a recording server holds after ten minutes, over what it held after five.
fn memory_growth(tape: &Tape) -> f64 {
    let (early, late) = tape.updates.split_at(tape.updates.len() - 5 * UPDATES_A_MINUTE);
    let mut stage = None;
    let first = allocation_counter::measure(|| {
        play(stage.insert(recording_to(tape, io::sink())), early, &mut Cost::default());
    });
    let second = allocation_counter::measure(|| stage.iter_mut().for_each(|it| play(it, late, &mut Cost::default())));
    1.0 + second.bytes_current as f64 / first.bytes_current as f64
}

/// Seeks to ticks all over the recording, each from its start.
fn seek_about(playback: &mut Playback<Fight>, rng: &mut Rng) {
    let (first, last) = playback.span();
    for _ in 0..SEEKS {
        for tick in [first, Tick::new(rng.below(last.get() as u32).into())] {
            playback.seek(tick).expect("the recording is whole");
        }
    }
}

pub fn run(seed: u64) -> Vec<Figure> {
    let tape = Battle::new(SKIRMISH, seed).record(10 * UPDATES_A_MINUTE);
    let folder = tempfile::tempdir().expect("there is a place for files");
    let [short, long] = ["short", "long"].map(|name| folder.path().join(name));
    let create = |path| File::create(path).expect("a file can be made");

    // The two servers take turns, a second at a time.
    let mut stages = [Stage::new(tape.config.clone()), recording_to(&tape, create(&long))];
    let mut costs = [Cost::default(); 2];
    for second in tape.updates.chunks(20) {
        for (stage, cost) in stages.iter_mut().zip(&mut costs) {
            play(stage, second, cost);
        }
    }
    let ticks = stages[0].server.tick().get() as f64;
    drop(stages);
    play(&mut recording_to(&tape, create(&short)), &tape.updates[..tape.updates.len() / 10], &mut Cost::default());

    let bytes = fs::metadata(&long).expect("it was written").len() as f64;
    let open = |path| Playback::open(rules().0, File::open(path).expect("it was written")).expect("it is a recording");
    let [mut short, mut long] = [short, long].map(open);
    let mismatch = long.verify().expect("the recording is whole");
    let [mut early, mut late] = [seed; 2].map(Rng::seeded);
    let seeks = race(5, [&mut || seek_about(&mut short, &mut early), &mut || seek_about(&mut long, &mut late)]);
    vec![
        figure("mismatches", mismatch.inspect(|mismatch| eprintln!("{mismatch}")).iter().len() as f64).at_most(0.0),
        figure("tick_overhead", costs[1].server / costs[0].server).at_most(1.1),
        figure("recording_bytes_per_second", bytes * 60.0 / ticks).at_most(1800.0),
        figure("tenfold_seek_ratio", seeks[1] / seeks[0]).at_most(1.5),
        figure("memory_growth", memory_growth(&tape)).at_most(1.05),
        figure("tick_us", costs[0].server / ticks / 1e3),
        figure("seek_ms", seeks[1] / SEEKS as f64 / 1e6),
    ]
}
