//! A stream is one response. A proxy that retries may write a second one into it, whose stop reason says nothing of
//! the first one's calls.

use super::Progress;
use super::slots::Slots;
use crate::json::Kind;
use crate::turn::{At, Body, Ending, Read, State};

/// What the ids on the events have shown, in APIs where nothing else marks the start of a response.
///
/// Some servers give every event an id of its own. So a new id means another response only if the stream also repeats
/// an id, or has just two.
#[derive(Debug, Default)]
pub(super) struct Identity {
    changes: usize,
    is_repeated: bool,
    /// How many calls there were at the latest change.
    calls_before: usize,
    /// How many calls are known to be of an earlier response.
    disowned: usize,
}

impl Progress {
    /// Takes an event that starts a response.
    pub(crate) fn begin_response(&mut self) {
        self.note_more();
        self.disown(self.turn.calls.len());
        self.slots = Slots::default();
        self.turn.ending = Ending::UNFINISHED;
    }

    /// Takes the response's id from an event.
    pub(crate) fn identify(&mut self, body: &mut dyn Body, id: At) -> Read<()> {
        if body.kind(id) != Kind::String {
            return Ok(());
        }
        let id = body.exact_string(id)?.map_or("", |id| id.as_str());
        if id.is_empty() {
            return Ok(());
        }
        if id == self.turn.id {
            self.identity.is_repeated = true;
            self.disown(self.identity.calls_before);
            return Ok(());
        }
        // The next event must show whether the id stays.
        self.note_more();
        if !self.turn.id.is_empty() {
            self.identity.changes += 1;
            self.identity.calls_before = self.turn.calls.len();
            if self.identity.is_repeated {
                self.begin_response();
            }
        }
        id.clone_into(&mut self.turn.id);
        Ok(())
    }

    pub(super) fn conclude_ids(&mut self) {
        if self.identity.changes == 1 {
            self.disown(self.identity.calls_before);
        }
    }

    /// Keeps the first `count` calls from running.
    fn disown(&mut self, count: usize) {
        for position in self.identity.disowned..count {
            self.call(position).mark(State::Garbled);
        }
        self.identity.disowned = self.identity.disowned.max(count);
    }
}
