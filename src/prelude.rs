//! What most gameplay code needs: `use precast::prelude::*`.

pub use std::time::Duration;

pub use crate::prediction::PredictionKey;
pub use crate::{
    Ability, AbilityDef, AbilityId, ActorId, ActorRef, Attribute, AttributeId, Button, Client, ClientConfig, Command,
    CueId, Cx, EffectDef, EffectId, Ending, Event, EventId, Flow, Game, Grant, LastingCueId, Magnitude, Op, PlayerId,
    Refusal, Rules, RulesBuilder, Server, ServerConfig, ServerEvent, Spawn, Step, TagId, TagQuery, TickRate, Waited,
    Wake,
};
