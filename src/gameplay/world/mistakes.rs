//! What `build` finds wrong with a set of rules.

use std::collections::BTreeMap;
use std::fmt;

/// One mistake in a definition. It prints as the thing, the problem and the way out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} {name:?}{}: {problem}", place.as_ref().map(|place| format!(", at {place}")).unwrap_or_default())]
pub struct Mistake {
    kind: String,
    name: String,
    place: Option<String>,
    problem: String,
}

impl Mistake {
    /// The name of the definition that has the mistake.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it is in a [`Sheet`](super::Sheet), such as `effects.Burn.modifiers[0].attribute`, if it is in one.
    pub fn place(&self) -> Option<&str> {
        self.place.as_deref()
    }
}

/// Every mistake that [`RulesBuilder::build`](super::RulesBuilder::build) found. It prints one to a line.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
pub struct BuildError(Vec<Mistake>);

impl BuildError {
    /// The mistakes. There is at least one.
    pub fn mistakes(&self) -> &[Mistake] {
        &self.0
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the rules have mistakes:")?;
        self.0.iter().try_for_each(|mistake| write!(f, "\n  {mistake}"))
    }
}

// `?` in `main` and `unwrap` both print this, so it is the readable form.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Default)]
pub(super) struct Mistakes {
    found: Vec<Mistake>,
    /// Where each definition that is from a sheet stands in it, by kind and name.
    pub(super) places: BTreeMap<(String, String), String>,
}

impl Mistakes {
    /// Finding the nearest name reads every name, so it is done for only so many mistakes, and for no long name.
    const HINTS: usize = 100;
    const LONGEST_HINTED: usize = 200;

    pub(super) fn add(&mut self, kind: &str, name: &str, problem: impl Into<String>) {
        let place = self.places.get(&(kind.to_owned(), name.to_owned())).cloned();
        self.add_at(kind, name, place, problem);
    }

    pub(super) fn add_at(&mut self, kind: &str, name: &str, place: Option<String>, problem: impl Into<String>) {
        self.found.push(Mistake { kind: kind.to_owned(), name: name.to_owned(), place, problem: problem.into() });
    }

    pub(super) fn into_result(self) -> Result<(), BuildError> {
        if self.found.is_empty() { Ok(()) } else { Err(BuildError(self.found)) }
    }

    /// The end of a sentence, which offers the one of `known` that is nearest to `name`.
    pub(super) fn hint<'a>(&self, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
        if self.found.len() >= Self::HINTS || name.len() > Self::LONGEST_HINTED {
            return String::new();
        }
        let name = name.to_lowercase();
        // A tag may have been written with its last part alone.
        let distance = |known: &&str| {
            let known = known.to_lowercase();
            let last_part = known.rsplit('.').next().unwrap_or_default();
            strsim::osa_distance(&name, &known).min(1 + strsim::osa_distance(&name, last_part))
        };
        let nearest = known.into_iter().filter(|known| known.len() <= Self::LONGEST_HINTED).min_by_key(distance);
        nearest.map(|nearest| format!("; the nearest is {nearest:?}")).unwrap_or_default()
    }
}
