//! What an API must say about its requests, so that conversations can come from it and go to it.

use std::borrow::Cow;

use super::{Choice, Fitting, Link, Media, Message, Node};
use crate::provider::{Sent, is_key};

/// Where the APIs have their system prompts, and where Google's SDK has it.
pub(super) const PROMPT_KEYS: &[&str] = &["system", "instructions", "systemInstruction", "config"];

/// One API's reader and writer, and the rules that it holds a conversation to.
#[derive(Debug)]
pub struct Requests {
    /// The name of the API's first provider. Its dialects share it.
    pub api: &'static str,
    pub(crate) messages_key: &'static str,
    /// `None` where the system prompt is a message like any other.
    pub(crate) system_key: Option<&'static str>,
    /// Whether all its models take a system message in the middle of a conversation.
    pub(crate) has_system_messages: bool,
    /// The key around `tools`, if there is one.
    pub tools_holder: Option<&'static str>,
    /// The keys that hold the tool choice.
    pub(crate) choice_keys: &'static [&'static str],
    /// The keys that point to earlier messages on the server.
    pub(crate) stored_keys: &'static [&'static str],
    /// The keys of messages and blocks that no other API has a place for.
    pub(crate) private_keys: &'static [&'static str],
    /// The keys whose base64 the API's SDK wants as bytes.
    pub binary_keys: &'static [&'static str],

    pub(crate) read: for<'a> fn(&'a Node<'a>) -> Fitting<'a, Message<'a>>,
    pub(crate) read_choice: for<'a> fn(&'a Node<'a>) -> Choice<'a>,
    /// What a block needs that the neutral form does not know.
    pub(crate) link_of: for<'a> fn(&'a Node<'a>) -> Option<Link<'a>>,
    /// Adds one message to a list, as one or more of the API's messages or items.
    pub write: for<'a> fn(Message<'a>, &mut Vec<Sent<'a>>),
    pub(crate) write_system: for<'a> fn(Vec<Cow<'a, str>>) -> Sent<'a>,
    /// An object with the `choice_keys`.
    pub(crate) write_choice: for<'a> fn(&Choice<'a>) -> Sent<'a>,

    pub(crate) layout: Layout,
    pub(crate) ids: Ids,
    pub(crate) takes: fn(&Media<'_>, Place) -> bool,
    /// Whether it refuses blank text, white space at the end of a turn that the model is to go on with, and media that
    /// is empty, too large or mislabelled.
    pub(crate) checks_content: bool,
    /// Whether `write_choice` can ask for one call at a time.
    pub(crate) limits_parallel: bool,
    /// Whether it takes calls and results only beside a list of tools, and has no choice of none.
    pub(crate) needs_tools: bool,
    /// What the first call of each message needs if another API's model has made it.
    pub(crate) mark_foreign: Option<fn(&mut Sent<'_>)>,
}

impl Requests {
    /// Each API starts from this, and has a reader and a writer of its own.
    pub(crate) const USUAL: Self = Self {
        api: "",
        messages_key: "messages",
        system_key: None,
        has_system_messages: false,
        tools_holder: None,
        choice_keys: &[],
        stored_keys: &[],
        private_keys: &[],
        binary_keys: &[],
        read: |given| Err(given.misfit("nothing")),
        read_choice: |_| Choice::default(),
        link_of: |_| None,
        write: |_, _| {},
        write_system: |texts| texts.join("\n\n").into(),
        write_choice: |_| Sent::Omitted,
        layout: Layout::Items,
        ids: Ids::ANY,
        takes: |_, _| false,
        checks_content: false,
        limits_parallel: false,
        needs_tools: false,
        mark_foreign: None,
    };

    /// Whether this key of a request is looked at. The others may hold anything.
    pub fn reads(&self, key: &str) -> bool {
        let keys = [&[self.messages_key], PROMPT_KEYS, self.choice_keys, self.stored_keys];
        keys.into_iter().flatten().any(|known| is_key(key, known))
    }
}

/// How an API arranges messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Each result is a message, and they come right after the message with the calls.
    ResultMessages,
    /// Each call and each result is an item of its own.
    Items,
    /// The results of a turn are the first blocks of one user message.
    Blocks {
        /// The first message must be the user's if the model's would hold a call.
        opens_with_user: bool,
        /// The user and the model must take turns from the start.
        alternates: bool,
    },
}

/// Which ids of calls an API takes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ids {
    pub is_required: bool,
    pub is_valid: fn(&str) -> bool,
    /// Whether all its models take an id that another API has made. Some models want their own ids back.
    pub is_portable: fn(&str) -> bool,
}

impl Ids {
    pub(crate) const ANY: Self = Self { is_required: true, is_valid: |_| true, is_portable: |_| true };
}

/// Where media stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    User,
    Result,
}
