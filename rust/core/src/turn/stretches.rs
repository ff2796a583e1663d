//! A finished stream, cut at each fragment that it kept, for putting the model's own message together.

use serde_json::Value;

use super::{Body, Kept, TextBody};
use crate::json::Str;

/// What is left of a stream when its turn has been made.
#[derive(Debug, Clone, Copy)]
pub struct Streamed<'a> {
    pub text: &'a str,
    pub reasoning: &'a str,
    pub kept: &'a Kept,
    /// For each call that the stream opened, whether it is one of the turn's.
    pub shown: &'a [bool],
}

/// A fragment, and all that came from its start up to the next one.
#[derive(Debug)]
pub(crate) struct Stretch<'a> {
    /// Null for what came before the first fragment.
    pub fragment: Value,
    pub index: Option<u64>,
    pub text: &'a str,
    pub reasoning: &'a str,
    /// For each call that was opened, whether it is one of the turn's.
    pub calls: &'a [bool],
}

impl<'a> Streamed<'a> {
    pub(crate) fn stretches(self) -> Vec<Stretch<'a>> {
        let mut stretches = Vec::new();
        let mut ends = (self.text.len(), self.reasoning.len(), self.shown.len());
        for fragment in self.kept.iter().rev() {
            let starts = (fragment.text, fragment.reasoning, fragment.calls);
            stretches.push(self.stretch(lossy_tree(fragment.json), fragment.index, starts, ends));
            ends = starts;
        }
        stretches.push(self.stretch(Value::Null, None, (0, 0, 0), ends));
        stretches.reverse();
        stretches
    }

    /// A closing event may have replaced the text, and then a range can be out of bounds.
    fn stretch(self, fragment: Value, index: Option<u64>, starts: Lengths, ends: Lengths) -> Stretch<'a> {
        Stretch {
            fragment,
            index,
            text: self.text.get(starts.0..ends.0).unwrap_or_default(),
            reasoning: self.reasoning.get(starts.1..ends.1).unwrap_or_default(),
            calls: self.shown.get(starts.2..ends.2).unwrap_or_default(),
        }
    }
}

/// The lengths of a turn's text, reasoning and calls at one moment.
type Lengths = (usize, usize, usize);

/// JSON text as a tree; null if it is no JSON.
pub fn lossy_tree(json: &str) -> Value {
    let mut body = TextBody::new(Str::new(json));
    body.tree(body.root()).unwrap_or_default()
}
