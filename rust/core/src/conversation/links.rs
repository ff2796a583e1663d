//! Mends the blocks that only their own API knows, and that it refuses without their partner.
//!
//! These are reasoning and the calls and results of built-in tools. A cut or a trimmed history parts them.

use ahash::AHashSet;
use serde_json::Value;

use super::notes::quoted;
use super::pairing::NO_RESULT;
use super::request::Draft;
use super::{Answer, Block, Content, Message, Node, Role};

/// What such a block needs.
#[derive(Clone, Copy)]
pub(crate) enum Link<'a> {
    /// More of the model's turn must follow it.
    Reasoning,
    /// The server adds the result, at the latest before the user speaks again.
    ServerCall(&'a str),
    /// The client owes the result, which the function writes for the call.
    ClientCall(&'a str, fn(&Value, Answer<'_>) -> Value),
    Result(&'a str),
}

type LinkOf = for<'a> fn(&'a Node<'a>) -> Option<Link<'a>>;

fn link<'a>(block: &Block<'a>, link_of: LinkOf) -> Option<Link<'a>> {
    block.given.filter(|_| matches!(block.content, Content::Other(_))).and_then(link_of)
}

fn kind_of<'a>(block: &Block<'a>) -> &'a str {
    block.given.map_or("", |given| given["type"].word())
}

impl<'a> Draft<'a> {
    /// Whether the last message is a result that the client has given to a built-in tool's call.
    pub(super) fn ends_in_built_in_result(&self) -> bool {
        let Some(last) = self.messages.last().filter(|last| last.is_item()) else { return false };
        matches!(link(&last.blocks[0], self.source.link_of), Some(Link::Result(_)))
    }

    pub(super) fn mend_links(&mut self) {
        let link_of = self.source.link_of;
        let mut blocks = self.messages.iter().flat_map(|message| &message.blocks);
        if self.is_foreign || !blocks.any(|block| link(block, link_of).is_some()) {
            return;
        }
        let answered = self.settle_built_in_results();
        // What a block needs comes after it, so this goes backwards.
        let mut next_role = None;
        let mut is_user_ahead = false;
        for message in self.messages.iter_mut().rev() {
            let has_calls = message.has_calls();
            for index in (0..message.blocks.len()).rev() {
                let block = &message.blocks[index];
                let kind = kind_of(block);
                let lack = match link(block, link_of) {
                    Some(Link::Reasoning) if next_role != Some(Role::Model) => "nothing of the model's after it",
                    // Beside a call of the client's, the server runs it once it has that result.
                    Some(Link::ServerCall(id)) if is_user_ahead && !has_calls && !answered.contains(id) => "no result",
                    Some(Link::ClientCall(id, write)) if !answered.contains(id) => {
                        self.notes.add(message.position, format!("{} has no result, and gets a failure", quoted(kind)));
                        add_failure(message, index, id, write);
                        next_role = Some(message.role);
                        continue;
                    }
                    _ => {
                        next_role = Some(message.role);
                        continue;
                    }
                };
                self.notes.add(message.position, format!("{} has {lack}, and is left out", quoted(kind)));
                // It is cleared away below, in one pass.
                message.blocks[index] = Block::gone();
                message.is_changed = true;
            }
            message.blocks.retain(|block| !block.is_gone());
            is_user_ahead |= message.role == Role::User;
        }
    }

    /// Leaves out the results whose call is missing, and gives the ids of the calls that have a result.
    fn settle_built_in_results(&mut self) -> AHashSet<&'a str> {
        let link_of = self.source.link_of;
        let mut called = AHashSet::new();
        let mut answered = AHashSet::new();
        for message in &mut self.messages {
            message.blocks.retain(|block| {
                match link(block, link_of) {
                    Some(Link::ServerCall(id) | Link::ClientCall(id, _)) => called.extend([id]),
                    Some(Link::Result(id)) if !called.contains(id) && !self.continues_stored => {
                        let kind = quoted(kind_of(block));
                        self.notes.add(message.position, format!("{kind} has no call, and is left out"));
                        message.is_changed = true;
                        return false;
                    }
                    Some(Link::Result(id)) => answered.extend([id]),
                    // Responses lets a function's output answer the call of a built-in tool.
                    _ if matches!(block.content, Content::Answer(_)) => {
                        answered.extend(block.given.and_then(|given| given["call_id"].text()));
                    }
                    _ => {}
                }
                true
            });
        }
        answered
    }
}

fn add_failure(message: &mut Message<'_>, index: usize, id: &str, write: fn(&Value, Answer<'_>) -> Value) {
    let Some(call) = message.blocks[index].given else { return };
    let failure = Answer { id: Some(id.into()), text: NO_RESULT.into(), failed: true, ..Answer::default() };
    message.blocks.push(Block::made(write(&call.to_value(), failure)));
    message.is_changed = true;
}
