//! A duel on a server: a fireball that a stun can beat.

use precast::prelude::*;
use precast::transport::{Channel, ConnectionId, Link, MAX_DATAGRAM, Simulated, Transport};
use precast::{Phase, Seat};
use serde_json::{Value, json};

use crate::Puppet;

pub struct Duel {
    health: AttributeId,
    mana: AttributeId,
    stunned: TagId,
    fireball: AbilityId<(ActorId, Vec<u8>)>,
    stun: AbilityId<ActorId>,
}

impl Game for Duel {
    type Input = ();
    type Body = Vec<u64>;
    /// What the callbacks have said.
    type View<'v> = Vec<String>;
}

fn rules() -> Rules<Duel> {
    let mut rules = Rules::<Duel>::builder(TickRate::hz(60));
    let [health, mana] = ["Health", "Mana"].map(|name| rules.attribute(name, Attribute::new(100.0)));
    let stunned = rules.tag("Stunned");
    let burn = rules.effect("Burn", EffectDef::instant().modify(health, Op::Add, -10.0));
    let daze = rules.effect("Daze", EffectDef::infinite().grants(stunned));
    let fireball = AbilityDef::instant(move |cx: &mut Cx<Duel>, (target, _padding): (ActorId, Vec<u8>)| {
        cx.apply(burn, target);
        cx.on_confirm(|said| said.push("confirmed".to_owned()));
        cx.on_reject(|said, why| said.push(format!("rejected: {why:?}")));
        Ok(())
    });
    let fireball = rules.ability("Fireball", fireball.cost(mana, 10.0).blocked_by(stunned));
    let stun =
        rules.ability("Stun", AbilityDef::instant(move |cx: &mut Cx<Duel>, target| Ok(_ = cx.apply(daze, target))));
    rules.build(Duel { health, mana, stunned, fireball, stun }).unwrap()
}

fn describe<'a>(game: &Duel, actors: impl Iterator<Item = ActorRef<'a, Vec<u64>>>) -> Vec<Value> {
    let describe = |actor: ActorRef<'_, Vec<u64>>| {
        json!({
            "id": actor.id(),
            "health": actor.get(game.health),
            "mana": actor.get(game.mana),
            "stunned": actor.has(game.stunned),
            "cargo": actor.body().iter().fold(0u64, |sum, part| sum.wrapping_mul(31) ^ part).to_string(),
        })
    };
    actors.map(describe).collect()
}

pub struct Referee<T> {
    server: Server<Duel>,
    pub transport: T,
    events: Vec<String>,
}

impl<T: Transport> Referee<T> {
    pub fn new(transport: T) -> Self {
        let config =
            ServerConfig::default().ticks_per_update(2).timeout(Duration::from_secs(4)).grace(Duration::from_secs(1));
        Self { server: Server::new(rules(), config), transport, events: Vec::new() }
    }
}

impl<T: Transport> Puppet for Referee<T> {
    fn update(&mut self, now: Duration) {
        self.server.receive(&mut self.transport);
        self.server.update(now);
        self.server.send(&mut self.transport);
        while let Some(event) = self.server.poll_event() {
            if let ServerEvent::Joined(player) = event {
                let Duel { fireball, stun, .. } = *self.server.rules().game();
                self.server.spawn(Spawn::default().grant(fireball).grant(stun).controlled_by(player));
            }
            if !matches!(event, ServerEvent::Verdict { .. }) {
                self.events.push(format!("{event:?}"));
            }
        }
    }

    fn obey(&mut self, order: Value) -> Value {
        for words in order["cargo"].as_array().into_iter().flatten().filter_map(Value::as_u64) {
            self.server.spawn(Spawn::new((0..words).map(|word| word.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect()));
        }
        if let Some(why) = order["kick"].as_str() {
            self.server.players().collect::<Vec<_>>().into_iter().for_each(|player| self.server.kick(player, why));
        }
        let actors = describe(self.server.rules().game(), self.server.actors());
        json!({ "actors": actors, "events": self.events, "tick": self.server.tick().get() })
    }
}

pub struct Duellist<T> {
    client: Client<Duel>,
    link: Simulated<T>,
    way: fn(&T) -> String,
    said: Vec<String>,
    ending: Option<String>,
}

impl<T: Transport> Duellist<T> {
    pub fn new(transport: T, config: ClientConfig, way: fn(&T) -> String) -> Self {
        let client = Client::new(rules(), config.horizon(Duration::from_secs(3)));
        Self { client, link: Simulated::new(transport, Link::default(), 1), way, said: Vec::new(), ending: None }
    }
}

impl<T: Transport> Puppet for Duellist<T> {
    fn update(&mut self, now: Duration) {
        self.link.advance(now);
        self.client.receive(&mut self.link);
        self.client.update(now, (), &mut self.said);
        self.client.send(&mut self.link);
        self.link.advance(now);
        while let Some(event) = self.client.poll_event() {
            if let Event::Disconnected(why) = event {
                self.ending = Some(why.to_string());
            }
        }
    }

    fn obey(&mut self, order: Value) -> Value {
        let Duel { fireball, stun, .. } = *self.client.rules().game();
        if let Some(ping) = order["ping"].as_u64() {
            self.link.set_link(Link::ping(ping as u32));
        }
        if let Some(target) = order["fireball"].as_u64() {
            let padding = vec![7; order["padding"].as_u64().unwrap_or(0) as usize];
            for _ in 0..order["times"].as_u64().unwrap_or(1) {
                self.client.activate(fireball, (ActorId::new(target), padding.clone())).unwrap();
            }
        }
        if let Some(target) = order["stun"].as_u64() {
            self.client.activate(stun, ActorId::new(target)).unwrap();
        }
        if order["oversized"] == true {
            self.link.send(ConnectionId::new(1), Channel::Datagram, &[0; 2 * MAX_DATAGRAM]);
        }
        if order["leave"] == true {
            self.client.leave();
        }
        let seat: Option<Seat> = self.client.seat();
        json!({
            "playing": self.client.phase() == Phase::Predicting && self.client.me().is_some(),
            "me": self.client.me().map(|me| me.id()),
            "actors": describe(self.client.rules().game(), self.client.actors()),
            "pending": self.client.stats().pending_keys,
            "tick": self.client.confirmed_tick().get(),
            "way": (self.way)(self.link.inner()),
            "said": self.said,
            "ending": self.ending,
            "seat": seat,
        })
    }
}
