//! One fireball that is confirmed, and one that is rejected and undone because the caster was stunned first.

use clap::Parser;
use precast::prelude::*;
use support::{Flags, Hud, Story};

struct Arena;

impl Game for Arena {
    type Input = ();
    type Body = ();
    type View<'v> = Hud;
}

struct Fireball {
    burn: EffectId,
    windup: CueId,
}

impl Ability<Arena> for Fireball {
    type Args = ActorId;
    type State = ActorId;

    fn activate(&self, cx: &mut Cx<Arena>, target: ActorId) -> Result<Step<ActorId>, Refusal> {
        cx.commit()?;
        cx.cue(self.windup);
        cx.on_reject(|hud, why| hud.toast(why));
        Ok(Step::wait(target).after(Duration::from_millis(300)))
    }

    fn resume(&self, cx: &mut Cx<Arena>, target: ActorId, _: Wake) -> Result<Step<ActorId>, Refusal> {
        cx.apply(self.burn, target);
        Ok(Step::end())
    }
}

fn main() -> std::process::ExitCode {
    support::run(|| {
        let mut rules = Rules::builder(TickRate::hz(60));
        let health = rules.attribute("Health", Attribute::new(100.0).min(0.0));
        let mana = rules.attribute("Mana", Attribute::new(100.0).min(0.0));
        let stunned = rules.tag("State.Stunned");
        let burn = rules.effect("Burn", EffectDef::instant().modify(health, Op::Add, -25.0));
        let fireball = AbilityDef::new(Fireball { burn, windup: rules.cue("Windup") });
        let fireball =
            rules.ability("Fireball", fireball.cost(mana, 30.0).cooldown(Duration::from_secs(1)).blocked_by(stunned));

        let mut story = Story::new(&Flags::parse(), rules.build(Arena)?, Spawn::default().grant(fireball))?;
        let enemy = story.spawn(Spawn::default());

        story.press("Fireball", Command::activate(fireball, enemy));
        story.wait_until(|game, me| {
            game.client(me).stats().pending_keys == 0
                && game.client(me).check(Command::activate(fireball, enemy)).is_ok()
        });

        // The client has not heard of the stun yet, so it predicts the cast.
        story.meanwhile("STUNS the caster", |cx| cx.add_tag(cx.id(), stunned))?;
        story.press("Fireball", Command::activate(fireball, enemy));
        story.finish()
    })
}
