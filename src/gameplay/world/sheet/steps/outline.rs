//! A program in words, with names in place of handles and with no numbers. Its hash is the program's shape.

use super::layout::Surroundings;
use crate::gameplay::actor::Definitions;
use crate::gameplay::steps::{Assignee, Cause, Expr, Instruction, Operand, Program};

pub(super) fn outline(program: &mut Program, defs: &Definitions, surroundings: &Surroundings<'_>) -> String {
    let mut words = Vec::new();
    for instruction in &program.instructions {
        words.push(match instruction {
            Instruction::Set(values) => {
                format!("{:?}", Vec::<&Assignee>::from_iter(values.iter().map(|value| &value.0)))
            }
            Instruction::JumpUnless(_, goal) => format!("unless {goal}"),
            Instruction::Gather(it) => {
                let given = [&it.toward, &it.cone, &it.width, &it.nearest, &it.except].map(Option::is_some);
                format!("each {given:?} {} {:?} {}", it.through_walls, it.visited, it.empty)
            }
            Instruction::Act(it) => {
                let operands: Vec<_> = it.operands.iter().map(|operand| outline_operand(operand, defs)).collect();
                format!("{operands:?} {:?} {:?} {}", it.locals, it.race, it.next)
            }
            Instruction::LetGo(slot, ..) => format!("let go {slot:?}"),
            plain => format!("{plain:?}"),
        });
    }
    for (cause, exit) in program.races.iter().flat_map(|race| &race.exits) {
        words.push(match cause {
            Cause::Event(event, _) => format!("event {} {exit}", defs.events.name(event.index())),
            Cause::Tag(tag) => format!("tag {} {exit}", defs.tags.name(tag.index())),
            Cause::NoTag(tag) => format!("no tag {} {exit}", defs.tags.name(tag.index())),
            Cause::Condition(_) => format!("condition {exit}"),
            plain => format!("{plain:?} {exit}"),
        });
    }
    words.extend(program.hooks.iter().map(|(hook, start, _)| format!("{} {start}", surroundings.hooks[*hook].name)));
    program.visit(&mut |expr| words.push(outline_expr(expr, defs)));
    words.join("\n")
}

fn outline_operand(operand: &Operand, defs: &Definitions) -> String {
    match operand {
        Operand::Value(_) => "value".to_owned(),
        Operand::Destination(_) => "destination".to_owned(),
        Operand::Numbers(kind, entries) => {
            Vec::from_iter(entries.iter().map(|entry| defs.name(*kind, entry.0))).join(" ")
        }
        plain => format!("{plain:?}"),
    }
}

fn outline_expr(expr: &Expr, defs: &Definitions) -> String {
    match expr {
        Expr::Number(_) | Expr::Levels(_) => "number".to_owned(),
        Expr::Local(slot) => format!("{slot:?}"),
        Expr::Kept(name, _) => format!("kept {name}"),
        Expr::Arithmetic(function, _) => format!("{function:?}"),
        Expr::Builtin(builtin, _) => format!("{builtin:?}"),
        Expr::Handle(kind, number) => format!("{kind} {}", defs.name(*kind, *number)),
        Expr::Filter(filter) => {
            let queries = format!("{:?}", filter.queries).replace(|c: char| c.is_ascii_digit(), "");
            let tags: Vec<_> = filter.named.iter().map(|tag| defs.tags.name(tag.index())).collect();
            format!("{:?} {queries} {tags:?}", filter.relations)
        }
        Expr::Custom(..) | Expr::Code(_) => "code".to_owned(),
    }
}
