//! Lists of steps, and the steps that choose, repeat and set.

use serde_json::Value;

use super::layout::{Compiler, Forward, Part};
use super::signatures::CONTROL;
use crate::base::id::{AttributeId, Audience};
use crate::gameplay::attribute::Function;
use crate::gameplay::steps::{
    Absent, Assignee, Builtin, Closure, DatumKind, Expr, Gathering, Instruction, ParamKind, Signature,
};
use crate::gameplay::world::sheet::reader::{SheetNode, SheetReader, SheetTable, plain};
use crate::gameplay::world::steps::Embedded;

/// How many lists of steps may be inside one another.
const DEEPEST: usize = 12;

impl<'c> Compiler<'c, '_> {
    /// `key` is what the list is under.
    pub(super) fn block(&mut self, key: &str, list: Option<&SheetNode<'_>>) {
        let Some(list) = list else { return };
        if self.path.len() >= DEEPEST {
            self.reader.report::<()>(list, format_args!("is nested more than {DEEPEST} deep"));
            return;
        }
        for (place, step) in list.items().iter().enumerate() {
            if self.is_full() {
                return;
            }
            if self.assigned.is_none() {
                self.reader.report::<()>(step, "can never be reached, since the step before it never ends");
                return;
            }
            self.path.push(format!("{key}[{place}]"));
            self.step(step);
            self.path.pop();
        }
    }

    fn signatures(&self) -> impl Iterator<Item = (Option<usize>, &'c Signature)> + Clone + use<'c> {
        let actions = self.surroundings.signatures.iter().enumerate().map(|(index, it)| (Some(index), it));
        CONTROL.iter().map(|signature| (None, signature)).chain(actions)
    }

    /// The step that a table is, with its place among the actions. A parameter may have the name of another step.
    fn identify(&mut self, spot: &SheetNode<'_>) -> Option<(Option<usize>, &'c Signature)> {
        let keys: Vec<_> = spot.entries().into_keys().map(plain).collect();
        let named: Vec<_> = self.signatures().filter(|(_, it)| keys.iter().any(|key| key == it.name())).collect();
        let takes_the_others = |it: &Signature| named.iter().all(|(_, other)| it.keys().contains(&other.name()));
        if let Some(found) = named.iter().find(|(_, signature)| takes_the_others(signature)) {
            return Some(*found);
        }
        let names: Vec<_> = named.iter().map(|(_, signature)| signature.name()).collect();
        if !names.is_empty() {
            return self.reader.report(spot, format_args!("is several steps, {names:?}; give each a table of its own"));
        }
        // The misspelled name is most likely the key that no step has for a parameter.
        let is_parameter = |key: &str| self.signatures().any(|(_, it)| it.keys().contains(&plain(key).as_str()));
        let Some((key, entry)) = spot.entries().into_iter().min_by_key(|(key, _)| is_parameter(key)) else {
            return self.reader.expected(spot, "a step, such as { wait = 1 }");
        };
        let hint = self.reader.mistakes.hint(key, self.signatures().map(|(_, signature)| signature.name()));
        self.reader.report_key(&entry, format_args!("there is no step {key:?}{hint}"))
    }

    fn step(&mut self, spot: &SheetNode<'_>) {
        if let Some(name) = spot.value.as_str() {
            let table = Value::from_iter([(name, true)]);
            return self.step(&spot.standing_for(&table));
        }
        if let Some(Embedded::Run(code)) =
            spot.peek("run").filter(|_| spot.entries().len() == 1).and_then(|it| self.embedded(&it))
        {
            self.label = Some(format!("run at {}", self.path.join(".")));
            let locals = self.read_all();
            self.emit(Instruction::Run(Closure { code, locals }));
            return;
        }
        let Some((action, signature)) = self.identify(spot) else { return };
        self.label = Some(format!("{} at {}", signature.name(), self.path.join(".")));
        let table = self.reader.keyed(spot, &signature.keys());
        for param in signature.params.iter().filter(|param| param.absent == Absent::Mistake) {
            self.reader.required(&table, param.key);
        }
        let Some(main) = table.get(signature.name()) else { return };
        if signature.params[0].kind == ParamKind::Marker && *main.value != true {
            self.reader.expected::<()>(main, "true, since this step takes nothing");
        }
        match (action, signature.name()) {
            (Some(action), _) => self.act(action, signature, &table),
            (None, "wait") => self.first(spot, &[(main.clone(), None)]),
            (None, "first") => self.arms(main),
            (None, "until") => self.until(main, &table),
            (None, "repeat") => self.repeat(main, &table),
            (None, "if") => self.branch(main, &table),
            (None, "each") => self.each(signature, &table),
            (None, "set") => self.set(main),
            (None, "break") => self.leave_loop(spot),
            (None, _) => {
                let stop = self.jump();
                self.strand.stops.join(stop);
            }
        }
    }

    fn branch(&mut self, condition: &SheetNode<'_>, table: &SheetTable<'_>) {
        let condition = self.value(condition, DatumKind::Condition);
        let otherwise = self.jump_unless(condition);
        self.block("do", table.get("do"));
        self.or_else(otherwise, table);
    }

    fn or_else(&mut self, otherwise: Forward, table: &SheetTable<'_>) {
        let past = table.get("else").map(|_| self.jump());
        self.land(otherwise);
        self.block("else", table.get("else"));
        self.land(past.unwrap_or_default());
    }

    /// Returns the jumps of its `break`s.
    fn loop_body(&mut self, table: &SheetTable<'_>) -> Forward {
        self.strand.loops.push((Forward::default(), self.scopes.len()));
        self.block("do", table.get("do"));
        self.strand.loops.pop().map(|(breaks, _)| breaks).unwrap_or_default()
    }

    fn leave_loop(&mut self, spot: &SheetNode<'_>) {
        let Some(&(_, scopes)) = self.strand.loops.last() else {
            self.reader.report::<()>(spot, "is in no `repeat` or `each`; `stop` finishes the ability");
            return;
        };
        self.let_go_since(scopes);
        let jump = self.jump();
        self.strand.loops.last_mut().into_iter().for_each(|(breaks, _)| breaks.jumps.extend(&jump.jumps));
    }

    fn repeat(&mut self, rounds: &SheetNode<'_>, table: &SheetTable<'_>) {
        let index = self.new_slot();
        let mut initial = vec![(Assignee::Local(index), Expr::Number(0.0))];
        // The count is worked out once, so a talent or a roll does not change it on the way.
        let count = (!SheetReader::is_word(rounds, "forever")).then(|| self.value(rounds, DatumKind::Number));
        let count = count.map(|count| match count {
            Expr::Number(_) | Expr::Levels(_) => count,
            _ => {
                let slot = self.new_slot();
                initial.push((Assignee::Local(slot), count));
                Expr::Local(slot)
            }
        });
        self.emit(Instruction::Set(initial));

        let (start, before) = (self.here(), self.assigned.clone());
        let (waits, stops) = (self.strand.waits, self.strand.stops.jumps.len());
        let mut out = Forward::default();
        self.knowing(&[("index", index, DatumKind::Number)], |this| {
            out.join(this.unless_counted(index, count.as_ref()));
            if let Some(condition) = table.get("while") {
                let condition = this.value(condition, DatumKind::Condition);
                out.join(this.jump_unless(condition));
            }
            out.join(this.loop_body(table));
            if this.assigned.is_some() {
                let next = Expr::Arithmetic(Function::Add, vec![this.read(index), Expr::Number(1.0)]);
                this.emit(Instruction::Set(vec![(Assignee::Local(index), next)]));
                if let Some(pause) = table.get("every") {
                    out.join(this.unless_counted(index, count.as_ref()));
                    this.pause(pause);
                }
            }
        });
        self.close_loop(start);
        if out.jumps.is_empty() && (waits, stops) == (self.strand.waits, self.strand.stops.jumps.len()) {
            self.reader.report::<()>(rounds, "never waits, so it would never end; add `every`, or a `wait`");
        }
        // The loop may run no round, so what it sets does not count after it.
        let assigned = before.filter(|_| !out.jumps.is_empty());
        self.land(Forward { assigned, ..out });
    }

    /// Jumps once all the rounds have been run. A count is rounded down.
    fn unless_counted(&mut self, index: crate::gameplay::steps::LocalSlot, count: Option<&Expr>) -> Forward {
        let Some(count) = count else { return Forward::default() };
        if let Expr::Local(slot) = count {
            self.read(*slot);
        }
        let whole = Expr::Arithmetic(Function::Floor, vec![count.clone()]);
        let is_left = Expr::Arithmetic(Function::Less, vec![self.read(index), whole]);
        self.jump_unless(is_left)
    }

    fn each(&mut self, signature: &Signature, table: &SheetTable<'_>) {
        let param = |key| signature.params.iter().find(|param| param.key == key).unwrap_or(&signature.params[0]);
        let mut formula = |key| self.operand(param(key), table).and_then(|operand| operand.into_value());
        let [filter, radius, centre] = ["each", "within", "of"].map(|key| formula(key).unwrap_or(Expr::Number(0.0)));
        let [cone, width, nearest, except] = ["cone", "width", "nearest", "except"].map(formula);
        if let (Some(Expr::Number(angle)), Some(spot)) = (&cone, table.get("cone"))
            && *angle > std::f32::consts::PI + 1e-4
        {
            self.reader.report::<()>(spot, format_args!("is in radians; for degrees, write \"{angle}deg\""));
        }
        let toward = match (cone.is_some() || width.is_some(), table.get("toward")) {
            (true, _) => self.operand(param("toward"), table).and_then(|toward| toward.into_direction(centre.clone())),
            (false, Some(toward)) => self.reader.report(toward, "needs a `cone` or a `width`"),
            (false, None) => None,
        };
        let through_walls = self.reader.flag(table, "through_walls");
        let (list, target) = (self.new_slot(), self.new_slot());
        let visited = self.reader.flag(table, "once").then(|| self.new_slot());
        if let Some(visited) = visited {
            self.births[usize::from(visited.0)] = None;
            self.read(visited);
        }
        let gathering = Gathering {
            filter,
            centre,
            radius,
            toward,
            cone,
            width,
            nearest,
            except,
            through_walls,
            list,
            visited,
            empty: 0,
        };
        let before = self.assigned.clone();
        let nobody =
            Forward { jumps: vec![self.emit(Instruction::Gather(gathering.into()))], assigned: before.clone() };

        self.read(list);
        let start = self.emit(Instruction::Pick { list, into: target, visited, done: 0 });
        let mut out = Forward { jumps: vec![start], assigned: None };
        self.knowing(&[("target", target, DatumKind::Actor)], |this| out.jumps.extend(this.loop_body(table).jumps));
        // With someone to visit and no `break`, the steps have run at least once.
        let has_run = self.assigned.clone().filter(|_| out.jumps.len() == 1);
        self.close_loop(start);
        self.land(Forward { assigned: has_run.or(before), ..out });
        self.or_else(nobody, table);
    }

    fn set(&mut self, spot: &SheetNode<'_>) {
        let entries = self.reader.entries(Some(spot));
        let values: Vec<_> = entries.iter().map(|(name, entry)| self.assigned_value(name, entry)).collect();
        let mut assignments = Vec::new();
        for ((name, entry), (mut value, kind)) in entries.into_iter().zip(values) {
            self.check_secrets(&entry, &mut value);
            let assignee = match self.kept.contains_key(name) && self.may_keep(&entry, 0) {
                true => Assignee::Kept(name.to_owned()),
                false => Assignee::Local(self.declare_local(name, kind, &entry)),
            };
            assignments.push((assignee, value));
        }
        self.emit(Instruction::Set(assignments));
    }

    /// A local keeps the kind that it has.
    fn assigned_value(&mut self, name: &str, spot: &SheetNode<'_>) -> (Expr, DatumKind) {
        let kept = self.kept.contains_key(name).then_some(DatumKind::Number);
        match kept.or(self.local(name).map(|(_, kind)| kind)) {
            Some(kind) => (self.value(spot, kind), kind),
            None => self.typed(spot).unwrap_or((Expr::Number(0.0), DatumKind::Number)),
        }
    }

    pub(super) fn may_keep(&mut self, spot: &SheetNode<'_>, at: usize) -> bool {
        let problem = "a kept number is the caster's, and these steps run on another actor; `set` a local to it first";
        self.strand.part != Part::Sequel || self.reader.report_in(spot, at, problem).unwrap_or(false)
    }

    /// The caster's player is sent the locals, so they may hold nothing that is kept from that player.
    fn check_secrets(&mut self, spot: &SheetNode<'_>, value: &mut Expr) {
        let defs = self.reader.defs;
        let mut secret = None;
        value.visit(&mut |expr| {
            if let Expr::Builtin(Builtin::Attribute, parts) = expr
                && let [whose, Expr::Handle(_, number)] = &parts[..]
            {
                let is_own = matches!(whose, Expr::Builtin(Builtin::Me | Builtin::Source, _));
                let is_shown = defs.terms(self.program.ability).is_some_and(|terms| terms.is_public);
                let viewer = if is_own && !is_shown { Audience::Owner } else { Audience::Everyone };
                secret =
                    secret.or((!defs.attribute_audience(AttributeId(*number)).includes(viewer)).then_some(*number));
            }
        });
        if let Some(number) = secret.filter(|_| !defs.is_server_only(self.program.ability)) {
            let name = defs.attributes.name(number.into());
            let problem = "which the players who are sent this local may not know; read it where it is used";
            self.reader.report::<()>(spot, format_args!("would hold {name:?}, {problem}"));
        }
    }
}
