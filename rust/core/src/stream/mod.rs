//! JSON that arrives in pieces. Each byte is tokenised once; the plan's own nodes check each value as it closes.

mod guard;

use crate::issue::{Issue, Segment};
use crate::json::string::{Stopped, Unescaped};
use crate::json::{Fault, FaultKind, Input, Kind, Reader, Str, skip_space};
use crate::lenient::Failure;
use crate::limits;
use crate::plan::Plan;
use crate::run::{Aborted, Output, run_text};
use guard::Guard;

/// The data so far, as the host shows it.
pub trait View {
    type Builder: Output;

    /// Makes the numbers and literals that go to [`View::add`].
    fn builder(&mut self) -> &mut Self::Builder;
    /// Adds the root, the next item, or the value of `key`.
    fn add(&mut self, key: Option<&str>, value: <Self::Builder as Output>::Value) -> Result<(), Aborted>;
    /// Likewise adds an empty container or string, which what follows goes into.
    fn open(&mut self, key: Option<&str>, kind: Kind) -> Result<(), Aborted>;
    fn extend(&mut self, piece: Str<'_>) -> Result<(), Aborted>;
    fn close(&mut self, kind: Kind);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Value,
    FirstItem,
    Key,
    FirstKey,
    InKey,
    Colon,
    InString,
    /// In a number or a literal.
    InWord,
    AfterValue,
}

/// A value that has begun and not ended.
struct Open<'p> {
    kind: Kind,
    start: usize,
    guard: Guard<'p>,
    /// In an object, the latest key; in a string, as much of it as the guard needs.
    text: String,
    /// Items, or characters, so far.
    count: usize,
}

pub struct Stream<'p> {
    plan: &'p Plan,
    any: Plan,
    text: String,
    /// The start of a character that the last chunk cut.
    cut: Vec<u8>,
    pos: usize,
    state: State,
    open: Vec<Open<'p>>,
    unescaped: Unescaped,
}

impl<'p> Stream<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let (text, cut, open, unescaped) = Default::default();
        Self { plan, any: Plan::unconstrained(), text, cut, pos: 0, state: State::Value, open, unescaped }
    }

    /// Everything that was fed, for the one-shot reading that finishes a stream.
    pub fn text(&self) -> Result<Str<'_>, Issue> {
        if self.cut.is_empty() {
            Ok(Str::new(&self.text).without_byte_order_mark())
        } else {
            Err(FaultKind::Truncated.into())
        }
    }

    /// After a failure the stream must not be fed again.
    pub fn feed(&mut self, chunk: &[u8], view: &mut impl View) -> Result<(), Failure> {
        self.append(chunk).map_err(|kind| Failure::Invalid(vec![kind.into()]))?;
        while self.step(view)? {}
        Ok(())
    }

    fn append(&mut self, chunk: &[u8]) -> Result<(), FaultKind> {
        if self.text.len() + chunk.len() > limits::TEXT_BYTES {
            return Err(FaultKind::TooLong);
        }
        self.cut.extend_from_slice(chunk);
        let whole = match simdutf8::compat::from_utf8(&self.cut) {
            Ok(whole) => whole,
            Err(error) if error.error_len().is_none() => {
                std::str::from_utf8(&self.cut[..error.valid_up_to()]).unwrap_or_default()
            }
            Err(_) => return Err(FaultKind::NotUtf8),
        };
        if self.text.is_empty() && whole.starts_with('\u{feff}') {
            self.pos = '\u{feff}'.len_utf8();
        }
        self.text.push_str(whole);
        self.cut.drain(..whole.len());
        Ok(())
    }

    fn malformed(&self, kind: FaultKind, offset: usize) -> Failure {
        Failure::Invalid(vec![Issue::in_text(Fault::new(kind, offset), &self.text)])
    }

    /// `issues` are about the value that `depth` open values lead to.
    fn invalid(&self, depth: usize, mut issues: Vec<Issue>) -> Failure {
        let segment = |open: &Open<'_>| match open.kind {
            Kind::Object => Segment::Key(open.text.clone()),
            _ => Segment::Index(open.count.saturating_sub(1)),
        };
        for issue in issues.iter_mut().filter(|issue| !issue.is_unreadable()) {
            issue.path.splice(..0, self.open[..depth].iter().map(segment));
        }
        Failure::Invalid(issues)
    }

    /// Handles one token, and says whether there may be another.
    fn step(&mut self, view: &mut impl View) -> Result<bool, Failure> {
        match self.state {
            State::InString | State::InKey => return self.string(view),
            State::InWord => return self.word(view),
            _ => self.pos = skip_space(self.text.as_bytes(), self.pos),
        }
        let Some(&byte) = self.text.as_bytes().get(self.pos) else { return Ok(false) };
        let container = self.open.last().map(|open| open.kind);
        self.pos += 1;
        match (self.state, byte, container) {
            (State::FirstItem | State::AfterValue, b']', Some(Kind::Array))
            | (State::FirstKey | State::AfterValue, b'}', Some(Kind::Object)) => self.end(view)?,
            (State::Value | State::FirstItem, ..) => self.begin(Kind::starting_with(byte), view)?,
            (State::Key | State::FirstKey, b'"', _) => {
                self.innermost().text.clear();
                self.state = State::InKey;
            }
            (State::Colon, b':', _) => self.state = State::Value,
            (State::AfterValue, b',', Some(Kind::Array)) => {
                let array = self.innermost();
                array
                    .guard
                    .child(array.count, Kind::Other)
                    .map_err(|issue| self.invalid(self.open.len() - 1, vec![issue]))?;
                self.state = State::Value;
            }
            (State::AfterValue, b',', Some(_)) => self.state = State::Key,
            (state, _, container) => {
                let kind = match (state, container) {
                    (State::Colon, _) => FaultKind::ExpectedColon,
                    (State::AfterValue, Some(Kind::Array)) => FaultKind::ExpectedItemEnd,
                    (State::AfterValue, Some(_)) => FaultKind::ExpectedMemberEnd,
                    (State::AfterValue, None) => FaultKind::TrailingText,
                    _ => FaultKind::ExpectedKey,
                };
                return Err(self.malformed(kind, self.pos - 1));
            }
        }
        Ok(true)
    }

    fn innermost(&mut self) -> &mut Open<'p> {
        self.open.last_mut().expect("this state is inside a value")
    }

    /// The key of the value at `depth`.
    fn key(&self, depth: usize) -> Option<&str> {
        self.open[..depth].last().filter(|parent| parent.kind == Kind::Object).map(|parent| parent.text.as_str())
    }

    fn begin(&mut self, kind: Kind, view: &mut impl View) -> Result<(), Failure> {
        let (start, depth) = (self.pos - 1, self.open.len());
        self.state = match kind {
            Kind::Other => return Err(self.malformed(FaultKind::ExpectedValue, start)),
            Kind::Array | Kind::Object if depth == limits::NESTING => {
                return Err(self.malformed(FaultKind::TooDeep, start));
            }
            Kind::Array => State::FirstItem,
            Kind::Object => State::FirstKey,
            Kind::String => State::InString,
            Kind::Null | Kind::Boolean | Kind::Number => State::InWord,
        };
        let expected = match self.open.last_mut() {
            None => Ok(Guard::root(self.plan)),
            Some(parent) => {
                parent.count += 1;
                parent.guard.child(parent.count - 1, kind)
            }
        };
        let expected = expected.map_err(|issue| self.invalid(depth - 1, vec![issue]))?;
        let guard = Guard::new(self.plan, expected, kind).map_err(|issue| self.invalid(depth, vec![issue]))?;
        if self.state != State::InWord {
            view.open(self.key(depth), kind)?;
        }
        self.open.push(Open { kind, start, guard, text: String::new(), count: 0 });
        Ok(())
    }

    fn end(&mut self, view: &mut impl View) -> Result<(), Failure> {
        let Some(closed) = self.open.pop() else { return Ok(()) };
        self.state = State::AfterValue;
        if matches!(closed.kind, Kind::Array | Kind::Object | Kind::String) {
            view.close(closed.kind);
        }
        let issues = closed.guard.close(self.plan, &self.text[closed.start..self.pos], closed.count);
        if issues.is_empty() { Ok(()) } else { Err(self.invalid(self.open.len(), issues)) }
    }

    fn string(&mut self, view: &mut impl View) -> Result<bool, Failure> {
        let from = self.pos;
        let stopped = self.unescaped.decode(Str::unscanned(&self.text), from);
        let stopped = stopped.map_err(|fault| self.malformed(fault.kind, fault.offset()))?;
        let (piece, depth) = (self.unescaped.as_str(), self.open.len() - 1);
        let open = &mut self.open[depth];
        let is_closed = matches!(stopped, Stopped::Closed(_));
        let (Stopped::Closed(end) | Stopped::Open(end)) = stopped;
        self.pos = end + usize::from(is_closed);
        if self.state == State::InKey {
            open.text.push_str(piece.as_str());
            if is_closed {
                self.state = State::Colon;
                open.guard.key(&open.text).map_err(|issue| self.invalid(depth + 1, vec![issue]))?;
            }
            return Ok(is_closed);
        }
        view.extend(piece)?;
        open.count += piece.chars();
        if is_closed {
            self.end(view)?;
        } else {
            open.guard
                .piece(piece.as_str(), &mut open.text, open.count)
                .map_err(|issue| self.invalid(depth, vec![issue]))?;
        }
        Ok(is_closed)
    }

    fn word(&mut self, view: &mut impl View) -> Result<bool, Failure> {
        /// A longer number is checked when it ends, not again with each chunk.
        const RECHECKED: usize = 64;
        let (start, kind) = (self.innermost().start, self.innermost().kind);
        let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        self.pos += self.text.as_bytes()[self.pos..].iter().take_while(is_word).count();
        let may_grow = self.pos == self.text.len();
        if may_grow && self.pos - start > RECHECKED {
            return Ok(false);
        }
        let end = match self.word_end(start, kind) {
            Err(fault) if fault.kind == FaultKind::Truncated => return Ok(false),
            Err(fault) => return Err(self.malformed(fault.kind, fault.offset())),
            Ok(end) if kind == Kind::Number && end == self.text.len() => return Ok(false),
            Ok(end) => end,
        };
        self.pos = end;
        let value = run_text(&self.any, Str::unscanned(&self.text), start..end, false, view.builder())
            .map_err(|_| Failure::Aborted)?;
        view.add(self.key(self.open.len() - 1), value)?;
        self.end(view).map(|()| true)
    }

    fn word_end(&self, start: usize, kind: Kind) -> Result<usize, Fault> {
        let (mut reader, _) = Reader::new(Str::unscanned(&self.text), start..self.text.len());
        match kind {
            Kind::Null => reader.null(&start)?,
            Kind::Boolean => drop(reader.boolean(&start)?),
            _ => drop(reader.number(&start)?),
        }
        Ok(reader.position())
    }
}
