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
        let mut pos = 0;
        while !self.is_closed {
            if self.in_string && !self.after_backslash {
                pos = super::scan::find_special(piece, pos);
            }
            let Some(&byte) = piece.get(pos) else { break };
            match byte {
                _ if self.after_backslash => self.after_backslash = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.after_backslash = byte == b'\\',
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth > 1 => self.depth -= 1,
                b'}' | b']' => self.is_closed = true,
                _ if stop == Some(byte) => break,
                _ => {}
            }
            pos += 1;
        }
        pos
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed
    }
}
