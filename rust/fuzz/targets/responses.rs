//! A provider's raw body is read only if it is JSON, and its stream gives one turn however the bytes are cut.
//! Whatever a turn holds, the messages and the response that are written of it have each of its calls once.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde::de::IgnoredAny;
use serde_json::Value;
use toolwire_core::json::Str;
use toolwire_core::provider::{Conversation, Outline, Stream, providers};
use toolwire_core::turn::{Body, Ending, Streamed, TextBody, Turn, WireArguments, WireCall};
use toolwire_fuzz::turns::{outline, pieces};

/// The source of an API's readers.
macro_rules! readers {
    ($api:literal) => {
        concat!(
            include_str!(concat!("../../core/src/provider/", $api, "/response.rs")),
            include_str!(concat!("../../core/src/provider/", $api, "/stream.rs")),
            include_str!(concat!("../../core/src/provider/", $api, "/turn.rs")),
        )
    };
}

/// The keys and tags of an API are taken from its reader's source, so that they are never out of date.
const SOURCES: [(&str, &str); 7] = [
    ("openai", readers!("openai_chat")),
    ("openai-responses", readers!("openai_responses")),
    ("openai-realtime", readers!("openai_responses")),
    ("anthropic", readers!("anthropic")),
    ("gemini", readers!("gemini")),
    ("gemini-interactions", readers!("gemini_interactions")),
    ("bedrock", readers!("bedrock")),
];
const LEAVES: &str = r#"0 1 1e99 null true "" "f" "é" "\ud83d" "{}" "{\"a\":" "1}" "$.a" "$.a[0]" "$['b'].c""#;

static VALUES: LazyLock<Vec<&str>> = LazyLock::new(|| LEAVES.split(' ').collect());
static APIS: LazyLock<[(&Conversation, Vec<&str>); 7]> = LazyLock::new(|| {
    SOURCES.map(|(name, source)| {
        let is_word = |word: &&str| word.len() > 1 && word.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
        let mut words: Vec<_> = source.split('"').filter(is_word).collect();
        words.sort_unstable();
        words.dedup();
        (providers().find(|provider| provider.name == name).unwrap().conversation.unwrap(), words)
    })
});

fn object(bytes: &mut Unstructured<'_>, words: &[&str], depth: usize) -> Result<String> {
    let count = bytes.int_in_range(0..=5)?;
    let members = (0..count).map(|_| Ok(format!("\"{}\":{}", bytes.choose(words)?, value(bytes, words, depth)?)));
    Ok(format!("{{{}}}", members.collect::<Result<Vec<_>>>()?.join(",")))
}

fn value(bytes: &mut Unstructured<'_>, words: &[&str], depth: usize) -> Result<String> {
    Ok(match bytes.int_in_range(0..=if depth == 0 { 1 } else { 4 })? {
        0 => bytes.choose(&VALUES)?.to_string(),
        1 => format!("\"{}\"", bytes.choose(words)?),
        2 => object(bytes, words, depth - 1)?,
        3 => format!("[{}]", object(bytes, words, depth - 1)?),
        _ => format!("[{},{}]", value(bytes, words, depth - 1)?, value(bytes, words, depth - 1)?),
    })
}

fn amazon_frame(name: &str, payload: &str) -> Vec<u8> {
    let headers = [b"\x0b:event-type\x07", &(name.len() as u16).to_be_bytes()[..], name.as_bytes()].concat();
    let lengths = [headers.len() + payload.len() + 16, headers.len(), 0].map(|len| (len as u32).to_be_bytes());
    let frame = [lengths.as_flattened(), &headers, payload.as_bytes()].concat();
    [&frame[..], &crc32fast::hash(&frame).to_be_bytes()].concat()
}

/// A delta as its API's own servers write it, which is what the stream reader has quick ways for.
fn usual_delta(bytes: &mut Unstructured<'_>) -> Result<String> {
    const DELTAS: [&str; 5] = [
        r#"{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":@}  }"#,
        r#"{"type":"content_block_delta","index":@,"delta":{"type":"input_json_delta","partial_json":@}}"#,
        r#"{"id":"a","choices":[{"delta":{"content":@}}],"noise":@}"#,
        r#"{"choices":[{"delta":{"tool_calls":[{"index":@,"function":{"arguments":@}}]}}]}"#,
        r#"{"type":"response.function_call_arguments.delta","delta":@,"sequence_number":@}"#,
    ];
    let delta = *bytes.choose(&DELTAS)?;
    let mut events = String::new();
    for _ in 0..bytes.int_in_range(1..=3)? {
        let mut data = delta.to_owned();
        while data.contains('@') {
            data = data.replacen('@', bytes.choose(&VALUES)?, 1);
        }
        events += &format!("event: content_block_delta\ndata: {data}\n\n");
    }
    Ok(events)
}

/// Events in one of the framings, perhaps with a byte changed or the end cut off; or any bytes at all.
fn response(mut bytes: Unstructured<'_>, words: &[&str]) -> Result<Vec<u8>> {
    let (framing, damage, position, byte): (u8, u8, u16, u8) = bytes.arbitrary()?;
    let mut sent = Vec::new();
    while !bytes.is_empty() {
        sent.extend(match framing % 5 {
            0 => return Ok(bytes.take_rest().into()),
            1 => object(&mut bytes, words, 7)?.into_bytes(),
            2 if bytes.arbitrary()? => usual_delta(&mut bytes)?.into(),
            2 => format!("data: {}\n\n", object(&mut bytes, words, 7)?).into(),
            3 => format!("event: {}\r\ndata:{}\r\n\r\n", bytes.choose(words)?, object(&mut bytes, words, 7)?).into(),
            _ => amazon_frame(bytes.choose(words)?, &object(&mut bytes, words, 7)?),
        });
    }
    match (damage % 4, usize::from(position).checked_rem(sent.len())) {
        (0, Some(position)) => sent.truncate(position),
        (1, Some(position)) => sent[position] = byte,
        _ => {}
    }
    Ok(sent)
}

fn check_body(conversation: &Conversation, text: Str<'_>) {
    let (mut body, mut turn) = (TextBody::new(text), Turn::new(Ending::BARE));
    let is_read = conversation.read(&mut body, &mut turn).is_ok();
    let is_json = body.finish().is_ok();
    assert_eq!(is_json, serde_json::from_str::<IgnoredAny>(text.as_str()).is_ok(), "{text:?}");
    for call in turn.calls.iter().filter(|call| is_read && is_json && call.parts.arguments.is_set()) {
        let arguments = body.json(call.parts.arguments).unwrap().unwrap();
        serde_json::from_str::<IgnoredAny>(&arguments).unwrap();
    }
    if is_read && is_json {
        // A key that reading has passed over may be repeated, which these refuse.
        let _ = (conversation.turns.usage_of_response)(&mut body);
        if let Ok(Some(own)) = (conversation.turns.messages_of_response)(&mut body) {
            check_writing(conversation, own, &turn);
        }
    }
}

fn check_writing<P>(conversation: &Conversation, own: Vec<Value>, turn: &Turn<P>) {
    const NAME: &str = "the_written_call";
    let call = |position: usize| WireCall {
        id: Some(position.to_string()),
        name: NAME.into(),
        namespace: None,
        arguments: WireArguments::Text("{}".into()),
        is_held_back: position % 2 == 1,
    };
    let written = Outline {
        text: &turn.text,
        reasoning: &turn.reasoning,
        calls: (0..turn.calls.len()).map(call).collect(),
        stop: turn.ending.stop,
        usage: turn.usage,
        id: None,
        model: "",
    };
    let mut messages = conversation.sound_messages(own.clone(), written.clone());
    conversation.tidy(&mut messages);
    for json in [Value::from(messages), conversation.respond(own, written)] {
        assert_eq!(json.to_string().matches(NAME).count(), turn.calls.len(), "{json}");
    }
}

fn streamed<'a>(conversation: &'static Conversation, mut pieces: impl Iterator<Item = &'a [u8]>) -> String {
    let (mut stream, is_tool) = (Stream::new(conversation), |name: &str| name == "f");
    let outcome =
        pieces.try_for_each(|piece| stream.bytes(piece, &is_tool, &mut |_| {})).and_then(|()| stream.finish(&is_tool));
    let turn = &stream.progress.turn;
    let shown: Vec<_> = turn.calls.iter().map(|call| !call.parts.is_left_out()).collect();
    let remains = Streamed { text: &turn.text, reasoning: &turn.reasoning, kept: &stream.progress.kept, shown: &shown };
    if let Some(own) = (conversation.turns.messages_of_stream)(remains) {
        check_writing(conversation, own, turn);
    }
    format!("{outcome:?} {}", outline(&stream.progress.turn))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let &[api, cuts, ref rest @ ..] = bytes else { return };
    let (conversation, words) = &APIS[usize::from(api) % APIS.len()];
    let Ok(sent) = response(Unstructured::new(rest), words) else { return };
    if let Ok(text) = Str::from_utf8(&sent) {
        check_body(conversation, text);
    }
    let whole = streamed(conversation, [&sent[..]].into_iter());
    assert_eq!(whole, streamed(conversation, pieces(&sent, cuts)), "{}", sent.escape_ascii());
});
