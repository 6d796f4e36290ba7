//! The game that the install check builds: after a short channel, the caster swaps places with a target.

use precast::prelude::*;
use precast::testkit::{Link, Match, Tester};
use precast_abilities::status;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Place(f32);

struct Trickster {
    swap: AbilityId<ActorId>,
    stun: EffectId,
}

impl Game for Trickster {
    type Input = ();
    type Body = Place;
    type View<'v> = Vec<Refusal>;
}

struct Swap;

impl Ability<Trickster> for Swap {
    type Args = ActorId;
    type State = ActorId;

    fn activate(&self, cx: &mut Cx<Trickster>, target: ActorId) -> Result<Step<ActorId>, Refusal> {
        cx.commit()?;
        cx.on_reject(|hud, why| hud.push(*why));
        Ok(Step::wait(target).after(Duration::from_millis(50)))
    }

    fn resume(&self, cx: &mut Cx<Trickster>, target: ActorId, _: Wake) -> Result<Step<ActorId>, Refusal> {
        let mine = cx.body().clone();
        *cx.body_mut() = std::mem::replace(cx.body_of(target).ok_or(Refusal::NoTarget)?, mine);
        Ok(Step::end())
    }
}

/// Casts at 200 ms, and returns the match as it is when the swap has been predicted.
fn cast(stunned_first: bool) -> (Match<Trickster>, Tester) {
    let mut rules = Rules::builder(TickRate::hz(60));
    let stunned = rules.tag("Stunned");
    let stun = rules.effect("Stun", status::stun(stunned, 1.0));
    let swap = rules.ability("Swap", AbilityDef::new(Swap).cooldown(2.0).interrupted_by(stunned));
    let mut game = Match::new(rules.build(Trickster { swap, stun }).unwrap());
    let target = game.server_mut().spawn(Spawn::new(Place(9.0)));
    let me = game.join(Link::ping(200), Spawn::default().grant(swap));
    if stunned_first {
        let actor = game.actor(me);
        game.server_mut().edit(actor, |cx| Ok(cx.apply(cx.game().stun, actor))).unwrap();
    }
    let swap = game.client(me).rules().game().swap;
    game.client_mut(me).activate(swap, target).unwrap();
    game.run(4);
    assert_eq!((game.predicted(me).body().0, game.actual(me).body().0), (9.0, 0.0));
    (game, me)
}

fn main() {
    let (mut game, me) = cast(false);
    game.settle();
    assert_eq!(game.actual(me).body().0, 9.0);
    println!("swapped places");
}

#[test]
fn a_swap_by_a_stunned_caster_is_undone_and_its_callback_is_told_why() {
    let (mut game, me) = cast(true);
    game.settle();
    assert_eq!(game.predicted(me).body().0, 0.0);
    assert!(matches!(game.view(me)[..], [Refusal::Blocked(_)]));
}
