//! The events of Anthropic Messages.

use super::super::arguments::INPUT_KEY;
use super::{Api, Client, End, Escaped, Head, Part, Prose, emit};
use crate::json::escape::push_escaped;
use crate::provider::new_id;
use crate::turn::Usage;

pub(super) struct Anthropic {
    id: String,
    /// The index of the open block, or else of the next one.
    index: u64,
    open: Option<Block>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Block {
    Text,
    Thinking,
    Call,
    /// Anthropic has no free-text tools, so this is a call with one string.
    FreeTextCall,
    /// A block of Anthropic's own, passed on as it came.
    Other,
}

impl Anthropic {
    pub(super) fn start(out: &mut String, model: &str) -> Self {
        let id = new_id("msg_");
        begin(out, "message_start");
        emit!(out, r#","message":{"id":""#, &*id, r#"","type":"message","role":"assistant","model":""#, Escaped(model));
        emit!(out, r#"","content":[],"stop_reason":null,"stop_sequence":null,"#);
        // The counts come with the stop reason.
        emit!(out, r#""usage":{"input_tokens":0,"output_tokens":0}}}"#, "\n\n");
        Self { id, index: 0, open: None }
    }

    /// Writes the start of a block, up to its `content_block`.
    fn begin_block(&mut self, out: &mut String, block: Block) {
        self.close_block(out);
        self.open = Some(block);
        begin(out, "content_block_start");
        emit!(out, r#","index":"#, self.index, r#","content_block":"#);
    }

    fn open_prose(&mut self, out: &mut String, block: Block) {
        self.begin_block(out, block);
        match block {
            Block::Thinking => emit!(out, r#"{"type":"thinking","thinking":"","signature":""}}"#, "\n\n"),
            _ => emit!(out, r#"{"type":"text","text":""}}"#, "\n\n"),
        }
    }

    fn close_block(&mut self, out: &mut String) {
        if self.open.take().is_some() {
            begin(out, "content_block_stop");
            emit!(out, r#","index":"#, self.index, "}\n\n");
            self.index += 1;
        }
    }

    /// Writes an event up to its `delta`.
    #[inline]
    fn begin_delta(&self, out: &mut String) {
        emit!(out, "event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"index\":", self.index);
        emit!(out, r#","delta":"#);
    }

    #[inline]
    fn json_delta(&self, out: &mut String, json: &str) {
        self.begin_delta(out);
        emit!(out, r#"{"type":"input_json_delta","partial_json":""#, Escaped(json), "\"}}\n\n");
    }
}

/// Writes an event up to the end of its `type`.
fn begin(out: &mut String, kind: &str) {
    emit!(out, "event: ", kind, "\ndata: {\"type\":\"", kind, "\"");
}

impl Api for Anthropic {
    fn id(&self) -> &str {
        &self.id
    }

    fn prose(&mut self, out: &mut String, kind: Prose, piece: &str, _: Option<&str>) {
        let (block, before_piece) = match kind {
            Prose::Reasoning => (Block::Thinking, r#"{"type":"thinking_delta","thinking":""#),
            Prose::Text | Prose::Commentary => (Block::Text, r#"{"type":"text_delta","text":""#),
        };
        if self.open != Some(block) {
            self.open_prose(out, block);
        }
        self.begin_delta(out);
        emit!(out, before_piece, Escaped(piece), "\"}}\n\n");
    }

    fn fragment(&mut self, out: &mut String, kind: &str, json: &str) {
        match kind {
            "tool_use" => {}
            "text" => self.open_prose(out, Block::Text),
            "thinking" => self.open_prose(out, Block::Thinking),
            _ if kind.ends_with("_delta") => {
                if self.open.is_some() {
                    self.begin_delta(out);
                    emit!(out, json, "}\n\n");
                }
            }
            _ => {
                self.begin_block(out, Block::Other);
                emit!(out, json, "}\n\n");
            }
        }
    }

    fn start_call(&mut self, out: &mut String, head: &Head<'_>) {
        self.begin_block(out, if head.is_free_text { Block::FreeTextCall } else { Block::Call });
        emit!(out, r#"{"type":"tool_use","id":""#, Escaped(head.id), r#"","name":""#);
        match head.namespace {
            Some(toolset) if head.is_from_same_api => {
                emit!(out, Escaped(head.name), r#"","toolset_name":""#, Escaped(toolset));
            }
            _ => head.write_full_name(out),
        }
        emit!(out, r#"","input":{}}}"#, "\n\n");
        if head.is_free_text {
            self.json_delta(out, &format!("{{\"{INPUT_KEY}\":\""));
        }
    }

    fn arguments(&mut self, out: &mut String, piece: &str) {
        if self.open == Some(Block::FreeTextCall) {
            let mut json = String::new();
            push_escaped(&mut json, piece);
            self.json_delta(out, &json);
        } else {
            self.json_delta(out, piece);
        }
    }

    fn end_call(&mut self, out: &mut String, is_whole: bool) {
        if !is_whole {
            // The end of its block would tell a client to run it, so that is put off for as long as it can be.
            return self.open = Some(Block::Call);
        }
        if self.open == Some(Block::FreeTextCall) {
            self.json_delta(out, "\"}");
        }
        self.close_block(out);
    }

    fn end(&mut self, out: &mut String, end: &End<'_>, has_calls: bool, usage: Option<Usage>) {
        let reason = match *end {
            End::Stop(stop) => Client::Anthropic.turns().reason(Some(stop), has_calls).unwrap_or("end_turn"),
            End::Paused => "pause_turn",
            End::Failure { kind, message } => {
                let kind = kind.filter(|kind| kind.ends_with("_error")).unwrap_or("api_error");
                begin(out, "error");
                return emit!(
                    out,
                    r#","error":{"type":""#,
                    Escaped(kind),
                    r#"","message":""#,
                    Escaped(message),
                    "\"}}\n\n"
                );
            }
        };
        if self.open != Some(Block::Call) {
            self.close_block(out);
        }
        begin(out, "message_delta");
        emit!(out, r#","delta":{"stop_reason":""#, reason, r#"","stop_sequence":null},"usage":"#);
        let usage = usage.unwrap_or_default();
        emit!(out, r#"{"input_tokens":"#, usage.uncached(), r#","cache_read_input_tokens":"#, usage.cached);
        emit!(out, r#","cache_creation_input_tokens":"#, usage.cache_written, r#","output_tokens":"#, usage.output);
        emit!(out, r#","output_tokens_details":{"thinking_tokens":"#, usage.reasoning, "}}}\n\n");
        begin(out, "message_stop");
        emit!(out, "}\n\n");
    }
}
