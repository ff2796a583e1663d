//! What type a raw value has, where the text does not say.

use smallvec::SmallVec;

use super::{FREE_TEXT_KEY, SPACE};
use crate::json::escape::push_escaped;
use crate::json::skip;
use crate::plan::{Node, Object, Plan};
use crate::run::distance;
use crate::shape::{Assembly, Kinds, Presence};

/// What the schema allows for one value.
pub(super) struct Declared<'p> {
    plan: &'p Plan,
    /// More than one where the value is part of a union of containers.
    nodes: SmallVec<[&'p Node; 2]>,
    /// The objects that it may be. They include the entries of a map that is sent as a list.
    pub objects: SmallVec<[&'p Object; 2]>,
    pub kinds: Kinds,
    /// True if an object names its key.
    pub is_field: bool,
}

impl<'p> Declared<'p> {
    /// The arguments as a whole.
    pub fn root(plan: &'p Plan) -> Self {
        let mut root = Self::nothing(plan);
        root.add(&plan.root);
        root
    }

    fn nothing(plan: &'p Plan) -> Self {
        Self { plan, nodes: SmallVec::new(), objects: SmallVec::new(), kinds: Kinds::NONE, is_field: false }
    }

    /// The `kinds` of one argument, which is quick for a field of a plain object.
    #[inline]
    pub fn kinds_of_argument(plan: &'p Plan, key: &str) -> Kinds {
        if let Node::Object(object) = &plan.root
            && let Some(field) = object.find(key, 0).map(|position| &object.fields[position])
            && field.presence != Presence::NullIsAbsent
            && let kinds = plan.kinds(&field.node)
            && kinds != Kinds::NONE
        {
            return kinds;
        }
        Self::root(plan).member(key).kinds
    }

    /// The value under `key`.
    pub fn member(&self, key: &str) -> Self {
        let mut member = Self::nothing(self.plan);
        let fields = self.objects.iter().filter_map(|object| Some(&object.fields[object.find(key, 0)?]));
        for field in fields {
            member.is_field = true;
            member.add(&field.node);
            if field.presence == Presence::NullIsAbsent {
                member.kinds = member.kinds | Kinds::NULL;
            }
        }
        // Where one member of a union names the key, the others' silence on it says nothing.
        if !member.is_field {
            self.objects.iter().for_each(|object| member.add_other_key(object, key));
        }
        member.or_anything()
    }

    /// The item at `index`.
    pub fn item(&self, index: usize) -> Self {
        let mut item = Self::nothing(self.plan);
        self.for_each_form(|form| match form {
            Node::Array(array) => item.add(array.item(index)),
            Node::Pairs(entry) => {
                item.objects.push(entry);
                item.kinds = item.kinds | Kinds::OBJECT;
            }
            _ => {}
        });
        item.or_anything()
    }

    fn add_other_key(&mut self, object: &'p Object, key: &str) {
        let Some(by_key) = object.key_rules.as_ref().and_then(|rules| rules.patterned.as_ref()) else {
            return self.add(&object.rest);
        };
        let matching = by_key.patterns.iter().find(|(pattern, _)| pattern.is_match(key, &mut 0).unwrap_or(false));
        self.add(matching.map_or(&by_key.rest, |(_, node)| node));
    }

    fn add(&mut self, node: &'p Node) {
        if self.nodes.iter().any(|&known| std::ptr::eq(known, node)) {
            return;
        }
        self.nodes.push(node);
        self.kinds = self.kinds | self.plan.kinds(node);
        for_each_form(self.plan, node, &mut |form| {
            if let Node::Object(object) = form {
                self.objects.push(object);
            }
        });
    }

    /// Where no value is allowed, the validator will say so, whatever its type.
    fn or_anything(mut self) -> Self {
        if self.kinds == Kinds::NONE {
            self.kinds = Kinds::ALL;
        }
        self
    }

    fn for_each_form(&self, mut visit: impl FnMut(&'p Node)) {
        self.nodes.iter().for_each(|node| for_each_form(self.plan, node, &mut visit));
    }

    /// Whether these are the arguments of a tool that takes free text.
    pub fn is_free_text(&self) -> bool {
        self.objects.iter().any(|object| object.assembly == Assembly::Unwrap && object.find(FREE_TEXT_KEY, 0).is_some())
    }

    /// Whether it may be a string from a list, or of a certain form.
    pub fn constrains_strings(&self) -> bool {
        let mut is_constrained = false;
        self.for_each_form(|form| is_constrained |= matches!(form, Node::Choice(_) | Node::Text(_)));
        is_constrained && self.kinds.meets(Kinds::STRING)
    }

    /// The JSON that `raw` stands for, or `None` if it stands for a string.
    pub fn json<'t>(&self, raw: &'t str) -> Option<&'t str> {
        let json = as_json(raw)?;
        if matches!(raw, "null" | "None") && self.kinds.meets(Kinds::NULL) {
            return Some(json);
        }
        (!self.accepts_string(raw) && !json.starts_with('"') && self.accepts(json)).then_some(json)
    }

    /// The JSON that an element without content stands for, or `None` if that is a string or nothing.
    pub fn blank(&self, raw: &str) -> Option<&'static str> {
        if self.kinds == Kinds::ALL || self.accepts_string(raw) {
            return None;
        }
        let empty = ["[]", "{}"].into_iter().find(|json| self.accepts(json));
        empty.or(self.kinds.meets(Kinds::NULL).then_some("null"))
    }

    pub fn accepts_string(&self, raw: &str) -> bool {
        let mut string = String::from('"');
        push_escaped(&mut string, raw);
        string.push('"');
        self.accepts(&string)
    }

    fn accepts(&self, json: &str) -> bool {
        self.nodes.iter().any(|node| distance(self.plan, node, json) == 0)
    }
}

/// Visits the nodes that give a value its form, behind unions, references and rules.
fn for_each_form<'p>(plan: &'p Plan, node: &'p Node, visit: &mut dyn FnMut(&'p Node)) {
    match (node, plan.inner(node)) {
        (Node::Union(union), _) => union.members.iter().for_each(|member| for_each_form(plan, member, visit)),
        (_, Some(inner)) => for_each_form(plan, inner, visit),
        (_, None) => visit(node),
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
