//! A model's turn as Gemini's content, and as a whole response.

use serde_json::{Value, json};

use super::response;
use crate::provider::trees::{Tree, blocks_of, last_or_new, write_over};
use crate::provider::turns::{Outline, Turns, new_id};
use crate::turn::{Body, Read, Stop, Streamed, Usage, WireCall, fields};

pub(super) const TURNS: Turns = Turns {
    api: "gemini",
    needs_ids: false,
    usage_of_response,
    messages_of_response,
    messages_of_stream,
    set_calls: |messages, calls| write_over(parts(messages), calls, is_call, write_call),
    tidy,
    reason: |stop, _| reason(stop),
    respond,
};

fn parts(messages: &mut Vec<Value>) -> &mut Vec<Value> {
    blocks_of(messages, "model", "parts")
}

/// The wire has camel case, and the SDK's dump snake case.
fn call_key(part: &Value) -> &'static str {
    if part["function_call"].is_null() { "functionCall" } else { "function_call" }
}

fn is_call(part: &Value) -> bool {
    !part[call_key(part)].is_null()
}

fn write_call(part: &mut Value, call: &WireCall) {
    let own = part.entry(call_key(part));
    for streaming in ["partialArgs", "partial_args", "willContinue", "will_continue"] {
        own.remove(streaming);
    }
    own.set("id", call.id.as_deref());
    own.set("name", call.name.as_str());
    own.set("args", call.arguments.to_value());
    own.drop_nulls();
}

fn usage_of_response(body: &mut dyn Body) -> Read<Option<Usage>> {
    fields!(body, body.root(), { counts: "usageMetadata" | "usage_metadata" });
    let mut usage = None;
    response::usage(body, counts, &mut usage)?;
    Ok(usage)
}

/// A message of Live, whose server keeps the history, has its parts elsewhere.
fn messages_of_response(body: &mut dyn Body) -> Read<Option<Vec<Value>>> {
    let root = body.root();
    fields!(body, root, { candidates: "candidates" });
    let candidate = body.first_item(candidates)?.or(root);
    fields!(body, candidate, { content: "content" });
    fields!(body, content.or(candidate), { parts: "parts" });
    if !parts.is_set() {
        return Ok(None);
    }
    let mut parts = body.tree(parts)?.into_items();
    parts.iter_mut().for_each(Tree::drop_nulls);
    Ok(Some(vec![json!({"role": "model", "parts": parts})]))
}

fn messages_of_stream(stream: Streamed<'_>) -> Option<Vec<Value>> {
    if stream.kept.is_live {
        return None;
    }
    let mut parts: Vec<Value> = Vec::new();
    let mut latest_call: Option<usize> = None;
    for stretch in stream.stretches() {
        let mut text = stretch.text;
        let mut reasoning = stretch.reasoning;
        let mut part = stretch.fragment;
        part.drop_nulls();
        // A part with a signature must keep its own text, and get no other.
        let prose = if is_thought(&part) { &mut reasoning } else { &mut text };
        *prose = prose.strip_prefix(part.text("text")).unwrap_or(*prose);
        if is_call(&part) && stretch.calls.is_empty() {
            // It is a further piece of the latest call, and may bring the signature.
            part.remove(call_key(&part));
            if let Some(position) = latest_call {
                parts[position].members().append(part.members());
            }
        } else if part.is_object() {
            latest_call = is_call(&part).then_some(parts.len()).or(latest_call);
            parts.push(part);
        }
        if !reasoning.is_empty() {
            let is_plain_thought = |last: &Value| is_thought(last) && has_only(last, &["text", "thought"]);
            last_or_new(&mut parts, is_plain_thought, || json!({"thought": true})).append("text", reasoning);
        }
        if !text.is_empty() {
            last_or_new(&mut parts, |last| has_only(last, &["text"]), || json!({})).append("text", text);
        }
    }
    Some(vec![json!({"role": "model", "parts": parts})])
}

fn is_thought(part: &Value) -> bool {
    part["thought"] == true
}

fn has_only(part: &Value, keys: &[&str]) -> bool {
    part.as_object().is_some_and(|members| members.keys().all(|key| keys.contains(&key.as_str())))
}

/// Gemini refuses a part that holds nothing, and a content without parts.
fn tidy(messages: &mut Vec<Value>) {
    let parts = parts(messages);
    parts.retain(|part| !(part.text("text").is_empty() && has_only(part, &["text", "thought"])));
    if parts.is_empty() {
        messages.clear();
    }
}

fn reason(stop: Option<Stop>) -> Option<&'static str> {
    Some(match stop? {
        Stop::End => "STOP",
        Stop::Length => "MAX_TOKENS",
        Stop::Blocked => "SAFETY",
        Stop::Malformed => "MALFORMED_FUNCTION_CALL",
    })
}

fn usage_json(usage: Usage) -> Value {
    json!({
        "promptTokenCount": usage.input,
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.visible(),
        "thoughtsTokenCount": usage.reasoning,
        "totalTokenCount": usage.total(),
    })
}

fn respond(mut messages: Vec<Value>, turn: &Outline<'_>) -> Value {
    let content = json!({"role": "model", "parts": std::mem::take(parts(&mut messages))});
    let mut candidate = json!({"index": 0, "content": content, "finishReason": reason(turn.stop)});
    candidate.drop_nulls();
    let mut response = json!({
        "candidates": [candidate],
        "usageMetadata": turn.usage.map(usage_json),
        "modelVersion": turn.model,
        // The ids that are made for calls without one depend on it.
        "responseId": turn.id.map_or_else(|| new_id(""), str::to_owned),
    });
    response.drop_nulls();
    response
}
