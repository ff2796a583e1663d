//! A model's turn as a message of Chat Completions, and as a whole completion.

use serde_json::{Value, json};

use super::response;
use crate::provider::trees::{Tree, last_or_new, merge, write_over};
use crate::provider::turns::{Outline, Turns, new_id, now};
use crate::turn::{Body, Read, Stop, Streamed, Usage, WireArguments, WireCall, fields};

pub(super) const TURNS: Turns = Turns {
    api: "openai",
    needs_ids: true,
    usage_of_response,
    messages_of_response: |body| messages_of_response(body).map(Some),
    messages_of_stream: |stream| Some(messages_of_stream(stream)),
    set_calls,
    tidy,
    reason,
    respond,
};

/// The one message of `messages`, which is added if there is none.
fn message(messages: &mut Vec<Value>) -> &mut Value {
    let message = last_or_new(messages, |_| true, || Value::Null);
    message.set("role", "assistant");
    message.entry("content");
    message
}

fn set_calls(messages: &mut Vec<Value>, calls: &[WireCall]) {
    let message = message(messages);
    // It goes back as a tool call, because newer models still send it but refuse the role that answers it.
    message.remove("function_call");
    if calls.is_empty() {
        // OpenAI refuses an empty list.
        message.remove("tool_calls");
    } else {
        write_over(message.list("tool_calls"), calls, |_| true, write_call);
    }
}

fn write_call(item: &mut Value, call: &WireCall) {
    let (kind, other_kind, key) = match call.arguments {
        WireArguments::FreeText(_) => ("custom", "function", "input"),
        _ => ("function", "custom", "arguments"),
    };
    item.drop_nulls();
    item.remove(other_kind);
    item.set("id", call.id.as_deref());
    item.set("type", kind);
    let function = item.entry(kind);
    // The SDK's `parse` adds it.
    function.remove("parsed_arguments");
    function.set("name", call.name.as_str());
    function.set(key, call.arguments.to_value());
}

fn usage_of_response(body: &mut dyn Body) -> Read<Option<Usage>> {
    fields!(body, body.root(), { counts: "usage", ollama_input: "prompt_eval_count", ollama_output: "eval_count" });
    let mut usage = None;
    if let Some(output) = body.count(ollama_output)? {
        usage = Some(Usage { input: body.count_or_zero(ollama_input)?, output, ..Usage::default() });
    }
    response::usage(body, counts, &mut usage)?;
    Ok(usage)
}

fn messages_of_response(body: &mut dyn Body) -> Read<Vec<Value>> {
    let root = body.root();
    fields!(body, root, { choices: "choices" });
    let choice = body.first_item(choices)?.or(root);
    fields!(body, choice, { own: "message" });
    if choices.is_set() && !own.is_set() {
        return Ok(Vec::new());
    }
    let mut message = body.tree_at(own.or(choice))?;
    message.drop_nulls();
    // The SDK's `parse` adds it.
    message.remove("parsed");
    if let content @ (Value::Object(_) | Value::Number(_) | Value::Bool(_)) = message.entry("content") {
        *content = content.to_string().into();
    }
    Ok(vec![message])
}

fn messages_of_stream(stream: Streamed<'_>) -> Vec<Value> {
    let mut message = json!({"role": "assistant", "content": null});
    let mut calls = vec![json!({}); stream.shown.len()];
    let mut parts = Vec::new();
    for stretch in stream.stretches() {
        let mut fragment = stretch.fragment;
        if let Some(position) = stretch.index {
            if let Some(call) = calls.get_mut(position as usize) {
                fragment.remove("index");
                fragment.remove("function");
                merge(call, fragment);
            }
            continue;
        }
        for (key, value) in std::mem::take(fragment.members()) {
            match key.as_str() {
                "content" => parts.extend(value.into_items().into_iter().filter(|part| part.kind() != "text")),
                "role" | "refusal" | "reasoning" | "reasoning_content" | "tool_calls" | "function_call" => {}
                _ => add_piece(&mut message, &key, value),
            }
        }
    }
    if !parts.is_empty() {
        // Mistral and Databricks send their reasoning as parts of the content.
        let mut content = Vec::new();
        parts.into_iter().for_each(|part| add_block(&mut content, part));
        content.extend((!stream.text.is_empty()).then(|| json!({"type": "text", "text": stream.text})));
        message.set("content", content);
    } else {
        message.set("content", Some(stream.text).filter(|text| !text.is_empty()));
        if !stream.reasoning.is_empty() {
            message.set(stream.kept.reasoning_key, stream.reasoning);
        }
    }
    let shown = calls.into_iter().zip(stream.shown).filter(|(_, is_shown)| **is_shown);
    message.list("tool_calls").extend(shown.map(|(call, _)| call));
    vec![message]
}

/// Adds a member of a delta that is neither text nor a call.
fn add_piece(message: &mut Value, key: &str, value: Value) {
    match key {
        _ if value.is_null() => {}
        "reasoning_details" | "thinking_blocks" => {
            value.into_items().into_iter().for_each(|block| add_block(message.list(key), block));
        }
        "annotations" => message.list(key).extend(value.into_items()),
        // The sound itself is not kept, and the transcript is the text.
        "audio" if value["id"].is_string() => message.set(key, json!({"id": value["id"]})),
        "extra_content" | "thought_signature" | "provider_specific_fields" => merge(message.entry(key), value),
        _ => {}
    }
}

/// Adds a block of reasoning, which comes in pieces up to its signature.
fn add_block(blocks: &mut Vec<Value>, mut piece: Value) {
    let is_same = |last: &&mut Value| {
        let is_whole = !last.text("signature").is_empty() || last.get("data").is_some();
        !is_whole && last.kind() == piece.kind() && last["index"] == piece["index"]
    };
    let Some(last) = blocks.last_mut().filter(is_same) else { return blocks.push(piece) };
    for (key, value) in std::mem::take(piece.members()) {
        match (key.as_str(), value) {
            ("text" | "summary" | "thinking", Value::String(text)) => last.append(&key, &text),
            ("summary" | "thinking", Value::Array(parts)) => {
                parts.into_iter().for_each(|part| add_block(last.list(&key), part));
            }
            (_, value) => merge(last.entry(&key), value),
        }
    }
}

/// OpenAI takes audio back by its id alone, and refuses a message that has no content and nothing in its place.
fn tidy(messages: &mut Vec<Value>) {
    let message = message(messages);
    let audio = message.remove("audio");
    if !audio.text("id").is_empty() {
        message.set("audio", json!({"id": audio["id"]}));
    }
    let has_other = message.get("tool_calls").is_some() || message.get("audio").is_some();
    let has_parts = message["content"].as_array().is_some_and(|parts| !parts.is_empty());
    if has_other || has_parts || !message.text("content").is_empty() {
        return;
    }
    match message.remove("refusal") {
        Value::String(refusal) if !refusal.is_empty() => message.set("content", refusal),
        _ => messages.clear(),
    }
}

fn reason(stop: Option<Stop>, has_calls: bool) -> Option<&'static str> {
    Some(match stop? {
        Stop::End if has_calls => "tool_calls",
        Stop::End => "stop",
        Stop::Length => "length",
        Stop::Blocked => "content_filter",
        // OpenAI has no word for it. This one is that of Gemini's Chat endpoint.
        Stop::Malformed => "malformed_function_call",
    })
}

fn usage_json(usage: Usage) -> Value {
    json!({
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.total(),
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    })
}

fn respond(mut messages: Vec<Value>, turn: &Outline<'_>) -> Value {
    let mut message = message(&mut messages).take();
    // After a stream only the id of the audio is known, which is no whole audio.
    if message["audio"]["data"].is_null() {
        message.remove("audio");
    }
    let reason = reason(turn.stop, !turn.calls.is_empty());
    let mut completion = json!({
        "id": new_id("chatcmpl-"),
        "object": "chat.completion",
        "created": now(),
        "model": turn.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": turn.usage.map(usage_json),
    });
    completion.drop_nulls();
    completion
}
