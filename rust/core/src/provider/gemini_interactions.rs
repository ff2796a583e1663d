//! Gemini's Interactions API. Source: `_gaos.types.interactions` in google-genai 3.12.

use ahash::AHashMap;

use super::gemini::{GEMINI_JSON_SCHEMA, TOOL_NAMES};
use super::listing::type_of;
use super::reading::{Fit, IsTool};
use super::reply::object;
use super::{Answer, Conversation, Listing, Provider, Sent};
use crate::json::Kind;
use crate::turn::{At, Body, Ending, Found, Progress, Read, Slot, State, Turn, fields, members};

const BUILT_INS: &str =
    "code_execution computer_use file_search google_maps google_search mcp_server retrieval tool_search url_context";

pub(super) const PROVIDERS: &[Provider] = &[Provider {
    name: "gemini-interactions",
    dialect: &GEMINI_JSON_SCHEMA,
    tool_names: TOOL_NAMES,
    tools_per_request: 512,
    tool: r#"{"type":"function","name":"$name","description":"$description","parameters":"$schema"}"#,
    output: Some((&GEMINI_JSON_SCHEMA, r#"{"type":"text","mime_type":"application/json","schema":"$schema"}"#)),
    listing: &Listing {
        options: &["short_description", "defer_loading"],
        is_built_in: |entry| BUILT_INS.split(' ').any(|kind| kind == type_of(entry)),
        ..Listing::PLAIN
    },
    conversation: Some(&Conversation {
        expected: "an interaction or its steps",
        sends_text: false,
        read,
        event,
        result,
        results_key: None,
        say: |text| object! {"type": "user_input", "content": vec![text_block(text)]},
    }),
}];

fn ending(status: &[u8]) -> Ending {
    match status {
        b"" => Ending::BARE,
        b"completed" | b"requires_action" => Ending::COMPLETE,
        b"incomplete" | b"budget_exceeded" | b"requires_continuation" => Ending::LENGTH,
        b"failed" | b"cancelled" => Ending::BLOCKED,
        b"in_progress" | b"queued" => Ending::UNFINISHED,
        _ => Ending::UNKNOWN,
    }
}

fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    if body.kind(at) == Kind::Array {
        return steps(body, at, turn).map(|()| Fit::Message);
    }
    let (mut fit, mut status) = (Fit::None, At::ABSENT);
    members!(body, at, |value| {
        "steps" => if value != At::ABSENT {
            fit = fit.max(Fit::Response);
            steps(body, value, turn)?;
        },
        "object" => if body.word(value)?[..] == *b"interaction" {
            fit = fit.max(Fit::Response);
        },
        "status" => status = value,
        "event_type" => fit = Fit::Chunk,
    });
    turn.ending = body.meaning(status, ending)?;
    Ok(fit)
}

/// A stored interaction lists its input too, with calls that were answered long ago.
fn steps(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<()> {
    // By id, the number of calls before its latest result.
    let mut answered = AHashMap::new();
    body.each(at, |body, own| {
        match step(body, own, turn)? {
            Step::Output => {}
            Step::Result(Some(id)) => {
                answered.insert(id, turn.calls.len());
                (turn.text, turn.reasoning) = Default::default();
            }
            Step::Result(None) | Step::Input => (*turn, answered) = (Turn::new(turn.ending), AHashMap::new()),
        }
        Ok(())
    })?;
    if !answered.is_empty() {
        for (position, call) in std::mem::take(&mut turn.calls).into_iter().enumerate() {
            let answered_at = body.label(call.parts.id)?.and_then(|id| answered.get(&id));
            turn.calls.extend(answered_at.is_none_or(|&count| count <= position).then_some(call));
        }
    }
    Ok(())
}

enum Step {
    Output,
    Input,
    /// With the id of its call.
    Result(Option<String>),
}

fn step(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Step> {
    let (mut found, mut kind, mut content, mut call_id) =
        (Found::default(), Default::default(), At::ABSENT, At::ABSENT);
    members!(body, at, |value| {
        "type" => kind = body.word(value)?,
        "id" => found.id = value,
        "name" => found.name = value,
        "arguments" => {
            found.arguments = value;
            if kind[..] == *b"function_call" {
                body.offer(found.name, value)?;
            }
        },
        "content" | "summary" => content = content.or(value),
        "call_id" => call_id = value,
    });
    turn.move_on();
    match &kind[..] {
        // Only OpenAI's calls have a `call_id`, and they look the same otherwise.
        b"function_call" if !call_id.is_set() => turn.push(found, State::Last),
        b"model_output" => body.each(content, |body, part| text(body, part, &mut turn.text))?,
        b"thought" => body.each(content, |body, part| text(body, part, &mut turn.reasoning))?,
        b"user_input" => return Ok(Step::Input),
        b"function_result" => return body.label(call_id).map(Step::Result),
        _ => {}
    }
    Ok(Step::Output)
}

fn text(body: &mut dyn Body, part: At, text: &mut String) -> Read<()> {
    fields!(body, part, { own: "text" });
    body.append(own, text).map(drop)
}

fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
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

fn text_block(text: &str) -> Sent<'_> {
    object! {"type": "text", "text": text}
}

fn result(answer: Answer<'_>) -> Sent<'_> {
    let blocks = answer.blocks(text_block, |media| {
        let kind = match media.media_type.split('/').next() {
            _ if media.is_web_image() => "image",
            _ if media.media_type == "application/pdf" => "document",
            Some(kind @ ("audio" | "video")) => kind,
            _ => return None,
        };
        Some(object! {"type": kind, "mime_type": media.media_type, "data": media.base64()})
    });
    object! {
        "type": "function_result",
        "call_id": answer.id_or_null(),
        "name": answer.name,
        "result": blocks.unwrap_or_else(|| answer.text.into()),
        "is_error": answer.failed.then_some(true),
    }
}
