//! What is wrong with a value, and where.

use std::borrow::Cow;

use crate::json::{Fault, FaultKind};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Segment {
    Key(String),
    Index(usize),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Issue {
    pub path: Vec<Segment>,
    pub code: Cow<'static, str>,
    pub message: String,
}

pub const JSON_INVALID: &str = "json_invalid";
pub const TRUNCATED: &str = "truncated";
pub const LIMIT_EXCEEDED: &str = "limit_exceeded";

impl Issue {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { path: Vec::new(), code: code.into(), message: message.into() }
    }

    /// The issue for a fault in `text`, with its line and column where they help.
    pub fn in_text(fault: Fault, text: &str) -> Self {
        let mut issue = Self::from(fault.kind);
        if issue.code == JSON_INVALID {
            let before = &text.as_bytes()[..fault.offset().min(text.len())];
            let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
            let line = memchr::memchr_iter(b'\n', before).count() + 1;
            let column = before[line_start..].iter().filter(|&&byte| byte & 0xC0 != 0x80).count() + 1;
            let mut digits = (itoa::Buffer::new(), itoa::Buffer::new());
            let (line, column) = (digits.0.format(line), digits.1.format(column));
            issue.message = [&issue.message, " at line ", line, ", column ", column].concat();
        }
        issue
    }

    /// Whether the input could not be read at all, as opposed to being the wrong value.
    pub fn is_unreadable(&self) -> bool {
        matches!(&*self.code, JSON_INVALID | TRUNCATED | LIMIT_EXCEEDED)
    }
}

impl From<FaultKind> for Issue {
    fn from(kind: FaultKind) -> Self {
        use FaultKind::*;
        let (code, message) = match kind {
            Truncated => (TRUNCATED, "the JSON text ends early; send the whole value"),
            TooDeep => (LIMIT_EXCEEDED, "the value is nested more than 128 levels deep"),
            TooLong => (LIMIT_EXCEEDED, "the text is longer than 64 MiB"),
            TooManyDigits => (LIMIT_EXCEEDED, "an integer has more than 4,300 digits"),
            TooManyValues => (LIMIT_EXCEEDED, "the data holds more than 16 million values"),
            ExpectedValue => (JSON_INVALID, "invalid JSON: expected a value"),
            ExpectedKey => (JSON_INVALID, "invalid JSON: expected a key in double quotes"),
            ExpectedColon => (JSON_INVALID, "invalid JSON: expected ':'"),
            ExpectedMemberEnd => (JSON_INVALID, "invalid JSON: expected ',' or '}'"),
            ExpectedItemEnd => (JSON_INVALID, "invalid JSON: expected ',' or ']'"),
            TrailingText => (JSON_INVALID, "invalid JSON: more text follows the value"),
            BadNumber => (JSON_INVALID, "invalid JSON: malformed number"),
            FloatOverflow => (JSON_INVALID, "invalid JSON: the number is too large for a float"),
            BadEscape => (JSON_INVALID, "invalid JSON: a backslash starts no escape"),
            MixedEscapes => (JSON_INVALID, "invalid JSON: the text mixes escapes with bare backslashes"),
            DoubtfulEscape => (JSON_INVALID, "invalid JSON: a backslash may or may not start an escape"),
            MixedQuotes => (JSON_INVALID, "invalid JSON: a string's quotes do not match"),
            StrayBracket => (JSON_INVALID, "invalid JSON: a bracket closes a value whose start is missing"),
            ControlCharacter => (JSON_INVALID, "invalid JSON: unescaped control character in a string"),
            LoneSurrogate => (JSON_INVALID, "invalid JSON: lone surrogate"),
            NotUtf8 => (JSON_INVALID, "invalid JSON: the text is not UTF-8"),
            KeyNotString => (JSON_INVALID, "invalid JSON: a key is not a string"),
        };
        Self::new(code, message)
    }
}

/// One line: `items[2].sku: expected string, got number`.
impl std::fmt::Display for Issue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const LONGEST_KEY: usize = 64;
        for (position, segment) in self.path.iter().enumerate() {
            match segment {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Key(key) => {
                    let mut shown: String = key.chars().take(LONGEST_KEY).collect();
                    if shown.len() < key.len() {
                        shown.push('…');
                    }
                    if !shown.is_empty() && shown.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-')) {
                        write!(f, "{}{shown}", if position == 0 { "" } else { "." })?;
                    } else {
                        write!(f, "[{}]", serde_json::Value::String(shown))?;
                    }
                }
            }
        }
        write!(f, "{}{}", if self.path.is_empty() { "" } else { ": " }, self.message)
    }
}
