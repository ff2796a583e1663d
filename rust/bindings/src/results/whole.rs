//! Whether a result has nothing to hide, so that Python code can be given it without a walk in Python.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::writer::{Object, form_at, tag};
use crate::raw;

const DEEPEST: usize = 100;
/// Shared references can stand for far more values than there is time for.
const MOST_VALUES: usize = 16 << 20;

/// True only if it is certain that writing `value` at `place` leaves nothing out. No iterator is advanced.
#[pyfunction]
#[pyo3(signature = (value, place, /))]
pub fn is_shown_whole(value: &Object<'_>, place: &Object<'_>) -> PyResult<bool> {
    Walk { values_left: MOST_VALUES }.is_whole(value, place, 0)
}

struct Walk {
    values_left: usize,
}

impl Walk {
    /// A place that is `None` is hidden.
    fn is_whole<'py>(&mut self, value: &Object<'py>, place: &Object<'py>, depth: usize) -> PyResult<bool> {
        if place.is_none() || self.values_left == 0 {
            return Ok(false);
        }
        self.values_left -= 1;
        if is_scalar(value) {
            return Ok(true);
        }
        if depth == DEEPEST || toolwire_core::stack::is_low() {
            return Ok(false);
        }
        let form = form_at(place.cast()?, value)?;
        let [tag, parts @ ..] = form.cast::<PyTuple>()?.as_slice() else { return Ok(false) };
        match (tag.extract::<u8>()?, parts) {
            (tag::SCALAR | tag::DATE | tag::ATTACHED, _) => Ok(true),
            (tag::ITEMS, [positions, rest]) => self.items(value, positions.cast::<PyTuple>()?.as_slice(), rest, depth),
            (tag::ENTRIES, [named, rest, _]) => self.entries(value, named.cast()?, rest, depth),
            (tag::FIELDS, [fields, absent, withholds]) if !withholds.is_truthy()? => {
                self.fields(value, fields.cast()?, absent, depth)
            }
            (tag::CONVERTED, [_, _, withholds]) if !withholds.is_none() => {
                Ok(!withholds.call1((value,))?.is_truthy()?)
            }
            // A class that cannot be written fails here, and is for the caller to judge.
            (tag::CONVERTED, [convert, place, _]) => match convert.call1((value,)) {
                Ok(converted) => self.is_whole(&converted, place, depth + 1),
                Err(error) if error.is_instance_of::<pyo3::exceptions::PyTypeError>(value.py()) => Ok(false),
                Err(error) => Err(error),
            },
            _ => Ok(false),
        }
    }

    fn items<'py>(
        &mut self,
        value: &Object<'py>,
        positions: &[Object<'py>],
        rest: &Object<'py>,
        depth: usize,
    ) -> PyResult<bool> {
        if !(value.is_exact_instance_of::<PyList>() || value.is_exact_instance_of::<PyTuple>()) {
            return Ok(false);
        }
        for (index, item) in (0..).map_while(|index| Some((index, raw::sequence_item(value, index)?))) {
            if !self.is_whole(&item, positions.get(index).unwrap_or(rest), depth + 1)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn entries<'py>(
        &mut self,
        value: &Object<'py>,
        named: &Bound<'py, PyDict>,
        rest: &Object<'py>,
        depth: usize,
    ) -> PyResult<bool> {
        let Ok(dict) = value.cast_exact::<PyDict>() else { return Ok(false) };
        let mut position = 0;
        while let Some((key, member)) = raw::next_member(dict, &mut position) {
            let own = if named.is_empty() { None } else { named.get_item(key)? };
            if !self.is_whole(&member, own.as_ref().unwrap_or(rest), depth + 1)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn fields<'py>(
        &mut self,
        value: &Object<'py>,
        fields: &Bound<'py, PyTuple>,
        absent: &Object<'py>,
        depth: usize,
    ) -> PyResult<bool> {
        for field in fields.as_slice() {
            let [_, name, place, ..] = field.cast::<PyTuple>()?.as_slice() else { return Ok(false) };
            match value.getattr_opt(name.cast::<PyString>()?)? {
                Some(member) if member.is(absent) || self.is_whole(&member, place, depth + 1)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

#[inline]
fn is_scalar(value: &Object<'_>) -> bool {
    value.is_exact_instance_of::<PyString>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_none()
}
