//! One server and one client on virtual time. The server's frames take as long as the ticks that they run.

use std::collections::BTreeMap;

use precast::prediction::KeyId;
use precast::prelude::*;
use precast::testkit::{Link, Socket, Switchboard};
use precast::{Position, Rng};

const RATE: TickRate = TickRate::hz(60);
/// It is quicker than a tick, so that each update which comes alone is seen alone.
const CLIENT_FRAME: Duration = Duration::from_millis(7);
const PRESS_EVERY: Duration = Duration::from_millis(100);
/// What a pass of the server's loop takes with nothing to do.
const EMPTY_FRAME: Duration = Duration::from_micros(100);

/// Actors with the tag wander, in a way that no update can make small.
pub(super) struct Wanderers(TagId);

impl Game for Wanderers {
    type Input = ();
    type Body = Position<128>;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        if cx.me().has(self.0) {
            let mut rng = Rng::seeded(cx.id().get() ^ (cx.tick().get() << 40));
            let moved = cx.body().get().map(|part| part + rng.range(-0.2..0.2));
            *cx.body_mut() = Position::new(moved);
        }
    }

    fn blend(&self, from: &Position<128>, to: &Position<128>, t: f32) -> Position<128> {
        from.blend(*to, t)
    }
}

/// How a server's program spends its time.
#[derive(Clone, Copy, Debug, Default)]
pub struct ServerLoop {
    /// What a tick costs on average.
    pub tick: Duration,
    /// The share of that by which each may differ, either way.
    pub unevenness: f32,
    /// What each frame costs beside its ticks.
    pub other_work: Duration,
    /// With none, it sleeps until the next tick is due.
    pub shortest_frame: Option<Duration>,
}

/// One press, and what came of it.
pub(super) struct Press {
    pub(super) at: Duration,
    /// There is none unless it has been confirmed.
    pub(super) confirmed_after: Option<Duration>,
}

pub(super) struct Rig {
    pub(super) server: Server<Wanderers>,
    pub(super) client: Client<Wanderers>,
    pub(super) server_loop: ServerLoop,
    pub(super) server_events: Vec<ServerEvent>,
    pub(super) now: Duration,
    pub(super) presses: Vec<Press>,
    /// The client's frames that brought a newer tick.
    pub(super) updates: Vec<Duration>,
    /// The most ticks that the client has predicted at once.
    /// How many of the server's frames ran a tick and sent the client something.
    pub(super) frames_with_updates: u64,
    pub(super) longest_lead: u64,
    pending: BTreeMap<KeyId, usize>,
    tap: AbilityId,
    network: Switchboard,
    sockets: [Socket; 2],
    /// When the server's running frame is over and it sends, if it has one. Otherwise when its next begins.
    server_wakes: Duration,
    next_server_frame: Option<Duration>,
    next_client_frame: Duration,
    rng: Rng,
}

impl Rig {
    /// Nothing has run yet.
    pub(super) fn new(seed: u64, link: Link, movers: usize) -> Self {
        let mut rules = Rules::builder(RATE);
        let mover = rules.tag("Mover");
        let tap = rules.ability("Tap", AbilityDef::instant(|_, ()| Ok(())));
        let rules = rules.build(Wanderers(mover)).expect("the rules are sound");
        let mut server = Server::new(rules.clone(), ServerConfig::default().seed(seed));
        for _ in 0..movers {
            server.spawn(Spawn::default().tag(mover));
        }
        let mut network = Switchboard::new(seed);
        let sockets = [network.socket(), network.socket()];
        network.connect(sockets[0], sockets[1], link);
        Self {
            server,
            client: Client::new(rules, ClientConfig::default()),
            server_loop: ServerLoop::default(),
            server_events: Vec::new(),
            now: Duration::ZERO,
            presses: Vec::new(),
            updates: Vec::new(),
            frames_with_updates: 0,
            longest_lead: 0,
            pending: BTreeMap::new(),
            tap,
            network,
            sockets,
            server_wakes: Duration::ZERO,
            next_server_frame: None,
            next_client_frame: Duration::ZERO,
            rng: Rng::seeded(seed),
        }
    }

    pub(super) fn set_link(&mut self, link: &Link) {
        let [server, client] = self.sockets;
        self.network.set_link(server, client, link.clone());
        self.network.set_link(client, server, link.clone());
    }

    pub(super) fn bytes_sent(&self) -> u64 {
        self.server.players().filter_map(|player| self.server.stats(player)).map(|stats| stats.bytes_sent).sum()
    }

    pub(super) fn run_for(&mut self, length: Duration) {
        let end = self.now + length;
        while self.server_wakes.min(self.next_client_frame) <= end {
            self.now = self.server_wakes.min(self.next_client_frame);
            self.network.advance(self.now);
            if self.now == self.next_client_frame {
                self.run_client();
            } else if let Some(next) = self.next_server_frame.take() {
                self.server.send(&mut self.network.transport(self.sockets[0]));
                self.server_wakes = next;
            } else {
                self.run_server();
            }
        }
        self.now = end;
    }

    fn run_server(&mut self) {
        let (before, bytes_before) = (self.server.tick(), self.bytes_sent());
        self.server.receive(&mut self.network.transport(self.sockets[0]));
        self.server.update(self.now);
        self.frames_with_updates += u64::from(self.server.tick() > before && self.bytes_sent() > bytes_before);
        while let Some(event) = self.server.poll_event() {
            if let ServerEvent::Joined(player) = event {
                self.server.spawn(Spawn::default().grant(self.tap).controlled_by(player));
            }
            if !matches!(event, ServerEvent::Verdict { .. }) {
                self.server_events.push(event);
            }
        }
        let ServerLoop { tick, unevenness, other_work, shortest_frame } = self.server_loop;
        let costs =
            (0..self.server.tick().since(before)).map(|_| tick.mul_f32(1.0 + unevenness * self.rng.range(-1.0..1.0)));
        let work = EMPTY_FRAME + other_work + costs.sum::<Duration>();
        self.server_wakes = self.now + work;
        self.next_server_frame =
            Some(self.now + work.max(shortest_frame.unwrap_or_else(|| self.server.until_next_tick())));
    }

    fn run_client(&mut self) {
        self.next_client_frame += CLIENT_FRAME;
        let is_due = self.presses.last().map_or(self.client.me().is_some(), |last| self.now >= last.at + PRESS_EVERY);
        if is_due {
            if let Ok(key) = self.client.activate(self.tap, ()) {
                self.pending.insert(key.current(), self.presses.len());
            }
            self.presses.push(Press { at: self.now, confirmed_after: None });
        }
        let before = self.client.confirmed_tick();
        self.client.receive(&mut self.network.transport(self.sockets[1]));
        self.client.update(self.now, (), &mut ());
        self.client.send(&mut self.network.transport(self.sockets[1]));
        if self.client.confirmed_tick() > before {
            self.updates.push(self.now);
        }
        self.longest_lead = self.longest_lead.max(self.client.tick().since(self.client.confirmed_tick()));
        while let Some(event) = self.client.poll_event() {
            if let Event::Verdict(verdict) = event
                && let Some(index) = self.pending.remove(&verdict.key().current())
            {
                let press = &mut self.presses[index];
                press.confirmed_after = verdict.is_confirmed().then(|| self.now - press.at);
            }
        }
    }
}
