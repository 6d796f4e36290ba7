//! The project's own shape.

mod examples;
mod imports;
mod structure;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

fn at(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The text of every Rust file at or under `path`, in order of name.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    let Ok(folder) = fs::read_dir(path) else {
        let is_rust = path.extension().is_some_and(|extension| extension == "rs");
        return Vec::from_iter(is_rust.then(|| (path.to_owned(), fs::read_to_string(path).unwrap())));
    };
    let mut entries: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries.iter().flat_map(|entry| sources(entry)).collect()
}

/// A snippet that cannot be a doctest names the file that it is from, which CI builds.
#[test]
fn every_quoted_snippet_is_in_the_file_that_it_names() {
    let squeeze = |code: &str| code.split_whitespace().collect::<String>();
    let mut quotes = 0;
    for page in fs::read_dir(at("docs")).unwrap().map(|entry| entry.unwrap().path()) {
        let text =
            if page.extension().is_some_and(|it| it == "md") { fs::read_to_string(&page).unwrap() } else { continue };
        // `.ci/tutorial` builds those that the reader is told to write.
        let checked =
            text.matches("<!-- From ").count() + text.matches("**Write `").count() + text.matches("**Add to `").count();
        assert!(text.matches("```rs").count() <= checked, "{}", page.display());
        for quote in text.split("<!-- From ").skip(1) {
            let (path, rest) = quote.split_once(" -->").unwrap();
            let (_, code) = rest.split("```").nth(1).unwrap().split_once('\n').unwrap();
            let source = fs::read_to_string(at(path)).unwrap();
            assert!(squeeze(&source).contains(&squeeze(code)), "{} misquotes {path}:\n{code}", page.display());
            quotes += 1;
        }
    }
    assert!(quotes > 0);
}

/// Each heading of the catalogue, and the files of its tests.
const TOPICS: &[(&str, &[&str])] = &[
    ("The promises", &["promises.rs"]),
    ("Prediction and replay", &["prediction.rs", "predicted_changes.rs", "reconcile.rs"]),
    ("Keys, windows and callbacks", &["keys.rs"]),
    ("Rules", &["rules.rs", "types.rs"]),
    ("Abilities and actors", &["abilities.rs", "actors.rs"]),
    ("Attributes and effects", &["effects"]),
    ("Cues", &["cues.rs"]),
    ("The obvious code", &["obvious"]),
    ("Ready-made abilities and recipes", &["ready_made.rs", "recipes.rs"]),
    ("Kits: teams and sight", &["kit/teams.rs"]),
    ("Kits: aims", &["kit/aims.rs"]),
    ("Kits: shots", &["kit/shots.rs"]),
    ("Kits: effects with state", &["kit/effects.rs"]),
    ("Kits: damage and death", &["kit/damage.rs"]),
    ("Kits: tunables, talents and sheets", &["kit/tunables.rs", "kit/sheets.rs"]),
    ("Kits: lasting cues", &["kit/lasting_cues.rs"]),
    ("Kits: in each mode of play", &["kit/modes.rs"]),
    ("Steps: the roster", &["steps/roster.rs"]),
    ("Steps: control, in a sheet and in Rust", &["steps/control.rs", "steps/in_rust.rs", "steps/across.rs"]),
    ("Steps: mistakes and the schema", &["steps/mistakes.rs", "steps/schema.rs"]),
    ("Steps: reloads that add", &["steps/reloads.rs"]),
    ("Steps: by name, and for designers", &["steps/by_name.rs", "../../designer/tests"]),
    ("Lag compensation", &["shooting.rs", "rewind.rs", "../oracle/src"]),
    ("Clocks and drawing", &["clocks.rs", "smooth_play.rs", "../../src/base/tick.rs", "../../src/player"]),
    ("The scene: foreseen actors", &["scene/foresight.rs"]),
    ("The scene: whole lives", &["scene/lives.rs"]),
    ("The scene: smoothing", &["scene/smoothing.rs"]),
    ("The scene: events", &["scene/events.rs"]),
    ("The scene: pushes and vehicles", &["scene/pushes.rs"]),
    ("The scene: projectiles", &["scene/projectiles.rs"]),
    ("Input and time", &["scene/input.rs", "scene/time.rs"]),
    ("Bandwidth and visibility", &["replication.rs", "baselines.rs", "secrets.rs", "../../src/wire"]),
    ("Big fights", &["crowds.rs"]),
    ("Places and precision", &["space.rs"]),
    ("Sessions", &["sessions.rs", "connections.rs"]),
    ("Recordings and kill cams", &["recordings.rs", "scene/kill_cams.rs"]),
    ("Saves and stored data", &["saves.rs", "stored"]),
    ("Files after a patch", &["patches"]),
    ("Files after a crash", &["crashes.rs"]),
    ("Definitions as data, and reloads", &["definitions.rs"]),
    ("Mistakes in the game's code", &["strain/panics.rs", "strain/hooks.rs", "strain/limits.rs"]),
    ("Slow servers and bad links", &["strain/servers.rs", "strain/links.rs", "strain/quic.rs"]),
    ("Dishonest clients and bad bytes", &["dishonest_clients.rs", "../../src/base/codec"]),
    ("Transports", &["transports.rs", "quic.rs", "../../src/transport"]),
    ("WebSockets and rooms", &["../../web/tests"]),
    ("Peers: joining, leaving and silence", &["peers/membership.rs"]),
    ("Peers: intents and clocks", &["peers/intents.rs", "peers/windows.rs"]),
    ("Peers: rollbacks", &["peers/rollbacks.rs"]),
    ("Peers: desyncs", &["peers/desyncs.rs"]),
    ("Peers: splits", &["strain/splits.rs"]),
    ("Peers: spectators", &["peers/spectators.rs"]),
    ("Peers: connections", &["peers/connections.rs"]),
    ("Peers: abilities", &["mesh.rs", "scene/peers.rs"]),
    ("Debugging and engines", &["diagnosis.rs", "interface.rs", "../../bevy/tests", "../../apps/fleet/tests"]),
];

/// What a function's name cannot spell.
const SPELLINGS: &str = "QUIC, WebSocket, TLS, room's, HUD, JSON, TOML, Agones, killer's, game's edits, mid-fight, Bevy, another's, authority's, author's, ability's, one's, founder's, game's own, game's code, host's, server's sum, \
    connection's, source's, victim's, effect's own, cue's stop, client's end, client's packet, client's share, \
    server's run, server's seed, server's memory, server's own, server's clock, player's own, player's intents, \
    player's state, parent's waits, follow-ups, mid-cast, mid-channel, shooter's, dodger's, vehicle's, rival's, ready-made, server-only, thirty-third, recording's, tie-break";

fn sentence(name: &str) -> String {
    let text = SPELLINGS.split(", ").fold(format!(" {} ", name.replace('_', " ")), |text, spelling| {
        let plain = spelling.to_lowercase().replace('\'', "").replace('-', " ");
        text.replace(&format!(" {plain} "), &format!(" {spelling} "))
    });
    format!("{}{}.", text[1..2].to_uppercase(), text[2..].trim_end())
}

fn tests_in(path: &str) -> Vec<String> {
    let name = |test: &str| sentence(test.split_once("fn ").unwrap().1.split_once('(').unwrap().0);
    let files =
        sources(&at("tests/it").join(path)).into_iter().filter(|file| !file.0.iter().any(|part| part == "project"));
    files.flat_map(|(_, text)| text.split("#[test]").skip(1).map(name).collect::<Vec<_>>()).collect()
}

#[test]
fn the_scenario_catalogue_lists_every_test() {
    let (mut body, mut count) = (String::new(), 0);
    for (title, paths) in TOPICS {
        let tests: Vec<_> = paths.iter().flat_map(|path| tests_in(path)).collect();
        write!(body, "\n## {title}\n\n- {}\n", tests.join("\n- ")).unwrap();
        count += tests.len();
    }
    assert_eq!(
        count,
        ["..", "../../src", "../../web/tests", "../../bevy/tests", "../../apps/fleet/tests", "../../designer/tests"]
            .map(|it| tests_in(it).len())
            .iter()
            .sum::<usize>(),
        "a file has no topic"
    );
    let page = format!(
        "# Scenario catalogue\n\nEach of these {count} sentences is the name of a test. \
         `UPDATE_CATALOGUE=1 cargo test --workspace --test it catalogue` writes this page.\n{body}"
    );
    if std::env::var_os("UPDATE_CATALOGUE").is_some() {
        fs::write(at("docs/scenarios.md"), &page).unwrap();
    }
    let written = fs::read_to_string(at("docs/scenarios.md")).unwrap();
    assert!(written.lines().eq(page.lines()), "run `UPDATE_CATALOGUE=1 cargo test --workspace --test it catalogue`");
}
