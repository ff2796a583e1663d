//! The round-trip law, with the `jsonschema` crate as the judge of both the declaration and the document.
#![no_main]

use std::sync::Arc;
use std::time::{Duration, Instant};

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::Value;
use toolwire_core::Audience;
use toolwire_core::provider::{Purpose, providers};
use toolwire_core::schema::{Document, Options};
use toolwire_fuzz::{generate, read, same};

/// A rewrite takes milliseconds. This only tells that from a blow-up, also under the sanitizer.
const MOST_TIME: Duration = Duration::from_secs(5);

fn is_valid(schema: &Value, value: &Value) -> bool {
    jsonschema::options().should_validate_formats(true).build(schema).unwrap().is_valid(value)
}

fn check(mut bytes: Unstructured<'_>) -> Result<()> {
    let provider = *bytes.choose(&providers().collect::<Vec<_>>())?;
    let (schema, value) = (generate::document(&mut bytes)?, generate::value(&mut bytes, 3)?);
    let Ok(document) = Document::new(schema.clone(), Options::default()) else { return Ok(()) };
    let audience = Audience {
        provider,
        purpose: Purpose::Tool,
        name: "call",
        description: None,
        json_strings: true,
        options: &Default::default(),
    };
    let case = || format!("{} {schema} {value}", provider.name);
    let start = Instant::now();
    let defined = toolwire_core::define(&Arc::new(document), &audience);
    assert!(start.elapsed() < MOST_TIME, "slow: {}", case());
    let Ok((plan, definition)) = defined else { return Ok(()) };
    assert!(definition.schema.to_string().len() <= 2000 + 20 * schema.to_string().len(), "inflated: {}", case());
    if let Ok(decoded) = read(&plan, &value.to_string()) {
        assert!(is_valid(&schema, &decoded), "accepted: {}", case());
    }
    let Ok(wire) = definition.encode(&value, true) else { return Ok(()) };
    // Gemini's `nullable` is no JSON Schema.
    assert!(provider.name == "gemini" || is_valid(&definition.schema, &wire), "unfit: {}", case());
    // Where null is the default, it is read as absent.
    let is_exempt = schema.to_string().contains(r#""default":null"#);
    assert!(is_exempt || same(&read(&plan, &wire.to_string()).unwrap(), &value), "changed: {}", case());
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(Unstructured::new(bytes)).unwrap_or_default());
