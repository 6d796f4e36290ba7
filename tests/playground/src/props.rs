//! Actors whose motion is so plain that the observer knows where they must be drawn.

use precast::prelude::*;
use precast::{Rng, Tick};

use crate::field::{Body, Field};

/// How far a cart rolls on a tick. Its multiples are exact.
pub(crate) const CART_STRIDE: f32 = 0.125;
/// Props keep away from the fight.
const PROP_LANE: f32 = 500.0;
/// A hopper's y is always a whole number of these.
pub(crate) const RUNG: f32 = 64.0;
const RUNGS: f32 = 7.0;
/// How many ticks there are between the hops that a hopper makes by itself.
const HOP_EVERY: u64 = 37;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Props {
    pub(crate) prop: TagId,
    /// It rolls for ever, and its x is the tick times the stride.
    pub(crate) cart: TagId,
    /// A cart that teleports from rung to rung.
    pub(crate) hopper: TagId,
    /// A hopper with a hitbox. A player who kicks it draws it displaced, where they would foresee the other.
    pub(crate) solid_hopper: TagId,
    /// Its x counts its ticks, and it ends with a cue when that reaches its y.
    pub(crate) spark: TagId,
    /// It is no prop. It jitters for as many ticks as its y counts down, which makes updates large.
    pub(crate) mote: TagId,
    pub(crate) fizzled: CueId,
    pub(crate) foreseen: TagId,
    /// Spawns a spark of so many ticks, foreseen or not.
    pub(crate) strike: AbilityId<(u8, bool)>,
    /// Has each hopper hop.
    pub(crate) kick: AbilityId<()>,
}

impl Props {
    pub(crate) fn register(r: &mut RulesBuilder<Field>, stunned: TagId) -> Self {
        let [prop, cart, spark, foreseen] = ["Prop", "Prop.Cart", "Prop.Spark", "Foreseen"].map(|name| r.tag(name));
        let strike = AbilityDef::instant(move |cx: &mut Cx<Field>, (ticks, is_foreseen): (u8, bool)| {
            let spawn = Spawn::new([0.0, ticks.into(), PROP_LANE]).ownerless().tag(spark);
            cx.spawn(if is_foreseen { spawn.tag(foreseen) } else { spawn });
            Ok(())
        });
        let hopper = r.tag("Prop.Cart.Hopper");
        let kick = AbilityDef::instant(move |cx: &mut Cx<Field>, (): ()| {
            let hoppers: Vec<_> = cx.actors().filter(|actor| actor.has(hopper)).map(|actor| actor.id()).collect();
            for id in hoppers {
                cx.as_actor(id, |cx| Self::hop(cx, 2));
            }
            Ok(())
        });
        Self {
            prop,
            cart,
            hopper,
            solid_hopper: r.tag("Prop.Cart.Hopper.Solid"),
            spark,
            mote: r.tag("Mote"),
            fizzled: r.cue("Fizzled"),
            foreseen,
            strike: r.ability("Strike", strike),
            kick: r.ability("Kick", kick.blocked_by(stunned)),
        }
    }

    /// One that is always foreseen, one that is not at first, and a hopper of each kind.
    pub(crate) fn carts(&self, now: Tick) -> [Spawn<Body>; 4] {
        let cart = Spawn::new([now.get() as f32 * CART_STRIDE, 0.0, PROP_LANE]).tag(self.cart);
        [cart.clone().foreseen(), cart.clone(), cart.clone().tag(self.hopper), cart.tag(self.solid_hopper)]
    }

    /// Each cause of a hop has its own number of `rungs`, so that two histories with as many hops can still differ.
    pub(crate) fn hop(cx: &mut Cx<Field>, rungs: u8) {
        cx.body_mut()[1] = (cx.body()[1] + f32::from(rungs) * RUNG) % (RUNGS * RUNG);
        cx.mark_teleport();
    }

    /// Whether `actor` is a prop that keeps its pace. A hopper does not, since it is not blended on the tick of a hop.
    pub(crate) fn is_even(&self, actor: ActorRef<'_, Body>) -> bool {
        actor.has(self.prop) && !actor.has(self.hopper)
    }

    pub(crate) fn mote(&self, ticks: u64) -> Spawn<Body> {
        Spawn::new([0.0, ticks as f32, -PROP_LANE]).tag(self.mote)
    }

    pub(crate) fn jitter(cx: &mut Cx<Field>) {
        let left = cx.body()[1];
        if left > 0.0 {
            let mut rng = Rng::seeded(cx.id().get() << 32 | cx.tick().get());
            *cx.body_mut() = [rng.range(-99.0..99.0), left - 1.0, rng.range(-99.0..99.0) - PROP_LANE];
        }
    }

    pub(crate) fn step(&self, cx: &mut Cx<Field>) {
        if cx.me().has(self.hopper) && cx.tick().get().is_multiple_of(HOP_EVERY) {
            Self::hop(cx, 1);
        }
        if cx.me().has(self.cart) {
            cx.body_mut()[0] += CART_STRIDE;
            return;
        }
        cx.body_mut()[0] += 1.0;
        if cx.body()[0] >= cx.body()[1] {
            cx.cue(self.fizzled);
            cx.despawn(cx.id());
        }
    }
}
