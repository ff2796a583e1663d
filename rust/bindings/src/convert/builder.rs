//! Python objects as an [`Output`].

use num_bigint::BigInt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDate, PyDateTime, PyDelta, PyDict, PyTime, PyTuple, PyTzInfo};
use smallvec::SmallVec;
use toolwire_core::json::Str;
use toolwire_core::plan::{ConstantId, Hook, Temporal};
use toolwire_core::run::{Aborted, Output, Rejection};

use crate::convert::errors::{self, OrAbort};
use crate::raw;

/// The Python objects that go with a plan.
#[derive(Default)]
pub struct Prebuilt {
    pub constants: SmallVec<[raw::Constant; 8]>,
    pub hooks: Box<[Py<PyAny>]>,
}

pub struct Builder<'a, 'py> {
    pub py: Python<'py>,
    pub prebuilt: &'a Prebuilt,
}

/// Fields wait here until their order is known. Any other key moves them into a dict.
#[derive(Default)]
pub struct Record<'py> {
    fields: SmallVec<[(ConstantId, Bound<'py, PyAny>); 16]>,
    dict: Option<Bound<'py, PyDict>>,
}

impl<'a, 'py> Builder<'a, 'py> {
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

    fn zone(&self, offset: Option<i32>) -> PyResult<Option<Bound<'py, PyTzInfo>>> {
        offset.map(|seconds| PyTzInfo::fixed_offset(self.py, PyDelta::new(self.py, 0, seconds, 0, true)?)).transpose()
    }

    fn new_temporal(&self, value: &Temporal) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        Ok(match value {
            Temporal::Date(date) => PyDate::new(py, date.year.into(), date.month, date.day)?.into_any(),
            Temporal::Time(time) => PyTime::new(
                py,
                time.hour,
                time.minute,
                time.second,
                time.microsecond,
                self.zone(time.tz_offset)?.as_ref(),
            )?
            .into_any(),
            Temporal::DateTime(speedate::DateTime { date, time }) => {
                let (year, zone) = (date.year.into(), self.zone(time.tz_offset)?);
                PyDateTime::new(
                    py,
                    year,
                    date.month,
                    date.day,
                    time.hour,
                    time.minute,
                    time.second,
                    time.microsecond,
                    zone.as_ref(),
                )?
                .into_any()
            }
            Temporal::Duration(duration) => {
                let signed = |amount: u32| if duration.positive { amount as i32 } else { -(amount as i32) };
                PyDelta::new(py, signed(duration.day), signed(duration.second), signed(duration.microsecond), true)?
                    .into_any()
            }
        })
    }
}

impl<'py> Output for Builder<'_, 'py> {
    type Value = Bound<'py, PyAny>;
    type List = SmallVec<[Bound<'py, PyAny>; 32]>;
    type Record = Record<'py>;
    const IS_HOST: bool = true;

    #[inline(always)]
    fn null(&mut self) -> Self::Value {
        self.py.None().into_bound(self.py)
    }

    #[inline(always)]
    fn boolean(&mut self, value: bool) -> Self::Value {
        PyBool::new(self.py, value).to_owned().into_any()
    }

    #[inline(always)]
    fn integer(&mut self, value: i64) -> Result<Self::Value, Aborted> {
        raw::new_integer(self.py, value)
    }

    fn big_integer(&mut self, digits: &str) -> Result<Self::Value, Aborted> {
        digits.parse::<BigInt>().unwrap_or_default().into_pyobject(self.py).map(Bound::into_any).or_abort(self.py)
    }

    #[inline(always)]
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

    #[inline(always)]
    fn constant(&mut self, id: ConstantId) -> Self::Value {
        self.key(id).clone()
    }

    #[inline(always)]
    fn push(&mut self, list: &mut Self::List, item: Self::Value) {
        list.push(item);
    }

    #[inline(always)]
    fn list(&mut self, list: &mut Self::List) -> Result<Self::Value, Aborted> {
        raw::new_list(self.py, list)
    }

    #[inline(always)]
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
        record.fields.into_iter().map(|(_, value)| value)
    }

    fn temporal(&mut self, value: &Temporal, _: Str<'_>) -> Result<Self::Value, Aborted> {
        self.new_temporal(value).or_abort(self.py)
    }

    /// The object of a class is closed, so the record has fields alone.
    fn construct(&mut self, record: &mut Record<'py>, class: Hook) -> Result<Self::Value, Rejection> {
        let names = PyTuple::new(self.py, record.fields.iter().map(|&(name, _)| self.key(name))).or_abort(self.py)?;
        let values: SmallVec<[_; 16]> = record.fields.drain(..).map(|(_, value)| value).collect();
        raw::construct(self.hook(class), &names, &values).map_err(|error| errors::rejection(self.py, error, &values))
    }

    fn call(&mut self, function: Hook, value: Self::Value) -> Result<Self::Value, Rejection> {
        self.hook(function).call1((&value,)).map_err(|error| errors::rejection(self.py, error, &[value]))
    }
}
