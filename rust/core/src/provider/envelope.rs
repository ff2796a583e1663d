//! The object that a provider expects around a schema.

use std::sync::LazyLock;

use ahash::AHashMap;
use serde_json::Value;

use super::{Provider, Sent, providers};
use crate::dialect::{Dialect, Refusal};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Tool,
    Output,
}

/// Parsed once.
static TEMPLATES: LazyLock<AHashMap<&str, Value>> = LazyLock::new(|| {
    let texts = providers().flat_map(Provider::templates);
    texts.map(|text| (text, text.parse().expect("envelopes are JSON"))).collect()
});

impl Provider {
    fn templates(&self) -> impl Iterator<Item = &'static str> {
        [Some(self.tool), self.output.map(|(_, text)| text)].into_iter().flatten()
    }

    /// The outermost keys of its envelopes.
    pub(super) fn envelope_keys(&self) -> impl Iterator<Item = &'static str> {
        self.templates().filter_map(|text| TEMPLATES[text].as_object()).flatten().map(|(key, _)| key.as_str())
    }

    /// The dialect and the envelope for `purpose`, provided that they take `name`.
    pub(crate) fn target(&self, purpose: Purpose, name: &str) -> Result<(&'static Dialect, Envelope), Refusal> {
        let refuse = |reason, suggestion: &str| Refusal { path: Vec::new(), reason, suggestion: suggestion.into() };
        let (dialect, template) = match purpose {
            Purpose::Tool => (self.dialect, self.tool),
            Purpose::Output => self.output.ok_or_else(|| refuse("it has no structured output".into(), "use a tool"))?,
        };
        match &self.tool_names {
            Some(rule) if template.contains("$name") && !rule.accepts(name) => {
                Err(refuse(format!("the name {name:?} does not match {rule}"), "pass another name"))
            }
            None if name.is_empty() => Err(refuse("the name is empty".into(), "pass another name")),
            _ => Ok((dialect, Envelope(&TEMPLATES[template]))),
        }
    }
}

pub(crate) struct Envelope(&'static Value);

impl Envelope {
    pub(crate) fn fill<'a>(&self, name: &'a str, description: Option<&'a str>, schema: &'a Value) -> Sent<'a> {
        fill(self.0, name, description, schema).unwrap_or(Sent::Json(&Value::Null))
    }
}

fn fill<'a>(template: &'a Value, name: &'a str, description: Option<&'a str>, schema: &'a Value) -> Option<Sent<'a>> {
    if let Value::Object(entries) = template {
        let filled =
            entries.iter().filter_map(|(key, value)| Some((key.as_str(), fill(value, name, description, schema)?)));
        return Some(Sent::Object(filled.collect()));
    }
    match template.as_str() {
        Some("$name") => Some(Sent::Text(name.into())),
        Some("$description") => description.filter(|text| !text.is_empty()).map(|text| Sent::Text(text.into())),
        Some("$schema?") if declares_nothing(schema) => None,
        Some("$schema" | "$schema?") => Some(Sent::Json(schema)),
        Some("$schema-text") => Some(Sent::Text(schema.to_string().into())),
        _ => Some(Sent::Json(template)),
    }
}

fn declares_nothing(schema: &Value) -> bool {
    let has_properties = schema["properties"].as_object().is_some_and(|properties| !properties.is_empty());
    schema.as_object().into_iter().flatten().all(|(keyword, value)| match keyword.as_str() {
        "type" => true,
        "properties" => !has_properties,
        "required" => value.as_array().is_some_and(Vec::is_empty),
        "additionalProperties" => {
            *value == Value::Bool(false) || schema.get("properties").is_some() && value.is_boolean()
        }
        keyword => !crate::schema::keywords::asserts(keyword),
    })
}
