//! Pydantic models and msgspec structs, made without their library.

use ahash::AHashMap;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PySet, PyString, PyType};
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;
use toolwire_core::plan::ConstantId;
use toolwire_core::run::{Aborted, Rejection};

use super::builder::Fields;
use super::errors::OrAbort;
use crate::raw;

/// How an instance of a class is put together from the fields of a call.
#[pyclass(frozen, module = "toolwire._native")]
pub struct Layout {
    slots: raw::Slots,
    /// In declared order, as are `fills`.
    names: Box<[raw::Constant]>,
    fills: Box<[Fill]>,
    model: Option<Model>,
    positions: AHashMap<String, Position>,
}

/// What a field holds if the call leaves it out.
enum Fill {
    Required,
    Default(Py<PyAny>),
    Factory(Py<PyAny>),
}

/// What a Pydantic model has beside its fields.
struct Model {
    all_names: Py<PyFrozenSet>,
    allows_extra: bool,
    init_private: Option<Py<PyAny>>,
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
    /// `fields` has the key in JSON for each name. `model` says whether extra keys are allowed, and gives the function
    /// that sets private attributes.
    #[new]
    #[pyo3(signature = (class, fields, defaults, factories, *, tag=None, model=None))]
    fn new(
        class: &Bound<'_, PyType>,
        fields: Vec<(String, String)>,
        defaults: &Bound<'_, PyDict>,
        factories: &Bound<'_, PyDict>,
        tag: Option<String>,
        model: Option<(bool, Option<Py<PyAny>>)>,
    ) -> PyResult<Self> {
        const MODEL_SLOTS: [&str; 3] = ["__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__"];
        let py = class.py();
        let names: Vec<_> = fields.iter().map(|(name, _)| PyString::intern(py, name).into_any()).collect();
        let fill = |name| {
            Ok(match (defaults.get_item(name)?, factories.get_item(name)?) {
                (Some(default), _) => Fill::Default(default.unbind()),
                (_, Some(factory)) => Fill::Factory(factory.unbind()),
                _ => Fill::Required,
            })
        };
        let all_names = PyFrozenSet::new(py, &names)?.unbind();
        let positions =
            (0..=u16::MAX).zip(&fields).map(|(position, (_, key))| (key.clone(), Position::Field(position)));
        Ok(Self {
            slots: match model {
                Some(_) => raw::Slots::new(class, MODEL_SLOTS)?,
                None => raw::Slots::new(class, fields.iter().map(|(name, _)| name.as_str()))?,
            },
            fills: names.iter().map(fill).collect::<PyResult<_>>()?,
            names: names.into_iter().map(raw::Constant::new).collect(),
            model: model.map(|(allows_extra, init_private)| Model { all_names, allows_extra, init_private }),
            positions: positions.chain(tag.map(|tag| (tag, Position::Nowhere))).collect(),
        })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        for fill in &self.fills {
            if let Fill::Default(object) | Fill::Factory(object) = fill {
                visit.call(object)?;
            }
        }
        visit.call(self.model.as_ref().and_then(|model| model.init_private.as_ref()))?;
        visit.call(&self.slots.class)
    }
}

impl Layout {
    pub fn position(&self, key: &str) -> Position {
        self.positions.get(key).copied().unwrap_or(Position::Unknown)
    }

    /// Takes the values out of `given`. No factory runs unless an instance comes of it.
    pub fn build<'py>(
        &self,
        py: Python<'py>,
        given: &mut Fields<'py>,
        position: impl Fn(ConstantId) -> Position,
    ) -> Result<Bound<'py, PyAny>, Rejection> {
        let is_in_place = |(index, (name, _)): (usize, &(_, _))| matches!(position(*name), Position::Field(own) if usize::from(own) == index);
        let mut fields_set = None;
        if given.len() != self.names.len() || !given.iter().enumerate().all(is_in_place) {
            fields_set = self.complete(py, given, position)?;
        }
        let Some(model) = &self.model else {
            // As in msgspec, whose `__setattr__` tells the collector of the struct again.
            let holds_containers = given.iter().any(|(_, value)| raw::is_container(value));
            let instance = self.slots.instance(py, given.drain(..).map(|(_, value)| value))?;
            if !holds_containers {
                raw::untrack(&instance);
            }
            return Ok(instance);
        };
        (0..).zip(given.iter_mut()).for_each(|(index, (name, _))| *name = ConstantId(index));
        let fields_set = fields_set.map_or_else(|| raw::new_set(model.all_names.bind(py)), Ok)?;
        let none = || py.None().into_bound(py);
        let extra = if model.allows_extra { PyDict::new(py).into_any() } else { none() };
        let instance = self.slots.instance(py, [fields_set, extra, none()])?;
        raw::set_dict(&instance, &raw::new_dict(py, &self.names, given)?)?;
        if let Some(init_private) = &model.init_private {
            init_private.bind(py).call1((&instance, none())).or_abort(py)?;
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
        let mut values: Values<'py> = std::iter::repeat_n(None, self.names.len()).collect();
        for (name, value) in given.drain(..) {
            match position(name) {
                Position::Field(index) => values[usize::from(index)] = Some(value),
                Position::Nowhere => {}
                Position::Unknown => return Err(Rejection::DECLINED),
            }
        }
        let mut absent = values.iter().zip(&self.fills).filter(|(value, _)| value.is_none()).peekable();
        let lacks_some = absent.peek().is_some();
        if absent.any(|(_, fill)| matches!(fill, Fill::Required)) {
            return Err(Rejection::DECLINED);
        }
        let fields_set = (lacks_some && self.model.is_some()).then(|| self.names_of(py, &values)).transpose()?;
        for (value, fill) in values.iter_mut().zip(&self.fills) {
            let value = match (value.take(), fill) {
                (Some(value), _) => value,
                (None, Fill::Default(default)) => default.bind(py).clone(),
                (None, Fill::Factory(factory)) => factory.bind(py).call0().or_abort(py)?,
                (None, Fill::Required) => return Err(Rejection::DECLINED),
            };
            given.push((ConstantId(0), value));
        }
        Ok(fields_set)
    }

    fn names_of<'py>(&self, py: Python<'py>, values: &Values<'py>) -> Result<Bound<'py, PyAny>, Aborted> {
        let names = values.iter().zip(&self.names).filter(|(value, _)| value.is_some());
        PySet::new(py, names.map(|(_, name)| &name.object)).map(Bound::into_any).or_abort(py)
    }
}
