//! Reads a whole response of Converse.

use crate::provider::reading::Fit;
use crate::turn::{At, Body, Ending, Found, Read, State, Turn, Usage, fields, members};

/// Source: `StopReason` in botocore 1.45.
pub(super) fn ending(reason: &[u8]) -> Ending {
    match reason {
        b"end_turn" | b"tool_use" => Ending::COMPLETE,
        b"stop_sequence" => Ending::STOP_SEQUENCE,
        b"max_tokens" | b"model_context_window_exceeded" => Ending::LENGTH,
        b"guardrail_intervened" | b"content_filtered" => Ending::BLOCKED,
        b"malformed_model_output" | b"malformed_tool_use" => Ending::MALFORMED,
        _ => Ending::UNKNOWN,
    }
}

pub(super) fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    let mut fit = Fit::None;
    members!(body, at, |value| {
        "output" => members!(body, value, |message| {
            "message" => members!(body, message, |content| {
                "content" => {
                    fit = Fit::Response;
                    body.each(content, |body, own| block(body, own, turn))?;
                },
            }),
        }),
        "content" => if value.is_set() {
            fit = fit.max(Fit::Message);
            body.each(value, |body, own| block(body, own, turn))?;
        },
        "stopReason" => if value != At::ABSENT {
            fit = Fit::Response;
            turn.ending = body.meaning(value, ending)?;
        },
    });
    Ok(fit)
}

pub(super) fn block(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<()> {
    turn.move_on();
    members!(body, at, |value| {
        "text" => _ = body.append(value, &mut turn.text)?,
        "citationsContent" => {
            fields!(body, value, { content: "content" });
            body.each(content, |body, part| {
                fields!(body, part, { text: "text" });
                body.append(text, &mut turn.text).map(drop)
            })?;
        },
        "reasoningContent" => {
            fields!(body, value, { whole: "reasoningText" });
            fields!(body, whole, { text: "text" });
            body.append(text, &mut turn.reasoning)?;
        },
        "toolUse" => tool_use(body, value, turn)?,
    });
    Ok(())
}

fn tool_use(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<()> {
    let mut found = Found::default();
    let mut is_ours = at.is_set();
    members!(body, at, |value| {
        "toolUseId" => found.id = value,
        "name" => found.name = value,
        // Bedrock runs its own system tools.
        "type" => is_ours = body.word(value)?[..] != *b"server_tool_use",
        "input" => {
            found.arguments = value;
            body.offer(found.name, value)?;
        },
    });
    if is_ours {
        turn.push(found, State::Last);
    }
    Ok(())
}

/// Takes a `usage` object.
pub(super) fn usage(body: &mut dyn Body, at: At, usage: &mut Option<Usage>) -> Read<()> {
    fields!(body, at, {
        uncached: "inputTokens",
        cached: "cacheReadInputTokens",
        written: "cacheWriteInputTokens",
        output: "outputTokens",
    });
    let Some(uncached) = body.count(uncached)? else { return Ok(()) };
    let cached = body.count_or_zero(cached)?;
    let cache_written = body.count_or_zero(written)?;
    let output = body.count_or_zero(output)?;
    *usage = Some(Usage { input: uncached + cached + cache_written, output, cached, cache_written, reasoning: 0 });
    Ok(())
}
