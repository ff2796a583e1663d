//! Amazon Bedrock's Converse and ConverseStream.

mod history;
mod request;
mod response;
mod stream;
mod turn;

use super::anthropic::{ANTHROPIC, ANTHROPIC_STRICT};
use super::listing::get;
use super::neutral::NEUTRAL;
use super::{Conversation, Listing, Provider};
use crate::dialect::{Dialect, References, Root, WORD_64};

/// Source: botocore 1.45's Converse model and Amazon Nova's tool guide. Claude models bring Anthropic's rules.
/// Kimi and Grok refuse lookaround, as LiteLLM 1.114 records.
const BEDROCK: Dialect = Dialect { root: Root::Bare, references: References::Never, backtracking: false, ..ANTHROPIC };

const PLAIN: Provider = Provider {
    name: "bedrock",
    dialect: &BEDROCK,
    tool_names: Some(WORD_64),
    tool: r#"{"toolSpec":{"name":"$name","description":"$description","inputSchema":{"json":"$schema"}}}"#,
    output: Some((
        &ANTHROPIC_STRICT,
        r#"{"textFormat":{"type":"json_schema","structure":{"jsonSchema":{"name":"$name","description":"$description","schema":"$schema-text"}}}}"#,
    )),
    listing: &Listing {
        holders: &["tools", "toolConfig"],
        wrapper: Some("toolSpec"),
        schema: |fields| get(fields, "inputSchema")?.get("json").cloned(),
        is_built_in: |entry| ["systemTool", "cachePoint"].iter().any(|key| get(entry, key).is_some()),
        call: (&["toolUse"], &["input"]),
        ..Listing::PLAIN
    },
    conversation: Some(&Conversation {
        expected: "a Converse response or its message",
        sends_text: false,
        read: response::read,
        event: stream::event,
        turns: &turn::TURNS,
        usual_event: None,
        requests: &request::REQUESTS,
        result: request::result,
        usual_result: None,
        results_key: Some("content"),
        say: request::say,
    }),
    ..NEUTRAL
};

pub(super) const PROVIDERS: &[Provider] = &[
    PLAIN,
    // Source: Pydantic AI's notes on Claude in Bedrock. Its refusals are Anthropic's, and so are its request limits.
    Provider {
        name: "bedrock-strict",
        dialect: &ANTHROPIC_STRICT,
        tools_per_request: 20,
        tool: r#"{"toolSpec":{"name":"$name","description":"$description","inputSchema":{"json":"$schema"},"strict":true}}"#,
        ..PLAIN
    },
];
