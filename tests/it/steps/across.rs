//! Steps that are running across a death, a reconnect and a save.

use precast::Migration;

use super::*;

/// It holds an effect, a cue and an actor, and hurts a target that it keeps in a local.
const CHANNEL: &str = "
lasting_cues = ['Glow']
actors.Wisp = {}
effects.Might = { duration = 'infinite', modifiers = { attribute = 'Power', magnitude = 5 } }
[abilities.It]
aim = { actor = 9 }
steps = [
  { hold = 'Might' }, { show = 'Glow' }, { summon = 'Wisp' }, { set = { foe = 'aim' } },
  { repeat = 4, every = 0.5, do = [{ damage = 'Power', to = 'foe' }] },
]";

fn mid_channel() -> Trial {
    let mut trial = trial(CHANNEL);
    trial.cast("It");
    trial.wait(0.8);
    assert_eq!(trial.of(trial.victim, "Health"), 170.0);
    trial
}

#[track_caller]
fn assert_all_is_let_go(server: &Server<Yard>, caster: ActorId) {
    let (caster, power) = (server.actor(caster).unwrap(), server.rules().find::<AttributeId>("Power").unwrap());
    assert_eq!((caster.get(power), caster.lasting_cues().count(), server.actors().count()), (10.0, 0, 6));
}

#[test]
fn a_death_ends_the_steps_and_all_that_they_hold() {
    let mut trial = mid_channel();
    let (caster, health) = (trial.game.actor(trial.caster), trial.game.server().rules().find("Health").unwrap());
    trial.edit(caster, |cx| _ = cx.set_base(caster, health, 0.0));
    trial.wait(2.0);
    assert_all_is_let_go(trial.game.server(), caster);
    assert_eq!(trial.of(trial.victim, "Health"), 170.0);
}

#[test]
fn a_reconnect_cancels_a_players_steps_and_the_next_press_starts_afresh() {
    let mut trial = mid_channel();
    trial.game.reconnect(trial.caster, Link::ping(100));
    trial.wait(2.0);
    assert_all_is_let_go(trial.game.server(), trial.game.actor(trial.caster));
    trial.cast("It");
    trial.wait(2.0);
    assert_eq!(trial.of(trial.victim, "Health"), 110.0);
}

/// Loads a save of `trial` into `rules`, runs it to the end of its abilities, and returns the server.
#[track_caller]
pub(super) fn resumed(trial: &Trial, rules: Rules<Yard>) -> Server<Yard> {
    let save = trial.game.server().save().unwrap();
    let loaded = Server::load(rules, ServerConfig::default(), &save, &Migration::default());
    let mut server = loaded.unwrap_or_else(|error| panic!("{error}"));
    (0..180).for_each(|frame| server.update(TickRate::hz(60).duration(frame)));
    server
}

pub(super) fn health(server: &Server<Yard>, actor: ActorId) -> f32 {
    server.actor(actor).unwrap().get(server.rules().find::<AttributeId>("Health").unwrap())
}

#[test]
fn steps_go_on_from_a_save_even_in_a_patch_that_has_other_steps_and_handles() {
    let mut trial = trial(CHANNEL);
    trial.dummy_casts("It");
    trial.wait(0.8);
    let patch = CHANNEL.replace("['Glow']", "['Aura', 'Glow']\neffects.Added = {}").replace("repeat = 4", "repeat = 9");
    for text in [CHANNEL, &patch] {
        let server = resumed(&trial, rules_with(text));
        assert_all_is_let_go(&server, trial.dummies[0]);
        assert_eq!(health(&server, trial.game.actor(trial.caster)), 140.0);
    }
}
