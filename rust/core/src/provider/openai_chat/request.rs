//! Writes messages, results and the tool choice for Chat Completions.

use std::borrow::Cow;

use serde_json::json;

use super::history;
use crate::conversation::{
    Answer, Block, Call, Choice, Content, Ids, Layout, MEGABYTE, Media, Message, Place, Requests, Role, is_spelled_with,
};
use crate::provider::{Sent, object};

pub(super) const REQUESTS: Requests = Requests {
    api: "openai",
    messages_key: "messages",
    has_system_messages: true,
    choice_keys: &["tool_choice", "parallel_tool_calls"],
    private_keys: &["reasoning", "reasoning_content", "reasoning_details", "extra_content", "cache_control"],
    read: history::message,
    read_choice: history::choice,
    write,
    write_choice,
    layout: Layout::ResultMessages,
    ids: Ids { is_valid: |id| id.len() <= 40, ..Ids::ANY },
    takes,
    limits_parallel: true,
    ..Requests::USUAL
};

/// Servers have ids of their own that they want back, and Mistral takes no others but nine letters and digits.
pub(super) const COMPATIBLE_REQUESTS: Requests =
    Requests { ids: Ids { is_portable: |id| id.len() == 9 && is_spelled_with(id, b""), ..Ids::ANY }, ..REQUESTS };

/// Source: `ChatCompletionContentPartParam` in openai 3.76. A result holds text alone.
fn takes(media: &Media<'_>, place: Place) -> bool {
    let is_read = media.is_web_image() || media.is_pdf() || audio_format(media).is_some();
    let is_reachable = media.is_within(20 * MEGABYTE) || (media.is_web_image() && media.is_public());
    place == Place::User && is_read && is_reachable
}

fn audio_format(media: &Media<'_>) -> Option<&'static str> {
    match &*media.media_type {
        "audio/wav" | "audio/x-wav" => Some("wav"),
        "audio/mpeg" | "audio/mp3" => Some("mp3"),
        _ => None,
    }
}

/// Each result is a message of its own, before the one that holds the rest.
fn write<'a>(message: Message<'a>, messages: &mut Vec<Sent<'a>>) {
    let start = messages.len();
    let mut parts = Vec::new();
    let mut calls = Vec::new();
    let mut legacy_call = None;
    let mut reasoning = None;
    for block in message.blocks {
        match block.content {
            Content::Answer(_) => messages.extend(block.written(part)),
            Content::Call(Call { id: None, echo: Some(_), .. }) => legacy_call = block.written(part),
            Content::Call(_) => calls.extend(block.written(part)),
            Content::Reasoning(text) => reasoning = Some(text),
            _ => parts.push(block),
        }
    }
    if messages.len() > start && parts.is_empty() {
        return;
    }
    let role = match message.role {
        Role::System => "system",
        Role::User => "user",
        Role::Model => "assistant",
    };
    messages.push(object! {
        "role": role,
        "content": content(parts, message.role),
        "reasoning_content": reasoning,
        "tool_calls": Some(calls).filter(|calls| !calls.is_empty()),
        "function_call": legacy_call,
    });
}

/// A string where that will do, since not all servers take parts from the model or the system.
fn content(mut parts: Vec<Block<'_>>, role: Role) -> Sent<'_> {
    parts.retain(|block| block.is_given() || !matches!(block.content, Content::Other(_)));
    let is_plain = |block: &Block<'_>| !block.is_given() && matches!(block.content, Content::Text(_));
    if !parts.iter().all(is_plain) || (role == Role::User && parts.len() > 1) {
        return Sent::List(parts.into_iter().filter_map(|block| block.written(part)).collect());
    }
    let texts = parts.into_iter().filter_map(|block| match block.content {
        Content::Text(text) => Some(text),
        _ => None,
    });
    let joined = texts.reduce(|all, text| Cow::Owned(all.into_owned() + "\n\n" + &text));
    joined.map_or(Sent::NULL, Sent::from)
}

fn part(content: Content<'_>) -> Option<Sent<'_>> {
    Some(match content {
        Content::Text(text) => object! {"type": "text", "text": text},
        Content::Media(own) => media(own),
        Content::Call(own) => call(own),
        Content::Answer(answer) => result(answer),
        Content::Reasoning(_) | Content::Other(_) => return None,
    })
}

fn media(mut media: Media<'_>) -> Sent<'_> {
    if let Some(format) = audio_format(&media) {
        return object! {"type": "input_audio", "input_audio": object! {"format": format, "data": media.into_base64()}};
    }
    if media.is_web_image() {
        return object! {"type": "image_url", "image_url": object! {"url": media.into_url()}};
    }
    let name = media.name.take().unwrap_or("document.pdf".into());
    object! {"type": "file", "file": object! {"filename": name, "file_data": media.into_url()}}
}

fn call(call: Call<'_>) -> Sent<'_> {
    if call.arguments.is_free_text() {
        let custom = object! {"name": call.name, "input": call.arguments.into_text()};
        return object! {"id": call.id, "type": "custom", "custom": custom};
    }
    let function = object! {"name": call.name, "arguments": call.arguments.into_text()};
    if call.id.is_none() && call.echo.is_some() {
        return function;
    }
    object! {"id": call.id, "type": "function", "function": function}
}

pub(super) fn result(mut answer: Answer<'_>) -> Sent<'_> {
    let content = answer.given.map_or_else(|| answer.take_flagged_text(), Sent::Given);
    match answer.echo {
        None => object! {"role": "tool", "tool_call_id": answer.id, "content": content},
        Some(_) => object! {"role": "function", "name": answer.name, "content": content},
    }
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"role": "user", "content": text}
}

fn write_choice<'a>(choice: &Choice<'a>) -> Sent<'a> {
    let kind = if choice.is_for_free_text { "custom" } else { "function" };
    let written = match choice.forced() {
        Some((_, name)) => Sent::from(json!({"type": kind, kind: {"name": name}})),
        None => choice.word(["auto", "required", "none"]).into(),
    };
    object! {"tool_choice": written, "parallel_tool_calls": choice.parallel}
}
