//! The most frequent events of a stream, spelled just as Anthropic's own servers spell them.
//!
//! A stream has many short blocks, and these events are not worth learning anew in each. Any other spelling is left to
//! `stream.rs`, which does the same with them.

use crate::json::short_utf8;
use crate::turn::{Progress, Read, Slot, Target, plain_string, string_at};

const DELTA: &[u8] = b"event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"index\":";
const BLOCK_START: &[u8] = b"event: content_block_start\ndata: {\"type\":\"content_block_start\",\"index\":";
const BLOCK_STOP: &[u8] = b"event: content_block_stop\ndata: {\"type\":\"content_block_stop\",\"index\":";
const MESSAGE_STOP: &[u8] = b"event: message_stop\ndata: {\"type\":\"message_stop\"";
const PING: &[u8] = b"event: ping\ndata: {\"type\": \"ping\"";
const EMPTY_TEXT: &str = r#"{"type":"text","text":""}"#;

/// Takes the event that `bytes` start with, if it is one of these, and gives its length.
pub(super) fn event(bytes: &[u8], progress: &mut Progress, scratch: &mut String) -> Read<Option<usize>> {
    let rest = if let Some((target, piece, rest)) = delta(bytes, progress, scratch) {
        progress.add(target, piece)?;
        Some(rest)
    } else if let Some((index, rest)) = block_stop(bytes) {
        progress.close_block(Some(index));
        Some(rest)
    } else if let Some((index, rest)) = text_start(bytes) {
        progress.keep_json(EMPTY_TEXT, Some(index))?;
        progress.start_empty_block(Some(index));
        Some(rest)
    } else if let Some((call, rest)) = call_start(bytes) {
        progress.keep_json(call.json, Some(call.index))?;
        progress.start_call_block(Some(call.index), call.id, call.name)?;
        Some(rest)
    } else {
        bytes.strip_prefix(MESSAGE_STOP).or_else(|| bytes.strip_prefix(PING)).and_then(after_event)
    };
    Ok(rest.map(|rest| bytes.len() - rest.len()))
}

/// The block's index, and what follows the event.
#[inline]
fn block_stop(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (index, rest) = split_digit(bytes.strip_prefix(BLOCK_STOP)?)?;
    Some((index, after_event(rest)?))
}

/// The block's index, and what follows the event.
#[inline]
fn text_start(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (index, rest) = split_digit(bytes.strip_prefix(BLOCK_START)?)?;
    let rest = rest.strip_prefix(br#","content_block":"#)?.strip_prefix(EMPTY_TEXT.as_bytes())?;
    Some((index, after_event(rest)?))
}

struct CallStart<'a> {
    index: u64,
    /// The whole block.
    json: &'a str,
    id: &'a str,
    name: &'a str,
}

/// The start of a block that is a call, and what follows the event.
fn call_start(bytes: &[u8]) -> Option<(CallStart<'_>, &[u8])> {
    let (index, rest) = split_digit(bytes.strip_prefix(BLOCK_START)?)?;
    let block = rest.strip_prefix(br#","content_block":"#)?;
    let (id, rest) = split_string(block.strip_prefix(br#"{"type":"tool_use","id":"#)?)?;
    let (name, rest) = split_string(rest.strip_prefix(br#","name":"#)?)?;
    let rest = rest.strip_prefix(br#","input":{}"#)?;
    let rest = rest.strip_prefix(br#","caller":{"type":"direct"}"#).unwrap_or(rest);
    let rest = rest.strip_prefix(b"}")?;
    let json = short_utf8(&block[..block.len() - rest.len()])?;
    Some((CallStart { index, json, id, name }, after_event(rest)?))
}

/// What the delta's piece is added to, that piece, and what follows the event.
#[inline]
fn delta<'a>(bytes: &'a [u8], progress: &Progress, scratch: &'a mut String) -> Option<(Target, &'a str, &'a [u8])> {
    let (index, rest) = split_digit(bytes.strip_prefix(DELTA)?)?;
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

/// The content of a string without escapes, and what follows its closing quote.
#[inline]
fn split_string(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let content = plain_string(bytes)?;
    Some((content, &bytes[content.len() + 2..]))
}

/// What follows the padding, the last brace and the blank line of an event.
#[inline]
fn after_event(mut bytes: &[u8]) -> Option<&[u8]> {
    while let [b' ', rest @ ..] = bytes {
        bytes = rest;
    }
    bytes.strip_prefix(b"}\n\n")
}
