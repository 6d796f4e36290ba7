//! The Bevy plugin and the signalling server, as a user's program has them. `.ci/install` builds it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Instant;

use bevy_app::App;
use bevy_ecs::world::World;
use precast::prelude::*;
use precast::transport::{Memory, WebSockets};
use precast_bevy::{Actor, PrecastPlugin, Session, Wire};

struct Empty;

impl Game for Empty {
    type Input = ();
    type Body = ();
    type View<'v> = World;
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut server = Server::new(Rules::builder(TickRate::hz(60)).build(Empty)?, ServerConfig::default());
    server.spawn(Spawn::default());
    let mut app = App::new();
    app.add_plugins(PrecastPlugin::<Empty>::default());
    app.insert_resource(Session::dedicated(server, Wire::new(Memory::new())));
    app.update();
    let entities = app.world_mut().query::<&Actor>().iter(app.world()).len();

    let mut sockets = WebSockets::listen("127.0.0.1:0".parse()?, None, Default::default())?;
    let mut stream = TcpStream::connect(sockets.local_addr())?;
    std::thread::spawn(move || {
        let (mut signaller, start) = (precast_web::Signaller::new(), Instant::now());
        loop {
            signaller.update(start.elapsed(), &mut sockets);
            std::thread::sleep(Duration::from_millis(5));
        }
    });
    let headers = "Host: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13";
    write!(stream, "GET / HTTP/1.1\r\n{headers}\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")?;
    let answer = BufReader::new(stream).lines().next().ok_or("no answer")??;
    println!("{entities} entity, and {answer}");
    Ok(())
}
