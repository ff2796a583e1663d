//! The values in prose that might be the answer. One pass, in linear time.

use super::brackets::Brackets;
use super::fence::{self, Language, Opening};
use super::prose;
use crate::json::{Fault, FaultKind, Repair, Repairer, skip_space};
use crate::markup::signs;

/// How a text presents a value. Only those of the highest rank count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Bare,
    Fenced,
    /// A whole tool call between a model's markers.
    Call,
}

pub(super) struct Candidate<'t> {
    pub start: usize,
    /// Strict JSON and what it took, or why it cannot be read.
    pub read: Result<(String, Vec<Repair>), Fault>,
    /// An object or a list of objects, unlike a citation such as `[3]`.
    pub is_structured: bool,
    /// It is a rival to other values, but never the answer.
    pub may_be_citation: bool,
    /// It may be code and no answer, so it is a rival only to a value that has this key too.
    pub doubtful_key: Option<&'t str>,
    rank: Rank,
}

impl Candidate<'_> {
    fn whole(start: usize, rank: Rank, read: Repairer<'_>) -> Self {
        let is_structured = is_structured(&read.json);
        let read = Ok((read.json, read.repairs));
        Self { start, is_structured, read, may_be_citation: false, doubtful_key: None, rank }
    }

    fn broken(start: usize, rank: Rank, fault: Fault) -> Self {
        Self { start, read: Err(fault), is_structured: true, may_be_citation: false, doubtful_key: None, rank }
    }
}

pub(super) struct Scan<'t> {
    /// Text that ends inside a value has none.
    pub candidates: Result<Vec<Candidate<'t>>, Fault>,
    /// The format of the tool calls that the text holds.
    pub format: Option<&'static str>,
}

pub(super) fn scan(text: &str) -> Scan<'_> {
    let mut scanner =
        Scanner { text, bytes: text.as_bytes(), answer: Answer::default(), reasoning_end: None, quote_or_line_end: 0 };
    let result = scanner.run();
    let Answer { mut found, blocks, format, has_tagged_call, .. } = scanner.answer;
    found.extend(blocks);
    found.sort_by_key(|candidate| candidate.start);
    let rank = found.iter().map(|candidate| candidate.rank).max();
    found.retain(|candidate| Some(candidate.rank) == rank && !has_tagged_call);
    Scan { candidates: result.map(|()| found), format }
}

/// What has been seen since the end of the reasoning.
#[derive(Default)]
struct Answer<'t> {
    found: Vec<Candidate<'t>>,
    /// Those in fences that start a line. No JSON string holds such a fence, so they are part of nothing.
    blocks: Vec<Candidate<'t>>,
    brackets: Brackets,
    /// True after a fence that never closes, inside which no other opens.
    is_in_fence: bool,
    format: Option<&'static str>,
    /// True if a call has its name outside its JSON, so that any value would be a piece of it or a mere neighbour.
    has_tagged_call: bool,
}

struct Scanner<'t> {
    text: &'t str,
    bytes: &'t [u8],
    answer: Answer<'t>,
    /// The last search for the end of reasoning: where it began, and what it found.
    reasoning_end: Option<(usize, usize)>,
    /// The next of either, as last looked up.
    quote_or_line_end: usize,
}

impl Scanner<'_> {
    fn run(&mut self) -> Result<(), Fault> {
        let mut pos = 0;
        let is_mark = |byte: &u8| matches!(byte, b'{' | b'[' | b'}' | b']' | b'`' | b'~' | b'<');
        while let Some(offset) = self.bytes[pos..].iter().position(is_mark) {
            pos = self.step(pos + offset)?;
        }
        Ok(())
    }

    /// Deals with what starts at `pos`, and returns where to go on.
    fn step(&mut self, pos: usize) -> Result<usize, Fault> {
        let mark = self.bytes[pos];
        if matches!(mark, b'<' | b'[')
            && let Some(next) = self.marker(pos)?
        {
            return Ok(next);
        }
        Ok(match mark {
            b'<' => pos + 1,
            b'{' | b'[' => self.bare_value(pos, Rank::Bare)?,
            b'}' | b']' => {
                if let Some((start, fault)) = self.answer.brackets.close(self.text, pos) {
                    self.enclose(start, fault);
                }
                pos + 1
            }
            _ => match self.opening(pos) {
                Some(opening) => {
                    let end = self.fence(pos, &opening)?;
                    self.answer.brackets.skip(self.text, pos, end);
                    end
                }
                None => pos + fence::run_of(self.bytes, pos, mark),
            },
        })
    }

    /// Takes a marker of reasoning or of a call.
    fn marker(&mut self, pos: usize) -> Result<Option<usize>, Fault> {
        let rest = &self.text[pos..];
        if let Some(len) = signs::reasoning(rest) {
            self.answer = Answer::default();
            return Ok(Some(pos + len.ok_or(FaultKind::Truncated)?));
        }
        let Some(call) = signs::call(rest, self.text[..pos].trim_ascii_end().is_empty()) else { return Ok(None) };
        self.answer.format.get_or_insert(call.format);
        self.answer.has_tagged_call |= call.json.is_none();
        call.json.map(|json| self.bare_value(pos + json, Rank::Call)).transpose()
    }

    /// What is left open in reasoning does not reach past its end.
    fn horizon(&mut self, from: usize) -> usize {
        let known = self.reasoning_end.filter(|&(start, end)| (start..=end).contains(&from));
        let search = || (from, signs::reasoning_end(self.text, from).unwrap_or(self.bytes.len()));
        self.reasoning_end.insert(known.unwrap_or_else(search)).1
    }

    /// Where reasoning ended inside a string of what then turned out not to be a value. The string may as well just
    /// hold the marker, unless its line ends there or its closing quote opens a key.
    fn passed_reasoning_end(&mut self, start: usize, stopped: usize) -> Option<usize> {
        let mut end = Some(self.horizon(start)).filter(|&end| end < stopped)?;
        while self.horizon(end + 1) < stopped {
            end = self.horizon(end + 1);
        }
        let opens_key = self.bytes[end..stopped].strip_suffix(b"{\"").is_some_and(|rest| !rest.contains(&b'"'));
        let after = end + signs::reasoning(&self.text[end..]).flatten()?;
        let ends_line = self.bytes[..end].ends_with(b"\n") || self.bytes[after..].starts_with(b"\n");
        (after > stopped || opens_key || ends_line).then_some(end)
    }

    /// Replaces the candidates from `start` on by the broken value that they are pieces of.
    fn enclose(&mut self, start: usize, fault: Fault) {
        let found = &mut self.answer.found;
        let pieces = found.drain(found.partition_point(|candidate| candidate.start < start)..);
        let pieces = pieces.filter(|piece| piece.doubtful_key.is_none());
        let whole = pieces.map(|piece| (piece.rank, piece.is_structured)).max();
        found.extend(
            whole.map(|(rank, is_structured)| Candidate { is_structured, ..Candidate::broken(start, rank, fault) }),
        );
    }

    fn bare_value(&mut self, start: usize, rank: Rank) -> Result<usize, Fault> {
        let mut repairer = Repairer::new(self.text, start);
        if let Err(fault) = repairer.value(0) {
            if self.answer.brackets.is_empty() && prose::ends_quotation(&self.text[..start], &self.text[start + 1..]) {
                return Ok(start + 1);
            }
            return if is_final(fault) { Err(fault) } else { Ok(self.no_value(start, rank, &repairer, fault)) };
        }
        let (mut candidate, end) = match self.end_if_whole(start, &repairer) {
            Some(end) => (Candidate::whole(start, rank, repairer), end),
            None => (Candidate::broken(start, rank, Fault::new(FaultKind::TrailingText, repairer.pos)), repairer.pos),
        };
        candidate.may_be_citation =
            prose::may_be_citation(&self.text[..start], &self.text[start..end], &self.text[end..]);
        let is_notation = rank == Rank::Bare
            && !candidate.is_structured
            && self.answer.brackets.is_empty()
            && prose::is_notation(&self.text[..start], &self.text[start..]);
        self.answer.brackets.skip(self.text, start, end);
        self.answer.found.extend((!is_notation).then_some(candidate));
        Ok(end)
    }

    /// Where a readable value ends, unless its neighbours show that it is a piece. A value without a key is no member,
    /// so braces after it close no object, and go with it: `\boxed{[1]}`, `{"a": 1}}`.
    fn end_if_whole(&mut self, start: usize, value: &Repairer<'_>) -> Option<usize> {
        let (next, brackets) = (skip_space(self.bytes, value.pos), &mut self.answer.brackets);
        let (braces, before) = (fence::run_of(self.bytes, next, b'}'), self.text[..start].trim_ascii_end());
        if braces > 0 && before.ends_with('{') && brackets.take_back(before.len() - 1) {
            return Some(next + 1);
        }
        if (before.ends_with(['{', '[']) && !brackets.is_empty()) || prose::has_more_members(&self.text[next..]) {
            return None;
        }
        let may_have_bare_key = value.json == "{}" || value.repairs.contains(&Repair::BareKey);
        // Where members follow an inner object, the brace too many may be the one that closed it.
        let are_idle = braces > 0
            && brackets.is_empty()
            && value.json.starts_with('{')
            && !value.json.contains("},\"")
            && !prose::ends_in_key(before, may_have_bare_key);
        Some(if are_idle { next + braces } else { value.pos })
    }

    /// Deals with a bracket that starts no readable value: it is broken JSON, or prose.
    fn no_value(&mut self, start: usize, rank: Rank, read: &Repairer<'_>, fault: Fault) -> usize {
        let (text, stopped) = (self.text, read.pos.max(start + 1));
        if let Some(end) = self.passed_reasoning_end(start, stopped) {
            return end;
        }
        if !is_structured(&read.json) && text[stopped..].starts_with(')') && !read.repairs.contains(&Repair::Tuple) {
            // An interval.
            return stopped;
        }
        let is_json = read.values > 0
            || read.has_key
            || match read.json.as_bytes() {
                [b'{', ..] => prose::first_key(&text[start + 1..]).is_some(),
                [b'[', b'{', ..] => {
                    text[start..].split_once('{').and_then(|(_, rest)| prose::first_key(rest)).is_some()
                }
                [b'[', .., b'"'] => true,
                _ => prose::has_items(&text[stopped..]),
            };
        if !is_json && !text[start..stopped].contains(prose::QUOTES) {
            self.answer.brackets.open(text, start, read.open, fault);
            return stopped;
        }
        // Its pieces are no answers, and it stays a rival to others, unless it is only a template or a set.
        let Some(end) = self.extent(start, stopped) else {
            self.answer.found.push(Candidate::broken(start, rank, fault));
            return self.horizon(stopped);
        };
        if (is_json || text[start..end].contains(':')) && !self.is_template(read, fault) {
            let (is_structured, doubtful_key) =
                (text[start..end].contains('{'), prose::doubtful_key(&text[start..end]));
            self.answer.found.push(Candidate { is_structured, doubtful_key, ..Candidate::broken(start, rank, fault) });
        }
        self.answer.brackets.skip(text, start, end);
        end
    }

    fn is_template(&self, repairer: &Repairer<'_>, fault: Fault) -> bool {
        fault.kind == FaultKind::ExpectedValue
            && prose::is_placeholder(&self.text[repairer.pos..], repairer.values == 0)
    }

    /// The end of the brackets that open at `start`, after `stopped`.
    fn extent(&mut self, start: usize, stopped: usize) -> Option<usize> {
        let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
        let horizon = self.horizon(stopped);
        let closes = |(offset, &byte): (usize, &u8)| {
            match byte {
                _ if std::mem::take(&mut escaped) => {}
                b'\\' => escaped = in_string,
                b'"' => in_string = !in_string,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => {
                    depth = depth.saturating_sub(1);
                    return depth == 0 && start + offset >= stopped;
                }
                _ => {}
            }
            false
        };
        self.bytes[start..horizon].iter().enumerate().position(closes).map(|offset| start + offset + 1)
    }

    /// The end of the fence that closes `opening`, from `from` on.
    fn closing(&mut self, opening: &Opening, from: usize) -> Option<usize> {
        let horizon = self.horizon(from);
        let mut pos = from;
        while let Some(offset) = memchr::memchr(opening.mark, &self.bytes[pos..horizon]) {
            let (start, len) = (pos + offset, fence::run_of(self.bytes, pos + offset, opening.mark));
            pos = start + len;
            let ends_line = matches!(self.bytes.get(pos), None | Some(b'\n' | b'\r' | b' '));
            if len >= opening.len && (ends_line || fence::starts_line(self.bytes, start)) {
                return Some(pos);
            }
        }
        None
    }

    /// The fence that opens at `pos`. Marks inside a line that a quote follows may be in a string, and hide no brackets.
    fn opening(&mut self, pos: usize) -> Option<Opening> {
        let opening = fence::opening(self.bytes, pos).filter(|_| !self.answer.is_in_fence)?;
        if self.quote_or_line_end <= pos {
            let next = memchr::memchr3(b'"', b'\'', b'\n', &self.bytes[pos..]);
            self.quote_or_line_end = next.map_or(self.bytes.len(), |offset| pos + offset);
        }
        let is_quoted = matches!(self.bytes.get(self.quote_or_line_end), Some(b'"' | b'\''));
        let holds_json = opening.language == Language::Json || self.text[opening.body..].starts_with(['{', '[']);
        (holds_json || !is_quoted || fence::starts_line(self.bytes, pos)).then_some(opening)
    }

    fn push_fenced(&mut self, candidate: Candidate<'static>) {
        let Answer { found, blocks, .. } = &mut self.answer;
        if fence::starts_line(self.bytes, candidate.start) { blocks } else { found }.push(candidate);
    }

    fn fence(&mut self, start: usize, opening: &Opening) -> Result<usize, Fault> {
        if opening.language == Language::Other {
            let end = self.closing(opening, opening.body);
            return Ok(end.unwrap_or_else(|| self.horizon(opening.body)));
        }
        let mut repairer = Repairer::new(self.text, opening.body);
        let first = repairer.token().ok().flatten();
        let is_meant = opening.language == Language::Json || matches!(first, Some(b'{' | b'['));
        let result = repairer.value(0).and_then(|()| match repairer.token()? {
            None if !repairer.json.ends_with(|c: char| c.is_ascii_digit()) => Ok(()),
            Some(byte) if byte == opening.mark && fence::may_close(self.bytes, repairer.pos) => Ok(()),
            _ => Err(Fault::unexpected(FaultKind::TrailingText, self.bytes, repairer.pos)),
        });
        let stopped = repairer.pos;
        match result {
            Ok(()) => {
                self.push_fenced(Candidate::whole(start, Rank::Fenced, repairer));
                Ok(stopped + fence::run_of(self.bytes, stopped, opening.mark))
            }
            Err(fault) if is_meant && is_final(fault) => Err(fault),
            Err(fault) if is_final(fault) => Ok(self.bytes.len()),
            Err(fault) => {
                if let Some(end) = self.passed_reasoning_end(start, stopped) {
                    return Ok(end);
                }
                let end = self.closing(opening, stopped);
                if end.is_none() && fault.kind == FaultKind::TrailingText {
                    // Never closed, and prose follows the value: read it as prose.
                    self.answer.is_in_fence = true;
                    return Ok(opening.body);
                }
                if is_meant && (end.is_none() || !self.is_template(&repairer, fault)) {
                    self.push_fenced(Candidate::broken(start, Rank::Fenced, fault));
                }
                Ok(end.unwrap_or_else(|| self.horizon(stopped)))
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
