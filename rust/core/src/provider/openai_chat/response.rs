//! Reads a whole response of Chat Completions.

use crate::json::Kind;
use crate::provider::reading::Fit;
use crate::turn::{At, Body, Ending, Found, Read, State, Turn, Usage, fields, members};

/// Source: `Choice.finish_reason` in openai 3.76. In each row, the reasons after OpenAI's are compatible servers'.
pub fn ending(reason: &[u8]) -> Ending {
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
    id: At,
    reason: At,
    error: At,
}

pub(super) fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    let mut frame = Frame::default();
    level(body, at, turn, &mut frame, 0)?;
    if frame.error.is_set() && frame.has_message {
        return Err(body.reported(frame.error)?);
    }
    let needs_no_id = match &turn.calls[..] {
        [] => true,
        [only] => !is_missing(body, only.parts.id)?,
        _ => false,
    };
    if !needs_no_id {
        body.append(frame.id, &mut turn.id)?;
    }
    turn.ending = match frame.reason {
        _ if frame.is_refusal => Ending::BLOCKED,
        At::ABSENT if !(frame.is_from_server && frame.has_choices) => Ending::BARE,
        reason => body.meaning(reason, ending)?,
    };
    Ok(match frame {
        Frame { is_chunk: true, .. } => Fit::Chunk,
        Frame { has_choices: true, has_message: true, .. } => Fit::Response,
        // Azure sends a filtered choice without its message.
        Frame { has_choices: true, .. } if turn.ending == Ending::BLOCKED => Fit::Response,
        Frame { has_message: true, .. } => Fit::Message,
        _ => Fit::None,
    })
}

/// Reads a completion, its first choice, or that choice's message. A caller may pass any of the three.
fn level(body: &mut dyn Body, at: At, turn: &mut Turn<Found>, frame: &mut Frame, depth: usize) -> Read<()> {
    let mut has_message = false;
    let mut delta = At::ABSENT;
    let mut reasoning = At::ABSENT;
    let mut legacy = At::ABSENT;
    members!(body, at, |value| {
        "choices" => if depth == 0 && body.kind(value) == Kind::Array {
            frame.has_choices = true;
            body.first(value, |body, choice| level(body, choice, turn, frame, 1))?;
        },
        "object" => body.meaning(value, |kind| {
            frame.is_chunk |= kind == b"chat.completion.chunk";
            frame.is_from_server |= kind == b"chat.completion";
        })?,
        "message" => if depth < 2 && body.kind(value) == Kind::Object {
            has_message = true;
            level(body, value, turn, frame, 2)?;
        },
        "id" => if depth == 0 {
            frame.id = value;
        },
        "delta" => delta = value,
        "finish_reason" | "done_reason" => frame.reason = frame.reason.or(value),
        "role" => frame.has_message |= value.is_set(),
        "content" => if value.is_set() {
            content(body, value, &mut turn.text, &mut turn.reasoning)?;
        },
        "audio" => if value.is_set() {
            audio(body, value, &mut turn.text)?;
        },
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

#[cold]
fn audio(body: &mut dyn Body, at: At, text: &mut String) -> Read<()> {
    fields!(body, at, { transcript: "transcript" });
    body.append(transcript, text).map(drop)
}

/// A string, or the list of parts that some servers send.
#[inline(never)]
pub(super) fn content(body: &mut dyn Body, at: At, text: &mut String, reasoning: &mut String) -> Read<()> {
    match body.kind(at) {
        Kind::String => return body.append(at, text).map(drop),
        // Cloudflare parses a text that is JSON.
        Kind::Object | Kind::Number | Kind::Boolean => text.extend(body.json(at)?),
        _ => {}
    }
    body.each(at, |body, part| {
        fields!(body, part, { own: "text", thinking: "thinking" | "summary" });
        body.append(own, text)?;
        body.append(thinking, reasoning)?;
        body.each(thinking, |body, thought| {
            fields!(body, thought, { own: "text" });
            body.append(own, reasoning).map(drop)
        })
    })
}

/// A call or a piece of one, and its `index`.
pub(super) fn call(body: &mut dyn Body, at: At) -> Read<(Found, At)> {
    let mut found = Found::default();
    let mut index = At::ABSENT;
    members!(body, at, |value| {
        "id" => found.id = value,
        "index" => index = value,
        "function" | "custom" => members!(body, value, |value| {
            "name" => if is_missing(body, found.name)? {
                found.name = value.or(found.name);
            },
            "arguments" | "input" => if is_missing(body, found.arguments)? && value.is_set() {
                found.arguments = value;
                body.offer(found.name, value)?;
            },
        }),
    });
    Ok((found, index))
}

/// Snowflake sends both `function` and `custom`, with empty strings in the one that it does not mean.
#[inline]
fn is_missing(body: &mut dyn Body, at: At) -> Read<bool> {
    Ok(!at.is_set() || (body.kind(at) == Kind::String && body.meaning(at, <[u8]>::is_empty)?))
}

/// The `function_call` of the API before tools. Its `echo` tells it from a tool call in a stream.
#[cold]
pub(super) fn legacy_call(body: &mut dyn Body, at: At) -> Read<Found> {
    fields!(body, at, { name: "name", arguments: "arguments" });
    Ok(Found { name, arguments, echo: name, ..Found::default() })
}

/// Takes a `usage` object of Chat, Responses or Realtime, which differ in their keys alone.
pub(in crate::provider) fn usage(body: &mut dyn Body, at: At, usage: &mut Option<Usage>) -> Read<()> {
    fields!(body, at, {
        input: "prompt_tokens" | "input_tokens",
        output: "completion_tokens" | "output_tokens",
        total: "total_tokens",
        input_details: "prompt_tokens_details" | "input_tokens_details" | "input_token_details",
        output_details: "completion_tokens_details" | "output_tokens_details" | "output_token_details",
        // Compatible servers have these beside the details, or in their place.
        flat_cached: "cached_tokens" | "prompt_cache_hit_tokens" | "num_cached_tokens",
        flat_reasoning: "reasoning_tokens",
    });
    if !input.is_set() && !output.is_set() {
        return Ok(());
    }
    fields!(body, input_details, { cached: "cached_tokens", written: "cache_write_tokens" });
    fields!(body, output_details, { reasoning: "reasoning_tokens" });
    let input = body.count_or_zero(input)?;
    // xAI and Gemini count the reasoning in the total alone.
    let rest_of_total = body.count_or_zero(total)?.saturating_sub(input);
    *usage = Some(Usage {
        input,
        output: body.count_or_zero(output)?.max(rest_of_total),
        cached: body.count_or_zero(cached.or(flat_cached))?,
        cache_written: body.count_or_zero(written)?,
        reasoning: body.count_or_zero(reasoning.or(flat_reasoning))?,
    });
    Ok(())
}
