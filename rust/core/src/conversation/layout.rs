//! Arranges whole messages as an API wants them: the system prompt apart, none empty, and the roles in turn.

use std::borrow::Cow;

use super::request::Draft;
use super::{Content, Layout, Message, Role};

/// What the user says where an API needs a message of theirs, and there is none.
const FILLER: &str = "(no message)";

impl<'a> Draft<'a> {
    /// Takes the system messages that the target has no place for among the others, and gives their text.
    pub(super) fn take_system(&mut self) -> Vec<Cow<'a, str>> {
        let has_blocks = matches!(self.target.layout, Layout::Blocks { .. });
        if self.target.system_key.is_none() || !(self.is_foreign || has_blocks) {
            return Vec::new();
        }
        let leading = self.messages.iter().take_while(|message| message.role == Role::System).count();
        // A later one stays where it is, if the API has such messages or it was given one.
        let end = if self.is_foreign && !self.target.has_system_messages { self.messages.len() } else { leading };
        let taken: Vec<_> = self.messages.extract_if(..end, |message| message.role == Role::System).collect();
        let mut texts = Vec::new();
        for (index, message) in taken.into_iter().enumerate() {
            if index >= leading || !self.is_foreign {
                self.notes.add(message.position, "a system message is moved into the system prompt");
            }
            for block in message.blocks {
                match block.content {
                    Content::Text(text) => texts.push(text),
                    Content::Other(kind) => self.notes.leave_out(message.position, kind),
                    _ => self.notes.leave_out(message.position, "media in a system message"),
                }
            }
        }
        texts
    }

    /// `asks` is true if the last message that was given is not the model's, so that the model is to answer it.
    pub(super) fn arrange(&mut self, asks: bool) {
        let old = std::mem::take(&mut self.messages);
        self.messages.reserve(old.len());
        for message in old {
            if message.blocks.is_empty() {
                if !message.is_changed {
                    self.notes.add(message.position, "an empty message is left out");
                }
            } else if self.joins_last(&message) {
                self.join_last(message);
            } else {
                self.messages.push(message);
            }
        }
        if self.needs_opening() {
            self.notes.add(self.messages[0].position, "a message of the user's is put before the model's first");
            self.messages.insert(0, filler());
        }
        // Within one API, the result of a built-in tool counts as part of the model's turn, yet asks for an answer.
        let is_answerable = |last: &Message<'_>| last.role != Role::Model || self.ends_in_built_in_result();
        if asks && !self.messages.last().is_some_and(is_answerable) {
            self.notes
                .add_at(self.source.messages_key, "nothing is left to answer, so a message of the user's is added");
            self.messages.push(filler());
        }
    }

    /// Takes white space off the end of a turn that the model is to go on with, such as one that was cut.
    pub(super) fn trim_end(&mut self) {
        let is_judged = |last: &&mut Message<'_>| last.role == Role::Model && self.target.checks_content;
        let Some(last) = self.messages.last_mut().filter(is_judged) else { return };
        let Some(block) = last.blocks.last_mut() else { return };
        if let Content::Text(text) = &mut block.content
            && text.ends_with(char::is_whitespace)
        {
            *text = text.trim_end().to_owned().into();
            block.is_changed = true;
            self.notes.add(last.position, "white space at the end of the model's last message is left out");
        }
    }

    fn joins_last(&self, message: &Message<'a>) -> bool {
        let Some(last) = self.messages.last().filter(|last| last.role == message.role) else { return false };
        match self.target.layout {
            Layout::Blocks { alternates, .. } => {
                self.is_foreign || alternates || (message.role == Role::User && last.given.is_none())
            }
            Layout::ResultMessages => self.is_foreign && message.role == Role::Model,
            Layout::Items => false,
        }
    }

    fn join_last(&mut self, message: Message<'a>) {
        let Some(last) = self.messages.last_mut() else { return };
        if last.given.is_some() && !message.is_changed {
            self.notes.add(message.position, "the message is joined to the one before it, as roles must alternate");
        }
        last.blocks.extend(message.blocks);
        last.is_changed = true;
    }

    fn needs_opening(&self) -> bool {
        let Layout::Blocks { opens_with_user, alternates } = self.target.layout else { return false };
        let Some(first) = self.messages.first().filter(|first| first.role == Role::Model) else { return false };
        !self.continues_stored && (self.is_foreign || alternates || (opens_with_user && first.has_calls()))
    }
}

fn filler<'a>() -> Message<'a> {
    Message::new(Role::User, [Content::Text(FILLER.into())])
}
