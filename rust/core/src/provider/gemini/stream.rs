//! Reads the events of a stream of Gemini.

use serde_json::Value;

use super::response::{FunctionCall, Piece, walk, write};
use crate::provider::reading::{Fit, IsTool};
use crate::turn::{At, Body, Progress, Read, Slot, State, fields};

pub(super) fn event(body: &mut dyn Body, at: At, progress: &mut Progress, _: IsTool<'_>) -> Read<bool> {
    let (fit, _) = walk(body, at, true, &mut |body, piece| match piece {
        Piece::Call(call) => call_piece(body, &call, progress),
        Piece::Ending(ending) => {
            progress.end(ending);
            Ok(())
        }
        Piece::Cancelled(ids) => body.each(ids, |body, id| {
            if let Some(position) = body.label(id)?.and_then(|id| progress.find(&Slot::Id(id))) {
                progress.call(position).mark(State::Stopped);
            }
            Ok(())
        }),
        _ => write(body, &piece, &mut progress.turn),
    })?;
    Ok(fit > Fit::Message)
}

/// A whole call or, on Vertex, a part of one: its name, then leaves of its arguments, and last a part that ends it.
fn call_piece(body: &mut dyn Body, call: &FunctionCall, progress: &mut Progress) -> Read<()> {
    const OPEN: Slot = Slot::Index(None);
    let &FunctionCall { found, partial_args, continues } = call;
    let (id, name) = (body.label(found.id)?, body.label(found.name)?.unwrap_or_default());
    let open =
        id.clone().and_then(|id| progress.find(&Slot::Id(id))).into_iter().chain(progress.find(&OPEN)).find(|&open| {
            let own = &progress.turn.calls[open];
            let repeats_name =
                name == own.parts.name && (partial_args.is_set() || (!continues && !found.arguments.is_set()));
            own.state == State::Unfinished
                && !own.parts.differs_from(id.as_deref())
                && (name.is_empty() || repeats_name)
        });
    if open.is_none() && name.is_empty() && !partial_args.is_set() && !found.arguments.is_set() {
        return Ok(());
    }
    let position = open.unwrap_or_else(|| progress.open(id.map(Slot::Id)));
    progress.assign(OPEN, position);
    progress.introduce(position, body, found)?;
    body.each(partial_args, |body, own| leaf(body, own, position, progress))?;
    let own = progress.call(position);
    let is_whole = !continues && own.parts.end_leaves();
    own.mark(if is_whole { State::Last } else { State::Unfinished });
    if is_whole {
        progress.release(&OPEN);
    }
    // Beside leaves, the SDK may show an empty `args`.
    if found.arguments.is_set()
        && body.json(found.arguments)?.is_none_or(|json| json.contains(':') || !json.starts_with('{'))
    {
        progress.settle(position, body, found.arguments)?;
    }
    Ok(())
}

fn leaf(body: &mut dyn Body, at: At, position: usize, progress: &mut Progress) -> Read<()> {
    fields!(body, at, {
        path: "jsonPath" | "json_path",
        scalar: "stringValue" | "string_value" | "numberValue" | "number_value" | "boolValue" | "bool_value",
        null: "nullValue" | "null_value",
        continues: "willContinue" | "will_continue",
    });
    let (path, continues) = (body.label(path)?.unwrap_or_default(), body.is_true(continues)?);
    let json = if scalar.is_set() { body.json(scalar)? } else { None };
    progress.spend(path.len() + json.as_ref().map_or(0, String::len))?;
    // Every number travels as a double, so 3 may be written 3.0.
    let value = json.and_then(|json| json.strip_suffix(".0").unwrap_or(&json).parse::<Value>().ok());
    let call = progress.call(position);
    let is_added = match value {
        None if scalar.is_set() => None,
        // `"nullValue": null` is the value null, but an SDK also writes it where a string ends without more text.
        None => call
            .parts
            .add_leaf(&path, None, continues)
            .or_else(|| (null != At::ABSENT).then(|| call.parts.add_leaf(&path, Some(Value::Null), false)).flatten()),
        value => call.parts.add_leaf(&path, value, continues),
    };
    if is_added.is_none() {
        call.mark(State::Garbled);
    }
    Ok(())
}
