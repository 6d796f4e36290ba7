//! The connection to the signaller, which is made again whenever it ends.

use precast::transport::Channel;

use super::retry::Retry;
use super::{Line, Network};
use crate::inlet::Report;
use crate::protocol::{Down, RoomName, Signal, Ticket, Up, VERSION, encode};

pub(super) struct Lobby {
    url: String,
    room: RoomName,
    run: u32,
    /// What to enter with. Once the game has been told its id, that must not change.
    ticket: Option<Ticket>,
    has_entered: bool,
    line: Option<Line>,
    is_inside: bool,
    /// There is none after a refusal.
    retry: Option<Retry>,
    pub(super) problem: Option<String>,
}

impl Lobby {
    pub(super) fn new(url: String, room: RoomName, run: u32, ticket: Option<Ticket>) -> Self {
        let retry = Some(Retry::at_once());
        Self { url, room, run, ticket, has_entered: false, line: None, is_inside: false, retry, problem: None }
    }

    pub(super) fn ticket(&self) -> Option<Ticket> {
        self.ticket.filter(|_| self.has_entered)
    }

    pub(super) fn is_inside(&self) -> bool {
        self.is_inside
    }

    pub(super) fn signal(&self, signal: Signal) {
        if let Some(line) = self.line.as_ref().filter(|_| self.is_inside) {
            line.send(Channel::Reliable, &encode(&Up::Signal(signal)));
        }
    }

    /// The next news of the room.
    pub(super) fn poll(&mut self, network: &Network) -> Option<Down> {
        if self.line.is_none() && self.retry.as_ref()?.is_due() {
            self.line = Some(network.websocket(&self.url));
        }
        loop {
            let line = self.line.as_ref()?;
            match line.poll()? {
                Report::Open => {
                    let room = self.room.to_string();
                    let enter = Up::Enter { version: VERSION, room, ticket: self.ticket, run: self.run };
                    line.send(Channel::Reliable, &encode(&enter));
                }
                Report::Data(_, bytes) => return self.read(&bytes),
                Report::Closed(cause) => {
                    self.end(format!("the signalling server at {} is out of reach: {cause}", self.url));
                    self.retry.as_mut()?.note_failure();
                }
                Report::Signal(_) => {}
            }
        }
    }

    fn read(&mut self, bytes: &[u8]) -> Option<Down> {
        let refusal = match serde_json::from_slice(bytes) {
            Ok(Down::Welcome { ticket, .. }) if self.ticket().is_some_and(|held| held != ticket) => {
                "the signalling server has given this player's id to another".to_owned()
            }
            Ok(news @ Down::Welcome { ticket, .. }) => {
                self.ticket = Some(ticket);
                self.has_entered = true;
                self.is_inside = true;
                self.problem = None;
                return Some(news);
            }
            Ok(Down::Refused(why)) => format!("the signalling server refused: {why}"),
            Ok(news) => return Some(news),
            Err(_) => format!("{} is not a precast signalling server of this version", self.url),
        };
        self.end(refusal);
        self.retry = None;
        None
    }

    fn end(&mut self, problem: String) {
        self.line = None;
        self.is_inside = false;
        self.problem = Some(problem);
    }
}
