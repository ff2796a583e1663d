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
        let mut pos = 0;
        while !self.is_closed {
            if self.in_string && !self.after_backslash {
                pos = super::scan::find_special(piece, pos);
            }
            let byte = *piece.get(pos)?;
            pos += 1;
            match byte {
                _ if self.after_backslash => self.after_backslash = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.after_backslash = byte == b'\\',
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth > 1 => self.depth -= 1,
                b'}' | b']' => {
                    self.is_closed = true;
                    return Some(pos);
                }
                _ => {}
            }
        }
        None
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed
    }
}
