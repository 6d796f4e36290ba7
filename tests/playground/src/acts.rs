//! Carrying out a script's actions.

use std::collections::BTreeSet;
use std::hash::Hash;

use precast::Rng;
use precast::prediction::KeyId;
use precast::prelude::*;
use precast::testkit::Link;

use crate::field::{Field, Stick};
use crate::hardship::{Side, Way};
use crate::heroics::Heroics;
use crate::improvisation::Improvisation;
use crate::kit::Variant;
use crate::mistakes::Lemon;
use crate::observer::{COMMANDS_ISSUED_PER_TICK, Promise};
use crate::play::{Extras, Play};
use crate::props::Props;
use crate::script::Action;

/// How a twin match differs. Clients must be sent the same bytes either way.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Twist {
    /// The hidden values are others, and so is the number of hidden spawns and edits.
    pub(crate) other_secrets: bool,
    /// Gambles change nothing before they are refused.
    pub(crate) empty_gambles: bool,
    /// The random steps are written in Rust, and not in a sheet.
    pub(crate) has_steps_in_rust: bool,
}

impl Twist {
    fn secrets(self, seed: u32) -> Rng {
        Rng::seeded(2 * u64::from(seed) + u64::from(self.other_secrets))
    }
}

impl Play {
    pub(crate) fn act(&mut self, bot: usize, action: Action) {
        let probes = self.kit.probes.clone();
        let pet = self.extras.map(|extras| extras.pet);
        match action {
            Action::Walk(seed)
            | Action::Press(seed)
            | Action::Heroic(seed)
            | Action::Improvise(seed)
            | Action::Count(seed)
            | Action::Gamble(seed)
            | Action::Blunder(seed) => {
                self.act_towards_target(bot, action, &mut Rng::seeded(seed.into()));
            }
            Action::Push(seed) => self.push(bot, &mut Rng::seeded(seed.into())),
            Action::Snipe(seed) => self.snipe(bot, &mut Rng::seeded(seed.into())),
            Action::Flood => {
                let taps =
                    (0..4 * COMMANDS_ISSUED_PER_TICK).filter(|_| self.issue(bot, Command::activate(probes.tap, ())));
                let taken = taps.count();
                self.observer.require(taken <= COMMANDS_ISSUED_PER_TICK, Promise::Bounds, || {
                    format!("one tick took {taken} commands")
                });
            }
            Action::Wish => _ = self.issue(bot, Command::activate(probes.wish, ())),
            Action::Bark => _ = pet.map(|pet| self.issue(bot, Command::activate(probes.bark, ()).by(pet))),
            Action::Cheat => {
                let Some(pet) = pet else { return };
                for _ in 0..2 {
                    self.issue(bot, Command::activate(probes.cheat, pet));
                    self.issue(bot, Command::activate(probes.splurge, ()));
                    self.count(bot, Command::activate(probes.count, ()));
                    self.issue(bot, Command::activate(probes.forbidden, ()));
                    self.issue(bot, Command::activate(probes.bark, ()).by(pet));
                }
            }
            Action::Spark(seed) => {
                let rng = &mut Rng::seeded(seed.into());
                let spark = (1 + rng.below(12) as u8, rng.chance(0.3));
                self.issue(bot, Command::activate(self.kit.props.strike, spark));
                if rng.chance(0.5) {
                    self.issue(bot, Command::activate(self.kit.props.kick, ()));
                }
            }
            Action::Pace(seed) => {
                if let Some(server) = self.stage.server_mut() {
                    let scale = [0.0, 0.5, 1.0, 2.0][seed as usize % 4];
                    server.set_time_scale(scale).expect("it is in range");
                    self.observer.note_time_scale(scale);
                }
            }
            Action::Reload(balance) => {
                let (rules, _) = Variant { balance, improvisation: self.improvisation, ..self.variant }.build();
                if let Some(server) = self.stage.server_mut() {
                    self.balances.push((server.reload(&rules).expect("only numbers differ"), balance));
                }
            }
            Action::Revise => self.revise(),
            Action::Stumble => self.stage.machines[bot].stick.walk[1] = -f32::EPSILON,
            Action::Lemon(seed) => self.replace_lemon([Lemon::InCanSee, Lemon::InRedact][seed as usize % 2]),
            Action::TickCost(hundredths) => self.stage.tick_cost = hundredths as f32 / 100.0,
            Action::DeepQueue(bytes_per_second) => self.stage.narrow(bot, bytes_per_second),
            Action::Reroute(ping) => self.stage.set_link(bot, Link::ping(ping)),
            Action::Outage(length) => self.cut(&[bot].into(), Way::Both, length),
            Action::OneWayOutage(way, length) => self.cut(&[bot].into(), way, length),
            Action::Split(way, length) => self.cut(&self.setup.smaller_side.clone(), way, length),
            Action::SideHitch(side, length) => {
                for bot in 0..self.bots.len() {
                    if self.setup.smaller_side.contains(&bot) == (side == Side::Smaller) {
                        self.act(bot, Action::Hitch(length));
                    }
                }
            }
            Action::Hitch(length) => {
                self.observer.excuse_split();
                self.stage.freeze(bot, length);
            }
            Action::ServerHitch(length) => self.stage.freeze_server(length),
            Action::Reconnect => self.restart(bot),
            Action::Interest(seed) => self.limit_interest(bot, &mut Rng::seeded(seed.into())),
            Action::Hide(seed) => {
                self.meddle(bot, action);
                self.work_in_secret(&mut self.twist.secrets(seed));
            }
            Action::Doom
            | Action::Teach
            | Action::Defect
            | Action::Confide(_)
            | Action::Stun
            | Action::Drain
            | Action::Wound(_)
            | Action::GivePet
            | Action::FreePet
            | Action::Switch(_) => {
                self.meddle(bot, action);
            }
        }
    }

    fn cut(&mut self, bots: &BTreeSet<usize>, way: Way, length: Duration) {
        self.observer.excuse_split();
        for bot in bots {
            self.observer.note_outage(*bot, length);
        }
        self.stage.cut(bots, way, length);
    }

    fn revise(&mut self) {
        self.improvisation = self.improvisation.map(Improvisation::next_edition);
        let balance = self.balances.last().map_or(0, |(_, balance)| *balance);
        if let Some(server) = self.stage.server_mut() {
            let tick = server.reload_sheets(self.improvisation.map(Improvisation::sheet));
            self.balances.push((tick.expect("an edition only adds, and changes steps"), balance));
            self.observer.totals.revisions += 1;
        }
    }

    fn replace_lemon(&mut self, lemon: Lemon) {
        let Some(server) = self.stage.server_mut() else { return };
        if let Some(last) = self.lemon.replace(server.spawn(lemon.spawn())) {
            server.despawn(last);
        }
    }

    fn act_towards_target(&mut self, bot: usize, action: Action, rng: &mut Rng) {
        let player = self.stage.player(bot);
        let Some(target) = self.any_target(bot, rng) else { return };
        // A prediction may differ between twins, so no command depends on one.
        let Some(me) = player.me().and_then(|me| player.confirmed(me.id())) else { return };
        // One that is out of sight is named all the same.
        let there = player.confirmed(target).map(|target| *target.body()).unwrap_or_default();
        let aim: [f32; 3] = std::array::from_fn(|axis| there[axis] - me.body()[axis] + rng.range(-0.3..0.3));
        aim.map(f32::to_bits).hash(&mut self.bots[bot].aims);
        let parent = self.bots[bot].last_key.filter(|_| rng.chance(0.3));
        let chained = |command| parent.into_iter().fold(command, Command::after);
        match action {
            Action::Walk(_) => {
                let walk = [rng.range(-1.0..1.0) + aim[0] / 10.0, 0.0, rng.range(-1.0..1.0) + aim[2] / 10.0];
                self.stage.machines[bot].stick = Stick { walk, aim, hop: Button::new(rng.chance(0.5)) };
            }
            Action::Count(_) => self.count(bot, chained(Command::activate(self.kit.probes.count, ()))),
            Action::Heroic(_) => {
                if let Some(command) = self.kit.heroics.as_ref().map(|heroics| heroics.any_command(rng, target)) {
                    self.issue(bot, chained(command));
                }
            }
            Action::Improvise(_) => {
                let rules = self.stage.player(bot).rules();
                if let Some(command) =
                    self.improvisation.and_then(|it| it.any_command(rules, rng, target, [there, aim]))
                {
                    self.observer.totals.improvised += u64::from(self.issue(bot, chained(command)));
                }
            }
            Action::Gamble(_) => {
                self.issue(bot, Command::activate(self.kit.probes.gamble, (!self.twist.empty_gambles, target)));
            }
            Action::Blunder(_) => {
                self.issue(bot, Command::activate(self.kit.probes.blunder, (!self.twist.empty_gambles, target)));
            }
            _ => _ = self.issue(bot, chained(self.kit.any_command(rng, target, [there, aim]))),
        }
    }

    fn any_target(&self, bot: usize, rng: &mut Rng) -> Option<ActorId> {
        let targets = &self.bots[bot].targets;
        targets.get(rng.below(targets.len() as u32) as usize).copied()
    }

    fn push(&mut self, bot: usize, rng: &mut Rng) {
        let push = self.kit.pushes[rng.below(self.kit.pushes.len() as u32) as usize];
        if let Some(target) = self.any_target(bot, rng)
            && let Ok(key) = self.try_issue(bot, Command::activate(push, target))
        {
            let lag = |client: &Client<Field>| {
                client.rules().rate().duration(client.tick().since(client.drawn_moment().tick()))
            };
            self.observer.note_push(bot, key, target, self.stage.client(bot).map(lag).unwrap_or_default());
        }
    }

    fn snipe(&mut self, bot: usize, rng: &mut Rng) {
        let Some(target) = self.any_target(bot, rng) else { return };
        let Some(drawn) = self.stage.player(bot).scene().actor(target).map(|actor| *actor.body()) else { return };
        let issued = self.try_issue(bot, Command::activate(self.kit.probes.snipe, (target.get(), drawn)));
        self.observer.note_shot(bot, target, issued);
    }

    /// Issues a count, and checks that it shows at once if it is taken.
    fn count(&mut self, bot: usize, command: Command) {
        let tally = |play: &Self| play.stage.player(bot).me().map_or(0.0, |me| me.get(play.kit.probes.tally));
        let tally_before = tally(self);
        let cues_before = self.observer.counts_heard;
        let wanted = u64::from(self.issue(bot, command));
        let gained = tally(self) - tally_before;
        let cues = self.observer.counts_heard - cues_before;
        let is_delayed = self.setup.bots[bot].input_delay != Default::default();
        self.observer.require(is_delayed || (gained == wanted as f32 && cues == wanted), Promise::Instant, || {
            format!("{wanted} counts showed as {gained}, with {cues} cues")
        });
    }

    /// Returns whether the command was taken.
    fn issue(&mut self, bot: usize, command: Command) -> bool {
        self.try_issue(bot, command).is_ok()
    }

    fn try_issue(&mut self, bot: usize, command: Command) -> Result<KeyId, Refusal> {
        let player = self.stage.player_mut(bot);
        let issued = player.issue(command);
        if self.observer.is_gambling(bot) {
            issued.is_ok().hash(&mut self.bots[bot].presses_after_gambles);
        }
        if let Ok(key) = issued {
            player.registrar().on_confirm(key, move |log| log.push((key.current(), true)));
            player.registrar().on_reject(key, move |log, _| log.push((key.current(), false)));
            self.bots[bot].last_key = Some(key);
        }
        let events = self.take_events(bot);
        self.observer.watch_events(bot, &events, &self.kit);
        self.observer.watch_cues(bot, self.stage.player(bot), &events, &self.kit);
        if let Ok(key) = issued {
            self.observer.expect_callback(bot, key.current());
        }
        issued.map(PredictionKey::current)
    }

    /// Lets go of each button that is held.
    pub(crate) fn let_go(&mut self, bot: usize) {
        let me = self.stage.player(bot).me();
        let held: Vec<_> =
            me.into_iter().flat_map(ActorRef::activations).map(|activation| activation.ability()).collect();
        let heroics = self.kit.heroics.clone();
        for ability in held.into_iter().filter(|it| !heroics.as_ref().is_some_and(|heroics| heroics.is_passive(*it))) {
            self.issue(bot, Command::cancel(ability));
        }
    }

    fn limit_interest(&mut self, index: usize, rng: &mut Rng) {
        let bot = &mut self.bots[index];
        let (Some(server), Some(player)) = (self.stage.server_mut(), bot.player) else { return };
        if server.stats(player).is_some() {
            bot.interest = rng.chance(0.6).then(|| bot.targets.iter().copied().filter(|_| rng.chance(0.5)).collect());
            server.set_interest(player, bot.interest.as_deref());
            self.observer.note_blinkered(index);
        }
    }

    /// Has the server spawn and edit some actors that no one sees.
    fn work_in_secret(&mut self, rng: &mut Rng) {
        let Some(server) = self.stage.server_mut() else { return };
        let stealthed = server.rules().game().stealthed;
        // The last ones go, or a long match would fill up with them.
        for phantom in self.phantoms.drain(..) {
            server.despawn(phantom);
        }
        for _ in 0..rng.below(4) {
            let phantom = server.spawn(Spawn::default().tag(stealthed));
            self.phantoms.push(phantom);
            for _ in 0..rng.below(3) {
                server.edit(phantom, |cx| Ok(cx.apply(self.kit.ward, phantom))).expect("it has just been spawned");
            }
        }
        self.last_secret = Some(server.tick());
    }

    /// Runs the server's own code against `bot`. Peers have none.
    fn meddle(&mut self, bot: usize, action: Action) {
        let Self { stage, kit, bots, extras, twist, observer, last_secret, pickup, .. } = self;
        let bot = &bots[bot];
        let (Some(server), Some(fighter), Some(extras)) = (stage.server_mut(), bot.fighter, extras) else { return };
        // Edits and spawns are counted within a tick, so one that is seen must not share its tick with those that twins differ in.
        if *last_secret == Some(server.tick()) {
            return;
        }
        let added = Improvisation::added_abilities(server.rules());
        let edit = |cx: &mut Cx<Field>| {
            match action {
                Action::Teach => {
                    for ability in added {
                        if cx.me().grant(ability).is_none() {
                            cx.grant(fighter, ability);
                        }
                    }
                }
                Action::Stun => _ = cx.apply(kit.stun, fighter),
                Action::Drain => _ = cx.add_base(fighter, kit.mana, -60.0),
                Action::Wound(pick) => {
                    _ = cx.set_base(bot.targets[pick as usize % bot.targets.len()], kit.health, 4000.0)
                }
                Action::GivePet => cx.set_controller(extras.pet, bot.player),
                Action::FreePet => cx.set_owner(extras.pet, None),
                Action::Switch(pick) => {
                    for cart in extras.hoppers.into_iter().chain([extras.cart]) {
                        match pick % 4 {
                            0 => cx.set_owner(cart, bot.player),
                            1 => cx.add_tag(cart, kit.props.foreseen),
                            _ => {
                                cx.set_owner(cart, None);
                                cx.remove_tag(cart, kit.props.foreseen);
                            }
                        }
                    }
                    if (pick / 4).is_multiple_of(2) {
                        for hopper in extras.hoppers {
                            cx.as_actor(hopper, |cx| Props::hop(cx, 3));
                        }
                    }
                }
                Action::Hide(seed) => {
                    let rng = &mut twist.secrets(seed);
                    cx.set_base(fighter, kit.probes.luck, rng.range(0.0..0.9));
                    cx.set_base(bot.targets[0], kit.probes.gold, rng.range(0.0..99.0));
                    if rng.chance(0.5) {
                        cx.add_tag(fighter, kit.probes.cursed);
                    }
                    if rng.chance(0.5) {
                        cx.apply(kit.probes.curse, fighter);
                    }
                    *cx.body_of(extras.ghost).ok_or(Refusal::NoTarget)? = [rng.range(-3.0..3.0), 0.0, 0.0];
                    if rng.chance(0.5) {
                        cx.cue_on(extras.ghost, kit.probes.counted, ());
                    }
                }
                _ => kit.heroics.iter().for_each(|heroics| meddle_with_hero(cx, action, heroics, *extras, *twist)),
            }
            Ok(())
        };
        server.edit(fighter, edit).expect("the cast is never despawned");
        if action == Action::Drain {
            // It is in plain view, so its id must not count the spawns that twins differ in.
            if let Some(last) = pickup.replace(server.spawn(Spawn::default())) {
                server.despawn(last);
            }
        }
        observer.pet_controller = server.actor(extras.pet).and_then(ActorRef::controller);
    }
}

/// The running actor is the bot's fighter.
fn meddle_with_hero(cx: &mut Cx<Field>, action: Action, heroics: &Heroics, extras: Extras, twist: Twist) {
    let (fighter, team) = (cx.id(), cx.me().team());
    match action {
        Action::Doom => _ = cx.apply(heroics.doom, fighter),
        Action::Defect => cx.set_team(fighter, team.map(|team| Team::new(team.get() ^ 1))),
        Action::Confide(seed) => {
            let is_secret = team == heroics.sides.secretive;
            let mut own = if is_secret { twist.secrets(seed) } else { Twist::default().secrets(seed) };
            heroics.for_allies.scramble(cx, fighter, &mut own);
            if let Some(scoreboard) = extras.scoreboard {
                heroics.for_allies.scramble(cx, scoreboard, &mut twist.secrets(seed));
            }
        }
        _ => {}
    }
}
