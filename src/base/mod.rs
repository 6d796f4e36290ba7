//! What every other layer is made of: handles, time, bytes, space, and what a transport carries.

pub(crate) mod button;
pub(crate) mod codec;
pub(crate) mod id;
pub(crate) mod mark;
pub mod math;
pub(crate) mod net;
pub(crate) mod prefetch;
pub(crate) mod query;
pub(crate) mod queue;
pub(crate) mod recent;
pub(crate) mod rng;
pub(crate) mod space;
pub(crate) mod tick;
pub(crate) mod time_scale;
pub(crate) mod unwind;
