//! What can be known about one value while it is still open.

use crate::issue::Issue;
use crate::json::{Kind, Reader, Str};
use crate::plan::{ANY_ARRAY, ANY_OBJECT, Array, Node, Object, Plan};
use crate::run::{Run, Seen, issues};
use crate::shape::Presence;

#[derive(Clone, Copy)]
pub(super) struct Expected<'p> {
    node: &'p Node,
    /// Another library has the last word, at the end. Until then only keys can be ruled.
    trusting: bool,
}

pub(super) struct Guard<'p> {
    /// The node that reads the value, behind references, rules and hooks.
    reader: &'p Node,
    /// Run over the value's whole text when it closes.
    on_close: Option<&'p Node>,
    trusting: bool,
    seen: Seen,
    /// The field that the latest key named.
    field: Option<usize>,
}

impl<'p> Guard<'p> {
    pub(super) fn root(plan: &'p Plan) -> Expected<'p> {
        Expected { node: &plan.root, trusting: false }
    }

    pub(super) fn new(plan: &'p Plan, expected: Expected<'p>, kind: Kind) -> Result<Self, Issue> {
        let Expected { node: mut reader, mut trusting } = expected;
        let mut needs_whole = false;
        loop {
            needs_whole |= matches!(reader, Node::Ruled(_));
            trusting |= matches!(reader, Node::Foreign(..));
            reader = match (reader, plan.inner(reader)) {
                (Node::Nullable(_), _) if kind == Kind::Null => &Node::Null,
                (_, Some(inner)) => inner,
                (Node::Union(union), _) if union.by_kind[kind as usize].len() == 1 => {
                    &union.members[union.by_kind[kind as usize][0]]
                }
                _ => break,
            };
        }
        if !trusting && !plan.kinds(reader).meets(kind) {
            return Err(issues::wrong_kind(plan, reader, kind));
        }
        needs_whole |= !matches!(reader, Node::Any | Node::Object(_) | Node::Array(_));
        let on_close = (needs_whole && !trusting).then_some(expected.node);
        Ok(Self { reader, on_close, trusting, seen: Seen::default(), field: None })
    }

    fn object(&self) -> &'p Object {
        if let Node::Object(object) = self.reader { object } else { &ANY_OBJECT }
    }

    fn array(&self) -> &'p Array {
        if let Node::Array(array) = self.reader { array } else { &ANY_ARRAY }
    }

    pub(super) fn key(&mut self, key: &str) -> Result<(), Issue> {
        let object = self.object();
        self.field = object.find(key, self.field.map_or(0, |last| last + 1));
        let is_new = match self.field {
            Some(index) => self.seen.field(index),
            None if object.overflow().is_some_and(|overflow| overflow.key.is(key)) => self.seen.other(key),
            None if object.refuses(key) => return Err(issues::unknown_key(object, key)),
            None => self.seen.other(key),
        };
        if is_new { Ok(()) } else { Err(issues::repeated_key()) }
    }

    /// What is expected of the item at `index`, or of the value of the latest key.
    pub(super) fn child(&self, index: usize, kind: Kind) -> Result<Expected<'p>, Issue> {
        let node = match (self.reader, self.field.map(|field| &self.object().fields[field])) {
            (_, Some(field)) if field.presence == Presence::NullIsAbsent && kind == Kind::Null => &Node::Null,
            (_, Some(field)) => &field.node,
            (Node::Object(object), None) if object.overflow().is_some() => &Node::Any,
            (Node::Object(object), None) => &object.rest,
            (Node::Array(array), _) if index >= array.max && !self.trusting => {
                return Err(issues::length("maxItems", array.max));
            }
            _ => self.array().item(index),
        };
        Ok(Expected { node, trusting: self.trusting })
    }

    /// Takes more of an open string, which now has `chars` characters. `kept` is this guard's to use.
    pub(super) fn piece(&self, piece: &str, kept: &mut String, chars: usize) -> Result<(), Issue> {
        let max = match self.reader {
            _ if self.trusting => return Ok(()),
            Node::String { max, .. } => *max,
            Node::Text(text) => text.max,
            Node::Choice(choices) => {
                kept.push_str(piece);
                return if choices.any_starts_with(kept) { Ok(()) } else { Err(choices.missed_by(Kind::String)) };
            }
            _ => return Ok(()),
        };
        if chars > max { Err(issues::length("maxLength", max)) } else { Ok(()) }
    }

    /// The issues of the finished value `json`, which has `count` items if it is an array.
    pub(super) fn close(&self, plan: &'p Plan, json: &str, count: usize) -> Vec<Issue> {
        let object = self.object();
        let is_suspect = self.seen.lacks_required(object)
            || object.keys.is_some()
            || object.key_rules.is_some()
            || count < self.array().min;
        let Some(node) = self.on_close.or((is_suspect && !self.trusting).then_some(self.reader)) else {
            return Vec::new();
        };
        let (reader, root) = Reader::whole(Str::new(json));
        Run::new(plan, reader, false).issues_of(node, &root)
    }
}
