//! From a conversation in one API's form to the keys of a request in another's, or in the same.

use std::borrow::Cow;

use super::api::PROMPT_KEYS;
use super::notes::Notes;
use super::pairing::Pairing;
use super::{Content, Fitting, Message, Node, Offered, Origin, Refused, Requests, Role, Tools};
use crate::provider::{Conversation, Sent, is_key};
use crate::schema::Note;

/// What the caller asks for.
pub struct Order<'a> {
    /// A list of messages, or a request.
    pub conversation: &'a Node<'a>,
    pub source: &'static Conversation,
    pub target: &'static Conversation,
    pub origin: Origin<'a>,
    pub tools: &'a dyn Tools,
    /// "auto", "required", "none" or the declared name of a tool.
    pub choice: Option<&'a str>,
    pub parallel: Option<bool>,
}

pub struct Request<'a> {
    /// An object with the system prompt, the messages and the tool choice. The host adds the tools.
    pub keys: Sent<'a>,
    pub offered: Offered<'a>,
    pub notes: Vec<Note>,
}

/// A conversation between reading and writing. The steps that mend it are in the files beside this one.
pub(super) struct Draft<'a> {
    pub messages: Vec<Message<'a>>,
    pub source: &'static Requests,
    pub target: &'static Requests,
    /// True if it goes to another API than it came from.
    pub is_foreign: bool,
    /// True if the target holds the earlier messages, so that a result may answer a call that is not here.
    pub continues_stored: bool,
    pub notes: Notes<'a>,
}

pub fn request<'a>(order: &Order<'a>) -> Result<Request<'a>, Refused> {
    let given = order.conversation;
    let (source, target) = (order.source.requests, order.target.requests);
    let messages = read_messages(given, source).map_err(|misfit| misfit.locate(given))?;
    let prompt = read_prompt(given, source).map_err(|misfit| misfit.locate(given))?;
    let mut draft = Draft {
        messages,
        source,
        target,
        is_foreign: source.api != target.api,
        continues_stored: false,
        notes: Notes::new(source.messages_key),
    };
    draft.note_flaws();
    draft.find_stored(given);
    let asks = draft.messages.last().is_some_and(|last| last.role != Role::Model) || draft.ends_in_built_in_result();

    // Results are matched while calls still have the names and ids that they were given.
    let pairing = Pairing::of(&draft.messages, source.layout);
    draft.mend_arguments(order.target.sends_text);
    if draft.is_foreign {
        draft.leave_source();
    }
    draft.restate(order.origin, order.tools);
    draft.pair(&pairing);
    draft.mend_blocks();
    draft.mend_links();
    let system = draft.system(given, prompt);
    draft.arrange(asks);
    draft.trim_end();

    let (choice, offered) = draft.choose(order, given)?;
    let mut keys = Vec::from_iter(target.system_key.zip(system));
    keys.push((target.messages_key, draft.write(given)));
    if let Sent::Object(choice) = choice {
        keys.extend(choice);
    }
    Ok(Request { keys: Sent::Object(keys), offered, notes: draft.notes.finish() })
}

fn read_messages<'a>(given: &'a Node<'a>, source: &Requests) -> Fitting<'a, Vec<Message<'a>>> {
    let listed = match given {
        Node::List(_) => given,
        Node::Object(_) => &given[source.messages_key],
        _ => return Err(given.misfit("a list of messages or a request")),
    };
    let items = match listed {
        Node::List(items) => &items[..],
        // Some APIs take the user's text or one message in place of a list. The others' readers refuse those.
        Node::Text(_) | Node::Object(_) => std::slice::from_ref(listed),
        _ => return Err(given.misfit_at(source.messages_key, "a list of messages")),
    };
    let mut messages = Vec::with_capacity(items.len());
    for (position, item) in items.iter().enumerate() {
        let mut message = (source.read)(item)?;
        if message.role != Role::Model && message.has_calls() {
            return Err(item.misfit_at("role", "the model's role for a message with calls"));
        }
        message.position = position;
        messages.push(message);
    }
    Ok(messages)
}

/// The blocks of a request's system prompt, which is a string, a list of blocks, or a message with parts.
fn read_prompt<'a>(given: &'a Node<'a>, source: &Requests) -> Fitting<'a, Vec<&'a Node<'a>>> {
    // A prompt under another API's key would be lost.
    for other in PROMPT_KEYS.iter().filter(|other| !source.system_key.is_some_and(|own| is_key(own, other))) {
        given.forbid(&[other])?;
    }
    let Some(key) = source.system_key else { return Ok(Vec::new()) };
    let prompt = &given[key];
    let prompt = if prompt["parts"].is_set() { &prompt["parts"] } else { prompt };
    let blocks = match prompt {
        Node::Null => &[],
        Node::List(blocks) => &blocks[..],
        _ => std::slice::from_ref(prompt),
    };
    match blocks.iter().find(|block| block.text().is_none() && !block.is_object()) {
        Some(block) => Err(block.misfit("text")),
        None => Ok(blocks.iter().collect()),
    }
}

impl<'a> Draft<'a> {
    fn note_flaws(&mut self) {
        for message in &self.messages {
            if let Some(flaw) = message.flaw {
                self.notes.add(message.position, flaw);
            }
        }
    }

    fn find_stored(&mut self, given: &'a Node<'a>) {
        let key = self.source.stored_keys.iter().find(|key| given[key].is_set());
        if let Some(key) = key.filter(|_| self.is_foreign) {
            self.notes.add_at(key, "the messages that the server has stored cannot go to another provider");
        }
        let mut blocks = self.messages.iter().flat_map(|message| &message.blocks);
        let has_references = blocks.any(|block| matches!(block.content, Content::Other("item_reference")));
        self.continues_stored = !self.is_foreign && (key.is_some() || has_references);
    }

    /// The value of the target's key for the system prompt. Without such a key, the prompt becomes the first message.
    fn system(&mut self, given: &'a Node<'a>, prompt: Vec<&'a Node<'a>>) -> Option<Sent<'a>> {
        let taken = self.take_system();
        let key = self.source.system_key.unwrap_or_default();
        if !self.is_foreign && taken.is_empty() {
            return self.own_prompt(key, &given[key], prompt);
        }
        let mut texts: Vec<Cow<'a, str>> = Vec::new();
        for block in prompt {
            let text = [block, &block["text"], &block["guardContent"]["text"]["text"]].into_iter().find_map(Node::text);
            texts.extend(text.map(Cow::from));
            if block.members().iter().any(|(key, value)| !matches!(*key, "type" | "text") && value.is_set()) {
                self.notes.add_at(key, "of a block of the system prompt, only the text is sent");
            }
        }
        texts.extend(taken);
        texts.retain(|text| !text.trim().is_empty());
        if texts.is_empty() {
            return None;
        }
        if self.target.system_key.is_some() {
            return Some((self.target.write_system)(texts));
        }
        self.messages.insert(0, Message::new(Role::System, [Content::Text(texts.join("\n\n").into())]));
        None
    }

    /// A system prompt that stays with its API, without the blank blocks that this refuses.
    fn own_prompt(&mut self, key: &str, whole: &'a Node<'a>, mut blocks: Vec<&'a Node<'a>>) -> Option<Sent<'a>> {
        let count = blocks.len();
        blocks.retain(|block| !(self.target.checks_content && block.is_blank_text()));
        if blocks.len() == count {
            return (count > 0).then_some(Sent::Given(whole));
        }
        self.notes.add_at(key, "blank text is left out");
        (!blocks.is_empty()).then(|| Sent::List(blocks.into_iter().map(Sent::Given).collect()))
    }

    fn write(&mut self, given: &'a Node<'a>) -> Sent<'a> {
        let listed = &given[self.source.messages_key];
        let is_alone = listed.text().is_some();
        if is_alone && matches!(&self.messages[..], [only] if only.given.is_some() && !only.needs_writing()) {
            return Sent::Given(listed);
        }
        let mut written = Vec::with_capacity(self.messages.len());
        for message in std::mem::take(&mut self.messages) {
            match message.given {
                Some(given) if given.is_object() && !message.needs_writing() => written.push(Sent::Given(given)),
                _ => self.write_anew(message, &mut written),
            }
        }
        Sent::List(written)
    }

    fn write_anew(&self, message: Message<'a>, written: &mut Vec<Sent<'a>>) {
        let start = written.len();
        let given = message.given;
        (self.target.write)(message, written);
        let [only] = &mut written[start..] else { return };
        if let Some(given) = given {
            // The keys that the neutral form does not hold stay.
            let anew = std::mem::replace(only, Sent::Omitted);
            *only = anew.over(given);
        } else if let Some(mark) = self.target.mark_foreign.filter(|_| self.is_foreign) {
            mark(only);
        }
    }
}
