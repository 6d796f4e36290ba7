//! Drawing the fight, and the short-lived things that cues start.

use std::collections::BTreeMap;

use macroquad::prelude::*;
use precast::{ActorId, ActorRef, Client, CueInstance, Event, PlayerId, Scene, SceneSource};

use crate::paint::*;
use arena::game::{Arena, Body, RADIUS, SIZE, WALLS};
use arena::kit::{FROST_RADIUS, Kit};
use arena::props::PLATFORM;

enum Look {
    Tracer(Vec2),
    Ripple(f32),
    Number(String),
    Fizzle(String),
}

struct Spark {
    look: Look,
    at: Vec2,
    color: Color,
    born: f64,
    cue: Option<CueInstance>,
}

impl Spark {
    /// Returns whether it is still there.
    fn draw(&self) -> bool {
        let life = match self.look {
            Look::Tracer(_) => 0.12,
            Look::Ripple(_) => 0.45,
            Look::Number(_) => 0.7,
            Look::Fizzle(_) => 2.0,
        };
        let (age, at) = (((get_time() - self.born) / life) as f32, self.at);
        let color = self.color.with_alpha((1.0 - age * age * age).max(0.0));
        match &self.look {
            Look::Tracer(to) => line(at, *to, 1.5, color),
            Look::Ripple(radius) => ring(at, radius * SCALE * (0.5 + age.sqrt() / 2.0), 2.0, color),
            Look::Number(words) => centred(words, at + vec2(24.0, -14.0 - 26.0 * age), 16, color),
            Look::Fizzle(words) => {
                let ways = (0..10u8).map(|ray| Vec2::from_angle(f32::from(ray) * 0.628) * (24.0 + 30.0 * age.sqrt()));
                ways.for_each(|way| line(at + way, at + way * 1.2, 2.0, color));
                centred(words, at - vec2(0.0, 62.0 + 16.0 * age), 24, color);
            }
        }
        age < 1.0
    }
}

#[derive(Default)]
pub struct Picture {
    sparks: Vec<Spark>,
}

fn side(me: Option<PlayerId>, actor: ActorRef<'_, Body>) -> Color {
    if actor.owner() == me { MINE } else { FOE }
}

impl Picture {
    /// Draws one frame of a client, a mesh, a replay or a kill cam. A ring marks each of the `ghosts`.
    pub fn draw(
        &mut self,
        screen: &mut dyn SceneSource<Arena>,
        me: Option<PlayerId>,
        ghosts: &BTreeMap<ActorId, Body>,
    ) {
        while let Some(event) = screen.poll_scene_event() {
            self.hear(&screen.scene(), me, &event);
        }
        let scene = screen.scene();
        let kit = &scene.rules().game().kit;
        let viewpoint = scene.viewpoint();
        draw_level();
        // The platform has the lowest id, so it is drawn under the rest.
        for drawn in scene {
            let actor = drawn.state();
            let at = place(drawn.body().at);
            if actor.has(kit.platform) {
                draw_platform(at);
                continue;
            }
            let color = if actor.has(kit.ball) { AMBER } else { side(me, actor) };
            let radius = if actor.has(kit.fighter) || actor.has(kit.ball) { RADIUS * SCALE } else { 5.0 };
            if let Some(ghost) = ghosts.get(&actor.id()) {
                ring(place(ghost.at), radius, 1.5, color.with_alpha(0.5));
            }
            if viewpoint == Some(actor.id()) && actor.owner() != me {
                ring(at, radius + 16.0, 3.0, AMBER);
            }
            if actor.has(kit.fighter) {
                draw_fighter(kit, actor, drawn.body(), color);
            } else {
                disc(at, radius, color);
            }
        }
        self.sparks.retain(Spark::draw);
        ring(place(cursor()), 6.0, 1.5, FAINT);
    }

    fn hear(&mut self, scene: &Scene<'_, Arena>, me: Option<PlayerId>, event: &Event) -> Option<()> {
        let (kit, point) = (&scene.rules().game().kit, |[x, y, _]: [f32; 3]| place([x, y]));
        let cue = match event {
            Event::Cue(cue) => cue,
            Event::CueCancelled(instance) => {
                self.sparks.retain(|spark| spark.cue != Some(*instance));
                return None;
            }
            _ => return None,
        };
        let target = || Some(place(scene.actor(cue.target())?.body().at));
        let (look, at, color) = if let Some(end) = cue.payload(kit.shot) {
            (Look::Tracer(point(end)), target()?, side(me, scene.actor(cue.target())?.state()))
        } else if let Some(damage) = cue.payload(kit.hurt) {
            (Look::Number(format!("{damage:.0}")), target()?, AMBER)
        } else if let Some(centre) = cue.payload(kit.burst) {
            (Look::Ripple(FROST_RADIUS), point(centre), ICE)
        } else {
            (Look::Ripple(0.6), point(cue.payload(kit.impact)?.point), INK)
        };
        self.sparks.push(Spark {
            look,
            at,
            color,
            born: get_time() - cue.age().as_secs_f64(),
            cue: Some(cue.instance()),
        });
        Some(())
    }

    pub fn fizzle(&mut self, client: &Client<Arena>, words: String) {
        self.sparks.retain(|spark| !matches!(spark.look, Look::Fizzle(_)));
        let at = client.me().map_or(CANVAS / 2.0, |me| place(me.body().at));
        self.sparks.push(Spark { look: Look::Fizzle(words), at, color: BAD, born: get_time(), cue: None });
    }
}

fn draw_level() {
    let (corner, size) = (place([0.0; 2]), Vec2::from(SIZE) * SCALE);
    draw_rectangle(corner.x, corner.y, size.x, size.y, FLOOR);
    for (x, y) in (1..16u8).flat_map(|x| (1..7u8).map(move |y| (x, y))) {
        let dot = place([x, y].map(|step| 2.0 * f32::from(step)));
        draw_rectangle(dot.x - 1.0, dot.y - 1.0, 2.0, 2.0, WALL);
    }
    for [centre, half] in WALLS {
        let (corner, size) = (place(centre) - Vec2::from(half) * SCALE, 2.0 * Vec2::from(half) * SCALE);
        draw_rectangle(corner.x, corner.y, size.x, size.y, WALL);
    }
}

fn draw_platform(middle: Vec2) {
    let size = 2.0 * Vec2::from(PLATFORM) * SCALE;
    let corner = middle - size / 2.0;
    draw_rectangle(corner.x, corner.y, size.x, size.y, PANEL);
    draw_rectangle_lines(corner.x, corner.y, size.x, size.y, 3.0, ICE.with_alpha(0.6));
}

fn draw_fighter(kit: &Kit, actor: ActorRef<'_, Body>, body: &Body, color: Color) {
    let (at, radius) = (place(body.at), RADIUS * SCALE);
    if !actor.has(kit.alive) {
        return [vec2(9.0, 9.0), vec2(9.0, -9.0)]
            .into_iter()
            .for_each(|arm| line(at - arm, at + arm, 3.0, color.with_alpha(0.5)));
    }
    line(at, at + Vec2::from(body.heading()) * radius * 1.55, 6.0, color);
    disc(at, radius, color);
    disc(at, radius * 0.45, if actor.has(kit.slowed) { ICE } else { FLOOR });
    if actor.get(kit.barrier) > 0.0 {
        ring(at, radius + 5.0, 2.5, INK);
    }
    if actor.lasting_cues().any(|cue| cue == kit.healing) {
        ring(at, radius + 9.0 + 2.0 * (get_time() as f32 * 8.0).sin(), 2.0, GOOD);
    }
    if actor.has(kit.stunned) {
        let star = |number: u8| Vec2::from_angle(get_time() as f32 * 6.0 + f32::from(number) * 2.094) * (radius + 6.0);
        (0..3).for_each(|number| disc(at + star(number), 3.5, AMBER));
    }
    // Against the top wall it stays inside the floor, clear of the header.
    let top = (at.y - radius - 16.0).max(place([0.0; 2]).y);
    bar(Rect::new(at.x - 20.0, top, 40.0, 4.0), actor.get(kit.health) / 100.0, GOOD);
}
