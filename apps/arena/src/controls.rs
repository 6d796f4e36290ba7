//! Buttons, and the commands that pressing and releasing them give. People and bots share them.

use precast::prelude::*;
use precast::{Erased, Participant, math};
use precast_abilities::RifleAction;

use crate::game::{Arena, Body, flat};
use crate::kit::Kit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    Rifle,
    Bow,
    Dash,
    Stun,
    Shove,
    Frost,
    Shield,
    Heal,
    Sprint,
}

impl Button {
    pub const ALL: [Self; 9] = [
        Self::Rifle,
        Self::Bow,
        Self::Dash,
        Self::Stun,
        Self::Shove,
        Self::Frost,
        Self::Shield,
        Self::Heal,
        Self::Sprint,
    ];

    pub fn ability(self, kit: &Kit) -> AbilityId<Erased> {
        match self {
            Self::Rifle => kit.rifle.erase(),
            Self::Bow => kit.bow.erase(),
            Self::Dash => kit.dash.erase(),
            Self::Stun => kit.stun.erase(),
            Self::Shove => kit.shove.erase(),
            Self::Frost => kit.frost.erase(),
            Self::Shield => kit.shield.erase(),
            Self::Heal => kit.heal.erase(),
            Self::Sprint => kit.sprint.erase(),
        }
    }

    /// `cursor` is the point that the player aims at.
    pub fn press(self, client: &mut dyn Participant<Arena>, cursor: [f32; 2]) -> Result<(), Refusal> {
        let (kit, me) = (&client.rules().game().kit, client.me().ok_or(Refusal::NotControlled)?);
        let aim = flat(towards(me.body().at, cursor));
        let command = match self {
            Self::Rifle => Command::activate(kit.rifle, RifleAction::Fire(aim)),
            Self::Bow => Command::activate(kit.bow, ()),
            Self::Dash => Command::activate(kit.dash, aim),
            Self::Stun => Command::activate(kit.stun, nearest_foe(client, cursor).ok_or(Refusal::NoTarget)?.0),
            Self::Shove => Command::activate(kit.shove, nearest_foe(client, cursor).ok_or(Refusal::NoTarget)?.0),
            Self::Frost => Command::activate(kit.frost, flat(cursor)),
            Self::Shield => Command::activate(kit.shield, ()),
            Self::Heal => Command::activate(kit.heal, me.id()),
            Self::Sprint => Command::activate(kit.sprint, ()),
        };
        self.issue(client, command)
    }

    pub fn release(self, client: &mut dyn Participant<Arena>, cursor: [f32; 2]) -> Result<(), Refusal> {
        let (kit, me) = (&client.rules().game().kit, client.me().ok_or(Refusal::NotControlled)?);
        let command = match self {
            Self::Bow => Command::send(kit.loose, flat(towards(me.body().at, cursor))),
            // A release that is rejected is not worth a fizzle.
            _ => return client.issue(Command::release(self.ability(kit))).map(drop),
        };
        self.issue(client, command)
    }

    fn issue(self, client: &mut dyn Participant<Arena>, command: Command) -> Result<(), Refusal> {
        let (ability, key) = (self.ability(&client.rules().game().kit), client.issue(command)?);
        client.registrar().on_reject(key, move |fizzles, why| fizzles.push((ability, *why)));
        Ok(())
    }
}

/// The direction from one point to another.
pub fn towards(from: [f32; 2], to: [f32; 2]) -> [f32; 2] {
    let length = distance(from, to).max(1e-3);
    [0, 1].map(|axis| (to[axis] - from[axis]) / length)
}

pub fn distance(a: [f32; 2], b: [f32; 2]) -> f32 {
    math::hypot(a[0] - b[0], a[1] - b[1])
}

/// The living enemy that is drawn nearest to `point`.
pub fn nearest_foe(client: &dyn Participant<Arena>, point: [f32; 2]) -> Option<(ActorId, Body)> {
    let foes = client.actors().filter(|it| it.has(client.rules().game().kit.alive) && it.owner() != client.player());
    let drawn = foes.filter_map(|foe| Some((foe.id(), client.drawn(foe.id())?)));
    drawn.min_by(|a, b| distance(a.1.at, point).total_cmp(&distance(b.1.at, point)))
}
