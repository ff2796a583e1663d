//! Reads the events of a stream of Anthropic Messages.

use super::response::{block, ending, read, usage};
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Ending, Progress, Read, Turn, fields};

enum Event {
    MessageStart,
    BlockStart,
    BlockDelta,
    BlockStop,
    MessageDelta,
    /// It holds nothing for us.
    Empty,
    Unknown,
}

impl Event {
    fn named(kind: &[u8]) -> Self {
        match kind {
            b"message_start" => Self::MessageStart,
            b"content_block_start" => Self::BlockStart,
            b"content_block_delta" => Self::BlockDelta,
            b"content_block_stop" => Self::BlockStop,
            b"message_delta" => Self::MessageDelta,
            b"message_stop" => Self::Empty,
            _ => Self::Unknown,
        }
    }
}

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, {
        kind: "type", index: "index", delta: "delta", start: "content_block", message: "message", counts: "usage",
    });
    let index = body.index(index)?;
    match body.meaning(kind, Event::named)? {
        Event::MessageStart => message_start(body, message, progress)?,
        Event::BlockStart => block_start(body, start, index, progress)?,
        Event::BlockDelta => block_delta(body, delta, index, progress)?,
        Event::BlockStop => progress.close_block(index),
        Event::MessageDelta => {
            usage(body, counts, &mut progress.turn.usage)?;
            fields!(body, delta, { reason: "stop_reason" });
            if reason.is_set() {
                let reason = body.word(reason)?;
                progress.is_paused = reason[..] == *b"pause_turn";
                progress.end(ending(&reason));
            }
        }
        Event::Empty => {}
        Event::Unknown => return Ok(false),
    }
    Ok(true)
}

fn message_start(body: &mut dyn Body, message: At, progress: &mut Progress) -> Read<()> {
    progress.begin_response();
    fields!(body, message, { content: "content", reason: "stop_reason", counts: "usage" });
    usage(body, counts, &mut progress.turn.usage)?;
    // It can hold whole blocks already, and its reason.
    let mut has_blocks = false;
    body.each(content, |body, own| {
        has_blocks = true;
        progress.keep(body, own, None)
    })?;
    if has_blocks || reason.is_set() {
        let mut whole = Turn::new(Ending::UNFINISHED);
        read(body, message, &mut whole)?;
        progress.absorb(body, &whole)?;
        progress.end(whole.ending);
    }
    Ok(())
}

fn block_start(body: &mut dyn Body, start: At, index: Option<u64>, progress: &mut Progress) -> Read<()> {
    progress.keep(body, start, index)?;
    let mut whole = Turn::new(Ending::UNFINISHED);
    let stops_calls = block(body, start, &mut whole)?;
    if stops_calls {
        progress.turn.stop_calls();
    }
    progress.start_block(index, body, &whole)
}

fn block_delta(body: &mut dyn Body, delta: At, index: Option<u64>, progress: &mut Progress) -> Read<()> {
    fields!(body, delta, { text: "text", thinking: "thinking", json: "partial_json" });
    progress.add_text(body, text)?;
    progress.add_reasoning(body, thinking)?;
    let is_call = progress.extend_block(index, body, json)?;
    // What is left is a signature, a citation, or the input of a tool that Anthropic runs.
    if !is_call && !text.is_set() && !thinking.is_set() {
        progress.keep(body, delta, index)?;
    }
    Ok(())
}
