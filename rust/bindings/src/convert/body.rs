//! Dicts and SDK objects as a [`Body`].

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};
use serde_json::Value;
use toolwire_core::json::{Kind, Str};
use toolwire_core::run::Aborted;
use toolwire_core::turn::{At, Body, Cursor, Keys, Read, Unreadable};

use super::errors::OrAbort;
use super::lossy::{self, Lossy};
use super::models;
use super::selection::Selection;
use crate::raw;

/// Room for the values that are read of a response with a few calls.
const USUAL_VALUES: usize = 48;

/// A value is a position in the list of the objects that were met.
///
/// The wanted members of an object are added to that list in one pass, when the first is asked for. A cursor's
/// `position` is then that of the next one, and its `marks` is the position after the last.
pub struct ObjectBody<'py> {
    values: Vec<Met<'py>>,
}

/// An object in a response.
struct Met<'py> {
    object: Bound<'py, PyAny>,
    kind: Kind,
    /// For a member, the position of its key among those that were wanted.
    key: u8,
}

impl<'py> ObjectBody<'py> {
    #[inline]
    pub fn new(root: &Bound<'py, PyAny>) -> Self {
        let mut body = Self { values: Vec::with_capacity(USUAL_VALUES) };
        body.add(root.clone(), 0);
        body
    }

    #[inline]
    pub fn object(&self, at: At) -> &Bound<'py, PyAny> {
        &self.values[at.0].object
    }

    #[inline(always)]
    fn add(&mut self, object: Bound<'py, PyAny>, key: usize) {
        self.values.push(Met { kind: kind_of(&object), object, key: key as u8 });
    }

    /// The value at a position of the list, as a reader is given it.
    #[inline]
    fn at(&self, position: usize) -> At {
        match self.values[position].kind {
            Kind::Null => At::NULL,
            _ => At(position),
        }
    }

    /// Adds the wanted members of the cursor's object, and puts the cursor on the first.
    ///
    /// A Pydantic model is read through its `__dict__`, and then its extra fields. Asking for attributes would run the
    /// SDKs' properties, and is slow for each one that is missing.
    #[inline(always)]
    fn open(&mut self, cursor: &mut Cursor, keys: &'static Keys) -> Result<(), Aborted> {
        let object = self.object(cursor.container).clone();
        let selection = Selection::of(object.py(), keys);
        cursor.position = self.values.len();
        if let Ok(dict) = object.cast::<PyDict>() {
            self.add_entries(dict, selection, None);
        } else if let Some(extra) = models::extra_fields(&object)
            && let Some(fields) = raw::own_dict(&object)
        {
            self.add_entries(&fields, selection, Some(&object));
            if let Ok(extra) = extra.cast::<PyDict>()
                && !extra.is_empty()
            {
                self.add_entries(extra, selection, None);
            }
        } else {
            self.add_looked_up(&object, keys).or_abort(object.py())?;
        }
        cursor.marks = self.values.len() as u64;
        Ok(())
    }

    /// Kept apart, so that each later member costs only a few steps.
    #[inline(never)]
    fn first_member(&mut self, cursor: &mut Cursor, keys: &'static Keys) -> Read<Option<(usize, At)>> {
        self.open(cursor, keys).map_err(|Aborted| Unreadable::Aborted)?;
        Ok(self.next_member(cursor))
    }

    #[inline(always)]
    fn next_member(&self, cursor: &mut Cursor) -> Option<(usize, At)> {
        let position = cursor.position;
        let member = self.values.get(position).filter(|_| (position as u64) < cursor.marks)?;
        cursor.position += 1;
        Some((usize::from(member.key), self.at(position)))
    }

    /// `model` is the one whose fields these are. It has `None` also for what the server did not send.
    #[inline(always)]
    fn add_entries(&mut self, dict: &Bound<'py, PyDict>, selection: &Selection, model: Option<&Bound<'py, PyAny>>) {
        let mut position = 0;
        while let Some((key, value)) = selection.next_in(dict, &mut position) {
            let is_unset = |model| models::is_unset(model, selection.name(dict.py(), key));
            if !(value.is_none() && model.is_some_and(is_unset)) {
                self.add(value, key);
            }
        }
    }

    /// Looks up each key in turn, in a mapping or among an object's attributes.
    #[cold]
    fn add_looked_up(&mut self, object: &Bound<'py, PyAny>, keys: &Keys) -> PyResult<()> {
        for (position, &key) in keys.names.iter().enumerate() {
            let value = match object.cast::<PyMapping>() {
                Ok(mapping) if mapping.contains(key)? => Some(mapping.get_item(key)?),
                Ok(_) => None,
                Err(_) => object.getattr_opt(key)?,
            };
            if let Some(value) = value {
                self.add(value, position);
            }
        }
        Ok(())
    }

    /// The tree of a value, and whether that is exact.
    fn lossy_tree(&self, at: At) -> Read<(Value, bool)> {
        let object = self.object(at);
        let mut lossy = Lossy::new();
        let tree = lossy.tree(object).or_abort(object.py()).map_err(|_| Unreadable::Aborted)?;
        Ok((tree, lossy.is_exact))
    }
}

/// Whatever JSON has no kind for may have attributes, and so is an object.
#[inline(always)]
fn kind_of(object: &Bound<'_, PyAny>) -> Kind {
    if object.is_exact_instance_of::<PyString>() {
        return Kind::String;
    }
    // To rule out a float, `raw::kind` would walk all the bases of an SDK's class.
    if raw::is_instance_of_plain_class(object) {
        return Kind::Object;
    }
    match raw::kind(object) {
        Kind::Other => Kind::Object,
        kind => kind,
    }
}

impl Body for ObjectBody<'_> {
    fn root(&self) -> At {
        At(0)
    }

    #[inline]
    fn kind_of(&self, at: At) -> Kind {
        self.values[at.0].kind
    }

    #[inline]
    fn member(&mut self, cursor: &mut Cursor, keys: &'static Keys) -> Read<Option<(usize, At)>> {
        if cursor.marks == 0 {
            return self.first_member(cursor, keys);
        }
        Ok(self.next_member(cursor))
    }

    fn item(&mut self, cursor: &mut Cursor) -> Read<Option<At>> {
        let Some(item) = raw::sequence_item(self.object(cursor.container), cursor.position) else { return Ok(None) };
        cursor.position += 1;
        self.add(item, 0);
        Ok(Some(self.at(self.values.len() - 1)))
    }

    #[inline]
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
