//! Writes the results of calls for Interactions.

use crate::provider::reply::object;
use crate::provider::{Answer, Sent};

fn text_block(text: &str) -> Sent<'_> {
    object! {"type": "text", "text": text}
}

pub(super) fn result(answer: Answer<'_>) -> Sent<'_> {
    let blocks = answer.blocks(text_block, |media| {
        let kind = match media.media_type.split('/').next() {
            _ if media.is_web_image() => "image",
            _ if media.media_type == "application/pdf" => "document",
            Some(kind @ ("audio" | "video")) => kind,
            _ => return None,
        };
        Some(object! {"type": kind, "mime_type": media.media_type, "data": media.base64()})
    });
    object! {
        "type": "function_result",
        "call_id": answer.id_or_null(),
        "name": answer.name,
        "result": blocks.unwrap_or_else(|| answer.text.into()),
        "is_error": answer.failed.then_some(true),
    }
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"type": "user_input", "content": vec![text_block(text)]}
}
