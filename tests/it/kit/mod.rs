//! What a hero's kit is made of: teams, aims, shots, effects with state, damage, tunables and lasting cues.

mod aims;
mod damage;
mod effects;
mod lasting_cues;
mod modes;
mod sheets;
mod shots;
mod teams;
mod tunables;
mod yard;
