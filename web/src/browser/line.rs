//! The game's end of a connection that a script holds.

use precast::transport::Channel;
use wasm_bindgen::prelude::*;

use super::frames;
use crate::inlet::{Inlet, Report};

#[wasm_bindgen]
extern "C" {
    /// What each script's functions return.
    pub(super) type Held;

    #[wasm_bindgen(method)]
    fn send(this: &Held, is_reliable: bool, bytes: Vec<u8>);

    #[wasm_bindgen(method)]
    fn signal(this: &Held, body: &str);

    #[wasm_bindgen(method)]
    fn close(this: &Held);
}

/// Dropping it closes the connection, after what has been sent.
pub(crate) struct Line {
    held: Held,
    inlet: Inlet,
}

impl Line {
    /// `open` is given the function that its script reports to, with a kind and then text or bytes.
    pub(super) fn new(open: impl FnOnce(JsValue) -> Held) -> Self {
        let inlet = Inlet::default();
        let reports = inlet.clone();
        let report = move |kind: String, text: Option<String>, bytes: Option<Vec<u8>>| {
            reports.put(match kind.as_str() {
                "open" => Report::Open,
                "datagram" => Report::Data(Channel::Datagram, bytes.unwrap_or_default()),
                "reliable" => Report::Data(Channel::Reliable, bytes.unwrap_or_default()),
                "signal" => Report::Signal(text.unwrap_or_default()),
                _ => Report::Closed(text.unwrap_or_default()),
            });
            frames::wake();
        };
        // The script may report after the line is dropped, so the function is left to the garbage collector.
        Self { held: open(Closure::<dyn Fn(_, _, _)>::new(report).into_js_value()), inlet }
    }

    pub(crate) fn poll(&self) -> Option<Report> {
        self.inlet.take()
    }

    pub(crate) fn send(&self, channel: Channel, bytes: &[u8]) {
        self.held.send(channel == Channel::Reliable, bytes.to_vec());
    }

    #[cfg(feature = "rooms")]
    pub(crate) fn signal(&self, body: &str) {
        self.held.signal(body);
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.held.close();
    }
}
