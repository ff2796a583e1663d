//! Reads the events of a stream of Converse.

use super::response::{block, ending, usage};
use crate::provider::reading::IsTool;
use crate::turn::{At, Body, Ending, Progress, Read, Turn, fields};

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    fields!(body, at, {
        opening: "messageStart",
        own: "contentBlockStart" | "contentBlockDelta",
        close: "contentBlockStop",
        stop: "messageStop",
        metadata: "metadata",
        error: "internalServerException" | "modelStreamErrorException" | "validationException" | "throttlingException"
            | "serviceUnavailableException",
    });
    if error.is_set() {
        return Err(body.reported(error)?);
    }
    if opening.is_set() {
        progress.begin_response();
    }
    fields!(body, own.or(close), { index: "contentBlockIndex", start: "start", delta: "delta" });
    let index = body.index(index)?;
    if start.is_set() {
        progress.keep(body, start, index)?;
        let mut whole = Turn::new(Ending::UNFINISHED);
        block(body, start, &mut whole)?;
        progress.start_block(index, body, &whole)?;
    }
    block_delta(body, delta, index, progress)?;
    if close.is_set() {
        progress.keep_json("{}", index)?;
        progress.close_block(index);
    }
    if stop.is_set() {
        fields!(body, stop, { reason: "stopReason" });
        progress.end(body.meaning(reason, ending)?);
    }
    fields!(body, metadata, { counts: "usage", metrics: "metrics" });
    usage(body, counts, &mut progress.turn.usage)?;
    Ok([opening, own, close, stop, metrics].into_iter().any(At::is_set))
}

fn block_delta(body: &mut dyn Body, delta: At, index: Option<u64>, progress: &mut Progress) -> Read<()> {
    fields!(body, delta, { text: "text", reasoning: "reasoningContent", tool_use: "toolUse" });
    fields!(body, reasoning, { thought: "text" });
    fields!(body, tool_use, { json: "input" });
    // A block of text has no start of its own.
    if progress.add_text(body, text)? | progress.add_reasoning(body, thought)? {
        progress.turn.move_on();
    }
    let is_call = progress.extend_block(index, body, json)?;
    // What is left is a signature, a citation, or a part of a tool that Bedrock runs.
    if !is_call && !text.is_set() && !thought.is_set() {
        progress.keep(body, delta, index)?;
    }
    Ok(())
}
