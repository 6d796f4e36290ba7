//! Promise 19, over random types and random patches to them.

use std::collections::BTreeSet;

use precast::prelude::*;
use precast::{FileError, Migration, Rng, StoredType};
use proptest::prelude::{prop_assert, proptest};

use super::model::{Member, Model, Scalar, TYPE, Type, Value};
use super::{Holds, Plain, builder, load, play_to_the_end, record};
use crate::support::seeded;

const SCALARS: [Scalar; 8] =
    [Scalar::U8, Scalar::U32, Scalar::I32, Scalar::I64, Scalar::F32, Scalar::F64, Scalar::Text, Scalar::Tick];

struct Dice {
    rng: Rng,
    names_made: u32,
}

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        self.rng.below(count as u32) as usize
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// No name is a part of another.
    fn name(&mut self) -> &'static str {
        self.names_made += 1;
        format!("m{}x", self.names_made).leak()
    }

    fn member(&mut self, of: Type) -> Member {
        let name = self.name();
        Member { meaning: name, name, has_alias: false, has_default: false, of }
    }

    fn any_struct(&mut self, depth: u32) -> Type {
        let count = 1 + self.below(3);
        let fields = (0..count).map(|_| {
            let of = self.any_type(depth);
            self.member(of)
        });
        Type::Struct(fields.collect())
    }

    fn any_type(&mut self, depth: u32) -> Type {
        match self.below(if depth == 0 { 1 } else { 7 }) {
            0..3 => Type::Scalar(self.pick(&SCALARS)),
            3 => Type::Option(Box::new(self.any_type(depth - 1))),
            4 => Type::List(Box::new(self.any_type(depth - 1))),
            5 => self.any_struct(depth - 1),
            _ => {
                let contents = [(); 3].map(|()| self.any_struct(depth - 1));
                Type::Enum(contents.map(|of| self.member(of)).into())
            }
        }
    }

    fn any_value(&mut self, of: &Type) -> Value {
        match of {
            Type::Scalar(scalar) => Value::Number(self.pick(match scalar {
                Scalar::U8 | Scalar::Text | Scalar::Tick => &[0.0, 1.0, 100.0, 255.0],
                Scalar::U32 => &[2.0, 100.0, 300.0, 16_777_217.0, 4e9],
                Scalar::I32 => &[-1.0, 100.0, -300.0, 16_777_217.0],
                Scalar::I64 => &[-5e9, 3.0, 100.0],
                Scalar::F32 => &[-2.5, 0.5, 100.0, 1e9],
                Scalar::F64 => &[0.1, 100.0, -0.25, 1e15],
            })),
            Type::Option(item) | Type::List(item) => {
                let count = self.below(3).min(if matches!(of, Type::List(_)) { 2 } else { 1 });
                Value::Items((0..count).map(|_| self.any_value(item)).collect())
            }
            Type::Struct(fields) => Value::Fields(fields.iter().map(|field| self.any_value(&field.of)).collect()),
            Type::Enum(variants) => {
                let index = self.below(variants.len());
                Value::Variant(index, Box::new(self.any_value(&variants[index].of)))
            }
        }
    }
}

#[derive(Debug, Default)]
struct Patch {
    /// An error must have one of these. With none, the file must open.
    may_name: Vec<&'static str>,
    /// The member whose values are new, or are dropped.
    excused: Option<&'static str>,
    dropped: Option<String>,
}

/// Changes one struct or enum somewhere in `of`. `path` leads to `of`.
fn patch(of: &mut Type, path: &[&'static str], dice: &mut Dice) -> Option<Patch> {
    let is_struct = matches!(of, Type::Struct(_));
    let members = match of {
        Type::Scalar(_) => return None,
        Type::Option(item) | Type::List(item) => return patch(item, path, dice),
        Type::Struct(members) | Type::Enum(members) => members,
    };
    let at = dice.below(members.len());
    let name = members[at].name;
    let path = [path, &[name]].concat();
    if let Some(deeper) = (dice.below(2) == 0).then(|| patch(&mut members[at].of, &path, dice)).flatten() {
        return Some(deeper);
    }
    let may_name = |names: &[&'static str]| Patch { may_name: names.to_vec(), ..Patch::default() };
    Some(match dice.below(if is_struct { 8 } else { 4 }) {
        0 => {
            let of = dice.any_struct(0);
            let added = Member { has_default: dice.below(2) == 0, ..dice.member(of) };
            let may_name = Vec::from_iter((is_struct && !added.has_default).then_some(added.name));
            let excused = Some(added.name);
            members.insert(at, added);
            Patch { may_name, excused, dropped: None }
        }
        1 => {
            members.remove(at);
            match is_struct && dice.below(2) == 0 {
                true => Patch { may_name: Vec::new(), excused: Some(name), dropped: Some(path.join(".")) },
                false => may_name(&[name]),
            }
        }
        2 => {
            let renamed = &mut members[at];
            renamed.name = dice.name();
            renamed.has_alias = dice.below(2) == 0;
            renamed.has_default = dice.below(2) == 0;
            if renamed.has_alias { Patch::default() } else { may_name(&[name, renamed.name]) }
        }
        3 => {
            members.reverse();
            Patch::default()
        }
        4 | 5 => {
            let (old, new) = (members[at].of.clone(), dice.pick(&SCALARS));
            members[at].of = Type::Scalar(new);
            let is_wider = matches!(
                (old, new),
                (Type::Scalar(Scalar::U8 | Scalar::U32 | Scalar::I32), Scalar::I64 | Scalar::F64)
                    | (Type::Scalar(Scalar::F32), Scalar::F64)
            );
            if is_wider { Patch::default() } else { may_name(&[name]) }
        }
        6 => {
            members[at].of = Type::Option(Box::new(members[at].of.clone()));
            Patch::default()
        }
        _ => {
            let inner = members.remove(at);
            let nest = Member { has_default: dice.below(2) == 0, ..dice.member(Type::Struct(vec![inner])) };
            let names = [name, nest.name];
            members.push(nest);
            may_name(&names)
        }
    })
}

/// Lists what a value says: the way to each scalar and variant by the members' meanings, and what is there.
fn facts(of: &Type, value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match (of, value) {
        (Type::Scalar(unit @ (Scalar::Text | Scalar::Tick)), Value::Number(number)) => {
            found.insert(format!("{path} = {unit:?} {number}"));
        }
        (_, Value::Number(number)) => _ = found.insert(format!("{path} = {number}")),
        (Type::Option(of), Value::Items(items)) => items.iter().for_each(|item| facts(of, item, path, found)),
        (Type::List(of), Value::Items(items)) => {
            found.insert(format!("{path} has {}", items.len()));
            (0..).zip(items).for_each(|(index, item)| facts(of, item, &format!("{path}[{index}]"), found));
        }
        (Type::Struct(fields), Value::Fields(values)) => {
            for (field, value) in fields.iter().zip(values) {
                facts(&field.of, value, &format!("{path}.{}", field.meaning), found);
            }
        }
        (Type::Enum(variants), Value::Variant(index, content)) => {
            let path = format!("{path}.{}", variants[*index].meaning);
            facts(&variants[*index].of, content, &path, found);
            found.insert(path);
        }
        _ => unreachable!("a value is of its type"),
    }
}

type Modelled = Plain<Option<Model>, Option<Model>>;

#[derive(Clone, Copy, Debug)]
enum Place {
    SavedBody,
    SavedState,
    SavedData,
    RecordedBody,
    RecordedInput,
    RecordedData,
}

/// Stores `old` in `place`, calls `apply_patch`, and reads it again.
fn carry(old: Model, place: Place, dropped: Option<&str>, apply_patch: impl FnOnce()) -> Result<Model, FileError> {
    let build = |version| {
        let mut r = builder::<Modelled>(version);
        let (holds, handed_out) = Holds::<Model>::new();
        let hold = r.ability("Hold", AbilityDef::new(holds).keeps::<Model>());
        let take_input = |body: &mut Option<Model>, input: &Option<Model>| *body = input.clone().or(body.take());
        (r.build(Plain::stepping(take_input)).unwrap(), hold, handed_out)
    };
    let (rules, hold, _) = build(1);
    let mut save = Vec::new();
    let recording = record(&rules, 2, |server| {
        let body = matches!(place, Place::SavedBody | Place::RecordedBody).then(|| old.clone());
        let has_data = matches!(place, Place::SavedData | Place::RecordedData);
        let id = server.spawn(Spawn::new(body).grant(if has_data { Grant::new(hold).data(&old) } else { hold.into() }));
        match place {
            Place::SavedState => server.edit(id, |cx| cx.activate(hold, old)).unwrap(),
            Place::RecordedInput => server.drive(id, Some(old)),
            _ => {}
        }
        save = server.save().unwrap();
    });

    apply_patch();
    let (rules, hold, handed_out) = build(2);
    let stored = [StoredType::Body, StoredType::Input, StoredType::State("Hold"), StoredType::Data("Hold")];
    let drops = stored.into_iter().filter_map(|stored| Some((stored, dropped?)));
    let migration =
        drops.fold(Migration::default(), |migration, (stored, path)| migration.drop_field(stored, ..2, path));
    let held_by = |actor: ActorRef<'_, Option<Model>>| actor.body().clone().or(actor.grant(hold).unwrap().data());
    let held = if matches!(place, Place::SavedBody | Place::SavedState | Place::SavedData) {
        let mut server = load(&rules, &save, &migration)?;
        let id = server.actors().next().unwrap().id();
        let cancelled = server.edit(id, |cx| {
            cx.cancel(id, hold);
            Ok(())
        });
        cancelled.unwrap();
        handed_out.lock().unwrap().take().or_else(|| held_by(server.actor(id).unwrap()))
    } else {
        held_by(play_to_the_end(&rules, &recording, &migration)?.scene().next().unwrap().state())
    };
    Ok(held.expect("it is still there"))
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn after_any_patch_to_a_type_an_old_file_opens_with_the_right_values_or_names_the_field(seed: u64) {
        let mut dice = Dice { rng: Rng::seeded(seed), names_made: 0 };
        let Type::Struct(mut fields) = dice.any_struct(3) else { unreachable!() };
        // Data with no bytes would be no data.
        fields.extend([Scalar::U32, Scalar::F32].map(|scalar| dice.member(Type::Scalar(scalar))));
        let old_type = Type::Struct(fields);
        let old = dice.any_value(&old_type);
        let mut new_type = old_type.clone();
        let patch = patch(&mut new_type, &[], &mut dice).unwrap();
        let place = dice.pick(&[
            Place::SavedBody,
            Place::SavedState,
            Place::SavedData,
            Place::RecordedBody,
            Place::RecordedInput,
            Place::RecordedData,
        ]);

        TYPE.set(old_type.clone());
        match carry(Model(old.clone()), place, patch.dropped.as_deref(), || TYPE.set(new_type.clone())) {
            Ok(Model(new)) => {
                let [mut before, mut after] = [BTreeSet::new(), BTreeSet::new()];
                facts(&old_type, &old, "", &mut before);
                facts(&new_type, &new, "", &mut after);
                let is_excused = |fact: &&String| patch.excused.is_some_and(|name| fact.contains(name));
                let changed: Vec<_> = before.symmetric_difference(&after).filter(|fact| !is_excused(fact)).collect();
                prop_assert!(changed.is_empty(), "{place:?}, {patch:?}: {changed:?}");
            }
            Err(error) => {
                let error = error.to_string();
                let names_the_field = patch.may_name.iter().any(|name| error.contains(name));
                prop_assert!(names_the_field && error.contains("Model"), "{place:?}, {patch:?}: {error}");
            }
        }
    }
}
