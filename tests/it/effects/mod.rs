//! The arithmetic of effects. Each case runs on the server alone, and again predicted with no correction.

mod lab;
mod modifiers;
mod requirements;
mod timing;
