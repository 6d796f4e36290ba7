//! An ability's locals, as a closure among its steps sees them.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::params::Parameter;
use super::params::sealed::SealedDatum;
use crate::gameplay::ability::Refusal;
use crate::gameplay::steps::{Datum, DatumKind, LocalSlot, NamedLocal, ParamKind, StepState};
use crate::gameplay::world::{Cx, Fault, Game};

/// The locals that are set where a closure stands, such as `aim`, `target` and `index`.
#[derive(Debug)]
pub struct Locals<'a> {
    state: &'a StepState,
    names: &'a [NamedLocal],
    writes: Writes,
    /// The first name that was asked for in vain.
    missing: OnceCell<String>,
}

pub(super) type Writes = SmallVec<[(LocalSlot, Datum); 4]>;

impl<'a> Locals<'a> {
    /// The value of the local called `name`. A point and a direction are both a `[f32; 3]`.
    ///
    /// # Errors
    /// If no local of that name and type is set here. That is a [`Fault`] too.
    pub fn get<T: Parameter>(&self, name: &str) -> Result<T, Refusal> {
        let slot = self.slot::<T>(name)?;
        let written = self.writes.iter().rfind(|write| write.0 == slot).map(|write| write.1);
        Ok(written.or(self.state.get(slot)).map_or_else(T::absent, |datum| T::from_datum(SealedDatum(datum))))
    }

    /// Changes a local that an earlier step has [set](crate::Steps::set).
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn set<T: Parameter>(&mut self, name: &str, value: T) -> Result<(), Refusal> {
        self.writes.push((self.slot::<T>(name)?, value.into_datum().0));
        Ok(())
    }

    fn slot<T: Parameter>(&self, name: &str) -> Result<LocalSlot, Refusal> {
        let fits = |kind| {
            let kind = if kind == DatumKind::Direction { DatumKind::Point } else { kind };
            T::kind().0 == ParamKind::Formula(kind)
        };
        let local = self.names.iter().find(|local| local.name == name && fits(local.kind));
        local.map(|local| local.slot).ok_or_else(|| {
            self.missing.get_or_init(|| format!("{name:?} as a `{}`", std::any::type_name::<T>()));
            Refusal::BadArguments
        })
    }

    /// Lends the locals to `code`. Returns its answer, and what it has set.
    pub(super) fn lend<G: Game, T>(
        cx: &mut Cx<G>,
        (state, names): (&'a StepState, &'a [NamedLocal]),
        code: impl FnOnce(&mut Cx<G>, &mut Self) -> Result<T, Refusal>,
    ) -> Result<(T, Writes), Refusal> {
        let mut locals = Self { state, names, writes: Writes::new(), missing: OnceCell::new() };
        let answer = code(cx, &mut locals);
        if let Some(missing) = locals.missing.get() {
            let known: Vec<_> = names.iter().map(|local| format!("{:?} is {}", local.name, local.kind)).collect();
            cx.engine.fault(Fault::BadData {
                what: format!("the local {missing}, in ability {:?},", cx.engine.running_name()),
                cause: format!(
                    "there is none of that name and type where the closure stands; the locals there: [{}]",
                    known.join(", ")
                ),
            });
        }
        Ok((answer?, locals.writes))
    }
}
