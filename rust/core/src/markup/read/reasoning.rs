//! Where reasoning begins and ends.

use super::{Input, Options, Place, Reader, Step, is_blank, space};
use crate::markup::SPACE;
use crate::markup::marker::{self, Look, Wait};
use crate::markup::syntax::Reasoning;
use crate::turn::{Ending, State};

/// What is known about the text after a call in reasoning. Offsets are bytes from the start of the turn.
#[derive(Debug, Default)]
pub(super) struct HeldCalls {
    /// How far the search for the end of the reasoning has come.
    scanned: usize,
    /// Calls before this need no search.
    settled: usize,
    /// Where the calls start that end the turn, in reasoning that never closes.
    last_calls: Option<usize>,
}

impl Reader {
    /// Takes a marker of reasoning that stands in the text.
    pub(super) fn reasoning_tag(&mut self, rest: &str) -> Look<usize> {
        let is_quoted = self.outside.code.is_open();
        for reasoning in self.format.reasoning() {
            if let Some(open) = marker::at(reasoning.open, rest)? {
                let may_be_text = reasoning.is_prompted || self.format.family.channels.is_some();
                if is_quoted || (may_be_text && !self.outside.text.starts_line(&self.progress.turn.text)) {
                    self.mention(reasoning);
                    return Ok(None);
                }
                self.start_reasoning(reasoning.close);
                return Ok(Some(open.len));
            }
            if let Some(close) = marker::at(reasoning.close, rest)? {
                let mention = self.end_mention(reasoning);
                if self.outside.code.has_just_opened() {
                    return Ok(None);
                }
                if mention != Some(self.progress.turn.calls.len()) {
                    self.doubt_calls(
                        "it seems to stand in reasoning; if the prompt opened that, pass in_reasoning=True",
                    );
                }
                return Ok((mention.is_none() && !is_quoted).then_some(close.len));
            }
        }
        Ok(None)
    }

    fn mention(&mut self, tags: &Reasoning) {
        if self.outside.mentions.iter().all(|&(close, _)| close != tags.close) {
            self.outside.mentions.push((tags.close, self.progress.turn.calls.len()));
        }
    }

    /// The number of calls before the mention that this closing tag belongs to, if there is one.
    fn end_mention(&mut self, tags: &Reasoning) -> Option<usize> {
        let position = self.outside.mentions.iter().position(|&(close, _)| close == tags.close)?;
        Some(self.outside.mentions.swap_remove(position).1)
    }

    pub(super) fn start_reasoning(&mut self, close: &'static str) {
        self.resume_after_stop();
        self.outside.reasoning.mark();
        self.outside.is_after_open_end = false;
        self.place = Place::Reasoning(Some(close));
    }

    pub(super) fn end_reasoning(&mut self) {
        self.outside.reasoning.mark();
        self.outside.text.mark();
        self.outside.mentions.clear();
        self.end_message();
        self.place = Place::Text;
    }

    /// Reads reasoning up to `close`, or up to any closing marker if the prompt opened it.
    pub(super) fn reasoning(&mut self, close: Option<&'static str>, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        let mut len = space(rest);
        if len == 0 {
            if self.format.is_at_mark(rest) || self.progress.turn.reasoning.is_empty() {
                let marker = self.marker_in_reasoning(close, input);
                if let Some(len) = input.settle(marker)? {
                    return Ok(len);
                }
            }
            len = self.format.until_mark(rest);
        }
        self.say(&rest[..len]);
        Ok(len)
    }

    fn marker_in_reasoning(&mut self, close: Option<&'static str>, input: Input<'_, '_>) -> Look<usize> {
        let rest = input.rest;
        let is_at_start = self.progress.turn.reasoning.is_empty();
        let is_from_prompt = close.is_none();
        for reasoning in self.format.reasoning().filter(|own| close.is_none_or(|close| close == own.close)) {
            if let Some(end) = marker::at(reasoning.close, rest)? {
                if is_from_prompt && self.end_mention(reasoning).is_some() {
                    return Ok(None);
                }
                self.end_reasoning();
                return Ok(Some(end.len));
            }
            if is_at_start && let Some(open) = marker::at(reasoning.open, rest)? {
                self.start_reasoning(reasoning.close);
                return Ok(Some(open.len));
            }
            if is_from_prompt && reasoning.is_prompted && marker::is_at(reasoning.open, rest)? {
                self.mention(reasoning);
                return Ok(None);
            }
        }
        if let Some(channels) = self.format.family.channels {
            if let Some(len) = self.header(channels, is_at_start && is_from_prompt, input)? {
                return Ok(Some(len));
            }
        } else if self.is_left_without_close(is_at_start, close, input)? {
            self.end_reasoning();
            return Ok(Some(0));
        }
        self.stop_token(rest)
    }

    /// Whether the answer, or the calls that end the turn, start here though the reasoning was not closed.
    fn is_left_without_close(
        &mut self,
        is_at_start: bool,
        close: Option<&'static str>,
        input: Input<'_, '_>,
    ) -> Result<bool, Wait> {
        if (is_at_start || self.may_repair) && marker::is_at(self.format.family.answer, input.rest)? {
            if !is_at_start {
                self.note("ended reasoning where the answer starts");
            }
            return Ok(true);
        }
        if !self.may_repair || !self.format.is_at_mark(input.rest) || !self.is_at_opening(input.rest)? {
            return Ok(false);
        }
        let start = self.offset_of(input.rest);
        if start >= self.outside.held_calls.settled {
            self.search_for_close(close, input)?;
        }
        let ends_turn = self.outside.held_calls.last_calls == Some(start);
        if ends_turn {
            self.note("read a call that ends the turn inside reasoning");
        }
        Ok(ends_turn)
    }

    /// Looks ahead for the end of the reasoning. If the turn ends first, it finds the calls that the turn ends with.
    fn search_for_close(&mut self, close: Option<&'static str>, input: Input<'_, '_>) -> Result<(), Wait> {
        let start = self.offset_of(input.rest);
        let closers: Vec<_> = match close {
            Some(close) => vec![close],
            None => self.format.reasoning().map(|reasoning| reasoning.close).collect(),
        };
        let held = &mut self.outside.held_calls;
        held.scanned = held.scanned.max(start);
        while let Some(offset) = self.format.find_mark(&input.rest.as_bytes()[held.scanned - start..]) {
            held.scanned += offset;
            if input.settle(marker::any(&closers, &input.rest[held.scanned - start..]))?.is_some() {
                held.settled = held.scanned;
                return Ok(());
            }
            held.scanned += 1;
        }
        held.scanned = self.bytes_seen;
        if !input.is_last {
            return Err(Wait);
        }
        held.settled = self.bytes_seen;
        if self.is_finished(input.rest) {
            self.outside.held_calls.last_calls = self.start_of_last_calls(input).map(|offset| start + offset);
        }
        Ok(())
    }

    /// Where the run of whole calls starts that the input ends with.
    fn start_of_last_calls(&self, input: Input<'_, '_>) -> Option<usize> {
        let mut reader = Reader::new(self.format, Options::default());
        reader.counts_bytes = true;
        reader.finish_reason = Some(Ending::COMPLETE);
        reader.finish(input.rest, input.tools).ok()?;
        let mut start = None;
        for call in reader.progress.turn.calls.iter().rev() {
            let span = call.span.clone()?;
            let is_adjacent = match start {
                Some(next) => is_blank(input.rest[span.end..next].trim_start_matches(',')),
                None => self.is_only_markers(&input.rest[span.end..]),
            };
            if !is_adjacent || call.state != State::Complete || call.parts.flaw.is_some() {
                break;
            }
            start = Some(span.start);
        }
        start
    }

    /// Whether `text` holds nothing but stop tokens, framing and white space.
    fn is_only_markers(&self, mut text: &str) -> bool {
        let markers = [self.format.family.stops, self.format.family.framing].concat();
        while let Ok(Some(marker)) = marker::any(&markers, text.trim_start_matches(SPACE)) {
            text = &text.trim_start_matches(SPACE)[marker.len..];
        }
        is_blank(text)
    }
}
