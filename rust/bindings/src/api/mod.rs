//! What Python calls.

mod argument_stream;
mod assert_dto;
mod batch;
mod contract;
mod engine;
mod lenient_parse;
mod providers;
mod read;
mod relay;
mod reply;
mod snapshot;
mod spec;
mod table;
mod text_calls;
mod turn;
mod turn_stream;

use pyo3::prelude::*;

use crate::convert::{errors, fingerprint, layout, steps};
use crate::{raw, results};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("HAS_FAST_PATHS", raw::check_layouts(module.py()))?;
    module.add("DECIMAL_PATTERN", toolwire_core::plan::DECIMAL_PATTERN)?;
    let providers: Vec<_> = toolwire_core::provider::providers().map(|provider| provider.name).collect();
    module.add("PROVIDERS", pyo3::types::PyTuple::new(module.py(), providers)?)?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<spec::Spec>()?;
    module.add_class::<layout::Layout>()?;
    module.add_class::<steps::Step>()?;
    module.add_class::<steps::Steps>()?;
    module.add_class::<errors::Issue>()?;
    module.add_class::<lenient_parse::ParseResult>()?;
    module.add_class::<argument_stream::Stream>()?;
    results::register(module)?;
    module.add_class::<fingerprint::Fingerprint>()?;
    module.add_class::<snapshot::Snapshot>()?;
    raw::add_class_with_fast_method::<relay::Relay>(module)?;
    module.add_class::<table::Table>()?;
    module.add_class::<text_calls::TextStream>()?;
    module.add_class::<turn::Call>()?;
    module.add_class::<turn::Turn>()?;
    module.add_class::<turn_stream::PartialCall>()?;
    raw::add_class_with_fast_method::<turn_stream::TurnStream>(module)?;
    module.add_function(wrap_pyfunction!(providers::call_keys, module)?)?;
    module.add_function(wrap_pyfunction!(providers::group_key, module)?)?;
    module.add_function(wrap_pyfunction!(providers::is_definition, module)?)?;
    module.add_function(wrap_pyfunction!(providers::read_tools, module)?)?;
    module.add_function(wrap_pyfunction!(providers::tool_names, module)?)?;
    module.add_function(wrap_pyfunction!(read::read_turn, module)?)?;
    module.add_function(wrap_pyfunction!(text_calls::read_text, module)?)?;
    module.add_function(wrap_pyfunction!(reply::reply, module)?)?;
    module.add_function(wrap_pyfunction!(reply::user_message, module)?)?;
    module.add_function(wrap_pyfunction!(contract::set_resolver, module)?)?;
    module.add_function(wrap_pyfunction!(fingerprint::fingerprint, module)?)?;
    module.add_function(wrap_pyfunction!(engine::neutral_schema, module)?)?;
    module.add_function(wrap_pyfunction!(spec::check_request, module)?)?;
    raw::add_fast::<assert_dto::AssertDto>(module, wrap_pyfunction!(assert_dto::assert_dto, module)?)?;
    raw::add_fast::<lenient_parse::LenientParse>(module, wrap_pyfunction!(lenient_parse::lenient_parse, module)?)
}
