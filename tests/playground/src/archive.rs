//! Checking a match's recording, and a save of it, against the match itself.

use std::collections::BTreeMap;

use precast::prelude::*;
use precast::recording::{MemoryFile, Playback, Recorder};
use precast::{Migration, Rng, Tick};

use crate::facts::Facts;
use crate::field::{Body, Field};
use crate::kit::Kit;

/// So that each match has several.
const FULL_STATE_EVERY: Duration = Duration::from_millis(1100);
/// For how many ticks a loaded match is compared with its original.
const TICKS_COMPARED: u64 = 90;

fn whole<'a>(actors: impl Iterator<Item = ActorRef<'a, Body>>, kit: &Kit) -> Vec<Facts> {
    actors.map(|actor| Facts::of(actor, actor.owner(), kit)).collect()
}

#[derive(Default)]
pub(crate) struct Archive {
    file: MemoryFile,
    /// A server's world, straight after each of its frames that ran a tick.
    truths: BTreeMap<Tick, Vec<Facts>>,
}

impl Archive {
    pub(crate) fn recorder(&self) -> Recorder {
        Recorder::new(self.file.clone()).full_state_every(FULL_STATE_EVERY)
    }

    pub(crate) fn note(&mut self, server: &Server<Field>, kit: &Kit) {
        self.truths.entry(server.tick()).or_insert_with(|| whole(server.actors(), kit));
    }

    pub(crate) fn open(&self, rules: &Rules<Field>) -> Result<Playback<Field>, String> {
        Playback::open(rules.clone(), self.file.contents()).map_err(|error| error.to_string())
    }

    /// Plays the recording through. The error says how it differs from the match.
    pub(crate) fn verify(&self, rules: &Rules<Field>) -> Result<Playback<Field>, String> {
        let mut playback = self.open(rules)?;
        let mismatch = playback.verify().map_err(|error| error.to_string())?;
        mismatch.map_or(Ok(playback), |mismatch| Err(mismatch.to_string()))
    }

    /// Plays the recording through, and then seeks about in it. The error says how it differs from the match.
    pub(crate) fn check(&self, rules: &Rules<Field>, kit: &Kit, rng: &mut Rng) -> Result<(), String> {
        let mut playback = self.verify(rules)?;
        let (first, last) = playback.span();
        for _ in 0..2 {
            let wanted = first + 1 + rng.below(last.since(first) as u32).into();
            let Some((tick, truth)) = self.truths.range(wanted..).next() else { continue };
            playback.seek(*tick).map_err(|error| error.to_string())?;
            // The scene also has those that the tick despawned.
            let shown = whole(playback.scene().map(|actor| actor.state()), kit);
            if playback.tick() != *tick || !truth.iter().all(|actor| shown.contains(actor)) {
                return Err(format!("a seek to tick {tick} shows another world"));
            }
        }
        Ok(())
    }

    /// Runs a server that no one is connected to, from `now` on, until its world is at `until`.
    fn follow(&mut self, server: &mut Server<Field>, mut now: Duration, until: Tick, kit: &Kit) {
        server.set_time_scale(1.0).expect("it is in range");
        while server.tick() < until {
            now += server.rules().rate().duration(1) / 4;
            let before = server.tick();
            server.update(now);
            if server.tick() > before {
                self.note(server, kit);
            }
        }
    }
}

/// Saves and loads `original`, drops its players as a restart would, and runs both on. The error says how they differ.
pub(crate) fn check_save(original: &mut Server<Field>, now: Duration, kit: &Kit, rng: &mut Rng) -> Result<(), String> {
    let rules = original.rules().clone();
    let save = original.save().map_err(|error| error.to_string())?;
    let loaded = Server::load(rules.clone(), ServerConfig::default(), &save, &Migration::default());
    let mut loaded = loaded.map_err(|error| error.to_string())?;
    for player in original.players().collect::<Vec<_>>() {
        original.kick(player, "the server restarts");
    }

    // A new actor and its effect take their ids and rolls from counts that the save has to keep.
    for server in [&mut *original, &mut loaded] {
        server.spawn(Spawn::default().effect(kit.probes.curse));
    }

    let until = original.tick() + TICKS_COMPARED;
    let [mut before, mut after] = [(); 2].map(|()| Archive::default());
    loaded.record(after.recorder()).map_err(|error| error.to_string())?;
    before.follow(original, now, until, kit);
    after.follow(&mut loaded, Duration::ZERO, until, kit);
    loaded.stop_recording().map_err(|error| error.to_string())?;
    if let Some((tick, _)) = before.truths.iter().find(|(tick, truth)| after.truths.get(tick) != Some(truth)) {
        return Err(format!("the loaded match differs on tick {tick}"));
    }
    // These hold what a game cannot read, too.
    if original.actors().any(|actor| original.save_actor(actor.id()).ok() != loaded.save_actor(actor.id()).ok()) {
        return Err("the loaded match ends with other bytes".to_owned());
    }
    after.check(&rules, kit, rng)
}
