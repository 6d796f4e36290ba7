//! The ready-made abilities, each predicted at 200 ms.

use precast::Impact;
use precast_abilities::{
    ChannelledHeal, ChargedShot, Combo, Damage, Dash, Projectile, Shield, Space, Sprint, cast, on_self, status,
};

use crate::support::*;

const EAST: [f32; 3] = [1.0, 0.0, 0.0];
const WALL: f32 = 50.0;

impl Space for Arena {
    fn position(&self, body: &Pawn) -> [f32; 3] {
        body.at
    }

    fn place(&self, body: &mut Pawn, position: [f32; 3]) {
        body.at = position;
    }

    fn clip(&self, _: [f32; 3], to: [f32; 3]) -> [f32; 3] {
        [to[0].min(WALL), to[1], to[2]]
    }
}

fn hit(rules: &mut Builder, a: Arena, amount: f32) -> EffectId {
    Damage::new(a.health).effect(rules, &format!("Hit{amount}"), EffectDef::instant(), amount)
}

/// A match with a player and one other actor.
fn duo(rules: Builder, a: Arena, player: Spawn<Pawn>, other: Spawn<Pawn>) -> (Match<Arena>, Tester, ActorId) {
    let (mut game, me) = solo(rules, a, player);
    let other = game.server_mut().spawn(other);
    game.settle();
    (game, me, other)
}

/// Settles the match, checks that it needed no correction, and reads the server's value.
#[track_caller]
fn finally(game: &mut Match<Arena>, me: Tester, actor: ActorId, attribute: AttributeId) -> f32 {
    game.settle();
    assert_eq!(game.corrections(me), 0);
    game.server().actor(actor).unwrap().get(attribute)
}

#[test]
fn a_dash_covers_its_distance_whatever_the_length_of_the_aim_spends_charges_and_stops_at_a_wall() {
    let (mut rules, a) = arena();
    let dash = Dash::new(30.0, ticks(10), 2, secs(9.0)).def(&mut rules);
    let dash = rules.ability("Dash", dash);
    let (mut game, me) = solo(rules, a, at(0.0).grant(dash));
    assert_eq!(game.client_mut(me).activate(dash, [0.0; 3]), Err(Refusal::BadArguments));
    for wanted in [30.0, WALL] {
        game.client_mut(me).activate(dash, [999.0, 0.0, 0.0]).unwrap();
        game.advance(me, 10);
        assert_eq!(game.predicted(me).body().at[0], wanted);
    }
    assert!(matches!(game.client_mut(me).activate(dash, EAST), Err(Refusal::Cooldown { .. })));
    game.settle();
    assert_eq!((game.actual(me).body().at[0], game.corrections(me)), (WALL, 0));
}

#[test]
fn a_sprint_drains_stamina_until_it_is_released_or_runs_out() {
    let (mut rules, a) = arena();
    let sprint = Sprint::new(a.speed, 2.0, a.mana, 100.0).def(&mut rules, "Sprint");
    let sprint = rules.ability("Sprint", sprint);
    let (mut game, me) = solo(rules, a, at(0.0).grant(sprint));
    game.press(me, sprint);
    game.advance(me, 13);
    assert_eq!((game.predicted(me).get(a.speed), game.predicted(me).get(a.mana)), (2.0, 70.0));
    game.client_mut(me).issue(Command::release(sprint)).unwrap();
    assert_eq!(game.predicted(me).get(a.speed), 1.0);
    game.press(me, sprint);
    game.advance(me, 60);
    let actor = game.actor(me);
    assert_eq!((finally(&mut game, me, actor, a.speed), game.actual(me).get(a.mana)), (1.0, 0.0));
}

#[test]
fn a_projectile_of_any_short_lifetime_has_one_launch_one_impact_and_leaves_nothing_behind() {
    for lifetime in 0..=20 {
        let (mut rules, a) = arena();
        let (enemy, launch, impact) = (rules.tag("Enemy"), rules.cue("Launch"), rules.cue::<Impact>("Impact"));
        let bolt = Projectile::new(hit(&mut rules, a, 10.0), enemy, 60.0, ticks(lifetime))
            .cues(launch, impact)
            .def(&mut rules, "Bolt");
        let bolt = rules.ability("Bolt", bolt);
        let (mut game, me, other) = duo(rules, a, at(0.0).grant(bolt), at(10.0).tag(enemy));
        let watcher = game.join(Link::ping(100), at(-5.0));
        game.client_mut(me).activate(bolt, EAST).unwrap();
        game.run(60);
        // It flies 1 a tick, and it and the hitbox are 0.5 in radius.
        assert_eq!(finally(&mut game, me, other, a.health), if lifetime >= 9 { 90.0 } else { 100.0 });
        for who in [me, watcher] {
            assert_eq!(
                [game.count(who, is_cue(launch)), game.count(who, is_cue(impact)), game.count(who, is_cancellation)],
                [1, 1, 0]
            );
            assert_eq!(game.client(who).actors().count(), 3);
        }
    }
}

#[test]
fn a_projectile_keeps_its_id_when_confirmed_and_vanishes_when_rejected() {
    for rejected in [false, true] {
        let (mut rules, a) = arena();
        let bolt = Projectile::new(hit(&mut rules, a, 1.0), a.hidden, 1.0, secs(9.0)).def(&mut rules, "Bolt");
        let bolt = rules.ability("Bolt", bolt.blocked_by(a.stunned));
        let (mut game, me) = solo(rules, a, at(0.0).grant(bolt));
        rejected.then(|| game.stun(me));
        game.client_mut(me).activate(bolt, EAST).unwrap();
        let id = game.client(me).actors().last().unwrap().id();
        game.settle();
        assert_eq!([game.server().actor(id).is_none(), game.client(me).actor(id).is_none()], [rejected; 2]);
        assert_eq!(
            (game.count(me, |it| *it == Event::Appeared(id)), game.count(me, |it| *it == Event::Despawned(id))),
            (1, rejected.into())
        );
    }
}

#[test]
fn a_charged_shot_grows_with_the_hold_and_is_aimed_at_release() {
    for (hold, wanted) in [(0, 90.0), (15, 80.0), (90, 70.0)] {
        let (mut rules, a) = arena();
        let (enemy, power) = (rules.tag("Enemy"), rules.amount("Power"));
        let arrow = Projectile::new(
            Damage::new(a.health).effect(&mut rules, "Arrow", EffectDef::instant(), power),
            enemy,
            60.0,
            secs(1.0),
        );
        let (bow, loose) = ChargedShot::new(arrow, power, 10.0..=30.0, ticks(30)).def(&mut rules, "Bow");
        let bow = rules.ability("Bow", bow);
        let (mut game, me, other) = duo(rules, a, at(0.0).grant(bow), at(-5.0).tag(enemy));
        game.press(me, bow);
        game.advance(me, hold);
        let bar = game.predicted(me).activation(bow).unwrap().progress();
        assert_eq!(bar.map(|bar| bar.fraction()), (hold < 30).then_some(hold as f32 / 30.0));
        game.client_mut(me).issue(Command::send(loose, [-1.0, 0.0, 0.0])).unwrap();
        game.run(10);
        assert_eq!(finally(&mut game, me, other, a.health), wanted);
    }
}

#[test]
fn a_combo_takes_follow_ups_only_inside_its_window() {
    let (mut rules, a) = arena();
    let [light, heavy] = [1.0, 10.0].map(|amount| hit(&mut rules, a, amount));
    let combo = Combo::new(2.0, ticks(20)).strike(light, ticks(5)).strike(heavy, ticks(5)).strike(heavy, ticks(5));
    let (combo, next) = combo.def(&mut rules, "Combo");
    let combo = rules.ability("Combo", combo);
    let (mut game, me, other) = duo(rules, a, at(0.0).grant(combo), at(1.0));
    let first = game.client_mut(me).activate(combo, other).unwrap();
    let follow_ups = [4, 1, 25].map(|pause| {
        game.advance(me, pause);
        game.client_mut(me).issue(Command::send(next, other)).map(PredictionKey::base)
    });
    assert_eq!(follow_ups, [Err(Refusal::NotWaiting), Ok(first.current()), Err(Refusal::NotWaiting)]);
    assert_eq!(finally(&mut game, me, other, a.health), 89.0);
}

#[test]
fn an_interrupted_heal_keeps_the_pulses_that_had_landed() {
    let (mut rules, a) = arena();
    let heal = ChannelledHeal::new(a.health, 5.0, 6, ticks(10), 3.0).def(&mut rules, "Heal");
    let (heal, stun) =
        (rules.ability("Heal", heal.interrupted_by(a.stunned)), rules.effect("Stun", status::stun(a.stunned, 0.5)));
    let stun = rules.ability("Stun", on_self(stun));
    let (mut game, me, other) = duo(rules, a, at(0.0).grant(heal).grant(stun), at(1.0));
    game.client_mut(me).activate(heal, other).unwrap();
    game.advance(me, 25);
    game.press(me, stun);
    game.run(60);
    assert_eq!((finally(&mut game, me, other, a.health), game.actual(me).has(a.stunned)), (110.0, false));
}

#[test]
fn a_shield_absorbs_damage_and_what_is_left_of_it_goes_at_its_end() {
    let (mut rules, a) = arena();
    let points = rules.attribute("Shield", Attribute::new(0.0));
    let (shield, hurt) = (Shield::new(points, 30.0, ticks(30)).def(&mut rules), Damage::new(a.health).shield(points));
    let hurt = hurt.effect(&mut rules, "Hurt", EffectDef::instant(), 20.0);
    let (shield, hurt) = (rules.ability("Shield", shield), rules.ability("Hurt", on_self(hurt)));
    let (mut game, me) = solo(rules, a, at(0.0).grant(shield).grant(hurt));
    let _keys = [shield, hurt].map(|ability| game.press(me, ability));
    assert_eq!(game.predicted(me).get(points), 10.0);
    game.advance(me, 30);
    assert_eq!((game.predicted(me).get(points), game.predicted(me).get(a.health)), (0.0, 100.0));
    let _keys = [shield, hurt, hurt].map(|ability| game.press(me, ability));
    let (actor, up) = (game.actor(me), game.predicted(me).activation(shield).is_some());
    assert_eq!((up, finally(&mut game, me, actor, a.health)), (false, 90.0));
}

#[test]
fn damage_over_time_feeds_lifesteal_and_credits_the_kill_once() {
    let (mut rules, a) = arena();
    let (share, killed) = (rules.attribute("Lifesteal", Attribute::new(0.0)), rules.event("Killed"));
    let poison = Damage::new(a.health).lifesteal(share).on_kill(killed).effect(
        &mut rules,
        "Poison",
        EffectDef::timed(1.0).every(0.1),
        4.0,
    );
    let (poison, thirst) = (cast(&mut rules, poison, 3.0), rules.effect("Thirst", status::lifesteal(share, 0.5, 5.0)));
    let bounty =
        rules.ability("Bounty", AbilityDef::instant(|_, _: ActorId| Ok(())).cost(a.mana, 1.0).triggered_by(killed));
    let poison = rules.ability("Poison", poison);
    let (mut game, me, other) =
        duo(rules, a, at(0.0).effect(thirst).grant(poison).grant(bounty), at(1.0).attribute(a.health, 30.0));
    game.client_mut(me).activate(poison, other).unwrap();
    game.run(90);
    assert_eq!(
        (finally(&mut game, me, other, a.health), game.actual(me).get(a.health), game.actual(me).get(a.mana)),
        (0.0, 115.0, 99.0)
    );
}

#[test]
fn only_the_strongest_slow_counts_a_cleanse_lifts_them_all_and_a_cast_has_a_range() {
    let (mut rules, a) = arena();
    let slowed = rules.tag("Slowed");
    let effects = [
        ("Mild", status::slow(a.speed, 0.75, slowed, 9.0)),
        ("Harsh", status::slow(a.speed, 0.5, slowed, 9.0)),
        ("Cleanse", status::cleanse(slowed)),
    ];
    let abilities @ [mild, harsh, cleanse] = effects.map(|(name, def)| {
        let effect = rules.effect(name, def);
        let def = cast(&mut rules, effect, 3.0);
        rules.ability(name, def)
    });
    let (mut game, me, other) = duo(rules, a, abilities.into_iter().fold(at(0.0), Spawn::grant), at(3.0));
    for (ability, wanted) in [(mild, 0.75), (harsh, 0.5), (mild, 0.5), (cleanse, 1.0)] {
        game.client_mut(me).activate(ability, other).unwrap();
        assert_eq!(finally(&mut game, me, other, a.speed), wanted);
    }
    game.set_input(me, -1.0);
    game.step();
    let refusal = game.client_mut(me).activate(mild, other).unwrap_err();
    assert_eq!(game.server().rules().explain(&refusal), "out of range");
}
