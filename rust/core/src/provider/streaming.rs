//! What reading a stream has in common for every API.

use super::reading::{Conversation, Fit, IsTool, check_for_error, conversations};
use crate::json::{Kind, Str};
use crate::turn::{Body, Ending, Events, Progress, Read, TextBody, Turn, Unreadable, fields};

/// The events of one response, put together.
#[derive(Debug)]
pub struct Stream {
    pub conversation: &'static Conversation,
    pub progress: Progress,
    events: Events,
}

impl Stream {
    pub fn new(conversation: &'static Conversation) -> Self {
        Self { conversation, progress: Progress::default(), events: Events::default() }
    }

    /// Takes one event. After a failure the stream can still be finished, and none of its calls may run.
    pub fn event(&mut self, body: &mut dyn Body, is_tool: IsTool<'_>) -> Read<()> {
        self.take(body, is_tool).inspect_err(|_| self.progress.break_off())
    }

    fn take(&mut self, body: &mut dyn Body, is_tool: IsTool<'_>) -> Read<()> {
        let root = body.root();
        if body.kind(root) != Kind::Object {
            return Err(Unreadable::Form("expected an event, or the bytes of a stream".into()));
        }
        if (self.conversation.event)(body, root, &mut self.progress, is_tool)? {
            return self.progress.spend(0);
        }
        fields!(body, root, { kind: "type" | "event_type" });
        check_for_error(body, root, !kind.is_set())?;
        for (name, other) in conversations() {
            if (other.event)(body, root, &mut Progress::default(), is_tool) == Ok(true) {
                return Err(Unreadable::Form(format!("this is an event in the form of '{name}'")));
            }
        }
        // APIs add kinds of event, and SDKs' helpers have their own. A whole response is neither.
        match (self.conversation.read)(body, root, &mut Turn::new(Ending::BARE))? {
            Fit::Response => Err(Unreadable::Form("this is a whole response; give it to tools.read()".into())),
            _ => Ok(()),
        }
    }

    /// Takes the bytes of the response, cut anywhere.
    pub fn bytes(&mut self, bytes: &[u8], is_tool: IsTool<'_>) -> Read<()> {
        let mut take_all = || {
            self.events.push(bytes)?;
            while let Some(event) = self.events.next_event()? {
                self.take(&mut checked(&event)?, is_tool)?;
            }
            Ok(())
        };
        take_all().inspect_err(|_| self.progress.break_off())
    }

    /// Takes what is left at the end of the stream.
    pub fn finish(&mut self, is_tool: IsTool<'_>) -> Read<()> {
        if self.events.lacks_line_ends() {
            return Err(Unreadable::Content("the events have no line breaks; feed the bytes as they came".into()));
        }
        if self.events.unterminated().is_some_and(|event| checked(&event).is_ok()) {
            self.bytes(b"\n\n", is_tool)?;
        }
        self.progress.conclude();
        Ok(())
    }
}

/// An event is checked whole before any of it is used.
fn checked(event: &[u8]) -> Read<TextBody<'_>> {
    let text = Str::from_utf8(event).map_err(|fault| Unreadable::not_json(fault.into()))?;
    TextBody::new(text).finish().map(|()| TextBody::new(text))
}
