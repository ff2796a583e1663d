//! Writes the results of calls for Anthropic Messages.

use crate::provider::reply::object;
use crate::provider::{Answer, Media, Sent};

pub(super) fn result(answer: Answer<'_>) -> Sent<'_> {
    let blocks = answer.blocks(|text| object! {"type": "text", "text": text}, media_block);
    object! {
        "type": "tool_result",
        "tool_use_id": answer.id_or_null(),
        "content": blocks.unwrap_or_else(|| answer.text.into()),
        "is_error": answer.failed.then_some(true),
        "toolset_name": answer.echo.map(Sent::Parsed),
    }
}

fn media_block(media: Media<'_>) -> Option<Sent<'_>> {
    let encoded = || object! {"type": "base64", "media_type": media.media_type, "data": media.base64()};
    let (kind, source) = match media.media_type {
        _ if media.is_web_image() => ("image", encoded()),
        "application/pdf" => ("document", encoded()),
        other => {
            let text = str::from_utf8(media.data).ok().filter(|_| other.starts_with("text/"))?;
            ("document", object! {"type": "text", "media_type": "text/plain", "data": text})
        }
    };
    Some(object! {"type": kind, "source": source})
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"role": "user", "content": text}
}
