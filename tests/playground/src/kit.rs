//! The game's rules, and their handles.

use precast::prelude::*;
use precast::rewind::{Hitbox, Rig};
use precast::{Audience, Expiry, Impact, OnResume, Prediction, Rng, Stacking};
use precast_abilities::{
    Blast, ChannelledHeal, ChargedShot, Combo, Damage, Dash, Favour, Grapple, Knockback, Projectile, Rifle,
    RifleAction, Shield, Sprint, Sweep, cast, on_self, status,
};

use crate::field::{Body, Field};
use crate::heroics::{Basics, Heroics, Sides};
use crate::improvisation::{Freedom, Improvisation};
use crate::probes::Probes;
use crate::props::Props;
use crate::sums;

/// Every handle that bots and the observer need.
#[derive(Clone, Debug)]
pub struct Kit {
    pub(crate) attributes: Vec<AttributeId>,
    pub(crate) health: AttributeId,
    pub(crate) mana: AttributeId,
    pub(crate) probes: Probes,
    pub(crate) props: Props,
    pub(crate) heroics: Option<Heroics>,
    pub(crate) ward: EffectId,
    pub(crate) stun: EffectId,
    pub(crate) stealth: AbilityId,
    /// The abilities that move their target.
    pub(crate) pushes: [AbilityId<ActorId>; 3],
    pub(crate) target: TagId,
    fighter: Spawn<Body>,
    plain: Vec<AbilityId>,
    aimed: Vec<AbilityId<[f32; 3]>>,
    targeted: Vec<AbilityId<ActorId>>,
    rifle: AbilityId<RifleAction>,
    blast: AbilityId<[f32; 3]>,
    loose: EventId<[f32; 3]>,
    follow_up: EventId<ActorId>,
}

/// What differs from one build of the rules to another.
#[derive(Clone, Copy)]
pub(crate) struct Variant {
    pub(crate) rate: TickRate,
    pub(crate) sight: Option<f32>,
    pub(crate) clinch: Option<f32>,
    pub(crate) sides: Option<Sides>,
    pub(crate) improvisation: Option<Improvisation>,
    pub(crate) is_dishonest: bool,
    /// Picks the numbers that a reload can change.
    pub(crate) balance: u8,
    /// A patch has put new definitions before the others, so each handle has another number.
    pub(crate) is_renumbered: bool,
}

impl Variant {
    pub(crate) fn build(self) -> (Rules<Field>, Kit) {
        build(self)
    }
}

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// The rules at 60 ticks a second, and their handles.
pub fn rules() -> (Rules<Field>, Kit) {
    plain_rules(None)
}

/// The same with abilities of random steps, and the next edition of their sheet as JSON.
pub fn improvised(seed: u64) -> (Rules<Field>, Kit, String) {
    let improvisation = Improvisation::new(seed, Freedom { may_surprise: true, may_roll: true });
    let (rules, kit) = plain_rules(Some(improvisation));
    (rules, kit, improvisation.next_edition().json().to_string())
}

fn plain_rules(improvisation: Option<Improvisation>) -> (Rules<Field>, Kit) {
    build(Variant {
        improvisation,
        rate: TickRate::hz(60),
        sight: None,
        clinch: None,
        sides: None,
        is_dishonest: false,
        balance: 0,
        is_renumbered: false,
    })
}

fn register_newcomers(r: &mut RulesBuilder<Field>) {
    const NAME: &str = "Newcomer";
    r.tag(NAME);
    r.attribute(NAME, Attribute::new(1.0));
    r.effect(NAME, EffectDef::instant());
    r.ability(NAME, AbilityDef::instant(|_, ()| Ok(())));
    r.event::<()>(NAME);
    r.cue::<()>(NAME);
    r.lasting_cue(NAME);
    r.amount(NAME);
    r.cooldown(NAME);
    r.tunable(NAME, 1.0);
}

fn build(variant: Variant) -> (Rules<Field>, Kit) {
    let Variant { rate, sight, clinch, sides, improvisation, is_dishonest, balance, is_renumbered } = variant;
    let tweak = f32::from(balance);
    let mut r = Rules::<Field>::builder(rate);
    r.locate(2.0, |body| *body);
    if is_renumbered {
        register_newcomers(&mut r);
    }
    let vigour = r.attribute("Vigour", Attribute::new(100.0));
    let max_health =
        r.attribute("MaxHealth", Attribute::derived(Magnitude::from(vigour).times(sums::health_per_vigour(balance))));
    let health = r.attribute("Health", Attribute::new(5000.0).min(0.0).max(max_health));
    let mana = r.attribute("Mana", Attribute::new(100.0 - tweak).min(0.0).max(100.0).audience(Audience::Owner));
    let [speed, shield, armour, crit, leech] =
        [("Speed", 4.0), ("Shield", 0.0), ("Armour", 20.0), ("Crit", 0.3), ("Leech", 0.0)]
            .map(|(name, initial)| r.attribute(name, Attribute::new(initial).min(0.0)));
    let [target, debuff, stunned, slowed, poisoned, stealthed, spell] =
        ["Target", "Debuff", "Debuff.Stunned", "Debuff.Slowed", "Debuff.Poisoned", "Stealthed", "Spell"]
            .map(|name| r.tag(name));
    let launch = r.cue("Launch");
    let impact = r.cue::<Impact>("Impact");
    let glow = r.lasting_cue("Glow");
    let power = r.amount("Power");
    let global = r.cooldown("Global");
    let cheer = r.event("Cheer");

    let damage = Damage::new(health).crit(crit, 2.0).armour(armour).shield(shield).lifesteal(leech).cue(r.cue("Hurt"));
    let hit = damage.effect(&mut r, "Hit", EffectDef::instant(), Magnitude::source_snapshot(vigour).over(10.0));
    let arrow = damage.effect(&mut r, "Arrow", EffectDef::instant(), power);
    let stacks = Stacking::by_source(3 - u16::from(balance % 3)).expiry(Expiry::DropOne).on_overflow(hit);
    let poison = EffectDef::timed(ms(900)).every(ms(250)).grants(poisoned).lasting_cue(glow).stacking(stacks);
    let poison = damage.effect(&mut r, "Poison", poison, 3.0);
    let stun = r.effect("Stun", status::stun(stunned, ms(300)));
    let slow = r.effect("Slow", status::slow(speed, sums::slow_factor(balance), slowed, ms(1000)));
    let chill = r.effect("Chill", sums::chill(speed, slowed));
    let aura = sums::aura(&mut r, armour);
    let cleanse = r.effect("Cleanse", status::cleanse(debuff));
    let lifesteal = r.effect("Lifesteal", status::lifesteal(leech, sums::LIFESTEAL, ms(2000)));
    let stealth = r.effect("Stealth", EffectDef::timed(ms(500)).grants(stealthed).removed_when(stunned));
    let ward =
        EffectDef::timed(ms(700)).immune_to(slowed).modify(vigour, Op::Multiply, sums::WARD).audience(Audience::Owner);
    let ward = r.effect("Ward", ward);
    let regen =
        EffectDef::infinite().every(ms(200)).modify(mana, Op::Add, 6.0).active_while(TagQuery::none([poisoned]));
    let regen = r.effect("Regen", regen.on_resume(OnResume::Reset));

    let probes = Probes::register(&mut r, rate, cheer);
    let props = Props::register(&mut r, stunned);
    let reactive = [
        r.ability("Cheer", on_self(lifesteal).triggered_by(cheer).cooldown(ms(3000))),
        r.ability("Brace", on_self(ward).triggered_when(slowed).cooldown(ms(2000))),
    ];
    let bolt = |effect| Projectile::new(effect, target, 20.0, ms(400)).radius(1.0).cues(launch, impact);
    let (bow, loose) = ChargedShot::new(bolt(arrow), power, 5.0..=20.0, ms(500)).def(&mut r, "Bow");
    let (combo, follow_up) =
        Combo::new(30.0, ms(500)).strike(hit, ms(100)).strike(slow, ms(100)).strike(stun, ms(200)).def(&mut r, "Combo");
    let shove = AbilityDef::instant(move |cx: &mut Cx<Field>, other| {
        // It has no `keeps`, so its data describes itself.
        let (shoves, _) = cx.data::<(u32, EffectId)>().unwrap_or((0, stun));
        cx.set_data(&(shoves + 1, stun));
        let push = cx.rng().range(-1.0..1.0);
        cx.body_of(other).ok_or(Refusal::NoTarget).map(|body| body[2] += push)
    });
    let plain = [
        ("Sprint", Sprint::new(speed, sums::SPRINT, mana, 40.0).def(&mut r, "Sprint").interrupted_by(stunned)),
        ("Bow", bow.cost(mana, 5.0).interrupted_by(stunned).tagged(spell)),
        ("Shield", Shield::new(shield, 30.0, ms(800)).cue(glow).def(&mut r).cooldown(ms(1000)).buffered(ms(300))),
        ("Cleanse", on_self(cleanse).cooldown(ms(700)).cancels(spell)),
        ("Lifesteal", on_self(lifesteal).shared_cooldown(global, ms(300))),
        ("Stealth", on_self(stealth).cooldown(ms(4000))),
    ];
    let aimed = [
        ("Sweep", Sweep::new(hit, 4.0, 0.5).def(&mut r).cooldown(ms(400))),
        ("Dash", Dash::new(2.0, ms(150), 2, ms(900)).def(&mut r).blocked_by(stunned)),
        ("Bolt", bolt(hit).def(&mut r, "Bolt").cost(mana, 8.0 + 10.0 * tweak).cooldown(ms(200)).blocked_by(stunned)),
        ("Dart", bolt(hit).favour(Favour::Neither).def(&mut r, "Dart").cooldown(ms(400))),
        ("Seeker", bolt(hit).favour(Favour::Dodger).homing(3.0, 5.0).def(&mut r, "Seeker").cooldown(ms(400))),
        (
            "Grenade",
            bolt(hit).gravity([0.0, -30.0, 0.0]).bouncing(2, 0.5).fuse(3.0).def(&mut r, "Grenade").cooldown(ms(800)),
        ),
        ("Grapple", Grapple::new(6.0, 20.0).def(&mut r).cooldown(ms(1500))),
    ];
    let targeted = [
        ("Combo", combo.interrupted_by(stunned).blocks(spell)),
        (
            "Heal",
            ChannelledHeal::new(health, 25.0, 4, ms(150), 30.0)
                .cue(glow)
                .def(&mut r, "Heal")
                .interrupted_by(stunned)
                .tagged(spell),
        ),
        ("Poison", cast(&mut r, poison, 30.0).cost(mana, 5.0).shared_cooldown(global, ms(200))),
        ("Stun", cast(&mut r, stun, 30.0).cooldown(ms(2500)).blocked_by(stunned)),
        ("Slow", cast(&mut r, slow, 30.0).cooldown(ms(800))),
        ("Chill", cast(&mut r, chill, 30.0)),
        ("Aura", aura.interrupted_by(stunned)),
        ("Shove", shove.cooldown(ms(600))),
        ("Knockback", Knockback::new(1.0, ms(200), 30.0).def(&mut r, "Knockback").cooldown(ms(600))),
        ("Hook", Knockback::new(-2.0, ms(150), 30.0).def(&mut r, "Hook").cooldown(ms(600))),
    ];
    let plain: Vec<_> = plain.into_iter().map(|(name, def)| r.ability(name, def)).collect();
    let aimed: Vec<_> = aimed.into_iter().map(|(name, def)| r.ability(name, def)).collect();
    let targeted: Vec<_> = targeted.into_iter().map(|(name, def)| r.ability(name, def)).collect();
    let rifle = Rifle::new(arrow, power, 4.0)
        .magazine(6, ms(600))
        .range(40.0)
        .spread(0.02)
        .penetration(2.0, 0.5)
        .cue(r.cue("Shot"));
    let rifle = rifle.def(&mut r);
    let blast = Blast::new(arrow, 30.0, 2.0).falloff(power).def(&mut r);
    let rifle = r.ability("Rifle", rifle.interrupted_by(stunned));
    let blast = r.ability("Blast", blast.cooldown(ms(900)));
    let rally = r.ability("Rally", on_self(ward).prediction(Prediction::ServerOnly).triggered_when(stunned));

    let grants = plain.iter().chain(&reactive).chain([&rally]).map(|id| id.erase());
    let grants = grants.chain(aimed.iter().map(|id| id.erase())).chain(targeted.iter().map(|id| id.erase()));
    let fighter = grants.fold(Spawn::default().tag(target).effect(regen).grant(rifle).grant(blast), Spawn::grant);
    let fighter = probes.equip(fighter).grant(props.strike).grant(props.kick);
    let basics = Basics { damage, hit, health, max_health, mana, stunned, tweak };
    let heroics = sides.map(|sides| Heroics::register(&mut r, sides, &basics));
    let fighter = heroics.iter().fold(fighter, |fighter, heroics| heroics.equip(fighter));
    let improvised = improvisation.map(|improvisation| improvisation.register(&mut r, &basics));
    let fighter = improvised.into_iter().flatten().fold(fighter, Spawn::grant);
    let attributes =
        vec![vigour, max_health, health, speed, shield, armour, crit, leech, probes.tally, probes.winnings];
    let kit = Kit {
        attributes,
        health,
        mana,
        probes,
        props,
        heroics,
        ward,
        stun,
        stealth: plain[plain.len() - 1],
        pushes: ["Shove", "Knockback", "Hook"].map(|name| r.find(name).expect("it is registered")),
        fighter,
        target,
        plain,
        aimed,
        targeted,
        rifle,
        blast,
        loose,
        follow_up,
    };
    let rig = Rig::new([Hitbox::capsule([0.0, -0.5, 0.0], [0.0, 0.5, 0.0], 0.5)]).expect("a capsule is sound");
    (
        r.build(Field {
            rig,
            fighter: kit.fighter(),
            target,
            sight,
            clinch,
            sides,
            barrier: kit.heroics.as_ref().map(|heroics| heroics.barrier),
            props,
            is_dishonest,
            speed,
            stunned,
            stealthed,
        })
        .expect("the playground's rules are sound"),
        kit,
    )
}

impl Kit {
    /// An actor with every ability.
    pub fn fighter(&self) -> Spawn<Body> {
        self.fighter.clone()
    }

    /// The same, on the team of `bot` if there are teams.
    pub(crate) fn fighter_of(&self, bot: usize) -> Spawn<Body> {
        self.heroics.iter().fold(self.fighter(), |fighter, heroics| fighter.team(heroics.sides.team_of(bot)))
    }

    /// An actor that stands still and can be hit.
    pub fn dummy(&self, at: Body) -> Spawn<Body> {
        Spawn::new(at).tag(self.target)
    }

    /// The same kit, whose random commands move no target.
    pub(crate) fn without_shoving(mut self) -> Self {
        self.targeted.retain(|ability| !self.pushes.contains(ability));
        self
    }

    /// Any one thing that a player can ask for.
    pub fn any_command(&self, rng: &mut Rng, target: ActorId, [there, aim]: [[f32; 3]; 2]) -> Command {
        fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
            options[rng.below(options.len() as u32) as usize]
        }
        match rng.below(15) {
            12 => Command::activate(
                self.rifle,
                if rng.chance(0.8) { RifleAction::Fire(aim) } else { RifleAction::Reload },
            ),
            13 => Command::release(self.rifle),
            14 => Command::activate(self.blast, there),
            0..3 => Command::activate(pick(rng, &self.plain), ()),
            3..5 => Command::activate(pick(rng, &self.aimed), aim),
            5..8 => Command::activate(pick(rng, &self.targeted), target),
            8 => Command::send(self.loose, aim),
            9 => Command::send(self.follow_up, target),
            10 => Command::release(pick(rng, &self.plain)),
            _ => Command::cancel(pick(rng, &self.targeted)),
        }
    }

    /// Lets go of every button.
    pub fn releases(&self) -> impl Iterator<Item = Command> {
        self.plain.iter().map(|ability| Command::cancel(*ability))
    }
}
