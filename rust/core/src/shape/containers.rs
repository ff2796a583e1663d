//! The array and the object that a conjunction describes.

use std::sync::LazyLock;

use ahash::{AHashMap, AHashSet};
use serde_json::{Value, json};

use super::build::Builder;
use super::conjunction::{Conjunction, Part};
use super::{Array, Assembly, Object, Presence, Property, Shape, ShapeId};
use crate::schema::{Budget, keywords};

static STRING: LazyLock<Value> = LazyLock::new(|| json!({"type": "string"}));

/// What a part asks of the keys that it does not name. Beside `patternProperties`, that is left to a rule.
fn additional<'s>(part: &Part<'s>) -> Option<&'s Value> {
    part.get("additionalProperties").filter(|_| part.get("patternProperties").is_none())
}

impl<'s> Builder<'s> {
    pub(super) fn array(&mut self, conjunction: &Conjunction<'s>, shape: &Shape<'s>) -> Array {
        let positions = conjunction.values("prefixItems").filter_map(Value::as_array).map(Vec::len).max();
        self.shapes.budget.spend(positions.unwrap_or(0) * (Budget::ENTRY + conjunction.parts.len() * Budget::STEP));
        let prefix = (0..positions.filter(|_| !self.shapes.budget.is_spent()).unwrap_or(0)).map(|position| {
            let at_position =
                |part: &Part<'s>| part.get("prefixItems").and_then(|all| all.get(position)).or(part.get("items"));
            self.shape_of(conjunction.parts.iter().filter_map(at_position))
        });
        let prefix: Vec<_> = prefix.collect();
        let rest = self.shape_of(conjunction.values("items"));
        let max = shape.keyword("maxItems").map_or(usize::MAX, keywords::count);
        let max = if rest == super::NEVER { max.min(prefix.len()) } else { max };
        Array { prefix, rest, min: shape.keyword("minItems").map_or(0, keywords::count), max }
    }

    pub(super) fn object(&mut self, conjunction: &Conjunction<'s>, shape: &mut Shape<'s>) -> Object<'s> {
        let required = conjunction.values("required").filter_map(Value::as_array).flatten().filter_map(Value::as_str);
        let required: Vec<&str> = required.collect();
        let is_required: AHashSet<&str> = required.iter().copied().collect();
        let named = conjunction.values("properties").filter_map(Value::as_object).flatten();
        let mut seen = AHashSet::new();
        let names = named.map(|(name, _)| name.as_str()).chain(required).filter(|&name| seen.insert(name));
        let mut names: Vec<_> = names.collect();
        self.shapes.budget.spend(names.len() * (Budget::ENTRY + conjunction.parts.len() * Budget::STEP));
        if self.shapes.budget.is_spent() {
            names.clear();
        }
        let properties = names.into_iter().map(|name| {
            let of_part =
                |part: &Part<'s>| part.get("properties").and_then(|all| all.get(name)).or_else(|| additional(part));
            let presence = if is_required.contains(name) { Presence::Required } else { Presence::Optional };
            Property::new(name, self.shape_of(conjunction.parts.iter().filter_map(of_part)), presence)
        });
        let properties: Vec<_> = properties.collect();
        let conditional = self.conditional(conjunction, &seen);
        // A run checks only the keys that are no properties, so beside properties this takes a rule.
        let is_map = properties.is_empty() && conditional.is_empty();
        shape.rules.extend(
            conjunction.values("propertyNames").filter(|_| !is_map).map(|names| self.rule("propertyNames", names)),
        );
        let has_key_schema = is_map && conjunction.values("propertyNames").next().is_some();
        Object {
            properties,
            rest: self.shape_of(conjunction.parts.iter().filter_map(additional)),
            keys: has_key_schema.then(|| self.shape_of(conjunction.values("propertyNames").chain([&*STRING]))),
            forbidden: shape.binding.iter().flat_map(|binding| &binding.hidden).map(|&name| name.into()).collect(),
            conditional,
            implied_rest: conjunction.parts.iter().find_map(|part| self.implied_rest(part)),
            overflow: None,
            assembly: Assembly::Object,
        }
    }

    fn implied_rest(&mut self, part: &Part<'s>) -> Option<ShapeId> {
        let by_pattern = part.get("patternProperties")?.as_object()?.values();
        let members: Vec<_> =
            by_pattern.chain(part.get("additionalProperties")).map(|schema| self.shape_of([schema])).collect();
        Some(self.union_of(members))
    }

    /// The properties, other than `declared`, that a condition or a second union brings in.
    fn conditional(&mut self, conjunction: &Conjunction<'s>, declared: &AHashSet<&str>) -> Vec<Property<'s>> {
        let mut opened = Conjunction::default();
        let mut parts = conjunction.parts.clone();
        let mut visited = 0;
        while !parts.is_empty() && opened.parts.len() < 64 {
            for (keyword, value) in parts.iter().flat_map(|part| part.keywords) {
                // A union that this object is a member of has no say: its other members are other objects.
                let is_union = matches!(keyword.as_str(), "anyOf" | "oneOf") && !conjunction.is_member_of(value);
                if is_union || matches!(keyword.as_str(), "if" | "then" | "else" | "dependentSchemas") {
                    keywords::children_of(keyword, value).for_each(|branch| opened.add(self.root, branch));
                }
            }
            parts = opened.parts[visited..].into();
            visited = opened.parts.len();
        }
        let mut variants: AHashMap<&str, Vec<ShapeId>> = AHashMap::new();
        let mut order = Vec::new();
        for (name, schema) in opened.values("properties").filter_map(Value::as_object).flatten() {
            if !declared.contains(name.as_str()) {
                // Behind a reference it may lead back here, so it is shared as that definition is.
                let shape = self.single(schema, opened.definition);
                variants
                    .entry(name)
                    .or_insert_with(|| {
                        order.push(name.as_str());
                        Vec::new()
                    })
                    .push(shape);
            }
        }
        let property =
            |name| Property::new(name, self.union_of(variants.remove(name).unwrap_or_default()), Presence::Optional);
        order.into_iter().map(property).collect()
    }
}
