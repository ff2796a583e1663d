//! Writes the results of calls for Converse.

use crate::provider::reply::object;
use crate::provider::{Answer, Sent};

/// The data of media is bytes, as boto3 takes it.
pub(super) fn result(answer: Answer<'_>) -> Sent<'_> {
    let text = |text| object! {"text": text};
    let mut documents = 0;
    let blocks = answer.blocks(text, |media| {
        let source = object! {"bytes": Sent::Bytes(media.data)};
        if media.is_web_image() {
            return Some(object! {"image": object! {"format": media.media_type.strip_prefix("image/"), "source": source}});
        }
        let format = document_format(media.media_type)?;
        documents += 1;
        // A name must be unique in the request, and may have few kinds of character.
        let id = answer.id.unwrap_or_default().replace(|character: char| !character.is_ascii_alphanumeric(), "-");
        Some(object! {"document": object! {"format": format, "name": format!("result-{id}-{documents}"), "source": source}})
    });
    let content = blocks.unwrap_or_else(|| vec![text(answer.text)].into());
    let status = answer.failed.then_some("error");
    object! {"toolResult": object! {"toolUseId": answer.id_or_null(), "content": content, "status": status}}
}

fn document_format(media_type: &str) -> Option<&'static str> {
    Some(match media_type {
        "application/pdf" => "pdf",
        "application/msword" => "doc",
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document" => "docx",
        "application/vnd.ms-excel" => "xls",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet" => "xlsx",
        "text/csv" => "csv",
        "text/html" => "html",
        "text/markdown" => "md",
        "text/plain" => "txt",
        _ => return None,
    })
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"role": "user", "content": vec![object! {"text": text}]}
}
