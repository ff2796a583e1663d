//! Turns that are a series of messages, where the header of each says what it is.

use super::{Input, MALFORMED, Place, Reader, Step};
use crate::markup::FREE_TEXT_KEY;
use crate::markup::marker::{self, Look, Marker, Wait};
use crate::markup::syntax::Channels;
use crate::markup::typing::Declared;
use crate::turn::State;

const START: &str = "<|start|>";
const CHANNEL: &str = "<|channel|>";
const BODY: &str = "<|message|>";
const RECIPIENT: &str = "to=";
const ENDS: [&str; 5] = ["<|call|>", "<|end|>", "<|return|>", "<|eom|>", "<|eot|>"];

/// What a message is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Message<'t> {
    Reasoning,
    Commentary,
    Answer,
    ToTool(&'t str),
}

impl<'t> Message<'t> {
    fn of(header: &'t str, channels: Channels) -> Self {
        let channel = values(header, CHANNEL).next();
        match (channels, recipients(header).next(), channel) {
            (Channels::ByRecipient, Some("self"), _) | (Channels::Named, None, Some("analysis")) => Self::Reasoning,
            (Channels::ByRecipient, Some("commentary"), _) | (_, None, Some("commentary")) => Self::Commentary,
            (Channels::ByRecipient, Some("user"), _) | (_, None, _) => Self::Answer,
            (_, Some(recipient), _) => Self::ToTool(recipient),
        }
    }
}

/// The header that `text` starts with, without the marker that ends it. A sentence that mentions a marker is none.
fn header_of(text: &str) -> Look<&str> {
    let near = &text[..text.floor_char_boundary(marker::LONGEST)];
    let search = || {
        for position in memchr::memchr2_iter(b'<', b'`', near.as_bytes()) {
            let here = &near[position..];
            if marker::is_at(BODY, here)? {
                return Ok(Some(&text[..position]));
            }
            if here.starts_with('`') || marker::any(&ENDS, here)?.is_some() {
                return Ok(None);
            }
        }
        Err(Wait)
    };
    marker::within_limit(search(), text)
}

/// The words that follow each `label` in a header.
fn values<'t>(header: &'t str, label: &'static str) -> impl Iterator<Item = &'t str> {
    let starts = memchr::memchr_iter(label.as_bytes()[0], header.as_bytes());
    let after_labels = starts.filter_map(move |start| header[start..].strip_prefix(label));
    after_labels.map(|after| after.trim_ascii_start().split([' ', '\n', '<']).next().unwrap_or_default())
}

fn recipients(header: &str) -> impl Iterator<Item = &str> {
    values(header, RECIPIENT).filter(|&recipient| recipient != "assistant")
}

/// Whether a whole text starts with the header of a message to a tool.
pub(in crate::markup) fn is_call_header(text: &str) -> bool {
    let is_header = text.starts_with(START) || text.starts_with(CHANNEL);
    let header = if is_header { header_of(text) } else { Ok(None) };
    matches!(header, Ok(Some(header)) if matches!(Message::of(header, Channels::ByRecipient), Message::ToTool(_)))
}

impl Reader {
    /// Takes the header of a message. The prompt has written the start of the first one.
    pub(super) fn header(&mut self, channels: Channels, is_at_start: bool, input: Input<'_, '_>) -> Look<usize> {
        let rest = input.rest;
        let is_first = is_at_start && !self.outside.is_in_message;
        if marker::any(&[START, CHANNEL], rest)?.is_none()
            && !(is_first && marker::any(&[RECIPIENT, BODY], rest)?.is_some())
        {
            return Ok(None);
        }
        let header = match header_of(rest) {
            Ok(Some(header)) => header,
            Err(Wait) if !input.is_last => return Err(Wait),
            broken => return Ok(self.broken_header(channels, broken.is_err(), input)),
        };
        let len = header.len() + BODY.len();
        let message = Message::of(header, channels);
        let is_to_tool = matches!(message, Message::ToTool(_));
        if self.outside.is_in_message && !is_to_tool && matches!(self.place, Place::Text) && self.outside.code.is_open()
        {
            return Ok(None);
        }
        let holds_markup = is_to_tool && channels == Channels::ByRecipient && self.holds_markup(input.after(len))?;

        self.end_reasoning();
        self.outside.is_in_message = true;
        self.outside.is_after_open_end = false;
        // A call ends its message, and another may follow. After any other stop, or another role, the turn is over.
        let stop = std::mem::take(&mut self.outside.stop);
        self.outside.is_past_stop |= !(stop.is_empty() || stop.starts_with("<|call|>"));
        self.outside.is_past_stop |= values(header, START).any(|role| role != "assistant");
        match message {
            Message::Answer => {}
            Message::Commentary => self.outside.commentary_start = Some(self.progress.turn.text.len()),
            Message::Reasoning => self.start_reasoning(self.format.family.reasoning[0].close),
            Message::ToTool(_) if holds_markup => {
                self.outside.is_to_tool = true;
                self.call.span_start = Some(self.position);
            }
            Message::ToTool(recipient) => self.begin_message_call(channels, recipient, header, input),
        }
        Ok(Some(len))
    }

    /// Whether the body of a message starts with a call's markers.
    fn holds_markup(&self, body: Input<'_, '_>) -> Result<bool, Wait> {
        let markers = [self.syntax.open.read, self.syntax.head.read];
        let found = marker::after_space(body.rest).and_then(|rest| {
            let found = marker::any(&markers, rest)?;
            Ok(found.map(|_| ()))
        });
        Ok(body.settle(found)?.is_some())
    }

    /// Starts the call that a header makes by itself.
    fn begin_message_call(&mut self, channels: Channels, recipient: &str, header: &str, input: Input<'_, '_>) {
        let function = recipient.strip_prefix("functions.");
        self.begin(self.syntax, Marker { label: function.unwrap_or(recipient), ..Marker::default() });
        if recipients(header).any(|other| other != recipient) {
            self.refuse(MALFORMED, "its header names two recipients");
        }
        match channels {
            Channels::Named if function.is_none() => self.begin_free_text(input),
            Channels::Named => {}
            // What comes is not the markup of a call, or it was cut.
            Channels::ByRecipient => self.place = Place::BeforeMarkup,
        }
    }

    /// The body of a message to a tool that does not start with a call's markers.
    pub(super) fn before_markup(&mut self, input: Input<'_, '_>) -> Step {
        marker::any(&[self.syntax.open.read, self.syntax.head.read], marker::after_space(input.rest)?)?;
        self.lose(MALFORMED, self.syntax.open.read);
        Ok(0)
    }

    /// Deals with what starts like a header, and has no body. Inside a message, it is text.
    #[cold]
    fn broken_header(&mut self, channels: Channels, reaches_end: bool, input: Input<'_, '_>) -> Option<usize> {
        let rest = input.rest;
        let turn = &self.progress.turn;
        let is_in_prose = match self.place {
            Place::Text => !self.outside.text.starts_line(&turn.text),
            _ => !turn.reasoning.is_empty(),
        };
        if self.outside.is_in_message || is_in_prose {
            return None;
        }
        let is_to_tool = |header| matches!(Message::of(header, channels), Message::ToTool(_));
        if !reaches_end {
            let near = &rest[..rest.floor_char_boundary(marker::LONGEST)];
            let end = ENDS.iter().filter_map(|end| near.find(end)).chain(near.find('`')).min()?;
            if !rest[end..].starts_with('<') || !is_to_tool(&rest[..end]) {
                return None;
            }
            self.end_reasoning();
            self.begin(self.syntax, Marker::default());
            self.give_up(MALFORMED, "its header has no <|message|>");
            return Some(end);
        }
        if is_to_tool(rest) {
            self.end_reasoning();
            return Some(self.begin_cut(self.syntax, rest));
        }
        // Of a header that was cut, nothing is text. One that runs on into a sentence has lost its last marker.
        let words = rest.split_ascii_whitespace().count();
        (words <= 2 && !self.is_finished(rest)).then_some(rest.len())
    }

    pub(super) fn end_message(&mut self) {
        self.outside.is_in_message = false;
        self.outside.is_to_tool = false;
        let end = self.progress.turn.text.len();
        if let Some(start) = self.outside.commentary_start.take().filter(|&start| start < end) {
            self.progress.turn.commentary.push(start..end);
        }
    }

    /// Starts the body of a message that need not be JSON.
    pub(super) fn begin_free_text(&mut self, input: Input<'_, '_>) {
        self.place = Place::FreeText;
        if (input.tools)(&self.parts().name).is_some_and(|plan| Declared::root(plan).is_free_text()) {
            self.write(&format!("{{\"{FREE_TEXT_KEY}\":\""));
            self.place = Place::FreeString;
        }
    }

    /// Only the end of its message shows that free text is whole.
    pub(super) fn free_text(&mut self, input: Input<'_, '_>) -> Step {
        if self.is_at_end_of_message(input.rest)? {
            self.end_free_text();
            return Ok(0);
        }
        let piece = &input.rest[..self.format.until_mark(input.rest)];
        match self.place {
            Place::FreeString => self.write_escaped(piece),
            _ => self.write(piece),
        }
        Ok(piece.len())
    }

    pub(super) fn end_free_text(&mut self) {
        if matches!(self.place, Place::FreeString) {
            self.write("\"}");
        }
        self.set_state(State::Complete);
        self.place = Place::Text;
    }
}
