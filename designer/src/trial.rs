//! A match on the yard, and pressing its buttons by name.

use precast::prelude::*;
use precast::testkit::{Link, Match, Tester};
use precast::{AimKind, Erased};
use serde_json::{Value, json};

use crate::yard::{Body, Input, WAIST, Yard};

/// A real server and three clients. The caster stands at the origin, and looks along z at the victim, who is 6 away. The
/// bystander is the caster's ally, 3 to the side. Two more enemies stand near the victim, and one is behind cover.
#[derive(Debug)]
pub struct Trial {
    /// The match.
    pub game: Match<Yard>,
    /// Who uses the ability.
    pub caster: Tester,
    /// An enemy.
    pub victim: Tester,
    /// An ally.
    pub bystander: Tester,
    /// The enemies that no one plays. The last is behind cover.
    pub dummies: [ActorId; 3],
    /// The caster cannot predict that they are granted something.
    corrections_of_grants: u64,
}

impl Trial {
    /// Starts a match in which each player has `link`, and runs it until all see each other.
    pub fn new(rules: Rules<Yard>, link: &Link, seed: u64) -> Self {
        let (tag, death) = (rules.game().hero, rules.game().death);
        let vision = rules.find("Vision").expect("the yard has it");
        let hero = |team, x, z| {
            let body = Body { position: [x, WAIST, z], ..Body::default() };
            Spawn::new(body).team(Team::new(team)).tag(tag).attribute(vision, 100.0).grant(death)
        };
        let mut game = Match::with_config(rules, ServerConfig::default(), seed);
        let dummies = [[2.0, 7.0], [4.0, 9.0], [-3.0, 6.0]].map(|[x, z]| game.server_mut().spawn(hero(2, x, z)));
        let [caster, victim, bystander] =
            [hero(1, 0.0, 0.0), hero(2, 0.0, 6.0), hero(1, 3.0, 0.0)].map(|hero| game.join(link.clone(), hero));
        for (player, z) in [(caster, 1.0), (victim, -1.0), (bystander, 1.0)] {
            game.set_input(player, Input { walk: [0.0; 2], aim: [0.0, 0.0, z] });
        }
        game.run(90);
        Self { game, caster, victim, bystander, dummies, corrections_of_grants: 0 }
    }

    /// How often the caster's own actor has been corrected, other than for a [`grant`](Self::grant).
    pub fn corrections(&self) -> u64 {
        self.game.client(self.caster).stats().corrections - self.corrections_of_grants
    }

    /// Grants a player the ability called `name`, and runs until they know of it.
    ///
    /// # Errors
    /// If there is no such ability.
    pub fn grant(&mut self, player: Tester, name: &str) -> Result<AbilityId<Erased>, String> {
        let rules = self.game.server().rules();
        let Some(ability) = rules.find::<AbilityId<Erased>>(name) else {
            return Err(rules.activate(name, ()).err().map(|error| error.to_string()).unwrap_or_default());
        };
        let before = self.corrections();
        self.edit(self.game.actor(player), |cx| _ = cx.grant(cx.id(), ability));
        self.game.run_until(|game| game.predicted(player).grant(ability).is_some());
        self.game.run(10);
        self.corrections_of_grants += self.corrections() - before;
        Ok(ability)
    }

    /// Runs the server's own code for an actor, if that is there.
    pub fn edit(&mut self, actor: ActorId, code: impl FnOnce(&mut Cx<Yard>)) {
        let _it_may_be_gone = self.game.server_mut().edit(actor, |cx| {
            code(cx);
            Ok(())
        });
    }

    /// Has the server stun a player for a second. Until they hear of it, what they predict is rejected.
    pub fn stun(&mut self, player: Tester) {
        self.edit(self.game.actor(player), |cx| _ = cx.apply(cx.game().stun, cx.id()));
    }

    /// What a player would aim an ability with, to hit `target`.
    pub fn aim(&self, player: Tester, name: &str, target: ActorId) -> Value {
        let client = self.game.client(player);
        let grant = client.rules().find::<AbilityId<Erased>>(name).and_then(|ability| client.me()?.grant(ability));
        let place = |actor| client.drawn(actor).map_or([0.0; 3], |body| body.position);
        let ([x, y, z], there) = (place(self.game.actor(player)), place(target));
        match grant.and_then(|grant| grant.aim()).map(|aim| aim.kind()) {
            Some(AimKind::Direction) if target == self.game.actor(player) => json!([0, 0, 1]),
            Some(AimKind::Direction) => json!([there[0] - x, there[1] - y, there[2] - z]),
            Some(AimKind::Point) => json!(there),
            Some(AimKind::Actor) => json!(target),
            _ => Value::Null,
        }
    }

    /// Has a player press an ability, aimed at `target`.
    ///
    /// # Errors
    /// Why it was refused at once, in words.
    pub fn press(&mut self, player: Tester, name: &str, target: ActorId) -> Result<PredictionKey, String> {
        let command = self.game.client(player).rules().activate(name, self.aim(player, name, target));
        self.issue(player, command.map_err(|error| error.to_string())?)
    }

    /// Has a player let go of an ability, aimed at `target`.
    ///
    /// # Errors
    /// As for [`press`](Self::press).
    pub fn release(&mut self, player: Tester, name: &str, target: ActorId) -> Result<PredictionKey, String> {
        let command = self.game.client(player).rules().release(name, self.aim(player, name, target));
        self.issue(player, command.map_err(|error| error.to_string())?)
    }

    pub(crate) fn issue(&mut self, player: Tester, command: Command) -> Result<PredictionKey, String> {
        let client = self.game.client_mut(player);
        client.issue(command).map_err(|refusal| client.rules().explain(&refusal))
    }

    /// What a story calls an actor.
    pub fn who(&self, actor: ActorId) -> String {
        let players = [(self.caster, "caster"), (self.victim, "victim"), (self.bystander, "bystander")];
        let player =
            players.into_iter().find(|(player, _)| self.game.actor(*player) == actor).map(|(_, name)| name.to_owned());
        let dummy =
            || self.dummies.iter().position(|dummy| *dummy == actor).map(|place| format!("dummy {}", place + 1));
        player.or_else(dummy).unwrap_or_else(|| format!("actor {:04x}", actor.get() as u16))
    }
}
