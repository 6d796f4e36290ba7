//! What a HUD shows of the player's fighter. All of it is read from the predicted state.

use precast::prelude::*;
use precast::{GrantRef, Progress};
use precast_abilities::Magazine;

use crate::game::{Arena, Body};
use crate::kit::{Kit, ROUNDS};

pub fn rounds_left(rifle: GrantRef<'_, Body>) -> u16 {
    ROUNDS - rifle.data::<Magazine>().unwrap_or_default().spent()
}

/// What the fighter is busy with, and the share of it that is done.
pub fn cast(kit: &Kit, me: ActorRef<'_, Body>) -> Option<(&'static str, f32)> {
    let reloading = me.activation(kit.rifle).and_then(|it| it.progress()).filter(|it| it.total().as_millis() > 500);
    let casts = [
        ("Drawing", me.activation(kit.bow).map(|bow| bow.progress().map_or(1.0, |it| it.fraction()))),
        ("Healing", me.activation(kit.heal).and_then(|heal| heal.progress()).map(|it| it.fraction())),
        ("Reloading", reloading.map(|it| it.fraction())),
    ];
    casts.into_iter().find_map(|(name, share)| Some((name, share?)))
}

/// Each buff and affliction that will run out.
pub fn timers<'a>(rules: &'a Rules<Arena>, me: ActorRef<'a, Body>) -> impl Iterator<Item = (&'a str, Progress)> {
    let effects = me.effects().filter_map(|effect| Some((rules.name(effect.spec().effect()), effect.progress()?)));
    let shield = me.activation(rules.game().kit.shield).and_then(|shield| shield.progress());
    effects.chain(shield.map(|progress| ("Shielded", progress)))
}
