//! The arena: a floor, walls, and platforms with steps up to them.

use precast::rewind::{Hitbox, Pose, Scenery};

/// How far the floor reaches from the middle.
pub const REACH: f32 = 24.0;

/// A box that stands on the floor. Its middle and its half size are along x and z.
#[derive(Clone, Copy)]
struct Block {
    middle: [f32; 2],
    half: [f32; 2],
    height: f32,
}

/// One half of the arena. The other is its mirror image through the middle.
const BLOCKS: [Block; 8] = [
    // The outer walls.
    Block { middle: [REACH + 1.0, 0.0], half: [1.0, REACH + 2.0], height: 8.0 },
    Block { middle: [0.0, REACH + 1.0], half: [REACH + 2.0, 1.0], height: 8.0 },
    // Cover.
    Block { middle: [16.0, 0.0], half: [0.5, 5.0], height: 4.0 },
    Block { middle: [4.0, -6.0], half: [3.0, 0.5], height: 3.0 },
    Block { middle: [3.0, 2.0], half: [1.0, 1.0], height: 1.0 },
    // A platform, and its two steps.
    Block { middle: [8.0, 14.0], half: [3.0, 3.0], height: 2.1 },
    Block { middle: [8.0, 14.0], half: [4.5, 4.5], height: 1.4 },
    Block { middle: [8.0, 14.0], half: [6.0, 6.0], height: 0.7 },
];

fn blocks() -> impl Iterator<Item = Block> {
    BLOCKS.into_iter().flat_map(|block| [block, Block { middle: block.middle.map(|part| -part), ..block }])
}

/// The height of what there is to stand on.
pub fn ground(x: f32, z: f32) -> f32 {
    let is_under =
        |Block { middle, half, .. }: &Block| (x - middle[0]).abs() < half[0] && (z - middle[1]).abs() < half[1];
    blocks().filter(is_under).map(|block| block.height).fold(0.0, f32::max)
}

/// What stops shots, bolts and hooks.
pub fn scenery() -> Scenery {
    let floor = (Hitbox::cuboid([REACH, 1.0, REACH]), Pose::at([0.0, -1.0, 0.0]));
    let place = |Block { middle: [x, z], half, height }| {
        (Hitbox::cuboid([half[0], height / 2.0, half[1]]), Pose::at([x, height / 2.0, z]))
    };
    Scenery::new(blocks().map(place).chain([floor])).expect("each block has a volume")
}
