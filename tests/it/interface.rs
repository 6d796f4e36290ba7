//! What engines, scripts and HUDs need of the API.

use precast::transport::{Memory, Outgoing, Transport};
use precast::{Cue, Detail, Erased, ListenServer, Stacking};

use crate::support::*;

#[test]
fn definitions_are_listed_in_order_and_found_by_name_only_with_their_own_type() {
    let (mut rules, a) = arena();
    let wave = rules.ability("Wave", nothing());
    let poke = rules.ability("Poke", AbilityDef::instant(|_, _: ActorId| Ok(())));
    let rules = rules.build(a).unwrap();

    assert_eq!(rules.all::<AttributeId>().map(|id| rules.name(id)).collect::<Vec<_>>(), ["Health", "Mana", "Speed"]);
    assert_eq!(rules.all::<AbilityId<Erased>>().collect::<Vec<_>>(), [wave.erase(), poke.erase()]);
    assert_eq!(rules.all::<AbilityId<ActorId>>().collect::<Vec<_>>(), [poke]);
    assert_eq!(rules.find("State.Stunned"), Some(a.stunned));
    assert_eq!(rules.find::<AbilityId<ActorId>>("Poke"), Some(poke));
    assert_eq!(rules.find::<AbilityId<f32>>("Poke"), None);
    assert_eq!(rules.find::<EffectId>("Poke"), None);
}

#[test]
fn an_actor_id_goes_to_a_number_and_back() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    let spawned = game.meddle(game.actor(me), |cx, _| cx.spawn(at(7.0)));
    assert_eq!(game.server().actor(ActorId::new(spawned.get())).unwrap().body().at[0], 7.0);
    assert!(game.server().actor(ActorId::new(0)).is_none());
}

#[test]
fn a_refusal_carries_its_data_from_the_server_and_a_callback_shows_it_with_names() {
    let (mut rules, a) = arena();
    let far = rules.reason("out of range by {} m");
    let lacks = rules.reason("lacks");
    let reach = AbilityDef::instant(move |cx: &mut Cx<Arena>, ()| {
        let names = cx.names();
        cx.on_reject(move |log, why| log.push(names.explain(why)));
        let excess = cx.body().at[0] - 2.0;
        if excess > 0.0 { Err(far.with(excess)) } else { Ok(()) }
    });
    let reach = rules.ability("Reach", reach);
    let (mut game, me) = solo(rules, a, at(0.0).grant(reach));
    game.meddle(game.actor(me), |cx, _| cx.body_mut().at[0] = 5.0);
    let key = game.press(me, reach);
    game.settle();
    assert_eq!(game.outcome(me, key), Some(Err(Refusal::Game(far, Some(Detail::Number(3.0))))));
    assert_eq!(game.view(me), &["out of range by 3 m"]);
    assert_eq!(game.server().rules().explain(&lacks.with(a.mana)), "lacks: Mana");
}

#[test]
fn a_spec_starts_with_several_stacks_up_to_the_limit() {
    let (mut rules, a) = arena();
    let haste = EffectDef::infinite().modify(a.speed, Op::Add, 1.0).stacking(Stacking::by_target(5));
    let haste = rules.effect("Haste", haste);
    let (mut game, me) = solo(rules, a, at(0.0));
    for speed in [4.0, 6.0] {
        game.meddle(game.actor(me), |cx, id| cx.apply_spec(cx.spec(haste).with_stacks(3), id));
        assert_eq!(game.actual(me).get(a.speed), speed);
    }
}

#[test]
fn a_cue_survives_a_round_trip_through_json() {
    let (mut rules, a) = arena();
    let bang = rules.cue::<(f32, String)>("Bang");
    let (mut game, me) = solo(rules, a, at(0.0));
    game.meddle(game.actor(me), |cx, id| cx.cue_on(id, bang, (1.5, "loud".to_owned())));
    game.settle();
    let Some(Event::Cue(cue)) = game.events(me).iter().find(|event| is_cue(bang)(event)) else { panic!("no cue") };
    let back: Cue = serde_json::from_str(&serde_json::to_string(cue).unwrap()).unwrap();
    assert!(!cue.age().is_zero());
    assert_eq!(&back, cue);
    assert_eq!(back.payload(bang), Some((1.5, "loud".to_owned())));
}

#[test]
fn an_engine_with_its_own_sockets_plays_by_polling_what_is_outgoing() {
    fn carry(outgoing: Outgoing<'_>, socket: &mut Memory) {
        match outgoing {
            Outgoing::Send(to, channel, bytes) => socket.send(to, channel, bytes),
            other => panic!("{other:?}"),
        }
    }
    let (rules, a) = arena();
    let rules = rules.build(a).unwrap();
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    let mut client = Client::new(rules, ClientConfig::default());
    let [mut near, mut far] = [Memory::new(), Memory::new()];
    near.connect(&far);
    for frame in 0..10 {
        client.receive(&mut near);
        client.update(ticks(frame), 0.0, &mut Vec::new());
        while let Some(outgoing) = client.poll_outgoing() {
            carry(outgoing, &mut near);
        }
        server.receive(&mut far);
        server.update(ticks(frame));
        while let Some(outgoing) = server.poll_outgoing() {
            carry(outgoing, &mut far);
        }
    }
    assert_eq!(client.phase(), precast::Phase::Predicting);
}

#[test]
fn a_listen_server_gives_its_host_the_settings_that_it_was_made_with() {
    let replays = |config| {
        let (rules, a) = arena();
        let server = precast::Server::new(rules.build(a).unwrap(), ServerConfig::default());
        let mut game = ListenServer::hosting(server, config, Memory::new());
        for frame in 0..60 {
            game.update(ticks(frame), 0.0, &mut Vec::new());
        }
        game.client().stats().replays
    };
    assert!(replays(ClientConfig::default().always_replay(true)) > replays(ClientConfig::default()) + 50);
}

#[test]
#[should_panic = "a client was dropped for no cause in the test"]
fn a_match_does_not_settle_when_a_client_on_a_clean_link_has_timed_out() {
    let (rules, a) = arena();
    let mut game = Match::with_config(rules.build(a).unwrap(), ServerConfig::default().ticks_per_update(30), 0);
    game.connect(Link::default(), ClientConfig::default().timeout(ticks(28)), Box::default());
    game.run(200);
    game.settle();
}
