//! Wire data into the declared form, valid or not. A part that does not fit its wire form is left as it is.

use serde_json::{Map, Value};

use crate::json::Str;
use crate::plan::{Node, Object, Overflow, Plan, Union};
use crate::run;
use crate::shape::{Assembly, Kinds, Presence};

pub fn decode(plan: &Plan, wire: Value) -> Value {
    decode_part(plan, &plan.root, wire)
}

/// The same for the part of a value that `node` reads.
pub(crate) fn decode_part(plan: &Plan, node: &Node, wire: Value) -> Value {
    crate::stack::with_room(|| Decoder(plan).value(node, wire))
}

/// Whether `wire` is valid by the plan's own rules.
pub(crate) fn fits(plan: &Plan, wire: &Value) -> bool {
    run::distance(plan, &plan.root, &wire.to_string()) == 0
}

/// The tree of a JSON text that repeats no key.
pub fn parse(text: &str) -> Option<Value> {
    let plan = Plan { allows_repeats: false, ..Plan::unconstrained() };
    run::run_text(&plan, Str::new(text), 0..text.len(), false, &mut run::Json(&plan)).ok()
}

struct Decoder<'p>(&'p Plan);

impl<'p> Decoder<'p> {
    fn value(&self, mut node: &'p Node, wire: Value) -> Value {
        loop {
            node = match (node, self.0.inner(node)) {
                (Node::Nullable(_), _) if wire.is_null() => return wire,
                (_, Some(inner)) => inner,
                (Node::Union(union), _) => self.closest(union, &wire),
                _ => break,
            };
        }
        match (node, wire) {
            (Node::Embedded(_), Value::String(text)) => parse(&text).unwrap_or_else(|| text.into()),
            (Node::Choice(choices), Value::String(text)) => {
                match choices.string(&text).or_else(|| choices.variant(&text)) {
                    Some(constant) => self.0.constants[constant as usize].json.clone(),
                    None => text.into(),
                }
            }
            (Node::Array(array), Value::Array(items)) => {
                items.into_iter().enumerate().map(|(index, item)| self.value(array.item(index), item)).collect()
            }
            (Node::Pairs(entry), Value::Array(items)) => self.pairs(entry, items),
            (Node::Object(object), Value::Object(members)) => self.object(object, members),
            (_, wire) => wire,
        }
    }

    fn closest(&self, union: &'p Union, wire: &Value) -> &'p Node {
        let fitting: Vec<_> =
            union.members.iter().filter(|member| self.0.kinds(member).meets(Kinds::of(wire))).collect();
        if let [only] = fitting[..] {
            return only;
        }
        let text = wire.to_string();
        fitting
            .into_iter()
            .min_by_key(|member| (!run::fits_exactly(self.0, member, &text), run::distance(self.0, member, &text)))
            .unwrap_or(&Node::Any)
    }

    fn pairs(&self, entry: &'p Object, items: Vec<Value>) -> Value {
        let mut keys = ahash::AHashSet::new();
        let is_pair = |item: &Value| item.as_object().is_some_and(|pair| pair.len() == 2 && pair.contains_key("value"));
        if !items.iter().all(|item| is_pair(item) && item["key"].as_str().is_some_and(|key| keys.insert(key))) {
            return items.into();
        }
        let entries = items.into_iter().map(|mut item| {
            (
                item["key"].as_str().unwrap_or_default().to_owned(),
                self.value(&entry.fields[1].node, item["value"].take()),
            )
        });
        entries.collect()
    }

    fn object(&self, object: &'p Object, mut members: Map<String, Value>) -> Value {
        if object.assembly != Assembly::Object {
            let has_each = object.fields.iter().all(|field| members.contains_key(field.key.name()));
            if !has_each || members.len() != object.fields.len() {
                return members.into();
            }
            let mut values =
                object.fields.iter().map(|field| self.value(&field.node, members[field.key.name()].take()));
            return if object.assembly == Assembly::Unwrap {
                values.next().unwrap_or_default()
            } else {
                values.collect()
            };
        }
        let others = object.overflow().and_then(|overflow| self.other_keys(overflow, &mut members));
        let name_of =
            |index: usize| self.0.constants[object.fields[index].name.0 as usize].json.as_str().unwrap_or_default();
        // A call may have a renamed key under both of its names.
        let is_taken: Vec<_> = (0..object.fields.len()).map(|index| members.contains_key(name_of(index))).collect();
        let decoded = members.into_iter().filter_map(|(key, wire)| match object.find(&key, 0) {
            Some(index) if object.fields[index].presence == Presence::NullIsAbsent && wire.is_null() => None,
            Some(index) => {
                let key = if is_taken[index] { key } else { name_of(index).to_owned() };
                Some((key, self.value(&object.fields[index].node, wire)))
            }
            None => Some((key, self.value(&object.rest, wire))),
        });
        decoded.chain(others.into_iter().flatten()).collect()
    }

    /// Takes the keys out of their property, unless one of them would replace a key that is there.
    fn other_keys(&self, overflow: &'p Overflow, members: &mut Map<String, Value>) -> Option<Map<String, Value>> {
        let items = members.get(overflow.key.name())?.as_array()?.clone();
        let Value::Object(others) = self.pairs(&overflow.entry, items) else { return None };
        let is_taken =
            |key: &String| overflow.reserved.contains(key) || (members.contains_key(key) && !overflow.key.is(key));
        (!others.keys().any(is_taken)).then(|| members.shift_remove(overflow.key.name()))?;
        Some(others)
    }
}
