//! Broken calls. Each ends where the format next shows an end, so that it swallows neither prose nor another call.

use super::{AMBIGUOUS, HOLDS_MARKER, Input, MALFORMED, Place, Reader, Step};
use crate::markup::marker::{self, Look, Wait};
use crate::markup::syntax::{Body, Slots, Tags};

/// How the string ends that the reader is in.
#[derive(Clone, Copy)]
pub(super) enum StringEnd {
    /// With this quote, unless a backslash comes before it.
    Quote(&'static str),
    Delimiter(&'static str),
    Tag(&'static Tags),
}

/// What is known about the text ahead of a closing marker in a string. Offsets are bytes from the start of the turn.
#[derive(Debug, Default)]
pub(super) struct Lookahead {
    /// How far the search for the end of the string has come.
    scanned: usize,
    /// Up to here, `is_unclosed` holds for every marker. So no text is searched twice.
    settled: usize,
    is_unclosed: bool,
    /// The position of the first call, and the offset, between which calls may only be part of an unclosed string.
    pub doubt: Option<(usize, usize)>,
}

/// Follows the brackets and strings of a broken call.
#[derive(Debug)]
pub(super) struct Brackets {
    depth: usize,
    has_single_quotes: bool,
    quote: Option<u8>,
    is_escaped: bool,
}

impl Brackets {
    fn new(depth: usize, has_single_quotes: bool) -> Self {
        Self { depth, has_single_quotes, quote: None, is_escaped: false }
    }

    /// Takes more text. Gives the position after the bracket that closes the outermost one, if it is there.
    fn advance(&mut self, piece: &str) -> Option<usize> {
        for (position, byte) in piece.bytes().enumerate() {
            match (self.quote, byte) {
                _ if self.is_escaped => self.is_escaped = false,
                (Some(_), b'\\') => self.is_escaped = true,
                (Some(quote), _) if byte == quote => self.quote = None,
                (Some(_), _) => {}
                (None, b'"') => self.quote = Some(byte),
                (None, b'\'') if self.has_single_quotes => self.quote = Some(byte),
                (None, b'{' | b'[' | b'(') => self.depth += 1,
                (None, b'}' | b')') if self.depth == 1 => return Some(position + 1),
                (None, b'}' | b']' | b')') => self.depth = self.depth.saturating_sub(1),
                (None, _) => {}
            }
        }
        None
    }
}

impl Reader {
    /// Gives up on the latest call, because something else stands where `expected` should.
    #[cold]
    pub(super) fn lose(&mut self, code: &'static str, expected: &str) {
        let expected = Slots { suffix: self.syntax.suffix, ..Slots::LEGEND }.fill(expected);
        let reason = match code {
            AMBIGUOUS => format!("{HOLDS_MARKER}; expected {expected}"),
            _ => format!("expected {expected}"),
        };
        self.refuse(code, &reason);
        let brackets = match (self.place, &self.syntax.body) {
            _ if !self.syntax.tail.read.is_empty() => None,
            (Place::BeforeJson, _) => Some(Brackets::new(0, false)),
            (Place::Envelope(..), _) => Some(Brackets::new(1, false)),
            (Place::Literal(_), Body::Python) => Some(Brackets::new(self.call.open_literals.len(), true)),
            _ => None,
        };
        self.skip_to_end(brackets);
    }

    /// Gives up on the latest call at a place where only a marker can show its end.
    #[cold]
    pub(super) fn give_up(&mut self, code: &'static str, reason: &str) {
        self.refuse(code, reason);
        self.skip_to_end(None);
    }

    pub(super) fn skip_to_end(&mut self, brackets: Option<Brackets>) {
        self.call.held.clear();
        self.call.brackets = brackets;
        self.place = Place::Lost;
    }

    /// Passes over a broken call.
    pub(super) fn lost(&mut self, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        if self.format.is_at_mark(rest) {
            let end = self.end_of_lost(rest);
            if let Some(len) = input.settle(end)? {
                return Ok(len);
            }
        }
        let skipped = &rest[..self.format.until_mark(rest)];
        if let Some(len) = self.call.brackets.as_mut().and_then(|brackets| brackets.advance(skipped)) {
            self.keep_skipped_in_call();
            self.end_call();
            self.outside.is_after_open_end = false;
            return Ok(len);
        }
        self.call.held.push_str(skipped);
        Ok(skipped.len())
    }

    /// Takes the marker that closes a broken call, or leaves the call at one that starts something else.
    fn end_of_lost(&mut self, rest: &str) -> Look<usize> {
        let [tail, close] = self.syntax.closing_tags();
        if let Some(close) = marker::any(&[close], rest)? {
            self.keep_skipped_in_call();
            self.place = Place::Text;
            return Ok(Some(close.len));
        }
        if let Some(tail) = marker::any(&[tail], rest)? {
            self.keep_skipped_in_call();
            self.end_call();
            return Ok(Some(tail.len));
        }
        if self.call.is_wrapped && marker::is_at(self.syntax.marked_head(), rest)? {
            self.say_skipped();
            self.place = Place::Between;
            return Ok(Some(0));
        }
        if self.is_at_opening(rest)? || self.is_at_end_of_message(rest)? {
            self.say_skipped();
            return Ok(Some(0));
        }
        Ok(None)
    }

    /// Whether the opening marker of any version comes next.
    pub(super) fn is_at_opening(&self, rest: &str) -> Result<bool, Wait> {
        for syntax in self.format.syntaxes.iter().filter(|syntax| syntax.is_marked) {
            if marker::is_at(syntax.open.read, rest)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn keep_skipped_in_call(&mut self) {
        if self.call.is_quoted {
            self.outside.text.push(&self.call.held, &mut self.progress.turn.text);
        }
    }

    /// Leaves a broken call that nothing has closed. What was skipped may be prose, so it goes to the text.
    pub(super) fn say_skipped(&mut self) {
        let skipped = std::mem::take(&mut self.call.held);
        self.place = Place::Text;
        self.say(&skipped);
    }

    /// Whether a marker comes next that ends a call, or the turn.
    pub(super) fn is_at_boundary(&self, rest: &str) -> Result<bool, Wait> {
        let closers = self.syntax.closing_tags();
        if closers != ["", ""] {
            return Ok(marker::any(&closers, rest)?.is_some() || self.is_at_stop(rest)?);
        }
        Ok(self.is_at_end_of_message(rest)? || self.is_at_opening(rest)?)
    }

    /// Whether the open string has lost its end, so that the marker which the input starts with is markup after all.
    ///
    /// A string may hold any marker, so only the text after it can tell. A stream waits for that, and takes nothing
    /// back.
    pub(super) fn is_unclosed(&mut self, end: StringEnd, input: Input<'_, '_>) -> Result<bool, Wait> {
        match self.is_at_boundary(input.rest) {
            Ok(true) => {}
            Err(Wait) if !input.is_last => return Err(Wait),
            _ => return Ok(false),
        }
        let start = self.offset_of(input.rest);
        if start < self.lookahead.settled {
            return Ok(self.lookahead.is_unclosed);
        }
        self.lookahead.scanned = self.lookahead.scanned.max(start);
        let is_tag = matches!(end, StringEnd::Tag(_));
        let (is_unclosed, is_sure) = match self.search_for_end(end, input) {
            Ok(is_closed) => (!is_closed, is_tag),
            Err(Wait) if input.is_last => {
                self.lookahead.scanned = self.bytes_seen;
                let is_finished = self.is_finished(input.rest);
                let looks_whole = !self.is_cut() && marker::ends(&self.syntax.closing_tags(), input.rest);
                (is_finished || looks_whole, is_tag && is_finished)
            }
            Err(Wait) => return Err(Wait),
        };
        self.lookahead.settled = self.lookahead.scanned;
        self.lookahead.is_unclosed = is_unclosed;
        if is_unclosed && !is_sure {
            self.lookahead.doubt = Some((self.progress.turn.calls.len(), self.lookahead.settled));
        }
        Ok(is_unclosed)
    }

    /// Goes on to what would end the string. Gives whether that is a proper end.
    fn search_for_end(&mut self, end: StringEnd, input: Input<'_, '_>) -> Result<bool, Wait> {
        let start = self.offset_of(input.rest);
        loop {
            let unscanned = &input.rest.as_bytes()[self.lookahead.scanned - start..];
            let found = match end {
                StringEnd::Quote(quote) => memchr::memchr2(quote.as_bytes()[0], b'\\', unscanned),
                StringEnd::Delimiter(_) | StringEnd::Tag(_) => self.format.find_mark(unscanned),
            };
            self.lookahead.scanned += found.unwrap_or(unscanned.len());
            found.ok_or(Wait)?;
            let here = &input.rest[self.lookahead.scanned - start..];
            match end {
                StringEnd::Quote(_) if here.starts_with('\\') => {
                    here.as_bytes().get(1).ok_or(Wait)?;
                    self.lookahead.scanned += 1;
                }
                StringEnd::Quote(quote) | StringEnd::Delimiter(quote) => {
                    if let Some(quote) = marker::at(quote, here)? {
                        return match marker::after_space(&here[quote.len..]) {
                            Ok(next) => Ok(next.starts_with([',', ':', '}', ']', ')'])),
                            Err(Wait) if input.is_last => Ok(true),
                            Err(Wait) => Err(Wait),
                        };
                    }
                }
                StringEnd::Tag(tags) => {
                    if self.own_marker(tags.close.read, here)?.is_some() {
                        return Ok(true);
                    }
                    if self.own_marker(tags.open.read, here)?.is_some() {
                        return Ok(false);
                    }
                }
            }
            self.lookahead.scanned += 1;
        }
    }

    /// Gives up on a call whose string has lost its end.
    #[cold]
    pub(super) fn leave_unclosed_string(&mut self) -> Step {
        self.give_up(MALFORMED, "a value in it is not closed");
        Ok(0)
    }

    /// Refuses a call that has ended before the unclosed string of an earlier one could have.
    #[cold]
    pub(super) fn check_for_string_around(&mut self, rest: &str) {
        let Some((first, until)) = self.lookahead.doubt else { return };
        let has_ended = matches!(self.place, Place::Between | Place::Tail | Place::Text);
        if self.offset_of(rest) > until {
            self.lookahead.doubt = None;
        } else if has_ended && self.progress.turn.calls.len() > first {
            self.refuse(AMBIGUOUS, "it may be part of a string that an earlier call left open");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Brackets;

    #[test]
    fn brackets_in_strings_do_not_count() {
        let mut brackets = Brackets::new(1, true);
        assert_eq!(brackets.advance(r#"1, [2], ")\"#), None);
        assert_eq!(brackets.advance(r#"")", ')'), g()"#), Some(9));
    }
}
