//! Pickles of turns and calls. They are a stored format: keys may be added with a default, and none may change.
//!
//! A call keeps its DTO or its error, and not its validator. So it is not judged a second time, perhaps differently.

use std::sync::OnceLock;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use serde_json::Value;
use toolwire_core::provider::Conversation;
use toolwire_core::turn::{Usage, WireArguments, lossy_tree};

use super::call::{Call, Standing};
use super::id::{Id, Made};
use super::origin::{Origin, Unpickled};
use super::wire::Wire;
use super::{Turn, ending_named};
use crate::api::providers;

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct StoredCall {
    id: Py<PyString>,
    /// The provider's id, usable or not.
    given_id: Option<Py<PyString>>,
    /// The id of the response, where `id` was made.
    seed: Option<String>,
    name: Py<PyString>,
    namespace: Option<Py<PyString>>,
    wire_name: Py<PyString>,
    wire_namespace: Option<String>,
    has_unique_name: bool,
    echo: Option<String>,
    takes_free_text: bool,
    #[pyo3(default)]
    is_built_in: bool,
    api: Option<String>,
    span: Option<(usize, usize)>,
    /// "whole", "stopped" or "incomplete".
    standing: String,
    arguments: Py<PyAny>,
    error: Option<Py<PyAny>>,
    has_failed: bool,
    /// The arguments as JSON in the declared form, or else as they came.
    text: String,
}

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct StoredTurn {
    text: Py<PyString>,
    answer: Py<PyString>,
    reasoning: Py<PyString>,
    calls: Py<PyList>,
    stop: Option<String>,
    repairs: Vec<String>,
    api: String,
    is_from_provider: bool,
    /// As JSON.
    messages: String,
    /// Input, output, cached, written to a cache, and reasoning.
    usage: Option<(u64, u64, u64, u64, u64)>,
}

const STANDINGS: [(Standing, &str); 3] =
    [(Standing::Whole, "whole"), (Standing::Stopped, "stopped"), (Standing::Incomplete, "incomplete")];

fn reduced<'py>(py: Python<'py>, restore: &str, state: impl IntoPyObject<'py>) -> PyResult<Bound<'py, PyTuple>> {
    (py.import("toolwire._turns")?.getattr(restore)?, (state,)).into_pyobject(py)
}

pub(super) fn reduce_call<'py>(py: Python<'py>, call: &Call) -> PyResult<Bound<'py, PyTuple>> {
    let copy = |text: &Py<PyString>| text.clone_ref(py);
    let declared = call.declared(py)?;
    // Arguments that cannot be read must not become readable by being written as text.
    let standing = if declared.is_some() { call.standing } else { Standing::Incomplete };
    let arguments = match declared {
        Some(declared) if !call.takes_free_text => WireArguments::Data(declared),
        _ => call.wire.arguments(py, call.takes_free_text)?,
    };
    let state = StoredCall {
        id: copy(call.id(py)?),
        given_id: call.id.given().map(copy),
        seed: match &call.id {
            Id::Given(_) => None,
            Id::Made(made) => Some(made.seed.clone()),
        },
        name: copy(&call.name),
        namespace: call.namespace.as_ref().map(copy),
        wire_name: copy(&call.wire_name),
        wire_namespace: call.wire_namespace.as_deref().map(Into::into),
        has_unique_name: call.has_unique_name,
        echo: call.echo.as_deref().map(Into::into),
        takes_free_text: call.takes_free_text,
        is_built_in: call.is_built_in,
        api: call.api.map(|api| api.turns.api.into()),
        span: call.span(),
        standing: STANDINGS.iter().filter(|(own, _)| *own == standing).map(|(_, name)| *name).collect(),
        arguments: call.arguments.clone_ref(py),
        error: call.error(py).map(|error| error.clone().unbind()),
        has_failed: call.has_failed,
        text: match arguments {
            WireArguments::Text(text) | WireArguments::FreeText(text) => text,
            WireArguments::Data(data) => data.to_string(),
        },
    };
    reduced(py, "restore_call", state)
}

pub(super) fn restore_call(py: Python<'_>, state: StoredCall) -> PyResult<Call> {
    let id = match state.seed {
        None => Id::Given(state.id),
        Some(seed) => Id::Made(Box::new(Made { repeated: state.given_id, seed, position: 0, text: state.id.into() })),
    };
    let standing = STANDINGS.iter().find(|(_, name)| *name == state.standing);
    Ok(Call {
        id,
        name: state.name,
        namespace: state.namespace,
        wire_name: state.wire_name,
        wire_namespace: state.wire_namespace.map(Into::into),
        has_unique_name: state.has_unique_name,
        echo: state.echo.map(Into::into),
        takes_free_text: state.takes_free_text,
        is_built_in: state.is_built_in,
        api: state.api.map(|api| conversation_of(py, &api)).transpose()?,
        span: state.span.map(|(start, end)| start..end),
        standing: standing.map_or(Standing::Incomplete, |(standing, _)| *standing),
        arguments: state.arguments,
        error: state.error.unwrap_or_else(|| py.None()),
        has_failed: state.has_failed,
        wire: Wire::Text(state.text),
        engine: None,
        lax: false,
    })
}

pub(super) fn reduce_turn<'py>(py: Python<'py>, turn: &Turn) -> PyResult<Bound<'py, PyTuple>> {
    let usage = turn.origin.usage(py, turn.conversation)?;
    let state = StoredTurn {
        text: turn.text.clone_ref(py),
        answer: turn.answer.clone_ref(py),
        reasoning: turn.reasoning.clone_ref(py),
        calls: PyList::new(py, turn.calls.bind(py))?.unbind(),
        stop: turn.stop(py).map(ToString::to_string),
        repairs: turn.repairs.iter().map(ToString::to_string).collect(),
        api: turn.conversation.turns.api.into(),
        is_from_provider: turn.is_from_provider(),
        messages: Value::from(turn.sound_messages(py)?).to_string(),
        usage: usage.map(|usage| (usage.input, usage.output, usage.cached, usage.cache_written, usage.reasoning)),
    };
    reduced(py, "restore_turn", state)
}

pub(super) fn restore_turn(py: Python<'_>, state: StoredTurn) -> PyResult<Turn> {
    let Value::Array(messages) = lossy_tree(&state.messages) else {
        return Err(PyValueError::new_err("the messages of the stored turn are damaged"));
    };
    let usage = state.usage.map(|(input, output, cached, cache_written, reasoning)| Usage {
        input,
        output,
        cached,
        cache_written,
        reasoning,
    });
    Ok(Turn {
        text: state.text,
        answer: state.answer,
        reasoning: state.reasoning,
        calls: state.calls,
        stop: ending_named(state.stop.as_deref())?.stop,
        repairs: state.repairs.into_iter().map(Into::into).collect(),
        conversation: conversation_of(py, &state.api)?,
        origin: Origin::Pickle(Box::new(Unpickled { messages, is_from_provider: state.is_from_provider, usage })),
        messages: OnceLock::new(),
    })
}

fn conversation_of(py: Python<'_>, api: &str) -> PyResult<&'static Conversation> {
    let conversation = providers::named(py, api)?.conversation;
    conversation.ok_or_else(|| PyValueError::new_err(format!("'{api}' has no responses")))
}
