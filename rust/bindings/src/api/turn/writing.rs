//! A turn on its way back: as the messages of the next request, and as a whole response.

use pyo3::prelude::*;
use pyo3::types::PyList;
use serde_json::Value;
use toolwire_core::conversation::Node;
use toolwire_core::provider::{Conversation, Outline, Sent, hold_back_built_in};
use toolwire_core::turn::{Stop, Streamed, WireArguments, WireCall};

use super::Turn;
use super::call::{Call, Standing};
use super::id::Id;
use super::origin::{Origin, read_again};
use crate::api::table::{Table, Tool};
use crate::convert::documents::{Containers, Maker, to_python};

impl Turn {
    /// What `messages` holds.
    pub(super) fn write_messages<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let mut messages = self.sound_messages(py)?;
        self.conversation.tidy(&mut messages);
        let maker = Maker { py, containers: Containers::Plain, binary_keys: self.conversation.requests.binary_keys };
        Ok(maker.sent(&Sent::Given(&Node::from(&Value::from(messages))))?.cast_into()?)
    }

    /// The messages with their calls, before anything is removed from them.
    pub(super) fn sound_messages(&self, py: Python<'_>) -> PyResult<Vec<Value>> {
        let Some(own) = self.own_messages(py)? else { return Ok(Vec::new()) };
        // The calls of a pickle have the declared form alone, so its messages were written before.
        if matches!(self.origin, Origin::Pickle(_)) {
            return Ok(own);
        }
        let mut calls = self.own_calls(py)?;
        // The item of a built-in tool stays as it came.
        calls.retain(|call| !(call.get().is_built_in && call.get().is_from(self.conversation)));
        let calls = calls.iter().map(|call| call.get().as_it_came(py, self.conversation));
        let outline = self.outline(py, calls.collect::<PyResult<_>>()?)?;
        Ok(self.conversation.sound_messages(own, outline))
    }

    pub(super) fn write_response<'py>(
        &self,
        py: Python<'py>,
        table: &Table,
        model: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        let target = table.conversation()?;
        let is_own_api = self.is_from_provider() && target.turns.api == self.conversation.turns.api;
        let calls = self.own_calls(py)?;
        let own = if is_own_api { self.own_messages(py)? } else { None };
        let mut own = own.unwrap_or_default();
        let mut written = Vec::new();
        let mut seed = None;
        let mut stop = self.stop;
        for call in calls.iter().map(Bound::get) {
            // Its item is among the turn's own.
            if call.is_built_in && is_own_api {
                match call.standing {
                    Standing::Whole => stop = stop.or(Some(Stop::End)),
                    _ => hold_back_built_in(&mut own, call.id.given().map_or(Ok(""), |id| id.to_str(py))?),
                }
                continue;
            }
            let mut wire_call = call.written_for(py, table)?;
            // The API may refuse an id that it did not send. The response's own id gives the same ids again.
            if let Id::Made(made) = &call.id
                && is_own_api
                && call.wire_id(py, target)?.is_none()
            {
                wire_call.id = None;
                seed = Some(made.seed.as_str());
            }
            written.push(wire_call);
        }
        let usage = self.origin.usage(py, self.conversation)?;
        let outline = Outline { stop, usage, id: seed, model, ..self.outline(py, written)? };
        to_python(py, &target.respond(own, outline), Containers::Plain)
    }

    pub(super) fn is_from_provider(&self) -> bool {
        match &self.origin {
            Origin::Response(_) | Origin::Stream(_) => true,
            Origin::Pickle(unpickled) => unpickled.is_from_provider,
            Origin::Elsewhere(_) => false,
        }
    }

    /// `None` where the server keeps the history.
    pub(super) fn own_messages(&self, py: Python<'_>) -> PyResult<Option<Vec<Value>>> {
        match &self.origin {
            Origin::Response(response) => read_again(response.bind(py), self.conversation.turns.messages_of_response),
            Origin::Stream(remains) => {
                let stream = Streamed {
                    text: self.text.to_str(py)?,
                    reasoning: self.reasoning.to_str(py)?,
                    kept: &remains.kept,
                    shown: &remains.shown,
                };
                Ok((self.conversation.turns.messages_of_stream)(stream))
            }
            Origin::Pickle(unpickled) => Ok(Some(unpickled.messages.clone())),
            Origin::Elsewhere(_) => Ok(Some(Vec::new())),
        }
    }

    fn outline<'a>(&'a self, py: Python<'_>, calls: Vec<WireCall>) -> PyResult<Outline<'a>> {
        let text = self.text.to_str(py)?;
        let reasoning = self.reasoning.to_str(py)?;
        Ok(Outline { text, reasoning, calls, stop: self.stop, usage: None, id: None, model: "" })
    }
}

impl Call {
    /// The call for the history of the conversation that it came from.
    fn as_it_came(&self, py: Python<'_>, conversation: &Conversation) -> PyResult<WireCall> {
        let mut arguments = self.wire.arguments(py, self.takes_free_text)?;
        if conversation.sends_text && !self.is_from(conversation) {
            arguments = arguments.into_text();
        }
        Ok(WireCall {
            id: self.wire_id(py, conversation)?.map(ToString::to_string),
            name: self.wire_name.to_string(),
            namespace: self.wire_namespace.as_deref().map(Into::into),
            arguments,
            is_held_back: self.standing != Standing::Whole,
        })
    }

    /// The call as a model would have written it to the tools of `table`.
    pub fn written_for(&self, py: Python<'_>, table: &Table) -> PyResult<WireCall> {
        let tool = self.tool_in(py, table)?;
        let declared = self.declared(py)?;
        let is_held_back = declared.is_none() || self.standing != Standing::Whole;
        let sends_text = table.provider.conversation.is_some_and(|target| target.sends_text);
        let takes_free_text = tool.map_or(self.takes_free_text && sends_text, |tool| tool.takes_free_text);
        let arguments = match declared {
            Some(Value::String(text)) if takes_free_text => WireArguments::FreeText(text),
            Some(declared) => self.encoded(py, table, tool, declared)?,
            None => self.wire.arguments(py, takes_free_text)?,
        };
        let (name, namespace) = self.name_in(py, table, tool);
        Ok(WireCall { id: Some(self.id(py)?.to_string()), name, namespace, arguments, is_held_back })
    }

    /// The tool that `table` has for this call.
    #[inline(never)]
    pub fn tool_in<'t>(&self, py: Python<'_>, table: &'t Table) -> PyResult<Option<&'t Tool>> {
        if self.is_built_in {
            return Ok(None);
        }
        let namespace = self.namespace.as_ref().map(|namespace| namespace.to_str(py)).transpose()?;
        let name = self.name.to_str(py)?;
        let outside = || table.find_declared(py, None, name).filter(|_| self.has_unique_name);
        Ok(table.find_declared(py, namespace, name).or_else(outside))
    }

    /// The name and the namespace on the wire.
    fn name_in(&self, py: Python<'_>, table: &Table, tool: Option<&Tool>) -> (String, Option<String>) {
        let is_own_api = table.conversation().is_ok_and(|target| self.is_from(target));
        let sent_namespace = self.wire_namespace.as_deref().filter(|_| is_own_api).map(String::from);
        match (tool, &self.namespace) {
            (Some(tool), _) => {
                let name = tool.wire_name.to_string();
                // Where an API has no namespaces, the wire name holds both.
                let is_bare = tool.name.bind(py) == name.as_str();
                let namespace = tool.namespace.as_ref().filter(|_| is_bare).map(ToString::to_string);
                (name, namespace.or(sent_namespace))
            }
            // Without its namespace, the name would be that of another tool.
            (None, Some(namespace)) if sent_namespace.is_none() => (format!("{namespace}__{}", self.name), None),
            (None, _) => (self.name.to_string(), sent_namespace),
        }
    }

    fn encoded(&self, py: Python<'_>, table: &Table, tool: Option<&Tool>, declared: Value) -> PyResult<WireArguments> {
        let Some(tool) = tool else { return Ok(WireArguments::Data(declared)) };
        let engine = table.engine(py, tool)?;
        if !self.lax && self.engine.as_ref().is_some_and(|own| own.is(engine)) {
            let as_they_came = self.wire.arguments(py, false)?;
            if as_they_came.object().is_some() {
                return Ok(as_they_came);
            }
        }
        let encoded = match engine.get().definition() {
            Ok(definition) if !definition.is_verbatim => definition.encode(&declared, false).ok(),
            _ => None,
        };
        // What does not fit the tool goes as it is, for the reader to refuse.
        Ok(WireArguments::Data(encoded.unwrap_or(declared)))
    }
}
