//! A game that uses every feature and every ready-made ability, scripts that play it at random, and an
//! observer that checks the promises from the outside. The property tests and the benchmarks share it.

mod acts;
mod archive;
mod facts;
mod field;
mod hardship;
mod heroics;
mod improvisation;
mod kit;
mod mistakes;
mod observer;
mod play;
mod probes;
mod props;
mod script;
mod search;
mod stage;
pub mod strain;
mod sums;
mod teamwork;

pub use field::{Body, Field, Stick};
pub use kit::{Kit, improvised, rules};
pub use observer::{Breach, Promise, Totals};
pub use play::{Play, Weather};
pub use script::{Mode, Script};
pub use search::Outcome;
