//! Tool calls in a model's own text. One state machine reads whole and streamed text, and writes each call's
//! arguments as JSON for the validator.
//!
//! Each step either takes some text or waits for more, and what it decides does not depend on where the text was cut.

mod calls;
mod channels;
mod formats;
mod json;
mod literal;
mod marker;
mod outside;
mod prose;
pub(crate) mod signs;
mod tags;
mod typing;

pub use formats::{FORMATS, Format};

use crate::issue::Issue;
use crate::json::{FaultKind, Repair};
use crate::limits;
use crate::plan::Plan;
use crate::turn::{Ending, Growing, Progress, Read, State, Unreadable};
use formats::{Syntax, Tags};
use marker::Wait;

/// The plan of the tool that the model calls by this name.
pub type Tools<'a, 'p> = &'a dyn Fn(&str) -> Option<&'p Plan>;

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
    Json(json::Place),
    Tags(&'static Tags, tags::Place),
    Literal(literal::Place),
    /// The body of a message that is not JSON.
    FreeText,
    /// After the arguments.
    Tail,
    /// In a call that cannot be read, until its end.
    Lost,
}

/// The text that has not been taken yet.
#[derive(Clone, Copy)]
struct Input<'a, 'p> {
    rest: &'a str,
    /// True if no more will come.
    is_last: bool,
    tools: Tools<'a, 'p>,
}

/// How many bytes were taken. A step that takes none has moved to another [`Place`].
type Step = Result<usize, Wait>;

/// A known mistake that has one reading.
#[derive(Debug, Clone, Copy)]
enum Slip {
    Wrapper,
    ClosingTag,
    Bars,
    EmptyValue,
}

impl Slip {
    /// The mistake, and its repair.
    fn in_words(self) -> (&'static str, &'static str) {
        match self {
            Self::Wrapper => ("its opening marker is missing", "read a call without its opening marker"),
            Self::ClosingTag => ("a closing tag is missing", "read a call without its last closing tag"),
            Self::Bars => ("its markers have the wrong bars", "read markers with ASCII or doubled bars"),
            Self::EmptyValue => ("a value is empty", "left out an empty value that is no string"),
        }
    }
}

/// Reads one turn.
#[derive(Debug)]
pub struct Reader {
    pub progress: Progress,
    /// Each kind once, in the order first needed.
    pub repairs: Vec<&'static str>,
    format: &'static Format,
    may_repair: bool,
    place: Place,
    /// Of the latest call.
    syntax: &'static Syntax,
    call: calls::Current,
    outside: outside::Outside,
    /// What has come and has not been taken, then the first bytes of a character that was cut.
    pending: String,
    cut_character: Vec<u8>,
    bytes_seen: usize,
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
            format,
            may_repair: options.repair,
            place: if options.in_reasoning { Place::Reasoning(None) } else { Place::Text },
            syntax: &formats::MESSAGE,
            call: calls::Current::default(),
            outside: outside::Outside::default(),
            pending: String::new(),
            cut_character: Vec::new(),
            bytes_seen: 0,
            is_over: false,
        }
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
                self.feed_bytes(whole, tools).map(|()| self.cut_character = cut.to_vec())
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

    fn take(&mut self, piece: &str, is_last: bool, tools: Tools<'_, '_>) -> Read<()> {
        let is_first = self.bytes_seen == 0;
        self.bytes_seen += piece.len();
        if self.bytes_seen > limits::TEXT_BYTES {
            return Err(self.break_off(&Issue::from(FaultKind::TooLong).message));
        }
        let piece = if is_first { piece.strip_prefix('\u{feff}').unwrap_or(piece) } else { piece };
        if self.pending.is_empty() {
            let taken = self.run(Input { rest: piece, is_last, tools })?;
            self.pending.push_str(&piece[taken..]);
        } else {
            let mut pending = std::mem::take(&mut self.pending);
            pending.push_str(piece);
            pending.drain(..self.run(Input { rest: &pending, is_last, tools })?);
            self.pending = pending;
        }
        Ok(())
    }

    fn run(&mut self, mut input: Input<'_, '_>) -> Read<usize> {
        let len = input.rest.len();
        while !input.rest.is_empty() {
            let step = match self.place {
                Place::Text => self.text(input),
                Place::Reasoning(close) => self.reasoning(close, input),
                Place::Between => self.between(input),
                Place::Json(place) => self.json(place, input),
                Place::Tags(tags, place) => self.tags(tags, place, input),
                Place::Literal(place) => self.literal(place, input),
                Place::FreeText => self.free_text(input),
                Place::Tail => self.tail(input),
                Place::Lost => self.lost(input),
            };
            let Ok(taken) = step else { break };
            input.rest = &input.rest[taken..];
            // A call takes more memory than its text, so many short ones reach the limit first.
            if self.progress.turn.calls.spilled() && self.progress.spend(0).is_err() {
                return Err(self.break_off("the turn is longer than 64 MiB"));
            }
        }
        Ok(len - input.rest.len())
    }

    fn conclude(&mut self) {
        let is_all_taken = self.pending.is_empty() && self.cut_character.is_empty();
        match self.place {
            Place::Text | Place::Reasoning(_) => self.end_prose(),
            Place::Between | Place::Tail if self.may_repair && is_all_taken => self.close_without_tag(),
            Place::Literal(_) | Place::Tags(..) | Place::Between if !is_all_taken => {
                let pending = std::mem::take(&mut self.pending);
                self.check_for_stop(&pending);
            }
            _ => {}
        }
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

fn refusal(code: &'static str, reason: &str) -> Box<Issue> {
    Box::new(Issue::new(code, format!("The call was not run: {reason}.")))
}

/// How many bytes of white space `text` starts with, unless that is none.
#[inline]
fn space(text: &str) -> Option<usize> {
    Some(crate::json::skip_space(text.as_bytes(), 0)).filter(|&len| len > 0)
}

/// JSON's white space, which has no form feed. Whole and streamed text agree only if every step means the same by it.
const SPACE: [char; 4] = [' ', '\n', '\r', '\t'];

/// The length of the text before the next `<`, not counting one that it starts with.
#[inline]
fn until_tag(text: &str) -> usize {
    memchr::memchr(b'<', &text.as_bytes()[1..]).map_or(text.len(), |offset| offset + 1)
}
