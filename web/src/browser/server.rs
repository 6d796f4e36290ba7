//! A browser's connection to a server.

use std::collections::VecDeque;
use std::fmt;

use precast::transport::{Channel, ConnectionId, NetEvent, Transport};
use wasm_bindgen::prelude::*;

use super::line::{Held, Line};
use crate::inlet::Report;

#[wasm_bindgen(module = "/src/browser/server.js")]
extern "C" {
    fn webtransport(url: &str, fingerprint: Option<&str>, report: JsValue) -> Held;
    pub(super) fn websocket(url: &str, report: JsValue) -> Held;
}

const SERVER: ConnectionId = ConnectionId::new(1);

/// A kind of connection to a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Way {
    /// With datagrams, as a native client has.
    WebTransport,
    /// One lost packet holds up all behind it.
    WebSocket,
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// One way to a server, and its address.
#[derive(Clone, Debug)]
#[must_use]
pub struct Route {
    way: Way,
    url: String,
    fingerprint: Option<String>,
}

impl Route {
    /// WebTransport to `url`, such as `https://game.example:4433`. For a self-signed server, give the `fingerprint`
    /// of its identity, in hex.
    pub fn webtransport(url: impl Into<String>, fingerprint: Option<&str>) -> Self {
        Self { way: Way::WebTransport, url: url.into(), fingerprint: fingerprint.map(str::to_owned) }
    }

    /// A WebSocket to `url`, such as `wss://game.example:4434`.
    pub fn websocket(url: impl Into<String>) -> Self {
        Self { way: Way::WebSocket, url: url.into(), fingerprint: None }
    }

    fn open(&self) -> Line {
        Line::new(|report| match self.way {
            Way::WebTransport => webtransport(&self.url, self.fingerprint.as_deref(), report),
            Way::WebSocket => websocket(&self.url, report),
        })
    }
}

/// The transport of a [`Client`](precast::Client) in a browser.
pub struct ServerLink {
    untried: VecDeque<Route>,
    current: Option<(Route, Line)>,
    is_open: bool,
    /// Why each route so far has failed. There is none once the game has been told of an end.
    failures: Option<Vec<String>>,
}

impl ServerLink {
    /// Tries each of `routes` in turn, for up to 4 s, until one connects. If none does, the
    /// [`NetEvent::Disconnected`] says what was wrong with each.
    pub fn connect(routes: impl IntoIterator<Item = Route>) -> Self {
        let untried = routes.into_iter().collect();
        let mut link = Self { untried, current: None, is_open: false, failures: Some(Vec::new()) };
        link.try_next();
        link
    }

    /// How it is connected, if it is.
    pub fn way(&self) -> Option<Way> {
        self.current.as_ref().filter(|_| self.is_open).map(|(route, _)| route.way)
    }

    fn try_next(&mut self) {
        self.current = self.untried.pop_front().map(|route| (route.clone(), route.open()));
    }
}

impl Transport for ServerLink {
    fn poll(&mut self) -> Option<NetEvent> {
        while let Some((route, line)) = &self.current {
            match line.poll()? {
                Report::Open => {
                    self.is_open = true;
                    return Some(NetEvent::Connected(SERVER));
                }
                Report::Data(channel, bytes) => return Some(NetEvent::Received(SERVER, channel, bytes)),
                Report::Closed(cause) if self.is_open => {
                    self.close(SERVER);
                    return Some(NetEvent::Disconnected(SERVER, cause));
                }
                Report::Closed(cause) => {
                    self.failures.as_mut()?.push(format!("{} to {}: {cause}", route.way, route.url));
                    self.try_next();
                }
                Report::Signal(_) => {}
            }
        }
        let failures = self.failures.take()?;
        let cause = if failures.is_empty() { "no route was given".to_owned() } else { failures.join("; ") };
        Some(NetEvent::Disconnected(SERVER, cause))
    }

    fn send(&mut self, _: ConnectionId, channel: Channel, bytes: &[u8]) {
        if let Some((_, line)) = self.current.as_ref().filter(|_| self.is_open) {
            line.send(channel, bytes);
        }
    }

    fn close(&mut self, _: ConnectionId) {
        self.current = None;
        self.failures = None;
    }
}

impl fmt::Debug for ServerLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerLink").field("way", &self.way()).finish_non_exhaustive()
    }
}
