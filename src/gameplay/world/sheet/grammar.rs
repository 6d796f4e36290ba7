//! What each table of a sheet may hold. The reader takes its keys and words from here, and the schema is made from it.

use crate::base::id::Audience;
use crate::gameplay::ability::{Overlap, Prediction};
use crate::gameplay::attribute::{Keeps, Op};
use crate::gameplay::effect::{Expiry, OnResume, Refresh, When};
use crate::gameplay::steps::DatumKind;
use crate::gameplay::tag::TagRule;
use crate::gameplay::team::Relation;

use Spelling::{Count, Either, Flag, Magnitude, Name, Named, Number, Several, Table, Words};

/// How a value is written.
pub(super) enum Spelling {
    Name,
    Flag,
    /// From the first to the second.
    Number(f64, f64),
    /// From 1 to this.
    Count(u16),
    Words(fn() -> Vec<&'static str>),
    Magnitude,
    /// A magnitude that is not below zero, where it is a plain number. With `false`, it is not zero either.
    Unsigned(bool),
    /// A magnitude that is no plain number.
    Computed,
    /// The magnitudes that a sum, a product or a quotient joins.
    Terms,
    Query,
    Tunables,
    /// This and the next depend on the actions and hooks that the game has.
    Steps,
    Handlers,
    Table(&'static TableGrammar),
    /// A table whose keys are the game's own names.
    Named(&'static Self),
    /// A list, or one item alone.
    Several(&'static Self),
    Either(&'static [Self]),
}

pub(super) struct TableGrammar {
    /// Each with what an editor shows for it.
    pub(super) keys: &'static [(&'static str, Spelling, &'static str)],
    /// How many of some keys it has, at least and at most.
    pub(super) counts: &'static [(&'static [&'static str], usize, usize)],
}

impl TableGrammar {
    pub(super) fn names(&self) -> Vec<&'static str> {
        self.keys.iter().map(|key| key.0).collect()
    }
}

pub(super) type Choices<T> = &'static [(&'static str, T)];

pub(super) fn words<T>(choices: Choices<T>) -> Vec<&'static str> {
    choices.iter().map(|choice| choice.0).collect()
}

pub(super) const AUDIENCES: Choices<Audience> = &[
    ("everyone", Audience::Everyone),
    ("allies", Audience::Allies),
    ("owner", Audience::Owner),
    ("server", Audience::Server),
];
pub(super) const TAG_RULES: Choices<TagRule> = &[
    ("incapacitating", TagRule::Incapacitating),
    ("untargetable", TagRule::Untargetable),
    ("obstacle", TagRule::Obstacle),
];
pub(super) const CARGOES: Choices<DatumKind> = &[
    ("number", DatumKind::Number),
    ("point", DatumKind::Point),
    ("direction", DatumKind::Direction),
    ("actor", DatumKind::Actor),
];
pub(super) const KEEPS: Choices<Keeps> =
    &[("value", Keeps::Value), ("share", Keeps::Share), ("distance", Keeps::Distance)];
pub(super) const OPS: Choices<Op> = &[
    ("add", Op::Add),
    ("multiply", Op::Multiply),
    ("divide", Op::Divide),
    ("compound", Op::Compound),
    ("final_add", Op::FinalAdd),
    ("override", Op::Override),
];
pub(super) const RESUMES: Choices<OnResume> =
    &[("keep_phase", OnResume::KeepPhase), ("reset", OnResume::Reset), ("run_and_reset", OnResume::RunAndReset)];
pub(super) const STACK_KEYS: Choices<bool> = &[("target", false), ("source", true)];
pub(super) const REFRESHES: Choices<Refresh> = &[
    ("keep_longer", Refresh::KeepLonger),
    ("restart", Refresh::Restart),
    ("never", Refresh::Never),
    ("extend", Refresh::Extend),
];
pub(super) const EXPIRIES: Choices<Expiry> =
    &[("clear_all", Expiry::ClearAll), ("drop_one", Expiry::DropOne), ("restart_only", Expiry::RestartOnly)];
pub(super) const WHENS: Choices<When> =
    &[("applied", When::Applied), ("expired", When::Expired), ("removed", When::Removed)];
pub(super) const RELATIONS: Choices<Relation> =
    &[("same", Relation::Same), ("ally", Relation::Ally), ("enemy", Relation::Enemy), ("neutral", Relation::Neutral)];
pub(super) const OVERLAPS: Choices<Overlap> = &[("refuse", Overlap::Refuse), ("restart", Overlap::Restart)];
pub(super) const PREDICTIONS: Choices<Prediction> = &[
    ("predicted", Prediction::Predicted),
    ("server_started", Prediction::ServerStarted),
    ("server_only", Prediction::ServerOnly),
];

pub(super) const ANY_NUMBER: Spelling = Number(f32::MIN as f64, f32::MAX as f64);
const SHARE: Spelling = Number(0.0, 1.0);
const NAMES: Spelling = Several(&Name);
const QUERIES: Spelling = Several(&Spelling::Query);
const ZERO_OR_MORE: Spelling = Spelling::Unsigned(true);
const ABOVE_ZERO: Spelling = Spelling::Unsigned(false);
const AUDIENCE: (&str, Spelling, &str) = ("audience", Words(|| words(AUDIENCES)), "Which clients are told.");
const NAME: (&str, Spelling, &str) = ("name", Name, "What it is called.");
const CARRIES: (&str, Spelling, &str) = ("carries", Words(|| words(CARGOES)), "Its payload. By default it has none.");
const HAS_A_NAME: &[(&[&str], usize, usize)] = &[(&["name"], 1, 1)];

pub(super) const SECTIONS: TableGrammar = TableGrammar {
    keys: &[
        ("$schema", Name, "Where an editor finds this schema."),
        ("tags", Several(&Either(&[Name, Table(&TAG)])), "Dots make a hierarchy, as in State.Stunned."),
        ("cues", Several(&Either(&[Name, Table(&CUE)])), "One-shot cues."),
        (
            "lasting_cues",
            Several(&Either(&[Name, Table(&LASTING_CUE)])),
            "Cues that are shown while something holds them.",
        ),
        ("events", Several(&Either(&[Name, Table(&EVENT)])), "What abilities send, wait for and are triggered by."),
        ("amounts", NAMES, "Numbers that are set as an effect is applied."),
        ("cooldowns", NAMES, "Cooldowns that abilities share."),
        ("tunables", Spelling::Tunables, "Named numbers. A value here replaces the code's."),
        ("attributes", Named(&Either(&[ANY_NUMBER, Table(&ATTRIBUTE)])), "A number alone is the initial value."),
        ("effects", Named(&Table(&EFFECT)), "Changes to an actor: at once, for a time, or until removed."),
        ("abilities", Named(&Table(&ABILITY)), "Abilities with steps, and terms for those that the code registers."),
        ("actors", Named(&Table(&BLUEPRINT)), "What steps spawn and summon."),
        ("sight", Table(&SIGHT), "Each team shares what its members see, and is sent nothing else."),
    ],
    counts: &[],
};

pub(super) const TAG: TableGrammar = TableGrammar {
    keys: &[NAME, AUDIENCE, ("rules", Several(&Words(|| words(TAG_RULES))), "What it means for the whole game.")],
    counts: HAS_A_NAME,
};
pub(super) const CUE: TableGrammar = TableGrammar { keys: &[NAME, AUDIENCE, CARRIES], counts: HAS_A_NAME };
pub(super) const LASTING_CUE: TableGrammar = TableGrammar { keys: &[NAME, AUDIENCE], counts: HAS_A_NAME };
pub(super) const EVENT: TableGrammar = TableGrammar {
    keys: &[NAME, CARRIES, ("from_player", Flag, "A player may send it, and chooses its payload.")],
    counts: HAS_A_NAME,
};

pub(super) const ATTRIBUTE: TableGrammar = TableGrammar {
    keys: &[
        ("initial", ANY_NUMBER, "What its base starts at."),
        ("formula", Magnitude, "Its base is always this."),
        ("min", Magnitude, "Its lowest value."),
        ("max", Magnitude, "Its highest value."),
        ("keeps", Words(|| words(KEEPS)), "What stays when the maximum changes."),
        AUDIENCE,
    ],
    counts: &[(&["initial", "formula"], 0, 1)],
};

pub(super) const MOST_TERMS: usize = 16;

/// This and the next have just one of their keys.
pub(super) const MAGNITUDE: TableGrammar = TableGrammar {
    keys: &[
        ("source", Name, "The instigator's attribute, followed as it changes."),
        ("source_snapshot", Name, "The instigator's attribute when the spec was made."),
        ("target", Name, "The target's attribute, followed as it changes."),
        ("target_snapshot", Name, "The target's attribute when the effect was applied."),
        ("amount", Name, "An amount that is set as the effect is applied."),
        ("tunable", Name, "A tunable, as the source has it."),
        ("sum", Spelling::Terms, "Magnitudes to add."),
        ("product", Spelling::Terms, "Magnitudes to multiply."),
        ("quotient", Spelling::Terms, "A magnitude, and those to divide it by."),
    ],
    counts: &[],
};

pub(super) const QUERY: TableGrammar = TableGrammar {
    keys: &[
        ("exactly", Name, "This tag, and none below it."),
        ("any", QUERIES, "One of these matches."),
        ("all", QUERIES, "Each of these matches."),
        ("none", QUERIES, "None of these matches."),
    ],
    counts: &[],
};

pub(super) const EFFECT: TableGrammar = TableGrammar {
    keys: &[
        (
            "duration",
            Either(&[Words(|| vec!["instant", "infinite"]), ABOVE_ZERO]),
            "In seconds. The default is instant.",
        ),
        ("period", ABOVE_ZERO, "It runs once in this many seconds."),
        ("run_on_application", Flag, "A periodic effect also runs as it is applied."),
        ("on_resume", Words(|| words(RESUMES)), "What the period does after the effect was inhibited."),
        ("modifiers", Several(&Table(&MODIFIER)), "What it changes."),
        ("executions", NAMES, "Code that it runs."),
        ("captures", Several(&Either(&[Magnitude, Table(&CAPTURE)])), "Magnitudes for its executions to read."),
        ("tags", NAMES, "They describe the effect. The target does not get them."),
        ("grants", NAMES, "Tags that the target has meanwhile."),
        ("grants_abilities", NAMES, "Abilities that the target has meanwhile."),
        ("cues", NAMES, "They play each time that it runs, or is applied."),
        ("lasting_cues", NAMES, "They are shown while it is on."),
        ("applies_if", QUERIES, "The target must match each."),
        ("active_while", QUERIES, "It is inhibited unless the target matches each."),
        ("removed_when", QUERIES, "It is removed when the target matches any."),
        ("immune_to", QUERIES, "The target is immune to effects that match any."),
        ("removes", QUERIES, "Effects that match any are removed."),
        ("stacking", Table(&STACKING), "How applications join."),
        ("on", Several(&Table(&RESPONSE)), "What it does at a turning point."),
        ("amounts", Named(&Magnitude), "What each amount starts at, unless it is set."),
        ("chance", ZERO_OR_MORE, "That it is applied, from 0 to 1."),
        ("diminishing", Table(&DIMINISHING), "It is shorter when it is repeated."),
        AUDIENCE,
    ],
    counts: &[],
};

pub(super) const CAPTURE: TableGrammar = TableGrammar {
    keys: &[("name", Name, "What the code asks for, to get its handle."), ("magnitude", Magnitude, "Its value.")],
    counts: &[(&["name"], 1, 1), (&["magnitude"], 1, 1)],
};

/// A modifier has one of these in place of an attribute.
pub(super) const ADJUSTED: [&str; 4] = ["tunable", "cost_of", "cooldown_of", "charges_of"];

pub(super) const MODIFIER: TableGrammar = TableGrammar {
    keys: &[
        ("attribute", Name, "The attribute to modify."),
        ("tunable", Name, "A tunable to modify, in place of an attribute."),
        ("cost_of", Name, "A tag. It modifies the cost of the abilities that have it."),
        ("cooldown_of", Name, "A tag. It modifies their cooldowns."),
        ("charges_of", Name, "A tag. It modifies their counts of charges."),
        ("op", Words(|| words(OPS)), "The default is add."),
        ("magnitude", Magnitude, "By how much."),
        ("strongest_in", Name, "A tag. Of the held modifiers that share it, only the strongest counts."),
    ],
    counts: &[
        (&["attribute", "tunable", "cost_of", "cooldown_of", "charges_of"], 1, 1),
        (&["strongest_in", "tunable", "cost_of", "cooldown_of", "charges_of"], 0, 1),
        (&["magnitude"], 1, 1),
    ],
};

pub(super) const RESPONSE: TableGrammar = TableGrammar {
    keys: &[
        ("when", Either(&[Words(|| words(WHENS)), Count(u16::MAX)]), "A turning point, or a count of stacks."),
        ("apply", NAMES, "Effects to apply to the same target."),
        ("execute", NAMES, "Executions to run."),
    ],
    counts: &[(&["when"], 1, 1), (&["apply", "execute"], 1, 2)],
};

pub(super) const DIMINISHING: TableGrammar = TableGrammar {
    keys: &[
        ("counter", Name, "An effect that stacks by target, and counts recent applications."),
        ("shares", Several(&SHARE), "The share of the duration at one stack of the counter, at two, and so on."),
    ],
    counts: &[(&["counter"], 1, 1), (&["shares"], 1, 1)],
};

pub(super) const STACKING: TableGrammar = TableGrammar {
    keys: &[
        ("limit", Count(u16::MAX), "The most stacks."),
        ("by", Words(|| words(STACK_KEYS)), "One stack on the target, or one for each instigator."),
        ("refresh", Words(|| words(REFRESHES)), "What a new stack does to the duration. The default is keep_longer."),
        ("carry_over", SHARE, "The share of the time left that a new stack keeps."),
        ("reset_period", Flag, "A new stack restarts the period."),
        ("expiry", Words(|| words(EXPIRIES)), "What the end of the duration does."),
        ("on_overflow", NAMES, "Effects to apply when the stack is full."),
        ("deny_overflow", Flag, "An application that finds the stack full refreshes nothing."),
        ("clear_on_overflow", Flag, "An application that finds the stack full removes it."),
    ],
    counts: &[(&["limit"], 1, 1)],
};

pub(super) const ABILITY: TableGrammar = TableGrammar {
    keys: &[
        ("steps", Spelling::Steps, "What it does, from top to bottom."),
        ("on", Spelling::Handlers, "Steps for its end, an interruption, or a hook of the game's."),
        ("aim", Table(&AIM), "What the player aims it at. Its steps know that as `aim`."),
        ("cost", Named(&ZERO_OR_MORE), "How much of each attribute."),
        ("cooldown", ZERO_OR_MORE, "In seconds."),
        ("charges", Either(&[Count(u8::MAX as u16), Spelling::Computed]), "How many uses it stores, from 1 to 255."),
        ("shared_cooldowns", Named(&ZERO_OR_MORE), "For how many seconds it starts each."),
        ("tunables", Named(&Magnitude), "Numbers that its steps read by name, and talents as `<ability>.<name>`."),
        ("keeps", Named(&ANY_NUMBER), "Numbers that last from one activation to the next, and what each starts at."),
        ("requires", NAMES, "It starts only if the actor has each of these tags."),
        ("blocked_by", NAMES, "It does not start while the actor has one of these tags."),
        ("interrupted_by", NAMES, "The same, and it is cancelled if the actor gets one."),
        ("despite", NAMES, "Incapacitating tags that do not stop it."),
        ("only_if", QUERIES, "It starts only if the actor's tags match each."),
        ("tags", NAMES, "They describe the ability. The actor does not get them."),
        ("owns", NAMES, "Tags that the actor has while it runs."),
        ("cancels", NAMES, "Starting it cancels the abilities that have one of these tags."),
        ("blocks", NAMES, "While it runs, the abilities that have one of these tags do not start."),
        ("buffer", Number(0.0, 1e9), "A press that is this many seconds early is kept."),
        ("passive", Flag, "It starts by itself, and stays on after its last step."),
        ("triggered_by", Name, "It starts when the actor is sent this event, whose payload is its `aim`."),
        ("triggered_when", Spelling::Query, "It starts each time that the actor's tags come to match."),
        (
            "overlap",
            Either(&[Words(|| words(OVERLAPS)), Count(u8::MAX as u16)]),
            "What a press does while it runs, or how many may run.",
        ),
        ("prediction", Words(|| words(PREDICTIONS)), "Where it runs. The default is predicted."),
        ("pressable", Flag, "Whether a player may activate it."),
        ("uncancellable", Flag, "A player may not cancel it."),
        ("public", Flag, "Others are told of it, and those who foresee the actor run it."),
    ],
    counts: &[],
};

pub(super) const AIM: TableGrammar = TableGrammar {
    keys: &[
        ("direction", ZERO_OR_MORE, "It is aimed in a direction, and reaches this far."),
        ("point", ZERO_OR_MORE, "It is aimed at a point within this range."),
        ("actor", ZERO_OR_MORE, "It is aimed at an actor within this range."),
        (
            "relations",
            Several(&Words(|| words(RELATIONS))),
            "What the actor may be to the caster. The default is enemy and neutral.",
        ),
        ("matching", QUERIES, "The actor's tags must match each."),
        ("through_walls", Flag, "The point or the actor may be behind the level."),
        ("radius", ZERO_OR_MORE, "How far it reaches around the aim."),
        ("cone", ZERO_OR_MORE, "Half its angle: radians, or a formula such as \"30deg\"."),
    ],
    counts: &[(&["direction", "point", "actor"], 1, 1)],
};

pub(super) const BLUEPRINT: TableGrammar = TableGrammar {
    keys: &[
        ("tags", NAMES, "Its tags."),
        ("attributes", Named(&ANY_NUMBER), "The bases that are not the initial ones."),
        ("effects", NAMES, "Effects that it applies to itself."),
        ("abilities", NAMES, "Abilities that it is granted."),
        ("intangible", Flag, "Areas pass over it, and so do shots unless it has hitboxes."),
        ("independent", Flag, "It is its own `source`, and gets the credit for what it does."),
        ("always_visible", Flag, "No range of sight hides it."),
        ("foreseen", Flag, "All who see it predict it."),
    ],
    counts: &[],
};

pub(super) const SIGHT: TableGrammar = TableGrammar {
    keys: &[
        ("range", Name, "The attribute that says how far an actor sees."),
        ("stealth", Name, "A tag that hides an actor from other teams."),
        ("true_sight", Name, "The attribute that says how far an actor sees through stealth."),
        ("blocked_by_level", Flag, "The level hides what is behind it."),
    ],
    counts: &[(&["range"], 1, 1)],
};

/// A wait that is written as a table.
pub(super) const WAIT: TableGrammar = TableGrammar {
    keys: &[
        ("event", Name, "The actor is sent this event. What that carries is then `payload`."),
        ("tag", Name, "The actor has this tag."),
        ("no_tag", Name, "The actor lacks this tag."),
    ],
    counts: &[(&["event", "tag", "no_tag"], 1, 1)],
};
