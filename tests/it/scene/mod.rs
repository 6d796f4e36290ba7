//! The whole scene: what is drawn where actors meet, and input and time.

mod foresight;
mod input;
pub mod line;
mod lives;
mod peers;
mod projectiles;
mod pushes;
mod time;
