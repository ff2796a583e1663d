//! Recognising markup in a whole text without reading it.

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
pub(crate) fn reasoning_markers() -> impl Iterator<Item = (Reasoning, bool)> {
    let own = FORMATS.iter().filter_map(|format| Some((format.reasoning?, !format.has_channels)));
    REASONING_TAGS.into_iter().map(|tags| (tags, true)).chain(own)
}

/// The call of any format that `text` starts with.
pub(crate) fn call_at(text: &str) -> Option<CallSign> {
    FORMATS.iter().find_map(|format| call_of(format, text))
}

pub(super) fn holds_call(format: &'static Format, text: &str) -> bool {
    memchr::memchr2_iter(b'<', b'[', text.as_bytes()).any(|start| call_of(format, &text[start..]).is_some())
}

fn call_of(format: &'static Format, text: &str) -> Option<CallSign> {
    if format.has_channels {
        return channels::starts_call(text).then_some(CallSign { format: format.name, json: None });
    }
    format.versions.iter().find_map(|syntax| Some(CallSign { format: format.name, json: start(syntax, text)? }))
}

fn start(syntax: &Syntax, text: &str) -> Option<Option<usize>> {
    let open = found(syntax.open, text).filter(|open| open.len > 0);
    if open.is_none() && !syntax.head.starts_with('<') {
        return None;
    }
    let inside = text[open.map_or(0, |open| open.len)..].trim_ascii_start();
    let head = found(syntax.head, inside)?;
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
