//! Strings, numbers and enums.

use std::ops::RangeInclusive;

use num_traits::ToPrimitive;
use serde_json::Value;

use super::{Output, Run, Step, Stop, issues, read};
use crate::issue::Issue;
use crate::json::number::exact_integer;
use crate::json::{Input, Kind, Number, Str};
use crate::plan::{Bounds, Choices, ConstantId, Exact, Text};
use crate::shape::{Codec, is_plain_decimal};

/// Up to here, every integer is a float too.
const EXACT_IN_A_FLOAT: u64 = 1 << 53;

/// The bound that the length of `text` breaks. Most strings are settled by their length in bytes.
#[inline]
fn broken_length(text: Str<'_>, min: usize, max: usize) -> Option<(&'static str, usize)> {
    let bytes = text.as_str().len();
    if bytes <= max && min <= if text.is_ascii() { bytes } else { bytes.div_ceil(4) } {
        return None;
    }
    match text.chars() {
        chars if chars < min => Some(("minLength", min)),
        chars if chars > max => Some(("maxLength", max)),
        _ => None,
    }
}

impl<I: Input> Run<'_, I> {
    #[inline(always)]
    pub(super) fn string<O: Output>(&mut self, min: usize, max: usize, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let text = read!(self, self.input.string(at));
        match broken_length(text, min, max) {
            None => Ok(out.string(text)?),
            Some((keyword, bound)) => Err(self.invalid(1, move || issues::length(keyword, bound))),
        }
    }

    #[inline(never)]
    pub(super) fn text<O: Output>(&mut self, rules: &Text, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let digits;
        let text = if self.input.kind(at) == Kind::Number {
            read!(self, self.input.number(at));
            self.decoded = true;
            digits = self.input.literal(at);
            Str::new(&digits)
        } else {
            read!(self, self.input.string(at))
        };
        let expected = |code, what: &str, name: &str| Issue::new(code, format!("expected {what}{name}"));
        let issue = if let Some((keyword, bound)) = broken_length(text, rules.min, rules.max) {
            issues::length(keyword, bound)
        } else if let Some(pattern) = &rules.pattern
            && !(rules.takes_any_decimal && is_plain_decimal(text.as_str()))
            && let verdict @ (Ok(false) | Err(_)) = pattern.is_match(text.as_str(), &mut self.pattern_steps)
        {
            match (verdict, rules.codec) {
                (Err(_), _) => return Err(self.fatal(issues::pattern_budget())),
                (_, Some(Codec::Decimal)) => expected("pattern", "a decimal number that matches ", &pattern.source),
                _ => expected("pattern", "a match for the pattern ", &pattern.source),
            }
        } else if let Some(format) = rules.format.filter(|format| !format.accepts(text.as_str())) {
            expected("format", "the format ", &format.name)
        } else {
            match rules.codec.map(|codec| codec.read(text.as_str())) {
                None | Some(Ok(None)) => return Ok(out.string(text)?),
                Some(Ok(Some(parsed))) => {
                    if self.is_direct && !rules.codec.is_some_and(|codec| codec.is_canonical(text.as_str())) {
                        return Err(Stop(1));
                    }
                    // Another library parses the text itself.
                    self.decoded |= !self.mode.trusting;
                    return Ok(out.parsed(&parsed, text, rules.zones)?);
                }
                Some(Err(what)) => expected("format", what, ""),
            }
        };
        Err(self.invalid(1, || issue))
    }

    #[inline(always)]
    pub(super) fn integer<O: Output>(
        &mut self,
        range: RangeInclusive<i64>,
        bounds: Option<&Bounds>,
        at: &I::Value,
        out: &mut O,
    ) -> Step<O::Value> {
        match read!(self, self.input.number(at)) {
            Number::Int(integer) if *range.start() <= integer && integer <= *range.end() => Ok(out.integer(integer)?),
            number => self.exact_integer(number, bounds, at, out),
        }
    }

    #[cold]
    #[inline(never)]
    fn exact_integer<O: Output>(
        &mut self,
        number: Number,
        bounds: Option<&Bounds>,
        at: &I::Value,
        out: &mut O,
    ) -> Step<O::Value> {
        match number {
            _ if self.is_direct => return Err(Stop(1)),
            // Whether 1.0 will do for 1 is the other library's to say.
            Number::Float(float) if self.mode.trusting => return self.exact_float(float, bounds, at, out),
            _ => {}
        }
        let Some(integer) = exact_integer(&self.input.literal(at)) else {
            return Err(self.invalid(1, issues::fraction));
        };
        self.decoded |= matches!(number, Number::Float(_));
        self.check_bounds(&Exact::Integer(integer.clone()), bounds)?;
        Ok(match integer.to_i64() {
            Some(small) => out.integer(small)?,
            None => out.big_integer(&integer.to_string())?,
        })
    }

    #[inline(always)]
    pub(super) fn number<O: Output>(
        &mut self,
        range: RangeInclusive<f64>,
        bounds: Option<&Bounds>,
        to_float: bool,
        at: &I::Value,
        out: &mut O,
    ) -> Step<O::Value> {
        let within = |float: f64| *range.start() <= float && float <= *range.end();
        match read!(self, self.input.number(at)) {
            Number::Float(float) if within(float) && !self.mode.trusting => Ok(out.float(float)?),
            Number::Int(integer) if integer.unsigned_abs() <= EXACT_IN_A_FLOAT && within(integer as f64) => {
                let to_float = to_float && !self.mode.trusting;
                self.decoded |= to_float;
                Ok(if to_float { out.float(integer as f64)? } else { out.integer(integer)? })
            }
            Number::Float(float) => self.exact_float(float, bounds, at, out),
            integer => self.exact_integer(integer, bounds, at, out),
        }
    }

    #[cold]
    #[inline(never)]
    fn exact_float<O: Output>(
        &mut self,
        float: f64,
        bounds: Option<&Bounds>,
        at: &I::Value,
        out: &mut O,
    ) -> Step<O::Value> {
        if self.is_direct {
            return Err(Stop(1));
        }
        self.check_bounds(&Exact::Float(float), bounds)?;
        Ok(if self.mode.trusting && !I::IS_PARSED {
            out.exact_float(float, &self.input.literal(at))?
        } else {
            out.float(float)?
        })
    }

    fn check_bounds(&mut self, number: &Exact, bounds: Option<&Bounds>) -> Step<()> {
        bounds.and_then(|bounds| bounds.broken_by(number)).map_or(Ok(()), |issue| Err(self.invalid(1, issue)))
    }

    #[inline(always)]
    pub(super) fn choice<O: Output>(&mut self, choices: &Choices, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let constant = self.chosen(choices, at)?;
        self.decoded |= choices.decodes;
        Ok(out.constant(ConstantId(constant)))
    }

    /// The number of the choice at `at`.
    #[inline(always)]
    pub(super) fn chosen(&mut self, choices: &Choices, at: &I::Value) -> Step<u32> {
        if self.input.kind(at) != Kind::String {
            return self.chosen_other(choices, at);
        }
        let found = choices.string(read!(self, self.input.string(at)).as_str());
        found.map_or_else(|| self.chosen_variant(choices, at), Ok)
    }

    #[cold]
    #[inline(never)]
    fn chosen_variant(&mut self, choices: &Choices, at: &I::Value) -> Step<u32> {
        // In a union, a member that fits as it is comes first.
        if self.mode.hasty || self.is_direct {
            return Err(Stop(1));
        }
        let found = choices.variant(read!(self, self.input.string(at)).as_str());
        self.decoded |= found.is_some();
        found.ok_or_else(|| self.not_chosen(choices, Kind::String))
    }

    #[inline(never)]
    fn chosen_other(&mut self, choices: &Choices, at: &I::Value) -> Step<u32> {
        let kind = self.input.kind(at);
        let found = match kind {
            Kind::Boolean => choices.other(&read!(self, self.input.boolean(at)).into()),
            Kind::Number => match read!(self, self.input.number(at)) {
                Number::Int(integer) => choices.integer(integer),
                Number::Float(float) if float.fract() != 0.0 => choices.other(&float.into()),
                // Not every library takes 1.0 for 1.
                _ if self.is_direct || self.mode.trusting => None,
                _ => {
                    self.decoded = true;
                    self.input.literal(at).parse().ok().and_then(|number| choices.other(&Value::Number(number)))
                }
            },
            _ => self.skip(at).map(|()| None)?,
        };
        found.ok_or_else(|| self.not_chosen(choices, kind))
    }

    /// A wrong constant is most likely another member's tag, so it weighs the most.
    #[cold]
    fn not_chosen(&mut self, choices: &Choices, kind: Kind) -> Stop {
        self.invalid(if choices.len() == 1 { 8 } else { 1 }, || choices.missed_by(kind))
    }
}
