//! Python objects as an [`Output`].

use std::mem::ManuallyDrop;

use num_bigint::BigInt;
use pyo3::PyTypeInfo;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFrozenSet, PyList, PySet, PyTuple};
use smallvec::SmallVec;
use toolwire_core::issue::Issue;
use toolwire_core::json::Str;
use toolwire_core::limits::EQUAL_HASHES;
use toolwire_core::plan::{ClassId, ConstantId, Hook, Parsed};
use toolwire_core::run::{Aborted, Output, Rejection};

use super::errors::{self, OrAbort};
use super::layout::{Layout, Position};
use super::parsed;
use super::steps::Steps;
use crate::raw;

/// The Python objects that go with a plan.
#[derive(Default)]
pub struct Prebuilt {
    pub constants: SmallVec<[raw::Constant; 8]>,
    pub hooks: Box<[Py<PyAny>]>,
    pub classes: Box<[Class]>,
}

/// How an object becomes an instance.
pub enum Class {
    /// It is called with the fields as keyword arguments.
    Called(Hook),
    /// `positions` has an entry for each name of the object, from the constant `first` on.
    Laid { layout: Py<Layout>, first: u32, positions: SmallVec<[Position; 8]> },
}

pub type Fields<'py> = SmallVec<[(ConstantId, Bound<'py, PyAny>); 16]>;

pub struct Builder<'a, 'py> {
    pub py: Python<'py>,
    pub prebuilt: &'a Prebuilt,
}

/// Fields wait here until their order is known. Any other key moves them into a dict.
#[derive(Default)]
pub struct Record<'py> {
    fields: ManuallyDrop<Fields<'py>>,
    dict: Option<Bound<'py, PyDict>>,
}

/// Most records have given their fields away, and then cost no call.
impl Drop for Record<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn free(fields: &mut Fields<'_>) {
            *fields = Fields::new();
        }
        if self.fields.spilled() || !self.fields.is_empty() {
            free(&mut self.fields);
        }
    }
}

impl<'a, 'py> Builder<'a, 'py> {
    #[inline]
    fn key(&self, id: ConstantId) -> &'a Bound<'py, PyAny> {
        self.prebuilt.constants[id.0 as usize].object.bind(self.py)
    }

    fn hook(&self, hook: Hook) -> &'a Bound<'py, PyAny> {
        self.prebuilt.hooks[hook.0 as usize].bind(self.py)
    }

    fn dict<'r>(&self, record: &'r mut Record<'py>) -> Result<&'r Bound<'py, PyDict>, Aborted> {
        let dict = match &mut record.dict {
            Some(dict) => dict,
            none => {
                let dict = raw::new_open_dict(self.py, &self.prebuilt.constants, &mut record.fields)?;
                record.fields.clear();
                none.insert(dict.cast_into().map_err(PyErr::from).or_abort(self.py)?)
            }
        };
        if !record.fields.is_empty() {
            record
                .fields
                .drain(..)
                .try_for_each(|(name, value)| raw::insert(dict, self.key(name).clone(), value).map(drop))?;
        }
        Ok(dict)
    }

    /// The object of such a class is closed, so it has fields alone.
    #[inline(never)]
    fn call_class(&self, class: Hook, fields: &mut Fields<'py>) -> Result<Bound<'py, PyAny>, Rejection> {
        let names = PyTuple::new(self.py, fields.iter().map(|&(name, _)| self.key(name))).or_abort(self.py)?;
        let values: SmallVec<[_; 16]> = fields.drain(..).map(|(_, value)| value).collect();
        raw::construct(self.hook(class), &names, &values).map_err(|error| errors::rejection(error, &values))
    }
}

impl<'py> Output for Builder<'_, 'py> {
    type Value = Bound<'py, PyAny>;
    type List = SmallVec<[Bound<'py, PyAny>; 32]>;
    type Record = Record<'py>;
    const IS_HOST: bool = true;

    #[inline]
    fn null(&mut self) -> Self::Value {
        self.py.None().into_bound(self.py)
    }

    #[inline]
    fn boolean(&mut self, value: bool) -> Self::Value {
        PyBool::new(self.py, value).to_owned().into_any()
    }

    #[inline]
    fn integer(&mut self, value: i64) -> Result<Self::Value, Aborted> {
        raw::new_integer(self.py, value)
    }

    fn big_integer(&mut self, digits: &str) -> Result<Self::Value, Aborted> {
        digits.parse::<BigInt>().unwrap_or_default().into_pyobject(self.py).map(Bound::into_any).or_abort(self.py)
    }

    #[inline]
    fn float(&mut self, value: f64) -> Result<Self::Value, Aborted> {
        raw::new_float(self.py, value)
    }

    #[inline(always)]
    fn string(&mut self, value: Str<'_>) -> Result<Self::Value, Aborted> {
        raw::new_string(self.py, value)
    }

    #[inline(always)]
    fn other_key(&mut self, name: Str<'_>) -> Result<Self::Value, Aborted> {
        raw::new_key(self.py, name)
    }

    #[inline]
    fn constant(&mut self, id: ConstantId) -> Self::Value {
        self.key(id).clone()
    }

    #[inline]
    fn push(&mut self, list: &mut Self::List, item: Self::Value) {
        list.push(item);
    }

    #[inline]
    fn list(&mut self, list: &mut Self::List) -> Result<Self::Value, Aborted> {
        raw::new_list(self.py, list)
    }

    #[inline]
    fn field(&mut self, record: &mut Record<'py>, name: ConstantId, value: Self::Value) {
        record.fields.push((name, value));
    }

    #[inline(always)]
    fn entry(&mut self, record: &mut Record<'py>, key: Self::Value, value: Self::Value) -> Result<bool, Aborted> {
        match &record.dict {
            Some(dict) if record.fields.is_empty() => raw::insert(dict, key, value),
            _ => raw::insert(self.dict(record)?, key, value),
        }
    }

    #[inline(always)]
    fn object(&mut self, record: &mut Record<'py>) -> Result<Self::Value, Aborted> {
        match record.dict {
            None => raw::new_dict(self.py, &self.prebuilt.constants, &mut record.fields),
            Some(_) => Ok(self.dict(record)?.clone().into_any()),
        }
    }

    fn chosen_hash(&mut self, key: &Self::Value) -> Result<Option<isize>, Aborted> {
        (!key.is_instance_of::<pyo3::types::PyString>()).then(|| key.hash()).transpose().or_abort(self.py)
    }

    fn into_fields(mut record: Record<'py>) -> impl Iterator<Item = Self::Value> {
        record.fields.sort_unstable_by_key(|&(name, _)| name);
        std::mem::take(&mut *record.fields).into_iter().map(|(_, value)| value)
    }

    fn parsed(&mut self, value: &Parsed, text: Str<'_>, zones: Option<Hook>) -> Result<Self::Value, Aborted> {
        parsed::to_python(self.py, value, text, zones.map(|zones| self.hook(zones))).or_abort(self.py)
    }

    fn construct(&mut self, record: &mut Record<'py>, class: ClassId) -> Result<Self::Value, Rejection> {
        match &self.prebuilt.classes[class.0 as usize] {
            // The library knows what becomes of keys that are no fields.
            Class::Laid { .. } if record.dict.is_some() => Err(Rejection::DECLINED),
            Class::Laid { layout, first, positions } => {
                layout.get().build(self.py, &mut record.fields, |name| positions[(name.0 - first) as usize])
            }
            Class::Called(class) => self.call_class(*class, &mut record.fields),
        }
    }

    fn call(&mut self, function: Hook, value: Self::Value, is_direct: bool) -> Result<Self::Value, Rejection> {
        if self.refuses_repeats(function) {
            let items = value.cast_into_exact::<PyList>().map_err(PyErr::from).or_abort(self.py)?;
            return self.set(function, &mut items.iter().collect(), is_direct);
        }
        self.hook(function).call1((&value,)).map_err(|error| rejection(error, &[value], is_direct))
    }

    fn set(&mut self, class: Hook, items: &mut Self::List, is_direct: bool) -> Result<Self::Value, Rejection> {
        if has_many_equal_hashes(items) {
            return Err(Rejection::Invalid(vec![equal_hashes()]));
        }
        let is_frozen = self.hook(class).as_ptr().cast() == PyFrozenSet::type_object_raw(self.py);
        match raw::distinct_set(self.py, items, is_frozen) {
            // Items that differ as JSON can be equal once decoded, as the decimals "1.0" and "1" are.
            Ok(set) => set.ok_or_else(|| Rejection::Invalid(vec![repeated_item()])),
            Err(Aborted) => Err(rejection(PyErr::fetch(self.py), items, is_direct)),
        }
    }

    fn refuses_repeats(&self, function: Hook) -> bool {
        let function = self.hook(function).as_ptr().cast();
        function == PySet::type_object_raw(self.py) || function == PyFrozenSet::type_object_raw(self.py)
    }

    /// The hook is a pair: the library's reader, and the function that turns its exceptions into issues.
    fn consult(&mut self, library: Hook, text: &str) -> Result<Self::Value, Rejection> {
        let (read, explain): (Bound<'_, PyAny>, Bound<'_, PyAny>) = self.hook(library).extract().or_abort(self.py)?;
        let text = PyBytes::new(self.py, text.as_bytes());
        read.call1((&text,)).map_err(|error| errors::explained(error, &explain, text.as_any()))
    }

    fn take_steps(
        &mut self,
        steps: Hook,
        library: Hook,
        value: Self::Value,
        text: impl FnOnce() -> Option<String>,
    ) -> Result<Self::Value, Rejection> {
        let steps = self.hook(steps).cast_exact::<Steps>().map_err(PyErr::from).or_abort(self.py)?.get();
        steps.take(&self.prebuilt.hooks, value).or_else(|failures| {
            let explain = self.hook(library).get_item(1).or_abort(self.py)?;
            let text = PyBytes::new(self.py, text().ok_or(Aborted)?.as_bytes());
            Err(errors::explained(steps.error_of(failures, &text), &explain, &text))
        })
    }
}

fn rejection(error: PyErr, values: &[Bound<'_, PyAny>], is_direct: bool) -> Rejection {
    if is_direct { errors::declined(error) } else { errors::rejection(error, values) }
}

/// A set takes quadratic time over equal hashes, and a call can choose those of numbers.
fn has_many_equal_hashes(items: &[Bound<'_, PyAny>]) -> bool {
    if items.len() <= EQUAL_HASHES {
        return false;
    }
    // An item without a hash fails again when the set is made.
    let mut hashes: Vec<_> = items.iter().map_while(|item| item.hash().ok()).collect();
    hashes.sort_unstable();
    hashes.chunk_by(PartialEq::eq).any(|equal| equal.len() > EQUAL_HASHES)
}

fn equal_hashes() -> Issue {
    Issue::new("limit_exceeded", "more than 1,000 items of one set have the same hash")
}

fn repeated_item() -> Issue {
    Issue::new("repeated_item", "expected no repeated items")
}
