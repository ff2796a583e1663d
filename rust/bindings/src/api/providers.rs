//! What Python asks about the providers, and about tools in their envelopes.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use serde_json::Value;
use toolwire_core::provider::{self, Function, Listed, Provider};

use crate::convert::documents::{Containers, to_python};
use crate::convert::schemas::schema_from_python;
use crate::convert::{body, errors};

pub fn named(py: Python<'_>, name: &str) -> PyResult<&'static Provider> {
    provider::providers().find(|provider| provider.name == name).ok_or_else(|| {
        let known: Vec<_> = provider::providers().map(|provider| provider.name).collect();
        errors::bad_schema(py, format!("unknown provider '{name}'; the providers are {}", known.join(", ")))
    })
}

/// The key under which a request has all its functions in one entry, if the provider has one.
#[pyfunction]
pub fn group_key(py: Python<'_>, provider: &str) -> PyResult<Option<&'static str>> {
    Ok(named(py, provider)?.listing.group)
}

/// Each of the distinct `names` if the provider takes it, or else an unused name that is close to it.
#[pyfunction]
pub fn tool_names(py: Python<'_>, provider: &str, names: Vec<String>) -> PyResult<Vec<String>> {
    Ok(named(py, provider)?.tool_names(&names))
}

/// Whether a dict is a tool definition in some provider's envelope, and not a JSON Schema.
#[pyfunction]
pub fn is_definition(candidate: &Bound<'_, PyDict>) -> PyResult<bool> {
    let text = |value: Bound<'_, PyAny>| value.cast::<PyString>().ok().map(ToString::to_string);
    let members = candidate.iter().filter_map(|(key, value)| Some((text(key)?, value.is_instance_of::<PyDict>())));
    Ok(provider::is_definition(&members.collect::<Vec<_>>(), candidate.get_item("type")?.and_then(text).as_deref()))
}

/// In a log of calls: the keys that may wrap a call, and the keys that may hold its arguments.
#[pyfunction]
pub fn call_keys() -> (Vec<&'static str>, Vec<&'static str>) {
    provider::call_keys()
}

/// Name, description, schema and options.
type FunctionFields<'py> = (String, Option<String>, Bound<'py, PyAny>, Bound<'py, PyAny>);
/// The entry; the names of its calls, and whether their input is free text; and the functions that it holds.
type BuiltInFields<'py> = (Bound<'py, PyAny>, Vec<(String, bool)>, Vec<FunctionFields<'py>>);

/// The functions and the built-in tools in a definition, a list of them, or a request.
///
/// With a `provider`, another's custom tools and namespaces become functions, and its other built-in tools are refused.
/// An error names its place, starting from `path`.
#[pyfunction]
pub fn read_tools<'py>(
    tools: &Bound<'py, PyAny>,
    path: &str,
    provider: Option<&str>,
) -> PyResult<(Vec<FunctionFields<'py>>, Vec<BuiltInFields<'py>>)> {
    let py = tools.py();
    let provider = provider.map(|name| named(py, name)).transpose()?;
    let plain = |value: Value| to_python(py, &value, Containers::Plain);
    let fields = |own: Function| Ok((own.name, own.description, plain(own.schema)?, plain(own.options.into())?));
    let (mut functions, mut built_ins) = (Vec::new(), Vec::new());
    let listed = provider::listed(&schema_from_python(&body::plain(tools)?)?, path);
    for tool in listed.map_err(|message| errors::bad_schema(py, message))? {
        match tool {
            Listed::Function(function) => functions.push(fields(function)?),
            Listed::BuiltIn(built_in) => {
                if let Some(standing_in) = provider.and_then(|provider| built_in.as_functions(provider)) {
                    functions.extend(standing_in.into_iter().map(fields).collect::<PyResult<Vec<_>>>()?);
                    continue;
                }
                if let Some(provider) = provider {
                    built_in
                        .check(provider, path)
                        .map_err(|refusal| errors::from_core(py, refusal.into(), provider.name))?;
                }
                let held = built_in.functions.into_iter().map(fields).collect::<PyResult<_>>()?;
                built_ins.push((to_python(py, &built_in.entry.into(), Containers::ReadOnly)?, built_in.called, held));
            }
        }
    }
    Ok((functions, built_ins))
}
