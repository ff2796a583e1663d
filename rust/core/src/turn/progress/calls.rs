//! Opening calls, adding to them, and settling them at the end.

use std::borrow::Cow;

use super::slots::Holder;
use super::{Progress, Slot};
use crate::json::Kind;
use crate::turn::growing::has_no_members;
use crate::turn::prediction::Target;
use crate::turn::{At, Body, Call, Ending, Found, Growing, Read, State};

impl Progress {
    /// Starts a call that later events name by any of `slots`, and gives its position.
    pub(crate) fn open(&mut self, slots: impl IntoIterator<Item = Slot>) -> usize {
        self.note_more();
        let position = self.turn.calls.len();
        self.turn.push(Growing::default(), State::Last);
        for slot in slots {
            self.assign(slot, position);
        }
        self.reopen();
        position
    }

    /// The position of the call that `slot` names.
    #[inline]
    pub(crate) fn find(&self, slot: &Slot) -> Option<usize> {
        match self.slots.get(slot)? {
            Holder::Call(position) => Some(position),
            Holder::Other => None,
        }
    }

    pub(crate) fn assign(&mut self, slot: Slot, position: usize) {
        self.size += self.slots.insert(slot, Holder::Call(position));
    }

    pub(crate) fn release(&mut self, slot: &Slot) {
        self.slots.remove(slot);
    }

    /// The call at `position`, to change.
    #[inline]
    pub(crate) fn call(&mut self, position: usize) -> &mut Call<Growing> {
        if self.changed.last() != Some(&position) {
            self.changed.push(position);
        }
        &mut self.turn.calls[position]
    }

    /// Takes the id, the name, the namespace and the echo of a call, where it has none yet.
    pub(crate) fn introduce(&mut self, position: usize, body: &mut dyn Body, found: Found) -> Read<()> {
        let parts = &mut self.call(position).parts;
        let size_before = size_of_labels(parts);
        if parts.id.as_ref().is_none_or(String::is_empty) && found.id.is_set() {
            parts.id = body.label(found.id)?;
        }
        if parts.name.is_empty() {
            body.append(found.name, &mut parts.name)?;
        }
        if parts.namespace.is_none() {
            parts.namespace = body.label(found.namespace)?;
        }
        if found.echo.is_set() {
            parts.echo = body.json(found.echo)?;
        }
        let growth = size_of_labels(parts).saturating_sub(size_before);
        self.spend(growth)
    }

    /// Adds to the name of a call, for servers that send that in pieces too.
    pub(crate) fn extend_name(&mut self, position: usize, piece: &str) -> Read<()> {
        self.note_more();
        self.call(position).parts.name.push_str(piece);
        self.spend(piece.len())
    }

    /// Arguments, or a piece of them, as JSON text. Where they have no such form, the call is garbled.
    #[inline]
    fn text_of<'b>(&mut self, position: usize, body: &'b mut dyn Body, at: At) -> Read<Cow<'b, str>> {
        let text = match body.kind(at) {
            Kind::Null => Some(Cow::Borrowed("")),
            Kind::String => body.exact_string(at)?.map(|text| Cow::Borrowed(text.as_str())),
            _ => body.json(at)?.map(Cow::Owned),
        };
        if text.is_none() {
            self.call(position).mark(State::Garbled);
        }
        Ok(text.unwrap_or_default())
    }

    /// Adds a piece to the arguments of a call.
    pub(crate) fn extend(&mut self, position: usize, body: &mut dyn Body, piece: At) -> Read<()> {
        let kind = body.kind(piece);
        let text = self.text_of(position, body, piece)?;
        match kind {
            Kind::Null => return Ok(()),
            Kind::String => self.note_piece(piece, Target::Arguments(position)),
            // A server that decodes the arguments may open a call with an empty object, and send them later.
            Kind::Object if has_no_members(&text) => return Ok(()),
            _ => self.note_more(),
        }
        self.extend_with(position, &text)
    }

    #[inline]
    pub(super) fn extend_with(&mut self, position: usize, piece: &str) -> Read<()> {
        if !piece.is_empty() {
            self.spend(piece.len())?;
            self.reopen();
            self.call(position).parts.extend(piece);
        }
        Ok(())
    }

    /// Takes a call's whole arguments.
    pub(crate) fn settle(&mut self, position: usize, body: &mut dyn Body, whole: At) -> Read<()> {
        if !whole.is_set() {
            return Ok(());
        }
        self.note_more();
        let whole = self.text_of(position, body, whole)?;
        self.spend(whole.len().saturating_sub(self.turn.calls[position].parts.arguments.len()))?;
        self.call(position).settle(&whole);
        Ok(())
    }

    /// Takes the arguments that a call starts with. Mostly they are an empty object, and pieces follow.
    pub(crate) fn start_with(&mut self, position: usize, body: &mut dyn Body, arguments: At) -> Read<()> {
        if arguments.is_set() && body.source(arguments) == Some("{}") {
            return Ok(());
        }
        let initial = self.text_of(position, body, arguments)?;
        if !has_no_members(&initial) {
            self.spend(initial.len())?;
            self.call(position).parts.initial = Some(initial.into_owned());
        }
        Ok(())
    }

    pub(super) fn settle_initial(&mut self, position: usize) {
        let Some(initial) = self.turn.calls[position].parts.initial.take() else { return };
        let call = self.call(position);
        // Pieces may repeat the start and go on from there.
        if !call.parts.arguments.starts_with(&initial) {
            call.settle(&initial);
        }
    }

    /// Gives each call what it still holds back. Call it before the calls are validated.
    pub fn conclude(&mut self) {
        self.conclude_ids();
        for position in 0..self.turn.calls.len() {
            self.settle_initial(position);
            let (earlier, [call, ..]) = self.turn.calls.split_at_mut(position) else { continue };
            // Blocks may overlap, so a later one does not show that this one has had all its arguments.
            if call.parts.is_open && call.parts.is_blank() && self.turn.ending != Ending::COMPLETE {
                call.mark(State::Unfinished);
            }
            // A server that repeats a call and a model that makes it twice look the same.
            if call.parts.twin.is_some_and(|twin| earlier[twin].parts.arguments == call.parts.arguments) {
                call.mark(State::Garbled);
            }
            for start in possible_starts(&call.parts, earlier) {
                start.mark(State::Garbled);
            }
        }
        // Arguments that fit no call may be those of a call that has none, which must not run with its defaults.
        if self.turn.calls.iter().any(|call| call.parts.is_astray()) {
            for call in self.turn.calls.iter_mut().filter(|call| call.parts.is_blank()) {
                call.mark(State::Garbled);
            }
        }
    }
}

/// The earlier calls without arguments that may be only the start of `call`.
fn possible_starts<'a>(call: &Growing, earlier: &'a mut [Call<Growing>]) -> &'a mut [Call<Growing>] {
    match (call.twin, call.blank_start) {
        _ if has_no_members(&call.arguments) => &mut [],
        (Some(twin), _) if has_no_members(&earlier[twin].parts.arguments) => &mut earlier[twin..=twin],
        (_, Some(first)) if !call.is_closed() => &mut earlier[first..],
        _ => &mut [],
    }
}

fn size_of_labels(call: &Growing) -> usize {
    let optional = [&call.id, &call.namespace, &call.echo];
    call.name.len() + optional.into_iter().flatten().map(String::len).sum::<usize>()
}
