//! Peer mode. Each scenario runs on the simulated link, and again over QUIC.

mod connections;
mod desyncs;
mod intents;
mod membership;
mod party;
mod rollbacks;
mod spectators;
mod tug;
mod windows;
