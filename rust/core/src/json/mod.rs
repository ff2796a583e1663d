//! JSON tokens, and a reader that yields them from text without building a tree.

pub(crate) mod escape;
mod input;
mod key;
mod nesting;
pub(crate) mod number;
pub(crate) mod python;
mod reader;
mod repair;
pub(crate) mod scan;
pub(crate) mod skip;
pub(crate) mod string;

pub use input::{Input, Next};
pub use key::{Key, is_same};
pub(crate) use nesting::Nesting;
pub use reader::Reader;
pub use repair::Repair;
pub(crate) use repair::Repairer;

use crate::limits;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
    /// Not a JSON value.
    Other,
}

impl Kind {
    /// The kind of the value that starts with `byte`.
    #[inline]
    pub(crate) fn starting_with(byte: u8) -> Self {
        match byte {
            b'"' => Self::String,
            b'{' => Self::Object,
            b'[' => Self::Array,
            b'0'..=b'9' | b'-' => Self::Number,
            b't' | b'f' => Self::Boolean,
            b'n' => Self::Null,
            _ => Self::Other,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Number => "number",
            Self::String => "string",
            Self::Array => "array",
            Self::Object => "object",
            Self::Other => "a value that JSON cannot hold",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    Int(i64),
    /// Always finite.
    Float(f64),
    /// An integer past 64 bits. [`Input::literal`] has its digits.
    Big,
}

/// Text, and whether it is known to be all ASCII.
#[derive(Debug, Clone, Copy)]
pub struct Str<'a> {
    text: &'a str,
    charset: Charset,
}

/// A whole word, so that a [`Str`] has no padding. See [`Fault`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
enum Charset {
    Unknown,
    Ascii,
}

impl Charset {
    #[inline]
    fn of(is_ascii: bool) -> Self {
        if is_ascii { Self::Ascii } else { Self::Unknown }
    }
}

impl<'a> Str<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Self { text, charset: Charset::of(is_ascii(text.as_bytes())) }
    }

    /// For text that is not ASCII, or too long to scan again.
    pub fn unscanned(text: &'a str) -> Self {
        Self { text, charset: Charset::Unknown }
    }

    /// # Safety
    ///
    /// `text` is ASCII. Hosts copy it into strings that can hold nothing else.
    #[inline]
    #[allow(unsafe_code)]
    pub unsafe fn ascii(text: &'a str) -> Self {
        debug_assert!(text.is_ascii());
        Self { text, charset: Charset::Ascii }
    }

    /// Checks that `bytes` are UTF-8. A character cut off at the end is truncation.
    pub fn from_utf8(bytes: &'a [u8]) -> Result<Self, FaultKind> {
        if bytes.len() > limits::TEXT_BYTES {
            return Err(FaultKind::TooLong);
        }
        if is_ascii(bytes) {
            #[allow(unsafe_code)]
            // SAFETY: ASCII is UTF-8.
            return Ok(unsafe { Self::ascii(std::str::from_utf8_unchecked(bytes)) });
        }
        match simdutf8::compat::from_utf8(bytes) {
            Ok(text) => Ok(Self::unscanned(text).without_byte_order_mark()),
            Err(error) if error.error_len().is_none() => Err(FaultKind::Truncated),
            Err(_) => Err(FaultKind::NotUtf8),
        }
    }

    #[inline]
    pub fn without_byte_order_mark(self) -> Self {
        if self.is_ascii() { self } else { Self::unscanned(self.text.strip_prefix('\u{feff}').unwrap_or(self.text)) }
    }

    #[inline]
    pub fn as_str(self) -> &'a str {
        self.text
    }

    #[inline(always)]
    pub fn is_ascii(self) -> bool {
        self.charset == Charset::Ascii
    }

    #[inline]
    pub fn chars(self) -> usize {
        if self.is_ascii() { self.text.len() } else { self.text.chars().count() }
    }

    /// A piece of this text. `range` must lie on character boundaries.
    #[inline(always)]
    pub fn slice(self, range: std::ops::Range<usize>) -> Self {
        if self.is_ascii() {
            #[allow(unsafe_code)]
            // SAFETY: any piece of ASCII is ASCII.
            return unsafe { Self::ascii(std::str::from_utf8_unchecked(&self.text.as_bytes()[range])) };
        }
        self.wide_slice(range)
    }

    #[inline(never)]
    fn wide_slice(self, range: std::ops::Range<usize>) -> Self {
        Self::new(&self.text[range])
    }
}

/// `str::from_utf8` for the pieces of a stream, which are mostly a few bytes of ASCII.
#[inline]
pub(crate) fn short_utf8(bytes: &[u8]) -> Option<&str> {
    if bytes.is_ascii() {
        #[allow(unsafe_code)]
        // SAFETY: ASCII is UTF-8.
        return Some(unsafe { std::str::from_utf8_unchecked(bytes) });
    }
    str::from_utf8(bytes).ok()
}

/// Like the standard library's, but the last block overlaps the one before and is not read byte by byte.
#[inline]
fn is_ascii(bytes: &[u8]) -> bool {
    let is_plain = |block: &[u8; 64]| block.iter().fold(0, |all, byte| all | byte).is_ascii();
    match bytes.last_chunk() {
        Some(last) => bytes.as_chunks().0.iter().all(is_plain) && is_plain(last),
        None => bytes.is_ascii(),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
pub enum FaultKind {
    Truncated,
    TooDeep,
    TooLong,
    TooManyDigits,
    TooManyValues,
    ExpectedValue,
    ExpectedKey,
    ExpectedColon,
    ExpectedMemberEnd,
    ExpectedItemEnd,
    TrailingText,
    BadNumber,
    FloatOverflow,
    BadEscape,
    MixedEscapes,
    DoubtfulEscape,
    MixedQuotes,
    StrayBracket,
    ControlCharacter,
    LoneSurrogate,
    NotUtf8,
    KeyNotString,
}

/// Why input cannot be read.
///
/// It is two whole words. Were its fields smaller, the compiler would copy a `Result` of it in odd pieces, even when
/// that is `Ok`, and the processor would stall on reading them back as words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    offset: usize,
}

impl Fault {
    #[cold]
    pub(crate) fn new(kind: FaultKind, offset: usize) -> Self {
        Self { kind, offset }
    }

    /// `kind` at `offset`, or truncation where `bytes` end there.
    #[cold]
    pub(crate) fn unexpected(kind: FaultKind, bytes: &[u8], offset: usize) -> Self {
        Self::new(if offset < bytes.len() { kind } else { FaultKind::Truncated }, offset)
    }

    pub(crate) fn offset(self) -> usize {
        self.offset
    }
}

impl From<FaultKind> for Fault {
    fn from(kind: FaultKind) -> Self {
        Self::new(kind, 0)
    }
}

#[inline]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// The first position from `pos` on that holds no JSON white space.
#[inline]
pub(crate) fn skip_space(bytes: &[u8], mut pos: usize) -> usize {
    while bytes.get(pos).is_some_and(|&byte| is_space(byte)) {
        pos += 1;
    }
    pos
}
