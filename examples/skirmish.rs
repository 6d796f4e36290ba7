//! The ready-made abilities, one after another, against a training dummy.

use clap::Parser;
use precast::prelude::*;
use precast_abilities::{
    ChannelledHeal, ChargedShot, Combo, Damage, Dash, Projectile, Shield, Sprint, cast, on_self, status,
};
use support::line::Line;
use support::{Flags, Story};

const EAST: [f32; 3] = [1.0, 0.0, 0.0];

fn main() -> std::process::ExitCode {
    support::run(|| {
        let (mut r, ms) = (Rules::builder(TickRate::hz(60)), Duration::from_millis);
        let [health, stamina, speed, shield, leech] =
            [("Health", 100.0), ("Stamina", 100.0), ("Speed", 10.0), ("Shield", 0.0), ("Leech", 0.0)]
                .map(|(name, initial)| r.attribute(name, Attribute::new(initial).min(0.0)));
        let [enemy, debuff, stunned, slowed, poisoned] =
            ["Enemy", "Debuff", "Debuff.Stunned", "Debuff.Slowed", "Debuff.Poisoned"].map(|name| r.tag(name));

        let (damage, power) = (Damage::new(health).shield(shield).lifesteal(leech), r.amount("Power"));
        let hit = damage.effect(&mut r, "Hit", EffectDef::instant(), 10.0);
        let arrow = damage.effect(&mut r, "Arrow", EffectDef::instant(), power);
        let poison = damage.effect(&mut r, "Poison", EffectDef::timed(ms(600)).every(ms(200)).grants(poisoned), 2.0);
        let stun = r.effect("Stun", status::stun(stunned, ms(500)));
        let slow = r.effect("Slow", status::slow(speed, 0.5, slowed, ms(5000)));
        let cleanse = r.effect("Cleanse", status::cleanse(debuff));
        let thirst = r.effect("Thirst", status::lifesteal(leech, 0.5, ms(1000)));

        let (bow, loose) = ChargedShot::new(Projectile::new(arrow, enemy, 20.0, ms(1000)), power, 5.0..=25.0, ms(600))
            .def(&mut r, "Bow");
        let (combo, follow_up) =
            Combo::new(3.0, ms(600)).strike(hit, ms(200)).strike(stun, ms(200)).def(&mut r, "Combo");
        let plain = [
            ("Sprint", Sprint::new(speed, 1.5, stamina, 30.0).def(&mut r, "Sprint")),
            ("Bow", bow),
            ("Shield", Shield::new(shield, 25.0, ms(800)).def(&mut r)),
            ("Thirst", on_self(thirst)),
        ];
        let aimed = [
            ("Dash", Dash::new(4.0, ms(150), 2, ms(3000)).def(&mut r)),
            ("Bolt", Projectile::new(hit, enemy, 20.0, ms(1000)).def(&mut r, "Bolt")),
        ];
        let targeted = [
            ("Combo", combo),
            ("Heal", ChannelledHeal::new(health, 5.0, 6, ms(250), 5.0).def(&mut r, "Heal").interrupted_by(stunned)),
            ("Poison", cast(&mut r, poison, 5.0)),
            ("Slow", cast(&mut r, slow, 5.0)),
            ("Cleanse", cast(&mut r, cleanse, 5.0)),
        ];
        let plain @ [sprint, bow, shield, thirst] = plain.map(|(name, def)| r.ability(name, def));
        let aimed @ [dash, bolt] = aimed.map(|(name, def)| r.ability(name, def));
        let targeted @ [combo, heal, poison, slow, cleanse] = targeted.map(|(name, def)| r.ability(name, def));
        let grants = plain.map(Grant::new).into_iter().chain(aimed.map(Grant::new)).chain(targeted.map(Grant::new));

        let mut story = Story::new(&Flags::parse(), r.build(Line)?, grants.fold(Spawn::new(0.0), Spawn::grant))?;
        let (dummy, me) = (story.spawn(Spawn::new(10.0).tag(enemy)), story.game.actor(story.me));
        let script = [
            ("Bolt", Command::activate(bolt, EAST), 800),
            ("Bow, and hold it", Command::activate(bow, ()), 300),
            ("Bow, loosed half drawn", Command::send(loose, EAST), 800),
            ("Combo, from too far", Command::activate(combo, dummy), 100),
            ("Sprint", Command::activate(sprint, ()), 250),
            ("Sprint, released", Command::release(sprint), 300),
            ("Dash", Command::activate(dash, EAST), 300),
            ("Dash, the second charge", Command::activate(dash, EAST), 300),
            ("Dash, with none left", Command::activate(dash, EAST), 100),
            ("Thirst", Command::activate(thirst, ()), 100),
            ("Combo", Command::activate(combo, dummy), 400),
            ("Combo, the follow-up", Command::send(follow_up, dummy), 800),
            ("Poison", Command::activate(poison, dummy), 800),
            ("Slow", Command::activate(slow, dummy), 300),
            ("Cleanse", Command::activate(cleanse, dummy), 300),
            ("Shield", Command::activate(shield, ()), 300),
            ("Heal", Command::activate(heal, me), 600),
        ];
        for (label, command, pause) in script {
            story.press(label, command);
            story.wait(ms(pause));
        }
        story.meanwhile("STUNS the healer", |cx| _ = cx.apply(stun, me))?;
        story.wait(ms(800));
        story.finish()
    })
}
