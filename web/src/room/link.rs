//! One WebRTC connection. A reliable message goes in pieces, each with a first byte that says what follows it.

use std::time::Duration;

use precast::transport::{Channel, ConnectionId, MAX_RELIABLE};
use web_time::Instant;

use super::Line;
use crate::inlet::Report;

/// With its first byte, a piece is the 16 KiB that every browser carries.
const PIECE: usize = 16 * 1024 - 1;
const LAST: u8 = 0;
const MORE: u8 = 1;
const GOODBYE: u8 = 2;

const TIME_TO_OPEN: Duration = Duration::from_secs(15);

pub(super) struct Link {
    pub(super) id: ConnectionId,
    pub(super) attempt: u64,
    pub(super) is_open: bool,
    line: Line,
    since: Instant,
    /// The pieces so far of the message that is arriving.
    message: Vec<u8>,
}

impl Link {
    pub(super) fn new(id: ConnectionId, attempt: u64, line: Line) -> Self {
        Self { id, attempt, is_open: false, line, since: Instant::now(), message: Vec::new() }
    }

    pub(super) fn signal(&self, body: &str) {
        self.line.signal(body);
    }

    pub(super) fn send(&self, channel: Channel, mut bytes: &[u8]) {
        if channel == Channel::Datagram {
            return self.line.send(channel, bytes);
        }
        while bytes.len() > PIECE {
            let (piece, rest) = bytes.split_at(PIECE);
            self.line.send(channel, &[&[MORE], piece].concat());
            bytes = rest;
        }
        self.line.send(channel, &[&[LAST], bytes].concat());
    }

    /// Any data in what it gives is a whole message.
    pub(super) fn poll(&mut self) -> Option<Report> {
        loop {
            match self.line.poll() {
                Some(Report::Data(Channel::Reliable, piece)) => match self.assemble(&piece) {
                    Ok(None) => {}
                    Ok(Some(message)) => return Some(Report::Data(Channel::Reliable, message)),
                    Err(cause) => return Some(Report::Closed(cause)),
                },
                None if !self.is_open && self.since.elapsed() > TIME_TO_OPEN => {
                    return Some(Report::Closed(
                        "no way to the peer was found; the game may need a TURN server".to_owned(),
                    ));
                }
                report => {
                    self.is_open |= matches!(report, Some(Report::Open));
                    return report;
                }
            }
        }
    }

    fn assemble(&mut self, piece: &[u8]) -> Result<Option<Vec<u8>>, String> {
        match piece.split_first() {
            Some((_, bytes)) if self.message.len() + bytes.len() > MAX_RELIABLE => {
                Err(format!("a reliable message is over the limit of {MAX_RELIABLE} bytes"))
            }
            Some((&sequel @ (LAST | MORE), bytes)) => {
                self.message.extend_from_slice(bytes);
                Ok((sequel == LAST).then(|| std::mem::take(&mut self.message)))
            }
            Some((&GOODBYE, _)) => Err("closed by the other side".to_owned()),
            _ => Err("a piece of a message is malformed".to_owned()),
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if self.is_open {
            self.line.send(Channel::Reliable, &[GOODBYE]);
        }
    }
}
