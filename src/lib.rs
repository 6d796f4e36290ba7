//! Predicted abilities for multiplayer games.
//!
//! A player presses a button and the ability happens on that frame. The server confirms or rejects it,
//! and a rejection undoes just what the press caused.
//!
//! - Describe your game with [`Game`], and its tags, attributes, effects and abilities with [`Rules`].
//! - Write each [`Ability`] once, against [`Cx`]. It runs on the server, in prediction and in replay.
//! - Run a [`Server`] and a [`Client`] for each player, over any [`transport`].
//!   With no server, each player runs a [`Mesh`].
//! - Test it at any latency with [`testkit`].
//!
//! [`reconcile`], [`prediction`], [`rewind`] and [`peer`] are the layers underneath, and each works alone.
//!
//! The serde form of a definition is for the rules' fingerprint. It may change in any release, and so may that
//! of a [`Spawn`] or a [`Grant`].

#![forbid(unsafe_code)]

mod ability;
mod actor;
mod attribute;
#[cfg(doctest)]
mod book;
mod button;
mod client;
mod codec;
mod cue;
mod effect;
mod id;
mod listen;
mod mark;
pub mod math;
mod mesh;
mod net;
mod participant;
pub mod peer;
pub mod prediction;
pub mod prelude;
mod presentation;
mod protocol;
mod query;
mod queue;
pub mod reconcile;
pub mod recording;
pub mod rewind;
mod rng;
mod server;
mod sim;
mod space;
mod stored;
mod tag;
pub mod testkit;
mod tick;
pub mod transport;
mod unwind;
mod world;

pub use ability::{Command, Detail, Ending, Flow, Grant, Overlap, Prediction, Refusal, Signal, Step, Waited, Wake};
pub use actor::{ActivationRef, ActorRef, EffectRef, GrantRef, Progress, Timeline};
pub use attribute::{Attribute, Magnitude, Op};
pub use button::Button;
pub use client::{Client, ClientConfig, ClientStats, Phase};
pub use codec::{Data, Difference};
pub use cue::{Cue, CueInstance};
pub use effect::{EffectDef, EffectSpec, Expiry, Impact, OnResume, Outcome, Refresh, Stacking, Status};
pub use id::{
    AbilityId, ActivationId, ActorId, AmountId, AttributeId, Audience, CaptureId, CooldownId, CueId, EffectHandle,
    EffectId, Erased, EventId, ExecutionId, GrantId, LastingCueId, PlayerId, ReasonId, TagId,
};
pub use listen::ListenServer;
pub use mark::DefinitionKind;
pub use mesh::{Mesh, MeshGame};
pub use net::{Disconnect, InputDelay, Message, MessageError};
pub use participant::Participant;
pub use presentation::{Event, Registrar, SceneActor};
pub use protocol::Seat;
pub use rng::Rng;
pub use server::{
    AcceptError, BadTimeScale, ByteReport, ConnectionStats, ReloadError, Server, ServerConfig, ServerEvent,
};
pub use space::{Angle, Direction, Position, Region};
pub use stored::{FileError, Migration, StoredType};
pub use tag::TagQuery;
pub use tick::{Moment, Tick, TickRate};
pub use world::{
    Ability, AbilityDef, BuildError, Cx, Execution, Fault, Game, Mistake, Named, Names, Rules, RulesBuilder, Sheet,
    Spawn, Vantage, Viewer,
};
