//! OpenAI Realtime: the items and events of Responses, sent over a session.

use super::listing::type_of;
use super::neutral::NEUTRAL;
use super::openai_chat::OPENAI;
use super::openai_responses::{CONVERSATION, REALTIME_TURNS, output_item};
use super::{Conversation, Listing, Provider, Sent, object};
use crate::dialect::WORD_64;

pub(super) const PROVIDERS: &[Provider] = &[Provider {
    name: "openai-realtime",
    dialect: &OPENAI,
    tool_names: Some(WORD_64),
    // An unknown key draws an error event, and `strict` is one.
    tool: r#"{"type":"function","name":"$name","description":"$description","parameters":"$schema"}"#,
    listing: &Listing {
        holders: &["tools", "session"],
        is_built_in: |entry| type_of(entry) == "mcp",
        ..Listing::PLAIN
    },
    conversation: Some(&Conversation {
        // A result is a string, so it holds no media.
        result: |mut answer| {
            let text = answer.take_flagged_text();
            create(output_item(answer, text))
        },
        usual_result: None,
        say: |text| create((CONVERSATION.say)(text)),
        turns: &REALTIME_TURNS,
        ..CONVERSATION
    }),
    ..NEUTRAL
}];

fn create(item: Sent<'_>) -> Sent<'_> {
    object! {"type": "conversation.item.create", "item": item}
}
