//! Where calls begin and end.

use smallvec::SmallVec;

use super::{
    AMBIGUOUS, HOLDS_MARKER, Input, MALFORMED, NOT_A_CALL, Place, QUOTED, Reader, Step, elements, json, literal,
    recovery, space, tags, values,
};
use crate::json::{Nesting, is_space};
use crate::markup::marker::{self, Marker, Wait};
use crate::markup::syntax::{Body, Ids, Syntax};
use crate::markup::{SPACE, Slip};
use crate::turn::{Growing, State};

/// What the reader keeps about the call that is open.
#[derive(Debug, Default)]
pub(super) struct Current {
    /// False if the call's `open` marker was missing, so that `close` is not waited for.
    pub is_wrapped: bool,
    /// True if its markers have the wrong bars, so that the same in a string ends that.
    pub has_other_bars: bool,
    /// True if it stands in Markdown code, and so is part of the text as well.
    pub is_quoted: bool,
    /// True if white space stands between its tags.
    pub is_spaced: bool,
    /// Where the next call starts, if not with the step that begins it.
    pub span_start: Option<usize>,
    /// A value that cannot be written until it has ended, or the text of a broken call.
    pub held: String,
    pub nesting: Nesting,
    pub seen_members: json::Seen,
    pub value: values::Value,
    pub open_elements: Vec<elements::Element>,
    pub open_literals: SmallVec<[literal::Container; 8]>,
    /// Set where a broken call ends with a bracket.
    pub brackets: Option<recovery::Brackets>,
}

/// Room for most calls' arguments, which saves growing the string several times.
const ARGUMENTS: usize = 120;

impl Reader {
    /// Starts a call whose opening marker and head have been read.
    #[inline]
    pub(super) fn begin(&mut self, syntax: &'static Syntax, head: Marker<'_>) {
        self.begin_call(syntax, head, true);
    }

    pub(super) fn begin_call(&mut self, syntax: &'static Syntax, mut head: Marker<'_>, is_wrapped: bool) {
        self.resume_after_stop();
        self.outside.text.mark();
        self.outside.is_after_open_end = false;
        let has_id = syntax.ids != Ids::None && !head.detail.is_empty();
        let name = match &syntax.body {
            Body::Tags(tags) => {
                // In `<function=f/>`, the slash has gone into the name.
                if let Some(name) = head.label.strip_suffix('/').filter(|_| syntax.head.read.ends_with("$name>")) {
                    head.label = name;
                    head.closes_itself = true;
                }
                tags.unescape(head.label).into_owned()
            }
            _ if syntax.ids == Ids::Qualified => name_in(head.detail).to_owned(),
            _ => head.label.to_owned(),
        };
        let id = has_id.then(|| head.detail.to_owned());
        let state = if self.outside.is_past_stop { State::Stopped } else { State::Unfinished };
        self.progress.turn.push(Growing::new(id, name, String::with_capacity(ARGUMENTS)), state);

        self.syntax = syntax;
        self.call.is_wrapped = is_wrapped;
        self.call.has_other_bars = false;
        self.call.is_spaced = false;
        self.call.is_quoted = self.outside.code.settle();
        if self.call.is_quoted || self.outside.lone_fence.is_closed() {
            self.refuse(AMBIGUOUS, QUOTED);
        }
        self.check_bars(head);
        if let Some(slip) = syntax.slip {
            self.slip(slip);
        }
        self.begin_body();
        if head.closes_itself {
            self.slip(Slip::SelfClosingTag);
            self.write("}");
            self.end_call();
        }
    }

    #[inline]
    fn begin_body(&mut self) {
        let syntax = self.syntax;
        // This also tells a stream that there is a new call.
        self.write(if matches!(syntax.body, Body::Json | Body::Envelope(_)) { "" } else { "{" });
        self.place = match &syntax.body {
            Body::Json => Place::BeforeJson,
            Body::Envelope(envelope) => {
                self.call.seen_members = json::Seen::default();
                Place::Envelope(envelope, json::Place::Key)
            }
            Body::Tags(tags) => {
                self.call.open_elements.clear();
                Place::Tags(tags, tags::Place::Between)
            }
            Body::Python | Body::Delimited(_) => self.begin_literals(),
        };
    }

    /// Starts a call whose head the text ends in, and takes the rest.
    #[cold]
    pub(super) fn begin_cut(&mut self, syntax: &'static Syntax, rest: &str) -> usize {
        self.begin(syntax, Marker::default());
        self.skip_to_end(None);
        if !self.is_finished(rest) {
            return rest.len();
        }
        // The model ended its turn there, so the call is wrong.
        self.refuse(MALFORMED, NOT_A_CALL);
        marker::at(syntax.open.read, rest).ok().flatten().map_or(0, |open| open.len)
    }

    /// Notes that a step has taken `text`, from `start` on, as part of the latest call.
    #[inline]
    pub(super) fn add_to_call(&mut self, text: &str, start: usize, rest: &str) {
        let trailing_space = text.bytes().rev().take_while(|&byte| is_space(byte)).count();
        if let Some(call) = self.progress.turn.calls.last_mut() {
            let span = call.span.get_or_insert_with(|| self.call.span_start.take().unwrap_or(start)..start);
            if trailing_space < text.len() {
                span.end = self.position - trailing_space;
            }
        }
        if self.call.is_quoted {
            self.outside.text.push(text, &mut self.progress.turn.text);
        }
        if self.lookahead.doubt.is_some() {
            self.check_for_string_around(rest);
        }
    }

    #[inline]
    pub(super) fn check_bars(&mut self, marker: Marker<'_>) {
        if marker.has_other_bars {
            self.call.has_other_bars = true;
            self.slip(Slip::Bars);
        }
    }

    /// Goes on from the end of the arguments.
    #[inline]
    pub(super) fn end_body(&mut self) {
        if self.syntax.tail.read.is_empty() {
            self.end_call();
        } else {
            self.place = Place::Tail;
        }
    }

    /// Goes on from the end of the tail.
    #[inline]
    pub(super) fn end_call(&mut self) {
        if self.call.is_wrapped && !self.syntax.close.read.is_empty() {
            self.place = Place::Between;
        } else {
            self.close(self.syntax.tail.read.is_empty());
        }
    }

    /// Lets the latest call run. `is_open_ended` if no marker has shown its end.
    #[inline]
    fn close(&mut self, is_open_ended: bool) {
        self.set_state(State::Complete);
        self.outside.is_after_open_end = is_open_ended;
        self.place = Place::Text;
    }

    fn close_without_tag(&mut self) {
        self.slip(Slip::ClosingTag);
        self.close(false);
    }

    pub(super) fn tail(&mut self, input: Input<'_, '_>) -> Step {
        let gap = space(input.rest);
        if gap > 0 {
            return Ok(gap);
        }
        if let Some(tail) = marker::at(self.syntax.tail.read, input.rest)? {
            self.check_bars(tail);
            self.end_call();
            return Ok(tail.len);
        }
        if self.is_after_tail(input.rest)? {
            self.slip(Slip::ClosingTag);
            self.end_call();
        } else if self.is_at_stop(input.rest)? {
            self.close_without_tag();
        } else {
            self.lose(MALFORMED, self.syntax.tail.read);
        }
        Ok(0)
    }

    /// Whether `rest` starts with what may follow the tail of a call.
    pub(super) fn is_after_tail(&self, rest: &str) -> Result<bool, Wait> {
        let syntax = self.syntax;
        if syntax.close.read.is_empty() {
            return Ok(marker::is_at(syntax.open.read, rest)? || self.is_at_stop(rest)?);
        }
        Ok(marker::any(&[syntax.close.read, syntax.marked_head()], rest)?.is_some())
    }

    pub(super) fn between(&mut self, input: Input<'_, '_>) -> Step {
        let gap = space(input.rest);
        if gap == 0 {
            return self.after_call(input);
        }
        Ok(gap)
    }

    #[inline]
    fn after_call(&mut self, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        let syntax = self.syntax;
        let close = match marker::at(syntax.close.read, rest) {
            // The text ends after a list's bracket, where a tag should follow.
            Err(Wait) if input.is_last && rest.trim_end_matches(SPACE) == "]" && syntax.is_list && self.may_close() => {
                None
            }
            close => close?,
        };
        if let Some(close) = close {
            self.check_bars(close);
            self.close(syntax.close.read == "]");
            return Ok(close.len);
        }
        if let Some(len) = self.next_call(input)? {
            return Ok(len);
        }
        if marker::is_at(syntax.string_end().unwrap_or_default(), rest)? {
            self.doubt_calls(HOLDS_MARKER);
        }
        let is_reopened = syntax.is_marked && marker::is_at(syntax.open.read, rest)?;
        if syntax.is_list && rest.starts_with(']') {
            self.close_without_tag();
            return Ok(1);
        }
        if is_reopened || self.is_at_end_of_message(rest)? || marker::is_at(syntax.closing_tags()[1], rest)? {
            self.close_without_tag();
        } else {
            self.lose(MALFORMED, syntax.close.read);
        }
        Ok(0)
    }

    /// Takes the start of another call in the same wrapper, or a trailing comma.
    fn next_call(&mut self, input: Input<'_, '_>) -> Result<Option<usize>, Wait> {
        let rest = input.rest;
        let syntax = self.syntax;
        let next = match rest.strip_prefix(',') {
            _ if !syntax.is_list => rest,
            Some(after) => marker::after_space(after)?,
            None => return Ok(None),
        };
        let separator_len = rest.len() - next.len();
        if syntax.is_list && next.starts_with(']') {
            return Ok(Some(separator_len));
        }
        let head = match marker::at(syntax.head.read, next) {
            Ok(None) => return Ok(None),
            Ok(head) => head,
            // More than the first characters of a marker show that another call had begun.
            Err(Wait) if input.is_last && rest.len() > 2 => None,
            Err(Wait) => return Err(Wait),
        };
        self.set_state(State::Complete);
        self.call.span_start = Some(self.position + separator_len);
        let Some(head) = head else { return Ok(Some(separator_len + self.begin_cut(syntax, next))) };
        self.begin(syntax, head);
        Ok(Some(separator_len + head.len))
    }

    /// Whether a stop token, or a marker that frames the text, comes next.
    pub(super) fn is_at_end_of_message(&self, rest: &str) -> Result<bool, Wait> {
        Ok(self.is_at_stop(rest)? || marker::any(self.format.family.framing, rest)?.is_some())
    }

    /// Whether a closing tag that is missing at the end of the text counts as a slip, and not as a cut.
    fn may_close(&self) -> bool {
        self.is_finished("") || (self.may_repair && !self.is_cut())
    }

    /// Deals with a call that is open at the end of the text. Unless the model ended its turn there, it was cut.
    #[cold]
    pub(super) fn conclude_call(&mut self) {
        let is_all_taken = self.pending.is_empty() && self.cut_character.is_empty();
        let is_finished = self.is_finished("");
        match self.place {
            Place::Between | Place::Tail if is_all_taken && self.may_close() => return self.close_without_tag(),
            Place::Tags(_, tags::Place::Between) if is_all_taken && is_finished && self.may_lack_only_tail() => {
                self.write("}");
                return self.close_without_tag();
            }
            // A server leaves out the stop token that ends this message.
            Place::FreeText | Place::FreeString if is_all_taken && is_finished => return self.end_free_text(),
            Place::Lost => self.say_skipped(),
            _ => {
                let pending = std::mem::take(&mut self.pending);
                let start = self.position;
                self.position += self.length_of(&pending);
                self.add_to_call(&pending, start, "");
            }
        }
        if is_finished {
            self.refuse(MALFORMED, "the turn ends before the call does");
        }
        self.place = Place::Text;
    }
}

/// The name in an id such as `functions.get_weather:0`.
fn name_in(id: &str) -> &str {
    let name = id.strip_prefix("functions.").unwrap_or(id);
    name.rsplit_once(':').map_or(name, |(name, _)| name)
}
