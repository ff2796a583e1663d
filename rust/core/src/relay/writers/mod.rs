//! The server-sent events of each API that a client may speak.
//!
//! Events are put together from fixed text, since most of them carry a few bytes and are written by the million.

mod anthropic;
mod chat;
mod responses;

use serde_json::Value;

use super::signatures::Signatures;
use crate::json::Str;
use crate::json::escape::push_escaped;
use crate::provider::{Turns, providers};
use crate::turn::{Body, Read, Stop, TextBody, Unreadable, Usage, fields};

/// Adds each [`Part`] to a `&mut String`.
macro_rules! emit {
    ($out:expr, $($part:expr),+ $(,)?) => {{
        $(Part::push_to($part, $out);)+
    }};
}
use emit;

/// The API in which a client gets its events.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Client {
    Chat,
    Responses,
    Anthropic,
}

impl Client {
    pub const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Anthropic];

    /// The name of its provider.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "openai",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
        }
    }

    /// How its API words a stop reason.
    fn turns(self) -> &'static Turns {
        let provider = providers().find(|provider| provider.name == self.name());
        provider.and_then(|provider| provider.conversation).expect("each client is a provider with responses").turns
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Prose {
    Reasoning,
    Text,
    /// Text that is marked as a remark on the way to the answer.
    Commentary,
}

/// What a call starts with.
pub(super) struct Head<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    pub is_free_text: bool,
    pub is_from_same_api: bool,
    /// From a stream of the same API: the id of its item, and what its result must repeat, as JSON.
    pub item_id: Option<&'a str>,
    pub echo: Option<&'a str>,
    pub signatures: Option<&'a Signatures>,
}

impl Head<'_> {
    /// Writes the name, for a client that knows no namespaces.
    fn write_full_name(&self, out: &mut String) {
        if let Some(namespace) = self.namespace {
            emit!(out, Escaped(namespace), "__");
        }
        emit!(out, Escaped(self.name));
    }
}

/// How a response ends.
pub(super) enum End<'a> {
    Stop(Stop),
    /// Anthropic's server has paused a turn, and goes on when it is sent back.
    Paused,
    Failure {
        /// The provider's own name for it.
        kind: Option<&'a str>,
        message: &'a str,
    },
}

impl<'a> End<'a> {
    pub(super) fn because(message: &'a str) -> Self {
        Self::Failure { kind: None, message }
    }

    pub(super) fn failure(error: &'a Unreadable) -> Self {
        match error {
            Unreadable::Provider(reported) => {
                Self::Failure { kind: reported.kind.as_deref(), message: &reported.message }
            }
            _ => Self::because("The model's stream could not be read."),
        }
    }
}

/// The events of one API. Blocks of prose open and close as they are needed; calls come one after another.
trait Api {
    /// The response's id.
    fn id(&self) -> &str;
    /// `item_id` is the id that the piece's item has in a stream of the same API.
    fn prose(&mut self, out: &mut String, kind: Prose, piece: &str, item_id: Option<&str>);
    /// Passes on a part of an event of the same API, if it holds what text and calls do not.
    fn fragment(&mut self, _out: &mut String, _kind: &str, _json: &str) {}
    /// Passes on what a server of the same API has added to its message.
    fn sign(&mut self, _out: &mut String, _signatures: Signatures) {}
    fn start_call(&mut self, out: &mut String, head: &Head<'_>);
    fn arguments(&mut self, out: &mut String, piece: &str);
    fn end_call(&mut self, out: &mut String, is_whole: bool);
    fn end(&mut self, out: &mut String, end: &End<'_>, has_calls: bool, usage: Option<Usage>);
}

pub(super) struct Writer {
    client: Client,
    api: Box<dyn Api + Send + Sync>,
    out: String,
}

impl Writer {
    /// Writes the events that open a response.
    pub(super) fn new(client: Client, model: &str) -> Self {
        let mut out = String::with_capacity(1000);
        let api: Box<dyn Api + Send + Sync> = match client {
            Client::Chat => Box::new(chat::Chat::start(&mut out, model)),
            Client::Responses => Box::new(responses::Responses::start(&mut out, model)),
            Client::Anthropic => Box::new(anthropic::Anthropic::start(&mut out, model)),
        };
        Self { client, api, out }
    }

    #[inline]
    pub(super) fn events(&mut self) -> &mut String {
        &mut self.out
    }

    pub(super) fn id(&self) -> &str {
        self.api.id()
    }

    /// Chat has no blocks, so text need not wait for the end of a call.
    #[inline]
    pub(super) fn takes_prose_in_calls(&self) -> bool {
        self.client == Client::Chat
    }

    /// Whether arguments are text to the client. Anthropic's clients parse what they can of it, and run that.
    pub(super) fn takes_any_text(&self) -> bool {
        self.client != Client::Anthropic
    }

    #[inline]
    pub(super) fn prose(&mut self, kind: Prose, piece: &str, item_id: Option<&str>) {
        self.api.prose(&mut self.out, kind, piece, item_id);
    }

    pub(super) fn fragment(&mut self, json: &str) {
        if let Ok(Some(kind)) = type_of(&mut TextBody::new(Str::new(json))) {
            // A line break would end the event's data. In JSON it can only be white space.
            self.api.fragment(&mut self.out, &kind, &json.replace(['\n', '\r'], " "));
        }
    }

    pub(super) fn sign(&mut self, signatures: Signatures) {
        if !signatures.is_empty() {
            self.api.sign(&mut self.out, signatures);
        }
    }

    pub(super) fn start_call(&mut self, head: &Head<'_>) {
        self.api.start_call(&mut self.out, head);
    }

    #[inline]
    pub(super) fn arguments(&mut self, piece: &str) {
        if !piece.is_empty() {
            self.api.arguments(&mut self.out, piece);
        }
    }

    pub(super) fn end_call(&mut self, is_whole: bool) {
        self.api.end_call(&mut self.out, is_whole);
    }

    pub(super) fn end(&mut self, end: &End<'_>, has_calls: bool, usage: Option<Usage>) {
        self.api.end(&mut self.out, end, has_calls, usage);
    }
}

/// A part of an event.
trait Part {
    fn push_to(self, out: &mut String);
}

/// Text that stands inside a JSON string.
struct Escaped<'a>(&'a str);

impl Part for Escaped<'_> {
    #[inline]
    fn push_to(self, out: &mut String) {
        push_escaped(out, self.0);
    }
}

impl Part for &str {
    #[inline]
    fn push_to(self, out: &mut String) {
        out.push_str(self);
    }
}

impl Part for u64 {
    #[inline]
    fn push_to(self, out: &mut String) {
        out.push_str(itoa::Buffer::new().format(self));
    }
}

impl Part for Value {
    fn push_to(self, out: &mut String) {
        out.push_str(&self.to_string());
    }
}

/// The `type` of the object in a fragment.
fn type_of(body: &mut dyn Body) -> Read<Option<String>> {
    fields!(body, body.root(), { kind: "type" });
    body.label(kind)
}
