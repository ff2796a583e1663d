//! Reads a whole response of Interactions.

use ahash::AHashMap;

use crate::json::Kind;
use crate::provider::reading::Fit;
use crate::turn::{At, Body, Ending, Found, Read, State, Turn, Usage, fields, members};

pub(super) fn ending(status: &[u8]) -> Ending {
    match status {
        b"" => Ending::BARE,
        b"completed" | b"requires_action" => Ending::COMPLETE,
        b"incomplete" | b"budget_exceeded" | b"requires_continuation" => Ending::LENGTH,
        b"failed" | b"cancelled" => Ending::BLOCKED,
        b"in_progress" | b"queued" => Ending::UNFINISHED,
        _ => Ending::UNKNOWN,
    }
}

pub(super) fn read(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Fit> {
    if body.kind(at) == Kind::Array {
        return steps(body, at, turn).map(|()| Fit::Message);
    }
    let mut fit = Fit::None;
    let mut status = At::ABSENT;
    let mut errors = At::ABSENT;
    members!(body, at, |value| {
        "steps" => if value != At::ABSENT {
            fit = fit.max(Fit::Response);
            steps(body, value, turn)?;
        },
        "object" => if body.word(value)?[..] == *b"interaction" {
            fit = fit.max(Fit::Response);
        },
        "status" => status = value,
        "errors" => errors = value,
        "event_type" => fit = Fit::Chunk,
    });
    turn.ending = body.meaning(status, ending)?;
    if turn.ending == Ending::BLOCKED {
        let error = body.first_item(errors)?;
        if body.says_malformed(error)? {
            turn.ending = Ending::MALFORMED;
        }
    }
    Ok(fit)
}

/// A stored interaction lists its input too, with calls that were answered long ago.
pub(super) fn steps(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<()> {
    // By id, the number of calls before its latest result.
    let mut answered = AHashMap::new();
    body.each(at, |body, own| {
        match step(body, own, turn)? {
            Step::Output => {}
            Step::Result(Some(id)) => {
                answered.insert(id, turn.calls.len());
                (turn.text, turn.reasoning) = Default::default();
            }
            Step::Result(None) | Step::Input => (*turn, answered) = (Turn::new(turn.ending), AHashMap::new()),
        }
        Ok(())
    })?;
    if !answered.is_empty() {
        for (position, call) in std::mem::take(&mut turn.calls).into_iter().enumerate() {
            let answered_at = body.label(call.parts.id)?.and_then(|id| answered.get(&id));
            turn.calls.extend(answered_at.is_none_or(|&count| count <= position).then_some(call));
        }
    }
    Ok(())
}

pub(super) enum Step {
    Output,
    Input,
    /// With the id of its call.
    Result(Option<String>),
}

pub(super) fn step(body: &mut dyn Body, at: At, turn: &mut Turn<Found>) -> Read<Step> {
    let (mut found, mut kind, mut content, mut call_id) =
        (Found::default(), Default::default(), At::ABSENT, At::ABSENT);
    members!(body, at, |value| {
        "type" => kind = body.word(value)?,
        "id" => found.id = value,
        "name" => found.name = value,
        "arguments" => {
            found.arguments = value;
            if kind[..] == *b"function_call" {
                body.offer(found.name, value)?;
            }
        },
        "content" | "summary" => content = content.or(value),
        "call_id" => call_id = value,
    });
    turn.move_on();
    match &kind[..] {
        // Only OpenAI's calls have a `call_id`, and they look the same otherwise.
        b"function_call" if !call_id.is_set() => turn.push(found, State::Last),
        b"model_output" => body.each(content, |body, part| text(body, part, &mut turn.text))?,
        b"thought" => body.each(content, |body, part| text(body, part, &mut turn.reasoning))?,
        b"user_input" => return Ok(Step::Input),
        b"function_result" => return body.label(call_id).map(Step::Result),
        _ => {}
    }
    Ok(Step::Output)
}

pub(super) fn text(body: &mut dyn Body, part: At, text: &mut String) -> Read<()> {
    fields!(body, part, { own: "text" });
    body.append(own, text).map(drop)
}

/// Takes a `usage` object.
pub(super) fn usage(body: &mut dyn Body, at: At, usage: &mut Option<Usage>) -> Read<()> {
    fields!(body, at, {
        prompt: "total_input_tokens",
        from_tools: "total_tool_use_tokens",
        cached: "total_cached_tokens",
        visible: "total_output_tokens",
        reasoning: "total_thought_tokens",
    });
    if prompt.is_set() || visible.is_set() {
        let reasoning = body.count_or_zero(reasoning)?;
        *usage = Some(Usage {
            input: body.count_or_zero(prompt)? + body.count_or_zero(from_tools)?,
            output: body.count_or_zero(visible)? + reasoning,
            cached: body.count_or_zero(cached)?,
            cache_written: 0,
            reasoning,
        });
    }
    Ok(())
}
