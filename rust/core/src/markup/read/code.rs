//! Whether the text so far ends inside Markdown code, where a call is only quoted.

/// Follows code spans and fences in text that arrives in pieces.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Code {
    open: Option<Open>,
    /// The backticks or tildes that the text ends in. More may follow.
    run: Option<Run>,
}

#[derive(Debug, Clone, Copy)]
struct Run {
    mark: u8,
    len: usize,
    starts_line: bool,
}

#[derive(Debug, Clone, Copy)]
struct Open {
    run: Run,
    has_content: bool,
    has_line_break: bool,
    has_space: bool,
    /// False for a fence. Three marks in the middle of a sentence open none.
    is_span: bool,
}

/// The fewest marks that make a fence.
pub(super) const FENCE: usize = 3;

impl Code {
    /// Takes more text. `starts_line` says whether the piece does.
    #[inline]
    pub fn scan(&mut self, piece: &str, starts_line: impl Fn() -> bool) {
        let bytes = piece.as_bytes();
        let mut pos = 0;
        while pos < bytes.len() {
            if self.run.is_none() && self.open.is_none_or(|open| !open.is_span && open.has_line_break) {
                let Some(offset) = memchr::memchr2(b'`', b'~', &bytes[pos..]) else { return };
                pos += offset;
            }
            let byte = bytes[pos];
            match &mut self.run {
                Some(run) if run.mark == byte => run.len += 1,
                _ => {
                    self.end_run(Some(byte));
                    if matches!(byte, b'`' | b'~') {
                        let starts_line = is_line_start(&bytes[..pos]).unwrap_or_else(&starts_line);
                        self.run = Some(Run { mark: byte, len: 1, starts_line });
                    } else {
                        self.pass(byte);
                    }
                }
            }
            pos += 1;
        }
    }

    /// Whether a marker that comes now stands in code.
    #[inline]
    pub fn is_open(mut self) -> bool {
        self.settle()
    }

    /// Whether the very last thing that came opens code.
    pub fn has_just_opened(self) -> bool {
        self.run.is_some() && self.open.is_none() && self.is_open()
    }

    /// Notes that a marker comes now, and gives whether it stands in code.
    #[inline]
    pub fn settle(&mut self) -> bool {
        self.end_run(None);
        self.open.is_some()
    }

    #[inline]
    fn end_run(&mut self, next: Option<u8>) {
        let Some(run) = self.run.take() else { return };
        let Some(open) = &mut self.open else {
            if run.mark == b'`' || (run.len >= FENCE && run.starts_line) {
                self.open = Some(Open {
                    run,
                    has_content: false,
                    has_line_break: false,
                    has_space: false,
                    is_span: run.len < FENCE,
                });
            }
            return;
        };
        open.has_content = true;
        // Inside a block, marks that run into a word or a quote belong to the code.
        let stands_apart = !open.has_line_break || next.is_none_or(|next| next.is_ascii_whitespace());
        let is_long_enough = match open.run.len {
            ..FENCE => run.len == open.run.len,
            _ => run.len >= open.run.len && stands_apart,
        };
        if run.mark == open.run.mark && is_long_enough {
            self.open = None;
        }
    }

    /// Takes a byte that is no mark. A span that is not closed ends with the first line that has some of it.
    fn pass(&mut self, byte: u8) {
        let Some(open) = &mut self.open else { return };
        match byte {
            b'\n' if open.is_span && open.has_content => self.open = None,
            b'\n' => open.has_line_break = true,
            b' ' | b'\t' | b'\r' => open.has_space = true,
            _ => {
                open.has_content = true;
                open.is_span |= open.has_space && !open.has_line_break && !open.run.starts_line;
            }
        }
    }
}

/// Whether only white space has come on the last line of `before`; `None` if that reaches back further.
fn is_line_start(before: &[u8]) -> Option<bool> {
    before.iter().rev().find(|byte| !matches!(byte, b' ' | b'\t' | b'\r')).map(|&byte| byte == b'\n')
}

#[cfg(test)]
mod tests {
    use super::Code;

    fn ends_in_code(text: &str) -> bool {
        let mut whole = Code::default();
        whole.scan(text, || true);
        whole.is_open()
    }

    #[test]
    fn code_that_is_open() {
        for text in ["a `", "a `b ", "``a`b ", "`\n", "```\n", "see ```xml\n", "~~~\n", "````\n```\n", "```\n'```'\n"] {
            assert!(ends_in_code(text), "{text:?}");
        }
    }

    #[test]
    fn code_that_has_ended() {
        for text in [
            "`a`",
            "use ``` here\n",
            "it`s\n",
            "```\na\n```",
            "```\na```\n",
            "```a```.",
            "a ~~~ b",
            "~~a~~",
            "~~~\n`\n~~~\n",
        ] {
            assert!(!ends_in_code(text), "{text:?}");
        }
    }
}
