//! A user's schema as a JSON tree.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::{Map, Value};
use toolwire_core::issue::Issue;
use toolwire_core::json::{Input, Kind, Next, Number};
use toolwire_core::limits;

use crate::convert::data::Data;
use crate::convert::errors;

pub fn schema_from_python(schema: &Bound<'_, PyAny>) -> PyResult<Value> {
    let mut reader = SchemaReader { data: Data::new(), values: 0 };
    reader
        .value(schema, 0)
        .map_err(|reason| errors::bad_schema(schema.py(), format!("the schema cannot be read: {reason}")))
}

/// Not a run of the executor, because a schema nests deeper than the data that it describes.
struct SchemaReader<'py> {
    data: Data<'py>,
    values: usize,
}

impl<'py> SchemaReader<'py> {
    fn value(&mut self, at: &Bound<'py, PyAny>, depth: usize) -> Result<Value, String> {
        let unreadable = |fault: toolwire_core::json::Fault| Issue::from(fault.kind).message;
        self.values += 1;
        if self.values > limits::SCHEMA_VALUES {
            return Err("it holds more than a million values".into());
        }
        if depth > 3 * limits::NESTING {
            return Err("it is nested more than 128 levels deep, or contains itself".into());
        }
        Ok(match self.data.kind(at) {
            Kind::Null => Value::Null,
            Kind::Boolean => self.data.boolean(at).map_err(unreadable)?.into(),
            Kind::String => self.data.string(at).map_err(unreadable)?.as_str().into(),
            Kind::Number => match self.data.number(at).map_err(unreadable)? {
                Number::Int(integer) => integer.into(),
                Number::Float(float) => float.into(),
                Number::Big => self.data.literal(at).parse().unwrap_or_default(),
            },
            Kind::Array => {
                let (mut index, mut items) = (0, Vec::new());
                while let Some(item) = self.data.next_item(at, &mut index).map_err(unreadable)? {
                    items.push(self.value(&item, depth + 1)?);
                }
                items.into()
            }
            Kind::Object => {
                let (mut members, mut map) =
                    ((0, None), Map::with_capacity(at.cast::<PyDict>().map_or(0, PyDictMethods::len)));
                while let Next::Key(key) = self.data.next_member(at, &mut members, None).map_err(unreadable)? {
                    let key = self.data.string(&key).map_err(unreadable)?.as_str().to_owned();
                    let value = self.data.member_value(&mut members).map_err(unreadable)?;
                    map.insert(key, self.value(&value, depth + 1)?);
                }
                map.into()
            }
            Kind::Other if at.is_instance_of::<pyo3::types::PyFloat>() => {
                return Err("NaN and infinity are not JSON".into());
            }
            Kind::Other => return Err(format!("{} is not JSON", at.get_type())),
        })
    }
}
