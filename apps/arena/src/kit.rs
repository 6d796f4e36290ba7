//! The rules: the abilities, joined to the attributes and effects of `numbers.toml`.

use std::error::Error;

use precast::prelude::*;
use precast::{Impact, Prediction};
use precast_abilities::{
    Blast, ChannelledHeal, ChargedShot, Damage, Dash, Favour, Knockback, Projectile, Rifle, RifleAction, Shield,
    Sprint, cast,
};

use crate::game::{Arena, Body, STARTS};

pub const ROUNDS: u16 = 20;
pub const FROST_RADIUS: f32 = 2.2;

#[derive(Clone, Debug)]
pub struct Kit {
    pub health: AttributeId,
    pub energy: AttributeId,
    pub barrier: AttributeId,
    pub speed: AttributeId,
    pub kills: AttributeId,
    pub fighter: TagId,
    pub alive: TagId,
    pub stunned: TagId,
    pub slowed: TagId,
    pub platform: TagId,
    pub ball: TagId,
    pub rifle: AbilityId<RifleAction>,
    pub bow: AbilityId,
    pub loose: EventId<[f32; 3]>,
    pub dash: AbilityId<[f32; 3]>,
    pub stun: AbilityId<ActorId>,
    pub shove: AbilityId<ActorId>,
    pub frost: AbilityId<[f32; 3]>,
    pub shield: AbilityId,
    pub heal: AbilityId<ActorId>,
    pub sprint: AbilityId,
    pub shot: CueId<[f32; 3]>,
    pub hurt: CueId<f32>,
    pub impact: CueId<Impact>,
    pub burst: CueId<[f32; 3]>,
    /// It plays on the victim, and names the killer.
    pub slain: CueId<ActorId>,
    pub healing: LastingCueId,
    spawn: Spawn<Body>,
}

impl Kit {
    pub fn fighter(&self, number: u64) -> Spawn<Body> {
        self.spawn.clone().body(Body { at: STARTS[(number % STARTS.len() as u64) as usize], ..Body::default() })
    }
}

/// Waits for death, and brings its fighter back. Only the server runs it, so no one dies by prediction.
struct Life {
    health: AttributeId,
    alive: TagId,
    down: EffectId,
    guard: EffectId,
}

const RESPAWN: Duration = Duration::from_secs(3);

impl Ability<Arena> for Life {
    type Args = ();
    type State = ();

    fn activate(&self, cx: &mut Cx<Arena>, (): ()) -> Result<Step, Refusal> {
        cx.add_tag(cx.id(), self.alive);
        cx.set_base(cx.id(), self.health, 100.0);
        cx.apply(self.guard, cx.id());
        Ok(Step::wait(()).until_at_most(self.health, 0.0))
    }

    fn resume(&self, cx: &mut Cx<Arena>, (): (), wake: Wake) -> Result<Step, Refusal> {
        if wake != Wake::Time {
            cx.remove_tag(cx.id(), self.alive);
            cx.apply(self.down, cx.id());
            return Ok(Step::wait(()).after(RESPAWN));
        }
        cx.body_mut().at = STARTS[cx.rng().below(STARTS.len() as u32) as usize];
        cx.mark_teleport();
        self.activate(cx, ())
    }
}

/// The rules with the numbers that the arena was built with.
pub fn rules() -> Result<Rules<Arena>, Box<dyn Error>> {
    rules_from(include_str!("../numbers.toml"))
}

pub fn rules_from(numbers: &str) -> Result<Rules<Arena>, Box<dyn Error>> {
    let (mut r, ms) = (Rules::<Arena>::builder(TickRate::hz(60)), Duration::from_millis);
    r.locate(4.0, |body| [body.at[0], body.at[1], 0.0]);
    r.load(toml::from_str(numbers)?);
    let [health, energy, barrier, armour, kills, speed, might] =
        ["Health", "Energy", "Barrier", "Armour", "Kills", "Speed", "Might"].map(|name| r.named(name));
    let [fighter, alive, dead, stunned, slowed, platform, ball] =
        ["Fighter", "Alive", "Dead", "Stunned", "Slowed", "Platform", "Ball"].map(|name| r.named(name));
    let [daze, chill, guard, rest] = ["Stunned", "Slowed", "Guarded", "Rest"].map(|name| r.named(name));
    let slain = r.cue("Slain");
    let (shot, hurt, impact, burst) = (r.cue("Shot"), r.cue("Hurt"), r.cue("Impact"), r.cue("Burst"));
    let (power, killed, healing) = (r.amount("Power"), r.event("Killed"), r.lasting_cue("Healing"));

    let damage = Damage::new(health).armour(armour).shield(barrier).on_kill(killed).cue(hurt);
    let hit = damage.effect(&mut r, "Hit", EffectDef::instant(), Magnitude::source_snapshot(might).times(power));
    let down = r.effect("Respawning", EffectDef::timed(RESPAWN).grants(dead));

    let arrow =
        Projectile::new(hit, alive, 14.0, ms(1600)).radius(0.6).favour(Favour::Dodger).cues(r.cue("Twang"), impact);
    let (bow, loose) = ChargedShot::new(arrow, power, 8.0..=35.0, ms(900)).def(&mut r, "Bow");
    let rifle = Rifle::new(hit, power, 4.0).magazine(ROUNDS, ms(1400)).range(14.0).spread(0.03).cue(shot).def(&mut r);
    let dash = Dash::new(4.0, ms(150), 2, ms(3000)).def(&mut r);
    let stun = cast(&mut r, daze, 9.0);
    let shove = Knockback::new(3.5, ms(250), 6.0).def(&mut r, "Shove");
    let frost = Blast::new(chill, 10.0, FROST_RADIUS).cue(burst).def(&mut r);
    let shield = Shield::new(barrier, 30.0, ms(3000)).def(&mut r);
    let heal = ChannelledHeal::new(health, 12.0, 3, ms(600), 0.0).cue(healing).def(&mut r, "Heal");
    let sprint = Sprint::new(speed, 1.6, energy, 35.0).def(&mut r, "Sprint");
    let life = AbilityDef::new(Life { health, alive, down, guard }).passive();
    let score = AbilityDef::instant(move |cx, victim: ActorId| {
        cx.add_base(cx.id(), kills, 1.0);
        cx.cue_on(victim, slain, cx.id());
        Ok(())
    });

    fn button<A: precast::Data>(r: &mut RulesBuilder<Arena>, name: &str, def: AbilityDef<Arena, A>) -> AbilityId<A> {
        let def = def.interrupted_by(r.tag("Stunned")).interrupted_by(r.tag("Dead"));
        r.ability(name, def)
    }
    let (rifle, bow, dash) = (button(&mut r, "Rifle", rifle), button(&mut r, "Bow", bow), button(&mut r, "Dash", dash));
    let (stun, frost) = (button(&mut r, "Stun", stun), button(&mut r, "Frost", frost));
    let (shield, sprint) = (button(&mut r, "Shield", shield), button(&mut r, "Sprint", sprint));
    let shove = button(&mut r, "Shove", shove);
    let heal = button(&mut r, "Heal", heal);
    let spawn = (Spawn::default().tag(fighter).effect(rest))
        .grant(r.ability("Life", life.prediction(Prediction::ServerOnly)))
        .grant(r.ability("Score", score.triggered_by(killed).prediction(Prediction::ServerOnly)));
    let spawn = spawn
        .grant(rifle)
        .grant(bow)
        .grant(dash)
        .grant(stun)
        .grant(shove)
        .grant(frost)
        .grant(shield)
        .grant(heal)
        .grant(sprint);
    #[rustfmt::skip]
    let kit = Kit {
        health, energy, barrier, speed, kills, fighter, alive, stunned, slowed, platform, ball, rifle, bow, loose, dash, stun, shove, frost, shield, heal, sprint,
        shot, hurt, impact, burst, slain, healing, spawn,
    };
    Ok(r.build(Arena::new(kit)?)?)
}
