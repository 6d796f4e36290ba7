//! The steps that the reader knows itself, and the words that steps use.

use std::sync::LazyLock;

use crate::gameplay::steps::{Absent, DatumKind, ParamDef, ParamKind, Signature};
use crate::gameplay::team::Relation;
use crate::gameplay::world::sheet::grammar::Choices;

pub(in crate::gameplay::world::sheet) const FILTERS: Choices<&[Relation]> = &[
    ("enemies", &[Relation::Enemy, Relation::Neutral]),
    ("allies", &[Relation::Same, Relation::Ally]),
    ("other_allies", &[Relation::Ally]),
    ("others", &[Relation::Ally, Relation::Enemy, Relation::Neutral]),
    ("anyone", &[Relation::Same, Relation::Ally, Relation::Enemy, Relation::Neutral]),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::gameplay::world::sheet) enum WaitWord {
    Release,
    Press,
    Teleport,
    Forever,
}

pub(in crate::gameplay::world::sheet) const WAIT_WORDS: Choices<WaitWord> = &[
    ("release", WaitWord::Release),
    ("press", WaitWord::Press),
    ("teleport", WaitWord::Teleport),
    ("forever", WaitWord::Forever),
];

pub(in crate::gameplay::world::sheet) static CONTROL: LazyLock<Vec<Signature>> = LazyLock::new(|| {
    use Absent::{Means, Mistake, Nothing};
    use ParamKind::{Arms, Assignments, Filter, Formula, Marker, Rounds, Switch, Toward, Waits};
    let (number, condition) = (|| Formula(DatumKind::Number), || Formula(DatumKind::Condition));
    let steps = || ParamKind::Branch(Vec::new());
    let all = [
        vec![(
            "wait",
            Waits,
            Mistake,
            "Waits for seconds, a word, a condition, an event or a tag, or the first of a list.",
        )],
        vec![("first", Arms, Mistake, "Waits for the first of these, and then runs its `do`.")],
        vec![
            ("until", Waits, Mistake, "Cuts the steps of `do` short when this comes."),
            ("do", steps(), Mistake, "The steps."),
            ("then", steps(), Nothing, "Steps for when they were cut short."),
        ],
        vec![
            ("repeat", Rounds, Mistake, "Runs `do` this many times, or \"forever\". `index` counts from 0."),
            ("do", steps(), Mistake, "The steps."),
            ("every", number(), Nothing, "It waits this many seconds between two rounds."),
            ("while", condition(), Nothing, "It stops ahead of a round if this does not hold."),
        ],
        vec![
            ("if", condition(), Mistake, "Chooses by this condition."),
            ("do", steps(), Mistake, "Steps for when it holds."),
            ("else", steps(), Nothing, "Steps for when it does not."),
        ],
        vec![
            ("each", Filter, Mistake, "Runs `do` for each of these actors as `target`, the nearest first."),
            ("within", number(), Mistake, "How far their positions may be."),
            ("of", Formula(DatumKind::Point), Means("me"), "From where."),
            ("do", steps(), Mistake, "The steps."),
            ("else", steps(), Nothing, "Steps for when there is no one."),
            ("cone", number(), Nothing, "Only those within this angle of `toward`, such as \"45deg\"."),
            ("width", number(), Nothing, "Only those in a lane this wide along `toward`."),
            ("toward", Toward, Means("aim"), "The direction of a cone or a lane."),
            ("nearest", number(), Nothing, "At most this many."),
            ("except", Formula(DatumKind::Actor), Nothing, "It leaves out this actor."),
            ("once", Switch, Nothing, "In a loop, it leaves out those that it has visited."),
            ("through_walls", Switch, Nothing, "The level gives no cover."),
        ],
        vec![("set", Assignments, Mistake, "Gives each of these locals a value.")],
        vec![("break", Marker, Mistake, "Leaves the innermost `repeat` or `each`.")],
        vec![("stop", Marker, Mistake, "Finishes the ability here.")],
    ];
    let param = |(key, kind, absent, doc)| ParamDef { key, doc, kind, absent };
    let signature = |params: Vec<_>| Signature {
        params: params.into_iter().map(param).collect(),
        locals: Vec::new(),
        takes_time: false,
        charge: None,
    };
    all.into_iter().map(signature).collect()
});

/// Only Rust can write a `run`, so that has no signature.
pub(in crate::gameplay::world::sheet) fn is_control(name: &str) -> bool {
    name == "run" || CONTROL.iter().any(|signature| signature.name() == name)
}
