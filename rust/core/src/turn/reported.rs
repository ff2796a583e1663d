//! An error that a provider sent in place of a response or an event.

use serde_json::Value;

use super::{At, Body, Read, Unreadable, fields};

const LONGEST_MESSAGE: usize = 1000;

/// How a response that we write says that the model wrote a broken call, where its API has no stop reason for that.
pub(crate) const MALFORMED_CODE: &str = "tool_use_failed";
/// Groq's codes for output that its parser could not read.
const BROKEN_CALL_CODES: [&str; 2] = [MALFORMED_CODE, "output_parse_failed"];
/// Bedrock, llama.cpp and Ollama say it in words alone.
const BROKEN_CALL_WORDS: [&str; 3] =
    ["invalid sequence as part of ToolUse", "Failed to parse tool call arguments", "error parsing tool call"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reported {
    /// The provider's own name for the error, such as `overloaded_error`.
    pub kind: Option<String>,
    pub message: String,
    /// The whole body or event.
    pub body: Value,
    /// True if it only says that the model wrote a broken call.
    pub is_broken_call: bool,
}

impl Reported {
    /// `error` is the part of `body` that describes it: a message, or an object.
    pub(crate) fn new(error: &Value, body: Value) -> Self {
        let said = ["message", "Message", "detail"].into_iter().find_map(|key| error[key].as_str());
        let message = match said.or(error.as_str()) {
            Some(message) => message.to_owned(),
            None => error.to_string(),
        };
        let has_code = error["code"].as_str().is_some_and(|code| BROKEN_CALL_CODES.contains(&code));
        let has_words = BROKEN_CALL_WORDS.iter().any(|words| message.contains(words));
        Self {
            kind: kind_of(error, &body),
            message: message.chars().take(LONGEST_MESSAGE).collect(),
            body,
            is_broken_call: has_code || has_words,
        }
    }
}

fn kind_of(error: &Value, body: &Value) -> Option<String> {
    // Bedrock's events name the error in their only key.
    let exception = body.as_object().and_then(|members| members.keys().find(|key| key.ends_with("Exception")));
    let names = ["type", "status", "code", "Code", "reason"].into_iter().filter_map(|key| error[key].as_str());
    let name = exception.map(String::as_str).into_iter().chain(names).find(|name| !matches!(*name, "" | "error"));
    match name {
        Some(name) => Some(name.to_owned()),
        None => error["code"].as_number().map(ToString::to_string),
    }
}

impl dyn Body + '_ {
    /// Whether the error of a failed response says that the model wrote a broken call.
    pub(crate) fn says_malformed(&mut self, error: At) -> Read<bool> {
        fields!(self, error, { code: "code" });
        self.meaning(code, |code| BROKEN_CALL_CODES.iter().any(|known| known.as_bytes() == code))
    }

    /// The failure for the error at `error`.
    #[cold]
    pub(crate) fn reported(&mut self, error: At) -> Read<Unreadable> {
        let error = self.tree(error)?;
        let body = self.tree(self.root())?;
        Ok(Unreadable::Provider(Box::new(Reported::new(&error, body))))
    }
}

impl Unreadable {
    /// True for an error that stands for a malformed turn.
    pub fn is_broken_call(&self) -> bool {
        matches!(self, Self::Provider(reported) if reported.is_broken_call)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kind(error: Value) -> Option<String> {
        Reported::new(&error, Value::Null).kind
    }

    #[test]
    fn the_kind_is_the_most_telling_name() {
        assert_eq!(kind(json!({"type": "server_error", "code": 500})).unwrap(), "server_error");
        assert_eq!(kind(json!({"type": "error", "code": "rate_limit"})).unwrap(), "rate_limit");
        assert_eq!(kind(json!({"code": 404, "status": "NOT_FOUND"})).unwrap(), "NOT_FOUND");
        assert_eq!(kind(json!({"code": 429, "type": ""})).unwrap(), "429");
        assert_eq!(kind(json!("no")), None);
    }
}
