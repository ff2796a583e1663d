//! What a Chat server adds to a turn and wants back in the next request, such as Gemini's thought signatures.
//!
//! Clients put the pieces of unknown keys together in different ways, so each value goes out once and whole.

use serde_json::{Map, Value};

use crate::provider::Conversation;
use crate::turn::{Progress, Streamed, lossy_tree};

const KEYS: [&str; 5] =
    ["extra_content", "thought_signature", "reasoning_details", "thinking_blocks", "provider_specific_fields"];

pub(super) type Signatures = Map<String, Value>;

/// Those that came with the start of the call at `position`. `first` is the first fragment that may hold them, and is
/// moved past the fragments of earlier calls.
pub(super) fn of_call(progress: &Progress, position: usize, first: &mut usize) -> Signatures {
    let mut signatures = Signatures::new();
    while let Some(fragment) = progress.kept.get(*first).filter(|fragment| fragment.calls <= position + 1) {
        if fragment.index == Some(position as u64) {
            signatures.extend(picked(lossy_tree(fragment.json)));
        }
        *first += 1;
    }
    signatures
}

/// Those of the message itself, once the stream has ended.
pub(super) fn of_message(progress: &Progress, source: &Conversation) -> Signatures {
    if progress.kept.get(0).is_none() {
        return Signatures::new();
    }
    let turn = &progress.turn;
    let shown = vec![false; turn.calls.len()];
    let stream = Streamed { text: &turn.text, reasoning: &turn.reasoning, kept: &progress.kept, shown: &shown };
    let messages = (source.turns.messages_of_stream)(stream);
    messages.into_iter().flatten().flat_map(picked).collect()
}

fn picked(holder: Value) -> Signatures {
    let Value::Object(mut members) = holder else { return Signatures::new() };
    members.retain(|key, value| KEYS.contains(&key.as_str()) && !value.is_null());
    members
}
