//! Gives each call one result, right after its turn, and each pair an id of its own.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use ahash::{AHashMap, AHashSet};

use super::ids::Registry;
use super::notes::quoted;
use super::request::Draft;
use super::{Answer, Block, Call, Content, Layout, Message, Role};

pub(super) const NO_RESULT: &str = "No result was recorded for this call. It may or may not have run.";

/// A message, and a block in it.
type Spot = (usize, usize);

#[derive(Clone, Copy)]
struct Pair {
    call: Spot,
    result: Option<Spot>,
}

/// One turn of the model that has calls.
struct Round {
    /// The last of its messages.
    end: usize,
    pairs: Range<usize>,
}

/// Which result answers which call.
#[derive(Default)]
pub(super) struct Pairing {
    pairs: Vec<Pair>,
    rounds: Vec<Round>,
    /// The results that answer no call.
    orphans: Vec<Spot>,
}

/// The calls that wait for a result, under a key that a result may have.
#[derive(Default)]
struct Waiting<'m>(AHashMap<&'m str, VecDeque<usize>>);

impl<'m> Waiting<'m> {
    /// A key that comes again in a later round stands for the later calls.
    fn add(&mut self, key: &'m str, pair: usize, round_start: usize) {
        let queue = self.0.entry(key).or_default();
        if queue.back().is_some_and(|&last| last < round_start) {
            queue.clear();
        }
        queue.push_back(pair);
    }

    fn take(&mut self, key: &str, pairs: &[Pair]) -> Option<usize> {
        let queue = self.0.get_mut(key)?;
        std::iter::from_fn(|| queue.pop_front()).find(|&pair| pairs[pair].result.is_none())
    }
}

impl Pairing {
    pub(super) fn of(messages: &[Message<'_>], layout: Layout) -> Self {
        let mut pairing = Self::default();
        let mut by_id = Waiting::default();
        let mut by_name = Waiting::default();
        let mut without_id = Waiting::default();
        let mut round_start = 0;
        for (position, message) in messages.iter().enumerate() {
            for (index, block) in message.blocks.iter().enumerate() {
                let pair = pairing.pairs.len();
                match &block.content {
                    Content::Call(call) => {
                        match &call.id {
                            Some(id) => by_id.add(id, pair, round_start),
                            None => without_id.add(&call.name, pair, round_start),
                        }
                        by_name.add(&call.name, pair, round_start);
                        by_name.add("", pair, round_start);
                        pairing.pairs.push(Pair { call: (position, index), result: None });
                    }
                    // Names count only where the call or the result has no id.
                    Content::Answer(answer) => {
                        let pairs = &pairing.pairs;
                        let found = match &answer.id {
                            Some(id) => by_id.take(id, pairs).or_else(|| without_id.take(&answer.name, pairs)),
                            None => by_name.take(&answer.name, pairs),
                        };
                        match found {
                            Some(pair) => pairing.pairs[pair].result = Some((position, index)),
                            None => pairing.orphans.push((position, index)),
                        }
                    }
                    _ => {}
                }
            }
            let goes_on = messages.get(position + 1).is_some_and(|next| next.role == Role::Model);
            if round_start < pairing.pairs.len() && (!goes_on || layout == Layout::ResultMessages) {
                pairing.rounds.push(Round { end: position, pairs: round_start..pairing.pairs.len() });
                round_start = pairing.pairs.len();
            }
        }
        pairing
    }
}

impl<'a> Draft<'a> {
    /// Must come before any block is added or taken away, since `pairing` knows them by their places.
    pub(super) fn pair(&mut self, pairing: &Pairing) {
        self.settle_orphans(&pairing.orphans);
        self.settle_ids(&pairing.pairs);
        let mut replies = Vec::new();
        for round in &pairing.rounds {
            let pairs = &pairing.pairs[round.pairs.clone()];
            let is_sound = self.is_in_place(round.end, pairs);
            if !is_sound || self.is_foreign {
                replies.push((round.end, self.gather(round.end, pairs, is_sound)));
            }
        }
        if !replies.is_empty() {
            self.insert(replies);
        }
    }

    fn block(&mut self, (message, block): Spot) -> &mut Block<'a> {
        &mut self.messages[message].blocks[block]
    }

    /// A result without a call becomes text, unless the server has the call.
    fn settle_orphans(&mut self, orphans: &[Spot]) {
        if self.continues_stored || orphans.is_empty() {
            return;
        }
        // Responses lets a function's output answer the call of a built-in tool.
        let blocks = self.messages.iter().flat_map(|message| &message.blocks);
        let unknown = blocks.filter(|block| matches!(block.content, Content::Other(_))).filter_map(|block| block.given);
        let built_in: AHashSet<_> = unknown.filter_map(|given| given["call_id"].text()).collect();
        for &spot in orphans {
            if self.block(spot).given.is_some_and(|given| built_in.contains(given["call_id"].word())) {
                continue;
            }
            let orphan = std::mem::replace(self.block(spot), Block::gone());
            let Content::Answer(answer) = orphan.content else { continue };
            let tool = if answer.name.is_empty() { "a tool" } else { &answer.name };
            let outcome = if answer.failed { "failed" } else { "returned" };
            let text = format!("An earlier call of {tool} {outcome}:\n{}", answer.text);
            self.block(spot).replace(Content::Text(text.into()));
            // Behind the others, so that their places stay the same.
            let media = answer.parts.into_iter().filter(|part| matches!(part, Content::Media(_)));
            self.messages[spot.0].blocks.extend(media.map(Block::new));
            self.notes.add(self.messages[spot.0].position, "a result without its call is sent as text");
        }
    }

    /// Also tells each result the name and the kind of its call, which some APIs want repeated.
    fn settle_ids(&mut self, pairs: &[Pair]) {
        let mut registry = Registry::new(self.target.ids, self.is_foreign, pairs.len());
        let needs_ids = self.target.ids.is_required;
        for pair in pairs {
            let message = &mut self.messages[pair.call.0];
            let block = &mut message.blocks[pair.call.1];
            let Content::Call(call) = &mut block.content else { continue };
            if let Some(id) = registry.replacement(call) {
                let note = match &call.id {
                    Some(old) => format!("the id {} is not valid here or repeats, and is sent as '{id}'", quoted(old)),
                    None => format!("a call of {} has no id, and is given '{id}'", quoted(&call.name)),
                };
                self.notes.add(message.position, note);
                call.id = Some(id);
                block.is_changed = true;
            }
            let is_call_changed = block.is_changed;
            let heading = heading_of(call);
            let Some(result) = pair.result else { continue };
            let block = self.block(result);
            let Content::Answer(answer) = &mut block.content else { continue };
            if answer.is_for_free_text != heading.is_for_free_text {
                block.given = None;
                block.is_changed = true;
            }
            // An API that needs no ids matches results by their names.
            let differs = if needs_ids { answer.id != heading.id } else { answer.name != heading.name };
            block.is_changed |= is_call_changed || differs;
            answer.id = heading.id;
            answer.name = heading.name;
            answer.echo = heading.echo;
            answer.is_for_free_text = heading.is_for_free_text;
            if differs && !is_call_changed && !self.is_foreign {
                self.notes.add(self.messages[result.0].position, "a result is given the id or the name of its call");
            }
        }
    }

    /// Whether the results of a round all come right after it, as the API that they are from wants them.
    fn is_in_place(&self, end: usize, pairs: &[Pair]) -> bool {
        let layout = self.source.layout;
        let is_reply = |block: &Block<'_>| matches!(block.content, Content::Answer(_) | Content::Other(_));
        let is_between = |message: &Message<'_>| layout == Layout::Items && message.role == Role::Model;
        let mut last = (end, usize::MAX);
        for (position, message) in self.messages.iter().enumerate().skip(end + 1) {
            if message.role != Role::User && !is_between(message) {
                break;
            }
            let leading = message.blocks.iter().take_while(|block| is_reply(block)).count();
            last = (position, leading);
            if leading < message.blocks.len() || matches!(layout, Layout::Blocks { .. }) {
                break;
            }
        }
        pairs.iter().all(|pair| pair.result.is_some_and(|result| result.0 > end && result < last))
    }

    /// Takes the results of a round from wherever they are, in the order of its calls.
    fn gather(&mut self, end: usize, pairs: &[Pair], is_sound: bool) -> Message<'a> {
        let mut reply = Message::of(Role::User, Vec::with_capacity(pairs.len()));
        reply.position = self.messages[end].position;
        reply.is_changed = true;
        if !is_sound && !self.only_lacks_results(end, pairs) {
            self.notes.add(reply.position, "the results of these calls are moved up behind them");
        }
        for pair in pairs {
            if let Some(spot) = pair.result {
                self.messages[spot.0].is_changed = true;
                reply.position = self.messages[spot.0].position;
                reply.blocks.push(std::mem::replace(self.block(spot), Block::gone()));
                continue;
            }
            let message = &self.messages[pair.call.0];
            let Content::Call(call) = &message.blocks[pair.call.1].content else { continue };
            self.notes
                .add(message.position, format!("a call of {} has no result, and gets a failure", quoted(&call.name)));
            let failure = Answer { text: NO_RESULT.into(), failed: true, ..heading_of(call) };
            reply.blocks.push(Block::new(Content::Answer(failure)));
        }
        reply
    }

    fn only_lacks_results(&self, end: usize, pairs: &[Pair]) -> bool {
        let answered: Vec<_> = pairs.iter().copied().filter(|pair| pair.result.is_some()).collect();
        self.is_in_place(end, &answered)
    }

    /// Puts each reply behind the message at its index, and clears away what the results have left empty.
    fn insert(&mut self, replies: Vec<(usize, Message<'a>)>) {
        let old = std::mem::take(&mut self.messages);
        self.messages.reserve(old.len() + replies.len());
        let mut replies = replies.into_iter().peekable();
        for (index, mut message) in old.into_iter().enumerate() {
            let had_blocks = !message.blocks.is_empty();
            message.blocks.retain(|block| !block.is_gone());
            if !message.blocks.is_empty() || !had_blocks {
                self.messages.push(message);
            }
            self.messages.extend(replies.next_if(|(end, _)| *end == index).map(|(_, reply)| reply));
        }
    }
}

/// A result that has nothing yet but what it repeats of its call.
fn heading_of<'a>(call: &Call<'a>) -> Answer<'a> {
    Answer {
        id: call.id.clone(),
        name: call.name.clone(),
        echo: call.echo.clone().map(Cow::Owned),
        is_for_free_text: call.arguments.is_free_text(),
        ..Answer::default()
    }
}
