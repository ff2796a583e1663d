//! What Python calls.

mod argument_stream;
mod assert_dto;
mod batch;
mod contract;
mod engine;
mod lenient_parse;
mod spec;

use pyo3::prelude::*;

use crate::convert::{errors, schemas};
use crate::raw;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let providers: Vec<_> = toolwire_core::dialect::providers().iter().map(|provider| provider.name).collect();
    module.add("PROVIDERS", pyo3::types::PyTuple::new(module.py(), providers)?)?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<spec::Spec>()?;
    module.add_class::<errors::Issue>()?;
    module.add_class::<lenient_parse::ParseResult>()?;
    module.add_class::<argument_stream::Stream>()?;
    module.add_function(wrap_pyfunction!(contract::set_resolver, module)?)?;
    module.add_function(wrap_pyfunction!(schemas::fingerprint, module)?)?;
    module.add_function(wrap_pyfunction!(engine::neutral_schema, module)?)?;
    module.add_function(wrap_pyfunction!(spec::check_request, module)?)?;
    raw::add_fast::<assert_dto::AssertDto>(module, wrap_pyfunction!(assert_dto::assert_dto, module)?)?;
    raw::add_fast::<lenient_parse::LenientParse>(module, wrap_pyfunction!(lenient_parse::lenient_parse, module)?)
}
