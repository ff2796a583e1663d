//! Reads the events of a stream of Gemini.

use serde_json::Value;

use super::response::{FunctionCall, Piece, usage, walk};
use crate::provider::reading::{Fit, IsTool};
use crate::turn::{At, Body, Progress, Read, Slot, State, fields};

/// Names the call whose parts are arriving.
const OPEN: Slot = Slot::Index(None);

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    // The id comes last in a chunk, and must be known before the chunk's calls.
    fields!(body, at, {
        id: "responseId" | "response_id",
        live: "serverContent" | "server_content" | "toolCall" | "tool_call",
    });
    progress.kept.is_live |= live.is_set();
    progress.identify(body, id)?;
    let (fit, is_from_server) = walk(body, at, true, &mut |body, piece| take(body, piece, progress))?;
    Ok(fit > Fit::Message || is_from_server)
}

fn take(body: &mut dyn Body, piece: Piece, progress: &mut Progress) -> Read<()> {
    match piece {
        Piece::Part(part) => {
            fields!(body, part, { text: "text", signature: "thoughtSignature" | "thought_signature" });
            if signature.is_set() || !text.is_set() {
                progress.keep(body, part, None)?;
            }
        }
        Piece::Text(text) => {
            if progress.add_text(body, text)? {
                progress.turn.move_on();
            }
        }
        Piece::Thought(text) => {
            if progress.add_reasoning(body, text)? {
                progress.turn.move_on();
            }
        }
        Piece::Call(call) => call_piece(body, &call, progress)?,
        Piece::Ending(ending) => progress.end(ending),
        Piece::Cancelled(ids) => body.each(ids, |body, id| cancel(body, id, progress))?,
        Piece::Usage(counts) => usage(body, counts, &mut progress.turn.usage)?,
        Piece::Id(_) => {}
    }
    Ok(())
}

fn cancel(body: &mut dyn Body, id: At, progress: &mut Progress) -> Read<()> {
    if let Some(position) = body.label(id)?.and_then(|id| progress.find(&Slot::Id(id))) {
        progress.call(position).mark(State::Stopped);
    }
    Ok(())
}

/// A whole call or, on Vertex, a part of one: its name, then leaves of its arguments, and last a part that ends it.
fn call_piece(body: &mut dyn Body, call: &FunctionCall, progress: &mut Progress) -> Read<()> {
    let &FunctionCall { found, partial_args, continues } = call;
    progress.note_more();
    let id = body.label(found.id)?;
    let name = body.label(found.name)?.unwrap_or_default();
    let position = match continued_call(call, id.as_deref(), &name, progress) {
        Some(position) => position,
        None if name.is_empty() && !partial_args.is_set() && !found.arguments.is_set() => return Ok(()),
        None => progress.open(id.map(Slot::Id)),
    };
    progress.assign(OPEN, position);
    progress.introduce(position, body, found)?;
    body.each(partial_args, |body, own| leaf(body, own, position, progress))?;
    let own = progress.call(position);
    if !continues && own.parts.end_leaves() {
        own.mark(State::Last);
        progress.release(&OPEN);
    } else {
        own.mark(State::Unfinished);
    }
    // Beside leaves, the SDK may show an empty `args`.
    if found.arguments.is_set() && !is_empty_object(body, found.arguments)? {
        progress.settle(position, body, found.arguments)?;
    }
    Ok(())
}

fn is_empty_object(body: &mut dyn Body, at: At) -> Read<bool> {
    Ok(body.json(at)?.is_some_and(|json| json.starts_with('{') && !json.contains(':')))
}

/// The unfinished call that `piece` goes on with.
fn continued_call(piece: &FunctionCall, id: Option<&str>, name: &str, progress: &Progress) -> Option<usize> {
    let may_repeat_name = piece.partial_args.is_set() || (!piece.continues && !piece.found.arguments.is_set());
    let by_id = id.and_then(|id| progress.find(&Slot::Id(id.to_owned())));
    by_id.into_iter().chain(progress.find(&OPEN)).find(|&position| {
        let call = &progress.turn.calls[position];
        let name_fits = name.is_empty() || (may_repeat_name && name == call.parts.name);
        call.state == State::Unfinished && !call.parts.differs_from(id) && name_fits
    })
}

/// Takes one of `partialArgs`: a scalar, or more of a string, with its path.
fn leaf(body: &mut dyn Body, at: At, position: usize, progress: &mut Progress) -> Read<()> {
    fields!(body, at, {
        path: "jsonPath" | "json_path",
        scalar: "stringValue" | "string_value" | "numberValue" | "number_value" | "boolValue" | "bool_value",
        null: "nullValue" | "null_value",
        continues: "willContinue" | "will_continue",
    });
    let path = body.label(path)?.unwrap_or_default();
    let continues = body.is_true(continues)?;
    let json = if scalar.is_set() { body.json(scalar)? } else { None };
    progress.spend(path.len() + json.as_ref().map_or(0, String::len))?;
    // Every number travels as a double, so 3 may be written 3.0.
    let value = json.and_then(|json| json.strip_suffix(".0").unwrap_or(&json).parse::<Value>().ok());
    let call = progress.call(position);
    let is_added = match value {
        Some(value) => call.parts.add_leaf(&path, Some(value), continues).is_some(),
        None if scalar.is_set() => false,
        // `"nullValue": null` is the value null, but an SDK also writes it where a string ends without more text.
        None if call.parts.add_leaf(&path, None, continues).is_some() => true,
        None => null != At::ABSENT && call.parts.add_leaf(&path, Some(Value::Null), false).is_some(),
    };
    if !is_added {
        call.mark(State::Garbled);
    }
    Ok(())
}
