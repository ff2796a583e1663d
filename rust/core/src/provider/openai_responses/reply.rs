//! Writes the results of calls for Responses.

use crate::provider::reply::object;
use crate::provider::{Answer, Media, Sent};

pub(super) fn result(answer: Answer<'_>) -> Sent<'_> {
    let url = |media: Media<'_>| format!("data:{};base64,{}", media.media_type, media.base64());
    let blocks = answer.blocks(
        |text| object! {"type": "input_text", "text": text},
        |media| match media.media_type {
            "application/pdf" => {
                Some(object! {"type": "input_file", "filename": "result.pdf", "file_data": url(media)})
            }
            _ => media.is_web_image().then(|| object! {"type": "input_image", "image_url": url(media)}),
        },
    );
    output_item(answer, blocks.unwrap_or_else(|| answer.flagged_text()))
}

pub(in crate::provider) fn output_item<'a>(answer: Answer<'a>, output: Sent<'a>) -> Sent<'a> {
    let caller = answer.echo.map(Sent::Parsed);
    let kind = if answer.is_for_free_text { "custom_tool_call_output" } else { "function_call_output" };
    object! {"type": kind, "call_id": answer.id_or_null(), "output": output, "caller": caller}
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"type": "message", "role": "user", "content": vec![object! {"type": "input_text", "text": text}]}
}
