//! The `Turn` of a stream that has ended, or of a model's own text.

use pyo3::prelude::*;
use pyo3::types::PyString;
use smallvec::SmallVec;
use toolwire_core::json::Str;
use toolwire_core::provider::{self, Conversation};
use toolwire_core::turn::{Evidence, Growing, Progress};

use super::origin::{Origin, Remains};
use super::{Call, Candidate, Ids, Turn, Wire, list_of, validate_text};
use crate::api::table::Table;

/// Validates the calls, whose arguments are all text. `api` is `None` for a model's own text.
pub fn finished(
    py: Python<'_>,
    table: &Table,
    progress: &Progress,
    api: Option<&'static Conversation>,
) -> PyResult<Turn> {
    let turn = &progress.turn;
    let sends_text = api.is_none_or(|api| api.sends_text);
    let mut ids = Ids::new(&turn.id, turn.calls.len());
    let mut calls = SmallVec::<[_; 4]>::new();
    for call in turn.calls.iter().filter(|call| !call.parts.is_left_out()) {
        let parts = &call.parts;
        let mut id = ids.next(py, parts.id.as_ref().map(|id| PyString::new(py, id).unbind()))?;
        if let Some(made) = &parts.made_id {
            // The call's own id came after a relay had sent it under this one.
            if id.is_given() {
                id = ids.next(py, None)?;
            }
            id.fix(PyString::new(py, made).unbind());
        }
        let objection = match &parts.flaw {
            Some(flaw) => Some((**flaw).clone()),
            None => turn.ending.objection(call.state, || evidence(table, parts, sends_text)),
        };
        let candidate = Candidate {
            id,
            tool: table.find_called(py, parts.namespace.as_deref(), &parts.name).ok_or_else(|| parts.name.clone()),
            namespace: parts.namespace.clone(),
            echo: parts.echo.clone(),
            api,
            span: call.span.clone(),
            objection,
            wire: Wire::Text(parts.arguments.clone()),
        };
        let arguments = Str::new(&parts.arguments);
        let call = Call::new(py, table, candidate, |contract| Ok(validate_text(py, contract, arguments, table.lax)))?;
        call.raise_failure(py)?;
        calls.push(Bound::new(py, call)?.into_any());
    }
    let calls = list_of(py, &mut calls)?;
    let Some(api) = api else {
        // A model's text has no form of its own, so its messages get that of the tools.
        return Turn::new(
            turn,
            calls,
            table.provider.conversation.unwrap_or_else(provider::chat),
            Origin::Elsewhere(turn.usage),
        );
    };
    let shown = turn.calls.iter().map(|call| !call.parts.is_left_out()).collect();
    let remains = Remains { kept: progress.kept.clone(), shown, usage: turn.usage };
    Turn::new(turn, calls, api, Origin::Stream(Box::new(remains)))?.with_built_in_calls(py, table, turn)
}

/// What a call's arguments show of their own end. `sends_text` says whether they are the model's own text.
pub fn evidence(table: &Table, call: &Growing, sends_text: bool) -> Evidence {
    let takes_free_text = table.find(&call.name).is_some_and(|tool| tool.takes_free_text);
    if sends_text && !takes_free_text { Evidence::of_text(&call.arguments) } else { Evidence::Data }
}
