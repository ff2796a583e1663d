//! A turn that arrives in pieces.

use ahash::AHashMap;
use jsonschema::json::cmp::equal;
use serde_json::Value;
use smallvec::SmallVec;

use super::kept::Kept;
use super::leaves::Leaves;
use super::{At, Body, Call, Ending, Found, Read, State, Trust, Turn, Unreadable};
use crate::issue::Issue;
use crate::json::{Kind, Nesting};
use crate::limits;

/// A call whose arguments are JSON text so far, in whatever form they came.
#[derive(Debug, Default)]
pub struct Growing {
    pub id: Option<String>,
    pub name: String,
    pub arguments: String,
    /// What the call's result must repeat, as JSON.
    pub echo: Option<String>,
    /// Counts the times that `arguments` was replaced, and not added to.
    pub revision: usize,
    /// Why it must not run, where the reader knows more than its state can say.
    pub flaw: Option<Box<Issue>>,
    /// The arguments that came with the call's start. They count if no others follow.
    initial: Option<String>,
    /// An earlier call that nothing but its arguments tells apart from this one.
    pub(crate) twin: Option<usize>,
    /// The first of the calls just before, of the same name and without arguments, that this may be a piece of.
    pub(crate) blank_start: Option<usize>,
    pub(crate) leaves: Option<Box<Leaves>>,
    pub(crate) is_answered: bool,
    /// True from the start of its block to the end.
    is_open: bool,
    nesting: Nesting,
    /// True if more text has followed the closing bracket.
    has_surplus: bool,
}

impl Growing {
    #[inline]
    pub(crate) fn new(id: Option<String>, name: String, arguments: String) -> Self {
        Self { id, name, arguments, ..Self::default() }
    }

    /// Removes the arguments from `start` on, and returns them.
    pub(crate) fn take_back(&mut self, start: usize) -> String {
        self.revision += 1;
        self.arguments.split_off(start)
    }

    /// Whether it has its result already, or is only the id and name of an earlier call, sent again.
    pub fn is_left_out(&self) -> bool {
        self.is_answered || (self.twin.is_some() && self.is_blank())
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.arguments.trim_ascii_start().is_empty()
    }

    /// Whether the arguments have had their closing bracket.
    pub(crate) fn is_closed(&self) -> bool {
        self.nesting.is_closed()
    }

    pub(crate) fn extend(&mut self, piece: &str) {
        let used = self.nesting.advance_until(piece.as_bytes(), None);
        self.has_surplus |= !piece.as_bytes()[used..].trim_ascii_start().is_empty();
        self.arguments.push_str(piece);
    }

    pub(crate) fn replace(&mut self, arguments: &str) {
        (self.nesting, self.has_surplus, self.revision) = (Nesting::default(), false, self.revision + 1);
        self.arguments.clear();
        self.extend(arguments);
    }

    /// Whether both have an id, and not the same.
    pub(crate) fn differs_from(&self, id: Option<&str>) -> bool {
        self.id.as_deref().zip(id).is_some_and(|(own, other)| !own.is_empty() && !other.is_empty() && own != other)
    }
}

fn has_no_members(json: &str) -> bool {
    json.bytes().all(|byte| byte.is_ascii_whitespace() || matches!(byte, b'{' | b'}'))
}

impl Call<Growing> {
    /// Sets the state, unless something is already known to be wrong with the call.
    pub(crate) fn mark(&mut self, state: State) {
        if !matches!(self.state, State::Garbled | State::Stopped) {
            self.state = state;
        }
    }

    /// Takes the whole arguments from a closing event. They must agree with the pieces that came before.
    pub(crate) fn settle(&mut self, whole: &str) {
        let parsed = |text: &str| text.parse::<Value>().ok();
        let own = &self.parts.arguments;
        match whole.strip_prefix(own.as_str()) {
            Some(rest) => self.parts.extend(rest),
            None if whole.is_empty() => {}
            None if parsed(own).zip(parsed(whole)).is_some_and(|(own, whole)| equal(&own, &whole)) => {}
            None => self.mark(State::Garbled),
        }
    }
}

/// How events name the call that they add to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Index(Option<u64>),
    Id(String),
    Item(Option<u64>, String),
}

/// Stands for the position of a call, in the slot of a block that is none.
const NO_CALL: usize = usize::MAX;

#[derive(Debug)]
pub struct Progress {
    pub turn: Turn<Growing>,
    /// The calls that have changed since the host last emptied this.
    pub changed: SmallVec<[usize; 2]>,
    /// How often the text or the reasoning has been replaced, and not just extended.
    pub prose_revision: usize,
    /// What the model's own message needs beside its text and its calls.
    pub kept: Kept,
    /// The key under which a Chat server sends reasoning.
    pub reasoning_key: &'static str,
    slots: AHashMap<Slot, usize>,
    /// An event was lost, so no stop reason can vouch for the rest.
    is_broken: bool,
    size: usize,
    /// The lengths of the text and the reasoning when the latest block ended.
    block_start: (usize, usize),
}

impl Default for Progress {
    fn default() -> Self {
        let (changed, prose_revision, slots, block_start) = Default::default();
        Self {
            turn: Turn::new(Ending::UNFINISHED),
            changed,
            prose_revision,
            kept: Kept::default(),
            reasoning_key: "reasoning_content",
            slots,
            is_broken: false,
            size: 0,
            block_start,
        }
    }
}

impl Progress {
    /// Starts a call that later events name by any of `slots`.
    pub(crate) fn open(&mut self, slots: impl IntoIterator<Item = Slot>) -> usize {
        let position = self.turn.calls.len();
        self.turn.push(Growing::default(), State::Last);
        self.slots.extend(slots.into_iter().map(|slot| (slot, position)));
        self.reopen();
        position
    }

    pub(crate) fn find(&self, slot: &Slot) -> Option<usize> {
        self.slots.get(slot).copied().filter(|&position| position != NO_CALL)
    }

    pub(crate) fn assign(&mut self, slot: Slot, position: usize) {
        self.slots.insert(slot, position);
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

    /// Takes the id, the name and the echo of a call, where it has none yet.
    pub(crate) fn introduce(&mut self, position: usize, body: &mut dyn Body, found: Found) -> Read<()> {
        let parts = &mut self.call(position).parts;
        if parts.id.as_ref().is_none_or(String::is_empty) && found.id.is_set() {
            parts.id = body.label(found.id)?;
        }
        if parts.name.is_empty() {
            body.append(found.name, &mut parts.name)?;
        }
        if found.echo.is_set() {
            parts.echo = body.json(found.echo)?;
        }
        Ok(())
    }

    /// Arguments, or a piece of them, as JSON text. Where they have no such form, the call is garbled.
    pub(crate) fn text_of(&mut self, position: usize, body: &mut dyn Body, at: At) -> Read<String> {
        let text = match body.kind(at) {
            Kind::Null => Some(String::new()),
            Kind::String => body.exact_string(at)?.map(|text| text.as_str().to_owned()),
            _ => body.json(at)?,
        };
        if text.is_none() {
            self.call(position).mark(State::Garbled);
        }
        Ok(text.unwrap_or_default())
    }

    /// Adds a piece to the arguments of a call.
    pub(crate) fn extend(&mut self, position: usize, body: &mut dyn Body, piece: At) -> Read<()> {
        let piece = self.text_of(position, body, piece)?;
        self.extend_with(position, &piece)
    }

    pub(crate) fn extend_with(&mut self, position: usize, piece: &str) -> Read<()> {
        if !piece.is_empty() {
            self.spend(piece.len())?;
            self.reopen();
            self.call(position).parts.extend(piece);
        }
        Ok(())
    }

    /// Takes a call's whole arguments.
    pub(crate) fn settle(&mut self, position: usize, body: &mut dyn Body, whole: At) -> Read<()> {
        let whole = self.text_of(position, body, whole)?;
        self.spend(whole.len().saturating_sub(self.turn.calls[position].parts.arguments.len()))?;
        self.call(position).settle(&whole);
        Ok(())
    }

    /// Takes the arguments that a call starts with. Mostly they are an empty object, and pieces follow.
    pub(crate) fn start_with(&mut self, position: usize, body: &mut dyn Body, arguments: At) -> Read<()> {
        let initial = self.text_of(position, body, arguments)?;
        if !has_no_members(&initial) {
            self.spend(initial.len())?;
            self.call(position).parts.initial = Some(initial);
        }
        Ok(())
    }

    /// Starts a numbered block with what `start` holds: text, a call, or something that the provider runs itself.
    pub(crate) fn start_block(&mut self, slot: Slot, body: &mut dyn Body, start: &Turn<Found>) -> Read<()> {
        self.turn.move_on();
        self.turn.text.push_str(&start.text);
        self.turn.reasoning.push_str(&start.reasoning);
        self.slots.insert(slot.clone(), NO_CALL);
        for call in &start.calls {
            let position = self.open([slot.clone()]);
            self.introduce(position, body, call.parts)?;
            self.start_with(position, body, call.parts.arguments)?;
            self.call(position).parts.is_open = true;
        }
        Ok(())
    }

    /// Adds a piece of arguments to a block. If the start of the block was lost, the call is garbled.
    pub(crate) fn extend_block(&mut self, slot: Slot, body: &mut dyn Body, piece: At) -> Read<()> {
        match self.slots.get(&slot).copied() {
            _ if !piece.is_set() => Ok(()),
            Some(NO_CALL) => Ok(()),
            Some(position) => self.extend(position, body, piece),
            None => {
                let position = self.open([slot]);
                self.call(position).mark(State::Garbled);
                self.extend(position, body, piece)
            }
        }
    }

    /// Takes the text of a block that has ended, where it did not come in pieces.
    pub(crate) fn complete_block(&mut self, whole: &Turn<Found>) {
        if self.block_start == (self.turn.text.len(), self.turn.reasoning.len()) {
            self.turn.text.push_str(&whole.text);
            self.turn.reasoning.push_str(&whole.reasoning);
        }
        self.block_start = (self.turn.text.len(), self.turn.reasoning.len());
    }

    /// Takes the text and the reasoning of a closing event, where it has any, in place of the pieces.
    pub(crate) fn replace_prose(&mut self, whole: Turn<Found>) {
        for (streamed, last) in [(&mut self.turn.text, whole.text), (&mut self.turn.reasoning, whole.reasoning)] {
            if !last.is_empty() {
                *streamed = last;
                self.prose_revision += 1;
            }
        }
    }

    pub(crate) fn clear_prose(&mut self) {
        (self.turn.text, self.turn.reasoning, self.block_start) = Default::default();
        self.prose_revision += 1;
    }

    pub(crate) fn close_block(&mut self, slot: &Slot) {
        if let Some(position) = self.find(slot) {
            self.call(position).parts.is_open = false;
            self.settle_initial(position);
        }
    }

    fn settle_initial(&mut self, position: usize) {
        let Some(initial) = self.turn.calls[position].parts.initial.take() else { return };
        let call = self.call(position);
        // Pieces may repeat the start and go on from there.
        if !call.parts.arguments.starts_with(&initial) {
            call.settle(&initial);
        }
    }

    /// Adds all that a whole message holds.
    pub(crate) fn absorb(&mut self, body: &mut dyn Body, message: &Turn<Found>) -> Read<()> {
        self.turn.text.push_str(&message.text);
        self.turn.reasoning.push_str(&message.reasoning);
        for call in &message.calls {
            let position = self.open([]);
            self.introduce(position, body, call.parts)?;
            self.settle(position, body, call.parts.arguments)?;
            self.call(position).mark(call.state);
        }
        Ok(())
    }

    /// Takes a stop reason. One that stops calls gives way only to one that stops more.
    pub(crate) fn end(&mut self, ending: Ending) {
        let is_overruled = match self.turn.ending.trust {
            Trust::None => false,
            Trust::AllButLast => ending.trust == Trust::None,
            _ => true,
        };
        if is_overruled && !self.is_broken {
            self.turn.ending = ending;
        }
    }

    /// A stop reason says nothing of what comes after it.
    fn reopen(&mut self) {
        if matches!(self.turn.ending.trust, Trust::All | Trust::ClosedText) {
            self.turn.ending = Ending::UNFINISHED;
        }
    }

    /// Notes that an event could not be read, or reported an error.
    pub fn break_off(&mut self) {
        (self.is_broken, self.turn.ending) = (true, Ending::UNFINISHED);
    }

    /// Gives each call what it still holds back. Call it before the calls are validated.
    pub fn conclude(&mut self) {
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
            // A call without arguments may be only the start of the next one.
            let starts = match (&call.parts, call.parts.twin, call.parts.blank_start) {
                (own, ..) if has_no_members(&own.arguments) => 0..0,
                (_, Some(twin), _) if has_no_members(&earlier[twin].parts.arguments) => twin..twin + 1,
                (own, _, Some(first)) if !own.is_closed() => first..position,
                _ => 0..0,
            };
            earlier[starts].iter_mut().for_each(|start| start.mark(State::Garbled));
        }
        // Arguments that fit no call may be those of a call that has none, which must not run with its defaults.
        let is_astray = |call: &Growing| call.has_surplus || (call.name.is_empty() && !call.is_blank());
        if self.turn.calls.iter().any(|call| is_astray(&call.parts)) {
            self.turn.calls.iter_mut().filter(|call| call.parts.is_blank()).for_each(|call| call.mark(State::Garbled));
        }
    }

    /// Counts `bytes` against the limit on the size of a turn.
    pub(crate) fn spend(&mut self, bytes: usize) -> Read<()> {
        const CALL: usize = size_of::<Call<Growing>>();
        self.size += bytes;
        if self.size + self.turn.text.len() + self.turn.reasoning.len() + CALL * self.turn.calls.len()
            > limits::TEXT_BYTES
        {
            return Err(Unreadable::Content("the turn is longer than 64 MiB".into()));
        }
        Ok(())
    }
}
