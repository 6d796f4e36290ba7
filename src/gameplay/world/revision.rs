//! The rules of a match after a reload: the same code, with other sheets and numbers.
//!
//! They are built afresh from what the code registered, by the reader that `build` uses. So a client takes nothing from a
//! server or a file that it would not take from a sheet of its own.

use std::sync::Arc;

use super::builder::Inheritance;
use super::mistakes::Mistakes;
use super::steps::SEQUEL;
use super::{BuildError, Game, Rules, Sheet};
use crate::base::codec;
use crate::base::id::Renumbering;
use crate::base::mark::DefinitionKind;
use crate::gameplay::actor::{NameLists, Revision, Tuning};
use crate::gameplay::steps::{Program, Retired, StepsVersion};

/// How many sets of replaced steps a match keeps, and how many bytes their tables may take.
const MOST_RETIRED: usize = 64;
const RETIRED_BYTES: usize = 1 << 16;

impl<G: Game> Rules<G> {
    pub(crate) fn tuning(&self) -> Tuning {
        let revision = self.0.is_revised.then(|| self.revision());
        Tuning { revision, ..self.defs().tuning(self.fingerprint()) }
    }

    pub(crate) fn revision(&self) -> Revision {
        Revision { names: self.defs().name_lists(), sheets: self.0.sheets.iter().map(Sheet::to_json).collect() }
    }

    /// Whether rules that were built from the same files would lack something that a match needs of these.
    pub(crate) fn has_history(&self) -> bool {
        self.0.is_revised || !self.defs().programs.retired.is_empty()
    }

    fn rebuilt(&self, sheets: Vec<Sheet>, inheritance: &Inheritance<'_, G>) -> Result<Self, BuildError> {
        let mut builder = self.0.origin.copy();
        if builder.reading.is_none() && !sheets.is_empty() {
            let mut mistakes = Mistakes::default();
            mistakes.add(
                "sheet",
                "",
                "cannot be added to rules that began with none; `load` an empty one at the start",
            );
            return Err(mistakes.into_error());
        }
        builder.sheets = sheets;
        builder.freeze(Arc::clone(&self.0.hooks), Arc::clone(&self.0.origin), inheritance)
    }

    /// What `build` would have given for the same code and these sheets.
    pub(crate) fn with_sheets(&self, sheets: Vec<Sheet>) -> Result<Self, BuildError> {
        self.rebuilt(sheets, &Inheritance::NOTHING)
    }

    /// The rules that `tuning` is from, with their handles.
    pub(crate) fn tuned(&self, tuning: &Tuning) -> Result<Self, BuildError> {
        let own = self.defs().name_lists();
        self.revised(tuning, tuning.revision.as_ref().map_or(&own, |revision| &revision.names), false)
    }

    /// The same with the handles of these rules, for a file. What only these have is kept.
    pub(crate) fn adopting(&self, tuning: &Tuning) -> Result<Self, BuildError> {
        let Some(revision) = &tuning.revision else { return self.tuned(tuning) };
        let (mut names, mut renumbering) = (self.defs().name_lists(), Renumbering::default());
        for (kind, theirs) in &revision.names {
            let ours = names.entry(*kind).or_default();
            for (name, old) in theirs.iter().zip(0..u16::MAX) {
                let new = self.defs().find(*kind, name).unwrap_or_else(|| {
                    ours.push(name.clone());
                    (ours.len() - 1) as u16
                });
                renumbering.insert(*kind, old, new);
            }
        }
        // A save goes by the fingerprint to tell whether its handles still mean the same.
        let moves = (names != revision.names).then(|| codec::hash(&codec::to_bytes(&names).unwrap_or_default()));
        let fingerprint = moves.map_or(tuning.fingerprint, |moves| codec::mix([tuning.fingerprint, moves]));
        self.revised(&Tuning { fingerprint, ..tuning.renumbered(&renumbering) }, &names, true)
    }

    fn revised(&self, tuning: &Tuning, names: &NameLists, keeps_own: bool) -> Result<Self, BuildError> {
        let sent = |revision: &Revision| revision.sheets.iter().map(|json| Sheet::from_json(json)).collect();
        let inheritance = Inheritance {
            names: Some(names),
            retired: &tuning.retired[..tuning.retired.len().min(MOST_RETIRED)],
            tuning: Some(tuning),
            fallback: keeps_own.then_some(&*self.0),
            is_revised: self.0.is_revised || tuning.revision.is_some(),
        };
        self.rebuilt(tuning.revision.as_ref().map_or_else(|| self.0.sheets.clone(), sent), &inheritance)
    }

    /// These rules, knowing some steps that they do not have too.
    pub(crate) fn remembering(&self, steps: Vec<(Retired, StepsVersion)>) -> Result<Self, BuildError> {
        self.tuned(&Tuning { retired: self.others_among(steps), ..self.tuning() })
    }

    /// Each ability's steps, and then those that have been replaced.
    pub(crate) fn all_steps(&self) -> Vec<(Retired, StepsVersion)> {
        let (defs, programs) = (self.defs(), &self.defs().programs);
        let all = programs.current.iter().flatten().chain(&programs.retired);
        all.map(|program| (defs.retired(program), program.version)).collect()
    }

    /// Those of `steps` that these rules do not have, as far as the limits allow.
    fn others_among(&self, steps: Vec<(Retired, StepsVersion)>) -> Vec<Retired> {
        let defs = self.defs();
        let current = |name: &str| defs.programs.current.get(usize::from(defs.abilities.find(name)?))?.as_deref();
        let others = steps
            .into_iter()
            .filter(|(it, version)| current(&it.ability).is_some_and(|now: &Program| now.version != *version));
        let mut bytes = 0;
        let fits = |retired: &Retired| {
            bytes += retired.source.as_ref().map_or(0, String::len);
            bytes <= RETIRED_BYTES
        };
        others.map(|(retired, _)| retired).take(MOST_RETIRED).take_while(fits).collect()
    }

    /// The rules that a match with these goes on to when it reloads `new`. The error is a change that it cannot take.
    pub(crate) fn reloaded(&self, new: &Self) -> Result<Self, String> {
        self.check_code(new)?;
        self.check_names(new)?;
        let (names, retired) = (self.defs().name_lists(), new.others_among(self.all_steps()));
        let inheritance =
            Inheritance { names: Some(&names), retired: &retired, is_revised: true, ..Inheritance::NOTHING };
        let wanted = new.rebuilt(new.0.sheets.clone(), &inheritance).map_err(|error| error.to_string())?;
        self.defs().check_succession(wanted.defs())?;

        // It is built as a client will build it. If that gives anything else, a change would be lost.
        let tuning = wanted.tuning();
        let may_do_with_numbers = !self.0.is_revised && new.defs().name_lists() == names;
        let plain =
            may_do_with_numbers.then(|| self.tuned(&Tuning { revision: None, ..tuning.clone() }).ok()).flatten();
        if let Some(plain) = plain.filter(|plain| plain.first_other_shape(&wanted).is_none()) {
            return Ok(plain);
        }
        let revised = self.tuned(&tuning).map_err(|error| error.to_string())?;
        match revised.first_other_shape(&wanted) {
            Some(what) => Err(format!("the code has changed more than the numbers of {what}")),
            None => Ok(revised),
        }
    }

    fn check_code(&self, new: &Self) -> Result<(), String> {
        if self.rate() != new.rate() {
            return Err("the tick rate has changed".to_owned());
        }
        if self.0.added != new.0.added {
            return Err(
                "what was added to the fingerprint has changed, such as a ready-made ability's effect, cues or filter"
                    .into(),
            );
        }
        let [old, new] = [self, new].map(|rules| rules.0.origin.defs.name_lists());
        for ((kind, old), new) in old.iter().zip(new.values()) {
            let lone =
                new.iter().find(|name| !old.contains(name)).or_else(|| old.iter().find(|name| !new.contains(name)));
            if let Some(name) =
                (old != new).then(|| lone.or(new.iter().zip(old).find(|(a, b)| a != b).map(|it| it.0))).flatten()
            {
                return Err(format!(
                    "the code has gained, lost or moved {kind} {name:?}, and only a sheet can add one"
                ));
            }
        }
        Ok(())
    }

    /// Some kinds of name come and go with what uses them.
    fn check_names(&self, new: &Self) -> Result<(), String> {
        let is_implied =
            |kind| matches!(kind, DefinitionKind::Tunable | DefinitionKind::Reason | DefinitionKind::Capture);
        for kind in DefinitionKind::ALL.into_iter().filter(|kind| !is_implied(*kind)) {
            let mut names = self.defs().names(kind).into_iter();
            if let Some(name) = names.find(|name| *name != SEQUEL && new.defs().find(kind, name).is_none()) {
                return Err(format!("{kind} {name:?} is gone, and actors may still have it"));
            }
        }
        let mut actors = self.0.catalogue.blueprints.names().into_iter();
        match actors.find(|name| new.0.catalogue.blueprints.find(name).is_none()) {
            Some(name) => Err(format!("actor {name:?} is gone, and steps that are running may still spawn it")),
            None => Ok(()),
        }
    }

    /// What the two differ in beside their numbers, if anything.
    fn first_other_shape(&self, other: &Self) -> Option<String> {
        let settings = |rules: &Self| codec::to_bytes(&(&rules.defs().tag_rules, &rules.defs().sight)).ok();
        let actors = |rules: &Self| codec::to_bytes(&rules.0.catalogue.blueprints).ok();
        let definition = self.defs().first_other_shape(other.defs()).map(|(kind, name)| format!("{kind} {name:?}"));
        let setting =
            || (settings(self) != settings(other)).then(|| "the rules of tags, or the teams' sight".to_owned());
        definition.or_else(setting).or_else(|| (actors(self) != actors(other)).then(|| "its blueprints".to_owned()))
    }
}
