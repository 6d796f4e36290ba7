//! Flags and printing for the examples, kept out of the way of the part that is worth copying.

#![allow(missing_docs, missing_debug_implementations, reason = "it is part of the examples, and no one's dependency")]

pub mod dedicated;
pub mod line;
pub mod peers;
pub mod picture;
pub mod roster;
pub mod wizards;

use std::error::Error;
use std::io::{IsTerminal, stderr};
use std::path::PathBuf;
use std::process::ExitCode;

use precast::prelude::*;
use precast::testkit::{Link, Match, Tester};
use serde::Serialize;
use tracing_subscriber::EnvFilter;

pub type Fallible = Result<(), Box<dyn Error>>;

/// Runs an example, and prints an error as a sentence.
pub fn run(example: impl FnOnce() -> Fallible) -> ExitCode {
    run_logging("warn", example)
}

/// Logs at `level`, unless `RUST_LOG` says otherwise.
pub fn run_logging(level: &str, example: impl FnOnce() -> Fallible) -> ExitCode {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| level.into());
    tracing_subscriber::fmt().with_env_filter(filter).with_ansi(stderr().is_terminal()).with_writer(stderr).init();
    example().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn percent(text: &str) -> Result<f32, String> {
    let value = text.trim().trim_end_matches('%').parse().ok().filter(|value| (0.0..=60.0).contains(value));
    value.ok_or_else(|| "expected a percentage from 0 to 60, such as 5".to_owned())
}

#[derive(Debug, clap::Args)]
pub struct LinkFlags {
    /// The round trip.
    #[arg(long, value_name = "MS", default_value_t = 150, value_parser = clap::value_parser!(u32).range(..=1000))]
    pub rtt: u32,
    /// How far each packet's delay varies, either way.
    #[arg(long, value_name = "MS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(..=200))]
    pub jitter: u32,
    /// The share of packets that is lost.
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = percent)]
    pub loss: f32,
    /// The seed of the link's faults and the game's rolls.
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
}

/// Plays a real client against a real server over a bad link.
#[derive(Debug, clap::Parser)]
pub struct Flags {
    #[command(flatten)]
    link: LinkFlags,
    /// Play in real time over QUIC on loopback, with the bad link laid over that.
    #[arg(long)]
    pub quic: bool,
    /// Print one JSON object of what was observed, in place of the story.
    #[arg(long)]
    pub json: bool,
    /// Write the timeline to this HTML file.
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
}

impl LinkFlags {
    pub fn link(&self) -> Link {
        Link::ping(self.rtt).jitter(self.jitter).loss(self.loss / 100.0)
    }
}

impl Flags {
    fn start<G: Game>(&self, rules: Rules<G>) -> Result<Match<G>, Box<dyn Error>> {
        if self.quic {
            return Ok(Match::over_quic(rules, ServerConfig::default(), self.link.seed)?);
        }
        Ok(Match::with_config(rules, ServerConfig::default(), self.link.seed))
    }
}

/// What the examples' callbacks touch.
#[derive(Debug, Default)]
pub struct Hud {
    toasts: Vec<Refusal>,
}

impl Hud {
    pub fn toast(&mut self, why: &Refusal) {
        self.toasts.push(*why);
    }
}

#[derive(Debug, Default, Serialize)]
struct Observed {
    keys: u32,
    confirmed: u32,
    rejected: u32,
    reject_callbacks: u32,
    unsettled: u32,
    converged: bool,
}

/// A match with one player, that prints what each side sees.
pub struct Story<G: Game> {
    pub game: Match<G>,
    pub me: Tester,
    json: bool,
    timeline: Option<PathBuf>,
    began: Duration,
    cues: Vec<precast::Cue>,
    observed: Observed,
}

impl<G: for<'v> Game<View<'v> = Hud>> Story<G> {
    pub fn new(flags: &Flags, rules: Rules<G>, player: Spawn<G::Body>) -> Result<Self, Box<dyn Error>> {
        let mut game = flags.start(rules)?;
        let me = game.join(flags.link.link(), player);
        if flags.timeline.is_some() {
            game.record_timeline();
        }
        if !flags.json {
            println!(
                "{} ms round trip, ±{} ms, {}% loss\n\n    ms  {:<58}server",
                flags.link.rtt, flags.link.jitter, flags.link.loss, "client"
            );
        }
        Ok(Self {
            me,
            json: flags.json,
            timeline: flags.timeline.clone(),
            began: game.now(),
            game,
            cues: Vec::new(),
            observed: Observed::default(),
        })
    }

    /// Spawns an actor on the server, and waits until the client has it.
    pub fn spawn(&mut self, spawn: Spawn<G::Body>) -> ActorId {
        let (id, me) = (self.game.server_mut().spawn(spawn), self.me);
        self.game.run_until(|game| game.client(me).drawn(id).is_some());
        self.game.take_events(me);
        self.began = self.game.now();
        id
    }

    pub fn client(&mut self) -> &mut Client<G> {
        self.game.client_mut(self.me)
    }

    fn line(&self, client: &str, server: &str) {
        if !self.json {
            println!(
                "{}",
                format!("{:>6}  {client:<58}{server}", (self.game.now() - self.began).as_millis()).trim_end()
            );
        }
    }

    /// Issues a command on the client.
    pub fn press(&mut self, label: &str, command: Command) -> Option<PredictionKey> {
        self.line(&format!("PRESS {label}"), "");
        let issued = self.client().issue(command);
        if let Err(why) = issued {
            self.line(&format!("  refused at once: {}", self.game.server().rules().explain(&why)), "");
        }
        self.tell();
        issued.ok()
    }

    /// Runs the server's own code for the player's actor.
    pub fn meanwhile(&mut self, label: &str, edit: impl FnOnce(&mut Cx<G>)) -> Fallible {
        self.line("", label);
        let actor = self.game.actor(self.me);
        self.game.server_mut().edit(actor, |cx| {
            edit(cx);
            Ok(())
        })?;
        self.game.take_server_events();
        Ok(())
    }

    pub fn wait(&mut self, duration: Duration) {
        let until = self.game.now() + duration;
        self.wait_until(|game, _| game.now() >= until);
    }

    /// Runs until `done`, or for half a minute.
    pub fn wait_until(&mut self, done: impl Fn(&Match<G>, Tester) -> bool) {
        let deadline = self.game.now() + Duration::from_secs(30);
        while !done(&self.game, self.me) && self.game.now() < deadline {
            self.game.step();
            self.tell();
        }
    }

    pub fn finish(mut self) -> Fallible {
        self.wait_until(|game, me| game.client(me).stats().pending_keys == 0);
        self.observed.converged = self.game.try_settle();
        self.tell();
        self.timeline.iter().try_for_each(|path| self.game.write_timeline(path))?;
        let observed = Observed {
            unsettled: self.observed.keys - self.observed.confirmed - self.observed.rejected,
            ..self.observed
        };
        let Observed { keys, confirmed, rejected, converged, .. } = observed;
        match self.json {
            true => println!("{}", serde_json::to_string(&observed)?),
            false => println!(
                "\n{keys} keys: {confirmed} confirmed, {rejected} rejected. Client equals server: {converged}."
            ),
        }
        Ok(())
    }

    fn tell(&mut self) {
        let rules = self.game.server().rules().clone();
        for event in self.game.take_server_events() {
            if let ServerEvent::Verdict { verdict, ability, .. } = event {
                let (key, name) = (verdict.key(), ability.map_or("event", |ability| rules.name(ability)));
                match verdict.rejection() {
                    Some(why) => self.line("", &format!("rejects {key} ({name}): {}", rules.explain(why))),
                    None => self.line("", &format!("confirms {key} ({name})")),
                }
            }
        }
        for event in self.game.take_events(self.me) {
            if let Some(text) = self.describe(&rules, event) {
                self.line(&format!("  {text}"), "");
            }
        }
        for why in std::mem::take(&mut self.game.view_mut(self.me).toasts) {
            self.observed.reject_callbacks += 1;
            self.line(&format!("  on_reject callback: {}", rules.explain(&why)), "");
        }
    }

    fn describe(&mut self, rules: &Rules<G>, event: Event) -> Option<String> {
        let who = |actor: ActorId| if actor == self.game.actor(self.me) { "I".to_owned() } else { actor.to_string() };
        Some(match event {
            Event::Predicted { key, parent, .. } => {
                self.observed.keys += 1;
                format!(
                    "key {key} predicted{}",
                    parent.map(|parent| format!(", depends on {parent}")).unwrap_or_default()
                )
            }
            Event::Verdict(verdict) => {
                let Some(why) = verdict.rejection() else {
                    self.observed.confirmed += 1;
                    return Some(format!("key {} confirmed", verdict.key()));
                };
                self.observed.rejected += 1;
                let why = if verdict.is_inherited() { "with its parent".to_owned() } else { rules.explain(why) };
                format!("key {} REJECTED: {why}", verdict.key())
            }
            Event::Corrected { difference, .. } => format!("corrected: {difference}"),
            Event::Cue(cue) => {
                self.cues.push(cue.clone());
                format!("cue {} plays", rules.name(cue.id()))
            }
            Event::CueCancelled(instance) => {
                format!("cue {} cancelled", rules.name(self.cues.iter().find(|cue| cue.instance() == instance)?.id()))
            }
            Event::AttributeChanged { actor, attribute, from, to, .. } => {
                format!("{}: {} {from:.0} -> {to:.0}", who(actor), rules.name(attribute))
            }
            Event::TagAdded(actor, tag) => format!("{}: +{}", who(actor), rules.name(tag)),
            Event::TagRemoved(actor, tag) => format!("{}: -{}", who(actor), rules.name(tag)),
            Event::AbilityEnded { actor, ability, .. } => {
                let cooldown = self.game.client(self.me).actor(actor)?.grant(ability)?.cooldown();
                let cooldown =
                    cooldown.map_or("no cooldown".to_owned(), |it| format!("{:.1?} of cooldown left", it.left()));
                format!("{} ends, {cooldown}", rules.name(ability))
            }
            Event::Appeared(actor) if actor != self.game.actor(self.me) => format!("{actor} appears"),
            Event::Despawned(actor) => format!("{actor} is gone"),
            _ => return None,
        })
    }
}
