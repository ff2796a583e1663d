//! The messages that answer calls.

use pyo3::prelude::*;
use pyo3::types::PyList;
use smallvec::SmallVec;
use toolwire_core::provider;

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
    let py = calls.py();
    let pairs =
        calls.iter().zip(answers).map(|(call, answer)| Ok((call.cast_into::<Call>()?, answer.cast_into::<Answer>()?)));
    let pairs: SmallVec<[_; 4]> = pairs.collect::<PyResult<_>>()?;
    let parts: SmallVec<[_; 4]> = pairs.iter().map(|(_, answer)| answer.get().parts(py)).collect();
    let mut answers = SmallVec::<[_; 4]>::new();
    for ((call, answer), parts) in pairs.iter().zip(&parts) {
        let (call, answer) = (call.get(), answer.get());
        answers.push(provider::Answer {
            id: call.id.as_ref().map(|id| id.to_str(py)).transpose()?,
            name: call.wire_name.to_str(py)?,
            echo: call.echo.as_deref(),
            is_for_free_text: call.takes_free_text,
            text: &answer.text,
            is_json: answer.is_json,
            failed: answer.failed,
            parts,
        });
    }
    let messages = table.conversation()?.reply(answers.into_iter());
    Ok(sent_to_python(py, &messages.into(), Containers::Plain)?.cast_into()?)
}

/// A message of the user's with this text.
#[pyfunction]
pub fn user_message<'py>(py: Python<'py>, table: &Table, text: &str) -> PyResult<Bound<'py, PyAny>> {
    sent_to_python(py, &(table.conversation()?.say)(text), Containers::Plain)
}
