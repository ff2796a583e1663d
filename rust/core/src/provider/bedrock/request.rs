//! Writes messages, results and the tool choice for Converse.

use std::borrow::Cow;

use serde_json::json;

use super::history;
use crate::conversation::{
    Answer, Choice, Content, Ids, Layout, MEGABYTE, Media, Message, Place, Requests, Role, Source, is_spelled_with,
};
use crate::provider::{Sent, object};

pub(super) const REQUESTS: Requests = Requests {
    api: "bedrock",
    messages_key: "messages",
    system_key: Some("system"),
    tools_holder: Some("toolConfig"),
    choice_keys: &["toolConfig"],
    binary_keys: &["bytes", "redactedContent"],
    read: history::message,
    read_choice: history::choice,
    write,
    write_system,
    write_choice,
    layout: Layout::Blocks { opens_with_user: true, alternates: true },
    ids: Ids {
        is_valid: |id| id.len() <= 64 && is_spelled_with(id, b"_-.:"),
        // Claude brings Anthropic's rule with it.
        is_portable: |id| is_spelled_with(id, b"_-"),
        ..Ids::ANY
    },
    takes,
    checks_content: true,
    needs_tools: true,
    ..Requests::USUAL
};

/// Source: `Message` and `DocumentFormat` in botocore 1.45.
fn takes(media: &Media<'_>, _: Place) -> bool {
    match media.family() {
        "image" => media.is_web_image() && media.is_within(15 * MEGABYTE / 4),
        "application" | "text" => media.extension().is_some() && media.is_within(9 * MEGABYTE / 2),
        _ => false,
    }
}

fn write<'a>(message: Message<'a>, messages: &mut Vec<Sent<'a>>) {
    let role = match message.role {
        Role::System => "system",
        Role::User => "user",
        Role::Model => "assistant",
    };
    let is_document = |content: &Content<'_>| matches!(content, Content::Media(media) if !media.is_web_image());
    let has_text = message.blocks.iter().any(|own| matches!(own.content, Content::Text(_)));
    let needs_text = !has_text && message.blocks.iter().any(|own| is_document(&own.content));
    let mut names = Names { stem: Stem::Message(messages.len()), count: 0 };
    let blocks = message.blocks.into_iter().filter_map(|own| own.written(|content| block(content, &mut names)));
    let mut blocks: Vec<_> = blocks.collect();
    if needs_text {
        blocks.push(object! {"text": "See the document."});
    }
    messages.push(object! {"role": role, "content": blocks});
}

/// Names for documents, which must be unique in the request and may have few kinds of character.
struct Names<'n> {
    stem: Stem<'n>,
    count: usize,
}

enum Stem<'n> {
    Message(usize),
    /// The id of a call.
    Result(&'n str),
}

impl Names<'_> {
    fn next(&mut self, title: Option<&str>) -> String {
        let plain = |text: &str| -> String {
            text.chars().take(64).map(|own| if own.is_ascii_alphanumeric() { own } else { '-' }).collect()
        };
        self.count += 1;
        match self.stem {
            Stem::Message(position) => format!("{}-{position}-{}", plain(title.unwrap_or("document")), self.count),
            Stem::Result(id) => format!("result-{}-{}", plain(id), self.count),
        }
    }
}

fn block<'a>(content: Content<'a>, names: &mut Names<'_>) -> Option<Sent<'a>> {
    Some(match content {
        Content::Text(text) => object! {"text": text},
        Content::Reasoning(text) => object! {"reasoningContent": object! {"reasoningText": object! {"text": text}}},
        Content::Media(own) => media(own, names),
        Content::Call(call) => {
            object! {"toolUse": object! {"toolUseId": call.id, "name": call.name, "input": call.arguments.into_data()}}
        }
        Content::Answer(answer) => result(answer),
        Content::Other(_) => return None,
    })
}

/// Bytes stay bytes, as boto3 takes them.
fn media<'a>(media: Media<'a>, names: &mut Names<'_>) -> Sent<'a> {
    let format = media.extension();
    let name = (!media.is_web_image()).then(|| names.next(media.name.as_deref()));
    let data = match media.source {
        Source::Bytes(bytes) => Sent::Bytes(bytes),
        _ => media.into_base64().into(),
    };
    let source = object! {"bytes": data};
    match name {
        Some(name) => object! {"document": object! {"format": format, "name": name, "source": source}},
        None => object! {"image": object! {"format": format, "source": source}},
    }
}

pub(super) fn result(mut answer: Answer<'_>) -> Sent<'_> {
    let id = answer.id.take();
    let mut names = Names { stem: Stem::Result(id.as_deref().unwrap_or_default()), count: 0 };
    let blocks = answer.take_blocks(takes, |part| block(part, &mut names));
    // Blank text is refused.
    let text = if answer.text.trim().is_empty() { r#""""#.into() } else { answer.text };
    let content = blocks.unwrap_or_else(|| vec![object! {"text": text}].into());
    object! {"toolResult": object! {"toolUseId": id, "content": content, "status": answer.failed.then_some("error")}}
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"role": "user", "content": vec![object! {"text": text}]}
}

fn write_system(texts: Vec<Cow<'_, str>>) -> Sent<'_> {
    Sent::List(texts.into_iter().map(|text| object! {"text": text}).collect())
}

fn write_choice<'a>(choice: &Choice<'a>) -> Sent<'a> {
    let written = match (choice.forced(), choice.word(["auto", "any", "auto"])) {
        (Some((_, name)), _) => json!({"tool": {"name": name}}),
        (None, Some(word)) => json!({word: {}}),
        (None, None) => return object! {},
    };
    object! {"toolConfig": object! {"toolChoice": written}}
}
