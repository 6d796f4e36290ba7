//! A player who goes by nothing but their own screen.

use precast::Rng;
use precast::prelude::*;
use precast::testkit::{Match, Tester};
use precast_abilities::{Aim, RifleAction};

use super::game::{Heroes, Input};
use super::kit::{Kit, TALENTS};
use super::level::REACH;
use super::vector::{Vector, direction, distance, way};

/// How far from a target's middle a bot may aim, along each axis.
const WOBBLE: f32 = 0.55;
/// A bot looks for a target once in so many frames.
const FRAMES_PER_LOOK: u32 = 12;

pub struct Bot {
    pub tester: Tester,
    pub hero: ActorId,
    pub team: Team,
    /// How often it has tried to hook an ally.
    pub hooks_at_allies: u32,
    /// Those of them that its machine did not refuse.
    pub friendly_hooks: Vec<PredictionKey>,
    kit: Kit,
    rng: Rng,
    frame: u32,
    input: Input,
    goal: Vector,
    target: Option<ActorId>,
}

impl Bot {
    pub fn new(game: &Match<Heroes>, tester: Tester, team: Team, kit: Kit, seed: u64) -> Self {
        Self {
            tester,
            hero: game.actor(tester),
            team,
            hooks_at_allies: 0,
            friendly_hooks: Vec::new(),
            kit,
            rng: Rng::seeded(seed),
            frame: 0,
            input: Input { aim: [1.0, 0.0, 0.0], ..Input::default() },
            goal: [0.0; 3],
            target: None,
        }
    }

    pub fn play(&mut self, game: &mut Match<Heroes>) {
        let client = game.client_mut(self.tester);
        let Some(me) = client.me().filter(|me| !me.has(self.kit.dead)) else { return };
        let eyes = client.rules().game().muzzle(me.body());
        let is_sneaking = me.has(self.kit.stealthed);

        self.frame += 1;
        self.wander(eyes);
        if self.frame.is_multiple_of(FRAMES_PER_LOOK) {
            self.target = self.nearest_foe(client, eyes);
        }
        match self.drawn_target(client).filter(|_| !is_sneaking) {
            Some((target, place)) => self.fight(client, eyes, target, place),
            None => self.hold_fire(client),
        }
        self.prepare(client, eyes);
        game.set_input(self.tester, self.input.clone());
    }

    /// Whether to do, on this frame, what it does about once in `seconds`.
    fn now_and_then(&mut self, seconds: f32) -> bool {
        self.rng.chance(1.0 / (60.0 * seconds))
    }

    /// Zigzags towards a goal, and jumps.
    fn wander(&mut self, here: Vector) {
        if self.now_and_then(5.0) {
            self.goal = [(); 3].map(|()| self.rng.range(-0.75 * REACH..0.75 * REACH));
        }
        if self.now_and_then(0.5) {
            let [x, _, z] = direction(here, [self.goal[0], here[1], self.goal[2]]);
            let aside = self.rng.range(-1.5..1.5);
            self.input.walk = [x - z * aside, z + x * aside];
        }
        self.input.jump = self.now_and_then(3.0);
    }

    fn nearest_foe(&self, client: &Client<Heroes>, eyes: Vector) -> Option<ActorId> {
        let level = client.rules().game().level()?;
        let is_foe = |it: ActorRef<_>| it.has(self.kit.hero) && !it.has(self.kit.dead) && it.team() != Some(self.team);
        let foes = client.scene().filter(|actor| is_foe(actor.state()));
        let mut foes: Vec<_> = foes.map(|foe| (foe.id(), foe.body().position)).collect();
        foes.sort_by(|a, b| distance(eyes, a.1).total_cmp(&distance(eyes, b.1)));
        foes.into_iter().find(|(_, place)| !level.gives_cover(eyes, *place)).map(|(id, _)| id)
    }

    fn drawn_target(&self, client: &Client<Heroes>) -> Option<(ActorId, Vector)> {
        let target = client.scene().actor(self.target?).filter(|target| !target.state().has(self.kit.dead))?;
        Some((target.id(), target.body().position))
    }

    fn is_firing(&self, client: &Client<Heroes>) -> bool {
        client.me().is_some_and(|me| me.activation(self.kit.rifle).is_some())
    }

    /// It presses as a player does, without asking whether an ability is ready.
    fn fight(&mut self, client: &mut Client<Heroes>, eyes: Vector, target: ActorId, place: Vector) {
        let aim = direction(eyes, place.map(|part| part + self.rng.range(-WOBBLE..WOBBLE)));
        self.input.aim = aim;
        if !self.is_firing(client) {
            _ = client.activate(self.kit.rifle, RifleAction::Fire(aim));
        }
        if self.now_and_then(1.0) {
            _ = client.activate(self.kit.bolt, aim);
        }
        if self.now_and_then(1.5) {
            _ = client.activate(self.kit.hook, target);
        }
        let Kit { barrier, deflect, shield, cloak, ultimate, .. } = self.kit;
        for (ability, seconds) in [(barrier, 5.0), (deflect, 2.0), (shield, 2.0), (cloak, 8.0), (ultimate, 2.0)] {
            if self.now_and_then(seconds) {
                _ = client.activate(ability, ());
            }
        }
    }

    fn hold_fire(&self, client: &mut Client<Heroes>) {
        if self.is_firing(client) {
            _ = client.issue(Command::release(self.kit.rifle));
        }
    }

    /// Plants wards, takes talents, and sometimes tries to hook an ally.
    fn prepare(&mut self, client: &mut Client<Heroes>, eyes: Vector) {
        if self.now_and_then(5.0) {
            let offset = [self.rng.range(-6.0..6.0), 0.0, self.rng.range(-6.0..6.0)];
            _ = client.activate(self.kit.ward, way(offset, eyes));
        }
        if self.now_and_then(1.0) {
            _ = client.activate(self.kit.learn, self.rng.below(TALENTS as u32) as u8);
        }
        if self.now_and_then(5.0) {
            self.hook_ally(client, eyes);
        }
    }

    fn hook_ally(&mut self, client: &mut Client<Heroes>, eyes: Vector) {
        let is_ready = client.me().is_some_and(|me| me.can_activate(self.kit.hook).is_ok());
        let allies = client.actors().filter(|it| it.has(self.kit.hero) && it.team() == Some(self.team));
        let mut near = allies.filter(|ally| ally.id() != self.hero && distance(eyes, ally.body().position) < 10.0);
        let ally = near.next().map(|ally| ally.id());
        drop(near);
        if let Some(ally) = ally.filter(|_| is_ready) {
            self.hooks_at_allies += 1;
            self.friendly_hooks.extend(client.activate(self.kit.hook, ally));
        }
    }
}
