//! Reads the events of a stream of Anthropic Messages.

use super::response::{block, ending, read};
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Ending, Progress, Read, Slot, Turn, fields};

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, { kind: "type", index: "index", message: "message", start: "content_block", delta: "delta" });
    fields!(body, delta, { text: "text", thinking: "thinking", json: "partial_json", reason: "stop_reason" });
    let (slot, mut whole) = (Slot::Index(body.index(index)?), Turn::new(Ending::UNFINISHED));
    match &body.word(kind)?[..] {
        // It can hold whole blocks already, and its reason.
        b"message_start" => {
            read(body, message, &mut whole)?;
            progress.absorb(body, &whole)?;
            progress.end(whole.ending);
        }
        b"content_block_start" => {
            if block(body, start, &mut whole)? {
                progress.turn.stop_calls();
            }
            progress.start_block(slot, body, &whole)?;
        }
        b"content_block_delta" => {
            body.append(text, &mut progress.turn.text)?;
            body.append(thinking, &mut progress.turn.reasoning)?;
            progress.extend_block(slot, body, json)?;
        }
        b"content_block_stop" => progress.close_block(&slot),
        b"message_delta" if reason.is_set() => progress.end(body.meaning(reason, ending)?),
        b"message_delta" | b"message_stop" => {}
        _ => return Ok(false),
    }
    Ok(true)
}
