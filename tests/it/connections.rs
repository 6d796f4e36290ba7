//! Joining, leaving, and bytes that make no sense.

use precast::transport::{Channel, Memory, NetEvent, Transport};
use precast::{Disconnect, Phase};
use proptest::prelude::*;

use crate::support::wire::{ONLY, Report, Rig, bytes, hello, received};
use crate::support::*;

pub fn ending(events: &[Event]) -> Option<&Disconnect> {
    events.iter().find_map(|event| match event {
        Event::Disconnected(reason) => Some(reason),
        _ => None,
    })
}

fn plain() -> Rules<Arena> {
    let (rules, a) = arena();
    rules.build(a).unwrap()
}

/// What a new client makes of these messages from its server.
fn client_hears(rules: &Rules<Arena>, messages: impl IntoIterator<Item = (Channel, Vec<u8>)>) -> Vec<Event> {
    let mut client = Client::new(rules.clone(), ClientConfig::default());
    client.handle(NetEvent::Connected(ONLY));
    for (frame, (channel, message)) in (1..).zip(messages) {
        client.handle(NetEvent::Received(ONLY, channel, message));
        client.update(ticks(frame), 0.0, &mut Vec::new());
    }
    std::iter::from_fn(|| client.poll_event()).collect()
}

fn answer_to(hello: &[u8]) -> Vec<(Channel, Vec<u8>)> {
    let (mut server, mut net, mut far) = (Server::new(plain(), ServerConfig::default()), Memory::new(), Memory::new());
    far.connect(&net);
    far.send(ONLY, Channel::Reliable, hello);
    server.receive(&mut net);
    server.update(Duration::ZERO);
    server.send(&mut net);
    std::iter::from_fn(|| far.poll()).filter_map(received).map(|bytes| (Channel::Reliable, bytes)).collect()
}

#[test]
fn a_client_with_other_rules_is_told_so() {
    let events = client_hears(&plain(), answer_to(&hello(wire::VERSION, plain().fingerprint() + 1)));
    assert_eq!(ending(&events), Some(&Disconnect::OtherRules));
}

#[test]
fn a_client_with_another_protocol_version_is_told_both_versions() {
    let events = client_hears(&plain(), answer_to(&hello(99, plain().fingerprint())));
    assert!(matches!(ending(&events), Some(Disconnect::OtherVersion { ours: wire::VERSION, theirs: 99, .. })));
    let events = client_hears(&plain(), [(Channel::Reliable, b"precast\x07\x00anything".to_vec())]);
    assert!(matches!(ending(&events), Some(Disconnect::OtherVersion { ours: wire::VERSION, theirs: 7, .. })));
}

#[test]
fn a_client_killed_in_mid_channel_is_dropped_once_and_its_ability_ends() {
    let (mut rules, a) = arena();
    let channelling = rules.tag("Channelling");
    let channel = rules.ability("Channel", waiting(Step::until_release).owns(channelling));
    let (mut game, me) = solo(rules, a, at(0.0).grant(channel));
    let other = game.join(Link::ping(50), at(1.0).grant(channel));
    game.press(me, channel);
    game.settle();
    game.set_frozen(me, true);
    game.run_for(secs(20.0));
    let drops = game.server_events().iter().filter(|event| matches!(event, ServerEvent::Disconnected(..)));
    assert_eq!(drops.collect::<Vec<_>>(), [&ServerEvent::Disconnected(game.player(me), Disconnect::TimedOut)]);
    assert_eq!((game.actual(me).has(channelling), game.actual(me).activations().count()), (false, 0));
    let key = game.press(other, channel);
    game.settle();
    assert_eq!(game.outcome(other, key), Some(Ok(())));
}

#[test]
fn a_timeout_rejects_pending_keys_as_unknown_and_takes_the_prediction_back() {
    let (mut rules, a) = arena();
    let zap = rules.ability("Zap", nothing().cost(a.mana, 30.0));
    let (mut game, me) = solo(rules, a, at(0.0).grant(zap));
    game.set_link(me, Link::ping(200).loss(1.0));
    let key = game.press(me, zap);
    game.client_mut(me).on_reject(key, |log, why| log.push(why.label().into())).unwrap();
    game.run_for(secs(11.0));
    assert_eq!((ending(game.events(me)), game.client(me).phase()), (Some(&Disconnect::TimedOut), Phase::Disconnected));
    assert_eq!(
        (game.view(me).as_slice(), game.predicted(me).get(a.mana)),
        (["outcome_unknown".to_owned()].as_slice(), 100.0)
    );
}

#[test]
fn a_player_who_leaves_frees_their_seat_at_once() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    game.client_mut(me).leave();
    game.run(20);
    let player = game.player(me);
    assert!(
        game.server_events()
            .ends_with(&[ServerEvent::Disconnected(player, Disconnect::Left), ServerEvent::Left(player)])
    );
}

#[test]
fn a_lost_spawn_a_repeated_despawn_and_a_stale_update_leave_no_ghost() {
    let mut rig = Rig::new(&plain(), &at(0.0));
    let withheld = |rig: &mut Rig, frame| {
        rig.server.update(ticks(frame));
        rig.server.send(&mut rig.net);
        std::iter::from_fn(|| rig.honest_net.poll()).collect::<Vec<_>>()
    };
    let ghost = rig.server.spawn(at(1.0));
    let spawned = withheld(&mut rig, 11);
    rig.server
        .edit(ghost, |cx| {
            cx.despawn(ghost);
            Ok(())
        })
        .unwrap();
    let despawned = withheld(&mut rig, 12);
    for events in [&despawned, &despawned, &spawned] {
        events.iter().for_each(|event| rig.honest.handle(event.clone()));
        rig.honest.update(ticks(12), 0.0, &mut Vec::new());
    }
    assert_eq!((rig.honest.confirmed_tick(), rig.honest.phase()), (rig.server.tick(), Phase::Predicting));
    assert!(rig.honest.actor(ghost).is_none());
    let is_drawn = |frame| {
        rig.honest.update(ticks(frame), 0.0, &mut Vec::new());
        rig.honest.drawn(ghost).is_some()
    };
    let frames: Vec<_> = (13..23).map(is_drawn).collect();
    assert!(frames.ends_with(&[false; 5]), "it is drawn for its two ticks, and no longer: {frames:?}");
}

#[test]
fn a_flood_from_one_client_costs_a_tick_only_that_clients_share() {
    let mut rig = Rig::new(&plain(), &at(0.0));
    (0..10_000).for_each(|_| rig.say(Report::default()));
    rig.run(1, 0.0);
    assert_eq!(rig.server.stats(rig.rogue_player).unwrap().dropped_packets, 10_000 - 16);
    assert_eq!(rig.server.stats(rig.honest.player().unwrap()).unwrap().guessed_inputs, 0);
    rig.assert_honest_plays_on();
}

#[test]
fn an_oversized_message_drops_its_sender_with_a_reason() {
    for (channel, size) in [(Channel::Datagram, 1200), (Channel::Reliable, 100_000)] {
        let mut rig = Rig::new(&plain(), &at(0.0));
        rig.rogue.send(ONLY, channel, &vec![0; size]);
        rig.assert_honest_plays_on();
        assert_eq!(
            rig.rogue_dropped(),
            Some(&Disconnect::Malformed(format!("{size} bytes is too large for its channel")))
        );
    }
}

#[test]
fn every_truncation_of_a_clients_packet_drops_its_sender_with_a_reason() {
    let whole =
        bytes(&Report { packet: 300, newest_input: 12, inputs: vec![(Some(bytes(&1.0f32)), 0)], ..Report::default() });
    for length in 0..=whole.len() {
        let mut rig = Rig::new(&plain(), &at(0.0));
        rig.rogue.send(ONLY, Channel::Datagram, &whole[..length]);
        rig.assert_honest_plays_on();
        assert_eq!(matches!(rig.rogue_dropped(), Some(Disconnect::Malformed(_))), length < whole.len());
    }
}

/// All that a server says to a client which acknowledges nothing, while actors cast, burn and move.
fn recording() -> (Rules<Arena>, Vec<(Channel, Vec<u8>)>) {
    let (mut rules, a) = arena();
    let cue = rules.cue("Tick");
    let burn =
        rules.effect("Burn", EffectDef::timed(ticks(20)).every(ticks(3)).modify(a.health, Op::Add, -1.0).cue(cue));
    let idle = rules.ability(
        "Idle",
        script(|_| Ok(Step::wait(()).after(ticks(2))), |_, _| Ok(Step::wait(()).after(ticks(2)))).passive(),
    );
    let rules = rules.build(a).unwrap();
    let (mut rig, mut heard) =
        (Rig::new(&rules, &at(0.0).effect(burn).grant(idle)), answer_to(&hello(wire::VERSION, plain().fingerprint())));
    for packet in 1..=8 {
        rig.rogue.send(ONLY, Channel::Datagram, &bytes(&Report { packet, ..Report::default() }));
        rig.run(1, 1.0);
        heard.extend(rig.heard.drain(..).map(|bytes| (Channel::Datagram, bytes)));
    }
    (rules, heard)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn random_bytes_never_panic_a_server_or_disturb_its_other_clients(
        messages in prop::collection::vec((any::<bool>(), prop::collection::vec(prop_oneof![0..3u8, any::<u8>()], 0..40)), 1..4),
    ) {
        let mut rig = Rig::new(&plain(), &at(0.0));
        let used = allocation_counter::measure(|| {
            for (reliable, message) in &messages {
                rig.rogue.send(ONLY, if *reliable { Channel::Reliable } else { Channel::Datagram }, message);
                rig.run(1, 0.0);
            }
        });
        prop_assert!(used.bytes_max < 100_000, "{used:?}");
        rig.assert_honest_plays_on();
    }

    #[test]
    fn corrupted_updates_never_panic_a_client_or_grow_its_memory(
        faults in prop::collection::vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), any::<Option<u8>>()), 1..4),
    ) {
        let (rules, mut messages) = recording();
        prop_assert!(client_hears(&rules, messages.clone()).iter().any(|event| matches!(event, Event::Appeared(_))));
        for (message, position, byte) in faults {
            let message = &mut message.get_mut(&mut messages).1;
            let position = position.index(message.len().max(1));
            match (byte, message.get_mut(position)) {
                (Some(byte), Some(slot)) => *slot = byte,
                _ => message.truncate(position),
            }
        }
        let used = allocation_counter::measure(|| drop(client_hears(&rules, messages)));
        prop_assert!(used.bytes_max < 2_000_000, "{used:?}");
    }
}

#[test]
fn a_server_that_talks_nonsense_is_left_with_a_reason() {
    let (rules, mut messages) = recording();
    messages.push((Channel::Datagram, vec![9, 9, 9]));
    assert!(matches!(ending(&client_hears(&rules, messages)), Some(Disconnect::Malformed(_))));
}
