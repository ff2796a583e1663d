//! What a run executes: a tree of nodes, built once from shapes.

mod bounds;
mod choices;
mod compile;
mod divisor;
mod rules;

use std::ops::Range;
use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use serde_json::Value;
use smallvec::SmallVec;

pub(crate) use bounds::{Bounds, Exact};
pub(crate) use choices::Choices;
pub(crate) use compile::compile;
pub(crate) use divisor::Divisor;
pub(crate) use rules::{KeyRules, KeyTest, Overflow, Patterned, Rule, Ruled, Test};

use crate::json::Key;
use crate::schema::{Format, Pattern};
use crate::shape::{Assembly, Codec, Kinds, Presence};
pub use crate::shape::{DECIMAL_PATTERN, Hook, Parsed};

/// A position in [`Plan::constants`], for which the host builds one object ahead of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConstantId(pub u32);

/// A key, or a choice of an enum.
#[derive(Debug)]
pub struct Constant {
    pub json: Value,
    /// What the host gives in its place.
    pub hook: Option<Hook>,
}

/// A position in [`Plan::classes`].
#[derive(Debug, Clone, Copy)]
pub struct ClassId(pub u32);

/// An object that the host turns into an instance.
#[derive(Debug)]
pub struct Class {
    pub hook: Hook,
    /// The names of its fields, as positions in [`Plan::constants`].
    pub names: Range<u32>,
}

#[derive(Debug)]
pub struct Plan {
    pub(crate) root: Node,
    /// The targets of [`Node::Ref`].
    pub(crate) shared: Vec<Node>,
    pub constants: Vec<Constant>,
    pub classes: Vec<Class>,
    /// Whether building a value runs the host's code, which may reject it.
    pub calls_host: bool,
    /// True if the root is built by a class of the host, so that parsed data never comes back as it is.
    pub always_builds: bool,
    /// Without a contract, the last of a repeated key wins.
    pub(crate) allows_repeats: bool,
    /// What compiling it took from the budget: about the memory that it holds.
    pub bytes: usize,
}

impl Plan {
    /// Reads any JSON.
    pub fn unconstrained() -> Self {
        Self {
            root: Node::Any,
            shared: Vec::new(),
            constants: Vec::new(),
            classes: Vec::new(),
            calls_host: false,
            always_builds: false,
            allows_repeats: true,
            bytes: 0,
        }
    }

    /// Where a run reads first, for a host to prefetch.
    pub fn first_read(&self) -> usize {
        match if let Node::Foreign(foreign) = &self.root { &foreign.inner } else { &self.root } {
            Node::Object(object) => std::ptr::from_ref(&**object).addr(),
            _ => self.shared.as_ptr().addr(),
        }
    }

    pub(crate) fn kinds(&self, node: &Node) -> Kinds {
        match node {
            Node::Any => Kinds::ALL,
            Node::Never => Kinds::NONE,
            Node::Null => Kinds::NULL,
            Node::Boolean => Kinds::BOOLEAN,
            Node::Integer { .. } => Kinds::INTEGER,
            Node::Number { .. } => Kinds::NUMBER,
            Node::Text(text) if text.codec == Some(Codec::Decimal) => Kinds::STRING | Kinds::NUMBER,
            Node::String { .. } | Node::Text(_) | Node::Embedded(_) => Kinds::STRING,
            Node::Choice(choices) => choices.kinds,
            Node::Array(_) | Node::Pairs(_) => Kinds::ARRAY,
            Node::Object(_) => Kinds::OBJECT,
            Node::Nullable(inner) => self.kinds(inner) | Kinds::NULL,
            Node::Union(union) => union.kinds,
            Node::Ruled(_) | Node::Call(..) | Node::Foreign(..) | Node::Part(_) | Node::Ref(_) => {
                self.inner(node).map_or(Kinds::NONE, |inner| self.kinds(inner))
            }
        }
    }

    /// Whether some object that `node` reads, at any depth, has a key that a call must not set.
    pub(crate) fn hides_keys(&self, node: &Node) -> bool {
        let (mut pending, mut seen) = (vec![node], AHashSet::new());
        while let Some(node) = pending.pop() {
            match node {
                Node::Ref(slot) if !seen.insert(slot) => {}
                Node::Object(object) if !object.forbidden.is_empty() => return true,
                Node::Object(object) | Node::Pairs(object) => {
                    pending.extend(object.fields.iter().map(|field| &field.node).chain([&object.rest]));
                    pending.extend(object.overflow().map(|overflow| &overflow.entry.fields[1].node));
                }
                Node::Array(array) => pending.extend(array.prefix.iter().chain([&array.rest])),
                Node::Union(union) => pending.extend(&union.members),
                Node::Embedded(inner) => pending.push(inner),
                _ => pending.extend(self.inner(node)),
            }
        }
        false
    }

    /// The node that reads the value, where `node` only adds to it or points to it.
    pub(crate) fn inner<'p>(&'p self, node: &'p Node) -> Option<&'p Node> {
        match node {
            Node::Ruled(ruled) => Some(&ruled.inner),
            Node::Foreign(foreign) => Some(&foreign.inner),
            Node::Call(inner, _) | Node::Part(inner) | Node::Nullable(inner) => Some(inner),
            Node::Ref(slot) => Some(&self.shared[*slot]),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(crate) enum Node {
    Any,
    Never,
    Null,
    Boolean,
    /// Values from `min` to `max` are valid at a glance. `bounds` decides on all others.
    Integer {
        min: i64,
        max: i64,
        bounds: Option<Box<Bounds>>,
    },
    Number {
        min: f64,
        max: f64,
        bounds: Option<Box<Bounds>>,
        to_float: bool,
    },
    String {
        min: usize,
        max: usize,
    },
    Text(Box<Text>),
    Choice(Box<Choices>),
    Array(Box<Array>),
    Object(Box<Object>),
    /// A map sent as an array of `{"key", "value"}`; this is one such entry.
    Pairs(Box<Object>),
    Nullable(Box<Node>),
    Union(Box<Union>),
    Ruled(Box<Ruled>),
    /// A string that holds JSON.
    Embedded(Box<Node>),
    Call(Box<Node>, Hook),
    Foreign(Box<Foreign>),
    /// A field that a direct run keeps as JSON text, for the library to build.
    Part(Box<Node>),
    Ref(usize),
}

/// A value that is decoded here, and on which another library has the last word.
#[derive(Debug)]
pub(crate) struct Foreign {
    pub inner: Node,
    pub hook: Hook,
    /// True if `inner` builds exactly what the library would.
    pub is_direct: bool,
    /// What the host has left to do after a direct run.
    pub steps: Option<Hook>,
}

/// A string with more than a length to check.
#[derive(Debug)]
pub(crate) struct Text {
    pub min: usize,
    pub max: usize,
    pub pattern: Option<Arc<Pattern>>,
    /// True if the pattern is [`DECIMAL_PATTERN`], which most numbers match at a glance.
    pub takes_any_decimal: bool,
    pub format: Option<&'static Format>,
    pub codec: Option<Codec>,
    /// The class of the time zones that the codec builds.
    pub zones: Option<Hook>,
}

#[derive(Debug)]
pub(crate) struct Array {
    pub prefix: Vec<Node>,
    pub rest: Node,
    pub min: usize,
    pub max: usize,
}

impl Array {
    #[inline]
    pub(crate) fn item(&self, index: usize) -> &Node {
        self.prefix.get(index).unwrap_or(&self.rest)
    }
}

/// What every call reads comes first.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct Object {
    /// A bit for each of the first 64 fields that is required.
    pub(crate) first_required: u64,
    pub(crate) class: Option<ClassId>,
    /// How many of the later fields are required.
    pub(crate) far_required: u32,
    pub(crate) assembly: Assembly,
    /// Some key differs from its declared name.
    pub(crate) renames: bool,
    /// Only `rest` has a say in keys that are no fields.
    pub(crate) takes_any_key: bool,
    /// For objects with too many fields to search.
    pub(crate) by_name: Option<Box<AHashMap<String, usize>>>,
    pub(crate) key_rules: Option<Box<KeyRules>>,
    /// Stored inline: one cache miss instead of two.
    pub(crate) fields: SmallVec<[Field; 5]>,
    /// The `mark` of every field, which rules out most other keys without a search.
    key_marks: u64,
    pub(crate) rest: Node,
    pub(crate) keys: Option<Node>,
    /// Sorted.
    pub(crate) forbidden: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Field {
    /// As on the wire.
    pub key: Key,
    pub node: Node,
    /// As declared.
    pub name: ConstantId,
    pub presence: Presence,
    /// Accepted, but not in the document.
    pub is_alias: bool,
}

pub(crate) static ANY_ARRAY: Array = Array { prefix: Vec::new(), rest: Node::Any, min: 0, max: usize::MAX };
pub(crate) static ANY_OBJECT: Object = Object {
    fields: SmallVec::new_const(),
    first_required: 0,
    far_required: 0,
    class: None,
    assembly: Assembly::Object,
    renames: false,
    takes_any_key: true,
    rest: Node::Any,
    keys: None,
    forbidden: Vec::new(),
    by_name: None,
    key_marks: 0,
    key_rules: None,
};

/// One of 64 bits, from the length of a key and its last byte.
#[inline]
fn mark(key: &str) -> u64 {
    1 << ((key.len() * 7 + usize::from(key.bytes().next_back().unwrap_or(0))) % 64)
}

impl Object {
    /// Keys mostly come in the declared order, so the search starts at `hint`.
    #[inline(always)]
    pub(crate) fn find(&self, key: &str, hint: usize) -> Option<usize> {
        if self.key_marks & mark(key) == 0 {
            return None;
        }
        self.search(key, hint)
    }

    #[inline]
    fn search(&self, key: &str, hint: usize) -> Option<usize> {
        if let Some(by_name) = &self.by_name {
            return by_name.get(key).copied();
        }
        let (before, after) = self.fields.split_at(hint);
        match after.iter().position(|field| field.key.is(key)) {
            Some(offset) => Some(hint + offset),
            None => before.iter().position(|field| field.key.is(key)),
        }
    }

    /// Whether a key that is no field is refused.
    #[inline]
    pub(crate) fn refuses(&self, key: &str) -> bool {
        matches!(self.rest, Node::Never)
            || (!self.forbidden.is_empty() && self.forbidden.binary_search_by(|own| own.as_str().cmp(key)).is_ok())
    }

    pub(crate) fn overflow(&self) -> Option<&Overflow> {
        self.key_rules.as_ref()?.overflow.as_ref()
    }
}

#[derive(Debug)]
pub(crate) struct Union {
    pub members: Vec<Node>,
    /// The members that can take each `Kind`.
    pub by_kind: [Vec<usize>; 7],
    pub kinds: Kinds,
    pub tag: Option<Tag>,
    /// A bit for each object member that an earlier one could pass for, were its nulls left out.
    pub shadowed: u64,
}

/// A required key whose value tells the object members of a union apart.
#[derive(Debug)]
pub(crate) struct Tag {
    pub key: Key,
    /// Each stands for the position of a member.
    pub choices: Choices,
}
