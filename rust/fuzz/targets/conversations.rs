//! Whatever conversation is read comes out sound for every API: its own reader takes it again and mends nothing.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use toolwire_core::conversation::{Node, Order, Origin, Tool, Tools, request};
use toolwire_core::dialect::Note;
use toolwire_core::provider::{Provider, providers};

macro_rules! reader {
    ($api:literal) => {
        include_str!(concat!("../../core/src/provider/", $api, "/history.rs"))
    };
}

/// The keys and tags of an API are taken from its reader's source, so that they are never out of date.
const SOURCES: [(&str, &str); 6] = [
    ("openai", reader!("openai_chat")),
    ("openai-responses", reader!("openai_responses")),
    ("anthropic", reader!("anthropic")),
    ("gemini", reader!("gemini")),
    ("gemini-interactions", reader!("gemini_interactions")),
    ("bedrock", reader!("bedrock")),
];
const LEAVES: [&str; 10] =
    ["", " ", "a", "b", "é.", "{}", r#"{"a":"#, "iVBORw0KGgo=", "data:image/png;base64,_9j_4A", "https://a.test/b.pdf"];

static APIS: LazyLock<[(&Provider, Vec<&str>); 6]> = LazyLock::new(|| {
    SOURCES.map(|(name, source)| {
        let is_word = |word: &&str| word.len() > 1 && word.chars().all(|c| c.is_alphanumeric() || c == '_');
        let mut words: Vec<_> = source.split('"').filter(is_word).collect();
        words.sort_unstable();
        words.dedup();
        (providers().find(|provider| provider.name == name).unwrap(), words)
    })
});

/// A list of tools that knows none of the names that are called.
struct Strangers(&'static Provider);

impl Tools for Strangers {
    fn provider(&self) -> &'static Provider {
        self.0
    }

    fn is_empty(&self) -> bool {
        false
    }

    fn called(&self, _: Option<&str>, _: &str) -> Option<Tool<'_>> {
        None
    }

    fn declared(&self, _: Option<&str>, _: &str) -> Option<Tool<'_>> {
        None
    }
}

fn moved(conversation: &Value, source: &'static Provider, target: &'static Provider) -> Option<(Value, Vec<Note>)> {
    let order = Order {
        conversation: &Node::from(conversation),
        source: source.conversation?,
        target: target.conversation?,
        origin: Origin::Provider(source),
        tools: &Strangers(target),
        choice: None,
        parallel: None,
    };
    request(&order).ok().map(|made| (made.keys.to_value(), made.notes))
}

/// Messages in Chat's form, in any order, which give each API's reader something to start from.
fn chat(bytes: &mut Unstructured<'_>) -> Result<Value> {
    let mut messages = Vec::new();
    for _ in 0..bytes.int_in_range(0..=8)? {
        let [text, id, name] = [bytes.choose(&LEAVES)?, bytes.choose(&LEAVES)?, bytes.choose(&LEAVES)?];
        let call = json!({"id": id, "function": {"name": name, "arguments": text}});
        messages.push(match bytes.int_in_range(0..=6)? {
            0 => json!({"role": "system", "content": text}),
            1 => json!({"role": "user", "content": text}),
            2 => json!({"role": "user", "content": [{"type": "image_url", "image_url": {"url": text}}]}),
            3 => json!({"role": "assistant", "content": text}),
            4 => json!({"role": "assistant", "content": name, "tool_calls": [call]}),
            5 => json!({"role": "assistant", "tool_calls": [call, call]}),
            _ => json!({"role": "tool", "tool_call_id": id, "content": text}),
        });
    }
    Ok(messages.into())
}

fn value(bytes: &mut Unstructured<'_>, words: &[&str], depth: u8) -> Result<Value> {
    Ok(match bytes.int_in_range(0..=if depth == 0 { 3 } else { 5 })? {
        0 => bytes.choose(&[Value::Null, json!(true), json!(1)])?.clone(),
        1 | 2 => (*bytes.choose(&LEAVES)?).into(),
        3 => (*bytes.choose(words)?).into(),
        4 => json!([value(bytes, words, depth - 1)?]),
        _ => json!({*bytes.choose(words)?: value(bytes, words, depth - 1)?}),
    })
}

/// Changes one place: an item is moved, repeated or dropped, or a key is set.
fn damage(bytes: &mut Unstructured<'_>, words: &[&str], node: &mut Value) -> Result<()> {
    let goes_deeper = bytes.ratio(2, 3)?;
    match node {
        Value::Array(items) if !items.is_empty() => {
            let (from, to) = (bytes.choose_index(items.len())?, bytes.choose_index(items.len())?);
            match bytes.int_in_range(0..=2)? {
                _ if goes_deeper => damage(bytes, words, &mut items[from])?,
                0 => items.swap(from, to),
                1 => items.insert(to, items[from].clone()),
                _ => drop(items.remove(from)),
            }
        }
        Value::Object(members) if goes_deeper && !members.is_empty() => {
            let chosen = bytes.choose_index(members.len())?;
            damage(bytes, words, members.values_mut().nth(chosen).unwrap())?;
        }
        Value::Object(members) => drop(members.insert((*bytes.choose(words)?).into(), value(bytes, words, 3)?)),
        _ => *node = value(bytes, words, 3)?,
    }
    Ok(())
}

fn check(bytes: &mut Unstructured<'_>) -> Result<()> {
    let (source, words) = bytes.choose(&*APIS)?;
    let (mut given, _) = moved(&chat(bytes)?, APIS[0].0, source).unwrap();
    for _ in 0..bytes.int_in_range(0..=6)? {
        damage(bytes, words, &mut given)?;
    }
    for (target, _) in &*APIS {
        let Some((mended, _)) = moved(&given, source, target) else { return Ok(()) };
        let Some((again, notes)) = moved(&mended, target, target) else { panic!("{given} gave {mended}") };
        assert!(again == mended && notes.is_empty(), "{given} gave {mended}, then {again} with {notes:?}");
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = check(&mut Unstructured::new(bytes));
});
