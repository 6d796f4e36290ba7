//! The program of a whole ability: its steps, and then those for its end, an interruption and each hook.

use std::collections::BTreeMap;

use super::layout::{Compiler, Part, Strand, Surroundings, merge};
use super::outline::outline;
use crate::base::id::{AbilityId, Erased};
use crate::gameplay::ability::Terms;
use crate::gameplay::steps::{Cargo, Charge, DatumKind, FirstPayment, Instruction, LocalSlot, Program};
use crate::gameplay::world::sheet::reader::{SheetNode, SheetReader, SheetTable};

/// `table` is the ability's. There is no program for one that has no terms, which has been reported.
pub(in crate::gameplay::world::sheet) fn compile(
    reader: &mut SheetReader<'_>,
    surroundings: &Surroundings<'_>,
    ability: AbilityId<Erased>,
    table: &SheetNode<'_>,
) -> Option<Program> {
    let terms = reader.defs.terms(ability)?;
    let arguments = arguments(reader, surroundings, ability, terms);
    let mut assigned = BTreeMap::new();
    if let Cargo::One(kind) = arguments {
        let names = if kind == DatumKind::Actor { &["aim", "target"][..] } else { &["aim"] };
        assigned.extend(names.iter().map(|name| ((*name).to_owned(), (LocalSlot::AIM, kind))));
    }
    let kept = reader.entries(table.peek("keeps").as_ref());
    let kept =
        kept.into_iter().map(|(name, spot)| (name.to_owned(), reader.number(&spot).unwrap_or_default())).collect();
    let mut compiler = Compiler {
        program: Program::new(ability, arguments, terms.is_passive()),
        reader,
        surroundings,
        assigned: Some(assigned),
        strand: Strand::default(),
        path: Vec::new(),
        label: None,
        kept,
        scopes: Vec::new(),
        charges: Default::default(),
        seeks_untargetable: false,
        reads: Vec::new(),
        named: BTreeMap::new(),
        births: vec![None; LocalSlot::RESERVED],
    };
    compiler.whole(table);
    let Compiler { mut program, reader, charges, .. } = compiler;
    program.first_payment = match (charges.contains(&Charge::Both), charges.contains(&Charge::Cooldown)) {
        (true, _) => FirstPayment::Nothing,
        (false, true) => FirstPayment::Cost,
        (false, false) => FirstPayment::Commit,
    };
    let outline = outline(&mut program, reader.defs, surroundings);
    program.seal(&outline);
    Some(program)
}

fn arguments(
    reader: &mut SheetReader<'_>,
    surroundings: &Surroundings<'_>,
    ability: AbilityId<Erased>,
    terms: &Terms,
) -> Cargo {
    let cargo = reader.defs.arguments_cargo(terms, surroundings.arguments[ability.index()]);
    if cargo == Cargo::Opaque && terms.trigger_event().is_none() {
        let problem = "has steps, so its arguments must be `()`, an `f32`, a `[f32; 3]` or an `ActorId`";
        reader.mistakes.add(reader.kind, reader.name, problem);
    }
    cargo
}

impl Compiler<'_, '_> {
    fn whole(&mut self, table: &SheetNode<'_>) {
        let keys: Vec<_> =
            ["end", "interrupt"].into_iter().chain(self.surroundings.hooks.iter().map(|it| it.name)).collect();
        let handlers = table.peek("on").map(|on| self.reader.keyed(&on, &keys));
        let handler = |name| handlers.as_ref().and_then(|handlers: &SheetTable<'_>| handlers.get(name));

        self.block("steps", table.peek("steps").as_ref());
        if self.program.is_passive {
            self.wait_forever(table);
        }
        let has_hooks = self.surroundings.hooks.iter().any(|hook| handler(hook.name).is_some());
        if let Some(on) =
            table.peek("on").filter(|_| self.strand.waits == 0 && (has_hooks || handler("interrupt").is_some()))
        {
            self.reader.report::<()>(
                &on,
                "would never run, since the ability ends at once; give it a wait, or make it passive",
            );
        }
        let finish = self.jump();
        self.strand.stops.join(finish);
        self.strand.part = Part::Handler;

        // They come after the steps, so the locals that they read are kept at every wait.
        let at_waits = self.strand.at_waits.clone().or(self.strand.stops.assigned.clone()).or(Some(BTreeMap::new()));
        for (number, hook) in self.surroundings.hooks.iter().enumerate() {
            let Some(steps) = handler(hook.name) else { continue };
            self.assigned.clone_from(&at_waits);
            let slots = [self.new_slot(), self.new_slot()];
            self.program.hooks.push((number, self.here(), slots));
            let locals = [("target", slots[0], DatumKind::Actor), ("amount", slots[1], DatumKind::Number)];
            self.knowing(&locals, |this| this.block(&format!("on.{}", hook.name), Some(steps)));
            self.emit(Instruction::Return);
        }
        self.program.interruption = handler("interrupt").or(handler("end")).map(|_| self.here());
        self.assigned = at_waits.clone();
        self.block("on.interrupt", handler("interrupt"));
        self.land_stops();
        self.assigned = merge(self.assigned.take(), at_waits);
        self.block("on.end", handler("end"));
        self.land_stops();
        self.emit(Instruction::End);

        self.check_unread_locals(table);
        if self.is_full() {
            let most = Self::MOST_INSTRUCTIONS;
            let problem =
                format!("has steps of more than {most} instructions; split it, and `activate` the other part");
            self.reader.report::<()>(table, problem);
        }
    }

    /// A `set` with a misspelled name makes a new local, which nothing reads.
    fn check_unread_locals(&mut self, table: &SheetNode<'_>) {
        let locals = self.named.keys().map(|(name, _)| name.as_str());
        let others: Vec<_> = locals.chain(self.kept.keys().map(String::as_str)).chain(["aim", "amount"]).collect();
        for ((name, _), _) in self.named.iter().filter(|(_, slot)| !self.reads.contains(slot)).take(8) {
            if let Some(meant) = others.iter().find(|other| strsim::osa_distance(name, other) == 1) {
                self.reader.report::<()>(table, format_args!("sets {name:?} and never reads it; is {meant:?} meant?"));
            }
        }
    }

    pub(super) fn land_stops(&mut self) {
        let stops = std::mem::take(&mut self.strand.stops);
        self.land(stops);
    }
}
