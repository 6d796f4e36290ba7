//! Players that the browser tests steer. The same code runs in a page and in a process, and takes the same JSON.

#![cfg(any(target_family = "wasm", feature = "native"))]
#![allow(missing_docs, missing_debug_implementations, reason = "only the tests use it")]

#[cfg(target_family = "wasm")]
pub mod book;
pub mod duel;
pub mod hashes;
#[cfg(target_family = "wasm")]
mod page;
pub mod puller;
#[allow(dead_code, reason = "the native tests plant more faults")]
#[path = "../../it/peers/tug.rs"]
mod tug;

use std::time::Duration;

use serde_json::Value;

pub trait Puppet {
    fn update(&mut self, now: Duration);

    /// Does as `order` says, and then tells all that the tests may ask.
    fn obey(&mut self, order: Value) -> Value;
}
