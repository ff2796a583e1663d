//! The dialects, as data. All were last compared with their sources on 2026-12-25. Where sources disagree, a row holds
//! what is safe under both readings.

/// A name is one byte of `first`, then bytes of `rest`. ASCII letters belong to both.
#[derive(Debug)]
pub(crate) struct NameRule {
    pub first: &'static str,
    pub rest: &'static str,
    pub longest: usize,
}

const WORD: &str = "0123456789_-";
const DOTTED: &str = "0123456789_-.";
const WORD_64: NameRule = NameRule { first: WORD, rest: WORD, longest: 64 };

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum References {
    /// Everything is inlined, so nothing can contain itself.
    Never,
    /// Inlined, except for what contains itself.
    Recursive,
    /// Whatever is used more than once is a definition.
    Shared,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Root {
    /// The declaration is not touched.
    Anything,
    /// An object, with any keywords.
    Object,
    /// An object without combinators.
    PlainObject,
    /// `type`, `properties` and `required` alone.
    Bare,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Enums {
    Scalars,
    StringsAndNumbers,
    Strings,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub depth: usize,
    pub properties: usize,
    /// Over property names, definition names and enum values.
    pub characters: usize,
    pub enum_values: usize,
    /// For one enum of more than 250 values.
    pub large_enum_characters: usize,
    /// Summed over the request, like `unions`.
    pub optionals: usize,
    pub unions: usize,
    pub min_items: usize,
    /// Summed over the document.
    pub max_items: usize,
    /// The `m` of a pattern's `{n,m}`.
    pub repetition: usize,
}

const UNLIMITED: Limits = Limits {
    depth: usize::MAX,
    properties: usize::MAX,
    characters: usize::MAX,
    enum_values: usize::MAX,
    large_enum_characters: usize::MAX,
    optionals: usize::MAX,
    unions: usize::MAX,
    min_items: usize::MAX,
    max_items: usize::MAX,
    repetition: usize::MAX,
};

#[derive(Debug)]
pub(crate) struct Dialect {
    pub root: Root,
    /// The constraints and annotations that it takes. `None` is all of JSON Schema.
    pub keywords: Option<&'static [&'static str]>,
    pub formats: &'static [&'static str],
    /// Lookaround and backreferences.
    pub backtracking: bool,
    pub word_boundaries: bool,
    pub property_names: Option<NameRule>,
    pub references: References,
    /// Recursion must pass through something that may be left out.
    pub recursion_needs_exit: bool,
    pub closes_objects: bool,
    pub requires_every_key: bool,
    pub maps: bool,
    pub tuples: bool,
    pub untyped: bool,
    pub empty_objects: bool,
    pub arrays_need_items: bool,
    /// `nullable: true` in place of a null type.
    pub nullable_flag: bool,
    /// `propertyOrdering`, where the order of `properties` is lost on the way.
    pub lists_order: bool,
    pub enums: Enums,
    /// Numbers in the document pass through a float.
    pub float_bounds: bool,
    pub limits: Limits,
}

const JSON_SCHEMA: Dialect = Dialect {
    root: Root::Anything,
    keywords: None,
    formats: &[],
    backtracking: true,
    word_boundaries: true,
    property_names: None,
    references: References::Shared,
    recursion_needs_exit: false,
    closes_objects: false,
    requires_every_key: false,
    maps: true,
    tuples: true,
    untyped: true,
    empty_objects: true,
    arrays_need_items: false,
    nullable_flag: false,
    lists_order: false,
    enums: Enums::Scalars,
    float_bounds: false,
    limits: UNLIMITED,
};

/// Source: the MCP specification 2026-07-28, "Tools".
const MCP: Dialect = Dialect { root: Root::Object, ..JSON_SCHEMA };

/// Source: OpenAI's function-calling guide and reported 400s. Open-weight models behind the same API miss `$defs`.
const OPENAI: Dialect =
    Dialect { root: Root::PlainObject, references: References::Recursive, arrays_need_items: true, ..JSON_SCHEMA };

/// Source: Anthropic's "Define tools" and reported 400s.
const ANTHROPIC: Dialect = Dialect {
    root: Root::PlainObject,
    property_names: Some(NameRule { first: DOTTED, rest: DOTTED, longest: 64 }),
    ..JSON_SCHEMA
};

/// Source: botocore 1.45's Converse model and Amazon Nova's tool guide. Claude models bring Anthropic's rules.
const BEDROCK: Dialect = Dialect { root: Root::Bare, references: References::Never, ..ANTHROPIC };

const STRICT: Dialect = Dialect {
    root: Root::PlainObject,
    backtracking: false,
    closes_objects: true,
    maps: false,
    tuples: false,
    untyped: false,
    arrays_need_items: true,
    ..JSON_SCHEMA
};

/// Source: OpenAI's structured-outputs guide, and the transform in openai-node.
const OPENAI_STRICT: Dialect = Dialect {
    keywords: Some(&[
        "title",
        "description",
        "pattern",
        "format",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minItems",
        "maxItems",
    ]),
    formats: &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"],
    requires_every_key: true,
    limits: Limits {
        depth: 10,
        properties: 5000,
        characters: 120_000,
        enum_values: 1000,
        large_enum_characters: 15_000,
        ..UNLIMITED
    },
    ..STRICT
};

/// Source: Anthropic's structured-outputs schema rules, and `transform_schema` in anthropic 2.25.
const ANTHROPIC_STRICT: Dialect = Dialect {
    keywords: Some(&["title", "description", "default", "pattern", "format", "minItems"]),
    formats: &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri"],
    word_boundaries: false,
    property_names: ANTHROPIC.property_names,
    references: References::Never,
    limits: Limits { optionals: 24, unions: 16, min_items: 1, repetition: 100, ..UNLIMITED },
    ..STRICT
};

const GEMINI_LIMITS: Limits = Limits { depth: 32, max_items: 900, ..UNLIMITED };

/// Source: `types.Schema` in google-genai 3.12, and reported 400s.
const GEMINI: Dialect = Dialect {
    keywords: Some(&[
        "title",
        "description",
        "default",
        "example",
        "pattern",
        "format",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
    ]),
    formats: &["date-time", "int32", "int64", "float", "double"],
    property_names: Some(NameRule { first: "_", rest: "0123456789_", longest: 64 }),
    references: References::Never,
    closes_objects: false,
    empty_objects: false,
    nullable_flag: true,
    enums: Enums::Strings,
    float_bounds: true,
    limits: GEMINI_LIMITS,
    ..STRICT
};

const GEMINI_OUTPUT: Dialect = Dialect { lists_order: true, ..GEMINI };

/// Source: `response_json_schema` in google-genai 3.12. Other keywords pass, but nothing says that they are read.
const GEMINI_JSON_SCHEMA: Dialect = Dialect {
    root: Root::PlainObject,
    keywords: Some(&["title", "description", "format", "minimum", "maximum", "minItems", "maxItems"]),
    formats: &["date-time", "date", "time"],
    recursion_needs_exit: true,
    enums: Enums::StringsAndNumbers,
    float_bounds: true,
    limits: GEMINI_LIMITS,
    ..JSON_SCHEMA
};

/// An envelope is JSON with placeholders: `$name`, `$description`, and `$schema`, which as `$schema?` is left out when
/// it declares nothing and as `$schema-text` is a string.
#[derive(Debug)]
pub struct Provider {
    pub name: &'static str,
    pub(crate) dialect: &'static Dialect,
    pub(crate) tool_names: Option<NameRule>,
    pub(crate) tools_per_request: usize,
    pub(crate) tool: &'static str,
    /// Structured output, which may be stricter than the provider's tools.
    pub(crate) output: Option<(&'static Dialect, &'static str)>,
}

const PLAIN: Provider = Provider {
    name: "json-schema",
    dialect: &JSON_SCHEMA,
    tool_names: None,
    tools_per_request: usize::MAX,
    tool: r#"{"name":"$name","description":"$description","parameters":"$schema"}"#,
    output: None,
};
const ANTHROPIC_NAMES: Option<NameRule> = Some(NameRule { longest: 128, ..WORD_64 });
const ANTHROPIC_OUTPUT: Option<(&Dialect, &str)> =
    Some((&ANTHROPIC_STRICT, r#"{"format":{"type":"json_schema","schema":"$schema"}}"#));
const GEMINI_NAMES: Option<NameRule> = Some(NameRule { first: "_", rest: DOTTED, longest: 64 });

static PROVIDERS: [Provider; 12] = [
    Provider {
        name: "openai",
        dialect: &OPENAI,
        tool_names: Some(WORD_64),
        tools_per_request: 128,
        tool: r#"{"type":"function","function":{"name":"$name","description":"$description","parameters":"$schema?"}}"#,
        output: Some((
            &OPENAI,
            r#"{"type":"json_schema","json_schema":{"name":"$name","description":"$description","schema":"$schema","strict":false}}"#,
        )),
    },
    Provider {
        name: "openai-strict",
        dialect: &OPENAI_STRICT,
        tool_names: Some(WORD_64),
        tools_per_request: 128,
        tool: r#"{"type":"function","function":{"name":"$name","description":"$description","parameters":"$schema","strict":true}}"#,
        output: Some((
            &OPENAI_STRICT,
            r#"{"type":"json_schema","json_schema":{"name":"$name","description":"$description","schema":"$schema","strict":true}}"#,
        )),
    },
    Provider {
        name: "openai-responses",
        dialect: &OPENAI,
        tool_names: Some(WORD_64),
        // Without `strict`, the server would tighten the schema itself.
        tool: r#"{"type":"function","name":"$name","description":"$description","parameters":"$schema","strict":false}"#,
        output: Some((
            &OPENAI,
            r#"{"format":{"type":"json_schema","name":"$name","description":"$description","schema":"$schema","strict":false}}"#,
        )),
        ..PLAIN
    },
    Provider {
        name: "openai-responses-strict",
        dialect: &OPENAI_STRICT,
        tool_names: Some(WORD_64),
        tool: r#"{"type":"function","name":"$name","description":"$description","parameters":"$schema","strict":true}"#,
        output: Some((
            &OPENAI_STRICT,
            r#"{"format":{"type":"json_schema","name":"$name","description":"$description","schema":"$schema","strict":true}}"#,
        )),
        ..PLAIN
    },
    Provider {
        name: "openai-realtime",
        dialect: &OPENAI,
        tool_names: Some(WORD_64),
        tool: r#"{"type":"function","name":"$name","description":"$description","parameters":"$schema"}"#,
        ..PLAIN
    },
    Provider {
        name: "anthropic",
        dialect: &ANTHROPIC,
        tool_names: ANTHROPIC_NAMES,
        tool: r#"{"name":"$name","description":"$description","input_schema":"$schema"}"#,
        output: ANTHROPIC_OUTPUT,
        ..PLAIN
    },
    Provider {
        name: "anthropic-strict",
        dialect: &ANTHROPIC_STRICT,
        tool_names: ANTHROPIC_NAMES,
        tools_per_request: 20,
        tool: r#"{"name":"$name","description":"$description","input_schema":"$schema","strict":true}"#,
        output: ANTHROPIC_OUTPUT,
    },
    Provider {
        name: "gemini",
        dialect: &GEMINI,
        tool_names: GEMINI_NAMES,
        tools_per_request: 512,
        tool: r#"{"name":"$name","description":"$description","parameters":"$schema?"}"#,
        output: Some((&GEMINI_OUTPUT, r#"{"responseMimeType":"application/json","responseSchema":"$schema"}"#)),
    },
    Provider {
        name: "gemini-json-schema",
        dialect: &GEMINI_JSON_SCHEMA,
        tool_names: GEMINI_NAMES,
        tools_per_request: 512,
        tool: r#"{"name":"$name","description":"$description","parametersJsonSchema":"$schema"}"#,
        output: Some((
            &GEMINI_JSON_SCHEMA,
            r#"{"responseMimeType":"application/json","responseJsonSchema":"$schema"}"#,
        )),
    },
    Provider {
        name: "bedrock",
        dialect: &BEDROCK,
        tool_names: Some(WORD_64),
        tool: r#"{"toolSpec":{"name":"$name","description":"$description","inputSchema":{"json":"$schema"}}}"#,
        output: Some((
            &ANTHROPIC_STRICT,
            r#"{"textFormat":{"type":"json_schema","structure":{"jsonSchema":{"name":"$name","description":"$description","schema":"$schema-text"}}}}"#,
        )),
        ..PLAIN
    },
    Provider {
        name: "mcp",
        dialect: &MCP,
        tool_names: Some(NameRule { first: DOTTED, rest: DOTTED, longest: 128 }),
        tool: r#"{"name":"$name","description":"$description","inputSchema":"$schema"}"#,
        ..PLAIN
    },
    PLAIN,
];

pub fn providers() -> &'static [Provider] {
    &PROVIDERS
}
