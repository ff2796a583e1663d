//! Objects and lists that are written as tags inside tags.

use super::tags::{Place, opening_tag};
use super::{Input, Reader, Step};
use crate::issue::Issue;
use crate::json::FaultKind;
use crate::limits;
use crate::markup::marker::{self, Marker};
use crate::markup::syntax::Tags;
use crate::markup::typing::Declared;
use crate::shape::Kinds;

/// A value whose tag is open.
#[derive(Debug)]
pub(super) struct Element {
    /// The label of its tag.
    key: String,
    /// Its position, if it is the item of a list.
    index: Option<usize>,
    /// How many items it has so far, if it is a list.
    items: Option<usize>,
}

impl Reader {
    /// Notes that a value begins. Gives whether it is the item of a list, and so has no key.
    pub(super) fn push_element(&mut self, key: &str) -> bool {
        let items = self.call.open_elements.last_mut().and_then(|parent| parent.items.as_mut());
        let index = items.map(|items| std::mem::replace(items, *items + 1));
        self.call.open_elements.push(Element { key: key.to_owned(), index, items: None });
        index.is_some()
    }

    /// What the schema allows for the innermost element.
    pub(super) fn declared_element<'p>(&self, root: Declared<'p>) -> Declared<'p> {
        self.call.open_elements.iter().fold(root, |parent, element| match element.index {
            Some(index) => parent.item(index),
            None => parent.member(&element.key),
        })
    }

    /// Whether a closing tag is that of the innermost element.
    #[inline]
    pub(super) fn is_closed_by(&self, tags: &Tags, close: Marker<'_>) -> bool {
        !tags.is_keyed() || self.call.open_elements.last().is_some_and(|element| element.key == close.label)
    }

    /// Sees whether an element holds further elements, or text.
    pub(super) fn element_content(&mut self, tags: &'static Tags, input: Input<'_, '_>) -> Step {
        let Some(first) = opening_tag(tags, marker::after_space(input.rest)?)? else {
            self.place = super::Place::Tags(tags, Place::Value);
            return Ok(0);
        };
        let kinds = self.call.value.kinds.unwrap_or(Kinds::ALL);
        let is_only_object = kinds.meets(Kinds::OBJECT) && !kinds.meets(Kinds::ARRAY);
        self.begin_container(tags, first.label == "item" && !is_only_object);
        Ok(0)
    }

    /// Makes the innermost element an object or a list.
    pub(super) fn begin_container(&mut self, tags: &'static Tags, is_list: bool) {
        if self.call.open_elements.len() >= limits::NESTING {
            self.parts().flaw.get_or_insert(Box::new(Issue::from(FaultKind::TooDeep)));
            return self.skip_to_end(None);
        }
        if let Some(element) = self.call.open_elements.last_mut() {
            element.items = is_list.then_some(0);
        }
        self.write(if is_list { "[" } else { "{" });
        self.place = super::Place::Tags(tags, Place::Between);
    }

    pub(super) fn end_container(&mut self) {
        let is_list = self.call.open_elements.pop().is_some_and(|element| element.items.is_some());
        self.write(if is_list { "]" } else { "}" });
    }

    /// Takes the tag that opens an entry of the innermost container, or the one that closes it.
    pub(super) fn next_element(&mut self, tags: &'static Tags, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        if let Some(close) = marker::at(tags.close.read, rest)?.filter(|&close| self.is_closed_by(tags, close)) {
            self.end_container();
            return Ok(close.len);
        }
        let is_list = self.call.open_elements.last().is_some_and(|element| element.items.is_some());
        let (pattern, open) = match is_list {
            true => (tags.item, marker::at(tags.item, rest)?.map(|item| Marker { label: "item", ..item })),
            false => (tags.open.read, opening_tag(tags, rest)?),
        };
        let Some(open) = open else {
            return self.unexpected_tag(&format!("{pattern} or {}", tags.close.read), rest);
        };
        self.begin_value(tags, open, input);
        Ok(open.len)
    }
}
