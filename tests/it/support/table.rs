//! Meshes on a switchboard, at 60 frames a second.

use precast::peer::{PeerConfig, PeerEvent};
use precast::testkit::{Socket, Switchboard};
use precast::{Mesh, MeshGame};

use super::*;

pub struct Table<G: MeshGame<View<'static>: Sized>> {
    pub net: Switchboard,
    pub sockets: Vec<Socket>,
    pub peers: Vec<Mesh<G>>,
    pub inputs: Vec<Option<G::Input>>,
    pub views: Vec<G::View<'static>>,
    pub events: Vec<Vec<Event>>,
    pub frames: u64,
    /// The seats that run no frames.
    pub frozen: Vec<usize>,
    config: PeerConfig,
}

impl<G: MeshGame<View<'static>: Default + Sized>> Table<G> {
    pub fn new(net: Switchboard, rules: &Rules<G>, count: u64, link: &Link) -> Self {
        Self::with_config(net, rules, count, link, PeerConfig::default())
    }

    pub fn with_config(net: Switchboard, rules: &Rules<G>, count: u64, link: &Link, config: PeerConfig) -> Self {
        let (sockets, peers, inputs, views, events) = Default::default();
        let mut table = Self { net, sockets, peers, inputs, views, events, frames: 0, frozen: Vec::new(), config };
        (0..count).for_each(|_| table.add(rules, link));
        table.run(120);
        table
    }

    pub fn add(&mut self, rules: &Rules<G>, link: &Link) {
        let (socket, me) = (self.net.socket(), PlayerId::new(self.peers.len() as u64 + 1));
        self.sockets.iter().for_each(|other| _ = self.net.connect(socket, *other, link.clone()));
        let start = if self.peers.is_empty() { Mesh::found } else { Mesh::join };
        self.peers.push(start(rules.clone(), me, self.config.clone().seed(1).check_determinism(true)));
        self.sockets.push(socket);
        self.inputs.push(Some(G::Input::default()));
        self.views.push(Default::default());
        self.events.push(Vec::new());
    }

    pub fn run(&mut self, frames: u64) {
        for _ in 0..frames {
            self.frames += 1;
            let now = ticks(self.frames);
            self.net.advance(now);
            for (seat, peer) in self.peers.iter_mut().enumerate().filter(|(seat, _)| !self.frozen.contains(seat)) {
                peer.receive(&mut self.net.transport(self.sockets[seat]));
                peer.update(now, self.inputs[seat].clone(), &mut self.views[seat]);
                peer.send(&mut self.net.transport(self.sockets[seat]));
                self.events[seat].extend(std::iter::from_fn(|| peer.poll_event()));
            }
        }
    }

    pub fn link(&mut self, from: usize, to: usize, link: Link) {
        self.net.set_link(self.sockets[from], self.sockets[to], link);
    }

    pub fn actor(&self, seat: usize) -> ActorId {
        self.peers[seat].me().unwrap().id()
    }

    pub fn count(&self, seat: usize, is_it: impl Fn(&Event) -> bool) -> usize {
        self.events[seat].iter().filter(|event| is_it(event)).count()
    }

    pub fn outcome(&self, seat: usize, key: PredictionKey) -> Option<Option<Refusal>> {
        self.events[seat].iter().find_map(|event| match event {
            Event::Verdict(verdict) if verdict.key() == key => Some(verdict.rejection().copied()),
            _ => None,
        })
    }

    #[track_caller]
    pub fn assert_no_trouble(&self) {
        let is_trouble = |event: &&Event| {
            matches!(
                event,
                Event::Fault(_) | Event::Peer(PeerEvent::Desync { .. } | PeerEvent::NotDeterministic { .. })
            )
        };
        assert_eq!(self.events.iter().flatten().find(is_trouble), None);
    }
}
