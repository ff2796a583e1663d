//! However a model's text is cut, a stream reads the turn that the whole text gives.
#![no_main]

use std::sync::{Arc, LazyLock};

use toolwire_core::markup::{FORMATS, Options, Reader};
use toolwire_core::plan::Plan;
use toolwire_core::schema::Document;
use toolwire_fuzz::turns::{outline, pieces, spell};

/// What a byte past ASCII stands for, by format. A fuzzer would take long to spell a whole call itself.
const MARKERS: [&str; 11] = [
    r#"<tool_call>¦</tool_call>¦<tool_call>{"name":"f","arguments":¦}</tool_call>¦<|im_end|>"#,
    "<tool_call>¦</tool_call>¦<function=f>¦</function>¦<parameter=¦<parameter=s>\n¦<parameter=n>¦<parameter=u>¦\
     <parameter=o>¦<parameter=x>¦</parameter>¦\n</parameter>¦<|im_end|>",
    "<tool_call>¦<tool_call>f¦</tool_call>¦<arg_key>¦</arg_key><arg_value>¦<arg_key>u</arg_key><arg_value>¦\
     </arg_value>¦<|observation|>",
    r#"<minimax:tool_call>¦</minimax:tool_call>¦<invoke name="f">¦</invoke>¦<parameter name="¦">¦</parameter>¦[e~["#,
    "<｜DSML｜tool_calls>¦</｜DSML｜tool_calls>¦<｜DSML｜invoke name=\"f\">¦</｜DSML｜invoke>¦</|DSML|parameter>¦｜¦\
     <｜DSML｜parameter name=\"s\" string=\"true\">¦<|DSML|parameter name=\"n\" string=\"false\">¦</｜DSML｜parameter>¦\
     <｜tool▁calls▁begin｜>¦<｜tool▁calls▁end｜>¦<｜tool▁call▁begin｜>¦<｜tool▁call▁end｜>¦<｜tool▁sep｜>¦function¦\
     ```json¦```¦<｜end▁of▁sentence｜>",
    "<|tool_calls_section_begin|>¦<|tool_calls_section_end|>¦<|tool_call_begin|>¦functions.f:0¦<|tool_call_end|>¦\
     <|tool_call_argument_begin|>¦<|open|>¦<|close|>¦<|sep|>¦<|open|>tools<|sep|>¦<|close|>tools<|sep|>¦think¦\
     <|open|>call tool=\"f\" index=\"1\"<|sep|>¦<|open|>argument key=\"s\" type=\"string\"<|sep|>¦response¦\
     <|close|>argument<|sep|>¦<|close|>call<|sep|>¦<|end_of_msg|>",
    "<|start|>¦assistant¦<|channel|>¦analysis¦final¦ to=functions.f¦to=¦<|message|>¦<|end|>¦<|call|>¦<|return|>",
    r#"<|tool_call>¦call:f{¦<tool_call|>¦<|"|>¦<|channel>thought¦<channel|>¦<start_function_call>¦<escape>¦<turn|>"#,
    r#"[TOOL_CALLS]¦[ARGS]¦[CALL_ID]¦[{"name":"f","arguments":¦[THINK]¦[/THINK]¦</s>"#,
    r#"<|python_tag|>¦{"name":"f","parameters":¦"type":"function",¦<|eot_id|>"#,
    r#"<|python_start|>¦<|python_end|>¦[f(¦s=¦)]¦"""¦\x41¦\U0001f600¦<|eot|>"#,
];
const SHARED: &str = r#"<think>¦</think>¦"name":¦"f"¦"arguments":¦"id":¦{"s":"a"}¦null¦None¦True¦é¦\ud83d\ude00"#;

static WORDS: LazyLock<[Vec<&str>; 11]> =
    LazyLock::new(|| MARKERS.map(|markers| markers.split('¦').chain(SHARED.split('¦')).collect()));

static PLAN: LazyLock<Plan> = LazyLock::new(|| {
    let schema = serde_json::json!({"type": "object", "properties": {
        "s": {"type": "string"},
        "n": {"type": "number"},
        "o": {"type": ["object", "array"]},
        "u": {"type": ["string", "integer", "boolean", "null", "array"], "maxLength": 3},
    }});
    toolwire_core::compile(&Arc::new(Document::new(schema, Default::default()).unwrap())).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let &[format, flags, cuts, ref rest @ ..] = bytes else { return };
    let position = usize::from(format) % FORMATS.len();
    let text = spell(rest, &WORDS[position]);
    let options = Options { in_reasoning: flags & 7 == 7, repair: flags & 8 != 0 };
    let tools = |name: &str| (name == "f").then_some(&*PLAN);
    let (mut whole, mut stream) = (Reader::new(&FORMATS[position], options), Reader::new(&FORMATS[position], options));
    whole.finish(&text, &tools).unwrap();
    for piece in pieces(text.as_bytes(), cuts) {
        stream.feed_bytes(piece, &tools).unwrap();
    }
    stream.finish("", &tools).unwrap();
    let read = |reader: &Reader| (outline(&reader.progress.turn), reader.repairs.clone());
    assert_eq!(read(&whole), read(&stream), "{} {options:?} {text:?}", FORMATS[position].name);
});
