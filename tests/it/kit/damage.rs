//! The stages of damage and healing, death, barriers and deflects.

use std::sync::{Arc, Mutex};

use precast::Member;
use precast_abilities::{Healing, Projectile, Stage, on_self, passive};

use super::yard::*;

/// The victim, the killer and the assists of each death so far.
pub fn kills(game: &Match<Yard>) -> Vec<(ActorId, Option<ActorId>, Vec<ActorId>)> {
    let kill =
        |event: &ServerEvent| if let ServerEvent::Cue(cue) = event { cue.payload(game.kit().killed) } else { None };
    let kills = game.server_events().iter().filter_map(kill);
    kills.map(|kill| (kill.victim(), kill.killer(), kill.assists().to_vec())).collect()
}

fn tagged(game: &Match<Yard>, tag: TagId) -> Option<ActorId> {
    game.server().actors().find(|actor| actor.has(tag)).map(|actor| actor.id())
}

#[test]
fn a_hit_passes_the_stages_in_order_each_on_its_own_actor() {
    let (mut rules, kit) = yard();
    let log = Arc::new(Mutex::new(Vec::new()));
    let stages = [
        Stage::Dealt,
        Stage::Taken,
        Stage::Absorbed,
        Stage::Redirected,
        Stage::Lethal,
        Stage::Suffered,
        Stage::Inflicted,
    ];
    for stage in stages.into_iter().rev() {
        let log = log.clone();
        kit.damage.join(&mut rules, stage, Member::Everyone, move |cx, hit| {
            log.lock().unwrap().push((stage, cx.id(), hit.amount()));
            hit.absorb(10.0);
        });
    }
    let mut game = start(rules, kit);
    let [me, _, foe] = kit.line_up().map(|hero| game.add(hero));
    game.hurt(me, foe, 145.0);

    let parts = [(me, 145.0), (foe, 135.0), (foe, 125.0), (foe, 115.0), (foe, 105.0), (foe, 95.0), (me, 95.0)];
    let wanted: Vec<_> = stages.into_iter().zip(parts).map(|(stage, (actor, amount))| (stage, actor, amount)).collect();
    assert_eq!((log.lock().unwrap().clone(), game.health(foe)), (wanted, 5.0));
}

#[test]
fn a_resistance_takes_its_share_off_its_own_kind_of_damage() {
    let (mut rules, kit) = yard();
    let [fire, ember] = ["Fire", "Fire.Ember"].map(|name| rules.tag(name));
    let proof = rules.attribute("FireProof", Attribute::new(0.0));
    kit.damage.resistance(&mut rules, fire, proof);
    let burn = kit.damage.effect(&mut rules, "Burn", EffectDef::instant().tagged(ember), 40.0);
    let mut game = start(rules, kit);
    for (share, left) in [(0.25, 60.0), (1.0, 90.0), (3.0, 90.0), (-0.5, 30.0)] {
        let target = game.add(kit.hero(RED, 0.0).attribute(proof, share));
        game.give(target, burn);
        game.give(target, kit.graze);
        assert_eq!(game.health(target), left, "with a resistance of {share}");
    }
}

#[test]
fn shields_absorb_from_the_oldest_on_with_one_event_for_each_hit() {
    let (mut rules, kit) = yard();
    let [young, old] =
        ["Young", "Old"].map(|name| kit.damage.shield_effect(&mut rules, name, EffectDef::timed(30.0), 40.0));
    let mut game = start(rules, kit);
    let [me, _, victim] = kit.line_up().map(|hero| game.enter(hero));
    let id = game.actor(victim);
    let [first, second] = [old, young].map(|shield| game.give(id, shield).handle().unwrap());
    game.run(30);
    let corrections = game.corrections(me);

    let told = |event: Event| match event {
        Event::EffectAdded { handle, .. } => Some(("added", handle)),
        Event::EffectChanged { handle, .. } => Some(("changed", handle)),
        Event::EffectRemoved { handle, .. } => Some(("removed", handle)),
        _ => None,
    };
    for (wanted, left) in [
        (vec![("changed", first)], [50.0, 100.0]),
        (vec![("changed", second), ("removed", first)], [20.0, 100.0]),
        (vec![("removed", second)], [0.0, 90.0]),
    ] {
        [me, victim].into_iter().for_each(|who| _ = game.take_events(who));
        game.shoot(me);
        for who in [me, victim] {
            let mut events: Vec<_> = game.take_events(who).into_iter().filter_map(told).collect();
            events.sort_by_key(|event| event.0);
            assert_eq!(events, wanted);
        }
        assert_eq!([kit.shield, kit.health].map(|it| game.predicted(victim).get(it)), left);
    }
    assert_eq!(game.corrections(me), corrections);
}

#[test]
fn two_who_guard_each_other_share_a_hit_once_and_the_attacker_keeps_the_credit() {
    let (mut rules, kit) = yard();
    let bond = rules.effect("Bond", EffectDef::infinite());
    kit.damage.join(&mut rules, Stage::Redirected, bond, |cx, hit| {
        hit.redirect(cx.running_effect().unwrap().spec().instigator(), 0.25);
    });
    let mut game = start(rules, kit);
    let [ward, guardian, foe] = kit.line_up().map(|hero| game.add(hero));
    game.meddle(guardian, |cx| cx.apply(bond, ward));
    game.meddle(ward, |cx| cx.apply(bond, guardian));
    game.hurt(foe, ward, 40.0);
    assert_eq!([ward, guardian].map(|id| game.health(id)), [70.0, 90.0]);

    game.meddle(guardian, |cx| cx.set_base(guardian, kit.health, 5.0));
    game.run_for(secs(4.0));
    game.hurt(foe, ward, 40.0);
    game.run(2);
    assert_eq!(kills(&game), [(guardian, Some(foe), vec![])]);
}

#[test]
fn a_passive_cheats_death_once_for_each_cooldown() {
    let (mut rules, kit) = yard();
    let defy = rules.ability("Defy", passive().cooldown(secs(2.0)));
    kit.damage.join(&mut rules, Stage::Lethal, defy, move |cx, hit| {
        if cx.commit().is_ok() {
            hit.set_amount(cx.me().get(kit.health) - 0.5);
        }
    });
    let mut game = start(rules, kit);
    let (me, foe) = (game.add(kit.hero(RED, 0.0).grant(defy)), game.add(kit.hero(BLUE, 3.0)));
    for (points, left, wait) in [(50.0, 50.0, 1), (500.0, 0.5, 130), (500.0, 0.5, 60), (500.0, 0.0, 2)] {
        game.hurt(foe, me, points);
        game.run(wait);
        assert_eq!((game.health(me), game.real(me).has(kit.dead)), (left, left == 0.0));
    }
}

#[test]
fn healing_is_scaled_by_stages_and_tunables_and_stops_at_the_maximum_and_at_death() {
    let (mut rules, kit) = yard();
    let mended = rules.cue("Mended");
    let healing = Healing::new(kit.health).cue(mended);
    let mend = healing.effect(&mut rules, "Mend", EffectDef::instant(), 20.0);
    let taken = rules.named("Health.HealingTaken");
    let wound = rules.effect("Wound", EffectDef::infinite().modify_tunable(taken, Op::Multiply, 0.5));
    let zeal = rules.effect("Zeal", EffectDef::infinite());
    healing.join(&mut rules, Stage::Dealt, zeal, |_, heal| heal.scale(3.0));
    let mut game = start(rules, kit);
    let [healer, patient, foe] = kit.line_up().map(|hero| game.add(hero));
    let heal = |game: &mut Match<Yard>| {
        game.meddle(healer, |cx| cx.apply(mend, patient));
        game.health(patient)
    };

    game.hurt(foe, patient, 65.0);
    assert_eq!(heal(&mut game), 55.0);
    game.give(patient, wound);
    assert_eq!(heal(&mut game), 65.0);
    game.give(healer, zeal);
    assert_eq!([heal(&mut game), heal(&mut game)], [95.0, 100.0]);
    game.hurt(foe, patient, 100.0);
    assert_eq!(heal(&mut game), 0.0);
    let gain = |event| if let ServerEvent::Cue(cue) = event { cue.payload(mended) } else { None };
    assert_eq!(game.take_server_events().into_iter().filter_map(gain).collect::<Vec<_>>(), [20.0, 10.0, 30.0, 5.0]);
}

#[test]
fn a_player_is_never_shown_a_death_that_is_taken_back() {
    let (mut rules, kit) = yard();
    let doom = kit.damage.effect(&mut rules, "Doom", EffectDef::instant(), 500.0);
    let perish = rules.ability("Perish", on_self(doom));
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).grant(perish));
    let foe = game.add(kit.hero(BLUE, 3.0).attribute(kit.health, 10.0));
    game.stun(me);
    kit.tap().into_iter().for_each(|command| _ = game.client_mut(me).issue(command).unwrap());
    game.client_mut(me).activate(perish, ()).unwrap();
    let ids = [game.actor(me), foe];
    assert_eq!(ids.map(|id| game.client(me).actor(id).unwrap().get(kit.health)), [0.0; 2]);
    game.run(60);

    assert_eq!(ids.map(|id| shown(game.frames(me), id, |actor| actor.has(kit.dead))), [[false]; 2]);
    assert_eq!((game.predicted(me).get(kit.health), game.count(me, is_cue(kit.killed))), (100.0, 0));
}

#[test]
fn a_dead_hero_cannot_act_or_be_hit_loses_its_timed_effects_and_respawns_with_a_jump() {
    let (mut rules, kit) = yard();
    let (buff, talent) = (rules.effect("Buff", EffectDef::timed(60.0)), rules.effect("Talent", EffectDef::infinite()));
    let mut game = start(rules, kit);
    let [killer, victim] =
        [kit.hero(RED, 0.0), kit.hero(BLUE, 3.0).effect(buff).effect(talent)].map(|it| game.enter(it));
    let (id, behind) = (game.actor(victim), game.add(kit.hero(BLUE, 6.0)));
    game.hurt(game.actor(killer), id, 100.0);
    game.run(30);
    assert_eq!(game.client_mut(victim).activate(kit.guard, ()), Err(Refusal::Blocked(kit.dead)));
    let wait = game.predicted(victim).activation(kit.death).unwrap().progress().unwrap();
    assert!(wait.total() == secs(2.0) && wait.left() < secs(1.6), "{wait:?}");
    game.shoot(killer);
    assert_eq!(game.health(behind), 70.0);
    game.run(120);

    for who in [killer, victim] {
        assert_eq!(shown(game.frames(who), id, |actor| actor.has(kit.dead)), [false, true, false]);
        let path = changes(game.frames(who).iter().filter_map(|frame| Some(frame.actor(id)?.body().at)));
        assert_eq!((path, game.count(who, is_cue(kit.killed))), (vec![[0.0, 0.0, 3.0], SPAWN_POINT], 1));
    }
    assert_eq!((game.health(id), [buff, talent].map(|it| game.real(id).effect(it).is_some())), (100.0, [false, true]));
    game.cast(victim, kit.guard, ());
}

#[test]
fn the_last_attacker_gets_the_kill_and_those_within_the_window_assist() {
    let (mut game, kit) = plain();
    let [early, first, second, killer] = [0.0, 1.0, 2.0, 3.0].map(|z| game.add(kit.hero(RED, z)));
    let victim = game.add(kit.hero(BLUE, 9.0));
    game.hurt(early, victim, 10.0);
    game.run_for(secs(3.5));
    for attacker in [killer, first, second, killer] {
        game.hurt(attacker, victim, 10.0);
        game.run(5);
    }
    // A fall does the rest, and then takes its next life with no help.
    for _ in 0..2 {
        game.hurt(victim, victim, 100.0);
        game.run_for(secs(2.2));
    }
    assert_eq!(kills(&game), [(victim, Some(killer), vec![first, second]), (victim, None, vec![])]);
}

#[test]
fn a_barrier_stops_the_shots_and_bolts_of_enemies_until_it_breaks() {
    let (mut game, kit) = plain();
    let [me, _, tank] = kit.line_up().map(|hero| game.enter(hero));
    game.cast(tank, kit.barrier, ());
    let (plate, id) = (tagged(&game, kit.plate).unwrap(), game.actor(tank));
    game.shoot(me);
    game.cast(me, kit.bolt, NORTH);
    assert_eq!(([plate, id].map(|id| game.health(id)), game.corrections(me)), ([10.0, 100.0], 0));

    game.shoot(me);
    assert_eq!((tagged(&game, kit.plate), game.health(id)), (None, 100.0));
    assert!(!game.knows(tank, plate) && game.predicted(tank).activation(kit.barrier).is_none());
    game.shoot(me);
    assert_eq!(shown(game.frames(me), id, |actor| actor.get(kit.health)), [100.0, 70.0]);
}

#[test]
fn a_barrier_lets_the_shots_and_bolts_of_allies_through() {
    let (mut game, kit) = plain();
    let [me, tank, foe] = kit.line_up().map(|hero| game.enter(hero));
    game.cast(tank, kit.barrier, ());
    game.shoot(me);
    game.cast(me, kit.bolt, NORTH);
    let ids = [tagged(&game, kit.plate).unwrap(), game.actor(tank), game.actor(foe)];
    assert_eq!((ids.map(|id| game.health(id)), game.corrections(me)), ([50.0, 100.0, 60.0], 0));
}

#[test]
fn a_barrier_follows_its_carrier_and_goes_with_a_release_a_stun_a_death_or_its_time() {
    let endings: [fn(&mut Match<Yard>, Tester); 4] = [
        |game, me| {
            let release = Command::release(game.kit().barrier);
            game.client_mut(me).issue(release).unwrap();
        },
        |game, me| game.stun(me),
        |game, me| game.hurt(game.actor(me), game.actor(me), 100.0),
        |game, _| game.run_for(secs(4.0)),
    ];
    for end in endings {
        let (mut game, kit) = plain();
        let [me, watcher] = [kit.runner(), kit.hero(BLUE, 6.0)].map(|hero| game.enter(hero));
        game.cast(me, kit.barrier, ());
        let plate = tagged(&game, kit.plate).unwrap();
        for who in [me, watcher] {
            let [carrier, plate] = [game.actor(me), plate].map(|id| game.client(who).drawn(id).unwrap().at[0]);
            assert!((carrier - plate).abs() < 0.01, "{carrier} and {plate}");
        }
        assert_eq!(game.corrections(me), 0);
        end(&mut game, me);
        game.run(40);
        assert!(tagged(&game, kit.plate).is_none() && !game.knows(me, plate) && !game.knows(watcher, plate));
    }
}

#[test]
fn a_deflected_bolt_stays_the_same_actor_and_kills_its_shooter_for_the_deflector() {
    let (mut game, kit) = plain();
    let heroes = [kit.hero(RED, 0.0).attribute(kit.health, 10.0), kit.hero(BLUE, 8.0), kit.hero(BLUE, 90.0)];
    let [me, ninja, bystander] = heroes.map(|hero| game.enter(hero));
    game.client_mut(ninja).activate(kit.deflect, ()).unwrap();
    game.run(25);
    game.client_mut(me).activate(kit.bolt, NORTH).unwrap();
    let bolt = game.client(me).actors().find(|actor| actor.has(kit.missile)).unwrap().id();
    game.run(100);

    let [shooter, deflector] = [me, ninja].map(|who| game.actor(who));
    assert_eq!((kills(&game), game.health(deflector)), (vec![(shooter, Some(deflector), vec![])], 100.0));
    for who in [me, ninja, bystander] {
        let sides = shown(game.frames(who), bolt, |bolt| (bolt.instigator(), bolt.team()));
        assert_eq!(sides, [(shooter, Some(RED)), (deflector, Some(BLUE))]);
        assert_eq!(shown(game.frames(who), deflector, |actor| actor.get(kit.health)), [100.0]);
    }
}

#[test]
fn a_projectile_inherits_a_share_of_the_velocity_of_its_shooter() {
    let (mut rules, kit) = yard();
    let def = Projectile::new(kit.graze, kit.hero, 20.0, 5.0).inheriting(0.5).tag(kit.missile).def(&mut rules, "Disc");
    let disc = rules.ability("Disc", def);
    let mut game = start(rules, kit);
    let me = game.enter(kit.runner().grant(disc));
    game.cast(me, disc, NORTH);
    let id = tagged(&game, kit.missile).unwrap();
    let from = game.real(id).body().at;
    game.run(60);
    let to = game.real(id).body().at;
    assert_eq!(([0, 2].map(|axis| (to[axis] - from[axis]).round()), game.corrections(me)), ([3.0, 20.0], 0));
}

#[test]
fn a_hit_on_a_shield_earns_the_kill_and_an_allys_does_not() {
    let (mut game, kit) = plain();
    let [enemy, ally] = [kit.hero(RED, 0.0), kit.hero(BLUE, 3.0)].map(|hero| game.add(hero));
    let victim = game.add(kit.hero(BLUE, 6.0).attribute(kit.shield, 25.0));
    game.hurt(enemy, victim, 20.0);
    assert_eq!(game.health(victim), 100.0);
    game.hurt(ally, victim, 500.0);
    game.run(5);
    assert_eq!(kills(&game), [(victim, Some(enemy), vec![])]);
}

#[test]
fn a_timed_effect_that_is_put_on_a_corpse_does_not_outlast_the_respawn() {
    let (mut rules, kit) = yard();
    let poison = kit.damage.effect(&mut rules, "Poison", EffectDef::timed(9.0).every(0.5), 5.0);
    let mut game = start(rules, kit);
    let victim = game.add(kit.hero(BLUE, 6.0));
    game.hurt(victim, victim, 100.0);
    game.run(5);
    game.give(victim, poison);
    assert!(game.real(victim).has(kit.dead) && game.real(victim).effect(poison).is_some());
    game.run_for(secs(4.0));
    assert_eq!(game.health(victim), 100.0);
}

#[test]
fn a_filter_passes_over_a_projectile_unless_it_names_its_tag() {
    let (mut game, kit) = plain();
    let (me, foe) = (game.enter(kit.hero(RED, 0.0)), game.add(kit.hero(BLUE, -2.0)));
    game.cast(me, kit.bolt, NORTH);
    let (shooter, bolt) = (game.actor(me), tagged(&game, kit.missile).unwrap());
    let mut meets = |filter: Filter, id| game.meddle(foe, |cx| cx.passes(&filter, id));
    assert!(meets(Filter::foes(), shooter) && !meets(Filter::foes(), bolt));
    assert!(meets(Filter::foes().matching(kit.missile), bolt));
}
