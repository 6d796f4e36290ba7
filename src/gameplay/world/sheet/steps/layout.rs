//! A program as it is laid out: its addresses, its locals, and which of those are set at the present step.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::EMBEDDED;
use crate::base::codec::ValueType;
use crate::base::id::Registry;
use crate::gameplay::steps::{
    Address, Charge, DatumKind, Expr, HeldKind, HookDef, Instruction, LocalSlot, NamedLocal, Program, Signature,
};
use crate::gameplay::world::Spawn;
use crate::gameplay::world::sheet::reader::{SheetNode, SheetReader};
use crate::gameplay::world::steps::Embedded;

/// What steps may name and rely on, beside the definitions.
pub(in crate::gameplay::world::sheet) struct Surroundings<'a> {
    pub(in crate::gameplay::world::sheet) signatures: &'a [Signature],
    pub(in crate::gameplay::world::sheet) hooks: &'a [HookDef],
    pub(in crate::gameplay::world::sheet) blueprints: &'a Registry<Spawn<()>>,
    pub(in crate::gameplay::world::sheet) embedded: &'a [Embedded],
    /// The type of each ability's arguments.
    pub(in crate::gameplay::world::sheet) arguments: &'a [Option<ValueType>],
    pub(in crate::gameplay::world::sheet) locates: bool,
    pub(in crate::gameplay::world::sheet) has_facing: bool,
}

/// The locals that are set on every way to some point. There are none for a point that no way leads to.
pub(super) type Assigned = Option<BTreeMap<String, (LocalSlot, DatumKind)>>;

/// What is set where two ways meet.
pub(super) fn merge(a: Assigned, b: Assigned) -> Assigned {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.into_iter().filter(|(name, local)| b.get(name) == Some(local)).collect()),
        (a, b) => a.or(b),
    }
}

/// Whose steps are being read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Part {
    #[default]
    Main,
    /// Those for an end, an interruption or a hook.
    Handler,
    Sequel,
}

/// Jumps whose goal is still to come, and what is set at them.
#[derive(Default)]
pub(super) struct Forward {
    pub(super) jumps: Vec<Address>,
    pub(super) assigned: Assigned,
}

/// What a sequel has afresh, since it is an activation of its own.
#[derive(Default)]
pub(super) struct Strand {
    pub(super) part: Part,
    pub(super) race: Option<usize>,
    /// The `break`s of each loop around the present step, and how many scopes there were before it.
    pub(super) loops: Vec<(Forward, usize)>,
    pub(super) stops: Forward,
    pub(super) waits: usize,
    /// How many of them came ahead of the step that gave `target`.
    pub(super) waits_before_target: usize,
    /// What is set at every wait.
    pub(super) at_waits: Assigned,
}

pub(super) struct Compiler<'c, 'r> {
    pub(super) reader: &'c mut SheetReader<'r>,
    pub(super) surroundings: &'c Surroundings<'c>,
    pub(super) program: Program,
    pub(super) assigned: Assigned,
    pub(super) strand: Strand,
    /// The way to the present step, spelled alike however its sheet is.
    pub(super) path: Vec<String>,
    /// The step that the next instruction starts.
    pub(super) label: Option<String>,
    /// What each kept number starts at.
    pub(super) kept: BTreeMap<String, f32>,
    /// Every scope so far.
    pub(super) scopes: Vec<(LocalSlot, HeldKind, u16)>,
    pub(super) charges: BTreeSet<Charge>,
    /// Whether a filter so far has named a tag that makes an actor untargetable.
    pub(super) seeks_untargetable: bool,
    /// Every read of a local so far, in order.
    pub(super) reads: Vec<LocalSlot>,
    /// The locals that steps have named, whether or not they are set here.
    pub(super) named: BTreeMap<(String, DatumKind), LocalSlot>,
    /// For each local, where it is first set. There is none for one that the whole activation has.
    pub(super) births: Vec<Option<Address>>,
}

impl Compiler<'_, '_> {
    /// Real abilities have under a hundred. Reading stops here, so addresses and locals fit their types.
    pub(super) const MOST_INSTRUCTIONS: usize = 2000;

    pub(super) fn here(&self) -> Address {
        self.program.instructions.len() as Address
    }

    pub(super) fn is_full(&self) -> bool {
        self.program.instructions.len().max(self.births.len()) > Self::MOST_INSTRUCTIONS
    }

    pub(super) fn emit(&mut self, instruction: Instruction) -> Address {
        self.program.instructions.push(instruction);
        self.program.labels.push(self.label.take());
        self.here() - 1
    }

    /// A jump whose goal [`land`](Self::land) gives.
    pub(super) fn jump(&mut self) -> Forward {
        Forward { jumps: vec![self.emit(Instruction::Jump(0))], assigned: self.assigned.take() }
    }

    pub(super) fn jump_unless(&mut self, condition: Expr) -> Forward {
        Forward { jumps: vec![self.emit(Instruction::JumpUnless(condition, 0))], assigned: self.assigned.clone() }
    }

    /// Has `forward` lead to the next instruction.
    pub(super) fn land(&mut self, forward: Forward) {
        let here = self.here();
        for jump in forward.jumps {
            match &mut self.program.instructions[usize::from(jump)] {
                Instruction::Jump(goal) | Instruction::JumpUnless(_, goal) | Instruction::Pick { done: goal, .. } => {
                    *goal = here
                }
                Instruction::Gather(gathering) => gathering.empty = here,
                Instruction::Act(invocation) => invocation.next = here,
                _ => {}
            }
        }
        self.assigned = merge(self.assigned.take(), forward.assigned);
    }

    pub(super) fn new_slot(&mut self) -> LocalSlot {
        self.births.push(Some(self.here()));
        self.program.live_until.push(0);
        LocalSlot(self.births.len() as u16 - 1)
    }

    /// The slot of a local that steps name, which is now set.
    pub(super) fn assign(&mut self, name: &str, kind: DatumKind) -> LocalSlot {
        let known = self.local(name).filter(|local| local.1 == kind).map(|local| local.0);
        let slot =
            known.or_else(|| self.named.get(&(name.to_owned(), kind)).copied()).unwrap_or_else(|| self.new_slot());
        self.named.entry((name.to_owned(), kind)).or_insert(slot);
        self.bind(name, Some((slot, kind)));
        slot
    }

    pub(super) fn local(&self, name: &str) -> Option<(LocalSlot, DatumKind)> {
        self.assigned.as_ref()?.get(name).copied()
    }

    fn bind(&mut self, name: &str, local: Option<(LocalSlot, DatumKind)>) {
        match (&mut self.assigned, local) {
            (Some(assigned), Some(local)) => _ = assigned.insert(name.to_owned(), local),
            (Some(assigned), None) => _ = assigned.remove(name),
            (None, _) => {}
        }
    }

    /// Runs `read` with some locals that only its steps know. They hide any others of those names meanwhile.
    pub(super) fn knowing(&mut self, locals: &[(&str, LocalSlot, DatumKind)], read: impl FnOnce(&mut Self)) {
        let hidden: Vec<_> = locals.iter().map(|(name, ..)| self.local(name)).collect();
        locals.iter().for_each(|(name, slot, kind)| self.bind(name, Some((*slot, *kind))));
        let outer = self.strand.waits_before_target;
        if locals.iter().any(|(name, ..)| *name == "target") {
            self.strand.waits_before_target = self.strand.waits;
        }
        read(self);
        self.strand.waits_before_target = outer;
        locals.iter().zip(hidden).for_each(|((name, ..), local)| self.bind(name, local));
    }

    /// Notes that the next instruction reads `slot`.
    pub(super) fn read(&mut self, slot: LocalSlot) -> Expr {
        let until = self.here() + 1;
        self.reads.push(slot);
        self.program.live_until.get_mut(usize::from(slot.0)).into_iter().for_each(|live| *live = until.max(*live));
        Expr::Local(slot)
    }

    /// Every local that is set, for a closure, which may read any.
    pub(super) fn read_all(&mut self) -> Vec<NamedLocal> {
        let all = self.assigned.clone().into_iter().flatten();
        let all: Vec<_> = all.map(|(name, (slot, kind))| NamedLocal { name, slot, kind }).collect();
        all.iter().for_each(|local| _ = self.read(local.slot));
        all
    }

    /// Jumps back to `start`. What the loop reads of the locals from before it is then needed all through it.
    pub(super) fn close_loop(&mut self, start: Address) {
        let end = self.emit(Instruction::Jump(start)) + 1;
        for (live_until, birth) in self.program.live_until.iter_mut().zip(&self.births) {
            if *live_until > start && birth.is_none_or(|birth| birth < start) {
                *live_until = end.max(*live_until);
            }
        }
        self.assigned = None;
    }

    /// Lets go of what the scopes from the `first` on may still hold, for a jump out of them.
    pub(super) fn let_go_since(&mut self, first: usize) {
        for (slot, holding, number) in
            self.scopes.clone().split_off(first).into_iter().rev().filter(|_| !self.is_full()).collect::<Vec<_>>()
        {
            self.read(slot);
            self.emit(Instruction::LetGo(slot, holding, number));
        }
    }

    pub(super) fn embedded(&self, spot: &SheetNode<'_>) -> Option<Embedded> {
        self.surroundings.embedded.get(usize::try_from(spot.value.get(EMBEDDED)?.as_u64()?).ok()?).cloned()
    }
}

impl Forward {
    pub(super) fn join(&mut self, other: Self) {
        self.jumps.extend(other.jumps);
        self.assigned = merge(self.assigned.take(), other.assigned);
    }
}
