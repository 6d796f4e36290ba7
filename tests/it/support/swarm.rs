//! A game of many points, which the rules locate.

use precast::Position;
pub use precast::prelude::*;
pub use precast::testkit::{Link, Match, Tester};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mote {
    pub at: Position<64>,
    /// How far it moves along x on each tick.
    pub speed: f32,
    /// If it is not zero, it is scrambled on each tick. No update can make that small.
    pub noise: [u8; 8],
    /// The tick that it is at, if it has been stepped.
    pub clock: [u8; 4],
}

impl Mote {
    pub fn tick(&self) -> u64 {
        u32::from_le_bytes(self.clock).into()
    }
}

pub fn mote(at: [f32; 3], speed: f32) -> Spawn<Mote> {
    Spawn::new(Mote { at: Position::new(at), speed, ..Mote::default() })
}

pub fn noisy(x: f32, seed: u64) -> Spawn<Mote> {
    Spawn::new(Mote { at: Position::new([x, 0.0, 0.0]), noise: (seed + 1).to_le_bytes(), ..Mote::default() })
}

pub fn put(server: &mut Server<Swarm>, actor: ActorId, at: [f32; 3]) {
    server.edit(actor, |cx| Ok(std::mem::replace(&mut cx.body_mut().at, Position::new(at)))).unwrap();
}

#[derive(Clone, Copy)]
pub struct Swarm;

impl Game for Swarm {
    type Input = ();
    type Body = Mote;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let Mote { at, speed, noise, .. } = *cx.body();
        if speed != 0.0 || noise != [0; 8] {
            let [x, y, z] = at.get();
            let noise = u64::from_le_bytes(noise).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(31).to_le_bytes();
            let clock = (cx.tick().get() as u32 + 1).to_le_bytes();
            *cx.body_mut() = Mote { at: Position::new([x + speed, y, z]), speed, noise, clock };
        }
    }

    fn blend(&self, from: &Mote, to: &Mote, t: f32) -> Mote {
        Mote { at: from.at.blend(to.at, t), ..*to }
    }
}

pub fn swarm() -> RulesBuilder<Swarm> {
    let mut rules = Rules::<Swarm>::builder(TickRate::hz(60));
    rules.locate(4.0, |mote| mote.at.get());
    rules
}
