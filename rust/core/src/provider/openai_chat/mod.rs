//! OpenAI Chat Completions, and the servers that are compatible with it.

mod history;
mod request;
mod response;
mod stream;
mod turn;

pub use response::ending;

pub(super) use response::usage;

use super::listing::get;
use super::{Conversation, Listing, Provider, UsualResult};
use crate::dialect::{Dialect, JSON_SCHEMA, Limits, References, Root, STRICT, UNLIMITED, Unlisted, WORD_64};

/// Source: OpenAI's function-calling guide and reported 400s. Open-weight models behind the same API miss `$defs`.
pub(super) const OPENAI: Dialect = Dialect {
    root: Root::PlainObject,
    references: References::Recursive,
    arrays_need_items: true,
    root_needs_properties: true,
    python_patterns: true,
    ..JSON_SCHEMA
};

/// Source: OpenAI's structured-outputs guide, and the transform in openai-node.
pub(super) const OPENAI_STRICT: Dialect = Dialect {
    keywords: Some(&[
        "title",
        "description",
        "pattern",
        "format",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minItems",
        "maxItems",
    ]),
    formats: &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"],
    requires_every_key: true,
    python_patterns: true,
    unlisted: Unlisted::QuotesAndLineBreaks,
    limits: Limits {
        depth: 10,
        properties: 5000,
        characters: 120_000,
        enum_values: 1000,
        large_enum_characters: 15_000,
        ..UNLIMITED
    },
    ..STRICT
};

/// Source: the 400s that are reported of other servers. Moonshot refuses `type` beside `anyOf` and tuples, llama.cpp
/// most patterns and repeats of 2,000 or more, and xAI a slash in an enum.
const COMPATIBLE: Dialect = Dialect {
    keywords: Some(&[
        "title",
        "description",
        "default",
        "pattern",
        "format",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "minItems",
        "maxItems",
    ]),
    formats: &["date-time", "time", "date", "uuid"],
    backtracking: false,
    word_boundaries: false,
    becomes_grammar: true,
    tuples: false,
    unlisted: Unlisted::Slashes,
    limits: Limits { length: 1000, min_items: 1000, max_items: 1000, repetition: 1000, ..UNLIMITED },
    ..OPENAI
};

const PLAIN: Provider = Provider {
    name: "openai",
    dialect: &OPENAI,
    tool_names: Some(WORD_64),
    tools_per_request: 128,
    tool: r#"{"type":"function","function":{"name":"$name","description":"$description","parameters":"$schema"}}"#,
    output: Some((&OPENAI, PLAIN_OUTPUT)),
    listing: &LISTING,
    conversation: Some(&CONVERSATION),
};

const PLAIN_OUTPUT: &str = r#"{"type":"json_schema","json_schema":{"name":"$name","description":"$description","schema":"$schema","strict":false}}"#;

const LISTING: Listing = Listing {
    holders: &["tools", "functions"],
    wrapper: Some("function"),
    schema: |fields| get(fields, "parameters").cloned(),
    is_built_in: |entry| get(entry, "custom").is_some(),
    // Several servers have a search of their own under the name that Responses has for its.
    borrowed_types: &["web_search"],
    call: (&["function"], &["arguments"]),
    ..Listing::PLAIN
};

const CONVERSATION: Conversation = Conversation {
    expected: "a chat completion or its message",
    sends_text: true,
    read: response::read,
    event: stream::event,
    usual_event: None,
    turns: &turn::TURNS,
    requests: &request::REQUESTS,
    result: request::result,
    usual_result: Some(UsualResult { tag: ("role", "tool"), id_key: "tool_call_id", text_key: "content" }),
    results_key: None,
    say: request::say,
};

pub(super) const PROVIDERS: &[Provider] = &[
    PLAIN,
    Provider {
        name: "openai-strict",
        dialect: &OPENAI_STRICT,
        tool: r#"{"type":"function","function":{"name":"$name","description":"$description","parameters":"$schema","strict":true}}"#,
        output: Some((
            &OPENAI_STRICT,
            r#"{"type":"json_schema","json_schema":{"name":"$name","description":"$description","schema":"$schema","strict":true}}"#,
        )),
        ..PLAIN
    },
    Provider {
        name: "openai-compatible",
        dialect: &COMPATIBLE,
        output: Some((&COMPATIBLE, PLAIN_OUTPUT)),
        listing: &Listing {
            is_built_in: |_| false,
            borrowed_types: &["web_search", "code_interpreter", "mcp"],
            ..LISTING
        },
        conversation: Some(&Conversation { requests: &request::COMPATIBLE_REQUESTS, ..CONVERSATION }),
        ..PLAIN
    },
];
