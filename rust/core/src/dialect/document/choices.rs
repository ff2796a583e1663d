//! Enums, in a dialect's keywords.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{Draft, Writer};
use crate::dialect::features::Unlisted;
use crate::schema::keywords::{self, Keywords};
use crate::schema::prose;
use crate::shape::{Choice, Kinds};

fn kinds<'v>(values: impl IntoIterator<Item = &'v Value>) -> Kinds {
    values.into_iter().fold(Kinds::NONE, |kinds, value| kinds | Kinds::of(value))
}

fn type_of(kinds: Kinds) -> Value {
    let mut types: Vec<Value> = kinds.types().map(|(name, _)| name.into()).collect();
    if types.len() == 1 { types.remove(0) } else { types.into() }
}

/// A pattern for these strings alone, with no quote or line break in it.
fn alternation(strings: &[&Value]) -> String {
    let escape = |mut pattern: String, character: char| {
        if character.is_ascii() && !character.is_ascii_alphanumeric() && character != ' ' {
            let _ = write!(pattern, r"\x{:02X}", u32::from(character));
        } else {
            pattern.push(character);
        }
        pattern
    };
    let escaped =
        strings.iter().filter_map(|value| value.as_str()).map(|text| text.chars().fold(String::new(), escape));
    format!("^({})$", escaped.collect::<Vec<_>>().join("|"))
}

impl<'s> Writer<'_, 's> {
    pub(super) fn choices(&mut self, choices: &[Choice<'s>], draft: &mut Draft) {
        let values = || choices.iter().map(Choice::wire);
        let limits = &self.dialect.limits;
        let characters = || values().filter_map(Value::as_str).map(str::len).sum::<usize>();
        let has_slash = || values().filter_map(Value::as_str).any(|text| text.contains('/'));
        if self.enum_values + choices.len() > limits.enum_values
            || (self.dialect.unlisted == Unlisted::Slashes && has_slash())
            || (choices.len() > 250 && characters() > limits.large_enum_characters)
        {
            self.trail
                .note("the provider cannot list the choices, so they are said in the description and enforced here");
            draft.set("type", type_of(kinds(values())));
            draft.expected.push(prose::one_of(values()));
            return;
        }
        let (unlisted, listed): (Vec<_>, Vec<_>) =
            values().partition(|value| match (self.dialect.unlisted, value.as_str()) {
                (Unlisted::Empty, Some(text)) => text.is_empty(),
                (Unlisted::QuotesAndLineBreaks, Some(text)) => text.contains(['"', '\n', '\r']),
                _ => false,
            });
        self.enum_values += listed.len();
        let all = kinds(listed.iter().copied());
        let groups =
            if self.dialect.enums_have_one_type { all.types().map(|(_, own)| own).collect() } else { vec![all] };
        let list = |group: Kinds| {
            let own: Value = listed.iter().filter(|value| group.meets(Kinds::of(value))).copied().cloned().collect();
            keywords::object([("type", type_of(group)), ("enum", own)])
        };
        let mut members: Vec<_> = groups.into_iter().filter(|&group| group != Kinds::NONE).map(list).collect();
        if !unlisted.is_empty() {
            self.trail.note("the provider rejects some of the choices in an enum, so they are sent as a string");
            let (keyword, value) = match self.dialect.unlisted {
                Unlisted::Empty => ("maxLength", json!(0)),
                _ => ("pattern", alternation(&unlisted).into()),
            };
            let said = format!("Expected: {}.", prose::one_of(unlisted.iter().copied()));
            members.push(keywords::object([("type", "string".into()), (keyword, value), ("description", said.into())]));
        }
        draft.schema =
            if members.len() == 1 { members.remove(0) } else { keywords::object([("anyOf", members.into())]) };
    }
}

/// Members that are each one described choice, as one enum. Gemini keeps to an enum more reliably than to `anyOf`.
pub(super) fn folded(members: &[Keywords]) -> Option<Keywords> {
    let kind = members.first()?.get("type")?;
    let (mut values, mut meanings, mut seen) = (Vec::new(), Vec::new(), ahash::AHashSet::new());
    for member in members {
        let is_plain = member.keys().all(|keyword| matches!(keyword.as_str(), "type" | "enum" | "description"));
        let [value] = &member.get("enum")?.as_array()?[..] else { return None };
        (is_plain && member.get("type") == Some(kind) && seen.insert(value)).then(|| values.push(value.clone()))?;
        meanings.extend(member.get("description").and_then(Value::as_str).map(|text| format!("{value}: {text}")));
    }
    let mut schema = keywords::object([("type", kind.clone()), ("enum", values.into())]);
    schema.extend((!meanings.is_empty()).then(|| ("description".into(), meanings.join("\n").into())));
    Some(schema)
}
