//! The second event of a stream, spelled just as OpenAI's own servers spell it.
//!
//! `response.in_progress` repeats the response of `response.created`, with all the request's tools and instructions,
//! and means nothing to a reader. One comparison shows that it is sound JSON. Any other spelling is left to `stream.rs`.

use memchr::memchr2;

use crate::turn::{Progress, Read, end_of_count};

const IN_PROGRESS: &[u8] = b"event: response.in_progress\ndata: {\"type\":\"response.in_progress\"";

/// Gives the length of the event that `bytes` start with, if it is this one.
pub(super) fn event(bytes: &[u8], progress: &mut Progress, _: &mut String) -> Read<Option<usize>> {
    let Some(created) = progress.created_response.take() else { return Ok(None) };
    let rest = after_repeat(bytes, created.as_bytes());
    Ok(rest.map(|rest| bytes.len() - rest.len()))
}

/// What follows the event, if it holds `response` and at most a sequence number.
fn after_repeat<'a>(bytes: &'a [u8], response: &[u8]) -> Option<&'a [u8]> {
    let rest = after_sequence_number(bytes.strip_prefix(IN_PROGRESS)?)?;
    let rest = rest.strip_prefix(br#","response":"#)?.strip_prefix(response)?;
    // The response may have come on several lines of data. Here a line break would end the data.
    if memchr2(b'\n', b'\r', response).is_some() {
        return None;
    }
    after_sequence_number(rest)?.strip_prefix(b"}\n\n")
}

/// Passes over the sequence number, if that comes next.
fn after_sequence_number(bytes: &[u8]) -> Option<&[u8]> {
    let Some(number) = bytes.strip_prefix(br#","sequence_number":"#) else { return Some(bytes) };
    Some(&number[end_of_count(number, 0)?..])
}

#[cfg(test)]
mod tests {
    use super::{IN_PROGRESS, after_repeat};

    fn is_repeat(members: &str, response: &str) -> bool {
        let event = [IN_PROGRESS, members.as_bytes(), b"}\n\nnext"].concat();
        after_repeat(&event, response.as_bytes()) == Some(b"next")
    }

    #[test]
    fn the_sequence_number_may_come_first_last_or_not_at_all() {
        assert!(is_repeat(r#","sequence_number":1,"response":{"id":"a"}"#, r#"{"id":"a"}"#));
        assert!(is_repeat(r#","response":{"id":"a"},"sequence_number":12"#, r#"{"id":"a"}"#));
        assert!(is_repeat(r#","response":{"id":"a"}"#, r#"{"id":"a"}"#));
    }

    #[test]
    fn any_other_difference_is_left_to_the_reader() {
        assert!(!is_repeat(r#","response":{"id":"b"}"#, r#"{"id":"a"}"#));
        assert!(!is_repeat(r#","response":{},"sequence_number":01"#, "{}"));
        assert!(!is_repeat(r#","response":{},"type":"error""#, "{}"));
        assert!(!is_repeat(",\"response\":{\n}", "{\n}"));
    }
}
