//! Gemini's generateContent and Live APIs, also on Vertex. The wire has camel case, and the SDK snake case.

use serde_json::{Value, json};

use super::listing::{Fields, camel_case, get};
use super::reading::{Fit, IsTool};
use super::reply::object;
use super::{Answer, Conversation, Listing, Part, Provider, Sent};
use crate::dialect::{
    DOTTED, Dialect, Enums, JSON_SCHEMA, Limits, NameRule, References, Root, STRICT, UNLIMITED, Unlisted,
};
use crate::json::Kind;
use crate::turn::{At, Body, Ending, Found, Progress, Read, Slot, State, Turn, fields, members};

const GEMINI_LIMITS: Limits = Limits { depth: 32, max_items: 900, ..UNLIMITED };

/// Source: `types.Schema` in google-genai 3.12, and reported 400s.
///
/// Neither dialect gets `title`, which Gemini 2.5 Flash takes for the name of a function.
const GEMINI: Dialect = Dialect {
    keywords: Some(&[
        "description",
        "default",
        "example",
        "pattern",
        "format",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
    ]),
    formats: &["date-time", "int32", "int64", "float", "double"],
    property_names: Some(NameRule { first: "_", rest: "0123456789_", longest: 64 }),
    references: References::Never,
    closes_objects: false,
    empty_objects: false,
    nullable_flag: true,
    enums: Enums::Strings,
    unlisted: Unlisted::Empty,
    folds_choices: true,
    lone_unions: true,
    float_bounds: true,
    limits: GEMINI_LIMITS,
    ..STRICT
};

const GEMINI_OUTPUT: Dialect = Dialect { lists_order: true, ..GEMINI };

/// Source: `response_json_schema` in google-genai 3.12. Other keywords pass, but nothing says that they are read.
pub(super) const GEMINI_JSON_SCHEMA: Dialect = Dialect {
    root: Root::PlainObject,
    keywords: Some(&["description", "format", "minimum", "maximum", "minItems", "maxItems"]),
    formats: &["date-time", "date", "time"],
    recursion_needs_exit: true,
    enums: Enums::StringsAndNumbers,
    folds_choices: true,
    float_bounds: true,
    limits: GEMINI_LIMITS,
    ..JSON_SCHEMA
};

pub(super) const TOOL_NAMES: Option<NameRule> = Some(NameRule { first: "_", rest: DOTTED, longest: 64 });

/// Source: `types.Tool` in google-genai 3.12.
const BUILT_INS: &str = "codeExecution computerUse enterpriseWebSearch exaAiSearch fileSearch googleMaps googleSearch \
    googleSearchRetrieval mcpServers parallelAiSearch retrieval urlContext";

const PLAIN: Provider = Provider {
    name: "gemini",
    dialect: &GEMINI,
    tool_names: TOOL_NAMES,
    tools_per_request: 512,
    tool: r#"{"name":"$name","description":"$description","parameters":"$schema?"}"#,
    output: Some((&GEMINI_OUTPUT, r#"{"responseMimeType":"application/json","responseSchema":"$schema"}"#)),
    listing: &Listing {
        holders: &["tools", "functionDeclarations"],
        group: Some("functionDeclarations"),
        schema: |fields| get(fields, "parameters").map(json_schema).or(get(fields, "parametersJsonSchema").cloned()),
        options: &["behavior", "response", "responseJsonSchema"],
        is_built_in: |entry| BUILT_INS.split(' ').any(|key| get(entry, key).is_some()),
        call: (&["functionCall", "function_call"], &["args"]),
        ..Listing::PLAIN
    },
    conversation: Some(&Conversation {
        expected: "a Gemini response or its content",
        sends_text: false,
        read,
        event,
        result,
        results_key: Some("parts"),
        say: |text| object! {"role": "user", "parts": vec![object! {"text": text}]},
    }),
};

pub(super) const PROVIDERS: &[Provider] = &[
    PLAIN,
    Provider {
        name: "gemini-json-schema",
        dialect: &GEMINI_JSON_SCHEMA,
        tool: r#"{"name":"$name","description":"$description","parametersJsonSchema":"$schema"}"#,
        output: Some((
            &GEMINI_JSON_SCHEMA,
            r#"{"responseMimeType":"application/json","responseJsonSchema":"$schema"}"#,
        )),
        ..PLAIN
    },
];

/// `parameters`, a subset of OpenAPI 3.0, as JSON Schema. One that already is keeps its meaning.
fn json_schema(node: &Value) -> Value {
    let Value::Object(written) = node else { return node.clone() };
    // An SDK's dump writes null for every field that is not set.
    let is_dump = written.iter().any(|(key, value)| value.is_null() && key != "const" && key != "default");
    // Protocol buffers write 64-bit integers as strings.
    let unquoted = |value: &Value| value.as_str().and_then(|text| text.parse().ok()).unwrap_or_else(|| value.clone());
    let is_numeric = written
        .get("type")
        .is_some_and(|kind| matches!(kind.as_str(), Some("INTEGER" | "NUMBER" | "integer" | "number")));
    let mut schema = Fields::new();
    for (key, value) in written.iter().filter(|(_, value)| !(is_dump && value.is_null())) {
        let key = camel_case(key);
        let value = match (key.as_str(), value) {
            ("nullable", _) => continue,
            ("format", _) if value == "enum" => continue,
            ("type", _) if value == "TYPE_UNSPECIFIED" => continue,
            ("type", Value::String(kind)) => kind.to_lowercase().into(),
            ("properties" | "defs", Value::Object(named)) => {
                named.iter().map(|(name, child)| (name, json_schema(child))).collect()
            }
            ("items" | "additionalProperties", _) => json_schema(value),
            ("anyOf", Value::Array(members)) => members.iter().map(json_schema).collect(),
            ("enum", Value::Array(choices)) if is_numeric => choices.iter().map(unquoted).collect(),
            ("ref", Value::String(target)) => target.replacen("#/defs/", "#/$defs/", 1).into(),
            ("minItems" | "maxItems" | "minLength" | "maxLength" | "minProperties" | "maxProperties", _) => {
                unquoted(value)
            }
            _ => value.clone(),
        };
        schema.insert(if key == "ref" || key == "defs" { format!("${key}") } else { key }, value);
    }
    if written.get("nullable") == Some(&Value::Bool(true)) {
        json!({"anyOf": [schema, {"type": "null"}]})
    } else {
        schema.into()
    }
}

/// Source: `FinishReason` in google-genai 3.12.
fn ending(reason: &[u8]) -> Ending {
    match reason {
        b"STOP" => Ending::COMPLETE,
        b"MAX_TOKENS" | b"CONTINUATION" => Ending::LENGTH,
        b"MALFORMED_FUNCTION_CALL" | b"MALFORMED_RESPONSE" | b"UNEXPECTED_TOOL_CALL" => Ending::MALFORMED,
        b"SAFETY"
        | b"RECITATION"
        | b"LANGUAGE"
        | b"OTHER"
        | b"BLOCKLIST"
        | b"PROHIBITED_CONTENT"
        | b"SPII"
        | b"IMAGE_SAFETY"
        | b"IMAGE_PROHIBITED_CONTENT"
        | b"IMAGE_OTHER"
        | b"NO_IMAGE"
        | b"IMAGE_RECITATION"
        | b"TOO_MANY_TOOL_CALLS"
        | b"MISSING_THOUGHT_SIGNATURE"
        | b"ESCALATION"
        | b"PUP_LIMITED_DISABLED"
        | b"MODEL_ARMOR" => Ending::BLOCKED,
        b"" | b"FINISH_REASON_UNSPECIFIED" => Ending::UNFINISHED,
        _ => Ending::UNKNOWN,
    }
}

/// Source: `TurnCompleteReason` in google-genai 3.12. All the others are rejections.
fn live_ending(reason: &[u8]) -> Ending {
    match reason {
        b"" | b"TURN_COMPLETE_REASON_UNSPECIFIED" | b"NEED_MORE_INPUT" => Ending::COMPLETE,
        b"MALFORMED_FUNCTION_CALL" => Ending::MALFORMED,
        _ => Ending::BLOCKED,
    }
}

/// One piece of a model's content, in a response and in a chunk alike.
enum Piece {
    Text(At),
    Thought(At),
    Call(FunctionCall),
    Ending(Ending),
    /// The ids of calls that Live has taken back.
    Cancelled(At),
}

#[derive(Default)]
struct FunctionCall {
    found: Found,
    partial_args: At,
    continues: bool,
}

type Take<'a> = &'a mut dyn FnMut(&mut dyn Body, Piece) -> Read<()>;

/// Walks a response, a chunk, a Live message, a candidate or a content. Also says whether a server wrote it.
fn walk(body: &mut dyn Body, at: At, is_chunk: bool, take: Take<'_>) -> Read<(Fit, bool)> {
    let (mut fit, mut is_from_server) = (Fit::None, false);
    members!(body, at, |value| {
        "candidates" => if value.is_set() {
            fit = Fit::Response;
            match is_chunk {
                true => first_of_chunk(body, value).and_then(|first| candidate(body, first, take)).map(drop)?,
                false => body.first(value, |body, first| candidate(body, first, take).map(drop))?,
            }
        },
        "promptFeedback" | "prompt_feedback" => if value.is_set() {
            fit = Fit::Response;
            fields!(body, value, { reason: "blockReason" | "block_reason" });
            reason.is_set().then(|| take(body, Piece::Ending(Ending::BLOCKED))).transpose()?;
        },
        "usageMetadata" | "usage_metadata" | "modelVersion" | "model_version" => is_from_server |= value.is_set(),
        // Live sends a call when it is whole, and then waits for its result.
        "toolCall" | "tool_call" => if value.is_set() {
            fit = Fit::Response;
            fields!(body, value, { calls: "functionCalls" | "function_calls" });
            body.each(calls, |body, own| function_call(body, own, take))?;
            take(body, Piece::Ending(Ending::COMPLETE))?;
        },
        "toolCallCancellation" | "tool_call_cancellation" => if value.is_set() {
            fit = Fit::Chunk;
            fields!(body, value, { ids: "ids" });
            take(body, Piece::Cancelled(ids))?;
        },
        "serverContent" | "server_content" => if value.is_set() {
            fit = Fit::Chunk;
            live_content(body, value, take)?;
        },
    });
    if fit == Fit::None && candidate(body, at, take)? {
        fit = Fit::Message;
    }
    Ok((fit, is_from_server))
}

/// The first candidate of the response, if this chunk of a stream has a piece of it.
fn first_of_chunk(body: &mut dyn Body, candidates: At) -> Read<At> {
    let mut first = At::ABSENT;
    body.each(candidates, |body, own| {
        fields!(body, own, { index: "index" });
        if body.index(index)?.unwrap_or(0) == 0 {
            first = first.or(own);
        }
        Ok(())
    })?;
    Ok(first)
}

/// Says whether `at` is a candidate or its content.
fn candidate(body: &mut dyn Body, at: At, take: Take<'_>) -> Read<bool> {
    let (mut has_content, mut reason) = (false, At::ABSENT);
    members!(body, at, |value| {
        "content" => {
            has_content |= body.kind(value) == Kind::Object;
            members!(body, value, |own| { "parts" => parts(body, own, take)? });
        },
        "parts" => {
            has_content |= value.is_set();
            parts(body, value, take)?;
        },
        "finishReason" | "finish_reason" => reason = reason.or(value),
    });
    if reason.is_set() {
        let ending = body.meaning(reason, ending)?;
        take(body, Piece::Ending(ending))?;
        // A candidate that was stopped may have no content.
        has_content |= ending != Ending::UNKNOWN;
    }
    Ok(has_content)
}

fn live_content(body: &mut dyn Body, at: At, take: Take<'_>) -> Read<()> {
    fields!(body, at, {
        content: "modelTurn" | "model_turn",
        spoken: "outputTranscription" | "output_transcription",
        complete: "turnComplete" | "turn_complete",
        reason: "turnCompleteReason" | "turn_complete_reason",
        interrupted: "interrupted",
    });
    fields!(body, spoken, { text: "text" });
    candidate(body, content, take)?;
    take(body, Piece::Text(text))?;
    for (flag, ending) in [(interrupted, Ending::BLOCKED), (complete, body.meaning(reason, live_ending)?)] {
        if body.is_true(flag)? {
            take(body, Piece::Ending(ending))?;
        }
    }
    Ok(())
}

fn parts(body: &mut dyn Body, at: At, take: Take<'_>) -> Read<()> {
    body.each(at, |body, part| {
        let (mut text, mut is_thought) = (At::ABSENT, false);
        members!(body, part, |value| {
            "text" => text = value,
            "thought" => is_thought = body.is_true(value)?,
            "functionCall" | "function_call" => function_call(body, value, take)?,
        });
        take(body, if is_thought { Piece::Thought(text) } else { Piece::Text(text) })
    })
}

fn function_call(body: &mut dyn Body, at: At, take: Take<'_>) -> Read<()> {
    let mut call = FunctionCall::default();
    members!(body, at, |value| {
        "id" => call.found.id = value,
        "name" => call.found.name = value,
        "args" => {
            call.found.arguments = value;
            body.offer(call.found.name, value)?;
        },
        "partialArgs" | "partial_args" => call.partial_args = call.partial_args.or(value),
        "willContinue" | "will_continue" => call.continues |= body.is_true(value)?,
    });
    if at.is_set() { take(body, Piece::Call(call)) } else { Ok(()) }
}

/// Takes text or a thought.
fn write<P>(body: &mut dyn Body, piece: &Piece, turn: &mut Turn<P>) -> Read<()> {
    let has_grown = match *piece {
        Piece::Text(text) => body.append(text, &mut turn.text)?,
        Piece::Thought(text) => body.append(text, &mut turn.reasoning)?,
        _ => false,
    };
    if has_grown {
        turn.move_on();
    }
    Ok(())
}

fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    let (fit, is_from_server) = walk(body, at, false, &mut |body, piece| {
        match piece {
            Piece::Call(FunctionCall { found, partial_args, continues }) => {
                turn.push(found, if continues || partial_args.is_set() { State::Unfinished } else { State::Last });
            }
            Piece::Ending(ending) if turn.ending != Ending::BLOCKED => turn.ending = ending,
            _ => write(body, &piece, turn)?,
        }
        Ok(())
    })?;
    // A chunk looks like a response, but for its missing reason.
    if is_from_server && turn.ending == Ending::BARE {
        turn.ending = Ending::UNFINISHED;
    }
    Ok(fit)
}

fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    let (fit, _) = walk(body, at, true, &mut |body, piece| match piece {
        Piece::Call(call) => call_piece(body, &call, progress),
        Piece::Ending(ending) => {
            progress.end(ending);
            Ok(())
        }
        Piece::Cancelled(ids) => body.each(ids, |body, id| {
            if let Some(position) = body.label(id)?.and_then(|id| progress.find(&Slot::Id(id))) {
                progress.call(position).mark(State::Stopped);
            }
            Ok(())
        }),
        _ => write(body, &piece, &mut progress.turn),
    })?;
    Ok(fit > Fit::Message)
}

/// A whole call or, on Vertex, a part of one: its name, then leaves of its arguments, and last a part that ends it.
fn call_piece(body: &mut dyn Body, call: &FunctionCall, progress: &mut Progress) -> Read<()> {
    const OPEN: Slot = Slot::Index(None);
    let &FunctionCall { found, partial_args, continues } = call;
    let (id, name) = (body.label(found.id)?, body.label(found.name)?.unwrap_or_default());
    let open =
        id.clone().and_then(|id| progress.find(&Slot::Id(id))).into_iter().chain(progress.find(&OPEN)).find(|&open| {
            let own = &progress.turn.calls[open];
            let repeats_name =
                name == own.parts.name && (partial_args.is_set() || (!continues && !found.arguments.is_set()));
            own.state == State::Unfinished
                && !own.parts.differs_from(id.as_deref())
                && (name.is_empty() || repeats_name)
        });
    if open.is_none() && name.is_empty() && !partial_args.is_set() && !found.arguments.is_set() {
        return Ok(());
    }
    let position = open.unwrap_or_else(|| progress.open(id.map(Slot::Id)));
    progress.assign(OPEN, position);
    progress.introduce(position, body, found)?;
    body.each(partial_args, |body, own| leaf(body, own, position, progress))?;
    let own = progress.call(position);
    let is_whole = !continues && own.parts.end_leaves();
    own.mark(if is_whole { State::Last } else { State::Unfinished });
    if is_whole {
        progress.release(&OPEN);
    }
    // Beside leaves, the SDK may show an empty `args`.
    if found.arguments.is_set()
        && body.json(found.arguments)?.is_none_or(|json| json.contains(':') || !json.starts_with('{'))
    {
        progress.settle(position, body, found.arguments)?;
    }
    Ok(())
}

fn leaf(body: &mut dyn Body, at: At, position: usize, progress: &mut Progress) -> Read<()> {
    fields!(body, at, {
        path: "jsonPath" | "json_path",
        scalar: "stringValue" | "string_value" | "numberValue" | "number_value" | "boolValue" | "bool_value",
        null: "nullValue" | "null_value",
        continues: "willContinue" | "will_continue",
    });
    let (path, continues) = (body.label(path)?.unwrap_or_default(), body.is_true(continues)?);
    let json = if scalar.is_set() { body.json(scalar)? } else { None };
    progress.spend(path.len() + json.as_ref().map_or(0, String::len))?;
    // Every number travels as a double, so 3 may be written 3.0.
    let value = json.and_then(|json| json.strip_suffix(".0").unwrap_or(&json).parse::<Value>().ok());
    let call = progress.call(position);
    let is_added = match value {
        None if scalar.is_set() => None,
        // `"nullValue": null` is the value null, but an SDK also writes it where a string ends without more text.
        None => call
            .parts
            .add_leaf(&path, None, continues)
            .or_else(|| (null != At::ABSENT).then(|| call.parts.add_leaf(&path, Some(Value::Null), false)).flatten()),
        value => call.parts.add_leaf(&path, value, continues),
    };
    if is_added.is_none() {
        call.mark(State::Garbled);
    }
    Ok(())
}

fn result(answer: Answer<'_>) -> Sent<'_> {
    let held = answer.parts.iter().filter_map(|part| match *part {
        Part::Media(media)
            if matches!(
                media.media_type,
                "image/png" | "image/jpeg" | "image/webp" | "application/pdf" | "text/plain"
            ) =>
        {
            Some(object! {"inlineData": object! {"mimeType": media.media_type, "data": media.base64()}})
        }
        _ => None,
    });
    let parts = Some(held.collect::<Vec<_>>()).filter(|parts| !parts.is_empty());
    // Gemini reads a `$ref` key in a result as a reference to another part, and refuses the request.
    let is_data = answer.is_json && !answer.text.contains(r#""$ref":"#);
    let value = if is_data { Sent::Parsed(answer.text) } else { answer.text.into() };
    let response = Sent::Object(vec![(if answer.failed { "error" } else { "output" }, value)]);
    object! {"functionResponse": object! {"id": answer.id, "name": answer.name, "response": response, "parts": parts}}
}
