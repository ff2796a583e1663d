//! Numeric bounds, compared exactly whatever the mix of integers and floats.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};
use serde_json::Value;

use crate::issue::Issue;
use crate::schema::{Format, prose};

#[derive(Debug, Clone)]
pub(crate) enum Exact {
    Integer(BigInt),
    Float(f64),
}

impl Exact {
    pub(super) fn of(value: &Value) -> Option<Self> {
        let number = value.as_number()?;
        number.as_str().parse().map(Self::Integer).ok().or_else(|| number.as_f64().map(Self::Float))
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integer(left), Self::Integer(right)) => left.cmp(right),
            (Self::Float(left), Self::Float(right)) => left.partial_cmp(right).unwrap_or(Ordering::Equal),
            (Self::Integer(integer), Self::Float(float)) => {
                let fraction = if float.floor() == *float { Ordering::Equal } else { Ordering::Less };
                integer.cmp(&BigInt::from_f64(float.floor()).unwrap_or_default()).then(fraction)
            }
            (Self::Float(_), Self::Integer(_)) => other.compare(self).reverse(),
        }
    }

    fn approximately(&self) -> f64 {
        match self {
            Self::Integer(integer) => integer.to_f64().unwrap_or_default(),
            Self::Float(float) => *float,
        }
    }
}

#[derive(Debug)]
struct Bound {
    keyword: &'static str,
    limit: Exact,
    /// The side of the limit that is out.
    beyond: Ordering,
    exclusive: bool,
}

#[derive(Debug)]
pub(crate) struct Bounds(Vec<Bound>);

const KEYWORDS: [(&str, Ordering, bool); 4] = [
    ("minimum", Ordering::Less, false),
    ("exclusiveMinimum", Ordering::Less, true),
    ("maximum", Ordering::Greater, false),
    ("exclusiveMaximum", Ordering::Greater, true),
];

impl Bounds {
    pub(super) fn new(keywords: &[(&str, &Value)], formats: bool) -> Option<Box<Self>> {
        let mut bounds = Vec::new();
        let mut add = |name: &str, limit: Exact| {
            let known = KEYWORDS.iter().find(|(keyword, ..)| *keyword == name);
            bounds.extend(known.map(|&(keyword, beyond, exclusive)| Bound { keyword, limit, beyond, exclusive }));
        };
        for &(keyword, value) in keywords {
            match Format::INTEGERS.iter().find(|(name, ..)| formats && keyword == "format" && value == name) {
                Some(&(_, min, max)) => {
                    add("minimum", Exact::Integer(min.into()));
                    add("maximum", Exact::Integer(max.into()));
                }
                None if keyword.ends_with("imum") => Exact::of(value).into_iter().for_each(|limit| add(keyword, limit)),
                None => {}
            }
        }
        (!bounds.is_empty()).then(|| Box::new(Self(bounds)))
    }

    /// A range of floats that are all within the bounds. It may leave out a few at its ends.
    pub(super) fn float_range(bounds: Option<&Self>) -> (f64, f64) {
        bounds.iter().flat_map(|bounds| &bounds.0).fold((f64::MIN, f64::MAX), |(min, max), bound| {
            let limit = bound.limit.approximately();
            let steps_in = bound.exclusive || limit.abs() >= (1u64 << 53) as f64;
            match bound.beyond {
                Ordering::Less => (min.max(if steps_in { limit.next_up() } else { limit }), max),
                _ => (min, max.min(if steps_in { limit.next_down() } else { limit })),
            }
        })
    }

    /// Likewise, of integers.
    pub(super) fn integer_range(bounds: Option<&Self>) -> (i64, i64) {
        let (min, max) = Self::float_range(bounds);
        if min >= i64::MAX as f64 || max <= i64::MIN as f64 { (1, 0) } else { (min.ceil() as i64, max.floor() as i64) }
    }

    /// What is wrong with `number`, if anything.
    pub(crate) fn broken_by(&self, number: &Exact) -> Option<impl FnOnce() -> Issue> {
        let bound = self.0.iter().find(|bound| match number.compare(&bound.limit) {
            Ordering::Equal => bound.exclusive,
            side => side == bound.beyond,
        })?;
        Some(|| {
            let limit = match &bound.limit {
                Exact::Integer(integer) => integer.to_string().parse().unwrap_or_default(),
                Exact::Float(float) => Value::from(*float),
            };
            let code = if bound.beyond == Ordering::Less { "too_small" } else { "too_large" };
            Issue::new(code, format!("expected {}", prose::constraint(bound.keyword, &limit)))
        })
    }
}
