//! One value in the damaged JSON that models write, rewritten as strict JSON.

use crate::json::escape::escape;
use crate::json::{Fault, FaultKind, number, scan, skip_space};
use crate::limits;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repair {
    TrailingComma,
    Comment,
    SingleQuotes,
    BareKey,
    PythonLiteral,
    ControlCharacter,
    Backslash,
    /// Not a change to the text: the value needed the lax reading.
    Lax,
}

impl Repair {
    pub fn description(self) -> &'static str {
        match self {
            Self::TrailingComma => "removed a trailing comma",
            Self::Comment => "removed a comment",
            Self::SingleQuotes => "replaced single quotes",
            Self::BareKey => "quoted a bare key",
            Self::PythonLiteral => "replaced a Python literal (True, False or None)",
            Self::ControlCharacter => "escaped a control character in a string",
            Self::Backslash => "kept a backslash that starts no escape",
            Self::Lax => "read a value in lax mode (JSON in a string, or null for an optional field)",
        }
    }
}

pub(crate) struct Repairer<'t> {
    text: &'t str,
    pub pos: usize,
    /// Only ever cut and joined at ASCII bytes.
    pub json: String,
    /// Each kind once, in the order first needed.
    pub repairs: Vec<Repair>,
    /// How many values were read whole: a sign of whether this was meant as JSON at all.
    pub values: usize,
    pub has_key: bool,
}

impl<'t> Repairer<'t> {
    pub(crate) fn new(text: &'t str, pos: usize) -> Self {
        Self { text, pos, json: String::new(), repairs: Vec::new(), values: 0, has_key: false }
    }

    /// Reads a value that only space and comments may follow.
    pub(crate) fn whole(&mut self) -> Result<(), Fault> {
        self.json.reserve(self.text.len() - self.pos + 16);
        self.value(0)?;
        if self.token()?.is_some() { Err(Fault::new(FaultKind::TrailingText, self.pos)) } else { Ok(()) }
    }

    fn note(&mut self, repair: Repair) {
        if !self.repairs.contains(&repair) {
            self.repairs.push(repair);
        }
    }

    fn unexpected(&self, kind: FaultKind) -> Fault {
        Fault::unexpected(kind, self.text.as_bytes(), self.pos)
    }

    /// The next byte after space and comments.
    pub(crate) fn token(&mut self) -> Result<Option<u8>, Fault> {
        let bytes = self.text.as_bytes();
        loop {
            self.pos = skip_space(bytes, self.pos);
            let rest = &bytes[self.pos..];
            self.pos += match rest {
                [b'/', b'/', ..] | [b'#', b' ' | b'\t', ..] => {
                    memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())
                }
                [b'/', b'*', body @ ..] => memchr::memmem::find(body, b"*/").ok_or(FaultKind::Truncated)? + 4,
                [b'/' | b'#'] => return Err(FaultKind::Truncated.into()),
                _ => return Ok(rest.first().copied()),
            };
            self.note(Repair::Comment);
        }
    }

    pub(crate) fn value(&mut self, depth: usize) -> Result<(), Fault> {
        match self.token()? {
            Some(b'{' | b'[') if depth == limits::NESTING => return Err(FaultKind::TooDeep.into()),
            Some(b'{') => self.container(b'{', b'}', depth)?,
            Some(b'[') => self.container(b'[', b']', depth)?,
            Some(quote @ (b'"' | b'\'')) => self.string(quote)?,
            Some(b'-' | b'0'..=b'9') => {
                let (_, end) = number::read(self.text, self.pos)?;
                self.json.push_str(&self.text[self.pos..end]);
                self.pos = end;
            }
            _ => self.literal()?,
        }
        self.values += 1;
        Ok(())
    }

    fn container(&mut self, open: u8, close: u8, depth: usize) -> Result<(), Fault> {
        self.json.push(open.into());
        self.pos += 1;
        while self.token()? != Some(close) {
            if open == b'{' {
                self.key()?;
            }
            self.value(depth + 1)?;
            match self.token()? {
                Some(b',') => self.pos += 1,
                Some(byte) if byte == close => break,
                _ => {
                    return Err(self.unexpected(if open == b'{' {
                        FaultKind::ExpectedMemberEnd
                    } else {
                        FaultKind::ExpectedItemEnd
                    }));
                }
            }
            if self.token()? == Some(close) { self.note(Repair::TrailingComma) } else { self.json.push(',') }
        }
        self.json.push(close.into());
        self.pos += 1;
        Ok(())
    }

    fn word(&self) -> &'t str {
        let rest = &self.text[self.pos..];
        &rest[..rest.find(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '$' | '-')).unwrap_or(rest.len())]
    }

    fn key(&mut self) -> Result<(), Fault> {
        match (self.token()?, self.word()) {
            (Some(quote @ (b'"' | b'\'')), _) => self.string(quote)?,
            (_, "") => return Err(self.unexpected(FaultKind::ExpectedKey)),
            (_, word) => {
                self.note(Repair::BareKey);
                self.json.extend(["\"", word, "\""]);
                self.pos += word.len();
            }
        }
        if self.token()? != Some(b':') {
            return Err(self.unexpected(FaultKind::ExpectedColon));
        }
        self.json.push(':');
        self.pos += 1;
        self.has_key = true;
        Ok(())
    }

    fn literal(&mut self) -> Result<(), Fault> {
        const LITERALS: [(&str, &str); 3] = [("true", "True"), ("false", "False"), ("null", "None")];
        let word = self.word();
        let Some(&(json, _)) = LITERALS.iter().find(|&&(json, python)| word == json || word == python) else {
            let is_cut = self.pos + word.len() == self.text.len()
                && LITERALS.iter().any(|(json, python)| json.starts_with(word) || python.starts_with(word));
            return Err(Fault::new(if is_cut { FaultKind::Truncated } else { FaultKind::ExpectedValue }, self.pos));
        };
        if word != json {
            self.note(Repair::PythonLiteral);
        }
        self.json.push_str(json);
        self.pos += word.len();
        Ok(())
    }

    fn string(&mut self, quote: u8) -> Result<(), Fault> {
        let (text, bytes) = (self.text, self.text.as_bytes());
        let start = self.pos;
        if quote == b'\'' {
            self.note(Repair::SingleQuotes);
        }
        let (mut has_real, mut has_false) = (false, false);
        self.json.push('"');
        self.pos += 1;
        loop {
            let end = match quote {
                b'"' => scan::find_special(bytes, self.pos),
                _ => {
                    self.pos
                        + bytes[self.pos..].iter().take_while(|&&byte| byte != quote && !scan::is_special(byte)).count()
                }
            };
            self.json.push_str(&text[self.pos..end]);
            self.pos = end + 1;
            match bytes[end..] {
                [] => {
                    self.pos = end;
                    return Err(FaultKind::Truncated.into());
                }
                [byte, ..] if byte == quote => break,
                [b'"', ..] => self.json.push_str("\\\""),
                [b'\\', b'\'', ..] if quote == b'\'' => {
                    self.json.push('\'');
                    (self.pos, has_real) = (end + 2, true);
                }
                // Escapes in Python, but not in JSON: either reading would be a guess.
                [b'\\', b'x' | b'U', first, second, ..]
                    if quote == b'\'' && first.is_ascii_hexdigit() && second.is_ascii_hexdigit() =>
                {
                    return Err(Fault::new(FaultKind::BadEscape, end));
                }
                [b'\\', ..] => match escape(bytes, end) {
                    Ok((_, after)) => {
                        self.json.push_str(&text[end..after]);
                        (self.pos, has_real) = (after, true);
                    }
                    Err(fault) if fault.kind == FaultKind::BadEscape => {
                        self.note(Repair::Backslash);
                        self.json.push_str("\\\\");
                        has_false = true;
                    }
                    Err(fault) => return Err(fault),
                },
                [control, ..] => {
                    self.note(Repair::ControlCharacter);
                    self.json.push_str("\\u00");
                    self.json.extend(
                        [control >> 4, control & 15].map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])),
                    );
                }
            }
        }
        self.json.push('"');
        if has_real && has_false { Err(Fault::new(FaultKind::MixedEscapes, start)) } else { Ok(()) }
    }
}
