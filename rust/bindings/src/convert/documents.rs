//! JSON trees as Python objects, plain or read-only.

use num_bigint::BigInt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyList, PyString, PyType};
use serde_json::Value;
use smallvec::{SmallVec, smallvec};
use toolwire_core::conversation::Node;
use toolwire_core::json::Str;
use toolwire_core::plan::Plan;
use toolwire_core::provider::Sent;
use toolwire_core::run::{Aborted, run_text};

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
                _ => return new_string(py, text),
            }
        };
    }
    shared!(
        "type" "description" "properties" "required" "additionalProperties" "items" "enum" "default" "name"
        "parameters" "function" "strict" "object" "array" "string" "integer" "number" "boolean" "null"
        "user" "assistant" "tool" "text" "tool_use" "tool_result"
    )
    .into_any()
}

/// If the quick way fails, PyO3's own reports that memory has run out.
#[inline]
fn new_string<'py>(py: Python<'py>, text: &str) -> Bound<'py, PyAny> {
    raw::new_string(py, Str::new(text)).unwrap_or_else(|_| PyString::new(py, text).into_any())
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
    Maker { py, containers, binary_keys: &[] }.sent(sent)
}

/// Makes the objects of what goes to a provider.
#[derive(Clone, Copy)]
pub struct Maker<'py> {
    pub py: Python<'py>,
    pub containers: Containers,
    /// The keys whose base64 the provider's SDK wants as bytes.
    pub binary_keys: &'static [&'static str],
}

impl<'py> Maker<'py> {
    pub fn sent(&self, sent: &Sent<'_>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        Ok(match sent {
            Sent::Json(value) => to_python(py, value, self.containers)?,
            Sent::Value(value) => to_python(py, value, self.containers)?,
            Sent::Given(node) => self.node(node)?,
            Sent::Text(text) => string(py, text),
            Sent::Parsed(json) => self.parsed(json)?,
            Sent::Bytes(bytes) => PyBytes::new(py, bytes).into_any(),
            Sent::List(items) => self.list(items, Self::sent)?,
            Sent::Object(members) => {
                let present = members.iter().filter(|(_, member)| !matches!(member, Sent::Omitted));
                self.dict(present, Self::sent)?
            }
            Sent::Omitted => py.None().into_bound(py),
        })
    }

    fn node(&self, node: &Node<'_>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        Ok(match node {
            Node::Null => py.None().into_bound(py),
            Node::Bool(flag) => PyBool::new(py, *flag).to_owned().into_any(),
            Node::Integer(integer) => integer.into_pyobject(py)?.into_any(),
            Node::Big(digits) => self.parsed(digits)?,
            Node::Float(float) => float.into_pyobject(py)?.into_any(),
            Node::Text(text) => string(py, text),
            Node::Bytes(bytes) => PyBytes::new(py, bytes).into_any(),
            Node::List(items) => self.list(items, Self::node)?,
            Node::Object(members) => self.dict(members.iter(), Self::node)?,
        })
    }

    /// Data that nests too deeply to read back goes as its text.
    fn parsed(&self, json: &str) -> PyResult<Bound<'py, PyAny>> {
        let mut builder = Builder { py: self.py, prebuilt: &Prebuilt::default() };
        let data = run_text(&Plan::unconstrained(), Str::new(json), 0..json.len(), false, &mut builder);
        data.or_else(|_| PyErr::take(self.py).map_or_else(|| Ok(string(self.py, json)), Err))
    }

    fn list<T>(
        &self,
        items: &[T],
        make: impl Fn(&Self, &T) -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let list = self.containers.list(self.py)?;
        for item in items {
            list.append(make(self, item)?)?;
        }
        Ok(list.into_any())
    }

    fn dict<'m, 'k: 'm, T: 'm>(
        &self,
        members: impl Iterator<Item = &'m (&'k str, T)>,
        make: impl Fn(&Self, &T) -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        let dict = match self.containers {
            Containers::Plain => raw::new_empty_dict(py).map_err(|Aborted| PyErr::fetch(py))?,
            Containers::ReadOnly => self.containers.dict(py)?,
        };
        for (key, member) in members {
            let value = match self.binary_keys {
                [] => make(self, member)?,
                _ => self.with_bytes(key, |maker| make(maker, member))?,
            };
            let key = raw::new_key(py, Str::new(key)).map_err(|Aborted| PyErr::fetch(py))?;
            raw::insert(&dict, key, value).map_err(|Aborted| PyErr::fetch(py))?;
        }
        Ok(dict.into_any())
    }

    /// The value of a key, for a provider that has binary keys.
    fn with_bytes(
        &self,
        key: &str,
        make: impl FnOnce(&Self) -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        static BASE64: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        // Arguments and results may have any keys.
        if matches!(key, "input" | "json") {
            return make(&Self { binary_keys: &[], ..*self });
        }
        let value = make(self)?;
        if self.binary_keys.contains(&key) && value.is_instance_of::<PyString>() {
            return BASE64.import(self.py, "toolwire._request", "Base64")?.call1((value,));
        }
        Ok(value)
    }
}
