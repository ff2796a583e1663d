//! The items of Responses that ask the client to run a built-in tool or to approve a call, and the items that answer.
//!
//! Each kind has a form of its own, and few turns have any. So readers only note that there is one, and the calls are
//! then taken from the turn's own items.

use ahash::AHashSet;
use serde_json::{Value, json};

use super::request::output_item;
use super::turn::is_call;
use crate::conversation::{Answer, Content, Link, Node};
use crate::provider::Sent;
use crate::provider::trees::Tree;
use crate::turn::State;

const APPROVAL: &str = "mcp_approval_request";

/// The type of each such item, and that of its answer. Source: `ResponseInputItemParam` in openai 3.76.
const KINDS: [(&str, &str); 4] = [
    ("shell_call", "shell_call_output"),
    ("local_shell_call", "local_shell_call_output"),
    ("computer_call", "computer_call_output"),
    (APPROVAL, "mcp_approval_response"),
];

/// An item that waits for the client's answer.
pub struct BuiltInCall<'a> {
    /// How many calls of any kind come before it in its turn.
    pub position: usize,
    pub id: &'a str,
    /// The type of the item.
    pub name: &'a str,
    pub item: &'a Value,
    pub state: State,
}

pub(super) fn is_built_in_kind(kind: &[u8]) -> bool {
    KINDS.iter().any(|(own, _)| own.as_bytes() == kind)
}

fn answer_kind(item: &Value) -> Option<&'static str> {
    KINDS.iter().find(|(own, _)| *own == item.kind()).map(|(_, answer)| *answer)
}

fn id_of(item: &Value) -> &str {
    item.text(if item.kind() == APPROVAL { "id" } else { "call_id" })
}

/// A shell may be one in OpenAI's container.
fn is_run_by_server(item: &Value) -> bool {
    !matches!(item["environment"].kind(), "" | "local")
}

fn state_of(item: &Value, is_last: bool) -> State {
    let is_silent = match item.text("status") {
        "completed" => return State::Complete,
        "in_progress" => item["caller"].kind() == "program",
        status => status.is_empty(),
    };
    match (is_silent, is_last) {
        (false, _) => State::Unfinished,
        (true, true) => State::Last,
        (true, false) => State::Followed,
    }
}

/// Those of a turn's items that wait for the client, apart from calls of functions.
pub fn built_in_calls(items: &[Value]) -> Vec<BuiltInCall<'_>> {
    let answered: AHashSet<_> = items.iter().map(|item| (item.kind(), item.text("call_id"))).collect();
    let mut calls = Vec::new();
    let mut functions = 0;
    for (index, item) in items.iter().enumerate() {
        functions += usize::from(is_call(item));
        let Some(answer_kind) = answer_kind(item) else { continue };
        let id = id_of(item);
        if !is_run_by_server(item) && !answered.contains(&(answer_kind, id)) {
            let state = state_of(item, index + 1 == items.len());
            calls.push(BuiltInCall { position: functions + calls.len(), id, name: item.kind(), item, state });
        }
    }
    calls
}

/// What an item of a request needs of the others.
pub(super) fn link_of<'a>(item: &'a Node<'a>) -> Option<Link<'a>> {
    let kind = item["type"].word();
    let id = item[if kind == APPROVAL { "id" } else { "call_id" }].word();
    if kind == "reasoning" {
        // OpenAI checks only the reasoning that it knows by its id.
        return item["id"].is_set().then_some(Link::Reasoning);
    }
    if KINDS.iter().any(|(_, answer)| *answer == kind) {
        return Some(Link::Result(item["approval_request_id"].text().unwrap_or(id)));
    }
    if !is_built_in_kind(kind.as_bytes()) {
        return None;
    }
    Some(match item["environment"]["type"].word() {
        "" | "local" => Link::ClientCall(id, |call, answer| built_in_result(call, answer).to_value()),
        _ => Link::ServerCall(id),
    })
}

/// Marks the item with this id, so that it does not run when it is read again.
pub fn hold_back_built_in(items: &mut [Value], id: &str) {
    for item in items.iter_mut().filter(|item| answer_kind(item).is_some() && id_of(item) == id) {
        item.set("status", "incomplete");
    }
}

/// The item that answers `call`. A result that has the type of that item is sent as it is, with the call's id.
pub fn built_in_result<'a>(call: &Value, mut answer: Answer<'a>) -> Sent<'a> {
    let kind = answer_kind(call).unwrap_or_default();
    let is_data = answer.is_json && !answer.failed;
    let data: Value = is_data.then(|| answer.text.parse().ok()).flatten().unwrap_or_default();
    let members = if data.kind() == kind { Some(data) } else { members_for(call, data, &mut answer) };
    let Some(mut item) = members else {
        // No item of its own can say this.
        let text = answer.take_flagged_text();
        return output_item(answer, text);
    };
    item.set("type", kind);
    item.set(if call.kind() == APPROVAL { "approval_request_id" } else { "call_id" }, answer.id.as_deref());
    item.set_default("caller", call["caller"].clone());
    item.set_default("max_output_length", call["action"]["max_output_length"].clone());
    item.drop_nulls();
    item.into()
}

/// What the answer to `call` says of a result. `data` is that result if it is JSON, and else null.
fn members_for(call: &Value, data: Value, answer: &mut Answer<'_>) -> Option<Value> {
    let text = &*answer.text;
    Some(match call.kind() {
        "shell_call" => {
            let (stdout, stderr) = if answer.failed { ("", text) } else { (text, "") };
            let outcome = json!({"type": "exit", "exit_code": u8::from(answer.failed)});
            json!({"output": [{"stdout": stdout, "stderr": stderr, "outcome": outcome}]})
        }
        "local_shell_call" => json!({"output": answer.take_flagged_text().to_value()}),
        APPROVAL => json!({"approve": data == true, "reason": (!data.is_boolean()).then_some(text)}),
        _ => json!({"output": {"type": "computer_screenshot", "image_url": screenshot(answer)?}}),
    })
}

fn screenshot(answer: &mut Answer<'_>) -> Option<String> {
    std::mem::take(&mut answer.parts).into_iter().find_map(|part| match part {
        Content::Media(media) if media.is_web_image() => Some(media.into_url().into_owned()),
        _ => None,
    })
}
