//! `Turn`: one answer of a model, as reading gives it or as a user makes it.

mod built_in;
mod call;
mod finished;
mod id;
mod origin;
mod stored;
mod wire;
mod writing;

use std::borrow::Cow;
use std::sync::OnceLock;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyString, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit, intern};
use smallvec::SmallVec;
use toolwire_core::json::Str;
use toolwire_core::provider::{self, Conversation};
use toolwire_core::turn::{self, Ending, State, Stop};

pub use call::{Call, Candidate, Verdict, validate_text};
pub use finished::{evidence, finished};
pub use id::{Id, Ids};
pub use origin::Origin;
pub use wire::Wire;

use super::table::Table;
use crate::raw;

/// One answer of a model. `tools.read` gives one; make one by hand for a test or training data.
///
/// Args:
///     text: What the model wrote for the user.
///     calls: Its tool calls, in order.
///     reasoning: Its reasoning.
///     stop: Why it ended. Calls that would be held back under this reason get their `error`.
///
/// Raises:
///     ValueError: `stop` is none of "end", "length", "blocked", "malformed" and None.
#[pyclass(frozen, module = "toolwire")]
pub struct Turn {
    /// What it wrote for the user; "" if nothing.
    #[pyo3(get)]
    pub text: Py<PyString>,
    /// `text` without what the provider marks as commentary.
    #[pyo3(get)]
    answer: Py<PyString>,
    /// Its reasoning, or the summary of it; "" if none.
    #[pyo3(get)]
    pub reasoning: Py<PyString>,
    /// Its tool calls, in order.
    #[pyo3(get)]
    pub calls: Py<PyList>,
    stop: Option<Stop>,
    /// The slips that `repair=True` mended in a model's own text.
    #[pyo3(get)]
    pub repairs: Vec<Cow<'static, str>>,
    /// The API whose form `messages` has.
    conversation: &'static Conversation,
    origin: Origin,
    messages: OnceLock<Py<PyList>>,
}

impl Turn {
    /// `calls` are the turn's, validated.
    #[inline]
    pub fn new<P>(
        turn: &turn::Turn<P>,
        calls: Bound<'_, PyList>,
        conversation: &'static Conversation,
        origin: Origin,
    ) -> PyResult<Self> {
        let py = calls.py();
        let text = prose(py, &turn.text)?;
        let answer = match turn.answer() {
            Cow::Borrowed(_) => text.clone_ref(py),
            Cow::Owned(answer) => prose(py, &answer)?,
        };
        Ok(Self {
            text,
            answer,
            reasoning: prose(py, &turn.reasoning)?,
            calls: calls.unbind(),
            stop: turn.ending.stop,
            repairs: Vec::new(),
            conversation,
            origin,
            messages: OnceLock::new(),
        })
    }

    /// The calls as they are now. The list is the user's to change.
    pub fn own_calls<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, Call>>> {
        self.calls.bind(py).extract()
    }

    fn compared<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (&self.text, &self.reasoning, &self.calls, self.stop(py), &self.repairs).into_pyobject(py)
    }
}

#[pymethods]
impl Turn {
    #[new]
    #[pyo3(signature = (text="", calls=None, *, reasoning="", stop=Some("end")))]
    #[pyo3(text_signature = "(text='', calls=(), *, reasoning='', stop='end')")]
    fn by_hand(
        py: Python<'_>,
        text: &str,
        calls: Option<&Bound<'_, PyAny>>,
        reasoning: &str,
        stop: Option<&str>,
    ) -> PyResult<Self> {
        let ending = ending_named(stop)?;
        let mut given = Vec::new();
        if let Some(calls) = calls {
            for call in calls.try_iter()? {
                given.push(call?.cast_into::<Call>()?);
            }
        }
        let mut ids = Ids::new("", given.len());
        let placed = PyList::empty(py);
        for (position, call) in given.iter().enumerate() {
            let state = if position + 1 == given.len() { State::Last } else { State::Followed };
            placed.append(Call::placed(call, &mut ids, ending, state)?)?;
        }
        let mut turn = turn::Turn::<()>::new(ending);
        turn.text = text.into();
        turn.reasoning = reasoning.into();
        Self::new(&turn, placed, provider::chat(), Origin::Elsewhere(None))
    }

    /// Why it ended: "end", "length", "blocked" or "malformed"; None if it is not said.
    #[getter]
    fn stop<'py>(&self, py: Python<'py>) -> Option<&Bound<'py, PyString>> {
        self.stop.map(|stop| match stop {
            Stop::End => intern!(py, "end"),
            Stop::Length => intern!(py, "length"),
            Stop::Blocked => intern!(py, "blocked"),
            Stop::Malformed => intern!(py, "malformed"),
        })
    }

    /// The model's own turn as plain data, to append to the conversation before the replies.
    #[getter]
    fn messages(&self, py: Python<'_>) -> PyResult<&Py<PyList>> {
        if let Some(messages) = self.messages.get() {
            return Ok(messages);
        }
        let messages = self.write_messages(py)?.unbind();
        Ok(self.messages.get_or_init(|| messages))
    }

    /// The tokens that it took; None if the response does not say.
    #[getter]
    fn usage<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let Some(usage) = self.origin.usage(py, self.conversation)? else { return Ok(None) };
        let class = CLASS.import(py, "toolwire._turns", "Usage")?;
        class.call1((usage.input, usage.output, usage.cached, usage.reasoning)).map(Some)
    }

    fn _write<'py>(&self, py: Python<'py>, table: &Table, model: &str) -> PyResult<Bound<'py, PyAny>> {
        self.write_response(py, table, model)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        stored::reduce_turn(py, self)
    }

    #[staticmethod]
    fn _restore(py: Python<'_>, state: stored::StoredTurn) -> PyResult<Self> {
        stored::restore_turn(py, state)
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        self.compared(py)?.eq(other.compared(py)?)
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let form = intern!(py, "Turn(text={!r}, reasoning={!r}, calls={!r}, stop={!r})");
        form.call_method1("format", self.compared(py)?)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        if let Origin::Response(response) = &self.origin {
            visit.call(response)?;
        }
        visit.call(self.messages.get())?;
        visit.call(&self.calls)
    }
}

fn ending_named(stop: Option<&str>) -> PyResult<Ending> {
    match stop {
        None => Ok(Ending::UNFINISHED),
        Some("end") => Ok(Ending::COMPLETE),
        Some("length") => Ok(Ending::LENGTH),
        Some("blocked") => Ok(Ending::BLOCKED),
        Some("malformed") => Ok(Ending::MALFORMED),
        Some(other) => Err(PyValueError::new_err(format!(
            "unknown stop '{other}'; choose from 'end', 'length', 'blocked', 'malformed' and None"
        ))),
    }
}

/// Most turns have no reasoning, and many no text.
#[inline]
fn prose(py: Python<'_>, text: &str) -> PyResult<Py<PyString>> {
    if text.is_empty() {
        return Ok(intern!(py, "").clone().unbind());
    }
    new_string(py, Str::new(text))
}

/// Takes the items out of `items`. There is mostly one for each call of a turn.
#[inline]
pub fn list_of<'py>(py: Python<'py>, items: &mut SmallVec<[Bound<'py, PyAny>; 4]>) -> PyResult<Bound<'py, PyList>> {
    let list = raw::new_list(py, items).map_err(|_| PyErr::fetch(py))?;
    Ok(list.cast_into()?)
}

#[inline]
pub fn new_string(py: Python<'_>, text: Str<'_>) -> PyResult<Py<PyString>> {
    let string = raw::new_string(py, text).map_err(|_| PyErr::fetch(py))?;
    Ok(string.cast_into::<PyString>()?.unbind())
}
