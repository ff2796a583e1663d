//! Schemas that need no rewriting, and are sent as they were written.

use serde_json::Value;

use super::features::{Dialect, References, Root};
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

pub(super) fn is_fit_root(schema: &Value, dialect: &Dialect) -> bool {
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
