//! Amazon Bedrock's Converse and ConverseStream.

use super::anthropic::{ANTHROPIC, ANTHROPIC_STRICT};
use super::listing::get;
use super::neutral::NEUTRAL;
use super::reading::{Fit, IsTool};
use super::reply::object;
use super::{Answer, Conversation, Listing, Provider, Sent};
use crate::dialect::{Dialect, References, Root, WORD_64};
use crate::turn::{At, Body, Ending, Found, Progress, Read, Slot, State, Turn, fields, members};

/// Source: botocore 1.45's Converse model and Amazon Nova's tool guide. Claude models bring Anthropic's rules.
/// Kimi and Grok refuse lookaround, as LiteLLM 1.114 records.
const BEDROCK: Dialect = Dialect { root: Root::Bare, references: References::Never, backtracking: false, ..ANTHROPIC };

const PLAIN: Provider = Provider {
    name: "bedrock",
    dialect: &BEDROCK,
    tool_names: Some(WORD_64),
    tool: r#"{"toolSpec":{"name":"$name","description":"$description","inputSchema":{"json":"$schema"}}}"#,
    output: Some((
        &ANTHROPIC_STRICT,
        r#"{"textFormat":{"type":"json_schema","structure":{"jsonSchema":{"name":"$name","description":"$description","schema":"$schema-text"}}}}"#,
    )),
    listing: &Listing {
        holders: &["tools", "toolConfig"],
        wrapper: Some("toolSpec"),
        schema: |fields| get(fields, "inputSchema")?.get("json").cloned(),
        is_built_in: |entry| ["systemTool", "cachePoint"].iter().any(|key| get(entry, key).is_some()),
        call: (&["toolUse"], &["input"]),
        ..Listing::PLAIN
    },
    conversation: Some(&Conversation {
        expected: "a Converse response or its message",
        sends_text: false,
        read,
        event,
        result,
        results_key: Some("content"),
        say: |text| object! {"role": "user", "content": vec![object! {"text": text}]},
    }),
    ..NEUTRAL
};

pub(super) const PROVIDERS: &[Provider] = &[
    PLAIN,
    // Source: Pydantic AI's notes on Claude in Bedrock. Its refusals are Anthropic's, and so are its request limits.
    Provider {
        name: "bedrock-strict",
        dialect: &ANTHROPIC_STRICT,
        tools_per_request: 20,
        tool: r#"{"toolSpec":{"name":"$name","description":"$description","inputSchema":{"json":"$schema"},"strict":true}}"#,
        ..PLAIN
    },
];

/// Source: `StopReason` in botocore 1.45.
fn ending(reason: &[u8]) -> Ending {
    match reason {
        b"end_turn" | b"tool_use" => Ending::COMPLETE,
        b"stop_sequence" => Ending::STOP_SEQUENCE,
        b"max_tokens" | b"model_context_window_exceeded" => Ending::LENGTH,
        b"guardrail_intervened" | b"content_filtered" => Ending::BLOCKED,
        b"malformed_model_output" | b"malformed_tool_use" => Ending::MALFORMED,
        _ => Ending::UNKNOWN,
    }
}

fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    let mut fit = Fit::None;
    members!(body, at, |value| {
        "output" => members!(body, value, |message| {
            "message" => members!(body, message, |content| {
                "content" => {
                    fit = Fit::Response;
                    body.each(content, |body, own| block(body, own, turn))?;
                },
            }),
        }),
        "content" => if value.is_set() {
            fit = fit.max(Fit::Message);
            body.each(value, |body, own| block(body, own, turn))?;
        },
        "stopReason" => if value != At::ABSENT {
            fit = Fit::Response;
            turn.ending = body.meaning(value, ending)?;
        },
    });
    Ok(fit)
}

fn block(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<()> {
    turn.move_on();
    members!(body, at, |value| {
        "text" => _ = body.append(value, &mut turn.text)?,
        "citationsContent" => {
            fields!(body, value, { content: "content" });
            body.each(content, |body, part| {
                fields!(body, part, { text: "text" });
                body.append(text, &mut turn.text).map(drop)
            })?;
        },
        "reasoningContent" => {
            fields!(body, value, { whole: "reasoningText" });
            fields!(body, whole, { text: "text" });
            body.append(text, &mut turn.reasoning)?;
        },
        "toolUse" => tool_use(body, value, turn)?,
    });
    Ok(())
}

fn tool_use(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<()> {
    let (mut found, mut is_ours) = (Found::default(), at.is_set());
    members!(body, at, |value| {
        "toolUseId" => found.id = value,
        "name" => found.name = value,
        // Bedrock runs its own system tools.
        "type" => is_ours = body.word(value)?[..] != *b"server_tool_use",
        "input" => {
            found.arguments = value;
            body.offer(found.name, value)?;
        },
    });
    if is_ours {
        turn.push(found, State::Last);
    }
    Ok(())
}

fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, {
        own: "contentBlockStart" | "contentBlockDelta",
        close: "contentBlockStop",
        stop: "messageStop",
        other: "messageStart",
        error: "internalServerException" | "modelStreamErrorException" | "validationException" | "throttlingException"
            | "serviceUnavailableException",
    });
    if error.is_set() {
        return Err(body.reported(error)?);
    }
    fields!(body, own.or(close), { index: "contentBlockIndex", start: "start", delta: "delta" });
    fields!(body, delta, { text: "text", reasoning: "reasoningContent", piece: "toolUse" });
    fields!(body, reasoning, { thought: "text" });
    fields!(body, piece, { json: "input" });
    fields!(body, stop, { reason: "stopReason" });
    let slot = Slot::Index(body.index(index)?);
    if start.is_set() {
        let mut whole = Turn::new(Ending::UNFINISHED);
        block(body, start, &mut whole)?;
        progress.start_block(slot.clone(), body, &whole)?;
    }
    // A block of text has no start of its own.
    if body.append(text, &mut progress.turn.text)? | body.append(thought, &mut progress.turn.reasoning)? {
        progress.turn.move_on();
    }
    progress.extend_block(slot, body, json)?;
    if stop.is_set() {
        progress.end(body.meaning(reason, ending)?);
    }
    Ok([own, close, stop, other].into_iter().any(At::is_set))
}

/// The data of media is bytes, as boto3 takes it.
fn result(answer: Answer<'_>) -> Sent<'_> {
    let text = |text| object! {"text": text};
    let mut documents = 0;
    let blocks = answer.blocks(text, |media| {
        let source = object! {"bytes": Sent::Bytes(media.data)};
        if media.is_web_image() {
            return Some(object! {"image": object! {"format": media.media_type.strip_prefix("image/"), "source": source}});
        }
        let format = document_format(media.media_type)?;
        documents += 1;
        // A name must be unique in the request, and may have few kinds of character.
        let id = answer.id.unwrap_or_default().replace(|character: char| !character.is_ascii_alphanumeric(), "-");
        Some(object! {"document": object! {"format": format, "name": format!("result-{id}-{documents}"), "source": source}})
    });
    let content = blocks.unwrap_or_else(|| vec![text(answer.text)].into());
    let status = answer.failed.then_some("error");
    object! {"toolResult": object! {"toolUseId": answer.id_or_null(), "content": content, "status": status}}
}

fn document_format(media_type: &str) -> Option<&'static str> {
    Some(match media_type {
        "application/pdf" => "pdf",
        "application/msword" => "doc",
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document" => "docx",
        "application/vnd.ms-excel" => "xls",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet" => "xlsx",
        "text/csv" => "csv",
        "text/html" => "html",
        "text/markdown" => "md",
        "text/plain" => "txt",
        _ => return None,
    })
}
