//! QUIC through a narrow link on loopback.

use std::collections::VecDeque;
use std::net::{SocketAddr, UdpSocket};
use std::time::Instant;

use precast::transport::quic::{Identity, Quic, Trust};
use precast::transport::{Channel, NetEvent, Transport};

use super::*;

const BYTES_PER_SECOND: u32 = 250_000;
const DELAY: Duration = Duration::from_millis(40);
const LONGEST_QUEUE: Duration = Duration::from_millis(300);

/// Passes packets between a client and `server`. The way from the server is narrow.
struct Relay {
    socket: UdpSocket,
    server: SocketAddr,
    client: Option<SocketAddr>,
    queue: VecDeque<(Instant, Vec<u8>)>,
    busy_until: Instant,
    offered: usize,
    dropped: usize,
}

impl Relay {
    fn new(server: SocketAddr) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        Self {
            socket,
            server,
            client: None,
            queue: VecDeque::new(),
            busy_until: Instant::now(),
            offered: 0,
            dropped: 0,
        }
    }

    fn pump(&mut self) {
        std::thread::sleep(Duration::from_millis(1));
        let now = Instant::now();
        let mut buffer = [0; 2048];
        while let Ok((length, from)) = self.socket.recv_from(&mut buffer) {
            if from != self.server {
                self.client = Some(from);
                self.socket.send_to(&buffer[..length], self.server).unwrap();
                continue;
            }
            self.offered += length;
            if self.busy_until > now + LONGEST_QUEUE {
                self.dropped += length;
            } else {
                self.busy_until = self.busy_until.max(now) + Duration::from_secs(length as u64) / BYTES_PER_SECOND;
                self.queue.push_back((self.busy_until + DELAY, buffer[..length].to_vec()));
            }
        }
        while let Some((_, packet)) = self.queue.pop_front_if(|(due, _)| *due <= now) {
            self.socket.send_to(&packet, self.client.unwrap()).unwrap();
        }
    }
}

#[test]
fn a_large_message_over_quic_backs_off_on_a_narrow_link_and_datagrams_still_get_through() {
    let identity = Identity::self_signed().unwrap();
    let mut server = Quic::listen("127.0.0.1:0".parse().unwrap(), &identity).unwrap();
    let mut relay = Relay::new(server.local_addr());
    let mut client = Quic::connect(relay.socket.local_addr().unwrap(), &Trust::pinned(identity.fingerprint())).unwrap();
    let connected = (0..20_000).find_map(|_| {
        relay.pump();
        server.poll()
    });
    let connection = connected.unwrap().connection();

    let state = vec![7; 768 * 1024];
    server.send(connection, Channel::Reliable, &state);
    let (mut inputs_sent, mut inputs_heard, mut has_state) = (0, 0, false);
    for round in 0..60_000 {
        if round % 16 == 0 {
            server.send(connection, Channel::Datagram, &[1; 100]);
            inputs_sent += 1;
        }
        relay.pump();
        while let Some(event) = client.poll() {
            inputs_heard += usize::from(matches!(event, NetEvent::Received(_, Channel::Datagram, _)));
            has_state |= matches!(event, NetEvent::Received(_, Channel::Reliable, bytes) if bytes == state);
        }
        if has_state {
            break;
        }
    }
    assert!(has_state);
    assert!(relay.dropped * 10 < relay.offered, "{} of {} bytes were dropped", relay.dropped, relay.offered);
    assert!(inputs_heard * 10 >= inputs_sent * 9, "{inputs_heard} of {inputs_sent} inputs came");
}
