//! Playing one ability by a script, and telling what each player sees.

use std::collections::BTreeMap;
use std::fmt::Write;

use precast::prelude::*;
use precast::testkit::Tester;
use precast::{Erased, Relation};

use crate::trial::Trial;
use crate::yard::Input;

/// Something that happens in a [`Script`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Beat {
    /// The caster presses the ability.
    Press,
    /// The caster lets go of it.
    Release,
    /// The caster cancels it.
    Cancel,
    /// The server stuns the caster.
    Stun,
    /// The caster fires the ability `Attack` at the victim.
    Attack,
    /// The victim fires it at whoever the ability was aimed at, or else at the caster.
    Attacked,
    /// The victim walks off along x, for good.
    Flee,
}

/// One ability, and what happens when.
#[derive(Clone, Debug)]
pub struct Script {
    /// The ability's name.
    pub ability: String,
    /// Each with its time from the start.
    pub beats: Vec<(Duration, Beat)>,
    /// For how long it plays.
    pub length: Duration,
}

impl Script {
    /// The sheet that has the ability `Attack`, a bolt of 40 damage.
    pub const ATTACK: &str = "[abilities.Attack]
aim = { direction = 30 }
steps = [{ bolt = 40, on_hit = [{ damage = 40 }] }]";
}

impl Trial {
    /// Plays `script`, and returns a line for each thing that a player saw.
    ///
    /// # Errors
    /// If the script needs an ability that the rules lack.
    pub fn play(&mut self, script: &Script) -> Result<String, String> {
        let (caster, name) = (self.caster, script.ability.as_str());
        for (beat, player) in [(Beat::Attack, caster), (Beat::Attacked, self.victim)] {
            if script.beats.iter().any(|(_, it)| *it == beat) && (player, name) != (caster, "Attack") {
                self.grant(player, "Attack")?;
            }
        }
        for player in [caster, self.victim, self.bystander] {
            self.game.take_events(player);
        }
        let ability = self.grant(caster, name)?;
        let target = self.target_of(name);
        let mut story = Story { lines: String::new(), began: self.game.now(), places: BTreeMap::new() };
        // A passive has begun already. That the grant was not predicted says nothing about the ability.
        story.tell(self, |event| !matches!(event, Event::Corrected { .. }));
        let mut beats = script.beats.clone();
        beats.sort_by_key(|(at, _)| *at);
        while self.game.now() < story.began + script.length {
            let due = beats.partition_point(|(at, _)| story.began + *at <= self.game.now());
            for (_, beat) in beats.drain(..due) {
                let outcome = self.push(beat, (name, ability), target);
                story.note(
                    self,
                    "",
                    &format!("{beat:?}{}", outcome.err().map(|why| format!(" is refused: {why}")).unwrap_or_default()),
                );
            }
            self.game.step();
            story.tell(self, |_| true);
        }
        Ok(story.lines)
    }

    /// It is the victim, unless the ability cannot be aimed at an enemy.
    fn target_of(&self, name: &str) -> ActorId {
        let (victim, client) = (self.game.actor(self.victim), self.game.client(self.caster));
        let checked =
            client.rules().activate(name, self.aim(self.caster, name, victim)).map(|command| client.check(command));
        if checked == Ok(Err(Refusal::WrongTarget(Relation::Enemy))) { self.game.actor(self.bystander) } else { victim }
    }

    fn push(&mut self, beat: Beat, (name, ability): (&str, AbilityId<Erased>), target: ActorId) -> Result<(), String> {
        let (caster, victim) = (self.game.actor(self.caster), self.game.actor(self.victim));
        match beat {
            Beat::Press => self.press(self.caster, name, target),
            Beat::Release => self.release(self.caster, name, target),
            Beat::Cancel => self.issue(self.caster, Command::cancel(ability)),
            Beat::Attack => self.press(self.caster, "Attack", victim),
            Beat::Attacked => self.press(self.victim, "Attack", if target == victim { caster } else { target }),
            Beat::Flee => {
                self.game.set_input(self.victim, Input { walk: [1.0, 0.0], aim: [0.0, 0.0, -1.0] });
                return Ok(());
            }
            Beat::Stun => {
                self.stun(self.caster);
                return Ok(());
            }
        }
        .map(drop)
    }
}

struct Story {
    lines: String,
    began: Duration,
    /// Where the server last had each player's actor, and where that last stood still.
    places: BTreeMap<ActorId, [[f32; 3]; 2]>,
}

impl Story {
    fn note(&mut self, trial: &Trial, viewer: &str, text: &str) {
        let _a_string_takes_all =
            writeln!(self.lines, "{:>6}  {viewer:<10}{text}", (trial.game.now() - self.began).as_millis());
    }

    fn tell(&mut self, trial: &mut Trial, is_told: fn(&Event) -> bool) {
        for (player, name) in [(trial.caster, "caster"), (trial.victim, "victim"), (trial.bystander, "bystander")] {
            for event in trial.game.take_events(player).into_iter().filter(is_told) {
                describe(trial, player, &event).into_iter().for_each(|text| self.note(trial, name, &text));
            }
            self.watch_move(trial, player);
        }
        for event in trial.game.take_server_events() {
            if let ServerEvent::Fault(fault) = event {
                self.note(trial, "server", &format!("FAULT: {fault}"));
            }
        }
    }

    fn watch_move(&mut self, trial: &Trial, player: Tester) {
        let Some(actor) = trial.game.server().actor(trial.game.actor(player)) else { return };
        let now = actor.body().position;
        let [last, rested] = self.places.get(&actor.id()).copied().unwrap_or([now; 2]);
        if last == now && rested != now {
            self.note(trial, "server", &format!("{} has moved to {now:.1?}", trial.who(actor.id())));
        }
        self.places.insert(actor.id(), [now, if last == now { now } else { rested }]);
    }
}

/// The caster's keys are told, and of the others only what they see.
fn describe(trial: &Trial, player: Tester, event: &Event) -> Option<String> {
    let rules = trial.game.client(player).rules();
    let is_caster = player == trial.caster;
    Some(match event {
        Event::Verdict(verdict) if is_caster => {
            format!("key {} is REJECTED: {}", verdict.key(), rules.explain(verdict.rejection()?))
        }
        Event::Corrected { actor, difference, .. } if is_caster => {
            format!("{} is corrected: {difference}", trial.who(*actor))
        }
        Event::AbilityStarted { ability, .. } if !rules.name(*ability).starts_with("Steps.") => {
            format!("{} starts", rules.name(*ability))
        }
        Event::AbilityEnded { ability, .. } if !rules.name(*ability).starts_with("Steps.") => {
            format!("{} ends", rules.name(*ability))
        }
        Event::Cue(cue) => {
            let payload = rules.describe_payload::<serde_json::Value>(cue).filter(|payload| !payload.is_null());
            let payload = payload.map(|payload| format!(" with {}", rounded(&payload))).unwrap_or_default();
            format!("cue {} on {}{payload}", rules.name(cue.id()), trial.who(cue.target()))
        }
        Event::CueCancelled(_) => "a cue is cancelled".to_owned(),
        Event::CueStarted { actor, cue, .. } => format!("{} shows {}", trial.who(*actor), rules.name(*cue)),
        Event::CueStopped { actor, cue, .. } => format!("{} stops showing {}", trial.who(*actor), rules.name(*cue)),
        Event::AttributeChanged { actor, attribute, from, to, .. } => {
            format!("{}: {} {from:.1} -> {to:.1}", trial.who(*actor), rules.name(*attribute))
        }
        Event::TagAdded(actor, tag) => format!("{}: +{}", trial.who(*actor), rules.name(*tag)),
        Event::TagRemoved(actor, tag) => format!("{}: -{}", trial.who(*actor), rules.name(*tag)),
        Event::Appeared(actor) => format!("{} appears", trial.who(*actor)),
        Event::Despawned(actor) => format!("{} is gone", trial.who(*actor)),
        Event::Hidden(actor) => format!("{} is hidden", trial.who(*actor)),
        Event::Fault(fault) => format!("FAULT: {fault}"),
        _ => return None,
    })
}

fn rounded(value: &serde_json::Value) -> String {
    match (value.as_array(), value.as_f64().filter(|_| value.is_f64())) {
        (Some(items), _) => format!("[{}]", items.iter().map(rounded).collect::<Vec<_>>().join(", ")),
        (_, Some(number)) => format!("{number:.1}"),
        _ => value.to_string(),
    }
}
