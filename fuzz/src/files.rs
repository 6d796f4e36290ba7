//! Real saves and recordings, rewritten by the fuzzer. Their hashes are then mostly put right, or it would get no further.

use std::io::Cursor;
use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use precast::prelude::*;
use precast::recording::{MemoryFile, Playback, Recorder};
use precast::testkit::{Link, Match};
use precast::{Migration, Rng};
use xxhash_rust::xxh3::xxh3_64;

use crate::RULES;

/// The sizes of a file's head, and of a block's fields and start.
const HEAD: usize = 10;
const BLOCK_FIELDS: usize = 19;
const BLOCK_START: usize = 23;

struct Files {
    actor: Vec<u8>,
    whole: Vec<u8>,
    recording: Vec<u8>,
}

/// The game of the released fixtures.
#[path = "../../tests/it/stored/game.rs"]
mod yard;

static YARD: LazyLock<Rules<yard::Yard>> = LazyLock::new(|| yard::rules(yard::RATE, false));

static FORMAT_1: LazyLock<Files> = LazyLock::new(|| Files {
    actor: include_bytes!("../../tests/fixtures/c56a1b9/bot").to_vec(),
    whole: include_bytes!("../../tests/fixtures/c56a1b9/match").to_vec(),
    recording: include_bytes!("../../tests/fixtures/c56a1b9/recording").to_vec(),
});

static FILES: LazyLock<Files> = LazyLock::new(|| {
    let (rules, kit) = &*RULES;
    let mut game = Match::new(rules.clone());
    let file = MemoryFile::default();
    game.server_mut().record(Recorder::new(file.clone()).full_state_every(Duration::ZERO)).unwrap();
    let dummy = game.server_mut().spawn(kit.dummy([0.0, 0.0, 2.0]));
    let me = game.join(Link::ping(30), kit.fighter());
    let mut rng = Rng::seeded(1);
    for _ in 0..40 {
        let _refused_or_not = game.client_mut(me).issue(kit.any_command(&mut rng, dummy, [[0.0, 0.0, 2.0]; 2]));
        game.step();
    }
    game.server_mut().stop_recording().unwrap();
    let actor = game.server().save_actor(game.actor(me)).unwrap();
    Files { actor, whole: game.server().save().unwrap(), recording: file.contents().into_inner() }
});

#[derive(Debug, Arbitrary)]
pub struct Damage {
    is_actor: bool,
    is_format_1: bool,
    /// The damage is then for the reader to find and to leap over.
    keeps_hashes: bool,
    length: Option<u32>,
    overwrites: Vec<(u32, Vec<u8>)>,
}

impl Damage {
    fn apply(&self, file: &[u8]) -> Vec<u8> {
        let mut file = file.to_vec();
        for (at, bytes) in &self.overwrites {
            let at = *at as usize % file.len();
            file[at..].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
        }
        file.truncate(self.length.map_or(usize::MAX, |length| length as usize % file.len()));
        file
    }
}

pub fn open_save(damage: &Damage) {
    if damage.is_format_1 { run_save(&YARD, &FORMAT_1, damage) } else { run_save(&RULES.0, &FILES, damage) }
}

pub fn open_recording(damage: &Damage) {
    if damage.is_format_1 { play(&YARD, &FORMAT_1, damage) } else { play(&RULES.0, &FILES, damage) }
}

fn run_save<G: Game>(rules: &Rules<G>, files: &Files, damage: &Damage) {
    let mut save = damage.apply(if damage.is_actor { &files.actor } else { &files.whole });
    if let Some((hash, content)) = save.get_mut(HEAD..).and_then(|rest| rest.split_first_chunk_mut()) {
        *hash = xxh3_64(content).to_le_bytes();
    }
    let config = ServerConfig::default().seed(0);
    let loaded = Server::load(rules.clone(), config.clone(), &save, &Migration::default());
    let mut server = loaded.unwrap_or_else(|_| Server::new(rules.clone(), config));
    if let Ok(spawn) = rules.load_actor(&save, &Migration::default()) {
        server.spawn(spawn);
    }
    for frame in 0..4 {
        server.update(Duration::from_millis(200) * frame);
    }
}

fn mend_hashes(recording: &mut [u8]) {
    let mut rest = recording.get_mut(HEAD..).unwrap_or_default();
    while let Some((start, after)) = rest.split_first_chunk_mut::<BLOCK_START>() {
        let length = u32::from_le_bytes([start[11], start[12], start[13], start[14]]) as usize;
        let (content, after) = after.split_at_mut(length.min(after.len()));
        start[15..BLOCK_FIELDS].copy_from_slice(&(xxh3_64(content) as u32).to_le_bytes());
        let hash = xxh3_64(&start[..BLOCK_FIELDS]) as u32;
        start[BLOCK_FIELDS..].copy_from_slice(&hash.to_le_bytes());
        rest = after;
    }
}

fn play<G: Game>(rules: &Rules<G>, files: &Files, damage: &Damage) {
    let mut recording = damage.apply(&files.recording);
    if !damage.keeps_hashes {
        mend_hashes(&mut recording);
    }
    let Ok(mut playback) = Playback::open(rules.clone(), Cursor::new(recording)) else { return };
    let _read_or_not = playback.use_recorded_numbers();
    for frame in 0..6 {
        let _read_or_not = playback.update(Duration::from_millis(250) * frame);
        let player = playback.players().next();
        playback.watch_as(player);
        while playback.poll_scene_event().is_some() {}
    }
    let _read_or_not = playback.seek(playback.span().1 - 3);
}
