//! The messages that answer calls.

use pyo3::exceptions::{PyBaseException, PyException, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyTuple};
use smallvec::SmallVec;
use toolwire_core::conversation;
use toolwire_core::json::Str;
use toolwire_core::provider::{Conversation, built_in_result};
use toolwire_core::run::Aborted;

use super::table::{Table, Tool};
use super::turn::{Call, list_of};
use crate::convert::documents::{Containers, sent_to_python};
use crate::raw;
use crate::results::answer::Answer;
use crate::results::{Place, answer_for};

const RESULTS: &str = "toolwire._replies";

/// The provider's messages for a list of calls and a list of their answers.
#[pyfunction]
#[pyo3(signature = (table, calls, answers, /))]
pub fn reply<'py>(
    table: &Table,
    calls: &Bound<'py, PyList>,
    answers: &Bound<'py, PyList>,
) -> PyResult<Bound<'py, PyList>> {
    let conversation = table.conversation()?;
    let mut results = SmallVec::new();
    for (call, answer) in calls.iter().zip(answers) {
        let call = call.cast::<Call>()?.get();
        let answer = answer.cast::<Answer>()?.get();
        results.push(result(calls.py(), table, conversation, call, answer)?);
    }
    messages(conversation, list_of(calls.py(), &mut results)?)
}

/// The provider's messages for `(call, result)` pairs.
pub fn reply_to_pairs<'py>(table: &Table, pairs: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    let conversation = table.conversation()?;
    let mut results = SmallVec::new();
    for pair in pairs.try_iter()? {
        let (call, value) = unpack(pair?)?;
        results.push(result_for_value(table, conversation, call.get(), &value)?);
    }
    messages(conversation, list_of(pairs.py(), &mut results)?)
}

/// A message of the user's with this text.
#[pyfunction]
pub fn user_message<'py>(py: Python<'py>, table: &Table, text: &str) -> PyResult<Bound<'py, PyAny>> {
    sent_to_python(py, &(table.conversation()?.say)(text), Containers::Plain)
}

#[inline]
fn unpack(pair: Bound<'_, PyAny>) -> PyResult<(Bound<'_, Call>, Bound<'_, PyAny>)> {
    let pair = match pair.cast::<PyList>() {
        Ok(list) => list.to_tuple().into_any(),
        Err(_) => pair,
    };
    if let Ok(tuple) = pair.cast::<PyTuple>()
        && let [call, value] = tuple.as_slice()
        && let Ok(call) = call.cast::<Call>()
    {
        return Ok((call.clone(), value.clone()));
    }
    Err(PyTypeError::new_err("expected pairs of a Call and its result"))
}

/// The API's message or block for `value`: a result as its tool's return annotation shows it, or an error as a failure.
#[inline]
fn result_for_value<'py>(
    table: &Table,
    conversation: &Conversation,
    call: &Call,
    value: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = value.py();
    let answer = if value.is_instance_of::<PyBaseException>() {
        answer_for_error(value)?
    } else {
        match answer_for(value, place_of(py, table, call)?.get()) {
            Ok(answer) if answer.pieces.is_empty() => return result(py, table, conversation, call, &answer),
            outcome => unusual_answer(value, outcome)?,
        }
    };
    any_result(py, table, conversation, call, answer.cast::<Answer>()?.get())
}

#[cold]
fn answer_for_error<'py>(error: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    static ANSWER_FOR: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    ANSWER_FOR.import(error.py(), RESULTS, "answer_for")?.call1((error,))
}

/// The answer for a result that has media, or that cannot be shown.
#[cold]
fn unusual_answer<'py>(value: &Bound<'py, PyAny>, outcome: PyResult<Answer>) -> PyResult<Bound<'py, PyAny>> {
    static WITH_MEDIA: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static NOT_SHOWN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = value.py();
    match outcome {
        Ok(answer) => WITH_MEDIA.import(py, RESULTS, "with_media")?.call1((value, answer)),
        Err(error) if error.is_instance_of::<PyException>(py) => {
            NOT_SHOWN.import(py, RESULTS, "not_shown")?.call1((error.into_value(py),))
        }
        Err(error) => Err(error),
    }
}

/// The rules for the results of the call's tool, which are compiled at its first reply.
#[inline]
fn place_of<'py>(py: Python<'py>, table: &Table, call: &Call) -> PyResult<Bound<'py, Place>> {
    let tool = tool_of(py, table, call)?;
    match tool.and_then(|tool| tool.result_place.get()) {
        Some(place) => Ok(place.bind(py).clone()),
        None => compile_place(py, table, call, tool),
    }
}

#[cold]
fn compile_place<'py>(py: Python<'py>, table: &Table, call: &Call, tool: Option<&Tool>) -> PyResult<Bound<'py, Place>> {
    static PLACE_FOR: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let engine = match tool {
        Some(tool) => Some(table.engine(py, tool)?),
        None => call.engine.as_ref(),
    };
    let place = PLACE_FOR.import(py, RESULTS, "place_for")?.call1((engine,))?.cast_into::<Place>()?;
    if let Some(tool) = tool {
        tool.result_place.get_or_init(|| place.clone().unbind());
    }
    Ok(place)
}

/// Mostly the call was read by this table, and then its wire name finds its tool at once.
#[inline]
fn tool_of<'t>(py: Python<'_>, table: &'t Table, call: &Call) -> PyResult<Option<&'t Tool>> {
    match table.find(raw::to_str(py, &call.wire_name)?) {
        Some(tool) if tool.name.is(&call.name) && call.namespace.is_none() => Ok(Some(tool)),
        _ => call.tool_in(py, table),
    }
}

/// The API's message or block for one result.
#[inline]
fn result<'py>(
    py: Python<'py>,
    table: &Table,
    conversation: &Conversation,
    call: &Call,
    answer: &Answer,
) -> PyResult<Bound<'py, PyAny>> {
    if !answer.failed
        && answer.pieces.is_empty()
        && let Some(id) = call.usual_id(conversation)
        && let Some(template) = table.result_template(py)
    {
        return template.fill(id.bind(py), &answer.text).map_err(|Aborted| PyErr::fetch(py));
    }
    any_result(py, table, conversation, call, answer)
}

/// The same, by way of the API's own writer.
#[inline(never)]
fn any_result<'py>(
    py: Python<'py>,
    table: &Table,
    conversation: &Conversation,
    call: &Call,
    answer: &Answer,
) -> PyResult<Bound<'py, PyAny>> {
    let id = call.wire_id(py, conversation)?;
    let mut written = conversation::Answer {
        id: id.map(|id| raw::to_str(py, id)).transpose()?.map(Into::into),
        name: raw::to_str(py, &call.wire_name)?.into(),
        echo: call.echo_for(conversation).map(Into::into),
        is_for_free_text: call.takes_free_text,
        text: answer.text.as_str().into(),
        is_json: answer.is_json,
        failed: answer.failed,
        parts: if answer.pieces.is_empty() { Vec::new() } else { answer.parts(py) },
        given: None,
    };
    if call.is_built_in
        && let Some(item) = call.built_in_item(py, conversation)?
    {
        return sent_to_python(py, &built_in_result(&item, written), Containers::Plain);
    }
    // A call from elsewhere is answered as if these tools had been called.
    if !call.is_from(conversation)
        && let Some(tool) = tool_of(py, table, call)?
    {
        written.name = tool.wire_name.to_str(py)?.into();
        written.is_for_free_text = tool.takes_free_text;
    }
    sent_to_python(py, &(conversation.result)(written), Containers::Plain)
}

/// Puts the results into one user message, where the API wants that.
#[inline]
fn messages<'py>(conversation: &Conversation, results: Bound<'py, PyList>) -> PyResult<Bound<'py, PyList>> {
    let Some(key) = conversation.results_key.filter(|_| !results.is_empty()) else { return Ok(results) };
    let py = results.py();
    let message = PyDict::new(py);
    message.set_item(intern!(py, "role"), intern!(py, "user"))?;
    let key = raw::new_key(py, Str::new(key)).map_err(|Aborted| PyErr::fetch(py))?;
    message.set_item(key, results)?;
    PyList::new(py, [message])
}
