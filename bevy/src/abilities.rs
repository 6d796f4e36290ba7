//! What the player gives the match: an input on each frame, and commands.

use std::fmt;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use precast::prediction::PredictionKey;
use precast::{AbilityId, ActorRef, Command, Data, Participant, Refusal, Rules};

use crate::{BevyGame, Session};

/// What the player's device is doing. Write it in [`PrecastSystems::Input`](crate::PrecastSystems::Input). It holds until
/// it is written again.
#[derive(Resource)]
pub struct PlayerInput<G: BevyGame>(pub G::Input);

impl<G: BevyGame> Default for PlayerInput<G> {
    fn default() -> Self {
        Self(G::Input::default())
    }
}

impl<G: BevyGame> fmt::Debug for PlayerInput<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PlayerInput").finish_non_exhaustive()
    }
}

/// Issues the player's commands, in any mode. With no player, each is refused as [`Refusal::NotPredicting`].
///
/// It borrows the [`Session`], so one system cannot take both.
#[derive(SystemParam)]
pub struct Abilities<'w, G: BevyGame> {
    session: Option<ResMut<'w, Session<G>>>,
}

impl<G: BevyGame> Abilities<'_, G> {
    /// Activates an ability of the actor that the player controls. When this returns, it has happened.
    ///
    /// # Errors
    /// Why it was refused. Nothing has then happened.
    pub fn activate<A: Data>(&mut self, ability: AbilityId<A>, args: A) -> Result<PredictionKey, Refusal> {
        self.issue(Command::activate(ability, args))
    }

    /// Runs any command at once.
    ///
    /// # Errors
    /// Why it was refused. Nothing has then happened.
    pub fn issue(&mut self, command: Command) -> Result<PredictionKey, Refusal> {
        self.session
            .as_mut()
            .and_then(|session| session.participant_mut())
            .ok_or(Refusal::NotPredicting)?
            .issue(command)
    }

    /// Calls `callback` with the world if `key` is confirmed, or just was.
    pub fn on_confirm(&self, key: PredictionKey, callback: impl FnOnce(&mut World) + Send + Sync + 'static) {
        if let Some(player) = self.player() {
            player.registrar().on_confirm(key, callback);
        }
    }

    /// Calls `callback` with the world if `key` is rejected, or just was.
    pub fn on_reject(&self, key: PredictionKey, callback: impl FnOnce(&mut World, &Refusal) + Send + Sync + 'static) {
        if let Some(player) = self.player() {
            player.registrar().on_reject(key, callback);
        }
    }

    /// The rules, while there is a session. Their game has whatever handles you gave it.
    pub fn rules(&self) -> Option<&Rules<G>> {
        Some(self.session.as_ref()?.rules())
    }

    fn player(&self) -> Option<&dyn Participant<G>> {
        self.session.as_ref()?.participant()
    }

    /// The actor that the player controls, as predicted. A HUD reads cooldowns and casts from it.
    pub fn me(&self) -> Option<ActorRef<'_, G::Body>> {
        self.player()?.me()
    }
}

impl<G: BevyGame> fmt::Debug for Abilities<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Abilities").finish_non_exhaustive()
    }
}
