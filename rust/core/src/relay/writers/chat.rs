//! The chunks of Chat Completions.

use serde_json::Value;

use super::{Api, Client, End, Escaped, Head, Part, Prose, Signatures, emit};
use crate::provider::{new_id, now};
use crate::turn::Usage;

/// What follows the `delta` in every chunk but the last.
const TAIL: &str = ",\"finish_reason\":null}]}\n\n";

pub(super) struct Chat {
    id: String,
    /// What comes before the `delta` in every chunk.
    head: String,
    /// The index of the open call, or else of the next one.
    call: u64,
    /// What stands between that index and a piece of the call's arguments.
    before_arguments: &'static str,
}

impl Chat {
    pub(super) fn start(out: &mut String, model: &str) -> Self {
        let id = new_id("chatcmpl-");
        let mut head = String::with_capacity(160 + model.len());
        emit!(&mut head, r#"data: {"id":""#, &*id, r#"","object":"chat.completion.chunk","created":"#, now());
        emit!(&mut head, r#","model":""#, Escaped(model), r#"","choices":[{"index":0,"delta":"#);
        emit!(out, &*head, r#"{"role":"assistant"}"#, TAIL);
        Self { id, head, call: 0, before_arguments: "" }
    }
}

impl Api for Chat {
    fn id(&self) -> &str {
        &self.id
    }

    fn prose(&mut self, out: &mut String, kind: Prose, piece: &str, _: Option<&str>) {
        let key = if kind == Prose::Reasoning { r#"{"reasoning_content":""# } else { r#"{"content":""# };
        emit!(out, &*self.head, key, Escaped(piece), "\"}", TAIL);
    }

    fn sign(&mut self, out: &mut String, signatures: Signatures) {
        emit!(out, &*self.head, Value::Object(signatures), TAIL);
    }

    fn start_call(&mut self, out: &mut String, head: &Head<'_>) {
        let (kind, key, before_arguments) = if head.is_free_text {
            ("custom", "input", r#","custom":{"input":""#)
        } else {
            ("function", "arguments", r#","function":{"arguments":""#)
        };
        self.before_arguments = before_arguments;
        emit!(out, &*self.head, r#"{"tool_calls":[{"index":"#, self.call, r#","id":""#, Escaped(head.id));
        emit!(out, r#"","type":""#, kind, r#"",""#, kind, r#"":{"name":""#);
        head.write_full_name(out);
        emit!(out, r#"",""#, key, r#"":""}"#);
        for (key, signature) in head.signatures.into_iter().flatten() {
            emit!(out, ",\"", key.as_str(), "\":", signature.clone());
        }
        emit!(out, "}]}", TAIL);
    }

    fn arguments(&mut self, out: &mut String, piece: &str) {
        emit!(out, &*self.head, r#"{"tool_calls":[{"index":"#, self.call);
        emit!(out, self.before_arguments, Escaped(piece), "\"}}]}", TAIL);
    }

    fn end_call(&mut self, _: &mut String, _: bool) {
        self.call += 1;
    }

    fn end(&mut self, out: &mut String, end: &End<'_>, has_calls: bool, usage: Option<Usage>) {
        let stop = match *end {
            End::Stop(stop) => Some(stop),
            End::Paused => None,
            End::Failure { kind, message } => {
                emit!(out, r#"data: {"error":{"message":""#, Escaped(message));
                return emit!(out, r#"","type":""#, Escaped(kind.unwrap_or("server_error")), "\"}}\n\n");
            }
        };
        let reason = Client::Chat.turns().reason(stop, has_calls).unwrap_or("stop");
        emit!(out, &*self.head, r#"{},"finish_reason":""#, reason, "\"}]");
        // A chunk of its own would have no choice, which clients expect only if they have asked for it.
        if let Some(usage) = usage {
            emit!(out, r#","usage":{"prompt_tokens":"#, usage.input, r#","completion_tokens":"#, usage.output);
            emit!(out, r#","total_tokens":"#, usage.total());
            emit!(out, r#","prompt_tokens_details":{"cached_tokens":"#, usage.cached);
            emit!(out, r#"},"completion_tokens_details":{"reasoning_tokens":"#, usage.reasoning, "}}");
        }
        emit!(out, "}\n\ndata: [DONE]\n\n");
    }
}
