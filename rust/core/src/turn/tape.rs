//! One event as a list of its values, found in a single pass that also checks the JSON.
//!
//! The readers of events look at several members of an object, in an order of their own. In text each look would be
//! another pass; on a tape it is a step from token to token.

use smallvec::SmallVec;

use super::{At, Body, Cursor, Read, TextBody, Unreadable};
use crate::json::string::{Stopped, Unescaped};
use crate::json::{Kind, Str, is_same, scan, skip, skip_space};

/// A longer event is read as text, because a tape can take many times the memory of its event.
const LONGEST: usize = 1 << 20;
/// Stands for the container of the root.
const NO_TOKEN: u32 = u32::MAX;

/// Room for the values of most events, without the heap.
pub(crate) type Tokens = SmallVec<[Token; 128]>;

/// One value. The tokens of what it holds come right after it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Token {
    /// Where its key is, without the quotes. An item's is empty.
    key_start: u32,
    key_end: u32,
    start: u32,
    end: u32,
    /// The token after all that it holds. While a container is being scanned, this is the container around it.
    next: u32,
    pub kind: Kind,
    has_escapes: bool,
    /// Whether a reader has asked for its content, and not only for its kind.
    pub is_read: bool,
}

impl Token {
    #[inline]
    pub(crate) fn span(&self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub(crate) struct Tape<'a> {
    text: Str<'a>,
    tokens: &'a mut [Token],
    unescaped: &'a mut Unescaped,
}

impl<'a> Tape<'a> {
    /// `None` if the text is no JSON, is very long, or spells a key in an unusual way. [`TextBody`] reads those.
    #[inline]
    pub(crate) fn new(text: Str<'a>, tokens: &'a mut Tokens, unescaped: &'a mut Unescaped) -> Option<Self> {
        if text.as_str().len() > LONGEST {
            return None;
        }
        scan_values(text.as_str(), tokens)?;
        Some(Self { text, tokens, unescaped })
    }

    pub(crate) fn text(&self) -> &'a str {
        self.text.as_str()
    }

    pub(crate) fn tokens(&self) -> &[Token] {
        self.tokens
    }

    /// Where the value is in the text. All that it holds counts as read.
    #[inline]
    fn read_whole(&mut self, at: At) -> std::ops::Range<usize> {
        let token = self.tokens[at.0];
        for held in &mut self.tokens[at.0..token.next as usize] {
            held.is_read = true;
        }
        token.span()
    }

    /// The next token that the container of `cursor` holds directly.
    #[inline(always)]
    fn next_child(&self, cursor: &mut Cursor) -> Option<usize> {
        let child = cursor.position.max(cursor.container.0 + 1);
        if child >= self.tokens[cursor.container.0].next as usize {
            return None;
        }
        cursor.position = self.tokens[child].next as usize;
        Some(child)
    }
}

fn scan_values(text: &str, tokens: &mut Tokens) -> Option<()> {
    let bytes = text.as_bytes();
    let mut pos = 0;
    let mut container = NO_TOKEN;
    let mut closer = b']';
    loop {
        let mut key = 0..0;
        pos = next_token(bytes, pos)?;
        if closer == b'}' {
            key = plain_key(bytes, pos)?;
            pos = next_token(bytes, key.end + 2)?;
        }
        let start = pos;
        let mut has_escapes = false;
        let kind = Kind::starting_with(bytes[pos]);
        pos = match kind {
            Kind::String => {
                let special = scan::find_special(bytes, pos + 1);
                has_escapes = bytes.get(special) != Some(&b'"');
                if has_escapes { skip::value(text, pos).ok()? } else { special + 1 }
            }
            Kind::Object | Kind::Array => pos + 1,
            _ => skip::value(text, pos).ok()?,
        };
        let own = tokens.len() as u32;
        let is_container = matches!(kind, Kind::Object | Kind::Array);
        tokens.push(Token {
            key_start: key.start as u32,
            key_end: key.end as u32,
            start: start as u32,
            end: pos as u32,
            next: if is_container { container } else { own + 1 },
            kind,
            has_escapes,
            is_read: false,
        });
        if is_container {
            container = own;
            closer = closer_of(kind);
            pos = next_token(bytes, pos)?;
            if bytes[pos] != closer {
                continue;
            }
        }
        // Close containers until a comma announces another value.
        loop {
            if container == NO_TOKEN {
                return (skip_space(bytes, pos) == bytes.len()).then_some(());
            }
            pos = next_token(bytes, pos)? + 1;
            if bytes[pos - 1] == b',' {
                break;
            }
            if bytes[pos - 1] != closer {
                return None;
            }
            let count = tokens.len() as u32;
            let closed = &mut tokens[container as usize];
            closed.end = pos as u32;
            container = std::mem::replace(&mut closed.next, count);
            closer = tokens.get(container as usize).map_or(b']', |outer| closer_of(outer.kind));
        }
    }
}

#[inline(always)]
fn closer_of(container: Kind) -> u8 {
    if container == Kind::Object { b'}' } else { b']' }
}

/// The first position from `pos` on that holds no white space, unless the text ends before.
#[inline(always)]
fn next_token(bytes: &[u8], pos: usize) -> Option<usize> {
    if *bytes.get(pos)? > b' ' {
        return Some(pos);
    }
    Some(skip_space(bytes, pos)).filter(|&pos| pos < bytes.len())
}

/// Where the name of the key at `pos` is, if it has no escapes and its colon follows at once.
#[inline(always)]
fn plain_key(bytes: &[u8], pos: usize) -> Option<std::ops::Range<usize>> {
    let end = scan::find_special(bytes, pos + 1);
    (bytes[pos] == b'"' && bytes.get(end..end + 2)? == b"\":").then_some(pos + 1..end)
}

impl Body for Tape<'_> {
    fn root(&self) -> At {
        At(0)
    }

    fn kind_of(&self, at: At) -> Kind {
        self.tokens[at.0].kind
    }

    fn member(&mut self, cursor: &mut Cursor, keys: &'static [&'static str]) -> Read<Option<(usize, At)>> {
        while let Some(child) = self.next_child(cursor) {
            let token = &self.tokens[child];
            let key = &self.text.as_str().as_bytes()[token.key_start as usize..token.key_end as usize];
            let Some(position) = keys.iter().position(|wanted| is_same(wanted.as_bytes(), key)) else { continue };
            if cursor.marks & 1 << position != 0 {
                return Err(Unreadable::Content(format!("the response repeats the key {:?}", keys[position])));
            }
            cursor.marks |= 1 << position;
            let value = if token.kind == Kind::Null { At::NULL } else { At(child) };
            return Ok(Some((position, value)));
        }
        Ok(None)
    }

    fn item(&mut self, cursor: &mut Cursor) -> Read<Option<At>> {
        Ok(self.next_child(cursor).map(At))
    }

    fn exact_string(&mut self, at: At) -> Read<Option<Str<'_>>> {
        let token = &mut self.tokens[at.0];
        token.is_read = true;
        let span = token.span();
        if !token.has_escapes {
            return Ok(Some(self.text.slice(span.start + 1..span.end - 1)));
        }
        // The scan has checked the string, so only a lone surrogate can be wrong with it.
        match self.unescaped.decode(self.text, span.start + 1) {
            Ok(Stopped::Closed(_)) => Ok(Some(self.unescaped.as_str())),
            _ => Ok(None),
        }
    }

    fn lossy_string(&mut self, at: At) -> String {
        let start = self.read_whole(at).start;
        TextBody::new(self.text).lossy_string(At(start))
    }

    fn json(&mut self, at: At) -> Read<Option<String>> {
        Ok(self.source(at).map(str::to_owned))
    }

    fn tree(&mut self, at: At) -> Read<serde_json::Value> {
        let start = self.read_whole(at).start;
        TextBody::new(self.text).tree(At(start))
    }

    fn source(&mut self, at: At) -> Option<&str> {
        let span = self.read_whole(at);
        Some(&self.text.as_str()[span])
    }
}

#[cfg(test)]
mod tests {
    use super::{Tokens, scan_values};

    fn values_of(text: &str) -> Option<Vec<&str>> {
        let mut tokens = Tokens::new();
        scan_values(text, &mut tokens)?;
        Some(tokens.iter().map(|token| &text[token.span()]).collect())
    }

    #[test]
    fn values_come_in_the_order_of_their_starts() {
        let text = r#"{"a": [1, {}, [ ]], "b":"\"" }"#;
        assert_eq!(values_of(text).unwrap(), [text, "[1, {}, [ ]]", "1", "{}", "[ ]", r#""\"""#]);
    }

    #[test]
    fn what_is_no_json_has_no_tape() {
        for text in ["", "{", "[1,]", "[,]", r#"{"a":1,}"#, r#"{"a"}"#, "{a:1}", "[}", "{}{}", "[1 2]", "[\"\n\"]", "[x]"] {
            assert_eq!(values_of(text), None, "{text}");
        }
    }
}
