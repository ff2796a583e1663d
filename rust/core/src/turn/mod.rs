//! One answer of a model: its text, its calls, and whether those may run. Nothing here knows a provider.

mod body;
mod framing;
mod growing;
mod ids;
mod kept;
mod keys;
mod leaves;
mod prediction;
mod progress;
mod reported;
mod stretches;
mod tape;
mod text_body;
mod unknown;
mod usage;
mod wire_call;

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;

pub use body::{At, Body, Cursor};
pub(crate) use body::{fields, members};
pub(crate) use framing::{Event, Events};
pub use growing::Growing;
pub(crate) use growing::has_no_members;
pub use ids::{MADE_ID_LENGTH, made_id};
pub(crate) use kept::Item;
pub use kept::{Fragment, Kept};
pub use keys::Keys;
pub(crate) use prediction::{Prediction, Target, plain_string, string_at};
pub use progress::Progress;
pub(crate) use progress::Slot;
pub(crate) use reported::MALFORMED_CODE;
pub use reported::Reported;
pub use stretches::{Streamed, lossy_tree};
pub(crate) use tape::{Tape, Token, end_of_count};
pub use text_body::TextBody;
pub use unknown::{sendable_name, unknown_tool};
pub use usage::Usage;
pub use wire_call::{WireArguments, WireCall, is_no_arguments};

use crate::issue::{Issue, TRUNCATED};

/// Why a response or an event gives no turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unreadable {
    /// The host failed, and knows why.
    Aborted,
    /// It is no JSON, or it is beyond a limit.
    Content(String),
    /// It reports an error.
    Provider(Box<Reported>),
    /// It is another kind of thing than was expected.
    Form(String),
}

pub type Read<T> = Result<T, Unreadable>;

/// `P` holds the id, name and arguments of a call.
#[derive(Debug)]
pub struct Turn<P> {
    pub text: String,
    pub reasoning: String,
    pub calls: SmallVec<[Call<P>; 2]>,
    /// True if an item may ask the client to run a built-in tool. Such items are not among `calls`.
    pub has_built_in_calls: bool,
    pub ending: Ending,
    /// The parts of `text` that are remarks on the way to the answer, in order.
    pub commentary: Vec<Range<usize>>,
    /// Streams fill it in. That of a whole response is read only when it is asked for.
    pub usage: Option<Usage>,
    /// The response's own id, which goes into the ids that are made for its calls. Empty where none will be made.
    pub id: String,
}

#[derive(Debug)]
pub struct Call<P> {
    pub parts: P,
    pub state: State,
    /// Where it stands in a model's own text, as the host counts.
    pub span: Option<Range<usize>>,
}

/// Where the parts of a call are in a [`Body`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Found {
    pub id: At,
    pub name: At,
    /// The group of tools that the name belongs to: a namespace of Responses, or a toolset of Anthropic's.
    pub namespace: At,
    /// JSON text if it is a string, and else data.
    pub arguments: At,
    /// What the call's result must repeat.
    pub echo: At,
}

impl<P> Turn<P> {
    pub fn new(ending: Ending) -> Self {
        Self {
            text: String::new(),
            reasoning: String::new(),
            calls: SmallVec::new(),
            has_built_in_calls: false,
            ending,
            commentary: Vec::new(),
            usage: None,
            id: String::new(),
        }
    }

    /// The text without its commentary.
    pub fn answer(&self) -> Cow<'_, str> {
        if self.commentary.is_empty() {
            return Cow::Borrowed(&self.text);
        }
        let mut answer = String::new();
        let mut start = 0;
        for remark in &self.commentary {
            answer += self.text.get(start..remark.start).unwrap_or_default();
            start = start.max(remark.end);
        }
        answer += self.text.get(start..).unwrap_or_default();
        Cow::Owned(answer)
    }

    pub(crate) fn push(&mut self, parts: P, state: State) {
        self.move_on();
        self.calls.push(Call { parts, state, span: None });
    }

    pub(crate) fn stop_calls(&mut self) {
        let running = self.calls.iter_mut().rev().take_while(|call| call.state != State::Stopped);
        running.for_each(|call| call.state = State::Stopped);
    }

    /// Notes that the model has gone on to something after its latest call.
    pub(crate) fn move_on(&mut self) {
        if let Some(Call { state: state @ State::Last, .. }) = self.calls.last_mut() {
            *state = State::Followed;
        }
    }
}

/// What a response says of one call, apart from its stop reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// Nothing, and the response ends with it.
    Last,
    /// Something else comes after it.
    Followed,
    Complete,
    Unfinished,
    Stopped,
    /// Its pieces cannot be put together with certainty.
    Garbled,
}

/// What a call's arguments show of their own end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// The model's own JSON text. If that was cut, reading it fails.
    Text,
    /// No text where text is the form: a call without arguments, or one that was cut before them.
    Blank,
    /// Nothing: it is free text, or data that the server has parsed and may have closed itself.
    Data,
}

impl Evidence {
    pub fn of_text(text: &str) -> Self {
        if text.trim_ascii_start().is_empty() { Self::Blank } else { Self::Text }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    End,
    Length,
    Blocked,
    Malformed,
}

/// The calls that may run under a stop reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Trust {
    All,
    ClosedText,
    AllButLast,
    NoneYet,
    None,
}

/// A stop reason, by what it means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ending {
    pub stop: Option<Stop>,
    trust: Trust,
}

impl Ending {
    /// The caller passed a message without the response around it, and so vouches for it.
    pub const BARE: Self = Self { stop: None, trust: Trust::All };
    pub const COMPLETE: Self = Self { stop: Some(Stop::End), trust: Trust::All };
    /// One of the caller's stop sequences, which can occur inside a call.
    pub const STOP_SEQUENCE: Self = Self { stop: Some(Stop::End), trust: Trust::AllButLast };
    pub const LENGTH: Self = Self { stop: Some(Stop::Length), trust: Trust::AllButLast };
    pub const BLOCKED: Self = Self { stop: Some(Stop::Blocked), trust: Trust::None };
    pub const MALFORMED: Self = Self { stop: Some(Stop::Malformed), trust: Trust::None };
    pub const UNKNOWN: Self = Self { stop: None, trust: Trust::ClosedText };
    pub const UNFINISHED: Self = Self { stop: None, trust: Trust::NoneYet };

    /// Why a call must not run, whatever its arguments are.
    #[inline]
    pub fn objection(self, state: State, evidence: impl FnOnce() -> Evidence) -> Option<Issue> {
        match (self.trust, state) {
            (Trust::All, State::Last | State::Followed | State::Complete) => None,
            _ => self.doubt(state, evidence()),
        }
    }

    #[cold]
    fn doubt(self, state: State, evidence: Evidence) -> Option<Issue> {
        let (code, message) = match (self.trust, state, evidence) {
            (Trust::None, ..) | (_, State::Stopped, _) => STOPPED,
            (_, State::Garbled, _) => GARBLED,
            (Trust::NoneYet, ..) | (_, State::Unfinished, _) => CUT,
            (Trust::ClosedText, _, Evidence::Data) => STOPPED,
            (Trust::All, ..)
            | (_, State::Complete, Evidence::Text | Evidence::Data)
            | (Trust::ClosedText, _, Evidence::Text)
            | (Trust::AllButLast, State::Followed, Evidence::Text | Evidence::Data) => return None,
            (Trust::ClosedText | Trust::AllButLast, ..) => CUT,
        };
        Some(Issue::new(code, message))
    }
}

const CUT: (&str, &str) = (TRUNCATED, "The call was truncated before its arguments ended, and was not run.");
pub const STOPPED_CODE: &str = "stopped";
const STOPPED: (&str, &str) = (STOPPED_CODE, "The response was stopped, so this call was not run.");
const GARBLED: (&str, &str) = ("ambiguous", "The pieces of this call do not fit together, so it was not run.");
