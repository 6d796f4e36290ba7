//! Files that a kill, a power cut, damage, a slow disk or sheer size has been at.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;

use atomic_write_file::AtomicWriteFile;
use precast::recording::{MemoryFile, Playback, Recorder};
use precast::{FileError, Migration, Rng, Tick};

use crate::patches::{Plain, builder};
use crate::stored::{c56a1b9, game as yard};
use crate::support::*;

fn rules(more_attributes: usize) -> Rules<Arena> {
    let (mut r, a) = arena();
    for number in 0..more_attributes {
        r.attribute(&format!("Stat{number}"), Attribute::new(number as f32));
    }
    r.build(a).unwrap()
}

/// A server whose actors each move one unit on every tick, so that an actor's place tells the tick.
fn runners(rules: &Rules<Arena>, count: usize, recorder: Recorder) -> Server<Arena> {
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    for _ in 0..count {
        let id = server.spawn(at(0.0));
        server.drive(id, 1.0);
    }
    server.record(recorder).unwrap();
    server
}

fn run_to<G: Game>(server: &mut Server<G>, tick: u64) {
    (server.tick().get()..=tick).for_each(|frame| server.update(ticks(frame)));
}

/// Ten seconds, with a full state every two.
fn ten_seconds() -> Vec<u8> {
    let file = MemoryFile::default();
    run_to(&mut runners(&rules(0), 2, Recorder::new(file.clone()).full_state_every(secs(2.0))), 630);
    file.contents().into_inner()
}

/// Plays a recording of runners through, and returns the ticks that it shows. Each must be as it was.
fn shown_ticks(playback: &mut Playback<Arena>) -> Vec<u64> {
    let mut shown = Vec::new();
    for frame in 0.. {
        playback.update(ticks(frame) / 2).unwrap();
        let tick = playback.tick().get();
        assert_eq!(playback.scene().next().unwrap().state().body().at[0], tick as f32);
        shown.push(tick);
        if playback.is_over() {
            break;
        }
    }
    assert_eq!(playback.mismatch(), None);
    shown.dedup();
    shown
}

fn open(bytes: &[u8]) -> Result<Playback<Arena>, FileError> {
    Playback::open(rules(0), Cursor::new(bytes.to_vec()))
}

#[test]
fn a_recording_whose_end_a_power_cut_has_left_as_zeros_plays_as_far_as_one_that_was_cut_off_there() {
    let whole = ten_seconds();
    for zeros in [1, 23, 4096, 100_000] {
        let mut playback = open(&[&whole[..], &vec![0; zeros]].concat()).unwrap();
        assert_eq!((playback.verify().unwrap(), playback.tick().get(), playback.first_lost()), (None, 630, None));
    }
    for kept in (whole.len() / 2..whole.len()).step_by(7) {
        let mut zeroed = whole.clone();
        zeroed[kept..].fill(0);
        let mut playback = open(&zeroed).unwrap();
        let last = open(&whole[..kept]).unwrap().span().1;
        assert_eq!((playback.verify().unwrap(), playback.tick(), playback.span().1), (None, last, last), "{kept}");
    }
}

#[test]
fn a_recording_of_format_one_survives_a_power_cut_and_damage_too() {
    let whole = c56a1b9::RECORDING.bytes;
    let played = |bytes: Vec<u8>| {
        let mut playback = Playback::open(yard::rules(yard::RATE, false), Cursor::new(bytes)).unwrap();
        for tick in playback.span().0.get()..=playback.span().1.get() {
            playback.seek(precast::Tick::new(tick)).unwrap();
        }
        (playback.tick(), playback.first_lost().is_some())
    };
    let (last, _) = played(whole.to_vec());
    assert_eq!(played([whole, &[0; 23]].concat()), (last, false));
    let kept = whole.len() - 200;
    assert_eq!(played([&whole[..kept], &[0; 200]].concat()), played(whole[..kept].to_vec()));
    let middle = whole.len() / 2;
    assert_eq!(played([&whole[..middle], &[0; 512], &whole[middle + 512..]].concat()), (last, true));
}

#[test]
fn a_changed_byte_loses_a_recordings_ticks_only_as_far_as_the_next_full_state_and_says_where() {
    let whole = ten_seconds();
    let mut rng = Rng::seeded(1);
    let mut refused = 0;
    for at in (0..whole.len()).step_by(3) {
        let mut changed = whole.clone();
        changed[at] ^= 1 << rng.below(8);
        let Ok(mut playback) = open(&changed) else {
            // Only the header is needed by all the rest.
            assert_eq!(at, refused * 3);
            refused += 1;
            continue;
        };
        let shown = shown_ticks(&mut playback);
        let lost: Vec<_> = (0..=630).filter(|tick| shown.binary_search(tick).is_err()).collect();
        let first_lost = playback.first_lost().unwrap_or_else(|| panic!("byte {at} is not noticed")).get();
        let next_full_state = (first_lost + 1).next_multiple_of(120);
        assert!(lost.iter().all(|tick| (first_lost..next_full_state).contains(tick)), "byte {at}: {lost:?}");
    }
    assert!(refused * 3 < whole.len() / 4);
}

#[test]
fn a_seek_into_a_damaged_stretch_lands_on_the_next_full_state() {
    let mut bytes = ten_seconds();
    let middle = bytes.len() / 2;
    bytes[middle..middle + 300].fill(0);
    let mut playback = open(&bytes).unwrap();
    assert_eq!(playback.verify().unwrap(), None);
    let lost = playback.first_lost().unwrap();
    playback.seek(lost).unwrap();
    assert!(playback.tick() > lost && playback.tick().get().is_multiple_of(120), "{}", playback.tick());
    playback.seek(lost - 1).unwrap();
    assert_eq!(playback.tick(), lost - 1);
}

#[test]
fn a_recording_that_ends_before_it_could_start_opens_at_the_state_that_it_was_asked_for() {
    let mut server = runners(&rules(0), 1, Recorder::new(MemoryFile::default()));
    run_to(&mut server, 100);
    let file = MemoryFile::default();
    server.record(Recorder::new(file.clone())).unwrap();
    run_to(&mut server, 105);
    server.stop_recording().unwrap();
    assert_eq!(shown_ticks(&mut open(file.contents().get_ref()).unwrap()), [100]);
}

#[test]
fn a_recording_of_two_thousand_actors_with_hitboxes_and_three_hundred_attributes_opens() {
    let (rules, file) = (rules(300), MemoryFile::default());
    run_to(&mut runners(&rules, 2000, Recorder::new(file.clone()).full_state_every(secs(1.0))), 62);
    let mut playback = Playback::open(rules, file.contents()).unwrap();
    playback.seek(Tick::new(62)).unwrap();
    assert_eq!(playback.scene().filter(|actor| actor.body().at[0] == 62.0).count(), 2000);
    assert_eq!(playback.mismatch(), None);
}

#[test]
fn a_recorded_spawn_takes_bytes_only_for_how_it_differs_from_the_one_before() {
    let file = MemoryFile::default();
    let mut server = runners(&rules(300), 1, Recorder::new(file.clone()));
    let before = file.contents().get_ref().len();
    for place in 0..500 {
        server.spawn(at(place as f32));
    }
    run_to(&mut server, 1);
    server.stop_recording().unwrap();
    let each = (file.contents().get_ref().len() - before) / 500;
    assert!((8..40).contains(&each), "{each} bytes");
}

#[test]
fn a_recording_opens_however_many_short_lives_lie_between_two_full_states() {
    let (rules, file) = (builder(1).build(Plain::<String>::still()).unwrap(), MemoryFile::default());
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    server.record(Recorder::new(file.clone())).unwrap();
    // That makes 160 MB of actors.
    let mut last = None;
    for tick in 1..=160 {
        let id = server.spawn(Spawn::new(format!("{}{tick}", "x".repeat(1_000_000))));
        last.replace(id).into_iter().for_each(|before| server.despawn(before));
        run_to(&mut server, tick);
    }
    server.stop_recording().unwrap();
    let mut playback = Playback::open(rules, file.contents()).unwrap();
    assert_eq!(playback.verify().unwrap(), None);
    assert!(playback.drawn(last.unwrap()).unwrap().ends_with("x160"));
}

#[test]
fn what_would_be_too_large_to_open_is_refused_as_it_is_written_and_the_recording_so_far_opens() {
    let (rules, file) = (builder(1).build(Plain::<String>::still()).unwrap(), MemoryFile::default());
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    server.record(Recorder::new(file.clone())).unwrap();
    run_to(&mut server, 5);
    let giants = [(); 15].map(|()| server.spawn(Spawn::new("x".repeat(9_000_000))));
    run_to(&mut server, 10);

    assert!(matches!(server.poll_event(), Some(ServerEvent::RecordingFailed(FileError::TooLarge { .. }))));
    assert!(matches!(server.save_actor(giants[0]), Err(FileError::TooLarge { .. })));
    let mut playback = Playback::open(rules, file.contents()).unwrap();
    assert_eq!((playback.verify().unwrap(), playback.tick().get()), (None, 5));
}

/// It takes its first write, and then does nothing until it is told to.
struct StallingDisk {
    file: MemoryFile,
    go_on: mpsc::Receiver<()>,
}

impl Write for StallingDisk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let has_header = !self.file.contents().get_ref().is_empty();
        if has_header && self.go_on.recv_timeout(secs(30.0)) == Err(mpsc::RecvTimeoutError::Timeout) {
            return Err(io::Error::other("the match is waiting for the disk"));
        }
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_disk_that_stalls_holds_up_no_tick_and_loses_nothing() {
    let file = MemoryFile::default();
    let (stall, go_on) = mpsc::channel();
    let mut server = runners(&rules(0), 1, Recorder::new(StallingDisk { file: file.clone(), go_on }));
    run_to(&mut server, 600);
    assert_eq!(server.poll_event(), None);

    drop(stall);
    drop(server);
    assert_eq!(shown_ticks(&mut open(file.contents().get_ref()).unwrap()), Vec::from_iter(0..=600));
}

const VICTIM_FOLDER: &str = "PRECAST_VICTIM_FOLDER";

/// Records, and saves over its last save as the book does. It says when there is something of each.
fn save_and_record_until_killed(folder: &Path) {
    let recording = folder.join("recording");
    let recorder = Recorder::new(File::create(&recording).unwrap()).full_state_every(secs(1.0));
    let mut server = runners(&rules(0), 50, recorder);
    for round in 1..10_000 {
        run_to(&mut server, 45 * round);
        let mut file = AtomicWriteFile::open(folder.join("save")).unwrap();
        file.write_all(&server.save().unwrap()).unwrap();
        file.commit().unwrap();
        if Playback::open(rules(0), File::open(&recording).unwrap()).is_ok_and(|it| it.span().1.get() > 0) {
            println!("both are written");
            break;
        }
    }
    let save = server.save().unwrap();
    // Nearly all its time now goes on writing, so that is where a kill finds it.
    for _ in 0..100_000 {
        let next = server.tick().get() + 5;
        run_to(&mut server, next);
        let mut file = AtomicWriteFile::open(folder.join("save")).unwrap();
        save.chunks(16).for_each(|chunk| file.write_all(chunk).unwrap());
        file.commit().unwrap();
    }
}

#[test]
fn a_process_that_is_killed_as_it_saves_and_records_leaves_a_save_and_a_recording_that_open() {
    if let Some(folder) = std::env::var_os(VICTIM_FOLDER) {
        return save_and_record_until_killed(folder.as_ref());
    }
    let mut rng = Rng::seeded(1);
    for _ in 0..20 {
        let folder = tempfile::tempdir().unwrap();
        let mut victim = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["a_process_that_is_killed_as_it_saves", "--nocapture"])
            .env(VICTIM_FOLDER, folder.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut said = BufReader::new(victim.stdout.take().unwrap()).lines();
        assert!(said.any(|line| line.unwrap().contains("both are written")));
        std::thread::sleep(Duration::from_micros(rng.below(60_000).into()));
        victim.kill().unwrap();
        assert!(!victim.wait().unwrap().success());

        let save = fs::read(folder.path().join("save")).unwrap();
        let server = Server::load(rules(0), ServerConfig::default(), &save, &Migration::default()).unwrap();
        assert_eq!(server.actors().filter(|actor| actor.body().at[0] == server.tick().get() as f32).count(), 50);
        let mut playback = Playback::open(rules(0), File::open(folder.path().join("recording")).unwrap()).unwrap();
        let last = playback.span().1.get();
        assert_eq!((shown_ticks(&mut playback), playback.first_lost()), (Vec::from_iter(0..=last), None));
    }
}
