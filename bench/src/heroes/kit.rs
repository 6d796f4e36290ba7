//! What a hero has and can do.

use precast::prelude::*;
use precast::{AmountId, Audience, Prediction, Stacking, TeamSight};
use precast_abilities::{
    Barrier, Damage, Death, Deflect, Kill, Knockback, Projectile, Rifle, RifleAction, Shield, Stage, on_self,
};

use super::game::{Body, Heroes};
use super::level::REACH;

/// The label of a head's hitbox.
pub const HEAD: u16 = 1;
pub const FULL_CHARGE: f32 = 100.0;
pub const TALENTS: usize = 4;
const WARD_LIFE: Duration = Duration::from_secs(12);

type Builder = RulesBuilder<Heroes>;

precast::handles!(
    pub struct Kit;

    pub fn register(rules: &mut Builder) -> Self {
        let hero: TagId = rules.tag("Hero");
        let dead: TagId = rules.tag("Dead");
        let plate: TagId = rules.tag("Plate");
        let stealthed: TagId = rules.tag("Stealthed");
        let defence = rules.tag("Defence");

        let health: AttributeId = rules.attribute("Health", Attribute::new(250.0).min(0.0));
        let guard: AttributeId = rules.attribute("Guard", Attribute::new(0.0));
        let speed: AttributeId = rules.attribute("Speed", Attribute::new(5.5));
        let charge: AttributeId =
            rules.attribute("Charge", Attribute::new(0.0).max(FULL_CHARGE).audience(Audience::Allies));
        let points: AttributeId = rules.attribute("TalentPoints", Attribute::new(0.0).audience(Audience::Owner));
        let sight: AttributeId = rules.attribute("Sight", Attribute::new(0.0));
        let true_sight: AttributeId = rules.attribute("TrueSight", Attribute::new(0.0));
        let _ = rules.team_sight(TeamSight::new(sight).stealth(stealthed).true_sight(true_sight));

        let damage: Damage = Damage::new(health).shield(guard);
        let amount: AmountId = rules.amount("Damage");
        let hit_marker: CueId<ActorId> = rules.cue("HitMarker");
        let bullet = bullet(rules, damage, amount, hit_marker);
        let tracer: CueId<[f32; 3]> = rules.cue("Tracer");
        let def = Rifle::new(bullet, amount, 9.0).spread(0.01).headshot(HEAD, 2.0).cue(tracer).def(rules);
        let rifle: AbilityId<RifleAction> = rules.ability("Rifle", def);

        let burst = damage.effect(rules, "Burst", EffectDef::instant(), 40.0);
        let def = Projectile::new(burst, hero, 30.0, 1.5).radius(0.3).def(rules, "Bolt");
        let bolt: AbilityId<[f32; 3]> = rules.ability("Bolt", def.cooldown(3.0));

        let def = Knockback::new(-8.0, 0.4, 18.0).filter(hero).def(rules, "Hook");
        let hook: AbilityId<ActorId> = rules.ability("Hook", def.cooldown(8.0));

        let bracing: LastingCueId = rules.lasting_cue("Bracing");
        let def = Barrier::new(plate, health, 300.0, 3.0).cue(bracing).def(rules);
        let barrier: AbilityId = rules.ability("Barrier", def.cooldown(14.0).tagged(defence));

        let parrying: LastingCueId = rules.lasting_cue("Parrying");
        let def = Deflect::new(1.5).cue(parrying).def(rules);
        let deflect: AbilityId = rules.ability("Deflect", def.cooldown(7.0).tagged(defence));

        let glowing: LastingCueId = rules.lasting_cue("Glowing");
        let def = Shield::new(guard, 75.0, 4.0).cue(glowing).def(rules);
        let shield: AbilityId = rules.ability("Shield", def.cooldown(12.0).tagged(defence));

        let cloaked = rules.effect("Cloaked", EffectDef::timed(4.0).grants(stealthed).modify(speed, Op::Add, 1.5));
        let cloak: AbilityId = rules.ability("Cloak", on_self(cloaked).cooldown(20.0));

        let totem = Spawn::default().tag(stealthed).attribute(sight, 14.0).attribute(true_sight, 9.0);
        let def = AbilityDef::new(Warding(totem)).aim(Targeting::point(10.0));
        let ward: AbilityId<[f32; 3]> = rules.ability("Ward", def.cooldown(30.0));

        let charging: EffectId = charging(rules, damage, charge);
        let overdrive: EffectId = overdrive(rules);
        let ultimate: AbilityId = rules.ability("Ultimate", on_self(overdrive).cost(charge, FULL_CHARGE));

        let def = learning(rules, defence);
        let learn: AbilityId<u8> = rules.ability("Learn", def.cost(points, 1.0));
        let killed = rules.event("Killed");
        let reward: AbilityId<Kill> = rules.ability("Reward", rewarding(points).triggered_by(killed));

        let fallen: LastingCueId = rules.lasting_cue("Fallen");
        let dying = Death::new(health, 250.0, dead).respawn_after(4.0).on_kill(killed).lasting_cue(fallen);
        let def = dying.def(rules, return_to_base);
        let death: AbilityId = rules.ability("Death", def);
    }
);

impl Kit {
    /// A hero of `team` at its base. `lane` is their place along it.
    pub fn hero(&self, team: Team, lane: f32) -> Spawn<Body> {
        let plain = [self.barrier, self.deflect, self.shield, self.cloak, self.ultimate, self.death];
        let hero = Spawn::new(base(team, lane)).team(team).tag(self.hero).attribute(self.sight, 30.0);
        let hero = hero.grant(self.rifle).grant(self.bolt).grant(self.hook).grant(self.ward);
        let hero = hero.grant(self.learn).grant(self.reward).effect(self.charging);
        plain.into_iter().fold(hero, Spawn::grant)
    }
}

fn base(team: Team, lane: f32) -> Body {
    let side = if team == Team::new(0) { -1.0 } else { 1.0 };
    Body::standing(side * (REACH - 3.0), lane)
}

fn return_to_base(cx: &mut Cx<Heroes>) {
    let lane = cx.rng().range(-4.0..4.0);
    if let Some(team) = cx.me().team() {
        *cx.body_mut() = Body { clock: cx.body().clock, ..base(team, lane) };
    }
}

/// A round's damage. It plays `marker` on the shooter, with whom they have hit.
fn bullet(rules: &mut Builder, damage: Damage, amount: AmountId, marker: CueId<ActorId>) -> EffectId {
    let mark = rules.execution("Mark", move |cx, run| cx.cue_on(run.spec().instigator(), marker, cx.id()));
    damage.effect(rules, "Bullet", EffectDef::instant().execute(mark), amount)
}

/// The ultimate charges with time, and with damage dealt.
fn charging(rules: &mut Builder, damage: Damage, charge: AttributeId) -> EffectId {
    let trickle = EffectDef::infinite().every(1.0).modify(charge, Op::Add, 1.0).audience(Audience::Allies);
    let charging = rules.effect("Charging", trickle);
    damage.join(rules, Stage::Inflicted, charging, move |cx, hit| {
        cx.add_base(cx.id(), charge, hit.amount() / 10.0);
    });
    charging
}

/// The ultimate: half as much damage again, for a while.
fn overdrive(rules: &mut Builder) -> EffectId {
    let dealt = rules.named("Health.DamageDealt");
    let blazing = rules.lasting_cue("Blazing");
    rules.effect("Overdrive", EffectDef::timed(6.0).modify_tunable(dealt, Op::Compound, 1.5).lasting_cue(blazing))
}

/// Takes a rank in the talent that its argument names.
fn learning(rules: &mut Builder, defence: TagId) -> AbilityDef<Heroes, u8> {
    let ranked = || EffectDef::infinite().stacking(Stacking::by_target(3));
    let talents: [_; TALENTS] = [
        ("HeavyRounds", ranked().modify_tunable(rules.named("Rifle.Damage"), Op::Add, 1.0)),
        ("LongChain", ranked().modify_tunable(rules.named("Hook.Range"), Op::Add, 2.0)),
        ("ThickShield", ranked().modify_tunable(rules.named("Shield.Points"), Op::Add, 25.0)),
        ("Vigilance", ranked().modify_cooldown(defence, Op::Add, -1.0)),
    ];
    let talents = talents.map(|(name, talent)| rules.effect(name, talent));
    AbilityDef::instant(move |cx, choice: u8| {
        let talent = talents.get(usize::from(choice)).ok_or(Refusal::BadArguments)?;
        cx.apply(*talent, cx.id());
        Ok(())
    })
}

/// A kill earns a talent point.
fn rewarding(points: AttributeId) -> AbilityDef<Heroes, Kill> {
    let earn = AbilityDef::instant(move |cx, _| {
        cx.add_base(cx.id(), points, 1.0);
        Ok(())
    });
    earn.pressable(false).prediction(Prediction::ServerOnly)
}

/// Plants a ward, which lasts until its time is over or its hero dies.
struct Warding(Spawn<Body>);

impl Ability<Heroes> for Warding {
    type Args = [f32; 3];
    type State = ();

    fn activate(&self, cx: &mut Cx<Heroes>, [x, _, z]: [f32; 3]) -> Result<Step, Refusal> {
        cx.commit()?;
        cx.hold_spawn(self.0.clone().body(Body::standing(x, z)));
        Ok(Step::wait(()).after(WARD_LIFE))
    }
}
