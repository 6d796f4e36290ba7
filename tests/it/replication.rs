//! Bandwidth, and who sees what.

use precast::{Audience, Rng};

use crate::support::wire::{Action, Report, Rig, bytes};
use crate::support::*;

fn bytes_in_a_second(game: &mut Match<Arena>, who: Tester) -> u64 {
    let before = game.client(who).stats().bytes_received;
    game.run(60);
    game.client(who).stats().bytes_received - before
}

fn runners(game: &mut Match<Arena>, spawns: impl Iterator<Item = Spawn<Pawn>>) -> Vec<ActorId> {
    let actors: Vec<_> = spawns.map(|spawn| game.server_mut().spawn(spawn)).collect();
    actors.iter().for_each(|actor| game.server_mut().drive(*actor, 0.37));
    actors
}

#[test]
fn an_unchanged_actor_costs_nothing() {
    let cost = |idle| {
        let (rules, a) = arena();
        let (mut game, me) = solo(rules, a, at(0.0));
        (0..idle).for_each(|index| _ = game.server_mut().spawn(at(index as f32)));
        game.run(300);
        assert_eq!(game.client(me).actors().count(), idle + 1);
        bytes_in_a_second(&mut game, me)
    };
    assert_eq!(cost(500), cost(0));
}

#[test]
fn actors_share_a_tight_budget_by_priority_and_none_starves() {
    let (rules, a) = arena();
    let mut game = Match::with_config(rules.build(a).unwrap(), ServerConfig::default().bytes_per_second(6000), 0);
    let me = game.join(Link::ping(100).loss(0.1), at(0.0));
    let actors =
        runners(&mut game, (0..100).map(|index| at(0.0).attribute(a.mana, if index < 10 { 800.0 } else { 100.0 })));
    let mut rng = Rng::seeded(0);
    // At a steady speed they would cost next to nothing.
    let mut stumble = |game: &mut Match<Arena>| {
        actors.iter().for_each(|actor| game.server_mut().drive(*actor, rng.range(0.1..1.0)));
        game.step();
    };
    (0..600).for_each(|_| stumble(&mut game));
    let before = game.client(me).stats().bytes_received;
    (0..60).for_each(|_| stumble(&mut game));
    let received = game.client(me).stats().bytes_received - before;
    assert!((4500..6600).contains(&received), "{received}");
    let (mut refreshed, x) =
        (vec![0; 100], |game: &Match<Arena>, actor| game.client(me).actor(actor).unwrap().body().at[0]);
    for _ in 0..300 {
        let before: Vec<_> = actors.iter().map(|actor| x(&game, *actor)).collect();
        stumble(&mut game);
        (0..100).for_each(|index| refreshed[index] += u32::from(x(&game, actors[index]) != before[index]));
    }
    let (favoured, rest) = refreshed.split_at(10);
    assert!(
        *rest.iter().min().unwrap() >= 8 && *favoured.iter().min().unwrap() > 3 * rest.iter().max().unwrap(),
        "{refreshed:?}"
    );
}

#[test]
fn an_actor_that_a_key_touched_comes_with_the_verdict_whatever_the_budget() {
    let (mut rules, a) = arena();
    let hit = rules.ability("Hit", AbilityDef::instant(move |cx, target| Ok(_ = cx.add_base(target, a.health, -1.0))));
    let mut game = Match::with_config(rules.build(a).unwrap(), ServerConfig::default().bytes_per_second(1), 0);
    let (target, me) =
        (runners(&mut game, (0..60).map(|_| at(0.0)))[30], game.join(Link::ping(100), at(0.0).grant(hit)));
    game.run(200);
    game.client_mut(me).activate(hit, target).unwrap();
    for _ in 0..30 {
        game.step();
        assert_eq!(game.client(me).actor(target).unwrap().get(a.health), 99.0);
    }
}

#[test]
fn an_actor_is_sent_no_sooner_for_a_change_that_the_player_who_made_it_may_not_see() {
    let places_told = |audience, is_suspect: bool| {
        let (mut rules, a) = arena();
        let suspect = rules.tag("Suspect");
        rules.tag_audience(suspect, Audience::Server);
        let guilt = rules.attribute("Guilt", Attribute::new(0.0).audience(audience));
        let denounce = AbilityDef::instant(move |cx: &mut Cx<Arena>, target: ActorId| {
            if cx.actor(target).is_some_and(|it| it.has(suspect)) {
                cx.add_base(target, guilt, 1.0);
            }
            Ok(())
        });
        let denounce = rules.ability("Denounce", denounce);
        let mut game = Match::with_config(rules.build(a).unwrap(), ServerConfig::default().bytes_per_second(1), 0);
        let spawn = if is_suspect { at(0.0).tag(suspect).team(Team::new(1)) } else { at(0.0).team(Team::new(1)) };
        let target = runners(&mut game, (0..60).map(|_| spawn.clone()))[30];
        let [stranger, ally] = [2, 1].map(|team| at(0.0).team(Team::new(team)).grant(denounce));
        let players = [stranger, ally].map(|spawn| game.join(Link::ping(100), spawn));
        game.run(200);
        for player in players {
            game.client_mut(player).activate(denounce, target).unwrap();
        }
        game.run(15);
        assert_eq!(game.server().actor(target).unwrap().get(guilt), if is_suspect { 2.0 } else { 0.0 });
        players.map(|player| game.client(player).confirmed(target).unwrap().body().at)
    };
    // For a stranger, and for an ally.
    let is_hurried = |audience| {
        let [innocent, guilty] = [false, true].map(|is_suspect| places_told(audience, is_suspect));
        [0, 1].map(|player| innocent[player] != guilty[player])
    };
    assert_eq!(is_hurried(Audience::Everyone), [true, true]);
    assert_eq!(is_hurried(Audience::Allies), [false, true]);
    assert_eq!(is_hurried(Audience::Owner), [false, false]);
}

#[test]
fn an_update_too_large_for_a_datagram_still_arrives() {
    let (mut rules, a) = arena();
    let mark = rules.effect("Mark", EffectDef::infinite());
    let mut game = Match::new(rules.build(a).unwrap());
    let me = game.join(Link::ping(200).loss(0.2), (0..200).fold(at(0.0), |spawn, _| spawn.effect(mark)));
    game.settle();
    assert_eq!(game.predicted(me).effects().count(), 200);
}

#[test]
fn hidden_and_despawned_are_different_events_and_a_hidden_actor_comes_back() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    let (other, player) = (game.server_mut().spawn(at(1.0)), game.player(me));
    type Deed<'a> = &'a dyn Fn(&mut Match<Arena>);
    let steps: [Deed<'_>; 6] = [
        &|_| {},
        &|game| game.meddle(other, |cx, id| cx.add_tag(id, a.hidden)),
        &|game| game.meddle(other, |cx, id| cx.remove_tag(id, a.hidden)),
        &|game| game.server_mut().set_interest(player, Some(&[])),
        &|game| game.server_mut().set_interest(player, None),
        &|game| game.server_mut().despawn(other),
    ];
    game.take_events(me);
    for step in steps {
        step(&mut game);
        game.settle();
    }
    let (appeared, hidden) = (Event::Appeared(other), Event::Hidden(other));
    assert_eq!(
        game.events(me),
        [appeared.clone(), hidden.clone(), appeared.clone(), hidden, appeared, Event::Despawned(other)]
    );
}

#[test]
fn an_actor_that_hides_and_is_despawned_between_two_updates_is_only_hidden() {
    let (rules, a) = arena();
    let mut game = Match::with_config(rules.build(a).unwrap(), ServerConfig::default().ticks_per_update(6), 0);
    let (other, me) = (game.server_mut().spawn(at(1.0)), game.join(Link::ping(100), at(0.0)));
    game.run_until(|game| game.server().tick().get() % 6 == 1);
    game.take_events(me);
    game.meddle(other, |cx, id| cx.add_tag(id, a.hidden));
    game.step();
    game.server_mut().despawn(other);
    game.run(30);
    assert_eq!(game.events(me), [Event::Hidden(other)]);
}

#[test]
fn a_client_that_never_acknowledges_is_dropped_before_the_actors_that_have_gone_pile_up() {
    let (rules, a) = arena();
    // A small budget would itself stop new actors from being sent.
    let config = ServerConfig::default().ticks_per_update(1).bytes_per_second(10_000_000);
    let mut rig = Rig::with_config(&rules.build(a).unwrap(), &at(0.0), config);
    let run = |rig: &mut Rig, frames| {
        for _ in 0..frames {
            rig.say(Report::default());
            rig.run(1, 0.0);
        }
    };
    let mut debris = Vec::new();
    for _ in 0..100 {
        debris.extend((0..200).map(|_| rig.server.spawn(Spawn::default())));
        run(&mut rig, 1);
    }
    run(&mut rig, 60);
    assert_eq!(rig.rogue_dropped(), None);
    debris.into_iter().for_each(|id| rig.server.despawn(id));
    run(&mut rig, 260);
    assert_eq!(rig.rogue_dropped(), Some(&precast::Disconnect::Overloaded));
}

#[test]
fn tags_effects_and_cues_reach_only_their_audience_and_a_hidden_modifier_still_counts() {
    let (mut rules, a) = arena();
    let (secret, whisper, aura) = (rules.tag("Secret"), rules.cue("Whisper"), rules.lasting_cue("Aura"));
    let plan = rules.tag("Secret.Plan");
    rules.tag_audience(secret, Audience::Owner);
    rules.cue_audience(whisper, Audience::Owner);
    rules.lasting_cue_audience(aura, Audience::Server);
    let boost = EffectDef::infinite().modify(a.speed, Op::Multiply, 3.0).grants(plan).cue(whisper).lasting_cue(aura);
    let boost = rules.effect("Boost", boost.audience(Audience::Server));
    let haste = rules.effect("Haste", EffectDef::infinite().modify(a.speed, Op::Add, 1.0));
    let haste = rules.ability("Haste", applying(haste));
    let (mut game, me) = solo(rules, a, at(0.0).grant(haste));
    let other = game.join(Link::ping(50), at(1.0));
    game.meddle(game.actor(me), |cx, id| cx.apply(boost, id));
    game.run(30);
    for (who, is_owner) in [(me, true), (other, false)] {
        let seen = game.client(who).actor(game.actor(me)).unwrap();
        assert_eq!(
            (seen.has(plan), game.count(who, is_cue(whisper)), seen.grants().count()),
            (is_owner, is_owner.into(), is_owner.into())
        );
        assert_eq!((seen.get(a.speed), seen.effects().count(), seen.lasting_cues().count()), (3.0, 0, 0));
    }
    let before = game.corrections(me);
    game.press(me, haste);
    assert_eq!(game.predicted(me).get(a.speed), 6.0);
    game.settle();
    assert_eq!(game.corrections(me), before);
}

#[test]
fn a_marker_planted_in_hidden_state_changes_no_byte_that_the_client_is_sent() {
    let heard = |place, hide: bool, marker: f32| {
        let (mut rules, a) = arena();
        let audience = |narrow| if hide { narrow } else { Audience::Everyone };
        let own = rules.attribute("Own", Attribute::new(0.0).audience(audience(Audience::Owner)));
        let dark = rules.attribute("Dark", Attribute::new(0.0).audience(audience(Audience::Server)));
        let (amount, cue) = (rules.amount("Amount"), rules.cue::<f32>("Cue"));
        rules.cue_audience(cue, audience(Audience::Owner));
        let note = rules.effect("Note", EffectDef::infinite().audience(audience(Audience::Owner)));
        let curse = rules.effect(
            "Curse",
            EffectDef::infinite().every(9.0).modify(a.health, Op::Add, Magnitude::source_snapshot(own)),
        );
        let everyone = |cx: &mut Cx<Arena>, ()| {
            Ok(cx.actors().map(|it| it.id()).collect::<Vec<_>>().into_iter().for_each(|id| _ = cx.body_of(id)))
        };
        let touch = rules.ability("Touch", AbilityDef::instant(everyone));
        let mut rig = Rig::new(&rules.build(a).unwrap(), &at(0.0).grant(touch));
        let rogue = rig.rogue_actor;
        let plant = |cx: &mut Cx<Arena>| {
            let id = cx.id();
            match place {
                0 => drop(cx.set_base(id, own, marker)),
                1 => drop(cx.set_base(rogue, dark, marker)),
                2 => drop(cx.apply_spec(cx.spec(note).with_amount(amount, marker), id)),
                3 => cx.cue_on(id, cue, marker),
                4 => drop((cx.set_base(id, own, marker), cx.apply(curse, rogue), cx.set_base(id, own, 0.0))),
                5 => cx.body_of(if hide { id } else { rogue }).unwrap().secret = u64::from(marker.to_bits()),
                6 => drop(cx.grant(if hide { id } else { rogue }, Grant::new(touch).data(&marker))),
                _ => drop(cx.spawn([a.hidden].into_iter().filter(|_| hide).fold(at(marker), Spawn::tag))),
            }
            Ok(())
        };
        rig.server.edit(rig.honest_actor, plant).unwrap();
        let order = rig.order(Action::Activate(touch.erase(), vec![]));
        assert_eq!(rig.attempt(order), Some(Ok(())));
        let mut heard = rig.heard.concat();
        for _ in 0..10 {
            rig.say(Report::default());
            rig.run(1, 0.0);
            heard.extend(rig.heard.concat());
        }
        heard
    };
    // With nothing hidden, each of these places must leak, or the test would prove nothing.
    for (place, hide) in (0..8).flat_map(|place| [(place, true), (place, false)]) {
        assert_eq!(heard(place, hide, 1234.5678) == heard(place, hide, 8.7654), hide, "place {place}");
    }
}

#[test]
fn aiming_at_a_hidden_actor_is_refused_just_like_aiming_at_none() {
    let (mut rules, a) = arena();
    let hit = AbilityDef::instant(move |cx, targets: Vec<Option<ActorId>>| {
        let target = cx.actor(targets[0].unwrap()).ok_or(Refusal::NoTarget)?.id();
        Ok(_ = cx.add_base(target, a.health, -1.0))
    });
    let hit = rules.ability("Hit", hit);
    let mut rig = Rig::new(&rules.build(a).unwrap(), &at(0.0).grant(hit));
    let [hidden, gone, seen] = [at(1.0).tag(a.hidden), at(1.0), at(1.0)].map(|spawn| rig.server.spawn(spawn));
    rig.server.despawn(gone);
    let verdicts = [hidden, gone, seen].map(|target| {
        let order = rig.order(Action::Activate(hit.erase(), bytes(&vec![Some(target)])));
        rig.attempt(order).unwrap()
    });
    assert_eq!(verdicts, [Err(Refusal::NoTarget), Err(Refusal::NoTarget), Ok(())]);
}
