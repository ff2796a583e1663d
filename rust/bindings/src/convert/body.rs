//! Dicts and SDK objects as a [`Body`].

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};
use smallvec::{SmallVec, smallvec};
use toolwire_core::json::{Kind, Str};
use toolwire_core::turn::{At, Body, Cursor, Read, Unreadable};

use super::data::to_tree;
use super::errors::OrAbort;
use crate::raw;

/// A value is a position in the list of the objects that were met.
pub struct ObjectBody<'py>(SmallVec<[Bound<'py, PyAny>; 32]>);

impl<'py> ObjectBody<'py> {
    pub fn new(root: &Bound<'py, PyAny>) -> Self {
        Self(smallvec![root.clone()])
    }

    #[inline]
    pub fn object(&self, at: At) -> &Bound<'py, PyAny> {
        &self.0.as_slice()[at.0]
    }

    #[inline]
    fn add(&mut self, object: Bound<'py, PyAny>) -> At {
        if object.is_none() {
            return At::NULL;
        }
        self.0.push(object);
        At(self.0.len() - 1)
    }

    /// Turns a cursor on a Pydantic model into one on its `__dict__`, with the model in `marks`. Asking for attributes
    /// would run the SDKs' properties, and is slow for each one that is missing.
    fn open_model(&mut self, cursor: &mut Cursor) -> PyResult<()> {
        let object = self.object(cursor.container).clone();
        if object.hasattr(intern!(object.py(), "__pydantic_extra__"))? {
            cursor.marks = cursor.container.0 as u64 + 1;
            cursor.container = self.add(object.getattr(intern!(object.py(), "__dict__"))?);
        }
        Ok(())
    }

    /// An attribute of the model whose `__dict__` the cursor is on.
    fn of_model(&self, cursor: &Cursor, name: &Bound<'py, PyString>) -> Option<Bound<'py, PyAny>> {
        self.0[cursor.marks.checked_sub(1)? as usize].getattr(name).ok()
    }

    #[cold]
    fn member_of_object(
        &mut self,
        cursor: &mut Cursor,
        keys: &'static [&'static str],
    ) -> PyResult<Option<(usize, At)>> {
        if cursor.position == 0 {
            self.open_model(cursor)?;
        }
        let object = self.object(cursor.container).clone();
        if object.is_instance_of::<PyDict>() {
            return Ok(self.member_of_dict(cursor, keys));
        }
        while let Some(&key) = keys.get(cursor.position) {
            cursor.position += 1;
            let value = match object.cast::<PyMapping>() {
                Ok(mapping) => mapping.contains(key)?.then(|| mapping.get_item(key)).transpose()?,
                Err(_) => object.getattr_opt(key)?,
            };
            if let Some(value) = value {
                return Ok(Some((cursor.position - 1, self.add(value))));
            }
        }
        Ok(None)
    }

    #[inline]
    fn member_of_dict(&mut self, cursor: &mut Cursor, keys: &[&str]) -> Option<(usize, At)> {
        let py = self.object(cursor.container).py();
        loop {
            let mut position = cursor.position as isize;
            let member = raw::next_member(self.object(cursor.container).cast().ok()?, &mut position);
            cursor.position = position as usize;
            let Some((key, value)) = member else {
                let extra = self.of_model(cursor, intern!(py, "__pydantic_extra__"))?.cast_into::<PyDict>().ok()?;
                *cursor = Cursor { container: self.add(extra.into_any()), position: 0, marks: 0 };
                continue;
            };
            let found = raw::text_of(&key).and_then(|key| position_of(key.as_str(), keys));
            // A model has `None` also for what the server did not send.
            let is_unset = || {
                let sent = self.of_model(cursor, intern!(py, "__pydantic_fields_set__"));
                sent.is_some_and(|sent| sent.contains(&key).is_ok_and(|is_sent| !is_sent))
            };
            if let Some(found) = found.filter(|_| !(value.is_none() && is_unset())) {
                return Some((found, self.add(value)));
            }
        }
    }
}

/// The first byte settles most comparisons, without a call to `memcmp`.
#[inline]
fn position_of(key: &str, keys: &[&str]) -> Option<usize> {
    let first = key.as_bytes().first();
    keys.iter().position(|&wanted| wanted.len() == key.len() && wanted.as_bytes().first() == first && wanted == key)
}

impl Body for ObjectBody<'_> {
    fn root(&self) -> At {
        At(0)
    }

    fn kind_of(&self, at: At) -> Kind {
        match raw::kind(self.object(at)) {
            Kind::Other => Kind::Object,
            kind => kind,
        }
    }

    fn member(&mut self, cursor: &mut Cursor, keys: &'static [&'static str]) -> Read<Option<(usize, At)>> {
        if self.object(cursor.container).is_instance_of::<PyDict>() {
            return Ok(self.member_of_dict(cursor, keys));
        }
        let py = self.0[0].py();
        self.member_of_object(cursor, keys).or_abort(py).map_err(|_| Unreadable::Aborted)
    }

    fn item(&mut self, cursor: &mut Cursor) -> Read<Option<At>> {
        cursor.position += 1;
        Ok(raw::sequence_item(self.object(cursor.container), cursor.position - 1).map(|item| self.add(item)))
    }

    fn exact_string(&mut self, at: At) -> Read<Option<Str<'_>>> {
        Ok(raw::text_of(self.object(at)))
    }

    fn lossy_string(&mut self, at: At) -> String {
        let units = self.object(at).call_method1("encode", ("utf-16", "surrogatepass"));
        let mended = units.and_then(|units| units.call_method1("decode", ("utf-16", "replace")));
        mended.and_then(|text| Ok(text.cast::<PyString>()?.to_string())).unwrap_or_default()
    }

    fn json(&mut self, at: At) -> Read<Option<String>> {
        let object = self.object(at);
        let dumped = plain(object).or_abort(object.py()).map_err(|_| Unreadable::Aborted)?;
        Ok(to_tree(&dumped).ok().map(|tree| tree.to_string()))
    }
}

/// An SDK's object as plain data. Anything else stays as it is.
pub fn plain<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = object.py();
    if raw::kind(object) != Kind::Other || !object.hasattr(intern!(py, "__pydantic_extra__"))? {
        return Ok(object.clone());
    }
    let options = PyDict::new(py);
    options.set_item("mode", "json")?;
    options.set_item("by_alias", true)?;
    options.set_item("exclude_none", true)?;
    object.call_method("model_dump", (), Some(&options))
}
