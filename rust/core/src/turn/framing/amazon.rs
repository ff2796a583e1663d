//! The binary frames of `application/vnd.amazon.eventstream`.

use serde_json::Value;

use super::{Take, error_event, gather};
use crate::turn::{Read, Unreadable};

/// A frame starts with its length, the length of its headers, and a checksum of those two.
const PRELUDE: usize = 12;
/// The type of a header whose value is a string.
const STRING: u8 = 7;

/// Adds bytes to `frame` up to its end, and gives how many it took.
pub(super) fn read(frame: &mut Vec<u8>, bytes: &[u8], take: Take<'_>) -> Read<usize> {
    let used = bytes.len().min(wanted_len(frame) - frame.len());
    gather(frame, &bytes[..used])?;
    if frame.len() == wanted_len(frame) {
        let event = event_in(&std::mem::take(frame));
        let event = event.ok_or_else(|| Unreadable::Content("a frame of the event stream is damaged".into()))?;
        take(event[..].into())?;
    }
    Ok(used)
}

/// The length of the frame, or of its prelude until that has come.
fn wanted_len(frame: &[u8]) -> usize {
    let stated = frame.first_chunk().map_or(0, |&length| u32::from_be_bytes(length) as usize);
    stated.max(PRELUDE)
}

/// A frame as `{event type: payload}`, which is how the AWS SDKs give it.
fn event_in(frame: &[u8]) -> Option<Vec<u8>> {
    let (content, &checksum) = frame.split_last_chunk()?;
    if crc32fast::hash(content) != u32::from_be_bytes(checksum) {
        return None;
    }
    let headers_len = u32::from_be_bytes(*content.get(4..)?.first_chunk()?) as usize;
    let (mut headers, payload) = content.get(PRELUDE..)?.split_at_checked(headers_len)?;
    let mut event_type = None;
    let mut failure = payload;
    while !headers.is_empty() {
        let (name, value, rest) = split_header(headers)?;
        match name {
            b":event-type" | b":exception-type" => event_type = Some(Value::from(String::from_utf8_lossy(value))),
            b":error-message" => failure = value,
            _ => {}
        }
        headers = rest;
    }
    Some(match event_type {
        Some(key) => [format!("{{{key}:").as_bytes(), payload, b"}"].concat(),
        None => error_event(failure),
    })
}

/// The name and the value of the first header, and the headers after it.
fn split_header(headers: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let (&name_len, rest) = headers.split_first()?;
    let (name, rest) = rest.split_at_checked(usize::from(name_len))?;
    let &[STRING, high, low, ref rest @ ..] = rest else { return None };
    let (value, rest) = rest.split_at_checked(usize::from(u16::from_be_bytes([high, low])))?;
    Some((name, value, rest))
}
