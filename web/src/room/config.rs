//! A room's settings.

use std::net::IpAddr;

use serde::Serialize;

use crate::protocol::Ticket;

/// In the form that a browser takes.
#[derive(Clone, Serialize)]
pub(crate) struct IceServer {
    pub(crate) urls: Vec<String>,
    pub(crate) username: String,
    pub(crate) credential: String,
}

/// A room's settings. With no STUN or TURN server, only peers on one network are sure to reach each other.
#[derive(Clone, Default)]
#[must_use]
pub struct RoomConfig {
    pub(crate) ice_servers: Vec<IceServer>,
    pub(crate) interface: Option<IpAddr>,
    pub(super) ticket: Option<Ticket>,
}

impl RoomConfig {
    /// Adds a STUN server, such as `stun:stun.example:3478`. It tells a peer behind a router its public address.
    pub fn stun(self, url: impl Into<String>) -> Self {
        self.turn(url, "", "")
    }

    /// Adds a TURN server, such as `turn:turn.example:3478`. It relays for peers who cannot reach each other.
    pub fn turn(mut self, url: impl Into<String>, username: impl Into<String>, password: impl Into<String>) -> Self {
        let server = IceServer { urls: vec![url.into()], username: username.into(), credential: password.into() };
        self.ice_servers.push(server);
        self
    }

    /// Has a native peer use only this address of its machine. By default it uses all but loopback. A browser chooses
    /// its own.
    pub fn interface(mut self, address: IpAddr) -> Self {
        self.interface = Some(address);
        self
    }

    /// Takes back the id that an earlier run had. If another player has it by now, this one gets a new id.
    pub fn resume(mut self, ticket: Ticket) -> Self {
        self.ticket = Some(ticket);
        self
    }
}

impl std::fmt::Debug for RoomConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let urls = Vec::from_iter(self.ice_servers.iter().flat_map(|server| &server.urls));
        f.debug_struct("RoomConfig").field("ice_servers", &urls).finish_non_exhaustive()
    }
}
