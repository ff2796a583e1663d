//! A call that arrives in pieces.

use jsonschema::json::cmp::equal;
use serde_json::Value;

use super::leaves::Leaves;
use super::{Call, State};
use crate::issue::Issue;
use crate::json::Nesting;

/// A call whose arguments are JSON text so far, in whatever form they came.
#[derive(Debug, Default)]
pub struct Growing {
    pub id: Option<String>,
    /// The id that a relay has given it, because its own was missing, late or taken.
    pub made_id: Option<String>,
    pub name: String,
    /// The group of tools that the name belongs to.
    pub namespace: Option<String>,
    pub arguments: String,
    /// What the call's result must repeat, as JSON.
    pub echo: Option<String>,
    /// Counts the times that `arguments` was replaced, and not added to.
    pub revision: usize,
    /// Why it must not run, where the reader knows more than its state can say.
    pub flaw: Option<Box<Issue>>,
    /// The arguments that came with the call's start. They count if no others follow.
    pub(super) initial: Option<String>,
    /// An earlier call that nothing but its arguments tells apart from this one.
    pub(crate) twin: Option<usize>,
    /// The first of the calls just before, of the same name and without arguments, that this may be a piece of.
    pub(crate) blank_start: Option<usize>,
    pub(crate) leaves: Option<Box<Leaves>>,
    pub(crate) is_answered: bool,
    /// True from the start of its block to the end.
    pub(crate) is_open: bool,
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

    /// Whether it holds text that belongs to no call that we know of.
    pub(super) fn is_astray(&self) -> bool {
        self.has_surplus || (self.name.is_empty() && !self.is_blank())
    }

    #[inline]
    pub(crate) fn extend(&mut self, piece: &str) {
        /// Room for most calls' arguments, which saves growing the string several times.
        const USUAL_LEN: usize = 120;
        let used = self.nesting.advance_until(piece.as_bytes(), None);
        self.has_surplus |= !piece.as_bytes()[used..].trim_ascii_start().is_empty();
        if self.arguments.capacity() == 0 && !piece.is_empty() {
            self.arguments.reserve(piece.len().max(USUAL_LEN));
        }
        self.arguments.push_str(piece);
    }

    pub(crate) fn replace(&mut self, arguments: &str) {
        self.nesting = Nesting::default();
        self.has_surplus = false;
        self.revision += 1;
        self.arguments.clear();
        self.extend(arguments);
    }

    /// Whether both have an id, and not the same.
    pub(crate) fn differs_from(&self, id: Option<&str>) -> bool {
        self.id.as_deref().zip(id).is_some_and(|(own, other)| !own.is_empty() && !other.is_empty() && own != other)
    }
}

/// True for an empty object, and for no text at all.
pub(crate) fn has_no_members(json: &str) -> bool {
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
        match whole.strip_prefix(self.parts.arguments.as_str()) {
            Some(rest) => self.parts.extend(rest),
            None if self.state == State::Garbled => {}
            None if whole.is_empty() || is_same_json(&self.parts.arguments, whole) => {}
            None => self.mark(State::Garbled),
        }
    }
}

fn is_same_json(left: &str, right: &str) -> bool {
    match (left.parse::<Value>(), right.parse::<Value>()) {
        (Ok(left), Ok(right)) => equal(&left, &right),
        _ => false,
    }
}
