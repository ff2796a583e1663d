//! JSON that arrives in a dialect's wire form, written in the declared form as far as that is certain.
//!
//! What is written is always the start of a valid JSON text, without its last brace. A key waits for the start of its
//! value, a comma for what follows it, and a part that the dialect rewrote for its end. At a fault, writing stops.

use std::ops::Range;

use ahash::{AHashMap, AHashSet};
use serde_json::{Map, Value};
use smallvec::SmallVec;

use crate::dialect::{decode_part, parse};
use crate::json::escape::{escape, push_escaped};
use crate::json::{FaultKind, Kind, Nesting, scan, skip, skip_space};
use crate::limits;
use crate::plan::{Node, Object, Plan};
use crate::shape::{Assembly, Presence};

#[derive(Default)]
pub(super) struct Rewriter {
    place: Place,
    /// How far the text has been read, and how far it has been written or left out.
    pos: usize,
    taken: usize,
    open: SmallVec<[Container; 3]>,
    /// The latest key with its quotes, and the start of the latest value.
    key: Range<usize>,
    value_start: usize,
    handling: Handling,
    has_rewritten: bool,
    /// By the address of a union, whether anything in it is rewritten.
    unions: Option<AHashMap<usize, bool>>,
}

#[derive(Default)]
enum Place {
    #[default]
    BeforeValue,
    /// After an opening bracket, where the closing one may come.
    AtStart,
    BeforeKey,
    InKey,
    BeforeColon,
    InString,
    /// In a number or a literal.
    InScalar,
    InHeldContainer(Nesting),
    AfterValue,
    /// At the last brace.
    Closed,
    /// At a fault, or in arguments that can only be decoded as a whole.
    Stopped,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum Handling {
    /// Nothing in the value is rewritten.
    #[default]
    Copy,
    /// The container keeps its form, but what it holds may not.
    Descend,
    /// It is decoded when it has ended.
    Hold,
}

/// An object or an array that is being written. It holds no node, so that it can outlive a borrow of the plan.
struct Container {
    kind: Kind,
    is_copied: bool,
    /// The position of the latest item, or of the latest member's field.
    child: Option<usize>,
    needs_comma: bool,
}

impl Rewriter {
    /// Adds to `out` what has become certain. `wire` is all the text so far.
    #[inline]
    pub(super) fn advance(&mut self, plan: &Plan, wire: &str, out: &mut String) {
        while self.pos < wire.len() && self.step(plan, wire, out).is_some() {}
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self.place, Place::Closed)
    }

    pub(super) fn has_rewritten(&self) -> bool {
        self.has_rewritten
    }

    pub(super) fn unsent<'w>(&self, wire: &'w str) -> &'w str {
        &wire[self.taken..]
    }

    /// Reads some of the text. `None` if it must wait for more, or has stopped.
    #[inline]
    fn step(&mut self, plan: &Plan, wire: &str, out: &mut String) -> Option<()> {
        let bytes = wire.as_bytes();
        match &mut self.place {
            Place::InString => {
                let is_over = self.read_string(bytes);
                if self.handling != Handling::Hold {
                    self.copy(wire, self.taken, out);
                }
                is_over.then(|| self.end_value(plan, wire, out))
            }
            Place::InKey => self.read_string(bytes).then(|| {
                self.key.end = self.pos;
                self.place = Place::BeforeColon;
            }),
            Place::InScalar => self.read_scalar(plan, wire, out),
            Place::InHeldContainer(nesting) => {
                let end = nesting.advance(&bytes[self.pos..]);
                self.pos = end.map_or(bytes.len(), |end| self.pos + end);
                end.map(|_| self.end_value(plan, wire, out))
            }
            Place::Closed | Place::Stopped => None,
            _ => {
                self.pos = skip_space(bytes, self.pos);
                self.token(*bytes.get(self.pos)?, plan, wire, out);
                Some(())
            }
        }
    }

    /// Takes the byte that starts a token.
    fn token(&mut self, byte: u8, plan: &Plan, wire: &str, out: &mut String) {
        let container = self.open.last().map(|container| container.kind);
        let before_member = if container == Some(Kind::Object) { Place::BeforeKey } else { Place::BeforeValue };
        match (&self.place, byte, container) {
            (Place::AtStart | Place::AfterValue, b'}', Some(Kind::Object))
            | (Place::AtStart | Place::AfterValue, b']', Some(Kind::Array)) => self.close(wire, out),
            (Place::AtStart, ..) => self.place = before_member,
            (Place::AfterValue, b',', _) => self.pass_to(before_member),
            (Place::BeforeKey, b'"', _) => {
                self.key.start = self.pos;
                self.pass_to(Place::InKey);
            }
            (Place::BeforeColon, b':', _) => self.pass_to(Place::BeforeValue),
            (Place::BeforeValue, ..) => self.begin_value(Kind::starting_with(byte), plan, wire, out),
            _ => self.place = Place::Stopped,
        }
    }

    fn pass_to(&mut self, place: Place) {
        self.pos += 1;
        self.place = place;
    }

    /// Writes the text from `start` to where it has been read.
    #[inline]
    fn copy(&mut self, wire: &str, start: usize, out: &mut String) {
        out.push_str(&wire[start..self.pos]);
        self.taken = self.pos;
    }

    fn close(&mut self, wire: &str, out: &mut String) {
        self.open.pop();
        if self.open.is_empty() {
            self.place = Place::Closed;
        } else {
            self.pass_to(Place::AfterValue);
            self.copy(wire, self.pos - 1, out);
        }
    }

    /// Reads on in a string, and says whether it has ended. It never stops inside an escape.
    #[inline]
    fn read_string(&mut self, bytes: &[u8]) -> bool {
        loop {
            self.pos = scan::find_special(bytes, self.pos);
            let escaped = match bytes.get(self.pos) {
                None => return false,
                Some(b'"') => {
                    self.pos += 1;
                    return true;
                }
                Some(b'\\') => escape(bytes, self.pos).map_err(|fault| fault.kind),
                Some(_) => Err(FaultKind::ControlCharacter),
            };
            match escaped {
                Ok((_, end)) => self.pos = end,
                Err(FaultKind::LoneSurrogate) => self.pos += r"\ud800".len(),
                Err(FaultKind::Truncated) => return false,
                Err(_) => {
                    self.place = Place::Stopped;
                    return false;
                }
            }
        }
    }

    fn read_scalar(&mut self, plan: &Plan, wire: &str, out: &mut String) -> Option<()> {
        let is_inside = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        self.pos += wire.as_bytes()[self.pos..].iter().take_while(is_inside).count();
        if self.pos == wire.len() {
            return None;
        }
        if skip::value(wire, self.value_start) != Ok(self.pos) {
            self.place = Place::Stopped;
            return None;
        }
        if self.handling != Handling::Hold {
            self.write_label(plan, wire, out);
            self.copy(wire, self.value_start, out);
        }
        self.end_value(plan, wire, out);
        Some(())
    }

    fn begin_value(&mut self, kind: Kind, plan: &Plan, wire: &str, out: &mut String) {
        self.value_start = self.pos;
        self.handling = self.choose_handling(kind, plan, wire);
        let is_held = self.handling == Handling::Hold;
        let is_bad_root = self.open.is_empty() && (is_held || kind != Kind::Object);
        match kind {
            _ if is_bad_root || self.open.len() == limits::NESTING => self.place = Place::Stopped,
            Kind::String if is_held => self.pass_to(Place::InString),
            Kind::Object | Kind::Array if is_held => self.place = Place::InHeldContainer(Nesting::default()),
            Kind::String | Kind::Object | Kind::Array => {
                self.write_label(plan, wire, out);
                if kind == Kind::String {
                    self.pass_to(Place::InString);
                } else {
                    self.pass_to(Place::AtStart);
                    let is_copied = self.handling == Handling::Copy;
                    self.open.push(Container { kind, is_copied, child: None, needs_comma: false });
                }
                self.copy(wire, self.value_start, out);
            }
            _ => self.place = Place::InScalar,
        }
    }

    /// Finds the place of the value that starts here in the plan.
    fn choose_handling(&mut self, kind: Kind, plan: &Plan, wire: &str) -> Handling {
        if self.open.last().is_some_and(|container| container.is_copied) {
            return Handling::Copy;
        }
        let outer = self.container_node(plan);
        let node = match self.open.last_mut() {
            None => &plan.root,
            Some(container) => {
                let next = container.child.map_or(0, |latest| latest + 1);
                container.child = Some(next);
                if let Node::Object(object) = outer {
                    let key = unquoted(&wire[self.key.clone()]);
                    container.child = object.find(&key, next);
                    if is_undone_by_object(object, container.child, &key, kind) {
                        return Handling::Hold;
                    }
                }
                child_of(outer, container.child)
            }
        };
        match (reader_of(plan, node, kind), kind) {
            (Node::Object(object), Kind::Object) if object.assembly == Assembly::Object => Handling::Descend,
            (Node::Array(_), Kind::Array) => Handling::Descend,
            (Node::Object(_), Kind::Object) | (Node::Pairs(_), Kind::Array) => Handling::Hold,
            (node @ (Node::Embedded(_) | Node::Choice(_)), Kind::String) if is_rewritten(node) => Handling::Hold,
            // Which member it is may not be known before its end.
            (union @ Node::Union(_), _) if self.holds_rewrites(plan, union) => Handling::Hold,
            _ => Handling::Copy,
        }
    }

    fn holds_rewrites(&mut self, plan: &Plan, union: &Node) -> bool {
        let known = self.unions.get_or_insert_default();
        *known.entry(std::ptr::from_ref(union).addr()).or_insert_with(|| holds_rewrites(plan, union))
    }

    /// The node of the innermost open container, which is not copied.
    fn container_node<'p>(&self, plan: &'p Plan) -> &'p Node {
        let mut node = &plan.root;
        let mut reader = node;
        for container in &self.open {
            reader = reader_of(plan, node, container.kind);
            node = child_of(reader, container.child);
        }
        reader
    }

    /// Writes what stands before a value: a comma, and in an object its key as it was declared.
    fn write_label(&mut self, plan: &Plan, wire: &str, out: &mut String) {
        self.write_comma(out);
        let Some(container) = self.open.last().filter(|container| container.kind == Kind::Object) else { return };
        let key = &wire[self.key.clone()];
        let declared = match (container.child, container.is_copied) {
            (Some(field), false) => renamed_field(plan, self.container_node(plan), field),
            _ => None,
        };
        match declared {
            Some(name) => {
                self.has_rewritten = true;
                write_key(name, out);
            }
            None => {
                out.push_str(key);
                out.push(':');
            }
        }
    }

    fn write_comma(&mut self, out: &mut String) {
        if self.open.last_mut().is_some_and(|container| std::mem::replace(&mut container.needs_comma, true)) {
            out.push(',');
        }
    }

    fn end_value(&mut self, plan: &Plan, wire: &str, out: &mut String) {
        self.place = Place::AfterValue;
        if self.handling != Handling::Hold {
            return;
        }
        match parse(&wire[self.value_start..self.pos]) {
            Some(value) => self.write_held(value, plan, wire, out),
            None => self.place = Place::Stopped,
        }
    }

    fn write_held(&mut self, value: Value, plan: &Plan, wire: &str, out: &mut String) {
        self.has_rewritten = true;
        self.taken = self.pos;
        let outer = self.container_node(plan);
        if !matches!(outer, Node::Object(_)) {
            let item = child_of(outer, self.open.last().and_then(|array| array.child));
            self.write_comma(out);
            return out.push_str(&decode_part(plan, item, value).to_string());
        }
        // As an object with this member alone, it gets its declared key, is left out, or gives several members.
        let member = Map::from_iter([(unquoted(&wire[self.key.clone()]).into_owned(), value)]);
        for (key, value) in decode_part(plan, outer, member.into()).as_object().into_iter().flatten() {
            self.write_comma(out);
            write_key(key, out);
            out.push_str(&value.to_string());
        }
    }
}

fn write_key(key: &str, out: &mut String) {
    out.push('"');
    push_escaped(out, key);
    out.push_str("\":");
}

/// The content of a key whose escapes have been checked.
fn unquoted(key: &str) -> std::borrow::Cow<'_, str> {
    if key.contains('\\') {
        return serde_json::from_str::<String>(key).unwrap_or_default().into();
    }
    key[1..key.len() - 1].into()
}

/// The node that reads a value of this kind, behind references, rules and unions that the kind decides.
fn reader_of<'p>(plan: &'p Plan, mut node: &'p Node, kind: Kind) -> &'p Node {
    loop {
        node = match (node, plan.inner(node)) {
            (Node::Nullable(_), _) if kind == Kind::Null => return &Node::Null,
            (_, Some(inner)) => inner,
            (Node::Union(union), _) => match union.by_kind[kind as usize][..] {
                [] => return &Node::Any,
                [only] => &union.members[only],
                _ => return node,
            },
            _ => return node,
        };
    }
}

fn child_of(container: &Node, child: Option<usize>) -> &Node {
    match (container, child) {
        (Node::Object(object), Some(field)) => &object.fields[field].node,
        (Node::Object(object), None) => &object.rest,
        (Node::Array(array), Some(index)) => array.item(index),
        _ => &Node::Any,
    }
}

/// Whether a member is a null that stands for an absent key, or the list of the keys that are no fields.
fn is_undone_by_object(object: &Object, field: Option<usize>, key: &str, kind: Kind) -> bool {
    match field {
        Some(field) => kind == Kind::Null && object.fields[field].presence == Presence::NullIsAbsent,
        None => object.overflow().is_some_and(|overflow| overflow.key.is(key)),
    }
}

/// The declared name of a field whose key on the wire is another.
fn renamed_field<'p>(plan: &'p Plan, container: &Node, field: usize) -> Option<&'p str> {
    let Node::Object(object) = container else { return None };
    let field = &object.fields[field];
    plan.constants[field.name.0 as usize].json.as_str().filter(|name| !field.key.is(name))
}

/// Whether the node itself reads a wire form that is not the declared one.
fn is_rewritten(node: &Node) -> bool {
    match node {
        Node::Embedded(_) | Node::Pairs(_) => true,
        Node::Choice(choices) => choices.decodes || choices.ignores_case,
        Node::Object(object) => {
            let drops_nulls = object.fields.iter().any(|field| field.presence == Presence::NullIsAbsent);
            drops_nulls || object.renames || object.assembly != Assembly::Object || object.overflow().is_some()
        }
        _ => false,
    }
}

fn holds_rewrites(plan: &Plan, node: &Node) -> bool {
    let mut pending = vec![node];
    let mut seen = AHashSet::new();
    while let Some(node) = pending.pop() {
        match node {
            _ if is_rewritten(node) => return true,
            Node::Ref(slot) if !seen.insert(slot) => {}
            Node::Object(object) => pending.extend(object.fields.iter().map(|field| &field.node).chain([&object.rest])),
            Node::Array(array) => pending.extend(array.prefix.iter().chain([&array.rest])),
            Node::Union(union) => pending.extend(&union.members),
            _ => pending.extend(plan.inner(node)),
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::{Plan, Rewriter};

    /// What is written for `wire` as it arrives a character at a time, and whether it has closed.
    fn written(wire: &str) -> (String, bool) {
        let mut rewriter = Rewriter::default();
        let mut out = String::new();
        for (start, character) in wire.char_indices() {
            rewriter.advance(&Plan::unconstrained(), &wire[..start + character.len_utf8()], &mut out);
        }
        (out, rewriter.is_closed())
    }

    #[test]
    fn all_but_the_last_brace_is_written() {
        let wire = r#" {"a": [1, -2.5e3, {}, null], "é\n": {"b": "x\u00e9\""} } "#;
        assert_eq!(written(wire), (r#"{"a":[1,-2.5e3,{},null],"é\n":{"b":"x\u00e9\""}"#.into(), true));
    }

    #[test]
    fn what_is_not_certain_waits() {
        assert_eq!(written(r#"{"a": 1, "b": 12"#).0, r#"{"a":1"#);
        assert_eq!(written(r#"{"a": "x\u00"#).0, r#"{"a":"x"#);
        assert_eq!(written("12").0, "");
    }

    #[test]
    fn writing_stops_at_a_fault() {
        for (wire, start) in [("{\"a\": 1,}", "{\"a\":1"), ("{\"a\": True}", "{"), ("{\"a\": \"x\ny\"}", "{\"a\":\"x")]
        {
            assert_eq!(written(wire), (start.into(), false));
        }
    }
}
