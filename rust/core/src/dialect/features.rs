//! What a dialect can have or lack. Each provider's file fills this in.

/// A name is one byte of `first`, then bytes of `rest`. ASCII letters belong to both.
#[derive(Debug)]
pub(crate) struct NameRule {
    pub first: &'static str,
    pub rest: &'static str,
    pub longest: usize,
}

pub(crate) const WORD: &str = "0123456789_-";
pub(crate) const DOTTED: &str = "0123456789_-.";
pub(crate) const WORD_64: NameRule = NameRule { first: WORD, rest: WORD, longest: 64 };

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

/// The strings that an `enum` must not list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unlisted {
    Nothing,
    Empty,
    QuotesAndLineBreaks,
    Slashes,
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
    /// A string's `minLength` or `maxLength`.
    pub length: usize,
}

pub(crate) const UNLIMITED: Limits = Limits {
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
    length: usize::MAX,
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
    /// A pattern must compile in Python's `re`.
    pub python_patterns: bool,
    /// The server may compile the schema to a grammar, as llama.cpp does. That takes only the plainest patterns, and
    /// closes an object unless it is said to be open.
    pub becomes_grammar: bool,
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
    pub root_needs_properties: bool,
    /// `nullable: true` in place of a null type.
    pub nullable_flag: bool,
    /// `propertyOrdering`, where the order of `properties` is lost on the way.
    pub lists_order: bool,
    pub enums: Enums,
    pub unlisted: Unlisted,
    /// No `enum` beside a list of types.
    pub enums_have_one_type: bool,
    /// An `anyOf` of single choices is sent as one `enum`.
    pub folds_choices: bool,
    /// The model's output may differ from a choice in its letter case.
    pub changes_case: bool,
    /// `anyOf` is the only key of its node.
    pub lone_unions: bool,
    /// `true` and `false` as the schemas of properties.
    pub boolean_properties: bool,
    /// Numbers in the document pass through a float.
    pub float_bounds: bool,
    pub limits: Limits,
}

/// All of JSON Schema.
pub(crate) const JSON_SCHEMA: Dialect = Dialect {
    root: Root::Anything,
    keywords: None,
    formats: &[],
    backtracking: true,
    word_boundaries: true,
    python_patterns: false,
    becomes_grammar: false,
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
    root_needs_properties: false,
    nullable_flag: false,
    lists_order: false,
    enums: Enums::Scalars,
    unlisted: Unlisted::Nothing,
    enums_have_one_type: false,
    folds_choices: false,
    changes_case: false,
    lone_unions: false,
    boolean_properties: true,
    float_bounds: false,
    limits: UNLIMITED,
};

/// What the strict modes have in common.
pub(crate) const STRICT: Dialect = Dialect {
    root: Root::PlainObject,
    backtracking: false,
    closes_objects: true,
    maps: false,
    tuples: false,
    untyped: false,
    arrays_need_items: true,
    ..JSON_SCHEMA
};
