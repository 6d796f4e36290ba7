//! A puppet in a process. It reads one order from each line, and answers with one line.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use precast::ClientConfig;
use precast::transport::quic::{Identity, Quic, QuicConfig, Trust};
use precast::transport::{Both, WebSockets};
use precast_puppet::duel::{Duellist, Referee};
use precast_puppet::puller::Puller;
use precast_puppet::{Puppet, hashes};
use precast_web::{RoomConfig, Signaller};
use serde_json::{Value, json};

struct Signalling(Signaller, WebSockets);

impl Puppet for Signalling {
    fn update(&mut self, now: Duration) {
        self.0.update(now, &mut self.1);
    }

    fn obey(&mut self, _: Value) -> Value {
        json!({ "url": format!("ws://{}", self.1.local_addr()), "port": self.1.local_addr().port() })
    }
}

struct Serving(Referee<Both<Quic, WebSockets>>, Identity);

impl Puppet for Serving {
    fn update(&mut self, now: Duration) {
        self.0.update(now);
    }

    fn obey(&mut self, order: Value) -> Value {
        let mut report = self.0.obey(order.clone());
        let (quic, sockets) = self.0.transport.parts();
        if order["renew"] == true {
            self.1 = Identity::for_browsers().unwrap();
            quic.set_identity(&self.1).unwrap();
        }
        report["address"] = json!(quic.local_addr());
        report["webtransport"] = json!(format!("https://{}", quic.local_addr()));
        report["fingerprint"] = json!(self.1.fingerprint().to_string());
        report["websocket"] = json!(format!("ws://{}", sockets.local_addr()));
        report
    }
}

fn make(start: &Value) -> Box<dyn Puppet> {
    let text = |key: &str| start[key].as_str().unwrap();
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, start["port"].as_u64().unwrap_or(0) as u16));
    let mut config = QuicConfig::default().webtransport(true);
    if let Some(origin) = start["origin"].as_str() {
        config = config.allow_origin(origin.parse().unwrap());
    }
    if let Some(limit) = start["perAddress"].as_u64() {
        config = config.connections_per_address(limit as usize);
    }
    match text("kind") {
        "signaller" => Box::new(Signalling(Signaller::new(), WebSockets::listen(address, None, config).unwrap())),
        "server" => {
            let identity = Identity::for_browsers().unwrap();
            let quic = Quic::listen_with(address, &identity, config.clone()).unwrap();
            let both = Both::new(quic, WebSockets::listen(address, None, config).unwrap());
            Box::new(Serving(Referee::new(both), identity))
        }
        "puller" => Box::new(Puller::new(start, RoomConfig::default().interface(address.ip()))),
        _ => {
            let trust = Trust::pinned(text("fingerprint").parse().unwrap());
            let quic = Quic::connect(text("address").parse().unwrap(), &trust).unwrap();
            Box::new(Duellist::new(quic, ClientConfig::default(), |_| "QUIC".to_owned()))
        }
    }
}

fn main() {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [verb] if verb == "hashes" => return println!("{}", hashes::all()),
        [verb, arguments @ ..] if verb == "cargo" => {
            return assert!(precast_site::cargo().unwrap().args(arguments).status().unwrap().success());
        }
        [verb, module, site] if verb == "bind" => return precast_site::bind(module.as_ref(), site.as_ref()).unwrap(),
        [verb, site] if verb == "build" => return precast_site::build("precast-puppet", Path::new(site)).unwrap(),
        _ => {}
    }
    let (sender, orders) = mpsc::channel::<Value>();
    std::thread::spawn(move || {
        std::io::stdin().lines().try_for_each(|line| sender.send(serde_json::from_str(&line.unwrap()).unwrap()))
    });
    let first = orders.recv().unwrap();
    let mut puppet = make(&first);
    println!("{}", puppet.obey(first));
    let start = Instant::now();
    loop {
        match orders.recv_timeout(Duration::from_millis(8)) {
            Ok(order) => println!("{}", puppet.obey(order)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        puppet.update(start.elapsed());
    }
}
