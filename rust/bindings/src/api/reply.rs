//! The messages that answer calls.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use toolwire_core::conversation;

use super::table::Table;
use super::turn::Call;
use crate::convert::documents::{Containers, sent_to_python};
use crate::results::answer::Answer;

/// The provider's messages for a list of calls and a list of their answers.
#[pyfunction]
#[pyo3(signature = (table, calls, answers, /))]
pub fn reply<'py>(
    table: &Table,
    calls: &Bound<'py, PyList>,
    answers: &Bound<'py, PyList>,
) -> PyResult<Bound<'py, PyList>> {
    let (py, conversation) = (calls.py(), table.conversation()?);
    let results = PyList::empty(py);
    for (call, answer) in calls.iter().zip(answers) {
        let (call, answer) = (call.cast::<Call>()?.get(), answer.cast::<Answer>()?.get());
        let parts = if answer.pieces.is_empty() { Vec::new() } else { answer.parts(py) };
        let result = (conversation.result)(conversation::Answer {
            id: call.id.as_ref().map(|id| id.to_str(py)).transpose()?.map(Into::into),
            name: call.wire_name.to_str(py)?.into(),
            echo: call.echo.as_deref().map(Into::into),
            is_for_free_text: call.takes_free_text,
            text: answer.text.as_str().into(),
            is_json: answer.is_json,
            failed: answer.failed,
            parts,
            given: None,
        });
        results.append(sent_to_python(py, &result, Containers::Plain)?)?;
    }
    let Some(key) = conversation.results_key.filter(|_| !results.is_empty()) else { return Ok(results) };
    let message = PyDict::new(py);
    message.set_item(intern!(py, "role"), intern!(py, "user"))?;
    message.set_item(key, results)?;
    PyList::new(py, [message])
}

/// A message of the user's with this text.
#[pyfunction]
pub fn user_message<'py>(py: Python<'py>, table: &Table, text: &str) -> PyResult<Bound<'py, PyAny>> {
    sent_to_python(py, &(table.conversation()?.say)(text), Containers::Plain)
}
