//! Bots that play at random, on random links.

use precast::prelude::*;
use precast::testkit::{Link, Match, Tester};
use precast::{Phase, Rng};

use crate::field::{Field, Kit, Stick, rules};
use crate::observer::{Breach, Observer, PATIENCE, Promise};

/// What a match has to put up with.
#[derive(Clone, Debug)]
pub enum Weather {
    /// Each bot is alone with targets that stand still, on this link.
    Calm(Link),
    /// The bots fight each other on this link. The server stuns them, their links fail, and they reconnect.
    Stormy(Link),
    /// Like `Stormy`, and each bot has a random link.
    Random,
}

#[derive(Debug)]
struct Bot {
    tester: Tester,
    link: Link,
    targets: Vec<ActorId>,
    last_key: Option<PredictionKey>,
}

/// A match of the playground, with its bots and its observer.
#[derive(Debug)]
pub struct Play {
    game: Match<Field>,
    kit: Kit,
    bots: Vec<Bot>,
    calm: bool,
    rng: Rng,
    observer: Observer,
}

fn any_link(rng: &mut Rng) -> Link {
    let link = Link::ping(rng.below(500)).jitter(rng.below(50)).loss(rng.range(0.0..0.3)).bursts(rng.range(0.0..4.0));
    link.duplication(rng.range(0.0..0.2)).reordering(rng.range(0.0..0.2))
}

impl Play {
    /// A match that `bots` have joined.
    pub fn new(seed: u64, bots: usize, weather: &Weather, config: ServerConfig) -> Self {
        let ((rules, kit), mut rng) = (rules(), Rng::seeded(seed));
        let (mut game, calm) = (Match::with_config(rules, config, seed), matches!(weather, Weather::Calm(_)));
        let join = |index| {
            let link = match weather {
                Weather::Calm(link) | Weather::Stormy(link) => link.clone(),
                Weather::Random => any_link(&mut rng),
            };
            let home = [if calm { 1000.0 } else { 2.0 } * index as f32, 0.0, 0.0];
            let targets = [-3.0, 3.0].map(|z| game.server_mut().spawn(kit.dummy([home[0], 0.0, z]))).into();
            let tester = game.join(link.clone(), kit.fighter());
            let actor = game.actor(tester);
            game.server_mut()
                .edit(actor, |cx| cx.body_of(actor).map(|body| *body = home).ok_or(Refusal::NoTarget))
                .expect("it exists");
            Bot { tester, link, targets, last_key: None }
        };
        let mut bots: Vec<_> = (0..bots).map(join).collect();
        let fighters: Vec<_> = bots.iter().map(|bot| game.actor(bot.tester)).filter(|_| !calm).collect();
        bots.iter_mut().for_each(|bot| bot.targets.extend(&fighters));
        game.settle();
        Self {
            game,
            kit: if calm { kit.without_shoving() } else { kit },
            bots,
            calm,
            rng,
            observer: Observer::default(),
        }
    }

    /// Plays for this many frames.
    pub fn run(&mut self, frames: u64) {
        for _ in 0..frames {
            for index in 0..self.bots.len() {
                self.act(index);
                if !self.calm {
                    self.meddle(index);
                }
            }
            self.step();
        }
    }

    fn step(&mut self) {
        self.game.step();
        let testers: Vec<_> = self.bots.iter().map(|bot| bot.tester).collect();
        self.observer.watch_frame(&mut self.game, &self.kit, &testers);
        // On the worst links a handshake can time out.
        for (index, tester) in testers.into_iter().enumerate() {
            if self.game.client(tester).phase() == Phase::Disconnected {
                self.reconnect(index);
            }
        }
    }

    fn act(&mut self, index: usize) {
        let Self { game, kit, bots, rng, .. } = self;
        let (bot, client) = (&bots[index], game.client(bots[index].tester));
        let target = bot.targets[rng.below(bot.targets.len() as u32) as usize];
        let (Some(me), Some(there)) = (client.me(), client.drawn(target)) else { return };
        let aim = std::array::from_fn(|axis| there[axis] - me.body()[axis] + rng.range(-0.3..0.3));
        if rng.chance(0.05) {
            let walk = [0, 1, 2]
                .map(|axis| if axis == 1 { 0.0 } else { rng.range(-1.0..1.0) + (aim as [f32; 3])[axis] / 10.0 });
            game.set_input(bot.tester, Stick { walk, aim });
        }
        if rng.chance(0.3) {
            let counts = rng.chance(0.25);
            let command =
                if counts { Command::activate(kit.count, ()) } else { kit.any_command(rng, target, [there, aim]) };
            let command = bot.last_key.filter(|_| rng.chance(0.3)).into_iter().fold(command, Command::after);
            self.issue(index, command, counts);
        }
    }

    fn issue(&mut self, index: usize, command: Command, counts: bool) {
        let Self { game, kit, bots, observer, .. } = self;
        let (tester, client) = (bots[index].tester, game.client_mut(bots[index].tester));
        let tally = |client: &Client<Field>| client.me().map_or(0.0, |me| me.get(kit.tally));
        let (before, issued) = (tally(client), client.issue(command));
        let gained = tally(client) - before;
        if let Ok(key) = issued {
            bots[index].last_key = Some(key);
            let confirmed = client.on_confirm(key, move |log| log.push((key.current(), true)));
            confirmed
                .and(client.on_reject(key, move |log, _| log.push((key.current(), false))))
                .expect("the key is pending");
        }
        let events = game.take_events(tester);
        let cues = events.iter().filter(|event| matches!(event, Event::Cue(cue) if cue.id() == kit.counted)).count();
        let wanted = usize::from(counts && issued.is_ok());
        observer.require((gained, cues) == (wanted as f32, wanted), Promise::Instant, || {
            format!("{issued:?} showed {gained} and {cues} cues")
        });
        observer.watch_events(tester, &events, kit);
    }

    fn meddle(&mut self, index: usize) {
        let Self { game, kit, bots, rng, .. } = self;
        let (Bot { tester, link, targets, .. }, now) = (&mut bots[index], game.now());
        let (actor, target) = (game.actor(*tester), targets[rng.below(targets.len() as u32) as usize]);
        let edit = |game: &mut Match<Field>, edit: &dyn Fn(&mut Cx<Field>)| {
            let edited = game.server_mut().edit(actor, |cx| {
                edit(cx);
                Ok(())
            });
            edited.expect("fighters are never despawned");
        };
        match rng.below(6000) {
            0..30 => edit(game, &|cx| _ = cx.apply(kit.stun, actor)),
            30..50 => edit(game, &|cx| _ = cx.add_base(actor, kit.mana, -60.0)),
            50..70 => edit(game, &|cx| _ = cx.set_base(target, kit.health, 4000.0)),
            70..76 => {
                game.set_link(*tester, link.clone().outage(now..now + Duration::from_secs_f32(rng.range(0.1..1.0))))
            }
            76 => game.set_link(*tester, link.clone().outage(now..now + Duration::from_secs(3))),
            77 => self.reconnect(index),
            _ => {}
        }
    }

    fn reconnect(&mut self, index: usize) {
        let Bot { tester, link, last_key, .. } = &mut self.bots[index];
        self.game.reconnect(*tester, link.clone());
        self.game.view_mut(*tester).clear();
        self.observer.forget(*tester);
        *last_key = None;
    }

    /// Stops all input, waits for everything to settle, and returns the promises that were broken.
    pub fn finish(&mut self) -> &[Breach] {
        for frame in 0..PATIENCE + 600 {
            for index in (0..self.bots.len()).filter(|_| frame < 500 && frame % 30 == 0) {
                self.game.set_input(self.bots[index].tester, Stick::default());
                self.kit
                    .releases()
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|command| self.issue(index, command, false));
            }
            self.step();
        }
        let (settled, Self { game, kit, bots, observer, .. }) = (self.game.try_settle(), self);
        observer.require(settled, Promise::Convergence, || format!("{game:?} did not settle"));
        let facts = |actor: ActorRef<'_, _>| {
            let values: Vec<_> = kit.attributes.iter().map(|id| actor.get(*id).to_bits()).collect();
            (actor.id(), <[f32; 3]>::map(*actor.body(), f32::to_bits), values, actor.tags().collect::<Vec<_>>())
        };
        for bot in bots {
            let same = game.client(bot.tester).actors().map(facts).eq(game.server().actors().map(facts));
            observer.require(same, Promise::Convergence, || {
                let mut pairs = game.client(bot.tester).actors().map(facts).zip(game.server().actors().map(facts));
                format!("{:?} differs from the server: {:?}", bot.tester, pairs.find(|pair| pair.0 != pair.1))
            });
        }
        &observer.breaches
    }

    /// How many keys were rejected and confirmed, and how many cues were cancelled, on all clients together.
    pub fn totals(&self) -> [u64; 3] {
        [self.observer.verdicts[0], self.observer.verdicts[1], self.observer.cancelled_cues]
    }

    /// How many corrections the clients have had, together.
    pub fn corrections(&self) -> u64 {
        self.bots.iter().map(|bot| self.game.client(bot.tester).stats().corrections).sum()
    }
}
