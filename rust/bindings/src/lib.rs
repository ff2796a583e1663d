//! The Python extension. Imports point down: `api` → `results` → `convert` → `raw`.

mod api;
mod convert;
mod raw;
mod results;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    api::register(module)
}
