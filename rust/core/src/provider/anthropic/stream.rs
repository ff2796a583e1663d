//! Reads the events of a stream of Anthropic Messages.

use super::response::{block, ending, read, usage};
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Ending, Progress, Read, Slot, Target, Turn, fields, string_at};

enum Event {
    MessageStart,
    BlockStart,
    BlockDelta,
    BlockStop,
    MessageDelta,
    /// It holds nothing for us.
    Empty,
    Unknown,
}

impl Event {
    fn named(kind: &[u8]) -> Self {
        match kind {
            b"message_start" => Self::MessageStart,
            b"content_block_start" => Self::BlockStart,
            b"content_block_delta" => Self::BlockDelta,
            b"content_block_stop" => Self::BlockStop,
            b"message_delta" => Self::MessageDelta,
            b"message_stop" => Self::Empty,
            _ => Self::Unknown,
        }
    }
}

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, {
        kind: "type", index: "index", delta: "delta", start: "content_block", message: "message", counts: "usage",
    });
    let index = body.index(index)?;
    match body.meaning(kind, Event::named)? {
        Event::MessageStart => message_start(body, message, progress)?,
        Event::BlockStart => block_start(body, start, index, progress)?,
        Event::BlockDelta => block_delta(body, delta, index, progress)?,
        Event::BlockStop => progress.close_block(index),
        Event::MessageDelta => {
            usage(body, counts, &mut progress.turn.usage)?;
            fields!(body, delta, { reason: "stop_reason" });
            if reason.is_set() {
                let reason = body.word(reason)?;
                progress.is_paused = reason[..] == *b"pause_turn";
                progress.end(ending(&reason));
            }
        }
        Event::Empty => {}
        Event::Unknown => return Ok(false),
    }
    Ok(true)
}

/// Takes a delta, the end of a block or of the message, or a ping, as Anthropic's servers write them. A stream has
/// many short blocks, and these events are not worth learning anew in each.
pub(super) fn usual_event(bytes: &[u8], progress: &mut Progress, scratch: &mut String) -> Read<Option<usize>> {
    const DELTA: &[u8] = b"event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"index\":";
    const BLOCK_STOP: &[u8] = b"event: content_block_stop\ndata: {\"type\":\"content_block_stop\",\"index\":";
    const STOP: &[u8] = b"event: message_stop\ndata: {\"type\":\"message_stop\"";
    const PING: &[u8] = b"event: ping\ndata: {\"type\": \"ping\"";
    let rest = if let Some(rest) = bytes.strip_prefix(DELTA) {
        let Some((target, piece, rest)) = usual_delta(rest, progress, scratch) else { return Ok(None) };
        progress.add(target, piece)?;
        Some(rest)
    } else if let Some(rest) = bytes.strip_prefix(BLOCK_STOP) {
        let Some((index, Some(rest))) = split_digit(rest).map(|(index, rest)| (index, after_event(rest))) else {
            return Ok(None);
        };
        progress.close_block(Some(index));
        Some(rest)
    } else {
        bytes.strip_prefix(STOP).or_else(|| bytes.strip_prefix(PING)).and_then(after_event)
    };
    Ok(rest.map(|rest| bytes.len() - rest.len()))
}

/// Reads a delta from its index on. Gives its piece, what that is added to, and what follows the event.
#[inline]
fn usual_delta<'a>(
    bytes: &'a [u8],
    progress: &Progress,
    scratch: &'a mut String,
) -> Option<(Target, &'a str, &'a [u8])> {
    let (index, rest) = split_digit(bytes)?;
    let rest = rest.strip_prefix(br#","delta":{"type":""#)?;
    let (target, rest) = if let Some(rest) = rest.strip_prefix(br#"input_json_delta","partial_json":"#) {
        (Target::Arguments(progress.find(&Slot::Index(Some(index)))?), rest)
    } else if let Some(rest) = rest.strip_prefix(br#"text_delta","text":"#) {
        (Target::Text, rest)
    } else {
        (Target::Reasoning, rest.strip_prefix(br#"thinking_delta","thinking":"#)?)
    };
    let (len, piece) = string_at(rest, scratch)?;
    Some((target, piece, after_event(rest[len..].strip_prefix(b"}")?)?))
}

#[inline]
fn split_digit(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (digit, rest) = bytes.split_first()?;
    digit.is_ascii_digit().then(|| (u64::from(digit - b'0'), rest))
}

/// What follows the padding, the last brace and the blank line of an event.
#[inline]
fn after_event(mut bytes: &[u8]) -> Option<&[u8]> {
    while let [b' ', rest @ ..] = bytes {
        bytes = rest;
    }
    bytes.strip_prefix(b"}\n\n")
}

fn message_start(body: &mut dyn Body, message: At, progress: &mut Progress) -> Read<()> {
    progress.begin_response();
    fields!(body, message, { content: "content", reason: "stop_reason", counts: "usage" });
    usage(body, counts, &mut progress.turn.usage)?;
    // It can hold whole blocks already, and its reason.
    let mut has_blocks = false;
    body.each(content, |body, own| {
        has_blocks = true;
        progress.keep(body, own, None)
    })?;
    if has_blocks || reason.is_set() {
        let mut whole = Turn::new(Ending::UNFINISHED);
        read(body, message, &mut whole)?;
        progress.absorb(body, &whole)?;
        progress.end(whole.ending);
    }
    Ok(())
}

fn block_start(body: &mut dyn Body, start: At, index: Option<u64>, progress: &mut Progress) -> Read<()> {
    progress.keep(body, start, index)?;
    let mut whole = Turn::new(Ending::UNFINISHED);
    let stops_calls = block(body, start, &mut whole)?;
    if stops_calls {
        progress.turn.stop_calls();
    }
    progress.start_block(index, body, &whole)
}

fn block_delta(body: &mut dyn Body, delta: At, index: Option<u64>, progress: &mut Progress) -> Read<()> {
    fields!(body, delta, { text: "text", thinking: "thinking", json: "partial_json" });
    progress.add_text(body, text)?;
    progress.add_reasoning(body, thinking)?;
    let is_call = progress.extend_block(index, body, json)?;
    // What is left is a signature, a citation, or the input of a tool that Anthropic runs.
    if !is_call && !text.is_set() && !thinking.is_set() {
        progress.keep(body, delta, index)?;
    }
    Ok(())
}
