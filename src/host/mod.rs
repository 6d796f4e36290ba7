//! The machine that has the last word: a dedicated server, or one that a player hosts.

pub(crate) mod listen;
pub(crate) mod server;
