//! The result of a call as the model reads it, before a provider's envelope.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use toolwire_core::conversation::{Content, Media};
use toolwire_core::provider::Sent;

use crate::convert::documents::{Containers, sent_to_python};

/// Text, or the type, data and description of media.
#[derive(FromPyObject, IntoPyObjectRef)]
pub enum Piece {
    Text(String),
    Media(String, Py<PyBytes>, String),
}

#[pyclass(frozen, module = "toolwire._native")]
pub struct Answer {
    /// The whole result, with media described by type and size.
    #[pyo3(get)]
    pub text: String,
    #[pyo3(get)]
    pub is_json: bool,
    #[pyo3(get)]
    pub failed: bool,
    /// Empty unless the result has media.
    #[pyo3(get)]
    pub pieces: Vec<Piece>,
}

#[pymethods]
impl Answer {
    #[new]
    #[pyo3(signature = (text, is_json=false, failed=false, pieces=Vec::new()))]
    pub fn new(text: String, is_json: bool, failed: bool, pieces: Vec<Piece>) -> Self {
        Self { text, is_json, failed, pieces }
    }

    /// The result as plain JSON data.
    #[getter]
    pub fn data<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let text = self.text.as_str();
        let sent = if self.is_json { Sent::Parsed(text) } else { text.into() };
        sent_to_python(py, &sent, Containers::Plain)
    }
}

impl Answer {
    pub fn parts<'a>(&'a self, py: Python<'_>) -> Vec<Content<'a>> {
        let part = |piece: &'a Piece| match piece {
            Piece::Text(text) => Content::Text(text.into()),
            Piece::Media(media_type, data, _) => Content::Media(Media::checked(media_type, data.as_bytes(py))),
        };
        self.pieces.iter().map(part).collect()
    }
}
