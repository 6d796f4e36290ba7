//! x

pub(crate) mod client;
pub(crate) mod mesh;
pub(crate) mod participant;
pub(crate) mod presentation;
