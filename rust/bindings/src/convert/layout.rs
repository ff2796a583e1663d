//! Pydantic models and msgspec structs, made without their library.

use ahash::AHashMap;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyEllipsis, PyFrozenSet, PySet, PyString, PyType};
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;
use toolwire_core::plan::ConstantId;
use toolwire_core::run::{Aborted, Rejection};

use super::builder::Fields;
use super::errors::OrAbort;
use super::models::MODEL_SLOTS;
use super::steps::Step;
use crate::raw;

/// How an instance of a class is put together from the fields of a call.
#[pyclass(frozen, module = "toolwire._native")]
pub struct Layout {
    pub slots: raw::Slots,
    /// In declared order, as are `fields`.
    pub names: Box<[raw::Constant]>,
    pub fields: Box<[Field]>,
    /// `None` for a struct.
    pub model: Option<Model>,
    /// Called with the instance, once its fields are finished.
    pub post_init: Option<Py<PyAny>>,
    /// True if some field waits.
    has_waiting: bool,
    positions: AHashMap<String, Position>,
}

/// A field, as `direct.Field` describes it.
#[derive(FromPyObject)]
pub struct Field {
    name: String,
    /// As in JSON.
    pub key: String,
    /// What is still to be done with a value that the call gives.
    pub step: Option<Py<Step>>,
    /// `...` if there is none.
    pub default: Py<PyAny>,
    pub factory: Option<Py<PyAny>>,
    /// True if the field is finished only after the call has been accepted. Until then, `...` stands for its default.
    pub waits: bool,
}

impl Field {
    pub fn is_required(&self, py: Python<'_>) -> bool {
        self.factory.is_none() && is_absent(self.default.bind(py))
    }

    pub fn make_default<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match &self.factory {
            Some(factory) => factory.bind(py).call0(),
            None => Ok(self.default.bind(py).clone()),
        }
    }
}

/// Whether `value` is the `...` that stands in for a value.
#[inline]
pub fn is_absent(value: &Bound<'_, PyAny>) -> bool {
    value.is(PyEllipsis::get(value.py()))
}

/// What a Pydantic model has beside its fields.
pub struct Model {
    all_names: Py<PyFrozenSet>,
    allows_extra: bool,
    /// True if a validator is shown the fields before its own, as `info.data`.
    pub shares_data: bool,
}

/// Where the value of a key goes.
#[derive(Clone, Copy)]
pub enum Position {
    Field(u16),
    /// The tag of a struct, which no field holds.
    Nowhere,
    /// A further name of a field. The library knows which one counts.
    Unknown,
}

type Values<'py> = SmallVec<[Option<Bound<'py, PyAny>>; 16]>;

#[pymethods]
impl Layout {
    /// The layout of a Pydantic model.
    #[staticmethod]
    #[pyo3(signature = (class, fields, post_init, *, allows_extra, shares_data))]
    fn of_model(
        class: &Bound<'_, PyType>,
        fields: Vec<Field>,
        post_init: Option<Py<PyAny>>,
        allows_extra: bool,
        shares_data: bool,
    ) -> PyResult<Self> {
        let py = class.py();
        let mut layout = Self::new(py, raw::Slots::new(class, MODEL_SLOTS)?, fields, post_init);
        let all_names = PyFrozenSet::new(py, layout.names.iter().map(|name| &name.object))?.unbind();
        layout.model = Some(Model { all_names, allows_extra, shares_data });
        Ok(layout)
    }

    /// The layout of a msgspec struct. `tag` is the key of its tag.
    #[staticmethod]
    fn of_struct(
        class: &Bound<'_, PyType>,
        fields: Vec<Field>,
        post_init: Option<Py<PyAny>>,
        tag: Option<String>,
    ) -> PyResult<Self> {
        let slots = raw::Slots::new(class, fields.iter().map(|field| field.name.as_str()))?;
        let mut layout = Self::new(class.py(), slots, fields, post_init);
        layout.positions.extend(tag.map(|tag| (tag, Position::Nowhere)));
        Ok(layout)
    }

    /// True if an instance is finished as soon as it is built.
    #[getter]
    fn is_final(&self) -> bool {
        !self.has_waiting && self.post_init.is_none()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        for field in &self.fields {
            visit.call(&field.step)?;
            visit.call(&field.default)?;
            visit.call(&field.factory)?;
        }
        visit.call(&self.post_init)?;
        visit.call(&self.slots.class)
    }
}

impl Layout {
    fn new(py: Python<'_>, slots: raw::Slots, fields: Vec<Field>, post_init: Option<Py<PyAny>>) -> Self {
        let names = fields.iter().map(|field| raw::Constant::new(PyString::intern(py, &field.name).into_any()));
        let positions = (0..=u16::MAX).zip(&fields).map(|(index, field)| (field.key.clone(), Position::Field(index)));
        Self {
            slots,
            names: names.collect(),
            positions: positions.collect(),
            has_waiting: fields.iter().any(|field| field.waits),
            fields: fields.into(),
            model: None,
            post_init,
        }
    }

    pub fn position(&self, key: &str) -> Position {
        self.positions.get(key).copied().unwrap_or(Position::Unknown)
    }

    /// An instance, which takes the values out of `given`. None of the user's code runs.
    pub fn build<'py>(
        &self,
        py: Python<'py>,
        given: &mut Fields<'py>,
        position: impl Fn(ConstantId) -> Position,
    ) -> Result<Bound<'py, PyAny>, Rejection> {
        let is_at = |name, index| matches!(position(name), Position::Field(own) if usize::from(own) == index);
        let is_complete =
            given.len() == self.names.len() && given.iter().enumerate().all(|(index, &(name, _))| is_at(name, index));
        let fields_set = if is_complete { None } else { self.complete(py, given, position)? };
        let Some(model) = &self.model else { return Ok(self.build_struct(py, given)?) };

        for (index, (name, _)) in (0..).zip(given.iter_mut()) {
            *name = ConstantId(index);
        }
        let fields_set = fields_set.map_or_else(|| raw::new_set(model.all_names.bind(py)), Ok)?;
        let none = || py.None().into_bound(py);
        let extra = if model.allows_extra { PyDict::new(py).into_any() } else { none() };
        let instance = self.slots.instance(py, [fields_set, extra, none()])?;
        raw::set_dict(&instance, &raw::new_dict(py, &self.names, given)?)?;
        Ok(instance)
    }

    #[inline]
    fn build_struct<'py>(&self, py: Python<'py>, given: &mut Fields<'py>) -> Result<Bound<'py, PyAny>, Aborted> {
        let may_hold_containers = self.has_waiting || given.iter().any(|(_, value)| raw::is_container(value));
        let instance = self.slots.instance(py, given.drain(..).map(|(_, value)| value))?;
        // As in msgspec, whose `__setattr__` tells the collector of the struct again.
        if !may_hold_containers {
            raw::untrack(&instance);
        }
        Ok(instance)
    }

    /// Puts `given` in declared order, with the defaults. Gives the names that were set, if a model lacks some.
    #[inline(never)]
    fn complete<'py>(
        &self,
        py: Python<'py>,
        given: &mut Fields<'py>,
        position: impl Fn(ConstantId) -> Position,
    ) -> Result<Option<Bound<'py, PyAny>>, Rejection> {
        let values = self.in_declared_order(given, position)?;
        let needs_names = self.model.is_some() && values.iter().any(Option::is_none);
        let fields_set = needs_names.then(|| self.names_of(py, &values)).transpose()?;
        for (value, field) in values.into_iter().zip(&self.fields) {
            let value = match value {
                Some(value) => value,
                None if field.is_required(py) => return Err(Rejection::DECLINED),
                None if field.waits => PyEllipsis::get(py).to_owned().into_any(),
                None => field.make_default(py).or_abort(py)?,
            };
            given.push((ConstantId(0), value));
        }
        Ok(fields_set)
    }

    #[inline]
    fn in_declared_order<'py>(
        &self,
        given: &mut Fields<'py>,
        position: impl Fn(ConstantId) -> Position,
    ) -> Result<Values<'py>, Rejection> {
        let mut values: Values<'py> = std::iter::repeat_n(None, self.names.len()).collect();
        let mut last_with_step = 0;
        for (name, value) in given.drain(..) {
            let index = match position(name) {
                Position::Field(index) => usize::from(index),
                Position::Nowhere => continue,
                Position::Unknown => return Err(Rejection::DECLINED),
            };
            // Steps are taken in declared order, but msgspec runs the user's code in the order of the call.
            if self.model.is_none() && self.fields[index].step.is_some() {
                if index < last_with_step {
                    return Err(Rejection::DECLINED);
                }
                last_with_step = index;
            }
            values[index] = Some(value);
        }
        Ok(values)
    }

    fn names_of<'py>(&self, py: Python<'py>, values: &Values<'py>) -> Result<Bound<'py, PyAny>, Aborted> {
        let names = values.iter().zip(&self.names).filter(|(value, _)| value.is_some());
        PySet::new(py, names.map(|(_, name)| &name.object)).map(Bound::into_any).or_abort(py)
    }
}
