//! Reads a whole response of Gemini.

use crate::json::Kind;
use crate::provider::reading::Fit;
use crate::turn::{At, Body, Ending, Found, Read, State, Turn, Usage, fields, members};

/// Source: `FinishReason` in google-genai 3.12.
fn ending(reason: &[u8]) -> Ending {
    match reason {
        b"STOP" => Ending::COMPLETE,
        b"MAX_TOKENS" | b"CONTINUATION" => Ending::LENGTH,
        b"MALFORMED_FUNCTION_CALL" | b"MALFORMED_RESPONSE" | b"UNEXPECTED_TOOL_CALL" => Ending::MALFORMED,
        b"SAFETY"
        | b"RECITATION"
        | b"LANGUAGE"
        | b"OTHER"
        | b"BLOCKLIST"
        | b"PROHIBITED_CONTENT"
        | b"SPII"
        | b"IMAGE_SAFETY"
        | b"IMAGE_PROHIBITED_CONTENT"
        | b"IMAGE_OTHER"
        | b"NO_IMAGE"
        | b"IMAGE_RECITATION"
        | b"TOO_MANY_TOOL_CALLS"
        | b"MISSING_THOUGHT_SIGNATURE"
        | b"ESCALATION"
        | b"PUP_LIMITED_DISABLED"
        | b"MODEL_ARMOR" => Ending::BLOCKED,
        b"" | b"FINISH_REASON_UNSPECIFIED" => Ending::UNFINISHED,
        _ => Ending::UNKNOWN,
    }
}

/// Vertex sends enums as numbers to clients that ask for that. Above 5, it and the Gemini API number them differently.
fn numbered_ending(reason: Option<u64>) -> Ending {
    match reason {
        Some(0) => Ending::UNFINISHED,
        Some(1) => Ending::COMPLETE,
        Some(2) => Ending::LENGTH,
        Some(3..=10) => Ending::BLOCKED,
        _ => Ending::UNKNOWN,
    }
}

/// Source: `TurnCompleteReason` in google-genai 3.12. All the others are rejections.
fn live_ending(reason: &[u8]) -> Ending {
    match reason {
        b"" | b"TURN_COMPLETE_REASON_UNSPECIFIED" | b"NEED_MORE_INPUT" => Ending::COMPLETE,
        b"MALFORMED_FUNCTION_CALL" => Ending::MALFORMED,
        _ => Ending::BLOCKED,
    }
}

/// One piece of a model's content, in a response and in a chunk alike.
pub(super) enum Piece {
    Text(At),
    Thought(At),
    Call(FunctionCall),
    Ending(Ending),
    /// The ids of calls that Live has taken back.
    Cancelled(At),
    /// The response's id.
    Id(At),
    Usage(At),
    /// A part, before what it holds.
    Part(At),
}

#[derive(Default)]
pub(super) struct FunctionCall {
    pub(super) found: Found,
    pub(super) partial_args: At,
    pub(super) continues: bool,
}

type Take<'a> = &'a mut dyn FnMut(&mut dyn Body, Piece) -> Read<()>;

/// Walks a response, a chunk, a Live message, a candidate or a content. Also says whether a server wrote it.
pub(super) fn walk(body: &mut dyn Body, at: At, is_chunk: bool, take: Take<'_>) -> Read<(Fit, bool)> {
    let mut fit = Fit::None;
    let mut is_from_server = false;
    members!(body, at, |value| {
        "candidates" => if value.is_set() {
            fit = Fit::Response;
            match is_chunk {
                true => first_of_chunk(body, value).and_then(|first| candidate(body, first, take)).map(drop)?,
                false => body.first(value, |body, first| candidate(body, first, take).map(drop))?,
            }
        },
        "promptFeedback" | "prompt_feedback" => if value.is_set() {
            fit = Fit::Response;
            fields!(body, value, { reason: "blockReason" | "block_reason" });
            reason.is_set().then(|| take(body, Piece::Ending(Ending::BLOCKED))).transpose()?;
        },
        "usageMetadata" | "usage_metadata" => {
            is_from_server |= value.is_set();
            take(body, Piece::Usage(value))?;
        },
        "modelVersion" | "model_version" => is_from_server |= value.is_set(),
        "responseId" | "response_id" => take(body, Piece::Id(value))?,
        // Live sends a call when it is whole, and then waits for its result.
        "toolCall" | "tool_call" => if value.is_set() {
            fit = Fit::Response;
            fields!(body, value, { calls: "functionCalls" | "function_calls" });
            body.each(calls, |body, own| function_call(body, own, take))?;
            take(body, Piece::Ending(Ending::COMPLETE))?;
        },
        "toolCallCancellation" | "tool_call_cancellation" => if value.is_set() {
            fit = Fit::Chunk;
            fields!(body, value, { ids: "ids" });
            take(body, Piece::Cancelled(ids))?;
        },
        "serverContent" | "server_content" => if value.is_set() {
            fit = Fit::Chunk;
            live_content(body, value, take)?;
        },
    });
    if fit == Fit::None && candidate(body, at, take)? {
        fit = Fit::Message;
    }
    Ok((fit, is_from_server))
}

/// The first candidate of the response, if this chunk of a stream has a piece of it.
fn first_of_chunk(body: &mut dyn Body, candidates: At) -> Read<At> {
    let mut first = At::ABSENT;
    body.each(candidates, |body, own| {
        fields!(body, own, { index: "index" });
        if body.index(index)?.unwrap_or(0) == 0 {
            first = first.or(own);
        }
        Ok(())
    })?;
    Ok(first)
}

/// Says whether `at` is a candidate or its content.
fn candidate(body: &mut dyn Body, at: At, take: Take<'_>) -> Read<bool> {
    let mut has_content = false;
    let mut reason = At::ABSENT;
    members!(body, at, |value| {
        "content" => {
            has_content |= body.kind(value) == Kind::Object;
            members!(body, value, |own| { "parts" => parts(body, own, take)? });
        },
        "parts" => {
            has_content |= value.is_set();
            parts(body, value, take)?;
        },
        "finishReason" | "finish_reason" => reason = reason.or(value),
    });
    if reason.is_set() {
        let ending = match body.kind(reason) {
            Kind::Number => numbered_ending(body.count(reason)?),
            _ => body.meaning(reason, ending)?,
        };
        take(body, Piece::Ending(ending))?;
        // A candidate that was stopped may have no content.
        has_content |= ending != Ending::UNKNOWN;
    }
    Ok(has_content)
}

fn live_content(body: &mut dyn Body, at: At, take: Take<'_>) -> Read<()> {
    fields!(body, at, {
        content: "modelTurn" | "model_turn",
        spoken: "outputTranscription" | "output_transcription",
        complete: "turnComplete" | "turn_complete",
        reason: "turnCompleteReason" | "turn_complete_reason",
        interrupted: "interrupted",
    });
    fields!(body, spoken, { text: "text" });
    candidate(body, content, take)?;
    take(body, Piece::Text(text))?;
    for (flag, ending) in [(interrupted, Ending::BLOCKED), (complete, body.meaning(reason, live_ending)?)] {
        if body.is_true(flag)? {
            take(body, Piece::Ending(ending))?;
        }
    }
    Ok(())
}

fn parts(body: &mut dyn Body, at: At, take: Take<'_>) -> Read<()> {
    body.each(at, |body, part| {
        take(body, Piece::Part(part))?;
        let mut text = At::ABSENT;
        let mut is_thought = false;
        members!(body, part, |value| {
            "text" => text = value,
            "thought" => is_thought = body.is_true(value)?,
            "functionCall" | "function_call" => function_call(body, value, take)?,
        });
        take(body, if is_thought { Piece::Thought(text) } else { Piece::Text(text) })
    })
}

fn function_call(body: &mut dyn Body, at: At, take: Take<'_>) -> Read<()> {
    let mut call = FunctionCall::default();
    members!(body, at, |value| {
        "id" => call.found.id = value,
        "name" => call.found.name = value,
        "args" => {
            call.found.arguments = value;
            body.offer(call.found.name, value)?;
        },
        "partialArgs" | "partial_args" => call.partial_args = call.partial_args.or(value),
        "willContinue" | "will_continue" => call.continues |= body.is_true(value)?,
    });
    if at.is_set() { take(body, Piece::Call(call)) } else { Ok(()) }
}

/// Takes text, a thought or the id.
pub(super) fn write<P>(body: &mut dyn Body, piece: &Piece, turn: &mut Turn<P>) -> Read<()> {
    let has_grown = match *piece {
        Piece::Text(text) => body.append(text, &mut turn.text)?,
        Piece::Thought(text) => body.append(text, &mut turn.reasoning)?,
        Piece::Id(id) if turn.id.is_empty() => return body.append(id, &mut turn.id).map(drop),
        _ => false,
    };
    if has_grown {
        turn.move_on();
    }
    Ok(())
}

pub(super) fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    let (fit, is_from_server) = walk(body, at, false, &mut |body, piece| {
        match piece {
            Piece::Call(FunctionCall { found, partial_args, continues }) => {
                turn.push(found, if continues || partial_args.is_set() { State::Unfinished } else { State::Last });
            }
            Piece::Ending(ending) if turn.ending != Ending::BLOCKED => turn.ending = ending,
            _ => write(body, &piece, turn)?,
        }
        Ok(())
    })?;
    // A chunk looks like a response, but for its missing reason.
    if is_from_server && turn.ending == Ending::BARE {
        turn.ending = Ending::UNFINISHED;
    }
    Ok(fit)
}

/// Takes a `usageMetadata` object. Vertex sends one without counts in each chunk before the last.
pub(super) fn usage(body: &mut dyn Body, at: At, usage: &mut Option<Usage>) -> Read<()> {
    fields!(body, at, {
        prompt: "promptTokenCount" | "prompt_token_count",
        from_tools: "toolUsePromptTokenCount" | "tool_use_prompt_token_count",
        cached: "cachedContentTokenCount" | "cached_content_token_count",
        visible: "candidatesTokenCount" | "candidates_token_count" | "responseTokenCount" | "response_token_count",
        reasoning: "thoughtsTokenCount" | "thoughts_token_count",
    });
    if prompt.is_set() || visible.is_set() {
        let reasoning = body.count_or_zero(reasoning)?;
        *usage = Some(Usage {
            input: body.count_or_zero(prompt)? + body.count_or_zero(from_tools)?,
            output: body.count_or_zero(visible)? + reasoning,
            cached: body.count_or_zero(cached)?,
            cache_written: 0,
            reasoning,
        });
    }
    Ok(())
}
