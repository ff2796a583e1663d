//! The Python extension. Imports point down: `api` → `convert` → `raw`.

mod api;
mod convert;
mod raw;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    api::register(module)
}
