//! Brackets that do not read as JSON: the signs that tell a broken answer from prose and from a template.

use crate::json::skip_space;

const TYPE_NAMES: [&str; 10] =
    ["string", "str", "number", "integer", "int", "float", "boolean", "bool", "array", "object"];

/// What stands before the next bracket. Looking no further keeps a pass over the text linear.
fn until_bracket(rest: &str) -> (&str, Option<char>) {
    let (run, after) = rest.split_at(rest.find(['{', '}', '[', ']']).unwrap_or(rest.len()));
    (run, after.chars().next())
}

/// Whether an object whose first key is unreadable has one all the same, as in `{first name:` or `{“a”:`.
pub(super) fn has_key(rest: &str) -> bool {
    until_bracket(rest).0.split_once(':').is_some_and(|(key, _)| !key.contains('\n') && !key.contains(". "))
}

/// Whether a list whose first item is unreadable goes on to a container, as in `[..., {`.
pub(super) fn has_items(rest: &str) -> bool {
    matches!(until_bracket(rest), (run, Some('{' | '[')) if run.trim_end().ends_with(','))
}

/// Whether the unreadable value at `rest` is not meant as one: `{"a": <name>}` is a template, `{color: red}` is code,
/// and `{"a": .5}` is an answer.
pub(super) fn is_placeholder(rest: &str, after_bare_key: bool) -> bool {
    let word = until_bracket(rest).0.split([',', '|', ' ', '\n', '\r']).next().unwrap_or_default();
    if after_bare_key {
        return word.parse::<f64>().is_err() && word != "undefined" && !word.starts_with(['“', '‘', '`']);
    }
    word.starts_with(['<', '…']) || word.starts_with("...") || TYPE_NAMES.contains(&word)
}

/// Whether the value at `start..end` stands among the members of an object that has lost a brace.
pub(super) fn is_member(bytes: &[u8], start: usize, end: usize) -> bool {
    let follows_key = bytes[..start].trim_ascii_end().strip_suffix(b":").is_some_and(|key| key.ends_with(b"\""));
    match bytes[end..].trim_ascii_start() {
        [b'}', ..] => follows_key,
        [b',', after @ ..] => after.trim_ascii_start().strip_prefix(b"\"").is_some_and(|key| {
            memchr::memchr(b'"', key).is_some_and(|quote| key.get(skip_space(key, quote + 1)) == Some(&b':'))
        }),
        _ => false,
    }
}
