//! One value in the damaged JSON that models write, rewritten as strict JSON.

use crate::json::escape::{escape, push_escaped};
use crate::json::{Fault, FaultKind, number, python, scan, skip_space};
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
    Tuple,
    TripleQuotes,
    CurlyQuotes,
    Number,
    LetterCase,
    PythonEscape,
    EscapedThroughout,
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
            Self::Tuple => "read a tuple as an array",
            Self::TripleQuotes => "replaced triple quotes",
            Self::CurlyQuotes => "replaced curly quotes",
            Self::Number => "respelled a number",
            Self::LetterCase => "put true, false or null in lower case",
            Self::PythonEscape => "read an escape of Python's",
            Self::EscapedThroughout => "removed a level of escapes from the whole text",
            Self::Lax => "read a value in lax mode (JSON in a string, or null for an optional field)",
        }
    }
}

/// The marks around a string.
#[derive(Clone, Copy)]
struct Quotes {
    open: &'static str,
    close: &'static str,
    repair: Option<Repair>,
}

impl Quotes {
    #[inline]
    fn opening(text: &str) -> Option<Self> {
        let (open, close, repair) = match text.as_bytes() {
            [b'"', b'"', b'"', ..] => (r#"""""#, r#"""""#, Some(Repair::TripleQuotes)),
            [b'\'', b'\'', b'\'', ..] => ("'''", "'''", Some(Repair::TripleQuotes)),
            [b'"', ..] => ("\"", "\"", None),
            [b'\'', ..] => ("'", "'", Some(Repair::SingleQuotes)),
            _ if text.starts_with('“') => ("“", "”", Some(Repair::CurlyQuotes)),
            _ if text.starts_with('‘') => ("‘", "’", Some(Repair::CurlyQuotes)),
            _ => return None,
        };
        Some(Self { open, close, repair })
    }

    fn are_pythons(self) -> bool {
        matches!(self.repair, Some(Repair::SingleQuotes | Repair::TripleQuotes))
    }
}

/// What the backslashes of one string were taken for.
#[derive(Default)]
struct Backslashes {
    has_escape: bool,
    has_bare: bool,
    /// One that Python reads as an escape, but that paths, patterns and LaTeX have too: `\alpha`, `\1`.
    has_doubtful: bool,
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
    /// How many braces and square brackets are open.
    pub open: usize,
    /// True if an escape so far may as well be a bare backslash before a word, as in `\theta`.
    has_wordlike_escape: bool,
}

impl<'t> Repairer<'t> {
    pub(crate) fn new(text: &'t str, pos: usize) -> Self {
        Self {
            text,
            pos,
            json: String::new(),
            repairs: Vec::new(),
            values: 0,
            has_key: false,
            open: 0,
            has_wordlike_escape: false,
        }
    }

    /// Reads a value that only space and comments may follow.
    pub(crate) fn whole(&mut self) -> Result<(), Fault> {
        self.json.reserve(self.text.len() - self.pos + 16);
        let start = self.pos;
        self.last_value().or_else(|fault| self.unescaped(start).ok_or(fault))
    }

    fn last_value(&mut self) -> Result<(), Fault> {
        self.value(0)?;
        if self.token()?.is_some() { Err(Fault::new(FaultKind::TrailingText, self.pos)) } else { Ok(()) }
    }

    /// Reads a container that is written as it would be inside a JSON string: `{\"a\": 1}`.
    #[cold]
    fn unescaped(&mut self, start: usize) -> Option<()> {
        let escaped = self.text[start..].trim_ascii();
        if !escaped.starts_with(['{', '[']) || self.text.as_bytes().get(self.pos) != Some(&b'\\') {
            return None;
        }
        let quoted = format!("\"{}\"", escaped.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t"));
        let text: String = serde_json::from_str(&quoted).ok()?;
        let mut inner = Repairer { repairs: vec![Repair::EscapedThroughout], ..Repairer::new(&text, 0) };
        inner.last_value().ok()?;
        (self.json, self.repairs) = (inner.json, inner.repairs);
        Some(())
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
            Some(b'{' | b'[' | b'(') if depth == limits::NESTING => return Err(FaultKind::TooDeep.into()),
            Some(b'{') => self.container(b'}', depth)?,
            Some(b'[') => self.container(b']', depth)?,
            Some(b'(') => self.container(b')', depth)?,
            Some(b'-' | b'+' | b'.' | b'0'..=b'9') => self.number()?,
            _ => match Quotes::opening(&self.text[self.pos..]) {
                Some(quotes) => self.string(quotes)?,
                None => self.literal()?,
            },
        }
        self.values += 1;
        Ok(())
    }

    fn container(&mut self, close: u8, depth: usize) -> Result<(), Fault> {
        let (is_object, is_tuple) = (close == b'}', close == b')');
        if is_tuple {
            self.note(Repair::Tuple);
        }
        self.json.push(if is_object { '{' } else { '[' });
        self.pos += 1;
        self.open += usize::from(!is_tuple);
        // Without a comma, parentheses may only group their value.
        let mut needs_comma = is_tuple;
        while self.token()? != Some(close) {
            if is_object {
                self.key()?;
            }
            self.value(depth + 1)?;
            match self.token()? {
                Some(b',') => self.pos += 1,
                Some(byte) if byte == close && !needs_comma => break,
                _ if is_object => return Err(self.unexpected(FaultKind::ExpectedMemberEnd)),
                _ => return Err(self.unexpected(FaultKind::ExpectedItemEnd)),
            }
            if self.token()? != Some(close) {
                self.json.push(',');
            } else if !needs_comma {
                self.note(Repair::TrailingComma);
            }
            needs_comma = false;
        }
        self.json.push(if is_object { '}' } else { ']' });
        self.pos += 1;
        self.open -= usize::from(!is_tuple);
        Ok(())
    }

    fn number(&mut self) -> Result<(), Fault> {
        let (text, start) = (self.text, self.pos);
        let strict = number::read(text, start).map(|(_, end)| end);
        if !strict.is_ok_and(|end| !matches!(text.as_bytes().get(end), Some(b'_' | b'.'))) {
            let is_part = |byte: &u8| byte.is_ascii_digit() || b"+-._eE".contains(byte);
            let end = start + text[start..].bytes().take(2 * limits::INTEGER_DIGITS).take_while(is_part).count();
            let word = &text[start..end];
            // `2.` may be what is left of `2.5`.
            if end == text.len() && word.ends_with(['.', '_', '+']) && !word.ends_with("..") {
                return Err(FaultKind::Truncated.into());
            }
            if let Some(json) = python::number(word).filter(|json| json != word) {
                self.note(Repair::Number);
                self.json.push_str(&json);
                self.pos = end;
                return Ok(());
            }
            if word.starts_with(['+', '.']) {
                return Err(self.unexpected(FaultKind::ExpectedValue));
            }
        }
        self.pos = strict?;
        self.json.push_str(&text[start..self.pos]);
        Ok(())
    }

    fn word(&self) -> &'t str {
        let rest = &self.text[self.pos..];
        &rest[..rest.find(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '$' | '-')).unwrap_or(rest.len())]
    }

    fn key(&mut self) -> Result<(), Fault> {
        self.token()?;
        match (Quotes::opening(&self.text[self.pos..]), self.word()) {
            (Some(quotes), _) => self.string(quotes)?,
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
        let found = LITERALS.iter().find(|&&(json, python)| word.eq_ignore_ascii_case(json) || word == python);
        let Some(&(json, python)) = found else {
            let begins = |whole: &str| whole.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
            let is_cut = self.pos + word.len() == self.text.len()
                && LITERALS.iter().any(|(json, python)| begins(json) || python.starts_with(word));
            return Err(Fault::new(if is_cut { FaultKind::Truncated } else { FaultKind::ExpectedValue }, self.pos));
        };
        if word != json {
            self.note(if word == python { Repair::PythonLiteral } else { Repair::LetterCase });
        }
        self.json.push_str(json);
        self.pos += word.len();
        Ok(())
    }

    fn string(&mut self, quotes: Quotes) -> Result<(), Fault> {
        let (text, bytes, start) = (self.text, self.text.as_bytes(), self.pos);
        quotes.repair.into_iter().for_each(|repair| self.note(repair));
        let (closer, mut backslashes) = (quotes.close.as_bytes()[0], Backslashes::default());
        self.json.push('"');
        self.pos += quotes.open.len();
        loop {
            let is_plain = |&&byte: &&u8| byte != closer && !scan::is_special(byte);
            let end = match closer {
                b'"' => scan::find_special(bytes, self.pos),
                _ => self.pos + bytes[self.pos..].iter().take_while(is_plain).count(),
            };
            self.json.push_str(&text[self.pos..end]);
            self.pos = end;
            let rest = &text[end..];
            match rest.chars().next().ok_or(FaultKind::Truncated)? {
                _ if rest.starts_with(quotes.close) => break,
                '\\' => self.backslash(quotes, &mut backslashes)?,
                _ if quotes.repair == Some(Repair::CurlyQuotes) && may_end_string(rest, quotes) => {
                    return Err(self.unexpected(FaultKind::MixedQuotes));
                }
                character => {
                    if character < ' ' && quotes.repair != Some(Repair::TripleQuotes) {
                        self.note(Repair::ControlCharacter);
                    }
                    self.pos += character.len_utf8();
                    push_escaped(&mut self.json, &text[end..self.pos]);
                }
            }
        }
        self.json.push('"');
        self.pos += quotes.close.len();
        let Backslashes { has_escape, has_bare, has_doubtful } = backslashes;
        // Who leaves a backslash bare in one string may have done so in another.
        let is_in_doubt = self.has_wordlike_escape && self.repairs.contains(&Repair::Backslash);
        if (has_escape && (has_bare || has_doubtful)) || is_in_doubt {
            return Err(Fault::new(FaultKind::MixedEscapes, start));
        }
        if has_doubtful && !has_bare && quotes.are_pythons() {
            return Err(Fault::new(FaultKind::DoubtfulEscape, start));
        }
        Ok(())
    }

    fn backslash(&mut self, quotes: Quotes, seen: &mut Backslashes) -> Result<(), Fault> {
        let (start, bytes) = (self.pos, self.text.as_bytes());
        match escape(bytes, start) {
            Ok((_, end)) => {
                self.json.push_str(&self.text[start..end]);
                (self.pos, seen.has_escape) = (end, true);
                self.has_wordlike_escape |= is_wordlike(&bytes[..start], &bytes[start + 1..]);
                return Ok(());
            }
            Err(fault) if fault.kind != FaultKind::BadEscape => return Err(fault),
            Err(_) => {}
        }
        match (python::escape(&bytes[start..]), &bytes[start + 1..]) {
            (_, [b'\n', ..]) if quotes.repair == Some(Repair::TripleQuotes) => {
                self.note(Repair::PythonEscape);
                (self.pos, seen.has_escape) = (start + 2, true);
                return Ok(());
            }
            (Err(FaultKind::BadEscape), [b'N', b'{', ..])
            | (Ok(Some(_)), [b'a' | b'v', b'a'..=b'z' | b'A'..=b'Z', ..] | [b'1'..=b'7' | b'\n', ..]) => {
                seen.has_doubtful = true;
            }
            (Err(FaultKind::BadEscape) | Ok(None | Some((None, _))), _) => seen.has_bare = true,
            (Err(kind), _) => return Err(Fault::new(kind, start)),
            // Python writes no printable ASCII so, but a path such as `bin\x64` does.
            (Ok(Some((Some(' '..='~'), _))), [b'x', ..]) if !quotes.are_pythons() => {
                return Err(Fault::new(FaultKind::DoubtfulEscape, start));
            }
            (Ok(Some((Some(character), len))), _) => {
                if !quotes.close.starts_with(character) {
                    self.note(Repair::PythonEscape);
                }
                push_escaped(&mut self.json, character.encode_utf8(&mut [0; 4]));
                (self.pos, seen.has_escape) = (start + len, true);
                return Ok(());
            }
        }
        self.note(Repair::Backslash);
        self.json.push_str("\\\\");
        self.pos += 1;
        Ok(())
    }
}

/// Whether the escape whose letter starts `after` stands where a path or LaTeX has one, and text seldom does.
fn is_wordlike(before: &[u8], after: &[u8]) -> bool {
    match (before, after) {
        ([.., b'"' | b'\'', b'A'..=b'Z' | b'a'..=b'z', b':'], [b'b' | b'f' | b'n' | b'r' | b't', ..]) => true,
        // Indented code.
        ([.., b'\\', b'n' | b't'], [b't', ..]) => false,
        (_, [b'b' | b'f', ..] | [b'r' | b't', b'a'..=b'z', ..]) => true,
        _ => false,
    }
}

/// Whether `rest`, inside curly quotes, starts with another mark that the writer may have meant to close them.
fn may_end_string(rest: &str, quotes: Quotes) -> bool {
    let after = rest.strip_prefix('"').map(str::trim_ascii_start);
    rest.starts_with(quotes.open) || after.is_some_and(|after| after.starts_with([',', ':', ']', '}']))
}
