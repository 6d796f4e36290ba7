//! Saving an actor or a match, and loading it under other rules.

use precast::transport::Memory;
use precast::{DefinitionKind, Disconnect, FileError, ListenServer, Migration, Stacking};
use precast_abilities::{Dash, Knockback};

use crate::scene;
use crate::support::*;

pub struct Kit {
    pub a: Arena,
    pub haste: EffectId,
    pub blessed: TagId,
    pub blink: AbilityId,
}

/// Rules in which `extras` come first, so that every handle has another number.
pub fn rules(hz: u32, extras: &[&str], haste_name: &str) -> (Rules<Arena>, Kit) {
    let (mut r, a) = arena_at(hz);
    for name in extras {
        r.attribute(name, Attribute::new(3.0));
        r.tag(name);
        r.effect(name, EffectDef::infinite());
        r.ability(name, nothing());
    }
    r.attribute("Luck", Attribute::new(0.0));
    let blessed = r.tag("Blessed");
    let haste = EffectDef::timed(secs(10.0)).modify(a.speed, Op::Add, 2.0).stacking(Stacking::by_target(3));
    let haste = r.effect(haste_name, haste);
    let blink = r.ability("Blink", applying(haste).cost(a.mana, 10.0).cooldown(secs(8.0)).charges(3));
    (r.build(a).unwrap(), Kit { a, haste, blessed, blink })
}

/// A match in which the player blinked twice, two seconds ago.
pub fn veteran(before: impl FnOnce(&mut Server<Arena>)) -> (Match<Arena>, Tester) {
    let (rules, kit) = rules(60, &[], "Haste");
    let luck = rules.find("Luck").unwrap();
    let mut game = Match::new(rules);
    before(game.server_mut());
    let me = game.join(Link::ping(100), at(4.0).grant(kit.blink).tag(kit.blessed).attribute(luck, 6.0));
    game.press(me, kit.blink);
    game.press(me, kit.blink);
    game.run_until(|game| game.actual(me).effect(kit.haste).is_some());
    game.run(119);
    (game, me)
}

#[track_caller]
pub fn assert_veteran(rules: &Rules<Arena>, actor: ActorRef<'_, Pawn>, kit: &Kit) {
    let haste = actor.effect(kit.haste).unwrap();
    let blink = actor.grant(kit.blink).unwrap();
    let values = [kit.a.mana, kit.a.speed, rules.find("Luck").unwrap()].map(|attribute| actor.get(attribute));
    assert_eq!((values, actor.body().at[0], actor.has(kit.blessed)), ([80.0, 5.0, 6.0], 4.0, true));
    assert_eq!((haste.stacks(), blink.charges()), (2, 1));
    let left = [haste.progress(), blink.recharge()].map(|it| (it.unwrap().left().as_secs_f32() * 10.0).round());
    assert_eq!(left, [80.0, 60.0]);
}

fn load(rules: &Rules<Arena>, save: &[u8], migration: &Migration) -> Result<Server<Arena>, FileError> {
    Server::load(rules.clone(), ServerConfig::default(), save, migration)
}

#[test]
fn an_actor_carries_everything_into_a_match_with_reordered_definitions_and_another_tick_rate() {
    let (game, me) = veteran(|_| {});
    let save = game.server().save_actor(game.actor(me)).unwrap();
    let (rules, kit) = rules(24, &["New", "Newer"], "Haste");
    let mut other = Match::new(rules.clone());
    other.run(1000);
    let spawn = rules.load_actor(&save, &Migration::default()).unwrap();
    let id = other.server_mut().spawn(spawn.clone());
    assert_veteran(&rules, other.server().actor(id).unwrap(), &kit);
    assert_eq!(other.server().actor(id).unwrap().get(rules.find("New").unwrap()), 3.0);
    other.run_for(secs(8.1));
    assert_eq!(other.server().actor(id).unwrap().get(kit.a.speed), 1.0);

    let player = other.join(Link::ping(100), spawn);
    other.press(player, kit.blink);
    other.settle();
    assert_eq!((other.actual(player).get(kit.a.speed), other.corrections(player)), (7.0, 0));
}

#[test]
fn a_match_opens_with_reordered_definitions_at_another_tick_rate() {
    let (game, me) = veteran(|_| {});
    let (rules, kit) = rules(144, &["New"], "Haste");
    let loaded = load(&rules, &game.server().save().unwrap(), &Migration::default()).unwrap();
    assert_veteran(&rules, loaded.actor(game.actor(me)).unwrap(), &kit);
}

#[test]
fn a_definition_that_is_gone_is_an_error_until_the_game_renames_or_discards_it() {
    let (game, me) = veteran(|_| {});
    let save = game.server().save().unwrap();
    let (rules, kit) = rules(60, &[], "Swiftness");
    let error = load(&rules, &save, &Migration::default()).unwrap_err();
    assert!(error.to_string().contains("the rules lack effect \"Haste\""), "{error}");

    let renamed = Migration::default().rename(DefinitionKind::Effect, "Haste", "Swiftness");
    assert_veteran(&rules, load(&rules, &save, &renamed).unwrap().actor(game.actor(me)).unwrap(), &kit);

    let loaded = load(&rules, &save, &Migration::default().discard(DefinitionKind::Effect, "Haste")).unwrap();
    let actor = loaded.actor(game.actor(me)).unwrap();
    assert_eq!((actor.effects().count(), actor.get(kit.a.speed)), (0, 1.0));
}

#[test]
fn an_ability_whose_state_has_changed_type_is_named_and_can_be_reset() {
    struct Waits<S>(S);

    impl<S: precast::Data + Copy + Send + Sync> Ability<Arena> for Waits<S> {
        type Args = ();
        type State = S;

        fn activate(&self, _: &mut Cx<Arena>, (): ()) -> Result<Step<S>, Refusal> {
            Ok(Step::wait(self.0).after(secs(60.0)))
        }
    }

    fn with_state<S: precast::Data + Copy + Send + Sync>(state: S) -> (Rules<Arena>, AbilityId) {
        let (mut r, a) = arena();
        let stunned = a.stunned;
        let wait = r.ability("Wait", AbilityDef::new(Waits(state)).owns(stunned));
        (r.build(a).unwrap(), wait)
    }

    let (old, wait) = with_state(1u8);
    let mut server = Server::new(old, ServerConfig::default());
    let id = server.spawn(at(0.0).grant(wait));
    server.edit(id, |cx| cx.activate(wait, ())).unwrap();
    let save = server.save().unwrap();

    let (new, _) = with_state([0.5f32; 4]);
    let error = load(&new, &save, &Migration::default()).unwrap_err();
    assert!(error.to_string().contains("the state of ability \"Wait\""), "{error}");
    let loaded = load(&new, &save, &Migration::default().reset("Wait")).unwrap();
    let actor = loaded.actor(id).unwrap();
    assert_eq!((actor.grants().count(), actor.activations().count(), actor.tags().count()), (1, 0, 0));
}

#[test]
fn a_saved_actor_leaves_behind_the_stacks_that_other_actors_hold_on_it() {
    struct Grip(EffectId);

    impl Ability<Arena> for Grip {
        type Args = ActorId;
        type State = ();

        fn activate(&self, cx: &mut Cx<Arena>, target: ActorId) -> Result<Step, Refusal> {
            cx.hold(self.0, target);
            Ok(Step::wait(()).after(secs(60.0)))
        }
    }

    let (mut r, a) = arena();
    let gripped =
        EffectDef::infinite().grants(a.stunned).modify(a.speed, Op::Add, 1.0).stacking(Stacking::by_target(3));
    let gripped = r.effect("Gripped", gripped);
    let grip = r.ability("Grip", AbilityDef::new(Grip(gripped)));
    let rules = r.build(a).unwrap();
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    let [holder, victim] = [0.0, 1.0].map(|x| server.spawn(at(x).grant(grip)));
    let carried = |server: &Server<Arena>| {
        let mut other = Server::new(rules.clone(), ServerConfig::default());
        let id = other.spawn(rules.load_actor(&server.save_actor(victim).unwrap(), &Migration::default()).unwrap());
        let actor = other.actor(id).unwrap();
        (actor.has(a.stunned), actor.get(a.speed))
    };

    server.edit(holder, |cx| cx.activate(grip, victim)).unwrap();
    assert_eq!((server.actor(victim).unwrap().get(a.speed), carried(&server)), (2.0, (false, 1.0)));
    server.edit(holder, |cx| Ok(cx.apply(gripped, victim))).unwrap();
    assert_eq!((server.actor(victim).unwrap().get(a.speed), carried(&server)), (3.0, (true, 2.0)));
}

#[test]
fn effects_follow_the_tags_that_an_actor_is_left_with_when_it_is_loaded() {
    let with_rain = |has_rain: bool| {
        let (mut r, a) = arena();
        let wet = r.tag("Wet");
        r.effect("Slide", EffectDef::infinite().active_while(wet).modify(a.speed, Op::Add, 1.0));
        r.effect("Stride", EffectDef::infinite().active_while(TagQuery::none([wet])).modify(a.speed, Op::Add, 10.0));
        r.effect("Drip", EffectDef::infinite().removed_when(TagQuery::none([wet])).modify(a.speed, Op::Add, 100.0));
        if has_rain {
            r.effect("Rain", EffectDef::infinite().grants(wet));
        }
        r.build(a).unwrap()
    };
    let (old, new) = (with_rain(true), with_rain(false));
    let speed = old.game().speed;
    let mut server = Server::new(old.clone(), ServerConfig::default());
    let id = server.spawn(at(0.0));
    for name in ["Rain", "Slide", "Stride", "Drip"] {
        server.edit(id, |cx| Ok(cx.apply(old.find(name).unwrap(), id))).unwrap();
    }
    assert_eq!(server.actor(id).unwrap().get(speed), 102.0);

    let migration = Migration::default().discard(DefinitionKind::Effect, "Rain");
    let mut loaded = load(&new, &server.save().unwrap(), &migration).unwrap();
    let twin = loaded.spawn(new.load_actor(&server.save_actor(id).unwrap(), &migration).unwrap());
    assert_eq!([id, twin].map(|id| loaded.actor(id).unwrap().get(speed)), [11.0; 2]);
}

#[test]
fn a_loaded_actor_can_be_given_again_what_it_was_given_in_its_first_match() {
    let (mut r, a) = arena();
    let drain = r.effect("Drain", EffectDef::infinite().every(secs(1.0)).modify(a.mana, Op::Add, -1.0));
    let idle = r.ability("Idle", nothing());
    let rules = r.build(a).unwrap();
    let mut first = Match::new(rules.clone());
    let id = first.server_mut().spawn(at(0.0).effect(drain).grant(idle));
    let spawn = rules.load_actor(&first.server().save_actor(id).unwrap(), &Migration::default()).unwrap();

    let mut game = Match::new(rules);
    assert_eq!(game.server_mut().spawn(spawn.effect(drain).grant(idle)), id);
    game.run(150);
    let actor = game.server().actor(id).unwrap();
    let grants: Vec<_> = actor.grants().map(|grant| grant.id()).collect();
    assert_eq!(actor.get(a.mana), 96.0);
    assert_ne!(grants[0], grants[1]);
}

#[test]
fn players_take_their_seats_in_a_restarted_server_and_an_unclaimed_seat_runs_out() {
    let (mut game, me) = veteran(|_| {});
    let absent = game.join(Link::ping(100), at(9.0));
    let (rules, kit) = rules(60, &[], "Haste");
    let config = ServerConfig::default().keep_seats_for(secs(1.0));
    let loaded = Server::load(rules, config, &game.server().save().unwrap(), &Migration::default()).unwrap();
    let seat = game.client(me).seat().unwrap();
    let mut host = host(loaded, ClientConfig::default().resume(seat));

    let events: Vec<_> = std::iter::from_fn(|| host.server_mut().poll_event()).collect();
    assert_eq!(events, [ServerEvent::Rejoined(game.player(me)), ServerEvent::Left(game.player(absent))]);
    assert_eq!(host.client().me().unwrap().id(), game.actor(me));
    assert!(host.client_mut().activate(kit.blink, ()).is_ok());
    assert!(host.server_mut().spawn(at(0.0)) > game.actor(absent));
}

/// Runs `server` with a host for a second and a half.
fn host(server: Server<Arena>, config: ClientConfig) -> ListenServer<Arena> {
    let mut host = ListenServer::hosting(server, config, Memory::new());
    (0..90).for_each(|frame| host.update(secs(5000.0) + ticks(frame), 0.0, &mut Vec::new()));
    host
}

#[test]
fn a_server_that_has_shut_down_keeps_its_seats_for_a_save_and_lets_no_one_back_in() {
    let (mut game, me) = veteran(|_| {});
    let (seat, actor) = (game.client(me).seat().unwrap(), game.actor(me));
    game.take_server_events();
    game.server_mut().shut_down();
    let early = game.connect(Link::ping(100), ClientConfig::default().resume(seat), Box::default());
    game.run_for(secs(70.0));
    assert!(game.events(early).contains(&Event::Disconnected(Disconnect::ShutDown)));
    assert!(!game.server_events().contains(&ServerEvent::Left(seat.player())));

    let loaded = load(game.server().rules(), &game.server().save().unwrap(), &Migration::default()).unwrap();
    let mut host = host(loaded, ClientConfig::default().resume(seat));
    assert_eq!(host.server_mut().poll_event(), Some(ServerEvent::Rejoined(seat.player())));
    assert_eq!(host.client().me().unwrap().id(), actor);
}

#[test]
fn a_restart_from_an_older_save_gives_no_one_the_id_of_a_player_who_joined_after_it() {
    let (mut game, me) = veteran(|_| {});
    let save = game.server().save().unwrap();
    let later = game.join(Link::ping(100), at(0.0));
    let mut ids = std::collections::BTreeSet::from([me, later].map(|who| game.player(who)));
    for _ in 0..3 {
        let loaded = load(game.server().rules(), &save, &Migration::default()).unwrap();
        let stranger = host(loaded, ClientConfig::default()).client().player().unwrap();
        assert!(ids.insert(stranger) && stranger.get() < 1 << 53, "{stranger}");
    }
}

#[test]
fn a_buff_of_one_stack_for_each_source_does_not_add_up_over_logouts() {
    for stacking in [Stacking::by_source(1), Stacking::by_source(1).deny_overflow()] {
        let (mut r, a) = arena();
        let bless = r.effect("Bless", EffectDef::infinite().modify(a.speed, Op::Add, 10.0).stacking(stacking));
        let rules = r.build(a).unwrap();
        let mut server = Server::new(rules.clone(), ServerConfig::default());
        let [mut hero, friend, other] = [(); 3].map(|()| server.spawn(at(0.0)));
        for _ in 0..3 {
            server.edit(friend, |cx| Ok(cx.apply(bless, hero))).unwrap();
            let save = server.save_actor(hero).unwrap();
            server.despawn(hero);
            hero = server.spawn(rules.load_actor(&save, &Migration::default()).unwrap());
        }
        let speeds = [friend, other, friend].map(|source| {
            server.edit(source, |cx| Ok(cx.apply(bless, hero))).unwrap();
            server.actor(hero).unwrap().get(a.speed)
        });
        assert_eq!(speeds, [11.0, 21.0, 21.0]);
    }
}

#[test]
fn a_dash_and_a_knockback_that_are_under_way_keep_their_time_and_their_distance_at_another_tick_rate() {
    let at_rate = |hz| {
        let (mut r, line) = scene::line::line_at(hz);
        let dash = Dash::new(12.0, secs(1.0), 1, secs(5.0)).def(&mut r);
        let push = Knockback::new(12.0, secs(1.0), 30.0).def(&mut r, "Push");
        let (dash, push) = (r.ability("Dash", dash), r.ability("Push", push));
        (r.build(line).unwrap(), dash, push)
    };
    let (rules, dash, push) = at_rate(60);
    let mut server = Server::new(rules, ServerConfig::default());
    let [dasher, pushed] = [0.0, 10.0].map(|x| server.spawn(scene::line::at(x).grant(dash).grant(push)));
    server.edit(dasher, |cx| cx.activate(push, pushed).and(cx.activate(dash, [1.0, 0.0, 0.0]))).unwrap();
    (0..=30).for_each(|frame| server.update(ticks(frame)));

    for hz in [20, 144] {
        let rules = at_rate(hz).0;
        let mut loaded = Server::load(rules.clone(), Default::default(), &server.save().unwrap(), &Default::default());
        let loaded = loaded.as_mut().unwrap();
        let mut places_after = |seconds: f32| {
            (0..=(seconds * hz as f32) as u64).for_each(|frame| loaded.update(rules.rate().duration(frame)));
            [dasher, pushed].map(|id| loaded.actor(id).unwrap().body().x.round())
        };
        assert_eq!(
            [places_after(0.25), places_after(0.5), places_after(2.0)],
            [[9.0, 19.0], [12.0, 22.0], [12.0, 22.0]]
        );
    }
}

#[test]
fn a_save_that_is_damaged_newer_oversized_or_of_another_kind_gets_an_error_that_says_so() {
    let (game, me) = veteran(|_| {});
    let save = game.server().save().unwrap();
    let error = |bytes: &[u8]| load(game.server().rules(), bytes, &Migration::default()).unwrap_err().to_string();
    for at in 10..save.len() {
        let mut changed = save.clone();
        changed[at] ^= 4;
        assert!(error(&changed).contains("damaged") && error(&save[..at]).contains("damaged"), "byte {at}");
    }
    assert!(error(&[&save[..8], &[9, 0], &save[10..]].concat()).contains("format 9"));
    assert!(error(&game.server().save_actor(game.actor(me)).unwrap()).contains("this is a saved actor"));
    assert!(error(&[]).contains("this is empty"));
    let mut huge = vec![0; (1 << 27) + 1];
    huge[..10].copy_from_slice(&save[..10]);
    assert!(error(&huge).contains("too large"));
    assert!(matches!(game.server().save_actor(ActorId::new(99)), Err(FileError::NoActor)));
}
