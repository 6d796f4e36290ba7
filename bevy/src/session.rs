//! This machine's part in a match, and running it for a frame.

use std::fmt;
use std::time::Duration;

use bevy_app::AppExit;
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use bevy_time::{Real, Time};
use precast::peer::PeerPhase;
use precast::{Client, ClientConfig, ListenServer, Mesh, MeshGame, Participant, Phase, Rules, Server};

use crate::{BevyGame, PlayerInput, Wire};

/// Where the [`Session`] is. A dedicated server is `Playing` from its first frame.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SessionState {
    /// There is no session.
    #[default]
    Idle,
    /// It waits for its first state.
    Joining,
    /// It has had its first state. That still holds while a client is stalled, or a peer catches up.
    Playing,
    /// It is over. Its entities stay until it is removed or replaced.
    Ended,
}

/// A mesh, whatever else its game is.
trait Peer<G: BevyGame>: Participant<G> + Send + Sync + std::any::Any {
    fn has_left(&self) -> bool;
}

impl<G: BevyGame + MeshGame> Peer<G> for Mesh<G> {
    fn has_left(&self) -> bool {
        self.phase() == PeerPhase::Left
    }
}

enum Role<G: BevyGame> {
    Client(Box<Client<G>>, Wire),
    Listen(Box<ListenServer<G, Wire>>),
    Dedicated(Box<Server<G>>, Wire),
    Peer(Box<dyn Peer<G>>, Wire),
}

/// This machine's part in a match. Insert one to start. To end it, [`close`](Self::close) it, and remove it once the
/// state is [`SessionState::Ended`]. By then the callbacks of its pending keys have run.
#[derive(Resource)]
pub struct Session<G: BevyGame> {
    role: Role<G>,
    /// It may have changed since the entities were last brought up to date.
    is_stale: bool,
    /// The entities are another session's, whose ids this one may use too.
    pub(crate) is_new: bool,
    has_played: bool,
    is_closed: bool,
}

impl<G: BevyGame> Session<G> {
    fn new(role: Role<G>) -> Self {
        Self { role, is_stale: true, is_new: true, has_played: false, is_closed: false }
    }

    /// A player who joins the server that `wire` connects to.
    pub fn join(client: Client<G>, wire: Wire) -> Self {
        Self::new(Role::Client(Box::new(client), wire))
    }

    /// A player who hosts `server`, with `host` as their client's settings. Others join through `wire`.
    pub fn listen(server: Server<G>, host: ClientConfig, wire: Wire) -> Self {
        Self::new(Role::Listen(Box::new(ListenServer::hosting(server, host, wire))))
    }

    /// A server with no player of its own. Its entities are the true actors.
    pub fn dedicated(server: Server<G>, wire: Wire) -> Self {
        Self::new(Role::Dedicated(Box::new(server), wire))
    }

    /// A player among peers.
    pub fn among_peers(mesh: Mesh<G>, wire: Wire) -> Self
    where
        G: MeshGame,
    {
        Self::new(Role::Peer(Box::new(mesh), wire))
    }

    /// The rules.
    pub fn rules(&self) -> &Rules<G> {
        match &self.role {
            Role::Client(client, _) => client.rules(),
            Role::Listen(host) => host.client().rules(),
            Role::Dedicated(server, _) => server.rules(),
            Role::Peer(peer, _) => peer.rules(),
        }
    }

    /// The server, if this machine has it.
    pub fn server(&self) -> Option<&Server<G>> {
        match &self.role {
            Role::Listen(host) => Some(host.server()),
            Role::Dedicated(server, _) => Some(server),
            Role::Client(..) | Role::Peer(..) => None,
        }
    }

    /// The server, to spawn and edit with. Its events come as [`FromServer`](crate::FromServer).
    pub fn server_mut(&mut self) -> Option<&mut Server<G>> {
        self.is_stale = true;
        match &mut self.role {
            Role::Listen(host) => Some(host.server_mut()),
            Role::Dedicated(server, _) => Some(server),
            Role::Client(..) | Role::Peer(..) => None,
        }
    }

    /// This machine's player, in any mode. A dedicated server has none.
    pub fn participant(&self) -> Option<&dyn Participant<G>> {
        match &self.role {
            Role::Client(client, _) => Some(&**client),
            Role::Listen(host) => Some(host.client()),
            Role::Peer(peer, _) => Some(&**peer),
            Role::Dedicated(..) => None,
        }
    }

    pub(crate) fn participant_mut(&mut self) -> Option<&mut dyn Participant<G>> {
        self.is_stale = true;
        match &mut self.role {
            Role::Client(client, _) => Some(&mut **client),
            Role::Listen(host) => Some(host.client_mut()),
            Role::Peer(peer, _) => Some(&mut **peer),
            Role::Dedicated(..) => None,
        }
    }

    /// The player's client, for what only that has, such as its seat and its figures.
    pub fn client(&self) -> Option<&Client<G>> {
        match &self.role {
            Role::Client(client, _) => Some(client),
            Role::Listen(host) => Some(host.client()),
            Role::Dedicated(..) | Role::Peer(..) => None,
        }
    }

    /// The player's client, to send messages with.
    pub fn client_mut(&mut self) -> Option<&mut Client<G>> {
        self.is_stale = true;
        match &mut self.role {
            Role::Client(client, _) => Some(client),
            Role::Listen(host) => Some(host.client_mut()),
            Role::Dedicated(..) | Role::Peer(..) => None,
        }
    }

    /// The player's mesh, for what only that has.
    pub fn mesh(&self) -> Option<&Mesh<G>>
    where
        G: MeshGame,
    {
        let Role::Peer(peer, _) = &self.role else { return None };
        (&**peer as &dyn std::any::Any).downcast_ref()
    }

    /// The player's mesh, to send messages or record with.
    pub fn mesh_mut(&mut self) -> Option<&mut Mesh<G>>
    where
        G: MeshGame,
    {
        self.is_stale = true;
        let Role::Peer(peer, _) = &mut self.role else { return None };
        (&mut **peer as &mut dyn std::any::Any).downcast_mut()
    }

    /// Says goodbye, so that no one has to wait for a timeout. The plugin does this when the app exits.
    pub fn close(&mut self) {
        self.is_closed = true;
        if let Some(player) = self.participant_mut() {
            player.leave();
        }
        if let Some(server) = self.server_mut() {
            server.shut_down();
        }
        let wire = match &mut self.role {
            Role::Client(client, wire) => {
                client.send(wire);
                wire
            }
            Role::Peer(peer, wire) => {
                peer.send(wire);
                wire
            }
            Role::Dedicated(server, wire) => {
                server.send(wire);
                wire
            }
            Role::Listen(host) => {
                host.send();
                host.transport_mut()
            }
        };
        wire.flush();
    }

    pub(crate) fn take_stale(&mut self) -> bool {
        std::mem::take(&mut self.is_stale)
    }

    pub(crate) fn state(&mut self) -> SessionState {
        self.has_played |= self.participant().is_none_or(Participant::is_playing);
        let has_ended = match &self.role {
            Role::Client(client, _) => client.phase() == Phase::Disconnected,
            Role::Peer(peer, _) => peer.has_left(),
            Role::Listen(_) | Role::Dedicated(..) => false,
        };
        match (has_ended || self.is_closed, self.has_played) {
            (true, _) => SessionState::Ended,
            (false, true) => SessionState::Playing,
            (false, false) => SessionState::Joining,
        }
    }

    fn run_frame(&mut self, now: Duration, input: G::Input, world: &mut World) {
        self.is_stale = true;
        let (player, wire): (&mut dyn Participant<G>, _) = match &mut self.role {
            Role::Client(client, wire) => (&mut **client, wire),
            Role::Peer(peer, wire) => (&mut **peer, wire),
            Role::Listen(host) => {
                host.transport_mut().advance(now);
                return host.update(now, input, world);
            }
            Role::Dedicated(server, wire) => {
                wire.advance(now);
                server.receive(wire);
                server.update(now);
                return server.send(wire);
            }
        };
        wire.advance(now);
        player.receive(wire);
        player.update(now, input, world);
        player.send(wire);
    }
}

impl<G: BevyGame> fmt::Debug for Session<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("server", &self.server()).finish_non_exhaustive()
    }
}

pub(crate) fn simulate<G: BevyGame>(world: &mut World) {
    // Virtual time can be paused and scaled, and a match's clocks must not be.
    let now = world.resource::<Time<Real>>().elapsed();
    let input = world.resource::<PlayerInput<G>>().0.clone();
    world.try_resource_scope(|world, mut session: Mut<'_, Session<G>>| session.run_frame(now, input, world));
}

pub(crate) fn close_on_exit<G: BevyGame>(
    mut exits: MessageReader<'_, '_, AppExit>,
    session: Option<ResMut<'_, Session<G>>>,
) {
    if let Some(mut session) = session.filter(|_| exits.read().count() > 0) {
        session.close();
    }
}
