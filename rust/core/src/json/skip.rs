//! Passing over a value. Only the grammar is checked: the limits on depth and numbers are for whoever reads it.

use smallvec::SmallVec;

use super::escape::escape;
use super::{Fault, FaultKind, number, scan, skip_space};

/// Where the value that starts at `pos` ends.
#[inline]
pub(crate) fn value(text: &str, pos: usize) -> Result<usize, Fault> {
    match text.as_bytes().get(pos) {
        Some(b'"') => string(text.as_bytes(), pos),
        Some(b'{' | b'[') => container(text, pos),
        _ => scalar(text, pos),
    }
}

fn container(text: &str, mut pos: usize) -> Result<usize, Fault> {
    let bytes = text.as_bytes();
    let mut closers = SmallVec::<[u8; 16]>::new();
    loop {
        match bytes.get(pos) {
            Some(b'"') => pos = string(bytes, pos)?,
            Some(&opener @ (b'{' | b'[')) => {
                let closer = if opener == b'{' { b'}' } else { b']' };
                pos = skip_space(bytes, pos + 1);
                if bytes.get(pos) != Some(&closer) {
                    closers.push(closer);
                    pos = if closer == b'}' { key(bytes, pos)? } else { pos };
                    continue;
                }
                pos += 1;
            }
            _ => pos = scalar(text, pos)?,
        }
        loop {
            let Some(&closer) = closers.last() else { return Ok(pos) };
            pos = skip_space(bytes, pos);
            match bytes.get(pos) {
                Some(b',') => {
                    pos = skip_space(bytes, pos + 1);
                    pos = if closer == b'}' { key(bytes, pos)? } else { pos };
                    break;
                }
                Some(&byte) if byte == closer => {
                    closers.pop();
                    pos += 1;
                }
                _ if closer == b'}' => return Err(Fault::unexpected(FaultKind::ExpectedMemberEnd, bytes, pos)),
                _ => return Err(Fault::unexpected(FaultKind::ExpectedItemEnd, bytes, pos)),
            }
        }
    }
}

/// Passes over a key and its colon, to the start of the value.
#[inline]
fn key(bytes: &[u8], pos: usize) -> Result<usize, Fault> {
    if bytes.get(pos) != Some(&b'"') {
        return Err(Fault::unexpected(FaultKind::ExpectedKey, bytes, pos));
    }
    match skip_space(bytes, string(bytes, pos)?) {
        colon if bytes.get(colon) == Some(&b':') => Ok(skip_space(bytes, colon + 1)),
        other => Err(Fault::unexpected(FaultKind::ExpectedColon, bytes, other)),
    }
}

#[inline(always)]
fn string(bytes: &[u8], quote: usize) -> Result<usize, Fault> {
    let special = scan::find_special(bytes, quote + 1);
    if bytes.get(special) == Some(&b'"') { Ok(special + 1) } else { escaped_string(bytes, special) }
}

#[inline(never)]
fn escaped_string(bytes: &[u8], mut pos: usize) -> Result<usize, Fault> {
    loop {
        pos = scan::find_special(bytes, pos);
        pos = match bytes.get(pos) {
            Some(b'"') => return Ok(pos + 1),
            Some(b'\\') => match escape(bytes, pos) {
                Ok((_, end)) => end,
                Err(fault) if fault.kind == FaultKind::LoneSurrogate => pos + r"\ud800".len(),
                Err(fault) => return Err(fault),
            },
            _ => return Err(Fault::unexpected(FaultKind::ControlCharacter, bytes, pos)),
        };
    }
}

#[inline]
fn scalar(text: &str, pos: usize) -> Result<usize, Fault> {
    let rest = text.as_bytes().get(pos..).unwrap_or_default();
    let word: &[u8] = match rest.first() {
        Some(b'0'..=b'9' | b'-') => {
            return match number::read(text, pos) {
                Err(fault) if matches!(fault.kind, FaultKind::FloatOverflow | FaultKind::TooManyDigits) => {
                    Ok(number::end_of(text.as_bytes(), pos))
                }
                read => read.map(|(_, end)| end),
            };
        }
        Some(b't') => b"true",
        Some(b'f') => b"false",
        _ => b"null",
    };
    if rest.starts_with(word) {
        return Ok(pos + word.len());
    }
    Err(Fault::new(if word.starts_with(rest) { FaultKind::Truncated } else { FaultKind::ExpectedValue }, pos))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_number_that_is_too_large_ends_where_its_grammar_does() {
        for literal in ["1e999", "-1.5E+999", &"9".repeat(5000)] {
            assert_eq!(super::value(&format!("{literal}-1"), 0), Ok(literal.len()));
        }
        assert_eq!(super::value("1e999.", 0), Ok(5));
    }
}
