//! A match that is being played: its machines, its cast and its observer.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::DefaultHasher;

use precast::prelude::*;
use precast::testkit::Link;
use precast::{Rng, Tick};

use crate::acts::Twist;
use crate::archive::{self, Archive};
use crate::facts::Facts;
use crate::field::Stick;
use crate::heroics::Seen;
use crate::improvisation::Improvisation;
use crate::kit::{Kit, Variant};
use crate::observer::{Breach, Observer, PATIENCE, Promise, Totals};
use crate::script::{Action, Mode, Rig, Setup};
use crate::stage::{Stage, Turn};
use crate::sums::Ledger;

/// How often it is asked whether what is waited for has come.
const POLL: Duration = Duration::from_millis(100);
/// For how long motes move.
const JITTER: Duration = Duration::from_secs(3);
/// How far apart bots are who must never meet.
const CALM_SPACING: f32 = 1000.0;

/// What a long match on a dedicated server has to put up with.
#[derive(Clone, Debug)]
pub enum Weather {
    /// Each bot is alone with targets that stand still, on this link.
    Calm(Link),
    /// The bots fight each other on this link. The server stuns them, their links fail, and they reconnect.
    Stormy(Link),
}

#[derive(Default)]
pub(crate) struct Bot {
    pub(crate) player: Option<PlayerId>,
    pub(crate) fighter: Option<ActorId>,
    pub(crate) targets: Vec<ActorId>,
    pub(crate) last_key: Option<PredictionKey>,
    /// A hash of each direction that it has aimed in. A list would grow through a soak, which measures the heap.
    pub(crate) aims: DefaultHasher,
    /// A hash of whether each press was taken, of those that it made while a gamble of its own awaited a verdict.
    pub(crate) presses_after_gambles: DefaultHasher,
    /// What it has been limited to.
    pub(crate) interest: Option<Vec<ActorId>>,
    /// What it should hold of each tick, while the match settles.
    expected: BTreeMap<Tick, Vec<(Facts, Seen)>>,
}

/// The actors that only a match with a server has.
#[derive(Clone, Copy)]
pub(crate) struct Extras {
    /// It passes from player to player.
    pub(crate) pet: ActorId,
    /// No one ever sees it.
    pub(crate) ghost: ActorId,
    /// These pass from timeline to timeline.
    pub(crate) cart: ActorId,
    pub(crate) hoppers: [ActorId; 2],
    /// If there are teams.
    pub(crate) scoreboard: Option<ActorId>,
}

/// A match of the playground, with its bots and its observer.
pub struct Play {
    pub(crate) setup: Setup,
    pub(crate) stage: Stage,
    pub(crate) kit: Kit,
    pub(crate) bots: Vec<Bot>,
    pub(crate) extras: Option<Extras>,
    pub(crate) twist: Twist,
    pub(crate) observer: Observer,
    /// What the match began with.
    pub(crate) variant: Variant,
    /// The edition that was last loaded.
    pub(crate) improvisation: Option<Improvisation>,
    /// The numbers that have been loaded, each with its first tick.
    pub(crate) balances: Vec<(Tick, u8)>,
    /// The server's tick when it last spawned and edited in secret.
    pub(crate) last_secret: Option<Tick>,
    /// The hidden actors, and the visible one, that the server last spawned in mid-match.
    pub(crate) phantoms: Vec<ActorId>,
    pub(crate) pickup: Option<ActorId>,
    pub(crate) lemon: Option<ActorId>,
    archive: Option<Archive>,
    is_settling: bool,
    rng: Rng,
}

impl Play {
    /// A match at 60 ticks and frames a second, which `bots` have joined.
    pub fn new(seed: u64, bots: usize, weather: &Weather, ticks_per_update: u16) -> Self {
        let (Weather::Calm(link) | Weather::Stormy(link)) = weather;
        let setup = Setup {
            mode: Mode::Dedicated,
            ticks_per_second: 60,
            ticks_per_update,
            bytes_per_second: 64_000,
            sight: None,
            clinch: None,
            crowd: 0,
            range: None,
            sides: None,
            improvisation: None,
            is_steady: false,
            is_recorded: false,
            is_calm: matches!(weather, Weather::Calm(_)),
            bots: vec![Rig { link: link.clone(), frames_per_second: 60, input_delay: Default::default() }; bots],
            smaller_side: Default::default(),
        };
        Self::start(seed, setup, Twist::default())
    }

    pub(crate) fn start(seed: u64, setup: Setup, twist: Twist) -> Self {
        let variant = Variant {
            rate: TickRate::hz(setup.ticks_per_second),
            sight: setup.sight,
            clinch: setup.clinch,
            sides: setup.sides,
            improvisation: setup.improvisation.map(|it| it.written(twist.has_steps_in_rust)),
            is_dishonest: false,
            balance: 0,
            is_renumbered: false,
        };
        let (rules, kit) = variant.build();
        let (client_rules, _) = Variant { is_dishonest: true, ..variant }.build();
        let mut play = Self {
            stage: Stage::new(seed, &setup, &rules, client_rules),
            kit: if setup.is_calm || setup.is_steady { kit.without_shoving() } else { kit },
            bots: setup.bots.iter().map(|_| Bot::default()).collect(),
            extras: None,
            twist,
            observer: Observer::new(&setup),
            variant,
            improvisation: variant.improvisation,
            balances: vec![(Tick::ZERO, variant.balance)],
            last_secret: None,
            phantoms: Vec::new(),
            pickup: None,
            lemon: None,
            archive: setup.is_recorded.then(Archive::default),
            is_settling: false,
            rng: Rng::seeded(seed),
            setup,
        };
        play.stage.record(play.archive.as_ref().map(Archive::recorder));
        play.wait_for(|play| play.everyone(|bot| play.stage.player(bot).player().is_some()));
        play.populate();
        play.wait_for(|play| {
            play.everyone(|bot| play.stage.player(bot).is_playing() && play.stage.player(bot).me().is_some())
        });
        for (index, bot) in play.bots.iter_mut().enumerate() {
            bot.fighter = play.stage.player(index).me().map(|me| me.id());
        }
        let fighters: Vec<_> = play.bots.iter().filter_map(|bot| bot.fighter).filter(|_| !play.setup.is_calm).collect();
        for bot in &mut play.bots {
            bot.targets.extend(&fighters);
        }
        if play.setup.is_calm || play.setup.is_steady {
            // The clocks settle, and the targets come into the drawing.
            play.run_until(play.stage.now + Duration::from_secs(2));
        }
        if play.setup.is_calm {
            play.observer.expect_no_corrections();
        }
        play
    }

    fn everyone(&self, holds: impl Fn(usize) -> bool) -> bool {
        (0..self.bots.len()).all(holds)
    }

    fn wait_for(&mut self, done: impl Fn(&Self) -> bool) {
        let deadline = self.stage.now + 4 * PATIENCE;
        while !done(self) && self.stage.now < deadline {
            self.run_until(self.stage.now + POLL);
        }
        self.observer.require(self.stage.now < deadline, Promise::Convergence, || "not everyone could join".to_owned());
    }

    fn populate(&mut self) {
        for (index, bot) in self.bots.iter_mut().enumerate() {
            bot.player = self.stage.player(index).player();
            let (Some(server), Some(player)) = (self.stage.server_mut(), bot.player) else { continue };
            let x = if self.setup.is_calm { CALM_SPACING } else { 2.0 } * index as f32;
            bot.targets = [-3.0, 3.0].map(|z| server.spawn(self.kit.dummy([x, 0.0, z]))).into();
            server.spawn(self.kit.fighter_of(index).body([x, 0.0, 0.0]).controlled_by(player));
            server.set_sight(player, self.setup.range);
        }
        if let Some(server) = self.stage.server_mut() {
            // They come first, so that the carts and sparks are in an update's later pieces.
            for _ in 0..self.setup.crowd {
                server.spawn(self.kit.props.mote(server.rules().rate().ticks(JITTER)));
            }
            let stealthed = server.rules().game().stealthed;
            let [_, cart, hoppers @ ..] = self.kit.props.carts(server.tick()).map(|cart| server.spawn(cart));
            self.extras = Some(Extras {
                cart,
                hoppers,
                scoreboard: self.kit.heroics.as_ref().map(|heroics| server.spawn(heroics.scoreboard())),
                pet: server.spawn(Spawn::default().grant(self.kit.probes.bark)),
                ghost: server.spawn(Spawn::default().tag(stealthed)),
            });
        }
    }

    /// Plays at random for this many sixtieths of a second.
    pub fn run(&mut self, frames: u64) {
        for _ in 0..frames {
            for bot in 0..self.bots.len() {
                if self.rng.chance(Action::PER_SECOND / 60.0) {
                    let action = Action::random(&mut self.rng, &self.setup, 1.0);
                    self.act(bot, action);
                }
            }
            self.run_until(self.stage.now + Duration::from_secs(1) / 60);
        }
    }

    pub(crate) fn run_until(&mut self, until: Duration) {
        while let Some(Turn { ran_server, bot, silence }) = self.stage.run_next(until) {
            self.observer.pass_time(self.stage.now);
            if ran_server {
                self.watch_server();
            }
            if let Some(bot) = bot {
                self.observer.note_silence(silence);
                self.watch_bot(bot);
                self.observer.watch_contact(bot, &self.stage);
            }
        }
    }

    fn watch_server(&mut self) {
        let Some(server) = self.stage.server_mut() else { return };
        let events: Vec<_> = std::iter::from_fn(|| server.poll_event()).collect();
        self.observer.watch_server(server, &events, &self.kit);
        let in_force = self.balances.iter().rfind(|(first, _)| *first <= server.tick()).map_or(0, |it| it.1);
        let targets: Vec<_> = server.actors().filter(|actor| actor.has(self.kit.target)).collect();
        self.observer.require_ok(Ledger(server.rules()).check_world(&targets, in_force), Promise::FairSums);
        if self.setup.is_steady {
            self.observer.note_places(server.tick(), &targets);
        }
        if let Some(archive) = &mut self.archive {
            archive.note(server, &self.kit);
        }
        for (index, bot) in self.bots.iter_mut().enumerate() {
            let eye = bot.fighter.and_then(|id| server.actor(id));
            let team = eye.and_then(ActorRef::team);
            let heroics = self.kit.heroics.as_ref();
            let seen = |actor: ActorRef<'_, _>| {
                if actor.owner() == bot.player {
                    return Seen::Yes;
                }
                let is_of_interest = bot.interest.as_ref().is_none_or(|interest| interest.contains(&actor.id()));
                let in_range = self.setup.range.map_or(Seen::Yes, |range| {
                    eye.map_or(Seen::No, |eye| Seen::within(range, eye.body(), actor.body()))
                });
                let is_always_visible = heroics.is_some_and(|heroics| heroics.is_always_visible(actor));
                let near = in_range.min(Seen::when(is_of_interest)).max(Seen::when(is_always_visible));
                let through_fog = heroics.map_or(Seen::Yes, |heroics| heroics.through_fog(server, team, actor));
                let is_allowed = Some(actor.id()) != self.lemon && server.rules().game().sees(eye, actor);
                near.min(through_fog).min(Seen::when(is_allowed))
            };
            if self.setup.is_steady {
                let field = server.rules().game();
                for target in
                    targets.iter().filter(|target| seen(**target) != Seen::Yes || field.is_in_clinch(eye, **target))
                {
                    self.observer.note_unwatched(index, target.id());
                }
            }
            if !self.is_settling {
                continue;
            }
            let settling = server.actors().filter(|actor| !actor.has(self.kit.props.cart));
            let known = |actor: ActorRef<'_, _>| {
                let facts = Facts::of(actor, bot.player, &self.kit);
                let is_ally = actor.owner() == bot.player || (team.is_some() && actor.team() == team);
                if is_ally { facts } else { facts.for_outsider(&self.kit) }
            };
            let facts = settling.filter(|actor| seen(*actor) != Seen::No).map(|actor| (known(actor), seen(actor)));
            bot.expected.insert(server.tick(), facts.collect());
        }
    }

    fn watch_bot(&mut self, bot: usize) {
        // A verdict on a shot is judged by what came in the same frame.
        if self.setup.is_steady {
            self.observer.watch_timelines(bot, &self.stage);
        }
        let events = self.take_events(bot);
        self.observer.watch_events(bot, &events, &self.kit);
        let callbacks = std::mem::take(&mut self.stage.machines[bot].callbacks);
        self.observer.watch_frame(bot, &self.stage, callbacks, &self.kit);
        self.observer.watch_picture(bot, &self.stage, &events, &self.kit);
        self.check_predicted_sums(bot);

        if events.iter().any(|event| matches!(event, Event::Disconnected(_))) {
            // The observer has judged whether there was a cause.
            self.restart(bot);
        }
    }

    fn check_predicted_sums(&mut self, bot: usize) {
        let servers_rules = self.stage.server_mut().map(|server| server.rules().fingerprint());
        let player = self.stage.player(bot);
        // After an outage, a state can overtake the reload whose numbers it was made with.
        let is_past_reload = self.balances.iter().skip(1).any(|(first, _)| *first <= player.confirmed_tick());
        if is_past_reload && Some(player.rules().fingerprint()) != servers_rules {
            return;
        }
        let ledger = Ledger(player.rules());
        let checked = if self.setup.mode == Mode::Mesh {
            ledger.check_world(&player.actors().filter(|actor| actor.has(self.kit.target)).collect::<Vec<_>>(), 0)
        } else {
            // A client may not have heard of a reload yet.
            let under = |balance| player.me().map_or(Ok(()), |me| ledger.check_sums(me, balance));
            self.balances.iter().map(|(_, balance)| under(*balance)).reduce(Result::or).unwrap_or(Ok(()))
        };
        self.observer.require_ok(checked, Promise::FairSums);
    }

    pub(crate) fn take_events(&mut self, bot: usize) -> Vec<Event> {
        let player = self.stage.player_mut(bot);
        std::iter::from_fn(|| player.poll_event()).collect()
    }

    pub(crate) fn restart(&mut self, bot: usize) {
        if self.stage.restart(bot) {
            self.observer.forget(bot);
            self.bots[bot].last_key = None;
        }
    }

    pub(crate) fn confirmed_facts(&self, bot: usize) -> Vec<Facts> {
        let player = self.stage.player(bot);
        let viewer = player.player().filter(|_| self.setup.mode != Mode::Mesh);
        let confirmed = player.actors().filter_map(|actor| player.confirmed(actor.id()));
        // Carts never stop, so a tight budget may never have sent where they are.
        let confirmed = confirmed.filter(|actor| !actor.has(self.kit.props.cart));
        confirmed.map(|actor| Facts::of(actor, viewer, &self.kit)).collect()
    }

    /// How `bot` differs from the server at the same tick, or from the first peer once nothing moves.
    fn divergence(&self, bot: usize) -> Option<String> {
        let player = self.stage.player(bot);
        let held = self.confirmed_facts(bot);
        let first_peers = (self.setup.mode == Mode::Mesh).then(|| self.confirmed_facts(0));
        // A long frame of the server sends ticks that no one else sees. Once all is settled, the next is the same.
        let servers = self.bots[bot].expected.range(player.confirmed_tick()..).next().map(|(_, facts)| {
            let is_due = |(facts, seen): &&(Facts, Seen)| *seen == Seen::Yes || held.iter().any(|it| it.id == facts.id);
            facts.iter().filter(is_due).map(|(facts, _)| facts).collect::<Vec<_>>()
        });
        let expected = first_peers.as_ref().map(|facts| facts.iter().collect()).or(servers);
        let Some(expected) = expected.filter(|_| player.is_playing()) else {
            return Some(format!("bot {bot} is not following"));
        };
        if let Some(place) =
            (0..held.len().max(expected.len())).find(|place| held.get(*place) != expected.get(*place).copied())
        {
            return Some(format!("bot {bot} holds {:?} for {:?}", held.get(place), expected.get(place)));
        }
        let strays = |actor: &ActorRef<'_, _>| player.confirmed(actor.id()).is_none_or(|it| it.body() != actor.body());
        player
            .actors()
            .filter(|actor| !actor.has(self.kit.props.cart))
            .find(strays)
            .map(|actor| format!("bot {bot} still predicts {} elsewhere", actor.id()))
    }

    fn unsettled(&self) -> Option<Breach> {
        let divergence = || (0..self.bots.len()).find_map(|bot| self.divergence(bot));
        let unsettled =
            self.observer.outstanding(self.stage.now).or_else(|| Some((Promise::Convergence, divergence()?)));
        let unsettled = unsettled.or_else(|| self.observer.lost_counts(&self.stage, &self.kit));
        unsettled.or_else(|| self.observer.stuck_lasting_cue(&self.stage))
    }

    /// Stops all input, waits for everything to settle, and returns the promises that were broken.
    pub fn finish(&mut self) -> &[Breach] {
        // A full queue has to drain before anything new gets through.
        let deadline = self.stage.now + self.stage.deepest_queue + PATIENCE;
        for (bot, killer) in self.bots.iter().rev().filter_map(|bot| bot.fighter).enumerate() {
            self.observer.watch_kill_cam(bot, self.stage.player(bot), killer, &self.kit, &mut self.rng);
        }
        for machine in &mut self.stage.machines {
            machine.stick = Stick::default();
        }
        self.is_settling = true;
        if let Some(server) = self.stage.server_mut() {
            server.set_time_scale(1.0).expect("it is in range");
        }
        loop {
            for bot in 0..self.bots.len() {
                self.let_go(bot);
            }
            self.run_until(self.stage.now + POLL);
            let Some((promise, how)) = self.unsettled() else { break };
            if self.stage.now > deadline {
                self.observer.require(false, promise, || how);
                break;
            }
        }
        if let Some(archive) = self.archive.take() {
            self.stage.record(None);
            let checked = archive.check(&self.variant.build().0, &self.kit, &mut self.rng);
            let renumbered = Variant { is_renumbered: true, ..self.variant };
            let checked = checked.and_then(|()| archive.verify(&renumbered.build().0).map(drop));
            let playback = checked.and_then(|()| archive.open(&self.variant.build().0));
            let watched = playback.map(|playback| self.observer.watch_recording(playback, &self.kit, &mut self.rng));
            self.observer.require_ok(watched, Promise::Recorded);
        }
        &self.observer.breaches
    }

    /// Ends the match with a save, and says how a server that is loaded from it differs.
    pub(crate) fn check_save(mut self) -> Result<(), String> {
        let now = self.stage.now;
        self.stage.server_mut().map_or(Ok(()), |server| archive::check_save(server, now, &self.kit, &mut self.rng))
    }

    /// What has happened so far, on all clients together.
    pub fn totals(&self) -> Totals {
        self.observer.totals
    }
}

impl fmt::Debug for Play {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Play").field("setup", &self.setup).field("now", &self.stage.now).finish_non_exhaustive()
    }
}
