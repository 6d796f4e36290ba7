//! Patches to an ability's state, and to its grants' data.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use precast::prelude::*;
use precast::{Angle, Data, Erased, Fault, FileError, Migration, Position, StoredType, Tick};
use serde::{Deserialize, Serialize};

use super::{Holds, assert_names, load};
use crate::support::{Arena, arena, at};

#[derive(Clone, Copy, PartialEq)]
enum Keeps {
    Said,
    Unsaid,
}

/// Rules whose ability "Hold" has the state `S`, and data `D`.
struct Patch<S> {
    rules: Rules<Arena>,
    hold: AbilityId<S>,
    handed_out: std::sync::Arc<std::sync::Mutex<Option<S>>>,
}

impl<S: Data + Send> Patch<S> {
    fn new<D: Data>(version: u32, keeps: Keeps) -> Self {
        Self::with(version, |def| if keeps == Keeps::Said { def.keeps::<D>() } else { def })
    }

    fn with(version: u32, finish: impl FnOnce(AbilityDef<Arena, S>) -> AbilityDef<Arena, S>) -> Self {
        let (mut r, a) = arena();
        r.version(version);
        let (holds, handed_out) = Holds::new();
        let hold = r.ability("Hold", finish(AbilityDef::new(holds).owns(a.stunned)));
        Self { rules: r.build(a).unwrap(), hold, handed_out }
    }

    fn save(&self, state: S, data: &impl Data) -> Vec<u8> {
        let mut server = Server::new(self.rules.clone(), ServerConfig::default());
        let id = server.spawn(at(0.0).grant(Grant::new(self.hold).data(data)));
        server.edit(id, |cx| cx.activate(self.hold, state)).unwrap();
        server.save().unwrap()
    }

    fn open<D: Data>(&self, save: &[u8], migration: &Migration) -> Result<(Option<S>, Option<D>), FileError> {
        let mut server = load(&self.rules, save, migration)?;
        let actor = server.actors().next().unwrap();
        let (id, data) = (actor.id(), actor.grant(self.hold).unwrap().data());
        assert_eq!(actor.has(self.rules.game().stunned), actor.activations().count() == 1);
        let cancelled = server.edit(id, |cx| {
            cx.cancel(id, self.hold);
            Ok(())
        });
        cancelled.unwrap();
        Ok((self.handed_out.lock().unwrap().take(), data))
    }
}

/// What becomes of `old` as a state, when the type is `New`. It must be the same as data.
fn patched<Old, New>(old: Old, migration: impl Fn(Migration, StoredType<'_>) -> Migration) -> Result<New, FileError>
where
    Old: Data + Send + Clone,
    New: Data + Send + PartialEq + Debug,
{
    let stored = [StoredType::State("Hold"), StoredType::Data("Hold")];
    let migration = stored.into_iter().fold(Migration::default(), migration);
    let [said, unsaid] = [Keeps::Said, Keeps::Unsaid].map(|keeps| {
        let save = Patch::new::<Old>(1, keeps).save(old.clone(), &old);
        let (state, data) = Patch::<New>::new::<New>(2, keeps).open::<New>(&save, &migration)?;
        assert_eq!(state, data);
        Ok(state.unwrap())
    });
    assert_eq!(said.as_ref().ok(), unsaid.as_ref().ok());
    said
}

fn retyped<Old: Data + Send + Clone, New: Data + Send + PartialEq + Debug>(old: Old) -> Result<New, FileError> {
    patched(old, |migration, _| migration)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Purse<T> {
    gold: T,
}

#[test]
fn a_variant_and_a_field_with_a_default_can_be_added_to_a_state_and_to_data() {
    #[derive(Clone, Serialize, Deserialize)]
    enum Old {
        Firing { shots: u8 },
        Done,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum New {
        Aiming,
        #[serde(alias = "Firing")]
        Shooting {
            #[serde(default)]
            heat: f32,
            #[serde(alias = "shots")]
            rounds: u8,
        },
        Done,
    }

    assert_eq!(retyped::<_, New>(Old::Done).unwrap(), New::Done);
    assert_eq!(retyped::<_, New>(Old::Firing { shots: 3 }).unwrap(), New::Shooting { heat: 0.0, rounds: 3 });
}

#[test]
fn a_number_is_converted_if_it_stays_the_same_number_and_is_otherwise_refused_by_name() {
    assert_eq!(retyped::<_, Purse<i32>>(Purse { gold: 100u32 }).unwrap().gold, 100);
    assert_eq!(retyped::<_, Purse<Option<f32>>>(Purse { gold: -100i64 }).unwrap().gold, Some(-100.0));
    assert_eq!(retyped::<_, Purse<u8>>(Purse { gold: 100.0f32 }).unwrap().gold, 100);
    let refused = ["the state of ability \"Hold\"", "Purse", "`gold`"];
    assert_names(retyped::<_, Purse<u8>>(Purse { gold: 256u32 }), &refused);
    assert_names(retyped::<_, Purse<u8>>(Purse { gold: 0.5f32 }), &refused);
    assert_names(retyped::<_, Purse<f32>>(Purse { gold: 16_777_217u32 }), &refused);
    assert_names(retyped::<_, Purse<f32>>(Purse { gold: 0.1f64 }), &refused);
}

#[test]
fn a_number_that_would_count_something_else_is_refused_by_name() {
    let far = Purse { gold: Position::<128>::new([1.0; 3]) };
    assert_names(retyped::<_, Purse<Position<256>>>(far), &["`gold`", "Position<128>", "Position<256>"]);
    assert_names(retyped::<_, Purse<u64>>(Purse { gold: Tick::new(3) }), &["`gold`", "Tick"]);
    assert_names(retyped::<_, Purse<ActorId>>(Purse { gold: 3u64 }), &["`gold`", "ActorId"]);
    assert_names(retyped::<_, Purse<[u8; 2]>>(Purse { gold: Angle::new(1.0) }), &["`gold`", "Angle"]);
    assert_names(retyped::<_, Purse<EffectId>>(Purse { gold: arena().1.stunned }), &["`gold`", "tag", "effect"]);
    assert_names(retyped::<_, Purse<[u8; 2]>>(Purse { gold: [1u8; 3] }), &["`gold`", "3 values"]);
    assert_names(retyped::<_, Purse<u8>>((1u8,)), &["Purse", "a list of 1"]);
}

#[test]
fn every_kind_of_serde_value_comes_back_as_it_was_saved() {
    let nested = vec![None, Some(None), Some(Some(None)), Some(Some(Some(())))];
    let numbers = (u128::MAX, i128::MIN, u64::MAX, i64::MIN, f64::MIN_POSITIVE, f32::INFINITY);
    let map = BTreeMap::from([((1u8, 'é'), "precast.Some".to_owned()), ((2, '\0'), String::new())]);
    let all = (nested, numbers, map, vec![(); 3], Duration::from_nanos(7), Ok::<_, u8>(Vec::<u8>::new()));
    assert_eq!(retyped(all.clone()).ok(), Some(all));
    assert_eq!(retyped(None::<u8>).ok(), Some(None::<u8>));
    assert!(retyped::<_, f32>(-0.0f32).unwrap().is_sign_negative());
}

#[test]
fn a_stored_field_that_nothing_reads_is_an_error_until_a_migration_drops_it() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Coin {
        worth: u8,
        weight: u8,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct LightCoin {
        worth: u8,
    }

    let old = Purse { gold: vec![Coin { worth: 5, weight: 1 }] };
    assert_names(retyped::<_, Purse<Vec<LightCoin>>>(old.clone()), &["`gold[0].weight`", "drop_field"]);
    let dropped = patched(old, |migration, stored| migration.drop_field(stored, ..2, "gold.weight"));
    assert_eq!(dropped.ok(), Some(Purse { gold: vec![LightCoin { worth: 5 }] }));
}

#[test]
fn a_map_whose_keys_a_patch_has_merged_is_refused_by_name() {
    #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    enum Gem {
        Red,
        Pink,
        Blue,
    }
    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    enum Fewer {
        #[serde(alias = "Pink")]
        Red,
        Blue,
    }

    let open = |gems| retyped::<_, Purse<BTreeMap<Fewer, u8>>>(Purse { gold: BTreeMap::from(gems) });
    assert_names(open([(Gem::Red, 3), (Gem::Pink, 4)]), &["`gold`", "keys", "version 1", "`Migration::convert`"]);
    assert_eq!(open([(Gem::Blue, 3), (Gem::Pink, 4)]).unwrap().gold, [(Fewer::Blue, 3), (Fewer::Red, 4)].into());
}

#[test]
fn a_list_that_becomes_a_set_is_refused_by_name_if_it_has_repeats() {
    let open = |coins: Vec<u8>| retyped::<_, Purse<BTreeSet<u8>>>(Purse { gold: coins });
    assert_names(open(vec![5, 1, 5]), &["`gold`", "items", "version 1", "`Migration::convert`"]);
    assert_eq!(open(vec![5, 1]).unwrap().gold, [1, 5].into());
}

#[test]
fn a_closure_turns_an_old_state_and_old_data_into_the_new() {
    let in_silver = |migration: Migration, stored: StoredType<'_>| {
        migration.convert(stored, ..2, |purse: Purse<u32>| format!("{} silver", purse.gold * 20))
    };
    assert_eq!(patched::<_, String>(Purse { gold: 5u32 }, in_silver).unwrap(), "100 silver");
}

#[test]
fn a_reset_touches_only_what_cannot_be_read() {
    let reset = Migration::default().reset("Hold");
    let today = Patch::<u8>::new::<u8>(1, Keeps::Said);
    let open = |save: Vec<u8>| today.open::<u8>(&save, &reset).unwrap();
    assert_eq!(open(today.save(1, &2u8)), (Some(1), Some(2)));
    assert_eq!(open(Patch::new::<u8>(1, Keeps::Said).save(true, &2u8)), (None, Some(2)));
    assert_eq!(open(Patch::new::<bool>(1, Keeps::Said).save(1u8, &true)), (Some(1), None));
}

#[test]
fn an_ability_brings_its_own_conversions_and_each_file_goes_through_those_added_since() {
    let first = Patch::<u8>::with(1, AbilityDef::keeps::<u8>);
    let revise = |def: AbilityDef<Arena, u8>| def.keeps::<u8>().state_was(|old: u8, _| old + 1);
    let second = Patch::with(1, revise);
    let third = Patch::with(1, |def| revise(def).state_was(|old: u8, _| old * 10).data_was(|_: u8, rate| rate.get()));
    let opened = [&first, &second, &third].map(|it| third.open(&it.save(1, &2u8), &Migration::default()).unwrap());
    assert_eq!(opened, [(Some(20), Some(60u8)), (Some(10), Some(60)), (Some(1), Some(2))]);
}

#[test]
fn data_of_no_stated_type_has_its_handles_and_ticks_converted_and_a_fault_names_what_cannot_be_read() {
    type Mark = (EffectId, Tick);

    let with_extras = |extras: &[&str], hz| {
        let (mut r, a) = crate::support::arena_at(hz);
        extras.iter().for_each(|name| _ = r.effect(name, EffectDef::instant()));
        let burn = r.effect("Burn", EffectDef::instant());
        let mark = AbilityDef::instant(move |cx, ()| {
            cx.set_data(&(burn, cx.tick() + 60));
            Ok(())
        });
        let count = AbilityDef::instant(|cx, ()| {
            assert_eq!(cx.data::<Purse<bool>>(), None);
            Ok(())
        });
        r.ability("Mark", mark);
        r.ability("Count", count);
        r.build(a).unwrap()
    };
    let old = with_extras(&[], 60);
    let [mark, count] = ["Mark", "Count"].map(|name| old.find::<AbilityId>(name).unwrap());
    let mut server = Server::new(old, ServerConfig::default());
    let id = server.spawn(at(0.0).grant(mark).grant(Grant::new(count).data(&Purse { gold: 3 })));
    server.edit(id, |cx| cx.activate(mark, ())).unwrap();

    let new = with_extras(&["Early"], 30);
    let mut other = Server::new(new.clone(), ServerConfig::default().first_tick(Tick::new(1000)));
    let id = other.spawn(new.load_actor(&server.save_actor(id).unwrap(), &Migration::default()).unwrap());
    let data = other.actor(id).unwrap().grant(new.find::<AbilityId<Erased>>("Mark").unwrap()).unwrap().data::<Mark>();
    assert_eq!(data, Some((new.find("Burn").unwrap(), Tick::new(1030))));

    other.edit(id, |cx| cx.activate(count, ())).unwrap();
    let Some(ServerEvent::Fault(fault @ Fault::BadData { .. })) = other.poll_event() else { panic!("no fault") };
    assert!(["\"Count\"", "Purse<bool>", "`gold`"].iter().all(|word| fault.to_string().contains(word)), "{fault}");
}

#[test]
fn data_is_converted_to_the_type_that_its_ability_keeps() {
    let patch = Patch::<()>::new::<u32>(1, Keeps::Said);
    let save = patch.save((), &30i32);
    assert_eq!(patch.open::<u32>(&save, &Migration::default()).unwrap().1, Some(30));
    assert_eq!(patch.open::<i64>(&save, &Migration::default()).unwrap().1, Some(30));
    assert_eq!(patch.open::<bool>(&save, &Migration::default()).unwrap().1, None);
}
