//! Matching a marker at the start of text that may not have ended yet.
//!
//! In a pattern, a space stands for any white space or none, and `｜` also for one or two bars of either width. `$name`
//! and `$key` capture a label, and any other `$word` a detail. A capture stays on one line and runs to the next
//! character of the pattern. At the end of a pattern it is one word, which a `<` must follow.

use crate::json::skip_space;

/// No marker is longer, which bounds what a stream holds back and reads again.
pub(super) const LONGEST: usize = 512;
const BAR: &[u8] = "｜".as_bytes();

/// The text ends before it shows what comes next.
#[derive(Debug, Clone, Copy)]
pub(super) struct Wait;

pub(super) type Look<T> = Result<Option<T>, Wait>;

#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Marker<'t> {
    pub len: usize,
    pub label: &'t str,
    pub detail: &'t str,
    pub has_other_bars: bool,
}

/// The marker that `text` starts with. More text never changes an answer other than [`Wait`].
#[inline]
pub(super) fn at<'t>(pattern: &str, text: &'t str) -> Look<Marker<'t>> {
    let (pattern, bytes) = (pattern.as_bytes(), text.as_bytes());
    // Most tries fail within two bytes.
    if let (&[b'<', wanted, ..], &[first, found, ..]) = (pattern, bytes)
        && (first != b'<' || (wanted != found && is_plain(wanted)))
    {
        return Ok(None);
    }
    let len = same_start(pattern, bytes);
    match pattern.get(len) {
        None => Ok(Some(Marker { len, ..Marker::default() })),
        Some(&wanted) if is_plain(wanted) && len < bytes.len() => Ok(None),
        Some(_) => within_limit(matched(pattern, text, len), text),
    }
}

/// Whether a byte of a pattern stands for itself.
#[inline]
fn is_plain(byte: u8) -> bool {
    !matches!(byte, b' ' | b'$' | 0xEF)
}

/// How many plain bytes of `pattern` start `bytes`. It compares eight at a time.
#[inline]
fn same_start(pattern: &[u8], bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (end, mut len) = (pattern.len().min(bytes.len()), 0);
    let Some(last) = end.checked_sub(8) else {
        while len < end && pattern[len] == bytes[len] && is_plain(pattern[len]) {
            len += 1;
        }
        return len;
    };
    loop {
        let word = |bytes: &[u8]| bytes[len..].first_chunk().map_or(0, |&chunk| u64::from_le_bytes(chunk));
        let (wanted, found) = (word(pattern), word(bytes));
        // The lowest bit that this sets is in the first byte that equals `byte`.
        let find = |byte: u64| (wanted ^ (ONES * byte)).wrapping_sub(ONES) & !(wanted ^ (ONES * byte)) & ONES << 7;
        match (wanted ^ found) | find(b' '.into()) | find(b'$'.into()) | find(0xEF) {
            0 if len == last => return end,
            0 => len = last.min(len + 8),
            stops => return len + stops.trailing_zeros() as usize / 8,
        }
    }
}

/// The first of `patterns` that `text` starts with.
#[inline]
pub(super) fn any<'t>(patterns: &[&str], text: &'t str) -> Look<Marker<'t>> {
    patterns.iter().find_map(|pattern| at(pattern, text).transpose()).transpose()
}

/// The text after white space, of which a marker's length may be passed.
#[inline]
pub(super) fn after_space(text: &str) -> Result<&str, Wait> {
    match skip_space(window(text), 0) {
        end if end == text.len() && end < LONGEST => Err(Wait),
        LONGEST => Ok(text),
        end => Ok(&text[end..]),
    }
}

#[inline]
pub(super) fn window(text: &str) -> &[u8] {
    &text.as_bytes()[..text.len().min(LONGEST)]
}

#[inline]
pub(super) fn within_limit<T>(look: Look<T>, text: &str) -> Look<T> {
    if look.is_err() && text.len() >= LONGEST { Ok(None) } else { look }
}

/// Goes on after `start` plain bytes that match.
fn matched<'t>(pattern: &[u8], text: &'t str, start: usize) -> Look<Marker<'t>> {
    let (bytes, mut marker) = (window(text), Marker::default());
    let (mut next, mut pos) = (start, start);
    while let Some(&wanted) = pattern.get(next) {
        let found = *bytes.get(pos).ok_or(Wait)?;
        match wanted {
            b' ' => (next, pos) = (next + 1, skip_space(bytes, pos)),
            b'$' => {
                let word = &pattern[next + 1..];
                let (word, after) = word.split_at(word.iter().take_while(|byte| byte.is_ascii_lowercase()).count());
                let Some(end) = capture_end(bytes, pos, after)? else { return Ok(None) };
                let captured = text[pos..end].trim_ascii_end();
                match word {
                    b"name" if !captured.starts_with(|c: char| c.is_alphanumeric() || c == '_') => return Ok(None),
                    b"name" | b"key" => marker.label = captured,
                    _ => marker.detail = captured,
                }
                (next, pos) = (pattern.len() - after.len(), end);
            }
            0xEF if pattern[next..].starts_with(BAR) => {
                let first = bar(&bytes[pos..])?;
                if first == 0 {
                    return Ok(None);
                }
                let second = bar(&bytes[pos + first..])?;
                marker.has_other_bars |= (first, second) != (BAR.len(), 0);
                (next, pos) = (next + BAR.len(), pos + first + second);
            }
            _ if wanted == found => (next, pos) = (next + 1, pos + 1),
            _ => return Ok(None),
        }
        let same = same_start(&pattern[next..], &bytes[pos..]);
        (next, pos) = (next + same, pos + same);
    }
    Ok(Some(Marker { len: pos, ..marker }))
}

/// Where a capture from `start` ends, given the rest of the pattern.
#[inline]
fn capture_end(bytes: &[u8], start: usize, after: &[u8]) -> Look<usize> {
    let (stop, other_stop) = match after {
        [] => (b'<', b' '),
        [b' ', stop, ..] => (*stop, b'<'),
        [stop, ..] => (*stop, *stop),
    };
    let ends = |&byte: &u8| byte == stop || byte == other_stop || byte == b'\n';
    let end = start + bytes[start..].iter().position(ends).ok_or(Wait)?;
    let is_followed = !after.is_empty() || *bytes.get(skip_space(bytes, end)).ok_or(Wait)? == b'<';
    Ok(is_followed.then_some(end))
}

/// The length of the bar that `bytes` start with; zero if there is none.
#[inline]
fn bar(bytes: &[u8]) -> Result<usize, Wait> {
    match bytes {
        [0xEF, 0xBD, 0x9C, ..] => Ok(BAR.len()),
        [b'|', ..] => Ok(1),
        [] | [0xEF] | [0xEF, 0xBD] => Err(Wait),
        _ => Ok(0),
    }
}
