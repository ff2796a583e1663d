//! Writes contents, results and the tool choice for Gemini.

use std::borrow::Cow;

use serde_json::json;

use super::history;
use crate::conversation::{
    Answer, Block, Choice, Content, Ids, Layout, MEGABYTE, Media, Message, Place, Requests, Role,
};
use crate::provider::{Sent, object};

pub(super) const REQUESTS: Requests = Requests {
    api: "gemini",
    messages_key: "contents",
    system_key: Some("systemInstruction"),
    choice_keys: &["toolConfig"],
    stored_keys: &["cachedContent"],
    private_keys: &["thoughtSignature", "thought_signature", "videoMetadata", "video_metadata"],
    read: history::content,
    read_choice: history::choice,
    write,
    write_system,
    write_choice,
    layout: Layout::Blocks { opens_with_user: true, alternates: false },
    ids: Ids { is_required: false, ..Ids::ANY },
    takes,
    mark_foreign: Some(sign_first_call),
    ..Requests::USUAL
};

/// Source: Google's guides to function calling and to file input.
fn takes(media: &Media<'_>, place: Place) -> bool {
    let is_small = media.is_within(20 * MEGABYTE);
    let fits_a_result =
        matches!(&*media.media_type, "image/png" | "image/jpeg" | "image/webp" | "application/pdf" | "text/plain");
    if place == Place::Result {
        return fits_a_result && is_small;
    }
    let is_read = fits_a_result
        || matches!(&*media.media_type, "image/heic" | "image/heif" | "image/*")
        || matches!(media.family(), "audio" | "video" | "text");
    is_read && (is_small || media.is_public())
}

/// Gemini 3 refuses a turn whose first call has no signature. This is Google's stand-in for one, in base64.
fn sign_first_call(content: &mut Sent<'_>) {
    let Some(Sent::List(parts)) = content.get_mut("parts") else { return };
    for part in parts {
        if part.get_mut("functionCall").is_some() {
            return part.set("thoughtSignature", "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=");
        }
    }
}

/// Results get a content of their own, since models answer poorly where text shares it.
fn write<'a>(message: Message<'a>, contents: &mut Vec<Sent<'a>>) {
    let role = if message.role == Role::Model { "model" } else { "user" };
    let is_result = |block: &Block<'_>| matches!(block.content, Content::Answer(_));
    let results = message.blocks.iter().take_while(|block| is_result(block)).count();
    let mut first = message.blocks;
    let rest = if results == 0 { Vec::new() } else { first.split_off(results) };
    for blocks in [Some(first), Some(rest).filter(|rest| !rest.is_empty())].into_iter().flatten() {
        let parts = blocks.into_iter().filter_map(|block| block.written(part));
        contents.push(object! {"role": role, "parts": Sent::List(parts.collect())});
    }
}

fn part(content: Content<'_>) -> Option<Sent<'_>> {
    Some(match content {
        Content::Text(text) => object! {"text": text},
        Content::Reasoning(text) => object! {"text": text, "thought": true},
        Content::Media(own) => media(own),
        Content::Call(call) => {
            object! {"functionCall": object! {"id": call.id, "name": call.name, "args": call.arguments.into_data()}}
        }
        Content::Answer(answer) => result(answer),
        Content::Other(_) => return None,
    })
}

fn media(media: Media<'_>) -> Sent<'_> {
    let media_type = Some(media.media_type.clone()).filter(|own| !own.ends_with('*'));
    match media.url() {
        Some(url) => object! {"fileData": object! {"mimeType": media_type, "fileUri": url}},
        None => object! {"inlineData": object! {"mimeType": media_type, "data": media.into_base64()}},
    }
}

pub(super) fn result(answer: Answer<'_>) -> Sent<'_> {
    let Answer { id, name, text, .. } = answer;
    if let Some(given) = answer.given {
        return object! {"functionResponse": object! {"id": id, "name": name, "response": Sent::Given(given)}};
    }
    let held = answer.parts.into_iter().filter_map(|part| match part {
        Content::Media(own) if takes(&own, Place::Result) => Some(media(own)),
        _ => None,
    });
    let parts = Some(held.collect::<Vec<_>>()).filter(|parts| !parts.is_empty());
    // Gemini reads a `$ref` key in a result as a reference to another part, and refuses the request.
    let is_data = answer.is_json && !text.contains(r#""$ref":"#);
    let value = if is_data { Sent::parsed(text) } else { text.into() };
    let response = Sent::Object(vec![(if answer.failed { "error" } else { "output" }, value)]);
    object! {"functionResponse": object! {"id": id, "name": name, "response": response, "parts": parts}}
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"role": "user", "parts": vec![object! {"text": text}]}
}

fn write_system(texts: Vec<Cow<'_, str>>) -> Sent<'_> {
    object! {"parts": Sent::List(texts.into_iter().map(|text| object! {"text": text}).collect())}
}

fn write_choice<'a>(choice: &Choice<'a>) -> Sent<'a> {
    let written = match (choice.forced(), choice.word(["AUTO", "ANY", "NONE"])) {
        (Some((_, name)), _) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
        (None, Some(word)) => json!({"mode": word}),
        (None, None) => return object! {},
    };
    object! {"toolConfig": object! {"functionCallingConfig": written}}
}
