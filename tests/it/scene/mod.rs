//! The whole scene: what is drawn where actors meet, and input and time.

mod events;
mod foresight;
mod input;
mod kill_cams;
pub mod line;
mod lives;
mod peers;
mod projectiles;
mod pushes;
mod smoothing;
mod time;
