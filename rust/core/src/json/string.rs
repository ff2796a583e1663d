//! String bodies with escapes.

use super::escape::{escape, utf8};
use super::{Charset, Fault, FaultKind, Str, scan};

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
            let (reached, ascii_escapes) = scan::unescape(bytes, pos, &mut out);
            pos = reached;
            ascii = ascii && ascii_escapes;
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
        Str { text: unsafe { std::str::from_utf8_unchecked(&self.bytes) }, charset: Charset::of(self.ascii) }
    }
}

/// Decodes the escapes from `pos` on. In the last bytes of a text, which the vector path cannot reach, it also takes
/// the short plain runs between them.
fn escapes(bytes: &[u8], pos: &mut usize, out: &mut Vec<u8>, ascii: &mut bool) -> Result<(), Fault> {
    let mut patience = 0;
    loop {
        match bytes.get(*pos) {
            Some(b'\\') => {
                let (character, end) = escape(bytes, *pos)?;
                if character.is_ascii() {
                    out.push(character as u8);
                } else {
                    let (encoded, len) = utf8(character);
                    out.extend_from_slice(&encoded);
                    out.truncate(out.len() - encoded.len() + len);
                    *ascii = false;
                    patience = if bytes.len() - end < 128 { 12 } else { 0 };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escape_is_decoded_at_every_offset_of_a_block() {
        let mut unescaped = Unescaped::default();
        for offset in 0..150 {
            let body = format!(r"{}\t\u00e9\\{}", "a".repeat(offset), "b".repeat(150 - offset));
            let json = format!("\"{body}\"");
            let stopped = unescaped.decode(Str::new(&json), 1);
            assert!(matches!(stopped, Ok(Stopped::Closed(end)) if end == json.len() - 1));
            assert_eq!(unescaped.as_str().as_str(), serde_json::from_str::<String>(&json).unwrap());
            assert!(!unescaped.as_str().is_ascii());
        }
    }

    #[test]
    fn an_open_string_stops_before_an_unfinished_escape() {
        let mut unescaped = Unescaped::default();
        let stopped = unescaped.decode(Str::new(r"a\n\u00"), 0);
        assert!(matches!(stopped, Ok(Stopped::Open(3))));
        assert_eq!(unescaped.as_str().as_str(), "a\n");
    }
}
