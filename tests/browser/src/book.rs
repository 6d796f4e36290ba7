//! The snippets of the book's page on browsers, which build only for one.

use precast::peer::PeerConfig;
use precast::prelude::*;
use precast::{Disconnect, Mesh, MeshGame};
use precast_web::{Room, RoomConfig, Route, ServerLink, forget, recall, remember, run_frames};

pub fn on_a_server<G: for<'v> Game<Input = (), View<'v> = ()>>(
    rules: Rules<G>,
    fingerprint: &str,
    draw: fn(&Client<G>),
) {
    let mut link = ServerLink::connect([
        Route::webtransport("https://game.example:4433", Some(fingerprint)),
        Route::websocket("wss://game.example:4434"),
    ]);
    let config = recall("seat").into_iter().fold(ClientConfig::default(), ClientConfig::resume);
    let mut client = Client::new(rules, config);
    run_frames(move |frame| {
        client.receive(&mut link);
        client.update(frame.now, (), &mut ());
        client.send(&mut link);
        while let Some(event) = client.poll_event() {
            match event {
                Event::Joined(_) => _ = remember("seat", &client.seat()),
                // The seat has run out, so the next reload joins afresh.
                Event::Disconnected(Disconnect::UnknownSeat) => forget("seat"),
                _ => {}
            }
        }
        if frame.is_shown {
            draw(&client);
        }
    });
}

pub fn in_a_room<G: MeshGame + for<'v> Game<Input = (), View<'v> = ()>>(
    rules: Rules<G>,
) -> Result<(), Box<dyn std::error::Error>> {
    let config = RoomConfig::default().stun("stun:stun.game.example:3478");
    let config = recall("ticket").into_iter().fold(config, RoomConfig::resume);
    let mut room = Room::enter("wss://signal.game.example", "friday night".parse()?, config)?;
    let mut mesh = None;
    run_frames(move |frame| {
        let Some(me) = room.poll_player() else { return };
        let mesh = mesh.get_or_insert_with(|| {
            remember("ticket", &room.ticket());
            let start = if room.is_empty() { Mesh::found } else { Mesh::join };
            start(rules.clone(), me, PeerConfig::default().timeout(Duration::from_secs(10)))
        });
        mesh.receive(&mut room);
        mesh.update(frame.now, Some(()), &mut ());
        mesh.send(&mut room);
    });
    Ok(())
}
