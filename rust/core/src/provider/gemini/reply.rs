//! Writes the results of calls for Gemini.

use crate::provider::reply::object;
use crate::provider::{Answer, Part, Sent};

pub(super) fn result(answer: Answer<'_>) -> Sent<'_> {
    let held = answer.parts.iter().filter_map(|part| match *part {
        Part::Media(media)
            if matches!(
                media.media_type,
                "image/png" | "image/jpeg" | "image/webp" | "application/pdf" | "text/plain"
            ) =>
        {
            Some(object! {"inlineData": object! {"mimeType": media.media_type, "data": media.base64()}})
        }
        _ => None,
    });
    let parts = Some(held.collect::<Vec<_>>()).filter(|parts| !parts.is_empty());
    // Gemini reads a `$ref` key in a result as a reference to another part, and refuses the request.
    let is_data = answer.is_json && !answer.text.contains(r#""$ref":"#);
    let value = if is_data { Sent::Parsed(answer.text) } else { answer.text.into() };
    let response = Sent::Object(vec![(if answer.failed { "error" } else { "output" }, value)]);
    object! {"functionResponse": object! {"id": answer.id, "name": answer.name, "response": response, "parts": parts}}
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"role": "user", "parts": vec![object! {"text": text}]}
}
