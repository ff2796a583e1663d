//! Recognising markup in a whole text without reading it.

use memchr::memmem;

use super::channels;
use super::formats::{Body, FORMATS, Format, REASONING_TAGS, Reasoning, Syntax};
use super::marker::{self, Marker};

/// The start of a call.
pub(crate) struct CallSign {
    pub format: &'static str,
    /// The offset of the JSON, where that holds whole calls, names included.
    pub json: Option<usize>,
}

/// The markers of every format. With each comes whether its closing marker ends nothing but reasoning.
fn reasoning_markers() -> impl Iterator<Item = (&'static Reasoning, bool)> {
    let own = FORMATS.iter().filter_map(|format| Some((format.reasoning.as_ref()?, !format.has_channels)));
    REASONING_TAGS.iter().map(|tags| (tags, true)).chain(own)
}

/// The length of the reasoning that `text` starts with, or of the marker that ends one which the prompt opened.
/// `Some(None)` if the reasoning never ends.
pub(crate) fn reasoning(text: &str) -> Option<Option<usize>> {
    reasoning_markers().find_map(|(Reasoning { open, close, .. }, is_own)| match text.starts_with(open) {
        true => Some(memmem::find(text.as_bytes(), close.as_bytes()).map(|end| end + close.len())),
        false => (is_own && text.starts_with(close)).then_some(Some(close.len())),
    })
}

/// The next marker from `from` on that ends reasoning.
pub(crate) fn reasoning_end(text: &str, from: usize) -> Option<usize> {
    let mut starts = memchr::memchr2_iter(b'<', b'[', &text.as_bytes()[from..]).map(|offset| from + offset);
    starts.find(|&pos| reasoning_markers().any(|(markers, is_own)| is_own && text[pos..].starts_with(markers.close)))
}

/// The call of any format that `text` starts with. One without markers counts only at the start of a turn.
pub(crate) fn call(text: &str, is_at_start: bool) -> Option<CallSign> {
    FORMATS.iter().find_map(|format| call_of(format, text, is_at_start))
}

pub(super) fn holds_call(format: &'static Format, text: &str) -> bool {
    memchr::memchr2_iter(b'<', b'[', text.as_bytes()).any(|start| call_of(format, &text[start..], true).is_some())
}

fn call_of(format: &'static Format, text: &str, is_at_start: bool) -> Option<CallSign> {
    if format.has_channels {
        return channels::starts_call(text).then_some(CallSign { format: format.name, json: None });
    }
    let mut versions = format.versions.iter().filter(|syntax| syntax.is_marked || is_at_start);
    versions.find_map(|syntax| Some(CallSign { format: format.name, json: start(syntax, text)? }))
}

fn start(syntax: &Syntax, text: &str) -> Option<Option<usize>> {
    let open = found(syntax.open, text).filter(|open| open.len > 0);
    if open.is_none() && !syntax.head.starts_with('<') {
        return None;
    }
    let after = &text[open.map_or(0, |open| open.len)..];
    let inside = marker::after_space(after).ok()?;
    let head = found(syntax.head, inside).filter(|_| !syntax.may_be_mention(after))?;
    match syntax.body {
        // The bracket of a list belongs to its JSON.
        Body::Envelope if syntax.close == "]" => Some(open.map(|open| open.len - 1)),
        Body::Envelope => Some(Some(text.len() - inside.len())),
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
