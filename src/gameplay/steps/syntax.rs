//! Parsing a formula, such as `20 + 0.6 * source.Power`. What its names mean is not known here.

use winnow::ascii::{Caseless, digit0, digit1, multispace0};
use winnow::combinator::{alt, cut_err, delimited, eof, not, opt, preceded, repeat, separated, terminated};
use winnow::error::{ContextError, ErrMode, StrContext, StrContextValue};
use winnow::stream::{LocatingSlice, Location};
use winnow::token::{one_of, take_till, take_while};
use winnow::{ModalResult, Parser};

use crate::gameplay::attribute::Function;

/// A formula is parsed and worked out by recursion, so these bound how deep that goes.
const LONGEST: usize = 500;
const DEEPEST: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Syntax {
    /// Where it is in the formula, in bytes.
    pub(crate) at: usize,
    pub(crate) form: Phrase,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Phrase {
    Number(f32),
    /// With its dots, and without its quotes.
    Name(String),
    Call(String, Vec<Syntax>),
    Operation(Function, Vec<Syntax>),
}

type Rest<'a> = LocatingSlice<&'a str>;

impl Syntax {
    /// The error is a place in `text`, and what is wrong there.
    pub(crate) fn parse(text: &str) -> Result<Self, (usize, String)> {
        if text.len() > LONGEST {
            return Err((0, format!("is longer than the limit of {LONGEST} bytes; give a part of it a name")));
        }
        let mut depth = 0_usize;
        for (at, bracket) in text.match_indices(['(', ')']) {
            depth = if bracket == "(" { depth + 1 } else { depth.saturating_sub(1) };
            if depth > DEEPEST {
                return Err((at, format!("has brackets more than {DEEPEST} deep")));
            }
        }
        let mut whole = delimited(multispace0, either, eof.context(expected("an operator, such as + or *")));
        whole.parse(Rest::new(text)).map_err(|error| {
            let wanted = error.inner().context().next().map_or("is malformed".to_owned(), ToString::to_string);
            let found = match text.get(error.offset()..).unwrap_or_default() {
                "" => "the end".to_owned(),
                rest => format!("{:?}", &rest[..rest.floor_char_boundary(20)]),
            };
            (error.offset(), format!("{wanted}, and found {found}"))
        })
    }
}

fn expected(what: &'static str) -> StrContext {
    StrContext::Expected(StrContextValue::Description(what))
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn word<'a>(word: &'static str) -> impl Parser<Rest<'a>, &'a str, ErrMode<ContextError>> {
    terminated(Caseless(word), not(one_of(is_in_name)))
}

type Rule<T> = for<'a> fn(&mut Rest<'a>) -> ModalResult<T>;

/// Operands with an operator between each two. They group from the left.
fn chain(rest: &mut Rest<'_>, mut operand: Rule<Syntax>, operator: Rule<Function>) -> ModalResult<Syntax> {
    let mut left = operand.parse_next(rest)?;
    while let Some((function, span)) = opt(terminated(operator.with_span(), multispace0)).parse_next(rest)? {
        let right = cut_err(operand).parse_next(rest)?;
        left = Syntax { at: span.start, form: Phrase::Operation(function, vec![left, right]) };
    }
    Ok(left)
}

/// An operand after any number of `operator`.
fn prefixed(rest: &mut Rest<'_>, operator: Rule<Function>, mut operand: Rule<Syntax>) -> ModalResult<Syntax> {
    let at = rest.current_token_start();
    let functions: Vec<_> = repeat(0.., terminated(operator, multispace0)).parse_next(rest)?;
    let operand = operand.parse_next(rest)?;
    Ok(functions.into_iter().fold(operand, |operand, function| match (function, &operand.form) {
        (Function::Negate, Phrase::Number(number)) => Syntax { at, form: Phrase::Number(-number) },
        _ => Syntax { at, form: Phrase::Operation(function, vec![operand]) },
    }))
}

fn either(rest: &mut Rest<'_>) -> ModalResult<Syntax> {
    chain(rest, both, |rest| alt((word("or"), "||")).value(Function::Or).parse_next(rest))
}

fn both(rest: &mut Rest<'_>) -> ModalResult<Syntax> {
    chain(rest, denial, |rest| alt((word("and"), "&&")).value(Function::And).parse_next(rest))
}

fn denial(rest: &mut Rest<'_>) -> ModalResult<Syntax> {
    prefixed(rest, |rest| alt((word("not"), "!")).value(Function::Not).parse_next(rest), comparison)
}

fn comparison(rest: &mut Rest<'_>) -> ModalResult<Syntax> {
    chain(rest, sum, |rest| {
        alt((
            "<=".value(Function::AtMost),
            ">=".value(Function::AtLeast),
            alt(("==", "=")).value(Function::Equal),
            "!=".value(Function::Unequal),
            "<".value(Function::Less),
            ">".value(Function::More),
        ))
        .parse_next(rest)
    })
}

fn sum(rest: &mut Rest<'_>) -> ModalResult<Syntax> {
    chain(rest, product, |rest| alt(('+'.value(Function::Add), '-'.value(Function::Subtract))).parse_next(rest))
}

fn product(rest: &mut Rest<'_>) -> ModalResult<Syntax> {
    chain(rest, signed, |rest| alt(('*'.value(Function::Multiply), '/'.value(Function::Divide))).parse_next(rest))
}

fn signed(rest: &mut Rest<'_>) -> ModalResult<Syntax> {
    prefixed(rest, |rest| '-'.value(Function::Negate).parse_next(rest), atom)
}

fn atom(rest: &mut Rest<'_>) -> ModalResult<Syntax> {
    let at = rest.current_token_start();
    let bracketed = delimited(('(', multispace0), cut_err(either), closing);
    let plain = alt((number, name_or_call)).map(|form| Syntax { at, form });
    terminated(alt((bracketed, plain)), multispace0).context(expected("a number, a name or a bracket")).parse_next(rest)
}

fn closing(rest: &mut Rest<'_>) -> ModalResult<char> {
    cut_err(')').context(expected("a closing bracket")).parse_next(rest)
}

/// `30%` is 0.3, and `30deg` is that angle in radians.
fn number(rest: &mut Rest<'_>) -> ModalResult<Phrase> {
    let digits = alt(((digit1, opt(('.', digit0))).take(), ('.', digit1).take()));
    let value: f64 = digits.parse_to().parse_next(rest)?;
    let units = alt(("%".value(value / 100.0), alt((word("deg"), "°")).value(value.to_radians())));
    let value = opt(preceded(multispace0, units)).parse_next(rest)?.unwrap_or(value);
    Ok(Phrase::Number(value as f32))
}

fn name_or_call(rest: &mut Rest<'_>) -> ModalResult<Phrase> {
    let quoted = delimited('\'', take_till(0.., '\''), cut_err('\'').context(expected("a closing quote")));
    let parts: Vec<&str> = separated(1.., alt((quoted, take_while(1.., is_in_name))), '.').parse_next(rest)?;
    let name = parts.join(".");
    let arguments = separated(0.., either, (',', multispace0));
    Ok(match opt(delimited((multispace0, '(', multispace0), arguments, closing)).parse_next(rest)? {
        Some(arguments) => Phrase::Call(name, arguments),
        None => Phrase::Name(name),
    })
}
