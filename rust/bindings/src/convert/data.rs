//! Parsed Python data as an [`Input`].

use std::borrow::Cow;

use num_bigint::BigInt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyInt};
use toolwire_core::issue::Issue;
use toolwire_core::json::{Fault, FaultKind, Input, Key, Kind, Next, Number, Str};
use toolwire_core::limits;
use toolwire_core::plan::Plan;
use toolwire_core::run::{Json, Run};

use crate::raw;

/// Every handle owns its object, so a hook that changes the data meanwhile frees nothing that is in use.
pub struct Data<'py> {
    budget: usize,
    py: std::marker::PhantomData<Python<'py>>,
}

impl Data<'_> {
    pub fn new() -> Self {
        Self { budget: limits::DATA_VALUES, py: std::marker::PhantomData }
    }

    #[inline]
    fn spend(&mut self) -> Result<(), Fault> {
        self.budget = self.budget.checked_sub(1).ok_or(FaultKind::TooManyValues)?;
        Ok(())
    }
}

#[cold]
fn big_integer(integer: &Bound<'_, PyInt>) -> Result<Number, Fault> {
    let value: BigInt = integer.extract().map_err(|_| FaultKind::TooManyDigits)?;
    // A digit takes between three and four bits.
    let digits = limits::INTEGER_DIGITS as u64;
    let fits = value.bits() < 3 * digits
        || (value.bits() < 4 * digits && value.magnitude().to_string().len() as u64 <= digits);
    if fits { Ok(Number::Big) } else { Err(FaultKind::TooManyDigits.into()) }
}

impl<'py> Input for Data<'py> {
    type Value = Bound<'py, PyAny>;
    type Items = usize;
    /// The position in the dict, and the value of a key that was not predicted.
    type Members = (isize, Option<Bound<'py, PyAny>>);
    const IS_PARSED: bool = true;

    #[inline]
    fn kind(&self, at: &Self::Value) -> Kind {
        raw::kind(at)
    }

    #[inline]
    fn null(&mut self, _: &Self::Value) -> Result<(), Fault> {
        Ok(())
    }

    #[inline]
    fn boolean(&mut self, at: &Self::Value) -> Result<bool, Fault> {
        Ok(at.is(PyBool::new(at.py(), true)))
    }

    #[inline(always)]
    fn number(&mut self, at: &Self::Value) -> Result<Number, Fault> {
        match at.cast::<PyInt>() {
            Ok(integer) => {
                raw::integer_value(integer).map_or_else(|| big_integer(integer), |small| Ok(Number::Int(small)))
            }
            Err(_) => Ok(Number::Float(raw::float_value(at).ok_or(FaultKind::BadNumber)?)),
        }
    }

    fn literal(&self, at: &Self::Value) -> Cow<'_, str> {
        Cow::Owned(match raw::float_value(at) {
            Some(float) if float.fract() == 0.0 => format!("{float:.1}"),
            Some(float) => float.to_string(),
            None => at.extract::<BigInt>().unwrap_or_default().to_string(),
        })
    }

    #[inline(always)]
    fn string<'a>(&'a mut self, at: &'a Self::Value) -> Result<Str<'a>, Fault> {
        raw::text_of(at).ok_or_else(|| {
            if raw::kind(at) == Kind::String { FaultKind::LoneSurrogate } else { FaultKind::KeyNotString }.into()
        })
    }

    fn other(&mut self, _: &Self::Value) -> Result<(), Fault> {
        Ok(())
    }

    #[inline]
    fn items(&mut self, _: &Self::Value) -> Result<usize, Fault> {
        Ok(0)
    }

    #[inline(always)]
    fn next_item(&mut self, at: &Self::Value, index: &mut usize) -> Result<Option<Self::Value>, Fault> {
        self.spend()?;
        *index += 1;
        Ok(raw::sequence_item(at, *index - 1))
    }

    #[inline]
    fn members(&mut self, _: &Self::Value) -> Result<Self::Members, Fault> {
        Ok((0, None))
    }

    #[inline(always)]
    fn next_member(
        &mut self,
        at: &Self::Value,
        members: &mut Self::Members,
        predicted: Option<&Key>,
    ) -> Result<Next<Self::Value>, Fault> {
        self.spend()?;
        let Some((key, value)) = at.cast::<PyDict>().ok().and_then(|dict| raw::next_member(dict, &mut members.0))
        else {
            return Ok(Next::End);
        };
        if let Some(predicted) = predicted
            && let Some(text) = raw::text_of(&key)
            && predicted.is(text.as_str())
        {
            return Ok(Next::Predicted(value));
        }
        members.1 = Some(value);
        Ok(Next::Key(key))
    }

    #[inline]
    fn member_value(&mut self, members: &mut Self::Members) -> Result<Self::Value, Fault> {
        Ok(members.1.take().ok_or(FaultKind::ExpectedValue)?)
    }

    fn identity(&self, at: &Self::Value) -> usize {
        at.as_ptr().addr()
    }

    fn position(&self) -> usize {
        0
    }

    fn resume(&mut self, _: usize) {}

    #[inline]
    fn finish(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn source(&self) -> Option<&str> {
        None
    }
}

/// Parsed data as a JSON tree.
pub fn to_tree(data: &Bound<'_, PyAny>) -> Result<serde_json::Value, Vec<Issue>> {
    let any = Plan::unconstrained();
    let mut run = Run::new(&any, Data::new(), false);
    run.root(data, &mut Json(&any)).ok_or_else(|| run.take_issues())
}
