//! String bodies with escapes.

use super::{Fault, FaultKind, Str, scan};

/// Where decoding stopped, and why.
pub(crate) enum Stopped {
    /// At the closing quote.
    Closed(usize),
    /// The text ran out; decoding can go on from here when more has come.
    Open(usize),
}

/// The decoded text of the last string that had escapes.
#[derive(Default)]
pub(crate) struct Unescaped {
    /// Always UTF-8 between calls.
    bytes: Vec<u8>,
    ascii: bool,
}

impl Unescaped {
    /// Decodes from `start`, a character boundary inside a string, replacing the last content.
    pub(crate) fn decode(&mut self, text: Str<'_>, start: usize) -> Result<Stopped, Fault> {
        assert!(text.as_str().is_char_boundary(start));
        // Taken out, so that a fault in mid-character leaves nothing behind.
        let mut out = std::mem::take(&mut self.bytes);
        out.clear();
        let bytes = text.as_str().as_bytes();
        let mut ascii = true;
        let mut pos = start;
        let stopped = loop {
            out.reserve((bytes.len() - pos).min(16 << 10));
            pos = scan::unescape(bytes, pos, &mut out);
            let special = scan::find_special(bytes, pos);
            out.extend_from_slice(&bytes[pos..special]);
            pos = special;
            match bytes.get(pos) {
                Some(b'"') => break Stopped::Closed(pos),
                Some(b'\\') => {}
                Some(_) => return Err(Fault::new(FaultKind::ControlCharacter, pos)),
                None => break Stopped::Open(pos),
            }
            match escapes(bytes, &mut pos, &mut out, &mut ascii) {
                Err(fault) if fault.kind == FaultKind::Truncated => break Stopped::Open(pos),
                result => result?,
            }
        };
        self.ascii = ascii && (text.is_ascii() || out.is_ascii());
        self.bytes = out;
        Ok(stopped)
    }

    #[allow(unsafe_code)]
    pub(crate) fn as_str(&self) -> Str<'_> {
        // SAFETY: `decode` copies UTF-8 from one character boundary to another, and replaces only ASCII escapes, each
        // with a whole character.
        Str { text: unsafe { std::str::from_utf8_unchecked(&self.bytes) }, ascii: self.ascii }
    }
}

/// Decodes the escapes from `pos` on, with the short plain runs between them: text that was written as `\uXXXX` has
/// too few plain bytes in a row for a vector scan to pay.
fn escapes(bytes: &[u8], pos: &mut usize, out: &mut Vec<u8>, ascii: &mut bool) -> Result<(), Fault> {
    let mut patience = 0;
    loop {
        match bytes.get(*pos) {
            Some(b'\\') => {
                let (character, end) = escape(bytes, *pos)?;
                if character.is_ascii() {
                    out.push(character as u8);
                } else {
                    let mut encoded = [0; 4];
                    let len = out.len() + character.encode_utf8(&mut encoded).len();
                    out.extend_from_slice(&encoded);
                    out.truncate(len);
                    *ascii = false;
                    patience = 12;
                }
                *pos = end;
            }
            Some(&byte) if patience > 0 && !scan::is_special(byte) => {
                out.push(byte);
                *pos += 1;
                patience -= 1;
            }
            _ => return Ok(()),
        }
    }
}

/// The character that the escape at `pos` stands for, and where the escape ends.
#[inline(always)]
pub(crate) fn escape(bytes: &[u8], pos: usize) -> Result<(char, usize), Fault> {
    match bytes.get(pos + 1) {
        Some(b'u') => {}
        Some(&byte) if scan::ESCAPES[usize::from(byte)] != 0 => {
            return Ok((char::from(scan::ESCAPES[usize::from(byte)]), pos + 2));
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

#[inline(always)]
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
