//! A shot meets what is drawn, however the server's frames, updates and pauses fall.

use precast::recording::{MemoryFile, Playback, Recorder};
use precast::transport::Memory;
use precast::{ListenServer, Position};

use super::field::*;

/// Turns about on every other tick, so that a straight line between two other ticks than were drawn is a miss.
struct Zigzag;

impl Ability<Field> for Zigzag {
    type Args = ();
    type State = ();

    fn activate(&self, _: &mut Cx<Field>, (): ()) -> Result<Step, Refusal> {
        Ok(Step::wait(()).ticking())
    }

    fn tick(&self, cx: &mut Cx<Field>, (): &mut ()) -> Flow {
        let x = [0.0, 2.0, 4.0, 2.0][cx.tick().get() as usize % 4];
        cx.body_mut().at = Position::new([x, 0.0, 20.0]);
        Flow::Continue
    }
}

/// A listen server with one guest, who both shoot at a target that zigzags.
struct Range {
    rules: Rules<Field>,
    host: ListenServer<Field>,
    guest: Client<Field>,
    link: Memory,
    snipe: AbilityId<[f32; 3]>,
    target: ActorId,
    /// The host has a frame on every this-many of the guest's.
    host_every: u32,
    frame: u32,
}

#[derive(Clone, Copy, Debug)]
enum Shooter {
    Host,
    Guest,
}

impl Range {
    const FRAME: Duration = Duration::from_millis(7);

    fn new(ticks_per_update: u16, host_every: u32) -> Self {
        let (mut rules, field) = field();
        let snipe = snipe(&mut rules, field.hit);
        let zigzag = rules.ability("Zigzag", AbilityDef::new(Zigzag));
        let rules = rules.build(field.clone()).unwrap();
        let (net, link) = (Memory::new(), Memory::new());
        link.connect(&net);
        let config = ServerConfig::default().ticks_per_update(ticks_per_update);
        let mut host = ListenServer::new(rules.clone(), config, net);
        let target = host.server_mut().spawn(at([0.0, 0.0, 20.0]).tag(field.rigged).grant(zigzag));
        host.server_mut().edit(target, |cx| cx.activate(zigzag, ())).unwrap();
        let guest = Client::new(rules.clone(), ClientConfig::default());
        let mut range = Self { rules, host, guest, link, snipe, target, host_every, frame: 0 };
        range.run(400);
        range
    }

    fn run(&mut self, frames: u32) {
        for _ in 0..frames {
            self.frame += 1;
            let now = Self::FRAME * self.frame;
            if self.frame.is_multiple_of(self.host_every) {
                self.host.update(now, 0.0, &mut ());
            }
            let server = self.host.server_mut();
            while let Some(event) = server.poll_event() {
                if let ServerEvent::Joined(player) = event {
                    server.spawn(at([0.0; 3]).controlled_by(player).grant(self.snipe));
                }
            }
            self.guest.receive(&mut self.link);
            self.guest.update(now, 0.0, &mut ());
            self.guest.send(&mut self.link);
        }
    }

    /// Shoots at where the target is drawn, on each of the host's next frames. Returns how many shots were fired.
    fn fire(&mut self, shooter: Shooter, frames: u32) -> u32 {
        let mut fired = 0;
        for _ in 0..frames {
            let client = match shooter {
                Shooter::Host => self.host.client_mut(),
                Shooter::Guest => &mut self.guest,
            };
            let drawn = client.drawn(self.target).unwrap().at.get();
            fired += u32::from(client.activate(self.snipe, drawn).is_ok());
            self.run(self.host_every);
        }
        fired
    }

    fn hits(&mut self) -> u32 {
        self.run(100);
        (FULL - self.host.server().actor(self.target).unwrap().get(self.rules.game().health)) as u32
    }
}

#[test]
fn the_host_and_a_guest_hit_what_they_draw_at_any_frame_rate_and_rate_of_updates() {
    let mut misses = Vec::new();
    for shooter in [Shooter::Host, Shooter::Guest] {
        for (ticks_per_update, host_every) in [(1, 1), (1, 5), (1, 12), (3, 1), (3, 5), (3, 12)] {
            let mut range = Range::new(ticks_per_update, host_every);
            let fired = range.fire(shooter, 100);
            let hits = range.hits();
            misses.extend((hits != 100).then_some((shooter, ticks_per_update, host_every, fired, hits)));
        }
    }
    assert!(misses.is_empty(), "{misses:?}");
}

#[test]
fn shots_on_either_side_of_a_pause_hit_whichever_tick_it_was_asked_for_on() {
    for shooter in [Shooter::Host, Shooter::Guest] {
        let mut range = Range::new(3, 1);
        let mut fired = 0;
        for round in 0..6 {
            let last_tick = range.host.server_mut().set_time_scale(0.0).unwrap();
            fired += range.fire(shooter, 60);
            assert_eq!([range.host.server().tick(), range.guest.tick()], [last_tick; 2]);
            range.host.server_mut().set_time_scale(1.0).unwrap();
            fired += range.fire(shooter, 60 + round);
        }
        assert!(fired > 200);
        assert_eq!(range.hits(), fired, "{shooter:?}");
    }
}

#[test]
fn a_recording_of_a_hosts_shots_between_sparse_updates_verifies() {
    let mut range = Range::new(3, 1);
    let file = MemoryFile::default();
    let recorder = Recorder::new(file.clone()).full_state_every(secs(1.0));
    range.host.server_mut().record(recorder).unwrap();
    range.fire(Shooter::Host, 600);
    assert_eq!(range.hits(), 600);
    range.host.server_mut().stop_recording().unwrap();
    let mut playback = Playback::open(range.rules.clone(), file.contents()).unwrap();
    assert_eq!(playback.verify().unwrap(), None);
}

#[test]
fn a_guest_is_sent_as_many_bytes_whatever_the_hosts_frame_rate() {
    let [quick, slow] = [1, 5].map(|host_every| {
        let mut range = Range::new(1, host_every);
        range.run(600);
        range.guest.stats().bytes_received as f32
    });
    assert!((0.9..1.1).contains(&(slow / quick)), "{slow} against {quick}");
}
