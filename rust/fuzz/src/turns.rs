//! For the readers of turns: text from a few words, its pieces, and what was read.

use toolwire_core::turn::{Evidence, Growing, Turn};

/// ASCII stands for itself, and any other byte for one of `words`.
pub fn spell(bytes: &[u8], words: &[&str]) -> String {
    let mut text = String::new();
    for &byte in bytes {
        match byte.checked_sub(128) {
            Some(word) => text.push_str(words[usize::from(word) % words.len()]),
            None => text.push(byte.into()),
        }
    }
    text
}

/// `bytes` in pieces of up to 16, whose sizes follow from `seed`. Zero gives single bytes.
pub fn pieces(mut bytes: &[u8], mut seed: u8) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        seed = seed.wrapping_mul(29).rotate_left(3);
        bytes.split_off(..bytes.len().min(1 + usize::from(seed % 16))).filter(|piece| !piece.is_empty())
    })
}

/// All that a caller sees of a turn. The arguments of a call that may not run are not part of that.
pub fn outline(turn: &Turn<Growing>) -> String {
    let calls = turn.calls.iter().map(|call| {
        let Growing { id, name, arguments, echo, flaw, .. } = &call.parts;
        let objection = turn.ending.objection(call.state, || Evidence::of_text(arguments));
        (id, name, echo, flaw.as_deref().cloned().or(objection).map_or(Ok(arguments), Err))
    });
    format!("{:?}", (&turn.text, &turn.reasoning, turn.ending, calls.collect::<Vec<_>>()))
}
