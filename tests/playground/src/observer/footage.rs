//! What a recording or a kill cam shows when it is played. Nothing is late there, so a cart keeps its exact pace.

use std::collections::BTreeMap;

use precast::prelude::*;
use precast::recording::Playback;
use precast::{Participant, Rng, Tick};

use super::{Observer, Promise};
use crate::field::{Body, Field};
use crate::kit::Kit;
use crate::props::CART_STRIDE;
use crate::script::pick;

/// The most frames that are looked at.
const FRAMES: u32 = 300;
/// In ticks. A cart's place is an `f32` that grows with the match.
const ROUNDING: f32 = 0.05;

/// What one player has been told, as far as their kill cam may be judged by it.
#[derive(Default)]
pub(super) struct Footage {
    /// The newest place of each cart.
    carts: BTreeMap<ActorId, f32>,
    /// The last tick that came after a gap of half a second. Nothing is drawn moving for so long between two states.
    last_gap: Tick,
}

impl Footage {
    /// Whether a cart that is drawn at `x` has yet to get past such a gap.
    pub(super) fn is_in_gap(&self, x: f32) -> bool {
        x < self.last_gap.get() as f32 * CART_STRIDE
    }

    pub(super) fn note_cart(&mut self, cart: ActorRef<'_, Body>, rate: TickRate) {
        let x = cart.body()[0];
        // The way from its birth to its first state has one step more than ticks.
        if self.carts.insert(cart.id(), x).is_none_or(|before| (x - before) / CART_STRIDE > (rate.get() / 2) as f32) {
            self.last_gap = self.last_gap.max(Tick::new((x / CART_STRIDE) as u64));
        }
    }
}

/// What the footage is known to lack.
#[derive(Default)]
struct Excuses {
    /// Actors may come into view and leave it in mid-life.
    is_blinkered: bool,
    /// Up to this tick, a cart may wait and then hurry.
    is_uneven_until: Tick,
    /// Where each cart's states run out.
    ends: BTreeMap<ActorId, f32>,
}

impl Observer {
    pub(crate) fn watch_recording(&mut self, mut playback: Playback<Field>, kit: &Kit, rng: &mut Rng) {
        let (first, last) = playback.span();
        let start = first + rng.below(last.since(first) as u32 / 2 + 1).into();
        self.require_ok(playback.seek(start).map_err(|error| error.to_string()), Promise::Recorded);
        // The recording of a side that was overruled goes on with the other side's actors.
        let excuses = Excuses { is_blinkered: self.has_split, ..Excuses::default() };
        self.watch_playback("the recording", playback, &excuses, kit, rng);
    }

    /// Plays `bot`'s kill cam of `killer`, if it keeps one.
    pub(crate) fn watch_kill_cam(
        &mut self,
        bot: usize,
        player: &dyn Participant<Field>,
        killer: ActorId,
        kit: &Kit,
        rng: &mut Rng,
    ) {
        let behind = Duration::from_millis(pick(rng, &[0, 130, 400]));
        let Some(playback) = player.kill_cam(killer, behind).filter(|_| !self.has_split) else { return };
        let record = &self.players[bot];
        let excuses = Excuses {
            is_blinkered: record.is_blinkered || record.restarts > 0,
            is_uneven_until: record.footage.last_gap + player.rules().rate().ticks(behind),
            ends: record.footage.carts.clone(),
        };
        self.watch_playback(&format!("bot {bot}'s kill cam"), playback, &excuses, kit, rng);
    }

    fn watch_playback(
        &mut self,
        name: &str,
        mut playback: Playback<Field>,
        excuses: &Excuses,
        kit: &Kit,
        rng: &mut Rng,
    ) {
        let frame = TickRate::hz(pick(rng, &[30, 60, 144])).duration(1);
        let mut before: Option<BTreeMap<ActorId, Body>> = None;
        for count in 0..FRAMES {
            if count % 20 == 0 {
                playback.set_speed(pick(rng, &[0.25, 1.0, 1.0, 2.0, 8.0])).expect("it is in range");
            }
            let last_tick = playback.tick();
            self.require_ok(playback.update(frame * count).map_err(|error| error.to_string()), Promise::Recorded);
            let passed = frame.as_secs_f32() * playback.speed() * playback.rules().rate().get() as f32;
            // A peer's recording leaps over the ticks that it missed.
            before.take_if(|_| playback.tick().since(last_tick) as f32 > passed + 1.0);
            self.watch_playbacks_cues(name, &mut playback, excuses, kit);
            self.watch_teleports(|| name.to_owned(), playback.scene(), kit);

            let props = playback.scene().filter(|actor| kit.props.is_even(actor.state()));
            let props: Vec<_> = props.map(|it| (it.id(), *it.body(), it.state().has(kit.props.cart))).collect();
            if let Some(before) = &before {
                let is_even = last_tick > excuses.is_uneven_until && !excuses.is_blinkered;
                for &(id, [x, ..], is_cart) in &props {
                    let moved = before.get(&id).map(|last| (x - last[0]) / CART_STRIDE);
                    if let Some(moved) = moved.filter(|_| is_cart) {
                        let has_run_out = playback.is_over() || excuses.ends.get(&id).is_some_and(|end| x >= *end);
                        let least = if is_even && !has_run_out { passed } else { 0.0 };
                        let most = if is_even { passed } else { f32::MAX };
                        self.require((least - ROUNDING..=most + ROUNDING).contains(&moved), Promise::NoJumps, || {
                            format!(
                                "{name} moved a cart by {moved} ticks in a frame of {passed}, after tick {last_tick}"
                            )
                        });
                    }
                    let is_late = !is_cart && moved.is_none() && x > passed + 1.0 && !excuses.is_blinkered;
                    self.require(!is_late, Promise::WholeLives, || format!("{name} first drew a spark at {x}"));
                }
                for (_, [x, end, _]) in before.iter().filter(|(id, _)| props.iter().all(|prop| prop.0 != **id)) {
                    self.require(x == end || excuses.is_blinkered, Promise::WholeLives, || {
                        format!("{name} last drew a spark of {end} ticks at {x}")
                    });
                }
            }
            before = Some(props.into_iter().map(|(id, body, _)| (id, body)).collect());
            self.totals.playback_frames += 1;
            if playback.is_over() {
                break;
            }
        }
    }

    fn watch_playbacks_cues(&mut self, name: &str, playback: &mut Playback<Field>, excuses: &Excuses, kit: &Kit) {
        while let Some(event) = playback.poll_scene_event() {
            let Event::Cue(cue) = event else { continue };
            let body = playback.drawn(cue.target());
            let may_be_unseen = excuses.is_blinkered || self.server.has_ever_hidden(cue.target());
            self.require(body.is_some() || may_be_unseen, Promise::WholeLives, || {
                format!("{name} has {} with no actor to draw it on: {cue:?}", playback.rules().name(cue.id()))
            });
            if let Some([x, end, _]) = body.filter(|_| cue.id() == kit.props.fizzled) {
                self.require(x == end, Promise::WholeLives, || {
                    format!("in {name}, a spark of {end} ticks fizzled at {x}")
                });
            }
        }
    }
}
