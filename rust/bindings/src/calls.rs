//! `assert_dto`, and the way from a contract to its engine.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyCFunction, PyDict, PyString, PyType};
use toolwire_core::run::Aborted;

use crate::engine::{Engine, Outcome, Spec};
use crate::errors::{self, OrAbort};
use crate::{raw, text};

/// The Python side of compiling a declaration.
struct Resolver {
    /// Its cache of classes, which is read from here so that a hit needs no Python frame.
    by_class: Py<PyDict>,
    for_contract: Py<PyAny>,
    /// Gives `None` for a callable that is no contract.
    for_coerce: Py<PyAny>,
}

static RESOLVER: PyOnceLock<Resolver> = PyOnceLock::new();

#[pyfunction]
pub fn set_resolver(py: Python<'_>, by_class: Py<PyDict>, for_contract: Py<PyAny>, for_coerce: Py<PyAny>) {
    RESOLVER.get_or_init(py, || Resolver { by_class, for_contract, for_coerce });
}

/// The engine of a `ToolSpec` or a `Validator`.
#[inline(always)]
pub fn compiled<'a>(contract: &'a Bound<'_, PyAny>) -> Option<&'a Engine> {
    if contract.is_instance_of::<PyDict>() {
        contract.cast::<Spec>().ok().map(|spec| spec.get().engine())
    } else {
        contract.cast::<Engine>().ok().map(Bound::get)
    }
}

/// Something that [`compiled`] takes, unless `contract` is a plain callable and `may_be_callable`.
pub fn resolve<'py>(contract: &Bound<'py, PyAny>, may_be_callable: bool) -> PyResult<Bound<'py, PyAny>> {
    if compiled(contract).is_some() {
        return Ok(contract.clone());
    }
    let py = contract.py();
    let resolver = RESOLVER.get(py).ok_or_else(|| PyRuntimeError::new_err("toolwire is not imported"))?;
    if contract.is_instance_of::<PyType>()
        && let Ok(Some(known)) = resolver.by_class.bind(py).get_item(contract)
    {
        return Ok(known);
    }
    if may_be_callable { &resolver.for_coerce } else { &resolver.for_contract }.bind(py).call1((contract,))
}

/// `value` is a `str`, `bytes` or parsed data.
#[inline(always)]
fn read<'py>(engine: &Engine, value: &Bound<'py, PyAny>, lax: bool) -> Outcome<'py> {
    if value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>() {
        text::read(value)
            .map_err(|fault| vec![fault.into()])
            .and_then(|text| engine.read_arguments(value.py(), text, lax))
    } else {
        engine.read_data(value, lax)
    }
}

/// The DTO for a model's arguments, or `ValidationError`.
///
/// `contract` is a `ToolSpec`, a `Validator` or a declaration. A `str` or bytes-like `value` is JSON text, and blank
/// text is `{}`; anything else is parsed data. With `lax`, a value that would be rejected may be JSON held in a string,
/// or null for an optional field.
#[pyfunction]
#[pyo3(signature = (contract, value, *, lax=false))]
pub fn assert_dto<'py>(
    contract: &Bound<'py, PyAny>,
    value: &Bound<'py, PyAny>,
    lax: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let contract = resolve(contract, false)?;
    let engine = compiled(&contract).ok_or_else(|| PyRuntimeError::new_err("the contract did not compile"))?;
    read(engine, text::immutable(value)?.as_ref().unwrap_or(value), lax)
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
        let engine = compiled(contract).filter(|engine| is_usual && !engine.plan.calls_host)?;
        Some(
            read(engine, value, false)
                .or_else(|issues| Python::attach(|py| Err(errors::invalid(py, issues)).or_abort(py))),
        )
    }
}
