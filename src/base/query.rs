//! A question that a step asked of an intent, kept so that it can be asked again.

use std::fmt::Debug;
use std::panic::Location;

use serde::Serialize;

use crate::base::codec::{self, Payload};

type SourceLocation = &'static Location<'static>;

trait Asked<I>: Send + Sync {
    fn holds_for(&self, intent: &I) -> bool;
    fn tampered(&self) -> Option<SourceLocation>;
}

pub(crate) struct Query<I>(Box<dyn Asked<I>>);

impl<I: 'static> Query<I> {
    #[track_caller]
    pub(crate) fn new<C, A>(context: C, ask: fn(&I, &C) -> A, answer: &A) -> Self
    where
        C: Debug + Send + Sync + 'static,
        A: Serialize + 'static,
    {
        let answer = Payload::encode(answer).ok();
        let seal = seal(&context);
        let place = Location::caller();
        Self(Box::new(Logged { context, ask, answer, seal, place }))
    }

    /// Depends on every byte of `intent`.
    pub(crate) fn whole(intent: &I) -> Self
    where
        I: Serialize,
    {
        Self(Box::new(Whole(Payload::encode(intent).ok())))
    }

    /// The same question, of one part of a larger intent.
    pub(crate) fn of_part<Outer: 'static>(self, part: impl Fn(&Outer) -> I + Send + Sync + 'static) -> Query<Outer> {
        Query(Box::new(OfPart(self, part)))
    }

    /// Whether `intent` gives the answer that the step was given.
    pub(crate) fn holds_for(&self, intent: &I) -> bool {
        self.0.holds_for(intent)
    }

    /// Where it was asked, if its context has changed since. Only a debug build can tell.
    pub(crate) fn tampered(&self) -> Option<SourceLocation> {
        self.0.tampered()
    }
}

/// `Debug` shows what is inside a cell, a lock or an atomic.
fn seal(context: &impl Debug) -> Option<u64> {
    cfg!(debug_assertions).then(|| codec::hash(format!("{context:?}").as_bytes()))
}

/// Answers are compared as bytes, since `0.0 == -0.0` and a state can tell them apart.
fn same(answer: &impl Serialize, logged: Option<&Payload>) -> bool {
    logged.is_some() && Payload::encode(answer).ok().as_ref() == logged
}

struct Logged<I, C, A> {
    context: C,
    ask: fn(&I, &C) -> A,
    answer: Option<Payload>,
    seal: Option<u64>,
    place: SourceLocation,
}

impl<I, C: Debug + Send + Sync, A: Serialize> Asked<I> for Logged<I, C, A> {
    fn holds_for(&self, intent: &I) -> bool {
        same(&(self.ask)(intent, &self.context), self.answer.as_ref())
    }

    fn tampered(&self) -> Option<SourceLocation> {
        (seal(&self.context) != self.seal).then_some(self.place)
    }
}

struct Whole(Option<Payload>);

impl<I: Serialize> Asked<I> for Whole {
    fn holds_for(&self, intent: &I) -> bool {
        same(intent, self.0.as_ref())
    }

    fn tampered(&self) -> Option<SourceLocation> {
        None
    }
}

struct OfPart<I, F>(Query<I>, F);

impl<I: 'static, Outer, F: Fn(&Outer) -> I + Send + Sync> Asked<Outer> for OfPart<I, F> {
    fn holds_for(&self, intent: &Outer) -> bool {
        self.0.holds_for(&self.1(intent))
    }

    fn tampered(&self) -> Option<SourceLocation> {
        self.0.tampered()
    }
}
