//! The formats, as a table. [`super::syntax`] says what its fields mean.

use super::Slip;
use super::syntax::{
    Body, Channels, Envelope, Exponents, Family, Ids, Layout, Reasoning, Spelling, Syntax, Tags, Types, spelled,
};

pub(super) static FAMILIES: [Family; 16] = [
    HERMES, QWEN_XML, GLM, MINIMAX, DEEPSEEK, KIMI, HARMONY, GEMMA, MISTRAL, LLAMA_JSON, PYTHONIC, MIMO, HUNYUAN, MUSE,
    INKLING, COHERE,
];

/// What models of any family are trained or prompted to reason in.
pub(super) static REASONING_TAGS: [Reasoning; 4] = [
    reasoning("<think>", "</think>"),
    Reasoning { is_prompted: true, ..reasoning("<thinking>", "</thinking>") },
    Reasoning { is_prompted: true, ..reasoning("<thought>", "</thought>") },
    Reasoning { is_prompted: true, ..reasoning("<reasoning>", "</reasoning>") },
];

pub(super) const JSON_CONSTANTS: [&str; 3] = ["true", "false", "null"];
const PYTHON_CONSTANTS: [&str; 3] = ["True", "False", "None"];

const fn reasoning(open: &'static str, close: &'static str) -> Reasoning {
    Reasoning { open, close, is_prompted: false, shares_close: false }
}

/// Reasoning that is a message like any other.
const fn reasoning_message(open: &'static str, close: &'static str) -> Reasoning {
    Reasoning { shares_close: true, ..reasoning(open, close) }
}

// What a row has unless it says otherwise.

const FAMILY: Family = Family {
    name: "",
    syntaxes: &[],
    writes_first: false,
    reasoning: &[],
    answer: "",
    stops: &["<|im_end|>", "<|endoftext|>"],
    framing: &[],
    channels: None,
};
const NONE: Spelling = spelled("");
const JSON: Syntax = Syntax {
    version: "",
    open: NONE,
    head: NONE,
    body: Body::Json,
    tail: NONE,
    close: NONE,
    is_list: false,
    is_marked: true,
    slip: None,
    ids: Ids::None,
    suffix: "",
    constants: JSON_CONSTANTS,
    exponents: Exponents::Padded,
    layout: LAYOUT,
};
const LAYOUT: Layout = Layout {
    reasoning: "<think>$text</think>",
    no_reasoning: "",
    answer: "$text",
    remark: Some("$text"),
    no_remark: "",
    puts_remark_last: false,
    headers: &[],
    shares_wrapper: false,
    between_calls: "",
    after_calls: "",
};
const SHARED: Layout = Layout { shares_wrapper: true, ..LAYOUT };
const THINK_LINES: &str = "<think>\n$text\n</think>\n\n";
const ENVELOPE: Envelope =
    Envelope { before: r#""name": "$name", "arguments": "#, after: "}", keys: ["name", "arguments", "id"] };
const ENVELOPED: Syntax = Syntax { head: spelled("{"), body: Body::Envelope(ENVELOPE), ..JSON };
const TAGS: Tags = Tags {
    open: NONE,
    close: NONE,
    types: Types::Unsaid,
    item: "",
    has_own_lines: false,
    entities: &[],
    no_values: "",
};

// The families.

const HERMES: Family = Family {
    name: "hermes",
    syntaxes: &[Syntax {
        open: spelled("<tool_call>\n"),
        close: spelled("\n</tool_call>"),
        layout: Layout { reasoning: THINK_LINES, remark: Some("$text\n"), between_calls: "\n", ..LAYOUT },
        ..ENVELOPED
    }],
    ..FAMILY
};

const QWEN_3: Syntax = Syntax {
    version: "qwen-xml:qwen3",
    open: spelled("<tool_call>\n"),
    head: spelled("<function=$name>\n"),
    body: Body::Tags(Tags {
        open: spelled("<parameter=$key>\n"),
        close: spelled("\n</parameter>\n"),
        has_own_lines: true,
        ..TAGS
    }),
    tail: spelled("</function>\n"),
    close: spelled("</tool_call>"),
    constants: PYTHON_CONSTANTS,
    layout: Layout { reasoning: THINK_LINES, remark: Some("$text\n\n"), between_calls: "\n", ..LAYOUT },
    ..JSON
};
const QWEN_XML: Family = Family {
    name: "qwen-xml",
    syntaxes: &[
        QWEN_3,
        Syntax {
            version: "qwen-xml:seed-oss",
            open: spelled("<seed:tool_call>\n"),
            close: spelled("</seed:tool_call>"),
            layout: Layout { reasoning: "<seed:think>$text</seed:think>", ..QWEN_3.layout },
            ..QWEN_3
        },
    ],
    writes_first: true,
    reasoning: &[reasoning("<seed:think>", "</seed:think>")],
    stops: &["<|im_end|>", "<|endoftext|>", "<seed:eos>"],
    ..FAMILY
};

const MIMO: Family = Family {
    name: "mimo",
    syntaxes: &[Syntax {
        open: spelled("<tool_call>"),
        head: spelled("<function=$name>"),
        body: Body::Tags(Tags { open: spelled("<parameter=$key>"), close: spelled("</parameter>"), ..TAGS }),
        tail: spelled("</function>"),
        close: spelled("</tool_call>"),
        ..JSON
    }],
    ..FAMILY
};

const GLM_4_7: Syntax = Syntax {
    version: "glm:4.7",
    open: spelled("<tool_call>"),
    head: spelled("$name"),
    body: Body::Tags(Tags {
        open: spelled("<arg_key>$key</arg_key>$_<arg_value>"),
        close: spelled("</arg_value>"),
        ..TAGS
    }),
    tail: spelled("</tool_call>"),
    ..JSON
};
const GLM: Family = Family {
    name: "glm",
    syntaxes: &[
        Syntax {
            version: "glm:4.5",
            head: spelled("$name\n"),
            body: Body::Tags(Tags {
                open: spelled("<arg_key>$key</arg_key>\n<arg_value>"),
                close: spelled("</arg_value>\n"),
                ..TAGS
            }),
            layout: Layout {
                reasoning: "\n<think>$text</think>",
                answer: "\n$text",
                remark: Some("\n$text\n"),
                no_remark: "\n",
                between_calls: "\n",
                ..LAYOUT
            },
            ..GLM_4_7
        },
        GLM_4_7,
    ],
    stops: &["<|observation|>", "<|user|>", "<|endoftext|>"],
    ..FAMILY
};

const MINIMAX_LAYOUT: Layout = Layout { reasoning: THINK_LINES, remark: Some("$text\n"), no_remark: "\n", ..SHARED };
const MINIMAX: Family = Family {
    name: "minimax",
    syntaxes: &[
        Syntax {
            version: "minimax:m2",
            open: spelled("<minimax:tool_call>\n"),
            head: spelled("<invoke name=\"$name\"$_>\n"),
            body: Body::Tags(Tags {
                open: spelled("<parameter name=\"$key\"$_>"),
                close: spelled("</parameter>\n"),
                ..TAGS
            }),
            tail: spelled("</invoke>\n"),
            close: spelled("</minimax:tool_call>"),
            layout: MINIMAX_LAYOUT,
            ..JSON
        },
        Syntax {
            version: "minimax:m3",
            open: spelled("]<]minimax[>[<tool_call>\n"),
            head: spelled("]<]minimax[>[<invoke name=\"$name\"$_>"),
            body: Body::Tags(Tags {
                open: spelled("]<]minimax[>[<$key>"),
                close: spelled("]<]minimax[>[</$key>"),
                item: "]<]minimax[>[<item>",
                ..TAGS
            }),
            tail: spelled("]<]minimax[>[</invoke>\n"),
            close: spelled("]<]minimax[>[</tool_call>"),
            layout: Layout { reasoning: "<mm:think>$text</mm:think>", ..SHARED },
            ..JSON
        },
    ],
    reasoning: &[reasoning("<mm:think>", "</mm:think>")],
    stops: &["[e~["],
    ..FAMILY
};

const DEEPSEEK_V3: Syntax =
    Syntax {
        open: spelled("<｜tool▁calls▁begin｜>"), close: spelled("<｜tool▁calls▁end｜>"), layout: SHARED, ..JSON
    };
const DSML: Syntax = Syntax {
    head: spelled("<｜DSML｜$_invoke name=\"$name\"$_>\n"),
    body: Body::Tags(Tags {
        open: spelled("<｜DSML｜$_parameter name=\"$key\" string=\"$type\"$_>"),
        close: spelled("</｜DSML｜$_parameter>\n"),
        types: Types::IsString,
        ..TAGS
    }),
    tail: spelled("</｜DSML｜$_invoke>\n"),
    layout: Layout { remark: Some("$text\n\n"), no_remark: "\n\n", ..SHARED },
    ..JSON
};
const DEEPSEEK: Family = Family {
    name: "deepseek",
    syntaxes: &[
        Syntax {
            version: "deepseek:v4",
            open: spelled("<｜DSML｜tool_calls>\n"),
            close: spelled("</｜DSML｜tool_calls>"),
            exponents: Exponents::Signed,
            ..DSML
        },
        Syntax {
            version: "deepseek:v3.2",
            open: spelled("<｜DSML｜function_calls>\n"),
            close: spelled("</｜DSML｜function_calls>"),
            ..DSML
        },
        Syntax {
            version: "deepseek:v4.1",
            open: spelled("<｜DSML｜ calls>\n"),
            head: spelled("<｜DSML｜ invoke name=\"$name\"$_>\n"),
            body: Body::Tags(Tags {
                open: spelled("<｜DSML｜ parameter name=\"$key\" string=\"$type\"$_>"),
                close: spelled("</｜DSML｜ parameter>\n"),
                types: Types::IsString,
                no_values: "\n",
                ..TAGS
            }),
            tail: spelled("</｜DSML｜ invoke>\n"),
            close: spelled("</｜DSML｜ calls>"),
            ..DSML
        },
        Syntax {
            version: "deepseek:v3",
            head: spelled("<｜tool▁call▁begin｜>function<｜tool▁sep｜>$name\n```json\n"),
            tail: spelled("\n```$_<｜tool▁call▁end｜>"),
            layout: Layout { between_calls: "\n", ..SHARED },
            ..DEEPSEEK_V3
        },
        Syntax {
            version: "deepseek:v3.1",
            head: spelled("<｜tool▁call▁begin｜>$name<｜tool▁sep｜>"),
            tail: spelled("<｜tool▁call▁end｜>"),
            ..DEEPSEEK_V3
        },
    ],
    stops: &["<｜end▁of▁sentence｜>"],
    ..FAMILY
};

const KIMI: Family = Family {
    name: "kimi",
    syntaxes: &[
        Syntax {
            version: "kimi:k2",
            open: spelled("<|tool_calls_section_begin|>"),
            head: spelled("<|tool_call_begin|>$_$id<|tool_call_argument_begin|>"),
            tail: spelled("<|tool_call_end|>"),
            close: spelled("<|tool_calls_section_end|>"),
            ids: Ids::Qualified,
            layout: SHARED,
            ..JSON
        },
        Syntax {
            version: "kimi:k3",
            open: spelled("<|open|>tools<|sep|>"),
            head: spelled(r#"<|open|>call tool="$name" index="$index"<|sep|>"#),
            body: Body::Tags(Tags {
                open: spelled(r#"<|open|>argument key="$key" type="$type"<|sep|>"#),
                close: spelled("<|close|>argument<|sep|>"),
                types: Types::Named,
                entities: &[("&", "&amp;"), ("\"", "&quot;")],
                ..TAGS
            }),
            tail: spelled("<|close|>call<|sep|>"),
            close: spelled("<|close|>tools<|sep|>"),
            // Without reasoning, the prompt has opened the response.
            layout: Layout {
                reasoning: "<|open|>think<|sep|>$text<|close|>think<|sep|><|open|>response<|sep|>",
                answer: "$text<|close|>response<|sep|><|close|>message<|sep|>",
                remark: Some("$text<|close|>response<|sep|>"),
                no_remark: "<|close|>response<|sep|>",
                after_calls: "<|close|>message<|sep|>",
                ..SHARED
            },
            ..JSON
        },
    ],
    reasoning: &[reasoning("<|open|>think<|sep|>", "<|close|>think<|sep|>")],
    answer: "<|open|>response<|sep|>",
    stops: &["<|im_end|>", "<|end_of_msg|>"],
    framing: &["<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>"],
    ..FAMILY
};

const HARMONY: Family = Family {
    name: "harmony",
    syntaxes: &[Syntax {
        is_marked: false,
        layout: Layout {
            reasoning: "<|channel|>analysis<|message|>$text<|end|><|start|>assistant",
            answer: "<|channel|>final<|message|>$text",
            remark: Some("<|channel|>commentary<|message|>$text<|end|><|start|>assistant"),
            headers: &[
                " to=functions.$name<|channel|>commentary json<|message|>",
                "<|channel|>commentary to=functions.$name <|constrain|>json<|message|>",
            ],
            between_calls: "<|call|><|start|>assistant",
            ..LAYOUT
        },
        ..JSON
    }],
    reasoning: &[reasoning_message("<|channel|>analysis<|message|>", "<|end|>")],
    stops: &["<|call|>", "<|return|>"],
    framing: &["<|end|>"],
    channels: Some(Channels::Named),
    ..FAMILY
};

const GEMMA_4: Syntax = Syntax {
    version: "gemma:4",
    open: spelled("<|tool_call>"),
    head: spelled("call:$name{"),
    body: Body::Delimited(r#"<|"|>"#),
    tail: spelled("<tool_call|>"),
    constants: ["true", "false", "None"],
    layout: Layout { reasoning: "<|channel>thought\n$text\n<channel|>", puts_remark_last: true, ..LAYOUT },
    ..JSON
};
const FUNCTION_GEMMA: Syntax = Syntax {
    version: "gemma:function",
    open: spelled("<start_function_call>"),
    body: Body::Delimited("<escape>"),
    tail: spelled("<end_function_call>"),
    layout: LAYOUT,
    ..GEMMA_4
};
const GEMMA: Family = Family {
    name: "gemma",
    syntaxes: &[
        GEMMA_4,
        Syntax { head: spelled("call:$name("), slip: Some(Slip::RoundBrackets), ..GEMMA_4 },
        FUNCTION_GEMMA,
        Syntax { head: spelled("call:$name("), slip: Some(Slip::RoundBrackets), ..FUNCTION_GEMMA },
    ],
    reasoning: &[reasoning("<|channel>thought", "<channel|>")],
    stops: &["<|tool_response>", "<turn|>", "<start_function_response>", "<end_of_turn>", "<eos>"],
    ..FAMILY
};

const MINISTRAL: Syntax = Syntax {
    version: "mistral:ministral-3",
    open: spelled("[TOOL_CALLS]"),
    head: spelled("$name[ARGS]"),
    layout: Layout { reasoning: "[THINK]$text[/THINK]", ..LAYOUT },
    ..JSON
};
const MISTRAL: Family = Family {
    name: "mistral",
    syntaxes: &[
        MINISTRAL,
        Syntax { version: "mistral:small-3.2", head: spelled("$name[CALL_ID]$id[ARGS]"), ids: Ids::Short, ..MINISTRAL },
        Syntax {
            version: "mistral:nemo",
            open: spelled("[TOOL_CALLS]$_["),
            body: Body::Envelope(Envelope { after: r#", "id": "$id"}"#, ..ENVELOPE }),
            close: spelled("]"),
            is_list: true,
            ids: Ids::Short,
            layout: Layout { shares_wrapper: true, between_calls: ", ", ..MINISTRAL.layout },
            ..ENVELOPED
        },
    ],
    reasoning: &[reasoning("[THINK]", "[/THINK]")],
    stops: &["</s>"],
    ..FAMILY
};

const LLAMA_JSON: Family = Family {
    name: "llama-json",
    syntaxes: &[
        Syntax {
            body: Body::Envelope(Envelope { before: r#""name": "$name", "parameters": "#, ..ENVELOPE }),
            is_marked: false,
            layout: Layout { remark: None, between_calls: "; ", ..LAYOUT },
            ..ENVELOPED
        },
        Syntax { open: spelled("<|python_tag|>"), ..ENVELOPED },
    ],
    stops: &["<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|eot|>", "<|eom|>"],
    ..FAMILY
};

const PYTHON: Syntax = Syntax {
    version: "pythonic:llama",
    head: spelled("$name("),
    body: Body::Python,
    close: spelled("]"),
    is_list: true,
    constants: PYTHON_CONSTANTS,
    layout: Layout { between_calls: ", ", ..SHARED },
    ..JSON
};
const PYTHONIC: Family = Family {
    name: "pythonic",
    syntaxes: &[
        Syntax { open: spelled("["), is_marked: false, layout: Layout { remark: None, ..PYTHON.layout }, ..PYTHON },
        Syntax { open: spelled("<|python_start|>$_["), ..PYTHON },
        Syntax { open: spelled("<|python_tag|>$_["), ..PYTHON },
        Syntax {
            version: "pythonic:lfm",
            open: spelled("<|tool_call_start|>$_["),
            layout: Layout { after_calls: "<|tool_call_end|>", ..PYTHON.layout },
            ..PYTHON
        },
    ],
    stops: &["<|eot|>", "<|eom|>", "<|eot_id|>", "<|eom_id|>", "<|im_end|>"],
    framing: &["<|python_end|>", "<|tool_call_end|>"],
    ..FAMILY
};

const HUNYUAN_LAYOUT: Layout = Layout { reasoning: "<think$suffix>$text</think$suffix>", ..SHARED };
const HUNYUAN: Family = Family {
    name: "hunyuan",
    syntaxes: &[
        Syntax {
            version: "hunyuan:hy3",
            open: spelled("<tool_calls$suffix>\n"),
            head: spelled("<tool_call$suffix>$name<tool_sep$suffix>\n"),
            body: Body::Tags(Tags {
                open: spelled("<arg_key$suffix>$key</arg_key$suffix>\n<arg_value$suffix>"),
                close: spelled("</arg_value$suffix>\n"),
                ..TAGS
            }),
            tail: spelled("</tool_call$suffix>\n"),
            close: spelled("</tool_calls$suffix>"),
            suffix: ":opensource",
            layout: HUNYUAN_LAYOUT,
            ..JSON
        },
        Syntax {
            version: "hunyuan:hy4",
            open: spelled("<tool_calls$suffix>"),
            head: spelled("<tool_call$suffix>$name"),
            body: Body::Tags(Tags {
                open: spelled("<arg_key$suffix>$key</arg_key$suffix>$_<arg_value$suffix>"),
                close: spelled("</arg_value$suffix>"),
                ..TAGS
            }),
            tail: spelled("</tool_call$suffix>"),
            close: spelled("</tool_calls$suffix>"),
            layout: HUNYUAN_LAYOUT,
            ..JSON
        },
    ],
    reasoning: &[reasoning("<think$suffix>", "</think$suffix>")],
    stops: &["<｜hy_eos$suffix｜>"],
    ..FAMILY
};

const MUSE: Family = Family {
    name: "muse",
    syntaxes: &[Syntax {
        open: spelled("<atem:function_calls>\n"),
        head: spelled("<atem:invoke name=\"$name\"$_>\n"),
        body: Body::Tags(Tags {
            open: spelled("<atem:parameter name=\"$key\"$_>"),
            close: spelled("</atem:parameter>\n"),
            ..TAGS
        }),
        tail: spelled("</atem:invoke>\n"),
        close: spelled("</atem:function_calls>"),
        layout: Layout {
            reasoning: " to=self<|message|>$text<|eom|><|start|>assistant",
            answer: " to=user<|message|>$text",
            remark: Some(" to=user<|message|>$text<|eom|><|start|>assistant"),
            headers: &[" to=$name<|message|>"],
            between_calls: "<|eom|><|start|>assistant",
            ..LAYOUT
        },
        ..JSON
    }],
    reasoning: &[reasoning_message("<|start|>assistant to=self<|message|>", "<|eom|>")],
    stops: &["<|eot|>"],
    framing: &["<|eom|>"],
    channels: Some(Channels::ByRecipient),
    ..FAMILY
};

const INKLING_BLOCK: Syntax = Syntax {
    open: spelled("<|message_model|>$word<|content_invoke_tool_json|>"),
    body: Body::Envelope(Envelope { before: r#""name": "$name", "args": "#, keys: ["name", "args", "id"], ..ENVELOPE }),
    tail: spelled("<|end_message|>"),
    layout: Layout {
        reasoning: "<|message_model|><|content_thinking|>$text<|end_message|>",
        answer: "<|message_model|><|content_text|>$text<|end_message|>",
        remark: Some("<|message_model|><|content_text|>$text<|end_message|>"),
        ..LAYOUT
    },
    ..ENVELOPED
};
const INKLING: Family = Family {
    name: "inkling",
    // The prompt may have opened the first block.
    syntaxes: &[INKLING_BLOCK, Syntax { open: spelled("$word<|content_invoke_tool_json|>"), ..INKLING_BLOCK }],
    reasoning: &[
        reasoning_message("<|message_model|><|content_thinking|>", "<|end_message|>"),
        reasoning_message("<|content_thinking|>", "<|end_message|>"),
    ],
    answer: "<|content_text|>",
    stops: &["<|content_model_end_sampling|>"],
    framing: &["<|message_model|>", "<|content_text|>", "<|end_message|>"],
    ..FAMILY
};

const COHERE_LAYOUT: Layout = Layout {
    reasoning: "<|START_THINKING|>$text<|END_THINKING|>",
    no_reasoning: "<|START_THINKING|><|END_THINKING|>",
    answer: "<|START_TEXT|>$text<|END_TEXT|>",
    remark: None,
    ..SHARED
};
const COHERE: Family = Family {
    name: "cohere",
    syntaxes: &[
        Syntax {
            version: "cohere:cmd4",
            open: spelled("<|START_ACTION|>$_[\n    "),
            body: Body::Envelope(Envelope {
                before: r#""tool_call_id": "$id", "tool_name": "$name", "parameters": "#,
                keys: ["tool_name", "parameters", "tool_call_id"],
                ..ENVELOPE
            }),
            close: spelled("\n]$_<|END_ACTION|>"),
            is_list: true,
            ids: Ids::Position,
            exponents: Exponents::Short,
            layout: Layout { between_calls: ",\n    ", ..COHERE_LAYOUT },
            ..ENVELOPED
        },
        Syntax {
            version: "cohere:cmd5",
            open: spelled("<cofl:tool_calls>"),
            head: spelled(r#"<cofl:tool_call id="$id" name="$name"$_>"#),
            body: Body::Tags(Tags {
                open: spelled(r#"<cofl:value name="$key" type="$type"$_>"#),
                close: spelled("</cofl:value>"),
                types: Types::Encoding,
                item: r#"<cofl:value type="$type"$_>"#,
                entities: &[("&", "&amp;"), ("\"", "&quot;"), ("<", "&lt;"), (">", "&gt;")],
                ..TAGS
            }),
            tail: spelled("</cofl:tool_call>"),
            close: spelled("</cofl:tool_calls>"),
            ids: Ids::Position,
            exponents: Exponents::Short,
            layout: COHERE_LAYOUT,
            ..JSON
        },
    ],
    reasoning: &[reasoning("<|START_THINKING|>", "<|END_THINKING|>")],
    answer: "<|START_TEXT|>",
    stops: &["<|END_OF_TURN_TOKEN|>"],
    framing: &["<|START_TEXT|>", "<|END_TEXT|>"],
    ..FAMILY
};
