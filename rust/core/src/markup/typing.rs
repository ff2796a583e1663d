//! What type a raw value has, where the text does not say.

use smallvec::SmallVec;

use super::SPACE;
use crate::json::escape::push_escaped;
use crate::json::skip;
use crate::plan::{Node, Plan};
use crate::run::distance;
use crate::shape::{Kinds, Presence};

/// What the schema allows for one argument.
pub(super) struct Declared<'p> {
    plan: &'p Plan,
    /// More than one where the arguments are a union of objects.
    nodes: SmallVec<[&'p Node; 2]>,
    pub kinds: Kinds,
    pub is_field: bool,
}

impl<'p> Declared<'p> {
    #[inline]
    pub fn of(plan: &'p Plan, key: &str) -> Self {
        let mut declared = Self { plan, nodes: SmallVec::new(), kinds: Kinds::NONE, is_field: false };
        declared.gather(&plan.root, key);
        if declared.kinds == Kinds::NONE {
            declared.kinds = Kinds::ALL;
        }
        declared
    }

    /// The `kinds` alone, which is quick for a field of a plain object.
    #[inline]
    pub fn kinds(plan: &'p Plan, key: &str) -> Kinds {
        if let Node::Object(object) = &plan.root
            && let Some(field) = object.find(key, 0).map(|position| &object.fields[position])
            && field.presence != Presence::NullIsAbsent
            && let kinds = plan.kinds(&field.node)
            && kinds != Kinds::NONE
        {
            return kinds;
        }
        Self::of(plan, key).kinds
    }

    fn gather(&mut self, node: &'p Node, key: &str) {
        match node {
            Node::Object(object) => {
                let field = object.find(key, 0).map(|position| &object.fields[position]);
                // Where one member of a union names the key, the others' silence on it says nothing.
                if field.is_some() && !std::mem::replace(&mut self.is_field, true) {
                    self.nodes.clear();
                    self.kinds = Kinds::NONE;
                }
                if field.is_some() || !self.is_field {
                    let node = field.map_or(&object.rest, |field| &field.node);
                    let is_nullable = field.is_some_and(|field| field.presence == Presence::NullIsAbsent);
                    self.kinds =
                        self.kinds | self.plan.kinds(node) | if is_nullable { Kinds::NULL } else { Kinds::NONE };
                    self.nodes.push(node);
                }
            }
            Node::Union(union) => union.members.iter().for_each(|member| self.gather(member, key)),
            _ => self.plan.inner(node).into_iter().for_each(|inner| self.gather(inner, key)),
        }
    }

    /// The JSON that `raw` stands for, or `None` if it stands for a string.
    pub fn json<'t>(&self, raw: &'t str) -> Option<&'t str> {
        let json = as_json(raw)?;
        if self.kinds == Kinds::ALL || !self.kinds.meets(Kinds::STRING) {
            return Some(json);
        }
        if matches!(raw, "null" | "None") && self.kinds.meets(Kinds::NULL) {
            return Some(json);
        }
        let mut string = String::from('"');
        push_escaped(&mut string, raw);
        string.push('"');
        (!self.accepts(&string) && !json.starts_with('"') && self.accepts(json)).then_some(json)
    }

    fn accepts(&self, json: &str) -> bool {
        self.nodes.iter().any(|node| distance(self.plan, node, json) == 0)
    }
}

/// `raw` as one JSON value, if it is one or a constant of Python's.
#[inline]
pub(super) fn as_json(raw: &str) -> Option<&str> {
    match raw.trim_matches(SPACE) {
        "True" => Some("true"),
        "False" => Some("false"),
        "None" => Some("null"),
        text => (skip::value(text, 0) == Ok(text.len())).then_some(text),
    }
}
