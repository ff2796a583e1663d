//! Escapes and numbers as Python writes them, where JSON does not.

use super::{FaultKind, escape, skip};

/// What the escape that `bytes` start with stands for, and its length. An escaped line break stands for nothing.
/// `None` if the backslash starts no escape.
pub(crate) fn escape(bytes: &[u8]) -> Result<Option<(Option<char>, usize)>, FaultKind> {
    let (character, len) = match *bytes.get(1).ok_or(FaultKind::Truncated)? {
        b'\n' => return Ok(Some((None, 2))),
        b'\'' => ('\'', 2),
        b'a' => ('\x07', 2),
        b'v' => ('\x0b', 2),
        b'x' => (code(&bytes[2..], 2, 16)?, 4),
        b'U' => (code(&bytes[2..], 8, 16)?, 10),
        b'0'..=b'7' => {
            let digits = bytes[1..].iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
            if digits < 3 && 1 + digits == bytes.len() {
                return Err(FaultKind::Truncated);
            }
            (code(&bytes[1..], digits, 8)?, 1 + digits)
        }
        // Characters by name would need Unicode's table of them.
        b'N' => return Err(FaultKind::BadEscape),
        b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't' | b'u' => {
            escape::escape(bytes, 0).map_err(|fault| fault.kind)?
        }
        _ => return Ok(None),
    };
    Ok(Some((Some(character), len)))
}

fn code(bytes: &[u8], digits: usize, radix: u32) -> Result<char, FaultKind> {
    let code = (0..digits).try_fold(0, |code, position| {
        let byte = *bytes.get(position).ok_or(FaultKind::Truncated)?;
        char::from(byte).to_digit(radix).map(|digit| code * radix + digit).ok_or(FaultKind::BadEscape)
    })?;
    char::from_u32(code).ok_or(FaultKind::LoneSurrogate)
}

/// The JSON for a decimal number such as `.5`, `2.`, `+1` or `10_000`.
pub(crate) fn number(word: &str) -> Option<String> {
    let bytes = word.as_bytes();
    let is_digit = |position: usize| bytes.get(position).is_some_and(u8::is_ascii_digit);
    let mut json = String::with_capacity(word.len() + 1);
    for (position, character) in word.char_indices() {
        match (character, is_digit(position.wrapping_sub(1)), is_digit(position + 1)) {
            ('+', ..) if position == 0 && bytes.get(1) != Some(&b'-') => {}
            ('_', true, true) => {}
            ('.', false, true) => json.push_str("0."),
            ('.', true, false) => json.push_str(".0"),
            _ => json.push(character),
        }
    }
    let is_number = json.starts_with(|c: char| c == '-' || c.is_ascii_digit());
    (is_number && skip::value(&json, 0) == Ok(json.len())).then_some(json)
}
