//! Gemini's generateContent and Live APIs, also on Vertex. The wire has camel case, and the SDK snake case.

mod history;
mod request;
mod response;
mod stream;
mod turn;

use serde_json::{Value, json};

use super::listing::{Fields, camel_case, get};
use super::{Conversation, Listing, Provider};
use crate::dialect::{
    DOTTED, Dialect, Enums, JSON_SCHEMA, Limits, NameRule, References, Root, STRICT, UNLIMITED, Unlisted,
};

const GEMINI_LIMITS: Limits = Limits { depth: 32, max_items: 900, ..UNLIMITED };

/// Source: `types.Schema` in google-genai 3.12, and reported 400s.
///
/// Neither dialect gets `title`, which Gemini 2.5 Flash takes for the name of a function.
const GEMINI: Dialect = Dialect {
    keywords: Some(&[
        "description",
        "default",
        "example",
        "pattern",
        "format",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
    ]),
    formats: &["date-time", "int32", "int64", "float", "double"],
    property_names: Some(NameRule { first: "_", rest: "0123456789_", longest: 64 }),
    references: References::Never,
    closes_objects: false,
    empty_objects: false,
    nullable_flag: true,
    enums: Enums::Strings,
    unlisted: Unlisted::Empty,
    folds_choices: true,
    lone_unions: true,
    float_bounds: true,
    limits: GEMINI_LIMITS,
    ..STRICT
};

const GEMINI_OUTPUT: Dialect = Dialect { lists_order: true, ..GEMINI };

/// Source: `response_json_schema` in google-genai 3.12. Other keywords pass, but nothing says that they are read.
pub(super) const GEMINI_JSON_SCHEMA: Dialect = Dialect {
    root: Root::PlainObject,
    keywords: Some(&["description", "format", "minimum", "maximum", "minItems", "maxItems"]),
    formats: &["date-time", "date", "time"],
    recursion_needs_exit: true,
    enums: Enums::StringsAndNumbers,
    folds_choices: true,
    float_bounds: true,
    limits: GEMINI_LIMITS,
    ..JSON_SCHEMA
};

pub(super) const TOOL_NAMES: Option<NameRule> = Some(NameRule { first: "_", rest: DOTTED, longest: 64 });

/// Source: `types.Tool` in google-genai 3.12.
const BUILT_INS: &str = "codeExecution computerUse enterpriseWebSearch exaAiSearch fileSearch googleMaps googleSearch \
    googleSearchRetrieval mcpServers parallelAiSearch retrieval urlContext";

const PLAIN: Provider = Provider {
    name: "gemini",
    dialect: &GEMINI,
    tool_names: TOOL_NAMES,
    tools_per_request: 512,
    tool: r#"{"name":"$name","description":"$description","parameters":"$schema?"}"#,
    output: Some((&GEMINI_OUTPUT, r#"{"responseMimeType":"application/json","responseSchema":"$schema"}"#)),
    listing: &Listing {
        holders: &["tools", "functionDeclarations"],
        group: Some("functionDeclarations"),
        schema: |fields| get(fields, "parameters").map(json_schema).or(get(fields, "parametersJsonSchema").cloned()),
        options: &["behavior", "response", "responseJsonSchema"],
        is_built_in: |entry| BUILT_INS.split(' ').any(|key| get(entry, key).is_some()),
        call: (&["functionCall", "function_call"], &["args"]),
        ..Listing::PLAIN
    },
    conversation: Some(&Conversation {
        expected: "a Gemini response or its content",
        sends_text: false,
        read: response::read,
        event: stream::event,
        turns: &turn::TURNS,
        usual_event: None,
        requests: &request::REQUESTS,
        result: request::result,
        usual_result: None,
        results_key: Some("parts"),
        say: request::say,
    }),
};

pub(super) const PROVIDERS: &[Provider] = &[
    PLAIN,
    Provider {
        name: "gemini-json-schema",
        dialect: &GEMINI_JSON_SCHEMA,
        tool: r#"{"name":"$name","description":"$description","parametersJsonSchema":"$schema"}"#,
        output: Some((
            &GEMINI_JSON_SCHEMA,
            r#"{"responseMimeType":"application/json","responseJsonSchema":"$schema"}"#,
        )),
        ..PLAIN
    },
];

/// `parameters`, a subset of OpenAPI 3.0, as JSON Schema. One that already is keeps its meaning.
fn json_schema(node: &Value) -> Value {
    let Value::Object(written) = node else { return node.clone() };
    // An SDK's dump writes null for every field that is not set.
    let is_dump = written.iter().any(|(key, value)| value.is_null() && key != "const" && key != "default");
    // Protocol buffers write 64-bit integers as strings.
    let unquoted = |value: &Value| value.as_str().and_then(|text| text.parse().ok()).unwrap_or_else(|| value.clone());
    let is_numeric = written
        .get("type")
        .is_some_and(|kind| matches!(kind.as_str(), Some("INTEGER" | "NUMBER" | "integer" | "number")));
    let mut schema = Fields::new();
    for (key, value) in written.iter().filter(|(_, value)| !(is_dump && value.is_null())) {
        let key = camel_case(key);
        let value = match (key.as_str(), value) {
            ("nullable", _) => continue,
            ("format", _) if value == "enum" => continue,
            ("type", _) if value == "TYPE_UNSPECIFIED" => continue,
            ("type", Value::String(kind)) => kind.to_lowercase().into(),
            ("properties" | "defs", Value::Object(named)) => {
                named.iter().map(|(name, child)| (name, json_schema(child))).collect()
            }
            ("items" | "additionalProperties", _) => json_schema(value),
            ("anyOf", Value::Array(members)) => members.iter().map(json_schema).collect(),
            ("enum", Value::Array(choices)) if is_numeric => choices.iter().map(unquoted).collect(),
            ("ref", Value::String(target)) => target.replacen("#/defs/", "#/$defs/", 1).into(),
            ("minItems" | "maxItems" | "minLength" | "maxLength" | "minProperties" | "maxProperties", _) => {
                unquoted(value)
            }
            _ => value.clone(),
        };
        schema.insert(if key == "ref" || key == "defs" { format!("${key}") } else { key }, value);
    }
    if written.get("nullable") == Some(&Value::Bool(true)) {
        json!({"anyOf": [schema, {"type": "null"}]})
    } else {
        schema.into()
    }
}
