//! The game that the fixtures of c56a1b9 are of. Its names, types, numbers and behaviour must stay as they are.

use precast::prelude::*;
use precast::rewind::{Hitbox, Pose, Rig};
use precast::{Angle, Audience, Direction, Expiry, Impact, MeshGame, Position, Stacking, Tick};
use precast_abilities::{
    Aim, Blast, ChannelledHeal, ChargedShot, Combo, Damage, Dash, Favour, Grapple, Knockback, Projectile, Rifle,
    RifleAction, Shield, Space, Sprint, Sweep, cast, on_self, status,
};
use serde::{Deserialize, Serialize};

/// The rate at which the fixtures were written.
pub const RATE: TickRate = TickRate::hz(60);

/// The name of each definition that only the renumbered rules have starts with this.
pub const EXTRA: &str = "Extra";

const FLOOR: f32 = -1.0;
const NORTH_WALL: f32 = 40.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Body {
    pub at: Position<128>,
    pub facing: Angle,
    pub gold: u32,
    pub foe: Option<ActorId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stick {
    /// East and north.
    pub walk: [i8; 2],
    pub aim: Direction,
    pub is_turning: bool,
}

/// What a hex is pressed with, a ritual is answered with, and the server announces.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Curse {
    pub effect: EffectId,
    pub on: ActorId,
}

/// The state of a ritual.
#[derive(Serialize, Deserialize)]
pub enum Rite {
    Listening,
    Chanting { since: Tick, effect: EffectId },
}

/// The data of a totem's grant, which the ability `keeps`.
#[derive(Serialize, Deserialize)]
pub struct Totem {
    pub planted: Tick,
    pub curse: Curse,
}

/// The data of a purse's grant, which has no `keeps`.
#[derive(Default, Serialize, Deserialize)]
pub struct Purse {
    pub opened: u32,
    pub worth: f32,
}

pub struct Yard {
    rig: Rig,
    target: TagId,
    stunned: TagId,
    speed: AttributeId,
    fighter: Spawn<Body>,
    bot: Spawn<Body>,
}

fn body_at(point: [f32; 3]) -> Body {
    Body { at: Position::new(point), facing: Angle::new(1.0), gold: 70_000, foe: None }
}

impl Game for Yard {
    type Input = Stick;
    type Body = Body;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        if !cx.me().has(self.target) || cx.me().has(self.stunned) {
            return;
        }
        let Stick { walk: [east, north], is_turning, .. } = *cx.input();
        let stride = cx.me().get(self.speed) * cx.dt();
        let turn = if is_turning { cx.dt() } else { 0.0 };
        let body = cx.body_mut();
        let [x, y, z] = body.at.get();
        body.at = Position::new([x + f32::from(east.signum()) * stride, y, z + f32::from(north.signum()) * stride]);
        body.facing = Angle::new(body.facing.get() + turn);
    }

    fn rig(&self, actor: ActorRef<'_, Body>) -> Option<&Rig> {
        actor.has(self.target).then_some(&self.rig)
    }

    fn pose(&self, body: &Body, bones: &mut [Pose]) {
        bones[0] = Pose::at(body.at.get());
    }
}

impl MeshGame for Yard {
    fn avatar(&self, player: PlayerId) -> Spawn<Body> {
        self.fighter.clone().body(body_at(if player.get() == 1 { [0.0; 3] } else { [-6.0, 0.0, 12.0] }))
    }

    /// The bot, and a dummy.
    fn scenery(&self) -> Vec<Spawn<Body>> {
        vec![self.bot.clone(), Spawn::new(body_at([5.0, 0.0, -8.0])).tag(self.target)]
    }
}

impl Space for Yard {
    fn position(&self, body: &Body) -> [f32; 3] {
        body.at.get()
    }

    fn place(&self, body: &mut Body, position: [f32; 3]) {
        body.at = Position::new(position);
    }

    fn clip(&self, _: [f32; 3], [x, y, z]: [f32; 3]) -> [f32; 3] {
        [x, y.max(FLOOR), z.min(NORTH_WALL)]
    }
}

impl Aim for Yard {
    fn aim(&self, input: &Stick) -> [f32; 3] {
        input.aim.get()
    }
}

/// It waits to be told an effect, chants, and then applies that and earns gold for the time that it took.
struct Ritual {
    answer: EventId<Curse>,
}

impl Ability<Yard> for Ritual {
    type Args = ();
    type State = Rite;

    fn activate(&self, cx: &mut Cx<Yard>, (): ()) -> Result<Step<Rite>, Refusal> {
        cx.commit()?;
        Ok(Step::wait(Rite::Listening).until_event(self.answer))
    }

    fn resume(&self, cx: &mut Cx<Yard>, rite: Rite, wake: Wake) -> Result<Step<Rite>, Refusal> {
        if let Rite::Chanting { since, effect } = rite {
            cx.body_mut().gold += cx.rate().duration(cx.tick().since(since)).as_millis() as u32;
            cx.apply(effect, cx.id());
            return Ok(Step::end());
        }
        let Curse { effect, on } = wake.payload(self.answer).ok_or(Refusal::BadArguments)?;
        cx.body_mut().foe = Some(on);
        Ok(Step::wait(Rite::Chanting { since: cx.tick(), effect }).after(ms(800)))
    }
}

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// With `is_renumbered` there are more definitions of every kind, ahead of the others, so each handle has another number.
pub fn rules(rate: TickRate, is_renumbered: bool) -> Rules<Yard> {
    rules_with_ward(rate, is_renumbered, 10.0)
}

/// The rules whose effect `Ward` adds this much `armour`. The recorded server reloads from 10 to 25.
pub fn rules_with_ward(rate: TickRate, is_renumbered: bool, armour: f32) -> Rules<Yard> {
    let mut r = Rules::<Yard>::builder(rate);
    if is_renumbered {
        register_extras(&mut r);
    }
    r.locate(4.0, |body| body.at.get());
    register_effects(&mut r, armour);

    let target = r.named("Target");
    let anyone = Spawn::new(body_at([10.0, 0.0, 0.0])).tag(target).effect(r.named("Regen"));
    let anyone = register_instants(&mut r).into_iter().fold(anyone, Spawn::grant);
    // A load cancels what a player may press. The bot's abilities are not of that kind, so their states are read again.
    let fighter = register_lasting(&mut r, "", true).into_iter().fold(anyone.clone(), Spawn::grant);
    let bot = register_lasting(&mut r, "Bot", false).into_iter().fold(anyone, Spawn::grant);
    let fighter = register_errands(&mut r).into_iter().fold(fighter, Spawn::grant);

    let rig = Rig::new([Hitbox::capsule([0.0, -0.5, 0.0], [0.0, 0.5, 0.0], 0.4)]).unwrap();
    let yard = Yard { rig, target, stunned: r.named("Debuff.Stunned"), speed: r.named("Speed"), fighter, bot };
    r.build(yard).unwrap()
}

fn register_extras(r: &mut RulesBuilder<Yard>) {
    for name in ["A", "B", "C"].map(|letter| format!("{EXTRA}{letter}")) {
        r.tag(&name);
        r.attribute(&name, Attribute::new(3.0));
        let effect = r.effect(&name, EffectDef::infinite());
        r.ability(&name, on_self(effect));
        r.player_event::<u8>(&name);
        r.cue::<u8>(&name);
        r.lasting_cue(&name);
        r.amount(&name);
        r.cooldown(&name);
        r.reason(&name);
        r.execution(&name, |_, _| {});
    }
}

fn register_effects(r: &mut RulesBuilder<Yard>, ward: f32) {
    let might = r.attribute("Might", Attribute::new(100.0));
    let most = r.attribute("MaxHealth", Attribute::derived(Magnitude::from(might).times(10.0)));
    let health = r.attribute("Health", Attribute::new(900.0).min(0.0).max(most));
    let mana = r.attribute("Mana", Attribute::new(200.0).min(0.0).max(300.0).audience(Audience::Owner));
    let [speed, shield, armour, crit, leech] =
        [("Speed", 5.0), ("Shield", 0.0), ("Armour", 25.0), ("Crit", 0.3), ("Leech", 0.0)]
            .map(|(name, initial)| r.attribute(name, Attribute::new(initial).min(0.0)));
    let [_, debuff, stunned, slowed, poisoned] =
        ["Target", "Debuff", "Debuff.Stunned", "Debuff.Slowed", "Debuff.Poisoned"].map(|name| r.tag(name));
    let (glow, power) = (r.lasting_cue("Glow"), r.amount("Power"));
    r.cue::<Curse>("Announce");

    let damage = Damage::new(health).crit(crit, 2.0).armour(armour).shield(shield).lifesteal(leech).cue(r.cue("Hurt"));
    damage.effect(r, "Hit", EffectDef::instant(), Magnitude::source_snapshot(might).over(10.0));
    damage.effect(r, "Wound", EffectDef::instant(), power);
    let stacks = Stacking::by_source(3).expiry(Expiry::DropOne);
    let poison = EffectDef::timed(ms(1500)).every(ms(400)).grants(poisoned).lasting_cue(glow).stacking(stacks);
    damage.effect(r, "Poison", poison, 1.0);
    r.effect("Stun", status::stun(stunned, ms(900)));
    r.effect("Slow", status::slow(speed, 0.5, slowed, ms(2000)));
    r.effect("Cleanse", status::cleanse(debuff));
    r.effect("Lifesteal", status::lifesteal(leech, 0.5, ms(3000)));
    r.effect("Ward", EffectDef::timed(ms(3000)).modify(armour, Op::Add, ward));
    r.effect("Regen", EffectDef::infinite().every(ms(500)).modify(mana, Op::Add, 2.0));
}

fn projectile(r: &mut RulesBuilder<Yard>, effect: &str) -> Projectile {
    let target: TagId = r.named("Target");
    Projectile::new(r.named(effect), target, 10.0, ms(1200)).radius(1.0)
}

/// The abilities that are over on the tick of their press.
fn register_instants(r: &mut RulesBuilder<Yard>) -> Vec<Grant> {
    let [hit, wound, poison, stun, slow, cleanse, lifesteal, ward]: [EffectId; 8] =
        ["Hit", "Wound", "Poison", "Stun", "Slow", "Cleanse", "Lifesteal", "Ward"].map(|name| r.named(name));
    let (mana, power, global) = (r.named("Mana"), r.named("Power"), r.cooldown("Global"));
    let bolt = projectile(r, "Hit").cues(r.cue("Launch"), r.cue::<Impact>("Impact"));
    let grenade = bolt.clone().gravity([0.0, -30.0, 0.0]).bouncing(3, 0.7).fuse(6.0);
    let aimed = [
        ("Bolt", bolt.clone().def(r, "Bolt").cost(mana, 8.0)),
        ("Dart", bolt.clone().favour(Favour::Shooter).def(r, "Dart")),
        ("Seeker", bolt.favour(Favour::Dodger).homing(3.0, 5.0).def(r, "Seeker")),
        ("Grenade", grenade.def(r, "Grenade").cooldown(ms(4000))),
        ("Sweep", Sweep::new(hit, 15.0, 1.0).def(r)),
        ("Blast", Blast::new(wound, 40.0, 2.0).falloff(power).cue(r.cue("Boom")).def(r)),
    ];
    let targeted = [
        ("Poison", cast(r, poison, 40.0)),
        ("Stun", cast(r, stun, 40.0)),
        ("Slow", cast(r, slow, 40.0)),
        ("Knockback", Knockback::new(3.0, ms(700), 40.0).def(r, "Knockback")),
    ];
    let plain = [
        ("Cleanse", on_self(cleanse)),
        ("Lifesteal", on_self(lifesteal).shared_cooldown(global, ms(1200))),
        ("Ward", on_self(ward).shared_cooldown(global, ms(500))),
    ];
    let mut grants = Vec::from(aimed.map(|(name, def)| r.ability(name, def).into()));
    grants.extend(targeted.map(|(name, def)| Grant::new(r.ability(name, def))));
    grants.extend(plain.map(|(name, def)| Grant::new(r.ability(name, def))));
    grants
}

/// The abilities that can be under way, each with `prefix` before its name.
fn register_lasting(r: &mut RulesBuilder<Yard>, prefix: &str, is_pressable: bool) -> Vec<Grant> {
    let name = |name: &str| format!("{prefix}{name}");
    let [health, mana, speed, shield]: [AttributeId; 4] = ["Health", "Mana", "Speed", "Shield"].map(|it| r.named(it));
    let (hit, wound, power, glow) = (r.named("Hit"), r.named("Wound"), r.named("Power"), r.named("Glow"));

    let dash = Dash::new(4.0, ms(600), 3, ms(2500)).def(r);
    let grapple = Grapple::new(60.0, 2.0).def(r);
    let sprint = Sprint::new(speed, 1.5, mana, 10.0).def(r, &name("Sprint"));
    let (bow, _) = ChargedShot::new(projectile(r, "Wound"), power, 5.0..=20.0, ms(900)).def(r, &name("Bow"));
    let (combo, _) = Combo::new(40.0, ms(600)).strike(hit, ms(200)).strike(hit, ms(200)).def(r, &name("Combo"));
    let heal = ChannelledHeal::new(health, 7.0, 5, ms(200), 40.0).cue(glow).def(r, &name("Heal"));
    let shield = Shield::new(shield, 60.0, ms(900)).cue(glow).def(r);
    let rifle = Rifle::new(wound, power, 4.0).spread(0.005).def(r);
    // It has one round, so it reloads after each shot.
    let musket = Rifle::new(wound, power, 9.0).magazine(1, ms(900)).def(r);
    let ritual = AbilityDef::new(Ritual { answer: r.player_event(&name("Ritual.Answer")) });
    vec![
        r.ability(&name("Dash"), dash.pressable(is_pressable)).into(),
        r.ability(&name("Grapple"), grapple.pressable(is_pressable)).into(),
        r.ability(&name("Sprint"), sprint.pressable(is_pressable)).into(),
        r.ability(&name("Bow"), bow.pressable(is_pressable)).into(),
        r.ability(&name("Combo"), combo.pressable(is_pressable)).into(),
        r.ability(&name("Heal"), heal.pressable(is_pressable)).into(),
        r.ability(&name("Shield"), shield.pressable(is_pressable)).into(),
        r.ability(&name("Rifle"), rifle.pressable(is_pressable)).into(),
        r.ability(&name("Musket"), musket.pressable(is_pressable)).into(),
        r.ability(&name("Ritual"), ritual.pressable(is_pressable)).into(),
    ]
}

/// The abilities that only a player's fighter has.
fn register_errands(r: &mut RulesBuilder<Yard>) -> Vec<Grant> {
    let hex = AbilityDef::instant(|cx, Curse { effect, on }| {
        cx.apply(effect, on);
        Ok(())
    });
    // Each press applies the curse of the one before.
    let totem = AbilityDef::instant(|cx, curse| {
        if let Some(Totem { curse: Curse { effect, on }, .. }) = cx.data() {
            cx.apply(effect, on);
        }
        cx.set_data(&Totem { planted: cx.tick(), curse });
        Ok(())
    });
    let purse = r.declare_ability("Purse");
    let open = AbilityDef::instant(|cx: &mut Cx<Yard>, ()| {
        let Purse { opened, worth } = cx.data().unwrap_or_default();
        cx.body_mut().gold += worth as u32;
        cx.set_data(&Purse { opened: opened + 1, worth });
        Ok(())
    });
    r.define_ability(purse, open);
    let loot = AbilityDef::instant(move |cx, worth| {
        cx.grant(cx.id(), Grant::new(purse).level(2).source(cx.id()).data(&Purse { opened: 0, worth }));
        Ok(())
    });
    let order = order(r);
    vec![
        r.ability("Hex", hex.cooldown(ms(700)).buffered(ms(600))).into(),
        r.ability("Totem", totem.keeps::<Totem>()).into(),
        Grant::new(purse).data(&Purse { opened: 300, worth: 1.5 }),
        r.ability("Loot", loot).into(),
        r.ability("Order", order).into(),
    ]
}

/// Has a bot start all that can be under way. Its arguments are the bot and a foe.
fn order(r: &mut RulesBuilder<Yard>) -> AbilityDef<Yard, (ActorId, ActorId)> {
    let plain: [AbilityId; 4] = ["BotSprint", "BotBow", "BotShield", "BotRitual"].map(|name| r.named(name));
    let aimed: [AbilityId<[f32; 3]>; 2] = ["BotDash", "BotGrapple"].map(|name| r.named(name));
    let targeted: [AbilityId<ActorId>; 2] = ["BotCombo", "Poison"].map(|name| r.named(name));
    let guns = ["BotRifle", "BotMusket"].map(|name| r.named(name));
    let (heal, answer, effect) = (r.named("BotHeal"), r.named("BotRitual.Answer"), r.named("Lifesteal"));
    AbilityDef::instant(move |cx, (bot, foe)| {
        let obey = |cx: &mut Cx<Yard>| {
            plain.into_iter().try_for_each(|ability| cx.activate(ability, ()))?;
            aimed.into_iter().try_for_each(|ability| cx.activate(ability, [0.2, 0.0, 1.0]))?;
            targeted.into_iter().try_for_each(|ability| cx.activate(ability, foe))?;
            guns.into_iter().try_for_each(|gun| cx.activate(gun, RifleAction::Fire([1.0, 0.0, 0.0])))?;
            cx.send(bot, answer, Curse { effect, on: foe });
            cx.activate(heal, bot)
        };
        cx.as_actor(bot, obey).ok_or(Refusal::NoTarget)?
    })
}
