//! A call as it is written into a message.

use serde_json::{Map, Value};

use crate::dialect;

#[derive(Debug, Clone)]
pub struct WireCall {
    /// `None` where the API does without.
    pub id: Option<String>,
    pub name: String,
    pub namespace: Option<String>,
    pub arguments: WireArguments,
    /// True if it was cut, stopped or garbled, so that it must never run.
    pub is_held_back: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum WireArguments {
    /// What should be JSON text.
    Text(String),
    Data(Value),
    /// The input of a custom tool.
    FreeText(String),
}

impl WireArguments {
    /// The arguments, if they are a JSON object.
    pub fn object(&self) -> Option<Value> {
        let tree = match self {
            Self::Text(text) => dialect::parse(text),
            Self::Data(data) => Some(data.clone()),
            Self::FreeText(_) => None,
        };
        tree.filter(Value::is_object)
    }

    /// The arguments as an API takes them in a history: an object, or where it `sends_text`, also the text of one.
    pub(crate) fn sound(self, sends_text: bool) -> Self {
        match (self.object(), self) {
            (_, free @ Self::FreeText(_)) => free,
            (Some(_), text @ Self::Text(_)) if sends_text => text,
            (Some(object), _) => Self::Data(object),
            (None, _) if sends_text => Self::Text("{}".into()),
            (None, _) => Self::Data(Map::new().into()),
        }
    }

    /// Data as JSON text. Text stays as it is.
    pub fn into_text(self) -> Self {
        match self {
            Self::Data(data) => Self::Text(data.to_string()),
            text => text,
        }
    }

    /// JSON text that does not parse, so that no client can run the call.
    pub(crate) fn broken(self) -> Self {
        match self.into_text() {
            Self::Text(text) if is_no_arguments(&text) => Self::Text("{".into()),
            Self::Text(text) if text.parse::<Value>().is_ok() => {
                let unclosed = text.trim_ascii_end().strip_suffix('}');
                Self::Text(unclosed.unwrap_or("{").into())
            }
            unparsable => unparsable,
        }
    }

    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Text(text) | Self::FreeText(text) => text.as_str().into(),
            Self::Data(data) => data.clone(),
        }
    }
}

/// Servers write nothing, or Groq `null`, for a call without arguments.
#[inline]
pub fn is_no_arguments(text: &str) -> bool {
    matches!(text.trim_ascii(), "" | "null")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::WireArguments::{Data, Text};

    #[test]
    fn sound_arguments_are_an_object() {
        for unsound in ["", "null", "[1]", r#"{"a": "#] {
            assert_eq!(Text(unsound.into()).sound(true), Text("{}".into()));
            assert_eq!(Text(unsound.into()).sound(false), Data(json!({})));
        }
        assert_eq!(Text(r#"{"a": 1}"#.into()).sound(true), Text(r#"{"a": 1}"#.into()));
    }

    #[test]
    fn broken_arguments_never_parse() {
        for (given, broken) in [("", "{"), ("null", "{"), ("{} ", "{"), ("[]", "{"), (r#"{"a":{}}"#, r#"{"a":{}"#)] {
            assert_eq!(Text(given.into()).broken(), Text(broken.into()));
        }
    }
}
