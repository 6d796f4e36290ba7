//! A sheet as it was read from its file.

use serde::Deserialize;
use serde_json::Value;

/// Tags, attributes, tunables, cues, effects and the terms of abilities, from a file. Read one with any serde format that
/// describes itself, and give it to [`RulesBuilder::load`](crate::RulesBuilder::load).
///
/// Only the format's own syntax can fail here. Every other mistake is reported by [`RulesBuilder::build`](crate::RulesBuilder::build).
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Sheet(pub(super) Value);

impl Sheet {
    /// A JSON Schema, with which an editor completes and checks a sheet.
    pub const SCHEMA: &str = include_str!("../../../../definitions.schema.json");
}
