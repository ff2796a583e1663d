//! Python objects in and out of `toolwire-core`, and nothing else.

mod batch;
mod builder;
mod calls;
mod data;
mod documents;
mod engine;
mod errors;
mod lenient;
mod raw;
mod schemas;
mod stream;
mod text;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let providers: Vec<_> = toolwire_core::dialect::providers().iter().map(|provider| provider.name).collect();
    module.add("PROVIDERS", pyo3::types::PyTuple::new(module.py(), providers)?)?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<engine::Spec>()?;
    module.add_class::<errors::Issue>()?;
    module.add_class::<lenient::ParseResult>()?;
    module.add_class::<stream::Stream>()?;
    module.add_function(wrap_pyfunction!(calls::set_resolver, module)?)?;
    module.add_function(wrap_pyfunction!(schemas::fingerprint, module)?)?;
    module.add_function(wrap_pyfunction!(engine::neutral_schema, module)?)?;
    module.add_function(wrap_pyfunction!(engine::check_request, module)?)?;
    raw::add_fast::<calls::AssertDto>(module, wrap_pyfunction!(calls::assert_dto, module)?)?;
    raw::add_fast::<lenient::LenientParse>(module, wrap_pyfunction!(lenient::lenient_parse, module)?)
}
