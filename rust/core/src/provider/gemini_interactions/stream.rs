//! Reads the events of a stream of Interactions.

use super::response::{Step, ending, step, steps, usage};
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Ending, Found, Progress, Read, Slot, Turn, fields};

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, {
        kind: "event_type", index: "index", start: "step", delta: "delta", status: "status", interaction: "interaction",
    });
    let index = body.index(index)?;
    match &body.word(kind)?[..] {
        b"interaction.created" => progress.begin_response(),
        b"step.start" => step_start(body, start, index, progress)?,
        b"step.delta" => step_delta(body, delta, index, progress)?,
        b"step.stop" => progress.close_block(index),
        b"interaction.completed" | b"interaction.status_update" => {
            fields!(body, interaction, { own_status: "status", all: "steps", counts: "usage" });
            usage(body, counts, &mut progress.turn.usage)?;
            progress.keep(body, all, None)?;
            let mut whole = Turn::new(Ending::UNFINISHED);
            steps(body, all, &mut whole)?;
            complete(body, whole, progress)?;
            match body.meaning(status.or(own_status), ending)? {
                Ending::BARE => {}
                ending => progress.end(ending),
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn step_start(body: &mut dyn Body, start: At, index: Option<u64>, progress: &mut Progress) -> Read<()> {
    let mut whole = Turn::new(Ending::UNFINISHED);
    // The server has answered a call itself, so the model's turn starts anew.
    if let Step::Result(Some(id)) = step(body, start, &mut whole)? {
        progress.clear_prose();
        if let Some(position) = progress.find(&Slot::Id(id)) {
            progress.call(position).parts.is_answered = true;
        }
    }
    progress.keep(body, start, index)?;
    progress.start_block(index, body, &whole)?;
    if let [call] = &whole.calls[..]
        && let Some(position) = progress.find(&Slot::Index(index))
        && let Some(id) = body.label(call.parts.id)?
    {
        progress.assign(Slot::Id(id), position);
    }
    Ok(())
}

fn step_delta(body: &mut dyn Body, delta: At, index: Option<u64>, progress: &mut Progress) -> Read<()> {
    fields!(body, delta, { kind: "type", text: "text", json: "arguments", content: "content" });
    fields!(body, content, { thought: "text" });
    match &body.word(kind)?[..] {
        b"text" => progress.add_text(body, text).map(drop),
        b"thought_summary" => progress.add_reasoning(body, thought).map(drop),
        b"arguments_delta" if progress.extend_block(index, body, json)? => Ok(()),
        _ => progress.keep(body, delta, index),
    }
}

/// Takes the steps that the last event may repeat. They must agree with the pieces, and fill in what those lack.
fn complete(body: &mut dyn Body, whole: Turn<Found>, progress: &mut Progress) -> Read<()> {
    let is_in_step = whole.calls.len() == progress.turn.calls.len();
    for (order, call) in whole.calls.iter().enumerate() {
        let id = body.label(call.parts.id)?.map(Slot::Id);
        let known = match &id {
            Some(id) => progress.find(id),
            None => is_in_step.then_some(order),
        };
        let position = known.unwrap_or_else(|| progress.open(id));
        progress.introduce(position, body, call.parts)?;
        progress.settle(position, body, call.parts.arguments)?;
    }
    progress.replace_prose(whole);
    Ok(())
}
