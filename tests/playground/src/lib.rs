//! A game that uses every feature and every ready-made ability, bots that play it at random, and an
//! observer that checks the promises from the outside. The property tests and the benchmarks share it.

mod field;
mod observer;
mod play;

pub use field::{Body, Field, Kit, Stick, rules};
pub use observer::{Breach, Promise};
pub use play::{Play, Weather};
