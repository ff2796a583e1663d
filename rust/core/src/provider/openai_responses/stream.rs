//! Reads the events of a stream of Responses.

use super::response::{ending_of_event, item, response, usage};
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Call, Ending, Found, Item, Progress, Read, Slot, State, Turn, fields};

/// Realtime's events about other things than a response. They can hold an error that is not the response's.
const OTHER_SUBJECTS: [&[u8]; 5] =
    [b"conversation.", b"session.", b"rate_limits.", b"input_audio_buffer.", b"output_audio_buffer."];

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, {
        kind: "type", index: "output_index", item_id: "item_id", id: "call_id", name: "name",
        delta: "delta", arguments: "arguments" | "input", own: "item", inner: "response", counts: "usage",
    });
    let kind = body.word(kind)?;
    let Some(kind) = kind.strip_prefix(b"response.") else {
        return Ok(OTHER_SUBJECTS.iter().any(|subject| kind.starts_with(subject)));
    };
    match kind {
        b"created" => {
            progress.begin_response();
            fields!(body, inner, { response_id: "id" });
            progress.turn.id = body.label(response_id)?.unwrap_or_default();
            if inner.is_set() {
                progress.created_response = body.source(inner).map(Box::from);
            }
        }
        b"output_text.delta"
        | b"text.delta"
        | b"refusal.delta"
        | b"output_audio_transcript.delta"
        | b"audio_transcript.delta" => {
            progress.add_text(body, delta)?;
        }
        b"reasoning_text.delta" | b"reasoning_summary_text.delta" => {
            progress.add_reasoning(body, delta)?;
        }
        b"function_call_arguments.delta"
        | b"function_call_arguments.done"
        | b"custom_tool_call_input.delta"
        | b"custom_tool_call_input.done" => {
            let position = Place::new(body, index, item_id)?.call(body, id, progress)?;
            progress.introduce(position, body, Found { id, name, ..Found::default() })?;
            progress.extend(position, body, delta)?;
            progress.settle(position, body, arguments)?;
        }
        b"output_item.added" | b"output_item.done" => {
            fields!(body, own, { own_id: "id" });
            let place = Place::new(body, index, item_id.or(own_id))?;
            if kind == b"output_item.added" {
                item_added(body, own, place, progress)?;
            } else {
                item_done(body, own, &place, progress)?;
            }
        }
        b"completed" | b"incomplete" | b"failed" | b"done" => {
            // xAI has the usage beside the response.
            usage(body, counts, &mut progress.turn.usage)?;
            conclude(body, inner, kind, progress)?;
        }
        _ => {}
    }
    Ok(true)
}

fn item_added(body: &mut dyn Body, own: At, place: Place, progress: &mut Progress) -> Read<()> {
    progress.turn.move_on();
    let mut whole = Turn::new(Ending::BARE);
    item(body, own, &mut whole)?;
    progress.is_in_commentary = !whole.commentary.is_empty();
    fields!(body, own, { kind: "type" });
    let mut added = body.meaning(kind, |kind| match kind {
        b"reasoning" => Some(Item::Reasoning),
        b"message" => Some(Item::Text),
        _ => None,
    })?;
    for call in &whole.calls {
        let position = place.open(body, call.parts.id, progress)?;
        progress.introduce(position, body, call.parts)?;
        progress.start_with(position, body, call.parts.arguments)?;
        added = Some(Item::Call(position));
    }
    progress.kept.item = added.zip(place.item_id);
    Ok(())
}

fn item_done(body: &mut dyn Body, own: At, place: &Place, progress: &mut Progress) -> Read<()> {
    progress.keep(body, own, place.index)?;
    let mut whole = Turn::new(Ending::BARE);
    item(body, own, &mut whole)?;
    for call in &whole.calls {
        let position = place.call(body, call.parts.id, progress)?;
        close(body, position, call, progress)?;
    }
    progress.turn.has_built_in_calls |= whole.has_built_in_calls;
    progress.complete_block(&whole);
    if whole.ending == Ending::BLOCKED {
        progress.end(whole.ending);
    }
    Ok(())
}

/// Takes the response of the last event. Some servers send no pieces before it, and some leave its output empty.
fn conclude(body: &mut dyn Body, at: At, kind: &[u8], progress: &mut Progress) -> Read<()> {
    fields!(body, at, { response_id: "id", output: "output", counts: "usage" });
    usage(body, counts, &mut progress.turn.usage)?;
    progress.keep(body, output, None)?;
    let mut whole = Turn::new(Ending::BARE);
    response(body, at, &mut whole)?;
    // Some proxies give the last event an id of their own. It then vouches only for the calls that it lists.
    let own_id = &progress.turn.id;
    let is_other = body.label(response_id)?.is_some_and(|id| !own_id.is_empty() && id != *own_id);
    let mut is_unlisted = vec![true; if is_other { progress.turn.calls.len() } else { 0 }];
    let is_in_step = whole.calls.len() == progress.turn.calls.len();
    for (order, call) in whole.calls.iter().enumerate() {
        let id = body.label(call.parts.id)?;
        let position = if is_in_step && !progress.turn.calls[order].parts.differs_from(id.as_deref()) {
            order
        } else {
            Place::default().call(body, call.parts.id, progress)?
        };
        close(body, position, call, progress)?;
        if let Some(is_unlisted) = is_unlisted.get_mut(position) {
            *is_unlisted = false;
        }
    }
    for position in (0..is_unlisted.len()).filter(|&position| is_unlisted[position]) {
        progress.call(position).mark(State::Garbled);
    }
    progress.turn.has_built_in_calls |= whole.has_built_in_calls;
    progress.end(ending_of_event(whole.ending, kind));
    progress.replace_prose(whole);
    Ok(())
}

fn close(body: &mut dyn Body, position: usize, call: &Call<Found>, progress: &mut Progress) -> Read<()> {
    progress.introduce(position, body, call.parts)?;
    progress.settle(position, body, call.parts.arguments)?;
    if matches!(call.state, State::Complete | State::Unfinished) {
        progress.call(position).mark(call.state);
    }
    Ok(())
}

/// How an event names its item. Compatible servers may leave out, repeat or change either part.
#[derive(Default)]
struct Place {
    index: Option<u64>,
    item_id: Option<String>,
}

impl Place {
    fn new(body: &mut dyn Body, index: At, item_id: At) -> Read<Self> {
        Ok(Self { index: body.index(index)?, item_id: body.label(item_id)? })
    }

    /// The most telling first. Each is made only when it is asked for.
    fn slots<'a>(&'a self, call_id: Option<&'a str>) -> impl Iterator<Item = Slot> {
        (0..4).filter_map(move |rank| match rank {
            0 => Some(Slot::Item(self.index, self.item_id.clone()?)),
            1 => Some(Slot::Index(Some(self.index?))),
            2 => Some(Slot::Item(None, self.item_id.clone()?)),
            _ => Some(Slot::Id(call_id?.to_owned())),
        })
    }

    fn open(&self, body: &mut dyn Body, call_id: At, progress: &mut Progress) -> Read<usize> {
        let call_id = body.label(call_id)?;
        Ok(progress.open(self.slots(call_id.as_deref()).chain([Slot::Index(None)])))
    }

    /// The call at this place, which is new if no event has started it.
    fn call(&self, body: &mut dyn Body, call_id: At, progress: &mut Progress) -> Read<usize> {
        let id = body.label(call_id)?;
        let is_unnamed = self.index.is_none() && self.item_id.is_none() && id.is_none();
        let slots = self.slots(id.as_deref()).chain(is_unnamed.then_some(Slot::Index(None)));
        let known = slots
            .filter_map(|slot| progress.find(&slot))
            .find(|&known| !progress.turn.calls[known].parts.differs_from(id.as_deref()));
        match known {
            Some(known) => Ok(known),
            None => self.open(body, call_id, progress),
        }
    }
}
