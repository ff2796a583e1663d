//! The core's errors as the exceptions of `toolwire._errors`.

use pyo3::exceptions::{PyException, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyTuple, PyType};
use toolwire_core::Error;
use toolwire_core::issue::{self, Segment};
use toolwire_core::run::{Aborted, Rejection};
use toolwire_core::turn::{Reported, Unreadable};

use super::documents::{Containers, to_python};

const ERRORS: &str = "toolwire._errors";

/// One thing that is wrong with a value.
#[pyclass(frozen, eq, module = "toolwire._native")]
#[derive(PartialEq)]
pub struct Issue(issue::Issue);

#[pymethods]
impl Issue {
    #[new]
    fn new(path: Vec<Bound<'_, PyAny>>, code: String, message: String) -> PyResult<Self> {
        let segment = |segment: &Bound<'_, PyAny>| match segment.cast::<PyString>() {
            Ok(key) => Ok(Segment::Key(key.to_string_lossy().into_owned())),
            Err(_) => segment.extract().map(Segment::Index),
        };
        Ok(Self(issue::Issue { path: path.iter().map(segment).collect::<PyResult<_>>()?, code: code.into(), message }))
    }

    /// Keys and indices, as the model sent them.
    #[getter]
    fn path<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let segments = self.0.path.iter().map(|segment| match segment {
            Segment::Key(key) => PyString::new(py, key).into_any(),
            Segment::Index(index) => pyo3::types::PyInt::new(py, *index).into_any(),
        });
        PyTuple::new(py, segments)
    }

    /// The kind of fault, such as "missing" or "too_large".
    #[getter]
    fn code(&self) -> &str {
        &self.0.code
    }

    /// What was expected. It never quotes the value.
    #[getter]
    fn message(&self) -> &str {
        &self.0.message
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, &str, &str)> {
        Ok((self.path(py)?, self.code(), self.message()))
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.__getnewargs__(py)?.into_pyobject(py)?.hash()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Issue{}", self.__getnewargs__(py)?.into_pyobject(py)?.repr()?))
    }
}

pub trait OrAbort<T> {
    /// Leaves the exception set, for whoever ends the run.
    fn or_abort(self, py: Python<'_>) -> Result<T, Aborted>;
}

impl<T> OrAbort<T> for PyResult<T> {
    #[inline]
    fn or_abort(self, py: Python<'_>) -> Result<T, Aborted> {
        self.map_err(|error| {
            error.restore(py);
            Aborted
        })
    }
}

fn raised<'py>(class: PyResult<&Bound<'py, PyType>>, args: impl pyo3::call::PyCallArgs<'py>) -> PyErr {
    class.and_then(|class| class.call1(args)).map_or_else(|error| error, PyErr::from_value)
}

/// The error of a failed run: the exception that aborted it, or else its issues.
#[cold]
pub fn invalid(py: Python<'_>, issues: Vec<issue::Issue>) -> PyErr {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    PyErr::take(py).unwrap_or_else(|| {
        raised(CLASS.import(py, ERRORS, "ValidationError"), (issues.into_iter().map(Issue).collect::<Vec<_>>(),))
    })
}

pub fn bad_schema(py: Python<'_>, message: String) -> PyErr {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    raised(CLASS.import(py, ERRORS, "SchemaError"), (message,))
}

pub fn from_core(py: Python<'_>, error: Error, provider: &str) -> PyErr {
    static REFUSAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    match error {
        Error::Schema(error) => bad_schema(py, error.0),
        Error::Invalid(issues) => invalid(py, issues),
        Error::Refused(refusal) => raised(
            REFUSAL.import(py, ERRORS, "ToolSpecRefusalError"),
            (provider, refusal.path, refusal.reason, refusal.suggestion),
        ),
    }
}

/// What a hook's exception says of `values`.
#[cold]
pub fn rejection(error: PyErr, values: &[Bound<'_, PyAny>]) -> Rejection {
    static ISSUES_FROM: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    complaint(error, |error| {
        let issues_from = ISSUES_FROM.import(error.py(), "toolwire._hook_errors", "issues_from")?;
        issues_from.call1((error, values))?.extract()
    })
}

/// What a library's exception says of `text`, by `explain(error, text)`.
#[cold]
pub fn explained(error: PyErr, explain: &Bound<'_, PyAny>, text: &Bound<'_, PyAny>) -> Rejection {
    complaint(error, |error| explain.call1((error, text))?.extract())
}

/// In a direct run, a failure only leaves the value to its library.
#[cold]
pub fn declined(error: PyErr) -> Rejection {
    complaint(error, |error| Ok(error.is_instance_of::<PyException>().then(Vec::new)))
}

/// An exception for which `issues` gives `None` is no complaint about the value, and goes on to the caller.
fn complaint(error: PyErr, issues: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<Option<Vec<Py<Issue>>>>) -> Rejection {
    // A fast call has not told PyO3 that the thread is attached, so it would put off freeing the exception.
    Python::attach(|py| {
        // Before Python 3.12 only `into_value` gives the exception its traceback, which leads to the validator's code.
        let exception = error.into_value(py).into_bound(py).into_any();
        let found = issues(&exception).and_then(|found| found.ok_or_else(|| PyErr::from_value(exception)));
        match found.or_abort(py) {
            Ok(issues) => Rejection::Invalid(issues.iter().map(|issue| issue.get().0.clone()).collect()),
            Err(Aborted) => Rejection::Aborted,
        }
    })
}

#[cold]
pub fn unreadable(py: Python<'_>, error: Unreadable) -> PyErr {
    match error {
        Unreadable::Aborted => PyErr::fetch(py),
        Unreadable::Content(message) => PyValueError::new_err(message),
        Unreadable::Provider(reported) => provider_error(py, *reported),
        Unreadable::Form(message) => PyTypeError::new_err(message),
    }
}

fn provider_error(py: Python<'_>, reported: Reported) -> PyErr {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    match to_python(py, &reported.body, Containers::Plain) {
        Ok(body) => raised(CLASS.import(py, ERRORS, "ProviderError"), (reported.message, reported.kind, body)),
        Err(error) => error,
    }
}
