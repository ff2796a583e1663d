//! Harmony: a turn is a series of messages, and the header of each says what it is.

use memchr::memmem;

use super::formats::MESSAGE;
use super::marker::{self, Look, Marker, Wait};
use super::{Input, MALFORMED, Place, Reader, Step, until_tag};
use crate::turn::State;

const STARTS: [&str; 2] = ["<|start|>", "<|channel|>"];
const BODY: &str = "<|message|>";
const ENDS: [&str; 3] = ["<|call|>", "<|end|>", "<|return|>"];

/// The header that `text` starts with, without the marker that ends it.
fn header_of(text: &str) -> Look<&str> {
    let end = memmem::find(marker::window(text), BODY.as_bytes()).ok_or(Wait);
    marker::within_limit(end.map(|end| Some(&text[..end])), text)
}

/// The words that follow each `label` in a header.
fn values<'t>(header: &'t str, label: &'static str) -> impl Iterator<Item = &'t str> {
    let word = |after: &'t str| after.trim_ascii_start().split([' ', '\n', '<']).next().unwrap_or_default();
    header
        .match_indices(label.as_bytes()[0] as char)
        .filter_map(move |(at, _)| header[at..].strip_prefix(label))
        .map(word)
}

pub(super) fn starts_call(text: &str) -> bool {
    STARTS.iter().any(|start| text.starts_with(start))
        && header_of(text).is_ok_and(|header| header.is_some_and(|header| header.contains("to=")))
}

impl Reader {
    /// Takes the header of a message. The prompt has written the start of the first one.
    pub(super) fn header(&mut self, is_at_start: bool, input: Input<'_, '_>) -> Look<usize> {
        let rest = input.rest;
        if marker::any(&STARTS, rest)?.is_none() && !(is_at_start && marker::at("to=", rest)?.is_some()) {
            return Ok(None);
        }
        let header = match header_of(rest) {
            Ok(Some(header)) => header,
            Err(Wait) if input.is_last && rest.contains("to=") => return Ok(Some(self.begin_cut(&MESSAGE, rest))),
            Err(Wait) if input.is_last => return Ok(Some(rest.len())),
            other => return other.map(|_| None),
        };
        self.end_reasoning();
        self.outside.is_after_open_end = false;
        // A call ends its message, and another may follow. After any other stop, or another role, the turn is over.
        let stop = std::mem::take(&mut self.outside.stop);
        self.outside.is_past_stop |= !(stop.is_empty() || stop.starts_with(ENDS[0]));
        self.outside.is_past_stop |= values(header, STARTS[0]).any(|role| role != "assistant");
        let mut recipients = values(header, "to=").filter(|&recipient| recipient != "assistant");
        if let Some(recipient) = recipients.next() {
            let function = recipient.strip_prefix("functions.");
            self.begin(&MESSAGE, Marker { label: function.unwrap_or(recipient), ..Marker::default() });
            if recipients.any(|other| other != recipient) {
                self.refuse(MALFORMED, "its header names two recipients");
            }
            self.place = if function.is_some() { self.place } else { Place::FreeText };
        } else if values(header, STARTS[1]).next() == Some("analysis") {
            self.start_reasoning(ENDS[1]);
        }
        Ok(Some(header.len() + BODY.len()))
    }

    /// The input of a built-in tool. Only the end of its message shows that it is whole.
    pub(super) fn free_text(&mut self, input: Input<'_, '_>) -> Step {
        if marker::any(&ENDS, input.rest)?.is_some() {
            self.set_state(State::Complete);
            self.place = Place::Text;
            return Ok(0);
        }
        let len = until_tag(input.rest);
        self.write(&input.rest[..len]);
        Ok(len)
    }
}
