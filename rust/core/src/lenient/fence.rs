//! Markdown code fences.

use std::ops::Range;

use crate::json::{Kind, is_space, skip_space};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Json,
    Unnamed,
    Other,
}

pub(super) struct Opening {
    pub mark: u8,
    pub len: usize,
    pub language: Language,
    pub body: usize,
}

#[inline]
pub(super) fn run_of(bytes: &[u8], pos: usize, mark: u8) -> usize {
    bytes[pos..].iter().take_while(|&&byte| byte == mark).count()
}

pub(super) fn starts_line(bytes: &[u8], pos: usize) -> bool {
    matches!(bytes[..pos].iter().rev().find(|&&byte| byte != b' '), None | Some(b'\n'))
}

/// Whether the marks at `pos` can close a fence. Inside a line, those that run into a word or a quote are in a string.
pub(super) fn may_close(bytes: &[u8], pos: usize) -> bool {
    let next = bytes.get(pos + run_of(bytes, pos, bytes[pos]));
    starts_line(bytes, pos) || !next.is_some_and(|next| next.is_ascii_alphanumeric() || b"\"'\\".contains(next))
}

/// The fence that opens at `pos`.
#[inline]
pub(super) fn opening(bytes: &[u8], pos: usize) -> Option<Opening> {
    let mark @ (b'`' | b'~') = *bytes.get(pos)? else { return None };
    let len = run_of(bytes, pos, mark);
    if len < 3 {
        return None;
    }
    let info = pos + len + run_of(bytes, pos + len, b' ');
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'+' | b'#' | b'-');
    let word = &bytes[info..info + bytes[info..].iter().take_while(is_word).count()];
    let (language, body) = match word {
        _ if [&b"json"[..], b"jsonc", b"json5"].iter().any(|name| word.eq_ignore_ascii_case(name)) => {
            (Language::Json, info + word.len())
        }
        [] | [b'0'..=b'9' | b'-', ..] | b"true" | b"false" | b"null" => (Language::Unnamed, info),
        _ => (Language::Other, info + word.len()),
    };
    Some(Opening { mark, len, language, body })
}

/// Where the JSON must be: inside one outer fence, or else all of `text`. The fence need not be closed.
#[inline]
pub fn unfence(text: &str) -> Range<usize> {
    let bytes = text.as_bytes();
    let start = skip_space(bytes, 0);
    let Some(fence) = opening(bytes, start).filter(|fence| fence.language != Language::Other) else {
        return start..bytes.len();
    };
    let mut end = bytes.len();
    while end > fence.body && is_space(bytes[end - 1]) {
        end -= 1;
    }
    let closing = bytes[fence.body..end].iter().rev().take_while(|&&byte| byte == fence.mark).count();
    let first = skip_space(bytes, fence.body).min(end);
    // A bare number in an open fence may have been cut anywhere.
    if closing == 0
        && end == bytes.len()
        && bytes.get(first).is_some_and(|&byte| Kind::starting_with(byte) == Kind::Number)
    {
        return end..end;
    }
    first.min(end - closing)..end - closing
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inside(text: &str) -> &str {
        text[unfence(text)].trim()
    }

    #[test]
    fn a_json_or_unnamed_fence_is_taken_off() {
        for text in ["```json\n[1]\n```", "~~~JSON5\n[1]\n~~~\n", "```\n[1]", "  [1]"] {
            assert_eq!(inside(text), "[1]", "{text}");
        }
    }

    #[test]
    fn another_languages_fence_stays() {
        assert_eq!(inside("```python\n[1]\n```"), "```python\n[1]\n```");
    }

    #[test]
    fn a_number_in_an_open_fence_may_have_been_cut() {
        assert_eq!(inside("```json\n25"), "");
        assert_eq!(inside("```json\n25\n```"), "25");
    }
}
