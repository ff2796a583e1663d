//! The reader. One state machine takes whole and streamed text, and writes each call's arguments as JSON for the
//! validator.
//!
//! Each step either takes some text or waits for more, and what it decides does not depend on where the text was cut.

mod calls;
mod channels;
mod code;
mod elements;
mod json;
mod literal;
mod opening;
mod outside;
mod prose;
mod reasoning;
mod recovery;
mod tags;
mod values;

pub(super) use channels::is_call_header;

use super::marker::{self, Look, Wait};
use super::syntax::{Envelope, Format, Syntax, Tags};
use super::{SPACE, Slip, Tools};
use crate::issue::Issue;
use crate::json::{FaultKind, Repair};
use crate::limits;
use crate::turn::{Ending, Growing, Progress, Read, State, Unreadable};

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// The prompt has opened the reasoning.
    pub in_reasoning: bool,
    pub repair: bool,
}

/// What the reader is in the middle of.
#[derive(Debug, Clone, Copy)]
enum Place {
    Text,
    /// With the marker that ends it; any of the format's will do if the prompt opened it.
    Reasoning(Option<&'static str>),
    /// After a call, where another or the closing marker must come.
    Between,
    /// Before arguments that are JSON, and in no envelope.
    BeforeJson,
    Json,
    /// In a message to a tool that does not start with a call's markers.
    BeforeMarkup,
    Envelope(&'static Envelope, json::Place),
    Tags(&'static Tags, tags::Place),
    Literal(literal::Place),
    /// The body of a message that is not JSON.
    FreeText,
    /// The same, for a tool that takes one string. That is open in the arguments.
    FreeString,
    /// After the arguments.
    Tail,
    /// In a call that cannot be read, until its end.
    Lost,
}

/// The text that has not been taken yet.
#[derive(Clone, Copy)]
struct Input<'a, 'p> {
    /// It always reaches to the end of what has come.
    rest: &'a str,
    /// True if no more will come.
    is_last: bool,
    tools: Tools<'a, 'p>,
}

impl Input<'_, '_> {
    #[inline]
    fn after(self, len: usize) -> Self {
        Self { rest: &self.rest[len..], ..self }
    }

    /// At the end of the text, what only began like a marker is none.
    #[inline]
    fn settle<T>(self, look: Look<T>) -> Look<T> {
        if self.is_last { look.or(Ok(None)) } else { look }
    }
}

/// How many bytes were taken. A step that takes none has moved to another [`Place`].
type Step = Result<usize, Wait>;

/// Reads one turn.
#[derive(Debug)]
pub struct Reader {
    pub progress: Progress,
    /// Each kind once, in the order first needed.
    pub repairs: Vec<&'static str>,
    /// Whether the spans of calls count bytes, and not characters. Set it before the first piece.
    pub counts_bytes: bool,
    /// Why the server stopped, if it has said so. Set it before [`Reader::finish`].
    pub finish_reason: Option<Ending>,
    format: &'static Format,
    may_repair: bool,
    place: Place,
    /// Of the latest call.
    syntax: &'static Syntax,
    call: calls::Current,
    outside: outside::Outside,
    lookahead: recovery::Lookahead,
    /// What has come and has not been taken, then the first bytes of a character that was cut.
    pending: String,
    cut_character: Vec<u8>,
    bytes_seen: usize,
    /// How much has been taken, as spans count.
    position: usize,
    is_over: bool,
}

impl Reader {
    #[inline]
    pub fn new(format: &'static Format, options: Options) -> Self {
        let mut progress = Progress::default();
        progress.turn.ending = Ending::BARE;
        Self {
            progress,
            repairs: Vec::new(),
            counts_bytes: false,
            finish_reason: None,
            format,
            may_repair: options.repair,
            place: if options.in_reasoning { Place::Reasoning(None) } else { Place::Text },
            syntax: &format.syntaxes[0],
            call: calls::Current::default(),
            outside: outside::Outside::default(),
            lookahead: recovery::Lookahead::default(),
            pending: String::new(),
            cut_character: Vec::new(),
            bytes_seen: 0,
            position: 0,
            is_over: false,
        }
    }

    /// Whether no text has come yet.
    pub fn is_fresh(&self) -> bool {
        self.bytes_seen == 0 && self.cut_character.is_empty()
    }

    /// Takes UTF-8 that may be cut anywhere. After a failure the turn can still be finished, and no call may run.
    pub fn feed_bytes(&mut self, bytes: &[u8], tools: Tools<'_, '_>) -> Read<()> {
        let mut joined = std::mem::take(&mut self.cut_character);
        let bytes = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        match str::from_utf8(bytes) {
            Ok(text) => self.feed(text, tools),
            Err(error) if error.error_len().is_none() => {
                let (whole, cut) = bytes.split_at(error.valid_up_to());
                self.feed_bytes(whole, tools)?;
                self.cut_character = cut.to_vec();
                Ok(())
            }
            Err(_) => Err(self.break_off("the text is not UTF-8")),
        }
    }

    pub fn feed(&mut self, piece: &str, tools: Tools<'_, '_>) -> Read<()> {
        if self.is_over {
            return Err(Unreadable::Content("the stream has ended".into()));
        }
        if !self.cut_character.is_empty() {
            return self.feed_bytes(piece.as_bytes(), tools);
        }
        self.take(piece, false, tools)
    }

    /// Takes the last piece, which may be empty or the whole text. It does nothing a second time.
    pub fn finish(&mut self, piece: &str, tools: Tools<'_, '_>) -> Read<()> {
        if !self.is_over {
            self.take(piece, true, tools)?;
            self.is_over = true;
            self.conclude();
        }
        Ok(())
    }

    fn take(&mut self, mut piece: &str, is_last: bool, tools: Tools<'_, '_>) -> Read<()> {
        const BYTE_ORDER_MARK: &str = "\u{feff}";
        let is_first = self.bytes_seen == 0;
        self.bytes_seen += piece.len();
        if self.bytes_seen > limits::TEXT_BYTES {
            return Err(self.break_off(&Issue::from(FaultKind::TooLong).message));
        }
        if is_first && let Some(rest) = piece.strip_prefix(BYTE_ORDER_MARK) {
            self.position = self.length_of(BYTE_ORDER_MARK);
            piece = rest;
        }
        if self.pending.is_empty() {
            let taken = self.run(Input { rest: piece, is_last, tools })?;
            self.pending.push_str(&piece[taken..]);
        } else {
            let mut pending = std::mem::take(&mut self.pending);
            pending.push_str(piece);
            let taken = self.run(Input { rest: &pending, is_last, tools })?;
            pending.drain(..taken);
            self.pending = pending;
        }
        Ok(())
    }

    /// Takes steps until one has to wait. Gives how many bytes they took.
    fn run(&mut self, mut input: Input<'_, '_>) -> Read<usize> {
        let len = input.rest.len();
        while !input.rest.is_empty() {
            let calls_before = self.progress.turn.calls.len();
            let was_outside = self.is_outside();
            let was_lost = matches!(self.place, Place::Lost);
            let taken = match self.step(input) {
                Ok(taken) => taken,
                // In a turn that is whole, what is waited for will never come.
                Err(Wait) if input.is_last && !was_outside && !was_lost && self.is_finished(input.rest) => {
                    self.give_up(MALFORMED, NOT_A_CALL);
                    space(input.rest)
                }
                Err(Wait) => break,
            };
            let text = &input.rest[..taken];
            let start = self.position;
            self.position += self.length_of(text);
            input = input.after(taken);
            let has_begun = self.progress.turn.calls.len() > calls_before;
            let is_skipping = was_lost && matches!(self.place, Place::Lost);
            if has_begun || !(was_outside || is_skipping) {
                self.add_to_call(text, start, input.rest);
            }
            // A call takes more memory than its text, so many short ones reach the limit first.
            if self.progress.turn.calls.spilled() && self.progress.spend(0).is_err() {
                return Err(self.break_off("the turn is longer than 64 MiB"));
            }
        }
        Ok(len - input.rest.len())
    }

    #[inline]
    fn step(&mut self, input: Input<'_, '_>) -> Step {
        match self.place {
            Place::Text => self.text(input),
            Place::Reasoning(close) => self.reasoning(close, input),
            Place::Between => self.between(input),
            Place::BeforeMarkup => self.before_markup(input),
            Place::FreeText | Place::FreeString => self.free_text(input),
            Place::Tail => self.tail(input),
            Place::Lost => self.lost(input),
            Place::BeforeJson | Place::Json | Place::Envelope(..) | Place::Tags(..) | Place::Literal(_) => {
                self.body(input)
            }
        }
    }

    /// Takes the many small steps of a call's body as one, which spares each the work that [`Self::run`] does.
    fn body(&mut self, mut input: Input<'_, '_>) -> Step {
        let len = input.rest.len();
        while !input.rest.is_empty() {
            let step = match self.place {
                Place::BeforeJson => self.before_json(input),
                Place::Json => self.json(input),
                Place::Envelope(envelope, place) => self.envelope(envelope, place, input),
                Place::Tags(tags, place) => self.tags(tags, place, input),
                Place::Literal(place) => self.literal(place, input),
                _ => break,
            };
            match step {
                Ok(taken) => input = input.after(taken),
                Err(Wait) if input.rest.len() == len => return Err(Wait),
                Err(Wait) => break,
            }
        }
        Ok(len - input.rest.len())
    }

    fn conclude(&mut self) {
        if !self.is_outside() {
            self.conclude_call();
        }
        self.conclude_prose();
        let has_stop_token = !self.outside.stop.is_empty();
        match self.finish_reason {
            Some(ending) if ending != Ending::UNKNOWN || !has_stop_token => self.progress.end(ending),
            _ if has_stop_token => self.progress.end(Ending::COMPLETE),
            _ => {}
        }
    }

    /// Whether the server says that it cut the turn short.
    fn is_cut(&self) -> bool {
        self.finish_reason.is_some_and(|ending| ending != Ending::COMPLETE && ending != Ending::UNKNOWN)
    }

    /// Whether the model is known to have ended its turn itself. `last` is the end of the text.
    fn is_finished(&self, last: &str) -> bool {
        let has_stop_token = || !self.outside.stop.is_empty() || marker::ends(self.format.family.stops, last);
        self.finish_reason == Some(Ending::COMPLETE) || (!self.is_cut() && has_stop_token())
    }

    #[inline]
    fn is_outside(&self) -> bool {
        matches!(self.place, Place::Text | Place::Reasoning(_))
    }

    fn is_at_stop(&self, rest: &str) -> Result<bool, Wait> {
        Ok(marker::any(self.format.family.stops, rest)?.is_some())
    }

    #[inline]
    fn length_of(&self, text: &str) -> usize {
        if self.counts_bytes { text.len() } else { text.chars().count() }
    }

    /// Where `rest` starts, in bytes from the start of the turn.
    #[inline]
    fn offset_of(&self, rest: &str) -> usize {
        self.bytes_seen - rest.len()
    }

    #[cold]
    fn break_off(&mut self, cause: &str) -> Unreadable {
        self.progress.break_off();
        self.is_over = true;
        Unreadable::Content(cause.into())
    }

    /// The latest call. There is one in every place but the text and the reasoning.
    #[inline]
    fn parts(&mut self) -> &mut Growing {
        &mut self.progress.call(self.progress.turn.calls.len() - 1).parts
    }

    #[inline]
    fn write(&mut self, json: &str) {
        self.parts().arguments.push_str(json);
    }

    /// Writes text that stands inside a JSON string.
    #[inline]
    fn write_escaped(&mut self, text: &str) {
        crate::json::escape::push_escaped(&mut self.parts().arguments, text);
    }

    #[inline]
    fn set_state(&mut self, state: State) {
        self.progress.call(self.progress.turn.calls.len() - 1).mark(state);
    }

    /// Keeps the latest call from running. The first reason stands.
    #[cold]
    fn refuse(&mut self, code: &'static str, reason: &str) {
        self.parts().flaw.get_or_insert_with(|| refusal(code, reason));
    }

    #[cold]
    fn slip(&mut self, slip: Slip) {
        let (mistake, repair) = slip.in_words();
        if self.may_repair {
            self.note(repair);
        } else {
            self.refuse(MALFORMED, &format!("{mistake}; repair=True would read this text"));
        }
    }

    fn note(&mut self, repair: &'static str) {
        if !self.repairs.contains(&repair) {
            self.repairs.push(repair);
        }
    }

    fn note_all(&mut self, repairs: &[Repair]) {
        repairs.iter().for_each(|repair| self.note(repair.description()));
    }
}

const MALFORMED: &str = "malformed";
const AMBIGUOUS: &str = "ambiguous";
const HOLDS_MARKER: &str = "a value seems to hold a marker of the format, so its end is unclear";
const NOT_A_CALL: &str = "it does not follow the format of a call";
const QUOTED: &str = "it stands in a code span or a fence, so it may only be quoted";

fn refusal(code: &'static str, reason: &str) -> Box<Issue> {
    Box::new(Issue::new(code, format!("The call was not run: {reason}.")))
}

/// How many bytes of white space `text` starts with.
#[inline]
fn space(text: &str) -> usize {
    crate::json::skip_space(text.as_bytes(), 0)
}

#[inline]
fn is_blank(text: &str) -> bool {
    text.trim_start_matches(SPACE).is_empty()
}
