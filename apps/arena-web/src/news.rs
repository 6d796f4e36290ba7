//! What has happened since the last picture: cues, keys and fizzles.

use std::collections::VecDeque;

use arena::controls::Button;
use arena::game::{Arena, Fizzles};
use arena::kit::FROST_RADIUS;
use precast::prelude::*;
use precast::{Cue, Participant, Scene, SceneSource};
use serde_json::{Value, json};

/// A hidden tab takes no pictures, and needs no more than this when it is shown again.
const KEPT: usize = 256;

#[derive(Default)]
pub struct News(VecDeque<Value>);

impl News {
    pub fn take(&mut self) -> Vec<Value> {
        self.0.drain(..).collect()
    }

    fn add(&mut self, at: Duration, mut item: Value) {
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        item["time"] = json!(at.as_secs_f64());
        self.0.push_back(item);
    }

    pub fn refuse(&mut self, now: Duration, why: String) {
        self.add(now, json!({ "kind": "refused", "text": why }));
    }

    /// Takes the cues of what is on the screen.
    pub fn see(&mut self, screen: &mut dyn SceneSource<Arena>, me: Option<PlayerId>, now: Duration) {
        while let Some(event) = screen.poll_scene_event() {
            match event {
                Event::Cue(cue) => {
                    let Some(mut spark) = spark(&screen.scene(), me, &cue) else { continue };
                    spark["id"] = json!(format!("{:?}", cue.instance()));
                    self.add(now.saturating_sub(cue.age()), spark);
                }
                Event::CueCancelled(instance) => {
                    self.add(now, json!({ "kind": "cancelled", "id": format!("{instance:?}") }))
                }
                _ => {}
            }
        }
    }

    pub fn hear(&mut self, player: &dyn Participant<Arena>, now: Duration, events: &[Event], fizzles: &Fizzles) {
        let rules = player.rules();
        for event in events {
            let item = match event {
                Event::Predicted { key, ability, .. } => {
                    json!({ "kind": "key", "id": key.to_string(), "name": ability.map(|it| rules.name(it)) })
                }
                Event::Verdict(verdict) => {
                    let why = verdict.rejection().map(|why| rules.explain(why));
                    json!({ "kind": "verdict", "id": verdict.key().to_string(), "rejection": why })
                }
                Event::Corrected { .. } => json!({ "kind": "corrected" }),
                _ => continue,
            };
            self.add(now, item);
        }
        for (ability, why) in fizzles {
            let slot = Button::ALL.iter().position(|button| button.ability(&rules.game().kit) == *ability);
            let text = format!("{} fizzled: {}", rules.name(*ability), rules.explain(why));
            self.add(
                now,
                json!({ "kind": "fizzle", "slot": slot, "text": text, "at": player.me().map(|me| me.body().at) }),
            );
        }
    }
}

fn spark(scene: &Scene<'_, Arena>, me: Option<PlayerId>, cue: &Cue) -> Option<Value> {
    let kit = &scene.rules().game().kit;
    let target = || scene.actor(cue.target());
    Some(if let Some(end) = cue.payload(kit.shot) {
        let shooter = target()?;
        json!({ "kind": "tracer", "at": shooter.body().at, "to": end, "mine": shooter.state().owner() == me })
    } else if let Some(damage) = cue.payload(kit.hurt) {
        json!({ "kind": "hurt", "at": target()?.body().at, "text": format!("{damage:.0}") })
    } else if let Some(centre) = cue.payload(kit.burst) {
        json!({ "kind": "frost", "at": centre, "radius": FROST_RADIUS })
    } else {
        json!({ "kind": "impact", "at": cue.payload(kit.impact)?.point })
    })
}
