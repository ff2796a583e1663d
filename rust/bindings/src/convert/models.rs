//! What a Pydantic model, such as an SDK's object, keeps beside its fields.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PySet, PyString};

use crate::raw;

/// The slots of a Pydantic model. Its fields are in its `__dict__`.
pub const MODEL_SLOTS: [&str; 3] = ["__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__"];
pub const FIELDS_SET_SLOT: usize = 0;
const EXTRA_SLOT: usize = 1;

/// Those of `pydantic.BaseModel`. They are found when the first model is met, so that nothing imports Pydantic before.
static BASE_SLOTS: PyOnceLock<Option<raw::Slots>> = PyOnceLock::new();

/// The dict of a model's extra fields, or Python's `None`. `None` if the object is no model.
#[inline]
pub fn extra_fields<'py>(object: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    slot_value(object, EXTRA_SLOT)
}

/// True if a model was made without this field.
#[inline]
pub fn is_unset(model: &Bound<'_, PyAny>, field: &Bound<'_, PyString>) -> bool {
    let names = slot_value(model, FIELDS_SET_SLOT);
    let Some(Ok(names)) = names.as_ref().map(Bound::cast::<PySet>) else { return false };
    matches!(names.contains(field), Ok(false))
}

#[inline(always)]
fn slot_value<'py>(model: &Bound<'py, PyAny>, slot: usize) -> Option<Bound<'py, PyAny>> {
    if let Some(Some(slots)) = BASE_SLOTS.get(model.py())
        && let Some(value) = slots.get_inherited(model, slot)
    {
        return Some(value);
    }
    by_name(model, slot)
}

/// For the first model, and for one whose class has put something else in place of the slot.
#[cold]
fn by_name<'py>(model: &Bound<'py, PyAny>, slot: usize) -> Option<Bound<'py, PyAny>> {
    let name = match slot {
        EXTRA_SLOT => intern!(model.py(), MODEL_SLOTS[EXTRA_SLOT]),
        _ => intern!(model.py(), MODEL_SLOTS[FIELDS_SET_SLOT]),
    };
    let value = raw::own_attribute(model, name)?;
    BASE_SLOTS.get_or_init(model.py(), || base_slots(model.py()).ok());
    Some(value)
}

fn base_slots(py: Python<'_>) -> PyResult<raw::Slots> {
    let base = py.import("pydantic")?.getattr("BaseModel")?;
    raw::Slots::new(base.cast()?, MODEL_SLOTS)
}
