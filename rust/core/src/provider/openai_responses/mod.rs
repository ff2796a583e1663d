//! OpenAI Responses. Realtime has the same items and events.

mod built_in;
mod history;
mod request;
mod response;
mod stream;
mod turn;
mod usual;

pub use built_in::{BuiltInCall, built_in_calls, built_in_result, hold_back_built_in};
pub(super) use request::output_item;
pub(super) use turn::REALTIME_TURNS;

use super::listing::{get, type_of};
use super::neutral::NEUTRAL;
use super::openai_chat::{OPENAI, OPENAI_STRICT};
use super::{Conversation, Listing, Provider, UsualResult};
use crate::dialect::WORD_64;

const PLAIN: Provider = Provider {
    name: "openai-responses",
    dialect: &OPENAI,
    tool_names: Some(WORD_64),
    // Without `strict`, the server would tighten the schema itself.
    tool: r#"{"type":"function","name":"$name","description":"$description","parameters":"$schema","strict":false}"#,
    output: Some((
        &OPENAI,
        r#"{"format":{"type":"json_schema","name":"$name","description":"$description","schema":"$schema","strict":false}}"#,
    )),
    listing: &Listing {
        schema: |fields| get(fields, "parameters").filter(|_| !type_of(fields).is_empty()).cloned(),
        options: &["output_schema", "defer_loading", "allowed_callers", "async"],
        is_built_in: |entry| is_built_in(type_of(entry)) && get(entry, "custom").is_none(),
        ..Listing::PLAIN
    },
    conversation: Some(&CONVERSATION),
    ..NEUTRAL
};

pub(super) const PROVIDERS: &[Provider] = &[
    PLAIN,
    Provider {
        name: "openai-responses-strict",
        dialect: &OPENAI_STRICT,
        tool: r#"{"type":"function","name":"$name","description":"$description","parameters":"$schema","strict":true}"#,
        output: Some((
            &OPENAI_STRICT,
            r#"{"format":{"type":"json_schema","name":"$name","description":"$description","schema":"$schema","strict":true}}"#,
        )),
        ..PLAIN
    },
];

pub(super) const CONVERSATION: Conversation = Conversation {
    expected: "a response, an output item or a closing event",
    sends_text: true,
    read: response::read,
    event: stream::event,
    turns: &turn::TURNS,
    usual_event: Some(usual::event),
    requests: &request::REQUESTS,
    result: request::result,
    usual_result: Some(UsualResult { tag: ("type", "function_call_output"), id_key: "call_id", text_key: "output" }),
    results_key: None,
    say: request::say,
};

/// Source: `responses.ToolParam` in openai 3.76.
fn is_built_in(kind: &str) -> bool {
    const KINDS: &str = "apply_patch code_interpreter computer computer_use_preview custom file_search image_generation \
        local_shell mcp namespace programmatic_tool_calling shell tool_search web_search web_search_preview";
    // Some have a dated twin, such as `web_search_2025_08_26`.
    let undated = kind.trim_end_matches(|character: char| character.is_ascii_digit() || character == '_');
    let is_dated = matches!(kind[undated.len()..].matches('_').count(), 0 | 3);
    is_dated && KINDS.split(' ').any(|known| known == undated)
}
