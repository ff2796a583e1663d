//! The way back from a turn: the model's own messages for the next request, and a whole response.
//!
//! Each API's `turn.rs` works on the messages as JSON trees, so that whatever we do not know stays as it came.

use std::borrow::Cow;
use std::time::{SystemTime, UNIX_EPOCH};

use ahash::RandomState;
use serde_json::Value;

use super::{Conversation, Sent};
use crate::conversation::{self, Arguments, Content, Message, Role};
use crate::json::Str;
use crate::turn::{
    At, Body, Ending, Evidence, Read, Stop, Streamed, TextBody, Turn, Usage, WireArguments, WireCall, fields,
};

/// How one API holds a model's turn.
#[derive(Debug)]
pub struct Turns {
    /// The name of the API's first provider.
    pub api: &'static str,
    /// False where a call and its result can do without an id.
    pub needs_ids: bool,
    pub usage_of_response: fn(&mut dyn Body) -> Read<Option<Usage>>,
    /// The model's messages, as they came. `None` where the server keeps the history.
    pub messages_of_response: fn(&mut dyn Body) -> Read<Option<Vec<Value>>>,
    /// The same for a stream. Its calls are left for `set_calls` to fill in.
    pub messages_of_stream: fn(Streamed<'_>) -> Option<Vec<Value>>,
    /// Writes the calls over those of the messages, in order.
    pub(super) set_calls: fn(&mut Vec<Value>, &[WireCall]),
    /// Removes what the API refuses in a history.
    pub(super) tidy: fn(&mut Vec<Value>),
    /// The stop reason, given whether there are calls.
    pub(super) reason: fn(Option<Stop>, bool) -> Option<&'static str>,
    /// The response around the messages.
    pub(super) respond: fn(Vec<Value>, &Outline<'_>) -> Value,
}

impl Turns {
    pub fn reason(&self, stop: Option<Stop>, has_calls: bool) -> Option<&'static str> {
        (self.reason)(stop, has_calls)
    }
}

/// What `read` makes of the `usage` of a response, for an API that has it nowhere else.
pub(super) fn usage_of_response(
    body: &mut dyn Body,
    read: fn(&mut dyn Body, At, &mut Option<Usage>) -> Read<()>,
) -> Read<Option<Usage>> {
    fields!(body, body.root(), { counts: "usage" });
    let mut usage = None;
    read(body, counts, &mut usage)?;
    Ok(usage)
}

/// A turn that is to be written.
#[derive(Debug, Clone)]
pub struct Outline<'a> {
    pub text: &'a str,
    pub reasoning: &'a str,
    pub calls: Vec<WireCall>,
    pub stop: Option<Stop>,
    pub usage: Option<Usage>,
    /// The id of the response that it was read from, if that was this API's. It may be empty.
    pub id: Option<&'a str>,
    pub model: &'a str,
}

impl Conversation {
    /// The turn as messages with its calls, from its `own` if this API wrote it.
    pub fn messages(&self, mut own: Vec<Value>, turn: &Outline<'_>) -> Vec<Value> {
        if own.is_empty() {
            own = self.made_messages(turn);
        }
        (self.turns.set_calls)(&mut own, &turn.calls);
        own
    }

    /// Like `messages`, with arguments that parse.
    pub fn sound_messages(&self, own: Vec<Value>, mut turn: Outline<'_>) -> Vec<Value> {
        for call in &mut turn.calls {
            call.arguments = call.arguments.clone().sound(self.sends_text);
        }
        self.messages(own, &turn)
    }

    /// Makes sound messages fit for the next request.
    pub fn tidy(&self, messages: &mut Vec<Value>) {
        (self.turns.tidy)(messages);
    }

    /// The whole response. A call that is held back is held back again when the response is read.
    pub fn respond(&self, own: Vec<Value>, mut turn: Outline<'_>) -> Value {
        let stops_all = matches!(turn.stop, Some(Stop::Blocked | Stop::Malformed));
        for call in &mut turn.calls {
            self.prepare(call, stops_all);
        }
        // Without a stop reason, a client would take the calls for unfinished.
        if turn.stop.is_none() && turn.calls.iter().any(|call| !call.is_held_back) {
            turn.stop = Some(Stop::End);
        }
        let messages = self.messages(own, &turn);
        if turn.calls.iter().any(|call| call.is_held_back) {
            // Where arguments are data, only the stop reason can say that a call is not whole.
            for stop in [turn.stop, Some(Stop::Length)] {
                turn.stop = stop;
                let response = (self.turns.respond)(messages.clone(), &turn);
                if self.holds_back(&response, &turn.calls) == Ok(true) {
                    return response;
                }
            }
            turn.stop = Some(Stop::Malformed);
        }
        (self.turns.respond)(messages, &turn)
    }

    /// Gives the arguments the form that they have in a response.
    fn prepare(&self, call: &mut WireCall, stops_all: bool) {
        let arguments = call.arguments.clone();
        call.arguments = if !self.sends_text {
            call.is_held_back |= arguments.object().is_none();
            arguments.sound(false)
        } else if call.is_held_back && !(stops_all && arguments.object().is_some()) {
            arguments.broken()
        } else {
            arguments.into_text()
        };
    }

    /// Whether reading the response runs none of the calls that are held back.
    fn holds_back(&self, response: &Value, calls: &[WireCall]) -> Read<bool> {
        let json = response.to_string();
        let mut read = Turn::new(Ending::BARE);
        self.read(&mut TextBody::new(Str::new(&json)), &mut read)?;
        let may_run = |(found, call): (&crate::turn::Call<_>, &WireCall)| {
            let is_broken = matches!(call.arguments, WireArguments::Text(_)) && call.arguments.object().is_none();
            call.is_held_back && !is_broken && read.ending.objection(found.state, || Evidence::Data).is_none()
        };
        Ok(read.calls.len() == calls.len() && !read.calls.iter().zip(calls).any(may_run))
    }

    /// The messages of a turn that this API did not write.
    fn made_messages(&self, turn: &Outline<'_>) -> Vec<Value> {
        let text = (!turn.text.is_empty()).then(|| Content::Text(turn.text.into()));
        let mut contents = Vec::new();
        if !turn.reasoning.is_empty() {
            contents.push(Content::Reasoning(turn.reasoning.into()));
        }
        let calls = turn.calls.iter().map(|call| Content::Call(neutral_call(call)));
        // Under a token limit, a call is known to be whole only if something follows it.
        if turn.stop == Some(Stop::Length) && turn.calls.last().is_some_and(|call| !call.is_held_back) {
            contents.extend(calls.chain(text));
        } else {
            contents.extend(text.into_iter().chain(calls));
        }
        let mut written = Vec::new();
        (self.requests.write)(Message::new(Role::Model, contents), &mut written);
        written.iter().map(Sent::to_value).collect()
    }
}

fn neutral_call(call: &WireCall) -> conversation::Call<'_> {
    conversation::Call {
        id: call.id.as_deref().map(Cow::Borrowed),
        name: call.name.as_str().into(),
        namespace: call.namespace.as_deref().map(Cow::Borrowed),
        arguments: match &call.arguments {
            WireArguments::Text(text) => Arguments::Text(text.into()),
            WireArguments::Data(data) => Arguments::Value(data.clone().into()),
            WireArguments::FreeText(text) => Arguments::FreeText(text.into()),
        },
        echo: None,
    }
}

/// An id for a response or an item. Frameworks take a message with a known id for a correction, so each is new.
pub(crate) fn new_id(prefix: &str) -> String {
    const RANDOM_BYTES: usize = 12;
    // The time keeps forked processes apart, whose hashers have the same keys.
    let hasher = RandomState::new();
    let first = hasher.hash_one(SystemTime::now());
    let random = [first, hasher.hash_one(first)].map(u64::to_le_bytes);
    let mut id = String::with_capacity(prefix.len() + 2 * RANDOM_BYTES);
    id.push_str(prefix);
    data_encoding::HEXLOWER.encode_append(&random.as_flattened()[..RANDOM_BYTES], &mut id);
    id
}

/// In seconds since 1970.
pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs())
}
