//! However a text is cut, a stream takes it if the one-shot reading does, and that agrees with the `jsonschema` crate.
#![no_main]

use std::sync::Arc;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use toolwire_core::json::{Kind, Str};
use toolwire_core::run::{Aborted, Discard};
use toolwire_core::schema::{Document, Options};
use toolwire_core::stream::{Stream, View};
use toolwire_fuzz::{generate, read};

struct Unseen(Discard);

impl View for Unseen {
    type Builder = Discard;

    fn builder(&mut self) -> &mut Discard {
        &mut self.0
    }
    fn add(&mut self, _: Option<&str>, (): ()) -> Result<(), Aborted> {
        Ok(())
    }
    fn open(&mut self, _: Option<&str>, _: Kind) -> Result<(), Aborted> {
        Ok(())
    }
    fn extend(&mut self, _: Str<'_>) -> Result<(), Aborted> {
        Ok(())
    }
    fn close(&mut self, _: Kind) {}
}

fn check(mut bytes: Unstructured<'_>) -> Result<()> {
    let (size, is_raw) = (bytes.int_in_range(1..=9)?, bytes.arbitrary()?);
    let schema = generate::document(&mut bytes)?;
    let Ok(document) = Document::new(schema.clone(), Options { formats: false, ..Options::default() }) else {
        return Ok(());
    };
    let plan = toolwire_core::compile(&Arc::new(document)).unwrap();
    let text = if is_raw {
        bytes.take_rest().to_vec()
    } else {
        let value = generate::value(&mut bytes, 3)?;
        let text = value.to_string();
        assert_eq!(read(&plan, &text).is_ok(), jsonschema::is_valid(&schema, &value), "{schema} {text}");
        text.into()
    };
    let mut stream = Stream::new(&plan);
    let is_fed = text.chunks(size).all(|chunk| stream.feed(chunk, &mut Unseen(Discard)).is_ok());
    let streamed = stream.text().ok().filter(|_| is_fed).and_then(|text| read(&plan, text.as_str()).ok());
    assert_eq!(streamed, Str::from_utf8(&text).ok().and_then(|text| read(&plan, text.as_str()).ok()), "{schema}");
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(Unstructured::new(bytes)).unwrap_or_default());
