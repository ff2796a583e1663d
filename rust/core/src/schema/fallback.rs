//! Everything that is asked of the `jsonschema` crate. It only ever says yes or no about a value: collecting its
//! errors can take exponential memory.

use std::sync::{Arc, LazyLock, OnceLock};

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::Value;

use super::pattern::BudgetSpent;
use super::web_syntax::with_strict_patterns;
use super::{Document, Normal, Options, SchemaError, definitions_used, keywords, meter, unique};
use crate::limits;

pub(super) fn check_against_metaschema(schema: &Value) -> Result<(), SchemaError> {
    if schema.is_boolean() || jsonschema::meta::is_valid(schema) {
        return Ok(());
    }
    jsonschema::meta::validate(&with_strict_patterns(schema)).map_err(invalid)
}

fn invalid(error: jsonschema::ValidationError<'_>) -> SchemaError {
    let reason: String = error.to_string().chars().take(300).collect();
    SchemaError(format!("invalid JSON Schema at #{}: {reason}", error.instance_path()))
}

pub(super) fn compile(schema: &Value, options: &Options) -> Result<Validator, SchemaError> {
    let mut builder = jsonschema::options()
        .with_retriever(options.resources.clone())
        .should_validate_formats(options.formats)
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(limits::PATTERN_STEPS >> 4));
    builder = builder.with_keyword("uniqueItems", |_, value, _| Ok(Box::new(unique::UniqueItems(*value == true))));
    builder = builder.with_keyword(meter::KEYWORD, |_, _, _| Ok(Box::new(meter::Meter)));
    for (name, min, max) in Format::INTEGERS {
        let range = i128::from(min)..=i128::from(max);
        builder = builder.with_number_format(name, move |number| match number.as_i128() {
            Some(integer) => range.contains(&integer),
            None => number.as_f64().is_some_and(|float| (min as f64..=max as f64).contains(&float)),
        });
    }
    let mut schema = with_strict_patterns(schema);
    meter::install(&mut schema);
    builder.build(&schema).map_err(invalid)
}

/// A rule that the plan does not cover: `unevaluated*`, or a whole schema with dynamic references.
/// It is compiled on first use, as most tools are never called.
#[derive(Debug)]
pub(crate) struct Fallback {
    document: Arc<Document>,
    rule: Value,
    validator: OnceLock<Option<Validator>>,
}

impl Fallback {
    /// `rule` is part of the normal form of `document`. In a document without one, the whole is ruled.
    pub(crate) fn new(document: &Arc<Document>, rule: Value) -> Self {
        Self { document: Arc::clone(document), rule, validator: OnceLock::new() }
    }

    /// `spent` counts the steps of a run, as for a pattern.
    pub(crate) fn accepts(&self, value: &Value, spent: &mut usize) -> Result<bool, BudgetSpent> {
        crate::stack::with_room(|| meter::metered(value, spent, || self.is_valid(value)))
    }

    fn is_valid(&self, value: &Value) -> bool {
        if let Normal::Opaque(validator) = &self.document.form {
            return validator.is_valid(value);
        }
        let validator = self.validator.get_or_init(|| compile(&self.standalone()?, &self.document.options).ok());
        validator.as_ref().is_some_and(|validator| validator.is_valid(value))
    }

    fn standalone(&self) -> Option<Value> {
        let used = definitions_used(self.document.normal()?, &self.rule);
        let mut schema = self.rule.clone();
        schema.as_object_mut()?.insert("$defs".into(), used.into_iter().map(|(name, to)| (name, to.clone())).collect());
        Some(schema)
    }
}

/// A string format that the crate knows.
#[derive(Debug)]
pub(crate) struct Format {
    pub name: String,
    validator: OnceLock<Option<Validator>>,
}

impl Format {
    /// OpenAPI's integer formats, which are bounds.
    pub(crate) const INTEGERS: [(&str, i64, i64); 2] =
        [("int32", i32::MIN as i64, i32::MAX as i64), ("int64", i64::MIN, i64::MAX)];

    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        static KNOWN: LazyLock<Vec<Format>> = LazyLock::new(|| {
            let format = |name: &str| Format { name: name.into(), validator: OnceLock::new() };
            jsonschema::options().known_formats(Draft::Draft202012).into_iter().map(format).collect()
        });
        KNOWN.iter().find(|format| format.name == name)
    }

    pub(crate) fn accepts(&self, text: &str) -> bool {
        let schema = || keywords::object([("format", self.name.as_str().into())]).into();
        let validator =
            self.validator.get_or_init(|| crate::stack::with_room(|| compile(&schema(), &Options::default()).ok()));
        validator.as_ref().is_some_and(|validator| validator.is_valid(&text.into()))
    }
}
