//! Saving an actor or the whole match, and starting a server from such a save.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::connections::ViewLimits;
use super::numbering::Numbering;
use super::{Server, ServerConfig};
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::actor::Tuning;
use crate::gameplay::steps::{Retired, StepsVersion};
use crate::gameplay::world::{BuildError, Game, MOST_PENDING, Rules};
use crate::stored::{self, FileError, Format, Migration, Save, SaveWriter};
use crate::wire::Seat;

/// No match makes more actors, keys or sessions, and counting on from here cannot overflow.
const MOST_MADE: u64 = 1 << 62;

/// All that is saved of a match beside its actors and its bots' inputs.
#[derive(Serialize, Deserialize)]
struct MatchRecord {
    seed: u64,
    /// Format 1 counted its actors, and that count is its last id.
    #[serde(alias = "actors_made")]
    last_actor: u64,
    #[serde(default)]
    id_floor: u64,
    keys_made: u64,
    seats: Vec<Seat>,
    #[serde(default)]
    limits: BTreeMap<PlayerId, ViewLimits>,
    joins: u64,
    /// Those who were connected.
    playing: Vec<PlayerId>,
    /// The reloads that were waiting for their ticks.
    reloads: Vec<(Tick, Tuning)>,
    /// Those of the other numbers that the match has had or is to have, which its players may have been built with.
    other_fingerprints: Vec<u64>,
    /// The match's rules, if a reload has changed more than their numbers.
    #[serde(default)]
    revised: Option<Tuning>,
    /// All the steps that an activation may stand in.
    #[serde(default)]
    steps: Vec<(Retired, StepsVersion)>,
}

impl MatchRecord {
    /// The rules to go on with, and whether they are the match's own.
    ///
    /// Rules that the match has had stand for it, so they get what its reloads added. Any others are a patch, and get only
    /// the steps that running activations need.
    fn rules<G: Game>(&self, given: &Rules<G>) -> Result<(Rules<G>, bool), FileError> {
        let other_rules = |error: BuildError| FileError::OtherRules(error.to_string());
        let has_had = |tuning: &Tuning| {
            let is_waiting = self.reloads.iter().any(|(_, it)| it.fingerprint == given.fingerprint());
            let knows = |(kind, names): (&_, &Vec<String>)| {
                given.defs().names(*kind).iter().all(|it| names.iter().any(|name| name == it))
            };
            (tuning.fingerprint == given.fingerprint() || self.other_fingerprints.contains(&given.fingerprint()))
                && !is_waiting
                && tuning.revision.iter().flat_map(|revision| &revision.names).all(knows)
        };
        match self.revised.as_ref().filter(|tuning| has_had(tuning)) {
            Some(tuning) => Ok((given.adopting(tuning).map_err(other_rules)?, true)),
            None if self.steps.is_empty() => Ok((given.clone(), false)),
            None => Ok((given.remembering(self.steps.clone()).map_err(other_rules)?, false)),
        }
    }
}

impl<G: Game> Server<G> {
    /// Saves one actor, for [`Rules::load_actor`] to open in this match or another.
    ///
    /// # Errors
    /// If there is no such actor, or its body could not be read back.
    pub fn save_actor(&self, actor: ActorId) -> Result<Vec<u8>, FileError> {
        stored::save_actor(self.rules(), self.world(), actor)
    }

    /// Saves the whole match, for [`load`](Self::load). The save holds every player's [`Seat`], so keep it private.
    ///
    /// # Errors
    /// If a body could not be read back, a bot's input cannot be encoded, or the save would be too large.
    pub fn save(&self) -> Result<Vec<u8>, FileError> {
        let truth = &self.simulation;
        let mut save = SaveWriter::new(self.rules());
        for actor in self.world().iter() {
            save.add_actor(actor)?;
        }
        for (id, input) in &truth.input.bots {
            save.add_bot(*id, input)?;
        }
        let (seats, joins) = self.connections.seats.saved();
        let ledger = MatchRecord {
            seed: truth.numbering.seed,
            last_actor: truth.numbering.last_actor,
            id_floor: truth.numbering.floor,
            keys_made: truth.numbering.keys_made,
            seats,
            limits: self.connections.seats.limits(),
            joins,
            playing: self.players().collect(),
            reloads: truth.eras.after(self.tick()).map(|tick| (tick, truth.eras.at(tick).tuning())).collect(),
            other_fingerprints: self
                .fingerprints
                .iter()
                .copied()
                .filter(|it| *it != self.rules().fingerprint())
                .collect(),
            revised: Some(self.rules().tuning()).filter(|tuning| tuning.revision.is_some()),
            steps: self.rules().all_steps(),
        };
        save.finish(Format::Match, self.tick(), &ledger)
    }

    /// A server that goes on from a [`save`](Self::save), as the one that made it would have if every connection had
    /// just been lost. Each player's seat is kept for them from the first [`update`](Self::update).
    ///
    /// The tick and the seed are the save's, whatever `config` says. New players get random ids, since the match may
    /// have gone on after the save.
    ///
    /// # Errors
    /// If `bytes` are no such save, or it has definitions or types that `rules` lack and `migration` does not settle.
    pub fn load(rules: Rules<G>, config: ServerConfig, bytes: &[u8], migration: &Migration) -> Result<Self, FileError> {
        let (given, mut is_resumed) = (rules, false);
        let choose_rules = |ledger: &MatchRecord| {
            let (rules, are_its_own) = ledger.rules(&given)?;
            is_resumed = are_its_own;
            Ok(rules)
        };
        let save = Save::<G, MatchRecord>::open(Format::Match, bytes, choose_rules, migration)?;
        let rules = save.rules;
        let ledger = save.ledger;
        if ledger.last_actor.max(ledger.id_floor).max(ledger.keys_made).max(ledger.joins) > MOST_MADE {
            return Err(FileError::damaged("it counts more actors, keys or players than can be"));
        }
        let mut server = Self::new(rules.clone(), ServerConfig { first_tick: save.tick, ..config });
        server.last_loaded = given;
        let truth = &mut server.simulation;
        for (id, actor) in save.actors {
            truth.state.world.adopt(rules.defs(), &actor);
            if actor.notes.gone {
                truth.state.world.discard(id);
            }
        }
        truth.pressing.extend(save.bots.keys());
        truth.input.bots = save.bots;
        truth.numbering = Numbering {
            seed: ledger.seed,
            floor: ledger.id_floor,
            last_actor: ledger.last_actor,
            keys_made: ledger.keys_made,
        };
        // If the game has given other numbers, those are newer than any that were waiting.
        if save.has_same_rules || is_resumed {
            for (tick, tuning) in ledger.reloads.iter().filter(|it| it.0 > save.tick).take(MOST_PENDING) {
                truth.eras.add(*tick, truth.eras.newest().adopting(tuning).map_err(FileError::damaged)?);
            }
            server.fingerprints.extend(ledger.other_fingerprints);
            server.fingerprints.extend(ledger.revised.filter(|_| is_resumed).map(|tuning| tuning.fingerprint));
        }
        if save.is_refitted {
            truth.refit();
        }
        for player in ledger.playing {
            truth.leave(player);
        }
        server.connections.seats.restore(ledger.seats, ledger.limits, ledger.joins);
        server.pass_on_edit();
        Ok(server)
    }
}
