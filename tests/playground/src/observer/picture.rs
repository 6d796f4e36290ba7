//! What one player saw on the screen.

use std::collections::{BTreeMap, BTreeSet};

use precast::prelude::*;
use precast::{Participant, Tick, Timeline};

use super::{HORIZON, Observer, Promise};
use crate::field::{Body, Field};
use crate::kit::Kit;
use crate::props::CART_STRIDE;
use crate::stage::Stage;

/// How much faster than the match the book lets a drawing run: a clock that catches up, and an actor that was late.
const CATCH_UP: f32 = 4.5;
/// The 4 s of the match's time for which a server keeps a cue, less what it takes to learn of a loss and send it again.
const CUES_OUTLAST: Duration = Duration::from_secs(3);
/// Below the first share of its speed a cart stands still, and above the second it is under way.
const STILL: f32 = 0.01;
const MOVING: f32 = 0.4;
/// In seconds. A frame as long as this says nothing of smoothness, and a peer may let its time go by.
const HITCH: f32 = 0.25;
/// The defaults, in seconds.
const SWITCHING: f32 = 0.3;
const SMOOTHING: f32 = 0.15;

struct Sighting {
    x: f32,
    timeline: Timeline,
    /// When it came onto that timeline, and the drawn tick then.
    since: (Duration, u64),
    /// How fast it moved on the frame before and on this one, as shares of the match's speed, where that says anything.
    paces: [Option<f32>; 2],
    /// It had gone out of view, and was drawn once more as it was.
    has_gone: bool,
}

#[derive(Default)]
pub(super) struct Picture {
    /// The props on the last frame, and when that was.
    props: BTreeMap<ActorId, Sighting>,
    at: Duration,
    confirmed: Tick,
    /// The most ticks that there have been between the drawn past and the present, or in one frame.
    widest: u64,
    /// The ticks on which the prediction has paused.
    pauses: BTreeSet<Tick>,
}

impl Observer {
    /// Notes that `bot`'s link is out for `length`. With the round trip, a long outage passes the horizon.
    pub(crate) fn note_outage(&mut self, bot: usize, length: Duration) {
        if length > HORIZON * 2 / 3 {
            self.players[bot].cut_off_until = self.players[bot].cut_off_until.max(self.now + length + HORIZON);
        }
    }
    /// Notes that a machine has heard nothing for `length`. Past their grace, which is as long as the horizon, peers part.
    pub(crate) fn note_silence(&mut self, length: Duration) {
        if length > HORIZON {
            self.excuse_split();
        }
    }

    /// Checks that each cue among `events` has its actor on the screen.
    pub(crate) fn watch_cues(&mut self, bot: usize, player: &dyn Participant<Field>, events: &[Event], kit: &Kit) {
        for event in events {
            let Event::Cue(cue) = event else { continue };
            if events.contains(&Event::CueCancelled(cue.instance())) {
                continue;
            }
            let actor = player.scene().actor(cue.target());
            // One that goes out of sight before an update has carried it is never sent.
            let may_be_unseen = self.players[bot].is_blinkered || self.server.has_ever_hidden(cue.target());
            self.require(actor.is_some() || may_be_unseen || self.has_split, Promise::WholeLives, || {
                format!("bot {bot} has {} with no actor to draw it on: {cue:?}", player.rules().name(cue.id()))
            });
            if let Some(spark) = actor.filter(|it| cue.id() == kit.props.fizzled && it.timeline() == Timeline::Watched)
            {
                let [x, end, _] = *spark.body();
                // The player's own spark, if it comes into view only in mid-life, is on its way from where it was predicted.
                let record = &self.players[bot];
                let may_be_blending = record.is_blinkered && Some(spark.state().instigator()) == record.fighter;
                self.require((x - end).abs() < 0.01 || may_be_blending, Promise::WholeLives, || {
                    format!("a spark of {end} ticks fizzled at {x}")
                });
            }
        }
    }

    pub(crate) fn watch_picture(&mut self, bot: usize, stage: &Stage, events: &[Event], kit: &Kit) {
        let player = stage.player(bot);
        self.watch_cues(bot, player, events, kit);
        self.watch_teleports(|| format!("bot {bot}"), player.scene(), kit);
        let record = &mut self.players[bot];
        let before = std::mem::take(&mut record.picture);
        let drawn_tick = stage.client(bot).map_or(player.tick(), |client| client.drawn_moment().tick());
        // Losses alone can make an outage, when they hold up a reliable update.
        let confirmed = player.confirmed_tick();
        let missed = if before.confirmed > Tick::ZERO { confirmed.since(before.confirmed) } else { 0 };
        let missed = player.rules().rate().duration(missed);
        if missed > HORIZON {
            record.cut_off_until = record.cut_off_until.max(self.now);
        }
        if missed > CUES_OUTLAST {
            record.troubled = self.now;
        }
        let is_troubled = !player.is_playing()
            || self.now < record.troubled.max(record.cut_off_until) + Duration::from_secs(1)
            || self.has_split;
        let sees_births = !record.is_blinkered && record.restarts == 0;

        let seconds = (self.now - before.at).as_secs_f32();
        let ticks = seconds * player.rules().rate().get() as f32 * self.fastest;
        let widest = before.widest.max(player.tick().since(drawn_tick)).max(ticks as u64);
        // A change of timeline, and the fading of a clock's jump, each cover at most the widest gap.
        let blended = widest as f32 * seconds * (3.0 * self.fastest / SWITCHING + 1.0 / SMOOTHING);
        let most_ticks = CATCH_UP * ticks + blended + 1.0;

        let scale = stage.client(bot).map_or(1.0, Client::time_scale);
        let stride = seconds * player.rules().rate().get() as f32 * scale * CART_STRIDE;

        // A host waits for its own server if that is overloaded, and a client for its inputs to get through.
        let may_stall = match stage.client(bot) {
            Some(_) if stage.is_host(bot) => stage.tick_cost > 0.0,
            Some(client) => client.tick() <= confirmed,
            None => false,
        };
        let carts = player.actors().filter(|it| it.has(kit.props.cart) && kit.props.is_even(*it));
        for cart in carts.filter_map(|it| player.confirmed(it.id())) {
            self.players[bot].footage.note_cart(cart, player.rules().rate());
        }

        let mut pauses = before.pauses;
        if scale == 0.0 {
            pauses.insert(player.tick());
        }
        let mut picture = Picture { props: BTreeMap::new(), at: self.now, confirmed, widest, pauses };
        let mut settled = Vec::new();
        for prop in player.scene().filter(|actor| kit.props.is_even(actor.state())) {
            let x = prop.body()[0];
            let timeline = prop.timeline();
            let last = before.props.get(&prop.id());
            let since =
                last.filter(|last| last.timeline == timeline).map_or((self.now, drawn_tick.get()), |last| last.since);
            // A watched cart waits for an update, and stands through the start of a long gap. One that has gone is drawn
            // once more as it was.
            let newest = player.actor(prop.id()).map(|it| it.body()[0]);
            let is_starved =
                |newest| x >= newest || drawn_tick >= before.confirmed || self.players[bot].footage.is_in_gap(x);
            let was_watched =
                timeline == Timeline::Watched || last.is_some_and(|last| last.timeline == Timeline::Watched);
            // With an input delay the scene comes to a pause later, when the prediction may have left it.
            let is_paused =
                picture.pauses.iter().any(|pause| (0.0..=1.0).contains(&(pause.get() as f32 - x / CART_STRIDE)));
            let may_wait = may_stall || is_paused || newest.is_none_or(|newest| was_watched && is_starved(newest));
            // One that is back on the next frame appears anew, so the way from its last picture is no pace.
            let pace = last
                .filter(|last| !last.has_gone)
                .filter(|_| stride > 0.0 && seconds < HITCH && !is_troubled && !may_wait)
                .map(|last| (x - last.x) / stride);
            let [earlier_pace, last_pace] = last.map_or([None; 2], |last| last.paces);
            picture.props.insert(
                prop.id(),
                Sighting { x, timeline, since, paces: [last_pace, pace], has_gone: newest.is_none() },
            );
            if prop.state().has(kit.props.cart) {
                // One that the budget holds back is further behind than the drawn past.
                picture.widest = picture.widest.max(player.tick().get().saturating_sub((x / CART_STRIDE) as u64));
            }
            if is_troubled {
                continue;
            }
            if prop.state().has(kit.props.spark) {
                let is_late =
                    sees_births && last.is_none() && timeline == Timeline::Watched && x > CATCH_UP * ticks + 1.0;
                self.require(!is_late, Promise::WholeLives, || format!("bot {bot} first drew a spark at {x}"));
                continue;
            }
            let moved = last.map_or(0.0, |last| (x - last.x) / CART_STRIDE);
            self.require(moved.abs() <= most_ticks, Promise::NoJumps, || {
                format!("bot {bot} drew a cart {moved} ticks further on, in a frame of {ticks}")
            });
            if let [Some(earlier), Some(middle), Some(latest)] = [earlier_pace, last_pace, pace] {
                let has_stumbled = middle.abs() < STILL && earlier.min(latest) > MOVING;
                self.require(!has_stumbled, Promise::NoJumps, || {
                    format!(
                        "bot {bot} drew a {timeline:?} cart still for a frame, between paces of {earlier} and {latest}"
                    )
                });
            }
            // One that has just gone out of view is drawn once more, and is no longer predicted.
            if let Some(predicted) = player.actor(prop.id()).filter(|_| timeline != Timeline::Watched) {
                self.watch_predicted_cart(player.tick(), predicted);
                let drawn_seconds = drawn_tick.get().saturating_sub(since.1) as f32 * player.rules().rate().dt();
                if drawn_seconds > 2.0 * SWITCHING && (self.now - since.0).as_secs_f32() > 8.0 * SMOOTHING {
                    settled.push(x);
                }
            }
        }
        let apart = settled.windows(2).any(|pair| (pair[0] - pair[1]).abs() > CART_STRIDE / 2.0);
        self.require(!apart, Promise::Together, || format!("bot {bot} drew two predicted carts at {settled:?}"));
        self.players[bot].picture = picture;
    }

    fn watch_predicted_cart(&mut self, tick: Tick, cart: ActorRef<'_, Body>) {
        let its_tick = cart.body()[0] / CART_STRIDE;
        self.require(its_tick == tick.get() as f32, Promise::Together, || {
            format!("on tick {tick}, a cart is predicted as on tick {its_tick}")
        });
    }
}
