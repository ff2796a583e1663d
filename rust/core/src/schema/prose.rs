//! Rules in words. Each phrase follows "expected", in an error and in a description alike.

use serde_json::Value;

use super::keywords::{self, Keywords};

pub(crate) fn constraint(keyword: &str, value: &Value) -> String {
    let counted = |bound: &str, noun: &str| {
        let count = keywords::count(value);
        format!("{bound} {count} {noun}{}", if count == 1 { "" } else { "s" })
    };
    let text = value.as_str().unwrap_or_default();
    match keyword {
        "minimum" => format!("at least {value}"),
        "maximum" => format!("at most {value}"),
        "exclusiveMinimum" => format!("more than {value}"),
        "exclusiveMaximum" => format!("less than {value}"),
        "multipleOf" => format!("a multiple of {value}"),
        "minLength" => counted("at least", "character"),
        "maxLength" => counted("at most", "character"),
        "minItems" => counted("at least", "item"),
        "maxItems" => counted("at most", "item"),
        "minProperties" => counted("at least", "key"),
        "maxProperties" => counted("at most", "key"),
        "uniqueItems" => "no repeated items".into(),
        "pattern" => format!("a match for the pattern {text}"),
        "format" => format!("the format {text}"),
        _ => satisfying(&keywords::object([(keyword, value.clone())])),
    }
}

pub(crate) fn one_of<'v>(choices: impl ExactSizeIterator<Item = &'v Value>) -> String {
    let count = choices.len();
    let listed = choices.map(Value::to_string).collect::<Vec<_>>().join(", ");
    match count {
        0 => "no value here".into(),
        1 => listed,
        _ => format!("one of {listed}"),
    }
}

pub(crate) fn rule(rule: &Keywords) -> String {
    let mut entries = rule.iter();
    let (Some((keyword, value)), None) = (entries.next(), entries.next()) else { return satisfying(rule) };
    let phrase = match keyword.as_str() {
        "oneOf" => key_sets(value).map(|sets| format!("exactly one of these to be given: {sets}")),
        "anyOf" => key_sets(value).map(|sets| format!("at least one of these to be given: {sets}")),
        "enum" => value.as_array().map(|choices| one_of(choices.iter())),
        "dependentRequired" => value.as_object().and_then(|dependencies| {
            let phrases =
                dependencies.iter().map(|(key, needs)| Some(format!("{} whenever {key} is given", keys(needs)?)));
            Some(phrases.collect::<Option<Vec<_>>>()?.join(", and "))
        }),
        _ => None,
    };
    phrase.unwrap_or_else(|| constraint(keyword, value))
}

pub(crate) fn satisfying(rule: &Keywords) -> String {
    format!("a value that satisfies the JSON Schema {}", Value::from(rule.clone()))
}

/// Alternatives that only name required keys.
fn key_sets(members: &Value) -> Option<String> {
    let sets = members
        .as_array()?
        .iter()
        .map(|member| keys(member.as_object().filter(|map| map.len() == 1)?.get("required")?));
    Some(sets.collect::<Option<Vec<_>>>()?.join(", "))
}

fn keys(names: &Value) -> Option<String> {
    let names = names.as_array().filter(|names| !names.is_empty())?;
    Some(names.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" + "))
}
