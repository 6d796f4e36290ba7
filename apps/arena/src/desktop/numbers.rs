//! Reloading the numbers when their file is saved.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use arena::game::Arena;
use precast::prelude::*;

const LOOK_EVERY: Duration = Duration::from_millis(300);

pub struct Numbers {
    path: PathBuf,
    /// The file's text at the last look, or why it could not be read.
    seen: Option<Result<String, String>>,
    next_look: Duration,
}

impl Numbers {
    pub fn new(path: PathBuf) -> Self {
        Self { path, seen: None, next_look: Duration::ZERO }
    }

    /// Reloads if the file has changed. Returns what to tell the player, and prints any mistakes in full.
    pub fn follow(&mut self, now: Duration, server: &mut Server<Arena>) -> Option<String> {
        if now < self.next_look {
            return None;
        }
        self.next_look = now + LOOK_EVERY;
        let text = fs::read_to_string(&self.path).map_err(|error| error.to_string());
        if self.seen.replace(text.clone()).as_ref() == Some(&text) {
            return None;
        }
        match text.map_err(Into::into).and_then(|text| reload(&text, server)) {
            Ok(tick) => {
                println!("{} takes hold on tick {}", self.path.display(), tick?);
                Some("The numbers are reloaded".to_owned())
            }
            Err(error) => {
                eprintln!("{}: {error}", self.path.display());
                Some("The numbers were not reloaded, and the terminal says why".to_owned())
            }
        }
    }
}

/// Returns the tick of the reload, unless the numbers are those that the match has.
fn reload(text: &str, server: &mut Server<Arena>) -> Result<Option<precast::Tick>, Box<dyn Error>> {
    let rules = arena::kit::rules_from(text)?;
    let has_changed = rules.fingerprint() != server.rules().fingerprint();
    Ok(has_changed.then(|| server.reload(&rules)).transpose()?)
}
