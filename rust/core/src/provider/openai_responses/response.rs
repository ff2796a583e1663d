//! Reads a whole response of Responses.

use super::built_in::is_built_in_kind;
use crate::json::Kind;
pub(super) use crate::provider::openai_chat::usage;
use crate::provider::reading::Fit;
use crate::turn::{At, Body, Ending, Found, Read, State, Turn, fields, members};

/// Source: `Response.status` and `IncompleteDetails` in openai 3.76, and their twins in Realtime.
fn ending(body: &mut dyn Body, status: At, details: At, error: At) -> Read<Ending> {
    fields!(body, details, { reason: "reason", inner_error: "error" });
    Ok(match (&body.word(status)?[..], &body.word(reason)?[..]) {
        (b"", _) => Ending::BARE,
        (b"completed", _) => Ending::COMPLETE,
        (b"in_progress" | b"queued", _) => Ending::UNFINISHED,
        (b"failed", _) if body.says_malformed(error.or(inner_error))? => Ending::MALFORMED,
        (b"incomplete", b"content_filter") | (b"failed" | b"cancelled", _) => Ending::BLOCKED,
        (b"incomplete", _) => Ending::LENGTH,
        _ => Ending::UNKNOWN,
    })
}

pub(super) fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    if body.kind(at) == Kind::Array {
        return body.each(at, |body, own| item(body, own, turn)).map(|()| bare_items(turn));
    }
    if response(body, at, turn)? {
        return Ok(Fit::Response);
    }
    fields!(body, at, { kind: "type", inner: "response", own: "item", id: "call_id", name: "name", arguments: "arguments" });
    match &body.word(kind)?[..] {
        kind @ (b"" | b"response.done" | b"response.completed" | b"response.incomplete" | b"response.failed") => {
            let fit = if response(body, inner, turn)? { Fit::Response } else { Fit::None };
            if let Some(kind @ (b"incomplete" | b"failed")) = kind.strip_prefix(b"response.") {
                turn.ending = ending_of_event(turn.ending, kind);
            }
            return Ok(fit);
        }
        b"response.output_item.done" => item(body, own, turn)?,
        // Realtime sends this for a response that was cut off, too.
        b"response.function_call_arguments.done" if id.is_set() => {
            turn.ending = Ending::UNKNOWN;
            turn.push(Found { id, name, arguments, ..Found::default() }, State::Last);
        }
        kind if kind.contains(&b'.') => return Ok(Fit::Chunk),
        _ => return item(body, at, turn).map(|()| bare_items(turn)),
    }
    Ok(Fit::Message)
}

/// Outside a response, only its `call_id` tells a call from one of Gemini's Interactions.
fn bare_items(turn: &mut Turn<Found>) -> Fit {
    turn.calls.retain(|call| call.parts.id.is_set());
    Fit::Message
}

/// Says whether `at` is a response.
pub(super) fn response(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<bool> {
    let mut has_output = false;
    let mut status = At::ABSENT;
    let mut details = At::ABSENT;
    let mut error = At::ABSENT;
    members!(body, at, |value| {
        "error" => error = value,
        "output" => {
            has_output |= body.kind(value) == Kind::Array;
            body.each(value, |body, own| item(body, own, turn))?;
        },
        "object" => has_output |= matches!(&body.word(value)?[..], b"response" | b"realtime.response"),
        "status" => status = value,
        "incomplete_details" | "status_details" => details = details.or(value),
    });
    if has_output && turn.ending != Ending::BLOCKED {
        turn.ending = ending(body, status, details, error)?;
    }
    Ok(has_output)
}

pub(super) fn item(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<()> {
    let mut found = Found::default();
    let mut kind = Default::default();
    let mut status = At::ABSENT;
    let mut content = At::ABSENT;
    let mut summary = At::ABSENT;
    let mut is_commentary = false;
    members!(body, at, |value| {
        "type" => kind = body.word(value)?,
        "call_id" => found.id = value,
        "name" => found.name = value,
        "namespace" => found.namespace = value,
        "phase" => is_commentary = body.meaning(value, |phase| phase == b"commentary")?,
        "caller" => found.echo = value,
        "arguments" | "input" => {
            found.arguments = value;
            if kind[..] == *b"function_call" {
                body.offer(found.name, value)?;
            }
        },
        "status" => status = value,
        "content" => content = value,
        "summary" => summary = value,
    });
    turn.move_on();
    match &kind[..] {
        b"function_call" | b"custom_tool_call" => {
            let state = match &body.word(status)?[..] {
                b"" => State::Last,
                b"completed" => State::Complete,
                // The call of a program stays in progress for as long as the program waits for its result.
                b"in_progress" if is_from_program(body, found.echo)? => State::Last,
                _ => State::Unfinished,
            };
            turn.push(found, state);
        }
        b"message" => {
            let start = turn.text.len();
            // A message of a history may be a string.
            body.append(content, &mut turn.text)?;
            body.each(content, |body, part| message_part(body, part, turn))?;
            if is_commentary {
                turn.commentary.push(start..turn.text.len());
            }
        }
        b"reasoning" => {
            for parts in [summary, content] {
                body.each(parts, |body, part| {
                    fields!(body, part, { text: "text" });
                    body.append(text, &mut turn.reasoning).map(drop)
                })?;
            }
        }
        kind => turn.has_built_in_calls |= is_built_in_kind(kind),
    }
    Ok(())
}

fn is_from_program(body: &mut dyn Body, caller: At) -> Read<bool> {
    fields!(body, caller, { kind: "type" });
    body.meaning(kind, |kind| kind == b"program")
}

fn message_part(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<()> {
    fields!(body, at, { text: "text" | "transcript", refusal: "refusal" });
    body.append(text, &mut turn.text)?;
    if body.append(refusal, &mut turn.text)? {
        turn.ending = Ending::BLOCKED;
    }
    Ok(())
}

/// Where its response has no status, the kind of the last event stands for one.
pub(super) fn ending_of_event(own: Ending, kind: &[u8]) -> Ending {
    match (own, kind) {
        (Ending::BARE, b"completed") => Ending::COMPLETE,
        (Ending::BARE, b"incomplete") => Ending::LENGTH,
        (Ending::BARE, b"failed") => Ending::BLOCKED,
        (Ending::BARE, _) => Ending::UNKNOWN,
        (ending, _) => ending,
    }
}
