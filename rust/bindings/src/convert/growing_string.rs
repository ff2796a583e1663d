//! A `str` that arrives in pieces, and is shown after each.

use pyo3::prelude::*;
use toolwire_core::json::Str;
use toolwire_core::run::Aborted;

use crate::raw;

/// CPython grows a string in place only if nothing else refers to it, and a caller's variable usually holds the latest
/// version. By then it has let go of the version before, so two strings take turns and the time stays linear.
#[derive(Default)]
pub struct GrowingString {
    latest: Option<Py<PyAny>>,
    /// An earlier version, and the text that it lacks.
    spare: Option<(Py<PyAny>, String)>,
}

impl GrowingString {
    /// The whole string so far.
    pub fn extend<'py>(&mut self, py: Python<'py>, piece: Str<'_>) -> Result<Bound<'py, PyAny>, Aborted> {
        if let Some((_, lacking)) = &mut self.spare {
            lacking.push_str(piece.as_str());
        }
        let append = |string: Py<PyAny>, text: Str<'_>| raw::append(string.into_bound(py), &raw::new_string(py, text)?);
        let grown = match self.latest.take() {
            None => raw::new_string(py, piece)?,
            Some(latest) if !raw::is_shared(latest.bind(py)) => append(latest, piece)?,
            Some(latest) => match self.spare.replace((latest.clone_ref(py), piece.as_str().to_owned())) {
                Some((spare, lacking)) => append(spare, Str::new(&lacking))?,
                None => append(latest, piece)?,
            },
        };
        self.latest = Some(grown.clone().unbind());
        Ok(grown)
    }
}

/// The `str` of a text that the core extends, for a caller who may ask for it after every piece.
#[derive(Default)]
pub struct LiveText {
    string: GrowingString,
    /// The revision of the text that `string` shows, and how many of its bytes.
    shown: (usize, usize),
}

impl LiveText {
    /// Under one `revision`, `text` only grows.
    pub fn show<'py>(&mut self, py: Python<'py>, text: &str, revision: usize) -> PyResult<Bound<'py, PyAny>> {
        // After a failure nothing is kept, and the next call starts again.
        let Self { mut string, shown: (shown_revision, len) } = std::mem::take(self);
        let piece = text.get(len..).filter(|_| shown_revision == revision).unwrap_or_else(|| {
            string = GrowingString::default();
            text
        });
        let whole = match &string.latest {
            Some(latest) if piece.is_empty() => latest.bind(py).clone(),
            _ => string.extend(py, Str::new(piece)).map_err(|Aborted| PyErr::fetch(py))?,
        };
        *self = Self { string, shown: (revision, text.len()) };
        Ok(whole)
    }
}
