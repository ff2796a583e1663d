//! Patterns as JavaScript reads them without the `u` flag (Annex B of ECMA 262), which is how real schemas are written.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::keywords;

static OUTSIDE_CLASS: LazyLock<Regex> = LazyLock::new(|| {
    let parts = [
        r"\\u(?<high>[dD][89abAB][[:xdigit:]]{2})\\u(?<low>[dD][c-fC-F][[:xdigit:]]{2})",
        r"\\(?<plain>[<>])",
        r"\\[pPux]\{[^}]*\}|\\.|\{[0-9]+(?:,[0-9]*)?\}",
        r"\[(?<class>(?:\\.|[^\]\\])*)\]",
        r"(?<bracket>[{}\]])",
    ];
    Regex::new(&format!("(?s){}", parts.join("|"))).expect("it is a valid pattern")
});

static INSIDE_CLASS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)(?<before>\\[dDsSwW])-|-(?<after>\\[dDsSwW])|\\(?<plain>[<>])|\\.").expect("it is a valid pattern")
});

/// The same pattern in the strict syntax.
pub(super) fn strict(pattern: &str) -> Cow<'_, str> {
    if jsonschema_regex::is_valid_ecma_regex(pattern) && !pattern.contains(r"\u") && !pattern.contains("[^]") {
        return pattern.into();
    }
    OUTSIDE_CLASS.replace_all(pattern, |found: &Captures<'_>| {
        let part = |name| found.name(name).map(|part| part.as_str());
        let unit = |name| u32::from_str_radix(part(name)?, 16).ok();
        match (unit("high").zip(unit("low")), part("class"), part("bracket")) {
            (Some((high, low)), ..) => format!(r"\u{{{:X}}}", 0x10000 + ((high & 0x3FF) << 10 | low & 0x3FF)),
            (_, Some(""), _) => r"[^\s\S]".into(),
            (_, Some("^"), _) => r"[\s\S]".into(),
            (_, Some(class), _) => format!("[{}]", INSIDE_CLASS.replace_all(class, class_member)),
            (.., Some(bracket)) => format!(r"\{bracket}"),
            _ => part("plain").unwrap_or(&found[0]).into(),
        }
    })
}

/// Beside a set such as `\w`, a hyphen makes no range.
fn class_member(found: &Captures<'_>) -> String {
    match (found.name("before"), found.name("after")) {
        (Some(set), _) | (_, Some(set)) => format!(r"{}\-", set.as_str()),
        _ => found.name("plain").map_or(&found[0], |plain| plain.as_str()).into(),
    }
}

/// A copy of `schema` with every pattern in the strict syntax.
pub(super) fn with_strict_patterns(schema: &Value) -> Value {
    fn respell(schema: &mut Value) {
        let Value::Object(schema) = schema else { return };
        if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
            *pattern = strict(pattern).into_owned();
        }
        if let Some(Value::Object(named)) = schema.get_mut("patternProperties") {
            *named = std::mem::take(named).into_iter().map(|(key, child)| (strict(&key).into_owned(), child)).collect();
        }
        keywords::for_each_child_mut(schema, respell);
    }
    let mut copy = schema.clone();
    respell(&mut copy);
    copy
}
