//! Effects add up, and are given back, as a player would count them.

use precast::{Audience, Expiry, Migration, Refresh, Stacking};
use precast_abilities::{ChannelledHeal, Damage, Favour, Projectile, Shield, status};

use super::field::*;

/// Holds an effect on its target until it is cancelled.
pub struct Aura(pub EffectId);

impl Ability<Field> for Aura {
    type Args = ActorId;
    type State = ();

    fn activate(&self, cx: &mut Cx<Field>, target: ActorId) -> Result<Step, Refusal> {
        cx.hold(self.0, target);
        Ok(Step::wait(()))
    }
}

fn shields(audience: Audience) -> (Builder, Field, AttributeId, [AbilityId; 2], EffectId) {
    let (mut rules, field) = field();
    let points = rules.attribute("Shield", Attribute::new(0.0).min(0.0).audience(audience));
    let blow = Damage::new(field.health).shield(points).effect(&mut rules, "Blow", EffectDef::instant(), 30.0);
    let casts = ["A", "B"].map(|name| {
        let def = Shield::new(points, 50.0, secs(2.0)).def(&mut rules);
        rules.ability(name, def)
    });
    (rules, field, points, casts, blow)
}

#[test]
fn each_shield_takes_back_only_its_own_points_and_the_oldest_is_used_first() {
    let (rules, field, points, [a, b], blow) = shields(Audience::Everyone);
    let mut game = start(rules, &field);
    let me = game.add(at([0.0; 3]).grant(a).grant(b));
    game.meddle(me, |cx| cx.activate(a, ())).unwrap();
    game.meddle(me, |cx| cx.apply(blow, me));
    game.run(60);
    game.meddle(me, |cx| cx.activate(b, ())).unwrap();
    let later = |game: &mut Match<Field>, frames| {
        game.run(frames);
        (game.real(me).get(points), game.real(me).activations().count())
    };
    assert_eq!([0, 70, 60].map(|frames| later(&mut game, frames)), [(70.0, 2), (50.0, 1), (0.0, 0)]);

    game.meddle(me, |cx| cx.add_base(me, points, 5.0));
    game.meddle(me, |cx| cx.activate(a, ())).unwrap();
    game.run(60);
    game.meddle(me, |cx| cx.activate(b, ())).unwrap();
    game.meddle(me, |cx| [(); 2].map(|()| cx.apply(blow, me)));
    assert_eq!([0, 115, 10].map(|frames| later(&mut game, frames)), [(45.0, 1), (45.0, 1), (5.0, 0)]);
    assert_eq!(game.lost(me), 0.0);
}

#[test]
fn the_points_of_a_shield_are_told_only_to_the_audience_of_its_attribute() {
    let (rules, field, _, [a, _], _) = shields(Audience::Owner);
    let mut game = start(rules, &field);
    let [me, other] = [(); 2].map(|()| game.enter(at([0.0; 3]).grant(a)));
    game.client_mut(me).activate(a, ()).unwrap();
    game.settle();
    let amounts = [me, other].map(|who| {
        let effect = game.client(who).confirmed(game.actor(me)).unwrap().effects().next().unwrap();
        game.server().rules().all().find_map(|amount| effect.spec().amount(amount))
    });
    assert_eq!(amounts, [Some(50.0), None]);
}

#[test]
fn the_strongest_of_a_group_is_the_one_that_changes_the_value_most() {
    let (mut rules, field) = field();
    let (speed, slowed) = (rules.attribute("Speed", Attribute::new(100.0)), rules.tag("Slowed"));
    let harsh = rules.effect("Harsh", status::slow(speed, 0.25, slowed, 9.0));
    let chill = rules.effect("Chill", status::slow(speed, 0.8, slowed, 9.0).stacking(Stacking::by_target(9)));
    let [root, crawl] = [("Root", 0.0), ("Crawl", 10.0)]
        .map(|(name, to)| rules.effect(name, EffectDef::infinite().modify_strongest(slowed, speed, Op::Override, to)));
    let mut game = start(rules, &field);
    let me = game.add(at([0.0; 3]).effect(harsh));
    let speeds = [chill, chill, chill, chill, chill, chill, chill, root, crawl].map(|effect| {
        game.meddle(me, |cx| cx.apply(effect, me));
        game.real(me).get(speed).round()
    });
    assert_eq!(speeds, [25.0, 25.0, 25.0, 25.0, 25.0, 25.0, 21.0, 0.0, 0.0]);
}

#[test]
fn a_client_predicts_the_servers_sum_of_hidden_and_visible_modifiers_in_any_order() {
    let (mut rules, field) = field();
    let (speed, slowed) = (rules.attribute("Speed", Attribute::new(100.0)), rules.tag("Slowed"));
    let slow = |factor| EffectDef::infinite().modify_strongest(slowed, speed, Op::Compound, factor);
    let set = |value| EffectDef::infinite().modify(speed, Op::Override, value);
    let [mild, harsh, fix] = [("Mild", slow(0.75)), ("Harsh", slow(0.25)), ("Fix", set(10.0))].map(|(name, def)| {
        let effect = rules.effect(name, def);
        let cast = AbilityDef::instant(move |cx: &mut Cx<Field>, ()| {
            cx.apply(effect, cx.id());
            Ok(())
        });
        rules.ability(name, cast)
    });
    let [curse, pin] = [("Curse", slow(0.5)), ("Pin", set(20.0))]
        .map(|(name, def)| rules.effect(name, def.audience(Audience::Server)));
    let mut game = start(rules, &field);
    let me = game.enter(at([0.0; 3]).effect(curse).grant(mild).grant(harsh).grant(fix));
    let cast = |game: &mut Match<Field>, ability| {
        game.client_mut(me).activate(ability, ()).unwrap();
        let predicted = game.predicted(me).get(speed);
        game.settle();
        [predicted, game.actual(me).get(speed)]
    };
    assert_eq!([mild, harsh, fix].map(|ability| cast(&mut game, ability)), [[50.0; 2], [25.0; 2], [10.0; 2]]);
    assert_eq!(game.client(me).stats().corrections, 0);

    // The newest override wins, and here it is the hidden one.
    game.meddle(game.actor(me), |cx| cx.apply(pin, cx.id()));
    game.settle();
    let corrections = game.client(me).stats().corrections;
    assert_eq!([mild, fix].map(|ability| cast(&mut game, ability)), [[20.0; 2], [10.0; 2]]);
    assert_eq!(game.client(me).stats().corrections, corrections);
}

#[test]
fn a_capture_that_an_effect_lacks_is_the_first_fault_that_it_causes() {
    let (mut rules, field) = field();
    let (power, health) = (rules.capture("Power"), field.health);
    let strike = rules.execution("Strike", move |cx: &mut Cx<Field>, execution| {
        let damage = execution.evaluate(cx, power);
        cx.add_base(cx.id(), health, -damage);
    });
    let blow = rules.effect("Blow", EffectDef::instant().execute(strike));
    let mut game = start(rules, &field);
    let me = game.add(at([0.0; 3]));
    game.meddle(me, |cx| cx.apply(blow, me));
    game.step();
    let faults = game.faults();
    assert!(matches!(faults[0], precast::Fault::MissingCapture { .. }), "{faults:?}");
    assert_eq!(game.lost(me), 0.0);
}

#[test]
fn a_limit_applies_when_a_change_is_whole() {
    let (mut rules, field) = field();
    let most = rules.attribute("Most", Attribute::new(100.0));
    let life = rules.attribute("Life", Attribute::new(100.0).min(0.0).max(most));
    let hale = rules.tag("Hale");
    let buff = rules.effect("Buff", EffectDef::infinite().modify(most, Op::Add, 50.0).tagged(hale).removes(hale));
    let grow = rules.effect("Grow", EffectDef::instant().modify(life, Op::Add, 20.0).modify(most, Op::Add, 20.0));
    let stance = rules.ability("Stance", AbilityDef::new(Aura(buff)).overlap(precast::Overlap::Restart));
    let mut game = start(rules, &field);
    let me = game.add(at([0.0; 3]).attribute(life, 150.0).effect(buff).grant(stance));
    let mut after = |change: &dyn Fn(&mut Cx<Field>)| {
        game.meddle(me, |cx| change(cx));
        game.real(me).get(life)
    };
    let strip = |cx: &mut Cx<Field>| _ = cx.remove_effects(me, &hale.into());
    assert_eq!(after(&|_| {}), 150.0, "a spawn");
    assert_eq!(after(&|cx| _ = cx.apply(buff, me)), 150.0, "a buff that removes its like");
    assert_eq!(after(&|cx| _ = (strip(cx), cx.activate(stance, me))), 150.0, "two calls");
    assert_eq!(after(&|cx| cx.activate(stance, me).unwrap()), 150.0, "a restart");
    assert_eq!(after(&|cx| _ = cx.apply(grow, me)), 170.0, "two modifiers");
    assert_eq!(after(&strip), 120.0, "a limit that stays lower");
    let undone = |cx: &mut Cx<Field>| {
        let _undone = cx.window(|cx| {
            cx.add_base(me, life, 40.0);
            Err::<(), _>(Refusal::NoTarget)
        });
        cx.apply(buff, me);
    };
    assert_eq!(after(&undone), 120.0, "neither an earlier change nor an undone one counts");
    let revive = |cx: &mut Cx<Field>| _ = (cx.add_base(me, life, -500.0), cx.add_base(me, life, 30.0), strip(cx));
    assert_eq!(after(&revive), 30.0, "overkill is not owed");
}

#[test]
fn a_refresh_never_shortens_an_effect_unless_the_game_asks() {
    for (refresh, second, ticks_stunned) in [(None, 0.5, 240), (None, 4.0, 259), (Some(Refresh::Restart), 0.5, 49)] {
        let (mut rules, field) = field();
        let (stunned, seconds) = (rules.tag("Stunned"), rules.amount("Seconds"));
        let stun = status::stun(stunned, seconds);
        let stun = refresh.into_iter().fold(stun, |stun, it| stun.stacking(Stacking::by_target(1).refresh(it)));
        let stun = rules.effect("Stun", stun);
        let mut game = start(rules, &field);
        let me = game.add(at([0.0; 3]));
        game.step();
        let began = game.server().tick();
        game.meddle(me, |cx| cx.apply_spec(cx.spec(stun).with_amount(seconds, 4.0), me));
        game.run(19);
        game.meddle(me, |cx| cx.apply_spec(cx.spec(stun).with_amount(seconds, second), me));
        game.run_until(|game| !game.real(me).has(stunned));
        assert_eq!(game.server().tick().since(began), ticks_stunned);
    }
}

#[test]
fn an_aura_stays_until_its_last_holder_lets_go_and_what_was_applied_beside_it_stays_after() {
    // A letter starts or stops a holder, + applies a stack, and - takes one. Each digit is the stacks that follow.
    let cases = [
        (1, "a1 b1 a1 b0"),
        (1, "a1 b1 b1 a0"),
        (2, "a1 b2 c2 a2 c1 b0"),
        (1, "a1 +1 a1"),
        (1, "+1 a1 a1"),
        (3, "a1 b2 c3 -2 +3 a3 b2 c1"),
    ];
    for (limit, steps) in cases {
        let (mut rules, field) = field();
        let stacking = Stacking::by_target(limit).expiry(Expiry::DropOne);
        let glow = rules.effect("Glow", EffectDef::infinite().stacking(stacking));
        let aura = rules.ability("Aura", AbilityDef::new(Aura(glow)));
        let mut game = start(rules, &field);
        let [ally, holders @ ..] = [(); 4].map(|()| game.add(at([0.0; 3]).grant(aura)));
        for step in steps.split(' ').map(str::as_bytes) {
            let holder = holders[usize::from(step[0].saturating_sub(b'a'))];
            game.meddle(holder, |cx| match step[0] {
                b'+' => _ = cx.apply(glow, ally),
                b'-' => _ = cx.remove_stacks(cx.actor(ally).unwrap().effect(glow).unwrap().handle(), 1),
                _ if cx.me().activation(aura).is_some() => cx.cancel(holder, aura),
                _ => cx.activate(aura, ally).unwrap(),
            });
            let stacks = game.real(ally).effect(glow).map_or(0, |effect| effect.stacks());
            assert_eq!(stacks, u16::from(step[1] - b'0'), "{steps}, at {}", step.escape_ascii());
        }
    }
}

#[test]
fn an_actor_that_is_saved_alone_leaves_behind_what_others_held_on_it() {
    let (mut rules, field) = field();
    let glow = rules.effect("Glow", EffectDef::infinite().stacking(Stacking::by_target(5)));
    let aura = rules.ability("Aura", AbilityDef::new(Aura(glow)).pressable(false));
    let mut game = start(rules, &field);
    let [me, ally] = [(); 2].map(|()| game.add(at([0.0; 3]).grant(aura)));
    for (holder, stacks) in [(ally, None), (me, Some(1))] {
        game.meddle(holder, |cx| cx.activate(aura, me)).unwrap();
        let save = game.server().save_actor(me).unwrap();
        let loaded = game.add(game.server().rules().load_actor(&save, &Migration::default()).unwrap());
        assert_eq!(game.real(loaded).effect(glow).map(|effect| effect.stacks()), stacks);
    }
}

fn critical_bolts(audience: Audience, favour: Favour) -> (Match<Field>, Field, AttributeId, AbilityId<[f32; 3]>) {
    let (mut rules, field) = field();
    let chance = rules.attribute("Crit", Attribute::new(0.0).audience(audience));
    let hit = Damage::new(field.health).crit(chance, 2.0).effect(&mut rules, "Sharp", EffectDef::instant(), 10.0);
    let fire = Projectile::new(hit, field.target, 20.0, secs(3.0)).favour(favour).def(&mut rules, "Bolt");
    let fire = rules.ability("Bolt", fire);
    (start(rules, &field), field, chance, fire)
}

#[test]
fn a_sure_crit_stays_one_when_its_shooter_is_despawned() {
    for favour in [Favour::Shooter, Favour::Dodger] {
        let (mut game, field, chance, fire) = critical_bolts(Audience::Server, favour);
        let target = game.add(at([0.0, 0.0, 20.0]).tag(field.target));
        let shooter = game.add(at([0.0; 3]).attribute(chance, 1.0).grant(fire));
        game.meddle(shooter, |cx| cx.activate(fire, NORTH)).unwrap();
        game.server_mut().despawn(shooter);
        game.run(90);
        assert_eq!(game.lost(target), 20.0);
    }
}

#[test]
fn a_bolt_does_not_tell_its_shooter_a_number_that_only_the_server_knows() {
    for favour in [Favour::Shooter, Favour::Dodger] {
        let bytes_sent = [0.0, 0.37].map(|luck| {
            let (mut game, _, chance, fire) = critical_bolts(Audience::Server, favour);
            let me = game.enter(at([0.0; 3]).attribute(chance, luck).grant(fire));
            game.client_mut(me).activate(fire, NORTH).unwrap();
            game.run(60);
            assert_eq!(game.client(me).stats().corrections, 0);
            game.server().stats(game.player(me)).unwrap().bytes_sent
        });
        assert_eq!(bytes_sent[0], bytes_sent[1]);
    }
}

#[test]
fn neither_lifesteal_nor_a_channelled_heal_raises_the_dead() {
    let (mut rules, field) = field();
    let share = rules.attribute("Lifesteal", Attribute::new(1.0));
    let bleed = EffectDef::timed(3.0).every(0.5);
    let bleed = Damage::new(field.health).lifesteal(share).effect(&mut rules, "Bleed", bleed, 5.0);
    let heal = ChannelledHeal::new(field.health, 5.0, 6, secs(0.5), 9.0).def(&mut rules, "Heal");
    let heal = rules.ability("Heal", heal);
    let mut game = start(rules, &field);
    let [me, foe, medic] = [(); 3].map(|()| game.add(at([0.0; 3]).grant(heal)));
    game.meddle(medic, |cx| cx.activate(heal, me)).unwrap();
    game.meddle(me, |cx| (cx.apply(bleed, foe), cx.set_base(me, field.health, 0.0)));
    game.run(200);
    assert_eq!([me, foe].map(|actor| game.lost(actor)), [FULL, 30.0]);
    assert_eq!(game.meddle(medic, |cx| cx.activate(heal, me)), Err(Refusal::NoTarget));
}

fn regeneration(amount: f32, period: f32, duration: f32) -> (Rules<Field>, Field, [EffectId; 2]) {
    let (mut rules, field) = field();
    let effects = [("Lasting", EffectDef::infinite()), ("Timed", EffectDef::timed(duration))]
        .map(|(name, def)| rules.effect(name, def.every(period).modify(field.health, Op::Add, amount)));
    (rules.build(field.clone()).unwrap(), field, effects)
}

#[test]
fn a_reload_or_a_load_never_mixes_an_effects_old_and_new_numbers() {
    let (old, _, [lasting, timed]) = regeneration(10.0, 1.0, 10.0);
    let (new, ..) = regeneration(1.0, 0.1, 4.0);
    let mut game = Match::new(old);
    let me = game.enter(at([0.0; 3]).effect(lasting));
    let (me, other) = (game.actor(me), game.add(at([0.0; 3]).effect(timed)));
    let save = game.server().save().unwrap();
    let reloaded = game.server_mut().reload(&new).unwrap();
    game.run_until(|game| game.server().tick() > reloaded);
    let left = game.real(other).effect(timed).unwrap().progress().unwrap();
    assert!(left.total() == secs(4.0) && left.left() > secs(3.7), "{left:?}");
    let before = game.lost(me);
    game.run(180);
    assert_eq!(before - game.lost(me), 30.0);

    let mut loaded = Server::load(new.clone(), ServerConfig::default(), &save, &Migration::default()).unwrap();
    let health = |server: &Server<Field>| server.actor(me).unwrap().get(new.game().health);
    let before = health(&loaded);
    (0..=180).for_each(|frame| loaded.update(ticks(frame)));
    assert_eq!(health(&loaded) - before, 30.0);
}

#[test]
fn a_stack_that_takes_a_new_spec_takes_its_period_too() {
    let (mut rules, field) = field();
    let regen = EffectDef::infinite().every(Magnitude::by_level([1.0, 0.1])).stacking(Stacking::by_target(1));
    let regen = rules.effect("Regen", regen.modify(field.health, Op::Add, Magnitude::by_level([10.0, 1.0])));
    let mut game = start(rules, &field);
    let me = game.add(at([0.0; 3]).effect(regen));
    game.step();
    game.meddle(me, |cx| cx.apply_spec(cx.spec(regen).with_level(2), me));
    game.run(120);
    assert_eq!(game.lost(me), -20.0);
}

fn captures(second: f32) -> (Rules<Field>, [AttributeId; 2], AbilityId) {
    let (mut rules, field) = field();
    let readings = ["First", "Second"].map(|name| (rules.attribute(name, Attribute::new(0.0)), rules.capture(name)));
    let read = rules.execution("Read", move |cx, run| {
        for (attribute, capture) in readings {
            cx.set_base(cx.id(), attribute, run.evaluate(cx, capture));
        }
    });
    let effect = EffectDef::instant().capture_as(readings[0].1, 10.0).capture_as(readings[1].1, second).execute(read);
    let effect = rules.effect("Read", effect);
    let read = rules.ability("Read", precast_abilities::on_self(effect));
    (rules.build(field).unwrap(), readings.map(|reading| reading.0), read)
}

#[test]
fn two_captures_that_were_equal_are_told_apart_after_a_reload() {
    let (rules, attributes, read) = captures(10.0);
    let mut game = Match::new(rules);
    game.server_mut().reload(&captures(20.0).0).unwrap();
    let me = game.enter(at([0.0; 3]).grant(read));
    game.client_mut(me).activate(read, ()).unwrap();
    assert_eq!(attributes.map(|attribute| game.predicted(me).get(attribute)), [10.0, 20.0]);
    game.settle();
    assert_eq!(attributes.map(|attribute| game.actual(me).get(attribute)), [10.0, 20.0]);
}

#[test]
fn evaluating_what_an_effect_does_not_capture_is_a_fault_that_names_both() {
    let (mut rules, field) = field();
    let power = rules.capture("Power");
    let read = rules.execution("Read", move |cx, run| assert!(run.evaluate(cx, power).is_nan()));
    let zap = rules.effect("Zap", EffectDef::instant().execute(read));
    let mut game = start(rules, &field);
    game.add(at([0.0; 3]).effect(zap));
    game.step();
    let fault = game.faults()[0].to_string();
    assert!(fault.contains("\"Zap\"") && fault.contains("\"Power\""), "{fault}");
}

#[test]
fn an_applied_effects_amount_can_change_without_adding_the_effect_again() {
    let (mut rules, field) = field();
    let bonus = rules.amount("Bonus");
    let boon = rules.effect("Boon", EffectDef::infinite().modify(field.health, Op::Add, bonus));
    let wane = AbilityDef::instant(move |cx: &mut Cx<Field>, to: f32| {
        let handle = cx.me().effect(boon).ok_or(Refusal::NoTarget)?.handle();
        cx.set_amount(handle, bonus, to).then_some(()).ok_or(Refusal::NoTarget)
    });
    let wane = rules.ability("Wane", wane);
    let mut game = start(rules, &field);
    let me = game.enter(at([0.0; 3]).grant(wane));
    game.meddle(game.actor(me), |cx| cx.apply_spec(cx.spec(boon).with_amount(bonus, 50.0), cx.id()));
    game.settle();
    game.take_events(me);
    game.client_mut(me).activate(wane, 20.0).unwrap();
    assert_eq!(game.predicted(me).get(field.health), FULL + 20.0);
    game.settle();
    assert_eq!(game.lost(game.actor(me)), -20.0);
    assert!(!game.events(me).iter().any(|it| matches!(it, Event::EffectAdded { .. } | Event::Corrected { .. })));
}
