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

    /// `asks` is true if the last message that was given is the user's, so that the model is to answer it.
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
        if asks && self.messages.last().is_none_or(|last| last.role == Role::Model) {
            self.notes.add_at(self.source.messages_key, "the last message held nothing that can be sent");
            self.messages.push(filler());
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
