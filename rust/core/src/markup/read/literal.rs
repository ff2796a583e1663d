//! Arguments as literals: Python's, and Gemma's with bare keys and raw strings.

use super::recovery::StringEnd;
use super::{AMBIGUOUS, Input, MALFORMED, Reader, Step, space};
use crate::issue::Issue;
use crate::json::{FaultKind, python};
use crate::limits;
use crate::markup::marker::{self, Look, Marker, Wait};
use crate::markup::signs::is_dotted_name;
use crate::markup::syntax::Body;
use crate::markup::typing::as_json;

#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    /// Where an item, a member or the closing bracket may come.
    Entry,
    Value,
    Colon,
    AfterValue,
    AfterString,
    String(Quoted),
}

/// The string that is open.
#[derive(Debug, Clone, Copy)]
pub(super) struct Quoted {
    end: &'static str,
    is_key: bool,
    has_escape: bool,
    has_bare_backslash: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Container {
    closer: u8,
    has_keys: bool,
    has_entry: bool,
    has_comma: bool,
}

impl Container {
    fn new(closer: u8, has_keys: bool) -> Self {
        Self { closer, has_keys, has_entry: false, has_comma: false }
    }
}

/// The longest number or constant.
const WORD: usize = 2 * limits::INTEGER_DIGITS;

/// The `key=` of a keyword argument.
fn keyword(argument: &str) -> Look<Marker<'_>> {
    let ends_name = |byte: &&u8| byte.is_ascii_punctuation() && !marker::is_in_word(**byte);
    if marker::window(argument).iter().find(ends_name).is_some_and(|&byte| byte != b'=') {
        return Ok(None);
    }
    Ok(marker::at("$key=", argument)?.filter(|key| is_dotted_name(key.label)))
}

/// A key without quotes, and its colon.
fn bare_key(member: &str) -> Look<Marker<'_>> {
    let ends_key = |byte: &&u8| matches!(byte, b':' | b',' | b'{' | b'}' | b'<');
    if marker::window(member).iter().find(ends_key).is_some_and(|&byte| byte != b':') {
        return Ok(None);
    }
    // JSON's quotes may or may not be part of a bare key.
    let is_quoted = |key: &str| key.starts_with('"') && key.ends_with('"');
    let is_clear = |key: &str| !key.is_empty() && !is_quoted(key);
    Ok(marker::at("$key:", member)?.filter(|key| is_clear(key.label)))
}

impl Reader {
    pub(super) fn begin_literals(&mut self) -> super::Place {
        let closer = if self.syntax.head.read.ends_with('(') { b')' } else { b'}' };
        self.call.open_literals.clear();
        self.call.open_literals.push(Container::new(closer, true));
        super::Place::Literal(Place::Entry)
    }

    #[inline]
    fn delimiter(&self) -> Option<&'static str> {
        match self.syntax.body {
            Body::Delimited(delimiter) => Some(delimiter),
            _ => None,
        }
    }

    #[inline]
    fn go(&mut self, place: Place, taken: usize) -> Step {
        self.place = super::Place::Literal(place);
        Ok(taken)
    }

    #[cold]
    fn unexpected(&mut self, expected: &str) -> Step {
        self.lose(MALFORMED, expected);
        Ok(0)
    }

    #[inline]
    pub(super) fn literal(&mut self, place: Place, input: Input<'_, '_>) -> Step {
        if let Place::String(quoted) = place {
            return self.quoted(quoted, input);
        }
        let rest = input.rest;
        let gap = space(rest);
        if gap > 0 {
            return Ok(gap);
        }
        let first = rest.as_bytes()[0];
        let depth = self.call.open_literals.len();
        let container = &mut self.call.open_literals[depth - 1];
        match place {
            Place::Entry | Place::AfterValue | Place::AfterString if first == container.closer => self.close_literal(),
            Place::AfterValue | Place::AfterString if first == b',' => {
                container.has_comma = true;
                self.go(Place::Entry, 1)
            }
            Place::Entry => self.entry(rest),
            Place::Value => self.value(rest),
            Place::Colon if first == b':' => {
                self.write(":");
                self.go(Place::Value, 1)
            }
            Place::Colon => self.unexpected("':'"),
            // What follows a raw string may be the rest of it.
            Place::AfterString if self.delimiter().is_some() && !self.is_at_boundary(rest)? => {
                self.lose(AMBIGUOUS, "',' or a bracket");
                Ok(0)
            }
            _ => self.unexpected("',' or a bracket"),
        }
    }

    fn close_literal(&mut self) -> Step {
        let Some(&container) = self.call.open_literals.last() else { return Ok(1) };
        let is_tuple = container.closer == b')' && !container.has_keys;
        if is_tuple && container.has_entry && !container.has_comma {
            return self.unexpected("a comma in a tuple");
        }
        self.call.open_literals.pop();
        self.write(if container.has_keys { "}" } else { "]" });
        if self.call.open_literals.is_empty() {
            self.end_body();
            return Ok(1);
        }
        self.go(Place::AfterValue, 1)
    }

    /// Starts an item, or takes the key of a member.
    #[inline]
    fn entry(&mut self, rest: &str) -> Step {
        let depth = self.call.open_literals.len();
        let container = self.call.open_literals[depth - 1];
        let comma = if container.has_entry { "," } else { "" };
        let is_keyword = depth == 1 && self.delimiter().is_none();
        let (place, taken) = if !container.has_keys {
            self.write(comma);
            (Place::Value, 0)
        } else if !is_keyword && let Some(end) = self.quote(rest)? {
            self.write(comma);
            (self.begin_string(end, true), end.len())
        } else {
            let key = match self.delimiter() {
                Some(_) => bare_key(rest)?,
                None if is_keyword => keyword(rest)?,
                None => None,
            };
            let Some(key) = key else {
                return self.unexpected(if is_keyword { "a keyword argument" } else { "a key" });
            };
            self.write(if container.has_entry { ",\"" } else { "\"" });
            self.write_escaped(key.label);
            self.write("\":");
            (Place::Value, key.len)
        };
        self.call.open_literals[depth - 1].has_entry = true;
        self.go(place, taken)
    }

    /// The quote that opens a string here, and will close it.
    #[inline]
    fn quote(&self, rest: &str) -> Look<&'static str> {
        match (self.delimiter(), rest.as_bytes()) {
            (Some(delimiter), _) => Ok(marker::at(delimiter, rest)?.map(|_| delimiter)),
            (None, [b'"', b'"', b'"', ..]) => Ok(Some(r#"""""#)),
            (None, [b'\'', b'\'', b'\'', ..]) => Ok(Some("'''")),
            (None, b"\"" | b"\"\"" | b"'" | b"''") => Err(Wait),
            (None, [b'"', ..]) => Ok(Some("\"")),
            (None, [b'\'', ..]) => Ok(Some("'")),
            (None, _) => Ok(None),
        }
    }

    #[inline]
    fn begin_string(&mut self, end: &'static str, is_key: bool) -> Place {
        self.write("\"");
        Place::String(Quoted { end, is_key, has_escape: false, has_bare_backslash: false })
    }

    #[inline]
    fn value(&mut self, rest: &str) -> Step {
        if let Some(end) = self.quote(rest)? {
            let place = self.begin_string(end, false);
            return self.go(place, end.len());
        }
        let container = match rest.as_bytes()[0] {
            b'{' => Container::new(b'}', true),
            b'[' => Container::new(b']', false),
            b'(' if self.delimiter().is_none() => Container::new(b')', false),
            _ => return self.word(rest),
        };
        if self.call.open_literals.len() == limits::NESTING {
            self.parts().flaw.get_or_insert(Box::new(Issue::from(FaultKind::TooDeep)));
            return self.unexpected("a less deep value");
        }
        self.call.open_literals.push(container);
        self.write(if container.has_keys { "{" } else { "[" });
        self.go(Place::Entry, 1)
    }

    /// A number or a constant.
    #[inline]
    fn word(&mut self, rest: &str) -> Step {
        let len = rest.bytes().take(WORD).take_while(|&byte| marker::is_in_word(byte) || byte == b'+').count();
        if len == WORD {
            return self.unexpected("a literal value");
        }
        if len == rest.len() {
            return Err(Wait);
        }
        let word = &rest[..len];
        if let Some(json) = as_json(word) {
            self.write(json);
        } else if let Some(json) = python::number(word) {
            self.write(&json);
        } else {
            return self.unexpected("a literal value");
        }
        self.go(Place::AfterValue, len)
    }

    #[inline]
    fn quoted(&mut self, quoted: Quoted, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        let is_raw = self.delimiter().is_some();
        let quote = quoted.end.as_bytes()[0];
        let first = rest.as_bytes()[0];
        if first == quote && marker::is_at(quoted.end, rest)? {
            self.write("\"");
            if quoted.has_escape && quoted.has_bare_backslash {
                self.refuse(AMBIGUOUS, "a string mixes escapes with bare backslashes");
            }
            return self.go(if quoted.is_key { Place::Colon } else { Place::AfterString }, quoted.end.len());
        }
        if first == b'\\' && !is_raw {
            return self.escape(quoted, rest);
        }
        let end = if is_raw { StringEnd::Delimiter(quoted.end) } else { StringEnd::Quote(quoted.end) };
        if first == b'<' && self.is_unclosed(end, input)? {
            return self.leave_unclosed_string();
        }
        let after_first = &rest.as_bytes()[1..];
        let plain = match is_raw {
            true => self.format.find_mark(after_first),
            false => memchr::memchr3_iter(quote, b'\\', b'<', after_first)
                .find(|&offset| after_first[offset] != b'<' || marker::may_go_on(after_first, offset)),
        };
        let len = plain.map_or(rest.len(), |offset| offset + 1);
        self.write_escaped(&rest[..len]);
        Ok(len)
    }

    fn escape(&mut self, mut quoted: Quoted, rest: &str) -> Step {
        let (character, len) = match python::escape(rest.as_bytes()) {
            Ok(Some(escape)) => {
                quoted.has_escape = true;
                escape
            }
            Ok(None) => {
                quoted.has_bare_backslash = true;
                (Some('\\'), 1)
            }
            Err(FaultKind::Truncated) => return Err(Wait),
            Err(_) => {
                self.refuse(MALFORMED, "expected an escape that stands for a character");
                (None, 1)
            }
        };
        if let Some(character) = character {
            self.write_escaped(character.encode_utf8(&mut [0; 4]));
        }
        self.go(Place::String(quoted), len)
    }
}
