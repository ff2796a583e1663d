//! A user's schema as a JSON tree.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::{Map, Value};
use toolwire_core::issue::Issue;
use toolwire_core::json::{Fault, Input, Kind, Next, Number};
use toolwire_core::limits;

use crate::convert::data::Data;
use crate::convert::errors;

pub fn schema_from_python(schema: &Bound<'_, PyAny>) -> PyResult<Value> {
    let mut reader = SchemaReader { data: Data::new(), values: 0, bytes: 0 };
    reader
        .tree(schema)
        .map_err(|reason| errors::bad_schema(schema.py(), format!("the schema cannot be read: {reason}")))
}

/// Not a run of the executor, because a schema nests deeper than the data that it describes.
struct SchemaReader<'py> {
    data: Data<'py>,
    values: usize,
    bytes: usize,
}

/// A container that is being read. They wait in a list, because a small stack has no room for a call for each.
enum Open<'py> {
    Array(usize, Vec<Value>),
    /// With the key of the member that is being read.
    Object(<Data<'py> as Input>::Members, Map<String, Value>, String),
}

fn unreadable(fault: Fault) -> String {
    Issue::from(fault.kind).message
}

impl<'py> SchemaReader<'py> {
    fn tree(&mut self, root: &Bound<'py, PyAny>) -> Result<Value, String> {
        let (mut open, mut next) = (Vec::new(), Some(root.clone()));
        loop {
            let finished = match next {
                Some(at) => self.begin(at, &mut open)?,
                None => open.pop().map(|(_, container)| match container {
                    Open::Array(_, items) => items.into(),
                    Open::Object(_, members, _) => members.into(),
                }),
            };
            next = match open.last_mut() {
                None => return Ok(finished.unwrap_or_default()),
                Some((at, Open::Array(index, items))) => {
                    items.extend(finished);
                    self.data.next_item(at, index).map_err(unreadable)?
                }
                Some((at, Open::Object(position, members, key))) => {
                    members.extend(finished.map(|value| (std::mem::take(key), value)));
                    match self.data.next_member(at, position, None).map_err(unreadable)? {
                        Next::Key(name) => {
                            *key = self.data.string(&name).map_err(unreadable)?.as_str().to_owned();
                            self.bytes += key.len();
                            Some(self.data.member_value(position).map_err(unreadable)?)
                        }
                        _ => None,
                    }
                }
            };
        }
    }

    /// Reads a scalar, or opens a container.
    fn begin(
        &mut self,
        at: Bound<'py, PyAny>,
        open: &mut Vec<(Bound<'py, PyAny>, Open<'py>)>,
    ) -> Result<Option<Value>, String> {
        self.values += 1;
        if self.values > limits::SCHEMA_VALUES {
            return Err("it holds more than a million values".into());
        }
        if self.bytes > limits::TEXT_BYTES {
            return Err("it holds more than 64 MiB of text".into());
        }
        if open.len() > 3 * limits::NESTING {
            return Err("it is nested more than 128 levels deep, or contains itself".into());
        }
        Ok(Some(match self.data.kind(&at) {
            Kind::Null => Value::Null,
            Kind::Boolean => self.data.boolean(&at).map_err(unreadable)?.into(),
            Kind::String => {
                let text = self.data.string(&at).map_err(unreadable)?.as_str();
                self.bytes += text.len();
                text.into()
            }
            Kind::Number => match self.data.number(&at).map_err(unreadable)? {
                Number::Int(integer) => integer.into(),
                Number::Float(float) => float.into(),
                Number::Big => self.data.literal(&at).parse().unwrap_or_default(),
            },
            Kind::Array => {
                open.push((at, Open::Array(0, Vec::new())));
                return Ok(None);
            }
            Kind::Object => {
                let members = Map::with_capacity(at.cast::<PyDict>().map_or(0, PyDictMethods::len));
                let position = self.data.members(&at).map_err(unreadable)?;
                open.push((at, Open::Object(position, members, String::new())));
                return Ok(None);
            }
            Kind::Other if at.is_instance_of::<pyo3::types::PyFloat>() => {
                return Err("NaN and infinity are not JSON".into());
            }
            Kind::Other => return Err(format!("{} is not JSON", at.get_type())),
        }))
    }
}
