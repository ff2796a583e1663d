//! Where calls begin and end.

use smallvec::SmallVec;

use super::formats::{Body, Syntax};
use super::marker::{self, Look, Marker, Wait};
use super::{
    AMBIGUOUS, HOLDS_MARKER, Input, MALFORMED, Place, Reader, SPACE, Slip, Step, json, literal, signs, space, tags,
};
use crate::json::Nesting;
use crate::turn::{Ending, Growing, State};

/// What the readers of bodies keep about the call that is open.
#[derive(Debug, Default)]
pub(super) struct Current {
    /// False if the call's `open` marker was missing, so that `close` is not waited for.
    pub is_wrapped: bool,
    /// True if its markers have the wrong bars, so that the same in a string ends that.
    pub has_other_bars: bool,
    /// A value that cannot be written until it has ended.
    pub held: String,
    pub nesting: Nesting,
    pub envelope: json::Envelope,
    pub value: tags::Value,
    pub open_literals: SmallVec<[literal::Container; 8]>,
}

/// Room for most calls' arguments, which saves growing the string several times.
const ARGUMENTS: usize = 120;

impl Reader {
    /// Takes the start of a call, if one starts here.
    #[inline]
    pub(super) fn opening(&mut self, is_at_start: bool, input: Input<'_, '_>) -> Look<usize> {
        let rest = input.rest;
        if self.format.has_channels {
            return self.header(is_at_start, input);
        }
        let mut unread = None;
        for syntax in self.format.versions.iter().filter(|syntax| syntax.is_marked) {
            let Some(open) = marker::at(syntax.open, rest)? else { continue };
            let head = marker::after_space(&rest[open.len..]).and_then(|inside| {
                Ok(marker::at(syntax.head, inside)?.map(|head| (rest.len() - inside.len() + head.len, head)))
            });
            match head {
                Ok(Some((_, head)))
                    if syntax.may_be_mention(&rest[open.len..]) && (input.tools)(head.label).is_none() => {}
                Ok(Some((len, head))) => {
                    self.begin(syntax, Marker { has_other_bars: open.has_other_bars || head.has_other_bars, ..head });
                    return Ok(Some(len));
                }
                Ok(None) => unread = Some((syntax, open.len)),
                Err(Wait) if input.is_last => return Ok(Some(self.begin_cut(syntax, rest))),
                Err(Wait) => return Err(Wait),
            }
        }
        if let Some((syntax, len)) = unread {
            return match self.unreadable_opening(syntax, len, rest) {
                Err(Wait) if input.is_last => Ok(Some(self.begin_cut(syntax, rest))),
                taken => taken,
            };
        }
        let may_lack_marker = self.may_repair && self.format.versions.iter().all(|syntax| syntax.is_marked);
        for syntax in self.format.versions {
            let has_no_marker = !syntax.is_marked || (may_lack_marker && matches!(syntax.body, Body::Envelope));
            let taken = if is_at_start && has_no_marker { self.unmarked(syntax, input)? } else { None };
            if let Some(len) = taken.map_or_else(|| self.unwrapped(syntax, rest), |len| Ok(Some(len)))? {
                return Ok(Some(len));
            }
        }
        Ok(None)
    }

    /// An opening marker that no call follows is a broken call, unless a sentence only mentions it.
    #[cold]
    fn unreadable_opening(&mut self, syntax: &'static Syntax, open: usize, rest: &str) -> Look<usize> {
        let after = &rest[open..];
        let inside = marker::after_space(after)?;
        if !syntax.close.is_empty()
            && let Some(close) = marker::at(syntax.close, inside)?
        {
            self.outside.text.mark();
            return Ok(Some(rest.len() - inside.len() + close.len));
        }
        if !inside.starts_with(['<', '{', '[']) && !after.starts_with(|c: char| c.is_alphanumeric() || c.is_control()) {
            return Ok(None);
        }
        let is_stopped = self.is_at_stop(inside)?;
        self.begin(syntax, Marker::default());
        if is_stopped {
            self.place = Place::Text
        } else {
            self.lose(syntax.head, MALFORMED)
        }
        Ok(Some(open))
    }

    /// A call whose own marker is there, without the one that goes around it.
    fn unwrapped(&mut self, syntax: &'static Syntax, rest: &str) -> Look<usize> {
        if !syntax.head.starts_with('<') {
            return Ok(None);
        }
        let Some(head) = marker::at(syntax.head, rest)? else { return Ok(None) };
        if !marker::after_space(&rest[head.len..])?.starts_with(['<', '{']) {
            return Ok(None);
        }
        self.begin(syntax, head);
        self.call.is_wrapped = false;
        self.slip(Slip::Wrapper);
        Ok(Some(head.len))
    }

    /// A call that only its shape and the names of the tools tell from an answer.
    fn unmarked(&mut self, syntax: &'static Syntax, input: Input<'_, '_>) -> Look<usize> {
        let open = if syntax.close == "]" { "[" } else { "" };
        let Some(open) = marker::at(open, input.rest)? else { return Ok(None) };
        let inside = marker::after_space(&input.rest[open.len..])?;
        let Some(head) = marker::at(syntax.head, inside)? else { return Ok(None) };
        let body = &inside[head.len..];
        let is_call = match syntax.body {
            Body::Envelope => json::is_call(Input { rest: inside, ..input })?,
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
            self.call.is_wrapped = open.len > 0;
            self.slip(Slip::Wrapper);
        }
        Ok(Some(input.rest.len() - body.len()))
    }

    /// Starts a call whose head has been read.
    #[inline]
    pub(super) fn begin(&mut self, syntax: &'static Syntax, head: Marker<'_>) {
        self.resume_after_stop();
        self.outside.text.mark();
        self.outside.is_after_open_end = false;
        let id = (!head.detail.is_empty() && syntax.head.contains("$id")).then_some(head.detail);
        let name = match (&syntax.body, id) {
            (Body::Tags(tags), _) => tags.unescape(head.label),
            (_, Some(id)) if head.label.is_empty() => name_in(id).into(),
            _ => head.label.into(),
        };
        let parts = Growing::new(id.map(str::to_owned), name.into_owned(), String::with_capacity(ARGUMENTS));
        self.progress.turn.push(parts, if self.outside.is_past_stop { State::Stopped } else { State::Unfinished });
        (self.syntax, self.call.is_wrapped, self.call.has_other_bars) = (syntax, true, head.has_other_bars);
        self.write(if matches!(syntax.body, Body::Json | Body::Envelope) { "" } else { "{" });
        self.place = match &syntax.body {
            Body::Json => Place::Json(json::Place::Start),
            Body::Envelope => self.begin_envelope(),
            Body::Tags(tags) => Place::Tags(tags, tags::Place::Between),
            Body::Python | Body::Delimited(_) => self.begin_literals(),
        };
        self.check_bars(head);
    }

    /// Starts a call whose head the text ends in, and takes the rest.
    #[cold]
    pub(super) fn begin_cut(&mut self, syntax: &'static Syntax, rest: &str) -> usize {
        self.begin(syntax, Marker::default());
        self.place = Place::Lost;
        self.check_for_stop(rest);
        rest.len()
    }

    /// Takes the unreadable end of the text. If the turn's stop token is there, the call was wrong and not cut off.
    #[cold]
    pub(super) fn check_for_stop(&mut self, rest: &str) {
        if self.format.stops.iter().any(|stop| rest.trim_end_matches(SPACE).ends_with(stop)) {
            self.refuse(MALFORMED, "it does not follow the format of a call");
            self.progress.end(Ending::COMPLETE);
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
        if self.syntax.tail.is_empty() { self.end_call() } else { self.place = Place::Tail }
    }

    #[inline]
    pub(super) fn end_call(&mut self) {
        if self.call.is_wrapped && !self.syntax.close.is_empty() {
            self.place = Place::Between;
        } else {
            self.close(self.syntax.tail.is_empty());
        }
    }

    /// Lets the latest call run. `is_open_ended` if no marker has shown its end.
    #[inline]
    fn close(&mut self, is_open_ended: bool) {
        self.set_state(State::Complete);
        self.outside.is_after_open_end = is_open_ended;
        self.place = Place::Text;
    }

    pub(super) fn close_without_tag(&mut self) {
        self.slip(Slip::ClosingTag);
        self.close(false);
    }

    pub(super) fn tail(&mut self, input: Input<'_, '_>) -> Step {
        if let Some(len) = space(input.rest) {
            return Ok(len);
        }
        let Some(tail) = marker::at(self.syntax.tail, input.rest)? else {
            return self.missing_tag(self.syntax.tail, input.rest, MALFORMED);
        };
        self.check_bars(tail);
        self.end_call();
        Ok(tail.len)
    }

    pub(super) fn between(&mut self, input: Input<'_, '_>) -> Step {
        let (rest, syntax) = (input.rest, self.syntax);
        if let Some(len) = space(rest) {
            return Ok(len);
        }
        if let Some(close) = marker::at(syntax.close, rest)? {
            self.check_bars(close);
            self.close(syntax.close == "]");
            return Ok(close.len);
        }
        if let Some(separator) = marker::at(syntax.separator, rest)? {
            let next = marker::after_space(&rest[separator.len..])?;
            let len = rest.len() - next.len();
            if len > 0 && next.starts_with(syntax.close) {
                return Ok(len);
            }
            let head = marker::at(syntax.head, next);
            // More than the first characters of a marker show that another call had begun.
            if matches!(head, Ok(Some(_))) || (head.is_err() && input.is_last && len + next.len() > 2) {
                self.set_state(State::Complete);
                let Ok(Some(head)) = head else { return Ok(self.begin_cut(syntax, rest)) };
                self.begin(syntax, head);
                return Ok(len + head.len);
            }
            head?;
        }
        if let Some(end) = syntax.string_end()
            && marker::at(end, rest)?.is_some()
        {
            self.doubt_calls(HOLDS_MARKER);
        }
        self.missing_tag(syntax.close, rest, MALFORMED)
    }

    /// Deals with text that stands where `expected` should close a call whose arguments are whole.
    #[cold]
    pub(super) fn missing_tag(&mut self, expected: &str, rest: &str, code: &'static str) -> Step {
        let syntax = self.syntax;
        let closers =
            SmallVec::<[_; 2]>::from_iter([syntax.close, syntax.open].into_iter().filter(|tag| tag.len() > 1));
        if marker::any(&closers, rest)?.is_some() || (self.may_repair && self.is_at_stop(rest)?) {
            self.close_without_tag();
            return Ok(0);
        }
        self.unexpected(expected, rest, code)
    }

    fn is_at_stop(&self, rest: &str) -> Result<bool, Wait> {
        Ok(marker::any(self.format.stops, rest)?.is_some())
    }

    /// Gives up on the latest call. If the turn stops here, the call is only unfinished.
    #[cold]
    pub(super) fn unexpected(&mut self, expected: &str, rest: &str, code: &'static str) -> Step {
        if self.is_at_stop(rest)? {
            self.place = Place::Text;
        } else {
            self.lose(expected, code);
        }
        Ok(0)
    }

    #[cold]
    fn lose(&mut self, expected: &str, code: &'static str) {
        let mut parts = expected.split('$');
        let start = parts.next().unwrap_or_default().to_owned();
        let spelled = parts.fold(start, |text, part| {
            let (placeholder, after) = part.split_at(part.bytes().take_while(u8::is_ascii_lowercase).count());
            text + &placeholder.to_uppercase() + after
        });
        let expected = format!("expected {}", spelled.replace(" >", ">"));
        self.refuse(code, &if code == AMBIGUOUS { format!("{HOLDS_MARKER}; {expected}") } else { expected });
        self.place = Place::Lost;
    }

    /// Passes over a broken call. Only its closing marker is trusted to end it, as an opening one may be in a string.
    pub(super) fn lost(&mut self, input: Input<'_, '_>) -> Step {
        let (rest, syntax) = (input.rest, self.syntax);
        let is_tag = |closer: &&str| closer.contains('<');
        if let Some(close) = Some(syntax.close).filter(is_tag).map_or(Ok(None), |close| marker::at(close, rest))? {
            self.place = Place::Text;
            return Ok(close.len);
        }
        if let Some(tail) = Some(syntax.tail).filter(is_tag).map_or(Ok(None), |tail| marker::at(tail, rest))? {
            self.end_call();
            return Ok(tail.len);
        }
        let has_closer = [syntax.close, syntax.tail].iter().any(is_tag);
        let reopens = !has_closer && syntax.open.len() > 1 && marker::at(syntax.open, rest)?.is_some();
        if reopens || self.is_at_stop(rest)? || marker::any(self.format.framing, rest)?.is_some() {
            self.place = Place::Text;
            return Ok(0);
        }
        Ok(memchr::memchr3(b'<', b'[', b'`', &rest.as_bytes()[1..]).map_or(rest.len(), |offset| offset + 1))
    }
}

/// The name in an id such as `functions.get_weather:0`.
fn name_in(id: &str) -> &str {
    let name = id.strip_prefix("functions.").unwrap_or(id);
    name.rsplit_once(':').map_or(name, |(name, _)| name)
}
