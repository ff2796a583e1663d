//! Gemini's Interactions API. Source: `_gaos.types.interactions` in google-genai 3.12.

mod history;
mod request;
mod response;
mod stream;
mod turn;

use super::gemini::{GEMINI_JSON_SCHEMA, TOOL_NAMES};
use super::listing::type_of;
use super::{Conversation, Listing, Provider};

const BUILT_INS: &str =
    "code_execution computer_use file_search google_maps google_search mcp_server retrieval tool_search url_context";

pub(super) const PROVIDERS: &[Provider] = &[Provider {
    name: "gemini-interactions",
    dialect: &GEMINI_JSON_SCHEMA,
    tool_names: TOOL_NAMES,
    tools_per_request: 512,
    tool: r#"{"type":"function","name":"$name","description":"$description","parameters":"$schema"}"#,
    output: Some((&GEMINI_JSON_SCHEMA, r#"{"type":"text","mime_type":"application/json","schema":"$schema"}"#)),
    listing: &Listing {
        options: &["short_description", "defer_loading"],
        is_built_in: |entry| BUILT_INS.split(' ').any(|kind| kind == type_of(entry)),
        ..Listing::PLAIN
    },
    conversation: Some(&Conversation {
        expected: "an interaction or its steps",
        sends_text: false,
        read: response::read,
        event: stream::event,
        turns: &turn::TURNS,
        usual_event: None,
        requests: &request::REQUESTS,
        result: request::result,
        usual_result: None,
        results_key: None,
        say: request::say,
    }),
}];
