//! An automatic hitscan rifle.

use precast::prelude::*;
use precast::rewind::Trace;
use precast::{AmountId, Impact, ReasonId, Tick};
use serde::{Deserialize, Serialize};

use crate::space::{Space, Vector, along, cross, heading, locate};

/// Where a held weapon points.
pub trait Aim: Space {
    /// The direction that `input` aims in.
    fn aim(&self, input: &Self::Input) -> [f32; 3];

    /// Where shots start. By default it is the body's position.
    fn muzzle(&self, body: &Self::Body) -> [f32; 3] {
        self.position(body)
    }
}

/// What a [`Rifle`] is activated with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RifleAction {
    /// Fire in this direction, and go on firing along the input's aim until the ability is released.
    Fire([f32; 3]),
    /// Fill the magazine.
    Reload,
}

/// The data of a rifle's grant, so each grant has its own. A grant with no data has a full magazine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Magazine {
    spent: u16,
    /// Tapping the trigger is no quicker than holding it.
    ready_at: Tick,
}

impl Magazine {
    /// How many rounds have been fired since the last reload.
    pub fn spent(&self) -> u16 {
        self.spent
    }
}

/// An automatic hitscan rifle with a magazine, seeded spread, headshots and penetration. Its shots hit what
/// the shooter saw. Stop firing with `Command::release`. It reloads by itself when it is empty.
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct Rifle {
    effect: EffectId,
    amount: AmountId,
    damage: f32,
    interval: Duration,
    rounds: u16,
    reload: Duration,
    range: f32,
    spread: f32,
    headshot: Option<(u16, f32)>,
    thickness: f32,
    keeps: f32,
    cue: Option<CueId<[f32; 3]>>,
}

impl Rifle {
    /// Each hit applies `effect` with `amount` set to `damage`. It fires 600 rounds a minute from a magazine
    /// of 30 that takes 2 s to reload, reaches 200, and has no spread or penetration.
    pub fn new(effect: EffectId, amount: AmountId, damage: f32) -> Self {
        let interval = Duration::from_millis(100);
        let reload = Duration::from_secs(2);
        Self {
            effect,
            amount,
            damage,
            interval,
            rounds: 30,
            reload,
            range: 200.0,
            spread: 0.0,
            headshot: None,
            thickness: 0.0,
            keeps: 1.0,
            cue: None,
        }
    }

    /// The time between two rounds.
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// The size of the magazine, and how long a reload takes.
    pub fn magazine(self, rounds: u16, reload: Duration) -> Self {
        Self { rounds, reload, ..self }
    }

    /// How far a round goes.
    pub fn range(self, range: f32) -> Self {
        Self { range, ..self }
    }

    /// How far a round may stray sideways for each unit that it goes.
    pub fn spread(self, spread: f32) -> Self {
        Self { spread, ..self }
    }

    /// A round that first meets a hitbox with `label` deals `factor` times the damage.
    pub fn headshot(self, label: u16, factor: f32) -> Self {
        Self { headshot: Some((label, factor)), ..self }
    }

    /// A round passes through bodies and walls up to this `thickness` in all, and `keeps` this share of its
    /// damage after each.
    pub fn penetration(self, thickness: f32, keeps: f32) -> Self {
        Self { thickness, keeps, ..self }
    }

    /// Plays `cue` on the shooter for each round, with the point where it stopped.
    pub fn cue(self, cue: CueId<[f32; 3]>) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability.
    pub fn def<G: Aim>(self, rules: &mut RulesBuilder<G>) -> AbilityDef<G, RifleAction> {
        rules.add_to_fingerprint(&self);
        locate(rules);
        AbilityDef::new(Firing { rifle: self, full: rules.reason("the magazine is full") }).keeps::<Magazine>()
    }

    /// A direction within the cone of spread.
    fn scatter<G: Game>(&self, cx: &mut Cx<G>, forward: Vector) -> Result<Vector, Refusal> {
        if self.spread <= 0.0 {
            return Ok(forward);
        }
        let mut rng = cx.rng();
        let right = heading(cross(forward, if forward[1].abs() < 0.9 { [0.0, 1.0, 0.0] } else { [1.0, 0.0, 0.0] }))?;
        let mut points = std::iter::repeat_with(|| (rng.range(-1.0..1.0), rng.range(-1.0..1.0)));
        let (x, y) = points.find(|(x, y)| x * x + y * y <= 1.0).unwrap_or_default();
        heading(along(along(forward, right, x * self.spread), cross(right, forward), y * self.spread))
    }

    fn shoot<G: Aim>(&self, cx: &mut Cx<G>, aim: Vector) -> Result<(), Refusal> {
        let from = cx.game().muzzle(cx.body());
        let mut end = along(from, self.scatter(cx, heading(aim)?)?, self.range);
        let mut damage = self.damage;
        let mut thickness = self.thickness;
        let mut struck = Vec::new();
        for hit in cx.trace(Trace::ray(from, end))? {
            if let Some(target) = hit.body {
                if struck.contains(&target) {
                    continue;
                }
                struck.push(target);
                let factor =
                    self.headshot.filter(|headshot| headshot.0 == hit.label).map_or(1.0, |headshot| headshot.1);
                let impact = Impact::new(hit.entry.point, hit.entry.normal, hit.label);
                cx.apply_spec(
                    cx.spec(self.effect).with_amount(self.amount, damage * factor).with_impact(impact),
                    target,
                );
            }
            damage *= self.keeps;
            thickness -= hit.exit.distance - hit.entry.distance;
            if thickness <= 0.0 {
                end = hit.entry.point;
                break;
            }
        }
        if let Some(cue) = self.cue {
            cx.cue_on(cx.id(), cue, end);
        }
        Ok(())
    }
}

struct Firing {
    rifle: Rifle,
    full: ReasonId,
}

#[derive(Serialize, Deserialize)]
enum Doing {
    Firing,
    Reloading,
}

impl Firing {
    /// It is free, whatever a round costs.
    fn reload<G: Game>(&self, cx: &mut Cx<G>) -> Step<Doing> {
        cx.waive();
        Step::wait(Doing::Reloading).after(self.rifle.reload)
    }

    fn fire<G: Aim>(&self, cx: &mut Cx<G>, aim: Vector, spent: u16) -> Result<Step<Doing>, Refusal> {
        if spent >= self.rifle.rounds {
            return Ok(self.reload(cx));
        }
        cx.pay()?;
        let ticks = (self.rifle.interval.as_secs_f64() * f64::from(cx.rate().get()) - 1e-3).ceil() as u64;
        cx.set_data(&Magazine { spent: spent + 1, ready_at: cx.tick() + ticks });
        self.rifle.shoot(cx, aim)?;
        Ok(if spent + 1 == self.rifle.rounds {
            self.reload(cx)
        } else {
            Step::wait(Doing::Firing).after(self.rifle.interval).until_release()
        })
    }
}

impl<G: Aim> Ability<G> for Firing {
    type Args = RifleAction;
    type State = Doing;

    fn activate(&self, cx: &mut Cx<G>, action: RifleAction) -> Result<Step<Doing>, Refusal> {
        let Magazine { spent, ready_at } = cx.data().unwrap_or_default();
        match action {
            RifleAction::Reload if spent == 0 => Err(self.full.into()),
            RifleAction::Reload => Ok(self.reload(cx)),
            RifleAction::Fire(_) if ready_at > cx.tick() => {
                Err(Refusal::Cooldown { left: cx.rate().duration(ready_at.since(cx.tick())) })
            }
            RifleAction::Fire(aim) => cx.start_cooldown().and_then(|()| self.fire(cx, aim, spent)),
        }
    }

    fn resume(&self, cx: &mut Cx<G>, doing: Doing, wake: Wake) -> Result<Step<Doing>, Refusal> {
        let magazine: Magazine = cx.data().unwrap_or_default();
        match (doing, wake) {
            (Doing::Firing, Wake::Time) => return self.fire(cx, cx.game().aim(cx.input()), magazine.spent),
            (Doing::Reloading, _) => cx.set_data(&Magazine { spent: 0, ..magazine }),
            (Doing::Firing, _) => {}
        }
        Ok(Step::end())
    }
}
