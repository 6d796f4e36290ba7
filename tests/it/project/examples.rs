//! Runs each example as a user would, and checks what it prints. The networked ones talk only to each other, on loopback.
//!
//! They build programs and play in real time, so they run only with `--ignored`.

use std::io::{BufRead, BufReader, Lines, Read};
use std::process::{Child, Command, Stdio};
use std::sync::Once;
use std::{env, fs};

use super::at;

const SETTLED: &str = r#""unsettled":0,"converged":true"#;

fn cargo(arguments: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments.split_whitespace()).current_dir(at("."));
    // Some build scripts run again if they see the variables that cargo has set for this test.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// `line` is the example's name and its flags.
fn example(line: &str) -> Command {
    static BUILT: Once = Once::new();
    BUILT.call_once(|| _ = printed(&mut cargo("build -q --examples")));
    let (name, flags) = line.split_once(' ').unwrap_or((line, ""));
    // This test is in `deps`, beside the examples. A `cargo run` could wait for another test's build, in mid-match.
    let mut example = Command::new(env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples").join(name));
    example.args(flags.split_whitespace());
    example
}

fn printed(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{command:?} ended with {}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn expect(wanted: &str, command: &mut Command) {
    let output = printed(command);
    assert!(output.contains(wanted), "{command:?} did not print {wanted}:\n{output}");
}

/// A program that is still going. It is killed if a test fails.
struct Background {
    child: Child,
    lines: Lines<BufReader<Box<dyn Read>>>,
}

impl Background {
    fn start(mut command: Command) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        Self { child, lines: BufReader::new(Box::new(reader) as _).lines() }
    }

    /// What follows `words`, on the next line that has them.
    #[track_caller]
    fn after(&mut self, words: &str) -> String {
        let found = self.lines.by_ref().find_map(|line| Some(line.unwrap().split_once(words)?.1.to_owned()));
        found.unwrap_or_else(|| panic!("it never said {words:?}"))
    }

    fn finish(&mut self) {
        self.lines.by_ref().for_each(drop);
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _has_ended_already = self.child.kill();
    }
}

#[test]
#[ignore = "it runs cargo"]
fn the_first_example_builds_nothing_heavy_and_nothing_that_only_the_tests_need() {
    let tree = printed(&mut cargo("tree -q -p precast --prefix none"));
    assert!(tree.contains("precast-support "));
    for name in ["bevy", "rayon", "webrtc", "rtc", "tonic", "proptest", "precast-playground"] {
        assert!(!tree.lines().any(|line| line.starts_with(name)), "{name} is built");
    }
}

#[test]
#[ignore = "it builds the examples"]
fn each_short_example_tells_its_story() {
    let folder = tempfile::tempdir().unwrap();
    let fireball = r#"{"keys":3,"confirmed":2,"rejected":1,"reject_callbacks":1,"unsettled":0,"converged":true}"#;
    for (line, wanted) in [
        ("fireball --json", fireball),
        ("fireball --json --rtt 400 --jitter 30 --loss 20% --seed 7", fireball),
        ("fireball --json --quic", fireball),
        ("combo --json", r#""confirmed":1,"rejected":2,"reject_callbacks":2,"unsettled":0,"converged":true"#),
        ("skirmish --json", SETTLED),
        ("roster", "cue LastStand on caster"),
        ("tuned", "Health 100 -> 86"),
        ("replay --out skirmish.precast", "no longer agrees with the recording in Health"),
        ("reconcile", "ticks replay to"),
        ("keys", "could not take the sword: the sword is gone"),
        ("hitscan --out hitscan.svg", "With compensation: 4 of 4 hit"),
        ("coins --loss 10", "agree: true"),
        ("duel --loss 10", "agree: true"),
    ] {
        expect(wanted, example(line).current_dir(&folder));
    }
}

#[test]
#[ignore = "it builds the examples"]
fn each_example_with_keys_writes_a_timeline() {
    for line in ["fireball", "skirmish", "tuned", "duel", "hitscan --out hitscan.svg"] {
        let folder = tempfile::tempdir().unwrap();
        printed(example(line).args(["--timeline", "timeline.html"]).current_dir(&folder));
        assert!(
            fs::read_to_string(folder.path().join("timeline.html")).unwrap().contains(r#""lane":"keys""#),
            "{line}"
        );
    }
}

#[test]
#[ignore = "it builds the examples"]
fn each_example_that_is_a_crate_of_its_own_runs() {
    expect("the world is back as it was", &mut cargo("run -q -p rewind-rapier"));
    expect("needed no correction", &mut cargo("run -q -p rewind-rapier --bin level"));
    expect("toast: blocked by Stunned", &mut cargo("run -q -p precast-on-bevy"));
    expect(SETTLED, &mut cargo("run -q -p arena -- --headless --seconds 60 --json"));
}

#[test]
#[ignore = "it plays in real time"]
fn peers_in_processes_of_their_own_reach_one_result() {
    for (name, players) in [("coins", 2), ("duel", 3)] {
        let mut flags = "--player 1".to_owned();
        let start = |_| {
            let mut peer = Background::start(example(&format!("{name} {flags}")));
            flags = peer.after("next: ");
            peer
        };
        let mut peers: Vec<_> = (0..players).map(start).collect();
        let results: Vec<_> = peers.iter_mut().map(|peer| peer.after("result")).collect();
        peers.iter_mut().for_each(Background::finish);
        assert!(results.iter().all(|result| *result == results[0]), "{results:?}");
    }
}

#[test]
#[ignore = "it plays in real time"]
fn the_client_plays_on_the_server_with_the_command_that_it_prints() {
    let mut server = Background::start(example("server --listen 127.0.0.1:0 --once"));
    expect("zap 1.2: confirmed", &mut example(&format!("client {} --zaps 2", server.after(" -- "))));
    server.finish();
}

#[test]
#[cfg(unix)]
#[ignore = "it plays in real time"]
fn a_player_who_is_in_a_match_when_sigterm_comes_gets_to_finish_and_the_server_then_exits() {
    let mut dedicated = example("dedicated --matches 2");
    dedicated.env("PRECAST_PORT", "0");
    let mut server = Background::start(dedicated);
    let place = server.after("listening address=").replace("pin=", "--pin ");
    let mut player = Background::start(example(&format!("client --server {place} --zaps 6")));
    server.after("joined");
    printed(Command::new("sh").arg("-c").arg(format!("kill -TERM {}", server.child.id())));
    server.after("draining players=1");
    player.after("zap 1.6: confirmed");
    player.finish();
    server.finish();
}
