//! A whole response as a `Turn`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use smallvec::SmallVec;
use toolwire_core::json::{FaultKind, Kind, Str};
use toolwire_core::run::run_part;
use toolwire_core::turn::{self, At, Body, Cursor, Ending, Evidence, Found, Read, TextBody, Unreadable};

use super::table::{Table, Tool};
use super::turn::{Call, Candidate, Turn, Verdict, Wire, new_string};
use crate::convert::body::ObjectBody;
use crate::convert::compiled::Compiled;
use crate::convert::{errors, text};

/// The turn in a response: an SDK's object, its dict, or the raw body.
///
/// With `keeps_failures`, an exception from a validator of the user's becomes that call's `error`, and is not raised.
#[pyfunction]
#[pyo3(signature = (table, response, keeps_failures=false, /))]
pub fn read_turn(table: &Table, response: &Bound<'_, PyAny>, keeps_failures: bool) -> PyResult<Turn> {
    let py = response.py();
    let raw = if response.is_instance_of::<PyDict>() { None } else { text::immutable(response)? };
    match &raw {
        Some(raw) => {
            let text = text::read(raw).map_err(|fault| errors::unreadable(py, Unreadable::not_json(fault.into())))?;
            let (text, verdicts) = (TextBody::new(text), SmallVec::new());
            read(
                py,
                table,
                &mut RawBody { text, object: raw, table, verdicts, used: 0, latest_tool: None },
                keeps_failures,
            )
        }
        None => read(py, table, &mut ObjectBody::new(response), keeps_failures),
    }
}

/// A body whose arguments can be validated.
trait Arguments<'t>: Body + Sized {
    fn tool(&mut self, table: &'t Table, name: At) -> Read<Option<&'t Tool>> {
        tool_at(self, table, name)
    }

    /// Checks what the provider's reader has not seen.
    fn finish(&mut self) -> Read<()>;
    fn wire(&mut self, at: At) -> Read<Wire>;
    fn validate(&mut self, contract: &Compiled, at: At, lax: bool) -> Read<Verdict>;
}

fn read<'t>(py: Python<'_>, table: &'t Table, body: &mut impl Arguments<'t>, keeps_failures: bool) -> PyResult<Turn> {
    let (conversation, unreadable) = (table.conversation()?, |error| errors::unreadable(py, error));
    let mut turn = turn::Turn::new(Ending::BARE);
    let outcome = conversation.read(body, &mut turn);
    // What is no JSON is not a response of another form either.
    if outcome != Err(Unreadable::Aborted) {
        body.finish().map_err(unreadable)?;
    }
    outcome.map_err(unreadable)?;
    let mut calls = SmallVec::<[_; 4]>::new();
    for call in &turn.calls {
        let Found { id, name, arguments, echo, .. } = call.parts;
        let id = match string_at(body, id).map_err(unreadable)? {
            Some(id) => Some(new_string(py, id)?),
            None => <dyn Body>::label(body, id).map_err(unreadable)?.map(|id| PyString::new(py, &id).unbind()),
        };
        let mut candidate = |id| {
            let tool = body.tool(table, name)?;
            Ok(Candidate {
                id,
                tool: match tool {
                    Some(tool) => Ok(tool),
                    None => Err(<dyn Body>::label(body, name)?.unwrap_or_default()),
                },
                echo: if echo.is_set() { body.json(echo)? } else { None },
                objection: turn
                    .ending
                    .objection(call.state, || evidence(body, arguments, tool, conversation.sends_text)),
                wire: if arguments.is_set() { body.wire(arguments)? } else { Wire::Absent },
            })
        };
        let call = Call::new(py, table, candidate(id).map_err(unreadable)?, |contract| match arguments.is_set() {
            true => body.validate(contract, arguments, table.lax).map_err(unreadable),
            false => Ok(Verdict::of(py, contract.read_text(py, Str::new("{}"), table.lax))),
        })?;
        if !keeps_failures {
            call.raise_failure(py)?;
        }
        calls.push(Bound::new(py, call)?);
    }
    Turn::new(&turn, PyList::new(py, calls)?)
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
        Kind::String => body.label(arguments).ok().flatten().map_or(Evidence::Blank, |text| Evidence::of_text(&text)),
        Kind::Null if sends_text => Evidence::Blank,
        _ => Evidence::Data,
    }
}

impl Arguments<'_> for ObjectBody<'_> {
    fn finish(&mut self) -> Read<()> {
        Ok(())
    }

    fn wire(&mut self, at: At) -> Read<Wire> {
        Ok(Wire::Object(self.object(at).clone().unbind()))
    }

    fn validate(&mut self, contract: &Compiled, at: At, lax: bool) -> Read<Verdict> {
        let arguments = self.object(at);
        Ok(Verdict::of(arguments.py(), contract.read_any(arguments, lax)))
    }
}

/// Text whose arguments are validated as the reader passes them.
struct RawBody<'a, 'py> {
    text: TextBody<'a>,
    object: &'a Bound<'py, PyAny>,
    table: &'a Table,
    /// In the order of the text, each with the end of its arguments.
    verdicts: SmallVec<[(At, usize, Option<Verdict>); 2]>,
    /// How many of those belong to calls that are done with.
    used: usize,
    /// The name that was looked up last, and its tool.
    latest_tool: Option<(At, &'a Tool)>,
}

impl RawBody<'_, '_> {
    fn run(&mut self, contract: &Compiled, at: At) -> Read<Verdict> {
        let (py, lax) = (self.object.py(), self.table.lax);
        if self.text.kind_of(at) == Kind::String {
            let text = self.text.exact_string(at)?.ok_or_else(|| vec![FaultKind::LoneSurrogate.into()]);
            return Ok(Verdict::of(py, text.and_then(|text| contract.read_arguments(py, text, lax))));
        }
        let (outcome, end) = run_part(&contract.plan, self.text.text(), at.0, lax, &mut contract.builder(py));
        end.into_iter().for_each(|end| self.text.passed(at, end));
        Ok(Verdict::of(py, outcome))
    }

    /// The end and the verdict of arguments that were validated in passing.
    fn offered(&mut self, at: At) -> Option<(usize, &mut Option<Verdict>)> {
        self.used += self.verdicts[self.used..].iter().take_while(|(own, ..)| *own < at).count();
        self.verdicts.get_mut(self.used).filter(|(own, ..)| *own == at).map(|(_, end, verdict)| (*end, verdict))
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
            Some((end, _)) => end,
            None => self.text.end_of(at)?,
        };
        Ok(Wire::Span(self.object.clone().unbind(), at.0..end))
    }

    fn validate(&mut self, contract: &Compiled, at: At, _: bool) -> Read<Verdict> {
        match self.offered(at).and_then(|(_, verdict)| verdict.take()) {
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

    fn member(&mut self, cursor: &mut Cursor, keys: &'static [&'static str]) -> Read<Option<(usize, At)>> {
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
            let verdict = self.run(&engine.get().compiled, arguments)?;
            self.verdicts.push((arguments, self.text.end_of(arguments)?, Some(verdict)));
        }
        Ok(())
    }
}
