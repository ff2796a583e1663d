//! Streams that are made of numbered blocks, and events that hold whole parts of a response.

use super::slots::Holder;
use super::{Progress, Slot};
use crate::turn::{At, Body, Found, Read, State, Turn};

impl Progress {
    /// Starts a block with what `start` holds: text, a call, or something that the provider runs itself.
    pub(crate) fn start_block(&mut self, index: Option<u64>, body: &mut dyn Body, start: &Turn<Found>) -> Read<()> {
        self.start_empty_block(index);
        self.add_prose(start);
        for call in &start.calls {
            let position = self.open([Slot::Index(index)]);
            self.introduce(position, body, call.parts)?;
            self.start_with(position, body, call.parts.arguments)?;
            self.call(position).parts.is_open = true;
        }
        Ok(())
    }

    pub(crate) fn start_empty_block(&mut self, index: Option<u64>) {
        self.turn.move_on();
        self.size += self.slots.insert(Slot::Index(index), Holder::Other);
    }

    /// Starts a block with a call whose arguments are all to come.
    pub(crate) fn start_call_block(&mut self, index: Option<u64>, id: &str, name: &str) -> Read<()> {
        self.start_empty_block(index);
        let position = self.open([Slot::Index(index)]);
        let call = &mut self.call(position).parts;
        call.id = Some(id.to_owned());
        call.name = name.to_owned();
        call.is_open = true;
        self.spend(id.len() + name.len())
    }

    /// Adds a piece of arguments to a block, and says whether that is a call for the user to run. If the start of the
    /// block was lost, the call is garbled.
    pub(crate) fn extend_block(&mut self, index: Option<u64>, body: &mut dyn Body, piece: At) -> Read<bool> {
        if !piece.is_set() {
            return Ok(false);
        }
        let position = match self.slots.get(&Slot::Index(index)) {
            Some(Holder::Other) => return Ok(false),
            Some(Holder::Call(position)) => position,
            None => {
                let position = self.open([Slot::Index(index)]);
                self.call(position).mark(State::Garbled);
                position
            }
        };
        self.extend(position, body, piece)?;
        Ok(true)
    }

    pub(crate) fn close_block(&mut self, index: Option<u64>) {
        self.note_more();
        if let Some(position) = self.find(&Slot::Index(index)) {
            self.call(position).parts.is_open = false;
            self.settle_initial(position);
        }
    }

    /// Takes the text of a block that has ended, where it did not come in pieces.
    pub(crate) fn complete_block(&mut self, whole: &Turn<Found>) {
        if self.block_start == self.prose_lengths() {
            self.add_prose(whole);
        }
        if self.is_in_commentary || !whole.commentary.is_empty() {
            self.turn.commentary.push(self.block_start.0..self.turn.text.len());
            self.size += size_of::<std::ops::Range<usize>>();
        }
        self.is_in_commentary = false;
        self.block_start = self.prose_lengths();
    }

    /// Marks the text of a block that the stream ends in, if that is commentary.
    pub(crate) fn end_commentary(&mut self) {
        if self.is_in_commentary {
            self.complete_block(&Turn::new(self.turn.ending));
        }
    }

    /// Takes the text and the reasoning of a closing event, where it has any, in place of the pieces.
    pub(crate) fn replace_prose(&mut self, whole: Turn<Found>) {
        if !whole.text.is_empty() {
            self.turn.commentary = whole.commentary;
            self.is_in_commentary = false;
            self.text_revision += usize::from(!whole.text.starts_with(&self.turn.text));
        }
        for (streamed, last) in [(&mut self.turn.text, whole.text), (&mut self.turn.reasoning, whole.reasoning)] {
            if !last.is_empty() {
                self.prose_revision += usize::from(!last.starts_with(streamed.as_str()));
                *streamed = last;
            }
        }
    }

    pub(crate) fn clear_prose(&mut self) {
        self.turn.text.clear();
        self.turn.reasoning.clear();
        self.block_start = (0, 0);
        self.prose_revision += 1;
        self.text_revision += 1;
    }

    /// Adds all that a whole message holds.
    pub(crate) fn absorb(&mut self, body: &mut dyn Body, message: &Turn<Found>) -> Read<()> {
        self.add_prose(message);
        for call in &message.calls {
            let position = self.open([]);
            self.introduce(position, body, call.parts)?;
            self.settle(position, body, call.parts.arguments)?;
            self.call(position).mark(call.state);
        }
        Ok(())
    }

    fn add_prose(&mut self, whole: &Turn<Found>) {
        self.note_more();
        self.turn.text.push_str(&whole.text);
        self.turn.reasoning.push_str(&whole.reasoning);
    }

    fn prose_lengths(&self) -> (usize, usize) {
        (self.turn.text.len(), self.turn.reasoning.len())
    }
}
