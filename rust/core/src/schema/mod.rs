//! JSON Schema of any draft, checked and brought into one form.

mod budget;
mod cycles;
mod fallback;
pub(crate) mod keywords;
mod meter;
mod notes;
mod pattern;
mod precheck;
pub(crate) mod prose;
mod slips;
mod unique;
mod upgrade;
mod web_syntax;

use std::collections::HashMap;
use std::sync::Arc;

use jsonschema::{Draft, Retrieve, Uri};
use serde_json::Value;

pub(crate) use budget::Budget;
pub(crate) use fallback::{Fallback, Format};
pub use notes::Note;
pub(crate) use notes::Trail;
pub(crate) use pattern::Pattern;
use pattern::Patterns;
pub(crate) use unique::{ValueSet, all_distinct, digest};

/// A schema that cannot be used, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SchemaError(pub String);

#[derive(Debug, Clone)]
pub struct Options {
    /// Whether `format` is asserted.
    pub formats: bool,
    /// Whether the schema was made from a host language's types, so that its bindings are to be read.
    pub bound: bool,
    pub resources: Resources,
}

impl Default for Options {
    fn default() -> Self {
        Self { formats: true, bound: false, resources: Resources::default() }
    }
}

/// The only documents that an outside `$ref` can reach.
#[derive(Debug, Clone, Default)]
pub struct Resources(Option<Arc<HashMap<String, Value>>>);

impl FromIterator<(String, Value)> for Resources {
    fn from_iter<T: IntoIterator<Item = (String, Value)>>(pairs: T) -> Self {
        let by_uri = pairs.into_iter().map(|(uri, schema)| (uri.trim_end_matches('#').to_owned(), schema));
        Self(Some(Arc::new(by_uri.collect())))
    }
}

impl Retrieve for Resources {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let uri = uri.as_str();
        let relative = uri.strip_prefix(upgrade::BASE_URI).unwrap_or(uri);
        let found = self.0.as_ref().and_then(|resources| resources.get(uri).or_else(|| resources.get(relative)));
        found.cloned().ok_or_else(|| "nothing is fetched; pass the document in `resources`".into())
    }
}

/// A valid schema.
#[derive(Debug)]
pub struct Document {
    declared: Value,
    form: Normal,
    /// The schema as it was given, where that had slips.
    given: Option<Value>,
    pub(crate) slips: Vec<Note>,
    patterns: Patterns,
    pub(crate) options: Options,
    /// What the schema has cost so far.
    pub(crate) budget: Budget,
}

#[derive(Debug)]
enum Normal {
    AsDeclared,
    Upgraded(Value),
    /// The schema depends on the dynamic scope or on a metaschema of its own, so only the `jsonschema` crate reads it.
    Opaque(Arc<jsonschema::Validator>),
}

impl Document {
    pub fn new(declared: Value, options: Options) -> Result<Self, SchemaError> {
        crate::stack::with_room(|| Self::check(declared, options))
    }

    /// Like [`Document::new`], for a third party's schema: slips that have one meaning are put right.
    pub fn mended(given: Value, options: Options) -> Result<Self, SchemaError> {
        crate::stack::with_room(|| match slips::mend(&given) {
            None => Self::check(given, options),
            Some((mended, slips)) => Ok(Self { given: Some(given), slips, ..Self::check(mended, options)? }),
        })
    }

    fn check(declared: Value, options: Options) -> Result<Self, SchemaError> {
        let draft = Draft::default().detect(&declared);
        let mut patterns = Patterns::default();
        let mut precheck = precheck::precheck(&declared, &mut patterns)?;
        let mut form = Normal::AsDeclared;
        if draft != Draft::Unknown {
            fallback::check_against_metaschema(&declared)?;
        }
        if draft != Draft::Draft202012 || !precheck.is_normal {
            let Some(upgraded) = upgrade::upgrade(&declared, draft, &options.resources, precheck.has_references)?
            else {
                cycles::check_without_references(&declared)?;
                let form = Normal::Opaque(Arc::new(fallback::compile(&declared, &options)?));
                return Ok(Self {
                    declared,
                    form,
                    options,
                    budget: patterns.budget,
                    patterns,
                    given: None,
                    slips: Vec::new(),
                });
            };
            precheck = precheck::precheck(&upgraded, &mut patterns)?;
            if precheck.has_references {
                // A reference can reach what the first check did not take for a schema.
                fallback::check_against_metaschema(&upgraded)?;
            }
            form = Normal::Upgraded(upgraded);
        }
        let document =
            Self { declared, form, options, budget: patterns.budget, patterns, given: None, slips: Vec::new() };
        if let (true, Some(root)) = (precheck.has_references || precheck.has_unevaluated, document.normal()) {
            cycles::check(root)?;
        }
        Ok(document)
    }

    pub fn declared(&self) -> &Value {
        &self.declared
    }

    /// The schema before any slips were put right.
    pub fn given(&self) -> &Value {
        self.given.as_ref().unwrap_or(&self.declared)
    }

    /// The schema as it was given, unless only its mended form is valid.
    pub(crate) fn as_written(&self) -> &Value {
        self.given.as_ref().filter(|given| fallback::check_against_metaschema(given).is_ok()).unwrap_or(&self.declared)
    }

    /// True if the schema has no slips and needed no upgrade.
    pub(crate) fn is_normal_as_given(&self) -> bool {
        self.given.is_none() && matches!(self.form, Normal::AsDeclared)
    }

    pub(crate) fn pattern(&self, source: &str) -> Result<Arc<Pattern>, SchemaError> {
        self.patterns.get(source)
    }

    /// The schema in draft 2020-12, where every reference is `#/$defs/name`; `None` where it has no such form.
    pub(crate) fn normal(&self) -> Option<&Value> {
        match &self.form {
            Normal::AsDeclared => Some(&self.declared),
            Normal::Upgraded(upgraded) => Some(upgraded),
            Normal::Opaque(_) => None,
        }
    }

    /// The provider-neutral schema: draft 2020-12, and as declared wherever it already was.
    pub fn neutral(&self) -> Value {
        let is_current = Draft::default().detect(&self.declared) == Draft::Draft202012;
        crate::stack::with_room(|| self.publish(self.normal().filter(|_| !is_current).unwrap_or(&self.declared)))
    }

    /// A copy of a subschema without its bindings.
    pub(crate) fn publish(&self, schema: &Value) -> Value {
        fn strip(schema: &mut Value) {
            if let Some(map) = schema.as_object_mut() {
                map.shift_remove(keywords::BINDING);
                keywords::for_each_child_mut(map, strip);
            }
        }
        let mut copy = schema.clone();
        if self.options.bound {
            strip(&mut copy);
        }
        copy
    }
}

/// The name and the target of a reference in a normal schema.
pub(crate) fn definition<'s>(root: &'s Value, reference: &Value) -> Option<(&'s str, &'s Value)> {
    let name = reference.as_str()?.strip_prefix("#/$defs/")?;
    let (name, target) = root.get("$defs")?.as_object()?.get_key_value(name)?;
    Some((name, target))
}

/// The definitions that `schema` needs, directly or through each other.
fn definitions_used<'s>(root: &'s Value, schema: &Value) -> Vec<(&'s str, &'s Value)> {
    let mut used = Vec::new();
    let mut seen = ahash::AHashSet::new();
    let mut pending = vec![schema];
    while let Some(schema) = pending.pop() {
        let Some(map) = schema.as_object() else { continue };
        if let Some((name, target)) = map.get("$ref").and_then(|reference| definition(root, reference))
            && seen.insert(name)
        {
            used.push((name, target));
            pending.push(target);
        }
        pending.extend(keywords::children(map).filter(|(keyword, _)| *keyword != "$defs").map(|(_, child)| child));
    }
    used
}
