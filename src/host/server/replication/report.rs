//! Counting where the bytes of updates go.

use std::collections::BTreeMap;
use std::fmt;

use super::pieces::PendingPieces;
use super::snapshot::EncodedWorld;
use crate::base::codec::{self, Difference};
use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::gameplay::actor::{Actor, ActorRef, Definitions};
use crate::gameplay::world::{Game, Rules};
use crate::wire::{Encoded, Known, Section};

/// Bits, by name.
#[derive(Clone, Debug, Default)]
struct BitsByName(BTreeMap<String, f64>);

impl BitsByName {
    /// Shares `bits` evenly among `names`.
    fn add(&mut self, names: impl IntoIterator<Item = impl Into<String>>, bits: f64) {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        let share = bits / names.len() as f64;
        for name in names.into_iter().filter(|_| bits > 0.0) {
            *self.0.entry(name).or_default() += share;
        }
    }

    fn rows(&self) -> impl Iterator<Item = (&str, u64)> {
        let mut rows: Vec<_> = self.0.iter().map(|(name, bits)| (name.as_str(), (bits / 8.0).round() as u64)).collect();
        rows.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
        rows.into_iter()
    }
}

/// Where the bytes of updates have gone, over all clients. Print it for a table.
///
/// Each list is of names and bytes, largest first. [`kinds`](Self::kinds) divides the bytes of actors' states one way,
/// and [`fields`](Self::fields) with [`effects`](Self::effects) another. What neither they nor the cues take of the
/// total is headers, verdicts, and saying which actor is meant.
#[derive(Clone, Debug, Default)]
pub struct ByteReport {
    total: u64,
    kinds: BitsByName,
    fields: BitsByName,
    effects: BitsByName,
    cues: BitsByName,
}

impl ByteReport {
    /// The bytes of all updates.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// By kind of actor.
    pub fn kinds(&self) -> impl Iterator<Item = (&str, u64)> {
        self.kinds.rows()
    }

    /// By field of the body, attribute, or other part of an actor. Those that change together share alike.
    pub fn fields(&self) -> impl Iterator<Item = (&str, u64)> {
        self.fields.rows()
    }

    /// By effect.
    pub fn effects(&self) -> impl Iterator<Item = (&str, u64)> {
        self.effects.rows()
    }

    /// By one-shot cue.
    pub fn cues(&self) -> impl Iterator<Item = (&str, u64)> {
        self.cues.rows()
    }
}

impl fmt::Display for ByteReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} bytes of updates", self.total)?;
        let tables =
            [("kind of actor", &self.kinds), ("field", &self.fields), ("effect", &self.effects), ("cue", &self.cues)];
        for (heading, table) in tables.into_iter().filter(|(_, table)| !table.0.is_empty()) {
            writeln!(f, "\nby {heading}")?;
            for (name, bytes) in table.rows() {
                let percent = 100.0 * bytes as f64 / self.total as f64;
                writeln!(f, "{bytes:>12} {percent:>5.1}%  {}", name.escape_debug())?;
            }
        }
        Ok(())
    }
}

type KindOf<B> = dyn Fn(ActorRef<'_, B>) -> &'static str + Send + Sync;

/// A report that is being added to.
pub(in crate::host::server) struct ByteCounter<G: Game> {
    pub(in crate::host::server) report: ByteReport,
    pub(in crate::host::server) kind_of: Box<KindOf<G::Body>>,
}

impl<G: Game> ByteCounter<G> {
    pub(super) fn count_parcels(&mut self, rules: &Rules<G>, pending_pieces: &mut PendingPieces) {
        self.report.total += pending_pieces.bytes.len() as u64;
        for (id, bits) in pending_pieces.cues.drain(..) {
            self.report.cues.add([rules.defs().cues.name(id.index())], bits as f64);
        }
    }

    /// Counts each state that has been sent from the snapshot of `tick`.
    pub(super) fn count_states(&mut self, rules: &Rules<G>, snapshot: &EncodedWorld<'_>) {
        let &EncodedWorld { catalog, ref store, tick, .. } = snapshot;
        for listing in catalog.listings.values() {
            for code in store.iter(&listing.codes).filter(|code| code.uses() > 0) {
                let bits = code.packed.as_ref().map_or(0, |packed| packed.size());
                listing.compare(catalog.model(code.recipe), code.recipe, tick, |known, state, tick| {
                    let sending = Sending { id: listing.dossier.id, known, state, bits, uses: code.uses().into() };
                    self.count(rules, &sending, tick);
                });
            }
        }
    }

    fn count(&mut self, rules: &Rules<G>, sending: &Sending<'_>, tick: Tick) {
        let &Sending { id, known, state, bits, uses } = sending;
        let defs = rules.defs();
        let (Ok(old), Ok(new)) = (known.base().read::<G::Body>(defs, id), state.read::<G::Body>(defs, id)) else {
            return;
        };
        let ByteReport { kinds, fields, effects, .. } = &mut self.report;
        kinds.add([(self.kind_of)(rules.view(&new, tick))], bits as f64 * uses);

        let mut left = bits;
        for section in Section::ALL {
            let cost = known.cost_of(section, state);
            left -= cost;
            let table = if section == Section::Effects { &mut *effects } else { &mut *fields };
            table.add(changed_in(defs, section, &old, &new), cost as f64 * uses);
        }
        let body = known.cost_of_body(state);
        let expected = codec::decode::<G::Body>(&known.expected()).unwrap_or(old.body);
        let surprises = Difference::all("body", &expected, &new.body);
        let mut names: Vec<_> = surprises.filter_map(|it| Some(it.field.split('[').next()?.to_owned())).collect();
        names.dedup();
        if names.is_empty() {
            names.push("body".to_owned());
        }
        fields.add(names, body as f64 * uses);
        fields.add(["id, first body and flags"], (left - body) as f64 * uses);
    }
}

/// One packed state, and how many clients were sent it.
struct Sending<'a> {
    id: ActorId,
    known: &'a Known<'a>,
    state: &'a Encoded,
    bits: usize,
    uses: f64,
}

/// The names of what differs within a section.
fn changed_in<B>(defs: &Definitions, section: Section, old: &Actor<B>, new: &Actor<B>) -> Vec<String> {
    let name = match section {
        Section::Attributes => {
            let pairs = old.attributes.iter().zip(&new.attributes).enumerate();
            let changed = pairs.filter(|(_, (old, new))| old != new);
            return changed.map(|(index, _)| format!("attribute {}", defs.attributes.name(index))).collect();
        }
        Section::Effects => {
            let come = new.effects.iter().filter(|effect| !old.effects.contains(effect));
            let gone = old.effects.iter().filter(|effect| new.effect(effect.serial).is_none());
            return come.chain(gone).map(|effect| defs.effects.name(effect.spec.effect.index()).to_owned()).collect();
        }
        Section::Roles => "owner, instigator and team",
        Section::Tags => "tags and lasting cues",
        Section::Grants => "grants",
        Section::Abilities => "running abilities",
    };
    vec![name.to_owned()]
}
