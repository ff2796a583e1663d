//! From whatever is passed as a contract to its compiled plan.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};

use super::engine::Engine;
use super::snapshot::Snapshot;
use super::spec::Spec;
use crate::convert::compiled::Compiled;
use crate::raw;

/// The Python side of compiling a declaration.
struct Resolver {
    for_contract: Py<PyAny>,
    /// Gives `None` for a callable that is no contract.
    for_coerce: Py<PyAny>,
}

static RESOLVER: PyOnceLock<Resolver> = PyOnceLock::new();

#[pyfunction]
pub fn set_resolver(py: Python<'_>, for_contract: Py<PyAny>, for_coerce: Py<PyAny>) {
    RESOLVER.get_or_init(py, || Resolver { for_contract, for_coerce });
}

/// The plan of a `ToolSpec` or a `Validator`.
#[inline(always)]
pub fn compiled<'a>(contract: &'a Bound<'_, PyAny>) -> Option<&'a Compiled> {
    if contract.is_instance_of::<PyDict>() {
        raw::cast_subclass::<Spec>(contract)?.get().engine().map(|engine| &engine.compiled)
    } else {
        raw::cast_subclass::<Engine>(contract).map(|engine| &engine.get().compiled)
    }
}

/// Something that [`compiled`] takes, unless `contract` is a plain callable and `may_be_callable`.
pub fn resolve<'py>(contract: &Bound<'py, PyAny>, may_be_callable: bool) -> PyResult<Bound<'py, PyAny>> {
    if compiled(contract).is_some() {
        return Ok(contract.clone());
    }
    let py = contract.py();
    if contract.is_instance_of::<Spec>() {
        return contract.getattr(pyo3::intern!(py, "validator"));
    }
    if contract.is_instance_of::<PyType>()
        && let Some(validator) = cached_on(contract)
    {
        return Ok(validator);
    }
    let resolver = RESOLVER.get(py).ok_or_else(|| PyRuntimeError::new_err("toolwire is not imported"))?;
    if may_be_callable { &resolver.for_coerce } else { &resolver.for_contract }.bind(py).call1((contract,))
}

/// The validator that `_contracts.py` keeps on a class. It is read from here, so that a hit needs no Python frame.
fn cached_on<'py>(class: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    let cache = class.getattr(pyo3::intern!(class.py(), "__toolwire__")).ok()?;
    // The cache may be inherited, so the key is the class's own `id`.
    let entry = cache.cast::<PyDict>().ok()?.get_item(class.as_ptr().addr()).ok()??;
    let entry = entry.cast::<PyTuple>().ok()?;
    let snapshot = entry.get_item(0).ok()?;
    if !snapshot.cast::<Snapshot>().ok()?.get().is_current(class.py()) {
        return None;
    }
    entry.get_item(1).ok()
}
