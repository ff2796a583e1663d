//! A model's turn as the steps of an interaction, and as a whole one.

use ahash::{AHashMap, AHashSet};
use serde_json::{Value, json};

use super::response;
use crate::provider::trees::{Tree, last_or_new, write_over};
use crate::provider::turns::{Outline, Turns, new_id, usage_of_response};
use crate::turn::{Body, MALFORMED_CODE, Read, Stop, Streamed, Usage, WireCall, fields};

pub(super) const TURNS: Turns = Turns {
    api: "gemini-interactions",
    needs_ids: true,
    usage_of_response: |body| usage_of_response(body, response::usage),
    messages_of_response: |body| messages_of_response(body).map(Some),
    messages_of_stream: |stream| Some(messages_of_stream(stream)),
    set_calls: |steps, calls| write_over(steps, calls, is_call, write_call),
    tidy: |steps| steps.retain(|step| step.kind() != "model_output" || step.get("content").is_some()),
    reason,
    respond,
};

fn is_call(step: &Value) -> bool {
    step.kind() == "function_call"
}

fn write_call(step: &mut Value, call: &WireCall) {
    step.set("type", "function_call");
    step.set("id", call.id.as_deref());
    step.set("name", call.name.as_str());
    step.set("arguments", call.arguments.to_value());
}

fn messages_of_response(body: &mut dyn Body) -> Read<Vec<Value>> {
    let root = body.root();
    fields!(body, root, { steps: "steps" });
    Ok(latest_output(body.tree_at(steps.or(root))?.into_items()))
}

/// A stored interaction lists its history too. Of what precedes its last result, only the open calls are the turn's.
fn latest_output(steps: Vec<Value>) -> Vec<Value> {
    let mut latest = Vec::new();
    let mut answered = AHashSet::new();
    for mut step in steps.into_iter().rev().take_while(|step| step.kind() != "user_input") {
        if step.kind() == "function_result" {
            answered.insert(step["call_id"].to_string());
        } else if answered.is_empty() || (is_call(&step) && !answered.contains(&step["id"].to_string())) {
            step.drop_nulls();
            latest.push(step);
        }
    }
    latest.reverse();
    latest
}

fn messages_of_stream(stream: Streamed<'_>) -> Vec<Value> {
    let mut steps: Vec<Value> = Vec::new();
    let mut positions = AHashMap::new();
    for stretch in stream.stretches() {
        let mut fragment = stretch.fragment;
        match (&fragment, positions.get(&stretch.index)) {
            // The last event may repeat all steps.
            (Value::Array(all), _) if !all.is_empty() => return latest_output(fragment.into_items()),
            (Value::Object(_), Some(&position)) => add_delta(&mut steps[position], fragment),
            (Value::Object(_), None) => {
                // The stretch has the step's first text too.
                for key in ["content", "summary"] {
                    if let Some(Value::Array(parts)) = fragment.get_mut(key) {
                        parts.retain(|part| part.get("text").is_none());
                    }
                }
                positions.insert(stretch.index, steps.len());
                steps.push(fragment);
            }
            _ => {}
        }
        for (kind, key, text) in [("thought", "summary", stretch.reasoning), ("model_output", "content", stretch.text)]
        {
            if !text.is_empty() {
                let parts = last_or_new(&mut steps, |last| last.kind() == kind, || json!({"type": kind})).list(key);
                last_or_new(parts, |last| last.kind() == "text", || json!({"type": "text"})).append("text", text);
            }
        }
    }
    latest_output(steps)
}

fn add_delta(step: &mut Value, mut delta: Value) {
    if delta.kind().starts_with("text_annotation") {
        if let Some(part) = step.list("content").last_mut() {
            part.list("annotations").extend(delta.remove("annotations").into_items());
        }
    } else if step.kind() == "model_output" {
        step.list("content").push(delta);
    } else {
        // As for a signature or a tool of the server's, the delta's keys are the step's.
        delta.remove("type");
        step.members().append(delta.members());
    }
}

fn reason(stop: Option<Stop>, has_calls: bool) -> Option<&'static str> {
    Some(match stop {
        None => "in_progress",
        Some(Stop::End) if has_calls => "requires_action",
        Some(Stop::End) => "completed",
        Some(Stop::Length) => "incomplete",
        Some(Stop::Blocked | Stop::Malformed) => "failed",
    })
}

fn usage_json(usage: Usage) -> Value {
    json!({
        "total_input_tokens": usage.input,
        "total_cached_tokens": usage.cached,
        "total_output_tokens": usage.visible(),
        "total_thought_tokens": usage.reasoning,
        "total_tokens": usage.total(),
    })
}

fn respond(steps: Vec<Value>, turn: &Outline<'_>) -> Value {
    let mut interaction = json!({
        "id": new_id(""),
        "model": turn.model,
        "status": reason(turn.stop, !turn.calls.is_empty()),
        "steps": steps,
        "usage": turn.usage.map(usage_json),
    });
    if turn.stop == Some(Stop::Malformed) {
        interaction.set("errors", json!([{"code": MALFORMED_CODE, "message": "The model wrote a broken call."}]));
    }
    interaction.drop_nulls();
    interaction
}
