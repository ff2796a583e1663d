//! JSON held in a string, and second chances for a value that failed.

use ahash::AHashSet;
use serde_json::Value;

use super::{Mode, Output, Run, Step, Stop, read};
use crate::issue::{Issue, LIMIT_EXCEEDED};
use crate::json::{Input, Kind, Reader, Str};
use crate::plan::{Node, Plan};
use crate::shape::{Assembly, Kinds};

/// Whether a float holds every digit of `literal`.
fn survives_as_float(literal: &str) -> bool {
    let significant = |text: &str| {
        let digits: String =
            text.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit).collect();
        digits.trim_matches('0').to_owned()
    };
    !literal.contains(['.', 'e', 'E'])
        || literal.parse::<f64>().is_ok_and(|float| significant(&format!("{float:e}")) == significant(literal))
}

/// The JSON of the one choice or boolean of `node` that differs from `text` in its letter case alone.
fn respelled(plan: &Plan, node: &Node, text: &str) -> Option<String> {
    let (mut nodes, mut seen, mut found) = (vec![node], AHashSet::new(), None);
    while let Some(node) = nodes.pop() {
        match node {
            Node::Choice(choices) => {
                for choice in choices.alike(text) {
                    if choice == text || *found.get_or_insert(choice) != choice {
                        return None;
                    }
                }
            }
            Node::Embedded(_) => {}
            Node::Ref(slot) if !seen.insert(*slot) => {}
            Node::Union(union) => nodes.extend(&union.members),
            _ => nodes.extend(plan.inner(node)),
        }
    }
    let boolean = ["true", "false"].into_iter().find(|word| text.trim_ascii().eq_ignore_ascii_case(word));
    match (found, boolean.filter(|_| plan.kinds(node).meets(Kind::Boolean))) {
        (Some(choice), None) => Some(Value::from(choice).to_string()),
        (None, Some(word)) if word != text.trim_ascii() => Some(word.into()),
        _ => None,
    }
}

impl<'p, I: Input> Run<'p, I> {
    /// Runs `node` over the JSON inside the string at `at`.
    #[inline(never)]
    pub(super) fn embedded<O: Output>(&mut self, node: &'p Node, at: &I::Value, out: &mut O) -> Step<O::Value> {
        self.decoded = true;
        let (reader, root) = Reader::whole(read!(self, self.input.string(at)));
        let Self { depth, indirections, pattern_steps, is_direct, .. } = *self;
        let mode = Mode { hasty: false, ..self.mode };
        let mut inner =
            Run { depth, indirections, pattern_steps, mode, is_direct, ..Run::new(self.plan, reader, false) };
        let result = inner.whole(node, &root, out);
        self.pattern_steps = inner.pattern_steps;
        let mut issues = inner.issues;
        if !matches!(result, Err(Stop::FATAL)) {
            issues.truncate(crate::limits::ISSUES - self.issues.len());
            self.issues.append(&mut issues);
            return result;
        }
        Err(match issues.pop() {
            Some((issue, _)) if issue.code == LIMIT_EXCEEDED => self.fatal(issue),
            Some((issue, _)) if issue.is_unreadable() => self.invalid(1, || {
                Issue::new("embedded_json", format!("expected a string that holds JSON ({})", issue.message))
            }),
            _ => Stop::FATAL,
        })
    }

    /// Called by whatever holds a value that `node` has just rejected.
    #[cold]
    #[inline(never)]
    pub(super) fn recover<O: Output>(
        &mut self,
        stop: Stop,
        node: &'p Node,
        at: &I::Value,
        out: &mut O,
    ) -> Step<O::Value> {
        if stop == Stop::FATAL || !(self.mode.lax || self.mode.trusting) {
            return Err(stop);
        }
        let kind = self.input.kind(at);
        let mut stop = stop;
        if self.mode.lax
            && kind == Kind::String
            && let Some(json) = respelled(self.plan, node, read!(self, self.input.string(at)).as_str())
        {
            return self.read_instead(&json, node, out);
        }
        if self.mode.lax
            && kind == Kind::String
            && let Some(held) = self.held_kind(node, at)?
        {
            let strict_issues = self.issues.split_off(self.recent());
            match self.embedded(node, at, out) {
                Err(Stop::FATAL) => return Err(Stop::FATAL),
                // For a container, what is wrong inside says more than that it came as a string.
                Err(inner) if matches!(held, Kind::Array | Kind::Object) => stop = inner,
                Err(_) => drop(self.issues.splice(self.recent().., strict_issues)),
                Ok(value) => return Ok(value),
            }
        }
        if self.mode.trusting && self.may_pass(node, kind) {
            self.issues.truncate(self.recent());
            return self.in_mode(Mode { lax: false, ..self.mode }, |run| run.outlined(&Node::Any, at, out));
        }
        Err(stop)
    }

    /// Runs `node` over `json`, in place of the value that it has just rejected.
    fn read_instead<O: Output>(&mut self, json: &str, node: &'p Node, out: &mut O) -> Step<O::Value> {
        let (reader, root) = Reader::whole(Str::new(json));
        let mut inner = self.nested(reader);
        let result = inner.whole(node, &root, out);
        (self.decoded, self.pattern_steps) = (true, inner.pattern_steps);
        self.issues.truncate(if matches!(result, Err(Stop::FATAL)) { 0 } else { self.recent() });
        self.issues.extend(inner.issues.into_iter().take(crate::limits::ISSUES - self.issues.len()));
        result
    }

    /// The kind of the JSON that the string at `at` seems to hold, if `node` might want it.
    fn held_kind(&mut self, node: &'p Node, at: &I::Value) -> Step<Option<Kind>> {
        let wanted = self.plan.kinds(node);
        let text = read!(self, self.input.string(at)).as_str().trim_ascii();
        let held = Kind::starting_with(text.bytes().next().unwrap_or(0));
        let is_wanted = match held {
            // Encoded twice. Where a string is wanted, taking off its quotes would be a guess.
            Kind::String => !wanted.meets(Kinds::STRING),
            Kind::Number if wanted.meets(Kinds::FRACTION) => survives_as_float(text),
            _ => wanted.meets(held),
        };
        Ok(is_wanted.then_some(held))
    }

    /// Whether another library may see a value that `node` rejects. It may not where that would skip the decoding of
    /// a wire form, or the check for keys that a call must not have.
    fn may_pass(&self, mut node: &'p Node, kind: Kind) -> bool {
        let kinds = self.plan.kinds(node);
        while let Some(inner) = self.plan.inner(node) {
            node = inner;
        }
        match node {
            Node::Never | Node::Embedded(_) | Node::Pairs(_) => false,
            Node::Object(object) if object.assembly != Assembly::Object => false,
            // It is of the right kind, so something inside it was refused.
            _ if matches!(kind, Kind::Array | Kind::Object) && kinds.meets(kind) => false,
            // One of the library's validators might find the object in a string or in another container.
            _ if matches!(kind, Kind::String | Kind::Array | Kind::Object) => {
                !(kinds.meets(Kinds::ARRAY | Kinds::OBJECT) && self.plan.hides_keys(node))
            }
            _ => true,
        }
    }
}
