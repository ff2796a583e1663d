//! `validator.stream()`, and the live view of what it has been fed.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use pyo3::{PyTraverseError, PyVisit};
use toolwire_core::issue::Issue;
use toolwire_core::json::{FaultKind, Kind, Str};
use toolwire_core::lenient::Failure;
use toolwire_core::run::Aborted;
use toolwire_core::stream::{self, View};

use super::engine::Engine;
use crate::convert::builder::Builder;
use crate::convert::compiled::{Compiled, UNCONSTRAINED};
use crate::convert::errors::{self, OrAbort};
use crate::convert::growing_string::GrowingString;
use crate::convert::text;
use crate::raw;

type Tokens<'p> = stream::Stream<'p>;

self_cell::self_cell!(
    struct Reading {
        owner: Option<Py<Engine>>,
        #[not_covariant]
        dependent: Tokens,
    }
);

fn compiled(engine: &Option<Py<Engine>>) -> &Compiled {
    engine.as_ref().map_or(&UNCONSTRAINED, |engine| &engine.get().compiled)
}

/// Validates JSON text as it arrives. `validator.stream()` makes one.
#[pyclass(generic, module = "toolwire")]
pub struct Stream {
    reading: Reading,
    partial: Partial,
    failure: Option<Vec<Issue>>,
}

impl Stream {
    pub fn take(&mut self, py: Python<'_>, bytes: &[u8]) -> PyResult<()> {
        self.check_alive(py)?;
        let mut view = Showing { partial: &mut self.partial, builder: UNCONSTRAINED.builder(py) };
        self.failure = match self.reading.with_dependent_mut(|_, tokens| tokens.feed(bytes, &mut view)) {
            Ok(()) => None,
            Err(Failure::Invalid(issues)) => Some(issues),
            Err(Failure::Aborted) => Some(vec![Issue::new("aborted", "an earlier chunk raised an exception")]),
        };
        self.check_alive(py)
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(self.reading.borrow_owner())?;
        self.partial.root.iter().chain(&self.partial.containers).try_for_each(|object| visit.call(object))
    }

    fn check_alive(&self, py: Python<'_>) -> PyResult<()> {
        self.failure.clone().map_or(Ok(()), |issues| Err(errors::invalid(py, issues)))
    }
}

#[pymethods]
impl Stream {
    /// Without a validator, any JSON is taken.
    #[new]
    pub fn new(engine: Option<Py<Engine>>) -> Self {
        Self {
            reading: Reading::new(engine, |engine| Tokens::new(&compiled(engine).plan)),
            partial: Partial::default(),
            failure: None,
        }
    }

    /// Takes text or bytes, cut anywhere. Raises `ValidationError` once no continuation can be valid.
    fn feed(&mut self, chunk: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, chunk) = (chunk.py(), text::required(chunk)?);
        if chunk.is_instance_of::<PyString>() && raw::text_of(&chunk).is_none() {
            self.failure.get_or_insert_with(|| vec![FaultKind::LoneSurrogate.into()]);
        }
        self.check_alive(py)?;
        self.take(py, text::bytes(&chunk)?)
    }

    /// The wire data so far, updated in place. Open strings show; unfinished numbers and keys do not.
    #[getter]
    pub fn partial(&self) -> Option<&Py<PyAny>> {
        self.partial.root.as_ref()
    }

    /// What `assert_dto` gives for everything that was fed.
    fn finish<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.check_alive(py)?;
        let outcome = self.reading.with_dependent(|engine, tokens| {
            compiled(engine).read_arguments(py, tokens.text().map_err(|issue| vec![issue])?, false)
        });
        outcome.map_err(|issues| errors::invalid(py, issues))
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let state = if self.failure.is_some() { "failed at" } else { "at" };
        PyString::new(py, "<Stream {} {!r}>").call_method1("format", (state, self.partial()))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.traverse(&visit)
    }
}

#[derive(Default)]
struct Partial {
    root: Option<Py<PyAny>>,
    /// The open lists and dicts.
    containers: Vec<Py<PyAny>>,
    /// Where the latest value went, in a dict.
    key: Option<Py<PyString>>,
    string: GrowingString,
}

struct Showing<'a, 'py> {
    partial: &'a mut Partial,
    builder: Builder<'static, 'py>,
}

impl<'py> Showing<'_, 'py> {
    /// Puts `value` in the latest place, or in a new one.
    fn put(&mut self, value: Bound<'py, PyAny>, is_new: bool) -> Result<(), Aborted> {
        let py = self.builder.py;
        let Some(container) = self.partial.containers.last().map(|container| container.bind(py)) else {
            self.partial.root = Some(value.unbind());
            return Ok(());
        };
        match container.cast::<PyList>() {
            Ok(list) if is_new || list.is_empty() => list.append(value),
            Ok(list) => list.set_item(list.len() - 1, value),
            Err(_) => container.set_item(&self.partial.key, value),
        }
        .or_abort(py)
    }
}

impl<'py> View for Showing<'_, 'py> {
    type Builder = Builder<'static, 'py>;

    fn builder(&mut self) -> &mut Self::Builder {
        &mut self.builder
    }

    fn add(&mut self, key: Option<&str>, value: Bound<'py, PyAny>) -> Result<(), Aborted> {
        self.partial.key = key.map(|key| PyString::new(self.builder.py, key).unbind());
        self.put(value, true)
    }

    fn open(&mut self, key: Option<&str>, kind: Kind) -> Result<(), Aborted> {
        let py = self.builder.py;
        let value = match kind {
            Kind::Array => PyList::empty(py).into_any(),
            Kind::Object => PyDict::new(py).into_any(),
            _ => return self.add(key, PyString::new(py, "").into_any()),
        };
        self.add(key, value.clone())?;
        self.partial.containers.push(value.unbind());
        Ok(())
    }

    fn extend(&mut self, piece: Str<'_>) -> Result<(), Aborted> {
        let py = self.builder.py;
        // The container's reference would keep the string from growing in place.
        self.put(py.None().into_bound(py), false)?;
        let string = self.partial.string.extend(py, piece)?;
        self.put(string, false)
    }

    fn close(&mut self, kind: Kind) {
        if kind == Kind::String {
            self.partial.string = GrowingString::default();
        } else {
            self.partial.containers.pop();
        }
    }
}
