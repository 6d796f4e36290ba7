//! A whole match on virtual time, for testing abilities at any latency.
//!
//! ```
//! use precast::prelude::*;
//! use precast::testkit::{Link, Match};
//!
//! struct Duel;
//! impl Game for Duel {
//!     type Input = ();
//!     type Body = ();
//!     type View<'v> = ();
//! }
//!
//! let mut rules = Rules::<Duel>::builder(TickRate::hz(60));
//! let mana = rules.attribute("Mana", Attribute::new(100.0));
//! let zap = rules.ability("Zap", AbilityDef::instant(|_, ()| Ok(())).cost(mana, 30.0));
//!
//! let mut game = Match::new(rules.build(Duel)?);
//! let alice = game.join(Link::ping(200), Spawn::default().grant(zap));
//! let key = game.client_mut(alice).activate(zap, ())?;
//! assert_eq!(game.predicted(alice).get(mana), 70.0);
//! game.settle();
//! assert_eq!(game.outcome(alice, key), Some(Ok(())));
//! assert_eq!(game.actual(alice).get(mana), 70.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod frames;
mod harness;
mod inspect;
#[cfg(feature = "quic")]
mod loopback;
mod switchboard;

pub use frames::{FrameLog, ShownFrame};
pub use harness::{Match, Tester};
pub use switchboard::{Socket, Switchboard};

pub use crate::transport::Link;
