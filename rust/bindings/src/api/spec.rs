//! The native half of `ToolSpec`.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{PyTraverseError, PyVisit};
use toolwire_core::dialect::Usage;

use super::engine::Engine;
use super::providers;
use crate::convert::compiled::UNCONSTRAINED;
use crate::convert::errors;
use crate::raw;

/// A dict that leads to its engine without an attribute look-up.
#[pyclass(frozen, subclass, extends = PyDict, module = "toolwire._native")]
pub struct Spec {
    /// Validates calls in the form that this definition asks for. A subclass that passes `None` has an attribute of
    /// this name that compiles it.
    #[pyo3(get)]
    validator: Option<Py<Engine>>,
    first_reads: raw::Prefetch<6>,
}

impl Spec {
    #[inline]
    pub fn engine(&self) -> Option<&Engine> {
        self.first_reads.start([5, 7, 1, 1, 1, 1]);
        self.validator.as_ref().map(Py::get)
    }
}

#[pymethods]
impl Spec {
    #[new]
    fn new(validator: Option<Py<Engine>>) -> Self {
        let engine = validator.as_ref().map_or_else(|| &*UNCONSTRAINED, |engine| &engine.get().compiled);
        let own = std::ptr::from_ref(engine).addr();
        let key = |position| {
            engine.prebuilt.constants.get(position).map_or(own, |key: &raw::Constant| key.object.as_ptr().addr())
        };
        let addresses = [own, engine.plan.first_read(), key(0), key(1), key(2), key(3)];
        Self { validator, first_reads: raw::Prefetch(addresses) }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.validator)
    }
}

/// Refuses a list of tools that breaks the provider's limits for one request.
#[pyfunction]
pub fn check_request(py: Python<'_>, target: &str, specs: Vec<Bound<'_, Spec>>) -> PyResult<()> {
    // A spec is left uncompiled only in a dialect that counts nothing.
    let usage_of = |spec: &Bound<'_, Spec>| match &spec.get().validator {
        Some(engine) => Ok(engine.get().definition()?.usage),
        None => Ok(Usage::default()),
    };
    let usage = specs.iter().map(usage_of).collect::<PyResult<Vec<_>>>()?;
    providers::named(py, target)?.check_request(&usage).map_err(|refusal| errors::from_core(py, refusal.into(), target))
}
