//! The listener for WebSockets, on loopback.

use std::io::Read;
use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use precast::transport::quic::{Identity, QuicConfig};
use precast::transport::{Channel, ConnectionId, MAX_RELIABLE, NetEvent, Transport, WebOrigin, WebSockets};
use tungstenite::{Message, WebSocket};

fn listen(identity: Option<&Identity>, config: QuicConfig) -> WebSockets {
    WebSockets::listen("127.0.0.1:0".parse().unwrap(), identity, config).unwrap()
}

fn next(listener: &mut WebSockets) -> NetEvent {
    let start = Instant::now();
    loop {
        if let Some(event) = listener.poll() {
            return event;
        }
        assert!(start.elapsed() < Duration::from_secs(20), "nothing came");
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn connect(listener: &mut WebSockets) -> (WebSocket<TcpStream>, ConnectionId) {
    let stream = TcpStream::connect(listener.local_addr()).unwrap();
    let (socket, _) = tungstenite::client("ws://localhost", stream).unwrap();
    (socket, next(listener).connection())
}

fn ending(listener: &mut WebSockets) -> String {
    let NetEvent::Disconnected(_, cause) = next(listener) else { panic!("it did not end") };
    cause
}

#[test]
fn a_websocket_that_is_not_read_loses_datagrams_and_no_reliable_message() {
    let mut listener = listen(None, QuicConfig::default());
    let (mut socket, id) = connect(&mut listener);
    for round in 0..5000 {
        listener.send(id, Channel::Datagram, &[0; 1000]);
        if round % 100 == 0 {
            listener.send(id, Channel::Reliable, b"sure");
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    listener.close(id);
    let mut counts = [0, 0];
    while let Ok(message) = socket.read() {
        if let Message::Binary(bytes) = message {
            counts[usize::from(bytes[0])] += 1;
        }
    }
    assert!((1..1000).contains(&counts[0]) && counts[1] == 50, "{counts:?}");
}

#[test]
fn a_websocket_that_sends_what_no_client_would_is_dropped_with_the_cause() {
    let mut listener = listen(None, QuicConfig::default());
    let cases = [
        (Message::text("hello"), "must be binary"),
        (Message::binary(vec![]), "names no channel"),
        (Message::binary(vec![0; 1152]), "the limit is 1150"),
        (Message::binary(vec![1; MAX_RELIABLE + 2]), "too long"),
    ];
    for (message, cause) in cases {
        let (mut socket, _) = connect(&mut listener);
        let _it_may_be_cut_off = socket.send(message);
        let found = ending(&mut listener);
        assert!(found.contains(cause), "{found}");
    }
}

#[test]
fn a_websocket_that_never_shakes_hands_or_falls_silent_is_dropped() {
    let mut listener = listen(None, QuicConfig::default().idle_timeout(Duration::from_millis(500)));
    let mut mute = TcpStream::connect(listener.local_addr()).unwrap();
    mute.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    let _silent = connect(&mut listener);
    assert_eq!(ending(&mut listener), "timed out");
    assert_eq!(mute.read(&mut [0]).unwrap(), 0);
}

#[test]
#[allow(deprecated, reason = "ring has no post-quantum key exchange")]
fn a_websocket_over_tls_gets_the_renewed_certificate() {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let renewed = Identity::from_pem(made.cert.pem().as_bytes(), made.signing_key.serialize_pem().as_bytes()).unwrap();
    let mut listener = listen(Some(&Identity::self_signed().unwrap()), QuicConfig::default());
    listener.set_identity(&renewed).unwrap();

    let mut roots = rustls::RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config =
        builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
    let tls = rustls::ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
    let stream = rustls::StreamOwned::new(tls, TcpStream::connect(listener.local_addr()).unwrap());
    let (mut socket, _) = tungstenite::client("wss://localhost", stream).unwrap();
    socket.send(Message::binary(vec![1, 42])).unwrap();
    let id = next(&mut listener).connection();
    assert_eq!(next(&mut listener), NetEvent::Received(id, Channel::Reliable, vec![42]));
}

#[test]
fn an_origin_is_read_as_people_type_it_or_refused_with_an_example() {
    for typed in ["https://game.example", " HTTPS://Game.Example/ ", "https://game.example:443/play?room=1"] {
        assert_eq!(typed.parse::<WebOrigin>().unwrap().to_string(), "https://game.example");
    }
    for typed in ["game.example", "localhost:8080", "https://*.example", ""] {
        assert!(typed.parse::<WebOrigin>().unwrap_err().to_string().contains("like https://"), "{typed}");
    }
}
