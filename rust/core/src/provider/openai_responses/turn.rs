//! A model's turn as the output items of Responses or Realtime, and as a whole response.

use serde_json::{Value, json};

use super::response;
use crate::provider::trees::{Tree, write_over};
use crate::provider::turns::{Outline, Turns, new_id, now};
use crate::turn::{Body, Item, MALFORMED_CODE, Read, Stop, Streamed, Usage, WireArguments, WireCall, fields};

pub(super) const TURNS: Turns = Turns {
    api: "openai-responses",
    needs_ids: true,
    usage_of_response,
    messages_of_response: |body| messages_of_response(body).map(Some),
    messages_of_stream: |stream| Some(messages_of_stream(stream)),
    set_calls: |items, calls| write_over(items, calls, is_call, write_call),
    tidy,
    reason: |stop, _| Some(status(stop)),
    respond,
};

/// A Realtime server keeps the history.
pub(in crate::provider) const REALTIME_TURNS: Turns = Turns {
    api: "openai-realtime",
    messages_of_response: |_| Ok(None),
    messages_of_stream: |_| None,
    respond: respond_in_realtime,
    ..TURNS
};

pub(super) fn is_call(item: &Value) -> bool {
    matches!(item.kind(), "function_call" | "custom_tool_call")
}

fn write_call(item: &mut Value, call: &WireCall) {
    let (kind, key, other_key) = match call.arguments {
        WireArguments::FreeText(_) => ("custom_tool_call", "input", "arguments"),
        _ => ("function_call", "arguments", "input"),
    };
    item.remove(other_key);
    item.set("type", kind);
    item.set("call_id", call.id.as_deref());
    item.set("name", call.name.as_str());
    item.set(key, call.arguments.clone().into_text().to_value());
    item.set("namespace", call.namespace.as_deref());
    item.drop_nulls();
}

fn usage_of_response(body: &mut dyn Body) -> Read<Option<Usage>> {
    let root = body.root();
    // xAI has it beside the response of a closing event.
    fields!(body, root, { inner: "response", beside: "usage" });
    fields!(body, inner, { counts: "usage" });
    let mut usage = None;
    response::usage(body, beside, &mut usage)?;
    response::usage(body, counts, &mut usage)?;
    Ok(usage)
}

fn messages_of_response(body: &mut dyn Body) -> Read<Vec<Value>> {
    let root = body.root();
    fields!(body, root, { inner: "response", item: "item" });
    fields!(body, inner.or(root), { output: "output" });
    let mut items = match body.tree_at(output.or(item).or(root))? {
        Value::Array(items) => items,
        // The event that closes a call's arguments is no item, and a response may have no output.
        other if other.kind().is_empty() || other.kind().contains('.') => Vec::new(),
        item => vec![item],
    };
    items.iter_mut().for_each(drop_additions);
    Ok(items)
}

/// Removes what the SDK adds to an item, and the API would refuse.
fn drop_additions(item: &mut Value) {
    if is_call(item) || matches!(item.kind(), "message" | "reasoning") {
        item.drop_nulls();
        item.remove("parsed_arguments");
    }
    if let Some(Value::Array(parts)) = item.get_mut("content") {
        for part in parts {
            part.drop_nulls();
            part.remove("parsed");
        }
    }
}

fn messages_of_stream(stream: Streamed<'_>) -> Vec<Value> {
    let mut done = Vec::new();
    let mut items = Vec::new();
    for stretch in stream.stretches() {
        match stretch.fragment {
            Value::Array(output) => items = output,
            item @ Value::Object(_) => done.push((stretch.index, item)),
            _ => {}
        }
    }
    // Some servers leave the output of the last event empty, and a stream that was cut has no such event.
    if items.is_empty() {
        done.sort_by_key(|(index, _)| *index);
        items.extend(done.into_iter().map(|(_, item)| item));
    }
    items.iter_mut().for_each(drop_additions);
    let closed: String = items.iter().filter(|item| item.kind() == "message").flat_map(texts).collect();
    if let Some(unclosed) = stream.text.strip_prefix(&closed).filter(|text| !text.is_empty()) {
        let mut message = json!({"type": "message", "role": "assistant", "content": unclosed});
        if let Some(id) = unclosed_id(&stream, Item::Text, &items) {
            message.set("id", id);
            message.set("status", "incomplete");
            message.set("content", json!([{"type": "output_text", "text": unclosed, "annotations": []}]));
        }
        items.push(message);
    }
    let closed_calls = items.iter().filter(|item| is_call(item)).count();
    if let Some(id) = unclosed_id(&stream, Item::Call(closed_calls), &items)
        && stream.shown.get(closed_calls) == Some(&true)
    {
        items.push(json!({"type": "function_call", "id": id}));
    }
    items
}

/// The id of the item that a stream broke off in. OpenAI refuses the reasoning before it without that.
fn unclosed_id<'a>(stream: &Streamed<'a>, item: Item, closed: &[Value]) -> Option<&'a str> {
    stream.kept.id_of(item).filter(|id| closed.iter().all(|item| item.text("id") != *id))
}

fn texts(message: &Value) -> impl Iterator<Item = &str> {
    let parts = message["content"].as_array().into_iter().flatten();
    parts.flat_map(|part| ["text", "transcript", "refusal"].map(|key| part.text(key)))
}

/// OpenAI refuses a reasoning item without the item that followed it, one that it did not write, and `created_by`.
fn tidy(items: &mut Vec<Value>) {
    for item in items.iter_mut() {
        item.remove("created_by");
        if let Some(Value::Array(chunks)) = item.get_mut("output") {
            chunks.iter_mut().for_each(|chunk| drop(chunk.remove("created_by")));
        }
    }
    items.retain(|item| item.kind() != "reasoning" || item.get("id").is_some());
    while items.last().is_some_and(|last| last.kind() == "reasoning") {
        items.pop();
    }
}

fn status(stop: Option<Stop>) -> &'static str {
    match stop {
        None => "in_progress",
        Some(Stop::End) => "completed",
        Some(Stop::Length | Stop::Blocked) => "incomplete",
        Some(Stop::Malformed) => "failed",
    }
}

fn usage_json(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.input,
        "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": usage.cache_written},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.total(),
    })
}

/// Gives the items what only those of a response have.
fn output(mut items: Vec<Value>, turn: &Outline<'_>) -> Vec<Value> {
    let mut calls = turn.calls.iter();
    let stops_all = matches!(turn.stop, Some(Stop::Blocked | Stop::Malformed));
    for item in &mut items {
        if is_call(item) {
            let is_cut = calls.next().is_some_and(|call| call.is_held_back) && !stops_all;
            item.set_default("id", new_id("fc_"));
            item.set("status", if is_cut { "incomplete" } else { "completed" });
        } else if item.kind() == "reasoning" {
            item.set_default("id", new_id("rs_"));
        } else if item.kind() == "message" {
            if let Some(text) = item["content"].as_str() {
                item.set("content", json!([{"type": "output_text", "text": text, "annotations": []}]));
            }
            item.set_default("id", new_id("msg_"));
            item.set_default("status", "completed");
        }
    }
    items
}

fn incomplete_reason(stop: Option<Stop>) -> Option<&'static str> {
    match stop? {
        Stop::Length => Some("max_output_tokens"),
        Stop::Blocked => Some("content_filter"),
        Stop::End | Stop::Malformed => None,
    }
}

fn error(stop: Option<Stop>) -> Option<Value> {
    let is_malformed = stop == Some(Stop::Malformed);
    is_malformed.then(|| json!({"code": MALFORMED_CODE, "message": "The model wrote a broken call."}))
}

fn respond(items: Vec<Value>, turn: &Outline<'_>) -> Value {
    json!({
        "id": new_id("resp_"),
        "object": "response",
        "created_at": now(),
        "model": turn.model,
        "status": status(turn.stop),
        "incomplete_details": incomplete_reason(turn.stop).map(|reason| json!({"reason": reason})),
        "error": error(turn.stop),
        "output": output(items, turn),
        "usage": turn.usage.map(usage_json),
        // Clients need these keys, which repeat the request.
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": [],
    })
}

fn respond_in_realtime(items: Vec<Value>, turn: &Outline<'_>) -> Value {
    let mut details = json!({"reason": incomplete_reason(turn.stop), "error": error(turn.stop)});
    details.drop_nulls();
    json!({
        "id": new_id("resp_"),
        "object": "realtime.response",
        "status": status(turn.stop),
        "status_details": details,
        "output": output(items, turn),
        "usage": turn.usage.map(usage_json),
    })
}
