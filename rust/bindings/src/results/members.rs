//! The members of a container in a result.
//!
//! Writing a member may run the user's code, or let another thread run, and either may change the container. So a list
//! or a dict is copied first. Python's other containers raise an error when they change.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::{PyDict, PyList, PyTuple};
use smallvec::SmallVec;

use super::Object;
use super::limits::{Budget, MOST_ITEMS, refusal};
use crate::raw;

pub type Members<T> = SmallVec<[T; 8]>;

/// The items of a list or a tuple. `None` for any other iterable, whose items are to be read one by one.
#[inline]
pub fn listed<'py>(value: &Object<'py>, budget: &mut Budget) -> PyResult<Option<Members<Object<'py>>>> {
    let items: Members<_> = if let Ok(list) = value.cast_exact::<PyList>() {
        budget.count(list.len())?;
        with_critical_section(value, || list.iter().collect())
    } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
        budget.count(tuple.len())?;
        tuple.iter().collect()
    } else if value.is_instance_of::<PyList>() {
        let items: Members<_> = bounded(value)?.collect::<PyResult<_>>()?;
        budget.count(items.len())?;
        items
    } else {
        return Ok(None);
    };
    Ok(Some(items))
}

/// The items of an iterable, with an error in place of the first one too many.
#[cold]
pub fn bounded<'py>(value: &Object<'py>) -> PyResult<impl Iterator<Item = PyResult<Object<'py>>> + use<'py>> {
    Ok(value.try_iter()?.enumerate().map(|(index, item)| {
        if index == MOST_ITEMS {
            return Err(refusal("an iterable in the result has more than a million items"));
        }
        item
    }))
}

/// The keys and values of a mapping.
#[inline]
pub fn pairs<'py>(value: &Object<'py>, budget: &mut Budget) -> PyResult<Members<(Object<'py>, Object<'py>)>> {
    let mut pairs = Members::new();
    if let Ok(dict) = value.cast_exact::<PyDict>() {
        with_critical_section(value, || {
            let mut position = 0;
            while let Some(pair) = raw::next_member(dict, &mut position) {
                pairs.push(pair);
            }
        });
    } else {
        for pair in bounded(&value.call_method0(intern!(value.py(), "items"))?)? {
            pairs.push(pair?.extract()?);
        }
    }
    budget.count(pairs.len())?;
    Ok(pairs)
}
