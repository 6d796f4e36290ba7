//! A game whose bodies are points on a line, for the examples of the ready-made abilities.

use precast::prelude::*;
use precast_abilities::Space;

pub struct Line;

impl Game for Line {
    type Input = ();
    type Body = f32;
    type View<'v> = super::Hud;
}

impl Space for Line {
    fn position(&self, x: &f32) -> [f32; 3] {
        [*x, 0.0, 0.0]
    }

    fn place(&self, x: &mut f32, position: [f32; 3]) {
        *x = position[0];
    }
}
