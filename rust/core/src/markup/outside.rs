//! The text and the reasoning around calls.

use super::formats::Reasoning;
use super::marker::{self, Look, Wait};
use super::prose::Prose;
use super::{AMBIGUOUS, HOLDS_MARKER, Input, Place, Reader, Step, refusal, signs, space};
use crate::json::is_space;
use crate::turn::Ending;

#[derive(Debug, Default)]
pub(super) struct Outside {
    pub text: Prose,
    pub reasoning: Prose,
    /// Stop tokens and the space after them. They close the turn, unless text follows.
    pub stop: String,
    /// True once the model has written on past the end of its turn.
    pub is_past_stop: bool,
    /// True from the end of a call that has no closing marker until whatever comes next.
    pub is_after_open_end: bool,
    /// The closing tags that are owed to a mere mention of their opening ones, each with the number of calls by then.
    mentions: Vec<(&'static str, usize)>,
    /// How many calls have been refused for a marker that came after them.
    doubted: usize,
}

/// The length of the text before the next byte that may start a marker, and at least one character.
#[inline]
fn plain(text: &str) -> usize {
    memchr::memchr2(b'<', b'[', &text.as_bytes()[1..]).map_or(text.len(), |offset| offset + 1)
}

/// At the end of the text, what only began like a marker is none.
#[inline]
fn settled<T>(look: Look<T>, input: Input<'_, '_>) -> Look<T> {
    if input.is_last { look.or(Ok(None)) } else { look }
}

impl Reader {
    pub(super) fn text(&mut self, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        if let Some(len) = space(rest) {
            self.say(&rest[..len]);
            return Ok(len);
        }
        let is_at_start = self.progress.turn.text.is_empty();
        if !is_at_start && !rest.starts_with(['<', '[']) {
            return Ok(self.say(&rest[..plain(rest)]));
        }
        if let Some(len) = settled(self.opening(is_at_start, input), input)? {
            return Ok(len);
        }
        if let Some(len) = settled(self.stop_token(rest), input)? {
            return Ok(len);
        }
        if let Some(len) = settled(self.text_marker(rest), input)? {
            self.outside.text.mark();
            return Ok(len);
        }
        // Llama puts a semicolon between calls.
        let is_separator = self.outside.is_after_open_end && is_at_start && rest.starts_with(';');
        Ok(if is_separator { 1 } else { self.say(&rest[..plain(rest)]) })
    }

    /// Takes a marker that starts no call.
    fn text_marker(&mut self, rest: &str) -> Look<usize> {
        if let Some(framing) = marker::any(self.format.framing, rest)? {
            self.outside.is_after_open_end = false;
            return Ok(Some(framing.len));
        }
        let is_quoted = self.outside.text.ends_with('`', &self.progress.turn.text);
        for reasoning in self.format.reasoning().filter(|_| !is_quoted) {
            if let Some(open) = marker::at(reasoning.open, rest)? {
                let may_be_text = reasoning.is_prompted || self.format.has_channels;
                if may_be_text && !self.outside.text.starts_line(&self.progress.turn.text) {
                    self.mention(reasoning);
                    return Ok(None);
                }
                self.start_reasoning(reasoning.close);
                return Ok(Some(open.len));
            }
            if let Some(close) = marker::at(reasoning.close, rest)? {
                let mention = self.end_mention(reasoning);
                if mention != Some(self.progress.turn.calls.len()) {
                    self.doubt_calls(
                        "it seems to stand in reasoning; if the prompt opened that, pass in_reasoning=True",
                    );
                }
                return Ok(mention.is_none().then_some(close.len));
            }
        }
        if self.progress.turn.calls.is_empty() {
            return Ok(None);
        }
        for syntax in self.format.versions {
            // A string that holds its own end marker, and what looks like the end of the call, leaves one over.
            if let Some(end) = syntax.string_end()
                && let Some(end) = marker::at(end, rest)?
            {
                self.doubt_calls(HOLDS_MARKER);
                return Ok(Some(end.len));
            }
            for closer in [syntax.tail, syntax.close].into_iter().filter(|closer| closer.starts_with('<')) {
                if let Some(closer) = marker::at(closer, rest)? {
                    self.outside.is_after_open_end = false;
                    return Ok(Some(closer.len));
                }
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

    pub(super) fn reasoning(&mut self, close: Option<&'static str>, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        if let Some(len) = space(rest) {
            return Ok(self.say(&rest[..len]));
        }
        if let Some(len) = settled(self.reasoning_marker(close, input), input)? {
            return Ok(len);
        }
        Ok(self.say(&rest[..plain(rest)]))
    }

    fn reasoning_marker(&mut self, close: Option<&'static str>, input: Input<'_, '_>) -> Look<usize> {
        let is_at_start = self.progress.turn.reasoning.is_empty();
        for reasoning in self.format.reasoning().filter(|own| close.is_none_or(|close| close == own.close)) {
            if let Some(end) = marker::at(reasoning.close, input.rest)? {
                if close.is_none() && self.end_mention(reasoning).is_some() {
                    return Ok(None);
                }
                self.end_reasoning();
                return Ok(Some(end.len));
            }
            if close.is_none()
                && !is_at_start
                && reasoning.is_prompted
                && marker::at(reasoning.open, input.rest)?.is_some()
            {
                self.mention(reasoning);
                return Ok(None);
            }
            if is_at_start && let Some(open) = marker::at(reasoning.open, input.rest)? {
                self.start_reasoning(reasoning.close);
                return Ok(Some(open.len));
            }
        }
        if self.format.has_channels
            && let Some(len) = self.header(false, input)?
        {
            return Ok(Some(len));
        }
        self.stop_token(input.rest)
    }

    pub(super) fn end_reasoning(&mut self) {
        self.outside.reasoning.mark();
        self.outside.text.mark();
        self.outside.mentions.clear();
        self.place = Place::Text;
    }

    fn stop_token(&mut self, rest: &str) -> Result<Option<usize>, Wait> {
        let Some(stop) = marker::any(self.format.stops, rest)? else { return Ok(None) };
        self.outside.stop.push_str(&rest[..stop.len]);
        Ok(Some(stop.len))
    }

    /// Adds to the text or the reasoning, and gives the length of `piece`.
    pub(super) fn say(&mut self, piece: &str) -> usize {
        if let Some(&first) = piece.as_bytes().first().filter(|&&byte| !is_space(byte)) {
            self.resume_after_stop();
            if std::mem::take(&mut self.outside.is_after_open_end) {
                let stands_alone = !self.syntax.is_marked || !self.call.is_wrapped || self.format.has_channels;
                if stands_alone || b",:{}]\"".contains(&first) {
                    self.refuse(AMBIGUOUS, "the text after it may be part of it, or show it as an example");
                }
            }
        } else if !self.outside.stop.is_empty() {
            self.outside.stop.push_str(piece);
            return piece.len();
        }
        self.push_prose(piece);
        piece.len()
    }

    fn push_prose(&mut self, piece: &str) {
        let (outside, turn) = (&mut self.outside, &mut self.progress.turn);
        match self.place {
            Place::Reasoning(_) => outside.reasoning.push(piece, &mut turn.reasoning),
            _ => outside.text.push(piece, &mut turn.text),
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
    pub(super) fn end_prose(&mut self) {
        let turn = &mut self.progress.turn;
        self.outside.text.finish(&mut turn.text);
        // In reasoning that never ends, the model may have meant a call, or only thought of it.
        let is_open = matches!(self.place, Place::Reasoning(_));
        if is_open && turn.calls.is_empty() && signs::holds_call(self.format, &turn.reasoning) {
            self.progress.end(Ending::MALFORMED);
        } else if !self.outside.stop.is_empty() {
            self.progress.end(Ending::COMPLETE);
        }
    }
}
