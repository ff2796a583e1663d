//! A model's turn as a message of Converse, and as a whole response.

use ahash::AHashMap;
use serde_json::{Value, json};

use super::response;
use crate::provider::trees::{Tree, blocks_of, write_over};
use crate::provider::turns::{Outline, Turns, usage_of_response};
use crate::turn::{Body, Read, Stop, Streamed, Usage, WireCall, fields, lossy_tree};

pub(super) const TURNS: Turns = Turns {
    api: "bedrock",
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
    !block["toolUse"].is_null() && block["toolUse"].kind() != "server_tool_use"
}

fn write_call(block: &mut Value, call: &WireCall) {
    let tool_use = block.entry("toolUse");
    tool_use.set("toolUseId", call.id.as_deref());
    tool_use.set("name", call.name.as_str());
    tool_use.set("input", call.arguments.to_value());
}

fn messages_of_response(body: &mut dyn Body) -> Read<Vec<Value>> {
    let root = body.root();
    fields!(body, root, { output: "output" });
    fields!(body, output, { message: "message" });
    fields!(body, message.or(root), { content: "content" });
    Ok(vec![json!({"role": "assistant", "content": body.tree_at(content)?.into_items()})])
}

fn messages_of_stream(stream: Streamed<'_>) -> Vec<Value> {
    let mut message = Assembly::default();
    for stretch in stream.stretches() {
        let unstarted = stretch.calls.len().saturating_sub(usize::from(is_start_of_call(&stretch.fragment)));
        message.add_fragment(stretch.fragment, stretch.index);
        if !stretch.reasoning.is_empty() {
            message.open("reasoningContent").entry("reasoningText").append("text", stretch.reasoning);
        }
        if !stretch.text.is_empty() {
            message.add_text(stretch.text);
        }
        message.blocks.extend((0..unstarted).map(|_| json!({"toolUse": {}})));
    }
    for (position, input) in message.inputs {
        if let input @ Value::Object(_) = lossy_tree(&input) {
            message.blocks[position].entry("toolUse").set("input", input);
        }
    }
    vec![json!({"role": "assistant", "content": message.blocks})]
}

fn is_start_of_call(fragment: &Value) -> bool {
    is_call(fragment) && !fragment["toolUse"]["name"].is_null()
}

/// The blocks of a stream. Those of text and reasoning have no start of their own.
#[derive(Default)]
struct Assembly {
    blocks: Vec<Value>,
    /// True until the last block has had its stop.
    is_open: bool,
    /// The positions of the blocks that had a start, by their index.
    started: AHashMap<Option<u64>, usize>,
    /// The pieces of input of the tools that the server runs, by the position of their block.
    inputs: AHashMap<usize, String>,
}

impl Assembly {
    /// The value under `key` in the open block, or else in a new one.
    fn open(&mut self, key: &str) -> &mut Value {
        if !(self.is_open && self.blocks.last().is_some_and(|last| last.get(key).is_some())) {
            self.blocks.push(Value::Null);
            self.is_open = true;
        }
        let last = self.blocks.len() - 1;
        self.blocks[last].entry(key)
    }

    fn add_text(&mut self, text: &str) {
        match self.open("text") {
            Value::String(own) => own.push_str(text),
            new => *new = text.into(),
        }
    }

    fn add_fragment(&mut self, mut fragment: Value, index: Option<u64>) {
        let members = std::mem::take(fragment.members());
        // The stop of a block is kept as an empty object.
        self.is_open &= !members.is_empty();
        for (key, value) in members {
            match (key.as_str(), self.started.get(&index).copied()) {
                ("reasoningContent", _) => self.add_reasoning(&value),
                // The stretch has the text. A citation is no block without it, and the model needs none back.
                ("text" | "citation", _) => {}
                ("toolUse", Some(position)) if value["name"].is_null() => {
                    self.inputs.entry(position).or_default().push_str(value.text("input"));
                }
                ("toolResult", Some(position)) if value.is_array() => {
                    self.blocks[position].entry("toolResult").list("content").extend(value.into_items());
                }
                ("image", Some(position)) => {
                    self.blocks[position].entry("image").set("source", value["source"].clone())
                }
                _ => {
                    self.started.insert(index, self.blocks.len());
                    self.blocks.push(json!({key: value}));
                }
            }
        }
    }

    fn add_reasoning(&mut self, delta: &Value) {
        if let Some(signature) = delta["signature"].as_str() {
            let reasoning = self.open("reasoningContent").entry("reasoningText");
            reasoning.set_default("text", "");
            reasoning.append("signature", signature);
        }
        if let Some(redacted) = delta["redactedContent"].as_str() {
            self.blocks.push(json!({"reasoningContent": {"redactedContent": redacted}}));
            self.is_open = false;
        }
    }
}

/// Bedrock refuses a blank text and an empty message, and Claude a message that ends in thinking.
fn tidy(messages: &mut Vec<Value>) {
    let blocks = blocks(messages);
    blocks.retain(|block| block["text"].as_str().is_none_or(|text| !text.trim().is_empty()));
    if blocks.iter().all(|block| block.get("reasoningContent").is_some()) {
        messages.clear();
    }
}

fn reason(stop: Option<Stop>, has_calls: bool) -> Option<&'static str> {
    Some(match stop? {
        Stop::End if has_calls => "tool_use",
        Stop::End => "end_turn",
        Stop::Length => "max_tokens",
        Stop::Blocked => "content_filtered",
        Stop::Malformed => "malformed_tool_use",
    })
}

fn usage_json(usage: Usage) -> Value {
    json!({
        "inputTokens": usage.uncached(),
        "cacheReadInputTokens": usage.cached,
        "cacheWriteInputTokens": usage.cache_written,
        "outputTokens": usage.output,
        "totalTokens": usage.total(),
    })
}

fn respond(mut messages: Vec<Value>, turn: &Outline<'_>) -> Value {
    json!({
        "output": {"message": {"role": "assistant", "content": std::mem::take(blocks(&mut messages))}},
        "stopReason": reason(turn.stop, !turn.calls.is_empty()),
        "usage": usage_json(turn.usage.unwrap_or_default()),
        "metrics": {"latencyMs": 0},
    })
}
