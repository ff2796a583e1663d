//! What a turn was read from, kept so that its usage and its messages cost nothing until they are asked for.

use pyo3::prelude::*;
use serde_json::Value;
use smallvec::SmallVec;
use toolwire_core::provider::Conversation;
use toolwire_core::turn::{Body, Kept, Read, TextBody, Usage};

use crate::convert::body::ObjectBody;
use crate::convert::{errors, text};

pub enum Origin {
    /// An SDK's object, a dict, or a raw body.
    Response(Py<PyAny>),
    Stream(Box<Remains>),
    Pickle(Box<Unpickled>),
    /// A model's own text, a user's hand, or an error that stands for a turn. A relay may know the usage of a text.
    Elsewhere(Option<Usage>),
}

pub struct Remains {
    pub kept: Kept,
    /// For each call that the stream opened, whether it is one of the turn's.
    pub shown: SmallVec<[bool; 16]>,
    pub usage: Option<Usage>,
}

pub struct Unpickled {
    /// The messages with their calls, whoever wrote them.
    pub messages: Vec<Value>,
    pub is_from_provider: bool,
    pub usage: Option<Usage>,
}

impl Origin {
    pub(super) fn usage(&self, py: Python<'_>, conversation: &Conversation) -> PyResult<Option<Usage>> {
        match self {
            Self::Response(response) => read_again(response.bind(py), conversation.turns.usage_of_response),
            Self::Stream(remains) => Ok(remains.usage),
            Self::Pickle(unpickled) => Ok(unpickled.usage),
            Self::Elsewhere(usage) => Ok(*usage),
        }
    }
}

/// Reads more of a response that has been read before.
pub(super) fn read_again<T>(response: &Bound<'_, PyAny>, read: impl FnOnce(&mut dyn Body) -> Read<T>) -> PyResult<T> {
    let outcome = match text::read(response) {
        Ok(raw) => read(&mut TextBody::new(raw)),
        Err(_) => read(&mut ObjectBody::new(response)),
    };
    outcome.map_err(|error| errors::unreadable(response.py(), error))
}
