//! JSON text as an [`Input`]. A value's handle is the offset of its first byte.

use std::borrow::Cow;
use std::ops::Range;

use super::key::SHORT_KEY;
use super::string::{Stopped, Unescaped};
use super::{Fault, FaultKind, Input, Key, Kind, Next, Number, Str, number, scan, skip_space};

pub struct Reader<'t> {
    text: Str<'t>,
    pos: usize,
    unescaped: Unescaped,
}

impl<'t> Reader<'t> {
    /// A reader of the one value in `span`, and that value. Faults are located in the whole of `text`.
    #[inline]
    pub fn new(text: Str<'t>, span: Range<usize>) -> (Self, usize) {
        let text = Str { text: &text.text[..span.end], ..text };
        let root = skip_space(text.text.as_bytes(), span.start);
        (Self { text, pos: root, unescaped: Unescaped::default() }, root)
    }

    #[inline]
    pub fn whole(text: Str<'t>) -> (Self, usize) {
        Self::new(text, 0..text.text.len())
    }

    #[inline]
    fn bytes(&self) -> &'t [u8] {
        self.text.text.as_bytes()
    }

    /// The next byte that is no white space, and its position. Zero stands for the end of the text.
    #[inline]
    fn token(&self, mut pos: usize) -> (u8, usize) {
        loop {
            let byte = self.bytes().get(pos).copied().unwrap_or(0);
            if byte > b' ' || !super::is_space(byte) {
                return (byte, pos);
            }
            pos += 1;
        }
    }

    /// The value of the next member, if it has this short key and is spaced as machines write JSON.
    #[inline(always)]
    fn usual_member(&self, is_first: bool, key: &Key) -> Option<usize> {
        // The longest separator, the key, a space and the first byte of the value: one check of the bounds for all.
        let ahead: &[u8; 3 + SHORT_KEY + 2] = self.bytes().get(self.pos..)?.first_chunk()?;
        let name = match (is_first, ahead) {
            (false, [b',', b'"', ..]) => 2,
            (false, [b',', b' ', b'"', ..]) => 3,
            (true, [b'"', ..]) => 1,
            _ => return None,
        };
        let end = name + key.short_spelling_in(ahead[name..].first_chunk()?)?;
        match ahead[end] {
            b'!'.. => Some(self.pos + end),
            b' ' if ahead[end + 1] > b' ' => Some(self.pos + end + 1),
            _ => None,
        }
    }

    #[inline]
    fn word<const N: usize>(&mut self, at: usize, word: &[u8; N]) -> Result<(), Fault> {
        let rest = self.bytes().get(at..).unwrap_or_default();
        if rest.first_chunk() == Some(word) {
            self.pos = at + N;
            return Ok(());
        }
        Err(Fault::new(if word.starts_with(rest) { FaultKind::Truncated } else { FaultKind::ExpectedValue }, at))
    }

    #[inline(never)]
    fn escaped_string(&mut self, start: usize) -> Result<(), Fault> {
        match self.unescaped.decode(self.text, start)? {
            Stopped::Closed(quote) => self.pos = quote + 1,
            Stopped::Open(end) => return Err(Fault::new(FaultKind::Truncated, end)),
        }
        Ok(())
    }

    /// The string at `at`, and the position after its closing quote.
    #[inline(always)]
    pub(crate) fn string_with_end(&mut self, at: usize) -> Result<(Str<'_>, usize), Fault> {
        let end = scan::find_special(self.bytes(), at + 1);
        if self.bytes().get(end) == Some(&b'"') {
            self.pos = end + 1;
            return Ok((self.text.slice(at + 1..end), self.pos));
        }
        self.escaped_string(at + 1)?;
        Ok((self.unescaped.as_str(), self.pos))
    }

    fn unexpected(&self, kind: FaultKind, pos: usize) -> Fault {
        Fault::unexpected(kind, self.bytes(), pos)
    }
}

impl Input for Reader<'_> {
    type Value = usize;
    /// Whether the first item is still to come.
    type Items = bool;
    /// Whether the first member is still to come.
    type Members = bool;
    const IS_PARSED: bool = false;

    #[inline]
    fn kind(&self, &at: &usize) -> Kind {
        Kind::starting_with(self.bytes().get(at).copied().unwrap_or(0))
    }

    #[inline]
    fn null(&mut self, &at: &usize) -> Result<(), Fault> {
        self.word(at, b"null")
    }

    #[inline]
    fn boolean(&mut self, &at: &usize) -> Result<bool, Fault> {
        if self.bytes().get(at) == Some(&b't') {
            self.word(at, b"true").map(|()| true)
        } else {
            self.word(at, b"false").map(|()| false)
        }
    }

    #[inline(always)]
    fn number(&mut self, &at: &usize) -> Result<Number, Fault> {
        let (number, end) = number::read(self.text.text, at)?;
        self.pos = end;
        Ok(number)
    }

    fn literal(&self, &at: &usize) -> Cow<'_, str> {
        Cow::Borrowed(&self.text.text[at..self.pos])
    }

    #[inline(always)]
    fn string<'a>(&'a mut self, &at: &'a usize) -> Result<Str<'a>, Fault> {
        self.string_with_end(at).map(|(string, _)| string)
    }

    fn other(&mut self, &at: &usize) -> Result<(), Fault> {
        Err(self.unexpected(FaultKind::ExpectedValue, at))
    }

    #[inline]
    fn items(&mut self, &at: &usize) -> Result<bool, Fault> {
        self.pos = at + 1;
        Ok(true)
    }

    #[inline(always)]
    fn next_item(&mut self, _: &usize, first: &mut bool) -> Result<Option<usize>, Fault> {
        match (self.token(self.pos), std::mem::take(first)) {
            ((b',', pos), false) => Ok(Some(self.token(pos + 1).1)),
            ((b']', pos), _) => {
                self.pos = pos + 1;
                Ok(None)
            }
            ((_, pos), true) => Ok(Some(pos)),
            ((_, pos), false) => Err(self.unexpected(FaultKind::ExpectedItemEnd, pos)),
        }
    }

    #[inline]
    fn members(&mut self, at: &usize) -> Result<bool, Fault> {
        self.items(at)
    }

    #[inline(always)]
    fn next_member(&mut self, _: &usize, first: &mut bool, predicted: Option<&Key>) -> Result<Next<usize>, Fault> {
        if let Some(value) = predicted.and_then(|key| self.usual_member(*first, key)) {
            *first = false;
            return Ok(Next::Predicted(value));
        }
        let (byte, key) = match (self.token(self.pos), std::mem::take(first)) {
            ((b',', pos), false) => self.token(pos + 1),
            ((b'}', pos), _) => {
                self.pos = pos + 1;
                return Ok(Next::End);
            }
            (token, true) => token,
            ((_, pos), false) => return Err(self.unexpected(FaultKind::ExpectedMemberEnd, pos)),
        };
        if byte != b'"' {
            return Err(self.unexpected(FaultKind::ExpectedKey, key));
        }
        if let Some(predicted) = predicted
            && let Some(end) = predicted.end_in(self.bytes(), key + 1)
        {
            return Ok(Next::Predicted(self.token(end).1));
        }
        Ok(Next::Key(key))
    }

    #[inline]
    fn member_value(&mut self, _: &mut bool) -> Result<usize, Fault> {
        match self.token(self.pos) {
            (b':', pos) => Ok(self.token(pos + 1).1),
            (_, pos) => Err(self.unexpected(FaultKind::ExpectedColon, pos)),
        }
    }

    fn identity(&self, &at: &usize) -> usize {
        at
    }

    fn position(&self) -> usize {
        self.pos
    }

    fn resume(&mut self, position: usize) {
        self.pos = position;
    }

    #[inline]
    fn finish(&mut self) -> Result<(), Fault> {
        match skip_space(self.bytes(), self.pos) {
            end if end < self.bytes().len() => Err(Fault::new(FaultKind::TrailingText, end)),
            _ => Ok(()),
        }
    }

    fn source(&self) -> Option<&str> {
        Some(self.text.text)
    }
}
