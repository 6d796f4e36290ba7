//! Registering definitions.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::ability::ErasedAbility;
use super::hooks::Hooks;
use super::lending::Lending;
use super::mistakes::Mistakes;
use super::places::PlacesBuilder;
use super::rules::{ExecutionFn, Inner, Stages};
use super::slot::probe_types;
use super::steps::{StepsCatalogue, WrittenSteps};
use super::validate;
use super::{AbilityDef, BuildError, Cx, Execution, Game, Named, Names, Rules, Sheet};
use crate::base::codec::{self, Data, ValueType};
use crate::base::id::{
    AbilityId, AmountId, AttributeId, Audience, CaptureId, CooldownId, CueId, EffectId, Erased, EventId, ExecutionId,
    LastingCueId, ReasonId, Registry, TagId, TunableId,
};
use crate::base::mark::DefinitionKind;
use crate::base::tick::TickRate;
use crate::gameplay::actor::{Definitions, EventDef, NameLists, Tuning};
use crate::gameplay::attribute::Attribute;
use crate::gameplay::effect::EffectDef;
use crate::gameplay::steps::{Cargo, Retired};
use crate::gameplay::tag::{TagDef, TagRule};
use crate::gameplay::team::TeamSight;

/// Collects definitions and hands out their handles. Mistakes are kept until [`build`](Self::build),
/// which reports them all.
pub struct RulesBuilder<G: Game> {
    pub(super) defs: Definitions,
    /// They and the steps in Rust wait for `build`.
    pub(super) sheets: Vec<Sheet>,
    pub(super) written: Vec<WrittenSteps>,
    /// What reads those, if there are any.
    pub(super) reading: Option<fn(&mut Self, &Inheritance<'_, G>)>,
    /// The names that the sheets define, each with what it carries.
    pub(super) offered: BTreeMap<(DefinitionKind, String), Cargo>,
    /// The types with which the code has asked for a sheet's abilities, each with the ability's number.
    pub(super) asked: Vec<(TypeId, u16)>,
    pub(super) catalogue: StepsCatalogue<G>,
    pub(super) abilities: Vec<Option<Arc<dyn ErasedAbility<G>>>>,
    executions: Vec<Arc<ExecutionFn<G>>>,
    pub(super) stages: Stages<G>,
    pub(super) places: PlacesBuilder<G>,
    extra: Vec<u8>,
    version: u32,
    pub(super) mistakes: Mistakes,
}

/// What rules that are built again take over from a match or a file.
pub(super) struct Inheritance<'a, G: Game> {
    /// These are numbered first, in this order.
    pub(super) names: Option<&'a NameLists>,
    pub(super) retired: &'a [Retired],
    /// Its numbers and its fingerprint replace those that the code and the sheets give.
    pub(super) tuning: Option<&'a Tuning>,
    /// It has the first of `names` under the same numbers, and supplies what the sheets lack.
    pub(super) fallback: Option<&'a Inner<G>>,
    pub(super) is_revised: bool,
}

impl<G: Game> Inheritance<'_, G> {
    pub(super) const NOTHING: Self =
        Self { names: None, retired: &[], tuning: None, fallback: None, is_revised: false };
}

pub(super) fn register<T>(
    registry: &mut Registry<T>,
    mistakes: &mut Mistakes,
    kind: &str,
    name: &str,
    value: T,
) -> u16 {
    if name.trim().is_empty() {
        mistakes.add(kind, name, "the name is empty");
    }
    if registry.find(name).is_some() {
        mistakes.add(kind, name, "is registered twice; keep the first handle, or choose another name");
        return Registry::<T>::LIMIT;
    }
    registry.add(name, value).unwrap_or_else(|| {
        mistakes.add(kind, name, "does not fit; there can be 65,535 of a kind");
        Registry::<T>::LIMIT
    })
}

/// Fills in a declared definition. Returns whether it was waiting for one.
fn define<T>(registry: &mut Registry<Option<T>>, mistakes: &mut Mistakes, kind: &str, number: u16, def: T) -> bool {
    match registry.get_mut(number.into()) {
        Some(slot @ None) => return slot.replace(def).is_none(),
        // Its declaration failed, and has been reported.
        None if number == Registry::<T>::LIMIT => {}
        _ => mistakes.add(kind, registry.name(number.into()), "is defined twice, or was never declared here"),
    }
    false
}

fn restrict(slot: Option<&mut Audience>, mistakes: &mut Mistakes, kind: &str, audience: Audience) {
    match slot {
        Some(slot) => *slot = audience,
        None => mistakes.add(kind, "(unknown)", "is given an audience, and is not from these rules"),
    }
}

impl<G: Game> Rules<G> {
    /// Starts a set of rules. Register the same things in the same order on every machine.
    pub fn builder(rate: TickRate) -> RulesBuilder<G> {
        RulesBuilder::new(rate)
    }
}

impl<G: Game> RulesBuilder<G> {
    /// The most levels in the name of a tag. Each level is a tag of its own, with a name of its own.
    pub(super) const TAG_DEPTH: usize = 32;

    pub(super) fn new(rate: TickRate) -> Self {
        let abilities = Vec::new();
        let executions = Vec::new();
        Self {
            defs: Definitions::new(rate),
            abilities,
            executions,
            sheets: Vec::new(),
            written: Vec::new(),
            reading: None,
            offered: BTreeMap::new(),
            asked: Vec::new(),
            catalogue: StepsCatalogue::default(),
            stages: Stages::default(),
            places: PlacesBuilder::new(),
            extra: Vec::new(),
            version: 1,
            mistakes: Mistakes::default(),
        }
    }

    /// The game's own version, which each save and recording carries. The default is 1.
    ///
    /// Raise it with each patch that needs a [`Migration`](crate::Migration) to convert a type or drop a field. A file
    /// of a later version is refused. It is no part of the fingerprint.
    pub fn version(&mut self, version: u32) {
        if version == 0 {
            self.mistakes.add("version", "0", "stands for the files of format 1; count from 1");
        }
        self.version = version;
    }

    /// The tag called `name`. Dots make a hierarchy, so `State.Stunned` also registers `State`. Asking
    /// again gives the same tag.
    pub fn tag(&mut self, name: &str) -> TagId {
        if name.split('.').any(|part| part.is_empty() || part.trim() != part) {
            self.mistakes.add(
                "tag",
                name,
                "has an empty part or a space beside a dot; write it like \"State.Stunned\"",
            );
            return TagId(0);
        }
        if let Some((end, _)) = name.match_indices('.').nth(Self::TAG_DEPTH - 1) {
            self.mistakes.add(
                "tag",
                &name[..end],
                format!("goes on deeper than the limit of {} levels", Self::TAG_DEPTH),
            );
            return TagId(0);
        }
        let mut parent = None;
        for end in name.match_indices('.').map(|dot| dot.0).chain([name.len()]) {
            let tags = &mut self.defs.tags;
            let name = &name[..end];
            let def = TagDef { parent, audience: Audience::Everyone, may_be_hidden: false };
            parent =
                Some(TagId(tags.find(name).unwrap_or_else(|| register(tags, &mut self.mistakes, "tag", name, def))));
        }
        parent.unwrap_or(TagId(0))
    }

    /// Registers an attribute.
    pub fn attribute(&mut self, name: &str, attribute: Attribute) -> AttributeId {
        let id = self.declare_attribute(name);
        self.define_attribute(id, attribute);
        id
    }

    /// A handle for an attribute that is defined later.
    pub fn declare_attribute(&mut self, name: &str) -> AttributeId {
        AttributeId(register(&mut self.defs.attributes, &mut self.mistakes, "attribute", name, None))
    }

    /// Defines a declared attribute.
    pub fn define_attribute(&mut self, id: AttributeId, attribute: Attribute) {
        define(&mut self.defs.attributes, &mut self.mistakes, "attribute", id.0, attribute);
    }

    /// Registers an effect.
    pub fn effect(&mut self, name: &str, effect: EffectDef) -> EffectId {
        let id = self.declare_effect(name);
        self.define_effect(id, effect);
        id
    }

    /// A handle for an effect that is defined later.
    pub fn declare_effect(&mut self, name: &str) -> EffectId {
        EffectId(register(&mut self.defs.effects, &mut self.mistakes, "effect", name, None))
    }

    /// Defines a declared effect.
    pub fn define_effect(&mut self, id: EffectId, effect: EffectDef) {
        define(&mut self.defs.effects, &mut self.mistakes, "effect", id.0, effect);
    }

    /// Registers an ability.
    pub fn ability<A: Data>(&mut self, name: &str, ability: AbilityDef<G, A>) -> AbilityId<A> {
        let id = self.declare_ability(name);
        self.define_ability(id, ability);
        id
    }

    /// A handle for an ability that is defined later, such as the first link of a combo that loops.
    pub fn declare_ability<A: Data>(&mut self, name: &str) -> AbilityId<A> {
        let number = self.declare_untyped_ability(name).number;
        self.defs.handle_types.insert((TypeId::of::<AbilityId<A>>(), number));
        AbilityId::new(number)
    }

    pub(super) fn declare_untyped_ability(&mut self, name: &str) -> AbilityId<Erased> {
        let number = register(&mut self.defs.abilities, &mut self.mistakes, "ability", name, None);
        self.abilities.resize_with(self.defs.abilities.len(), || None);
        AbilityId::new(number)
    }

    /// Defines a declared ability.
    pub fn define_ability<A: Data>(&mut self, id: AbilityId<A>, ability: AbilityDef<G, A>) {
        let name = self.defs.abilities.name(id.index()).to_owned();
        let AbilityDef { make_code, terms, .. } = ability;
        if define(&mut self.defs.abilities, &mut self.mistakes, "ability", id.number, terms) {
            self.name_aim(id.erase());
            self.abilities[id.index()] = Some(make_code(self, &name));
        }
    }

    /// Registers an event that only the simulation can send.
    pub fn event<P: Data>(&mut self, name: &str) -> EventId<P> {
        self.add_event(
            name,
            EventDef { players_may_send: false, is_direction: false, payload_type: ValueType::commanded::<P>() },
        )
    }

    /// Registers an event that a player may send to an actor that they control. They choose the payload.
    pub fn player_event<P: Data>(&mut self, name: &str) -> EventId<P> {
        self.add_event(
            name,
            EventDef { players_may_send: true, is_direction: false, payload_type: ValueType::commanded::<P>() },
        )
    }

    fn add_event<P: Data>(&mut self, name: &str, def: EventDef) -> EventId<P> {
        let number = register(&mut self.defs.events, &mut self.mistakes, "event", name, def);
        self.defs.handle_types.insert((TypeId::of::<EventId<P>>(), number));
        EventId::new(number)
    }

    /// Registers a one-shot cue.
    pub fn cue<P: Data>(&mut self, name: &str) -> CueId<P> {
        let number = register(&mut self.defs.cues, &mut self.mistakes, "cue", name, Audience::Everyone);
        self.defs.cue_types.resize(self.defs.cues.len(), ValueType::of::<P>());
        self.defs.handle_types.insert((TypeId::of::<CueId<P>>(), number));
        CueId::new(number)
    }

    /// Registers a cue that is shown for as long as an effect or an activation holds it.
    pub fn lasting_cue(&mut self, name: &str) -> LastingCueId {
        LastingCueId(register(&mut self.defs.lasting_cues, &mut self.mistakes, "lasting cue", name, Audience::Everyone))
    }

    /// Chooses who is told about `tag` and the tags below it. The default is everyone.
    pub fn tag_audience(&mut self, tag: TagId, audience: Audience) {
        restrict(self.defs.tags.get_mut(tag.index()).map(|def| &mut def.audience), &mut self.mistakes, "tag", audience);
    }

    /// Gives `tag`, and the tags below it, a meaning for the whole game. A tag may have several.
    pub fn tag_rule(&mut self, tag: TagId, rule: TagRule) {
        if tag.index() >= self.defs.tags.len() {
            self.mistakes.add("tag", "(unknown)", "is given a rule, and is not from these rules");
        } else if !self.defs.tag_rules.contains(&(tag, rule)) {
            self.defs.tag_rules.push((tag, rule));
        }
    }

    /// Has each team share what its members see, and be sent nothing else.
    pub fn team_sight(&mut self, sight: TeamSight) {
        self.defs.sight = Some(sight);
    }

    /// Chooses who is sent a one-shot cue. The default is everyone who can see its target.
    pub fn cue_audience<P>(&mut self, cue: CueId<P>, audience: Audience) {
        restrict(self.defs.cues.get_mut(cue.index()), &mut self.mistakes, "cue", audience);
    }

    /// Chooses who is shown a lasting cue. The default is everyone who can see its actor.
    pub fn lasting_cue_audience(&mut self, cue: LastingCueId, audience: Audience) {
        restrict(self.defs.lasting_cues.get_mut(cue.index()), &mut self.mistakes, "lasting cue", audience);
    }

    /// Registers an amount that the caller sets on a spec.
    pub fn amount(&mut self, name: &str) -> AmountId {
        AmountId(register(&mut self.defs.amounts, &mut self.mistakes, "amount", name, ()))
    }

    /// The handle by which an execution [evaluates](Execution::evaluate) what an effect
    /// [captures](EffectDef::capture_as) as `name`. Each effect gives it a magnitude of its own, so one execution can
    /// serve many. Asking again gives the same handle.
    pub fn capture(&mut self, name: &str) -> CaptureId {
        let captures = &mut self.defs.captures;
        CaptureId(captures.find(name).unwrap_or_else(|| register(captures, &mut self.mistakes, "capture", name, ())))
    }

    /// Registers a cooldown for abilities to share.
    pub fn cooldown(&mut self, name: &str) -> CooldownId {
        CooldownId(register(&mut self.defs.cooldowns, &mut self.mistakes, "cooldown", name, ()))
    }

    /// Registers one of the game's own reasons for a refusal. [`Rules::explain`] gives back `text`.
    /// Asking again gives the same reason.
    pub fn reason(&mut self, text: &str) -> ReasonId {
        let reasons = &mut self.defs.reasons;
        ReasonId(reasons.find(text).unwrap_or_else(|| register(reasons, &mut self.mistakes, "reason", text, ())))
    }

    /// Registers code for effects to run. In it, [`Cx::me`] is the target.
    pub fn execution(
        &mut self,
        name: &str,
        execution: impl Fn(&mut Cx<G>, &Execution) + Send + Sync + 'static,
    ) -> ExecutionId {
        let number = register(&mut self.defs.executions, &mut self.mistakes, "execution", name, ());
        if usize::from(number) == self.executions.len() {
            self.executions.push(Arc::new(execution));
        }
        ExecutionId(number)
    }

    /// The handle of what has been registered or [loaded](Self::load) as `name`, with the type that it was
    /// registered with. If there is none, [`build`](Self::build) reports that with the nearest name.
    ///
    /// A tunable may also be asked for before it is registered, such as one that a ready-made ability will bring.
    pub fn named<H: Named + 'static>(&mut self, name: &str) -> H {
        if TypeId::of::<H>() == TypeId::of::<TunableId>() {
            self.declare_tunable(name);
        }
        if let Some(handle) = self.find(name) {
            return handle;
        }
        let offered = self.offered.keys().filter(|(kind, _)| *kind == H::kind()).map(|(_, name)| name.as_str());
        super::names::find_or_report(&self.defs, &mut self.mistakes, name, &offered.collect::<Vec<_>>())
    }

    /// The same as [`named`](Self::named), for what need not be there. Abilities that share a definition register it if
    /// this finds none.
    pub fn find<H: Named + 'static>(&mut self, name: &str) -> Option<H> {
        self.declare_offered(H::kind(), name);
        let number = self.defs.find(H::kind(), name)?;
        // The type of a sheet's ability follows from its aim, which `build` reads.
        if H::kind() == DefinitionKind::Ability && self.offered.contains_key(&(H::kind(), name.to_owned())) {
            self.asked.extend(super::names::is_typed::<H>().then_some((TypeId::of::<H>(), number)));
            return Some(H::numbered(number));
        }
        let is_tunable = TypeId::of::<H>() == TypeId::of::<TunableId>();
        let is_only_asked_for = is_tunable && self.defs.tunables.value_of(TunableId(number)).is_none();
        super::names::typed(&self.defs, number).filter(|_| !is_only_asked_for)
    }

    /// The name that a handle was registered with.
    pub fn name(&self, handle: impl Named) -> &str {
        super::names::name_of(&self.defs, handle)
    }

    /// Adds the game's own data to the fingerprint, so that a client with other numbers or another
    /// level is turned away at the handshake.
    pub fn add_to_fingerprint(&mut self, data: &(impl Serialize + ?Sized)) {
        if let Err(error) = codec::encode(data, &mut self.extra) {
            self.mistakes.add("data", "fingerprint", format!("cannot be encoded: {error}"));
        }
    }

    /// Checks the definitions and freezes them. The game comes last, so that it can hold their handles.
    ///
    /// # Errors
    /// Every mistake in them, by name, and each of the game's types that cannot be sent or stored.
    pub fn build(self, game: G) -> Result<Rules<G>, BuildError> {
        let origin = Arc::new(self.copy());
        self.freeze(Arc::new(Hooks::new(Arc::new(game))), origin, &Inheritance::NOTHING)
    }

    pub(super) fn freeze(
        mut self,
        hooks: Arc<Hooks<G>>,
        origin: Arc<Self>,
        inheritance: &Inheritance<'_, G>,
    ) -> Result<Rules<G>, BuildError> {
        if let Some(read) = self.reading {
            read(&mut self, inheritance);
        }
        if let Some(tuning) = inheritance.tuning {
            self.defs.set_numbers(tuning);
        }
        self.defs.spread_incapacity();
        self.check_stages();
        self.check_aims();
        let Self {
            mut defs,
            sheets,
            catalogue,
            abilities,
            executions,
            stages,
            places,
            mut extra,
            version,
            mut mistakes,
            ..
        } = self;
        probe_types(&defs, &abilities, &mut mistakes);
        let placer = places.placer;
        let places = places.build(&hooks, &defs, &mut mistakes);
        let added = codec::hash(&extra);
        validate::finish(&mut defs, mistakes)?;
        codec::put(&(&defs, &catalogue.blueprints), &mut extra);
        let defs = Arc::new(defs);
        Ok(Rules(Arc::new(Inner {
            hooks,
            names: Names(Arc::clone(&defs)),
            defs,
            abilities: abilities.into(),
            executions: executions.into(),
            stages: Arc::new(stages),
            places,
            placer,
            idle_input: G::Input::default(),
            fingerprint: inheritance.tuning.map_or_else(|| codec::hash(&extra), |tuning| tuning.fingerprint),
            added,
            version,
            catalogue: Arc::new(catalogue),
            origin,
            sheets,
            is_revised: inheritance.is_revised,
            lending: Lending::default(),
        })))
    }

    pub(super) fn copy(&self) -> Self {
        Self {
            defs: self.defs.clone(),
            sheets: self.sheets.clone(),
            written: self.written.clone(),
            offered: self.offered.clone(),
            asked: self.asked.clone(),
            catalogue: self.catalogue.clone(),
            abilities: self.abilities.clone(),
            executions: self.executions.clone(),
            stages: self.stages.clone(),
            places: self.places.clone(),
            extra: self.extra.clone(),
            mistakes: self.mistakes.clone(),
            ..*self
        }
    }
}

impl<G: Game> fmt::Debug for RulesBuilder<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RulesBuilder").field("definitions", &self.defs).finish_non_exhaustive()
    }
}
