//! What GAS cannot predict: each shows on the frame of the press, needs no correction, and leaves no trace.

use precast::Stacking;
use precast_abilities::Damage;

use crate::support::*;

/// All that can be read of each actor.
fn everything<'a>(actors: impl Iterator<Item = ActorRef<'a, Pawn>>) -> Vec<String> {
    let facts = |actor: ActorRef<'_, Pawn>| {
        let effects: Vec<_> = actor.effects().map(|effect| (effect.handle(), effect.stacks())).collect();
        let charges: Vec<_> = actor.grants().map(|grant| grant.charges()).collect();
        format!("{actor:?} {:?} {:?} {effects:?} {charges:?}", actor.body(), actor.controller())
    };
    actors.map(facts).collect()
}

/// Presses the ability that `define` makes at another actor, once accepted and once rejected.
fn predicted<T>(
    define: impl Fn(&mut Builder, Arena) -> (AbilityDef<Arena, ActorId>, Spawn<Pawn>, T),
    shows: impl Fn(&Client<Arena>, ActorId, &T) -> bool,
) {
    for rejected in [false, true] {
        let (mut rules, a) = arena();
        let (def, spawn, extra) = define(&mut rules, a);
        let ability = rules.ability("Subject", def.blocked_by(a.stunned));
        let (mut game, me) = solo(rules, a, spawn.grant(ability));
        let other = game.server_mut().spawn(at(5.0));
        game.settle();
        let before = everything(game.client(me).actors());
        assert!(!shows(game.client(me), other, &extra));
        if rejected {
            game.stun(me);
        }
        let key = game.client_mut(me).activate(ability, other).unwrap();
        assert!(shows(game.client(me), other, &extra));
        game.run(40);
        assert_eq!(game.outcome(me, key).map(|outcome| outcome.is_err()), Some(rejected));
        if rejected {
            game.meddle(game.actor(me), |cx, id| cx.remove_tag(id, a.stunned));
            game.settle();
            assert_eq!(everything(game.client(me).actors()), before);
        } else {
            game.settle();
            assert_eq!((game.corrections(me), shows(game.client(me), other, &extra)), (0, true));
        }
    }
}

fn doing(act: impl Fn(&mut Cx<Arena>, ActorId) + Send + Sync + 'static) -> AbilityDef<Arena, ActorId> {
    AbilityDef::instant(move |cx, other| {
        act(cx, other);
        Ok(())
    })
}

#[test]
fn removing_an_effect_is_predicted() {
    let define = |rules: &mut Builder, a: Arena| {
        let curse = rules.tag("Curse");
        let cursed = rules.effect("Curse", EffectDef::infinite().tagged(curse).modify(a.speed, Op::Add, -0.5));
        (doing(move |cx, _| _ = cx.remove_effects(cx.id(), &curse.into())), at(0.0).effect(cursed), a)
    };
    predicted(define, |client, _, a| client.me().unwrap().get(a.speed) == 1.0);
}

#[test]
fn a_periodic_effect_on_another_actor_is_predicted() {
    let define = |rules: &mut Builder, a: Arena| {
        let burn = rules
            .effect("Burn", EffectDef::timed(0.5).every(0.05).run_on_application().modify(a.health, Op::Add, -1.0));
        (doing(move |cx, other| _ = cx.apply(burn, other)), at(0.0), a)
    };
    predicted(define, |client, other, a| client.actor(other).unwrap().get(a.health) < 100.0);
}

#[test]
fn an_execution_with_a_seeded_crit_and_lifesteal_is_predicted() {
    let define = |rules: &mut Builder, a: Arena| {
        let half = rules.attribute("Half", Attribute::new(0.5));
        let hit = Damage::new(a.health).crit(half, 2.0).armour(a.mana).lifesteal(half).effect(
            rules,
            "Hit",
            EffectDef::instant(),
            4.0,
        );
        (doing(move |cx, other| (0..10).for_each(|_| _ = cx.apply(hit, other))), at(0.0), a)
    };
    predicted(define, |client, other, a| {
        let lost = 100.0 - client.actor(other).unwrap().get(a.health);
        (22.0..=38.0).contains(&lost) && client.me().unwrap().get(a.health) == 100.0 + lost / 2.0
    });
}

#[test]
fn a_percentage_change_is_predicted() {
    let define = |rules: &mut Builder, a: Arena| {
        let haste = rules.effect("Haste", EffectDef::infinite().modify(a.speed, Op::Multiply, 1.5));
        (doing(move |cx, _| _ = cx.apply(haste, cx.id())), at(0.0).effect(haste), a)
    };
    predicted(define, |client, _, a| client.me().unwrap().get(a.speed) == 2.0);
}

#[test]
fn the_end_of_a_cooldown_is_predicted() {
    let define = |rules: &mut Builder, _| {
        let spent = rules.ability("Spent", nothing().cooldown(600.0).passive());
        (doing(move |cx, _| cx.shorten_cooldown(cx.id(), spent, Duration::MAX)), at(0.0).grant(spent), spent)
    };
    predicted(define, |client, _, spent| client.me().unwrap().grant(*spent).unwrap().charges() == 1);
}

#[test]
fn a_spawn_is_predicted() {
    predicted(|_, _| (doing(|cx, _| _ = cx.spawn(at(9.0))), at(0.0), ()), |client, _, ()| client.actors().count() == 3);
}

#[test]
fn moving_oneself_and_knocking_another_actor_back_are_predicted() {
    let shove = |cx: &mut Cx<Arena>, other| {
        cx.body_mut().at[0] += 1.0;
        cx.body_of(other).unwrap().at[0] += 3.0;
    };
    predicted(
        |_, _| (doing(shove), at(0.0), ()),
        |client, other, ()| client.actor(other).unwrap().body().at[0] - client.me().unwrap().body().at[0] == 7.0,
    );
}

#[test]
fn entering_a_vehicle_is_predicted_and_it_answers_to_input_at_once() {
    let board = |cx: &mut Cx<Arena>, vehicle| {
        cx.set_controller(vehicle, cx.me().controller());
        cx.set_controller(cx.id(), None);
    };
    predicted(|_, _| (doing(board), at(0.0), ()), |client, vehicle, ()| client.me().unwrap().id() == vehicle);

    let (mut rules, a) = arena();
    let board = rules.ability("Board", doing(board));
    let (mut game, me) = solo(rules, a, at(0.0).grant(board));
    let vehicle = game.server_mut().spawn(at(5.0));
    game.settle();
    game.client_mut(me).activate(board, vehicle).unwrap();
    game.set_input(me, 1.0);
    game.advance(me, 30);
    assert_eq!(
        (game.client(me).actor(vehicle).unwrap().body().at[0], game.predicted(me).body().at[0], game.corrections(me)),
        (35.0, 0.0, 0)
    );
}

#[test]
fn rolls_follow_the_servers_seed_and_cannot_be_chosen_by_burning_keys() {
    let roll = |seed, burnt| {
        let (mut rules, a) = arena();
        let idle = rules.ability("Idle", nothing());
        let roll = rules.ability(
            "Roll",
            AbilityDef::instant(|cx: &mut Cx<Arena>, ()| {
                cx.body_mut().secret = cx.rng().bits();
                Ok(())
            }),
        );
        let mut game = Match::with_config(rules.build(a).unwrap(), ServerConfig::default(), seed);
        let me = game.join(Link::ping(200), at(0.0).grant(idle).grant(roll));
        (0..burnt).for_each(|_| _ = game.press(me, idle));
        game.press(me, roll);
        let predicted = game.predicted(me).body().secret;
        game.settle();
        assert_eq!(game.actual(me).body().secret, predicted);
        predicted
    };
    assert_eq!(roll(1, 0), roll(1, 5));
    assert_ne!(roll(1, 0), roll(2, 0));
}

#[test]
fn a_hud_is_told_each_net_change_once_however_many_replays_there_are() {
    let (mut rules, a) = arena();
    let raging = rules.tag("Raging");
    let rage = EffectDef::timed(0.5).grants(raging).modify(a.speed, Op::Add, 1.0).stacking(Stacking::by_target(3));
    let rage = rules.effect("Rage", rage);
    let ability = rules.ability("Rage", applying(rage));
    let (mut game, me) = crate::prediction::replaying(rules, a, Link::ping(200), at(0.0).grant(ability));
    game.take_events(me);
    (0..2).for_each(|_| _ = game.press(me, ability));
    game.advance(me, 6);
    let effect = game.predicted(me).effect(rage).unwrap();
    assert_eq!((effect.stacks(), effect.progress().unwrap().left()), (2, secs(0.4)));
    game.run(60);
    let kind = |event: &Event| format!("{event:?}").split([' ', '(']).next().unwrap().to_owned();
    let told: Vec<_> =
        game.events(me).iter().map(kind).filter(|kind| kind != "Predicted" && kind != "Verdict").collect();
    let wanted =
        "AttributeChanged TagAdded EffectAdded AttributeChanged EffectStacks AttributeChanged TagRemoved EffectRemoved";
    assert_eq!(told.join(" "), wanted);
}
