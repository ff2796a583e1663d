//! Mends what single blocks hold: arguments that do not parse, blank text, and what the provider cannot be sent.

use std::borrow::Cow;

use super::notes::{Notes, quoted};
use super::request::Draft;
use super::{Answer, Arguments, Block, Content, Media, Message, Node, Place, Requests, Role};
use crate::json::Str;
use crate::plan::Plan;
use crate::run::{Discard, run_text};

impl<'a> Draft<'a> {
    /// Arguments must be a JSON object, in the API's own way. Some servers refuse every request once one is not.
    pub(super) fn mend_arguments(&mut self, sends_text: bool) {
        let any_json = Plan::unconstrained();
        let is_object = |text: &str| {
            text.trim_ascii_start().starts_with('{')
                && run_text(&any_json, Str::new(text), 0..text.len(), false, &mut Discard).is_ok()
        };
        for message in &mut self.messages {
            for block in &mut message.blocks {
                let Content::Call(call) = &mut block.content else { continue };
                let (is_text, is_sound) = match &call.arguments {
                    Arguments::Text(text) => (true, is_object(text)),
                    Arguments::Given(data) => (false, data.is_object()),
                    Arguments::Value(_) | Arguments::FreeText(_) => continue,
                };
                if is_sound && (is_text == sends_text || self.is_foreign) {
                    continue;
                }
                let name = quoted(&call.name);
                let note = if is_sound {
                    format!("the arguments of {name} are sent in the provider's own form")
                } else {
                    let broken = std::mem::take(&mut call.arguments).into_text();
                    format!("the arguments of {name} are no JSON object, and are sent as {{}}: {}", quoted(&broken))
                };
                self.notes.add(message.position, note);
                block.is_changed = true;
            }
        }
    }

    /// Lets go of the JSON that was given, with all that only its own API knows.
    pub(super) fn leave_source(&mut self) {
        let private_keys = self.source.private_keys;
        for message in &mut self.messages {
            let mut forget = |given: &mut Option<&'a Node<'a>>| {
                for (key, value) in given.take().map(Node::members).unwrap_or_default() {
                    if private_keys.contains(key) && holds_something(value) {
                        self.notes.leave_out(message.position, key);
                    }
                }
            };
            forget(&mut message.given);
            for block in &mut message.blocks {
                forget(&mut block.given);
                match &mut block.content {
                    Content::Call(call) => call.echo = None,
                    Content::Answer(answer) => answer.given = None,
                    _ => {}
                }
            }
        }
    }

    pub(super) fn mend_blocks(&mut self) {
        if !self.is_foreign && !self.target.checks_content {
            return;
        }
        for message in &mut self.messages {
            let mut mender = Mender {
                target: self.target,
                is_foreign: self.is_foreign,
                notes: &mut self.notes,
                position: message.position,
                displaced: Vec::new(),
            };
            mender.message(message);
        }
    }
}

fn holds_something(value: &Node<'_>) -> bool {
    match value {
        Node::Null | Node::Text("") => false,
        Node::List(items) => !items.is_empty(),
        _ => true,
    }
}

/// Mends the blocks of one message.
struct Mender<'d, 'a> {
    target: &'static Requests,
    is_foreign: bool,
    notes: &'d mut Notes<'a>,
    position: usize,
    /// Media that a result cannot hold, but the user's message can.
    displaced: Vec<Content<'a>>,
}

impl<'a> Mender<'_, 'a> {
    fn message(&mut self, message: &mut Message<'a>) {
        let place = (message.role == Role::User).then_some(Place::User);
        let count = message.blocks.len();
        message.blocks.retain_mut(|block| self.block(block, place));
        message.is_changed |= message.blocks.len() < count;
        message.blocks.extend(self.displaced.drain(..).map(Block::new));
    }

    /// Says whether the block stays.
    fn block(&mut self, block: &mut Block<'a>, place: Option<Place>) -> bool {
        match &mut block.content {
            Content::Text(text) if text.trim().is_empty() => {
                if !self.is_foreign {
                    self.notes.add(self.position, "blank text is left out");
                }
                return false;
            }
            Content::Other(kind) if self.is_foreign => {
                self.notes.leave_out(self.position, kind);
                return false;
            }
            Content::Media(media) => {
                let was_image = media.is_web_image();
                let is_relabelled = self.relabel(media);
                if !self.can_send(media, place, is_relabelled) {
                    let text = self.in_words(media);
                    block.replace(text);
                } else if is_relabelled {
                    // An image and a document have different keys.
                    block.given = block.given.filter(|_| was_image == media.is_web_image());
                    block.is_changed = true;
                }
            }
            Content::Answer(answer) => block.is_changed |= self.answer(answer),
            _ => {}
        }
        true
    }

    /// Says whether the result has changed.
    fn answer(&mut self, answer: &mut Answer<'a>) -> bool {
        let mut is_changed = self.target.checks_content && self.mend_blanks(answer);
        for part in &mut answer.parts {
            let Content::Media(media) = part else { continue };
            let is_relabelled = self.relabel(media);
            is_changed |= is_relabelled;
            if self.can_send(media, Some(Place::Result), is_relabelled) {
                continue;
            }
            is_changed = true;
            if self.is_foreign && self.can_send(media, Some(Place::User), is_relabelled) {
                self.notes.add(self.position, format!("{} in a result is sent after the results", media.media_type));
                self.displaced.push(Content::Text(format!("From the result of {}:", answer.name).into()));
                let description = Content::Text(media.description().into());
                self.displaced.push(std::mem::replace(part, description));
            } else {
                *part = self.in_words(media);
            }
        }
        if is_changed || (self.is_foreign && !answer.parts.is_empty()) {
            self.rewrite(answer);
        }
        is_changed
    }

    /// Says whether the result must be written anew, as it has a blank block or is a failure that says nothing.
    fn mend_blanks(&mut self, answer: &mut Answer<'a>) -> bool {
        if answer.failed && answer.parts.is_empty() && answer.text.trim().is_empty() {
            self.notes.add(self.position, "a failure without text is given some");
            answer.text = "The call failed.".into();
            return true;
        }
        let has_blanks = answer.given.is_some_and(|given| given.items().iter().any(Node::is_blank_text));
        if has_blanks {
            self.notes.add(self.position, "blank text is left out");
        }
        has_blanks
    }

    fn rewrite(&mut self, answer: &mut Answer<'a>) {
        let mut parts = std::mem::take(&mut answer.parts);
        let has_parts = !parts.is_empty();
        parts.retain(|part| match part {
            Content::Other(kind) => {
                self.notes.leave_out(self.position, kind);
                false
            }
            _ => true,
        });
        answer.given = None;
        if has_parts {
            answer.set_parts(parts);
        }
    }

    /// Gives media the type of its content, and says whether that was another.
    fn relabel(&mut self, media: &mut Media<'a>) -> bool {
        let Some(real) = media.real_type() else { return false };
        self.notes.add(self.position, format!("what is labelled {} is {real}", quoted(&media.media_type)));
        media.media_type = Cow::Borrowed(real);
        true
    }

    /// `place` is `None` in a message that is not the user's.
    fn can_send(&self, media: &mut Media<'a>, place: Option<Place>, is_relabelled: bool) -> bool {
        if self.is_foreign {
            return place.is_some_and(|place| (self.target.takes)(media, place)) && media.standardize();
        }
        // Its own API may know more kinds of address and of content than we do.
        let is_judged = is_relabelled || (media.url().is_none() && (media.is_web_image() || media.is_pdf()));
        !is_judged || (self.target.takes)(media, Place::User)
    }

    /// The text of a text file, and else a description.
    fn in_words(&mut self, media: &Media<'a>) -> Content<'a> {
        if let Some(text) = media.text().filter(|text| !text.trim().is_empty()) {
            self.notes.add(self.position, format!("a document of {} is sent as text", quoted(&media.media_type)));
            return Content::Text(text);
        }
        let description = media.description();
        self.notes.add(
            self.position,
            format!("media that the provider does not take is described: {}", quoted(&description)),
        );
        Content::Text(description.into())
    }
}
