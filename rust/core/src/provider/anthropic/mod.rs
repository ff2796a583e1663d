//! Anthropic Messages.

mod history;
mod request;
mod response;
mod stream;
mod turn;
mod usual;

use super::listing::type_of;
use super::neutral::NEUTRAL;
use super::{Conversation, Listing, Provider, UsualResult};
use crate::dialect::{DOTTED, Dialect, JSON_SCHEMA, Limits, NameRule, References, Root, STRICT, UNLIMITED, WORD_64};

/// Source: Anthropic's "Define tools" and reported 400s.
pub(super) const ANTHROPIC: Dialect = Dialect {
    root: Root::PlainObject,
    property_names: Some(NameRule { first: DOTTED, rest: DOTTED, longest: 64 }),
    ..JSON_SCHEMA
};

/// Source: Anthropic's structured-outputs schema rules, and `transform_schema` in anthropic 2.25.
pub(super) const ANTHROPIC_STRICT: Dialect = Dialect {
    keywords: Some(&["title", "description", "default", "pattern", "format", "minItems"]),
    formats: &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri"],
    word_boundaries: false,
    enums_have_one_type: true,
    changes_case: true,
    property_names: ANTHROPIC.property_names,
    references: References::Never,
    limits: Limits { optionals: 24, unions: 16, min_items: 1, repetition: 100, ..UNLIMITED },
    ..STRICT
};

const PLAIN: Provider = Provider {
    name: "anthropic",
    dialect: &ANTHROPIC,
    tool_names: Some(NameRule { longest: 128, ..WORD_64 }),
    tool: r#"{"name":"$name","description":"$description","input_schema":"$schema"}"#,
    output: Some((&ANTHROPIC_STRICT, r#"{"format":{"type":"json_schema","schema":"$schema"}}"#)),
    listing: &Listing {
        schema: |fields| fields.get("input_schema").filter(|schema| !schema.is_null()).cloned(),
        options: &["cache_control", "defer_loading", "allowed_callers", "eager_input_streaming", "input_examples"],
        examples: Some("input_examples"),
        is_built_in: |entry| is_built_in(type_of(entry)),
        call: (&[], &["input"]),
        ..Listing::PLAIN
    },
    conversation: Some(&Conversation {
        expected: "an Anthropic message",
        sends_text: false,
        read: response::read,
        event: stream::event,
        turns: &turn::TURNS,
        usual_event: Some(usual::event),
        requests: &request::REQUESTS,
        result: request::result,
        usual_result: Some(UsualResult { tag: ("type", "tool_result"), id_key: "tool_use_id", text_key: "content" }),
        results_key: Some("content"),
        say: request::say,
    }),
    ..NEUTRAL
};

pub(super) const PROVIDERS: &[Provider] = &[
    PLAIN,
    Provider {
        name: "anthropic-strict",
        dialect: &ANTHROPIC_STRICT,
        tools_per_request: 20,
        tool: r#"{"name":"$name","description":"$description","input_schema":"$schema","strict":true}"#,
        ..PLAIN
    },
];

/// Nearly all end in a date, as `bash_20250124` does.
fn is_built_in(kind: &str) -> bool {
    let is_date = |end: &str| end.len() == 8 && end.bytes().all(|byte| byte.is_ascii_digit());
    kind.rsplit('_').next().is_some_and(is_date) || kind.starts_with("tool_search_tool") || kind == "mcp_toolset"
}
