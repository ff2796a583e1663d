//! A whole response as a `Turn`.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use smallvec::SmallVec;
use toolwire_core::json::{FaultKind, Kind, Str};
use toolwire_core::provider::Conversation;
use toolwire_core::run::run_part;
use toolwire_core::turn::{self, At, Body, Cursor, Ending, Evidence, Found, Keys, Read, State, TextBody, Unreadable};

use super::table::{Table, Tool};
use super::turn::{Call, Candidate, Id, Ids, Origin, Turn, Verdict, Wire, list_of, new_string, validate_text};
use crate::convert::body::ObjectBody;
use crate::convert::compiled::Compiled;
use crate::convert::{errors, text};
use crate::raw;

/// The turn in a response: an SDK's object, its dict, or the raw body.
///
/// With `keeps_failures`, an exception from a validator of the user's becomes that call's `error`, and is not raised.
#[pyfunction]
#[pyo3(signature = (table, response, keeps_failures=false, /))]
pub fn read_turn(table: &Table, response: &Bound<'_, PyAny>, keeps_failures: bool) -> PyResult<Turn> {
    let py = response.py();
    let Some(raw) = text::immutable(response)? else {
        return read(response, table, &mut ObjectBody::new(response), keeps_failures);
    };
    let text = text::read(&raw).map_err(|fault| errors::unreadable(py, Unreadable::not_json(fault.into())))?;
    let mut body = RawBody {
        text: TextBody::new(text),
        object: &raw,
        table,
        verdicts: SmallVec::new(),
        used: 0,
        latest_tool: None,
    };
    read(&raw, table, &mut body, keeps_failures)
}

/// A body whose arguments can be validated.
trait Arguments<'t>: Body + Sized {
    fn tool(&mut self, table: &'t Table, name: At) -> Read<Option<&'t Tool>> {
        tool_at(self, table, name)
    }

    /// The string at `at`, where the body holds it as a `str` that can be shared.
    fn own_string(&self, _at: At) -> Option<Py<PyString>> {
        None
    }

    /// Checks what the provider's reader has not seen.
    fn finish(&mut self) -> Read<()>;
    fn wire(&mut self, at: At) -> Read<Wire>;
    fn validate(&mut self, contract: &Compiled, at: At, lax: bool) -> Read<Verdict>;
}

fn read<'t>(
    response: &Bound<'_, PyAny>,
    table: &'t Table,
    body: &mut impl Arguments<'t>,
    keeps_failures: bool,
) -> PyResult<Turn> {
    let py = response.py();
    let unreadable = |error| errors::unreadable(py, error);
    let conversation = table.conversation()?;
    let mut turn = turn::Turn::new(Ending::BARE);
    let outcome = conversation.read(body, &mut turn);
    // What is no JSON is not a response of another form either.
    if !matches!(outcome, Err(Unreadable::Aborted)) {
        body.finish().map_err(unreadable)?;
    }
    if let Err(error) = outcome {
        return turn_after(py, error, conversation);
    }

    let mut ids = Ids::new(&turn.id, turn.calls.len());
    let mut calls = SmallVec::<[_; 4]>::new();
    for found in &turn.calls {
        let id = ids.next(py, given_id(py, body, found.parts.id)?)?;
        let candidate = candidate(py, table, conversation, body, id, found, turn.ending).map_err(unreadable)?;
        let call = Call::new(py, table, candidate, |contract| {
            if !found.parts.arguments.is_set() {
                return Ok(validate_text(py, contract, Str::new(""), table.lax));
            }
            body.validate(contract, found.parts.arguments, table.lax).map_err(unreadable)
        })?;
        if !keeps_failures {
            call.raise_failure(py)?;
        }
        calls.push(Bound::new(py, call)?.into_any());
    }
    let origin = Origin::Response(response.clone().unbind());
    Turn::new(&turn, list_of(py, &mut calls)?, conversation, origin)?.with_built_in_calls(py, table, &turn)
}

/// A provider's report of a broken call is a turn without calls. Any other error is raised.
#[cold]
fn turn_after(py: Python<'_>, error: Unreadable, conversation: &'static Conversation) -> PyResult<Turn> {
    if !error.is_broken_call() {
        return Err(errors::unreadable(py, error));
    }
    let malformed = turn::Turn::<()>::new(Ending::MALFORMED);
    Turn::new(&malformed, PyList::empty(py), conversation, Origin::Elsewhere(None))
}

#[inline]
fn given_id<'t>(py: Python<'_>, body: &mut impl Arguments<'t>, at: At) -> PyResult<Option<Py<PyString>>> {
    if let Some(id) = body.own_string(at) {
        return Ok(Some(id));
    }
    let unreadable = |error| errors::unreadable(py, error);
    if let Some(id) = string_at(body, at).map_err(unreadable)? {
        return new_string(py, id).map(Some);
    }
    let id = rare_label(body, at).map_err(unreadable)?;
    Ok(id.map(|id| PyString::new(py, &id).unbind()))
}

#[inline]
fn candidate<'t>(
    py: Python<'_>,
    table: &'t Table,
    conversation: &'static Conversation,
    body: &mut impl Arguments<'t>,
    id: Id,
    call: &turn::Call<Found>,
    mut ending: Ending,
) -> Read<Candidate<'t>> {
    let Found { name, namespace, arguments, echo, .. } = call.parts;
    let namespace = if namespace.is_set() { rare_label(body, namespace)? } else { None };
    let tool = match &namespace {
        None => body.tool(table, name)?,
        Some(namespace) => tool_in_namespace(py, body, table, namespace, name)?,
    };
    let sends_text = conversation.sends_text;
    // A bare message has lost its stop reason, so its last call may have been cut off before its arguments.
    if ending == Ending::BARE
        && call.state == State::Last
        && evidence(body, arguments, tool, sends_text) == Evidence::Blank
        && tool.is_some_and(|tool| takes_arguments(py, table, tool))
    {
        ending = Ending::UNKNOWN;
    }
    let tool_or_name = match tool {
        Some(tool) => Ok(tool),
        None => Err(rare_label(body, name)?.unwrap_or_default()),
    };
    let echo = if echo.is_set() { rare_json(body, echo)? } else { None };
    let objection = ending.objection(call.state, || evidence(body, arguments, tool, sends_text));
    let wire = if arguments.is_set() { body.wire(arguments)? } else { Wire::Absent };
    Ok(Candidate { id, tool: tool_or_name, namespace, echo, api: Some(conversation), span: None, objection, wire })
}

// A turn's time goes mostly to fetching its code. So what few calls need is marked `cold`, and lies out of the way.

#[cold]
fn rare_label(body: &mut dyn Body, at: At) -> Read<Option<String>> {
    body.label(at)
}

#[cold]
fn rare_json(body: &mut dyn Body, at: At) -> Read<Option<String>> {
    body.json(at)
}

#[cold]
fn tool_in_namespace<'t>(
    py: Python<'_>,
    body: &mut impl Body,
    table: &'t Table,
    namespace: &str,
    name: At,
) -> Read<Option<&'t Tool>> {
    Ok(string_at(body, name)?.and_then(|name| table.find_called(py, Some(namespace), name.as_str())))
}

#[cold]
fn takes_arguments(py: Python<'_>, table: &Table, tool: &Tool) -> bool {
    let definition = table.engine(py, tool).and_then(|engine| engine.get().definition());
    let properties = definition.ok().and_then(|definition| definition.schema["properties"].as_object());
    properties.is_none_or(|properties| !properties.is_empty())
}

#[inline]
fn tool_at<'t>(body: &mut impl Body, table: &'t Table, name: At) -> Read<Option<&'t Tool>> {
    Ok(string_at(body, name)?.and_then(|name| table.find(name.as_str())))
}

#[inline]
fn string_at(body: &mut impl Body, at: At) -> Read<Option<Str<'_>>> {
    if at.is_set() && body.kind_of(at) == Kind::String { body.exact_string(at) } else { Ok(None) }
}

#[cold]
fn evidence(body: &mut dyn Body, arguments: At, tool: Option<&Tool>, sends_text: bool) -> Evidence {
    match body.kind(arguments) {
        _ if tool.is_some_and(|tool| tool.takes_free_text) => Evidence::Data,
        Kind::String => match body.exact_string(arguments) {
            Ok(Some(text)) => Evidence::of_text(text.as_str()),
            _ => Evidence::Text,
        },
        Kind::Null if sends_text => Evidence::Blank,
        _ => Evidence::Data,
    }
}

impl Arguments<'_> for ObjectBody<'_> {
    #[inline]
    fn own_string(&self, at: At) -> Option<Py<PyString>> {
        let string = at.is_set().then(|| self.object(at))?.cast_exact::<PyString>().ok()?;
        raw::text_of(string).map(|_| string.clone().unbind())
    }

    fn finish(&mut self) -> Read<()> {
        Ok(())
    }

    fn wire(&mut self, at: At) -> Read<Wire> {
        Ok(Wire::Object(self.object(at).clone().unbind()))
    }

    fn validate(&mut self, contract: &Compiled, at: At, lax: bool) -> Read<Verdict> {
        let arguments = self.object(at);
        let py = arguments.py();
        if !arguments.is_instance_of::<PyString>() && !arguments.is_instance_of::<PyBytes>() {
            // Built anew, so that a handler cannot change the response by changing its arguments.
            return Ok(Verdict::of(py, contract.rebuild(arguments, lax)));
        }
        Ok(match text::read(arguments) {
            Ok(text) => validate_text(py, contract, text, lax),
            Err(fault) => Verdict::invalid(py, vec![fault.into()]),
        })
    }
}

/// Text whose arguments are validated as the reader passes them.
struct RawBody<'a, 'py> {
    text: TextBody<'a>,
    object: &'a Bound<'py, PyAny>,
    table: &'a Table,
    /// In the order of the text.
    verdicts: SmallVec<[Offered; 2]>,
    /// How many of those belong to calls that are done with.
    used: usize,
    /// The name that was looked up last, and its tool.
    latest_tool: Option<(At, &'a Tool)>,
}

/// Arguments that were validated in passing.
struct Offered {
    at: At,
    end: usize,
    /// The contract that judged them. A namespace that comes later in the text can make the call another tool's.
    contract: *const Compiled,
    verdict: Option<Verdict>,
}

impl RawBody<'_, '_> {
    fn run(&mut self, contract: &Compiled, at: At) -> Read<Verdict> {
        let py = self.object.py();
        let lax = self.table.lax;
        if self.text.kind_of(at) == Kind::String {
            return Ok(match self.text.exact_string(at)? {
                Some(text) => validate_text(py, contract, text, lax),
                None => Verdict::invalid(py, vec![FaultKind::LoneSurrogate.into()]),
            });
        }
        let (outcome, end) = run_part(&contract.plan, self.text.text(), at.0, lax, &mut contract.builder(py));
        if let Some(end) = end {
            self.text.passed(at, end);
        }
        Ok(Verdict::of(py, outcome))
    }

    fn offered(&mut self, at: At) -> Option<&mut Offered> {
        self.used += self.verdicts[self.used..].iter().take_while(|offered| offered.at < at).count();
        self.verdicts.get_mut(self.used).filter(|offered| offered.at == at)
    }
}

impl<'a> Arguments<'a> for RawBody<'a, '_> {
    fn tool(&mut self, table: &'a Table, name: At) -> Read<Option<&'a Tool>> {
        match self.latest_tool {
            Some((own, tool)) if own == name => Ok(Some(tool)),
            _ => tool_at(&mut self.text, table, name),
        }
    }

    fn finish(&mut self) -> Read<()> {
        self.text.finish()
    }

    fn wire(&mut self, at: At) -> Read<Wire> {
        let end = match self.offered(at) {
            Some(offered) => offered.end,
            None => self.text.end_of(at)?,
        };
        Ok(Wire::Span(self.object.clone().unbind(), at.0..end))
    }

    fn validate(&mut self, contract: &Compiled, at: At, _: bool) -> Read<Verdict> {
        let offered = self.offered(at).filter(|offered| std::ptr::eq(offered.contract, contract));
        match offered.and_then(|offered| offered.verdict.take()) {
            Some(verdict) => Ok(verdict),
            None => self.run(contract, at),
        }
    }
}

impl Body for RawBody<'_, '_> {
    fn root(&self) -> At {
        self.text.root()
    }

    fn kind_of(&self, at: At) -> Kind {
        self.text.kind_of(at)
    }

    fn member(&mut self, cursor: &mut Cursor, keys: &'static Keys) -> Read<Option<(usize, At)>> {
        self.text.member(cursor, keys)
    }

    fn item(&mut self, cursor: &mut Cursor) -> Read<Option<At>> {
        self.text.item(cursor)
    }

    fn exact_string(&mut self, at: At) -> Read<Option<Str<'_>>> {
        self.text.exact_string(at)
    }

    fn lossy_string(&mut self, at: At) -> String {
        self.text.lossy_string(at)
    }

    fn json(&mut self, at: At) -> Read<Option<String>> {
        self.text.json(at)
    }

    fn tree(&mut self, at: At) -> Read<serde_json::Value> {
        self.text.tree(at)
    }

    fn offer(&mut self, name: At, arguments: At) -> Read<()> {
        let tool =
            tool_at(&mut self.text, self.table, name)?.filter(|tool| arguments.is_set() && !tool.takes_free_text);
        self.latest_tool = tool.map(|tool| (name, tool));
        if let Some(Ok(engine)) = tool.map(|tool| self.table.engine(self.object.py(), tool)) {
            let contract = &engine.get().compiled;
            let verdict = Some(self.run(contract, arguments)?);
            self.verdicts.push(Offered { at: arguments, end: self.text.end_of(arguments)?, contract, verdict });
        }
        Ok(())
    }
}
