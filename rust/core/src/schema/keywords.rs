//! What each keyword is for.

use serde_json::{Map, Value};

use crate::json::Kind;

pub(crate) type Keywords = Map<String, Value>;

/// Ties a subschema to a host language's type. See `shape::Binding`.
pub(crate) const BINDING: &str = "x-toolwire";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Becomes the form of a shape.
    Structure,
    /// A bound, pattern or format for values of one kind.
    Constraint(Kind),
    /// Tests a value without giving it a form.
    Rule,
    /// Identifies or stores schemas, and says nothing about a value.
    Housekeeping,
    Annotation,
}

pub(crate) fn role(keyword: &str) -> Role {
    match keyword {
        "type"
        | "enum"
        | "const"
        | "properties"
        | "required"
        | "additionalProperties"
        | "propertyNames"
        | "items"
        | "prefixItems"
        | "anyOf"
        | "oneOf"
        | "allOf"
        | "$ref" => Role::Structure,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            Role::Constraint(Kind::Number)
        }
        "minLength" | "maxLength" | "pattern" | "format" => Role::Constraint(Kind::String),
        "minItems" | "maxItems" | "uniqueItems" => Role::Constraint(Kind::Array),
        "minProperties" | "maxProperties" => Role::Constraint(Kind::Object),
        "not"
        | "if"
        | "then"
        | "else"
        | "contains"
        | "minContains"
        | "maxContains"
        | "patternProperties"
        | "dependentRequired"
        | "dependentSchemas"
        | "unevaluatedItems"
        | "unevaluatedProperties" => Role::Rule,
        "$schema" | "$id" | "$anchor" | "$dynamicAnchor" | "$recursiveAnchor" | "$vocabulary" | "$defs"
        | "definitions" | BINDING => Role::Housekeeping,
        _ => Role::Annotation,
    }
}

/// Whether the keyword can make a value invalid.
pub(crate) fn asserts(keyword: &str) -> bool {
    !matches!(role(keyword), Role::Housekeeping | Role::Annotation)
}

pub(crate) fn accepts_all(schema: &Value) -> bool {
    *schema == true || schema.as_object().is_some_and(|schema| !schema.keys().any(|keyword| asserts(keyword)))
}

pub(crate) fn has_unevaluated(schema: &Keywords) -> bool {
    schema.contains_key("unevaluatedProperties") || schema.contains_key("unevaluatedItems")
}

/// Whether the subschemas of this keyword apply to the same value as the schema that holds them.
pub(crate) fn applies_in_place(keyword: &str) -> bool {
    matches!(keyword, "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" | "dependentSchemas")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holds {
    /// A schema, or a list of them.
    Schemas,
    NamedSchemas,
    Data,
}

pub(crate) fn holds(keyword: &str) -> Holds {
    match keyword {
        "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs" | "definitions" => {
            Holds::NamedSchemas
        }
        "items"
        | "prefixItems"
        | "additionalItems"
        | "additionalProperties"
        | "propertyNames"
        | "contains"
        | "unevaluatedItems"
        | "unevaluatedProperties"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else" => Holds::Schemas,
        _ => Holds::Data,
    }
}

/// The subschemas of one keyword.
pub(crate) fn children_of<'s>(keyword: &str, value: &'s Value) -> impl Iterator<Item = &'s Value> + use<'s> {
    let (listed, named) = match (holds(keyword), value) {
        (Holds::NamedSchemas, Value::Object(named)) => (&[][..], Some(named.values())),
        (Holds::Schemas, Value::Array(listed)) => (&listed[..], None),
        (Holds::Schemas, single) => (std::slice::from_ref(single), None),
        _ => (&[][..], None),
    };
    listed.iter().chain(named.into_iter().flatten())
}

/// Each direct subschema, with the keyword that holds it.
pub(crate) fn children(schema: &Keywords) -> impl Iterator<Item = (&str, &Value)> {
    schema.iter().flat_map(|(keyword, value)| children_of(keyword, value).map(|child| (keyword.as_str(), child)))
}

pub(crate) fn for_each_child_mut(schema: &mut Keywords, mut visit: impl FnMut(&mut Value)) {
    for (keyword, value) in schema {
        match (holds(keyword), value) {
            (Holds::NamedSchemas, Value::Object(named)) => named.values_mut().for_each(&mut visit),
            (Holds::Schemas, Value::Array(listed)) => listed.iter_mut().for_each(&mut visit),
            (Holds::Schemas, single) => visit(single),
            _ => {}
        }
    }
}

/// Whether `test` holds for this schema or any written inside it.
pub(crate) fn any_within(schema: &Value, test: &impl Fn(&Keywords) -> bool) -> bool {
    schema.as_object().is_some_and(|map| test(map) || children(map).any(|(_, child)| any_within(child, test)))
}

/// A length or count, which a schema may spell `2.0`.
pub(crate) fn count(value: &Value) -> usize {
    value.as_f64().map_or(usize::MAX, |count| count as usize)
}

pub(crate) fn object<const N: usize>(pairs: [(&str, Value); N]) -> Keywords {
    pairs.into_iter().map(|(keyword, value)| (keyword.to_owned(), value)).collect()
}
