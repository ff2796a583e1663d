//! The arguments of one call on their way to the client.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde_json::Value;

use super::declared::Rewriter;
use crate::dialect::{decode, parse};
use crate::json::string::{Stopped, Unescaped};
use crate::json::{Str, skip, skip_space};
use crate::plan::Plan;
use crate::run::{Json, run_text};
use crate::turn::{Call, Growing, State};

/// The key under which a free-text tool gets its input where it travels as a function.
pub(super) const INPUT_KEY: &str = crate::conversation::Arguments::FREE_TEXT_KEY;

/// JSON's white space, which has no form feed.
pub(super) const SPACE: [char; 4] = [' ', '\n', '\r', '\t'];

/// For a call to a tool that we do not know.
static UNCONSTRAINED: LazyLock<Plan> = LazyLock::new(Plan::unconstrained);

/// A tool as the client has declared it.
#[derive(Debug, Clone, Copy)]
pub struct Tool<'p> {
    pub name: &'p str,
    pub namespace: Option<&'p str>,
    pub plan: &'p Plan,
    pub form: Form,
    pub lax: bool,
}

/// How the model writes a tool's arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Json,
    FreeText,
    /// Free text as the one string of a JSON object.
    WrappedText,
}

/// What is left to send of a whole call.
pub(super) enum Outcome {
    Whole(Cow<'static, str>),
    /// The model wrote no JSON object, and with this the client has none either.
    Invalid(Cow<'static, str>),
    /// Nothing can follow what was sent and give the call that was made.
    Lost,
}

pub(super) struct Arguments {
    /// All that the client has.
    sent: String,
    /// The revision of the call's text that this was made from.
    revision: usize,
    reader: Reader,
}

enum Reader {
    Json(Rewriter),
    FreeText,
    WrappedText(Unwrapper),
}

impl Arguments {
    pub(super) fn new(call: &Growing, form: Form) -> Self {
        let reader = match form {
            Form::Json => Reader::Json(Rewriter::default()),
            Form::FreeText => Reader::FreeText,
            Form::WrappedText => Reader::WrappedText(Unwrapper::default()),
        };
        Self { sent: String::with_capacity(call.arguments.capacity()), revision: call.revision, reader }
    }

    /// What more can be sent of a call that is still arriving. It never completes a JSON text.
    #[inline]
    pub(super) fn advance(&mut self, call: &Growing, tool: Option<Tool<'_>>) -> &str {
        let before = self.sent.len();
        match &mut self.reader {
            // The reader has gone back on its text, so the rest waits until that is final.
            _ if call.revision != self.revision => {}
            // What laxness makes of a value is not known before the end.
            Reader::Json(_) if tool.is_some_and(|tool| tool.lax) => {}
            Reader::Json(rewriter) => rewriter.advance(plan_of(tool), &call.arguments, &mut self.sent),
            Reader::FreeText => self.sent.push_str(&call.arguments[before..]),
            Reader::WrappedText(unwrapper) => unwrapper.advance(&call.arguments, &mut self.sent),
        }
        &self.sent[before..]
    }

    /// Whether the arguments show their own end, or the response has said that they have ended. Where calls overlap,
    /// a later one does not show that.
    pub(super) fn may_end(&self, call: &Call<Growing>) -> bool {
        match self.reader {
            _ if call.state == State::Complete => true,
            Reader::FreeText => false,
            _ => call.parts.is_closed() || call.parts.is_blank(),
        }
    }

    /// What to send of a call that must not run. A client takes no text at all for a call without arguments.
    pub(super) fn unparsable_rest(&self) -> &'static str {
        if matches!(self.reader, Reader::Json(_)) && self.sent.is_empty() { "{" } else { "" }
    }

    /// The rest of a call that is whole, after a last `advance`.
    pub(super) fn rest(&mut self, call: &Growing, tool: Option<Tool<'_>>) -> Outcome {
        let wire = &call.arguments;
        let rewriter = match &self.reader {
            Reader::FreeText => return self.rest_of(wire),
            Reader::WrappedText(_) => return unwrapped(wire).map_or(Outcome::Lost, |text| self.rest_of(&text)),
            Reader::Json(_) if self.sent.is_empty() => return all_at_once(wire, tool),
            Reader::Json(rewriter) => rewriter,
        };
        if call.revision == self.revision {
            return ending_of(rewriter, plan_of(tool), wire, &self.sent);
        }
        let mut rewriter = Rewriter::default();
        let mut anew = String::new();
        rewriter.advance(plan_of(tool), wire, &mut anew);
        match ending_of(&rewriter, plan_of(tool), wire, &anew) {
            Outcome::Whole(last) => self.rest_of(&(anew + &last)),
            _ => Outcome::Lost,
        }
    }

    fn rest_of(&self, whole: &str) -> Outcome {
        match whole.strip_prefix(&self.sent) {
            Some(rest) => Outcome::Whole(rest.to_owned().into()),
            None => Outcome::Lost,
        }
    }
}

#[inline]
fn plan_of(tool: Option<Tool<'_>>) -> &Plan {
    tool.map_or_else(|| &*UNCONSTRAINED, |tool| tool.plan)
}

/// What follows `sent`, which `rewriter` has made of all of `wire`.
fn ending_of(rewriter: &Rewriter, plan: &Plan, wire: &str, sent: &str) -> Outcome {
    let unsent = rewriter.unsent(wire);
    if !rewriter.is_closed() || unsent.trim_matches(SPACE) != "}" {
        // The fault may have been in a part that was left out.
        let is_still_invalid = !is_json(&[sent, unsent].concat());
        return if is_still_invalid { Outcome::Invalid(unsent.to_owned().into()) } else { Outcome::Lost };
    }
    // Parts were decoded one by one. That differs from decoding the whole where their keys collide.
    if rewriter.has_rewritten() {
        let declared = parse(wire).map(|wire| decode(plan, wire));
        if declared.is_none() || declared != parse(&[sent, "}"].concat()) {
            return Outcome::Lost;
        }
    }
    Outcome::Whole("}".into())
}

/// The arguments of a call of which nothing has been sent.
fn all_at_once(wire: &str, tool: Option<Tool<'_>>) -> Outcome {
    // Groq writes null for no arguments.
    let wire = if matches!(wire.trim_ascii(), "" | "null") { "{}" } else { wire };
    let plan = plan_of(tool);
    let laxly = match tool {
        Some(Tool { lax: true, .. }) => run_text(plan, Str::new(wire), 0..wire.len(), true, &mut Json(plan)).ok(),
        _ => None,
    };
    match laxly.or_else(|| parse(wire).map(|wire| decode(plan, wire))) {
        Some(declared @ Value::Object(_)) => Outcome::Whole(declared.to_string().into()),
        Some(declared) => Outcome::Invalid(declared.to_string().into()),
        // It repeats a key or is beyond a limit, so a client would read a wire form that we cannot decode.
        None if is_json(wire) => Outcome::Lost,
        None => Outcome::Invalid(wire.to_owned().into()),
    }
}

fn is_json(text: &str) -> bool {
    let text = text.trim_ascii();
    skip::value(text, 0) == Ok(text.len())
}

/// The free text in whole arguments.
fn unwrapped(wire: &str) -> Option<String> {
    let Value::Object(mut members) = parse(wire)? else { return None };
    match members.remove(INPUT_KEY)? {
        Value::String(text) if members.is_empty() => Some(text),
        _ => None,
    }
}

/// Takes free text out of its JSON object as it arrives.
#[derive(Default)]
struct Unwrapper {
    /// How far the string has been read; zero until it has begun.
    pos: usize,
    is_over: bool,
    unescaped: Unescaped,
}

impl Unwrapper {
    fn advance(&mut self, wire: &str, out: &mut String) {
        if self.pos == 0 {
            self.pos = start_of_input(wire).unwrap_or(0);
        }
        if self.pos == 0 || self.is_over {
            return;
        }
        match self.unescaped.decode(Str::unscanned(wire), self.pos) {
            Ok(stopped) => {
                out.push_str(self.unescaped.as_str().as_str());
                match stopped {
                    Stopped::Open(end) => self.pos = end,
                    Stopped::Closed(_) => self.is_over = true,
                }
            }
            Err(_) => self.is_over = true,
        }
    }
}

/// The position after `{"input": "`, if the arguments start so.
fn start_of_input(wire: &str) -> Option<usize> {
    /// This is asked again for every piece, so it looks at the start alone.
    const LONGEST: usize = 64;
    let bytes = &wire.as_bytes()[..wire.len().min(LONGEST)];
    ["{", "\"", INPUT_KEY, "\"", ":", "\""].into_iter().try_fold(0, |pos, token| {
        let pos = skip_space(bytes, pos);
        bytes[pos..].starts_with(token.as_bytes()).then_some(pos + token.len())
    })
}
