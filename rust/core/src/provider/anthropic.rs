//! Anthropic Messages.

use super::listing::type_of;
use super::neutral::NEUTRAL;
use super::reading::{Fit, IsTool};
use super::reply::object;
use super::{Answer, Conversation, Listing, Media, Provider, Sent};
use crate::dialect::{DOTTED, Dialect, JSON_SCHEMA, Limits, NameRule, References, Root, STRICT, UNLIMITED, WORD_64};
use crate::turn::{At, Body, Ending, Found, Progress, Read, Slot, State, Turn, fields, members};

/// Source: Anthropic's "Define tools" and reported 400s.
pub(super) const ANTHROPIC: Dialect = Dialect {
    root: Root::PlainObject,
    property_names: Some(NameRule { first: DOTTED, rest: DOTTED, longest: 64 }),
    ..JSON_SCHEMA
};

/// Source: Anthropic's structured-outputs schema rules, and `transform_schema` in anthropic 2.25.
pub(super) const ANTHROPIC_STRICT: Dialect = Dialect {
    keywords: Some(&["title", "description", "default", "pattern", "format", "minItems"]),
    formats: &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri"],
    word_boundaries: false,
    enums_have_one_type: true,
    changes_case: true,
    property_names: ANTHROPIC.property_names,
    references: References::Never,
    limits: Limits { optionals: 24, unions: 16, min_items: 1, repetition: 100, ..UNLIMITED },
    ..STRICT
};

const PLAIN: Provider = Provider {
    name: "anthropic",
    dialect: &ANTHROPIC,
    tool_names: Some(NameRule { longest: 128, ..WORD_64 }),
    tool: r#"{"name":"$name","description":"$description","input_schema":"$schema"}"#,
    output: Some((&ANTHROPIC_STRICT, r#"{"format":{"type":"json_schema","schema":"$schema"}}"#)),
    listing: &Listing {
        schema: |fields| fields.get("input_schema").filter(|schema| !schema.is_null()).cloned(),
        options: &["cache_control", "defer_loading", "allowed_callers", "eager_input_streaming", "input_examples"],
        examples: Some("input_examples"),
        is_built_in: |entry| is_built_in(type_of(entry)),
        call: (&[], &["input"]),
        ..Listing::PLAIN
    },
    conversation: Some(&Conversation {
        expected: "an Anthropic message",
        sends_text: false,
        read,
        event,
        result,
        results_key: Some("content"),
        say: |text| object! {"role": "user", "content": text},
    }),
    ..NEUTRAL
};

pub(super) const PROVIDERS: &[Provider] = &[
    PLAIN,
    Provider {
        name: "anthropic-strict",
        dialect: &ANTHROPIC_STRICT,
        tools_per_request: 20,
        tool: r#"{"name":"$name","description":"$description","input_schema":"$schema","strict":true}"#,
        ..PLAIN
    },
];

/// Nearly all end in a date, as `bash_20250124` does.
fn is_built_in(kind: &str) -> bool {
    let is_date = |end: &str| end.len() == 8 && end.bytes().all(|byte| byte.is_ascii_digit());
    kind.rsplit('_').next().is_some_and(is_date) || kind.starts_with("tool_search_tool") || kind == "mcp_toolset"
}

/// Source: `StopReason` and `BetaStopReason` in anthropic 2.25, and what its tool runner does under each.
fn ending(reason: &[u8]) -> Ending {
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

fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    let (mut has_content, mut has_usage, mut reason) = (false, false, At::ABSENT);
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
fn block(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<bool> {
    let (mut found, mut kind, mut text) = (Found::default(), Block::Other, At::ABSENT);
    members!(body, at, |value| {
        "type" => kind = body.meaning(value, Block::named)?,
        "text" | "thinking" => text = text.or(value),
        "id" => found.id = value,
        "name" => found.name = value,
        "toolset_name" => found.echo = value,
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
        Block::Thinking | Block::Other => {
            turn.move_on();
            body.append(text, if kind == Block::Thinking { &mut turn.reasoning } else { &mut turn.text })?;
        }
    }
    Ok(false)
}

fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, { kind: "type", index: "index", message: "message", start: "content_block", delta: "delta" });
    fields!(body, delta, { text: "text", thinking: "thinking", json: "partial_json", reason: "stop_reason" });
    let (slot, mut whole) = (Slot::Index(body.index(index)?), Turn::new(Ending::UNFINISHED));
    match &body.word(kind)?[..] {
        // It can hold whole blocks already, and its reason.
        b"message_start" => {
            read(body, message, &mut whole)?;
            progress.absorb(body, &whole)?;
            progress.end(whole.ending);
        }
        b"content_block_start" => {
            if block(body, start, &mut whole)? {
                progress.turn.stop_calls();
            }
            progress.start_block(slot, body, &whole)?;
        }
        b"content_block_delta" => {
            body.append(text, &mut progress.turn.text)?;
            body.append(thinking, &mut progress.turn.reasoning)?;
            progress.extend_block(slot, body, json)?;
        }
        b"content_block_stop" => progress.close_block(&slot),
        b"message_delta" if reason.is_set() => progress.end(body.meaning(reason, ending)?),
        b"message_delta" | b"message_stop" => {}
        _ => return Ok(false),
    }
    Ok(true)
}

fn result(answer: Answer<'_>) -> Sent<'_> {
    let blocks = answer.blocks(|text| object! {"type": "text", "text": text}, media_block);
    object! {
        "type": "tool_result",
        "tool_use_id": answer.id_or_null(),
        "content": blocks.unwrap_or_else(|| answer.text.into()),
        "is_error": answer.failed.then_some(true),
        "toolset_name": answer.echo.map(Sent::Parsed),
    }
}

fn media_block(media: Media<'_>) -> Option<Sent<'_>> {
    let encoded = || object! {"type": "base64", "media_type": media.media_type, "data": media.base64()};
    let (kind, source) = match media.media_type {
        _ if media.is_web_image() => ("image", encoded()),
        "application/pdf" => ("document", encoded()),
        other => {
            let text = str::from_utf8(media.data).ok().filter(|_| other.starts_with("text/"))?;
            ("document", object! {"type": "text", "media_type": "text/plain", "data": text})
        }
    };
    Some(object! {"type": kind, "source": source})
}
