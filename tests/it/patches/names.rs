//! Definitions whose names are used again, and grant data that was stored with no names.

use std::collections::{BTreeMap, BTreeSet};

use precast::prelude::*;
use precast::{Data, DefinitionKind, Erased, FileError, Migration, StoredType};
use serde::{Deserialize, Serialize};

use super::{Plain, assert_names, builder, load};

/// Rules with these attributes, which all start at zero.
fn with_attributes<B: Data + Clone + Default + Send + Sync>(version: u32, names: &[&str]) -> Rules<Plain<B>> {
    let mut r = builder(version);
    for name in names {
        r.attribute(name, Attribute::new(0.0));
    }
    r.build(Plain::still()).unwrap()
}

fn save_of(version: u32, values: &[(&str, f32)]) -> Vec<u8> {
    let rules = with_attributes::<()>(version, &Vec::from_iter(values.iter().map(|(name, _)| *name)));
    let spawn =
        values.iter().fold(Spawn::default(), |it, (name, value)| it.attribute(rules.find(name).unwrap(), *value));
    let mut server = Server::new(rules, ServerConfig::default());
    server.spawn(spawn);
    server.save().unwrap()
}

/// What version 3 makes of a save's mana and energy.
fn mana_and_energy(save: &[u8], migration: &Migration) -> Result<[f32; 2], FileError> {
    let rules = with_attributes::<()>(3, &["Mana", "Energy"]);
    let server = load(&rules, save, migration)?;
    let actor = server.actors().next().unwrap();
    Ok(["Mana", "Energy"].map(|name| actor.get(rules.find(name).unwrap())))
}

#[test]
fn a_renamed_definitions_old_name_can_be_used_again_and_is_an_error_until_the_migration_says_since_when() {
    let (first, third) = (save_of(1, &[("Mana", 40.0)]), save_of(3, &[("Energy", 5.0), ("Mana", 6.0)]));
    let renamed = Migration::default().rename(DefinitionKind::Attribute, "Mana", "Energy");
    assert_names(mana_and_energy(&first, &renamed), &["attribute \"Mana\"", "`Migration::reuse`"]);
    assert_eq!(mana_and_energy(&third, &renamed).unwrap(), [6.0, 5.0]);

    let reused = renamed.clone().reuse(DefinitionKind::Attribute, ..3, "Mana");
    assert_eq!([&first, &third].map(|save| mana_and_energy(save, &reused).unwrap()), [[0.0, 40.0], [6.0, 5.0]]);
    let too_late = renamed.reuse(DefinitionKind::Attribute, ..4, "Mana");
    assert!(matches!(mana_and_energy(&third, &too_late), Err(FileError::VersionNotRaised { .. })));
}

#[test]
fn two_names_can_be_swapped_and_a_discarded_one_used_again() {
    let save = save_of(2, &[("Mana", 1.0), ("Energy", 2.0)]);
    let kind = DefinitionKind::Attribute;
    let mana_reused = Migration::default().reuse(kind, ..3, "Mana");
    assert_eq!(mana_and_energy(&save, &mana_reused.clone().discard(kind, "Mana")).unwrap(), [0.0, 2.0]);
    let swapped = mana_reused.reuse(kind, ..3, "Energy").rename(kind, "Mana", "Energy").rename(kind, "Energy", "Mana");
    assert_eq!(mana_and_energy(&save, &swapped).unwrap(), [2.0, 1.0]);
}

#[test]
fn a_map_by_handle_opens_when_its_keys_are_discarded_and_not_when_they_are_merged() {
    type Points = BTreeMap<AttributeId, u8>;

    let old = with_attributes::<Points>(1, &["Might", "Wit", "Grace"]);
    let points = ["Might", "Wit", "Grace"].map(|name| (old.find(name).unwrap(), 3));
    let mut server = Server::new(old, ServerConfig::default());
    server.spawn(Spawn::new(points.into()));
    let save = server.save().unwrap();

    let (new, kind) = (with_attributes::<Points>(1, &["Grace"]), DefinitionKind::Attribute);
    let no_wit = Migration::default().discard(kind, "Wit");
    assert_names(load(&new, &save, &no_wit.clone().rename(kind, "Might", "Grace")), &["a body", "keys"]);
    let loaded = load(&new, &save, &no_wit.discard(kind, "Might")).unwrap();
    assert_eq!(loaded.actors().next().unwrap().body()[&new.find("Grace").unwrap()], 3);
}

#[test]
fn a_set_of_handles_opens_when_two_of_them_are_merged() {
    type Trained = BTreeSet<AttributeId>;

    let old = with_attributes::<Trained>(1, &["Might", "Grace"]);
    let trained = ["Might", "Grace"].map(|name| old.find(name).unwrap());
    let mut server = Server::new(old, ServerConfig::default());
    server.spawn(Spawn::new(trained.into()));

    let new = with_attributes::<Trained>(1, &["Grace"]);
    let merged = Migration::default().rename(DefinitionKind::Attribute, "Might", "Grace");
    let loaded = load(&new, &server.save().unwrap(), &merged).unwrap();
    assert_eq!(*loaded.actors().next().unwrap().body(), [new.find("Grace").unwrap()].into());
}

/// c56a1b9 saved an actor with the abilities "Bag" and "Mark", neither with `keeps`, and the effects "Haste" and "Slow",
/// neither applied. The data of "Bag" is a `Bag { arrows: 1, bolts: 2 }`, and that of "Mark" is the handle of "Haste".
const UNSTATED: &[u8] = include_bytes!("../../fixtures/c56a1b9/unstated-data");

#[derive(Serialize, Deserialize)]
struct Bag {
    arrows: u32,
    bolts: u32,
}

type Def = AbilityDef<Plain<()>>;

fn with_bag(version: u32, effects: [&str; 2], finish_mark: fn(Def) -> Def) -> Rules<Plain<()>> {
    let mut r = builder(version);
    for name in effects {
        r.effect(name, EffectDef::infinite());
    }
    r.ability("Bag", Def::instant(|_, ()| Ok(())));
    r.ability("Mark", finish_mark(Def::instant(|_, ()| Ok(()))));
    r.build(Plain::still()).unwrap()
}

fn data_of<D: Data>(rules: &Rules<Plain<()>>, save: &[u8], migration: &Migration, name: &str) -> Result<D, FileError> {
    let server = load(rules, save, migration)?;
    let ability = rules.find::<AbilityId<Erased>>(name).unwrap();
    Ok(server.actors().next().unwrap().grant(ability).unwrap().data().unwrap())
}

#[test]
fn data_that_format_one_stored_with_no_type_is_still_of_version_zero_after_it_is_saved_again() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Reordered {
        bolts: u32,
        arrows: u32,
    }

    let [first, second] = [1, 2].map(|version| with_bag(version, ["Haste", "Slow"], |def| def));
    let migration =
        Migration::default().convert(StoredType::Data("Bag"), ..1, |old: Bag| Bag { bolts: old.bolts * 10, ..old });
    let of_first = load(&first, UNSTATED, &Migration::default()).unwrap().save().unwrap();
    let of_second = load(&second, &of_first, &migration).unwrap().save().unwrap();
    for save in [UNSTATED, &of_first, &of_second] {
        assert_eq!(data_of(&second, save, &migration, "Bag").ok(), Some(Reordered { bolts: 20, arrows: 1 }));
    }
}

#[test]
fn a_handle_that_format_one_stored_with_no_name_is_an_error_until_a_conversion_says_which_it_was() {
    let moved = with_bag(1, ["Slow", "Haste"], Def::keeps::<EffectId>);
    assert_names(load(&moved, UNSTATED, &Migration::default()), &["ability \"Mark\"", "effect", "`u16`"]);
    let then: [EffectId; 2] = ["Haste", "Slow"].map(|name| moved.find(name).unwrap());
    let by_place =
        Migration::default().convert(StoredType::Data("Mark"), ..1, move |place: u16| then[usize::from(place)]);
    assert_eq!(data_of(&moved, UNSTATED, &by_place, "Mark").ok(), Some(then[0]));
}
