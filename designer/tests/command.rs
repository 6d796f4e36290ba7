//! `precast-sheet`, run as a designer would.

use std::fs;
use std::process::Command;

const NOVA: &str = include_str!("../../examples/roster/01-nova.toml");

/// Runs it in a folder that has `text` as `kit.toml`. Returns what it printed, or its error.
fn run(text: &str, arguments: &str) -> (Result<String, String>, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kit.toml"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_precast-sheet"));
    let output = command.args(arguments.split(' ')).current_dir(&folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }, folder)
}

#[test]
fn the_command_checks_a_sheet_and_fails_with_the_place_of_a_mistake() {
    assert!(run(NOVA, "check kit.toml").0.unwrap().contains("Nova"));
    assert!(run(&NOVA.replace("Power", "Powr"), "check kit.toml").0.unwrap_err().contains("kit.toml:13:"));
    assert!(run(NOVA, "check lost.toml").0.unwrap_err().contains("lost.toml"));
}

#[test]
fn the_command_plays_an_ability_at_a_latency_and_writes_its_timeline() {
    let (story, folder) = run(NOVA, "play kit.toml --rtt 400 --timeline nova.html");
    let story = story.unwrap();
    for line in ["300  caster    victim: Health 200.0 -> 174.0", "716  victim    victim: Health", "at 400 ms: 0"] {
        assert!(story.contains(line), "{story}");
    }
    assert!(fs::read_to_string(folder.path().join("nova.html")).unwrap().contains("cue at steps[1]"));
    assert!(run(NOVA, "play kit.toml --stun 0").0.unwrap().contains("REJECTED"));
    assert!(run(NOVA, "play kit.toml --ability Nvoa").0.unwrap_err().contains("\"Nova\""));
}
