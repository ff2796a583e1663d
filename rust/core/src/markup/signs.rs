//! Recognising markup in a whole text without reading it.

use super::formats::{FAMILIES, REASONING_TAGS};
use super::marker::{self, Marker};
use super::read::is_call_header;
use super::syntax::{Body, Channels, Family, Format, Reasoning, Syntax};

/// The start of a call.
pub(crate) struct CallSign {
    pub format: &'static str,
    /// The offset of the JSON, where that holds whole calls, names included.
    pub json: Option<usize>,
}

/// The markers of every format.
fn reasoning_markers() -> impl Iterator<Item = &'static Reasoning> {
    REASONING_TAGS.iter().chain(FAMILIES.iter().flat_map(|family| family.reasoning))
}

/// The length of the marker that ends reasoning, and nothing else, if `text` starts with one.
fn closing_marker(text: &str) -> Option<usize> {
    let mut own = reasoning_markers().filter(|reasoning| !reasoning.shares_close);
    own.find_map(|reasoning| found(reasoning.close, text)).map(|close| close.len)
}

/// The length of the reasoning that `text` starts with, or of the marker that ends one which the prompt opened.
/// `Some(None)` if the reasoning never ends.
pub(crate) fn reasoning(text: &str) -> Option<Option<usize>> {
    match reasoning_markers().find(|reasoning| found(reasoning.open, text).is_some()) {
        Some(reasoning) => Some(marker::find(reasoning.close, text).map(|close| close.end)),
        None => closing_marker(text).map(Some),
    }
}

/// The next marker from `from` on that ends reasoning.
pub(crate) fn reasoning_end(text: &str, from: usize) -> Option<usize> {
    let mut starts = memchr::memchr2_iter(b'<', b'[', &text.as_bytes()[from..]).map(|offset| from + offset);
    starts.find(|&start| closing_marker(&text[start..]).is_some())
}

/// The call of any format that `text` starts with. One without markers counts only at the start of a turn.
pub(crate) fn call(text: &str, is_at_start: bool) -> Option<CallSign> {
    FAMILIES.iter().find_map(|family| call_of(family, text, is_at_start))
}

pub(super) fn holds_call(format: &Format, text: &str) -> bool {
    let mut starts = memchr::memchr3_iter(b'<', b'[', b']', text.as_bytes());
    starts.any(|start| call_of(format.family, &text[start..], true).is_some())
}

fn call_of(family: &'static Family, text: &str, is_at_start: bool) -> Option<CallSign> {
    if family.channels == Some(Channels::Named) {
        return is_call_header(text).then_some(CallSign { format: family.name, json: None });
    }
    let mut syntaxes = family.syntaxes.iter().filter(|syntax| syntax.is_marked || is_at_start);
    syntaxes.find_map(|syntax| Some(CallSign { format: family.name, json: start(syntax, text)? }))
}

/// If `text` starts with a call, the offset of its JSON as in [`CallSign`].
fn start(syntax: &Syntax, text: &str) -> Option<Option<usize>> {
    let open_len = found(syntax.open.read, text).map_or(0, |open| open.len);
    if open_len == 0 && syntax.marked_head().is_empty() {
        return None;
    }
    let after = &text[open_len..];
    let inside = marker::after_space(after).ok()?;
    let head = found(syntax.head.read, inside).filter(|_| !syntax.may_be_mention(after))?;
    match syntax.body {
        // The bracket of a list belongs to its JSON.
        Body::Envelope(_) if syntax.is_list => Some(Some(open_len - 1)),
        Body::Envelope(_) => Some(Some(text.len() - inside.len())),
        _ if syntax.is_marked => Some(None),
        _ => (is_dotted_name(head.label) && starts_keyword(&inside[head.len..]).ok()?).then_some(None),
    }
}

fn found<'t>(pattern: &str, text: &'t str) -> Option<Marker<'t>> {
    marker::at(pattern, text).ok().flatten()
}

pub(super) fn is_dotted_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '-'))
}

/// Whether `text` starts with a keyword argument.
pub(super) fn starts_keyword(text: &str) -> Result<bool, marker::Wait> {
    Ok(marker::at(" $key=", text)?.is_some_and(|keyword| is_dotted_name(keyword.label)))
}
