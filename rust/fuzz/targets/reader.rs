//! The reader agrees with serde_json, and calls every prefix of a container truncated.
#![no_main]

use serde_json::Value;
use toolwire_core::issue::TRUNCATED;
use toolwire_core::plan::Plan;
use toolwire_fuzz::{read, same, serde_can_judge};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let plan = Plan::unconstrained();
    // A copy of its own, so that the sanitizer sees any read past its end.
    let ours = read(&plan, &Box::<str>::from(text));
    match (ours, text.parse::<Value>()) {
        _ if !serde_can_judge(text) => {}
        (Ok(ours), theirs) => {
            assert!(same(&ours, &theirs.unwrap()));
            let cut = &text[..text.floor_char_boundary(text.trim_end().len() * 2 / 3)];
            assert!(!(ours.is_array() || ours.is_object()) || read(&plan, cut).unwrap_err()[0].code == TRUNCATED);
        }
        (Err(issues), Ok(_)) => {
            assert!(["too large for a float", "digits"].iter().any(|why| issues[0].message.contains(why)))
        }
        (Err(_), Err(_)) => {}
    }
});
