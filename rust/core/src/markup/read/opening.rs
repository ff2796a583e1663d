//! Telling the start of a call from text.

use super::{Input, MALFORMED, Reader, json};
use crate::json::Nesting;
use crate::markup::marker::{self, Look, Marker, Wait};
use crate::markup::syntax::{Body, Syntax};
use crate::markup::{Slip, signs};

impl Reader {
    /// Takes the start of a call, or the header of a message, if one starts here.
    #[inline]
    pub(super) fn opening(&mut self, input: Input<'_, '_>) -> Look<usize> {
        let is_at_start = self.progress.turn.text.is_empty();
        if let Some(channels) = self.format.family.channels {
            let header = self.header(channels, is_at_start, input)?;
            if header.is_some() || !self.outside.is_to_tool {
                return Ok(header);
            }
        }
        if let Some(len) = self.marked(input)? {
            return Ok(Some(len));
        }
        for syntax in self.format.syntaxes.iter().filter(|syntax| syntax.slip.is_none()) {
            let taken = match &syntax.body {
                _ if !syntax.marked_head().is_empty() => self.unwrapped(syntax, input.rest)?,
                Body::Envelope(_) | Body::Python if is_at_start => self.unmarked(syntax, input)?,
                _ if self.may_repair && self.outside.text.starts_line(&self.progress.turn.text) => {
                    self.bare(syntax, input)?
                }
                _ => None,
            };
            if taken.is_some() {
                return Ok(taken);
            }
        }
        Ok(None)
    }

    /// A call with its opening marker.
    #[inline]
    fn marked(&mut self, input: Input<'_, '_>) -> Look<usize> {
        let rest = input.rest;
        let mut unread = None;
        for syntax in self.format.syntaxes.iter().filter(|syntax| syntax.is_marked) {
            let Some(open) = marker::at(syntax.open.read, rest)? else { continue };
            let after = &rest[open.len..];
            let head = marker::after_space(after).and_then(|inside| {
                let head = marker::at(syntax.head.read, inside)?;
                Ok(head.map(|head| (rest.len() - inside.len() + head.len, head)))
            });
            match head {
                Ok(Some((_, head))) if syntax.may_be_mention(after) && (input.tools)(head.label).is_none() => {}
                Ok(Some((len, head))) => {
                    self.begin(syntax, Marker { has_other_bars: open.has_other_bars || head.has_other_bars, ..head });
                    return Ok(Some(len));
                }
                Err(Wait) if !input.is_last => return Err(Wait),
                Err(Wait) if self.outside.code.is_open() => return Ok(None),
                Err(Wait) if !self.is_finished(rest) => return Ok(Some(self.begin_cut(syntax, rest))),
                _ if syntax.slip.is_none() => unread = Some((syntax, open.len)),
                _ => {}
            }
        }
        let Some((syntax, open_len)) = unread else { return Ok(None) };
        match self.unreadable(syntax, open_len, rest) {
            Err(Wait) if input.is_last && !self.outside.code.is_open() => Ok(Some(self.begin_cut(syntax, rest))),
            taken => taken,
        }
    }

    /// An opening marker that no call follows is a broken call, unless a sentence only mentions it.
    #[cold]
    fn unreadable(&mut self, syntax: &'static Syntax, open_len: usize, rest: &str) -> Look<usize> {
        let after = &rest[open_len..];
        let inside = marker::after_space(after)?;
        if let Some(close) = marker::any(&[syntax.close.read], inside)?
            && !self.outside.code.is_open()
        {
            self.outside.text.mark();
            return Ok(Some(rest.len() - inside.len() + close.len));
        }
        let goes_on_like_a_call = inside.starts_with(['<', '{', '[', ']'])
            || after.starts_with(|c: char| c.is_alphanumeric() || c.is_control());
        if !goes_on_like_a_call || self.outside.code.is_open() {
            return Ok(None);
        }
        self.begin(syntax, Marker::default());
        self.lose(MALFORMED, syntax.head.read);
        // No bracket of the body has been opened.
        if !matches!(syntax.body, Body::Json) {
            self.call.brackets = None;
        }
        Ok(Some(open_len))
    }

    /// A call whose own marker is there, without the one that goes around it.
    fn unwrapped(&mut self, syntax: &'static Syntax, rest: &str) -> Look<usize> {
        let Some(head) = marker::at(syntax.head.read, rest)? else { return Ok(None) };
        if !head.closes_itself && !marker::after_space(&rest[head.len..])?.starts_with(['<', '{', ']']) {
            return Ok(None);
        }
        self.begin_unwrapped(syntax, head);
        Ok(Some(head.len))
    }

    /// A call at the start of the text, which only its shape and the names of the tools tell from an answer.
    fn unmarked(&mut self, syntax: &'static Syntax, input: Input<'_, '_>) -> Look<usize> {
        let is_slip = self.may_repair && self.format.syntaxes.iter().all(|syntax| syntax.is_marked);
        if syntax.is_marked && !is_slip {
            return Ok(None);
        }
        let bracket = if syntax.is_list { "[" } else { "" };
        let Some(after) = input.rest.strip_prefix(bracket) else { return Ok(None) };
        let inside = marker::after_space(after)?;
        let Some(head) = marker::at(syntax.head.read, inside)? else { return Ok(None) };
        let body = &inside[head.len..];
        let is_call = match &syntax.body {
            Body::Envelope(envelope) => json::is_call(envelope, Input { rest: inside, ..input })?,
            _ if (input.tools)(head.label).is_some() => true,
            _ => {
                signs::is_dotted_name(head.label)
                    && (marker::after_space(body)?.starts_with(')') || signs::starts_keyword(body)?)
            }
        };
        if !is_call {
            return Ok(None);
        }
        self.begin(syntax, head);
        if syntax.is_marked {
            self.call.is_wrapped = syntax.is_list;
            self.slip(Slip::Wrapper);
        }
        Ok(Some(input.rest.len() - body.len()))
    }

    /// A call that starts a line and has lost its opening marker. It must name a tool, and have some other marker.
    #[cold]
    fn bare(&mut self, syntax: &'static Syntax, input: Input<'_, '_>) -> Look<usize> {
        let rest = input.rest;
        // This spares a stream the wait for the end of each line.
        if syntax.head.read.starts_with("$name")
            && marker::at("$word", rest)?.is_none_or(|word| (input.tools)(word.label).is_none())
        {
            return Ok(None);
        }
        let Some(head) = marker::any(&[syntax.head.read], rest)? else { return Ok(None) };
        let is_call = match &syntax.body {
            Body::Python => false,
            Body::Envelope(envelope) => {
                let key = marker::at(r#"{ "$key" :"#, rest)?;
                !syntax.is_list
                    && key.is_some_and(|key| envelope.keys[..2].contains(&key.label))
                    && self.is_closed_by_tag(syntax, input)?
                    && json::is_call(envelope, input)?
            }
            Body::Tags(tags) => {
                let body = marker::after_space(&rest[head.len..])?;
                marker::any(&[tags.open.read, syntax.tail.read], body)?.is_some()
            }
            Body::Json | Body::Delimited(_) => (input.tools)(head.label).is_some(),
        };
        if is_call {
            self.begin_unwrapped(syntax, head);
        }
        Ok(is_call.then_some(head.len))
    }

    /// Whether a closing tag of the syntax follows the JSON object that the input starts with.
    fn is_closed_by_tag(&mut self, syntax: &Syntax, input: Input<'_, '_>) -> Result<bool, Wait> {
        let start = self.offset_of(input.rest);
        let (object_start, scanned) = self.outside.object;
        if start != object_start {
            // It is inside an object that was no call.
            if start < scanned {
                return Ok(false);
            }
            self.outside.object = (start, start);
            self.call.nesting = Nesting::default();
        }
        let unscanned = &input.rest[self.outside.object.1 - start..];
        let len = self.call.nesting.advance_until(unscanned.as_bytes(), None);
        self.outside.object.1 += len;
        let after = marker::after_space(&unscanned[len..])?;
        Ok(marker::any(&syntax.closing_tags(), after)?.is_some())
    }

    fn begin_unwrapped(&mut self, syntax: &'static Syntax, head: Marker<'_>) {
        self.begin_call(syntax, head, false);
        self.slip(Slip::Wrapper);
    }
}
