//! Peers: handshakes, and bytes that break the protocol.

use precast::peer::{PeerConfig, PeerEvent, PeerPhase};
use precast::testkit::Switchboard;
use precast::transport::{Channel, MAX_DATAGRAM};
use precast::{Disconnect, Rng, TickRate};

use super::party::*;
use super::tug::{Plant, pull};

/// C sends these bytes to the others. Returns why A dropped it, having checked that A and B play on.
fn dropped_for(party: &mut Party, channel: Channel, bytes: &[u8]) -> String {
    party.players(3, delay(2));
    [A, B].into_iter().for_each(|to| party.inject(C, to, channel, bytes));
    party.run(10);
    assert_eq!(party[C].endings().len(), 2, "it is told");
    party[C].frozen = true;
    party.intend(B, pull(1.0));
    party.run(TIMEOUT);
    assert_eq!((party.agree().leaves.len(), party[A].sees(B).force), (1, 1.0));
    party[A].endings()[0].to_string()
}

#[test]
fn a_peer_that_sends_a_malformed_datagram_is_dropped_and_the_rest_play_on() {
    on_both(|party| assert!(dropped_for(party, Channel::Datagram, &[1, 200]).contains("malformed")));
}

#[test]
fn a_peer_that_sends_a_malformed_reliable_message_is_dropped_and_the_rest_play_on() {
    on_both(|party| assert!(dropped_for(party, Channel::Reliable, &[3, 0, 250]).contains("malformed")));
}

#[test]
fn a_peer_that_sends_an_oversized_datagram_is_dropped() {
    on_both(|party| assert!(dropped_for(party, Channel::Datagram, &[0; MAX_DATAGRAM + 1]).contains("too large")));
}

#[test]
fn a_peer_that_sends_an_oversized_intent_is_dropped() {
    let mut change = vec![1, 0, 3, 0, 0, 1, 251];
    change.extend(1100u16.to_le_bytes().into_iter().chain([0; 1101]));
    on_both(|party| assert!(dropped_for(party, Channel::Datagram, &change).contains("limit is 1024")));
}

#[test]
fn a_peer_that_offers_an_intent_in_anothers_name_is_dropped() {
    on_both(|party| assert!(dropped_for(party, Channel::Datagram, &[1, 0, 9, 0, 0, 0, 0]).contains("another's name")));
}

#[test]
fn a_peer_that_names_an_impossible_tick_is_dropped() {
    let tick = [253, 0, 0, 0, 0, 0, 0, 0, 128];
    on_both(|party| assert!(dropped_for(party, Channel::Datagram, &tick).contains("tick that cannot be")));
}

#[test]
fn a_state_that_the_simulation_finds_unsound_gets_its_sender_dropped() {
    on_both(|party| {
        party.players(1, delay(1));
        party.plant = Plant::RefusesStates;
        party.add(Some(pull(1.0)), [A], delay(1));
        party.run(20);
        assert!(party[B].endings()[0].to_string().contains("not sound") && party[B].peer.state().is_none());
    });
}

#[test]
fn a_peer_with_another_rate_window_heartbeat_or_fingerprint_is_told_so() {
    let changes: [fn(PeerConfig) -> PeerConfig; 4] = [
        |it| it.rate(TickRate::hz(30)),
        |it| it.grace(TICK * 80),
        |it| it.add_to_fingerprint("level 2"),
        |it| it.heartbeat(TICK),
    ];
    for change in changes {
        on_both(|party| {
            party.add(Some(pull(1.0)), [], delay(1));
            party.configure(change);
            party.add(Some(pull(1.0)), [A], delay(1));
            party.run(10);
            assert_eq!([party[A].endings(), party[B].endings()], [[Disconnect::OtherRules], [Disconnect::OtherRules]]);
        });
    }
}

#[test]
fn a_peer_of_another_protocol_version_is_told_so() {
    on_both(|party| {
        party.add(Some(pull(1.0)), [], delay(1));
        party.add(None, [A], delay(1));
        party.inject(B, A, Channel::Reliable, b"precast\x63\x00");
        party.run(5);
        assert!(matches!(
            party[A].endings()[..],
            [Disconnect::OtherVersion { ours: crate::support::wire::VERSION, theirs: 99, .. }]
        ));
    });
}

#[test]
fn a_second_peer_with_an_id_that_is_in_use_is_refused_and_the_first_plays_on() {
    on_both(|party| {
        party.players(2, delay(1));
        let twin = party.seat(id(B), false, Some(pull(1.0)));
        [A, B].into_iter().for_each(|to| party.connect(twin, to, delay(1)));
        assert_eq!(party.agree().pullers[&id(B)].pulled, 0);
        assert!(party[twin].endings().iter().all(|why| why.to_string().contains("its own id")));
        assert_eq!((party[twin].endings().len(), party[twin].peer.phase()), (2, PeerPhase::Joining));
    });
}

#[test]
fn two_peers_that_each_dial_the_other_play_over_both_connections() {
    on_both(|party| {
        party.players(2, delay(2));
        party.connect(A, B, delay(2));
        party.intend(B, pull(1.0));
        party.agree();
        let connected = party[A].events.iter().filter(|it| matches!(it, PeerEvent::Connected(_, who) if *who == id(B)));
        assert_eq!((connected.count(), party[A].endings()), (2, vec![]));
    });
}

#[test]
fn a_connection_that_never_greets_is_closed() {
    on_both(|party| {
        party.add(Some(pull(1.0)), [], delay(1));
        party.add(None, [A], delay(1));
        party[B].frozen = true;
        party.run(510);
        assert_eq!(party[A].endings(), [Disconnect::TimedOut]);
    });
}

#[test]
fn a_peer_that_asks_for_the_state_without_end_gets_two_a_second() {
    on_both(|party| {
        party.start.ballast = vec![u64::MAX; 1000];
        party.players(2, delay(1));
        let before = party[A].peer.stats().bytes_sent;
        for _ in 0..50 {
            party.inject(B, A, Channel::Reliable, &[1]);
            party.step();
        }
        assert_eq!((party[A].peer.stats().bytes_sent - before) / 9000, 2);
    });
}

#[test]
fn random_bytes_never_panic_a_peer() {
    let (mut rng, mut party) = (Rng::seeded(3), Party::new(Switchboard::new(3)));
    party.players(2, delay(1));
    for _ in 0..1500 {
        party.connect(B, A, delay(1));
        party.run(1);
        let bytes: Vec<_> =
            (0..rng.below(24)).map(|_| if rng.chance(0.8) { rng.below(4) } else { rng.below(256) } as u8).collect();
        party.inject(B, A, if rng.chance(0.5) { Channel::Datagram } else { Channel::Reliable }, &bytes);
    }
    assert!(party[A].endings().len() > 1000 && party[A].tick() > 1500);
}
