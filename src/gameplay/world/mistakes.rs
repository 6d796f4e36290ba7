//! What `build` finds wrong with a set of rules.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// One mistake in a definition. It prints as the thing, the problem and the way out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Mistake {
    kind: String,
    name: String,
    site: Site,
    problem: String,
}

/// Where something stands in a sheet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Site {
    pub(super) place: Option<String>,
    pub(super) location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Location {
    pub(super) file: Arc<str>,
    pub(super) line: usize,
    pub(super) column: usize,
}

impl Mistake {
    /// The name of the definition that has the mistake.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it is in a [`Sheet`](super::Sheet), such as `effects.Burn.modifiers[0].attribute`, if it is in one.
    pub fn place(&self) -> Option<&str> {
        self.site.place.as_deref()
    }

    /// Its file, line and column, if it is in a sheet that was [parsed](super::Sheet::parse). Both numbers count from 1,
    /// and a column is a character.
    pub fn location(&self) -> Option<(&str, usize, usize)> {
        self.site.location.as_ref().map(|location| (&*location.file, location.line, location.column))
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((file, line, column)) = self.location() {
            write!(f, "{file}:{line}:{column}: ")?;
        }
        if self.location().is_some_and(|(file, ..)| file == self.name) {
            return f.write_str(&self.problem);
        }
        f.write_str(&self.kind)?;
        if !self.name.is_empty() || self.place().is_none() {
            write!(f, " {:?}", self.name)?;
        }
        if let Some(place) = self.place() {
            write!(f, ", at {place}")?;
        }
        write!(f, ": {}", self.problem)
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

#[derive(Clone, Default)]
pub(super) struct Mistakes {
    found: Vec<Mistake>,
    /// Where each definition that is from a sheet stands in it, by kind and name.
    pub(super) sites: BTreeMap<(String, String), Site>,
}

impl Mistakes {
    /// Finding the nearest name reads every name, so it is done for only so many mistakes, and for no long name.
    const HINTS: usize = 100;
    const LONGEST_HINTED: usize = 200;

    pub(super) fn add(&mut self, kind: &str, name: &str, problem: impl Into<String>) {
        let site = self.sites.get(&(kind.to_owned(), name.to_owned())).cloned();
        self.add_at(kind, name, site.unwrap_or_default(), problem);
    }

    pub(super) fn add_at(&mut self, kind: &str, name: &str, site: Site, problem: impl Into<String>) {
        self.found.push(Mistake { kind: kind.to_owned(), name: name.to_owned(), site, problem: problem.into() });
    }

    pub(super) fn count(&self) -> usize {
        self.found.len()
    }

    pub(super) fn into_result(self) -> Result<(), BuildError> {
        if self.found.is_empty() { Ok(()) } else { Err(self.into_error()) }
    }

    /// Those in files come in the order of their lines, after the others.
    pub(super) fn into_error(mut self) -> BuildError {
        self.found.sort_by(|a, b| a.site.location.cmp(&b.site.location));
        BuildError(self.found)
    }

    pub(super) fn gives_hints(&self) -> bool {
        self.found.len() < Self::HINTS
    }

    /// The end of a sentence, which offers the one of `known` that is nearest to `name`.
    pub(super) fn hint<'a>(&self, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
        if !self.gives_hints() || name.len() > Self::LONGEST_HINTED {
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
