//! The steps that wait, and those that cut others short.

use serde_json::Value;

use super::layout::{Assigned, Compiler, Forward, Part, merge};
use super::signatures::{WAIT_WORDS, WaitWord};
use crate::base::id::{EventId, TagId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::steps::{Assignee, Builtin, Cargo, Cause, DatumKind, Expr, Instruction, LocalSlot, Race};
use crate::gameplay::world::sheet::grammar::WAIT;
use crate::gameplay::world::sheet::reader::{SheetNode, SheetReader, SheetTable};

/// A race whose steps are being read.
struct OpenRace {
    index: usize,
    /// For each arm, the places of its exits, and what is set when it wins.
    arms: Vec<(Vec<usize>, Assigned)>,
    /// The locals that its waits read.
    reads: Vec<LocalSlot>,
}

impl Compiler<'_, '_> {
    /// Notes that the activation may wait at the next instruction.
    pub(super) fn note_wait(&mut self, spot: &SheetNode<'_>) {
        if self.strand.part == Part::Handler {
            self.reader.report::<()>(spot, "takes time, which the steps under `on` cannot; `activate` another ability");
        }
        self.strand.waits += 1;
        self.strand.at_waits = merge(self.strand.at_waits.take(), self.assigned.clone());
    }

    pub(super) fn wait_forever(&mut self, spot: &SheetNode<'_>) {
        if self.assigned.is_some() {
            self.first(spot, &[]);
        }
    }

    /// The wait between two rounds.
    pub(super) fn pause(&mut self, seconds: &SheetNode<'_>) {
        if seconds.value.as_array().is_some_and(Vec::is_empty) {
            self.reader.expected::<()>(seconds, "a time");
        }
        self.first(seconds, &[(seconds.clone(), None)]);
    }

    pub(super) fn arms(&mut self, list: &SheetNode<'_>) {
        let mut arms = Vec::new();
        for item in list.items() {
            let table = self.reader.keyed(&item, &["wait", "do"]);
            arms.extend(self.reader.required(&table, "wait").map(|wait| (wait.clone(), table.get("do").cloned())));
        }
        self.first(list, &arms);
    }

    /// Waits for the first of `arms`, each of which is what to wait for and the steps that follow from that.
    pub(super) fn first(&mut self, spot: &SheetNode<'_>, arms: &[(SheetNode<'_>, Option<SheetNode<'_>>)]) {
        let (before, mistakes) = (self.assigned.clone(), self.reader.mistakes.count());
        let race = self.open_race(arms.iter().map(|arm| &arm.0));
        self.note_wait(spot);
        self.read_again(&race);
        self.emit(Instruction::Wait(Some(race.index)));
        self.assigned = None;
        self.strand.race = self.program.races[race.index].outer;
        let mut past = Forward::default();
        for (place, (_, steps)) in arms.iter().enumerate() {
            if place > 0 && self.assigned.is_some() {
                past.join(self.jump());
            }
            self.enter_arm(&race, place);
            self.block(&format!("first[{place}].do"), steps.as_ref());
        }
        self.land(past);
        // A wait that could not be read must not make the steps after it unreachable.
        if self.assigned.is_none() && self.reader.mistakes.count() > mistakes {
            self.assigned = before;
        }
    }

    pub(super) fn until(&mut self, waits: &SheetNode<'_>, table: &SheetTable<'_>) {
        let (before, scopes, waited) = (self.assigned.clone(), self.scopes.len(), self.strand.waits);
        let race = self.open_race([waits]);
        self.block("do", table.get("do"));
        if self.strand.waits == waited && table.get("do").is_some() {
            self.reader
                .report::<()>(waits, "has no wait among its steps to cut short; for a loop, put a `repeat` in them");
        }
        self.read_again(&race);
        self.strand.race = self.program.races[race.index].outer;
        let past = self.jump();
        self.enter_arm(&race, 0);
        self.assigned = self.assigned.take().or(before);
        self.let_go_since(scopes);
        self.block("then", table.get("then"));
        self.land(past);
    }

    /// Starts the timers of some arms, and makes theirs the innermost race.
    fn open_race<'s, 'v: 's>(&mut self, arms: impl IntoIterator<Item = &'s SheetNode<'v>>) -> OpenRace {
        let index = self.program.races.len();
        let mut race = OpenRace { index, arms: Vec::new(), reads: Vec::new() };
        let (mut exits, mut timers) = (Vec::new(), Vec::new());
        for arm in arms {
            let (before, first) = (self.assigned.clone(), exits.len());
            let mut after = None;
            // The first of several times would always be the same one, so they are a time for each level.
            let is_by_level = arm.value.as_array().is_some_and(|all| all.len() > 1 && all.iter().all(Value::is_number));
            let items = if is_by_level { vec![arm.clone()] } else { arm.items() };
            for item in items.iter().take(Self::MOST_INSTRUCTIONS) {
                let reads = self.reads.len();
                if let Some(cause) = self.cause(item, &mut timers) {
                    let is_timer = matches!(cause, Cause::Time(_));
                    race.reads.extend(if is_timer {
                        self.reads.last().map(std::slice::from_ref).unwrap_or_default()
                    } else {
                        &self.reads[reads..]
                    });
                    exits.push((cause, 0));
                    after = merge(after, self.assigned.clone());
                }
                self.assigned.clone_from(&before);
            }
            race.arms.push(((first..exits.len()).collect(), after));
        }
        if !timers.is_empty() {
            self.emit(Instruction::Set(timers));
        }
        self.program.races.push(Race { outer: self.strand.race.replace(index), exits });
        race
    }

    /// Keeps what a race reads for as far as here.
    fn read_again(&mut self, race: &OpenRace) {
        race.reads.iter().for_each(|slot| _ = self.read(*slot));
    }

    fn enter_arm(&mut self, race: &OpenRace, arm: usize) {
        let (here, (exits, assigned)) = (self.here(), &race.arms[arm]);
        exits.iter().for_each(|exit| self.program.races[race.index].exits[*exit].1 = here);
        self.assigned.clone_from(assigned);
    }

    /// There is none for `"forever"`.
    fn cause(&mut self, spot: &SheetNode<'_>, timers: &mut Vec<(Assignee, Expr)>) -> Option<Cause> {
        if let Some((_, word)) = WAIT_WORDS.iter().find(|(word, _)| SheetReader::is_word(spot, word)) {
            return self.spoken_cause(spot, *word);
        }
        if spot.value.is_object() && self.embedded(spot).is_none() {
            return self.named_cause(spot);
        }
        if spot.value.as_f64().is_some_and(|seconds| seconds < 0.0) {
            return self.reader.expected(spot, "a time that is not negative");
        }
        match self.typed_or(spot, &WAIT_WORDS.iter().map(|word| word.0).collect::<Vec<_>>())? {
            (condition, DatumKind::Condition) => Some(Cause::Condition(condition)),
            (seconds, DatumKind::Number) => {
                let slot = self.new_slot();
                timers.push((Assignee::Local(slot), Expr::builtin(Builtin::Later, [seconds])));
                self.read(slot);
                Some(Cause::Time(slot))
            }
            (_, kind) => {
                self.reader.report(spot, format_args!("must be a number of seconds or a condition, and is {kind}"))
            }
        }
    }

    fn spoken_cause(&mut self, spot: &SheetNode<'_>, word: WaitWord) -> Option<Cause> {
        match word {
            WaitWord::Forever => None,
            WaitWord::Teleport => Some(Cause::Teleport),
            _ if self.strand.part == Part::Sequel => {
                self.reader.report(spot, "is for the caster's button, and these steps run on another actor")
            }
            WaitWord::Press => Some(Cause::Press),
            WaitWord::Release => {
                self.read(LocalSlot::RELEASED);
                Some(Cause::Release)
            }
        }
    }

    fn named_cause(&mut self, spot: &SheetNode<'_>) -> Option<Cause> {
        let (key, name) = self.reader.table(spot, &WAIT).fields.pop_first()?;
        if key != "event" {
            let tag = TagId(self.reader.handle(&name, DefinitionKind::Tag)?);
            return Some(if key == "tag" { Cause::Tag(tag) } else { Cause::NoTag(tag) });
        }
        let event = EventId::new(self.reader.handle(&name, DefinitionKind::Event)?);
        let payload = match self.reader.defs.event_cargo(event) {
            cargo @ Cargo::One(kind) => Some((cargo, self.assign("payload", kind))),
            Cargo::Nothing | Cargo::Opaque => None,
        };
        Some(Cause::Event(event, payload))
    }
}
