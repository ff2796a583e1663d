//! Finding the end of an object or array in text that arrives in pieces, without reading it.

/// Follows brackets and strings. It checks no grammar.
#[derive(Debug, Default, Clone)]
pub(crate) struct Nesting {
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    is_closed: bool,
}

impl Nesting {
    /// Takes more text. Gives the position in `piece` after the bracket that closes the value, if it is there.
    pub(crate) fn advance(&mut self, piece: &[u8]) -> Option<usize> {
        let was_closed = self.is_closed;
        let end = self.advance_until(piece, None);
        (self.is_closed && !was_closed).then_some(end)
    }

    /// Takes text up to the end of the value, or to a `stop` byte outside strings. Gives how much it took.
    #[inline]
    pub(crate) fn advance_until(&mut self, piece: &[u8], stop: Option<u8>) -> usize {
        // Local copies stay in registers.
        let Self { mut depth, mut in_string, after_backslash, mut is_closed } = *self;
        let mut pos = usize::from(after_backslash);
        while !is_closed && pos < piece.len() {
            if in_string {
                pos = super::scan::find_quote(piece, pos);
                if pos >= piece.len() {
                    break;
                }
                in_string = false;
            } else {
                match piece[pos] {
                    b'"' => in_string = true,
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' if depth > 1 => depth -= 1,
                    b'}' | b']' => is_closed = true,
                    byte if stop == Some(byte) => break,
                    _ => {}
                }
            }
            pos += 1;
        }
        *self = Self { depth, in_string, after_backslash: pos > piece.len(), is_closed };
        pos.min(piece.len())
    }

    pub(crate) fn is_in_string(&self) -> bool {
        self.in_string
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_is_found_wherever_the_text_is_cut() {
        let value = br#"{"a": ["}", "\"]", "\\"], "b": {}}"#;
        let text = [&value[..], b" }"].concat();
        for cut in 0..value.len() {
            let mut nesting = Nesting::default();
            assert_eq!(nesting.advance(&text[..cut]), None);
            assert_eq!(nesting.advance(&text[cut..]), Some(value.len() - cut));
            assert_eq!(nesting.advance(b"}"), None);
        }
    }

    #[test]
    fn a_stop_byte_counts_outside_strings_only() {
        let mut nesting = Nesting::default();
        assert_eq!(nesting.advance_until(br#"{"<": 1<"#, Some(b'<')), 7);
        assert!(!nesting.is_closed());
    }
}
