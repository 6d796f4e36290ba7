//! The arena's rules, bots and server, which the desktop and the browser share.

#![allow(missing_docs, missing_debug_implementations, reason = "it is an example, and no one's dependency")]

pub mod bot;
pub mod cinema;
pub mod controls;
pub mod game;
pub mod gauges;
pub mod host;
pub mod kit;
pub mod props;
