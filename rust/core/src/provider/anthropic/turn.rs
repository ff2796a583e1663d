//! A model's turn as a message of Anthropic's, and as a whole response.

use ahash::AHashMap;
use serde_json::{Value, json};

use super::response;
use crate::provider::trees::{Tree, blocks_of, last_or_new, write_over};
use crate::provider::turns::{Outline, Turns, new_id, usage_of_response};
use crate::turn::{Body, Read, Stop, Streamed, Usage, WireCall, fields, lossy_tree};

pub(super) const TURNS: Turns = Turns {
    api: "anthropic",
    needs_ids: true,
    usage_of_response: |body| usage_of_response(body, response::usage),
    messages_of_response: |body| messages_of_response(body).map(Some),
    messages_of_stream: |stream| Some(messages_of_stream(stream)),
    set_calls: |messages, calls| write_over(blocks(messages), calls, is_call, write_call),
    tidy,
    reason,
    respond,
};

fn blocks(messages: &mut Vec<Value>) -> &mut Vec<Value> {
    blocks_of(messages, "assistant", "content")
}

fn is_call(block: &Value) -> bool {
    block.kind() == "tool_use"
}

fn write_call(block: &mut Value, call: &WireCall) {
    block.set("type", "tool_use");
    block.set("id", call.id.as_deref());
    block.set("name", call.name.as_str());
    block.set("input", call.arguments.to_value());
    if let Some(toolset) = &call.namespace {
        block.set("toolset_name", toolset.as_str());
    }
}

fn messages_of_response(body: &mut dyn Body) -> Read<Vec<Value>> {
    fields!(body, body.root(), { content: "content" });
    let mut blocks = match body.tree_at(content)? {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        content => content.into_items(),
    };
    for block in blocks.iter_mut().filter(|block| matches!(block.kind(), "text" | "tool_use")) {
        // The SDK's `parse` adds it.
        block.remove("parsed_output");
        block.drop_nulls();
    }
    Ok(vec![json!({"role": "assistant", "content": blocks})])
}

fn messages_of_stream(stream: Streamed<'_>) -> Vec<Value> {
    let mut blocks: Vec<Value> = Vec::new();
    let mut positions = AHashMap::new();
    // The pieces of input of the tools that the server runs, by the position of their block.
    let mut inputs: AHashMap<usize, String> = AHashMap::new();
    // A stretch also counts what the blocks have brought with their start.
    let mut brought = Brought::default();
    for stretch in stream.stretches() {
        let fragment = stretch.fragment;
        if fragment.kind().ends_with("_delta") {
            if let Some(&position) = positions.get(&stretch.index) {
                add_delta(&mut blocks[position], fragment, inputs.entry(position).or_default());
            }
        } else if fragment.is_object() {
            brought.text += fragment.text("text").len();
            brought.reasoning += fragment.text("thinking").len();
            brought.calls += usize::from(is_call(&fragment));
            positions.insert(stretch.index, blocks.len());
            blocks.push(fragment);
        }
        let reasoning = stretch.reasoning.get(skip(&mut brought.reasoning, stretch.reasoning.len())..);
        let text = stretch.text.get(skip(&mut brought.text, stretch.text.len())..);
        for (kind, piece) in [("thinking", reasoning), ("text", text)] {
            if let Some(piece) = piece.filter(|piece| !piece.is_empty()) {
                last_or_new(&mut blocks, |last| last.kind() == kind, || json!({"type": kind})).append(kind, piece);
            }
        }
        let started = skip(&mut brought.calls, stretch.calls.len());
        blocks.extend(stretch.calls[started..].iter().map(|_| json!({"type": "tool_use"})));
    }
    for (position, input) in inputs {
        if let input @ Value::Object(_) = lossy_tree(&input) {
            blocks[position].set("input", input);
        }
    }
    vec![json!({"role": "assistant", "content": blocks})]
}

#[derive(Default)]
struct Brought {
    text: usize,
    reasoning: usize,
    calls: usize,
}

/// Takes up to `available` from `brought`, and says how much that was.
fn skip(brought: &mut usize, available: usize) -> usize {
    let skipped = available.min(*brought);
    *brought -= skipped;
    skipped
}

fn add_delta(block: &mut Value, mut delta: Value, input: &mut String) {
    match delta.remove("type").as_str() {
        Some("input_json_delta") => input.push_str(delta.text("partial_json")),
        Some("citations_delta") => block.list("citations").push(delta.remove("citation")),
        // As for a signature or a compaction, the delta's keys are the block's.
        _ => {
            for (key, value) in std::mem::take(delta.members()) {
                match value {
                    Value::String(text) => block.append(&key, &text),
                    other => block.set(&key, other),
                }
            }
        }
    }
}

/// Anthropic refuses a blank text, a message that ends in thinking, and an empty one.
fn tidy(messages: &mut Vec<Value>) {
    let blocks = blocks(messages);
    blocks.retain(|block| block.kind() != "text" || !block.text("text").trim().is_empty());
    while blocks.last().is_some_and(|last| last.kind() == "thinking") {
        blocks.pop();
    }
    if blocks.is_empty() {
        messages.clear();
    }
}

fn reason(stop: Option<Stop>, has_calls: bool) -> Option<&'static str> {
    Some(match stop? {
        Stop::End if has_calls => "tool_use",
        Stop::End => "end_turn",
        Stop::Length => "max_tokens",
        Stop::Blocked => "refusal",
        Stop::Malformed => "schema_enforcement_failed",
    })
}

fn usage_json(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.uncached(),
        "cache_read_input_tokens": usage.cached,
        "cache_creation_input_tokens": usage.cache_written,
        "output_tokens": usage.output,
        "output_tokens_details": {"thinking_tokens": usage.reasoning},
    })
}

fn respond(mut messages: Vec<Value>, turn: &Outline<'_>) -> Value {
    json!({
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": turn.model,
        "content": std::mem::take(blocks(&mut messages)),
        "stop_reason": reason(turn.stop, !turn.calls.is_empty()),
        "stop_sequence": null,
        // Clients need the key.
        "usage": usage_json(turn.usage.unwrap_or_default()),
    })
}
