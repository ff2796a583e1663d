//! The issue for a call to a tool that does not exist, with the name that the model may have meant.

use crate::issue::Issue;

const LONGEST_NAME: usize = 128;
const LEAST_LIKENESS: f64 = 0.7;

/// The issue for a call to `name`, which is none of the `known` names.
#[cold]
pub fn unknown_tool<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Issue {
    let name: String = name.chars().take(LONGEST_NAME).collect();
    let mut message = format!("Unknown tool '{}'.", name.escape_debug());
    if let Some(nearest) = nearest(&name, known) {
        message += &format!(" Did you mean '{}'?", nearest.escape_debug());
    }
    Issue::new("unknown_tool", message)
}

/// The name of an unknown tool as every API takes it in a history.
pub fn sendable_name(name: &str) -> String {
    const LONGEST: usize = 64;
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    let mut sendable: String = name.replace(|character| !is_allowed(character), "_");
    sendable.truncate(LONGEST);
    if sendable.is_empty() {
        sendable.push_str("unknown");
    }
    sendable
}

fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let stem = before_markup(&name);
    let scored = known.map(|known| {
        let lowercase = known.to_lowercase();
        (likeness(&name, &lowercase).max(likeness(stem, &lowercase)), known)
    });
    let (best, nearest) = scored.max_by(|left, right| left.0.total_cmp(&right.0))?;
    (best >= LEAST_LIKENESS).then_some(nearest)
}

/// A server's parser can leak what follows a name, as in `search<|channel|>commentary` or `search{"query"`.
fn before_markup(name: &str) -> &str {
    let is_markup = |character: char| !(character.is_alphanumeric() || "_-.".contains(character));
    name.trim_start().split(is_markup).next().unwrap_or_default()
}

fn likeness(name: &str, known: &str) -> f64 {
    match name.strip_suffix(known) {
        // As in `functions.get_user`. The longest match wins.
        Some(prefix) if !prefix.ends_with(char::is_alphanumeric) => 1.0 + known.len() as f64,
        _ => strsim::normalized_damerau_levenshtein(name, known),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suggestion(name: &str) -> Option<&'static str> {
        nearest(name, ["search", "search_web", "ls"].into_iter())
    }

    #[test]
    fn markup_behind_a_name_is_ignored() {
        assert_eq!(suggestion("search<|channel|>commentary"), Some("search"));
        assert_eq!(suggestion("functions.search_web:0"), Some("search_web"));
        assert_eq!(suggestion("ls\n</parameter>"), Some("ls"));
    }

    #[test]
    fn a_distant_name_gets_no_suggestion() {
        assert_eq!(suggestion("lsof_everything"), None);
        assert_eq!(suggestion("<|channel|>"), None);
    }
}
