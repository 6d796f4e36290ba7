//! What can be tested of the browser's transports with no browser. `.ci/browser` has the rest.

mod signaller;
mod websockets;
