//! One walk over a schema, before anything trusts it.

use serde_json::Value;

use super::{Patterns, SchemaError, definition, keywords};
use crate::limits;

pub(super) struct Precheck {
    /// Nothing in it needs the upgrade, provided that its draft is 2020-12.
    pub is_normal: bool,
    pub has_references: bool,
    pub has_unevaluated: bool,
}

/// Also refuses deep nesting, and patterns that do not compile.
pub(super) fn precheck(root: &Value, patterns: &mut Patterns) -> Result<Precheck, SchemaError> {
    let mut precheck = Precheck { is_normal: true, has_references: false, has_unevaluated: false };
    visit(root, root, 0, &mut precheck, patterns)?;
    Ok(precheck)
}

fn visit(
    root: &Value,
    schema: &Value,
    depth: usize,
    precheck: &mut Precheck,
    patterns: &mut Patterns,
) -> Result<(), SchemaError> {
    let Value::Object(schema) = schema else { return Ok(()) };
    if depth > limits::NESTING {
        return Err(SchemaError("the schema is nested more than 128 levels deep".into()));
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("$ref", Value::String(reference)) => {
                precheck.has_references = true;
                precheck.is_normal &= definition(root, value).is_some()
                    && reference["#/$defs/".len()..].bytes().all(super::upgrade::is_name_byte);
            }
            ("$schema" | "$defs", _) if depth == 0 => {}
            (
                "$schema" | "$id" | "$defs" | "definitions" | "$anchor" | "$dynamicAnchor" | "$dynamicRef"
                | "$recursiveRef" | "dependencies" | "additionalItems",
                _,
            ) => precheck.is_normal = false,
            ("unevaluatedProperties" | "unevaluatedItems", _) => precheck.has_unevaluated = true,
            ("pattern", Value::String(pattern)) => patterns.add(pattern)?,
            ("patternProperties", Value::Object(named)) => {
                named.keys().try_for_each(|pattern| patterns.add(pattern))?
            }
            _ => {}
        }
        for child in keywords::children_of(keyword, value) {
            visit(root, child, depth + 1, precheck, patterns)?;
        }
    }
    Ok(())
}
