//! Brackets that do not read as JSON: the signs that tell a broken answer from prose, code and templates.

const TYPE_NAMES: [&str; 13] = [
    "string", "str", "number", "integer", "int", "float", "boolean", "bool", "array", "list", "object", "dict", "value",
];
pub(super) const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

/// What stands before the next bracket. Looking no further keeps a pass over the text linear.
fn until_bracket(rest: &str) -> (&str, Option<char>) {
    let (run, after) = rest.split_at(rest.find(['{', '}', '[', ']']).unwrap_or(rest.len()));
    (run, after.chars().next())
}

/// The key that `members` start with, however it is spelled: `first name:`, `“a”:` or `"a" =`.
pub(super) fn first_key(members: &str) -> Option<&str> {
    let key = until_bracket(members).0.split_once([':', '='])?.0.trim().trim_start_matches('\\');
    let is_name = key.chars().all(|c| c.is_alphanumeric() || " _-".contains(c));
    (!key.is_empty() && (is_name || (key.starts_with(QUOTES) && key.ends_with(QUOTES)))).then_some(key)
}

/// The first key of a broken object that may as well be code, as `{color: red}` is.
pub(super) fn doubtful_key(object: &str) -> Option<&str> {
    let has_several = object.split_once(',').is_some_and(|(_, later)| later.contains(':'));
    first_key(object.strip_prefix('{')?).filter(|key| !key.starts_with(QUOTES) && !has_several)
}

/// Whether a list whose first item is unreadable goes on to a container, as in `[..., {`.
pub(super) fn has_items(rest: &str) -> bool {
    matches!(until_bracket(rest), (run, Some('{' | '[')) if run.trim_end().ends_with(',') || is_ellipsis(run))
}

fn is_ellipsis(text: &str) -> bool {
    text.starts_with("...") || text.starts_with('…')
}

/// Whether the unreadable value at `rest` only stands for one, as `<name>` does. After real values, an ellipsis may
/// have cut an answer short.
pub(super) fn is_placeholder(rest: &str, is_first: bool) -> bool {
    let word = rest.split(['{', '}', '[', ']', ',', '|', ' ', '\n', '\r', '`', '~']).next().unwrap_or_default();
    word.starts_with('<')
        || TYPE_NAMES.iter().any(|name| word.eq_ignore_ascii_case(name))
        || is_first && is_ellipsis(word)
}

/// Whether the brackets that `rest` starts with are an index, part of a type, or the box of a task: `x[0]`,
/// `string[]`, `- [ ] ask`.
pub(super) fn is_notation(before: &str, rest: &str) -> bool {
    let word = before.strip_suffix("[]").unwrap_or(before);
    let is_attached = word.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_') && !word.ends_with("json");
    is_attached || (rest.starts_with("[ ] ") && before.strip_suffix(' ').is_some_and(|item| item.ends_with(['-', '*'])))
}

/// Whether `after`, the text after a value, goes on with a member of an object, as in `, "b": 2`.
pub(super) fn has_more_members(after: &str) -> bool {
    after.trim_ascii_start().strip_prefix(',').and_then(first_key).is_some_and(|key| key.starts_with(QUOTES))
}

/// Whether what comes after `before` may be the value of a member.
pub(super) fn ends_in_key(before: &str, may_be_bare: bool) -> bool {
    let key = before.trim_end_matches([':', ',', ']', '}', ' ', '\n']);
    key.ends_with(QUOTES) || (may_be_bare && key.len() < before.len())
}

/// Whether the closing bracket that `rest` starts with stands where none of JSON's can: it is quoted, or ends a smiley
/// or an interval, or is a word of a sentence.
pub(super) fn is_text(before: &str, rest: &str) -> bool {
    let last_word = || before.trim_end_matches(' ').rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let is_constant = |word: &str| ["true", "false", "null", "none"].iter().any(|name| word.eq_ignore_ascii_case(name));
    let last_mark = || before.bytes().rev().find(|byte| b"()[]{}\"'".contains(byte));
    before.ends_with(['`', ':', ';', '-', '\\'])
        || (before.ends_with(QUOTES) && before.chars().next_back() == rest[1..].chars().next())
        || (before.ends_with(' ') && !last_word().is_empty() && !is_constant(last_word()))
        || (rest.starts_with(']') && last_mark() == Some(b'('))
}
