//! What reading a stream has in common for every API.

use super::reading::{Conversation, Fit, IsTool, check_for_error, conversations};
use crate::json::string::Unescaped;
use crate::json::{Kind, Str};
use crate::turn::{
    Body, Ending, Event, Events, Prediction, Progress, Read, Tape, TextBody, Token, Turn, Unreadable, fields,
};

/// What Chat servers send in place of a last event.
const DONE: &[u8] = b"[DONE]";

/// Is shown the turn after each event, and perhaps in between.
pub type Watcher<'a> = &'a mut dyn FnMut(&mut Progress);

/// Takes the server-sent event that the bytes start with, if it is spelled just as the API's own servers spell one of
/// their most frequent, and gives its length. The string is room to decode in.
pub(super) type UsualEvent = fn(&[u8], &mut Progress, &mut String) -> Read<Option<usize>>;

/// The events of one response, put together.
pub struct Stream {
    pub conversation: &'static Conversation,
    pub progress: Progress,
    events: Events,
    reader: Reader,
    /// Room for the values of an event, and for its strings.
    tokens: Vec<Token>,
    unescaped: Unescaped,
    scratch: String,
}

/// Gives events to the reader of one API.
struct Reader {
    conversation: &'static Conversation,
    prediction: Prediction,
    has_known_event: bool,
    has_unknown_event: bool,
}

impl Stream {
    #[inline]
    pub fn new(conversation: &'static Conversation) -> Self {
        let prediction = Prediction::default();
        Self {
            conversation,
            progress: Progress::default(),
            events: Events::default(),
            reader: Reader { conversation, prediction, has_known_event: false, has_unknown_event: false },
            tokens: Vec::new(),
            unescaped: Unescaped::default(),
            scratch: String::new(),
        }
    }

    /// Takes one event. After a failure the stream can still be finished, and none of its calls may run.
    pub fn event(&mut self, body: &mut dyn Body, is_tool: IsTool<'_>) -> Read<()> {
        let outcome = self.reader.take(body, &mut self.progress, is_tool);
        outcome.inspect_err(|_| self.progress.break_off())
    }

    /// Takes the bytes of the response, cut anywhere. A failure is as for [`Self::event`], and the rest is not read.
    pub fn bytes(&mut self, mut bytes: &[u8], is_tool: IsTool<'_>, watcher: Watcher<'_>) -> Read<()> {
        while !bytes.is_empty() {
            let used = self.take_some(bytes, is_tool).inspect_err(|_| self.progress.break_off())?;
            watcher(&mut self.progress);
            bytes = &bytes[used..];
        }
        Ok(())
    }

    /// Takes at most one event, and gives how many bytes it used.
    #[inline]
    fn take_some(&mut self, bytes: &[u8], is_tool: IsTool<'_>) -> Read<usize> {
        if self.events.is_between_server_sent() {
            if let Some(repeat) = self.reader.prediction.repeat(bytes, &mut self.scratch) {
                self.progress.add(repeat.target, repeat.piece)?;
                return Ok(repeat.len);
            }
            if let Some(usual_event) = self.conversation.usual_event
                && let Some(len) = usual_event(bytes, &mut self.progress, &mut self.scratch)?
            {
                self.reader.prediction.forget();
                self.reader.has_known_event = true;
                return Ok(len);
            }
        }
        self.read_some(bytes, is_tool)
    }

    #[inline(never)]
    fn read_some(&mut self, bytes: &[u8], is_tool: IsTool<'_>) -> Read<usize> {
        let Self { progress, events, reader, tokens, unescaped, .. } = self;
        events.read(bytes, &mut |event| reader.take_text(event, progress, tokens, unescaped, is_tool))
    }

    /// Takes what is left at the end of the stream.
    pub fn finish(&mut self, is_tool: IsTool<'_>) -> Read<()> {
        let outcome = self.take_rest(is_tool).inspect_err(|_| self.progress.break_off());
        self.progress.end_commentary();
        self.progress.conclude();
        outcome
    }

    fn take_rest(&mut self, is_tool: IsTool<'_>) -> Read<()> {
        let Self { progress, events, reader, tokens, unescaped, .. } = self;
        // An event that is no JSON was cut, and is left out.
        if let Some(data) = events.unterminated()?
            && (data == DONE || utf8(&data).and_then(checked).is_ok())
        {
            reader.take_text(data[..].into(), progress, tokens, unescaped, is_tool)?;
        }
        // An empty turn would end an agent's loop without a word.
        if reader.has_unknown_event && !reader.has_known_event {
            let expected = reader.conversation.expected;
            return Err(Unreadable::Form(format!("none of the events is known; expected the stream of {expected}")));
        }
        Ok(())
    }
}

impl Reader {
    /// Reads an event in full, and makes it the model of the next one if it can. It is checked whole before any of it
    /// is used.
    fn take_text(
        &mut self,
        event: Event<'_>,
        progress: &mut Progress,
        tokens: &mut Vec<Token>,
        unescaped: &mut Unescaped,
        is_tool: IsTool<'_>,
    ) -> Read<()> {
        if event.data == DONE {
            // A proxy says this whatever became of its server, but only a response that has ended has a usage.
            if progress.turn.usage.is_some() {
                progress.end_without_reason();
            }
            return Ok(());
        }
        let text = utf8(event.data)?;
        let Some(mut tape) = Tape::new(text, tokens, unescaped) else {
            return self.take(&mut checked(text)?, progress, is_tool);
        };
        self.take(&mut tape, progress, is_tool)?;
        if let Some((piece, target)) = progress.lone_piece()
            && let Some((frame, offset)) = event.frame
        {
            self.prediction.learn(frame, offset, &tape, piece, target);
        }
        Ok(())
    }

    fn take(&mut self, body: &mut dyn Body, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<()> {
        self.prediction.forget();
        progress.begin_event();
        match self.interpret(body, progress, is_tool) {
            Ok(true) => self.has_known_event = true,
            Ok(false) => self.has_unknown_event = true,
            Err(error) if error.is_broken_call() => {
                self.has_known_event = true;
                progress.end(Ending::MALFORMED);
            }
            Err(error) => return Err(error),
        }
        progress.spend(0)
    }

    /// Says whether the event is known.
    fn interpret(&self, body: &mut dyn Body, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<bool> {
        let root = body.root();
        if body.kind(root) != Kind::Object {
            return Err(Unreadable::Form("expected an event, or the bytes of a stream".into()));
        }
        let is_known = (self.conversation.event)(body, root, progress, is_tool)?;
        if !is_known {
            self.check_unknown(body, is_tool)?;
        }
        Ok(is_known)
    }

    /// APIs add kinds of event, and SDKs' helpers have their own, so an unknown event is passed over. That does not
    /// hold for an error, another API's event, or a whole response.
    #[cold]
    fn check_unknown(&self, body: &mut dyn Body, is_tool: IsTool<'_>) -> Read<()> {
        let root = body.root();
        fields!(body, root, { kind: "type" | "event_type" });
        check_for_error(body, root, !kind.is_set())?;
        for (name, other) in conversations() {
            if (other.event)(body, root, &mut Progress::default(), is_tool) == Ok(true) {
                return Err(Unreadable::Form(format!("this is an event in the form of '{name}'")));
            }
        }
        match (self.conversation.read)(body, root, &mut Turn::new(Ending::BARE))? {
            Fit::Response => Err(Unreadable::Form("this is a whole response; give it to tools.read()".into())),
            _ => Ok(()),
        }
    }
}

#[inline]
fn utf8(data: &[u8]) -> Read<Str<'_>> {
    Str::from_utf8(data).map_err(|fault| Unreadable::not_json(fault.into()))
}

fn checked(text: Str<'_>) -> Read<TextBody<'_>> {
    TextBody::new(text).finish()?;
    Ok(TextBody::new(text))
}
