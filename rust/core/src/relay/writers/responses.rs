//! The events of Responses. Its closing events repeat all that came in pieces, so each item's content is kept.

use std::collections::BTreeSet;

use super::{Api, End, Escaped, Head, Part, Prose, emit};
use crate::provider::{new_id, now};
use crate::turn::{MALFORMED_CODE, Stop, Usage, lossy_tree};

pub(super) struct Responses {
    id: String,
    /// The response up to its status.
    head: String,
    sequence: u64,
    /// The index of the open item, or else of the next one.
    index: u64,
    open: Option<Item>,
    /// The items that have ended, with commas between them.
    output: String,
    /// The server's own ids that items have had. Some servers repeat them.
    own_ids: BTreeSet<String>,
    /// The id of the latest reasoning that went out whole, so that its text needs no item of ours.
    whole_reasoning: Option<String>,
}

struct Item {
    kind: Kind,
    /// The members by which an event names it.
    place: String,
    /// Its JSON, up to its status.
    head: String,
    /// Its text or arguments so far, as they stand in a JSON string.
    content: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Prose(Prose),
    Function,
    Custom,
}

impl Kind {
    /// The name of the events that carry its content, and the key under which the last of them repeats it.
    fn content_events(self) -> (&'static str, &'static str) {
        match self {
            Self::Prose(Prose::Reasoning) => ("reasoning_summary_text", "text"),
            Self::Prose(_) => ("output_text", "text"),
            Self::Function => ("function_call_arguments", "arguments"),
            Self::Custom => ("custom_tool_call_input", "input"),
        }
    }

    /// The name of the events around its one part, the item's key for its parts, and a part up to its text.
    fn part(self) -> Option<(&'static str, &'static str, &'static str)> {
        match self {
            Self::Prose(Prose::Reasoning) => {
                Some(("reasoning_summary_part", "summary", r#"{"type":"summary_text","text":""#))
            }
            Self::Prose(_) => Some(("content_part", "content", r#"{"type":"output_text","annotations":[],"text":""#)),
            Self::Function | Self::Custom => None,
        }
    }
}

impl Item {
    fn write(&self, out: &mut String, status: &str) {
        emit!(out, &*self.head, r#","status":""#, status, r#"",""#);
        match self.kind.part() {
            Some((_, key, _)) if status == "in_progress" => emit!(out, key, "\":[]}"),
            Some((_, key, part)) => emit!(out, key, "\":[", part, &*self.content, "\"}]}"),
            None => emit!(out, self.kind.content_events().1, r#"":""#, &*self.content, "\"}"),
        }
    }

    /// Whether a message of the server's has the id and the very text of this item.
    fn is_repeated_by(&self, json: &str) -> bool {
        let message = lossy_tree(json);
        let mut text = String::new();
        for part in message["content"].as_array().into_iter().flatten() {
            emit!(&mut text, Escaped(part["text"].as_str().unwrap_or_default()));
        }
        text == self.content && self.head.starts_with(&format!(r#"{{"id":{},"#, message["id"]))
    }

    /// Writes the members by which an event names the item's content.
    #[inline]
    fn write_place(&self, out: &mut String) {
        let of_part = match self.kind {
            Kind::Prose(Prose::Reasoning) => r#","summary_index":0"#,
            Kind::Prose(_) => r#","content_index":0,"logprobs":[]"#,
            Kind::Function | Kind::Custom => "",
        };
        emit!(out, &*self.place, of_part);
    }
}

impl Responses {
    pub(super) fn start(out: &mut String, model: &str) -> Self {
        let id = new_id("resp_");
        let mut head = String::with_capacity(200 + model.len());
        emit!(&mut head, r#"{"id":""#, &*id, r#"","object":"response","created_at":"#, now());
        // Clients need the last three keys, which repeat the request.
        emit!(
            &mut head,
            r#","model":""#,
            Escaped(model),
            r#"","parallel_tool_calls":true,"tool_choice":"auto","tools":[]"#
        );
        let mut writer = Self {
            id,
            head,
            sequence: 0,
            index: 0,
            open: None,
            output: String::new(),
            own_ids: BTreeSet::new(),
            whole_reasoning: None,
        };
        for kind in ["created", "in_progress"] {
            writer.begin(out, kind, "");
            emit!(out, r#","response":"#, &*writer.head, r#","status":"in_progress","output":[]}}"#, "\n\n");
        }
        writer
    }

    /// Writes an event up to its sequence number.
    #[inline]
    fn begin(&mut self, out: &mut String, kind: &str, stage: &str) {
        emit!(out, "event: response.", kind, stage, "\ndata: {\"type\":\"response.", kind, stage);
        emit!(out, r#"","sequence_number":"#, self.sequence);
        self.sequence += 1;
    }

    /// Writes an event about the current item, up to that.
    fn begin_item_event(&mut self, out: &mut String, stage: &str) {
        self.begin(out, "output_item", stage);
        emit!(out, r#","output_index":"#, self.index, r#","item":"#);
    }

    /// Opens an item. `members` are those that come between its id and its status.
    fn open_item(&mut self, out: &mut String, kind: Kind, own_id: Option<&str>, members: &str) {
        self.close_item(out);
        let prefix = match kind {
            Kind::Prose(Prose::Reasoning) => "rs",
            Kind::Prose(_) => "msg",
            Kind::Function => "fc",
            Kind::Custom => "ctc",
        };
        let mut id = String::new();
        match own_id.filter(|&own_id| !own_id.is_empty() && self.own_ids.insert(own_id.to_owned())) {
            Some(own_id) => emit!(&mut id, Escaped(own_id)),
            None => emit!(&mut id, prefix, self.id.trim_start_matches("resp"), self.index),
        }
        let place = format!(r#","item_id":"{id}","output_index":{}"#, self.index);
        let item = Item { kind, place, head: format!(r#"{{"id":"{id}",{members}"#), content: String::new() };
        self.begin_item_event(out, ".added");
        item.write(out, "in_progress");
        emit!(out, "}\n\n");
        self.part_event(out, &item, ".added");
        self.open = Some(item);
    }

    fn part_event(&mut self, out: &mut String, item: &Item, stage: &str) {
        if let Some((event, _, part)) = item.kind.part() {
            self.begin(out, event, stage);
            item.write_place(out);
            emit!(out, r#","part":"#, part, &*item.content, "\"}}\n\n");
        }
    }

    fn add(&mut self, out: &mut String, piece: &str) {
        let Some(kind) = self.open.as_ref().map(|item| item.kind) else { return };
        self.begin(out, kind.content_events().0, ".delta");
        let Some(item) = &mut self.open else { return };
        let start = item.content.len();
        emit!(&mut item.content, Escaped(piece));
        item.write_place(out);
        emit!(out, r#","delta":""#, &item.content[start..], "\"}\n\n");
    }

    /// Writes the events that end the content of the open item, and gives that item.
    fn end_content(&mut self, out: &mut String) -> Option<Item> {
        let item = self.open.take()?;
        let (event, key) = item.kind.content_events();
        self.begin(out, event, ".done");
        item.write_place(out);
        emit!(out, ",\"", key, r#"":""#, &*item.content, "\"}\n\n");
        self.part_event(out, &item, ".done");
        Some(item)
    }

    fn close_item(&mut self, out: &mut String) {
        if let Some(item) = self.end_content(out) {
            let mut json = String::new();
            item.write(&mut json, "completed");
            self.item_done(out, &json);
        }
    }

    fn item_done(&mut self, out: &mut String, json: &str) {
        self.begin_item_event(out, ".done");
        emit!(out, json, "}\n\n");
        self.list(json);
    }

    /// Adds an item to the output of the last event.
    fn list(&mut self, json: &str) {
        if self.index > 0 {
            self.output.push(',');
        }
        self.output.push_str(json);
        self.index += 1;
    }
}

impl Api for Responses {
    fn id(&self) -> &str {
        &self.id
    }

    fn prose(&mut self, out: &mut String, kind: Prose, piece: &str, item_id: Option<&str>) {
        let has_gone_out = |whole: &String| kind == Prose::Reasoning && item_id.is_none_or(|id| id == whole);
        if self.whole_reasoning.as_ref().is_some_and(has_gone_out) {
            return;
        }
        if self.open.as_ref().is_none_or(|item| item.kind != Kind::Prose(kind)) {
            let members = match kind {
                Prose::Reasoning => r#""type":"reasoning""#,
                Prose::Text => r#""type":"message","role":"assistant""#,
                Prose::Commentary => r#""type":"message","role":"assistant","phase":"commentary""#,
            };
            self.open_item(out, Kind::Prose(kind), item_id, members);
        }
        self.add(out, piece);
    }

    fn fragment(&mut self, out: &mut String, kind: &str, json: &str) {
        let is_reasoning_open = self.open.as_ref().is_some_and(|item| item.kind == Kind::Prose(Prose::Reasoning));
        match kind {
            // The server's own item has the citations and the phase.
            "message" if self.open.as_ref().is_some_and(|item| item.is_repeated_by(json)) => {
                self.end_content(out);
                self.item_done(out, json);
            }
            "message" | "function_call" | "custom_tool_call" => {}
            // The server's own item has the encrypted reasoning, which the next request needs.
            "reasoning" if is_reasoning_open => {
                self.end_content(out);
                self.item_done(out, json);
            }
            _ => {
                if kind == "reasoning" {
                    self.whole_reasoning = Some(lossy_tree(json)["id"].as_str().unwrap_or_default().to_owned());
                }
                self.close_item(out);
                self.begin_item_event(out, ".added");
                emit!(out, json, "}\n\n");
                // Like a function's, the call of a built-in tool that was cut gets no closing event.
                if kind.ends_with("_call") && lossy_tree(json)["status"] == "incomplete" {
                    return self.list(json);
                }
                self.item_done(out, json);
            }
        }
    }

    fn start_call(&mut self, out: &mut String, head: &Head<'_>) {
        let (kind, name) =
            if head.is_free_text { (Kind::Custom, "custom_tool_call") } else { (Kind::Function, "function_call") };
        let mut members = String::new();
        emit!(
            &mut members,
            r#""type":""#,
            name,
            r#"","call_id":""#,
            Escaped(head.id),
            r#"","name":""#,
            Escaped(head.name),
            "\""
        );
        if let Some(namespace) = head.namespace {
            emit!(&mut members, r#","namespace":""#, Escaped(namespace), "\"");
        }
        if let Some(caller) = head.echo {
            emit!(&mut members, r#","caller":"#, lossy_tree(caller));
        }
        self.open_item(out, kind, head.item_id, &members);
    }

    fn arguments(&mut self, out: &mut String, piece: &str) {
        self.add(out, piece);
    }

    fn end_call(&mut self, out: &mut String, is_whole: bool) {
        if is_whole {
            self.close_item(out);
        } else if let Some(item) = self.open.take() {
            // Some clients run a call as soon as its item is done, whatever its status is.
            let mut json = String::new();
            item.write(&mut json, "incomplete");
            self.list(&json);
        }
    }

    fn end(&mut self, out: &mut String, end: &End<'_>, _: bool, usage: Option<Usage>) {
        self.close_item(out);
        let failure = |code: &str, message: &str| serde_json::json!({"code": code, "message": message});
        let reason = |reason: &str| serde_json::json!({"reason": reason});
        let (status, details) = match *end {
            End::Stop(Stop::End) | End::Paused => ("completed", None),
            End::Stop(Stop::Length) => ("incomplete", Some(("incomplete_details", reason("max_output_tokens")))),
            End::Stop(Stop::Blocked) => ("incomplete", Some(("incomplete_details", reason("content_filter")))),
            End::Stop(Stop::Malformed) => {
                ("failed", Some(("error", failure(MALFORMED_CODE, "The model wrote a broken call."))))
            }
            End::Failure { message, .. } => ("failed", Some(("error", failure("server_error", message)))),
        };
        self.begin(out, status, "");
        emit!(out, r#","response":"#, &*self.head, r#","status":""#, status, r#"","output":["#, &*self.output, "]");
        if let Some((key, details)) = details {
            emit!(out, ",\"", key, "\":", details);
        }
        if let Some(usage) = usage {
            emit!(out, r#","usage":{"input_tokens":"#, usage.input);
            emit!(out, r#","input_tokens_details":{"cached_tokens":"#, usage.cached);
            emit!(out, r#","cache_write_tokens":"#, usage.cache_written, r#"},"output_tokens":"#, usage.output);
            emit!(out, r#","output_tokens_details":{"reasoning_tokens":"#, usage.reasoning);
            emit!(out, r#"},"total_tokens":"#, usage.total(), "}");
        }
        emit!(out, "}}\n\n");
    }
}
