//! Predicted abilities for multiplayer games.
//!
//! A player presses a button and the ability happens on that frame. The server confirms or rejects it,
//! and a rejection undoes just what the press caused.
//!
//! - Describe your game with [`Game`], and its tags, attributes, effects and abilities with [`Rules`].
//! - Write each ability once: as [`Steps`], in a [`Sheet`], or as an [`Ability`]. It runs on the server, in prediction and in replay.
//! - Run a [`Server`] and a [`Client`] for each player, over any [`transport`].
//!   With no server, each player runs a [`Mesh`].
//! - Test it at any latency with [`testkit`].
//!
//! [`reconcile`], [`prediction`], [`rewind`] and [`peer`] are the layers underneath, and each works alone.
//!
//! The serde form of a definition is for the rules' fingerprint. It may change in any release, and so may that
//! of a [`Spawn`] or a [`Grant`].

#![forbid(unsafe_code)]

mod base;
#[cfg(doctest)]
mod book;
mod gameplay;
mod host;
pub mod peer;
mod player;
pub mod prediction;
pub mod reconcile;
pub mod rewind;
mod stored;
pub mod testkit;
pub mod transport;
mod wire;

pub use base::button::Button;
pub use base::codec::{Data, Difference};
pub use base::id::{
    AbilityId, ActivationId, ActorId, AmountId, AttributeId, Audience, CaptureId, CooldownId, CueId, EffectHandle,
    EffectId, Erased, EventId, ExecutionId, GrantId, LastingCueId, PlayerId, ReasonId, TagId, TunableId,
};
pub use base::mark::DefinitionKind;
pub use base::math;
pub use base::net::{Disconnect, InputDelay, Message, MessageError};
pub use base::rng::Rng;
pub use base::space::{Angle, Direction, Position, Region};
pub use base::tick::{Moment, Tick, TickRate};
pub use base::time_scale::BadTimeScale;
pub use gameplay::ability::{
    AimKind, AimShape, Aimable, Command, Detail, Ending, Flow, Grant, Overlap, Prediction, Refusal, Signal, Step,
    Targeting, Waited, Wake,
};
pub use gameplay::actor::{ActivationRef, ActorRef, EffectRef, GrantRef, Progress, Timeline};
pub use gameplay::attribute::{Attribute, Keeps, Magnitude, Op};
pub use gameplay::cue::{Cue, CueInstance};
pub use gameplay::effect::{
    EffectDef, EffectSpec, Expiry, Impact, OnResume, Outcome, Refresh, Response, Stacking, Status, When,
};
pub use gameplay::filter::{Filter, Filtered};
pub use gameplay::lasting_cue::{CueSpec, CueStop, LastingCue};
pub use gameplay::stage::{HookId, Member, StageId};
pub use gameplay::steps::{FilterRef, Sequel};
pub use gameplay::tag::{TagQuery, TagRule};
pub use gameplay::team::{Relation, Team, TeamSight};
pub use gameplay::world::{
    Ability, AbilityDef, ActionCall, Argument, Branch, BuildError, Cx, Execution, Fault, Formula, Game, Local, Locals,
    Mistake, NameError, Named, Names, Param, Parameter, Params, Rules, RulesBuilder, Sheet, Spawn, StepAction, Steps,
    Then, Toward, Vantage, Viewer,
};
pub use host::listen::ListenServer;
pub use host::server::{AcceptError, ByteReport, ConnectionStats, ReloadError, Server, ServerConfig, ServerEvent};
pub use player::{
    Client, ClientBackend, ClientConfig, ClientStats, Event, LocalPlayer, Mesh, MeshBackend, MeshGame, Participant,
    Phase, Registrar, Scene, SceneActor, SceneSource,
};
pub use stored::{FileError, Migration, StoredType};
pub use wire::Seat;

pub mod prelude {
    //! What most gameplay code needs: `use precast::prelude::*`.

    pub use std::time::Duration;

    pub use crate::prediction::PredictionKey;
    pub use crate::{
        Ability, AbilityDef, AbilityId, ActorId, ActorRef, Attribute, AttributeId, Button, Client, ClientConfig,
        Command, CueId, Cx, EffectDef, EffectId, Ending, Event, EventId, Filter, Flow, Game, Grant, LastingCueId,
        Magnitude, Op, PlayerId, Refusal, Rules, RulesBuilder, Server, ServerConfig, ServerEvent, Spawn, Step, Steps,
        TagId, TagQuery, Targeting, Team, TickRate, TunableId, Waited, Wake,
    };
}

pub mod recording {
    //! Recording a match, and playing it again.
    //!
    //! A server or a peer takes a [`Recorder`], and [`Playback`] opens what it wrote. A recording holds each tick's input
    //! and now and then a full state, so playing it runs the game's code again. A kill cam is a [`Playback`] too, of the
    //! states that one player was sent.

    pub use crate::player::Playback;
    pub use crate::stored::recording::{MemoryFile, Mismatch, Recorder};
}
