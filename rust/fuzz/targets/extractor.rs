//! What is extracted stands in the text as serde_json reads it, and repair never changes it silently.
#![no_main]

use serde_json::{Deserializer, Value};
use toolwire_core::lenient::Options;
use toolwire_fuzz::{lenient, same, serde_can_judge};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let repaired = lenient(text, Options { extract: true, repair: true });
    let Some(found) = lenient(text, Options { extract: true, repair: false }) else { return };
    assert!(found.repairs.is_empty());
    assert!(repaired.is_none_or(|repaired| !repaired.repairs.is_empty() || same(&repaired.value, &found.value)));
    if serde_can_judge(text) && (found.value.is_array() || found.value.is_object()) {
        let first_value = |start: usize| Deserializer::from_str(&text[start..]).into_iter::<Value>().next()?.ok();
        let mut values = text.match_indices(['[', '{']).filter_map(|(start, _)| first_value(start));
        assert!(values.any(|value| same(&value, &found.value)));
    }
});
