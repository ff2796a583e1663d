//! What reading a response or a stream has in common for every API.

use super::streaming::UsualEvent;
use super::{Sent, Turns, apis};
use crate::conversation::{Answer, Requests};
use crate::json::Kind;
use crate::turn::{At, Body, Ending, Found, Progress, Read, Turn, Unreadable, fields};

/// How an API's model answers, and is answered.
#[derive(Debug)]
pub struct Conversation {
    /// A response, in words.
    pub(super) expected: &'static str,
    /// Whether arguments are the model's own text. If not, the server parses them, though a stream may carry text.
    pub sends_text: bool,
    pub(super) read: fn(&mut dyn Body, At, &mut Turn<Found>) -> Read<Fit>,
    /// Says whether the event is one of this API's. The function tells whether a name is that of a tool.
    pub(super) event: fn(&mut dyn Body, At, &mut Progress, IsTool<'_>) -> Read<bool>,
    pub turns: &'static Turns,
    pub(super) usual_event: Option<UsualEvent>,
    pub requests: &'static Requests,
    pub result: fn(Answer<'_>) -> Sent<'_>,
    /// What `result` gives for most calls, where that is so simple. The host can fill it in with less work.
    pub usual_result: Option<UsualResult>,
    /// The key under which one user message holds all results, where they are not a message each.
    pub results_key: Option<&'static str>,
    /// A message of the user's with this text.
    pub say: fn(&str) -> Sent<'_>,
}

/// The three members of a result that is text alone and no failure, for a call with an id, JSON arguments and no echo.
#[derive(Debug)]
pub struct UsualResult {
    /// The first key, and its value.
    pub tag: (&'static str, &'static str),
    pub id_key: &'static str,
    pub text_key: &'static str,
}

pub(super) type IsTool<'a> = &'a dyn Fn(&str) -> bool;

/// How much a body looks like a response of one API.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    None,
    /// It may be a bare message, and those look alike in several APIs.
    Message,
    Response,
    /// It is a piece of a stream.
    Chunk,
}

impl Conversation {
    #[inline]
    pub fn read(&self, body: &mut dyn Body, turn: &mut Turn<Found>) -> Read<()> {
        let root = body.root();
        match (self.read)(body, root, turn)? {
            Fit::Response => Ok(()),
            Fit::Message if !turn.calls.is_empty() => Ok(()),
            fit => self.check_doubtful(body, fit),
        }
    }

    /// Taking the wrong thing for a response without calls would end an agent's loop without a word.
    #[cold]
    fn check_doubtful(&self, body: &mut dyn Body, fit: Fit) -> Read<()> {
        let root = body.root();
        let expected = self.expected;
        let wrong = |got: &str| Err(Unreadable::Form(format!("expected {expected}, got {got}")));
        if fit == Fit::Chunk {
            return wrong("a piece of a stream; feed those to tools.stream()");
        }
        for (name, other) in conversations() {
            let mut turn = Turn::new(Ending::BARE);
            let other_fit = (other.read)(body, root, &mut turn)?;
            if other_fit == Fit::Response || (other_fit == Fit::Message && !turn.calls.is_empty()) {
                return wrong(&format!("a response in the form of '{name}'"));
            }
        }
        check_for_error(body, root, fit == Fit::None)?;
        if fit == Fit::None { wrong("something else; the events of a stream go to tools.stream()") } else { Ok(()) }
    }
}

pub(super) fn conversations() -> impl Iterator<Item = (&'static str, &'static Conversation)> {
    apis().filter_map(|api| Some((api.name, api.conversation?)))
}

/// Fails if `at` reports an error. `is_nothing_else` also takes a message alone for one, as AWS and proxies send it.
pub(super) fn check_for_error(body: &mut dyn Body, at: At, is_nothing_else: bool) -> Read<()> {
    // Gemini puts the error of a stream in a list.
    let at = body.first_item(at)?.or(at);
    fields!(body, at, { kind: "type" | "object", error: "error" | "Error", message: "message" | "Message" | "detail" });
    if error.is_set() {
        return Err(body.reported(error)?);
    }
    let has_message = matches!(body.kind(message), Kind::String | Kind::Array);
    if (is_nothing_else && has_message) || body.word(kind)?[..] == *b"error" {
        return Err(body.reported(at)?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::conversation::Answer;
    use crate::provider::providers;

    #[test]
    fn a_usual_result_is_what_the_api_writes() {
        for conversation in providers().filter_map(|provider| provider.conversation) {
            let Some(usual) = &conversation.usual_result else { continue };
            for (text, is_json) in [("{}", true), ("done", false), ("", false)] {
                let answer = Answer {
                    id: Some("c".into()),
                    name: "f".into(),
                    echo: None,
                    is_for_free_text: false,
                    text: text.into(),
                    is_json,
                    failed: false,
                    parts: Vec::new(),
                    given: None,
                };
                let expected = json!({usual.tag.0: usual.tag.1, usual.id_key: "c", usual.text_key: text});
                assert_eq!((conversation.result)(answer).to_value().to_string(), expected.to_string());
            }
        }
    }
}
