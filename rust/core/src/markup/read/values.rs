//! A raw value as JSON. It is written as soon as its type is certain, so that a stream can show it.

use super::tags::Place;
use super::{Input, Reader, is_blank};
use crate::issue::{Issue, JSON_INVALID, Segment};
use crate::json::escape::push_escaped;
use crate::json::{Kind, Repairer};
use crate::markup::marker::{self, Marker};
use crate::markup::syntax::{Tags, Types};
use crate::markup::typing::{Declared, as_json};
use crate::markup::{SPACE, Slip};
use crate::shape::Kinds;

/// The raw value that is open.
#[derive(Debug, Default)]
pub(super) struct Value {
    /// Where its member, and the value itself, start in the arguments.
    member: usize,
    start: usize,
    /// The kinds that it may have; `None` if the text says that it is JSON.
    pub kinds: Option<Kinds>,
    writing: Writing,
    pub has_opening_break: bool,
    /// The framing that may come before its closing tag.
    pub closing_break: &'static str,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum Writing {
    /// Its type is not certain yet.
    #[default]
    Held,
    /// It is held to its end, because `repair` may trim it.
    HeldWhole,
    String,
    /// An object or an array where no string fits. It is copied as it comes, and checked at its end.
    Container,
}

impl Value {
    #[inline]
    pub fn may_be_string(&self) -> bool {
        self.kinds.is_some_and(|kinds| kinds.meets(Kinds::STRING))
    }
}

impl Reader {
    /// Starts the value whose opening tag has been read.
    #[inline]
    pub(super) fn begin_value(&mut self, tags: &'static Tags, open: Marker<'_>, input: Input<'_, '_>) {
        self.check_bars(open);
        let key = tags.unescape(open.label);
        let is_item = tags.nests() && self.push_element(&key);
        let arguments = &mut self.parts().arguments;
        let member = arguments.len();
        if !arguments.ends_with(['{', '[']) {
            arguments.push(',');
        }
        if !is_item {
            arguments.push('"');
            push_escaped(arguments, &key);
            arguments.push_str("\":");
        }
        self.call.value = Value { member, start: arguments.len(), ..Value::default() };
        self.call.held.clear();

        if tags.types == Types::Encoding && matches!(open.detail, "dict" | "list") {
            self.begin_container(tags, open.detail == "list");
            if open.closes_itself {
                self.slip(Slip::SelfClosingTag);
                self.end_container();
            }
            return;
        }
        self.call.value.kinds = match open.detail {
            "" => Some(self.declared_kinds(tags, &key, input)),
            "true" | "string" | "raw" => Some(Kinds::STRING),
            _ => None,
        };
        if self.may_repair && self.declared(input).is_some_and(|declared| declared.constrains_strings()) {
            self.call.value.writing = Writing::HeldWhole;
        } else if self.call.value.kinds == Some(Kinds::STRING) && !tags.is_keyed() {
            self.call.value.writing = Writing::String;
            self.write("\"");
        }
        let place = match tags {
            Tags { has_own_lines: true, .. } => Place::LineBreak,
            _ if tags.is_keyed() => Place::Content,
            _ => Place::Value,
        };
        self.place = super::Place::Tags(tags, place);
        if open.closes_itself {
            self.slip(Slip::SelfClosingTag);
            self.end_value(tags, "", input);
        }
    }

    #[inline]
    fn declared_kinds(&mut self, tags: &Tags, key: &str, input: Input<'_, '_>) -> Kinds {
        let Some(plan) = (input.tools)(&self.parts().name) else { return Kinds::ALL };
        if tags.nests() {
            return self.declared_element(Declared::root(plan)).kinds;
        }
        Declared::kinds_of_argument(plan, key)
    }

    /// What the schema allows for the open value; `None` for an unknown tool.
    fn declared<'p>(&mut self, input: Input<'_, 'p>) -> Option<Declared<'p>> {
        let root = Declared::root((input.tools)(&self.parts().name)?);
        if self.call.open_elements.is_empty() {
            return Some(root.member(&self.key()));
        }
        Some(self.declared_element(root))
    }

    /// The key of the open value, read back from the arguments. It is empty for the item of a list.
    fn key(&mut self) -> String {
        let Value { member, start, .. } = self.call.value;
        let quoted = self.parts().arguments[member..start].trim_matches([',', ':']);
        serde_json::from_str(quoted).unwrap_or_default()
    }

    /// Adds to the value, and gives the length of `piece`.
    pub(super) fn push_raw(&mut self, piece: &str) -> usize {
        match self.call.value.writing {
            Writing::String => self.write_escaped(piece),
            Writing::Container => self.write(piece),
            Writing::HeldWhole => self.call.held.push_str(piece),
            Writing::Held => {
                self.call.held.push_str(piece);
                self.release();
            }
        }
        piece.len()
    }

    /// Starts to write a held value once its beginning settles its type.
    fn release(&mut self) {
        let held = std::mem::take(&mut self.call.held);
        let beginning = marker::window(&held).trim_ascii();
        let kinds = self.call.value.kinds.unwrap_or(Kinds::NONE);
        let may_be_other = |&first: &u8| match Kind::starting_with(first) {
            Kind::Boolean | Kind::Null | Kind::Other => {
                kinds.meets(Kinds::BOOLEAN | Kinds::NULL) && beginning.len() <= "False".len()
            }
            kind => kinds == Kinds::ALL || (kind != Kind::String && kinds.meets(kind)),
        };
        let may_be_string = kinds.meets(Kinds::STRING);
        if may_be_string && beginning.first().is_some_and(|first| !may_be_other(first)) {
            self.call.value.writing = Writing::String;
            self.write("\"");
            self.write_escaped(&held);
        } else if !may_be_string && matches!(beginning, [b'{' | b'[', ..]) {
            self.call.value.writing = Writing::Container;
            self.write(&held);
        } else {
            self.call.held = held;
        }
    }

    /// Ends the value with its `last` piece.
    #[inline]
    pub(super) fn end_value(&mut self, tags: &'static Tags, last: &str, input: Input<'_, '_>) {
        match self.call.value.writing {
            Writing::String => {
                self.write_escaped(last);
                self.write("\"");
            }
            Writing::Held if self.call.held.is_empty() => self.write_typed(tags, last, input),
            Writing::Held | Writing::HeldWhole => {
                let raw = std::mem::take(&mut self.call.held) + last;
                let raw = self.without_padding(&raw, input);
                self.write_typed(tags, raw, input);
            }
            Writing::Container => {
                self.write(last);
                let start = self.call.value.start;
                if as_json(&self.parts().arguments[start..]).is_none() {
                    let raw = self.parts().take_back(start);
                    self.write_typed(tags, &raw, input);
                }
            }
        }
        self.call.open_elements.pop();
        self.place = super::Place::Tags(tags, Place::Between);
    }

    /// The string without the blanks around it, if only that fits the schema.
    fn without_padding<'t>(&mut self, raw: &'t str, input: Input<'_, '_>) -> &'t str {
        let trimmed = raw.trim_matches(SPACE);
        if self.call.value.writing == Writing::HeldWhole
            && trimmed.len() < raw.len()
            && let Some(declared) = self.declared(input)
            && !declared.accepts_string(raw)
            && declared.accepts_string(trimmed)
        {
            self.note("trimmed the blanks around a string");
            return trimmed;
        }
        raw
    }

    #[inline]
    fn write_typed(&mut self, tags: &Tags, raw: &str, input: Input<'_, '_>) {
        let json = match self.call.value.kinds {
            Some(Kinds::STRING) => None,
            Some(_) if tags.is_keyed() && is_blank(raw) => {
                self.declared(input).and_then(|declared| declared.blank(raw))
            }
            Some(kinds) if kinds.meets(Kinds::STRING) && kinds != Kinds::ALL => {
                self.declared(input).and_then(|declared| declared.json(raw))
            }
            _ => as_json(raw),
        };
        match json {
            Some(json) => self.write(json),
            None if self.call.value.may_be_string() => self.write_string(raw),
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
        let Value { member, start, kinds, .. } = self.call.value;
        // To leave out an item would move the others.
        let has_key = self.parts().arguments[member..start].ends_with(':');
        if self.may_repair && has_key && is_blank(raw) {
            self.parts().take_back(member);
            self.slip(Slip::EmptyValue);
        } else if self.may_repair && repairer.whole().is_ok() {
            self.write(&repairer.json);
            self.note_all(&repairer.repairs);
        } else if kinds.is_some() && !raw.trim_ascii_start().starts_with(['{', '[']) {
            // The validator says which type it wants.
            self.write_string(raw);
        } else {
            let issue = Issue::new(JSON_INVALID, "invalid JSON: the value is no string, so it must be JSON");
            let issue = Issue { path: vec![Segment::Key(self.key())], ..issue };
            self.parts().flaw.get_or_insert(Box::new(issue));
            self.write("null");
        }
    }
}
