//! QUIC on loopback.

use precast::transport::quic::{Fingerprint, Identity, Quic, QuicConfig, Trust};
use precast::transport::{Channel, MAX_DATAGRAM, NetEvent, Transport};

use crate::support::*;

fn listen(identity: &Identity) -> Quic {
    Quic::listen("127.0.0.1:0".parse().unwrap(), identity).unwrap()
}

fn next(quic: &mut Quic) -> NetEvent {
    let patiently = |_| {
        quic.poll().or_else(|| {
            {
                std::thread::sleep(Duration::from_millis(1));
                Some(())
            }
            .and(None)
        })
    };
    (0..20_000).find_map(patiently).expect("an event comes")
}

fn first_event(identity: &Identity, trust: &Trust) -> NetEvent {
    let server = listen(identity);
    next(&mut Quic::connect(server.local_addr(), trust).unwrap())
}

#[test]
fn the_fireball_story_plays_over_quic() {
    crate::prediction::fireball_story(
        |rules| Match::over_quic(rules, ServerConfig::default(), 0).unwrap(),
        Link::ping(150),
    );
}

#[test]
fn the_largest_datagram_and_a_large_message_arrive_and_a_last_message_precedes_the_close() {
    let identity = Identity::self_signed().unwrap();
    let mut server = listen(&identity);
    let mut client = Quic::connect(server.local_addr(), &Trust::pinned(identity.fingerprint())).unwrap();
    let (NetEvent::Connected(up), NetEvent::Connected(down)) = (next(&mut client), next(&mut server)) else { panic!() };
    client.send(up, Channel::Datagram, &[7; MAX_DATAGRAM]);
    assert_eq!(next(&mut server), NetEvent::Received(down, Channel::Datagram, vec![7; MAX_DATAGRAM]));
    server.send(down, Channel::Reliable, &vec![9; 1 << 20]);
    server.close(down);
    assert!(next(&mut client) == NetEvent::Received(up, Channel::Reliable, vec![9; 1 << 20]));
    assert!(matches!(next(&mut client), NetEvent::Disconnected(..)));
}

#[test]
fn a_server_with_another_certificate_than_the_pinned_one_is_refused() {
    let pin = Trust::pinned(Identity::self_signed().unwrap().fingerprint());
    let event = first_event(&Identity::self_signed().unwrap(), &pin);
    assert!(matches!(&event, NetEvent::Disconnected(_, cause) if cause.contains("not the pinned one")), "{event:?}");
}

#[test]
fn a_server_is_verified_by_its_root_and_its_name() {
    let mut authority = rcgen::CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let authority = rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate =
        rcgen::CertificateParams::new(["game.example".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    let identity = Identity::from_pem(certificate.pem().as_bytes(), key.serialize_pem().as_bytes()).unwrap();
    let trust = |name| Trust::roots(authority.pem().as_bytes(), name).unwrap();
    assert!(matches!(first_event(&identity, &trust("game.example")), NetEvent::Connected(_)));
    assert!(matches!(first_event(&identity, &trust("other.example")), NetEvent::Disconnected(..)));
    assert!(matches!(first_event(&Identity::self_signed().unwrap(), &trust("localhost")), NetEvent::Disconnected(..)));
}

#[test]
fn a_fingerprint_parses_as_people_paste_it_and_a_bad_one_says_why() {
    let fingerprint = Identity::self_signed().unwrap().fingerprint();
    let pairs: Vec<_> = fingerprint
        .to_string()
        .to_uppercase()
        .as_bytes()
        .chunks(2)
        .map(|pair| String::from_utf8_lossy(pair).into_owned())
        .collect();
    assert_eq!(format!(" {}\r\n", pairs.join(":")).parse::<Fingerprint>().unwrap(), fingerprint);
    assert!("abcd".parse::<Fingerprint>().unwrap_err().to_string().contains("64 hex digits"));
    assert!(Identity::from_pem(b"", b"").unwrap_err().to_string().contains("no certificate"));
}

#[test]
fn an_address_gets_only_its_share_of_connections_and_a_place_that_is_freed_is_given_again() {
    let identity = Identity::self_signed().unwrap();
    let config = QuicConfig::default().connections_per_address(6);
    let mut server = Quic::listen_with("127.0.0.1:0".parse().unwrap(), &identity, config).unwrap();
    let address = server.local_addr();
    let knock = || {
        let mut client = Quic::connect(address, &Trust::pinned(identity.fingerprint())).unwrap();
        matches!(next(&mut client), NetEvent::Connected(_)).then_some(client)
    };
    let mut clients: Vec<_> = std::iter::from_fn(knock).take(7).collect();
    assert_eq!(clients.len(), 6);

    clients.pop();
    while !matches!(next(&mut server), NetEvent::Disconnected(..)) {}
    assert!((0..100).find_map(|_| knock()).is_some());
}

#[test]
fn a_silent_connection_is_dropped_but_not_before_the_games_own_timeout() {
    let identity = Identity::self_signed().unwrap();
    let config = QuicConfig::default().idle_timeout(Duration::from_secs(1));
    let mut server = Quic::listen_with("127.0.0.1:0".parse().unwrap(), &identity, config).unwrap();
    let (rules, a) = arena();
    let timeout = Duration::from_secs(3);
    Server::new(rules.build(a).unwrap(), ServerConfig::default().timeout(timeout)).receive(&mut server);

    // A relay carries the handshake, and then nothing.
    let relay = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    relay.set_read_timeout(Some(Duration::from_millis(1))).unwrap();
    let client = Quic::connect(relay.local_addr().unwrap(), &Trust::pinned(identity.fingerprint())).unwrap();
    let mut packet = [0; 2048];
    let mut last_carried = std::time::Instant::now();
    while server.poll().is_none() {
        if let Ok((length, from)) = relay.recv_from(&mut packet) {
            let to = if from == server.local_addr() { client.local_addr() } else { server.local_addr() };
            last_carried = std::time::Instant::now();
            relay.send_to(&packet[..length], to).unwrap();
        }
    }

    assert!(matches!(next(&mut server), NetEvent::Disconnected(_, cause) if cause == "timed out"));
    assert!(last_carried.elapsed() >= timeout);
}
