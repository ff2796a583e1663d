//! `assert_dto`.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyCFunction, PyDict, PyString};
use toolwire_core::issue::Issue;
use toolwire_core::run::Aborted;

use super::contract::{compiled, resolve};
use crate::convert::errors;
use crate::convert::text;
use crate::raw;

/// The DTO for a model's arguments, or `ValidationError`.
///
/// Args:
///     contract: The `ToolSpec` that the model was sent, a `Validator`, or a declaration.
///     value: JSON text if it is a `str` or bytes-like, where blank text is `{}`. Anything else is parsed data.
///     lax: Where a value would be rejected, read JSON held in a string, and null for an optional field as absent.
#[pyfunction]
#[pyo3(signature = (contract, value, *, lax=false))]
pub fn assert_dto<'py>(
    contract: &Bound<'py, PyAny>,
    value: &Bound<'py, PyAny>,
    lax: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let contract = resolve(contract, false)?;
    let engine = compiled(&contract).ok_or_else(|| PyRuntimeError::new_err("the contract did not compile"))?;
    engine
        .read_any(text::immutable(value)?.as_ref().unwrap_or(value), lax)
        .map_err(|issues| errors::invalid(value.py(), issues))
}

pub struct AssertDto;

impl raw::FastCall for AssertDto {
    fn general() -> &'static PyOnceLock<Py<PyCFunction>> {
        static GENERAL: PyOnceLock<Py<PyCFunction>> = PyOnceLock::new();
        &GENERAL
    }

    #[inline(always)]
    fn call<'py>(
        contract: &Bound<'py, PyAny>,
        value: &Bound<'py, PyAny>,
    ) -> Option<Result<Bound<'py, PyAny>, Aborted>> {
        let is_usual =
            value.is_instance_of::<PyString>() || value.is_instance_of::<PyDict>() || value.is_instance_of::<PyBytes>();
        let engine = compiled(contract).filter(|_| is_usual)?;
        Some(engine.read_any(value, false).map_err(raise))
    }
}

#[cold]
#[inline(never)]
fn raise(issues: Vec<Issue>) -> Aborted {
    Python::attach(|py| errors::invalid(py, issues).restore(py));
    Aborted
}
