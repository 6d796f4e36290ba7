//! Death, respawn, kills and assists.

use precast::prelude::*;
use precast::{Prediction, Relation, TagRule};
use serde::{Deserialize, Serialize};

use crate::numbers::tunable;
use crate::pipeline::{Stage, Way};

/// Who has died, and by whose hand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kill {
    victim: ActorId,
    killer: Option<ActorId>,
    assists: Vec<ActorId>,
}

impl Kill {
    /// The actor that has died.
    pub fn victim(&self) -> ActorId {
        self.victim
    }

    /// The last actor but itself and its allies to have hit it within the [window](Death::assist_window), even if a fall did the rest.
    pub fn killer(&self) -> Option<ActorId> {
        self.killer
    }

    /// The others that have hit it within that window, if only on a shield, the latest last.
    pub fn assists(&self) -> &[ActorId] {
        &self.assists
    }
}

/// A passive that gives its actor a tag when its health runs out, credits the kill, and brings the actor back.
///
/// Only the server runs it, so no player is shown a death that is then taken back, not even their own. A mesh has no
/// server, and there a rollback can undo one. The tag is made [incapacitating and untargetable](TagRule), and a death
/// removes the actor's timed effects.
///
/// Its tunables are `Health`, `Delay` and `AssistWindow`.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Death {
    health: AttributeId,
    dead: TagId,
    #[serde(skip)]
    full: Magnitude,
    #[serde(skip)]
    delay: Option<Magnitude>,
    #[serde(skip)]
    assist_window: Magnitude,
    kept: Vec<TagId>,
    on_kill: Option<EventId<Kill>>,
    on_assist: Option<EventId<Kill>>,
    cue: Option<CueId<Kill>>,
    lasting_cue: Option<LastingCueId>,
}

impl Death {
    /// An actor with no `health` left has the tag `dead`. It comes back with `full`: a number, or the maximum's attribute.
    pub fn new(health: AttributeId, full: impl Into<Magnitude>, dead: TagId) -> Self {
        Self {
            health,
            dead,
            full: full.into(),
            delay: None,
            assist_window: 10.0.into(),
            kept: Vec::new(),
            on_kill: None,
            on_assist: None,
            cue: None,
            lasting_cue: None,
        }
    }

    /// It respawns after `delay`, which its player's HUD reads as the progress of this ability. By default it stays dead
    /// until it is revived.
    pub fn respawn_after(self, delay: impl Into<Magnitude>) -> Self {
        Self { delay: Some(delay.into()), ..self }
    }

    /// For how long a hit counts towards a kill or an assist. The default is 10 s.
    pub fn assist_window(self, window: impl Into<Magnitude>) -> Self {
        Self { assist_window: window.into(), ..self }
    }

    /// Timed effects that have `tag` outlast a death, as infinite ones such as talents do.
    pub fn keeping(mut self, tag: TagId) -> Self {
        self.kept.push(tag);
        self
    }

    /// The killer is sent `event`.
    pub fn on_kill(self, event: EventId<Kill>) -> Self {
        Self { on_kill: Some(event), ..self }
    }

    /// Each who has assisted is sent `event`.
    pub fn on_assist(self, event: EventId<Kill>) -> Self {
        Self { on_assist: Some(event), ..self }
    }

    /// Plays `cue` on the victim. The server gets it as an event too.
    pub fn cue(self, cue: CueId<Kill>) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// Shows `cue` on the victim for as long as it is dead.
    pub fn lasting_cue(self, cue: LastingCueId) -> Self {
        Self { lasting_cue: Some(cue), ..self }
    }

    /// The passive, to grant to all that can die. `respawn` runs for an actor whose delay is over, to put it at a spawn
    /// point. That counts as a teleport.
    ///
    /// For an ability called `Death`, it registers the event `Death.Revive`, which raises an actor where it lies.
    pub fn def<G: Game>(
        &self,
        rules: &mut RulesBuilder<G>,
        respawn: impl Fn(&mut Cx<G>) + Send + Sync + 'static,
    ) -> AbilityDef<G> {
        rules.add_to_fingerprint(self);
        rules.tag_rule(self.dead, TagRule::Incapacitating);
        rules.tag_rule(self.dead, TagRule::Untargetable);
        let death = self.clone();
        let dying = move |rules: &mut RulesBuilder<G>, name: &str| death.register(rules, name, respawn);
        AbilityDef::by_name(dying).passive().prediction(Prediction::ServerOnly)
    }

    fn register<G: Game, R>(mut self, rules: &mut RulesBuilder<G>, name: &str, respawn: R) -> Dying<R> {
        self.full = tunable(rules, name, "Health", &self.full);
        self.delay = self.delay.map(|delay| tunable(rules, name, "Delay", &delay));
        let window = tunable(rules, name, "AssistWindow", &self.assist_window);
        // An attacker is remembered by a hidden effect. The owner is told of a grant's data, and could not predict it.
        let mark = EffectDef::timed(window).audience(precast::Audience::Server);
        let mark = rules.effect(&format!("{name}.Mark"), mark);
        let ability: AbilityId = rules.named(name);
        Way::Damage.join(rules, (self.health, Stage::Taken), ability.into(), move |cx, hit| {
            remember(cx, mark, hit.instigator());
        });
        Dying { death: self, mark, revive: rules.event(&format!("{name}.Revive")), respawn }
    }
}

/// Puts `attacker`'s mark last among those on the running actor. An ally earns none, and so cannot take an enemy's kill.
fn remember<G: Game>(cx: &mut Cx<G>, mark: EffectId, attacker: ActorId) {
    if attacker == cx.id() || cx.relation(attacker) == Some(Relation::Ally) {
        return;
    }
    let old = cx.me().effects().find(|it| (it.spec().effect(), it.spec().instigator()) == (mark, attacker));
    if let Some(old) = old.map(|old| old.handle()) {
        cx.remove_effect(old);
    }
    cx.apply_spec(cx.spec(mark).with_instigator(attacker), cx.id());
}

struct Dying<R> {
    death: Death,
    mark: EffectId,
    revive: EventId,
    respawn: R,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Life {
    Alive,
    Dead,
}

impl<R> Dying<R> {
    fn live(&self) -> Step<Life> {
        Step::wait(Life::Alive).until_at_most(self.death.health, 0.0)
    }

    fn die<G: Game>(&self, cx: &mut Cx<G>) -> Step<Life> {
        let victim = cx.id();
        let marks = cx.me().effects().filter(|effect| effect.spec().effect() == self.mark);
        let mut assists: Vec<_> = marks.map(|mark| mark.spec().instigator()).collect();
        let kill = Kill { victim, killer: assists.pop(), assists };

        cx.add_tag(victim, self.death.dead);
        self.remove_timed_effects(cx);
        self.announce(cx, kill);

        let wait = Step::wait(Life::Dead).until_event(self.revive);
        self.death.delay.iter().fold(wait, |wait, delay| wait.after(cx.duration(delay)))
    }

    fn remove_timed_effects<G: Game>(&self, cx: &mut Cx<G>) {
        let is_kept = |effect| self.death.kept.iter().any(|tag| cx.effect_is(effect, *tag));
        let ended = cx.me().effects().filter(|it| it.progress().is_some() && !is_kept(it.spec().effect()));
        for handle in ended.map(|effect| effect.handle()).collect::<Vec<_>>() {
            cx.remove_effect(handle);
        }
    }

    fn announce<G: Game>(&self, cx: &mut Cx<G>, kill: Kill) {
        let Death { on_kill, on_assist, cue, lasting_cue, .. } = self.death;
        if let Some((killer, event)) = kill.killer.zip(on_kill) {
            cx.send(killer, event, kill.clone());
        }
        for (helper, event) in kill.assists.iter().filter_map(|helper| Some((*helper, on_assist?))) {
            cx.send(helper, event, kill.clone());
        }
        if let Some(cue) = lasting_cue {
            cx.hold_cue(cue);
        }
        if let Some(cue) = cue {
            cx.cue_on(kill.victim, cue, kill);
        }
    }
}

impl<G: Game, R: Fn(&mut Cx<G>) + Send + Sync + 'static> Ability<G> for Dying<R> {
    type Args = ();
    type State = Life;

    fn activate(&self, _: &mut Cx<G>, (): ()) -> Result<Step<Life>, Refusal> {
        Ok(self.live())
    }

    fn resume(&self, cx: &mut Cx<G>, life: Life, wake: Wake) -> Result<Step<Life>, Refusal> {
        if life == Life::Alive {
            return Ok(self.die(cx));
        }
        if wake == Wake::Time {
            // Code that asks no filter can have put some on the corpse.
            self.remove_timed_effects(cx);
        }
        cx.set_base(cx.id(), self.death.health, cx.evaluate(&self.death.full));
        cx.remove_tag(cx.id(), self.death.dead);
        if let Some(cue) = self.death.lasting_cue {
            cx.release_cue(cue);
        }
        if wake == Wake::Time {
            (self.respawn)(cx);
            cx.mark_teleport();
        }
        Ok(self.live())
    }

    fn end(&self, cx: &mut Cx<G>, last: Waited<Life>, ending: Ending) {
        // Nothing else would take the tag away. An actor that is despawned is drawn dead to the last.
        if last == Waited::With(Life::Dead) && ending != Ending::Despawned {
            cx.remove_tag(cx.id(), self.death.dead);
        }
    }
}
