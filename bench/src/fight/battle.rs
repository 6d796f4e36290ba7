//! A server, its minions, and bots that play on real clients over a simulated link.

use std::f32::consts::PI;
use std::hash::Hasher;

use precast::Rng;
use precast::prelude::*;
use precast::transport::{Link, Memory, Simulated, Transport};
use rayon::prelude::*;

use super::game::{Body, Fight, Moves, Stick, rules, standing};
use super::stage::{Cost, Deed, Frame, Stage, Tape};

/// How far apart fields are, in metres.
const SPACING: f32 = 250.0;
/// How often a fighter tries to fire in a second, which keeps about 500 bolts in the air over a field of 264.
const FIRE_RATE: f32 = 1.32;
/// The updates that it takes for the first bolts to run out.
pub const WARM_UP: usize = 65;

#[derive(Clone, Copy)]
pub struct Layout {
    pub fields: usize,
    pub width: f32,
    /// On each field.
    pub bots: usize,
    pub minions: usize,
    /// How many of the fields have their bots. On the others those are minions too.
    pub manned: usize,
    pub sight: Option<f32>,
}

impl Layout {
    pub const FIGHT: Self = Self { fields: 1, width: 150.0, bots: 64, minions: 200, manned: 1, sight: None };
}

/// What steers one fighter.
struct Mind {
    actor: ActorId,
    centre: f32,
    width: f32,
    stick: Stick,
    /// How far its aim turns on each tick.
    sweep: f32,
}

impl Mind {
    /// It turns about once a second, and sweeps its aim half of the time if it `looks_about`.
    fn steer(&mut self, rng: &mut Rng, at: [f32; 3], looks_about: bool) {
        let outward = [at[0] - self.centre, at[2]];
        let is_straying =
            |axis: usize| outward[axis].abs() > self.width / 2.0 && outward[axis] * self.stick.walk[axis] > 0.0;
        if (0..2).any(is_straying) || rng.chance(1.0 / 60.0) {
            let way = rng.range(-PI..PI);
            self.stick.walk = [way.cos(), way.sin()];
            self.stick.facing = if looks_about { self.stick.facing } else { way };
        }
        if looks_about && rng.chance(1.0 / 30.0) {
            self.sweep = if self.sweep == 0.0 { rng.range(-0.05..0.05) } else { 0.0 };
        }
        self.stick.facing += self.sweep;
    }
}

pub struct Bot {
    pub client: Client<Fight>,
    link: Simulated<Memory>,
    stick: Stick,
}

pub struct Battle {
    pub stage: Stage,
    pub bots: Vec<Bot>,
    tape: Tape,
    layout: Layout,
    moves: Moves,
    net: Memory,
    /// Field by field, the bots and then the minions.
    minds: Vec<Mind>,
    /// What the game does before the next frame.
    deeds: Vec<Deed>,
    rng: Rng,
    frame: u64,
}

impl Battle {
    /// A fight that has just begun.
    pub fn new(layout: Layout, seed: u64) -> Self {
        let (rules, moves) = rules();
        let count = layout.manned * layout.bots;
        let config = ServerConfig::default().ticks_per_update(3).max_players(count).max_handshakes(count).seed(seed);
        let net = Memory::new();
        let connect = |index| {
            let end = Memory::new();
            end.connect(&net);
            Bot {
                client: Client::new(rules.clone(), ClientConfig::default()),
                link: Simulated::new(end, Link::ping(100).loss(0.02), seed << 16 | index as u64),
                stick: Stick::default(),
            }
        };
        let mut battle = Self {
            stage: Stage::new(config.clone()),
            bots: (0..count).map(connect).collect(),
            tape: Tape { config, updates: Vec::new(), warm_up: 0, digest: 0 },
            layout,
            moves,
            net,
            minds: Vec::new(),
            deeds: Vec::new(),
            rng: Rng::seeded(seed),
            frame: 0,
        };
        while battle.bots.iter().any(|bot| bot.client.player().is_none()) {
            battle.update();
        }
        battle.muster();
        battle.tape.warm_up = battle.tape.updates.len() + WARM_UP;
        battle
    }

    fn muster(&mut self) {
        let Moves { bolt, frost, dash, blast, shield } = self.moves;
        let Layout { fields, width, bots, minions, sight, .. } = self.layout;
        let mut centres = Vec::new();
        for (field, index) in (0..fields).flat_map(|field| (0..bots + minions).map(move |index| (field, index))) {
            let centre = field as f32 * SPACING;
            let [x, z] = [centre, 0.0].map(|middle| middle + width * self.rng.range(-0.5..0.5));
            let body = Body { at: standing(x, z), ..Body::default() };
            let mut spawn = Spawn::new(body).tag(self.stage.server.rules().game().fighter).grant(bolt);
            let bot = self.bots.get(field * bots + index).filter(|_| index < bots);
            if let Some(player) = bot.and_then(|bot| bot.client.player()) {
                spawn = spawn.controlled_by(player).grant(frost).grant(dash).grant(blast).grant(shield);
                self.deeds.push(Deed::Sight(player, sight));
            }
            self.deeds.push(Deed::Spawn(Box::new(spawn)));
            centres.push(centre);
        }
        self.update();
        let stick = Stick { walk: [1.0, 0.0], facing: 0.0 };
        let fighters = self.stage.server.actors().zip(centres);
        self.minds =
            fighters.map(|(actor, centre)| Mind { actor: actor.id(), centre, width, stick, sweep: 0.0 }).collect();
    }

    /// Plays until the air is full, and then for `updates` more.
    pub fn record(mut self, updates: usize) -> Tape {
        while self.tape.updates.len() < self.tape.warm_up + updates {
            self.update();
        }
        Tape { digest: self.stage.digest.finish(), ..self.tape }
    }

    /// Runs up to and with the next tick on which updates are sent.
    pub fn update(&mut self) {
        let mut frames = Vec::new();
        self.stage.cues.clear();
        while frames.is_empty() || !self.stage.server.tick().get().is_multiple_of(3) {
            self.frame += 1;
            // Half a tick in, so that rounding never moves a tick into another frame.
            let now = TickRate::hz(120).duration(2 * self.frame + u64::from(self.frame > 1));
            self.think();
            self.run_bots(now);
            let arrivals = std::iter::from_fn(|| self.net.poll()).collect();
            let frame = Frame { now, deeds: std::mem::take(&mut self.deeds), arrivals };
            for (to, channel, bytes) in self.stage.play(frame.clone(), &mut Cost::default()).0 {
                self.net.send(to, channel, &bytes);
            }
            frames.push(frame);
        }
        self.tape.updates.push(frames);
    }

    fn think(&mut self) {
        let Self { stage: Stage { server, .. }, bots, minds, deeds, rng, moves, layout, .. } = self;
        let per_field = layout.bots + layout.minions;
        let fighter = |mind: &Mind| server.actor(mind.actor).expect("none is despawned");
        for index in 0..minds.len() {
            let (field, rank) = (index / per_field, index % per_field);
            let me = fighter(&minds[index]);
            let here = me.body().at.get();
            minds[index].steer(rng, here, rank < layout.bots);
            let Mind { actor, stick, .. } = minds[index];
            let fires = rng.chance(FIRE_RATE / 60.0);
            let rival = fires.then(|| fighter(&minds[field * per_field + rng.below(per_field as u32) as usize]));
            let aim = rival.map(|rival| [0, 1, 2].map(|axis| rival.body().at.get()[axis] - here[axis]));
            if let Some(bot) = bots.get_mut(field * layout.bots + rank).filter(|_| rank < layout.bots) {
                bot.stick = stick;
                bot.press(moves, rng, here, aim);
            } else {
                deeds.push(Deed::Drive(actor, stick));
                deeds.extend(aim.map(|aim| Deed::Fire(actor, aim)));
            }
            if me.get(server.rules().game().health) <= 0.0 {
                deeds.push(Deed::Revive(actor));
            }
        }
    }

    fn run_bots(&mut self, now: Duration) {
        for Bot { client, link, .. } in &mut self.bots {
            link.advance(now);
            client.receive(link);
        }
        self.bots.par_iter_mut().for_each(|Bot { client, stick, .. }| {
            client.update(now, *stick, &mut ());
            while client.poll_event().is_some() {}
        });
        for Bot { client, link, .. } in &mut self.bots {
            client.send(link);
        }
    }
}

impl Bot {
    /// One bolt in five is of frost. It also dashes every 4 s, and blasts and shields itself every 10 s.
    fn press(&mut self, moves: &Moves, rng: &mut Rng, here: [f32; 3], aim: Option<[f32; 3]>) {
        let [x, z] = self.stick.walk;
        if let Some(aim) = aim {
            let _on_cooldown = self.client.activate(if rng.chance(0.2) { moves.frost } else { moves.bolt }, aim);
        }
        if rng.chance(1.0 / 240.0) {
            let _on_cooldown = self.client.activate(moves.dash, [x, 0.0, z]);
        }
        if rng.chance(1.0 / 600.0) {
            let ahead = standing(here[0] + 12.0 * x, here[2] + 12.0 * z);
            let _on_cooldown = self.client.activate(moves.blast, ahead.get());
        }
        if rng.chance(1.0 / 600.0) {
            let _on_cooldown = self.client.activate(moves.shield, ());
        }
    }
}
