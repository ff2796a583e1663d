//! A call's arguments as they came, kept so that `data` and `messages` cost nothing until they are asked for.

use std::borrow::Cow;
use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::PyString;
use serde_json::{Map, Value};
use toolwire_core::dialect;
use toolwire_core::turn::{WireArguments, is_no_arguments, lossy_tree};

use crate::convert::data::to_tree;
use crate::convert::lossy::Lossy;
use crate::convert::text;

pub enum Wire {
    Absent,
    /// JSON text if it is a `str` or `bytes`, and else data.
    Object(Py<PyAny>),
    Text(String),
    /// A value in a raw body. If it is a string, it holds the JSON text.
    Span(Py<PyAny>, Range<usize>),
}

impl Wire {
    /// JSON text, or data.
    #[cold]
    pub(super) fn sent<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        let text = match self {
            Self::Object(object) => return object.bind(py).clone(),
            Self::Absent => Cow::Borrowed(""),
            Self::Text(text) => Cow::Borrowed(text.as_str()),
            Self::Span(body, span) => {
                let json = spanned(body.bind(py), span);
                // What cannot be decoded stays quoted, and so fails as a string.
                serde_json::from_str(json).map_or(Cow::Borrowed(json), Cow::Owned)
            }
        };
        PyString::new(py, &text).into_any()
    }

    /// The arguments as JSON; `None` if they are none.
    pub(super) fn tree(&self, py: Python<'_>) -> PyResult<Option<Value>> {
        let sent = self.sent(py);
        let Some(sent) = text::immutable(&sent)? else { return Ok(to_tree(&sent).ok()) };
        Ok(match text::read(&sent) {
            Ok(text) if is_no_arguments(text.as_str()) => Some(Map::new().into()),
            Ok(text) => dialect::parse(text.as_str()),
            Err(_) => None,
        })
    }

    /// The arguments for a message, whatever they are.
    pub(super) fn arguments(&self, py: Python<'_>, is_free_text: bool) -> PyResult<WireArguments> {
        let value = match self {
            Self::Absent => Value::from(""),
            Self::Text(text) => Value::from(text.as_str()),
            Self::Span(body, span) => lossy_tree(spanned(body.bind(py), span)),
            Self::Object(object) => Lossy::new().tree(object.bind(py))?,
        };
        Ok(match value {
            Value::String(text) if is_free_text => WireArguments::FreeText(text),
            Value::String(text) => WireArguments::Text(text),
            data => WireArguments::Data(data),
        })
    }

    pub(super) fn clone_ref(&self, py: Python<'_>) -> Self {
        match self {
            Self::Absent => Self::Absent,
            Self::Object(object) => Self::Object(object.clone_ref(py)),
            Self::Text(text) => Self::Text(text.clone()),
            Self::Span(body, span) => Self::Span(body.clone_ref(py), span.clone()),
        }
    }

    pub(super) fn object(&self) -> Option<&Py<PyAny>> {
        match self {
            Self::Object(object) | Self::Span(object, _) => Some(object),
            Self::Absent | Self::Text(_) => None,
        }
    }
}

fn spanned<'a>(body: &'a Bound<'_, PyAny>, span: &Range<usize>) -> &'a str {
    text::read(body).map_or("", |body| &body.as_str()[span.clone()])
}
