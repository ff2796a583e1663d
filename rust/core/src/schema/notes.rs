//! What was changed in a schema, and where.

use std::borrow::Cow;

use crate::limits;

/// One rewrite, or one slip that was put right. The path holds declared names, and `*` for items and other keys.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub path: Vec<String>,
    pub message: Cow<'static, str>,
}

/// Where a walk over a schema stands, and the notes that it leaves.
pub(crate) struct Trail<'n> {
    pub path: Vec<String>,
    pub notes: &'n mut Vec<Note>,
    /// Spent on copies of paths.
    bytes: usize,
}

impl<'n> Trail<'n> {
    pub(crate) fn new(notes: &'n mut Vec<Note>) -> Self {
        Self { path: Vec::new(), notes, bytes: 0 }
    }

    pub(crate) fn note(&mut self, message: impl Into<Cow<'static, str>>) {
        let note = self.here().map(|path| Note { path, message: message.into() });
        self.notes.extend(note);
    }

    /// A copy of the path, while there is room for one.
    pub(crate) fn here(&mut self) -> Option<Vec<String>> {
        if self.is_full() {
            return None;
        }
        self.bytes += self.path.iter().map(|segment| size_of::<String>() + segment.len()).sum::<usize>();
        if self.is_full() {
            self.notes.push(Note { path: Vec::new(), message: "there is no room for further notes".into() });
        }
        Some(self.path.clone())
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes > limits::NOTE_BYTES
    }
}
