//! What only a match with teams has: a hero's kit, fog, and values that are for allies.

use precast::prelude::*;
use precast::{Audience, Rng, Stacking, TeamSight, When};
use precast_abilities::{Barrier, Damage, Death, Deflect, Kill, Stage, cast, on_self, passive};

use crate::field::{Body, Field};
use crate::script::pick;

/// How far a ward sees, and how far it sees through a cloak.
const WARD_SIGHT: f32 = 7.0;
const WARD_TRUE_SIGHT: f32 = 3.0;
/// The book's share of a range, by which an actor that is in sight may be further off.
const MARGIN: f32 = 0.05;

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// How the bots take sides.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sides {
    /// The bots join this many teams in turn.
    pub(crate) teams: u16,
    /// How far a fighter sees for its team, if there is fog.
    pub(crate) fog: Option<f32>,
    /// The team whose values for allies differ in a twin match. Only the other's bytes are then compared.
    pub(crate) secretive: Option<Team>,
}

impl Sides {
    pub(crate) fn team_of(self, bot: usize) -> Team {
        Team::new(bot as u16 % self.teams)
    }
}

/// Whether a player is to be sent an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Seen {
    No,
    /// It is in the margin of a range, so that depends on where it has been.
    Maybe,
    Yes,
}

impl Seen {
    pub(crate) fn when(is_seen: bool) -> Self {
        if is_seen { Self::Yes } else { Self::No }
    }

    pub(crate) fn within(range: f32, eye: &Body, body: &Body) -> Self {
        const ROUNDING: f32 = 1e-4;
        let distance = eye.iter().zip(body).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt();
        match distance / range {
            share if share < 1.0 - ROUNDING => Self::Yes,
            share if share < 1.0 + MARGIN + ROUNDING => Self::Maybe,
            _ => Self::No,
        }
    }
}

/// One of each kind of thing that only allies are told of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ForAllies {
    pub(crate) ultimate: AttributeId,
    pub(crate) tag: TagId,
    pub(crate) effect: EffectId,
    pub(crate) lasting_cue: LastingCueId,
    pub(crate) ping: CueId,
}

impl ForAllies {
    fn register(r: &mut RulesBuilder<Field>) -> Self {
        let ultimate = r.attribute("Ultimate", Attribute::new(0.0).audience(Audience::Allies));
        let (tag, lasting_cue, ping) = (r.tag("Rallied"), r.lasting_cue("Banner"), r.cue("Ping"));
        r.tag_audience(tag, Audience::Allies);
        r.lasting_cue_audience(lasting_cue, Audience::Allies);
        r.cue_audience(ping, Audience::Allies);
        let rallied = EffectDef::timed(ms(600)).grants(tag).lasting_cue(lasting_cue).audience(Audience::Allies);
        Self { ultimate, tag, effect: r.effect("Rallied", rallied), lasting_cue, ping }
    }

    /// Changes each of them on `actor`, as `secrets` has it.
    pub(crate) fn scramble(self, cx: &mut Cx<Field>, actor: ActorId, secrets: &mut Rng) {
        cx.set_base(actor, self.ultimate, secrets.range(1.0..99.0));
        if secrets.chance(0.5) {
            cx.apply(self.effect, actor);
        }
        if secrets.chance(0.5) {
            cx.cue_on(actor, self.ping, ());
        }
    }
}

/// Keeps an eye where its caster stood, and shows a cue with a payload meanwhile.
struct Warding {
    eye: Spawn<Body>,
    cue: LastingCueId,
}

impl Ability<Field> for Warding {
    type Args = ();
    type State = ();

    fn activate(&self, cx: &mut Cx<Field>, (): ()) -> Result<Step, Refusal> {
        cx.commit()?;
        let place = *cx.body();
        cx.hold_spawn(self.eye.clone().body(place));
        cx.hold_cue(self.cue.with(&place).lasting(ms(500)));
        Ok(Step::wait(()).after(ms(900)))
    }
}

/// The parts of the kit that a hero's abilities build on.
pub(crate) struct Basics {
    pub(crate) damage: Damage,
    pub(crate) hit: EffectId,
    pub(crate) health: AttributeId,
    pub(crate) max_health: AttributeId,
    pub(crate) mana: AttributeId,
    pub(crate) stunned: TagId,
    /// It differs from one reload to the next.
    pub(crate) tweak: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct Heroics {
    pub(crate) sides: Sides,
    pub(crate) for_allies: ForAllies,
    pub(crate) barrier: TagId,
    pub(crate) died: CueId<Kill>,
    /// Only the server knows of it.
    pub(crate) mark: EffectId,
    /// It takes any fighter's health.
    pub(crate) doom: EffectId,
    /// The actors that have it are visible from anywhere.
    scoreboard: TagId,
    cloaked: TagId,
    sight: AttributeId,
    true_sight: AttributeId,
    passives: Vec<AbilityId>,
    plain: Vec<AbilityId>,
    targeted: Vec<AbilityId<ActorId>>,
}

/// An effect with data, a chance, diminishing returns, a refresh that carries over, and a response to each turn.
fn hex(r: &mut RulesBuilder<Field>, basics: &Basics) -> EffectId {
    let weariness = r.effect("Weariness", EffectDef::timed(ms(1200)).stacking(Stacking::by_target(4)));
    let hex = EffectDef::timed(ms(600)).lasting_cue(r.lasting_cue("Hexed")).chance(0.9 - 0.1 * basics.tweak);
    let hex = hex.stacking(Stacking::by_target(3).carry_over(0.3)).diminishing(weariness, [0.5, 0.25]);
    let hex = [When::Stacks(2), When::Expired, When::Removed].into_iter().fold(hex, |it, when| it.on(when, basics.hit));
    let hex = r.effect("Hex", hex);
    // Every third hit shortens it.
    basics.damage.join(r, Stage::Suffered, hex, |cx, _| {
        let Some(effect) = cx.running_effect() else { return };
        let (handle, hits) = (effect.handle(), effect.spec().data::<u32>().unwrap_or(0) + 1);
        cx.set_effect_data(handle, &hits);
        if hits.is_multiple_of(3) {
            cx.set_time_left(handle, ms(100));
        }
    });
    hex
}

/// Its instigator takes half of each hit on its bearer.
fn guard(r: &mut RulesBuilder<Field>, damage: Damage) -> EffectId {
    let guard = r.effect("Guard", EffectDef::timed(ms(800)));
    damage.join(r, Stage::Redirected, guard, |cx, hit| {
        if let Some(effect) = cx.running_effect() {
            hit.redirect(effect.spec().instigator(), 0.5);
        }
    });
    guard
}

/// It wears off, so that a match sees it lost as well as gained.
fn talent(r: &mut RulesBuilder<Field>, heroic: TagId) -> EffectId {
    let talent = EffectDef::timed(ms(1000))
        .modify_tunable(r.named("Blast.Radius"), Op::Multiply, 2.0)
        .modify_tunable(r.named("Health.DamageTaken"), Op::Multiply, 0.8)
        .modify_cost(heroic, Op::Multiply, 0.5)
        .modify_cooldown(heroic, Op::Multiply, 0.5)
        .modify_charges(heroic, Op::Add, 1.0);
    r.effect("Talent", talent.stacking(Stacking::by_target(1)))
}

fn passives(r: &mut RulesBuilder<Field>, basics: &Basics, dead: TagId, ultimate: AttributeId) -> Vec<AbilityId> {
    let death = Death::new(basics.health, basics.max_health, dead).respawn_after(0.4 + 0.1 * basics.tweak);
    let death = death.assist_window(ms(1000)).cue(r.cue("Died")).lasting_cue(r.lasting_cue("Corpse"));
    let death = death.def(r, |cx| cx.body_mut()[2] = 0.0);
    let death = r.ability("Death", death);

    let last_stand = r.ability("LastStand", passive().cooldown(ms(3000)));
    basics.damage.join(r, Stage::Lethal, last_stand, |cx, hit| {
        // A roll would differ between twins' predictions, and with it whether a heal is taken.
        if cx.tick().get().is_multiple_of(3) && cx.commit().is_ok() {
            hit.set_amount(0.0);
        }
    });

    let zeal = r.ability("Zeal", passive());
    basics.damage.join(r, Stage::Inflicted, zeal, move |cx, _| _ = cx.add_base(cx.id(), ultimate, 1.0));
    vec![death, last_stand, zeal]
}

impl Heroics {
    pub(crate) fn register(r: &mut RulesBuilder<Field>, sides: Sides, basics: &Basics) -> Self {
        let &Basics { damage, health, mana, stunned, tweak, .. } = basics;
        let for_allies = ForAllies::register(r);
        let [barrier, dead, cloaked, heroic, scoreboard] =
            ["Barrier", "Dead", "Cloaked", "Heroic", "Scoreboard"].map(|name| r.tag(name));
        let [sight, true_sight] = ["Sight", "TrueSight"].map(|name| r.attribute(name, Attribute::new(0.0)));
        if sides.fog.is_some() {
            r.team_sight(TeamSight::new(sight).stealth(cloaked).true_sight(true_sight));
        }

        let stance = r.lasting_cue("Stance");
        let bulwark = EffectDef::timed(ms(900)).on(When::Applied, for_allies.effect);
        let bulwark = damage.shield_effect(r, "Bulwark", bulwark, 15.0 + tweak);
        let cloak = r.effect("Cloak", EffectDef::timed(ms(500)).grants(cloaked));
        let eye = Spawn::default().attribute(sight, WARD_SIGHT).attribute(true_sight, WARD_TRUE_SIGHT);
        let plain = [
            ("Barrier", Barrier::new(barrier, health, 15.0 + 5.0 * tweak, ms(700)).cue(stance).def(r)),
            ("Deflect", Deflect::new(0.4 + 0.1 * tweak).cue(stance).def(r)),
            ("Bulwark", on_self(bulwark)),
            ("Learn", on_self(talent(r, heroic))),
            ("Cloak", on_self(cloak)),
            ("Sentry", AbilityDef::new(Warding { eye, cue: r.lasting_cue("Planting") })),
        ];
        let plain = plain.map(|(name, def)| {
            r.ability(name, def.tagged(heroic).cost(mana, 4.0).cooldown(ms(900)).interrupted_by(stunned))
        });

        let doom = damage.effect(r, "Doom", EffectDef::instant(), 1e5);
        let (hex, guard) = (hex(r, basics), guard(r, damage));
        let targeted = [
            ("Hex", cast(r, hex, 30.0)),
            ("Guard", cast(r, guard, 30.0).aim(Targeting::actor(30.0, Filter::friends())).cooldown(ms(500))),
            ("Slay", cast(r, doom, 4.0 - tweak).cooldown(ms(3000))),
        ];
        Self {
            sides,
            for_allies,
            barrier,
            doom,
            scoreboard,
            cloaked,
            sight,
            true_sight,
            plain: plain.into(),
            targeted: targeted.map(|(name, def)| r.ability(name, def)).into(),
            passives: passives(r, basics, dead, for_allies.ultimate),
            died: r.named("Died"),
            mark: r.named("Death.Mark"),
        }
    }

    /// `fighter` with a hero's kit, and no team yet.
    pub(crate) fn equip(&self, fighter: Spawn<Body>) -> Spawn<Body> {
        let fighter = fighter.attribute(self.sight, self.sides.fog.unwrap_or(0.0));
        let fighter = self.plain.iter().chain(&self.passives).copied().fold(fighter, Spawn::grant);
        self.targeted.iter().copied().fold(fighter, Spawn::grant)
    }

    /// An actor of no bot's team, which is far off and which all of them see.
    pub(crate) fn scoreboard(&self) -> Spawn<Body> {
        Spawn::new([0.0, 0.0, 900.0]).tag(self.scoreboard).team(Team::new(u16::MAX)).always_visible()
    }

    pub(crate) fn is_always_visible(&self, actor: ActorRef<'_, Body>) -> bool {
        actor.has(self.scoreboard)
    }

    pub(crate) fn is_passive(&self, ability: AbilityId<precast::Erased>) -> bool {
        self.passives.iter().any(|passive| ability == *passive)
    }

    pub(crate) fn any_command(&self, rng: &mut Rng, target: ActorId) -> Command {
        match rng.below(10) {
            0..5 => Command::activate(pick(rng, &self.plain), ()),
            5..9 => Command::activate(pick(rng, &self.targeted), target),
            _ => Command::release(pick(rng, &self.plain)),
        }
    }

    /// What fog lets a player of `team` see of `actor`, worked out afresh.
    pub(crate) fn through_fog(&self, server: &Server<Field>, team: Option<Team>, actor: ActorRef<'_, Body>) -> Seen {
        if self.sides.fog.is_none() || self.is_always_visible(actor) || (team.is_some() && actor.team() == team) {
            return Seen::Yes;
        }
        let range = if actor.has(self.cloaked) { self.true_sight } else { self.sight };
        let eyes = server.actors().filter(|eye| team.is_some() && eye.team() == team && eye.get(range) > 0.0);
        eyes.map(|eye| Seen::within(eye.get(range), eye.body(), actor.body())).max().unwrap_or(Seen::No)
    }
}
