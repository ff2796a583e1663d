//! The formats, as a table. Each string is a pattern that [`super::marker`] matches.

/// How one family of models writes a turn.
#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    /// In the order in which they are tried.
    pub(super) versions: &'static [Syntax],
    /// The family's own markers, beside [`REASONING_TAGS`].
    pub(super) reasoning: Option<Reasoning>,
    pub(super) stops: &'static [&'static str],
    /// Markers that only frame the text.
    pub(super) framing: &'static [&'static str],
    /// True if the turn is a series of messages whose headers name a channel and a recipient.
    pub(super) has_channels: bool,
}

/// One way to write calls: `open`, then `head`, the body and `tail` for each call, then `close`.
#[derive(Debug)]
pub(super) struct Syntax {
    pub open: &'static str,
    pub head: &'static str,
    pub body: Body,
    pub tail: &'static str,
    pub separator: &'static str,
    /// Without one, `open` comes before each call.
    pub close: &'static str,
    /// False if nothing but its place at the start of the text, and its shape, tells a call from an answer.
    pub is_marked: bool,
}

#[derive(Debug)]
pub(super) enum Body {
    /// The arguments as a JSON object.
    Json,
    /// A JSON object with the name and the arguments. The head has taken its opening brace.
    Envelope,
    Tags(Tags),
    /// Keyword arguments. The head has taken the opening parenthesis.
    Python,
    /// Bare keys, and raw strings between two of this marker. The head has taken the opening brace.
    Delimited(&'static str),
}

/// A pair of tags around each raw value. Without a `$type` in `open`, the schema gives the type.
#[derive(Debug)]
pub(super) struct Tags {
    pub open: &'static str,
    pub close: &'static str,
    /// True if a line break on each side of a value is framing.
    pub has_own_lines: bool,
    /// True if names and keys have `&amp;` and `&quot;` for `&` and `"`.
    pub has_entities: bool,
}

/// These hold no placeholder, so they can be searched for as plain text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Reasoning {
    pub open: &'static str,
    pub close: &'static str,
    /// True for tags that are no special tokens, and that an answer may well speak of.
    pub is_prompted: bool,
}

/// What models of any family are trained or prompted to reason in.
pub(super) const REASONING_TAGS: [Reasoning; 4] = [
    Reasoning { open: "<think>", close: "</think>", is_prompted: false },
    Reasoning { open: "<thinking>", close: "</thinking>", is_prompted: true },
    Reasoning { open: "<thought>", close: "</thought>", is_prompted: true },
    Reasoning { open: "<reasoning>", close: "</reasoning>", is_prompted: true },
];

const PLAIN: Format = Format {
    name: "",
    versions: &[],
    reasoning: None,
    stops: &["<|im_end|>", "<|endoftext|>"],
    framing: &[],
    has_channels: false,
};
const JSON: Syntax =
    Syntax { open: "", head: "", body: Body::Json, tail: "", separator: "", close: "", is_marked: true };
const ENVELOPE: Syntax = Syntax { head: "{", body: Body::Envelope, ..JSON };
const PYTHON: Syntax = Syntax { head: "$name(", body: Body::Python, separator: ",", close: "]", ..JSON };
const TAGS: Tags = Tags { open: "", close: "", has_own_lines: false, has_entities: false };
const DSML: Syntax = Syntax {
    head: r#"<｜DSML｜ invoke name="$name" >"#,
    body: Body::Tags(Tags {
        open: r#"<｜DSML｜ parameter name="$key" string="$type" >"#,
        close: "</｜DSML｜ parameter>",
        ..TAGS
    }),
    tail: "</｜DSML｜ invoke>",
    ..JSON
};
const DEEPSEEK_V3: Syntax =
    Syntax { open: "<｜tool▁calls▁begin｜>", close: "<｜tool▁calls▁end｜>", ..JSON };

/// The body of a message to a recipient. Its header is read by [`super::channels`].
pub(super) static MESSAGE: Syntax = JSON;

pub static FORMATS: [Format; 11] = [
    Format { name: "hermes", versions: &[Syntax { open: "<tool_call>", close: "</tool_call>", ..ENVELOPE }], ..PLAIN },
    Format {
        name: "qwen-xml",
        versions: &[Syntax {
            open: "<tool_call>",
            head: "<function=$name>",
            body: Body::Tags(Tags { open: "<parameter=$key>", close: "</parameter>", has_own_lines: true, ..TAGS }),
            tail: "</function>",
            close: "</tool_call>",
            ..JSON
        }],
        ..PLAIN
    },
    Format {
        name: "glm",
        versions: &[Syntax {
            open: "<tool_call>",
            head: "$name",
            body: Body::Tags(Tags { open: "<arg_key>$key</arg_key> <arg_value>", close: "</arg_value>", ..TAGS }),
            tail: "</tool_call>",
            ..JSON
        }],
        stops: &["<|observation|>", "<|user|>", "<|endoftext|>"],
        ..PLAIN
    },
    Format {
        name: "minimax",
        versions: &[Syntax {
            open: "<minimax:tool_call>",
            head: r#"<invoke name="$name" >"#,
            body: Body::Tags(Tags { open: r#"<parameter name="$key" >"#, close: "</parameter>", ..TAGS }),
            tail: "</invoke>",
            close: "</minimax:tool_call>",
            ..JSON
        }],
        stops: &["[e~["],
        ..PLAIN
    },
    Format {
        name: "deepseek",
        versions: &[
            Syntax { open: "<｜DSML｜tool_calls>", close: "</｜DSML｜tool_calls>", ..DSML },
            Syntax { open: "<｜DSML｜function_calls>", close: "</｜DSML｜function_calls>", ..DSML },
            Syntax { open: "<｜DSML｜ calls>", close: "</｜DSML｜ calls>", ..DSML },
            Syntax {
                head: "<｜tool▁call▁begin｜>function<｜tool▁sep｜>$name ```json",
                tail: "``` <｜tool▁call▁end｜>",
                ..DEEPSEEK_V3
            },
            Syntax {
                head: "<｜tool▁call▁begin｜>$name<｜tool▁sep｜>", tail: "<｜tool▁call▁end｜>", ..DEEPSEEK_V3
            },
        ],
        stops: &["<｜end▁of▁sentence｜>"],
        ..PLAIN
    },
    Format {
        name: "kimi",
        versions: &[
            Syntax {
                open: "<|tool_calls_section_begin|>",
                head: "<|tool_call_begin|> $id<|tool_call_argument_begin|>",
                tail: "<|tool_call_end|>",
                close: "<|tool_calls_section_end|>",
                ..JSON
            },
            Syntax {
                open: "<|open|>tools<|sep|>",
                head: r#"<|open|>call tool="$name" index="$index"<|sep|>"#,
                body: Body::Tags(Tags {
                    open: r#"<|open|>argument key="$key" type="$type"<|sep|>"#,
                    close: "<|close|>argument<|sep|>",
                    has_entities: true,
                    ..TAGS
                }),
                tail: "<|close|>call<|sep|>",
                close: "<|close|>tools<|sep|>",
                ..JSON
            },
        ],
        reasoning: Some(Reasoning { open: "<|open|>think<|sep|>", close: "<|close|>think<|sep|>", is_prompted: false }),
        stops: &["<|im_end|>", "<|end_of_msg|>"],
        framing: &["<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>"],
        ..PLAIN
    },
    Format {
        name: "harmony",
        versions: &[],
        reasoning: Some(Reasoning { open: "<|channel|>analysis<|message|>", close: "<|end|>", is_prompted: false }),
        stops: &["<|call|>", "<|return|>"],
        framing: &["<|end|>"],
        has_channels: true,
    },
    Format {
        name: "gemma",
        versions: &[
            Syntax {
                open: "<|tool_call>",
                head: "call:$name{",
                body: Body::Delimited(r#"<|"|>"#),
                tail: "<tool_call|>",
                ..JSON
            },
            Syntax {
                open: "<start_function_call>",
                head: "call:$name{",
                body: Body::Delimited("<escape>"),
                tail: "<end_function_call>",
                ..JSON
            },
        ],
        reasoning: Some(Reasoning { open: "<|channel>thought", close: "<channel|>", is_prompted: false }),
        stops: &["<|tool_response>", "<turn|>", "<start_function_response>", "<end_of_turn>", "<eos>"],
        ..PLAIN
    },
    Format {
        name: "mistral",
        versions: &[
            Syntax { open: "[TOOL_CALLS]", head: "$name[ARGS]", ..JSON },
            Syntax { open: "[TOOL_CALLS]", head: "$name[CALL_ID]$id[ARGS]", ..JSON },
            Syntax { open: "[TOOL_CALLS] [", separator: ",", close: "]", ..ENVELOPE },
        ],
        reasoning: Some(Reasoning { open: "[THINK]", close: "[/THINK]", is_prompted: false }),
        stops: &["</s>"],
        ..PLAIN
    },
    Format {
        name: "llama-json",
        versions: &[Syntax { open: "<|python_tag|>", ..ENVELOPE }, Syntax { is_marked: false, ..ENVELOPE }],
        stops: &["<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|eot|>", "<|eom|>"],
        ..PLAIN
    },
    Format {
        name: "pythonic",
        versions: &[
            Syntax { open: "<|python_start|> [", ..PYTHON },
            Syntax { open: "<|tool_call_start|> [", ..PYTHON },
            Syntax { open: "<|python_tag|> [", ..PYTHON },
            Syntax { open: "[", is_marked: false, ..PYTHON },
        ],
        stops: &["<|eot|>", "<|eom|>", "<|eot_id|>", "<|eom_id|>", "<|im_end|>"],
        framing: &["<|python_end|>", "<|tool_call_end|>"],
        ..PLAIN
    },
];

impl Format {
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }

    pub(super) fn reasoning(&self) -> impl Iterator<Item = &Reasoning> {
        self.reasoning.iter().chain(&REASONING_TAGS)
    }
}

impl Syntax {
    /// Whether the text after `open` may go on a sentence, though it matches a head that is any word.
    pub fn may_be_mention(&self, after: &str) -> bool {
        after.starts_with(' ') && self.head == "$name"
    }

    /// The marker that ends a raw string, if strings are raw.
    pub fn string_end(&self) -> Option<&'static str> {
        match self.body {
            Body::Tags(Tags { close, .. }) | Body::Delimited(close) => Some(close),
            Body::Json | Body::Envelope | Body::Python => None,
        }
    }
}
