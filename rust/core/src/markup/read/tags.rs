//! Arguments as raw values between tags: where each value begins and ends.

use super::recovery::StringEnd;
use super::{AMBIGUOUS, HOLDS_MARKER, Input, MALFORMED, Reader, Step, space};
use crate::markup::Slip;
use crate::markup::marker::{self, Look, Marker, Wait};
use crate::markup::syntax::Tags;
use crate::markup::typing::Declared;

#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    Between,
    /// Before the line break that may frame a value.
    LineBreak,
    /// After a tag that does not say whether text or further tags follow.
    Content,
    Value,
}

/// What a byte that may start a marker turns out to be, inside a raw value.
enum Found {
    Text,
    /// The end of the value, and how many bytes that takes.
    End(usize),
    /// The end of the call or of the turn.
    Boundary,
}

impl Reader {
    #[inline]
    pub(super) fn tags(&mut self, tags: &'static Tags, place: Place, input: Input<'_, '_>) -> Step {
        match place {
            Place::Between => self.between_tags(tags, input),
            Place::LineBreak => self.line_break(tags, input.rest),
            Place::Content => self.element_content(tags, input),
            Place::Value => self.raw_value(tags, input),
        }
    }

    #[inline]
    fn between_tags(&mut self, tags: &'static Tags, input: Input<'_, '_>) -> Step {
        let gap = space(input.rest);
        self.call.is_spaced |= gap > 0;
        let input = input.after(gap);
        let taken = match self.call.open_elements.last() {
            _ if input.rest.is_empty() => Ok(0),
            None => self.next_argument(tags, input),
            Some(_) => self.next_element(tags, input),
        };
        match taken {
            Err(Wait) if gap > 0 => Ok(gap),
            taken => Ok(gap + taken?),
        }
    }

    /// Takes the tag that opens an argument, or the tail of the call.
    #[inline]
    fn next_argument(&mut self, tags: &'static Tags, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        if let Some(open) = opening_tag(tags, rest)? {
            self.begin_value(tags, open, input);
            return Ok(open.len);
        }
        if let Some(tail) = marker::at(self.syntax.tail.read, rest)? {
            self.write("}");
            self.check_bars(tail);
            self.end_call();
            return Ok(tail.len);
        }
        let has_wrapper = !self.syntax.close.read.is_empty();
        if (has_wrapper || self.may_lack_only_tail()) && self.is_after_tail(rest)? {
            self.write("}");
            self.slip(Slip::ClosingTag);
            self.end_call();
            return Ok(0);
        }
        let expected = format!("{} or {}", tags.open.read, self.syntax.tail.read);
        self.unexpected_tag(&expected, rest)
    }

    /// Whether a call that ends here has arguments, and lacks just one closing tag.
    pub(super) fn may_lack_only_tail(&self) -> bool {
        self.syntax.close.read.is_empty() && self.has_value()
    }

    fn has_value(&self) -> bool {
        self.progress.turn.calls.last().is_some_and(|call| call.parts.arguments != "{")
    }

    /// Gives up on a call. After a value, what stands here may be the rest of that value.
    #[cold]
    pub(super) fn unexpected_tag(&mut self, expected: &str, rest: &str) -> Step {
        let is_at_end = self.is_at_boundary(rest)? || self.is_at_opening(rest)? || self.is_after_tail(rest)?;
        self.lose(if self.has_value() && !is_at_end { AMBIGUOUS } else { MALFORMED }, expected);
        Ok(0)
    }

    fn line_break(&mut self, tags: &'static Tags, rest: &str) -> Step {
        let line_break = match rest.as_bytes() {
            [b'\n', ..] => "\n",
            [b'\r', b'\n', ..] => "\r\n",
            [b'\r'] => return Err(Wait),
            _ => "",
        };
        let value = &mut self.call.value;
        value.has_opening_break = !line_break.is_empty();
        // In a call that is written on one line, a value's last line break is its own.
        value.closing_break = if line_break.is_empty() && self.call.is_spaced { "\n" } else { line_break };
        self.place = super::Place::Tags(tags, Place::Value);
        Ok(line_break.len())
    }

    #[inline]
    fn raw_value(&mut self, tags: &'static Tags, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        let mark = self.format.find_mark(rest.as_bytes()).unwrap_or(rest.len());
        let before = &rest[..mark];
        let closing_break = self.call.value.closing_break;
        let may_be_cut_break = mark == rest.len() && closing_break.len() == 2;
        let content = match before.strip_suffix(closing_break) {
            Some(content) => content,
            None if may_be_cut_break => before.strip_suffix('\r').unwrap_or(before),
            None => before,
        };
        match self.marker_in_value(tags, input.after(mark)) {
            Ok(Found::Text) => Ok(self.push_raw(&rest[..=mark])),
            Ok(Found::End(len)) => {
                if tags.has_own_lines {
                    self.check_framing(content.len() < before.len());
                }
                self.end_value(tags, content, input);
                Ok(mark + len)
            }
            Ok(Found::Boundary) => Ok(mark + self.leave_unclosed_string()?),
            Err(Wait) if content.is_empty() => Err(Wait),
            Err(Wait) => Ok(self.push_raw(content)),
        }
    }

    /// A line break that stands on one side of a string may or may not be part of it.
    #[inline]
    fn check_framing(&mut self, has_closing_break: bool) {
        let value = &self.call.value;
        let is_unclear = match (value.has_opening_break, has_closing_break) {
            (false, true) => true,
            (true, false) => !self.call.is_spaced,
            _ => false,
        };
        if is_unclear && value.may_be_string() {
            self.slip(Slip::HalfFramed);
        }
    }

    #[inline]
    fn marker_in_value(&mut self, tags: &'static Tags, input: Input<'_, '_>) -> Result<Found, Wait> {
        let rest = input.rest;
        if let Some(close) = self.own_marker(tags.close.read, rest)? {
            if self.is_closed_by(tags, close) {
                return Ok(Found::End(close.len));
            }
            return self.value_without_end(input);
        }
        if let Some(open) = self.own_marker(tags.open.read, rest)? {
            // If this value has lost its closing tag, the next one's would end it.
            let plan = (input.tools)(&self.parts().name);
            if tags.nests() || plan.is_some_and(|plan| Declared::root(plan).member(open.label).is_field) {
                self.refuse(AMBIGUOUS, HOLDS_MARKER);
            }
        } else if self.is_unclosed(StringEnd::Tag(tags), input)? {
            return self.value_without_end(input);
        }
        Ok(Found::Text)
    }

    /// The marker that the text starts with, unless it has other bars than the call's own markers.
    #[inline]
    pub(super) fn own_marker<'t>(&self, pattern: &str, text: &'t str) -> Look<Marker<'t>> {
        Ok(marker::at(pattern, text)?.filter(|marker| self.call.has_other_bars || !marker.has_other_bars))
    }

    /// Deals with markup that stands where the open value should have ended.
    #[cold]
    fn value_without_end(&mut self, input: Input<'_, '_>) -> Result<Found, Wait> {
        let is_argument = self.call.open_elements.len() <= 1;
        let ends_call = match self.ends_call(input) {
            Err(Wait) if input.is_last => false,
            ends_call => ends_call?,
        };
        if is_argument && ends_call {
            self.slip(Slip::ClosingTag);
            return Ok(Found::End(0));
        }
        Ok(Found::Boundary)
    }

    /// Whether all that closes the call comes next, and then another call or the end of the turn.
    fn ends_call(&self, input: Input<'_, '_>) -> Result<bool, Wait> {
        let syntax = self.syntax;
        let Some(tail) = marker::at(syntax.tail.read, input.rest)? else { return Ok(false) };
        let mut rest = &input.rest[tail.len..];
        let has_wrapper = !syntax.close.read.is_empty();
        if has_wrapper {
            rest = marker::after_space(rest)?;
            let Some(close) = marker::at(syntax.close.read, rest)? else {
                return marker::is_at(syntax.marked_head(), rest);
            };
            rest = &rest[close.len..];
        }
        match marker::after_space(rest) {
            Ok(next) => Ok(self.is_at_end_of_message(next)? || self.is_at_opening(next)?),
            // A string that was cut may well end in one closing tag.
            Err(Wait) if input.is_last => Ok(self.is_finished("") || (has_wrapper && !self.is_cut())),
            Err(Wait) => Err(Wait),
        }
    }
}

/// The tag that opens a value with a key.
#[inline]
pub(super) fn opening_tag<'t>(tags: &Tags, text: &'t str) -> Look<Marker<'t>> {
    // Where a tag is named after its key, the pattern fits closing tags and heads too.
    let is_other_tag = |tag: &Marker<'_>| tags.is_keyed() && (tag.label.starts_with('/') || tag.label.contains('"'));
    Ok(marker::at(tags.open.read, text)?.filter(|tag| !is_other_tag(tag)))
}
