//! Abilities of random steps, in a sheet or in Rust. Each edition of the sheet changes some, and adds one.

mod plan;
mod rust;
mod sheet;

use precast::prelude::*;
use precast::{Erased, Rng, Sheet};
use precast_abilities::{Healing, register_actions};
use serde_json::{Value, json};

use self::plan::{Aim, Context, Plan, any_steps};
use self::rust::Handles;
use crate::field::Field;
use crate::heroics::Basics;
use crate::script::{Action, Line, Mode, Script, pick};
pub(crate) use plan::Freedom;

/// The local that has the direction for bolts and dashes.
const DIRECTION: &str = "way";
const FIRST_ABILITIES: u8 = 3;
const LAST_EDITION: u8 = 3;
const PASSIVE: &str = "Knack";

/// Each later name comes earlier in the alphabet, so rules that are built afresh number it otherwise than the match does.
fn ability_name(number: u8) -> String {
    format!("Act{}", 9 - number)
}

fn effect_name(edition: u8) -> String {
    format!("Glimmer{}", 9 - edition)
}

fn cue_name(edition: u8) -> String {
    format!("Chime{}", 9 - edition)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Improvisation {
    seed: u64,
    freedom: Freedom,
    edition: u8,
    is_in_rust: bool,
}

impl Improvisation {
    pub(crate) fn new(seed: u64, freedom: Freedom) -> Self {
        Self { seed, freedom, edition: 0, is_in_rust: false }
    }

    pub(crate) fn written(self, is_in_rust: bool) -> Self {
        Self { is_in_rust, ..self }
    }

    pub(crate) fn next_edition(self) -> Self {
        Self { edition: self.edition + 1, ..self }
    }

    fn rng(self, number: u8, edition: u8) -> Rng {
        Rng::seeded(self.seed ^ (u64::from(number) << 40) ^ (u64::from(edition) << 48))
    }

    fn aim(self, number: u8) -> Aim {
        pick(&mut self.rng(number, u8::MAX), &[Aim::Nothing, Aim::Direction, Aim::Point, Aim::Actor])
    }

    /// An edition rewrites about every other ability.
    fn plans(self, number: u8, has_target: bool, may_wait: bool) -> Vec<Plan> {
        let edition = (1..=self.edition).rfind(|edition| self.rng(number, *edition).chance(0.5)).unwrap_or(0);
        // A hook that fires bolts would go on setting itself off through their hits.
        let depth = if may_wait { 0 } else { 2 };
        let context = Context {
            depth,
            edition,
            has_target,
            is_caster: true,
            may_wait,
            is_for_each: false,
            freedom: self.freedom,
        };
        any_steps(&mut self.rng(number, 100 + edition), context)
    }

    fn way(aim: Aim) -> &'static str {
        match aim {
            Aim::Nothing => "direction(0, 0, 1)",
            Aim::Direction => "aim",
            Aim::Point | Aim::Actor => "toward(me, aim)",
        }
    }

    pub(crate) fn json(self) -> Value {
        let editions = 0..=self.edition;
        let mut sheet = json!({
            "tags": Value::from_iter(editions.clone().map(effect_name)),
            "cues": Value::from_iter(editions.clone().map(|edition| json!({ "name": cue_name(edition), "carries": "number" }))),
            "actors": { "Wisp": { "intangible": true } },
        });
        for edition in editions {
            // The tag that it grants changes with each edition, while actors have it.
            sheet["effects"][effect_name(edition)] = json!({ "duration": 0.5, "grants": effect_name(self.edition) });
        }
        if self.is_in_rust {
            return sheet;
        }
        for number in 0..FIRST_ABILITIES + self.edition {
            let aim = self.aim(number);
            let first = json!({ "set": { "tally": 0, DIRECTION: Self::way(aim) } });
            let plans = sheet::steps(&self.plans(number, aim == Aim::Actor, true));
            let steps = Value::from_iter([first].into_iter().chain(plans.as_array().into_iter().flatten().cloned()));
            let on_end = json!({ "end": { "cue": cue_name(0), "with": "tally" } });
            let mut table = json!({ "steps": steps, "on": on_end, "cost": { "Mana": 2 }, "cooldown": 0.25, "interrupted_by": "Debuff.Stunned" });
            match aim {
                Aim::Nothing => {}
                Aim::Direction => table["aim"] = json!({ "direction": 30 }),
                Aim::Point => table["aim"] = json!({ "point": 30 }),
                Aim::Actor => table["aim"] = json!({ "actor": 30, "matching": "Target" }),
            }
            sheet["abilities"][ability_name(number)] = table;
        }
        let on_hit = sheet::steps(&self.plans(u8::MAX, true, false));
        sheet["abilities"][PASSIVE] =
            json!({ "passive": true, "steps": { "set": { "tally": 0 } }, "on": { "inflicted": on_hit } });
        sheet
    }

    pub(crate) fn sheet(self) -> Sheet {
        Sheet::parse("improvised.json", &self.json().to_string()).expect("it is JSON")
    }

    /// Returns the abilities of the first edition.
    pub(crate) fn register(self, rules: &mut RulesBuilder<Field>, basics: &Basics) -> Vec<AbilityId<Erased>> {
        register_actions(rules, basics.damage, Healing::new(basics.health));
        rules.load(self.sheet());
        let handles = Handles {
            cue: rules.named(&cue_name(0)),
            effect: rules.named(&effect_name(0)),
            glow: rules.named("Glow"),
            vigour: rules.named("Vigour"),
            target: rules.named("Target"),
            slowed: rules.named("Debuff.Slowed"),
        };
        let names: Vec<_> = (0..FIRST_ABILITIES).map(ability_name).chain([PASSIVE.to_owned()]).collect();
        if self.is_in_rust {
            (0..FIRST_ABILITIES).for_each(|number| self.register_in_rust(rules, number, &handles, basics));
            let on_hit = handles.append(Steps::new(), &self.plans(u8::MAX, true, false));
            rules.ability(PASSIVE, AbilityDef::steps(Steps::new().set("tally", 0).on("inflicted", on_hit)).passive());
        }
        names.iter().map(|name| rules.named(name)).collect()
    }

    fn register_in_rust(self, rules: &mut RulesBuilder<Field>, number: u8, handles: &Handles, basics: &Basics) {
        fn def<A: precast::Data>(steps: Steps<Field>, basics: &Basics) -> AbilityDef<Field, A> {
            AbilityDef::steps(steps).cost(basics.mana, 2.0).cooldown(0.25).interrupted_by(basics.stunned)
        }
        let (aim, name) = (self.aim(number), ability_name(number));
        let first = Steps::new().set("tally", 0).with("set", (DIRECTION, Self::way(aim)));
        let steps = handles.append(first, &self.plans(number, aim == Aim::Actor, true));
        let steps = steps.on("end", Steps::new().cue(handles.cue).with("with", "tally"));
        match aim {
            Aim::Nothing => _ = rules.ability::<()>(&name, def(steps, basics)),
            Aim::Direction => _ = rules.ability::<[f32; 3]>(&name, def(steps, basics).aim(Targeting::direction(30.0))),
            Aim::Point => _ = rules.ability::<[f32; 3]>(&name, def(steps, basics).aim(Targeting::point(30.0))),
            Aim::Actor => {
                _ = rules.ability::<ActorId>(&name, def(steps, basics).aim(Targeting::actor(30.0, handles.target)))
            }
        }
    }

    /// A press or a release of any of them that `rules` have.
    pub(crate) fn any_command(
        self,
        rules: &Rules<Field>,
        rng: &mut Rng,
        target: ActorId,
        [there, aim]: [[f32; 3]; 2],
    ) -> Option<Command> {
        let number = rng.below((FIRST_ABILITIES + self.edition).into()) as u8;
        let arguments = match self.aim(number) {
            Aim::Nothing => Value::Null,
            Aim::Direction => json!(aim),
            Aim::Point => json!(there),
            Aim::Actor => json!(target),
        };
        let name = ability_name(number);
        if rng.chance(0.25) { rules.release(&name, arguments).ok() } else { rules.activate(&name, arguments).ok() }
    }

    /// Those that reloads have added.
    pub(crate) fn added_abilities(rules: &Rules<Field>) -> Vec<AbilityId<Erased>> {
        (FIRST_ABILITIES..FIRST_ABILITIES + LAST_EDITION)
            .filter_map(|number| rules.find(&ability_name(number)))
            .collect()
    }
}

impl Script {
    pub(crate) fn add_steps(&mut self, rng: &mut Rng) {
        if rng.chance(0.5) || self.lines.is_empty() {
            return;
        }
        let is_rough = self.setup.mode != Mode::Mesh && !self.setup.is_calm;
        let freedom = Freedom { may_surprise: !self.setup.is_calm && !self.setup.is_steady, may_roll: !self.has_twin };
        self.setup.improvisation = Some(Improvisation::new(rng.bits(), freedom));
        let editions = if is_rough { rng.below(u32::from(LAST_EDITION) + 1) } else { 0 };
        let mut actions: Vec<_> = (0..self.lines.len() / 3).map(|_| Action::Improvise(rng.below(u32::MAX))).collect();
        actions.extend((0..editions).flat_map(|_| [Action::Revise, Action::Teach, Action::Teach, Action::Teach]));
        for action in actions {
            self.lines.push(Line { action, ..pick(rng, &self.lines) });
        }
        self.lines.sort_by_key(|line| line.at);
    }
}
