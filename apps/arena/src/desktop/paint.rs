//! The palette, and a canvas of fixed size that fits any window.

use macroquad::prelude::*;

pub const CANVAS: Vec2 = vec2(1280.0, 720.0);
/// Pixels for each unit of the world, and where its corner is.
pub const SCALE: f32 = 39.0;
const CORNER: Vec2 = vec2(16.0, 44.0);

pub const BACK: Color = Color::from_hex(0x11151c);
pub const FLOOR: Color = Color::from_hex(0x1a202b);
pub const PANEL: Color = Color::from_hex(0x242c3a);
pub const WALL: Color = Color::from_hex(0x3b475c);
pub const FAINT: Color = Color::from_hex(0x8793a8);
pub const INK: Color = Color::from_hex(0xe8edf5);
pub const MINE: Color = Color::from_hex(0x4cc9f0);
pub const FOE: Color = Color::from_hex(0xf08a4b);
pub const GOOD: Color = Color::from_hex(0x5fd38d);
pub const BAD: Color = Color::from_hex(0xff5d6c);
pub const AMBER: Color = Color::from_hex(0xffd166);
pub const ICE: Color = Color::from_hex(0xa9c7ff);

fn camera() -> Camera2D {
    let window = vec2(screen_width(), screen_height());
    Camera2D { target: CANVAS / 2.0, zoom: 2.0 * (window / CANVAS).min_element() / window, ..Camera2D::default() }
}

pub fn begin() {
    clear_background(BACK);
    set_camera(&camera());
}

pub fn place(at: [f32; 2]) -> Vec2 {
    CORNER + Vec2::from(at) * SCALE
}

/// The point of the world under the mouse.
pub fn cursor() -> [f32; 2] {
    ((camera().screen_to_world(mouse_position().into()) - CORNER) / SCALE).into()
}

pub fn text(words: &str, at: Vec2, color: Color) -> f32 {
    draw_text(words, at.x.round(), at.y.round(), 16.0, color).width
}

pub fn centred(words: &str, at: Vec2, size: u16, color: Color) {
    let left = (at.x - measure_text(words, None, size, 1.0).width / 2.0).max(4.0);
    draw_text(words, left.round(), at.y.round(), size.into(), color);
}

pub fn bar(area: Rect, share: f32, color: Color) {
    draw_rectangle(area.x, area.y, area.w, area.h, PANEL);
    draw_rectangle(area.x, area.y, area.w * share.clamp(0.0, 1.0), area.h, color);
}

pub fn disc(at: Vec2, radius: f32, color: Color) {
    draw_poly(at.x, at.y, 40, radius, 0.0, color);
}

pub fn ring(at: Vec2, radius: f32, thickness: f32, color: Color) {
    draw_poly_lines(at.x, at.y, 40, radius, 0.0, thickness, color);
}

pub fn line(from: Vec2, to: Vec2, thickness: f32, color: Color) {
    draw_line(from.x, from.y, to.x, to.y, thickness, color);
}

/// The part of a disc that a clock's hand has yet to pass, `share` of the way round.
pub fn sweep(at: Vec2, radius: f32, share: f32, color: Color) {
    let rim = |step: u8| {
        let turn = share + (1.0 - share) * f32::from(step) / 40.0;
        at + Vec2::from_angle((turn - 0.25) * std::f32::consts::TAU) * radius
    };
    (0..40).for_each(|step| draw_triangle(at, rim(step), rim(step + 1), color));
}
