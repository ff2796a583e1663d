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

/// The end of the line that `before` ends in. Looking no further back keeps a pass over the text linear.
fn line_so_far(before: &str) -> &str {
    const FARTHEST: usize = 200;
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(FARTHEST))..];
    near.rsplit('\n').next().unwrap_or_default()
}

/// Whether the bracket between `before` and `after` is the last character of a quotation, as in `starts with "a["`.
pub(super) fn ends_quotation(before: &str, after: &str) -> bool {
    let line = line_so_far(before);
    let Some(quote) = after.chars().next().filter(|quote| matches!(quote, '"' | '\'')) else { return false };
    let Some((sentence, _)) = line.rsplit_once(quote) else { return false };
    let is_opened = (sentence.is_empty() || sentence.ends_with([' ', '('])) && !sentence.contains(['{', '[']);
    is_opened && (after.len() == 1 || after[1..].starts_with([' ', '\n', '\r', '.', ',', ';', ':', ')']))
}

/// Whether `value` may be a citation such as `[1]` or `[2, 5]`: rising numbers that a sentence does not present.
pub(super) fn may_be_citation(before: &str, value: &str, after: &str) -> bool {
    const PRESENTING: [&str; 14] = [
        "is", "are", "was", "were", "be", "answer", "result", "output", "json", "array", "list", "return", "returns",
        "gives",
    ];
    const CITING: [&str; 9] =
        ["see", "source", "sources", "ref", "refs", "reference", "references", "citation", "citations"];
    let Some(list) = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else { return false };
    let mut previous = 0;
    let is_rising = list.split(',').all(|item| {
        let number = item.trim().parse().unwrap_or(0);
        std::mem::replace(&mut previous, number) < number && number < 1000
    });
    if !is_rising {
        return false;
    }
    let line = line_so_far(before).trim_end_matches([' ', '*']);
    let is_one_of = |words: &[&str], text: &str| {
        let last_word = text.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        words.iter().any(|word| last_word.eq_ignore_ascii_case(word))
    };
    match line.chars().next_back() {
        // An entry in a list of references.
        None => after.trim_start_matches(' ').starts_with(|c: char| c.is_alphanumeric() || matches!(c, ':' | '(')),
        Some(':' | '：') => is_one_of(&CITING, line.trim_end_matches([':', '：'])),
        Some('=' | '`' | '>' | '{' | '"' | '\'') => false,
        Some(_) => !is_one_of(&PRESENTING, line),
    }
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
