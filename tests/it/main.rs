//! The integration tests: one binary, a module for each topic. Each test's name is a sentence.

mod abilities;
mod actors;
mod clocks;
mod connections;
mod crowds;
mod cues;
mod diagnosis;
mod dishonest_clients;
mod effects;
mod interface;
mod keys;
mod mesh;
mod peers;
mod predicted_changes;
mod prediction;
mod project;
mod promises;
#[cfg(feature = "quic")]
mod quic;
mod ready_made;
mod recipes;
mod reconcile;
mod replication;
mod rewind;
mod rules;
mod scene;
mod secrets;
mod sessions;
mod shooting;
mod smooth_play;
mod space;
mod stored;
mod support;
mod transports;
