//! `lenient_parse` and its result.

use std::borrow::Cow;
use std::sync::LazyLock;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCFunction, PyString};
use pyo3::{PyTraverseError, PyVisit};
use toolwire_core::issue::Issue;
use toolwire_core::json::Str;
use toolwire_core::lenient::{Failure, Options, Reading, Target, plan_for_any_json, second_chance, unfence};
use toolwire_core::run::Aborted;

use super::contract;
use crate::convert::builder::Prebuilt;
use crate::convert::compiled::{Compiled, Outcome};
use crate::convert::errors::OrAbort;
use crate::convert::text;
use crate::raw;

/// What `lenient_parse` made of a text.
#[pyclass(frozen, generic, get_all, module = "toolwire")]
pub struct ParseResult {
    /// Whether a value was read and accepted. It is also the result's truth value.
    success: bool,
    /// The value, or what `coerce` made of it; None without success.
    data: Py<PyAny>,
    /// What is wrong, written for the model to retry from.
    errors: Vec<String>,
    /// Each kind of damage that `repair=True` mended.
    repairs: Vec<Cow<'static, str>>,
}

#[pymethods]
impl ParseResult {
    #[new]
    fn new(success: bool, data: Py<PyAny>, errors: Vec<String>, repairs: Vec<String>) -> Self {
        Self { success, data, errors, repairs: repairs.into_iter().map(Cow::Owned).collect() }
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyTuple>> {
        (self.success, &self.data, &self.errors, &self.repairs).into_pyobject(py)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.data)
    }

    fn __bool__(&self) -> bool {
        self.success
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        self.__getnewargs__(py)?.eq(other.__getnewargs__(py)?)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        PyString::new(py, "ParseResult(success={!r}, data={!r}, errors={!r}, repairs={!r})")
            .call_method1("format", self.__getnewargs__(py)?)?
            .extract()
    }
}

impl ParseResult {
    fn of(data: Bound<'_, PyAny>, repairs: Vec<Cow<'static, str>>) -> Self {
        Self { success: true, data: data.unbind(), errors: Vec::new(), repairs }
    }

    fn failed(py: Python<'_>, errors: Vec<String>) -> Self {
        Self { success: false, data: py.None(), errors, repairs: Vec::new() }
    }
}

static ANY_JSON: LazyLock<Compiled> =
    LazyLock::new(|| Compiled { plan: plan_for_any_json(), prebuilt: Prebuilt::default() });

struct Contract<'a, 'py>(&'a Compiled, Python<'py>);

impl<'py> Target for Contract<'_, 'py> {
    type Value = Bound<'py, PyAny>;

    fn takes_any_json(&self) -> bool {
        std::ptr::eq(self.0, &*ANY_JSON)
    }

    fn read(&mut self, json: Str<'_>, lax: bool) -> Result<Outcome<'py>, Aborted> {
        let outcome = self.0.read_text(self.1, json, lax);
        if PyErr::occurred(self.1) { Err(Aborted) } else { Ok(outcome) }
    }
}

/// The result for a text whose plain reading had `issues`.
#[cold]
fn try_further(
    py: Python<'_>,
    engine: &Compiled,
    text: Str<'_>,
    issues: Vec<Issue>,
    options: Options,
) -> PyResult<ParseResult> {
    PyErr::take(py).map_or(Ok(()), Err)?;
    match second_chance(text, issues, options, &engine.plan, &mut Contract(engine, py)) {
        Ok(Reading { value, repairs }) => {
            Ok(ParseResult::of(value, repairs.iter().map(|repair| repair.description().into()).collect()))
        }
        Err(Failure::Invalid(issues)) => Ok(ParseResult::failed(py, issues.iter().map(Issue::to_string).collect())),
        Err(Failure::Aborted) => Err(PyErr::fetch(py)),
    }
}

/// Reads the JSON in a model's text. Bad text never raises.
///
/// Args:
///     text: Strict JSON, alone or in one Markdown fence.
///     coerce: A spec, a validator or a declared type; or any other callable, whose exception becomes `errors`.
///     extract: Find the value in prose.
///     repair: Read damage that has one reading, such as a trailing comma. It implies `lax`.
#[pyfunction]
#[pyo3(signature = (text, coerce=None, *, extract=false, repair=false))]
pub fn lenient_parse(
    text: &Bound<'_, PyAny>,
    coerce: Option<&Bound<'_, PyAny>>,
    extract: bool,
    repair: bool,
) -> PyResult<ParseResult> {
    let py = text.py();
    let contract = coerce.map(|coerce| contract::resolve(coerce, true)).transpose()?;
    let engine = contract.as_ref().and_then(contract::compiled);
    let callable = coerce.filter(|_| engine.is_none());
    let (engine, text) = (engine.unwrap_or(&ANY_JSON), text::required(text)?);
    let result = match text::read(&text) {
        Ok(text) => match engine.read_span(py, text, unfence(text.as_str()), false) {
            Ok(data) => ParseResult::of(data, Vec::new()),
            Err(issues) => try_further(py, engine, text, issues, Options { extract, repair })?,
        },
        Err(fault) => ParseResult::failed(py, vec![Issue::from(fault).to_string()]),
    };
    let Some(callable) = callable.filter(|_| result.success) else { return Ok(result) };
    match callable.call1((&result.data,)) {
        Ok(data) => Ok(ParseResult::of(data, result.repairs)),
        Err(error) if error.is_instance_of::<PyException>(py) => {
            let said = error.value(py).str()?.to_string_lossy().into_owned();
            Ok(ParseResult::failed(
                py,
                vec![if said.is_empty() { error.get_type(py).name()?.to_string() } else { said }],
            ))
        }
        Err(error) => Err(error),
    }
}

pub struct LenientParse;

impl raw::FastCall for LenientParse {
    fn general() -> &'static PyOnceLock<Py<PyCFunction>> {
        static GENERAL: PyOnceLock<Py<PyCFunction>> = PyOnceLock::new();
        &GENERAL
    }

    #[inline(always)]
    fn call<'py>(text: &Bound<'py, PyAny>, coerce: &Bound<'py, PyAny>) -> Option<Result<Bound<'py, PyAny>, Aborted>> {
        let engine = contract::compiled(coerce).filter(|_| text.is_instance_of::<PyString>())?;
        let (py, text) = (text.py(), text::read(text).ok()?);
        let result = match engine.read_span(py, text, unfence(text.as_str()), false) {
            Ok(data) => Ok(ParseResult::of(data, Vec::new())),
            Err(issues) => Python::attach(|py| try_further(py, engine, text, issues, Options::default()).or_abort(py)),
        };
        Some(result.and_then(|result| Bound::new(py, result).map(Bound::into_any).or_abort(py)))
    }
}
