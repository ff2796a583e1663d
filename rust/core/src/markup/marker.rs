//! Matching a marker at the start of text that may not have ended yet.
//!
//! | In a pattern | Matches |
//! |---|---|
//! | A space, a line break or `$_` | Any white space, or none. `$_>` also matches `/>`. |
//! | `｜` | One or two bars of either width |
//! | `$name`, `$key` | A label: the text up to the pattern's next character, on one line |
//! | `$id`, `$index`, `$type` | A detail, in the same way |
//! | `$word` | A label made of the characters of a name. It may be empty. |
//! | `$suffix` | A colon and a word, or nothing |
//!
//! At the end of a pattern, `$name` is one word, which a `<` must follow.

use crate::json::skip_space;

/// No marker is longer, which bounds what a stream holds back and reads again.
pub(super) const LONGEST: usize = 512;
const BAR: &[u8] = "｜".as_bytes();
const BAR_START: u8 = BAR[0];

/// The text ends before it shows what comes next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Wait;

pub(super) type Look<T> = Result<Option<T>, Wait>;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(super) struct Marker<'t> {
    pub len: usize,
    pub label: &'t str,
    pub detail: &'t str,
    pub has_other_bars: bool,
    /// True if it ends in `/>`.
    pub closes_itself: bool,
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

/// Whether `text` starts with the marker. An empty pattern stands for a marker that the format lacks.
#[inline]
pub(super) fn is_at(pattern: &str, text: &str) -> Result<bool, Wait> {
    Ok(!pattern.is_empty() && at(pattern, text)?.is_some())
}

/// The first of `patterns` that `text` starts with.
#[inline]
pub(super) fn any<'t>(patterns: &[&str], text: &'t str) -> Look<Marker<'t>> {
    for pattern in patterns.iter().filter(|pattern| !pattern.is_empty()) {
        if let Some(marker) = at(pattern, text)? {
            return Ok(Some(marker));
        }
    }
    Ok(None)
}

/// Where the first whole marker in `text` starts and ends. The pattern must start with a plain ASCII character.
pub(super) fn find(pattern: &str, text: &str) -> Option<std::ops::Range<usize>> {
    memchr::memchr_iter(*pattern.as_bytes().first()?, text.as_bytes()).find_map(|start| {
        let marker = at(pattern, &text[start..]).ok()??;
        Some(start..start + marker.len)
    })
}

/// Whether one of `patterns` is the last thing in `text`, apart from white space.
pub(super) fn ends(patterns: &[&str], text: &str) -> bool {
    const LONGEST_CLOSER: usize = 64;
    let text = text.trim_end_matches(super::SPACE);
    let starts = text.len().saturating_sub(LONGEST_CLOSER)..text.len();
    let mut endings = starts.filter_map(|start| text.get(start..));
    endings.any(|ending| matches!(any(patterns, ending), Ok(Some(marker)) if marker.len == ending.len()))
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

/// As much of the text as a marker can take.
#[inline]
pub(super) fn window(text: &str) -> &[u8] {
    &text.as_bytes()[..text.len().min(LONGEST)]
}

/// Stops waiting for a marker that would be too long.
#[inline]
pub(super) fn within_limit<T>(look: Look<T>, text: &str) -> Look<T> {
    if look.is_err() && text.len() >= LONGEST { Ok(None) } else { look }
}

/// Whether the byte after `start` can be the second one of a marker, or has not come. That rules out most of code.
#[inline]
pub(super) fn may_go_on(bytes: &[u8], start: usize) -> bool {
    bytes.get(start + 1).is_none_or(|&byte| may_be_second(byte))
}

/// It has no branches, so that a loop over it is vectorised.
#[inline(always)]
fn may_be_second(byte: u8) -> bool {
    let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
    is_letter | (byte == b'/') | (byte == b'|') | (byte == b'<') | (byte == b']') | (byte == BAR_START)
}

/// How far `bytes` surely hold none of `marks` that may go on as a marker. It looks at whole blocks only.
pub(super) fn unmarked_blocks(bytes: &[u8], marks: [u8; 3]) -> usize {
    const BLOCK: usize = 32;
    let is_mark = |byte: u8| (byte == marks[0]) | (byte == marks[1]) | (byte == marks[2]);
    let mut len = 0;
    while let Some(block) = bytes[len..].first_chunk::<{ BLOCK + 1 }>() {
        let starts = (0..BLOCK).map(|start| is_mark(block[start]) & may_be_second(block[start + 1]));
        if starts.fold(false, |found, is_start| found | is_start) {
            break;
        }
        len += BLOCK;
    }
    len
}

/// Whether a byte can be part of a `$word`.
#[inline]
pub(super) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
}

/// Whether a byte of a pattern stands for itself.
#[inline]
fn is_plain(byte: u8) -> bool {
    byte > b' ' && byte != b'$' && byte != BAR_START
}

/// How many plain bytes of `pattern` start `bytes`. It compares eight at a time.
#[inline]
fn same_start(pattern: &[u8], bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let end = pattern.len().min(bytes.len());
    let mut len = 0;
    let Some(last) = end.checked_sub(8) else {
        while len < end && pattern[len] == bytes[len] && is_plain(pattern[len]) {
            len += 1;
        }
        return len;
    };
    loop {
        let word = |bytes: &[u8]| bytes[len..].first_chunk().map_or(0, |&chunk| u64::from_le_bytes(chunk));
        let wanted = word(pattern);
        // The lowest bit that this sets is in the first byte that is less than `limit`.
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & ONES << 7;
        let equal = |byte: u8| below(wanted ^ (ONES * u64::from(byte)), 1);
        match (wanted ^ word(bytes)) | below(wanted, b' ' + 1) | equal(b'$') | equal(BAR_START) {
            0 if len == last => return end,
            0 => len = last.min(len + 8),
            stops => return len + stops.trailing_zeros() as usize / 8,
        }
    }
}

/// Goes on after `start` plain bytes that match.
fn matched<'t>(pattern: &[u8], text: &'t str, start: usize) -> Look<Marker<'t>> {
    let bytes = window(text);
    let mut marker = Marker::default();
    let mut pattern = &pattern[start..];
    let mut pos = start;
    while !pattern.is_empty() {
        let found = *bytes.get(pos).ok_or(Wait)?;
        pattern = match pattern {
            [b' ' | b'\n', after @ ..] => {
                pos = skip_space(bytes, pos);
                after
            }
            [b'$', b'_', after @ ..] => {
                pos = skip_space(bytes, pos);
                if after == b">" && bytes.get(pos) == Some(&b'/') {
                    marker.closes_itself = true;
                    pos += 1;
                }
                after
            }
            [b'$', rest @ ..] => {
                let (slot, after) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_lowercase()).count());
                let Some(end) = capture_end(slot, bytes, pos, after)? else { return Ok(None) };
                let captured = text[pos..end].trim_ascii_end();
                match slot {
                    b"name" if !captured.starts_with(|c: char| c.is_alphanumeric() || c == '_') => return Ok(None),
                    b"name" | b"key" | b"word" => marker.label = captured,
                    b"suffix" => {}
                    _ => marker.detail = captured,
                }
                pos = end;
                after
            }
            [BAR_START, 0xBD, 0x9C, after @ ..] => {
                let first = bar(&bytes[pos..])?;
                if first == 0 {
                    return Ok(None);
                }
                let second = bar(&bytes[pos + first..])?;
                marker.has_other_bars |= (first, second) != (BAR.len(), 0);
                pos += first + second;
                after
            }
            [wanted, after @ ..] if *wanted == found => {
                pos += 1;
                after
            }
            _ => return Ok(None),
        };
        let same = same_start(pattern, &bytes[pos..]);
        pattern = &pattern[same..];
        pos += same;
    }
    Ok(Some(Marker { len: pos, ..marker }))
}

/// Where the capture of `slot` ends that begins at `start`. `after` is the rest of the pattern.
#[inline]
fn capture_end(slot: &[u8], bytes: &[u8], start: usize, after: &[u8]) -> Look<usize> {
    let word_end = |start: usize| match bytes[start..].iter().position(|&byte| !is_in_word(byte)) {
        Some(len) => Ok(Some(start + len)),
        None => Err(Wait),
    };
    match slot {
        b"word" => return word_end(start),
        b"suffix" if bytes[start] == b':' => return word_end(start + 1),
        b"suffix" => return Ok(Some(start)),
        _ => {}
    }
    let stop = match after {
        [] => b' ',
        [b' ' | b'\n', stop, ..] | [stop, ..] => *stop,
    };
    // A name never runs on into arguments, and no capture into the end of another marker.
    let is_name = slot == b"name";
    let ends = |&byte: &u8| match byte {
        b'\n' => true,
        b'<' if is_name || stop == b'>' => true,
        b'{' | b'(' if is_name => true,
        _ => byte == stop,
    };
    let end = start + bytes[start..].iter().position(ends).ok_or(Wait)?;
    let is_followed = !after.is_empty() || *bytes.get(skip_space(bytes, end)).ok_or(Wait)? == b'<';
    Ok(is_followed.then_some(end))
}

/// The length of the bar that `bytes` start with; zero if there is none.
#[inline]
fn bar(bytes: &[u8]) -> Result<usize, Wait> {
    match bytes {
        [BAR_START, 0xBD, 0x9C, ..] => Ok(BAR.len()),
        [b'|', ..] => Ok(1),
        [] | [BAR_START] | [BAR_START, 0xBD] => Err(Wait),
        _ => Ok(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_start_of_a_marker_waits() {
        let text = "<｜a:x1 name=\"f\" />";
        let pattern = "<｜a$suffix name=\"$name\"$_>";
        for (end, _) in text.char_indices() {
            assert_eq!(at(pattern, &text[..end]), Err(Wait));
        }
        let marker = at(pattern, text).unwrap().unwrap();
        assert_eq!((marker.len, marker.label, marker.closes_itself), (text.len(), "f", true));
    }

    #[test]
    fn white_space_in_a_long_pattern_is_optional() {
        assert!(is_at("</arg_key>\n<arg_value>", "</arg_key><arg_value>").unwrap());
        assert!(is_at("</arg_key>$_<arg_value>", "</arg_key> \n<arg_value>").unwrap());
    }

    #[test]
    fn no_start_of_a_marker_is_among_the_unmarked_blocks() {
        for offset in 0..100 {
            let text = format!("{}<a>{}", " ".repeat(offset), "a < b ".repeat(9));
            assert_eq!(unmarked_blocks(text.as_bytes(), *b"<<<"), offset / 32 * 32);
        }
        assert_eq!(unmarked_blocks("a < b ".repeat(11).as_bytes(), *b"<<<"), 64);
    }

    #[test]
    fn a_name_ends_at_its_arguments() {
        assert_eq!(at("$name[ARGS]", "f{\"a\": [ARGS]"), Ok(None));
    }

    #[test]
    fn the_last_marker_may_have_white_space_after_it() {
        assert!(ends(&["</s>"], "é</s>\n"));
        assert!(!ends(&["</s>"], "</s>é"));
    }
}
