//! Schemas and values from a fuzzer's bytes, over so few words that they often fit each other.

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Map, Value, json};

const WORDS: [&str; 13] = ["a", "b", "value", "key", "x y", "x_y", "option_1", "other_keys", "é\n", "1", "[]", "A", ""];
const PATTERNS: [&str; 4] = ["a", "^x", "y$", r"^\p{L}$"];
const DEFINITIONS: [&str; 8] = ["n0", "n1", "n2", "n3", "n4", "n5", "n6", "n7"];
const TYPES: [&str; 7] = ["object", "array", "string", "integer", "number", "boolean", "null"];

fn word(bytes: &mut Unstructured<'_>) -> Result<&'static str> {
    bytes.choose(&WORDS).copied()
}

fn some<T, All: FromIterator<T>>(
    bytes: &mut Unstructured<'_>,
    least: u8,
    mut make: impl FnMut(&mut Unstructured<'_>) -> Result<T>,
) -> Result<All> {
    (0..bytes.int_in_range(least..=3)?).map(|_| make(bytes)).collect()
}

fn number(bytes: &mut Unstructured<'_>) -> Result<Value> {
    bytes.choose(&[json!(0), json!(1), json!(2), json!(-1), json!(2.5), json!(2.0), json!(u64::MAX)]).cloned()
}

pub fn value(bytes: &mut Unstructured<'_>, depth: u8) -> Result<Value> {
    Ok(match bytes.int_in_range(0..=if depth == 0 { 3 } else { 5 })? {
        0 => Value::Null,
        1 => bytes.arbitrary::<bool>()?.into(),
        2 => number(bytes)?,
        3 => word(bytes)?.into(),
        4 => Value::Array(some(bytes, 0, |bytes| value(bytes, depth - 1))?),
        _ => Value::Object(some(bytes, 0, |bytes| Ok((word(bytes)?.into(), value(bytes, depth - 1)?)))?),
    })
}

fn reference(bytes: &mut Unstructured<'_>) -> Result<Value> {
    Ok(json!({"$ref": format!("#/$defs/{}", bytes.choose(&DEFINITIONS)?)}))
}

/// Any schema, or an object whose properties are unions of the definitions, as in the tree of an expression.
fn definition(bytes: &mut Unstructured<'_>, name: &str) -> Result<Value> {
    if bytes.ratio(1, 3)? {
        return schema(bytes, 2);
    }
    let mut members: Vec<_> = (0..bytes.int_in_range(1..=8)?).map(|_| reference(bytes)).collect::<Result<_>>()?;
    members.push(json!({"type": bytes.choose(&TYPES)?}));
    let tag = if bytes.arbitrary()? { json!({"const": name}) } else { json!({"type": "string"}) };
    Ok(json!({"type": "object", "properties": {"key": tag, "a": {"anyOf": members}, "b": {"anyOf": members}}}))
}

fn keyword(bytes: &mut Unstructured<'_>, depth: u8) -> Result<(String, Value)> {
    let child = |bytes: &mut Unstructured<'_>| schema(bytes, depth - 1);
    let (names, argument): (&[&str], Value) = match bytes.int_in_range(0..=if depth == 0 { 13 } else { 17 })? {
        0 => (&["type"], (*bytes.choose(&TYPES)?).into()),
        1 => (&["type"], json!([bytes.choose(&TYPES[..6])?, "null"])),
        2 => (&["enum"], some(bytes, 1, |bytes| value(bytes, 1))?),
        3 => (&["const", "default"], value(bytes, 1)?),
        4 => (&["required"], some(bytes, 0, word)?),
        5 => (&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], number(bytes)?),
        6 => (
            &[
                "minLength",
                "maxLength",
                "minItems",
                "maxItems",
                "minProperties",
                "maxProperties",
                "minContains",
                "maxContains",
            ],
            bytes.int_in_range(0..=2)?.into(),
        ),
        7 => (&["uniqueItems"], true.into()),
        8 => (&["$ref"], reference(bytes)?["$ref"].take()),
        9 => (&["anyOf", "oneOf"], some(bytes, 1, reference)?),
        10 => (&["pattern"], (*bytes.choose(&PATTERNS)?).into()),
        11 => (&["multipleOf"], bytes.choose(&[json!(2), json!(0.5)])?.clone()),
        12 => (&["dependentRequired"], json!({word(bytes)?: [word(bytes)?]})),
        13 => (&["format"], (*bytes.choose(&["date", "email"])?).into()),
        14 => (&["properties"], Value::Object(some(bytes, 0, |bytes| Ok((word(bytes)?.into(), child(bytes)?)))?)),
        15 => (&["anyOf", "oneOf", "allOf", "prefixItems"], some(bytes, 1, child)?),
        16 => (&["patternProperties", "dependentSchemas"], json!({*bytes.choose(&PATTERNS)?: child(bytes)?})),
        _ => (
            &[
                "items",
                "additionalProperties",
                "propertyNames",
                "not",
                "if",
                "then",
                "else",
                "unevaluatedItems",
                "contains",
                "unevaluatedProperties",
            ],
            child(bytes)?,
        ),
    };
    Ok(((*bytes.choose(names)?).into(), argument))
}

fn schema(bytes: &mut Unstructured<'_>, depth: u8) -> Result<Value> {
    Ok(match bytes.int_in_range(0..=15)? {
        0 => true.into(),
        1 => false.into(),
        _ => Value::Object(some(bytes, 1, |bytes| keyword(bytes, depth))?),
    })
}

pub fn document(bytes: &mut Unstructured<'_>) -> Result<Value> {
    let mut root: Map<_, _> = some(bytes, 1, |bytes| keyword(bytes, 3))?;
    let definitions = DEFINITIONS.iter().map(|&name| Ok((name, definition(bytes, name)?)));
    root.insert("$defs".into(), definitions.collect::<Result<_>>()?);
    Ok(root.into())
}
