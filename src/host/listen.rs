//! A server and its host's client in one process.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use crate::base::net::{Channel, ConnectionId, Monotonic, NetEvent, Transport};
use crate::gameplay::world::{Game, Rules};
use crate::host::server::{Server, ServerConfig, catch_up_ticks};
use crate::player::{Client, ClientConfig};
use crate::transport::Memory;

/// The host's connection. Transports count theirs up from the bottom.
const HOST: ConnectionId = ConnectionId::new(u64::MAX);

/// One end of the host's connection, in front of the transport for everyone else.
struct Tee<T> {
    to_host: VecDeque<NetEvent>,
    remote: T,
}

impl<T: Transport> Transport for Tee<T> {
    fn poll(&mut self) -> Option<NetEvent> {
        self.remote.poll()
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        match to {
            HOST => self.to_host.push_back(NetEvent::Received(HOST, channel, bytes.to_vec())),
            _ => self.remote.send(to, channel, bytes),
        }
    }

    fn close(&mut self, connection: ConnectionId) {
        match connection {
            HOST => self.to_host.push_back(NetEvent::Disconnected(HOST, "closed".to_owned())),
            _ => self.remote.close(connection),
        }
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.remote.set_timeout(timeout);
    }
}

/// A listen server, or offline play: a [`Server`], and a [`Client`] for the player who hosts it.
///
/// The host uses the same client API as anyone else, with no added delay: a verdict comes on the frame that
/// its tick runs, and other actors are drawn as freshly as the host's own.
pub struct ListenServer<G: Game, T = Memory> {
    server: Server<G>,
    client: Client<G>,
    link: Tee<T>,
    given_time: Monotonic,
    /// What that was on the last frame.
    last_frame: Option<Duration>,
    /// The time that both sides are given, which leaves out what a long frame lets go.
    now: Duration,
}

impl<G: Game> ListenServer<G> {
    /// A game that no one else can join.
    pub fn offline(rules: Rules<G>, config: ServerConfig) -> Self {
        Self::new(rules, config, Memory::new())
    }
}

impl<G: Game, T: Transport> ListenServer<G, T> {
    /// A game that others join through `transport`. The host joins in the first frames, unscreened.
    pub fn new(rules: Rules<G>, config: ServerConfig, transport: T) -> Self {
        Self::hosting(Server::new(rules, config), ClientConfig::default(), transport)
    }

    /// Like [`new`](Self::new), with a server that you have made and settings for the host's client, whose timeout is
    /// ignored. In a server that is [loaded](Server::load), [`ClientConfig::resume`] gives the host their seat again.
    pub fn hosting(mut server: Server<G>, host: ClientConfig, transport: T) -> Self {
        let mut client = Client::new(server.rules().clone(), host.for_local_server());
        server.connect_local(HOST);
        client.handle(NetEvent::Connected(HOST));
        Self {
            server,
            client,
            link: Tee { to_host: VecDeque::new(), remote: transport },
            given_time: Monotonic::default(),
            last_frame: None,
            now: Duration::ZERO,
        }
    }

    /// Runs one frame of both, and does all their receiving and sending. Poll the events of each afterwards.
    ///
    /// A frame of more than 250 ms counts as 250 ms.
    pub fn update(&mut self, now: Duration, input: G::Input, view: &mut G::View<'_>) {
        let now = self.pass_time(now);
        let Self { server, client, link, .. } = self;
        // What the game had the server say since the last frame, such as a pause, comes before the host's next tick.
        server.send(link);
        for event in link.to_host.drain(..) {
            client.handle(event);
        }
        client.update(now, input, view);
        client.send(link);
        for event in link.to_host.drain(..) {
            server.handle(event);
        }
        server.receive(link);
        server.update(now);
        server.send(link);
        for event in link.to_host.drain(..) {
            client.handle(event);
        }
        client.go_on(now, view);
    }

    /// Sends what the server has said since the last frame. It is for the goodbyes of [`Server::shut_down`].
    pub fn send(&mut self) {
        self.server.send(&mut self.link);
    }

    /// If the client counted time that the server lets go, it would run ahead and then have to wait.
    fn pass_time(&mut self, now: Duration) -> Duration {
        let now = self.given_time.observe(now);
        let rate = self.server.rules().rate();
        match self.last_frame {
            Some(last) => self.now += now.saturating_sub(last).min(rate.duration(catch_up_ticks(rate))),
            None => self.now = now,
        }
        self.last_frame = Some(now);
        self.now
    }

    /// The server.
    pub fn server(&self) -> &Server<G> {
        &self.server
    }

    /// The server, to poll, spawn and edit with.
    pub fn server_mut(&mut self) -> &mut Server<G> {
        &mut self.server
    }

    /// The host's client.
    pub fn client(&self) -> &Client<G> {
        &self.client
    }

    /// The host's client, to poll and press buttons on.
    pub fn client_mut(&mut self) -> &mut Client<G> {
        &mut self.client
    }

    /// The transport that others join through.
    pub fn transport_mut(&mut self) -> &mut T {
        &mut self.link.remote
    }
}

impl<G: Game, T> fmt::Debug for ListenServer<G, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ListenServer").field("server", &self.server).field("client", &self.client).finish()
    }
}
