//! Writes the results of calls for Chat Completions.

use crate::provider::reply::object;
use crate::provider::{Answer, Sent};

pub(super) fn result(answer: Answer<'_>) -> Sent<'_> {
    match answer.echo {
        None => object! {"role": "tool", "tool_call_id": answer.id_or_null(), "content": answer.flagged_text()},
        Some(_) => object! {"role": "function", "name": answer.name, "content": answer.flagged_text()},
    }
}

pub(super) fn say(text: &str) -> Sent<'_> {
    object! {"role": "user", "content": text}
}
