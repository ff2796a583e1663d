//! OpenAI Chat Completions, and the servers that are compatible with it.

use super::listing::get;
use super::reading::{Fit, IsTool};
use super::reply::object;
use super::{Answer, Conversation, Listing, Provider, Sent};
use crate::dialect::{Dialect, JSON_SCHEMA, Limits, References, Root, STRICT, UNLIMITED, Unlisted, WORD_64};
use crate::json::Kind;
use crate::turn::{At, Body, Ending, Found, Growing, Progress, Read, Slot, State, Turn, fields, members};

/// Source: OpenAI's function-calling guide and reported 400s. Open-weight models behind the same API miss `$defs`.
pub(super) const OPENAI: Dialect = Dialect {
    root: Root::PlainObject,
    references: References::Recursive,
    arrays_need_items: true,
    root_needs_properties: true,
    python_patterns: true,
    ..JSON_SCHEMA
};

/// Source: OpenAI's structured-outputs guide, and the transform in openai-node.
pub(super) const OPENAI_STRICT: Dialect = Dialect {
    keywords: Some(&[
        "title",
        "description",
        "pattern",
        "format",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minItems",
        "maxItems",
    ]),
    formats: &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"],
    requires_every_key: true,
    python_patterns: true,
    unlisted: Unlisted::QuotesAndLineBreaks,
    limits: Limits {
        depth: 10,
        properties: 5000,
        characters: 120_000,
        enum_values: 1000,
        large_enum_characters: 15_000,
        ..UNLIMITED
    },
    ..STRICT
};

const PLAIN: Provider = Provider {
    name: "openai",
    dialect: &OPENAI,
    tool_names: Some(WORD_64),
    tools_per_request: 128,
    tool: r#"{"type":"function","function":{"name":"$name","description":"$description","parameters":"$schema?"}}"#,
    output: Some((
        &OPENAI,
        r#"{"type":"json_schema","json_schema":{"name":"$name","description":"$description","schema":"$schema","strict":false}}"#,
    )),
    listing: &Listing {
        holders: &["tools", "functions"],
        wrapper: Some("function"),
        schema: |fields| get(fields, "parameters").cloned(),
        is_built_in: |entry| get(entry, "custom").is_some(),
        call: (&["function"], &["arguments"]),
        ..Listing::PLAIN
    },
    conversation: Some(&Conversation {
        expected: "a chat completion or its message",
        sends_text: true,
        read,
        event,
        result,
        results_key: None,
        say: |text| object! {"role": "user", "content": text},
    }),
};

pub(super) const PROVIDERS: &[Provider] = &[
    PLAIN,
    Provider {
        name: "openai-strict",
        dialect: &OPENAI_STRICT,
        tool: r#"{"type":"function","function":{"name":"$name","description":"$description","parameters":"$schema","strict":true}}"#,
        output: Some((
            &OPENAI_STRICT,
            r#"{"type":"json_schema","json_schema":{"name":"$name","description":"$description","schema":"$schema","strict":true}}"#,
        )),
        ..PLAIN
    },
];

/// Source: `Choice.finish_reason` in openai 3.76. In each row, the reasons after OpenAI's are compatible servers'.
fn ending(reason: &[u8]) -> Ending {
    match reason {
        b"stop" | b"tool_calls" | b"function_call" | b"eos" | b"eos_token" | b"end_turn" | b"tool_use" => {
            Ending::COMPLETE
        }
        b"stop_sequence" => Ending::STOP_SEQUENCE,
        b"length" | b"model_length" | b"max_tokens" => Ending::LENGTH,
        b"content_filter" | b"refusal" | b"sensitive" | b"error" | b"abort" | b"insufficient_system_resource" => {
            Ending::BLOCKED
        }
        b"malformed_function_call" => Ending::MALFORMED,
        _ => Ending::UNKNOWN,
    }
}

/// What a response says around its text and calls.
#[derive(Default)]
struct Frame {
    is_chunk: bool,
    has_choices: bool,
    has_message: bool,
    /// A server wrote it, so a missing reason is not the caller's word that the message is whole.
    is_from_server: bool,
    is_refusal: bool,
    reason: At,
    error: At,
}

fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    let mut frame = Frame::default();
    level(body, at, turn, &mut frame, 0)?;
    if frame.error.is_set() && frame.has_message {
        return Err(body.reported(frame.error)?);
    }
    turn.ending = match frame.reason {
        _ if frame.is_refusal => Ending::BLOCKED,
        At::ABSENT if !(frame.is_from_server && frame.has_choices) => Ending::BARE,
        reason => body.meaning(reason, ending)?,
    };
    Ok(match frame {
        Frame { is_chunk: true, .. } => Fit::Chunk,
        Frame { has_choices: true, has_message: true, .. } => Fit::Response,
        Frame { has_message: true, .. } => Fit::Message,
        _ => Fit::None,
    })
}

/// Reads a completion, its first choice, or that choice's message. A caller may pass any of the three.
fn level(body: &mut dyn Body, at: At, turn: &mut Turn<Found>, frame: &mut Frame, depth: usize) -> Read<()> {
    let (mut delta, mut has_message, mut reasoning, mut legacy) = (At::ABSENT, false, At::ABSENT, At::ABSENT);
    members!(body, at, |value| {
        "choices" => if depth == 0 && body.kind(value) == Kind::Array {
            frame.has_choices = true;
            body.first(value, |body, choice| level(body, choice, turn, frame, 1))?;
        },
        "object" => match &body.word(value)?[..] {
            b"chat.completion.chunk" => frame.is_chunk = true,
            b"chat.completion" => frame.is_from_server = true,
            _ => {}
        },
        "message" => if depth < 2 && body.kind(value) == Kind::Object {
            has_message = true;
            level(body, value, turn, frame, 2)?;
        },
        "delta" => delta = value,
        "finish_reason" | "done_reason" => frame.reason = frame.reason.or(value),
        "role" => frame.has_message |= value.is_set(),
        "content" => content(body, value, &mut turn.text, &mut turn.reasoning)?,
        "refusal" => frame.is_refusal |= body.append(value, &mut turn.text)?,
        "reasoning_content" | "reasoning" => reasoning = reasoning.or(value),
        "tool_calls" => {
            frame.has_message |= value.is_set();
            body.each(value, |body, item| call(body, item).map(|(found, _)| turn.push(found, State::Last)))?;
        },
        "function_call" => legacy = value,
        "error" => frame.error = frame.error.or(value),
    });
    if legacy.is_set() && turn.calls.is_empty() {
        let found = legacy_call(body, legacy)?;
        if !body.word(found.name)?.is_empty() {
            turn.push(found, State::Last);
        }
    }
    frame.is_chunk |= delta.is_set() && !has_message;
    frame.has_message |= has_message;
    body.append(reasoning, &mut turn.reasoning).map(drop)
}

/// A string, or the list of parts that some servers send.
fn content(body: &mut dyn Body, at: At, text: &mut String, reasoning: &mut String) -> Read<()> {
    body.append(at, text)?;
    body.each(at, |body, part| {
        fields!(body, part, { own: "text", thinking: "thinking" });
        body.append(own, text)?;
        body.append(thinking, reasoning)?;
        body.each(thinking, |body, thought| {
            fields!(body, thought, { own: "text" });
            body.append(own, reasoning).map(drop)
        })
    })
}

/// A call or a piece of one, and its `index`.
fn call(body: &mut dyn Body, at: At) -> Read<(Found, At)> {
    let (mut found, mut index) = (Found::default(), At::ABSENT);
    members!(body, at, |value| {
        "id" => found.id = value,
        "index" => index = value,
        "function" | "custom" => members!(body, value, |value| {
            "name" => found.name = found.name.or(value),
            "arguments" | "input" => if !found.arguments.is_set() {
                found.arguments = value;
                body.offer(found.name, value)?;
            },
        }),
    });
    Ok((found, index))
}

/// The `function_call` of the API before tools. It has no id, so its result repeats the name.
fn legacy_call(body: &mut dyn Body, at: At) -> Read<Found> {
    fields!(body, at, { name: "name", arguments: "arguments" });
    Ok(Found { name, arguments, echo: name, ..Found::default() })
}

fn result(answer: Answer<'_>) -> Sent<'_> {
    match answer.echo {
        None => object! {"role": "tool", "tool_call_id": answer.id_or_null(), "content": answer.flagged_text()},
        Some(_) => object! {"role": "function", "name": answer.name, "content": answer.flagged_text()},
    }
}

fn event(body: &mut dyn Body, at: At, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<bool> {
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
