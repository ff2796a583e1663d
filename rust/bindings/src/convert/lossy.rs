//! Any part of a response as a JSON tree: dicts, an SDK's objects, and what lies between them.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyMapping, PyString};
use serde_json::{Map, Value};
use toolwire_core::json::Kind;
use toolwire_core::{limits, stack};

use super::data::to_tree;
use crate::raw;

/// Makes trees, with bytes as base64, and notes whether it had to change anything.
pub struct Lossy {
    /// False once a value was replaced because JSON cannot hold it.
    pub is_exact: bool,
    budget: usize,
}

impl Lossy {
    pub fn new() -> Self {
        Self { is_exact: true, budget: limits::DATA_VALUES }
    }

    pub fn tree(&mut self, object: &Bound<'_, PyAny>) -> PyResult<Value> {
        self.value(object, limits::RESPONSE_NESTING)
    }

    fn value(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
        if self.budget == 0 || stack::is_low() {
            return Err(PyValueError::new_err("the response is too large, or contains itself"));
        }
        self.budget -= 1;
        match raw::kind(object) {
            Kind::String => Ok(self.string(object).into()),
            Kind::Array | Kind::Object | Kind::Other if depth == 0 => Ok(self.lost()),
            Kind::Array => object.try_iter()?.map(|item| self.value(&item?, depth - 1)).collect(),
            Kind::Object => self.members(object.cast()?, depth),
            Kind::Other => self.other(object, depth),
            _ => Ok(to_tree(object).unwrap_or_else(|_| self.lost())),
        }
    }

    fn members(&mut self, dict: &Bound<'_, PyDict>, depth: usize) -> PyResult<Value> {
        let mut members = Map::new();
        let mut position = 0;
        while let Some((key, value)) = raw::next_member(dict, &mut position) {
            members.insert(self.string(&key), self.value(&value, depth - 1)?);
        }
        Ok(members.into())
    }

    fn other(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
        let py = object.py();
        if let Ok(bytes) = object.cast::<PyBytes>() {
            return Ok(data_encoding::BASE64.encode(bytes.as_bytes()).into());
        }
        if is_model(object) {
            return self.value(&dump(object, "python")?, depth);
        }
        if let Ok(mapping) = object.cast::<PyMapping>() {
            let dict = PyDict::new(py);
            dict.update(mapping)?;
            return self.members(&dict, depth);
        }
        // Such an object may stand for a message, but never for a value in arguments.
        self.is_exact = false;
        match raw::own_dict(object) {
            Some(attributes) => self.members(&attributes, depth),
            None => Ok(Value::Null),
        }
    }

    fn string(&mut self, object: &Bound<'_, PyAny>) -> String {
        if let Some(text) = raw::text_of(object) {
            return text.as_str().to_owned();
        }
        self.is_exact = false;
        lossy_string(object)
    }

    fn lost(&mut self) -> Value {
        self.is_exact = false;
        Value::Null
    }
}

/// The text of a `str`, with U+FFFD for each lone surrogate. Empty for any other object.
pub fn lossy_string(object: &Bound<'_, PyAny>) -> String {
    let units = object.call_method1("encode", ("utf-16", "surrogatepass"));
    let mended = units.and_then(|units| units.call_method1("decode", ("utf-16", "replace")));
    mended.and_then(|text| Ok(text.cast::<PyString>()?.to_string())).unwrap_or_default()
}

pub fn is_model(object: &Bound<'_, PyAny>) -> bool {
    raw::own_attribute(object, intern!(object.py(), "__pydantic_extra__")).is_some()
}

/// A Pydantic model as the dict that its SDK would send.
pub fn dump<'py>(model: &Bound<'py, PyAny>, mode: &str) -> PyResult<Bound<'py, PyAny>> {
    let options = PyDict::new(model.py());
    options.set_item("mode", mode)?;
    options.set_item("by_alias", true)?;
    options.set_item("exclude_none", true)?;
    // The SDKs build their models without validation, so a value need not have its field's type.
    options.set_item("warnings", false)?;
    model.call_method("model_dump", (), Some(&options))
}
