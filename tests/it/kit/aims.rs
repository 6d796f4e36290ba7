//! Aims that an ability declares and the library checks.

use precast::{AimKind, Relation};
use precast_abilities::cast;

use super::yard::*;
use crate::support::wire::{Action, Rig, bytes};
use crate::support::{self, Arena, Pawn};

/// A red player whose smite reaches 10.
fn smiting() -> (Match<Yard>, Kit, Tester, AbilityId<ActorId>) {
    let (mut rules, kit) = yard();
    let def = cast(&mut rules, kit.graze, 10.0).cost(kit.mana, 20.0);
    let smite = rules.ability("Smite", def);
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).grant(smite));
    (game, kit, me, smite)
}

#[test]
fn a_client_refuses_a_bad_aim_with_its_reason_and_pays_nothing() {
    let (mut game, kit, me, smite) = smiting();
    for (target, refusal) in [
        (kit.hero(BLUE, 10.5), Refusal::OutOfRange),
        (kit.hero(BLUE, -7.0), Refusal::Obstructed),
        (kit.hero(PINK, 3.0), Refusal::WrongTarget(Relation::Ally)),
        (kit.hero(BLUE, 3.0).tag(kit.dead), Refusal::WrongTarget(Relation::Enemy)),
    ] {
        let target = game.add(target);
        assert_eq!(game.client_mut(me).activate(smite, target), Err(refusal));
    }
    for (z, refusal) in [(21.0, Refusal::OutOfRange), (-7.0, Refusal::Obstructed), (f32::NAN, Refusal::NotFinite)] {
        assert_eq!(game.client_mut(me).activate(kit.blast, [0.0, 0.0, z]), Err(refusal));
    }
    assert_eq!(game.client_mut(me).activate(kit.bolt, [0.0; 3]), Err(Refusal::BadArguments));
    assert_eq!(game.predicted(me).get(kit.mana), 100.0);
}

#[test]
fn the_server_refuses_the_bad_aims_of_a_dishonest_client() {
    let (mut rules, arena) = support::arena();
    rules.locate(4.0, |pawn| pawn.at);
    let smite = AbilityDef::instant(move |cx: &mut Cx<Arena>, target| Ok(_ = cx.add_base(target, arena.health, -1.0)));
    let smite = rules.ability("Smite", smite.aim(Targeting::actor(10.0, Filter::foes())));
    let mark = AbilityDef::instant(|_: &mut Cx<Arena>, _: [f32; 3]| Ok(())).aim(Targeting::point(10.0));
    let mark = rules.ability("Mark", mark);
    let mut rig = Rig::new(&rules.build(arena).unwrap(), &support::at(0.0).team(RED).grant(smite).grant(mark));

    for (team, z, verdict) in [
        (BLUE, 10.5, Err(Refusal::OutOfRange)),
        (BLUE, -7.0, Err(Refusal::Obstructed)),
        (RED, 3.0, Err(Refusal::WrongTarget(Relation::Ally))),
        (BLUE, 9.5, Ok(())),
    ] {
        let target = rig.server.spawn(Spawn::new(Pawn { at: [0.0, 0.0, z], secret: 0 }).team(team));
        rig.run(10, 0.0);
        let order = rig.order(Action::Activate(smite.erase(), bytes(&target)));
        assert_eq!(rig.attempt(order), Some(verdict));
        assert_eq!(rig.server.actor(target).unwrap().get(arena.health) < 100.0, verdict.is_ok());
    }
    for (z, refusal) in [(11.0, Refusal::OutOfRange), (-7.0, Refusal::Obstructed), (f32::NAN, Refusal::NotFinite)] {
        let order = rig.order(Action::Activate(mark.erase(), bytes(&[0.0, 0.0, z])));
        assert_eq!(rig.attempt(order), Some(Err(refusal)));
    }
    rig.assert_honest_plays_on();
}

#[test]
fn a_range_is_checked_against_where_the_caster_drew_a_running_target() {
    let (mut game, kit, me, smite) = smiting();
    let drawn = |game: &Match<Yard>, id| game.client(me).drawn(id).unwrap().at[0];
    let coming = game.add(kit.hero(BLUE, 0.0).body(Body { at: [-20.0, 0.0, 0.0], drift: 6.0, plan: 0 }));
    game.run_until(|game| drawn(game, coming) > -10.3);
    assert!(game.real(coming).body().at[0] > -10.0);
    assert_eq!(game.client_mut(me).activate(smite, coming), Err(Refusal::OutOfRange));

    game.run_until(|game| drawn(game, coming) > 9.7);
    assert!(game.real(coming).body().at[0] > 10.0);
    game.cast(me, smite, coming);
    assert_eq!((game.health(coming), game.corrections(me)), (90.0, 0));
}

#[test]
fn an_aim_at_one_who_has_just_become_an_ally_is_rejected_and_refunded() {
    let (mut game, kit, me, smite) = smiting();
    let target = game.add(kit.hero(BLUE, 3.0));
    game.meddle(target, |cx| cx.set_team(target, RED));
    let key = game.client_mut(me).activate(smite, target).unwrap();
    game.settle();
    assert_eq!(game.outcome(me, key), Some(Err(Refusal::WrongTarget(Relation::Ally))));
    assert_eq!((game.predicted(me).get(kit.mana), game.health(target)), (100.0, 100.0));
}

#[test]
fn a_direction_within_other_arguments_arrives_one_long() {
    let (mut rules, kit) = yard();
    let hop = AbilityDef::instant(|cx: &mut Cx<Yard>, (plan, at): (u32, [f32; 3])| {
        *cx.body_mut() = Body { at, drift: 0.0, plan };
        Ok(())
    });
    let hop = rules.ability("Hop", hop.aim(Targeting::direction(1.0)).aimed_by(|args| Some(&mut args.1)));
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).grant(hop));
    game.cast(me, hop, (4, [0.0, 0.0, 900.0]));
    assert_eq!((game.actual(me).body().at, game.actual(me).body().plan, game.corrections(me)), (NORTH, 4, 0));
}

#[test]
fn a_hud_reads_the_shape_the_range_and_the_cost_of_an_ability() {
    let (game, kit, me, smite) = smiting();
    let hero = game.predicted(me);
    let grants = [hero.grant(smite), hero.grant(kit.blast), hero.grant(kit.bolt), hero.grant(kit.rifle)];
    let shapes = grants.map(|grant| grant.unwrap().aim().unwrap()).map(|aim| (aim.kind(), aim.range(), aim.radius()));
    assert_eq!(shapes[..2], [(AimKind::Actor, 10.0, 0.0), (AimKind::Point, 20.0, 2.0)]);
    assert_eq!(shapes[2..], [(AimKind::Direction, 40.0, 0.1), (AimKind::Direction, 200.0, 0.0)]);
    assert_eq!(hero.grant(smite).unwrap().costs().collect::<Vec<_>>(), [(kit.mana, 20.0)]);
    assert_eq!(hero.grant(kit.guard).unwrap().aim(), None);
}

#[test]
fn a_client_cannot_choose_its_team() {
    let (mut rules, arena) = support::arena();
    let defect = || {
        AbilityDef::instant(|cx: &mut Cx<Arena>, team: Team| {
            cx.set_team(cx.id(), team);
            Ok(())
        })
    };
    let assign = rules.ability("Assign", defect().pressable(false));
    let defect = rules.ability("Defect", defect().blocked_by(arena.stunned));
    let rules = rules.build(arena).unwrap();

    let mut rig = Rig::new(&rules, &support::at(0.0).team(RED).grant(assign));
    for (ability, refusal) in [(assign, Refusal::NotAllowed), (defect, Refusal::NotGranted)] {
        let order = rig.order(Action::Activate(ability.erase(), bytes(&BLUE)));
        assert_eq!(rig.attempt(order), Some(Err(refusal)));
    }
    assert_eq!(rig.server.actor(rig.rogue_actor).unwrap().team(), Some(RED));

    let mut game = Match::new(rules);
    let me = game.join(Link::ping(150), support::at(0.0).team(RED).grant(defect));
    support::Play::stun(&mut game, me);
    game.client_mut(me).activate(defect, BLUE).unwrap();
    assert_eq!(game.predicted(me).team(), Some(BLUE));
    game.settle();
    assert_eq!([game.predicted(me).team(), game.actual(me).team()], [Some(RED); 2]);
}
