//! Schemas that need no rewriting, and are sent as they were written.

use jsonschema::Draft;
use serde_json::{Value, json};

use super::Refusal;
use super::features::{Dialect, References, Root};
use crate::schema::Document;
use crate::schema::keywords::{self, Keywords};
use crate::shape::Kinds;

/// Whether a dialect that has all of JSON Schema takes this subschema as it is written.
pub(super) fn is_fit(schema: &Keywords, dialect: &Dialect, with_references: bool) -> bool {
    let is_unfit = |schema: &Keywords| {
        schema.iter().any(|(keyword, value)| match (keyword.as_str(), value) {
            ("$ref" | "$defs", _) => !with_references,
            ("properties", Value::Object(named)) => {
                dialect.property_names.as_ref().is_some_and(|rule| !named.keys().all(|name| rule.accepts(name)))
            }
            ("pattern", Value::String(pattern)) => !dialect.takes_pattern(pattern),
            ("patternProperties", Value::Object(named)) => !named.keys().all(|pattern| dialect.takes_pattern(pattern)),
            ("type", types) => {
                dialect.arrays_need_items
                    && Kinds::declared(types).meets(Kinds::ARRAY)
                    && !schema.get("items").is_some_and(Value::is_object)
            }
            _ => false,
        })
    };
    dialect.keywords.is_none()
        && !is_unfit(schema)
        && !keywords::children(schema).any(|(_, child)| keywords::any_within(child, &is_unfit))
}

/// The document for a schema that needs no rewriting at all.
pub(super) fn unchanged(document: &Document, dialect: &Dialect) -> Result<Option<Value>, Refusal> {
    match document.normal() {
        _ if dialect.root == Root::Anything => Ok(Some(document.publish(document.as_written()))),
        Some(_) if dialect.root == Root::Object && names_its_parts(document.declared()) => {
            Ok(Some(document.publish(document.declared())))
        }
        Some(normal) => Ok(is_fit_root(normal, dialect).then(|| document.publish(normal))),
        None if dialect.root == Root::Object && document.declared()["type"] == "object" => {
            Ok(Some(document.declared().clone()))
        }
        None => Err(Refusal {
            path: Vec::new(),
            reason: "the schema needs dynamic references or its own metaschema".into(),
            suggestion: "use plain $ref in draft 2020-12".into(),
        }),
    }
}

/// Whether this is an object's schema in draft 2020-12 that says so or has anchors, which the normal form would drop.
fn names_its_parts(schema: &Value) -> bool {
    let has = |names: &[&str]| keywords::any_within(schema, &|own| names.iter().any(|name| own.contains_key(*name)));
    schema["type"] == "object"
        && Draft::default().detect(schema) == Draft::Draft202012
        && has(&["$schema", "$anchor"])
        && !has(&["dependencies", "additionalItems"])
}

/// Writes the properties that are `true` or `false` as the objects that mean the same.
pub(super) fn spell_out_booleans(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    for property in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(Keywords::values_mut)
    {
        if let Value::Bool(accepts) = *property {
            *property = if accepts { json!({}) } else { json!({"not": {}}) };
        }
    }
    keywords::for_each_child_mut(schema, spell_out_booleans);
}

/// Gives a root without `properties` an empty list of them.
pub(super) fn add_properties(root: &mut Value) {
    if root.get("properties").is_some() {
        return;
    }
    root["properties"] = json!({});
}

fn is_fit_root(schema: &Value, dialect: &Dialect) -> bool {
    let Some(root) = schema.as_object().filter(|root| root.get("type").is_some_and(|name| name == "object")) else {
        return false;
    };
    let is_allowed = |keyword: &String| match dialect.root {
        Root::Bare => matches!(keyword.as_str(), "type" | "properties" | "required"),
        Root::PlainObject => {
            !matches!(keyword.as_str(), "anyOf" | "oneOf" | "allOf" | "enum" | "const" | "not" | "$ref")
        }
        Root::Object | Root::Anything => true,
    };
    root.keys().all(is_allowed) && is_fit(root, dialect, dialect.references == References::Shared)
}
