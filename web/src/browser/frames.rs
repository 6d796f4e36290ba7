//! Frames that go on in a hidden tab.

use std::time::Duration;

use wasm_bindgen::prelude::*;

#[wasm_bindgen(module = "/src/browser/frames.js")]
extern "C" {
    fn start(frame: JsValue);
    pub(super) fn wake();
}

/// One call of the function that [`run_frames`] was given.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// The time since the page was opened, for `update`.
    pub now: Duration,
    /// The browser is about to paint. If it is not, update and send as ever, and draw nothing.
    pub is_shown: bool,
}

/// Calls `frame` before each paint, for as long as the page lives. It returns at once.
///
/// A hidden tab gets no paints, and its timers may fire only once a minute. So `frame` is then called as this
/// crate's connections receive, up to 20 times a second. The player keeps their seat and holds no one up.
pub fn run_frames(mut frame: impl FnMut(Frame) + 'static) {
    let call = move |milliseconds: f64, is_shown| {
        frame(Frame { now: Duration::from_secs_f64(milliseconds / 1000.0), is_shown })
    };
    start(Closure::<dyn FnMut(f64, bool)>::new(call).into_js_value());
}
