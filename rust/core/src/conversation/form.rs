//! The neutral form: messages that hold text, media, calls and results.

use std::borrow::Cow;

use serde_json::Value;

use super::{Fitting, Media, Node, Place};
use crate::provider::Sent;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    System,
    /// The user, and the results of calls.
    User,
    Model,
}

#[derive(Debug)]
pub struct Message<'a> {
    pub role: Role,
    pub blocks: Vec<Block<'a>>,
    /// The JSON around the blocks. `None` where the one block is the whole message, as a Responses item is.
    pub(crate) given: Option<&'a Node<'a>>,
    /// Whether blocks were added or taken away.
    pub(crate) is_changed: bool,
    /// What its reader has left out because its own API refuses it, as a note.
    pub(crate) flaw: Option<&'static str>,
    /// Its position in the caller's list, for notes.
    pub(crate) position: usize,
}

#[derive(Debug)]
pub struct Block<'a> {
    pub content: Content<'a>,
    /// The JSON that it was read from, as long as it is on its way to the same API.
    pub(crate) given: Option<&'a Node<'a>>,
    pub(crate) is_changed: bool,
    /// The JSON of a block that was added in its API's own form.
    made: Option<Box<Value>>,
}

#[derive(Debug)]
pub enum Content<'a> {
    Text(Cow<'a, str>),
    /// Reasoning without a signature. Readers give `Other` instead, since only its own API takes reasoning back.
    Reasoning(Cow<'a, str>),
    Media(Media<'a>),
    Call(Call<'a>),
    Answer(Answer<'a>),
    /// Something that only its own API knows, by the name of its kind.
    Other(&'a str),
}

#[derive(Debug, Default)]
pub struct Call<'a> {
    pub id: Option<Cow<'a, str>>,
    pub name: Cow<'a, str>,
    pub namespace: Option<Cow<'a, str>>,
    pub arguments: Arguments<'a>,
    /// What its result must repeat, as JSON.
    pub echo: Option<String>,
}

#[derive(Debug, Clone)]
pub enum Arguments<'a> {
    /// JSON text.
    Text(Cow<'a, str>),
    Value(Box<Value>),
    Given(&'a Node<'a>),
    /// The input of a custom tool.
    FreeText(Cow<'a, str>),
}

/// The result of one call.
#[derive(Debug, Default)]
pub struct Answer<'a> {
    pub id: Option<Cow<'a, str>>,
    /// As the model called it.
    pub name: Cow<'a, str>,
    /// What the call asks to have repeated, as JSON.
    pub echo: Option<Cow<'a, str>>,
    /// True if the tool takes free text, and not JSON.
    pub is_for_free_text: bool,
    /// The whole result, with media described by type and size.
    pub text: Cow<'a, str>,
    pub is_json: bool,
    pub failed: bool,
    /// Empty unless the result holds more than text.
    pub parts: Vec<Content<'a>>,
    /// The result as its own API had it. A writer sends it in place of `text` and `parts`.
    pub given: Option<&'a Node<'a>>,
}

impl<'a> Message<'a> {
    pub fn new(role: Role, contents: impl IntoIterator<Item = Content<'a>>) -> Self {
        Self::of(role, contents.into_iter().map(Block::new).collect())
    }

    pub(crate) fn of(role: Role, blocks: Vec<Block<'a>>) -> Self {
        Self { role, blocks, given: None, is_changed: false, flaw: None, position: 0 }
    }

    pub(crate) fn read(role: Role, blocks: Vec<Block<'a>>, given: &'a Node<'a>) -> Self {
        Self { given: Some(given), ..Self::of(role, blocks) }
    }

    /// A message that is one block, such as a Responses item.
    pub(crate) fn item(role: Role, content: Content<'a>, given: &'a Node<'a>) -> Self {
        Self::of(role, vec![Block::read(content, given)])
    }

    pub(crate) fn leave_out(&mut self, flaw: &'static str) {
        self.flaw = Some(flaw);
        self.is_changed = true;
    }

    /// Whether its one block was given as a whole message.
    pub(crate) fn is_item(&self) -> bool {
        self.given.is_none() && matches!(&self.blocks[..], [only] if only.is_given())
    }

    pub(crate) fn has_calls(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block.content, Content::Call(_)))
    }

    pub(crate) fn needs_writing(&self) -> bool {
        self.is_changed || self.blocks.iter().any(|block| block.is_changed)
    }
}

impl<'a> Block<'a> {
    pub(crate) fn new(content: Content<'a>) -> Self {
        Self { content, given: None, is_changed: false, made: None }
    }

    pub(crate) fn read(content: Content<'a>, given: &'a Node<'a>) -> Self {
        Self { given: Some(given), ..Self::new(content) }
    }

    pub(super) fn made(json: Value) -> Self {
        Self { made: Some(json.into()), ..Self::new(Content::Other("a built-in tool's result")) }
    }

    /// What stands in the place of a block that was taken.
    pub(super) fn gone() -> Self {
        Self::new(Content::Other(""))
    }

    pub(super) fn is_gone(&self) -> bool {
        matches!(self.content, Content::Other("")) && self.given.is_none()
    }

    pub(crate) fn is_given(&self) -> bool {
        self.given.is_some()
    }

    /// Whether it is text or media, which every API has within a message.
    pub(crate) fn is_part(&self) -> bool {
        matches!(self.content, Content::Text(_) | Content::Media(_))
    }

    /// Makes it another kind of block, which keeps nothing of what was given.
    pub(crate) fn replace(&mut self, content: Content<'a>) {
        *self = Self { is_changed: true, ..Self::new(content) };
    }

    /// The block as it was given, with whatever `write` makes of its changes. `None` if the API has no form for it.
    pub(crate) fn written(self, write: impl FnOnce(Content<'a>) -> Option<Sent<'a>>) -> Option<Sent<'a>> {
        match self.given {
            Some(given) if !self.is_changed => Some(Sent::Given(given)),
            Some(given) => write(self.content).map(|written| written.over(given)),
            None => self.made.map(Sent::Value).or_else(|| write(self.content)),
        }
    }
}

impl Default for Arguments<'_> {
    fn default() -> Self {
        Self::Text("{}".into())
    }
}

impl<'a> Arguments<'a> {
    /// The key of the one string that free text becomes for an API without custom tools.
    pub const FREE_TEXT_KEY: &'static str = "input";

    /// A string is JSON text. Anything else is data.
    pub(crate) fn read(given: &'a Node<'a>) -> Self {
        match given {
            Node::Null => Self::Text("".into()),
            Node::Text(text) => Self::Text(Cow::Borrowed(text)),
            data => Self::Given(data),
        }
    }

    pub(crate) fn is_free_text(&self) -> bool {
        matches!(self, Self::FreeText(_))
    }

    /// JSON text, or the free text itself.
    pub(crate) fn into_text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) | Self::FreeText(text) => text,
            Self::Value(value) => value.to_string().into(),
            Self::Given(data) => data.to_json().into(),
        }
    }

    pub(crate) fn into_data(self) -> Sent<'a> {
        match self {
            Self::Text(text) => Sent::parsed(text),
            Self::Value(value) => Sent::Value(value),
            Self::Given(data) => Sent::Given(data),
            Self::FreeText(text) => Sent::Object(vec![(Self::FREE_TEXT_KEY, text.into())]),
        }
    }
}

impl<'a> Answer<'a> {
    /// The result under `key`: a string, a list of the API's blocks, or other data.
    pub(crate) fn read(
        holder: &'a Node<'a>,
        key: &str,
        read_part: impl Fn(&'a Node<'a>) -> Fitting<'a, Content<'a>>,
    ) -> Fitting<'a, Self> {
        let given = &holder[key];
        let mut answer = Self { given: Some(given).filter(|given| given.is_set()), ..Self::default() };
        match given {
            Node::Null => {}
            Node::Text(text) => answer.text = Cow::Borrowed(text),
            Node::List(blocks) => answer.set_parts(blocks.iter().map(read_part).collect::<Result<_, _>>()?),
            data => {
                answer.text = data.to_json().into();
                answer.is_json = true;
            }
        }
        Ok(answer)
    }

    /// Sets `parts`, and the `text` that stands for them.
    pub(crate) fn set_parts(&mut self, mut parts: Vec<Content<'a>>) {
        self.is_json = false;
        if let [Content::Text(only)] = &mut parts[..] {
            self.text = std::mem::take(only);
            return self.parts.clear();
        }
        let lines = parts.iter().filter_map(|part| match part {
            Content::Text(text) => Some(Cow::Borrowed(&**text)),
            Content::Media(media) => Some(media.description().into()),
            _ => None,
        });
        self.text = lines.collect::<Vec<_>>().join("\n").into();
        self.parts = parts;
        if self.parts.iter().all(|part| matches!(part, Content::Text(_))) {
            self.parts.clear();
        }
    }

    /// The text, for an API whose results have no flag for failure.
    pub(crate) fn take_flagged_text(&mut self) -> Sent<'a> {
        if self.failed {
            return format!("Error: {}", self.text).into();
        }
        std::mem::take(&mut self.text).into()
    }

    /// The result as it was given, or else its parts as an API's blocks.
    ///
    /// `None` if the API `takes` none of the media, so that `text` says it all.
    pub(crate) fn take_blocks(
        &mut self,
        takes: fn(&Media<'_>, Place) -> bool,
        write: impl FnMut(Content<'a>) -> Option<Sent<'a>>,
    ) -> Option<Sent<'a>> {
        if let Some(given) = self.given {
            return Some(Sent::Given(given));
        }
        let takes = |media: &Media<'_>| takes(media, Place::Result);
        if !self.parts.iter().any(|part| matches!(part, Content::Media(media) if takes(media))) {
            return None;
        }
        let sendable = std::mem::take(&mut self.parts).into_iter().filter_map(|part| match part {
            Content::Media(media) if !takes(&media) => Some(Content::Text(media.description().into())),
            Content::Text(text) if text.trim().is_empty() => None,
            part => Some(part),
        });
        Some(Sent::List(sendable.filter_map(write).collect()))
    }
}
