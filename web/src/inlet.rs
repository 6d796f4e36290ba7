//! What has happened on one connection, and waits for the game.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use precast::transport::{Channel, MAX_RELIABLE};

/// Past this many waiting datagrams the oldest is dropped.
const DATAGRAMS_WAITING: usize = 256;
/// Past this many other bytes the connection ends. A browser cannot make a sender wait.
const BYTES_WAITING: usize = 4 * MAX_RELIABLE;
/// What each report counts for beside its bytes.
const OVERHEAD: usize = 64;

pub(crate) enum Report {
    Open,
    Data(Channel, Vec<u8>),
    /// Something that the other end of a WebRTC connection must be told, by way of the signaller.
    Signal(String),
    Closed(String),
}

impl Report {
    fn size(&self) -> usize {
        OVERHEAD
            + match self {
                Self::Open => 0,
                Self::Data(_, bytes) => bytes.len(),
                Self::Signal(text) | Self::Closed(text) => text.len(),
            }
    }
}

#[derive(Default)]
struct Waiting {
    ordered: VecDeque<Report>,
    bytes: usize,
    datagrams: VecDeque<Report>,
    is_open: bool,
    is_closed: bool,
}

/// It gives no data before `Open`, and nothing after `Closed`.
#[derive(Clone, Default)]
pub(crate) struct Inlet(Arc<Mutex<Waiting>>);

impl Inlet {
    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn put(&self, mut report: Report) {
        let mut waiting = self.waiting();
        if waiting.is_closed {
            return;
        }
        if let Report::Data(Channel::Datagram, _) = report {
            if waiting.datagrams.len() == DATAGRAMS_WAITING {
                waiting.datagrams.pop_front();
            }
            if waiting.is_open {
                waiting.datagrams.push_back(report);
            }
            return;
        }
        if waiting.bytes + report.size() > BYTES_WAITING {
            report = Report::Closed("too many reliable bytes are unread".to_owned());
        }
        match report {
            Report::Open => waiting.is_open = true,
            Report::Closed(_) => {
                waiting.is_closed = true;
                waiting.datagrams.clear();
            }
            _ => {}
        }
        waiting.bytes += report.size();
        waiting.ordered.push_back(report);
    }

    pub(crate) fn take(&self) -> Option<Report> {
        let mut waiting = self.waiting();
        let Some(report) = waiting.ordered.pop_front() else { return waiting.datagrams.pop_front() };
        waiting.bytes -= report.size();
        Some(report)
    }
}
