//! One escape in a string.

use super::{Fault, FaultKind};

/// What the escape `\x` stands for, by `x`; zero where that is not one byte.
pub(crate) const ESCAPES: [u8; 256] = {
    let mut table = [0; 256];
    let (written, meant) = (b"\"\\/bfnrt", b"\"\\/\x08\x0c\n\r\t");
    let mut index = 0;
    while index < written.len() {
        table[written[index] as usize] = meant[index];
        index += 1;
    }
    table
};

/// The character that the escape at `pos` stands for, and where the escape ends.
#[inline(always)]
pub(crate) fn escape(bytes: &[u8], pos: usize) -> Result<(char, usize), Fault> {
    match bytes.get(pos + 1) {
        Some(b'u') => {}
        Some(&byte) if ESCAPES[usize::from(byte)] != 0 => {
            return Ok((char::from(ESCAPES[usize::from(byte)]), pos + 2));
        }
        _ => return Err(Fault::unexpected(FaultKind::BadEscape, bytes, pos + 1)),
    }
    let unit = code_unit(bytes, pos + 2)?;
    if let Some(character) = char::from_u32(unit) {
        return Ok((character, pos + 6));
    }
    let lone = || Fault::new(FaultKind::LoneSurrogate, pos);
    if unit >= 0xDC00 {
        return Err(lone());
    }
    match bytes[pos + 6..] {
        [b'\\', b'u', ..] => {}
        [] | [b'\\'] => return Err(Fault::new(FaultKind::Truncated, bytes.len())),
        _ => return Err(lone()),
    }
    let low @ 0xDC00..=0xDFFF = code_unit(bytes, pos + 8)? else { return Err(lone()) };
    char::from_u32(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00)).map(|c| (c, pos + 12)).ok_or_else(lone)
}

#[inline]
fn code_unit(bytes: &[u8], pos: usize) -> Result<u32, Fault> {
    /// A byte that is no digit sets the high bits, which survive the shifts.
    const HEX: [u32; 256] = {
        let mut table = [u32::MAX; 256];
        let mut byte = 0;
        while byte < 128 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                table[byte] = digit;
            }
            byte += 1;
        }
        table
    };
    let unit = bytes[pos..]
        .first_chunk::<4>()
        .map_or(u32::MAX, |digits| digits.iter().fold(0, |unit, &digit| unit << 4 | HEX[usize::from(digit)]));
    if unit <= 0xFFFF {
        return Ok(unit);
    }
    let good = bytes[pos..].iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    Err(Fault::unexpected(FaultKind::BadEscape, bytes, pos + good))
}

/// The UTF-8 of `character`, padded, and its length. Unlike `encode_utf8`, it is put together in a register.
#[inline]
pub(super) fn utf8(character: char) -> ([u8; 4], usize) {
    let code = u32::from(character);
    let tail = |shift: u32| 0x80 | (code >> shift & 0x3F);
    let (word, len) = match code {
        0..0x80 => (code, 1),
        0x80..0x800 => (0xC0 | code >> 6 | tail(0) << 8, 2),
        0x800..0x1_0000 => (0xE0 | code >> 12 | tail(6) << 8 | tail(0) << 16, 3),
        _ => (0xF0 | code >> 18 | tail(12) << 8 | tail(6) << 16 | tail(0) << 24, 4),
    };
    (word.to_le_bytes(), len)
}

/// Adds `text` to `out` as it stands inside a JSON string.
#[inline]
pub(crate) fn push_escaped(out: &mut String, text: &str) {
    let mut pos = 0;
    loop {
        let special = super::scan::find_special(text.as_bytes(), pos);
        if special > pos {
            out.push_str(&text[pos..special]);
        }
        match text.as_bytes().get(special) {
            None => return,
            Some(b'"') => out.push_str("\\\""),
            Some(b'\\') => out.push_str("\\\\"),
            Some(b'\n') => out.push_str("\\n"),
            Some(&control) => {
                out.push_str("\\u00");
                out.extend(
                    [control >> 4, control & 15].map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])),
                );
            }
        }
        pos = special + 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<(char, usize), FaultKind> {
        escape(text.as_bytes(), 0).map_err(|fault| fault.kind)
    }

    #[test]
    fn each_form_gives_its_character_and_its_end() {
        assert_eq!(read(r"\nx"), Ok(('\n', 2)));
        assert_eq!(read(r"\u00E9x"), Ok(('é', 6)));
        assert_eq!(read(r"\ud83d\ude00x"), Ok(('😀', 12)));
    }

    #[test]
    fn an_escape_that_is_cut_anywhere_is_truncated() {
        let pair = r"\ud83d\ude00";
        for end in 1..pair.len() {
            assert_eq!(read(&pair[..end]), Err(FaultKind::Truncated), "{end}");
        }
    }

    #[test]
    fn half_a_pair_and_unknown_escapes_are_refused() {
        for lone in [r"\ude00", r"\ud83dx", r"\ud83d\n", r"\ud83d\u0041"] {
            assert_eq!(read(lone), Err(FaultKind::LoneSurrogate), "{lone}");
        }
        for unknown in [r"\x41", r"\u12g4", r"\'"] {
            assert_eq!(read(unknown), Err(FaultKind::BadEscape), "{unknown}");
        }
    }

    #[test]
    fn utf8_agrees_with_the_standard_library() {
        for character in '\0'..=char::MAX {
            let (bytes, len) = utf8(character);
            assert_eq!(&bytes[..len], character.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }

    #[test]
    fn escaped_text_reads_back() {
        let text: String = ('\0'..='\u{ff}').collect();
        let mut json = String::from('"');
        push_escaped(&mut json, &text);
        json.push('"');
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
