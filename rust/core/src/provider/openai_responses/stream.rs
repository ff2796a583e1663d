//! Reads the events of a stream of Responses.

use super::response::{ending_of_event, item, response};
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Call, Ending, Found, Progress, Read, Slot, State, Turn, fields};

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, {
        kind: "type", index: "output_index", item_id: "item_id", id: "call_id", name: "name",
        delta: "delta", arguments: "arguments" | "input", own: "item", inner: "response",
    });
    let kind = body.word(kind)?;
    // Realtime's events about the conversation can hold an error that is not the response's.
    let Some(kind) = kind.strip_prefix(b"response.") else { return Ok(kind.starts_with(b"conversation.")) };
    fields!(body, own, { own_id: "id" });
    let place = Place { index: body.index(index)?, item_id: body.label(item_id.or(own_id))? };
    let mut whole = Turn::new(Ending::BARE);
    match kind {
        b"output_text.delta"
        | b"text.delta"
        | b"refusal.delta"
        | b"output_audio_transcript.delta"
        | b"audio_transcript.delta" => drop(body.append(delta, &mut progress.turn.text)?),
        b"reasoning_text.delta" | b"reasoning_summary_text.delta" => {
            body.append(delta, &mut progress.turn.reasoning)?;
        }
        b"output_item.added" => {
            progress.turn.move_on();
            item(body, own, &mut whole)?;
            for call in &whole.calls {
                let position = place.open(body, call.parts.id, progress)?;
                progress.introduce(position, body, call.parts)?;
                progress.start_with(position, body, call.parts.arguments)?;
            }
        }
        b"function_call_arguments.delta"
        | b"function_call_arguments.done"
        | b"custom_tool_call_input.delta"
        | b"custom_tool_call_input.done" => {
            let position = place.call(body, id, progress)?;
            progress.introduce(position, body, Found { id, name, ..Found::default() })?;
            progress.extend(position, body, delta)?;
            progress.settle(position, body, arguments)?;
        }
        b"output_item.done" => {
            item(body, own, &mut whole)?;
            whole.calls.iter().try_for_each(|call| place.close(body, call, progress))?;
            progress.complete_block(&whole);
            if whole.ending == Ending::BLOCKED {
                progress.end(whole.ending);
            }
        }
        b"completed" | b"incomplete" | b"failed" | b"done" => {
            response(body, inner, &mut whole)?;
            conclude(body, whole, kind, progress)?;
        }
        _ => {}
    }
    Ok(true)
}

/// Takes the response of the last event. Some servers send no pieces before it, and some leave its output empty.
fn conclude(body: &mut dyn Body, whole: Turn<Found>, kind: &[u8], progress: &mut Progress) -> Read<()> {
    let is_in_step = whole.calls.len() == progress.turn.calls.len();
    for (position, call) in whole.calls.iter().enumerate() {
        let id = body.label(call.parts.id)?;
        if is_in_step && !progress.turn.calls[position].parts.differs_from(id.as_deref()) {
            close(body, position, call, progress)?;
        } else {
            Place::default().close(body, call, progress)?;
        }
    }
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
    /// The most telling first.
    fn slots(&self, call_id: Option<String>) -> impl Iterator<Item = Slot> + use<> {
        let item = |index| self.item_id.clone().map(|item_id| Slot::Item(index, item_id));
        [item(self.index), self.index.map(|_| Slot::Index(self.index)), item(None), call_id.map(Slot::Id)]
            .into_iter()
            .flatten()
    }

    fn open(&self, body: &mut dyn Body, call_id: At, progress: &mut Progress) -> Read<usize> {
        Ok(progress.open(self.slots(body.label(call_id)?).chain([Slot::Index(None)])))
    }

    /// The call at this place, which is new if no event has started it.
    fn call(&self, body: &mut dyn Body, call_id: At, progress: &mut Progress) -> Read<usize> {
        let id = body.label(call_id)?;
        let unnamed = (self.index.is_none() && self.item_id.is_none() && id.is_none()).then_some(Slot::Index(None));
        let mut known = self.slots(id.clone()).chain(unnamed).filter_map(|slot| progress.find(&slot));
        match known.find(|&known| !progress.turn.calls[known].parts.differs_from(id.as_deref())) {
            Some(known) => Ok(known),
            None => self.open(body, call_id, progress),
        }
    }

    fn close(&self, body: &mut dyn Body, call: &Call<Found>, progress: &mut Progress) -> Read<()> {
        let position = self.call(body, call.parts.id, progress)?;
        close(body, position, call, progress)
    }
}
