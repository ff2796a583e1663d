//! A Lark grammar for constrained decoding. All that it accepts reads as valid calls, apart from what its notes list.
//!
//! This file lays out the turn. [`arguments`] walks each tool's plan.

mod arguments;
mod forms;
mod lark;
mod literals;
mod members;
mod numbers;
mod probes;
mod prose;
mod strings;
mod tags;
mod unmarked;

pub(super) use members::has_fixed_order;

use super::syntax::{Body, Format, Ids, Slots, Syntax};
use super::write::json_string_content;
use crate::plan::Plan;
use crate::schema::Note;
use arguments::Arguments;
use lark::{Lark, either, optional, repeated, sequence};
use prose::Prose;

pub struct Grammar {
    pub lark: String,
    /// The rules that it does not enforce. A path starts with the tool's name.
    pub notes: Vec<Note>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// An answer, or calls with text beside them.
    Auto,
    /// Calls, and no text.
    Required,
    /// An answer.
    None,
}

/// A marker that the model's tokenizer has as one token.
pub struct SpecialToken {
    pub spelling: String,
    pub id: Option<u32>,
}

pub struct GrammarOptions<'a> {
    pub choice: Choice,
    pub parallel: bool,
    /// The prompt has opened the reasoning.
    pub in_reasoning: bool,
    pub special_tokens: &'a [SpecialToken],
}

/// The grammar of a turn that may call `tools`, each with its name on the wire. The error says why there is none.
pub fn grammar(
    format: &'static Format,
    tools: &[(&str, &Plan)],
    options: &GrammarOptions<'_>,
) -> Result<Grammar, String> {
    let syntax = format.written()?;
    let markers = if options.special_tokens.is_empty() { String::new() } else { written_markers(syntax) };
    let is_used = |token: &&SpecialToken| !token.spelling.trim().is_empty() && markers.contains(&token.spelling);
    let lark = Lark::new(options.special_tokens.iter().filter(is_used))?;
    let mut turn = Turn { lark, format, syntax, prose: Prose::new(format), notes: Vec::new() };

    let mut alternatives = Vec::new();
    if options.choice != Choice::None {
        match turn.calls(tools, options.parallel) {
            Some(calls) => alternatives.push(turn.with_remark(&calls, options.choice)),
            None if options.choice == Choice::Required => {
                return Err(format!("a call is required, but there is no tool that '{}' can call", format.name));
            }
            None => {}
        }
    }
    if options.choice != Choice::Required {
        let answer = turn.prose.answer(&mut turn.lark);
        alternatives.push(turn.around(syntax.layout.answer, &answer, ""));
    }
    let start = sequence([&turn.reasoning(options.in_reasoning), &either(alternatives).unwrap_or_default()]);
    Ok(Grammar { lark: turn.lark.finish(&start), notes: turn.notes })
}

/// Every marker that the syntax writes, in one text.
fn written_markers(syntax: &Syntax) -> String {
    let layout = &syntax.layout;
    let mut templates = vec![syntax.open.written, syntax.head.written, syntax.tail.written, syntax.close.written];
    templates.extend([layout.reasoning, layout.answer, layout.remark.unwrap_or_default()]);
    templates.extend([layout.between_calls, layout.after_calls]);
    templates.extend(layout.headers);
    match &syntax.body {
        Body::Tags(tags) => templates.extend([tags.open.written, tags.close.written, tags.item]),
        Body::Delimited(delimiter) => templates.push(delimiter),
        _ => {}
    }
    syntax.slots().fill(&templates.join("\0"))
}

struct Turn {
    lark: Lark,
    format: &'static Format,
    syntax: &'static Syntax,
    prose: Prose,
    notes: Vec<Note>,
}

impl Turn {
    fn fill(&self, template: &str) -> String {
        self.syntax.slots().fill(template)
    }

    /// The template with the terminal `text` in the place of `$text`, and then `next`.
    fn around(&mut self, template: &str, text: &str, next: &str) -> String {
        let (before, after) = template.split_once("$text").unwrap_or_default();
        self.lark.fused(&self.fill(before), text, &(self.fill(after) + next))
    }

    fn reasoning(&mut self, in_reasoning: bool) -> String {
        let template = self.syntax.layout.reasoning;
        let (before, after) = template.split_once("$text").unwrap_or_default();
        let text = self.prose.any(&mut self.lark);
        // The text takes the white space inside the markers, and so a model may leave that out.
        let closer = self.fill(after.trim_start());
        let opened = self.lark.fused(&self.fill(before.trim_end()), &text, &closer);
        if in_reasoning {
            return either(vec![self.lark.fused("", &text, &closer), opened]).unwrap_or_default();
        }
        optional(&opened)
    }

    /// What opens the first call whatever its tool. It is joined to the text before it.
    fn shared_opening(&self) -> String {
        let has_name = !self.syntax.layout.headers.is_empty() || self.syntax.open.written.contains("$word");
        if has_name { String::new() } else { self.fill(self.syntax.open.written) }
    }

    /// The calls from after [`Self::shared_opening`], with what comes before them.
    fn with_remark(&mut self, calls: &str, choice: Choice) -> String {
        let layout = &self.syntax.layout;
        let opening = self.shared_opening();
        let mut starts = vec![self.lark.literal(&(self.fill(layout.no_remark) + &opening))];
        let mut end = String::new();
        if let Some(remark) = layout.remark.filter(|_| choice == Choice::Auto) {
            let text = self.prose.remark(&mut self.lark);
            // The text takes the white space after it.
            starts.push(self.around(remark.trim_end(), &text, &opening));
            if layout.puts_remark_last {
                end = self.prose.any(&mut self.lark);
            }
        }
        sequence([&either(starts).unwrap_or_default(), calls, &end])
    }

    /// `None` if no tool can be called.
    fn calls(&mut self, tools: &[(&str, &Plan)], parallel: bool) -> Option<String> {
        let syntax = self.syntax;
        let layout = &syntax.layout;
        let call = self.call(tools)?;
        let close = self.fill(syntax.close.written);
        let between = match layout.shares_wrapper {
            true => self.fill(layout.between_calls),
            false => self.fill(layout.between_calls) + &self.shared_opening(),
        };
        let (own_close, shared_close) = if layout.shares_wrapper { ("", &*close) } else { (&*close, "") };
        let call = self.lark.rule(sequence([&call, &self.lark.literal(&(self.fill(syntax.tail.written) + own_close))]));
        let more = repeated(&sequence([&self.lark.literal(&between), &call]), 0, if parallel { usize::MAX } else { 0 });
        let end = self.lark.literal(&[shared_close, layout.after_calls].concat());
        Some(self.lark.rule(sequence([&call, &more, &end])))
    }

    /// One call to any tool, up to its tail.
    fn call(&mut self, tools: &[(&str, &Plan)]) -> Option<String> {
        let mut arguments = Arguments::new(&mut self.lark, self.format, self.syntax, tools.first()?.1);
        let mut bodies = Vec::with_capacity(tools.len());
        for &(name, plan) in tools {
            let body = arguments.of_tool(name, plan).filter(|_| probes::is_writable_name(self.format, name));
            match body {
                Some(body) => bodies.push((name, body)),
                None => arguments.note("the format cannot write a call to this tool, so it is not offered"),
            }
        }
        self.notes = arguments.notes;

        let syntax = self.syntax;
        let (before, after) = match &syntax.body {
            Body::Envelope(envelope) => (envelope.before, envelope.after),
            _ => ("", ""),
        };
        let open = if self.shared_opening().is_empty() { syntax.open.written } else { "" };
        let headers = if syntax.layout.headers.is_empty() { &[""] } else { syntax.layout.headers };
        let heads: Vec<_> = headers.iter().map(|header| [header, open, syntax.head.written, before].concat()).collect();
        let mut alternatives = Vec::with_capacity(bodies.len());
        for (name, body) in bodies {
            let heads = heads.iter().map(|head| self.with_name(head, name)).collect();
            alternatives.push(sequence([&either(heads)?, &body]));
        }
        let call = either(alternatives)?;
        Some(sequence([&call, &self.with_name(after, "")]))
    }

    /// A template for the tool `name`, with any id and index.
    fn with_name(&mut self, template: &str, name: &str) -> String {
        let syntax = self.syntax;
        let name = match &syntax.body {
            Body::Tags(tags) => tags.escape(name),
            Body::Envelope(_) => json_string_content(name).into(),
            _ => name.into(),
        };
        let slots = Slots { name: &name, ..syntax.slots() };
        let Some((before, after)) = template.split_once("$id").or_else(|| template.split_once("$index")) else {
            return self.lark.literal(&slots.fill(template));
        };
        let mut before = slots.fill(before);
        if syntax.ids == Ids::Qualified {
            before.extend(["functions.", &name, ":"]);
        }
        let id = self.lark.regex(if syntax.ids == Ids::Short { "[A-Za-z0-9]{9}" } else { "[0-9]{1,6}" });
        sequence([&self.lark.literal(&before), &id, &self.lark.literal(&slots.fill(after))])
    }
}
