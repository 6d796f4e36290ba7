//! Drawing other actors, and hitting what was drawn.

use precast::AmountId;
use precast::rewind::{Clamp, Trace};
use precast_abilities::{Aim, Blast, Damage, Magazine, Rifle, RifleAction, Sweep};

use crate::support::wire::{Action, Order, Rig, bytes};
use crate::support::*;

const NORTH: [f32; 3] = [0.0, 0.0, 1.0];

impl Aim for Arena {
    fn aim(&self, _: &f32) -> [f32; 3] {
        NORTH
    }
}

fn standing(at: [f32; 3]) -> Spawn<Pawn> {
    Spawn::new(Pawn { at, secret: 0 })
}

fn wound(rules: &mut Builder, a: Arena) -> (EffectId, AmountId) {
    let amount = rules.amount("Damage");
    (Damage::new(a.health).effect(rules, "Wound", EffectDef::instant(), amount), amount)
}

fn health(game: &Match<Arena>, actor: ActorId) -> f32 {
    game.server().actor(actor).unwrap().get(game.server().rules().game().health)
}

/// Takes one health from the first actor on a line north through `x`.
fn poke(a: Arena) -> AbilityDef<Arena, f32> {
    AbilityDef::instant(move |cx, x| {
        let hit = cx.trace(Trace::ray([x, 0.0, 5.0], [x, 0.0, 50.0]).first_only())?.first().and_then(|hit| hit.body);
        Ok(hit.into_iter().for_each(|target| _ = cx.add_base(target, a.health, -1.0)))
    })
}

/// A player, and a target that runs past at one unit a tick.
fn gallery(config: ServerConfig, link: Link) -> (Match<Arena>, Tester, ActorId, AbilityId<f32>) {
    let (mut rules, a) = arena();
    let poke = rules.ability("Poke", poke(a));
    let mut game = Match::with_config(rules.build(a).unwrap(), config.ticks_per_update(3), 0);
    let (me, target) = (
        game.connect(link, ClientConfig::default().always_replay(true), Box::default()),
        game.server_mut().spawn(standing([0.0, 0.0, 10.0])),
    );
    game.possess(me, at(0.0).grant(poke));
    game.server_mut().drive(target, 1.0);
    game.run(120);
    (game, me, target, poke)
}

fn drawn_x(game: &Match<Arena>, me: Tester, target: ActorId) -> f32 {
    game.client(me).drawn(target).unwrap().at[0]
}

#[test]
fn another_actor_is_drawn_smoothly_between_updates_despite_jitter_and_loss() {
    let (mut game, me, target, _) = gallery(ServerConfig::default(), Link::ping(200).jitter(20).loss(0.02));
    let strides = (0..600).map(|_| {
        let before = drawn_x(&game, me, target);
        game.step();
        drawn_x(&game, me, target) - before
    });
    assert!(strides.filter(|stride| !(0.85..1.15).contains(stride)).count() <= 6);
    assert_ne!(game.client(me).drawn_moment().fraction(), 0.0);
}

#[test]
fn the_drawing_delay_grows_with_jitter() {
    let delay = |jitter| {
        let (game, me, ..) = gallery(ServerConfig::default(), Link::ping(200).jitter(jitter));
        game.client(me).stats().drawing_delay.as_millis()
    };
    assert!(delay(0) == 100 && delay(60) > 120, "{} {}", delay(0), delay(60));
}

#[test]
fn a_teleport_is_not_drawn_sliding() {
    let (mut game, me, target, _) = gallery(ServerConfig::default(), Link::ping(200));
    game.meddle(target, |cx, _| {
        cx.body_mut().at[0] = 5000.0;
        cx.mark_teleport();
    });
    for _ in 0..30 {
        game.step();
        assert!(!(500.0..5000.0).contains(&drawn_x(&game, me, target)));
    }
    assert!(drawn_x(&game, me, target) > 5000.0);
}

#[test]
fn a_shot_at_what_is_drawn_hits_on_the_server_and_in_every_replay_only_with_compensation() {
    for (longest, wanted) in [(0.4, 99.0), (0.0, 100.0)] {
        let config = ServerConfig::default().clamp(Clamp::new(TickRate::hz(60)).longest_rewind(secs(longest)));
        let (mut game, me, target, poke) = gallery(config, Link::ping(200));
        let (x, health_id) = (drawn_x(&game, me, target), game.server().rules().game().health);
        let key = game.client_mut(me).activate(poke, x + 0.45).unwrap();
        game.client_mut(me).activate(poke, x + 0.55).unwrap();
        game.run_until(|game| {
            assert!(game.outcome(me, key).is_some() || game.client(me).actor(target).unwrap().get(health_id) == 99.0);
            game.outcome(me, key).is_some()
        });
        assert_eq!(health(&game, target), wanted);
    }
}

#[test]
fn a_late_command_keeps_the_moment_that_it_was_aimed_at() {
    let (mut game, me, target, poke) = gallery(ServerConfig::default(), Link::ping(100));
    game.set_link(me, Link::ping(100).outage(game.now()..game.now() + ticks(8)));
    let x = drawn_x(&game, me, target);
    game.client_mut(me).activate(poke, x).unwrap();
    game.run(40);
    assert_eq!((health(&game, target), game.server().stats(game.player(me)).unwrap().late_commands), (99.0, 1));
}

#[test]
fn the_servers_own_actors_shoot_at_the_present() {
    let (mut game, _, target, poke) = gallery(ServerConfig::default(), Link::ping(200));
    let (turret, x) = (game.server_mut().spawn(at(0.0).grant(poke)), game.server().actor(target).unwrap().body().at[0]);
    game.meddle(turret, |cx, _| cx.activate(poke, x)).unwrap();
    assert_eq!(health(&game, target), 99.0);
}

#[test]
fn a_claim_from_further_back_than_the_client_can_have_seen_is_clamped_and_counted() {
    let (mut rules, a) = arena();
    let poke = rules.ability("Poke", poke(a));
    let mut rig = Rig::new(&rules.build(a).unwrap(), &standing([0.0, 0.0, 10.0]).grant(poke));
    rig.run(40, 1.0);
    let x = rig.server.actor(rig.honest_actor).unwrap().body().at[0];
    for (ticks_back, wanted) in [(20u16, 100.0), (4, 99.0)] {
        let order = rig.order(Action::Activate(
            poke.erase(),
            bytes(&(x - f32::from(ticks_back) + if ticks_back == 4 { 1.0 } else { 0.0 })),
        ));
        rig.attempt(Order { lag: u32::from(ticks_back + 1) * 1000, ..order });
        assert_eq!(rig.server.actor(rig.honest_actor).unwrap().get(a.health), wanted);
    }
    assert_eq!(rig.server.history().stats().claims_clamped, 1);
}

fn armed(
    tune: impl Fn(Rifle) -> Rifle,
    targets: &[[f32; 3]],
) -> (Match<Arena>, Tester, Vec<ActorId>, AbilityId<RifleAction>) {
    let (mut rules, a) = arena();
    let (effect, amount) = wound(&mut rules, a);
    let rifle = tune(Rifle::new(effect, amount, 8.0)).def(&mut rules);
    let rifle = rules.ability("Rifle", rifle);
    let (mut game, me) = solo(rules, a, at(0.0).grant(rifle));
    let targets = targets.iter().map(|at| game.server_mut().spawn(standing(*at))).collect();
    game.run(30);
    (game, me, targets, rifle)
}

fn tap(game: &mut Match<Arena>, me: Tester, rifle: AbilityId<RifleAction>, aim: [f32; 3]) {
    game.client_mut(me).activate(rifle, RifleAction::Fire(aim)).unwrap();
    game.client_mut(me).issue(Command::release(rifle)).unwrap();
    assert!(matches!(game.client_mut(me).activate(rifle, RifleAction::Fire(aim)), Err(Refusal::Cooldown { .. })));
    game.settle();
    assert_eq!(game.corrections(me), 0);
}

#[test]
fn a_held_rifle_empties_its_magazine_at_its_rate_and_reloads() {
    let (mut game, me, targets, rifle) = armed(|rifle| rifle.magazine(5, secs(1.0)), &[[0.0, 0.0, 10.0]]);
    let spent = |game: &Match<Arena>| game.predicted(me).grant(rifle).unwrap().data::<Magazine>().unwrap().spent();
    assert!(matches!(game.client_mut(me).activate(rifle, RifleAction::Reload), Err(Refusal::Game(..))));
    game.client_mut(me).activate(rifle, RifleAction::Fire(NORTH)).unwrap();
    for (pause, wanted) in [(5, 1), (1, 2), (18, 5), (59, 5), (1, 0)] {
        game.advance(me, pause);
        assert_eq!(spent(&game), wanted);
    }
    game.settle();
    assert_eq!((health(&game, targets[0]), game.corrections(me)), (60.0, 0));
}

#[test]
fn a_headshot_deals_more_and_a_round_weakens_through_bodies_and_walls() {
    let targets = [[0.0, -1.0, 10.0], [0.0, 0.0, 12.0], [0.0, 0.0, 14.0], [0.0, 0.0, -10.0]];
    let (mut game, me, targets, rifle) = armed(|rifle| rifle.headshot(HEAD, 3.0).penetration(1.0, 0.5), &targets);
    tap(&mut game, me, rifle, NORTH);
    tap(&mut game, me, rifle, [0.0, 0.0, -1.0]);
    assert_eq!(targets.iter().map(|target| health(&game, *target)).collect::<Vec<_>>(), [76.0, 96.0, 100.0, 96.0]);
}

#[test]
fn spread_is_seeded_so_the_client_predicts_which_rounds_miss() {
    let (mut game, me, targets, rifle) = armed(|rifle| rifle.spread(0.07).magazine(12, secs(1.0)), &[[0.0, 0.0, 10.0]]);
    game.client_mut(me).activate(rifle, RifleAction::Fire(NORTH)).unwrap();
    game.run(150);
    let hits = (100.0 - health(&game, targets[0])) / 8.0;
    assert!((1.0..12.0).contains(&hits), "{hits}");
    assert_eq!(game.corrections(me), 0);
}

#[test]
fn a_sweep_and_a_blast_hit_each_actor_once_and_not_through_a_wall() {
    let (mut rules, a) = arena();
    let ((effect, amount), cut) =
        (wound(&mut rules, a), Damage::new(a.health).effect(&mut rules, "Cut", EffectDef::instant(), 10.0));
    let (sweep, blast) =
        (Sweep::new(cut, 8.0, 1.0).def(&mut rules), Blast::new(effect, 30.0, 4.0).falloff(amount).def(&mut rules));
    let (sweep, blast) = (rules.ability("Sweep", sweep), rules.ability("Blast", blast));
    let (mut game, me) = solo(rules, a, at(0.0).grant(sweep).grant(blast));
    let targets = [-2.0, -7.0, 20.0, 24.0, 25.0].map(|z| game.server_mut().spawn(standing([0.0, 0.0, z])));
    game.run(30);
    game.client_mut(me).activate(sweep, [0.0, 0.0, -1.0]).unwrap();
    game.client_mut(me).activate(blast, [0.0, 0.0, 20.0]).unwrap();
    assert_eq!(game.client_mut(me).activate(blast, [0.0, 0.0, -7.0]), Err(Refusal::Obstructed));
    game.settle();
    assert_eq!(
        (targets.map(|target| health(&game, target)), game.corrections(me)),
        ([90.0, 100.0, 99.0, 99.5, 100.0], 0)
    );
}
