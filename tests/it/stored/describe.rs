//! What the public API tells of a match, as text with names in place of handles. The fixtures hold such texts, so the
//! wording must stay as it is.

use precast::prelude::*;
use precast::{ActivationRef, Cue, EffectRef, EffectSpec, GrantRef, Impact, Progress, Tick};
use precast_abilities::Magazine;

use super::game::{Body, Curse, EXTRA, Purse, Rite, Totem, Yard};

/// All the actors of a match on tick `now`.
pub fn world<'a>(rules: &Rules<Yard>, now: Tick, actors: impl Iterator<Item = ActorRef<'a, Body>>) -> String {
    let describer = Describer { rules, now, alone: None };
    let mut actors: Vec<_> = actors.collect();
    actors.sort_by_key(|actor| actor.id());
    let player = |player: Option<PlayerId>| player.map_or("no one".to_owned(), |player| player.to_string());
    let actors = actors.into_iter().map(|actor| {
        let [id, instigator] = [actor.id(), actor.instigator()].map(|id| describer.id(id));
        let [owner, controller] = [actor.owner(), actor.controller()].map(player);
        format!("{id}, for {instigator}, owned by {owner}, controlled by {controller}\n{}", describer.actor(actor))
    });
    format!("tick {}\n{}", now.get(), actors.collect::<String>())
}

/// One actor, as far as it stays the same in another match. Every other actor is "no one".
pub fn alone(rules: &Rules<Yard>, now: Tick, actor: ActorRef<'_, Body>) -> String {
    Describer { rules, now, alone: Some(actor.id()) }.actor(actor)
}

/// A line for each cue, in order of tick and then of text.
pub fn cues<'a>(rules: &Rules<Yard>, cues: impl Iterator<Item = &'a Cue>) -> String {
    let mut lines: Vec<_> =
        cues.map(|cue| (cue.tick(), Describer { rules, now: cue.tick(), alone: None }.cue(cue))).collect();
    lines.sort();
    lines.into_iter().map(|(tick, line)| format!("{}: {line}\n", tick.get())).collect()
}

struct Describer<'a> {
    rules: &'a Rules<Yard>,
    now: Tick,
    alone: Option<ActorId>,
}

fn time_left(what: &str, progress: Option<Progress>) -> Option<String> {
    progress.map(|it| format!("{what} {} of {} ms", it.left().as_millis(), it.total().as_millis()))
}

fn list(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn sorted(names: impl Iterator<Item = String>) -> String {
    let mut names: Vec<_> = names.collect();
    names.sort();
    names.join(", ")
}

impl Describer<'_> {
    fn id(&self, id: ActorId) -> String {
        match self.alone {
            None => format!("actor {:x}", id.get()),
            Some(own) => if id == own { "itself" } else { "no one" }.to_owned(),
        }
    }

    fn ago(&self, tick: Tick) -> String {
        format!("{} ms ago", self.rules.rate().duration(self.now.since(tick)).as_millis())
    }

    fn curse(&self, Curse { effect, on }: Curse) -> String {
        format!("{} on {}", self.rules.name(effect), self.id(on))
    }

    fn actor(&self, actor: ActorRef<'_, Body>) -> String {
        let Body { at, facing, gold, foe } = actor.body();
        let foe = foe.map_or("none".to_owned(), |foe| self.id(foe));
        let attributes = self.rules.all::<AttributeId>().filter(|id| !self.rules.name(*id).starts_with(EXTRA));
        let attributes = attributes.map(|id| match (self.rules.name(id), actor.get(id), actor.base(id)) {
            (name, value, base) if value == base => format!("{name} {value}"),
            (name, value, base) => format!("{name} {value} from {base}"),
        });
        let mut lines = vec![
            ("body", format!("at {:?}, facing {}, gold {gold}, foe {foe}", at.get(), facing.get())),
            ("attributes", sorted(attributes)),
            ("tags", sorted(actor.tags().map(|tag| format!("{} x{}", self.rules.name(tag), actor.count(tag))))),
            ("lasting cues", sorted(actor.lasting_cues().map(|cue| self.rules.name(cue).to_owned()))),
        ];
        lines.extend(actor.effects().map(|effect| ("effect", self.effect(effect))));
        lines.push(("grants", actor.grants().map(|grant| self.grant(grant)).collect::<Vec<_>>().join(", ")));
        lines.extend(actor.activations().map(|activation| ("running", self.activation(activation))));
        lines.into_iter().filter(|line| !line.1.is_empty()).map(|(what, text)| format!("  {what}: {text}\n")).collect()
    }

    fn spec(&self, spec: &EffectSpec) -> String {
        format!("{} by {}", self.rules.name(spec.effect()), self.id(spec.instigator()))
    }

    fn effect(&self, effect: EffectRef<'_>) -> String {
        list([Some(format!("{} x{}", self.spec(effect.spec()), effect.stacks())), time_left("left", effect.progress())])
    }

    /// A grant at level 1 with one charge and nothing else to it is only its name.
    fn grant(&self, grant: GrantRef<'_, Body>) -> String {
        let name = self.rules.name(grant.ability());
        let data = match name.trim_start_matches("Bot") {
            "Rifle" | "Musket" => grant.data().map(|magazine: Magazine| format!("spent {}", magazine.spent())),
            "Seeker.Load" => grant.data().map(|spec| self.spec(&spec)),
            "Totem" => {
                grant.data().map(|Totem { planted, curse }| format!("{} {}", self.curse(curse), self.ago(planted)))
            }
            "Purse" => grant.data().map(|Purse { opened, worth }| format!("opened {opened}, worth {worth}")),
            _ => None,
        };
        let details = list([
            (grant.level() != 1).then(|| format!("level {}", grant.level())),
            grant.source().map(|source| format!("from {}", self.id(source))),
            (grant.charges() != 1).then(|| format!("charges {}", grant.charges())),
            time_left("recharge", grant.recharge()),
            time_left("cooldown", grant.cooldown()),
            data,
        ]);
        if details.is_empty() { name.to_owned() } else { format!("{name} ({details})") }
    }

    /// The states of the ready-made abilities are private. They show in what happens next.
    fn activation(&self, activation: ActivationRef<'_>) -> String {
        let name = self.rules.name(activation.ability());
        let rite = name.ends_with("Ritual").then(|| match activation.state().unwrap() {
            Rite::Listening => "listening".to_owned(),
            Rite::Chanting { since, effect } => {
                format!("chanting {} since {}", self.rules.name(effect), self.ago(since))
            }
        });
        let age = format!("{name} for {} ms", activation.elapsed().as_millis());
        list([Some(age), time_left("left", activation.progress()), rite])
    }

    fn cue(&self, cue: &Cue) -> String {
        let rules = self.rules;
        list([
            Some(format!("{} on {}", rules.name(cue.id()), self.id(cue.target()))),
            cue.payload(rules.find("Announce").unwrap()).map(|curse| self.curse(curse)),
            cue.payload(rules.find("Hurt").unwrap()).map(|damage: f32| damage.to_string()),
            cue.payload(rules.find("Boom").unwrap()).map(|centre: [f32; 3]| format!("{centre:?}")),
            cue.payload(rules.find("Impact").unwrap()).map(|impact: Impact| format!("{:?}", impact.point)),
        ])
    }
}
