//! An automatic hitscan rifle.

use precast::prelude::*;
use precast::rewind::Trace;
use precast::{AmountId, Impact, ReasonId, Tick};
use serde::{Deserialize, Serialize};

use crate::numbers::{count, declared_aim, signed, tunable};
use crate::space::{Space, Vector, along, cross, heading, locate};

/// Where a held weapon points.
pub trait Aim: Space {
    /// The direction that `input` aims in.
    fn aim(&self, input: &Self::Input) -> [f32; 3];

    /// Where shots start. By default it is the body's [eyes](Game::eye_offset).
    fn muzzle(&self, body: &Self::Body) -> [f32; 3] {
        along(self.position(body), self.eye_offset(body), 1.0)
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
///
/// Its tunables are `Damage`, `Interval`, `Rounds`, `Reload`, `Range`, `Spread`, `Penetration`, `Keeps` and `Headshot`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rifle {
    effect: EffectId,
    amount: AmountId,
    filter: Filter,
    head: Option<u16>,
    cue: Option<CueId<[f32; 3]>>,
    range: Magnitude,
    damage: Magnitude,
    interval: Magnitude,
    rounds: Magnitude,
    reload: Magnitude,
    spread: Magnitude,
    headshot: Magnitude,
    thickness: Magnitude,
    keeps: Magnitude,
}

impl Rifle {
    /// Each hit applies `effect` with `amount` set to `damage`. It fires 600 rounds a minute from a magazine
    /// of 30 that takes 2 s to reload, reaches 200, and has no spread or penetration.
    pub fn new(effect: EffectId, amount: AmountId, damage: impl Into<Magnitude>) -> Self {
        Self {
            effect,
            amount,
            filter: Filter::foes(),
            head: None,
            cue: None,
            range: 200.0.into(),
            damage: damage.into(),
            interval: 0.1.into(),
            rounds: 30.into(),
            reload: 2.0.into(),
            spread: 0.0.into(),
            headshot: 1.0.into(),
            thickness: 0.0.into(),
            keeps: 1.0.into(),
        }
    }

    /// Whom it hits. A round passes through all others. The default is [`Filter::foes`].
    pub fn filter(self, filter: impl Into<Filter>) -> Self {
        Self { filter: filter.into(), ..self }
    }

    /// The time between two rounds.
    pub fn interval(self, interval: impl Into<Magnitude>) -> Self {
        Self { interval: interval.into(), ..self }
    }

    /// The size of the magazine, and how long a reload takes.
    pub fn magazine(self, rounds: impl Into<Magnitude>, reload: impl Into<Magnitude>) -> Self {
        Self { rounds: rounds.into(), reload: reload.into(), ..self }
    }

    /// How far a round goes.
    pub fn range(self, range: impl Into<Magnitude>) -> Self {
        Self { range: range.into(), ..self }
    }

    /// How far a round may stray sideways for each unit that it goes.
    pub fn spread(self, spread: impl Into<Magnitude>) -> Self {
        Self { spread: spread.into(), ..self }
    }

    /// A round that first meets a hitbox with `label` deals `factor` times the damage.
    pub fn headshot(self, label: u16, factor: impl Into<Magnitude>) -> Self {
        Self { head: Some(label), headshot: factor.into(), ..self }
    }

    /// A round passes through bodies and walls up to this `thickness` in all, and `keeps` this share of its
    /// damage after each. It never passes through a barrier.
    pub fn penetration(self, thickness: impl Into<Magnitude>, keeps: impl Into<Magnitude>) -> Self {
        Self { thickness: thickness.into(), keeps: keeps.into(), ..self }
    }

    /// Plays `cue` on the shooter for each round, with the point where it stopped.
    pub fn cue(self, cue: CueId<[f32; 3]>) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability.
    pub fn def<G: Aim>(&self, rules: &mut RulesBuilder<G>) -> AbilityDef<G, RifleAction> {
        rules.add_to_fingerprint(&(self.effect, self.amount, &self.filter, self.head, self.cue));
        locate(rules);
        let (rifle, full) = (self.clone(), rules.reason("the magazine is full"));
        AbilityDef::by_name(move |rules, name| Firing { rifle: rifle.named(rules, name), full })
            .aim(Targeting::direction(self.range.clone()))
            .aimed_by(|action| if let RifleAction::Fire(direction) = action { Some(direction) } else { None })
            .keeps::<Magazine>()
    }

    /// The same, with each number but the aim's as a tunable of `name`.
    fn named<G: Game>(mut self, rules: &mut RulesBuilder<G>, name: &str) -> Self {
        self.damage = signed(rules, name, "Damage", &self.damage);
        let numbers = [
            ("Interval", &mut self.interval),
            ("Rounds", &mut self.rounds),
            ("Reload", &mut self.reload),
            ("Spread", &mut self.spread),
            ("Headshot", &mut self.headshot),
            ("Penetration", &mut self.thickness),
            ("Keeps", &mut self.keeps),
        ];
        for (part, number) in numbers {
            *number = tunable(rules, name, part, number);
        }
        self
    }

    /// A direction within the cone of spread.
    fn scatter<G: Game>(&self, cx: &mut Cx<G>, forward: Vector) -> Result<Vector, Refusal> {
        let spread = cx.evaluate(&self.spread);
        if spread <= 0.0 {
            return Ok(forward);
        }
        let mut rng = cx.rng();
        let right = heading(cross(forward, if forward[1].abs() < 0.9 { [0.0, 1.0, 0.0] } else { [1.0, 0.0, 0.0] }))?;
        let mut points = std::iter::repeat_with(|| (rng.range(-1.0..1.0), rng.range(-1.0..1.0)));
        let (x, y) = points.find(|(x, y)| x * x + y * y <= 1.0).unwrap_or_default();
        heading(along(along(forward, right, x * spread), cross(right, forward), y * spread))
    }

    fn shoot<G: Aim>(&self, cx: &mut Cx<G>, forward: Vector) -> Result<(), Refusal> {
        let from = cx.as_seen(cx.game().muzzle(cx.body()));
        let mut end = along(from, self.scatter(cx, forward)?, declared_aim(cx)?.range());
        let mut damage = cx.evaluate(&self.damage);
        let mut thickness = cx.evaluate(&self.thickness);
        let mut struck = Vec::new();
        for hit in cx.trace(Trace::ray(from, end).meeting(&self.filter))? {
            if let Some(target) = hit.body {
                if struck.contains(&target) {
                    continue;
                }
                struck.push(target);
                if cx.actor(target).is_some_and(|target| target.is_obstacle()) {
                    thickness = 0.0;
                }
                let factor = if self.head == Some(hit.label) { cx.evaluate(&self.headshot) } else { 1.0 };
                let impact = Impact::new(hit.entry.point, hit.entry.normal, hit.label);
                cx.apply_spec(
                    cx.spec(self.effect).with_amount(self.amount, damage * factor).with_impact(impact),
                    target,
                );
            }
            damage *= cx.evaluate(&self.keeps);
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
        Step::wait(Doing::Reloading).after(cx.duration(&self.rifle.reload))
    }

    fn fire<G: Aim>(&self, cx: &mut Cx<G>, forward: Vector, spent: u16) -> Result<Step<Doing>, Refusal> {
        let (rounds, interval) = (count(cx, &self.rifle.rounds), cx.duration(&self.rifle.interval));
        if spent >= rounds {
            return Ok(self.reload(cx));
        }
        cx.pay()?;
        let ticks = (interval.as_secs_f64() * f64::from(cx.rate().get()) - 1e-3).ceil() as u64;
        cx.set_data(&Magazine { spent: spent + 1, ready_at: cx.tick() + ticks });
        self.rifle.shoot(cx, forward)?;
        Ok(if spent + 1 == rounds {
            self.reload(cx)
        } else {
            Step::wait(Doing::Firing).after(interval).until_release()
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
            (Doing::Firing, Wake::Time) => return self.fire(cx, heading(cx.game().aim(cx.input()))?, magazine.spent),
            (Doing::Reloading, _) => cx.set_data(&Magazine { spent: 0, ..magazine }),
            (Doing::Firing, _) => {}
        }
        Ok(Step::end())
    }
}
