//! Teams, filters, what allies are told, and what a team sees.

use precast::rewind::Trace;
use precast::{Audience, Region, Relation};
use precast_abilities::Blast;

use super::yard::*;

#[test]
fn a_spawn_takes_the_team_of_its_spawner_unless_it_is_given_one_and_keeps_it() {
    let (mut rules, kit) = yard();
    let summon = AbilityDef::instant(|cx: &mut Cx<Yard>, ()| {
        for spawn in [at([1.0; 3]), at([2.0; 3]).team(PINK), at([3.0; 3]).team(None)] {
            cx.spawn(spawn);
        }
        Ok(())
    });
    let summon = rules.ability("Summon", summon);
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).grant(summon));
    game.client_mut(me).activate(summon, ()).unwrap();
    let teams = |game: &Match<Yard>| {
        [0.0, 1.0, 2.0, 3.0].map(|x| game.client(me).actors().find(|actor| actor.body().at[0] == x).unwrap().team())
    };
    assert_eq!(teams(&game), [Some(RED), Some(RED), Some(PINK), None]);

    game.settle();
    game.meddle(game.actor(me), |cx| cx.set_team(cx.id(), BLUE));
    game.settle();
    assert_eq!(teams(&game), [Some(BLUE), Some(RED), Some(PINK), None]);
}

#[test]
fn the_game_says_which_teams_are_allied_and_a_client_agrees() {
    let (mut game, kit) = plain();
    let me = game.enter(kit.hero(RED, 0.0));
    let [red, pink, blue, stray] = [Some(RED), Some(PINK), Some(BLUE), None].map(|team| game.add(kit.hero(team, 3.0)));
    let ids = [game.actor(me), red, pink, blue, stray];
    let wanted = [Relation::Same, Relation::Ally, Relation::Ally, Relation::Enemy, Relation::Neutral];

    assert_eq!(game.meddle(ids[0], |cx| ids.map(|id| cx.relation(id).unwrap())), wanted);
    let client = game.client(me);
    assert_eq!(ids.map(|id| client.rules().relation(client.me().unwrap(), client.actor(id).unwrap())), wanted);
}

#[test]
fn a_filter_picks_from_traces_overlaps_and_regions_by_relation_tag_and_closure() {
    let (mut game, kit) = plain();
    let me = game.add(kit.hero(RED, 0.0));
    let [ally, enemy, stray, corpse] =
        [(Some(RED), 2.0), (Some(BLUE), 4.0), (None, 6.0), (Some(BLUE), 8.0)].map(|it| game.add(kit.hero(it.0, it.1)));
    game.meddle(stray, |cx| cx.add_tag(stray, kit.stunned));
    game.meddle(corpse, |cx| cx.add_tag(corpse, kit.dead));

    for (filter, wanted) in [
        (Filter::foes(), vec![enemy, stray]),
        (Filter::of([Relation::Ally]), vec![ally]),
        (kit.stunned.into(), vec![stray]),
        (kit.dead.into(), vec![corpse]),
        (Filter::anyone().when::<Body>(|me, other| other.body().at[2] > me.body().at[2] + 3.0), vec![enemy, stray]),
    ] {
        let found: [Vec<ActorId>; 3] = game.meddle(me, |cx| {
            let hits = cx.trace(Trace::ray(NORTH, [0.0, 0.0, 20.0]).meeting(&filter)).unwrap();
            [
                hits.iter().filter_map(|hit| hit.body).collect(),
                cx.overlap_meeting(NORTH, 20.0, &filter).unwrap(),
                cx.actors_in(Region::sphere(NORTH, 20.0).meeting(&filter)).map(|actor| actor.id()).collect(),
            ]
        });
        assert!(found.iter().all(|ids| *ids == wanted), "{filter:?} met {found:?}");
    }
}

#[test]
fn a_trace_that_stops_at_its_first_hit_is_not_stopped_by_one_whom_its_filter_leaves_out() {
    let (mut game, kit) = plain();
    let [me, _, enemy] = kit.line_up().map(|hero| game.add(hero));
    game.add(kit.hero(BLUE, 9.0));
    let ray = Trace::ray(NORTH, [0.0, 0.0, 20.0]).first_only();
    let hits = game.meddle(me, |cx| cx.trace(ray.meeting(&Filter::foes())).unwrap());
    assert_eq!(hits.iter().map(|hit| hit.body).collect::<Vec<_>>(), [Some(enemy)]);
}

#[test]
fn an_ally_neither_blocks_nor_is_hurt_by_a_ready_made_attack_and_one_with_no_team_is_hit() {
    for team in [Some(BLUE), None] {
        let (mut game, kit) = plain();
        let me = game.enter(kit.hero(RED, 0.0));
        let (ally, foe) = (game.add(kit.hero(RED, 3.0)), game.add(kit.hero(team, 5.0)));
        game.shoot(me);
        game.cast(me, kit.bolt, NORTH);
        game.cast(me, kit.sweep, NORTH);
        game.cast(me, kit.blast, [0.0, 0.0, 4.0]);

        let seen = [ally, foe].map(|id| shown(game.frames(me), id, |actor| actor.get(kit.health)));
        assert_eq!(seen, [vec![100.0], vec![100.0, 70.0, 60.0, 50.0, 40.0]]);
        assert_eq!(([ally, foe].map(|id| game.health(id)), game.corrections(me)), ([100.0, 40.0], 0));
    }
}

#[test]
fn a_ready_made_ability_with_another_filter_reaches_allies_alone() {
    let (mut rules, kit) = yard();
    let def = Blast::new(kit.graze, 20.0, 5.0).filter(Filter::of([Relation::Ally])).def(&mut rules);
    let rally = rules.ability("Rally", def);
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).grant(rally));
    let others = [Some(PINK), Some(BLUE), None].map(|team| game.add(kit.hero(team, 4.0)));
    game.cast(me, rally, [0.0, 0.0, 3.0]);
    assert_eq!(others.map(|id| game.health(id)), [90.0, 100.0, 100.0]);
}

#[test]
fn an_ally_who_changes_sides_is_shot_from_then_on() {
    let (mut game, kit) = plain();
    let me = game.enter(kit.hero(RED, 0.0));
    let turncoat = game.add(kit.hero(RED, 3.0));
    game.shoot(me);
    game.meddle(turncoat, |cx| cx.set_team(turncoat, BLUE));
    game.run(30);
    game.shoot(me);
    assert_eq!((game.health(turncoat), game.corrections(me)), (70.0, 0));
}

precast::handles!(
    struct Secrets;

    fn register(rules: &mut Builder) -> Self {
        let charge: AttributeId = rules.attribute("Charge", Attribute::new(0.0).audience(Audience::Allies));
        let ready: TagId = rules.tag("Ready");
        let _ = rules.tag_audience(ready, Audience::Allies);
        let plot: EffectId = rules.effect("Plot", EffectDef::infinite().audience(Audience::Allies));
        let glow: LastingCueId = rules.lasting_cue("Glow");
        let _ = rules.lasting_cue_audience(glow, Audience::Allies);
        let glowing: EffectId = rules.effect("Glowing", EffectDef::infinite().lasting_cue(glow));
        let ping: CueId = rules.cue("Ping");
        let _ = rules.cue_audience(ping, Audience::Allies);
    }
);

impl Secrets {
    /// A red player who has every secret, an ally and an enemy.
    fn start() -> (Match<Yard>, Self, [Tester; 3]) {
        let (mut rules, kit) = yard();
        let it = Self::register(&mut rules);
        let mut game = start(rules, kit);
        let [keeper, ally, enemy] = kit.line_up();
        let keeper = keeper.body(Body { plan: 7, ..Body::default() }).attribute(it.charge, 80.0).tag(it.ready);
        let testers = [keeper.effect(it.plot).effect(it.glowing), ally, enemy].map(|hero| game.enter(hero));
        (game, it, testers)
    }

    /// Which of them `who` knows about `keeper`: attribute, tag, effect, lasting cue, the cue as drawn, and field.
    fn known(self, game: &Match<Yard>, who: Tester, keeper: Tester) -> [bool; 6] {
        let actor = game.client(who).actor(game.actor(keeper)).unwrap();
        [
            actor.get(self.charge) == 80.0,
            actor.has(self.ready),
            actor.effect(self.plot).is_some(),
            actor.lasting_cues().any(|cue| cue == self.glow),
            game.frames(who).last().unwrap().lasting_cues().iter().any(|cue| cue.id() == self.glow),
            actor.body().plan == 7,
        ]
    }
}

#[test]
fn what_is_for_allies_reaches_the_owner_and_an_ally_and_no_enemy() {
    let (mut game, secrets, testers) = Secrets::start();
    game.meddle(game.actor(testers[0]), |cx| cx.cue(secrets.ping));
    game.settle();
    assert_eq!(testers.map(|who| secrets.known(&game, who, testers[0])), [[true; 6], [true; 6], [false; 6]]);
    assert_eq!(testers.map(|who| game.count(who, is_cue(secrets.ping))), [1, 1, 0]);
}

#[test]
fn what_is_for_allies_follows_a_change_of_team_by_the_viewer_or_by_the_actor() {
    let (mut game, secrets, [keeper, first, second]) = Secrets::start();
    let shift = |game: &mut Match<Yard>, moves: &[(Tester, Team)]| {
        moves.iter().for_each(|&(who, team)| game.meddle(game.actor(who), |cx| cx.set_team(cx.id(), team)));
        game.meddle(game.actor(keeper), |cx| cx.cue(secrets.ping));
        game.run(60);
        [first, second].map(|who| (secrets.known(game, who, keeper), game.count(who, is_cue(secrets.ping))))
    };
    assert_eq!(shift(&mut game, &[(first, BLUE), (second, PINK)]), [([false; 6], 0), ([true; 6], 1)]);
    assert_eq!(shift(&mut game, &[(keeper, BLUE)]), [([true; 6], 1), ([false; 6], 1)]);
}

#[test]
fn a_team_shares_what_its_players_and_its_wards_see() {
    let (mut game, kit, fog, me) = fog();
    let scout = game.enter(kit.hero(RED, 100.0).attribute(fog.sight, 10.0));
    let enemy = game.enter(kit.hero(BLUE, 105.0).attribute(fog.sight, 10.0));
    let lurker = game.add(kit.hero(BLUE, 200.0));
    assert_eq!([game.actor(scout), game.actor(enemy), lurker].map(|id| game.knows(me, id)), [true, true, false]);
    assert_eq!([game.actor(scout), game.actor(me), lurker].map(|id| game.knows(enemy, id)), [true, false, true]);

    let ward = game.add(at([0.0, 0.0, 195.0]).team(RED).attribute(fog.sight, 8.0));
    assert!(game.knows(me, lurker) && game.real(lurker).is_seen_by(RED) && !game.knows(enemy, ward));
    game.server_mut().despawn(ward);
    game.run(30);
    assert_eq!((game.knows(me, lurker), game.count(me, |event| *event == Event::Hidden(lurker))), (false, 1));
}

#[test]
fn stealth_hides_from_enemies_and_not_from_allies_or_true_sight() {
    let (mut game, kit, fog, me) = fog();
    let sneak = game.enter(kit.hero(BLUE, 6.0).grant(fog.vanish));
    let (friend, id) = (game.enter(kit.hero(BLUE, 90.0)), game.actor(sneak));
    game.cast(sneak, fog.vanish, ());
    assert_eq!([me, friend].map(|who| game.knows(who, id)), [false, true]);
    game.run(120);
    assert!(game.knows(me, id));

    for (range, is_seen) in [(4.0, false), (7.0, true)] {
        game.meddle(game.actor(me), |cx| cx.set_base(cx.id(), fog.true_sight, range));
        game.cast(sneak, fog.vanish, ());
        assert_eq!(game.knows(me, id), is_seen, "with a true sight of {range}");
    }
}

#[test]
fn an_actor_that_is_always_visible_passes_fog_a_range_and_a_list_of_interest() {
    let (mut game, _, _, me) = fog();
    let player = game.player(me);
    game.server_mut().set_sight(player, Some(10.0));
    game.server_mut().set_interest(player, Some(&[]));
    let far = at([0.0, 0.0, 500.0]);
    let ids = [far.clone().always_visible(), far.clone().team(BLUE).always_visible(), far].map(|it| game.add(it));
    assert_eq!(ids.map(|id| game.knows(me, id)), [true, true, false]);
}

#[test]
fn an_actor_that_sways_at_the_edge_of_sight_does_not_come_and_go() {
    let (mut ranged, kit) = plain();
    let watcher = ranged.enter(kit.hero(RED, 0.0));
    let player = ranged.player(watcher);
    ranged.server_mut().set_sight(player, Some(10.0));
    let (foggy, _, _, me) = fog();

    for (mut game, me) in [(ranged, watcher), (foggy, me)] {
        let swayer = game.add(at([0.0, 0.0, 10.1]).team(BLUE));
        assert!(!game.knows(me, swayer));
        for z in [9.9, 10.1].repeat(15).into_iter().chain([11.0; 3]) {
            game.meddle(swayer, |cx| cx.body_mut().at[2] = z);
            game.run(15);
        }
        let counts = [Event::Appeared(swayer), Event::Hidden(swayer)].map(|it| game.count(me, |event| *event == it));
        assert_eq!(counts, [1, 1]);
    }
}
