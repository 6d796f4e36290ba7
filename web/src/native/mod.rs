//! A native peer's connections, each a task on a thread of the room's own.

mod webrtc;
mod websocket;

use std::io;
use std::sync::{Mutex, PoisonError, mpsc as blocking};
use std::time::Duration;

use precast::transport::Channel;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use crate::inlet::{Inlet, Report};
use crate::room::{End, RoomConfig};

/// How long dropping a room waits for its goodbyes to be delivered.
const LINGER: Duration = Duration::from_secs(1);

type Failure = Box<dyn std::error::Error + Send + Sync>;

enum Order {
    Send(Channel, Vec<u8>),
    Signal(String),
}

type Orders = mpsc::UnboundedReceiver<Order>;

/// The game's end of a connection. Dropping it closes the connection, after what has been sent.
pub(crate) struct Line {
    orders: mpsc::UnboundedSender<Order>,
    inlet: Inlet,
}

impl Line {
    pub(crate) fn poll(&self) -> Option<Report> {
        self.inlet.take()
    }

    pub(crate) fn send(&self, channel: Channel, bytes: &[u8]) {
        let _it_has_ended = self.orders.send(Order::Send(channel, bytes.to_vec()));
    }

    pub(crate) fn signal(&self, body: &str) {
        let _it_has_ended = self.orders.send(Order::Signal(body.to_owned()));
    }
}

pub(crate) struct Network {
    /// Each task holds a copy of the sender, so the receiver ends when they all have.
    running: Option<(Runtime, blocking::Sender<()>)>,
    finished: Mutex<blocking::Receiver<()>>,
}

impl Network {
    pub(crate) fn start() -> io::Result<Self> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("precast-room").enable_all().build()?;
        let (working, finished) = blocking::channel();
        Ok(Self { running: Some((runtime, working)), finished: Mutex::new(finished) })
    }

    pub(crate) fn websocket(&self, url: &str) -> Line {
        self.spawn(|orders, inlet| websocket::run(url.to_owned(), orders, inlet))
    }

    pub(crate) fn webrtc(&self, config: &RoomConfig, end: End) -> Line {
        self.spawn(|orders, inlet| webrtc::run(config.clone(), end, orders, inlet))
    }

    fn spawn<F>(&self, task: impl FnOnce(Orders, Inlet) -> F) -> Line
    where
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        let (orders, received) = mpsc::unbounded_channel();
        let inlet = Inlet::default();
        let task = task(received, inlet.clone());
        if let Some((runtime, working)) = &self.running {
            let working = working.clone();
            let inlet = inlet.clone();
            runtime.spawn(async move {
                inlet.put(Report::Closed(task.await.map_or_else(|error| error.to_string(), |()| "closed".to_owned())));
                drop(working);
            });
        }
        Line { orders, inlet }
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        if let Some((runtime, working)) = self.running.take() {
            drop(working);
            let _ = self.finished.get_mut().unwrap_or_else(PoisonError::into_inner).recv_timeout(LINGER);
            // Any other way to stop would panic inside the caller's own runtime.
            runtime.shutdown_background();
        }
    }
}
