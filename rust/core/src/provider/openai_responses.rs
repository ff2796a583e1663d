//! OpenAI Responses. Realtime has the same items and events.

use super::listing::{get, type_of};
use super::neutral::NEUTRAL;
use super::openai_chat::{OPENAI, OPENAI_STRICT};
use super::reading::{Fit, IsTool};
use super::reply::object;
use super::{Answer, Conversation, Listing, Media, Provider, Sent};
use crate::dialect::WORD_64;
use crate::json::Kind;
use crate::turn::{At, Body, Call, Ending, Found, Progress, Read, Slot, State, Turn, fields, members};

const PLAIN: Provider = Provider {
    name: "openai-responses",
    dialect: &OPENAI,
    tool_names: Some(WORD_64),
    // Without `strict`, the server would tighten the schema itself.
    tool: r#"{"type":"function","name":"$name","description":"$description","parameters":"$schema","strict":false}"#,
    output: Some((
        &OPENAI,
        r#"{"format":{"type":"json_schema","name":"$name","description":"$description","schema":"$schema","strict":false}}"#,
    )),
    listing: &Listing {
        schema: |fields| get(fields, "parameters").filter(|_| !type_of(fields).is_empty()).cloned(),
        options: &["output_schema", "defer_loading", "allowed_callers", "async"],
        is_built_in: |entry| is_built_in(type_of(entry)) && get(entry, "custom").is_none(),
        ..Listing::PLAIN
    },
    conversation: Some(&CONVERSATION),
    ..NEUTRAL
};

pub(super) const PROVIDERS: &[Provider] = &[
    PLAIN,
    Provider {
        name: "openai-responses-strict",
        dialect: &OPENAI_STRICT,
        tool: r#"{"type":"function","name":"$name","description":"$description","parameters":"$schema","strict":true}"#,
        output: Some((
            &OPENAI_STRICT,
            r#"{"format":{"type":"json_schema","name":"$name","description":"$description","schema":"$schema","strict":true}}"#,
        )),
        ..PLAIN
    },
];

pub(super) const CONVERSATION: Conversation = Conversation {
    expected: "a response, an output item or a closing event",
    sends_text: true,
    read,
    event,
    result,
    results_key: None,
    say: |text| object! {"type": "message", "role": "user", "content": vec![object! {"type": "input_text", "text": text}]},
};

/// Source: `responses.ToolParam` in openai 3.76.
fn is_built_in(kind: &str) -> bool {
    const KINDS: &str = "apply_patch code_interpreter computer computer_use_preview custom file_search image_generation \
        local_shell mcp namespace programmatic_tool_calling shell tool_search web_search web_search_preview";
    // Some have a dated twin, such as `web_search_2025_08_26`.
    let undated = kind.trim_end_matches(|character: char| character.is_ascii_digit() || character == '_');
    let is_dated = matches!(kind[undated.len()..].matches('_').count(), 0 | 3);
    is_dated && KINDS.split(' ').any(|known| known == undated)
}

/// Source: `Response.status` and `IncompleteDetails` in openai 3.76, and their twins in Realtime.
fn ending(body: &mut dyn Body, status: At, details: At) -> Read<Ending> {
    fields!(body, details, { reason: "reason" });
    Ok(match (&body.word(status)?[..], &body.word(reason)?[..]) {
        (b"", _) => Ending::BARE,
        (b"completed", _) => Ending::COMPLETE,
        (b"in_progress" | b"queued", _) => Ending::UNFINISHED,
        (b"incomplete", b"content_filter") | (b"failed" | b"cancelled", _) => Ending::BLOCKED,
        (b"incomplete", _) => Ending::LENGTH,
        _ => Ending::UNKNOWN,
    })
}

fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    if body.kind(at) == Kind::Array {
        return body.each(at, |body, own| item(body, own, turn)).map(|()| bare_items(turn));
    }
    if response(body, at, turn)? {
        return Ok(Fit::Response);
    }
    fields!(body, at, { kind: "type", inner: "response", own: "item", id: "call_id", name: "name", arguments: "arguments" });
    match &body.word(kind)?[..] {
        kind @ (b"" | b"response.done" | b"response.completed" | b"response.incomplete" | b"response.failed") => {
            let fit = if response(body, inner, turn)? { Fit::Response } else { Fit::None };
            if let Some(kind @ (b"incomplete" | b"failed")) = kind.strip_prefix(b"response.") {
                turn.ending = ending_of_event(turn.ending, kind);
            }
            return Ok(fit);
        }
        b"response.output_item.done" => item(body, own, turn)?,
        // Realtime sends this for a response that was cut off, too.
        b"response.function_call_arguments.done" if id.is_set() => {
            turn.ending = Ending::UNKNOWN;
            turn.push(Found { id, name, arguments, ..Found::default() }, State::Last);
        }
        kind if kind.contains(&b'.') => return Ok(Fit::Chunk),
        _ => return item(body, at, turn).map(|()| bare_items(turn)),
    }
    Ok(Fit::Message)
}

/// Outside a response, only its `call_id` tells a call from one of Gemini's Interactions.
fn bare_items(turn: &mut Turn<Found>) -> Fit {
    turn.calls.retain(|call| call.parts.id.is_set());
    Fit::Message
}

/// Says whether `at` is a response.
fn response(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<bool> {
    let (mut has_output, mut status, mut details) = (false, At::ABSENT, At::ABSENT);
    members!(body, at, |value| {
        "output" => {
            has_output |= body.kind(value) == Kind::Array;
            body.each(value, |body, own| item(body, own, turn))?;
        },
        "object" => has_output |= matches!(&body.word(value)?[..], b"response" | b"realtime.response"),
        "status" => status = value,
        "incomplete_details" | "status_details" => details = details.or(value),
    });
    if has_output && turn.ending != Ending::BLOCKED {
        turn.ending = ending(body, status, details)?;
    }
    Ok(has_output)
}

fn item(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<()> {
    let (mut found, mut kind) = (Found::default(), Default::default());
    let (mut status, mut content, mut summary) = (At::ABSENT, At::ABSENT, At::ABSENT);
    members!(body, at, |value| {
        "type" => kind = body.word(value)?,
        "call_id" => found.id = value,
        "name" => found.name = value,
        "caller" => found.echo = value,
        "arguments" | "input" => {
            found.arguments = value;
            if kind[..] == *b"function_call" {
                body.offer(found.name, value)?;
            }
        },
        "status" => status = value,
        "content" => content = value,
        "summary" => summary = value,
    });
    turn.move_on();
    match &kind[..] {
        b"function_call" | b"custom_tool_call" => {
            let state = match &body.word(status)?[..] {
                b"" => State::Last,
                b"completed" => State::Complete,
                _ => State::Unfinished,
            };
            turn.push(found, state);
        }
        b"message" => body.each(content, |body, part| {
            fields!(body, part, { text: "text" | "transcript", refusal: "refusal" });
            body.append(text, &mut turn.text)?;
            if body.append(refusal, &mut turn.text)? {
                turn.ending = Ending::BLOCKED;
            }
            Ok(())
        })?,
        b"reasoning" => {
            for parts in [summary, content] {
                body.each(parts, |body, part| {
                    fields!(body, part, { text: "text" });
                    body.append(text, &mut turn.reasoning).map(drop)
                })?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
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

/// Where its response has no status, the kind of the last event stands for one.
fn ending_of_event(own: Ending, kind: &[u8]) -> Ending {
    match (own, kind) {
        (Ending::BARE, b"completed") => Ending::COMPLETE,
        (Ending::BARE, b"incomplete") => Ending::LENGTH,
        (Ending::BARE, b"failed") => Ending::BLOCKED,
        (Ending::BARE, _) => Ending::UNKNOWN,
        (ending, _) => ending,
    }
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

fn result(answer: Answer<'_>) -> Sent<'_> {
    let url = |media: Media<'_>| format!("data:{};base64,{}", media.media_type, media.base64());
    let blocks = answer.blocks(
        |text| object! {"type": "input_text", "text": text},
        |media| match media.media_type {
            "application/pdf" => {
                Some(object! {"type": "input_file", "filename": "result.pdf", "file_data": url(media)})
            }
            _ => media.is_web_image().then(|| object! {"type": "input_image", "image_url": url(media)}),
        },
    );
    output_item(answer, blocks.unwrap_or_else(|| answer.flagged_text()))
}

pub(super) fn output_item<'a>(answer: Answer<'a>, output: Sent<'a>) -> Sent<'a> {
    let caller = answer.echo.map(Sent::Parsed);
    let kind = if answer.is_for_free_text { "custom_tool_call_output" } else { "function_call_output" };
    object! {"type": kind, "call_id": answer.id_or_null(), "output": output, "caller": caller}
}
