//! Steps in Rust, and the actions and hooks that a game adds.

use precast::{ActionCall, Branch, Formula, Local, Param, Params, StepAction, Then};
use precast_abilities::ReadyMadeSteps;
use precast_designer::builder;

use super::control::marked;
use super::*;

fn trial_with(text: &str, code: impl FnOnce(&mut RulesBuilder<Yard>, CueId<f32>)) -> Trial {
    let (mut rules, yard) = builder([sheet(&format!("{MARK}{}", marked(text)))]);
    let mark = rules.named("Mark");
    code(&mut rules, mark);
    trial_of(rules.build(yard).unwrap_or_else(|error| panic!("{error}")))
}

#[test]
fn closures_read_and_set_locals_and_stand_for_numbers_and_conditions() {
    let mut trial = trial_with("", |rules, mark| {
        let twice = Formula::number(|_, locals| Ok(2.0 * locals.get::<f32>("n")?));
        let is_large = Formula::condition(|_, locals| Ok(locals.get::<f32>("n")? > 3.0));
        let steps = Steps::new()
            .set("n", 1)
            .wait(0.25)
            .run(|_, locals| locals.set("n", locals.get::<f32>("n")? + 3.0))
            .when(is_large, Steps::new().cue(mark).with("with", twice.clone()))
            .damage(twice);
        rules.ability::<ActorId>("It", AbilityDef::steps(steps).aim(Targeting::actor(9.0, Filter::foes())));
    });
    trial.cast("It");
    trial.wait(0.5);
    trial.assert_marks(&[8.0]);
    assert_eq!(trial.of(trial.victim, "Health"), 192.0);
}

#[test]
fn build_checks_steps_in_rust_as_it_does_a_sheets() {
    let (mut rules, yard) = builder([]);
    let steps = Steps::new().wait("relaese").step("damge", 5).set("n", "Powr").repeat("forever", Steps::new().heal(1));
    rules.ability::<()>("It", AbilityDef::steps(steps));
    let error = rules.build(yard).unwrap_err().to_string();
    for words in ["\"release\"", "\"damage\"", "\"Power\"", "never waits"] {
        assert!(error.contains(words), "{words}: {error}");
    }
}

#[test]
fn a_sheet_uses_the_games_own_action_by_name_and_its_parameters_are_checked() {
    let siphon = |rules: &mut RulesBuilder<Yard>, _| {
        let mana: AttributeId = rules.named("Mana");
        let mut params = Params::new("siphon", "Takes this much mana.");
        let (amount, from) = (params.main::<f32>(), params.recipient("from", "From whom."));
        rules.action(params, move |cx, call| {
            let (amount, from) = (call.get(cx, amount)?, call.get(cx, from)?);
            cx.add_base(from, mana, -amount);
            Ok(())
        });
    };
    let mut trial = trial_with("abilities.It = { aim = { actor = 9 }, steps = [{ siphon = '2 * Power' }] }", siphon);
    trial.cast("It");
    trial.assert_marks(&[]);
    assert_eq!(trial.of(trial.victim, "Mana"), 80.0);

    let (mut rules, yard) = builder([sheet(&format!("{MARK}abilities.It.steps = [{{ siphon = 1, form = 'me' }}]"))]);
    let mark = rules.named("Mark");
    siphon(&mut rules, mark);
    assert!(rules.schema().contains("Takes this much mana."));
    assert!(rules.build(yard).unwrap_err().to_string().contains("\"from\""));
}

/// It takes some ticks, and then runs its branch.
struct Countdown {
    ticks: Param<f32>,
    left: Local<f32>,
    then: Param<Branch>,
}

impl StepAction<Yard> for Countdown {
    fn start(&self, cx: &mut Cx<Yard>, call: &mut ActionCall<'_>) -> Result<Then, Refusal> {
        call.set(self.left, call.get(cx, self.ticks)?);
        Ok(Then::Tick)
    }

    fn tick(&self, _: &mut Cx<Yard>, call: &mut ActionCall<'_>) -> Flow {
        call.set(self.left, call.local(self.left) - 1.0);
        if call.local(self.left) > 0.0 { Flow::Continue } else { Flow::Wake }
    }

    fn finish(&self, _: &mut Cx<Yard>, _: &mut ActionCall<'_>) -> Result<Then, Refusal> {
        Ok(Then::Run(self.then))
    }
}

#[test]
fn an_action_of_the_games_own_takes_time_branches_and_can_be_cut_short() {
    let steps = "{ countdown = 6, then = [@1@] }, { until = 0.1, do = [{ countdown = 60, then = [@2@] }] }, @3@";
    let mut trial = trial_with(&format!("abilities.It.steps = [{steps}]"), |rules, _| {
        let mut params = Params::new("countdown", "Waits for this many ticks.");
        params.takes_time();
        let action =
            Countdown { ticks: params.main(), left: params.local("left"), then: params.branch("then", &[], "") };
        rules.step_action(params, action);
    });
    trial.cast("It");
    trial.wait(1.5);
    trial.assert_marks(&[1.0, 3.0]);
}

#[test]
fn a_passive_changes_the_amount_at_a_hook_of_the_games_own() {
    let text = "abilities.It = { passive = true, on.looted = [{ set = { amount = '3 * amount' } }] }";
    let mut trial = trial_with(text, |rules, mark| {
        let looted = rules.hook("looted", "It finds `amount` gold.");
        let loot = Steps::new().set("gold", 5).run(move |cx, locals| {
            let mut gold = locals.get("gold")?;
            cx.run_hook(looted, cx.id(), &mut gold);
            locals.set("gold", gold)
        });
        rules.ability::<()>("Loot", AbilityDef::steps(loot.cue(mark).with("with", "gold")));
    });
    trial.grant(trial.caster, "Loot").unwrap();
    trial.cast("Loot");
    trial.assert_marks(&[15.0]);
}
