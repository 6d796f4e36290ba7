//! The game that the networked examples share. Client and server must build the same rules.

use precast::BuildError;
use precast::prelude::*;

#[derive(Debug)]
pub struct Wizards {
    pub health: AttributeId,
    pub zap: AbilityId<ActorId>,
}

impl Game for Wizards {
    type Input = ();
    type Body = ();
    type View<'v> = ();
}

pub fn rules() -> Result<Rules<Wizards>, BuildError> {
    let mut rules = Rules::builder(TickRate::hz(60));
    let health = rules.attribute("Health", Attribute::new(1000.0).min(0.0));
    let shock = rules.effect("Shock", EffectDef::instant().modify(health, Op::Add, -10.0));
    let zap = AbilityDef::instant(move |cx, target| {
        cx.apply(shock, target).is_applied().then_some(()).ok_or(Refusal::NoTarget)
    });
    let zap = rules.ability("Zap", zap.cooldown(Duration::from_millis(500)));
    rules.build(Wizards { health, zap })
}

/// Gives each new player an actor, and removes the actors of one who will not be back.
pub fn seat_players(server: &mut Server<Wizards>, event: &ServerEvent) {
    match *event {
        ServerEvent::Joined(player) => {
            server.spawn(Spawn::default().controlled_by(player).grant(server.rules().game().zap));
        }
        ServerEvent::Left(player) => {
            let owned: Vec<_> =
                server.actors().filter(|actor| actor.owner() == Some(player)).map(|actor| actor.id()).collect();
            owned.into_iter().for_each(|actor| server.despawn(actor));
        }
        _ => {}
    }
}
