//! Writes messages, results and the tool choice for Anthropic Messages.

use serde_json::json;

use super::history;
use crate::conversation::{
    Answer, Choice, Content, Ids, Layout, MEGABYTE, Media, Message, Mode, Place, Requests, Role, is_spelled_with,
};
use crate::provider::{Sent, object};

pub(super) const REQUESTS: Requests = Requests {
    api: "anthropic",
    messages_key: "messages",
    system_key: Some("system"),
    choice_keys: &["tool_choice"],
    private_keys: &["cache_control", "citations", "context"],
    read: history::message,
    read_choice: history::choice,
    link_of: history::link_of,
    write,
    write_choice,
    layout: Layout::Blocks { opens_with_user: false, alternates: false },
    ids: Ids { is_valid: |id| is_spelled_with(id, b"_-"), ..Ids::ANY },
    takes,
    checks_content: true,
    limits_parallel: true,
    ..Requests::USUAL
};

/// Source: Anthropic's guides to vision and PDF. Their limits of 5 and 32 MB count base64.
fn takes(media: &Media<'_>, _: Place) -> bool {
    if media.is_web_image() {
        return media.is_public() || media.is_within(5 * MEGABYTE / 4 * 3);
    }
    let is_small = media.is_within(32 * MEGABYTE / 4 * 3);
    (media.is_pdf() && (media.is_public() || is_small)) || (is_small && media.text().is_some())
}

fn write<'a>(message: Message<'a>, messages: &mut Vec<Sent<'a>>) {
    let role = match message.role {
        Role::System => "system",
        Role::User => "user",
        Role::Model => "assistant",
    };
    let blocks = message.blocks.into_iter().filter_map(|mut own| {
        // A result that has a `status` keeps it, and may not have `is_error` as well.
        if let (Content::Answer(answer), Some(given)) = (&mut own.content, own.given) {
            answer.failed &= !given["status"].is_set();
        }
        own.written(block)
    });
    messages.push(object! {"role": role, "content": Sent::List(blocks.collect())});
}

fn block(content: Content<'_>) -> Option<Sent<'_>> {
    Some(match content {
        Content::Text(text) => object! {"type": "text", "text": text},
        Content::Reasoning(text) => object! {"type": "thinking", "thinking": text, "signature": ""},
        Content::Media(own) => media(own),
        Content::Call(call) => {
            object! {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments.into_data()}
        }
        Content::Answer(answer) => result(answer),
        Content::Other(_) => return None,
    })
}

fn media(mut media: Media<'_>) -> Sent<'_> {
    let is_image = media.is_web_image();
    let title = media.name.take().filter(|_| !is_image);
    let source = if let Some(url) = media.url() {
        object! {"type": "url", "url": url}
    } else if let Some(text) = media.text() {
        object! {"type": "text", "media_type": "text/plain", "data": text}
    } else {
        object! {"type": "base64", "media_type": media.media_type.clone(), "data": media.into_base64()}
    };
    object! {"type": if is_image { "image" } else { "document" }, "source": source, "title": title}
}

pub(super) fn result(mut answer: Answer<'_>) -> Sent<'_> {
    let blocks = answer.take_blocks(takes, block);
    object! {
        "type": "tool_result",
        "tool_use_id": answer.id,
        "content": blocks.unwrap_or(answer.text.into()),
        "is_error": answer.failed.then_some(true),
        "toolset_name": answer.echo.map(Sent::parsed),
    }
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"role": "user", "content": text}
}

fn write_choice<'a>(choice: &Choice<'a>) -> Sent<'a> {
    let one_at_a_time = choice.parallel == Some(false) && choice.mode != Some(Mode::None);
    let mut written = match (choice.forced(), choice.word(["auto", "any", "none"])) {
        (Some((_, name)), _) => json!({"type": "tool", "name": name}),
        (None, Some(word)) => json!({"type": word}),
        (None, None) if one_at_a_time => json!({"type": "auto"}),
        (None, None) => return object! {},
    };
    if one_at_a_time {
        written["disable_parallel_tool_use"] = true.into();
    }
    object! {"tool_choice": written}
}
