//! The parts of a mesh that only play among peers has.

use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use super::game::MeshGame;
use super::open::OpenTick;
use super::recording::PeerRecording;
use super::step::Abilities;
use crate::base::id::PlayerId;
use crate::gameplay::ability::Command;
use crate::gameplay::world::{Rules, Work};
use crate::peer::{Peer, PeerConfig};
use crate::prediction::KeyId;

/// What makes a [`LocalPlayer`](crate::LocalPlayer) a [`Mesh`](crate::Mesh). A game has no use for it.
pub struct MeshBackend<G: MeshGame> {
    pub(super) rules: Rules<G>,
    pub(super) peer: Peer<Abilities<G>>,
    pub(super) smoothing: Duration,
    pub(super) open: OpenTick<G>,
    pub(super) recording: PeerRecording<G>,
    /// Releases and cancels to issue again, each with the first key of its activation.
    pub(super) lost_releases: Vec<(Command, KeyId)>,
    /// The number of the last command, once the peer has caught up.
    pub(super) issued: Option<u64>,
}

impl<G: MeshGame> MeshBackend<G> {
    pub(super) fn new(
        rules: &Rules<G>,
        me: PlayerId,
        config: PeerConfig,
        peer: impl FnOnce(Abilities<G>, PeerConfig) -> Peer<Abilities<G>>,
    ) -> Self {
        let rules = rules.for_one_machine();
        let config = config.rate(rules.rate()).add_to_fingerprint(rules.fingerprint().to_le_bytes());
        let memory = config.terms().longest_doubt();
        let work = Mutex::new(Work::new());
        Self {
            smoothing: config.smoothing,
            recording: PeerRecording::new(),
            peer: peer(Abilities { rules: rules.clone(), me, memory, work }, config),
            rules,
            open: OpenTick::new(),
            lost_releases: Vec::new(),
            issued: None,
        }
    }
}

impl<G: MeshGame> fmt::Debug for MeshBackend<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mesh").field(&self.peer).finish()
    }
}
