//! The text around calls.

use super::code::{Code, FENCE};
use super::prose::Prose;
use super::reasoning::HeldCalls;
use super::{AMBIGUOUS, HOLDS_MARKER, Input, Place, QUOTED, Reader, Step, refusal, space};
use crate::json::is_space;
use crate::markup::marker::{self, Look, Wait};
use crate::markup::signs;
use crate::turn::Ending;

#[derive(Debug, Default)]
pub(super) struct Outside {
    pub text: Prose,
    pub reasoning: Prose,
    pub code: Code,
    pub lone_fence: LoneFence,
    /// Stop tokens and the space after them. They close the turn, unless text follows.
    pub stop: String,
    /// True once the model has written on past the end of its turn.
    pub is_past_stop: bool,
    /// True from the end of a call that has no closing marker until whatever comes next.
    pub is_after_open_end: bool,
    /// True from the header of a message to its end.
    pub is_in_message: bool,
    /// True in a message that may hold calls in markup.
    pub is_to_tool: bool,
    /// Where in the text the message starts, if it is commentary.
    pub commentary_start: Option<usize>,
    /// The closing tags that are owed to a mere mention of their opening ones, each with the number of calls by then.
    pub mentions: Vec<(&'static str, usize)>,
    pub held_calls: HeldCalls,
    /// The offset of the latest JSON object that may be a call without its opening marker, and how far it was scanned.
    pub object: (usize, usize),
    /// How many calls have been refused for a marker that came after them.
    doubted: usize,
}

/// A fence that starts the answer with a call. `repair` reads it, if it turns out to be all that the answer holds.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum LoneFence {
    #[default]
    None,
    Open,
    Closed,
}

impl LoneFence {
    pub fn is_closed(self) -> bool {
        self == Self::Closed
    }
}

impl Reader {
    pub(super) fn text(&mut self, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        let gap = space(rest);
        if gap > 0 {
            self.say(&rest[..gap]);
            return Ok(gap);
        }
        let text = &self.progress.turn.text;
        let is_at_start = text.is_empty();
        if is_at_start || self.format.is_at_mark(rest) || (self.may_repair && self.outside.text.starts_line(text)) {
            let opening = self.opening(input);
            if let Some(len) = input.settle(opening)? {
                return Ok(len);
            }
            let other = self.other_marker(input);
            if let Some(len) = input.settle(other)? {
                return Ok(len);
            }
        }
        // Llama puts a semicolon between calls.
        if self.outside.is_after_open_end && is_at_start && rest.starts_with(';') {
            return Ok(1);
        }
        let mut plain = &rest[..self.format.until_mark(rest)];
        if self.may_repair {
            // A call without its opening marker may start the next line.
            plain = plain.split_inclusive('\n').next().unwrap_or(plain);
        }
        self.say(plain);
        Ok(plain.len())
    }

    /// Takes markup that is not the start of a call.
    fn other_marker(&mut self, input: Input<'_, '_>) -> Look<usize> {
        let rest = input.rest;
        if !self.format.is_at_mark(rest) {
            return self.lone_fence(input);
        }
        if let Some(len) = self.stop_token(rest)? {
            return Ok(Some(len));
        }
        let mut taken = self.framing(input)?;
        if taken.is_none() {
            taken = self.reasoning_tag(rest)?;
        }
        if taken.is_none() {
            taken = self.leftover(rest)?;
        }
        if taken.is_some() {
            self.outside.text.mark();
        }
        Ok(taken)
    }

    /// Takes a marker that frames the text, unless it stands between backticks.
    fn framing(&mut self, input: Input<'_, '_>) -> Look<usize> {
        let Some(framing) = marker::any(self.format.family.framing, input.rest)? else { return Ok(None) };
        if self.outside.code.has_just_opened() && input.settle(marker::at("`", &input.rest[framing.len..]))?.is_some() {
            return Ok(None);
        }
        self.outside.is_after_open_end = false;
        self.end_message();
        Ok(Some(framing.len))
    }

    /// Takes a closing marker that no call is open for.
    fn leftover(&mut self, rest: &str) -> Look<usize> {
        if self.progress.turn.calls.is_empty() {
            return Ok(None);
        }
        let is_quoted = self.outside.code.is_open();
        let syntax = self.syntax;
        if let Some(closer) = marker::any(&[syntax.tail.read, syntax.close.read, syntax.closing_tags()[1]], rest)?
            && closer.len > 1
        {
            self.outside.is_after_open_end = false;
            return Ok(Some(closer.len).filter(|_| !is_quoted));
        }
        for syntax in self.format.syntaxes {
            if let Some(close) = marker::any(&[syntax.close.read], rest)?.filter(|close| close.len > 1) {
                return Ok(Some(close.len).filter(|_| !is_quoted));
            }
        }
        // A string that holds its own end marker, and what looks like the end of the call, leaves one over.
        for end in self.format.syntaxes.iter().filter_map(|syntax| syntax.string_end()) {
            if let Some(end) = marker::at(end, rest)? {
                self.doubt_calls(HOLDS_MARKER);
                return Ok(Some(end.len).filter(|_| !is_quoted));
            }
        }
        Ok(None)
    }

    /// Takes the start of a fence with the call after it, or the end of that fence.
    fn lone_fence(&mut self, input: Input<'_, '_>) -> Look<usize> {
        let rest = input.rest;
        if !self.may_repair || !self.progress.turn.text.is_empty() || !rest.starts_with(['`', '~']) {
            return Ok(None);
        }
        let marks = marker::window(rest).iter().take_while(|&&byte| byte == rest.as_bytes()[0]).count();
        if marks == rest.len() && marks < marker::LONGEST && !input.is_last {
            return Err(Wait);
        }
        match self.outside.lone_fence {
            _ if marks < FENCE => Ok(None),
            LoneFence::Open => {
                self.outside.lone_fence = LoneFence::Closed;
                self.outside.text.mark();
                Ok(Some(marks))
            }
            LoneFence::None if self.progress.turn.calls.is_empty() => self.open_lone_fence(marks, input),
            _ => Ok(None),
        }
    }

    fn open_lone_fence(&mut self, marks: usize, input: Input<'_, '_>) -> Look<usize> {
        let language = marker::at("$word", &input.rest[marks..])?.map_or(0, |word| word.len);
        let inside = marker::after_space(&input.rest[marks + language..])?;
        let len = input.rest.len() - inside.len();
        let Some(call_len) = self.opening(input.after(len))? else { return Ok(None) };
        if !self.progress.turn.calls.is_empty() {
            self.call.span_start = Some(self.position + len);
            self.outside.lone_fence = LoneFence::Open;
        }
        Ok(Some(len + call_len))
    }

    pub(super) fn stop_token(&mut self, rest: &str) -> Look<usize> {
        let Some(stop) = marker::any(self.format.family.stops, rest)? else { return Ok(None) };
        self.outside.stop.push_str(&rest[..stop.len]);
        self.outside.is_in_message = false;
        Ok(Some(stop.len))
    }

    /// Adds to the text or the reasoning.
    pub(super) fn say(&mut self, piece: &str) {
        let Some(&first) = piece.as_bytes().first() else { return };
        if !is_space(first) {
            self.resume_after_stop();
            if std::mem::take(&mut self.outside.is_after_open_end) {
                let stands_alone = !self.syntax.is_marked || !self.call.is_wrapped;
                if stands_alone || b",:{}]\"".contains(&first) {
                    self.refuse(AMBIGUOUS, "the text after it may be part of it, or show it as an example");
                }
            }
        } else if !self.outside.stop.is_empty() {
            return self.outside.stop.push_str(piece);
        }
        self.push_prose(piece);
    }

    fn push_prose(&mut self, piece: &str) {
        let Outside { text, reasoning, code, .. } = &mut self.outside;
        let turn = &mut self.progress.turn;
        if matches!(self.place, Place::Reasoning(_)) {
            return reasoning.push(piece, &mut turn.reasoning);
        }
        code.scan(piece, || text.starts_line(&turn.text));
        text.push(piece, &mut turn.text);
        if self.outside.lone_fence != LoneFence::None && !turn.text.is_empty() {
            self.doubt_calls(QUOTED);
            self.outside.lone_fence = LoneFence::Closed;
        }
    }

    /// A stop token that more follows is either a spelling in the text or an end that the model ran past. So it stays
    /// in the text, and no later call runs.
    #[inline]
    pub(super) fn resume_after_stop(&mut self) {
        if !self.outside.stop.is_empty() {
            let stop = std::mem::take(&mut self.outside.stop);
            self.push_prose(&stop);
            // In reasoning that goes on, it can only have been a spelling.
            self.outside.is_past_stop |= !matches!(self.place, Place::Reasoning(_));
            self.outside.is_after_open_end = false;
        }
    }

    /// Refuses every call so far.
    #[cold]
    pub(super) fn doubt_calls(&mut self, reason: &str) {
        let count = self.progress.turn.calls.len();
        for position in std::mem::replace(&mut self.outside.doubted, count)..count {
            self.progress.call(position).parts.flaw.get_or_insert_with(|| refusal(AMBIGUOUS, reason));
        }
    }

    #[inline]
    pub(super) fn conclude_prose(&mut self) {
        self.outside.text.finish(&mut self.progress.turn.text);
        self.end_message();
        match self.outside.lone_fence {
            LoneFence::None => {}
            LoneFence::Open if !self.is_finished("") => self.doubt_calls(QUOTED),
            _ if self.progress.turn.text.is_empty() => self.note("read a call in a fence"),
            _ => {}
        }
        // In reasoning that never ends, the model may have meant a call, or only thought of it.
        let turn = &self.progress.turn;
        let is_in_reasoning = matches!(self.place, Place::Reasoning(_));
        if is_in_reasoning && turn.calls.is_empty() && !self.is_cut() && signs::holds_call(self.format, &turn.reasoning)
        {
            self.progress.end(Ending::MALFORMED);
        }
    }
}
