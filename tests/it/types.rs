//! Types that cannot be sent or stored.

use std::collections::HashMap;
use std::num::NonZeroU8;

use precast::{Data, Direction, EffectSpec, Fault};
use serde::{Deserialize, Serialize};

use crate::patches::{Holds, Plain, builder};
use crate::support::*;

/// What `build` says of an event that carries a `T`.
fn flaw<T: Data>() -> Option<String> {
    let (mut r, a) = arena();
    r.event::<T>("Carry");
    r.build(a).err().map(|error| error.to_string())
}

#[track_caller]
fn assert_flaw<T: Data>(words: &[&str]) {
    let flaw = flaw::<T>().expect("it was built");
    assert!(words.iter().all(|word| flaw.contains(word)), "{flaw}");
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Stats {
    level: u8,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Flat {
    #[serde(flatten)]
    stats: Stats,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Number(u8),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Rest { ticks: u8 },
}

#[derive(Serialize, Deserialize)]
enum Deep<T> {
    Early,
    Again(Box<Deep<T>>),
    Late { list: Vec<Option<(u8, T)>> },
}

#[test]
fn build_names_a_type_that_cannot_work_and_the_likely_attribute_however_deep_it_is() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "kind", content = "with")]
    enum Adjacent {
        Walk(u8),
        Rest { ticks: u8 },
    }
    #[derive(Serialize, Deserialize)]
    struct Sparse {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pet: Option<u8>,
    }
    #[derive(Serialize, Deserialize)]
    struct Lopsided {
        #[serde(default, skip_serializing)]
        _cache: u8,
    }

    assert_flaw::<Flat>(&["event \"Carry\"", "types::Flat", "`#[serde(flatten)]`"]);
    assert_flaw::<Untagged>(&["types::Untagged", "`#[serde(untagged)]`"]);
    assert_flaw::<Tagged>(&["types::Tagged", "`#[serde(tag)]`"]);
    assert_flaw::<Adjacent>(&["Adjacent", "`#[serde(tag)]`"]);
    assert_flaw::<Deep<Flat>>(&["`it::types::Flat` in it", "`#[serde(flatten)]`"]);
    assert_flaw::<Deep<Untagged>>(&["`it::types::Untagged` in it", "`#[serde(untagged)]`"]);
    assert_flaw::<Deep<Sparse>>(&["`pet`", "skip_serializing_if"]);
    assert_flaw::<Lopsided>(&["Lopsided", "`skip_serializing`"]);
}

#[test]
#[expect(unreachable_patterns)]
fn build_refuses_a_type_that_would_not_load_its_own_saves() {
    #[derive(Serialize, Deserialize)]
    struct Wallet {
        #[serde(alias = "gold")]
        coins: u32,
        gold: u32,
    }
    #[derive(Serialize, Deserialize)]
    enum Phase {
        #[serde(alias = "Firing")]
        Shooting,
        Firing,
    }
    #[derive(Serialize, Deserialize)]
    struct OneWay {
        #[serde(rename(serialize = "a", deserialize = "b"))]
        level: u8,
    }

    assert_flaw::<Deep<Wallet>>(&["`coins`", "`alias`"]);
    assert_flaw::<Phase>(&["Phase", "another value", "`alias`"]);
    assert_flaw::<OneWay>(&["OneWay", "`rename`"]);
}

#[test]
fn build_probes_the_body_the_input_and_each_state_argument_data_and_cue() {
    let mut r = builder::<Plain<Flat, Flat>>(1);
    r.ability("Hold", AbilityDef::new(Holds::<Tagged>::new().0).keeps::<Untagged>());
    r.cue::<Flat>("Show");
    let error = r.build(Plain::still()).unwrap_err();
    let subjects = error.mistakes().iter().map(|it| it.to_string().split(" cannot be sent").next().unwrap().to_owned());
    assert_eq!(
        subjects.collect::<Vec<_>>(),
        [
            "body \"it::types::Flat\":",
            "input \"it::types::Flat\":",
            "ability \"Hold\": its state, `it::types::Tagged`,",
            "ability \"Hold\": its data, `it::types::Untagged`,",
            "ability \"Hold\": its arguments, `it::types::Tagged`,",
            "cue \"Show\": its payload, `it::types::Flat`,",
        ]
    );
}

#[test]
fn types_that_recurse_check_their_values_skip_a_field_or_panic_on_a_sample_are_built() {
    #[derive(Serialize, Deserialize)]
    struct Chain(Option<Box<Chain>>);
    #[derive(Serialize, Deserialize)]
    enum Tree {
        Fork(Box<Tree>, Box<Tree>),
        Leaf,
    }
    #[derive(Serialize, Deserialize)]
    struct Cached {
        #[serde(skip)]
        _cache: u8,
        #[serde(alias = "older", alias = "oldest")]
        level: u8,
    }
    #[derive(Serialize, Deserialize)]
    #[serde(from = "u8")]
    struct Rank(u8);
    impl From<u8> for Rank {
        fn from(rank: u8) -> Self {
            assert!(rank > 1, "no rank is so low");
            Self(rank)
        }
    }

    assert_eq!([flaw::<Chain>(), flaw::<Tree>(), flaw::<Deep<Cached>>(), flaw::<Rank>()], [None, None, None, None]);
    assert_eq!(flaw::<(NonZeroU8, HashMap<String, Direction>, EffectSpec, Spawn<()>, Duration)>(), None);
}

#[test]
fn a_field_that_is_skipped_only_for_some_values_is_a_fault_when_one_is_encoded() {
    #[derive(Serialize, Deserialize)]
    struct Lucky {
        #[serde(default, skip_serializing_if = "is_seven")]
        roll: u8,
        next: u8,
    }
    fn is_seven(roll: &u8) -> bool {
        *roll == 7
    }

    let (mut r, a) = arena();
    let rolled = r.cue::<Vec<Lucky>>("Rolled");
    let mut server = Server::new(r.build(a).unwrap(), ServerConfig::default());
    let id = server.spawn(at(0.0));
    let edited = server.edit(id, |cx| {
        cx.cue_on(id, rolled, vec![Lucky { roll: 7, next: 1 }]);
        Ok(())
    });
    edited.unwrap();
    let Some(ServerEvent::Fault(fault @ Fault::BadData { .. })) = server.poll_event() else { panic!("no fault") };
    assert!(fault.to_string().contains("`roll`") && fault.to_string().contains("skip_serializing_if"), "{fault}");
}
