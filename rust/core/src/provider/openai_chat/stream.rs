//! Reads the events of a stream of Chat Completions.

use super::response::{call, content, ending, legacy_call, usage};
use crate::json::Kind;
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Ending, Found, Growing, Progress, Read, Slot, fields};

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<bool> {
    fields!(body, at, {
        id: "id", choices: "choices", counts: "usage", error: "error", groq: "x_groq",
        // The stream helper of OpenAI's SDK, and Mistral's SDK, wrap each chunk in an event of their own.
        wrapped: "chunk" | "data",
    });
    if !choices.is_set() && !error.is_set() && at == body.root() && body.kind(wrapped) == Kind::Object {
        return event(body, wrapped, progress, is_tool);
    }
    let mut has_choice = false;
    body.each(choices, |body, own| {
        if !has_choice && !is_afterword(body, own, progress)? {
            progress.identify(body, id)?;
        }
        has_choice = true;
        choice(body, own, progress, is_tool)
    })?;
    if error.is_set() {
        return Err(body.reported(error)?);
    }
    fields!(body, groq, { groq_counts: "usage" });
    let counts = counts.or(groq_counts);
    if counts.is_set() {
        usage(body, counts, &mut progress.turn.usage)?;
        // The chunk that holds only the usage is the last. Some servers give no finish reason before it.
        if choices.is_set() && !has_choice && !progress.turn.calls.is_empty() {
            progress.end_without_reason();
        }
    }
    Ok(choices.is_set())
}

/// Whether a choice comes after the finish reason and holds nothing. Proxies add such chunks, under ids of their own.
fn is_afterword(body: &mut dyn Body, choice: At, progress: &Progress) -> Read<bool> {
    if progress.turn.ending == Ending::UNFINISHED {
        return Ok(false);
    }
    fields!(body, choice, { delta: "delta", message: "message" });
    fields!(body, delta, { text: "content", calls: "tool_calls" | "function_call" });
    Ok(!message.is_set() && !calls.is_set() && body.meaning(text, <[u8]>::is_empty)?)
}

fn choice(body: &mut dyn Body, at: At, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<()> {
    fields!(body, at, { index: "index", delta: "delta", message: "message", reason: "finish_reason", error: "error" });
    if body.index(index)?.is_some_and(|index| index > 0) {
        return Ok(());
    }
    if error.is_set() {
        return Err(body.reported(error)?);
    }
    // Some servers answer a stream with one whole message. Others repeat it after the pieces.
    let is_first = progress.turn.text.is_empty() && progress.turn.calls.is_empty();
    if is_first && !delta.is_set() {
        progress.note_more();
        piece(body, message, progress, is_tool)?;
    } else {
        piece(body, delta, progress, is_tool)?;
    }
    let ending = body.meaning(reason, |reason| (!reason.is_empty()).then(|| ending(reason)))?;
    if let Some(ending) = ending {
        if progress.turn.calls.is_empty() {
            fields!(body, message, { calls: "tool_calls" });
            call_pieces(body, calls, progress, is_tool)?;
        }
        progress.end(ending);
    }
    Ok(())
}

/// Takes a `delta`.
fn piece(body: &mut dyn Body, at: At, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<()> {
    fields!(body, at, {
        text: "content", calls: "tool_calls", reasoning_content: "reasoning_content", reasoning: "reasoning",
        refusal: "refusal", legacy: "function_call", audio: "audio",
        extra: "reasoning_details" | "thinking_blocks" | "annotations" | "extra_content" | "thought_signature"
            | "provider_specific_fields",
    });
    if extra.is_set() || audio.is_set() || body.kind(text) == Kind::Array {
        progress.keep(body, at, None)?;
    }
    if matches!(body.kind(text), Kind::String | Kind::Null) {
        progress.add_text(body, text)?;
    } else {
        progress.note_more();
        content(body, text, &mut progress.turn.text, &mut progress.turn.reasoning)?;
    }
    fields!(body, audio, { transcript: "transcript" });
    progress.add_text(body, transcript)?;
    // A server that sends both keys sends the same text in them.
    if !progress.add_reasoning(body, reasoning_content)? && progress.add_reasoning(body, reasoning)? {
        progress.kept.reasoning_key = "reasoning";
    }
    if progress.add_text(body, refusal)? {
        progress.end(Ending::BLOCKED);
    }
    call_pieces(body, calls, progress, is_tool)?;
    if legacy.is_set() {
        legacy_piece(body, legacy, progress, is_tool)?;
    }
    Ok(())
}

/// Takes a piece of a `function_call`. Some servers send an empty one, or one beside `tool_calls`.
fn legacy_piece(body: &mut dyn Body, at: At, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<()> {
    let found = legacy_call(body, at)?;
    let is_call = match progress.turn.calls.last() {
        Some(last) => last.parts.echo.is_some(),
        None => !body.word(found.name)?.is_empty(),
    };
    if is_call {
        let position = position_of(body, found, At::ABSENT, progress, is_tool)?;
        progress.extend(position, body, found.arguments)?;
    }
    Ok(())
}

fn call_pieces(body: &mut dyn Body, calls: At, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<()> {
    body.each(calls, |body, item| {
        let (found, index) = call(body, item)?;
        let position = position_of(body, found, index, progress, is_tool)?;
        fields!(body, item, { signature: "extra_content" | "thought_signature" });
        if signature.is_set() {
            progress.keep(body, item, Some(position as u64))?;
        }
        progress.extend(position, body, found.arguments)
    })
}

/// The position of the call that a piece belongs to, which it may start. Takes the piece's id and name.
fn position_of(
    body: &mut dyn Body,
    found: Found,
    index: At,
    progress: &mut Progress,
    is_tool: IsTool<'_>,
) -> Read<usize> {
    let index = body.index(index)?;
    let id = body.label(found.id)?.filter(|id| !id.is_empty());
    let name = body.label(found.name)?.unwrap_or_default();
    let slots = [id.clone().map(|id| Slot::Item(index, id)), Some(Slot::Index(index)), id.clone().map(Slot::Id)];
    // Some servers give all calls one id, so an id alone finds a call only for a piece that starts none.
    let telling = if name.is_empty() { &slots[..] } else { &slots[..2] };
    let position = match telling.iter().flatten().find_map(|slot| progress.find(slot)) {
        Some(known) => follow(known, id.as_deref(), &name, progress, is_tool)?,
        None => progress.open([]),
    };
    for slot in slots.into_iter().flatten() {
        progress.assign(slot, position);
    }
    progress.introduce(position, body, found)?;
    Ok(position)
}

/// The position of the call that a piece belongs to, where its index or its id is that of the call at `known`.
fn follow(known: usize, id: Option<&str>, name: &str, progress: &mut Progress, is_tool: IsTool<'_>) -> Read<usize> {
    let before = &progress.turn.calls[known].parts;
    if name.is_empty() && !before.differs_from(id) {
        return Ok(known);
    }
    let relation = relation(before, id, name, is_tool);
    let is_blank_namesake = known + 1 == progress.turn.calls.len() && before.name == name && before.is_blank();
    let blank_start = is_blank_namesake.then(|| before.blank_start.unwrap_or(known));
    // What such a piece means depends on the arguments so far.
    progress.note_more();
    match relation {
        Relation::Same => Ok(known),
        Relation::NameGoesOn => progress.extend_name(known, name).map(|()| known),
        Relation::Twin => {
            let position = progress.open([]);
            progress.call(position).parts.twin = Some(known);
            Ok(position)
        }
        Relation::Other => {
            let position = progress.open([]);
            progress.call(position).parts.blank_start = blank_start;
            Ok(position)
        }
    }
}

/// What a piece is to the latest call with its index.
enum Relation {
    Same,
    /// The name itself comes in pieces.
    NameGoesOn,
    /// It starts again with the same name, after the arguments have closed: another call, or this one sent twice.
    Twin,
    Other,
}

/// Compatible servers leave `index` out or at 0, and send ids and names late, never, or anew with every piece.
fn relation(call: &Growing, id: Option<&str>, name: &str, is_tool: IsTool<'_>) -> Relation {
    if call.differs_from(id) && (!name.is_empty() || call.is_closed()) {
        Relation::Other
    } else if name.is_empty() || call.name.is_empty() {
        Relation::Same
    } else if name == call.name {
        if call.is_closed() { Relation::Twin } else { Relation::Same }
    } else if call.is_blank() && (!is_tool(name) || may_be_one_name(&call.name, name, is_tool)) {
        Relation::NameGoesOn
    } else {
        Relation::Other
    }
}

fn may_be_one_name(start: &str, end: &str, is_tool: IsTool<'_>) -> bool {
    /// No API takes a longer name. This keeps an endless one from being copied with every piece.
    const LONGEST: usize = 256;
    start.len() < LONGEST && is_tool(&[start, end].concat())
}
