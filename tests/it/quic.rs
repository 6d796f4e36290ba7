//! QUIC on loopback.

use precast::transport::quic::{Fingerprint, Identity, Quic, Trust};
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
