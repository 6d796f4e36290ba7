//! A step that is an action: checking each parameter against its signature, and laying out its branches.

use serde_json::Value;

use super::layout::{Compiler, Forward, Part, Strand};
use super::signatures::FILTERS;
use crate::base::id::{AbilityId, EventId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::AimKind;
use crate::gameplay::filter::Filter;
use crate::gameplay::steps::{
    Absent, Address, Builtin, Cargo, DatumKind, Expr, Instruction, Invocation, LocalSlot, Operand, ParamDef, ParamKind,
    Signature,
};
use crate::gameplay::tag::TagRule;
use crate::gameplay::world::sheet::reader::{SheetNode, SheetTable};
use crate::gameplay::world::steps::Embedded;

impl Compiler<'_, '_> {
    pub(super) fn act(&mut self, action: usize, signature: &Signature, table: &SheetTable<'_>) {
        self.charges.extend(signature.charge);
        if signature.charge.is_some() && self.strand.part == Part::Sequel {
            self.reader
                .report::<()>(table.spot(), "is about the caster's ability, and these steps run on another actor");
        }
        let mut operands: Vec<_> =
            signature.params.iter().map(|it| self.operand(it, table).unwrap_or(Operand::Absent)).collect();
        if let Some(place) = signature.params.iter().position(|param| param.kind == ParamKind::Payload) {
            operands[place] = self.payload(&operands[0], table, signature.params[place].key).unwrap_or(Operand::Absent);
        }
        if signature.takes_time {
            self.note_wait(table.spot());
        }
        let locals = self.action_locals(signature, table);
        let invocation = Invocation {
            action,
            operands,
            locals: locals.clone(),
            takes_time: signature.takes_time,
            race: self.strand.race,
            next: 0,
        };
        let at = self.emit(Instruction::Act(invocation.into()));

        let after = self.assigned.clone();
        let mut past = Forward { jumps: vec![at], assigned: self.assigned.take() };
        for (place, param) in signature.params.iter().enumerate() {
            let Some(steps) = table.get(param.key) else { continue };
            self.assigned.clone_from(&after);
            let start = self.here();
            let operand = match &param.kind {
                ParamKind::Branch(known) => {
                    let known: Vec<_> = known
                        .iter()
                        .map(|it| (signature.locals[*it].0, locals[*it], signature.locals[*it].1))
                        .collect();
                    self.knowing(&known, |this| this.block(param.key, Some(steps)));
                    past.join(self.jump());
                    Operand::Branch(start)
                }
                ParamKind::Sequel { has_target } => Operand::Sequel(start, self.sequel(param.key, steps, *has_target)),
                _ => continue,
            };
            self.invocation(at).into_iter().for_each(|invocation| invocation.operands[place] = operand.clone());
        }
        self.assigned = None;
        self.land(past);
        self.scope(signature, table, at);
    }

    fn invocation(&mut self, at: Address) -> Option<&mut Invocation> {
        if let Instruction::Act(invocation) = &mut self.program.instructions[usize::from(at)] {
            Some(invocation)
        } else {
            None
        }
    }

    /// Those that the step names are set from here on.
    fn action_locals(&mut self, signature: &Signature, table: &SheetTable<'_>) -> Vec<LocalSlot> {
        let mut slots = Vec::new();
        for (place, (_, kind)) in signature.locals.iter().enumerate() {
            let output = signature.params.iter().find(|param| param.kind == ParamKind::Output(place));
            let spot = output.and_then(|param| table.get(param.key));
            let slot = match spot.and_then(|spot| Some((self.reader.text(spot)?, spot))) {
                Some((name, spot)) => self.declare_local(name, *kind, spot),
                None => self.new_slot(),
            };
            self.read(slot);
            slots.push(slot);
        }
        slots
    }

    /// Lays out steps that run on another actor. Returns the locals that it must be given.
    fn sequel(&mut self, key: &str, steps: &SheetNode<'_>, has_target: bool) -> Vec<LocalSlot> {
        let outer = std::mem::replace(&mut self.strand, Strand { part: Part::Sequel, ..Strand::default() });
        let given: Vec<_> = self.assigned.iter().flatten().map(|(_, (slot, _))| *slot).collect();
        let (reads, target) = (self.reads.len(), has_target.then(|| self.new_slot()));
        self.emit(Instruction::Enter(target));
        let known = Vec::from_iter(target.map(|slot| ("target", slot, DatumKind::Actor)));
        self.knowing(&known, |this| this.block(key, Some(steps)));
        self.land_stops();
        self.emit(Instruction::End);
        self.strand = outer;
        given.into_iter().filter(|slot| self.reads[reads..].contains(slot)).collect()
    }

    /// The steps for which the action at `at` holds something, if it has any.
    fn scope(&mut self, signature: &Signature, table: &SheetTable<'_>, at: Address) {
        let Some(invocation) = self.invocation(at).map(|invocation| invocation.clone()) else { return };
        let Some(&holder) = invocation.locals.first() else { return };
        let given = |is_it: fn(&ParamKind) -> bool| {
            signature.params.iter().find(|it| is_it(&it.kind) && table.get(it.key).is_some())
        };
        if given(|kind| *kind == ParamKind::Carries)
            .is_some_and(|param| table.get(param.key).is_some_and(|it| *it.value == true))
        {
            self.program.carried.push(holder);
            self.program.live_until[usize::from(holder.0)] = Address::MAX;
        }
        if let Some(ParamDef { key, kind: ParamKind::Scope(holding), .. }) =
            given(|kind| matches!(kind, ParamKind::Scope(_)))
        {
            let number = if let Operand::Value(Expr::Handle(_, number)) = invocation.operands[0] { number } else { 0 };
            self.scopes.push((holder, *holding, number));
            self.block(key, table.get(key));
            self.read(holder);
            self.emit(Instruction::LetGo(holder, *holding, number));
        }
    }

    /// A parameter as it was written, or as its default has it. There is none for one that needs more than its own value.
    pub(super) fn operand(&mut self, param: &ParamDef, table: &SheetTable<'_>) -> Option<Operand> {
        let has_target = self.local("target").is_some();
        let is_actor = param.kind == ParamKind::Formula(DatumKind::Actor);
        let default = match (table.get(param.key), param.absent) {
            (Some(spot), _) => return self.written_operand(&param.kind, spot, table),
            (None, Absent::Mistake | Absent::Nothing) => {
                let stray = table.get("matching").filter(|_| param.kind == ParamKind::Filter)?;
                return self.reader.report(stray, format_args!("needs {:?}, to say whom it is about", param.key));
            }
            (None, Absent::Means(ParamDef::LIVE_TARGET_OR_ME | "target")) if has_target && is_actor => {
                let check = self.may_have_lost_target().then_some(Builtin::IfTargetable);
                return Some(self.target(check, table));
            }
            (None, Absent::Means(ParamDef::FRIENDLY_TARGET)) if has_target => {
                return Some(self.target(Some(Builtin::UnlessEnemy), table));
            }
            (None, Absent::Means(ParamDef::TARGET_OR_ME)) if has_target => "target",
            (None, Absent::Means(ParamDef::TARGET_OR_ME | ParamDef::LIVE_TARGET_OR_ME | ParamDef::FRIENDLY_TARGET)) => {
                "me"
            }
            (None, Absent::Means(ParamDef::RANGE_OF_AIM)) => self.default_range(),
            (None, Absent::Means(default)) => default,
        };
        let kind = self.local(default).map(|(_, kind)| kind);
        let is_no_way = param.kind == ParamKind::Toward && kind == Some(DatumKind::Number);
        if ["aim", "target"].contains(&default) && (kind.is_none() || is_no_way) {
            return self
                .reader
                .report(table.spot(), format_args!("needs {:?}, since there is no `{default}` here", param.key));
        }
        self.written_operand(&param.kind, &table.spot().standing_for(&Value::from(default)), table)
    }

    fn target(&mut self, check: Option<Builtin>, table: &SheetTable<'_>) -> Operand {
        let target = self.value(&table.spot().standing_for(&Value::from("target")), DatumKind::Actor);
        Operand::Value(check.into_iter().fold(target, |target, check| Expr::builtin(check, [target])))
    }

    /// Whether the target may have died since it was chosen. Steps that look for the untargetable, as a resurrection
    /// does, do not lose it that way.
    fn may_have_lost_target(&self) -> bool {
        // A `repeat` that began after the target was chosen may wait further on, and then come back here.
        let is_in_loop = self.local("index").map(|local| local.0) > self.local("target").map(|local| local.0);
        let aim = self.reader.defs.terms(self.program.ability).and_then(|terms| terms.aim.as_ref());
        let seeks_untargetable = self.seeks_untargetable || aim.is_some_and(|aim| self.names_untargetable(&aim.filter));
        (self.strand.waits != self.strand.waits_before_target || is_in_loop) && !seeks_untargetable
    }

    fn names_untargetable(&self, filter: &Filter) -> bool {
        let defs = self.reader.defs;
        defs.tag_rules
            .iter()
            .any(|&(tag, rule)| rule == TagRule::Untargetable && defs.tags.any_is_a(&filter.named, &[tag]))
    }

    /// The range of a point or an actor says where the aim may be, and a bolt may have to go further than that.
    fn default_range(&self) -> &'static str {
        let aim = self.reader.defs.terms(self.program.ability).and_then(|terms| terms.aim.as_ref());
        match aim.map(|aim| aim.kind) {
            Some(AimKind::Direction) => "Range",
            Some(_) => "max(2 * Range, 30)",
            None => "30",
        }
    }

    fn written_operand(&mut self, kind: &ParamKind, spot: &SheetNode<'_>, table: &SheetTable<'_>) -> Option<Operand> {
        let value = match kind {
            ParamKind::Formula(kind) => self.value(spot, *kind),
            ParamKind::Switch | ParamKind::Carries => {
                Expr::Number(spot.value.as_bool().or_else(|| self.reader.expected(spot, "true or false"))?.into())
            }
            ParamKind::Toward => return self.toward(spot),
            ParamKind::Handle(kinds) => self.handle(spot, kinds)?,
            ParamKind::Reason => self.handle(spot, &[DefinitionKind::Reason])?,
            ParamKind::Filter => self.filter(spot, table)?,
            ParamKind::Blueprint => return self.blueprint(spot),
            ParamKind::Numbers(kind) => {
                let mut numbers = Vec::new();
                for (name, entry) in self.reader.entries(Some(spot)) {
                    let number = self.reader.find(*kind, name, &entry);
                    let value = self.value(&entry, DatumKind::Number);
                    numbers.extend(number.map(|number| (number, value)));
                }
                return Some(Operand::Numbers(*kind, numbers));
            }
            _ => return None,
        };
        Some(Operand::Value(value))
    }

    fn toward(&mut self, spot: &SheetNode<'_>) -> Option<Operand> {
        match self.typed(spot)? {
            (direction, DatumKind::Direction) => Some(Operand::Value(direction)),
            (there, DatumKind::Point | DatumKind::Actor) => {
                self.needs_places(spot, 0).then_some(Operand::Destination(there))
            }
            (_, kind) => {
                self.reader.report(spot, format_args!("must be a direction, a point or an actor, and is {kind}"))
            }
        }
    }

    fn handle(&mut self, spot: &SheetNode<'_>, kinds: &[DefinitionKind]) -> Option<Expr> {
        let (name, defs) = (self.reader.text(spot)?, self.reader.defs);
        let found: Vec<_> = kinds.iter().filter_map(|kind| Some((*kind, defs.find(*kind, name)?))).collect();
        let words = |joint| kinds.iter().map(|kind| kind.word()).collect::<Vec<_>>().join(joint);
        match found[..] {
            [(kind, number)] => Some(Expr::Handle(kind, number)),
            [] => {
                let hint = self
                    .reader
                    .hint_among(name, |_| kinds.iter().flat_map(|kind| defs.names(*kind)).map(str::to_owned).collect());
                self.reader.report(spot, format_args!("there is no {} {name:?}{hint}", words(" or ")))
            }
            _ => self.reader.report(spot, format_args!("names both the {} {name:?}; rename one", words(" and the "))),
        }
    }

    fn filter(&mut self, spot: &SheetNode<'_>, table: &SheetTable<'_>) -> Option<Expr> {
        let queries = self.reader.queries(table.list("matching"));
        let filter = match self.embedded(spot) {
            Some(Embedded::Filter(filter)) => filter,
            _ => Filter::of(self.reader.word(spot, FILTERS)?.iter().copied()),
        };
        let filter = queries.into_iter().fold(filter, Filter::matching);
        self.seeks_untargetable |= self.names_untargetable(&filter);
        self.needs_places(spot, 0).then_some(Expr::Filter(filter))
    }

    fn blueprint(&mut self, spot: &SheetNode<'_>) -> Option<Operand> {
        let (name, blueprints) = (self.reader.text(spot)?, self.surroundings.blueprints);
        if blueprints.find(name).is_none() {
            let hint = self.reader.mistakes.hint(name, blueprints.names());
            return self.reader.report(spot, format_args!("there is no actor {name:?} under `actors`{hint}"));
        }
        Some(Operand::Blueprint(name.to_owned()))
    }

    /// What goes with the cue, the event or the ability that `named` is.
    fn payload(&mut self, named: &Operand, table: &SheetTable<'_>, key: &str) -> Option<Operand> {
        let &Operand::Value(Expr::Handle(kind, number)) = named else { return None };
        let (defs, spot) = (self.reader.defs, table.get(key));
        let cargo = match kind {
            DefinitionKind::Event => defs.event_cargo(EventId::new(number)),
            DefinitionKind::Cue => Cargo::of(*defs.cue_types.get(usize::from(number))?),
            DefinitionKind::Ability => defs.arguments_cargo(
                defs.terms(AbilityId::<()>::new(number))?,
                self.surroundings.arguments[usize::from(number)],
            ),
            _ => return self.typed(spot?).map(|(value, _)| Operand::Value(value)),
        };
        let name = defs.name(kind, number);
        match (cargo, spot) {
            (Cargo::Nothing, None) => None,
            (Cargo::Nothing, Some(spot)) => self.reader.report(spot, format_args!("{kind} {name:?} carries nothing")),
            (Cargo::Opaque, _) => {
                self.reader.report(table.spot(), format_args!("{kind} {name:?} carries a type that only code can give"))
            }
            (Cargo::One(wanted), None) => {
                self.reader.report(table.spot(), format_args!("needs {key:?}, since {name:?} carries {wanted}"))
            }
            (Cargo::One(DatumKind::Direction), Some(spot)) => {
                let me = Expr::builtin(Builtin::Position, [Expr::builtin(Builtin::Me, [])]);
                self.toward(spot)?.into_direction(me).map(Operand::Value)
            }
            (Cargo::One(wanted), Some(spot)) => match self.typed(spot)? {
                // The type of a cue's payload does not say which of the two its vector is.
                (vector, DatumKind::Direction) if (kind, wanted) == (DefinitionKind::Cue, DatumKind::Point) => {
                    Some(vector)
                }
                typed => self.coerce(spot, 0, typed, wanted),
            }
            .map(Operand::Value),
        }
    }
}

impl Operand {
    pub(super) fn into_value(self) -> Option<Expr> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    /// The direction that it is, or that leads to it from the point `from`.
    pub(super) fn into_direction(self, from: Expr) -> Option<Expr> {
        match self {
            Self::Destination(there) => {
                Some(Expr::builtin(Builtin::Toward, [from, Expr::builtin(Builtin::Position, [there])]))
            }
            other => other.into_value(),
        }
    }
}
