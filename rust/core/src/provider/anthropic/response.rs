//! Reads a whole response of Anthropic Messages.

use crate::json::Kind;
use crate::provider::reading::Fit;
use crate::turn::{At, Body, Ending, Found, Read, State, Turn, Usage, fields, members};

/// Source: `StopReason` and `BetaStopReason` in anthropic 2.25, and what its tool runner does under each.
pub(super) fn ending(reason: &[u8]) -> Ending {
    match reason {
        b"end_turn" | b"tool_use" => Ending::COMPLETE,
        b"stop_sequence" => Ending::STOP_SEQUENCE,
        b"max_tokens" | b"model_context_window_exceeded" => Ending::LENGTH,
        b"refusal" | b"server_timeout" => Ending::BLOCKED,
        b"schema_enforcement_failed" => Ending::MALFORMED,
        // Without a reason, it is a snapshot from the middle of a stream.
        b"" | b"pause_turn" | b"compaction" => Ending::UNFINISHED,
        _ => Ending::UNKNOWN,
    }
}

pub(super) fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    let mut has_content = false;
    let mut has_usage = false;
    let mut reason = At::ABSENT;
    members!(body, at, |value| {
        "content" => {
            has_content = value.is_set();
            body.append(value, &mut turn.text)?;
            body.each(value, |body, own| block(body, own, turn).map(drop))?;
        },
        "stop_reason" => reason = value,
        "usage" => has_usage = value.is_set(),
    });
    if reason != At::ABSENT || has_usage {
        turn.ending = body.meaning(reason, ending)?;
    }
    Ok(match (has_content, reason) {
        (false, _) => Fit::None,
        (true, At::ABSENT) => Fit::Message,
        (true, _) => Fit::Response,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    ToolUse,
    Thinking,
    /// Another model took over after a refusal, which may have cut off the call before it.
    Fallback,
    Other,
}

impl Block {
    fn named(kind: &[u8]) -> Self {
        match kind {
            b"tool_use" => Self::ToolUse,
            b"thinking" => Self::Thinking,
            b"fallback" => Self::Fallback,
            _ => Self::Other,
        }
    }
}

/// Says whether the block stops the calls before it.
pub(super) fn block(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<bool> {
    let mut found = Found::default();
    let mut kind = Block::Other;
    let mut text = At::ABSENT;
    members!(body, at, |value| {
        "type" => kind = body.meaning(value, Block::named)?,
        "text" | "thinking" => text = text.or(value),
        "id" => found.id = value,
        "name" => found.name = value,
        "toolset_name" => {
            found.namespace = value;
            found.echo = value;
        },
        "input" => {
            found.arguments = value;
            if kind == Block::ToolUse {
                body.offer(found.name, value)?;
            }
        },
    });
    match kind {
        Block::ToolUse => turn.push(found, State::Last),
        Block::Fallback => {
            turn.stop_calls();
            return Ok(true);
        }
        Block::Thinking => {
            turn.move_on();
            body.append(text, &mut turn.reasoning)?;
        }
        Block::Other => {
            turn.move_on();
            body.append(text, &mut turn.text)?;
        }
    }
    Ok(false)
}

/// Takes a `usage` object. A stream sends two, and the second may leave out what the first has said.
pub(super) fn usage(body: &mut dyn Body, at: At, usage: &mut Option<Usage>) -> Read<()> {
    if body.kind(at) != Kind::Object {
        return Ok(());
    }
    fields!(body, at, {
        uncached: "input_tokens",
        cached: "cache_read_input_tokens",
        written: "cache_creation_input_tokens",
        output: "output_tokens",
        details: "output_tokens_details",
    });
    fields!(body, details, { reasoning: "thinking_tokens" });
    let before = usage.unwrap_or_default();
    let uncached = body.count(uncached)?.unwrap_or(before.uncached());
    let cached = body.count(cached)?.unwrap_or(before.cached);
    let cache_written = body.count(written)?.unwrap_or(before.cache_written);
    *usage = Some(Usage {
        input: uncached + cached + cache_written,
        output: body.count(output)?.unwrap_or(before.output),
        cached,
        cache_written,
        reasoning: body.count(reasoning)?.unwrap_or(before.reasoning),
    });
    Ok(())
}
