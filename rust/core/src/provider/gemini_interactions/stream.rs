//! Reads the events of a stream of Interactions.

use super::response::{Step, ending, step, steps, text};
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Ending, Found, Progress, Read, Slot, Turn, fields};

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, {
        kind: "event_type", index: "index", start: "step", delta: "delta", status: "status", interaction: "interaction",
    });
    let (slot, mut whole) = (Slot::Index(body.index(index)?), Turn::new(Ending::UNFINISHED));
    match &body.word(kind)?[..] {
        b"step.start" => {
            if let Step::Result(Some(id)) = step(body, start, &mut whole)? {
                progress.clear_prose();
                if let Some(position) = progress.find(&Slot::Id(id)) {
                    progress.call(position).parts.is_answered = true;
                }
            }
            progress.start_block(slot.clone(), body, &whole)?;
            if let (Some(position), [call]) = (progress.find(&slot), &whole.calls[..]) {
                body.label(call.parts.id)?.into_iter().for_each(|id| progress.assign(Slot::Id(id), position));
            }
        }
        b"step.delta" => {
            fields!(body, delta, { kind: "type", json: "arguments", content: "content" });
            match &body.word(kind)?[..] {
                b"text" => text(body, delta, &mut progress.turn.text)?,
                b"thought_summary" => text(body, content, &mut progress.turn.reasoning)?,
                b"arguments_delta" => progress.extend_block(slot, body, json)?,
                _ => {}
            }
        }
        b"step.stop" => progress.close_block(&slot),
        b"interaction.completed" | b"interaction.status_update" => {
            fields!(body, interaction, { own: "status", all: "steps" });
            steps(body, all, &mut whole)?;
            complete(body, whole, progress)?;
            match body.meaning(status.or(own), ending)? {
                Ending::BARE => {}
                ending => progress.end(ending),
            }
        }
        b"interaction.created" => {}
        _ => return Ok(false),
    }
    Ok(true)
}

/// Takes the steps that the last event may repeat. They must agree with the pieces, and fill in what those lack.
fn complete(body: &mut dyn Body, whole: Turn<Found>, progress: &mut Progress) -> Read<()> {
    let is_in_step = whole.calls.len() == progress.turn.calls.len();
    for (order, call) in whole.calls.iter().enumerate() {
        let id = body.label(call.parts.id)?.map(Slot::Id);
        let known = id.as_ref().map_or(is_in_step.then_some(order), |id| progress.find(id));
        let position = known.unwrap_or_else(|| progress.open(id));
        progress.introduce(position, body, call.parts)?;
        progress.settle(position, body, call.parts.arguments)?;
    }
    progress.replace_prose(whole);
    Ok(())
}
