//! `Turn` and `Call`: what reading a response gives.

use std::borrow::Cow;
use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};
use serde_json::Value;
use toolwire_core::dialect;
use toolwire_core::issue::Issue;
use toolwire_core::json::Str;
use toolwire_core::run::{Json, run_text};
use toolwire_core::turn::{self, Stop};

use super::engine::Engine;
use super::table::{Table, Tool};
use crate::convert::compiled::{Compiled, Outcome};
use crate::convert::data::to_tree;
use crate::convert::documents::{Containers, to_python};
use crate::convert::{errors, text};
use crate::raw;

/// One answer of a model.
#[pyclass(frozen, module = "toolwire")]
pub struct Turn {
    /// What it wrote for the user; "" if nothing.
    #[pyo3(get)]
    text: Py<PyString>,
    /// Its reasoning, or the summary of it; "" if none.
    #[pyo3(get)]
    reasoning: Py<PyString>,
    /// Its tool calls, in order.
    #[pyo3(get)]
    pub calls: Py<PyList>,
    stop: Option<Stop>,
    /// The slips that `repair=True` mended in a model's own text.
    #[pyo3(get)]
    pub repairs: Vec<Cow<'static, str>>,
}

impl Turn {
    /// `calls` are the turn's, validated.
    pub fn new<P>(turn: &turn::Turn<P>, calls: Bound<'_, PyList>) -> PyResult<Self> {
        let string = |text: &str| new_string(calls.py(), Str::new(text));
        let (text, reasoning) = (string(&turn.text)?, string(&turn.reasoning)?);
        Ok(Self { text, reasoning, calls: calls.unbind(), stop: turn.ending.stop, repairs: Vec::new() })
    }

    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (&self.text, &self.reasoning, &self.calls, self.stop(py), &self.repairs).into_pyobject(py)
    }
}

#[pymethods]
impl Turn {
    /// Why it ended: "end", "length", "blocked" or "malformed"; None where the response does not say.
    #[getter]
    fn stop<'py>(&self, py: Python<'py>) -> Option<&Bound<'py, PyString>> {
        self.stop.map(|stop| match stop {
            Stop::End => intern!(py, "end"),
            Stop::Length => intern!(py, "length"),
            Stop::Blocked => intern!(py, "blocked"),
            Stop::Malformed => intern!(py, "malformed"),
        })
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        self.fields(py)?.eq(other.fields(py)?)
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        intern!(py, "Turn(text={!r}, reasoning={!r}, calls={!r}, stop={!r})").call_method1("format", self.fields(py)?)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.calls)
    }
}

pub enum Verdict {
    Valid(Py<PyAny>),
    /// A `ValidationError`.
    Invalid(Py<PyAny>),
    /// An exception that is no complaint about the arguments.
    Failed(Py<PyAny>),
}

impl Verdict {
    #[inline]
    pub fn of(py: Python<'_>, outcome: Outcome<'_>) -> Self {
        outcome.map_or_else(|issues| Self::invalid(py, issues), |arguments| Self::Valid(arguments.unbind()))
    }

    #[cold]
    pub fn invalid(py: Python<'_>, issues: Vec<Issue>) -> Self {
        match PyErr::take(py) {
            Some(exception) => Self::failed(py, exception),
            None => Self::Invalid(errors::invalid(py, issues).into_value(py).into_any()),
        }
    }

    pub fn failed(py: Python<'_>, exception: PyErr) -> Self {
        Self::Failed(exception.into_value(py).into_any())
    }
}

/// The arguments as they came, kept so that `data` costs nothing until it is asked for.
pub enum Wire {
    /// They were cut off, or are in pieces that do not fit together.
    Unreadable,
    Absent,
    /// JSON text if it is a `str` or `bytes`, and else data.
    Object(Py<PyAny>),
    Text(String),
    /// A value in a raw body. If it is a string, it holds the JSON text.
    Span(Py<PyAny>, Range<usize>),
}

/// One tool call. It has `arguments` if it may run, and else `error`.
#[pyclass(frozen, module = "toolwire")]
pub struct Call {
    /// The provider's id, which the result must carry; None where it gives none.
    #[pyo3(get)]
    pub id: Option<Py<PyString>>,
    /// The tool's name, as it was declared.
    #[pyo3(get)]
    name: Py<PyString>,
    pub wire_name: Py<PyString>,
    /// What the call's result must repeat, as JSON.
    pub echo: Option<Box<str>>,
    pub takes_free_text: bool,
    verdict: Verdict,
    wire: Wire,
    /// `None` for an unknown tool.
    #[pyo3(get, name = "_validator")]
    engine: Option<Py<Engine>>,
    lax: bool,
}

/// A call as a reader found it.
pub struct Candidate<'a> {
    pub id: Option<Py<PyString>>,
    /// The tool, or the name that no tool has.
    pub tool: Result<&'a Tool, String>,
    pub echo: Option<String>,
    /// Why it must not run, whatever its arguments are.
    pub objection: Option<Issue>,
    pub wire: Wire,
}

impl Call {
    /// `validate` is asked only if the call may run.
    #[inline]
    pub fn new(
        py: Python<'_>,
        table: &Table,
        candidate: Candidate<'_>,
        validate: impl FnOnce(&Compiled) -> PyResult<Verdict>,
    ) -> PyResult<Self> {
        let Candidate { id, tool, echo, objection, mut wire } = candidate;
        let (name, wire_name) = match &tool {
            Ok(tool) => (tool.name.clone_ref(py), tool.wire_name.clone_ref(py)),
            Err(name) => (PyString::new(py, name).unbind(), PyString::new(py, name).unbind()),
        };
        let engine = tool.as_ref().ok().map(|tool| table.engine(py, tool));
        let own_engine = engine.as_ref().and_then(|engine| engine.as_ref().ok()).map(|engine| engine.clone_ref(py));
        let takes_free_text = tool.as_ref().is_ok_and(|tool| tool.takes_free_text);
        let verdict = match (objection, tool, engine) {
            (Some(issue), ..) => {
                if issue.code != turn::STOPPED_CODE {
                    wire = Wire::Unreadable;
                }
                Verdict::invalid(py, vec![issue])
            }
            (None, ..) if takes_free_text => Verdict::Valid(wire.sent(py)?.unbind()),
            (None, _, Some(Ok(engine))) => validate(&engine.get().compiled)?,
            (None, _, Some(Err(exception))) => Verdict::failed(py, exception),
            (None, tool, None) => Verdict::invalid(py, vec![table.unknown(py, &tool.err().unwrap_or_default())]),
        };
        Ok(Self {
            id,
            name,
            wire_name,
            echo: echo.map(Into::into),
            takes_free_text,
            verdict,
            wire,
            engine: own_engine,
            lax: table.lax,
        })
    }

    /// Raises the exception that a validator of the user's raised by mistake, as `assert_dto` would.
    #[inline]
    pub fn raise_failure(&self, py: Python<'_>) -> PyResult<()> {
        match &self.verdict {
            Verdict::Failed(exception) => Err(PyErr::from_value(exception.bind(py).clone())),
            _ => Ok(()),
        }
    }

    fn wire_tree(&self, py: Python<'_>) -> PyResult<Option<Value>> {
        if matches!(self.wire, Wire::Unreadable) {
            return Ok(None);
        }
        let sent = self.wire.sent(py)?;
        let Some(sent) = text::immutable(&sent)? else { return Ok(to_tree(&sent).ok()) };
        let parse = |text: &str| dialect::parse(if text.trim_ascii().is_empty() { "{}" } else { text });
        Ok(text::read(&sent).ok().and_then(|text| parse(text.as_str())))
    }

    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let error = self.error().map(|error| error.getattr(py, "args")).transpose()?;
        (&self.id, &self.name, self.arguments(), error).into_pyobject(py)
    }
}

impl Wire {
    /// JSON text, or data.
    fn sent<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let text = match self {
            Self::Object(object) => return Ok(object.bind(py).clone()),
            Self::Unreadable | Self::Absent => Cow::Borrowed(""),
            Self::Text(text) => Cow::Borrowed(&**text),
            Self::Span(body, span) => {
                let json = text::read(body.bind(py)).map_or("", |body| &body.as_str()[span.clone()]);
                // What cannot be decoded stays quoted, and so fails as a string.
                json.starts_with('"').then(|| serde_json::from_str(json).ok()).flatten().map_or(json.into(), Cow::Owned)
            }
        };
        Ok(PyString::new(py, &text).into_any())
    }
}

#[pymethods]
impl Call {
    /// The DTO; None if there is an `error`.
    #[getter]
    fn arguments(&self) -> Option<&Py<PyAny>> {
        if let Verdict::Valid(arguments) = &self.verdict { Some(arguments) } else { None }
    }

    /// Why the call must not run, written for the model to retry from.
    #[getter]
    fn error(&self) -> Option<&Py<PyAny>> {
        if let Verdict::Invalid(error) | Verdict::Failed(error) = &self.verdict { Some(error) } else { None }
    }

    /// The arguments as plain JSON in the declared form, valid or not; None if they are unreadable or cut off.
    #[getter]
    fn data<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(mut tree) = self.wire_tree(py)? else { return Ok(None) };
        if let Some(plan) = self.engine.as_ref().map(|engine| &engine.get().compiled.plan) {
            let text = if self.lax { tree.to_string() } else { String::new() };
            let laxly = self.lax.then(|| run_text(plan, Str::new(&text), 0..text.len(), true, &mut Json(plan)).ok());
            tree = laxly.flatten().unwrap_or_else(|| dialect::decode(plan, tree));
        }
        to_python(py, &tree, Containers::Plain).map(Some)
    }

    /// Whether `error` is an exception of the user's own code, which the model must not read.
    #[getter]
    fn _has_failed(&self) -> bool {
        matches!(self.verdict, Verdict::Failed(_))
    }

    /// The arguments in the provider's form: JSON text, or data.
    #[getter]
    fn _sent<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.wire.sent(py)
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        self.fields(py)?.eq(other.fields(py)?)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        (&self.id, &self.name).into_pyobject(py)?.hash()
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (key, value) = match self.error() {
            Some(error) => ("error", Some(error.bind(py).str()?.into_any().unbind())),
            None => ("arguments", self.arguments().map(|arguments| arguments.clone_ref(py))),
        };
        intern!(py, "Call(id={!r}, name={!r}, {}={!r})").call_method1("format", (&self.id, &self.name, key, value))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        let (Verdict::Valid(object) | Verdict::Invalid(object) | Verdict::Failed(object)) = &self.verdict;
        visit.call(object)?;
        if let Wire::Object(object) | Wire::Span(object, _) = &self.wire {
            visit.call(object)?;
        }
        visit.call(&self.engine)
    }
}

#[inline]
pub fn new_string(py: Python<'_>, text: Str<'_>) -> PyResult<Py<PyString>> {
    let string = raw::new_string(py, text).map_err(|_| PyErr::fetch(py))?;
    Ok(string.cast_into::<PyString>()?.unbind())
}
