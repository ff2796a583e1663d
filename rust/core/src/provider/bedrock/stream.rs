//! Reads the events of a stream of Converse.

use super::response::{block, ending};
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Ending, Progress, Read, Slot, Turn, fields};

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, {
        own: "contentBlockStart" | "contentBlockDelta",
        close: "contentBlockStop",
        stop: "messageStop",
        other: "messageStart",
        error: "internalServerException" | "modelStreamErrorException" | "validationException" | "throttlingException"
            | "serviceUnavailableException",
    });
    if error.is_set() {
        return Err(body.reported(error)?);
    }
    fields!(body, own.or(close), { index: "contentBlockIndex", start: "start", delta: "delta" });
    fields!(body, delta, { text: "text", reasoning: "reasoningContent", piece: "toolUse" });
    fields!(body, reasoning, { thought: "text" });
    fields!(body, piece, { json: "input" });
    fields!(body, stop, { reason: "stopReason" });
    let slot = Slot::Index(body.index(index)?);
    if start.is_set() {
        let mut whole = Turn::new(Ending::UNFINISHED);
        block(body, start, &mut whole)?;
        progress.start_block(slot.clone(), body, &whole)?;
    }
    // A block of text has no start of its own.
    if body.append(text, &mut progress.turn.text)? | body.append(thought, &mut progress.turn.reasoning)? {
        progress.turn.move_on();
    }
    progress.extend_block(slot, body, json)?;
    if stop.is_set() {
        progress.end(body.meaning(reason, ending)?);
    }
    Ok([own, close, stop, other].into_iter().any(At::is_set))
}
