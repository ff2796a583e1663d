//! Repair leaves valid JSON as serde_json reads it, lists what it changes, and closes nothing.
#![no_main]

use serde_json::Value;
use toolwire_core::lenient::Options;
use toolwire_fuzz::{lenient, same, serde_can_judge};

const REPAIR: Options = Options { extract: false, repair: true };

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(reading) = lenient(text, REPAIR).filter(|_| serde_can_judge(text)) else { return };
    match text.parse::<Value>() {
        Ok(valid) => {
            assert!(reading.repairs.is_empty() && same(&reading.value, &valid));
            // A comment sends the same value through the repairer.
            assert!(same(&lenient(&format!("/**/{text}"), REPAIR).unwrap().value, &valid));
        }
        Err(_) => assert!(!reading.repairs.is_empty() || text.contains(['`', '~'])),
    }
    // A prefix can only succeed by holding the whole value.
    let prefix = lenient(&text[..text.floor_char_boundary(text.len() * 2 / 3)], REPAIR);
    let is_container = reading.value.is_array() || reading.value.is_object();
    assert!(!is_container || prefix.is_none_or(|prefix| same(&prefix.value, &reading.value)));
});
