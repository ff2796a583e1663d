//! However a model's text is cut, a stream reads the turn that the whole text gives. And whatever the writer makes of
//! any strings reads back as the calls that it was given.
#![no_main]

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use toolwire_core::markup::{Draft, DraftCall, FORMATS, Format, Options, Reader, write};
use toolwire_core::plan::Plan;
use toolwire_core::schema::Document;
use toolwire_core::turn::{Ending, State};
use toolwire_fuzz::turns::{outline, pieces, spell};

/// Words that the writer does not make.
const OTHER_WORDS: &str = "<think>¦</think>¦<thinking>¦```¦```json\n¦`¦~~~¦/>¦|¦｜¦<|DSML|¦\"type\":\"function\",¦\"\"\"¦\
    \\x41¦\\ud83d\\ude00¦None¦True¦é¦<|python_tag|>¦<|constrain|>¦<|im_end|>¦<|observation|>¦[e~[¦<|call|>¦</s>¦\
    <｜end▁of▁sentence｜>¦<turn|>¦<|eot|>¦<｜hy_eos｜>¦<|content_model_end_sampling|>¦<|END_OF_TURN_TOKEN|>";

static PLAN: LazyLock<Plan> = LazyLock::new(|| {
    let schema = json!({"type": "object", "properties": {
        "s": {"type": "string"},
        "n": {"type": "number"},
        "o": {"type": ["object", "array"]},
        "u": {"type": ["string", "integer", "boolean", "null", "array"], "maxLength": 3},
        "e": {"enum": ["a", "b"]},
    }});
    toolwire_core::compile(&Arc::new(Document::new(schema, Default::default()).unwrap())).unwrap()
});

/// What a byte past ASCII stands for, by format: pieces of written turns. A fuzzer would take long to spell them itself.
static WORDS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| FORMATS.iter().map(words_of).collect());

fn tools(name: &str) -> Option<&'static Plan> {
    (name == "f").then_some(&*PLAN)
}

fn call(arguments: Value) -> DraftCall {
    DraftCall { id: String::new(), name: "f".into(), arguments }
}

fn words_of(format: &Format) -> Vec<String> {
    // Each `@` is a place where the fuzzer's own bytes go.
    let calls = || vec![call(json!({"s": "@", "u": "@", "o": ["@", {"k": "@"}], "e": "@"})), call(json!({"n": 1}))];
    let drafts = [
        Draft { reasoning: "@", calls: calls(), ..Draft::default() },
        Draft { calls: vec![call(json!({"s": "@"}))], ..Draft::default() },
        Draft { text: "@", ..Draft::default() },
    ];
    let versions = FORMATS.iter().filter(|version| version.name.starts_with(format.name));
    let texts: Vec<_> =
        versions.flat_map(|version| drafts.iter().filter_map(|draft| write(version, draft, &tools).ok())).collect();
    let long_pieces = texts.iter().flat_map(|text| text.split('@'));
    let short_pieces = texts.iter().flat_map(|text| text.split_inclusive(['>', ']']));
    let mut words: Vec<String> = Vec::new();
    for word in OTHER_WORDS.split('¦').chain(long_pieces).chain(short_pieces) {
        if !words.iter().any(|known| known == word) {
            words.push(word.into());
        }
    }
    words
}

fn read_both_ways(format: &'static Format, text: &str, flags: u8, cuts: u8) {
    let options = Options { in_reasoning: flags & 7 == 7, repair: flags & 8 != 0 };
    let finish_reason = [None, None, Some(Ending::COMPLETE), Some(Ending::LENGTH)][usize::from(flags >> 4 & 3)];
    let mut whole = Reader::new(format, options);
    whole.finish_reason = finish_reason;
    whole.finish(text, &tools).unwrap();

    let mut stream = Reader::new(format, options);
    for piece in pieces(text.as_bytes(), cuts) {
        stream.feed_bytes(piece, &tools).unwrap();
    }
    stream.finish_reason = finish_reason;
    stream.finish("", &tools).unwrap();

    let read = |reader: &Reader| {
        let turn = &reader.progress.turn;
        let spans: Vec<_> = turn.calls.iter().map(|call| call.span.clone()).collect();
        (outline(turn), reader.repairs.clone(), spans, turn.commentary.clone())
    };
    assert_eq!(read(&whole), read(&stream), "{} {options:?} {finish_reason:?} {text:?}", format.name);
}

/// The text, split at zero bytes, gives the strings of a turn.
fn write_and_read(format: &'static Format, strings: &str) {
    let mut strings = strings.split('\0');
    let mut next = || strings.next().unwrap_or_default();
    let mut calls = vec![call(json!({"s": next(), "n": 1}))];
    let (text, reasoning) = (next(), next());
    if let key @ [_, ..] = next().as_bytes() {
        calls.push(call(json!({"o": [next(), {String::from_utf8_lossy(key): next()}]})));
    }
    let draft = Draft { text, reasoning, calls };
    let Ok(written) = write(format, &draft, &tools) else { return };
    let mut reader = Reader::new(format, Options::default());
    reader.finish(&written, &tools).unwrap();
    let calls = reader.progress.turn.calls.iter().map(|call| {
        let may_run = call.state == State::Complete && call.parts.flaw.is_none();
        call.parts.arguments.parse::<Value>().ok().filter(|_| may_run)
    });
    assert!(calls.eq(draft.calls.iter().map(|call| Some(call.arguments.clone()))), "{} {written:?}", format.name);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let &[format, flags, cuts, ref rest @ ..] = bytes else { return };
    let position = usize::from(format) % FORMATS.len();
    let words: Vec<_> = WORDS[position].iter().map(String::as_str).collect();
    let text = spell(rest, &words);
    if flags & 0xC0 == 0xC0 {
        write_and_read(&FORMATS[position], &text);
    } else {
        read_both_ways(&FORMATS[position], &text, flags, cuts);
    }
});
