//! Projectiles, area effects, and what the level does to them.

use std::collections::BTreeMap;

use precast::{Impact, Position};
use precast_abilities::{Blast, Dash, Favour, Grapple, Knockback, Projectile, Sweep};

use super::field::*;

fn bolt(field: &Field, speed: f32) -> Projectile {
    Projectile::new(field.hit, field.target, speed, secs(5.0))
}

fn add(rules: &mut Builder, projectile: Projectile) -> AbilityId<[f32; 3]> {
    let def = projectile.def(rules, "Bolt");
    rules.ability("Bolt", def)
}

#[test]
fn a_bolt_that_names_no_favour_agrees_with_its_shooter_with_or_without_hitboxes_and_homing() {
    for (has_hitbox, turn_rate) in [(true, 0.0), (false, 0.0), (true, 0.3), (false, 0.3)] {
        let (mut rules, field) = field();
        let impact = rules.cue::<Impact>("Impact");
        let bolt = Projectile::new(field.hit, field.target, 40.0, secs(0.7)).cues(rules.cue("Launch"), impact);
        let fire = add(&mut rules, if turn_rate > 0.0 { bolt.homing(turn_rate, 30.0) } else { bolt });
        let mut game = start(rules, &field);
        let runner = game.enter(at([0.0, 0.0, 20.0]).tag(if has_hitbox { field.rigged } else { field.target }));
        let me = game.enter(at([0.0; 3]).grant(fire));
        let target = game.actor(runner);
        for shot in 0..80 {
            game.set_input(runner, if shot / 10 % 2 == 0 { 1.0 } else { -1.0 });
            let [x, y, z] = game.seen(me, target);
            game.client_mut(me).activate(fire, [x + (shot % 7 - 3) as f32 * 1.1, y, z]).unwrap();
            game.run(6);
        }
        game.run(90);

        let outcome = |cue: &precast::Cue| Some((cue.target(), cue.payload(impact)?.point[2] < 22.0));
        let shown = game.events(me).iter().filter_map(|it| if let Event::Cue(cue) = it { outcome(cue) } else { None });
        let ruled = game.server_events().iter();
        let ruled = ruled.filter_map(|it| if let ServerEvent::Cue(cue) = it { outcome(cue) } else { None });
        assert_eq!(shown.rev().collect::<BTreeMap<_, _>>(), ruled.collect());
        assert!((5.0..70.0).contains(&game.lost(target)), "{}", game.lost(target));
        assert_eq!(game.client(me).stats().corrections, 0);
    }
}

#[test]
fn a_target_that_dashes_head_on_into_a_bolt_never_passes_through_it() {
    for (favour, has_hitbox, frames_per_update) in [
        (Favour::Shooter, true, 1),
        (Favour::Shooter, false, 1),
        (Favour::Shooter, false, 3),
        (Favour::Dodger, false, 1),
        (Favour::Neither, false, 1),
    ] {
        let (mut rules, field) = field();
        let fire = add(&mut rules, bolt(&field, 20.0).radius(0.2).favour(favour));
        let dash = Dash::new(12.0, secs(0.15), 1, secs(0.1)).def(&mut rules);
        let dash = rules.ability("Dash", dash);
        let mut game = start(rules, &field);
        let me = game.enter(at([0.0; 3]).grant(fire));
        let kind = if has_hitbox { field.rigged } else { field.target };
        for round in 0..30 {
            // A spawn's id is random, so some of these step before the bolt and some after it.
            let dasher = at([0.0, 0.0, 26.0 + round as f32 * 0.11]).tag(kind).grant(dash).ownerless();
            let dasher = game.meddle(game.actor(me), |cx| cx.spawn(dasher));
            game.run(30);
            game.client_mut(me).activate(fire, NORTH).unwrap();
            for frame in 0..90 {
                if frame == 47 {
                    game.meddle(dasher, |cx| cx.activate(dash, SOUTH)).unwrap();
                }
                game.set_frozen(me, frame % frames_per_update != frames_per_update - 1);
                game.step();
            }
            assert_eq!(game.lost(dasher), 1.0, "{favour:?} {has_hitbox} {frames_per_update}, round {round}");
            game.server_mut().despawn(dasher);
        }
    }
}

#[test]
fn a_target_that_teleports_across_a_bolt_is_not_hit() {
    for favour in [Favour::Shooter, Favour::Neither] {
        let (mut rules, field) = field();
        let fire = add(&mut rules, bolt(&field, 0.0).favour(favour));
        let blink = AbilityDef::instant(|cx: &mut Cx<Field>, ()| {
            cx.body_mut().at = Position::new([5.0, 0.0, 0.0]);
            cx.mark_teleport();
            Ok(())
        });
        let blink = rules.ability("Blink", blink);
        let mut game = start(rules, &field);
        let blinker = game.enter(at([-5.0, 0.0, 0.0]).tag(field.target).grant(blink));
        let me = game.enter(at([0.0; 3]).grant(fire));
        game.client_mut(me).activate(fire, NORTH).unwrap();
        game.client_mut(blinker).activate(blink, ()).unwrap();
        game.run(90);
        assert_eq!((game.place(game.actor(blinker))[0], game.lost(game.actor(blinker))), (5.0, 0.0));
    }
}

#[test]
fn a_slow_bolt_with_a_rounded_position_hits_what_it_is_aimed_at_in_any_direction() {
    let (mut rules, field) = field();
    let fire = add(&mut rules, bolt(&field, 8.0).radius(0.05));
    let mut game = start(rules, &field);
    let shooter = game.add(at([0.0; 3]).grant(fire));
    let aims = (0..90).map(|degrees| (degrees as f32).to_radians()).map(|angle| [angle.cos(), 0.0, angle.sin()]);
    let targets: Vec<_> = aims.map(|aim| game.add(at(aim.map(|part| part * 30.0)).tag(field.target))).collect();
    for target in &targets {
        let aim = game.place(*target);
        game.meddle(shooter, |cx| cx.activate(fire, aim)).unwrap();
    }
    game.run(300);
    assert_eq!(targets.iter().filter(|target| game.lost(**target) != 1.0).count(), 0);
}

#[test]
fn rounding_never_adds_up_over_a_dash_a_knockback_or_a_grapple() {
    let (mut rules, field) = field();
    // Each moves by less than half a step on a tick.
    let dash = Dash::new(0.4, secs(2.0), 1, secs(9.0)).def(&mut rules);
    let shove = Knockback::new(0.4, secs(2.0), 9.0).def(&mut rules, "Shove");
    let grapple = Grapple::new(5.0, 0.2).def(&mut rules);
    let (dash, shove, grapple) =
        (rules.ability("Dash", dash), rules.ability("Shove", shove), rules.ability("Grapple", grapple));
    let mut game = start(rules, &field);
    let [dasher, shoved] = [0.0, 1.0].map(|x| game.add(at([x, 0.0, 0.0]).grant(dash).grant(shove)));
    let climber = game.add(at([0.0, 1.0, WALL + 1.0]).grant(grapple));
    game.step();
    game.meddle(dasher, |cx| cx.activate(dash, NORTH).and(cx.activate(shove, shoved))).unwrap();
    game.meddle(climber, |cx| cx.activate(grapple, SOUTH)).unwrap();
    game.run(120);
    assert_near(game.place(dasher), [0.0, 0.0, 0.4], 0.005);
    assert_near(game.place(shoved), [1.4, 0.0, 0.0], 0.005);
    assert_near(game.place(climber), [0.0, 1.0, WALL + 0.6], 0.01);
}

#[test]
fn a_wall_gives_cover_from_every_area_effect_and_the_floor_gives_none() {
    let (mut rules, field) = field();
    let hit = field.hit;
    let nova = AbilityDef::instant(move |cx: &mut Cx<Field>, _: [f32; 3]| {
        for target in cx.overlap(cx.body().at.get(), 4.0)? {
            cx.apply(hit, target);
        }
        Ok(())
    });
    let grenade = |favour| Projectile::new(hit, field.target, 5.0, secs(0.5)).fuse(4.0).favour(favour);
    let on_the_wall = [0.0, 0.0, WALL];
    let attacks = [
        ("Grenade", grenade(Favour::Shooter).def(&mut rules, "Grenade"), SOUTH),
        ("Mine", grenade(Favour::Dodger).gravity([0.0, -9.0, 0.0]).def(&mut rules, "Mine"), SOUTH),
        ("Blast", Blast::new(hit, 9.0, 4.0).def(&mut rules), on_the_wall),
        ("Sweep", Sweep::new(hit, 1.0, 3.0).def(&mut rules), SOUTH),
        ("Nova", nova, SOUTH),
    ];
    let attacks = attacks.map(|(name, def, aim)| (rules.ability(name, def), aim));
    let orb = add(&mut rules, bolt(&field, 5.0).radius(2.0));
    let mut game = start(rules, &field);
    let [covered, exposed] = [-0.6, 0.6].map(|z| game.add(at([2.0, 0.0, WALL + z]).tag(field.rigged)));
    let me = game.enter(attacks.iter().fold(at([0.0, 0.0, WALL + 1.0]).grant(orb), |me, attack| me.grant(attack.0)));
    for (count, (attack, aim)) in (1..).zip(attacks) {
        game.client_mut(me).activate(attack, aim).unwrap();
        game.run(60);
        let name = game.server().rules().name(attack);
        assert_eq!([covered, exposed].map(|target| game.lost(target)), [0.0, count as f32], "{name}");
    }
    game.server_mut().despawn(exposed);
    game.client_mut(me).activate(orb, EAST).unwrap();
    game.run(90);
    assert_eq!(game.lost(covered), 0.0);
}

#[test]
fn with_a_level_and_no_clip_walls_stop_dashes_and_turn_bolts_and_the_floor_stops_neither() {
    let (mut rules, field) = field();
    let dash = Dash::new(30.0, secs(0.2), 9, secs(1.0)).def(&mut rules);
    let dash = rules.ability("Dash", dash);
    let fire = add(&mut rules, bolt(&field, 20.0).bouncing(1, 1.0));
    let mut game = start(rules, &field);
    let me = game.enter(at([0.0; 3]).grant(dash).grant(fire));
    let target = game.add(at([20.0, 0.0, 0.0]).tag(field.target));
    game.run(30);
    game.client_mut(me).activate(fire, [1.0, 0.0, -1.0]).unwrap();
    game.run(120);
    assert_eq!(game.lost(target), 1.0);

    let glancing = [1.0, 0.0, -0.02];
    for (aim, end) in [(SOUTH, [0.0, 0.0, WALL]), (EAST, [30.0, 0.0, WALL]), (NORTH, [30.0, 0.0, 20.0])] {
        game.client_mut(me).activate(dash, aim).unwrap();
        game.run(40);
        assert_near(game.place(game.actor(me)), end, 0.05);
    }
    for aim in [SOUTH, glancing, glancing, SOUTH, [0.0, -1.0, 0.0]] {
        game.client_mut(me).activate(dash, aim).unwrap();
        game.run(40);
        let [_, y, z] = game.place(game.actor(me));
        assert!((WALL - 0.02..WALL + 0.05).contains(&z) && y > -0.02, "{aim:?}: {y} {z}");
    }
    assert_eq!(game.client(me).stats().corrections, 0);
}
