//! Brackets that do not read as JSON: the signs that tell a broken answer from prose, code and templates.

const TYPE_NAMES: [&str; 13] = [
    "string", "str", "number", "integer", "int", "float", "boolean", "bool", "array", "list", "object", "dict", "value",
];
const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

/// What stands before the next bracket. Looking no further keeps a pass over the text linear.
fn until_bracket(rest: &str) -> (&str, Option<char>) {
    let (run, after) = rest.split_at(rest.find(['{', '}', '[', ']']).unwrap_or(rest.len()));
    (run, after.chars().next())
}

/// The key that `members` start with, however it is spelled: `first name:`, `“a”:` or `"a" =`.
pub(super) fn first_key(members: &str) -> Option<&str> {
    let key = until_bracket(members).0.split_once([':', '='])?.0.trim();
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
    let word = until_bracket(rest).0.split([',', '|', ' ', '\n', '\r']).next().unwrap_or_default();
    word.starts_with('<')
        || TYPE_NAMES.iter().any(|name| word.eq_ignore_ascii_case(name))
        || is_first && is_ellipsis(word)
}

/// Whether the value between `before` and `after` stands among the members of an object that has lost a brace.
pub(super) fn is_member(before: &str, after: &str) -> bool {
    let after = after.trim_start();
    if after.starts_with('}') {
        return before.trim_end().strip_suffix(':').is_some_and(|key| key.ends_with(QUOTES));
    }
    let more = after.strip_prefix(',').unwrap_or(after);
    // Prose can have any one of these.
    let signs = |key: &str| [after.starts_with(','), key.starts_with(QUOTES), until_bracket(more).1 == Some('}')];
    first_key(more).is_some_and(|key| signs(key).into_iter().filter(|&sign| sign).count() > 1)
}
