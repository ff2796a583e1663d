//! What is left to do with a value once a direct run has accepted the call: the user's validators, and the fields that
//! only the library can build. Python describes the steps once for each declaration, and [`walk`] takes them.

mod walk;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use pyo3::{PyTraverseError, PyVisit};

use super::layout::Layout;

/// What is to be done with one value.
#[pyclass(frozen, module = "toolwire._native")]
pub struct Step(Action);

enum Action {
    Read(Py<PyAny>),
    After { inner: Option<Py<Step>>, function: Py<PyAny>, config: Option<Py<PyDict>> },
    Each { inner: Py<Step>, check_length: Option<Py<PyAny>> },
    UnlessNone(Py<Step>),
    ByClass(Vec<(Py<PyType>, Py<Step>)>),
    Instance(Py<Layout>),
    At(usize),
}

#[pymethods]
impl Step {
    /// The value is JSON text, for the library's `reader`.
    #[staticmethod]
    fn read(reader: Py<PyAny>) -> Self {
        Self(Action::Read(reader))
    }

    /// Calls a validator on the result of `inner`. With a `config`, it gets a `ValidationInfo` too.
    #[staticmethod]
    fn after(inner: Option<Py<Step>>, function: Py<PyAny>, config: Option<Py<PyDict>>) -> Self {
        Self(Action::After { inner, function, config })
    }

    /// Takes `inner` on the items of a list or the values of a dict. `check_length` is called if some were omitted.
    #[staticmethod]
    fn each(inner: Py<Step>, check_length: Option<Py<PyAny>>) -> Self {
        Self(Action::Each { inner, check_length })
    }

    /// Takes `inner` on any value but `None`.
    #[staticmethod]
    fn unless_none(inner: Py<Step>) -> Self {
        Self(Action::UnlessNone(inner))
    }

    /// Takes the step that is listed for the value's class, if there is one.
    #[staticmethod]
    fn by_class(steps: Vec<(Py<PyType>, Py<Step>)>) -> Self {
        Self(Action::ByClass(steps))
    }

    /// Finishes the waiting fields of an instance, and then calls its post-init method.
    #[staticmethod]
    fn instance(layout: Py<Layout>) -> Self {
        Self(Action::Instance(layout))
    }

    /// Takes the step at this position of the hooks. It is how a recursive type refers to itself.
    #[staticmethod]
    fn at(position: usize) -> Self {
        Self(Action::At(position))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        match &self.0 {
            Action::Read(reader) => visit.call(reader),
            Action::After { inner, function, config } => {
                visit.call(inner)?;
                visit.call(function)?;
                visit.call(config)
            }
            Action::Each { inner, check_length } => {
                visit.call(inner)?;
                visit.call(check_length)
            }
            Action::UnlessNone(inner) => visit.call(inner),
            Action::ByClass(steps) => steps.iter().try_for_each(|(class, step)| {
                visit.call(class)?;
                visit.call(step)
            }),
            Action::Instance(layout) => visit.call(layout),
            Action::At(_) => Ok(()),
        }
    }
}

/// The steps of one declaration, and what its library makes of their exceptions.
#[pyclass(frozen, module = "toolwire._native")]
pub struct Steps {
    root: Py<Step>,
    /// `judge(error, from_validator)` says how to go on: "invalid", "omit", "default", or else not at all.
    judge: Py<PyAny>,
    /// `combine(failures, text)` gives the exception that the library would have raised.
    combine: Py<PyAny>,
}

#[pymethods]
impl Steps {
    #[new]
    fn new(root: Py<Step>, judge: Py<PyAny>, combine: Py<PyAny>) -> Self {
        Self { root, judge, combine }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.root)?;
        visit.call(&self.judge)?;
        visit.call(&self.combine)
    }
}

/// What a Pydantic validator gets as `info`. Pydantic's own class cannot be instantiated.
#[pyclass(frozen, module = "toolwire._native")]
struct ValidationInfo {
    /// The settings of the model.
    #[pyo3(get)]
    config: Py<PyDict>,
    /// The valid fields before the one at hand.
    #[pyo3(get)]
    data: Option<Py<PyDict>>,
    /// The name of the field at hand.
    #[pyo3(get)]
    field_name: Option<Py<PyAny>>,
}

#[pymethods]
impl ValidationInfo {
    /// A call is validated without a context.
    #[getter]
    fn context(&self) -> Option<bool> {
        None
    }

    /// A call is JSON, also where an SDK has parsed it.
    #[getter]
    fn mode(&self) -> &'static str {
        "json"
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.config)?;
        visit.call(&self.data)
    }
}
