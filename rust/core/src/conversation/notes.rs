//! What was mended or left out on the way to a request.

use std::borrow::Cow;

use ahash::AHashMap;

use crate::schema::Note;

pub(super) struct Notes<'a> {
    /// The key of the caller's list of messages.
    messages_key: &'static str,
    notes: Vec<Note>,
    /// For each kind of thing that was left out: its note, and how many there were.
    left_out: AHashMap<&'a str, (usize, usize)>,
}

impl<'a> Notes<'a> {
    pub(super) fn new(messages_key: &'static str) -> Self {
        Self { messages_key, notes: Vec::new(), left_out: AHashMap::new() }
    }

    /// A note on the message at `position` in the caller's list.
    pub(super) fn add(&mut self, position: usize, message: impl Into<Cow<'static, str>>) {
        let path = vec![self.messages_key.into(), position.to_string()];
        self.notes.push(Note { path, message: message.into() });
    }

    /// A note on a key of the request.
    pub(super) fn add_at(&mut self, key: &str, message: impl Into<Cow<'static, str>>) {
        self.notes.push(Note { path: vec![key.into()], message: message.into() });
    }

    /// Signatures and cache marks may be on every message, so each kind gets one note, where it first occurs.
    pub(super) fn leave_out(&mut self, position: usize, kind: &'a str) {
        let (_, count) = self.left_out.entry(kind).or_insert((self.notes.len(), 0));
        *count += 1;
        if *count == 1 {
            self.add(position, format!("{} cannot go to this provider, and is left out", quoted(kind)));
        }
    }

    pub(super) fn finish(mut self) -> Vec<Note> {
        for (note, count) in self.left_out.into_values().filter(|(_, count)| *count > 1) {
            self.notes[note].message.to_mut().push_str(&format!(" ({count} times)"));
        }
        self.notes
    }
}

/// The start of a text from the conversation, in quotes.
pub(super) fn quoted(text: &str) -> String {
    const LONGEST: usize = 200;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("'{}...'", &text[..end]),
        None => format!("'{text}'"),
    }
}
