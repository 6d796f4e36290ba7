//! The ability world, played among peers with no server.
//!
//! The peer owns the ticks, and this adds only the one that is open. A command is run there at once, and counts
//! only when a final tick holds it.

mod backend;
mod frame;
mod game;
mod open;
mod recording;
mod showing;
mod step;

use std::time::Duration;

pub use backend::MeshBackend;
pub use game::MeshGame;

use self::step::{Abilities, MeshState};
use super::LocalPlayer;
use super::presenter::Presenter;
use crate::base::codec::Data;
use crate::base::id::{ActorId, PlayerId};
use crate::base::net::MessageError;
use crate::gameplay::world::Rules;
use crate::peer::{Peer, PeerConfig, PeerPhase, PeerStats};
use crate::stored::recording::Recorder;
use crate::stored::{self, FileError};

/// One player of a [`Game`](crate::Game) that has no server, over a [`Peer`]. Most of its methods are those of every
/// [`LocalPlayer`].
///
/// Every peer runs every actor and knows everything. A key is confirmed when its tick becomes final with the
/// key in it, and is rejected otherwise.
pub type Mesh<G> = LocalPlayer<G, MeshBackend<G>>;

impl<G: MeshGame> Mesh<G> {
    /// Starts a game. One peer founds it, and the others [`join`](Self::join). Each needs an id of its own.
    pub fn found(rules: Rules<G>, me: PlayerId, config: PeerConfig) -> Self {
        Self::over(&rules, me, config, |abilities, config| Peer::found(abilities, MeshState::new(), me, config))
    }

    /// Joins the game of whichever peers its transport connects to.
    pub fn join(rules: Rules<G>, me: PlayerId, config: PeerConfig) -> Self {
        Self::over(&rules, me, config, |abilities, config| Peer::join(abilities, me, config))
    }

    fn over(
        rules: &Rules<G>,
        me: PlayerId,
        config: PeerConfig,
        peer: impl FnOnce(Abilities<G>, PeerConfig) -> Peer<Abilities<G>>,
    ) -> Self {
        Self {
            presenter: Presenter::new(rules.rate(), config.kill_cam),
            backend: MeshBackend::new(rules, me, config, peer),
        }
    }

    /// Runs one frame: takes in what has arrived, rolls back if need be, runs the ticks that are due with `input`,
    /// and calls the callbacks whose verdicts have come. With an input this peer plays, and with none it watches.
    ///
    /// `now` is the time on any steady clock of yours.
    pub fn update(&mut self, now: Duration, input: Option<G::Input>, view: &mut G::View<'_>) {
        self.run_frame(now, input, view);
    }

    /// Like [`send_message`](Self::send_message), to one peer.
    ///
    /// # Errors
    /// If it is too large, too many have been sent lately, or there is no connection to `player`.
    pub fn send_message_to<T: Data>(&mut self, player: PlayerId, message: &T) -> Result<(), MessageError> {
        self.backend.peer.send_message_to(player, message)
    }

    /// This peer's id.
    pub fn player(&self) -> PlayerId {
        self.backend.peer.player()
    }

    /// Those who are playing now, in order of id.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.backend.peer.players()
    }

    /// The players who are out of touch and have not been dropped yet, as from [`Peer::waiting_for`].
    pub fn waiting_for(&self) -> impl Iterator<Item = PlayerId> {
        self.backend.peer.waiting_for()
    }

    /// Where this peer is in its session.
    pub fn phase(&self) -> PeerPhase {
        self.backend.peer.phase()
    }

    /// The peer's figures.
    pub fn stats(&self) -> PeerStats {
        self.backend.peer.stats()
    }

    /// Records the ticks that run from now on, as each becomes final. It replaces any recording that is under way. If a
    /// write fails later, the recording ends with an [`Event::RecordingFailed`](crate::Event::RecordingFailed).
    ///
    /// # Errors
    /// If the first write fails. Nothing is then being recorded.
    pub fn record(&mut self, recorder: Recorder) -> Result<(), FileError> {
        self.backend.recording.start(recorder, &self.backend.peer)
    }

    /// Ends the recording, if there is one, and waits until the rest is written. Dropping the mesh does so too.
    ///
    /// # Errors
    /// If a write has failed that no event has told of, or the peer never had a state to record.
    pub fn stop_recording(&mut self) -> Result<(), FileError> {
        self.backend.recording.stop(&self.backend.peer)
    }

    /// Saves an actor as it is on the newest final tick, for [`Rules::load_actor`].
    ///
    /// # Errors
    /// If there is no such actor, or its body cannot be encoded.
    pub fn save_actor(&self, actor: ActorId) -> Result<Vec<u8>, FileError> {
        stored::save_actor(self.rules(), self.backend.peer.confirmed_state().ok_or(FileError::NoActor)?.world(), actor)
    }
}
