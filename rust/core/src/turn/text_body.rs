//! JSON text as a [`Body`]. No tree is built: a value is the offset of its first byte.

use std::ops::Range;

use serde_json::{Map, Value};

use super::{At, Body, Cursor, Keys, Read, Unreadable};
use crate::issue::{Issue, TRUNCATED};
use crate::json::escape::escape;
use crate::json::{Fault, FaultKind, Input, Kind, Next, Reader, Str, scan, skip};
use crate::limits;

pub struct TextBody<'t> {
    text: Str<'t>,
    reader: Reader<'t>,
    root: usize,
    /// Of the values that were read to their end, the one that ends last. Its container goes on from there.
    furthest: Range<usize>,
}

impl Unreadable {
    #[cold]
    pub fn not_json(issue: Issue) -> Self {
        let cause = if issue.code == TRUNCATED { "the text ends early" } else { &issue.message };
        Self::Content(format!("the response cannot be read as JSON: {cause}"))
    }
}

impl<'t> TextBody<'t> {
    pub fn new(text: Str<'t>) -> Self {
        let (reader, root) = Reader::whole(text);
        Self { text, reader, root, furthest: 0..0 }
    }

    pub fn text(&self) -> Str<'t> {
        self.text
    }

    /// Notes that the value at `at` was read, and ends at `end`.
    #[inline]
    pub fn passed(&mut self, at: At, end: usize) {
        if end > self.furthest.end {
            self.furthest = at.0..end;
        }
    }

    #[inline]
    pub fn end_of(&mut self, at: At) -> Read<usize> {
        if self.furthest.start == at.0 && !self.furthest.is_empty() {
            return Ok(self.furthest.end);
        }
        skip::value(self.text.as_str(), at.0).map_err(|fault| self.unreadable(fault))
    }

    /// Checks that the whole text is one JSON value, whatever part of it was read.
    pub fn finish(&mut self) -> Read<()> {
        let end = self.end_of(At(self.root))?;
        self.reader.resume(end);
        self.reader.finish().map_err(|fault| self.unreadable(fault))
    }

    #[cold]
    fn unreadable(&self, fault: Fault) -> Unreadable {
        Unreadable::not_json(Issue::in_text(fault, self.text.as_str()))
    }

    /// Moves the reader behind what `cursor` gave last, and says whether that was nothing yet.
    #[inline]
    fn resume(&mut self, cursor: &Cursor) -> Read<bool> {
        let is_first = cursor.position == 0;
        let position = if is_first { cursor.container.0 + 1 } else { self.end_of(At(cursor.position))? };
        self.reader.resume(position);
        Ok(is_first)
    }

    /// The next wanted member: the position of its key in `keys`, and the offset of its value.
    #[inline(always)]
    fn wanted(&mut self, mut is_first: bool, keys: &Keys) -> Result<Option<(usize, usize)>, Fault> {
        while let Next::Key(key) = self.reader.next_member(&0, &mut is_first, None)? {
            let found = self.key_among(key, keys)?;
            let value = self.reader.member_value(&mut is_first)?;
            match found {
                Some(position) => return Ok(Some((position, value))),
                None => self.reader.resume(skip::value(self.text.as_str(), value)?),
            }
        }
        Ok(None)
    }

    /// Reads the key whose quote is at `start`, and gives its position in `keys`.
    #[inline(always)]
    fn key_among(&mut self, start: usize, keys: &Keys) -> Result<Option<usize>, Fault> {
        let bytes = self.text.as_str().as_bytes();
        let end = scan::find_special(bytes, start + 1);
        if bytes.get(end) != Some(&b'"') {
            return self.escaped_key_among(start, keys);
        }
        self.reader.resume(end + 1);
        Ok(keys.position(&bytes[start + 1..end]))
    }

    /// A key with a lone surrogate is sound JSON, and no reader wants it.
    #[cold]
    fn escaped_key_among(&mut self, start: usize, keys: &Keys) -> Result<Option<usize>, Fault> {
        if let Ok(key) = self.reader.string(&start) {
            return Ok(keys.position(key.as_str().as_bytes()));
        }
        self.reader.resume(skip::value(self.text.as_str(), start)?);
        Ok(None)
    }

    /// The value at `at`, with null for each container that is more than `depth` levels down.
    fn tree_within(&mut self, at: At, depth: usize) -> Read<Value> {
        let mut cursor = Cursor { container: at, position: 0, marks: 0 };
        match self.kind_of(at) {
            Kind::Array | Kind::Object if depth == 0 => Ok(Value::Null),
            Kind::Array => {
                let mut items = Vec::new();
                while let Some(item) = self.item(&mut cursor)? {
                    items.push(self.tree_within(item, depth - 1)?);
                }
                Ok(items.into())
            }
            Kind::Object => {
                let mut members = Map::new();
                while let Some((key, value)) = self.any_member(&mut cursor)? {
                    members.insert(key, self.tree_within(value, depth - 1)?);
                }
                Ok(members.into())
            }
            Kind::String => Ok(self.owned_string(at)?.into()),
            _ => Ok(self.json(at)?.and_then(|scalar| scalar.parse().ok()).unwrap_or_default()),
        }
    }

    /// The next member, whatever its key is.
    fn any_member(&mut self, cursor: &mut Cursor) -> Read<Option<(String, At)>> {
        let mut is_first = self.resume(cursor)?;
        let next = self.reader.next_member(&0, &mut is_first, None).map_err(|fault| self.unreadable(fault))?;
        let Next::Key(key) = next else {
            self.passed(cursor.container, self.reader.position());
            return Ok(None);
        };
        let name = self.owned_string(At(key))?;
        let end = self.end_of(At(key))?;
        self.reader.resume(end);
        cursor.position = self.reader.member_value(&mut is_first).map_err(|fault| self.unreadable(fault))?;
        Ok(Some((name, At(cursor.position))))
    }

    fn owned_string(&mut self, at: At) -> Read<String> {
        let mut string = String::new();
        <dyn Body>::append(self, at, &mut string)?;
        Ok(string)
    }
}

impl Body for TextBody<'_> {
    fn root(&self) -> At {
        At(self.root)
    }

    #[inline]
    fn kind_of(&self, at: At) -> Kind {
        self.reader.kind(&at.0)
    }

    #[inline]
    fn member(&mut self, cursor: &mut Cursor, keys: &'static Keys) -> Read<Option<(usize, At)>> {
        let is_first = self.resume(cursor)?;
        let Some((position, value)) = self.wanted(is_first, keys).map_err(|fault| self.unreadable(fault))? else {
            self.passed(cursor.container, self.reader.position());
            return Ok(None);
        };
        if cursor.marks & 1 << position != 0 {
            return Err(Unreadable::Content(format!("the response repeats the key {:?}", keys.names[position])));
        }
        cursor.marks |= 1 << position;
        cursor.position = value;
        if self.reader.kind(&value) == Kind::Null {
            return Ok(Some((position, At::NULL)));
        }
        Ok(Some((position, At(value))))
    }

    fn item(&mut self, cursor: &mut Cursor) -> Read<Option<At>> {
        let mut is_first = self.resume(cursor)?;
        let item = self.reader.next_item(&0, &mut is_first).map_err(|fault| self.unreadable(fault))?;
        match item {
            Some(item) => cursor.position = item,
            None => self.passed(cursor.container, self.reader.position()),
        }
        Ok(item.map(At))
    }

    #[inline]
    fn exact_string(&mut self, at: At) -> Read<Option<Str<'_>>> {
        let text = self.text.as_str();
        match self.reader.string_with_end(at.0) {
            Ok((string, end)) => {
                if end > self.furthest.end {
                    self.furthest = at.0..end;
                }
                Ok(Some(string))
            }
            Err(fault) if fault.kind == FaultKind::LoneSurrogate => Ok(None),
            Err(fault) => Err(Unreadable::not_json(Issue::in_text(fault, text))),
        }
    }

    fn lossy_string(&mut self, at: At) -> String {
        let text = self.text.as_str();
        let mut pos = at.0 + 1;
        let mut string = String::new();
        while let Some(plain) = text.get(pos..).and_then(|rest| rest.find(['"', '\\'])) {
            string.push_str(&text[pos..pos + plain]);
            pos += plain;
            let (character, end) = match escape(text.as_bytes(), pos) {
                _ if text.as_bytes()[pos] == b'"' => break,
                Ok(escaped) => escaped,
                Err(_) => (char::REPLACEMENT_CHARACTER, pos + r"\ud800".len()),
            };
            string.push(character);
            pos = end;
        }
        string
    }

    fn json(&mut self, at: At) -> Read<Option<String>> {
        let end = self.end_of(at)?;
        Ok(Some(self.text.as_str()[at.0..end].to_owned()))
    }

    fn tree(&mut self, at: At) -> Read<Value> {
        crate::stack::with_room(|| self.tree_within(at, limits::RESPONSE_NESTING))
    }
}
