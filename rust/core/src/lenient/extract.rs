//! The values in prose that might be the answer. One pass, in linear time.

use memchr::memmem;

use super::fence::{self, Language, Opening};
use super::prose;
use crate::json::{Fault, FaultKind, Repair, Repairer};

const THINK: &[u8] = b"<think>";
const THINK_END: &[u8] = b"</think>";

pub(super) struct Candidate<'t> {
    pub start: usize,
    /// Strict JSON and what it took, or why it cannot be read.
    pub read: Result<(String, Vec<Repair>), Fault>,
    /// An object or a list of objects, unlike a citation such as `[3]`.
    pub is_structured: bool,
    /// It may be code and no answer, so it is a rival only to a value that has this key too.
    pub doubtful_key: Option<&'t str>,
}

impl Candidate<'_> {
    fn whole(start: usize, read: Repairer<'_>) -> Self {
        Self {
            start,
            is_structured: is_structured(&read.json),
            read: Ok((read.json, read.repairs)),
            doubtful_key: None,
        }
    }

    fn broken(start: usize, fault: Fault) -> Self {
        Self { start, read: Err(fault), is_structured: true, doubtful_key: None }
    }
}

/// Those in JSON fences if there are any, and else those in the bare text. Text that ends inside a value has none.
pub(super) fn candidates(text: &str) -> Result<Vec<Candidate<'_>>, Fault> {
    let bytes = text.as_bytes();
    let mut scanner =
        Scanner { text, bytes, fenced: Vec::new(), bare: Vec::new(), think_end: memmem::find(bytes, THINK_END) };
    let mut pos = 0;
    while let Some(offset) = bytes[pos..].iter().position(|byte| matches!(byte, b'{' | b'[' | b'`' | b'~' | b'<')) {
        pos = scanner.step(pos + offset)?;
    }
    Ok(if scanner.fenced.is_empty() { scanner.bare } else { scanner.fenced })
}

struct Scanner<'t> {
    text: &'t str,
    bytes: &'t [u8],
    fenced: Vec<Candidate<'t>>,
    bare: Vec<Candidate<'t>>,
    /// The next end of reasoning, as last looked up.
    think_end: Option<usize>,
}

impl Scanner<'_> {
    /// Deals with what starts at `pos`, and returns where to go on.
    fn step(&mut self, pos: usize) -> Result<usize, Fault> {
        let rest = &self.bytes[pos..];
        Ok(match rest[0] {
            b'<' if rest.starts_with(THINK) => self.think_end(pos).ok_or(FaultKind::Truncated)?,
            b'<' if rest.starts_with(THINK_END) => {
                self.fenced.clear();
                self.bare.clear();
                pos + THINK_END.len()
            }
            b'<' => pos + 1,
            b'{' | b'[' => self.bare_value(pos)?,
            mark => match fence::opening(self.bytes, pos) {
                Some(opening) => self.fence(pos, &opening)?,
                None => pos + fence::run_of(self.bytes, pos, mark),
            },
        })
    }

    fn think_end(&mut self, from: usize) -> Option<usize> {
        if self.think_end.is_some_and(|known| known < from) {
            self.think_end = memmem::find(&self.bytes[from..], THINK_END).map(|offset| from + offset);
        }
        self.think_end
    }

    /// What is left open in reasoning does not reach past its end.
    fn horizon(&mut self, from: usize) -> usize {
        self.think_end(from).unwrap_or(self.bytes.len())
    }

    /// Where reasoning ended inside text that then turned out not to be a value.
    fn last_think_end(&mut self, start: usize, end: usize) -> Option<usize> {
        self.think_end(start).filter(|&next| next < end)?;
        memmem::rfind(&self.bytes[start..(end + THINK_END.len()).min(self.bytes.len())], THINK_END)
            .map(|offset| start + offset)
    }

    fn bare_value(&mut self, start: usize) -> Result<usize, Fault> {
        let text = self.text;
        let mut repairer = Repairer::new(text, start);
        let result = repairer.value(0);
        let stopped = repairer.pos.max(start + 1);
        let Err(fault) = result else {
            self.bare.push(if prose::is_member(&text[..start], &text[stopped..]) {
                Candidate::broken(start, Fault::new(FaultKind::TrailingText, stopped))
            } else {
                Candidate::whole(start, repairer)
            });
            return Ok(stopped);
        };
        if is_final(fault) {
            return Err(fault);
        }
        if let Some(think_end) = self.last_think_end(start, stopped) {
            return Ok(think_end);
        }
        let is_structured = is_structured(&repairer.json);
        let is_interval = !is_structured && self.bytes.get(stopped) == Some(&b')');
        let has_begun = repairer.values > 0 || repairer.has_key || fault.kind == FaultKind::MixedEscapes;
        let looks_like_json = || match repairer.json.as_bytes() {
            [b'{', ..] => prose::first_key(&text[start + 1..]).is_some(),
            [b'[', b'{', ..] => {
                text[start..].split_once('{').and_then(|(_, members)| prose::first_key(members)).is_some()
            }
            _ => text.get(stopped..).is_some_and(prose::has_items),
        };
        if is_interval || !(has_begun || looks_like_json()) {
            return Ok(stopped);
        }
        // Broken JSON. Its pieces are no answers, and it stays a rival to others, unless it is only a template.
        let Some(end) = self.extent(start, stopped) else {
            self.bare.push(Candidate::broken(start, fault));
            return Ok(self.horizon(start).max(stopped));
        };
        if !self.is_template(&repairer, fault) {
            let doubtful_key = text.get(start..end).and_then(prose::doubtful_key);
            self.bare.push(Candidate { is_structured, doubtful_key, ..Candidate::broken(start, fault) });
        }
        Ok(end)
    }

    fn is_template(&self, repairer: &Repairer<'_>, fault: Fault) -> bool {
        fault.kind == FaultKind::ExpectedValue
            && prose::is_placeholder(&self.text[repairer.pos..], repairer.values == 0)
    }

    /// The end of the brackets that open at `start`, at or after `at_least`.
    fn extent(&mut self, start: usize, at_least: usize) -> Option<usize> {
        let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
        let horizon = self.horizon(start);
        let closes = |(offset, &byte): (usize, &u8)| {
            match byte {
                _ if std::mem::take(&mut escaped) => {}
                b'\\' => escaped = in_string,
                b'"' => in_string = !in_string,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && start + offset + 1 >= at_least
        };
        self.bytes[start..horizon].iter().enumerate().position(closes).map(|offset| start + offset + 1)
    }

    /// The end of the fence that closes `opening`, from `from` on.
    fn closing(&mut self, opening: &Opening, from: usize) -> usize {
        let horizon = self.horizon(from);
        let mut pos = from;
        while let Some(offset) = memchr::memchr(opening.mark, &self.bytes[pos..horizon]) {
            let (start, len) = (pos + offset, fence::run_of(self.bytes, pos + offset, opening.mark));
            pos = start + len;
            let starts_line = self.bytes[..start].iter().rev().find(|&&byte| byte != b' ') == Some(&b'\n');
            let ends_line = matches!(self.bytes.get(pos), None | Some(b'\n' | b'\r' | b' '));
            if len >= opening.len && (starts_line || ends_line) {
                return pos;
            }
        }
        horizon
    }

    fn fence(&mut self, start: usize, opening: &Opening) -> Result<usize, Fault> {
        if opening.language == Language::Other {
            return Ok(self.closing(opening, opening.body));
        }
        let mut repairer = Repairer::new(self.text, opening.body);
        let first = repairer.token().ok().flatten();
        let is_meant = opening.language == Language::Json || matches!(first, Some(b'{' | b'['));
        let result = repairer.value(0).and_then(|()| match repairer.token()? {
            None if !repairer.json.ends_with(|c: char| c.is_ascii_digit()) => Ok(()),
            Some(byte) if byte == opening.mark => Ok(()),
            _ => Err(Fault::unexpected(FaultKind::TrailingText, self.bytes, repairer.pos)),
        });
        let stopped = repairer.pos;
        match result {
            Ok(()) => {
                self.fenced.push(Candidate::whole(start, repairer));
                Ok(stopped + fence::run_of(self.bytes, stopped, opening.mark))
            }
            Err(fault) if is_meant && is_final(fault) => Err(fault),
            Err(fault) if is_final(fault) => Ok(self.bytes.len()),
            Err(fault) => {
                if let Some(think_end) = self.last_think_end(start, stopped) {
                    return Ok(think_end);
                }
                let end = self.closing(opening, stopped);
                let is_open = self.bytes[end - 1] != opening.mark;
                if is_open && fault.kind == FaultKind::TrailingText {
                    // Never closed, and prose follows the value: read it as prose.
                    return Ok(opening.body);
                }
                if is_meant && (is_open || !self.is_template(&repairer, fault)) {
                    self.fenced.push(Candidate::broken(start, fault));
                }
                Ok(end)
            }
        }
    }
}

fn is_structured(json: &str) -> bool {
    json.starts_with('{') || json.starts_with("[{")
}

/// Truncation and limits end the search: the answer may be what was cut off.
fn is_final(fault: Fault) -> bool {
    matches!(fault.kind, FaultKind::Truncated | FaultKind::TooDeep | FaultKind::TooManyDigits)
}
