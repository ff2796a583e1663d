//! Arguments as literals: Python's, and Gemma's with bare keys and raw strings.

use super::formats::Body;
use super::marker::{self, Wait};
use super::signs::is_dotted_name;
use super::{AMBIGUOUS, Input, MALFORMED, Reader, Step, space, until_tag};
use crate::issue::Issue;
use crate::json::{FaultKind, python};
use crate::limits;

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

/// Whether something that no name holds comes before any `=`.
fn is_positional(argument: &str) -> bool {
    let ends_name = |byte: &&u8| byte.is_ascii_punctuation() && !b"_.-".contains(byte);
    marker::window(argument).iter().find(ends_name).is_some_and(|&byte| byte != b'=')
}

impl Reader {
    pub(super) fn begin_literals(&mut self) -> super::Place {
        self.call.open_literals.clear();
        self.call.open_literals.push(Container::new(if self.delimiter().is_some() { b'}' } else { b')' }, true));
        super::Place::Literal(Place::Entry)
    }

    #[inline]
    fn delimiter(&self) -> Option<&'static str> {
        if let Body::Delimited(delimiter) = self.syntax.body { Some(delimiter) } else { None }
    }

    #[inline]
    fn go(&mut self, place: Place, taken: usize) -> Step {
        self.place = super::Place::Literal(place);
        Ok(taken)
    }

    #[inline]
    pub(super) fn literal(&mut self, place: Place, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        let (first, depth) = (rest.as_bytes()[0], self.call.open_literals.len());
        let container = &mut self.call.open_literals[depth - 1];
        match (place, space(rest)) {
            (Place::String(quoted), _) => self.quoted(quoted, rest),
            (_, Some(len)) => Ok(len),
            (Place::Entry | Place::AfterValue | Place::AfterString, _) if first == container.closer => {
                self.close_container(rest)
            }
            (Place::AfterValue | Place::AfterString, _) if first == b',' => {
                container.has_comma = true;
                self.go(Place::Entry, 1)
            }
            (Place::AfterString, _) if self.delimiter().is_some() => {
                self.unexpected("',' or a bracket", rest, AMBIGUOUS)
            }
            (Place::AfterValue | Place::AfterString, _) => self.unexpected("',' or a bracket", rest, MALFORMED),
            (Place::Entry, _) => self.entry(rest),
            (Place::Colon, _) if first == b':' => {
                self.write(":");
                self.go(Place::Value, 1)
            }
            (Place::Colon, _) => self.unexpected("':'", rest, MALFORMED),
            (Place::Value, _) => self.value(rest),
        }
    }

    fn close_container(&mut self, rest: &str) -> Step {
        let Some(&container) = self.call.open_literals.last() else { return Ok(1) };
        let is_tuple = container.closer == b')' && !container.has_keys;
        if is_tuple && container.has_entry && !container.has_comma {
            return self.unexpected("a comma in a tuple", rest, MALFORMED);
        }
        self.call.open_literals.pop();
        self.write(if container.has_keys { "}" } else { "]" });
        if self.call.open_literals.is_empty() {
            self.end_body();
            return Ok(1);
        }
        self.go(Place::AfterValue, 1)
    }

    #[inline]
    fn entry(&mut self, rest: &str) -> Step {
        let depth = self.call.open_literals.len();
        let container = self.call.open_literals[depth - 1];
        let comma = if container.has_entry { "," } else { "" };
        let is_keyword = depth == 1 && self.delimiter().is_none();
        let quote = if container.has_keys && !is_keyword { self.quote(rest)? } else { None };
        let (place, taken) = if !container.has_keys {
            self.write(comma);
            (Place::Value, 0)
        } else if let Some(end) = quote {
            self.write(comma);
            (self.begin_string(end, true), end.len())
        } else {
            if is_keyword && is_positional(rest) {
                return self.unexpected("a keyword argument", rest, MALFORMED);
            }
            let key =
                marker::at(if is_keyword { "$key=" } else { "$key:" }, rest)?.filter(|key| match self.delimiter() {
                    // JSON's quotes may or may not be part of a bare key.
                    Some(_) if key.label.starts_with('"') && key.label.ends_with('"') => false,
                    Some(_) => !key.label.is_empty() && !key.label.contains([',', '{', '}', '<']),
                    None => is_keyword && is_dotted_name(key.label),
                });
            let Some(key) = key else {
                return self.unexpected(if is_keyword { "a keyword argument" } else { "a key" }, rest, MALFORMED);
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
    fn quote(&self, rest: &str) -> Result<Option<&'static str>, Wait> {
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
            self.place = super::Place::Lost;
            return Ok(0);
        }
        self.call.open_literals.push(container);
        self.write(if container.has_keys { "{" } else { "[" });
        self.go(Place::Entry, 1)
    }

    /// A number or a constant.
    #[inline]
    fn word(&mut self, rest: &str) -> Step {
        let len = rest.bytes().take(WORD).take_while(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(byte));
        let len = len.count();
        if len == rest.len() && len < WORD {
            return Err(Wait);
        }
        let word = &rest[..len];
        match super::typing::as_json(word).map(Into::into).or_else(|| python::number(word).map(std::borrow::Cow::Owned))
        {
            Some(json) if len < WORD => self.write(&json),
            _ => return self.unexpected("a literal value", rest, MALFORMED),
        }
        self.go(Place::AfterValue, len)
    }

    #[inline]
    fn quoted(&mut self, mut quoted: Quoted, rest: &str) -> Step {
        let is_raw = self.delimiter().is_some();
        let (quote, bytes) = (quoted.end.as_bytes()[0], rest.as_bytes());
        if bytes[0] == quote && marker::at(quoted.end, rest)?.is_some() {
            self.write("\"");
            if quoted.has_escape && quoted.has_bare_backslash {
                self.refuse(AMBIGUOUS, "a string mixes escapes with bare backslashes");
            }
            return self.go(if quoted.is_key { Place::Colon } else { Place::AfterString }, quoted.end.len());
        }
        if is_raw || bytes[0] != b'\\' {
            let plain = || memchr::memchr2(quote, b'\\', &bytes[1..]).map_or(rest.len(), |offset| offset + 1);
            let len = if is_raw { until_tag(rest) } else { plain() };
            self.write_escaped(&rest[..len]);
            return Ok(len);
        }
        let (character, len) = match python::escape(bytes) {
            Ok(Some(escape)) => escape,
            Ok(None) => (Some('\\'), 1),
            Err(FaultKind::Truncated) => return Err(Wait),
            Err(_) => return self.unexpected("an escape that stands for a character", rest, MALFORMED),
        };
        *(if len == 1 { &mut quoted.has_bare_backslash } else { &mut quoted.has_escape }) = true;
        if let Some(character) = character {
            self.write_escaped(character.encode_utf8(&mut [0; 4]));
        }
        self.go(Place::String(quoted), len)
    }
}
