//! A turn that arrives in pieces. Each API's reader of events says what an event holds, and this puts it together.

mod blocks;
mod calls;
mod responses;
mod slots;

use smallvec::SmallVec;

pub(crate) use slots::Slot;

use super::kept::{Fragment, Kept};
use super::prediction::Target;
use super::{At, Body, Call, Ending, Growing, Read, Trust, Turn, Unreadable};
use crate::limits;
use responses::Identity;
use slots::Slots;

#[derive(Debug)]
pub struct Progress {
    pub turn: Turn<Growing>,
    /// The calls that have changed since the host last emptied this.
    pub changed: SmallVec<[usize; 2]>,
    /// How often the text or the reasoning has been replaced, and not just extended.
    pub prose_revision: usize,
    /// The same for the text alone.
    pub(crate) text_revision: usize,
    /// What the model's own message needs beside its text and its calls.
    pub kept: Kept,
    /// True while the text that arrives is marked as commentary.
    pub(crate) is_in_commentary: bool,
    /// True if the server has paused the turn, and waits for it to be sent back.
    pub(crate) is_paused: bool,
    /// The JSON of the response in the event that began it, until the next event, which mostly repeats that.
    pub(crate) created_response: Option<Box<str>>,
    slots: Slots,
    identity: Identity,
    effect: Effect,
    /// An event was lost, so no stop reason can vouch for the rest.
    is_broken: bool,
    /// The memory taken by all but the text, the reasoning and the list of calls.
    size: usize,
    /// The lengths of the text and the reasoning when the latest block ended.
    block_start: (usize, usize),
}

/// What the event that is being read has done.
#[derive(Debug, Clone, Copy)]
enum Effect {
    Nothing,
    /// It has added this string, and the same event with another string would do no more than add that.
    Piece(At, Target),
    More,
}

impl Default for Progress {
    #[inline]
    fn default() -> Self {
        Self {
            turn: Turn::new(Ending::UNFINISHED),
            changed: SmallVec::new(),
            prose_revision: 0,
            text_revision: 0,
            kept: Kept::default(),
            is_in_commentary: false,
            is_paused: false,
            created_response: None,
            slots: Slots::default(),
            identity: Identity::default(),
            effect: Effect::Nothing,
            is_broken: false,
            size: 0,
            block_start: (0, 0),
        }
    }
}

impl Progress {
    /// Adds a piece to the text, and says whether that grew.
    #[inline]
    pub(crate) fn add_text(&mut self, body: &mut dyn Body, piece: At) -> Read<bool> {
        let has_grown = piece.is_set() && body.append(piece, with_room(&mut self.turn.text))?;
        if has_grown {
            self.note_piece(piece, Target::Text);
        }
        Ok(has_grown)
    }

    /// Adds a piece to the reasoning, and says whether that grew.
    #[inline]
    pub(crate) fn add_reasoning(&mut self, body: &mut dyn Body, piece: At) -> Read<bool> {
        let has_grown = piece.is_set() && body.append(piece, with_room(&mut self.turn.reasoning))?;
        if has_grown {
            self.note_piece(piece, Target::Reasoning);
        }
        Ok(has_grown)
    }

    /// Keeps a part of an event for the model's own message. Call it before the part's content is taken.
    pub(crate) fn keep(&mut self, body: &mut dyn Body, part: At, index: Option<u64>) -> Read<()> {
        if !part.is_set() {
            return Ok(());
        }
        if let Some(json) = body.source(part) {
            return self.keep_json(json, index);
        }
        let json = match body.json(part)? {
            Some(json) => json,
            None => body.tree(part)?.to_string(),
        };
        self.keep_json(&json, index)
    }

    pub(crate) fn keep_json(&mut self, json: &str, index: Option<u64>) -> Read<()> {
        self.note_more();
        let Turn { text, reasoning, calls, .. } = &self.turn;
        let fragment = Fragment { json, index, text: text.len(), reasoning: reasoning.len(), calls: calls.len() };
        let size = self.kept.push(fragment);
        self.spend(size)
    }

    #[inline]
    fn note_piece(&mut self, piece: At, target: Target) {
        self.effect = match self.effect {
            Effect::Nothing => Effect::Piece(piece, target),
            _ => Effect::More,
        };
    }

    /// Notes that the event does more than add one piece, or might do something else if it came again. The next event
    /// is then read in full.
    #[inline]
    pub(crate) fn note_more(&mut self) {
        self.effect = Effect::More;
    }

    #[inline]
    pub(crate) fn begin_event(&mut self) {
        self.effect = Effect::Nothing;
    }

    /// The piece of the event that was just read, if adding it was all that the event did.
    #[inline]
    pub(crate) fn lone_piece(&self) -> Option<(At, Target)> {
        match self.effect {
            Effect::Piece(piece, target) => Some((piece, target)),
            Effect::Nothing | Effect::More => None,
        }
    }

    /// Takes the piece of an event that holds nothing else.
    #[inline]
    pub(crate) fn add(&mut self, target: Target, piece: &str) -> Read<()> {
        match target {
            Target::Text => with_room(&mut self.turn.text).push_str(piece),
            Target::Reasoning => with_room(&mut self.turn.reasoning).push_str(piece),
            Target::Arguments(position) => return self.extend_with(position, piece),
        }
        self.spend(0)
    }

    /// Takes a stop reason. One that stops calls gives way only to one that stops more.
    pub(crate) fn end(&mut self, ending: Ending) {
        self.note_more();
        let is_overruled = match self.turn.ending.trust {
            Trust::None => false,
            Trust::AllButLast => ending.trust == Trust::None,
            _ => true,
        };
        if is_overruled && !self.is_broken {
            self.turn.ending = ending;
        }
    }

    /// Takes the end of a response whose server gives no stop reason.
    pub(crate) fn end_without_reason(&mut self) {
        if self.turn.ending == Ending::UNFINISHED {
            self.end(Ending::UNKNOWN);
        }
    }

    /// A stop reason says nothing of what comes after it.
    #[inline]
    fn reopen(&mut self) {
        if matches!(self.turn.ending.trust, Trust::All | Trust::ClosedText) {
            self.turn.ending = Ending::UNFINISHED;
        }
    }

    /// Notes that an event could not be read, or reported an error.
    pub fn break_off(&mut self) {
        self.is_broken = true;
        self.turn.ending = Ending::UNFINISHED;
    }

    /// Counts `bytes` against the limit on the size of a turn.
    #[inline]
    pub(crate) fn spend(&mut self, bytes: usize) -> Read<()> {
        self.size += bytes;
        let Turn { text, reasoning, calls, .. } = &self.turn;
        if self.size + text.len() + reasoning.len() + calls.len() * size_of::<Call<Growing>>() > limits::TEXT_BYTES {
            return Err(too_long());
        }
        Ok(())
    }
}

#[cold]
fn too_long() -> Unreadable {
    Unreadable::Content("the turn is longer than 64 MiB".into())
}

/// Gives prose that is about to begin room for a few sentences, which saves growing it several times.
#[inline]
fn with_room(prose: &mut String) -> &mut String {
    if prose.capacity() == 0 {
        prose.reserve(500);
    }
    prose
}
