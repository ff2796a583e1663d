//! Writes steps, results and the tool choice for Interactions.

use std::borrow::Cow;

use serde_json::json;

use super::history;
use crate::conversation::{Answer, Choice, Content, Layout, MEGABYTE, Media, Message, Place, Requests, Role};
use crate::provider::{Sent, object};

pub(super) const REQUESTS: Requests = Requests {
    api: "gemini-interactions",
    messages_key: "input",
    system_key: Some("system_instruction"),
    choice_keys: &["generation_config"],
    stored_keys: &["previous_interaction_id"],
    private_keys: &["signature", "annotations"],
    read: history::step,
    read_choice: history::choice,
    write,
    write_choice,
    layout: Layout::Items,
    takes,
    ..Requests::USUAL
};

fn takes(media: &Media<'_>, _: Place) -> bool {
    let is_read = media.is_web_image() || media.is_pdf() || matches!(media.family(), "audio" | "video");
    is_read && (media.is_within(20 * MEGABYTE) || media.is_public())
}

/// Text and media in a row share a step. Anything else is a step of its own.
fn write<'a>(message: Message<'a>, steps: &mut Vec<Sent<'a>>) {
    let kind = if message.role == Role::Model { "model_output" } else { "user_input" };
    let is_whole_step = message.is_item();
    let mut said = Vec::new();
    let close =
        |said: &mut Vec<Sent<'a>>| (!said.is_empty()).then(|| object! {"type": kind, "content": std::mem::take(said)});
    for block in message.blocks {
        if !is_whole_step && block.is_part() {
            said.extend(block.written(part));
        } else {
            steps.extend(close(&mut said));
            steps.extend(block.written(step));
        }
    }
    steps.extend(close(&mut said));
}

fn step(content: Content<'_>) -> Option<Sent<'_>> {
    Some(match content {
        Content::Reasoning(text) => object! {"type": "thought", "summary": vec![text_block(text)]},
        Content::Call(call) => {
            object! {"type": "function_call", "id": call.id, "name": call.name, "arguments": call.arguments.into_data()}
        }
        Content::Answer(answer) => result(answer),
        _ => return None,
    })
}

fn text_block(text: Cow<'_, str>) -> Sent<'_> {
    object! {"type": "text", "text": text}
}

fn part(content: Content<'_>) -> Option<Sent<'_>> {
    let media = match content {
        Content::Text(text) => return Some(text_block(text)),
        Content::Media(media) => media,
        _ => return None,
    };
    let kind = match media.family() {
        "image" => "image",
        "audio" => "audio",
        "video" => "video",
        _ => "document",
    };
    let media_type = Some(media.media_type.clone()).filter(|own| !own.ends_with('*'));
    Some(match media.url() {
        Some(url) => object! {"type": kind, "mime_type": media_type, "uri": url},
        None => object! {"type": kind, "mime_type": media_type, "data": media.into_base64()},
    })
}

pub(super) fn result(mut answer: Answer<'_>) -> Sent<'_> {
    let blocks = answer.take_blocks(takes, part);
    object! {
        "type": "function_result",
        "call_id": answer.id,
        "name": answer.name,
        "result": blocks.unwrap_or(answer.text.into()),
        "is_error": answer.failed.then_some(true),
    }
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"type": "user_input", "content": vec![text_block(text.into())]}
}

fn write_choice<'a>(choice: &Choice<'a>) -> Sent<'a> {
    let written = match (choice.forced(), choice.word(["auto", "any", "none"])) {
        (Some((_, name)), _) => json!({"allowed_tools": {"mode": "any", "tools": [name]}}),
        (None, Some(word)) => json!(word),
        (None, None) => return object! {},
    };
    object! {"generation_config": object! {"tool_choice": written}}
}
