//! The layout of format 1, frozen: bincode, with no names.
//!
//! These types never change. Each is decoded, and then described by the names that it has here, so today's types read it
//! as they would any other old file. The game's own values stay bytes until their types are known.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::packing::SaveItem;
use super::{FileContext, FileError, Format, StoredActor};
use crate::base::codec::{self, Data, Payload, Value};
use crate::base::id::{AbilityId, ActorId, AmountId, AttributeId, CooldownId, EffectId, EventId, LastingCueId, TagId};
use crate::base::mark::DefinitionKind;
use crate::base::tick::{Moment, Tick};

/// Declares types that are only ever decoded and described.
macro_rules! frozen {
    ($($item:item)*) => {$(#[derive(serde::Serialize, serde::Deserialize)] $item)*};
}
pub(crate) use frozen;

frozen! {
    struct SaveContext {
        fingerprint: u64,
        ticks_per_second: u32,
        tick: Tick,
        names: BTreeMap<(DefinitionKind, u16), String>,
    }
    struct SavedActor { body: Vec<u8>, rest: Vec<u8>, is_gone: bool }
    struct SavedMatch { actors: Vec<SavedActor>, bots: Vec<(ActorId, Vec<u8>)>, ledger: Ledger }
    struct Ledger {
        seed: u64,
        actors_made: u64,
        keys_made: u64,
        seats: Vec<Seat>,
        joins: u64,
        playing: Vec<u64>,
        reloads: Vec<(Tick, Tuning)>,
        other_fingerprints: Vec<u64>,
    }
    struct Seat { player: u64, secret: [u8; 16] }
    pub(crate) struct Tuning {
        fingerprint: u64,
        attributes: Vec<Vec<Vec<f32>>>,
        effects: Vec<Vec<Vec<f32>>>,
        abilities: Vec<Vec<Vec<f32>>>,
    }

    struct Actor {
        id: ActorId,
        attributes: Vec<AttributeValue>,
        body: (),
        roles: Roles,
        veiled: Vec<(AttributeId, Aggregate)>,
        tags: Vec<(TagId, u32)>,
        loose_tags: Vec<(TagId, u32)>,
        // They follow from the effects and activations, and are made afresh from those.
        #[serde(skip_serializing)]
        #[expect(dead_code, reason = "it is decoded for the sake of what follows it")]
        cues: Vec<(LastingCueId, u32)>,
        effects: Vec<Applied>,
        grants: Vec<Granted>,
        activations: Vec<Activation>,
        cooldowns: Vec<(CooldownId, Tick, Tick)>,
        buffered: Option<Buffered>,
        dice: Dice,
        allowance: Allowance,
    }
    pub(crate) struct AttributeValue { base: f32, current: f32 }
    struct Roles {
        owner: Option<u64>,
        controller: Option<u64>,
        instigator: Option<ActorId>,
        teleports: u32,
        is_foreseen: bool,
    }
    struct Aggregate { add: f32, multiply: f32, divide: f32, compound: f32, final_add: f32, replace: Option<f32> }
    struct Dice { seed: u64, rolls: u64 }
    struct Allowance { ticks: u64, until: Tick }

    pub(crate) struct KeyId { origin: u64, serial: u64 }
    struct Key { current: KeyId, base: KeyId }

    struct Applied {
        serial: u64,
        key: Option<Key>,
        spec: Spec,
        stacks: u16,
        expiry: Option<Timer>,
        period: Option<Timer>,
        beats: u64,
        inhibited: bool,
        seed: u64,
    }
    struct Timer { due: Moment, length: u64 }
    struct Spec {
        effect: EffectId,
        level: u16,
        instigator: ActorId,
        causer: ActorId,
        amounts: Vec<(AmountId, f32)>,
        captured: Vec<(Capture, f32)>,
        details: Details,
        stacks: u16,
    }
    struct Capture { attribute: AttributeId, side: Side, live: bool }
    enum Side { Source, Target }
    // It was written as an `Option<Impact>`, which has the same bytes.
    enum Details { Plain, Struck(Impact) }
    struct Impact { point: [f32; 3], normal: [f32; 3], label: u16 }

    struct Granted {
        id: u64,
        ability: AbilityId,
        level: u16,
        source: Option<ActorId>,
        effect: Option<u64>,
        data: Payload,
        recharges: Vec<(Tick, Tick)>,
        fired: bool,
    }
    struct Activation {
        id: u64,
        grant: u64,
        ability: AbilityId,
        level: u16,
        key: Key,
        first_key: Key,
        began: Tick,
        wait: Option<Wait>,
        state: Payload,
        held_effects: Vec<(EffectHandle, EffectId)>,
        held_cues: Vec<LastingCueId>,
    }
    struct EffectHandle { target: ActorId, serial: u64 }
    struct Wait { since: Tick, timer: Option<Moment>, until: Vec<Until>, ticking: bool }
    enum Until {
        Event(EventId),
        Release,
        Tag(TagId),
        NoTag(TagId),
        Changes(AttributeId, f32),
        AtMost(AttributeId, f32),
        AtLeast(AttributeId, f32),
    }
    struct Buffered { grant: u64, args: Payload, key: Key, until: Tick }
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, FileError> {
    codec::decode(bytes).map_err(FileError::damaged)
}

pub(crate) fn describe(frozen: &impl Serialize) -> Result<Value, FileError> {
    Value::of(frozen).map_err(FileError::damaged)
}

/// Today's form of a frozen type that holds no handle.
pub(crate) fn thaw<T: Data>(frozen: &impl Serialize) -> Result<T, FileError> {
    describe(frozen)?.read_own(codec::UNCHANGED).map_err(FileError::damaged)
}

/// Leaves `payload` blank.
pub(crate) fn take_payload(payload: &mut Payload) -> Value {
    Value::of_format_1(std::mem::take(payload).bytes())
}

pub(crate) fn context(
    fingerprint: Option<u64>,
    ticks_per_second: u32,
    tick: Tick,
    all: impl Iterator<Item = ((DefinitionKind, u16), String)>,
) -> FileContext {
    let mut names = BTreeMap::<_, BTreeMap<_, _>>::new();
    for ((kind, number), name) in all {
        names.entry(kind).or_default().insert(number, name);
    }
    FileContext { game_version: 0, fingerprint, ticks_per_second, tick, names, revisions: BTreeMap::new() }
}

/// `rest` is the bytes of an actor with no body.
pub(crate) fn actor(rest: &[u8], body: &[u8], is_gone: bool) -> Result<StoredActor, FileError> {
    let mut rest: Actor = decode(rest)?;
    let mut payloads: Vec<_> = rest.activations.iter_mut().map(|it| take_payload(&mut it.state)).collect();
    for grant in &mut rest.grants {
        let has_data = !grant.data.bytes().is_empty();
        payloads.push(if has_data { Value::some(take_payload(&mut grant.data)) } else { Value::None });
    }
    payloads.extend(rest.buffered.as_mut().map(|press| take_payload(&mut press.args)));
    Ok(StoredActor { is_gone, rest: describe(&rest)?, body: Value::of_format_1(body), payloads })
}

/// A save's context, ledger and entries.
pub(super) fn open_save(
    format: Format,
    content: &[u8],
) -> Result<(FileContext, Value, impl Iterator<Item = Result<SaveItem, FileError>>), FileError> {
    let (stored, ledger, actors, bots) = if format == Format::Actor {
        let (stored, actor): (SaveContext, SavedActor) = decode(content)?;
        (stored, Value::UNIT, vec![actor], Vec::new())
    } else {
        let (stored, saved): (SaveContext, SavedMatch) = decode(content)?;
        (stored, describe(&saved.ledger)?, saved.actors, saved.bots)
    };
    let context = context(Some(stored.fingerprint), stored.ticks_per_second, stored.tick, stored.names.into_iter());
    let actors = actors.into_iter().map(|saved| actor(&saved.rest, &saved.body, saved.is_gone).map(SaveItem::Actor));
    let bots =
        bots.into_iter().map(|(id, input)| Ok(SaveItem::Bot { id: describe(&id)?, input: Value::of_format_1(&input) }));
    Ok((context, ledger, actors.chain(bots)))
}
