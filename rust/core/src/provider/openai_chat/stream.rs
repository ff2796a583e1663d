//! Reads the events of a stream of Chat Completions.

use super::response::{call, content, ending, legacy_call};
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Ending, Found, Growing, Progress, Read, Slot, fields};

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<bool> {
    // The SDK's stream helper wraps each chunk in an event of its own.
    fields!(body, at, { wrapped: "chunk" });
    fields!(body, wrapped.or(at), { choices: "choices", error: "error" });
    body.each(choices, |body, choice| {
        fields!(body, choice, { index: "index", delta: "delta", message: "message", reason: "finish_reason", error: "error" });
        if body.index(index)?.is_some_and(|index| index > 0) {
            return Ok(());
        }
        if error.is_set() {
            return Err(body.reported(error)?);
        }
        // Some servers answer a stream with one whole message. Others repeat it after the pieces.
        let is_first = progress.turn.text.is_empty() && progress.turn.calls.is_empty();
        piece(body, if is_first { delta.or(message) } else { delta }, progress, is_tool)?;
        let reason = body.word(reason)?;
        if !reason.is_empty() {
            if progress.turn.calls.is_empty() {
                fields!(body, message, { calls: "tool_calls" });
                call_pieces(body, calls, progress, is_tool)?;
            }
            progress.end(ending(&reason));
        }
        Ok(())
    })?;
    if error.is_set() { Err(body.reported(error)?) } else { Ok(choices.is_set()) }
}

fn piece(body: &mut dyn Body, at: At, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<()> {
    fields!(body, at, {
        text: "content", refusal: "refusal", reasoning: "reasoning_content" | "reasoning",
        calls: "tool_calls", legacy: "function_call",
    });
    content(body, text, &mut progress.turn.text, &mut progress.turn.reasoning)?;
    body.append(reasoning, &mut progress.turn.reasoning)?;
    if body.append(refusal, &mut progress.turn.text)? {
        progress.end(Ending::BLOCKED);
    }
    call_pieces(body, calls, progress, is_tool)?;
    let found = legacy_call(body, legacy)?;
    let is_legacy = match progress.turn.calls.last() {
        Some(last) => legacy.is_set() && last.parts.echo.is_some(),
        None => !body.word(found.name)?.is_empty(),
    };
    if is_legacy { call_piece(body, found, At::ABSENT, progress, is_tool) } else { Ok(()) }
}

fn call_pieces(body: &mut dyn Body, calls: At, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<()> {
    body.each(calls, |body, item| {
        let (found, index) = call(body, item)?;
        call_piece(body, found, index, progress, is_tool)
    })
}

fn call_piece(body: &mut dyn Body, found: Found, index: At, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<()> {
    let (index, id) = (body.index(index)?, body.label(found.id)?.filter(|id| !id.is_empty()));
    let name = body.label(found.name)?.unwrap_or_default();
    let slots = [id.clone().map(|id| Slot::Item(index, id)), Some(Slot::Index(index)), id.clone().map(Slot::Id)];
    // Some servers give all calls one id, so an id alone finds a call only for a piece that starts none.
    let known = slots[..if name.is_empty() { 3 } else { 2 }].iter().flatten().find_map(|slot| progress.find(slot));
    let relation = |known: usize| relation(&progress.turn.calls[known].parts, id.as_deref(), &name, is_tool);
    let position = match known.map(|known| (known, relation(known))) {
        Some((known, Relation::Same)) => known,
        Some((known, Relation::NameGoesOn)) => {
            progress.call(known).parts.name.push_str(&name);
            known
        }
        Some((known, Relation::Twin)) => {
            let position = progress.open([]);
            progress.call(position).parts.twin = Some(known);
            position
        }
        Some((known, Relation::Other)) => {
            let (position, before) = (progress.open([]), &progress.turn.calls[known].parts);
            if known + 1 == position && before.name == name && before.is_blank() {
                let first = before.blank_start.unwrap_or(known);
                progress.call(position).parts.blank_start = Some(first);
            }
            position
        }
        None => progress.open([]),
    };
    slots.into_iter().flatten().for_each(|slot| progress.assign(slot, position));
    progress.introduce(position, body, found)?;
    progress.extend(position, body, found.arguments)
}

/// What a piece is to the latest call with its index.
enum Relation {
    Same,
    /// The name itself comes in pieces.
    NameGoesOn,
    /// It starts again with the same name, after the arguments have closed: another call, or this one sent twice.
    Twin,
    Other,
}

/// Compatible servers leave `index` out or at 0, and send ids and names late, never, or anew with every piece.
fn relation(call: &Growing, id: Option<&str>, name: &str, is_tool: IsTool<'_>) -> Relation {
    if call.differs_from(id) && (!name.is_empty() || call.is_closed()) {
        Relation::Other
    } else if name.is_empty() || call.name.is_empty() {
        Relation::Same
    } else if name == call.name {
        if call.is_closed() { Relation::Twin } else { Relation::Same }
    } else if call.is_blank() && (!is_tool(name) || is_tool(&[&call.name, name].concat())) {
        Relation::NameGoesOn
    } else {
        Relation::Other
    }
}
