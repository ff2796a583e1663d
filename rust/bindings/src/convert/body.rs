//! Dicts and SDK objects as a [`Body`].

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PySet};
use serde_json::Value;
use smallvec::SmallVec;
use toolwire_core::json::{Kind, Str, is_same};
use toolwire_core::turn::{At, Body, Cursor, Read, Unreadable};

use super::errors::OrAbort;
use super::lossy::{self, Lossy};
use crate::raw;

/// A value is a position in the list of the objects that were met.
///
/// A Pydantic model is read through its `__dict__`, and then its extra fields. Asking for attributes would run the
/// SDKs' properties, and is slow for each one that is missing. While a cursor is on such a `__dict__`, its `marks` is
/// the position of the model's extra fields, which the model itself follows.
pub struct ObjectBody<'py> {
    objects: SmallVec<[Bound<'py, PyAny>; 48]>,
    /// The sets of keys that were wanted so far. A reader comes back to each after every member.
    wanted: SmallVec<[Wanted; 8]>,
}

impl<'py> ObjectBody<'py> {
    #[inline]
    pub fn new(root: &Bound<'py, PyAny>) -> Self {
        let mut body = Self { objects: SmallVec::new(), wanted: SmallVec::new() };
        body.objects.push(root.clone());
        body
    }

    #[inline]
    pub fn object(&self, at: At) -> &Bound<'py, PyAny> {
        &self.objects.as_slice()[at.0]
    }

    #[inline]
    fn add(&mut self, object: Bound<'py, PyAny>) -> At {
        if object.is_none() {
            return At::NULL;
        }
        self.objects.push(object);
        At(self.objects.len() - 1)
    }

    /// Moves a cursor from a Pydantic model to its `__dict__`. `None` if the object is no model.
    #[inline]
    fn open_model(&mut self, cursor: &mut Cursor) -> Option<()> {
        let model = self.object(cursor.container);
        let extra = raw::own_attribute(model, intern!(model.py(), "__pydantic_extra__"))?;
        let model = model.clone();
        let fields = raw::own_dict(&model)?;
        cursor.marks = self.objects.len() as u64;
        self.objects.push(extra);
        self.objects.push(model);
        cursor.container = self.add(fields.into_any());
        Some(())
    }

    /// A model has `None` also for what the server did not send.
    #[inline]
    fn is_unsent(&self, cursor: &Cursor, key: &Bound<'py, PyAny>) -> bool {
        if cursor.marks == 0 {
            return false;
        }
        let model = self.object(At(cursor.marks as usize + 1));
        let Some(sent) = raw::own_attribute(model, intern!(model.py(), "__pydantic_fields_set__")) else {
            return false;
        };
        sent.cast::<PySet>().is_ok_and(|sent| sent.contains(key).is_ok_and(|is_sent| !is_sent))
    }

    #[inline]
    fn wanted(&mut self, keys: &'static [&'static str]) -> Wanted {
        if let Some(&known) = self.wanted.iter().rev().find(|known| std::ptr::eq(known.keys, keys)) {
            return known;
        }
        let wanted = Wanted::new(keys);
        self.wanted.push(wanted);
        wanted
    }

    #[inline]
    fn member_of_dict(&mut self, cursor: &mut Cursor, keys: &'static [&'static str]) -> Option<(usize, At)> {
        let wanted = self.wanted(keys);
        loop {
            let dict = self.object(cursor.container).cast::<PyDict>().ok()?;
            let mut position = cursor.position as isize;
            while let Some((found, key, value)) = raw::next_selected(dict, &mut position, |key| wanted.position(key)) {
                if !(value.is_none() && self.is_unsent(cursor, &key)) {
                    cursor.position = position as usize;
                    return Some((found, self.add(value)));
                }
            }
            if cursor.marks == 0 {
                return None;
            }
            *cursor = Cursor { container: At(cursor.marks as usize), position: 0, marks: 0 };
        }
    }

    /// Looks up each key in turn, in a mapping or among an object's attributes.
    #[cold]
    fn member_of_other(&mut self, cursor: &mut Cursor, keys: &[&str]) -> PyResult<Option<(usize, At)>> {
        let object = self.object(cursor.container).clone();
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

    /// The tree of a value, and whether that is exact.
    fn lossy_tree(&self, at: At) -> Read<(Value, bool)> {
        let object = self.object(at);
        let mut lossy = Lossy::new();
        let tree = lossy.tree(object).or_abort(object.py()).map_err(|_| Unreadable::Aborted)?;
        Ok((tree, lossy.is_exact))
    }
}

/// The keys that a reader wants, with a bit for each that rules out most other keys at once.
#[derive(Clone, Copy)]
struct Wanted {
    keys: &'static [&'static str],
    bits: u64,
}

impl Wanted {
    #[inline]
    fn new(keys: &'static [&'static str]) -> Self {
        Self { keys, bits: keys.iter().fold(0, |bits, key| bits | Self::bit(key)) }
    }

    #[inline(always)]
    fn bit(key: &str) -> u64 {
        let first = key.as_bytes().first().copied().unwrap_or_default();
        1 << ((key.len() * 9 + usize::from(first)) % 64)
    }

    #[inline(always)]
    fn position(self, key: &str) -> Option<usize> {
        if self.bits & Self::bit(key) == 0 {
            return None;
        }
        self.keys.iter().position(|wanted| is_same(wanted.as_bytes(), key.as_bytes()))
    }
}

impl Body for ObjectBody<'_> {
    fn root(&self) -> At {
        At(0)
    }

    fn kind_of(&self, at: At) -> Kind {
        let object = self.object(at);
        // To rule out a float, `raw::kind` would walk all the bases of an SDK's class.
        if raw::is_instance_of_plain_class(object) {
            return Kind::Object;
        }
        match raw::kind(object) {
            Kind::Other => Kind::Object,
            kind => kind,
        }
    }

    fn member(&mut self, cursor: &mut Cursor, keys: &'static [&'static str]) -> Read<Option<(usize, At)>> {
        let is_dict = self.object(cursor.container).is_instance_of::<PyDict>();
        if is_dict || (cursor.position == 0 && self.open_model(cursor).is_some()) {
            return Ok(self.member_of_dict(cursor, keys));
        }
        let py = self.objects[0].py();
        self.member_of_other(cursor, keys).or_abort(py).map_err(|_| Unreadable::Aborted)
    }

    fn item(&mut self, cursor: &mut Cursor) -> Read<Option<At>> {
        cursor.position += 1;
        Ok(raw::sequence_item(self.object(cursor.container), cursor.position - 1).map(|item| self.add(item)))
    }

    fn exact_string(&mut self, at: At) -> Read<Option<Str<'_>>> {
        Ok(raw::text_of(self.object(at)))
    }

    fn lossy_string(&mut self, at: At) -> String {
        lossy::lossy_string(self.object(at))
    }

    fn json(&mut self, at: At) -> Read<Option<String>> {
        let (tree, is_exact) = self.lossy_tree(at)?;
        Ok(is_exact.then(|| tree.to_string()))
    }

    fn tree(&mut self, at: At) -> Read<Value> {
        Ok(self.lossy_tree(at)?.0)
    }
}

/// An SDK's object as plain data. Anything else stays as it is.
pub fn plain<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if raw::kind(object) == Kind::Other && lossy::is_model(object) {
        return lossy::dump(object, "json");
    }
    Ok(object.clone())
}
