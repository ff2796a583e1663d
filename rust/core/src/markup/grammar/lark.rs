//! Lark text, in the part of the language that llguidance and xgrammar share.
//!
//! llguidance's lexer is greedy and never goes back. So where free text runs up to a marker, both are one terminal.

use std::fmt::Write;

use ahash::AHashMap;

use super::SpecialToken;
use crate::limits;

/// Collects definitions. Its methods take and give expressions, where the empty one matches the empty text.
pub(super) struct Lark {
    definitions: String,
    names: usize,
    /// By their bodies.
    terminals: AHashMap<String, String>,
    /// The spelling of each special token, and how a grammar names it. The longest come first.
    special_tokens: Vec<(String, String)>,
}

impl Lark {
    /// The error names a token that no grammar can refer to.
    pub fn new<'t>(tokens: impl Iterator<Item = &'t SpecialToken>) -> Result<Self, String> {
        let mut special_tokens = Vec::new();
        for SpecialToken { spelling, id } in tokens {
            let inside = spelling.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
            let is_name = inside.is_some_and(|inside| !inside.contains(['<', '>', ' ', '\n']));
            let reference = match id {
                Some(id) => format!("<[{id}]>"),
                None if is_name => spelling.clone(),
                None => {
                    return Err(format!(
                        "a grammar can name the special token {spelling} only by its id; \
                         pass special_tokens as a mapping of spellings to ids"
                    ));
                }
            };
            special_tokens.push((spelling.clone(), reference));
        }
        special_tokens.sort_by_key(|(spelling, _)| std::cmp::Reverse(spelling.len()));
        Ok(Self { definitions: String::new(), names: 0, terminals: AHashMap::new(), special_tokens })
    }

    pub fn finish(self, start: &str) -> String {
        format!("start: {}\n{}", or_empty_string(start), self.definitions)
    }

    /// A name for a rule that is defined later.
    pub fn reserve(&mut self) -> String {
        self.names += 1;
        ["r", itoa::Buffer::new().format(self.names)].concat()
    }

    pub fn define(&mut self, name: &str, body: &str) {
        self.definitions.extend([name, ": ", or_empty_string(body), "\n"]);
    }

    /// A short expression for `body`.
    pub fn rule(&mut self, body: String) -> String {
        if body.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return body;
        }
        let name = self.reserve();
        self.define(&name, &body);
        name
    }

    /// The name of a terminal, whose body may hold strings, regexes and other terminals.
    pub fn terminal(&mut self, body: &str) -> String {
        if let Some(name) = self.terminals.get(body) {
            return name.clone();
        }
        let name = self.reserve().replace('r', "T");
        self.define(&name, body);
        self.terminals.insert(body.into(), name.clone());
        name
    }

    pub fn regex(&mut self, regex: &str) -> String {
        self.terminal(&["/", regex, "/"].concat())
    }

    /// Exactly this text, with its special tokens as such.
    pub fn literal(&self, mut text: &str) -> String {
        let mut expression = String::with_capacity(text.len() + 8);
        while let Some((start, end, reference)) = self.find_special(text) {
            push_quoted(&mut expression, &text[..start]);
            expression.extend([" ", reference, " "]);
            text = &text[end..];
        }
        push_quoted(&mut expression, text);
        expression
    }

    /// The terminal `middle`, joined to as much of the text around it as special tokens allow.
    pub fn fused(&mut self, before: &str, middle: &str, after: &str) -> String {
        let mut joined_start = 0;
        while let Some((_, end, _)) = self.find_special(&before[joined_start..]) {
            joined_start += end;
        }
        let joined_end = self.find_special(after).map_or(after.len(), |(start, ..)| start);
        let body = sequence([&self.literal(&before[joined_start..]), middle, &self.literal(&after[..joined_end])]);
        let terminal = self.terminal(&body);
        sequence([&self.literal(&before[..joined_start]), &terminal, &self.literal(&after[joined_end..])])
    }

    /// Text that matches `regex`, up to the first `closer` where it does.
    pub fn until(&mut self, regex: &str, closer: &str) -> String {
        if self.find_special(closer).is_some() {
            let terminal = self.regex(regex);
            return self.fused("", &terminal, closer);
        }
        let name = self.reserve();
        self.define(&format!("{name}[suffix={}]", self.literal(closer)), &format!("/{regex}/"));
        name
    }

    /// The start, the end and the reference of the first special token in `text`.
    fn find_special(&self, text: &str) -> Option<(usize, usize, &str)> {
        let found = self.special_tokens.iter().filter_map(|(spelling, reference)| {
            let start = text.find(spelling.as_str())?;
            Some((start, start + spelling.len(), reference.as_str()))
        });
        found.min_by_key(|&(start, ..)| start)
    }
}

fn or_empty_string(expression: &str) -> &str {
    if expression.is_empty() { "\"\"" } else { expression }
}

fn push_quoted(out: &mut String, text: &str) {
    if !text.is_empty() {
        out.push('"');
        crate::json::escape::push_escaped(out, text);
        out.push('"');
    }
}

pub(super) fn sequence<const N: usize>(parts: [&str; N]) -> String {
    let mut joined = String::with_capacity(parts.iter().map(|part| part.len() + 1).sum());
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        if !joined.is_empty() {
            joined.push(' ');
        }
        joined.push_str(part);
    }
    joined
}

/// Any one of the alternatives; `None` if there is none.
pub(super) fn either(mut alternatives: Vec<String>) -> Option<String> {
    if alternatives.len() <= 1 {
        return alternatives.pop();
    }
    let count = alternatives.len();
    alternatives.retain(|alternative| !alternative.is_empty());
    let end = if alternatives.len() < count { ")?" } else { ")" };
    Some(if alternatives.is_empty() { String::new() } else { ["(", &alternatives.join(" | "), end].concat() })
}

/// From `min` to `max` times. `usize::MAX` stands for no limit.
pub(super) fn repeated(expression: &str, min: usize, max: usize) -> String {
    if expression.is_empty() || max == 0 {
        return String::new();
    }
    ["(", expression, ")", &quantifier(min, max)].concat()
}

pub(super) fn optional(expression: &str) -> String {
    repeated(expression, 0, 1)
}

/// What says "from `min` to `max` times", in Lark and in a regex.
pub(super) fn quantifier(min: usize, max: usize) -> String {
    // No text is this long, and an engine may not count so far.
    let max = if max >= limits::TEXT_BYTES { usize::MAX } else { max };
    match (min, max) {
        (1, 1) => String::new(),
        (0, 1) => "?".into(),
        (0, usize::MAX) => "*".into(),
        (1, usize::MAX) => "+".into(),
        (_, usize::MAX) => format!("{{{min},}}"),
        _ => format!("{{{min},{max}}}"),
    }
}

/// Adds a character to a regex, inside a class or outside.
pub(super) fn push_regex_char(regex: &mut String, character: char) {
    // Writing to a string does not fail.
    let _ = match u32::from(character) {
        _ if character.is_ascii_alphanumeric() || "_<>=:".contains(character) => write!(regex, "{character}"),
        // In xgrammar, `\x` takes any number of digits.
        code @ ..0x1_0000 => write!(regex, "\\u{code:04x}"),
        _ => write!(regex, "{character}"),
    };
}
