//! A room's connections in a browser.

use std::io;

use wasm_bindgen::prelude::*;

use super::line::{Held, Line};
use super::server::websocket;
use crate::room::{End, RoomConfig};

#[wasm_bindgen(module = "/src/browser/webrtc.js")]
extern "C" {
    fn webrtc(ice_servers: &str, is_dialler: bool, report: JsValue) -> Held;
}

/// The browser runs the connections, so it holds nothing.
pub(crate) struct Network;

impl Network {
    pub(crate) fn start() -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) fn websocket(&self, url: &str) -> Line {
        Line::new(|report| websocket(url, report))
    }

    pub(crate) fn webrtc(&self, config: &RoomConfig, end: End) -> Line {
        let servers = serde_json::to_string(&config.ice_servers).unwrap_or_default();
        Line::new(|report| webrtc(&servers, end == End::Dialler, report))
    }
}
