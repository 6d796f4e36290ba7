//! Saving an actor or the whole match, and starting a server from such a save.

use serde::{Deserialize, Serialize};

use super::{Server, ServerConfig};
use crate::actor::Tuning;
use crate::id::{ActorId, PlayerId};
use crate::protocol::Seat;
use crate::stored::{self, Context, FileError, Format, Migration, Packer, StoredActor, Unpacker};
use crate::tick::Tick;
use crate::world::{Game, MOST_PENDING, Rules};

/// No match makes more actors, keys or sessions, and counting on from here cannot overflow.
const MOST_MADE: u64 = 1 << 62;

#[derive(Serialize, Deserialize)]
struct SavedMatch {
    actors: Vec<StoredActor>,
    bots: Vec<(ActorId, Vec<u8>)>,
    seed: u64,
    actors_made: u64,
    keys_made: u64,
    seats: Vec<Seat>,
    joins: u64,
    /// Those who were connected.
    playing: Vec<PlayerId>,
    /// The reloads that were waiting for their ticks.
    reloads: Vec<(Tick, Tuning)>,
    /// Those of the other numbers that the match has had or is to have, which its players may have been built with.
    other_fingerprints: Vec<u64>,
}

impl<G: Game> Server<G> {
    /// Saves one actor, for [`Rules::load_actor`] to open in this match or another.
    ///
    /// # Errors
    /// If there is no such actor, or its body cannot be encoded.
    pub fn save_actor(&self, actor: ActorId) -> Result<Vec<u8>, FileError> {
        stored::save_actor(self.rules(), self.world(), actor)
    }

    /// Saves the whole match, for [`load`](Self::load). The save holds every player's [`Seat`], so keep it private.
    ///
    /// # Errors
    /// If a body or a bot's input cannot be encoded, or the save would be too large.
    pub fn save(&self) -> Result<Vec<u8>, FileError> {
        let truth = &self.simulation;
        let packer = Packer::new(self.rules());
        let bots = truth.input.bots.iter().map(|(id, input)| Ok((*id, packer.value("an input", input)?)));
        let (seats, joins) = self.connections.seats.saved();
        let saved = SavedMatch {
            actors: self.world().iter().map(|actor| packer.actor(actor)).collect::<Result<_, _>>()?,
            bots: bots.collect::<Result<_, FileError>>()?,
            seed: truth.seed,
            actors_made: truth.actors_made,
            keys_made: truth.keys_made,
            seats,
            joins,
            playing: self.players().collect(),
            reloads: truth.eras.after(self.tick()).map(|tick| (tick, truth.eras.at(tick).tuning())).collect(),
            other_fingerprints: self
                .fingerprints
                .iter()
                .copied()
                .filter(|it| *it != self.rules().fingerprint())
                .collect(),
        };
        Format::Match.seal(&(packer.finish(self.tick()), saved))
    }

    /// A server that goes on from a [`save`](Self::save), as the one that made it would have if every connection had
    /// just been lost. Each player's seat is kept for them from the first [`update`](Self::update).
    ///
    /// The tick and the seed are the save's, whatever `config` says.
    ///
    /// # Errors
    /// If `bytes` are no such save, or it uses what `rules` lack and `migration` does not settle.
    pub fn load(rules: Rules<G>, config: ServerConfig, bytes: &[u8], migration: &Migration) -> Result<Self, FileError> {
        let (context, saved): (Context, SavedMatch) = Format::Match.open(bytes)?;
        if saved.actors_made.max(saved.keys_made).max(saved.joins) > MOST_MADE {
            return Err(FileError::damaged("it counts more actors, keys or players than can be"));
        }
        let unpacker = Unpacker::new(&rules, &context, migration)?;
        let mut server = Self::new(rules.clone(), ServerConfig { first_tick: unpacker.tick(), ..config });
        let truth = &mut server.simulation;
        for (id, actor) in unpacker.actors(&saved.actors)? {
            truth.state.world.adopt(rules.defs(), &actor);
            if actor.notes.gone {
                truth.state.world.discard(id);
            }
        }
        for (id, input) in &saved.bots {
            truth.input.bots.insert(*id, unpacker.value("an input", input)?);
        }
        truth.seed = saved.seed;
        truth.actors_made = saved.actors_made;
        truth.keys_made = saved.keys_made;
        if unpacker.is_verbatim {
            for (tick, tuning) in saved.reloads.iter().filter(|it| it.0 > unpacker.tick()).take(MOST_PENDING) {
                truth.eras.add(*tick, rules.tuned(tuning).map_err(FileError::damaged)?);
            }
            server.fingerprints.extend(saved.other_fingerprints);
        } else {
            // The game has given other numbers, which are newer than any that were waiting.
            truth.refit();
        }
        for player in saved.playing {
            truth.leave(player);
        }
        server.connections.seats.restore(saved.seats, saved.joins);
        server.pass_on_edit();
        Ok(server)
    }
}
