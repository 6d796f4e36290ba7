//! Abilities as steps, played on the designer's yard.

mod across;
mod by_name;
mod control;
mod in_rust;
mod mistakes;

mod reloads;
mod roster;
mod schema;

#[path = "../../../examples/support/roster.rs"]
mod sheets;

use precast::prelude::*;
use precast::testkit::{Link, Tester};
use precast::{Erased, Sheet};
use precast_designer::{Trial, Yard, yard};

/// A cue whose payload shows how far some steps have got.
const MARK: &str = "cues = [{ name = \"Mark\", carries = \"number\" }]\n";

fn sheet(text: &str) -> Sheet {
    Sheet::parse("kit.toml", text).unwrap_or_else(|error| panic!("{error}"))
}

/// The yard with a sheet that has [`MARK`], and then `text`.
#[track_caller]
fn rules_with(text: &str) -> Rules<Yard> {
    yard([sheet(&format!("{MARK}{text}"))]).unwrap_or_else(|error| panic!("{error}"))
}

/// A match at 200 ms whose caster has the ability `It`.
fn trial_of(rules: Rules<Yard>) -> Trial {
    let mut trial = Trial::new(rules, &Link::ping(200), 1);
    trial.game.check_determinism();
    trial.grant(trial.caster, "It").unwrap();
    trial
}

#[track_caller]
fn trial(text: &str) -> Trial {
    trial_of(rules_with(text))
}

trait Watch {
    /// The caster presses an ability at the victim.
    fn cast(&mut self, name: &str) -> PredictionKey;
    /// The first dummy uses an ability on the caster. A save cancels a player's abilities, and not a bot's.
    fn dummy_casts(&mut self, name: &str);
    fn wait(&mut self, seconds: f64);
    /// The payloads of the cues `Mark` that a player has seen.
    fn marks(&self, player: Tester) -> Vec<f32>;
    /// The server's value.
    fn value(&self, actor: ActorId, attribute: &str) -> f32;
    fn of(&self, player: Tester, attribute: &str) -> f32;
    fn is_running(&self, name: &str) -> bool;
    fn faults(&self) -> Vec<String>;
    /// Checks that everyone has seen these marks, and that the caster was never corrected.
    fn assert_marks(&mut self, marks: &[f32]);
}

impl Watch for Trial {
    #[track_caller]
    fn cast(&mut self, name: &str) -> PredictionKey {
        self.press(self.caster, name, self.game.actor(self.victim)).unwrap()
    }

    fn dummy_casts(&mut self, name: &str) {
        let ability = self.game.server().rules().find::<AbilityId<ActorId>>(name).unwrap();
        let target = self.game.actor(self.caster);
        self.edit(self.dummies[0], |cx| {
            cx.grant(cx.id(), ability);
            cx.activate(ability, target).unwrap();
        });
    }

    fn wait(&mut self, seconds: f64) {
        self.game.run_for(Duration::from_secs_f64(seconds));
    }

    fn marks(&self, player: Tester) -> Vec<f32> {
        let rules = self.game.client(player).rules();
        let cues = self.game.events(player).iter().filter_map(|event| match event {
            Event::Cue(cue) if rules.name(cue.id()) == "Mark" => rules.describe_payload(cue),
            _ => None,
        });
        cues.collect()
    }

    fn value(&self, actor: ActorId, attribute: &str) -> f32 {
        let server = self.game.server();
        server.actor(actor).unwrap().get(server.rules().find::<AttributeId>(attribute).unwrap())
    }

    fn of(&self, player: Tester, attribute: &str) -> f32 {
        self.value(self.game.actor(player), attribute)
    }

    fn is_running(&self, name: &str) -> bool {
        let ability = self.game.server().rules().find::<AbilityId<Erased>>(name).unwrap();
        self.game.actual(self.caster).activation(ability).is_some()
    }

    fn faults(&self) -> Vec<String> {
        let fault = |event: &ServerEvent| if let ServerEvent::Fault(it) = event { Some(it.to_string()) } else { None };
        self.game.server_events().iter().filter_map(fault).collect()
    }

    #[track_caller]
    fn assert_marks(&mut self, marks: &[f32]) {
        self.wait(0.5);
        for player in [self.caster, self.victim, self.bystander] {
            assert_eq!(self.marks(player), marks, "as {} saw them", self.who(self.game.actor(player)));
        }
        assert_eq!((self.corrections(), self.faults()), (0, vec![]));
    }
}
