//! The brackets that belong to no readable value.
//!
//! One rule tells a piece from a value: a value stands outside all brackets. A closing bracket that nothing has opened
//! has lost its partner, which may have stood anywhere before it. However one character damages a container, its last
//! bracket then still encloses every piece.

use super::prose;
use crate::json::{Fault, FaultKind};

#[derive(Default)]
pub(super) struct Brackets {
    open: Vec<Open>,
    /// One bit for each kind of quote: whether there was an odd number of them up to `counted`.
    quotes: u8,
    counted: usize,
}

struct Open {
    start: usize,
    quotes: u8,
    fault: Fault,
}

impl Brackets {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Notes `count` brackets from `start` on, where `fault` says why they start no value.
    pub fn open(&mut self, text: &str, start: usize, count: usize, fault: Fault) {
        let quotes = self.quotes_before(text, start);
        self.open.extend((0..count).map(|_| Open { start, quotes, fault }));
    }

    /// Leaves out text that has been understood.
    pub fn skip(&mut self, text: &str, start: usize, end: usize) {
        self.quotes_before(text, start);
        self.counted = end;
    }

    /// Forgets the latest bracket if it stands at `start`.
    pub fn take_back(&mut self, start: usize) -> bool {
        self.open.pop_if(|open| open.start == start).is_some()
    }

    /// Takes the closing bracket at `pos`. Gives the start of the text that it encloses, and what is wrong with that.
    pub fn close(&mut self, text: &str, pos: usize) -> Option<(usize, Fault)> {
        // With an odd number of quotes between them, one of two brackets is in a string.
        let quotes = self.quotes_before(text, pos);
        let partner = self.open.pop_if(|open| open.quotes == quotes);
        let lost = self.open.first().map_or_else(|| Fault::new(FaultKind::StrayBracket, pos), |open| open.fault);
        (!prose::is_text(&text[..pos], &text[pos..]))
            .then(|| partner.map_or((0, lost), |open| (open.start, open.fault)))
    }

    fn quotes_before(&mut self, text: &str, end: usize) -> u8 {
        let (bytes, start) = (text.as_bytes(), std::mem::replace(&mut self.counted, end));
        let is_in_word = |pos: usize| bytes.get(pos).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte > 127);
        let mut pos = if self.open.is_empty() { end } else { start };
        while pos < end {
            match bytes[pos] {
                b'\\' => pos += 1,
                b'"' => self.quotes ^= 1,
                b'\'' if !(is_in_word(pos.wrapping_sub(1)) && is_in_word(pos + 1)) => self.quotes ^= 2,
                _ => {}
            }
            pos += 1;
        }
        self.quotes
    }
}
