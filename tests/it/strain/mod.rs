//! A match outlives a bug, a slow server, a thin link and a split.

mod hooks;
mod limits;
mod links;
mod panics;
mod quic;
mod servers;
mod splits;

use precast::{Disconnect, Fault};

use crate::support::*;

fn faults<G: Game>(game: &Match<G>) -> Vec<Fault> {
    let fault = |event: &ServerEvent| if let ServerEvent::Fault(fault) = event { Some(fault.clone()) } else { None };
    game.server_events().iter().filter_map(fault).collect()
}

fn client_faults(events: &[Event]) -> Vec<String> {
    events
        .iter()
        .filter_map(|event| if let Event::Fault(fault) = event { Some(fault.to_string()) } else { None })
        .collect()
}

fn drops<G: Game>(game: &Match<G>) -> Vec<&Disconnect> {
    let events = game.server_events().iter();
    events
        .filter_map(|event| if let ServerEvent::Disconnected(_, reason) = event { Some(reason) } else { None })
        .collect()
}
