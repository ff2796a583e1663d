//! Arguments as raw values between tags.

use std::borrow::Cow;

use super::formats::Tags;
use super::marker::{self, Marker, Wait};
use super::typing::{Declared, as_json};
use super::{AMBIGUOUS, HOLDS_MARKER, Input, MALFORMED, Reader, Slip, Step, space};
use crate::issue::{Issue, JSON_INVALID, Segment};
use crate::json::escape::push_escaped;
use crate::json::{Kind, Repairer};
use crate::shape::Kinds;
use crate::turn::State;

#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    Between,
    /// Before the line break that may frame a value.
    Start,
    Value,
}

/// The value that is open.
#[derive(Debug, Default)]
pub(super) struct Value {
    /// Where its member, and the value itself, start in the arguments.
    member: usize,
    start: usize,
    /// The kinds that it may have; `None` if the text says that it is JSON.
    kinds: Option<Kinds>,
    writing: Writing,
    /// The framing that comes before its closing tag.
    line_break: &'static str,
    /// True if it holds the marker that ends a call.
    has_tail: bool,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum Writing {
    /// Its type is not certain yet.
    #[default]
    Held,
    String,
    /// An object or an array where no string fits. It is copied as it comes, and checked at its end.
    Container,
}

impl Tags {
    #[inline]
    pub fn unescape<'t>(&self, label: &'t str) -> Cow<'t, str> {
        if self.has_entities && label.contains('&') {
            return label.replace("&quot;", "\"").replace("&amp;", "&").into();
        }
        label.into()
    }
}

impl Reader {
    #[inline]
    pub(super) fn tags(&mut self, tags: &'static Tags, place: Place, input: Input<'_, '_>) -> Step {
        match place {
            Place::Between => self.between_tags(tags, input),
            Place::Start => {
                let line_break = match input.rest.as_bytes() {
                    [b'\n', ..] => "\n",
                    [b'\r', b'\n', ..] => "\r\n",
                    [b'\r'] => return Err(Wait),
                    _ => "",
                };
                self.call.value.line_break = if line_break.is_empty() { "\n" } else { line_break };
                self.place = super::Place::Tags(tags, Place::Value);
                Ok(line_break.len())
            }
            Place::Value => self.raw_value(tags, input),
        }
    }

    #[inline]
    fn between_tags(&mut self, tags: &'static Tags, input: Input<'_, '_>) -> Step {
        let gap = space(input.rest).unwrap_or(0);
        let rest = &input.rest[gap..];
        if rest.is_empty() {
            return Ok(gap);
        }
        if let Some(open) = marker::at(tags.open, rest)? {
            self.begin_value(tags, open, input);
            return Ok(gap + open.len);
        }
        if let Some(tail) = marker::at(self.syntax.tail, rest)? {
            self.write("}");
            self.check_bars(tail);
            self.end_call();
            return Ok(gap + tail.len);
        }
        let has_value = self.parts().arguments.len() > 1;
        let code = if has_value { AMBIGUOUS } else { MALFORMED };
        let (expected, close) = (format!("{} or {}", tags.open, self.syntax.tail), self.syntax.close);
        // More arguments may be missing, unless just one closing tag is.
        let lacks_one_tag = if close.is_empty() { has_value } else { marker::at(close, rest)?.is_some() };
        if lacks_one_tag {
            self.missing_tag(&expected, rest, code)?;
        } else {
            self.unexpected(&expected, rest, code)?;
        }
        if self.progress.turn.calls.last().is_some_and(|call| call.state == State::Complete) {
            self.write("}");
        }
        Ok(gap)
    }

    #[inline]
    fn begin_value(&mut self, tags: &'static Tags, open: Marker<'_>, input: Input<'_, '_>) {
        self.check_bars(open);
        let (key, parts) = (tags.unescape(open.label), self.parts());
        let kinds = match open.detail {
            "" => Some((input.tools)(&parts.name).map_or(Kinds::ALL, |plan| Declared::kinds(plan, &key))),
            "true" | "string" => Some(Kinds::STRING),
            _ => None,
        };
        let (arguments, is_string) = (&mut parts.arguments, kinds == Some(Kinds::STRING));
        let member = arguments.len();
        arguments.push_str(if member > 1 { ",\"" } else { "\"" });
        push_escaped(arguments, &key);
        arguments.push_str("\":");
        let start = arguments.len();
        if is_string {
            arguments.push('"');
        }
        let writing = if is_string { Writing::String } else { Writing::Held };
        self.call.value = Value { member, start, kinds, writing, line_break: "", has_tail: false };
        self.call.held.clear();
        self.place = super::Place::Tags(tags, if tags.has_own_lines { Place::Start } else { Place::Value });
    }

    #[inline]
    fn raw_value(&mut self, tags: &'static Tags, input: Input<'_, '_>) -> Step {
        let (rest, line_break) = (input.rest, self.call.value.line_break);
        let tag = memchr::memchr(b'<', rest.as_bytes()).unwrap_or(rest.len());
        let (before, after) = rest.split_at(tag);
        let cut_break = || before.strip_suffix('\r').filter(|_| after.is_empty() && line_break.len() == 2);
        let content = before.strip_suffix(line_break).or_else(cut_break).unwrap_or(before);
        match self.value_end(tags, Input { rest: after, ..input }) {
            Ok(Some(len)) => {
                self.end_value(content, input);
                self.place = super::Place::Tags(tags, Place::Between);
                Ok(tag + len)
            }
            Ok(None) => Ok(self.push_raw(&rest[..=tag])),
            Err(Wait) if content.is_empty() => Err(Wait),
            Err(Wait) => Ok(self.push_raw(content)),
        }
    }

    /// The length of the marker that ends the value here.
    #[inline]
    fn value_end(&mut self, tags: &Tags, input: Input<'_, '_>) -> Result<Option<usize>, Wait> {
        let rest = input.rest;
        let is_own = |marker: &Marker<'_>| self.call.has_other_bars || !marker.has_other_bars;
        if let Some(close) = marker::at(tags.close, rest)?.filter(is_own) {
            return Ok(Some(close.len));
        }
        if let Some(open) = marker::at(tags.open, rest)?.filter(is_own) {
            // If this value has lost its closing tag, the next one's would end it.
            let plan = (input.tools)(&self.parts().name);
            if self.call.value.has_tail || plan.is_some_and(|plan| Declared::of(plan, open.label).is_field) {
                self.refuse(AMBIGUOUS, HOLDS_MARKER);
            }
        } else if let Some(tail) = marker::at(self.syntax.tail, rest)? {
            if self.may_repair && self.ends_calls(Input { rest: &rest[tail.len..], ..input })? {
                self.slip(Slip::ClosingTag);
                return Ok(Some(0));
            }
            self.call.value.has_tail = true;
        }
        Ok(None)
    }

    /// Whether the closing marker comes next, and then nothing, a stop token or another call.
    fn ends_calls(&self, input: Input<'_, '_>) -> Result<bool, Wait> {
        let rest = marker::after_space(input.rest)?;
        let Some(close) = marker::at(self.syntax.close, rest)?.filter(|close| close.len > 0) else { return Ok(false) };
        match marker::after_space(&rest[close.len..]) {
            Ok(next) => Ok(marker::any(self.format.stops, next)?.or(marker::at(self.syntax.open, next)?).is_some()),
            Err(Wait) => input.is_last.then_some(true).ok_or(Wait),
        }
    }

    /// Adds to the value, and gives the length of `piece`.
    fn push_raw(&mut self, piece: &str) -> usize {
        match self.call.value.writing {
            Writing::String => self.write_escaped(piece),
            Writing::Container => self.write(piece),
            Writing::Held => {
                self.call.held.push_str(piece);
                self.release();
            }
        }
        piece.len()
    }

    /// Starts to write a held value once its beginning settles its type, so that a stream can show it.
    fn release(&mut self) {
        let (held, kinds) = (std::mem::take(&mut self.call.held), self.call.value.kinds);
        let window = marker::window(&held).trim_ascii();
        let takes_string = kinds.is_some_and(|kinds| kinds.meets(Kinds::STRING));
        let may_be_other = |&first: &u8| match Kind::starting_with(first) {
            Kind::Boolean | Kind::Null | Kind::Other => window.len() <= "False".len(),
            kind => kinds.is_some_and(|kinds| kinds == Kinds::ALL || (kind != Kind::String && kinds.meets(kind))),
        };
        if takes_string && window.first().is_some_and(|first| !may_be_other(first)) {
            self.call.value.writing = Writing::String;
            self.write("\"");
            self.write_escaped(&held);
        } else if !takes_string && matches!(window, [b'{' | b'[', ..]) {
            self.call.value.writing = Writing::Container;
            self.write(&held);
        } else {
            self.call.held = held;
        }
    }

    #[inline]
    fn end_value(&mut self, last: &str, input: Input<'_, '_>) {
        match self.call.value.writing {
            Writing::String => {
                self.write_escaped(last);
                self.write("\"");
            }
            Writing::Held if self.call.held.is_empty() => self.write_typed(last, input),
            Writing::Held => {
                let raw = std::mem::take(&mut self.call.held) + last;
                self.write_typed(&raw, input);
            }
            Writing::Container => {
                self.write(last);
                let (start, parts) = (self.call.value.start, self.parts());
                if as_json(&parts.arguments[start..]).is_none() {
                    let raw = parts.take_back(start);
                    self.write_typed(&raw, input);
                }
            }
        }
    }

    #[inline]
    fn write_typed(&mut self, raw: &str, input: Input<'_, '_>) {
        let json = match self.call.value.kinds {
            Some(kinds) if kinds.meets(Kinds::STRING) && kinds != Kinds::ALL => {
                let key = self.key();
                (input.tools)(&self.parts().name).and_then(|plan| Declared::of(plan, &key).json(raw))
            }
            _ => as_json(raw),
        };
        match json {
            Some(json) => self.write(json),
            None if self.call.value.kinds.is_some_and(|kinds| kinds.meets(Kinds::STRING)) => self.write_string(raw),
            None => self.write_misfit(raw),
        }
    }

    fn write_string(&mut self, raw: &str) {
        self.write("\"");
        self.write_escaped(raw);
        self.write("\"");
    }

    /// Deals with a value that can be no string, and is no JSON.
    #[cold]
    fn write_misfit(&mut self, raw: &str) {
        let mut repairer = Repairer::new(raw, 0);
        if self.may_repair && raw.trim_ascii().is_empty() {
            let member = self.call.value.member;
            self.parts().take_back(member);
            self.slip(Slip::EmptyValue);
        } else if self.may_repair && repairer.whole().is_ok() {
            self.write(&repairer.json);
            self.note_all(&repairer.repairs);
        } else if self.call.value.kinds.is_some() && !raw.trim_ascii_start().starts_with(['{', '[']) {
            // The validator says which type it wants.
            self.write_string(raw);
        } else {
            let issue = Issue::new(JSON_INVALID, "invalid JSON: the value is no string, so it must be JSON");
            let issue = Issue { path: vec![Segment::Key(self.key())], ..issue };
            self.parts().flaw.get_or_insert(Box::new(issue));
            self.write("null");
        }
    }

    /// The key of the open value, read back from the arguments.
    fn key(&self) -> String {
        let (value, call) = (&self.call.value, self.progress.turn.calls.last());
        let member = call.map_or("", |call| &call.parts.arguments[value.member..value.start - 1]);
        serde_json::from_str::<String>(member.trim_start_matches(',')).unwrap_or_default()
    }
}
