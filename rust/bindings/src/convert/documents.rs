//! JSON trees as Python objects, plain or read-only.

use num_bigint::BigInt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyList, PyString, PyType};
use serde_json::Value;
use smallvec::{SmallVec, smallvec};
use toolwire_core::json::Str;
use toolwire_core::plan::Plan;
use toolwire_core::provider::Sent;
use toolwire_core::run::run_text;

use super::builder::{Builder, Prebuilt};
use crate::raw;

#[derive(Clone, Copy)]
pub enum Containers {
    Plain,
    ReadOnly,
}

impl Containers {
    fn dict(self, py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
        static FROZEN: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        match self {
            Self::Plain => Ok(PyDict::new(py)),
            Self::ReadOnly => raw::new_empty(FROZEN.import(py, "toolwire._frozen", "FrozenDict")?),
        }
    }

    fn list(self, py: Python<'_>) -> PyResult<Bound<'_, PyList>> {
        static FROZEN: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        match self {
            Self::Plain => Ok(PyList::empty(py)),
            Self::ReadOnly => raw::new_empty(FROZEN.import(py, "toolwire._frozen", "FrozenList")?),
        }
    }
}

/// Most strings of a document are the same few words, which are made and hashed once.
fn string<'py>(py: Python<'py>, text: &str) -> Bound<'py, PyAny> {
    macro_rules! shared {
        ($($word:literal)*) => {
            match text {
                $($word => pyo3::intern!(py, $word).clone(),)*
                _ => PyString::new(py, text),
            }
        };
    }
    shared!(
        "type" "description" "properties" "required" "additionalProperties" "items" "enum" "default" "name"
        "parameters" "function" "strict" "object" "array" "string" "integer" "number" "boolean" "null"
        "role" "user" "tool" "content" "tool_call_id" "tool_result" "tool_use_id"
    )
    .into_any()
}

/// Containers wait in a list to be filled, because a small stack has no room for a call for each.
pub fn to_python<'py>(py: Python<'py>, value: &Value, containers: Containers) -> PyResult<Bound<'py, PyAny>> {
    let root = shell(py, value, containers)?;
    let mut unfilled: SmallVec<[_; 16]> = smallvec![(value, root.clone())];
    while let Some((value, container)) = unfilled.pop() {
        let mut child = |value| {
            let object = shell(py, value, containers)?;
            unfilled.extend((value.is_array() || value.is_object()).then(|| (value, object.clone())));
            PyResult::Ok(object)
        };
        match value {
            Value::Array(items) => {
                let list = container.cast::<PyList>()?;
                items.iter().try_for_each(|item| list.append(child(item)?))?;
            }
            Value::Object(members) => {
                let dict = container.cast::<PyDict>()?;
                members.iter().try_for_each(|(key, member)| dict.set_item(string(py, key), child(member)?))?;
            }
            _ => {}
        }
    }
    Ok(root)
}

/// A scalar, or a container that is still empty.
fn shell<'py>(py: Python<'py>, value: &Value, containers: Containers) -> PyResult<Bound<'py, PyAny>> {
    Ok(match value {
        Value::Null => py.None().into_bound(py),
        Value::Bool(value) => PyBool::new(py, *value).to_owned().into_any(),
        Value::String(text) => string(py, text),
        Value::Number(number) => match number.as_i64() {
            Some(small) => small.into_pyobject(py)?.into_any(),
            None => match number.as_str().parse::<BigInt>() {
                Ok(big) => big.into_pyobject(py)?.into_any(),
                Err(_) => number.as_f64().into_pyobject(py)?,
            },
        },
        Value::Array(_) => containers.list(py)?.into_any(),
        Value::Object(_) => containers.dict(py)?.into_any(),
    })
}

pub fn sent_to_python<'py>(py: Python<'py>, sent: &Sent<'_>, containers: Containers) -> PyResult<Bound<'py, PyAny>> {
    Ok(match sent {
        Sent::Json(value) => to_python(py, value, containers)?,
        Sent::Text(text) => string(py, text),
        // Data that nests too deeply to read back goes as its text.
        Sent::Parsed(json) => match run_text(
            &Plan::unconstrained(),
            Str::new(json),
            0..json.len(),
            false,
            &mut Builder { py, prebuilt: &Prebuilt::default() },
        ) {
            Ok(data) => data,
            Err(_) => PyErr::take(py).map_or_else(|| Ok(string(py, json)), Err)?,
        },
        Sent::Bytes(bytes) => PyBytes::new(py, bytes).into_any(),
        Sent::List(items) => {
            let list = containers.list(py)?;
            items.iter().try_for_each(|item| list.append(sent_to_python(py, item, containers)?))?;
            list.into_any()
        }
        Sent::Object(members) => {
            let dict = containers.dict(py)?;
            for (key, member) in members.iter().filter(|(_, member)| !matches!(member, Sent::Omitted)) {
                dict.set_item(string(py, key), sent_to_python(py, member, containers)?)?;
            }
            dict.into_any()
        }
        Sent::Omitted => py.None().into_bound(py),
    })
}
