//! Writes items, results and the tool choice for Responses.

use serde_json::json;

use super::{built_in, history};
use crate::conversation::{
    Answer, Block, Call, Choice, Content, Ids, Layout, MEGABYTE, Media, Message, Place, Requests, Role,
};
use crate::provider::{Sent, object};

pub(super) const REQUESTS: Requests = Requests {
    api: "openai-responses",
    messages_key: "input",
    system_key: Some("instructions"),
    has_system_messages: true,
    choice_keys: &["tool_choice", "parallel_tool_calls"],
    stored_keys: &["previous_response_id", "conversation"],
    private_keys: &["annotations", "prompt_cache_breakpoint"],
    read: history::item,
    read_choice: history::choice,
    link_of: built_in::link_of,
    write,
    write_choice,
    layout: Layout::Items,
    ids: Ids { is_valid: |id| id.len() <= 64, ..Ids::ANY },
    takes,
    limits_parallel: true,
    ..Requests::USUAL
};

/// Source: `ResponseInputContentParam` in openai 3.76.
fn takes(media: &Media<'_>, _: Place) -> bool {
    (media.is_web_image() || media.is_pdf()) && (media.is_within(20 * MEGABYTE) || media.is_public())
}

/// Text and media in a row share a message. Anything else is an item of its own.
fn write<'a>(message: Message<'a>, items: &mut Vec<Sent<'a>>) {
    let is_whole_item = message.is_item();
    let mut said = Vec::new();
    for block in message.blocks {
        if !is_whole_item && block.is_part() {
            said.push(block);
        } else {
            close_message(message.role, &mut said, items);
            items.extend(block.written(item));
        }
    }
    close_message(message.role, &mut said, items);
}

fn close_message<'a>(role: Role, said: &mut Vec<Block<'a>>, items: &mut Vec<Sent<'a>>) {
    if said.is_empty() {
        return;
    }
    let message = |role: &'a str, content: Sent<'a>| object! {"type": "message", "role": role, "content": content};
    if role == Role::Model {
        // As parts, the model's text would need the id and the status of an item that the server has made.
        for block in said.drain(..) {
            if let Content::Text(text) = block.content {
                items.push(message("assistant", text.into()));
            }
        }
        return;
    }
    let parts = said.drain(..).filter_map(|block| block.written(part_of_message));
    items.push(message(if role == Role::System { "system" } else { "user" }, Sent::List(parts.collect())));
}

fn item(content: Content<'_>) -> Option<Sent<'_>> {
    Some(match content {
        Content::Reasoning(text) => {
            object! {"type": "reasoning", "summary": vec![object! {"type": "summary_text", "text": text}]}
        }
        Content::Call(own) => call(own),
        Content::Answer(answer) => result(answer),
        _ => return None,
    })
}

fn call(call: Call<'_>) -> Sent<'_> {
    let (kind, key) = match call.arguments.is_free_text() {
        true => ("custom_tool_call", "input"),
        false => ("function_call", "arguments"),
    };
    object! {"type": kind, "call_id": call.id, "name": call.name, "namespace": call.namespace, key: call.arguments.into_text()}
}

/// An image needs its `detail` in a message, though not in a result.
fn part_of_message(content: Content<'_>) -> Option<Sent<'_>> {
    let mut written = part(content)?;
    if written.get_mut("image_url").is_some() {
        written.set("detail", "auto");
    }
    Some(written)
}

fn part(content: Content<'_>) -> Option<Sent<'_>> {
    let mut media = match content {
        Content::Text(text) => return Some(object! {"type": "input_text", "text": text}),
        Content::Media(media) => media,
        _ => return None,
    };
    Some(if media.is_web_image() {
        object! {"type": "input_image", "image_url": media.into_url()}
    } else if let Some(url) = media.url() {
        object! {"type": "input_file", "file_url": url}
    } else {
        let name = media.name.take().unwrap_or("result.pdf".into());
        object! {"type": "input_file", "filename": name, "file_data": media.into_url()}
    })
}

pub(super) fn result(mut answer: Answer<'_>) -> Sent<'_> {
    if answer.failed && !answer.parts.is_empty() {
        answer.parts.insert(0, Content::Text("Error:".into()));
    }
    let output = answer.take_blocks(takes, part).unwrap_or_else(|| answer.take_flagged_text());
    output_item(answer, output)
}

pub(in crate::provider) fn output_item<'a>(answer: Answer<'a>, output: Sent<'a>) -> Sent<'a> {
    let kind = if answer.is_for_free_text { "custom_tool_call_output" } else { "function_call_output" };
    object! {"type": kind, "call_id": answer.id, "output": output, "caller": answer.echo.map(Sent::parsed)}
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"type": "message", "role": "user", "content": vec![object! {"type": "input_text", "text": text}]}
}

fn write_choice<'a>(choice: &Choice<'a>) -> Sent<'a> {
    let kind = if choice.is_for_free_text { "custom" } else { "function" };
    let written = match choice.forced() {
        Some((_, name)) => Sent::from(json!({"type": kind, "name": name})),
        None => choice.word(["auto", "required", "none"]).into(),
    };
    object! {"tool_choice": written, "parallel_tool_calls": choice.parallel}
}
