//! One event as a list of its values, found in a single pass that also checks the JSON.
//!
//! The readers of events look at several members of an object, in an order of their own. In text each look would be
//! another pass; on a tape it is a step from token to token.

use std::ops::Range;

use super::{At, Body, Cursor, Keys, Read, TextBody, Unreadable};
use crate::json::string::{Stopped, Unescaped};
use crate::json::{Kind, Str, scan, skip, skip_space};

/// A longer event is read as text, because a tape can take many times the memory of its event.
const LONGEST: usize = 1 << 18;
/// So is a deeper one, because the scan recurses.
const DEEPEST: usize = 32;

/// One value. The tokens of what it holds come right after it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Token {
    /// Where its key is, without the quotes. An item's is empty.
    key_start: u32,
    key_end: u32,
    start: u32,
    end: u32,
    /// The token after all that it holds.
    next: u32,
    pub kind: Kind,
    pub has_escapes: bool,
    /// Whether a reader has asked for its content, and not only for its kind.
    pub is_read: bool,
}

impl Token {
    #[inline(always)]
    fn new(key: Range<usize>, span: Range<usize>, kind: Kind) -> Self {
        Self {
            key_start: key.start as u32,
            key_end: key.end as u32,
            start: span.start as u32,
            end: span.end as u32,
            next: 0,
            kind,
            has_escapes: false,
            is_read: false,
        }
    }

    #[inline]
    pub(crate) fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub(crate) struct Tape<'a> {
    text: Str<'a>,
    tokens: &'a mut [Token],
    unescaped: &'a mut Unescaped,
}

impl<'a> Tape<'a> {
    /// `None` if the text is no JSON object, is very large, or is spelled in an unusual way. [`TextBody`] reads those.
    #[inline]
    pub(crate) fn new(text: Str<'a>, tokens: &'a mut Vec<Token>, unescaped: &'a mut Unescaped) -> Option<Self> {
        if text.as_str().len() > LONGEST {
            return None;
        }
        scan_values(text.as_str(), tokens)?;
        Some(Self { text, tokens, unescaped })
    }

    pub(crate) fn tokens(&self) -> &[Token] {
        self.tokens
    }

    /// Where the value is in the text. All that it holds counts as read.
    #[inline]
    fn read_whole(&mut self, at: At) -> Range<usize> {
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

fn scan_values(text: &str, tokens: &mut Vec<Token>) -> Option<()> {
    /// The bytes for each value in events that are dense with them.
    const DENSE: usize = 16;
    tokens.clear();
    tokens.reserve(text.len() / DENSE + 4);
    let root = text.starts_with('{').then_some(Token::new(0..0, 0..0, Kind::Object))?;
    let end = container::<b'}'>(text, root, DEEPEST, tokens)?;
    (end == text.len()).then_some(())
}

/// Scans the object or array that `own` starts, and gives its end.
fn container<const CLOSER: u8>(text: &str, own: Token, room: usize, tokens: &mut Vec<Token>) -> Option<usize> {
    let bytes = text.as_bytes();
    let room = room.checked_sub(1)?;
    let position = tokens.len();
    tokens.push(own);
    let (mut byte, mut pos) = next_token(bytes, own.start as usize + 1)?;
    while byte != CLOSER || tokens.len() > position + 1 {
        let mut key = 0..0;
        if CLOSER == b'}' {
            key = pos + 1..scan::find_special(bytes, pos + 1);
            // A key with escapes, or with a blank before its colon, is unusual.
            if byte != b'"' || bytes.get(key.end..)?.first_chunk() != Some(b"\":") {
                return None;
            }
            (byte, pos) = next_token(bytes, key.end + 2)?;
        }
        let end = match byte {
            b'{' => container::<b'}'>(text, Token::new(key, pos..pos, Kind::Object), room, tokens)?,
            b'[' => container::<b']'>(text, Token::new(key, pos..pos, Kind::Array), room, tokens)?,
            _ => {
                let (kind, end, has_escapes) = scalar(text, byte, pos)?;
                tokens.push(Token { next: tokens.len() as u32 + 1, has_escapes, ..Token::new(key, pos..end, kind) });
                end
            }
        };
        (byte, pos) = next_token(bytes, end)?;
        match byte {
            b',' => (byte, pos) = next_token(bytes, pos + 1)?,
            _ if byte == CLOSER => break,
            _ => return None,
        }
    }
    let next = tokens.len() as u32;
    let own = tokens.get_mut(position)?;
    own.end = pos as u32 + 1;
    own.next = next;
    Some(pos + 1)
}

/// The kind and the end of the scalar that starts with `byte` at `pos`, and whether it is a string with escapes.
#[inline(always)]
fn scalar(text: &str, byte: u8, pos: usize) -> Option<(Kind, usize, bool)> {
    let bytes = text.as_bytes();
    if byte == b'"' {
        let special = scan::find_special(bytes, pos + 1);
        if bytes.get(special) == Some(&b'"') {
            return Some((Kind::String, special + 1, false));
        }
    } else if bytes[pos..].starts_with(b"null") {
        return Some((Kind::Null, pos + 4, false));
    } else if let Some(end) = end_of_count(bytes, pos) {
        return Some((Kind::Number, end, false));
    }
    Some((Kind::starting_with(byte), end_of_other(text, pos)?, byte == b'"'))
}

#[inline(never)]
fn end_of_other(text: &str, pos: usize) -> Option<usize> {
    skip::value(text, pos).ok()
}

/// The end of the number at `pos`, if that has digits alone, as nearly all numbers in events have.
#[inline(always)]
pub(crate) fn end_of_count(bytes: &[u8], pos: usize) -> Option<usize> {
    let mut end = pos + 1;
    match bytes.get(pos)? {
        b'0' => {}
        b'1'..=b'9' => {
            while bytes.get(end)?.is_ascii_digit() {
                end += 1;
            }
        }
        _ => return None,
    }
    matches!(bytes.get(end)?, b',' | b'}' | b']' | b' ').then_some(end)
}

/// The first byte from `pos` on that is no white space, and its position.
#[inline(always)]
fn next_token(bytes: &[u8], pos: usize) -> Option<(u8, usize)> {
    match *bytes.get(pos)? {
        byte @ b'!'.. => Some((byte, pos)),
        _ => {
            let pos = skip_space(bytes, pos);
            Some((*bytes.get(pos)?, pos))
        }
    }
}

#[cold]
fn repeated(key: &str) -> Unreadable {
    Unreadable::Content(format!("the response repeats the key {key:?}"))
}

impl Body for Tape<'_> {
    fn root(&self) -> At {
        At(0)
    }

    fn kind_of(&self, at: At) -> Kind {
        self.tokens[at.0].kind
    }

    fn member(&mut self, cursor: &mut Cursor, keys: &'static Keys) -> Read<Option<(usize, At)>> {
        while let Some(child) = self.next_child(cursor) {
            let token = &self.tokens[child];
            let key = &self.text.as_str().as_bytes()[token.key_start as usize..token.key_end as usize];
            let Some(position) = keys.position(key) else { continue };
            if cursor.marks & 1 << position != 0 {
                return Err(repeated(keys.names[position]));
            }
            cursor.marks |= 1 << position;
            let value = if token.kind == Kind::Null { At::NULL } else { At(child) };
            return Ok(Some((position, value)));
        }
        Ok(None)
    }

    fn fields(&mut self, object: At, keys: &'static Keys, found: &mut [At]) -> Read<()> {
        let bytes = self.text.as_str().as_bytes();
        let own = &self.tokens[object.0];
        let held = if own.kind == Kind::Object { &self.tokens[..own.next as usize] } else { &[] };
        let mut child = object.0 + 1;
        while let Some(token) = held.get(child) {
            if let Some(position) = keys.position(&bytes[token.key_start as usize..token.key_end as usize]) {
                let value = if token.kind == Kind::Null { At::NULL } else { At(child) };
                if std::mem::replace(&mut found[position], value) != At::ABSENT {
                    return Err(repeated(keys.names[position]));
                }
            }
            child = token.next as usize;
        }
        Ok(())
    }

    fn small_number(&mut self, at: At) -> Option<u64> {
        /// More digits might not fit.
        const MOST_DIGITS: usize = 18;
        let token = &mut self.tokens[at.0];
        token.is_read = true;
        let digits = Some(&self.text.as_str().as_bytes()[token.span()]).filter(|digits| digits.len() <= MOST_DIGITS)?;
        digits.iter().try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + u64::from(digit - b'0')))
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
    use super::scan_values;

    fn values_of(text: &str) -> Option<Vec<&str>> {
        let mut tokens = Vec::new();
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
        for text in ["", "{", r#"{"a":1,}"#, r#"{"a"}"#, "{a:1}", "{]", "{}{}"] {
            assert_eq!(values_of(text), None, "{text}");
        }
        for value in ["[1,]", "[,]", "[}", "[1 2]", "\"\n\"", "x", "01", "1.", "nul", "nullx"] {
            assert_eq!(values_of(&format!(r#"{{"a":{value}}}"#)), None, "{value}");
        }
    }
}
