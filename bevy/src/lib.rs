//! A Bevy plugin for precast.
//!
//! Add [`PrecastPlugin`], and insert a [`Session`] to play. Write [`PlayerInput`] on each frame, and press buttons with
//! [`Abilities`]. Each actor in the scene is an entity with an [`Actor`], a [`Body`], [`Attributes`] and [`Tags`].

#![forbid(unsafe_code)]

mod abilities;
mod entities;
mod events;
mod mirror;
mod session;
mod wire;

use std::marker::PhantomData;

pub use abilities::{Abilities, PlayerInput};
use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_input::InputSystems;
use bevy_state::app::{AppExtStates, StatesPlugin};
use bevy_state::prelude::*;
use bevy_time::TimePlugin;
pub use entities::{Actor, ActorEntities, Attributes, Body, Controlled, LastingCues, Tags};
pub use events::{CueCancelled, CuePlayed, FromPlayer, FromServer, Settled};
use precast::Game;
pub use session::{Session, SessionState};
pub use wire::Wire;

/// A [`Game`] that the plugin can run. Its view is Bevy's [`World`], and its bodies can be compared.
///
/// It is implemented for every such game. A callback has the whole world but for the [`Session`], which is in use.
pub trait BevyGame: for<'v> Game<View<'v> = World, Body: PartialEq> {}

impl<G: for<'v> Game<View<'v> = World, Body: PartialEq>> BevyGame for G {}

/// Where the plugin's work is done in a frame.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PrecastSystems {
    /// Write [`PlayerInput`] here. It is in [`PreUpdate`], after Bevy's own input.
    Input,
    /// Receives, runs the ticks that are due, calls callbacks, sends, and updates the entities. It follows `Input`.
    Simulate,
    /// Updates the entities again if a command has been issued since, so that a press shows on its own frame. It is in
    /// [`PostUpdate`]. Copy bodies into transforms after it.
    Present,
}

/// Runs whatever [`Session`] there is. An app has one such plugin, which it adds after Bevy's own.
#[derive(Debug)]
pub struct PrecastPlugin<G>(PhantomData<fn() -> G>);

impl<G> Default for PrecastPlugin<G> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<G: BevyGame> Plugin for PrecastPlugin<G> {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<TimePlugin>() {
            app.add_plugins(TimePlugin);
        }
        if !app.is_plugin_added::<StatesPlugin>() {
            app.add_plugins(StatesPlugin);
        }
        events::register(app);
        app.init_state::<SessionState>()
            .init_resource::<PlayerInput<G>>()
            .init_resource::<ActorEntities>()
            .configure_sets(PreUpdate, (PrecastSystems::Input, PrecastSystems::Simulate).chain().after(InputSystems))
            .add_systems(PreUpdate, (session::simulate::<G>, present::<G>).chain().in_set(PrecastSystems::Simulate))
            .add_systems(PostUpdate, present::<G>.in_set(PrecastSystems::Present))
            .add_systems(Last, session::close_on_exit::<G>);
    }
}

/// Brings the entities up to date, and then tells the game, so that an observer finds them as they are drawn.
fn present<G: BevyGame>(world: &mut World) {
    let mut news = events::News::default();
    let mut turnover = None;
    let state = world.try_resource_scope(|world, mut session: Mut<'_, Session<G>>| {
        let session = session.bypass_change_detection();
        if session.take_stale() {
            news = events::News::take(session);
            turnover = Some(mirror::refresh_all(world, session));
        }
        session.state()
    });
    if let Some(turnover) = turnover {
        turnover.apply(world);
    }
    if state.is_none() {
        mirror::despawn_all(world);
    }
    let state = state.unwrap_or_default();
    if *world.resource::<State<SessionState>>() != state {
        world.resource_mut::<NextState<SessionState>>().set(state);
    }
    news.announce(world);
}
