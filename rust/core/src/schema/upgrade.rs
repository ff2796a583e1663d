//! Any draft into 2020-12, with every reference resolved to an entry of the root's `$defs`.

use ahash::{AHashMap, AHashSet};
use referencing::{Draft, Registry, Resolver};
use serde_json::Value;

use super::keywords::{self, Holds, Keywords, Role};
use super::{Resources, SchemaError};
use crate::limits;

pub(super) const BASE_URI: &str = "json-schema:///";

/// Whether a byte may stand in a definition's name, which a reference then spells without escapes.
pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// `None` where the schema has no static equivalent.
pub(super) fn upgrade(
    root: &Value,
    draft: Draft,
    resources: &Resources,
    has_references: bool,
) -> Result<Option<Value>, SchemaError> {
    let registry;
    let mut resolver = None;
    if has_references && draft != Draft::Unknown {
        let builder = Registry::new().add(BASE_URI, draft.create_resource_ref(root))?;
        let builder = builder.retriever(resources.clone()).draft(draft).retrieve_known_draft_meta_schemas(true);
        registry = builder.prepare()?;
        resolver = Some(registry.resolver(referencing::uri::from_str(BASE_URI)?));
    }
    match Upgrade::default().document(root, draft, resolver) {
        Ok(upgraded) => Ok(Some(upgraded)),
        Err(Halt::Opaque) => Ok(None),
        Err(Halt::Invalid(error)) => Err(error),
    }
}

impl From<referencing::Error> for SchemaError {
    fn from(error: referencing::Error) -> Self {
        Self(format!("a reference cannot be resolved: {error}"))
    }
}

enum Halt {
    Opaque,
    Invalid(SchemaError),
}

impl From<referencing::Error> for Halt {
    fn from(error: referencing::Error) -> Self {
        Self::Invalid(error.into())
    }
}

#[derive(Clone)]
struct Scope<'r> {
    draft: Draft,
    resolver: Option<Resolver<'r>>,
    depth: usize,
}

#[derive(Default)]
struct Upgrade<'r> {
    names: AHashMap<*const Value, String>,
    taken: AHashSet<String>,
    pending: Vec<(String, &'r Value, Scope<'r>)>,
    converted: usize,
}

impl<'r> Upgrade<'r> {
    fn document(&mut self, root: &'r Value, draft: Draft, resolver: Option<Resolver<'r>>) -> Result<Value, Halt> {
        let mut upgraded = self.subschema(root, &Scope { draft, resolver, depth: 0 })?;
        let mut definitions = Keywords::new();
        while let Some((name, target, scope)) = self.pending.pop() {
            definitions.insert(name, self.convert(target, &scope)?);
        }
        if let (false, Some(map)) = (definitions.is_empty(), upgraded.as_object_mut()) {
            map.insert("$defs".into(), definitions.into());
        }
        Ok(upgraded)
    }

    fn subschema(&mut self, schema: &'r Value, outer: &Scope<'r>) -> Result<Value, Halt> {
        let draft = outer.draft.detect(schema);
        let resolver = outer.resolver.as_ref().map(|outer| outer.in_subresource(draft.create_resource_ref(schema)));
        self.convert(schema, &Scope { draft, resolver: resolver.transpose()?, depth: outer.depth + 1 })
    }

    /// `scope` has already taken in the `$id` of `schema`.
    fn convert(&mut self, schema: &'r Value, scope: &Scope<'r>) -> Result<Value, Halt> {
        let Value::Object(old) = schema else { return Ok(schema.clone()) };
        self.converted += 1;
        if self.converted > limits::SHAPES || scope.depth > limits::NESTING + 1 {
            return Err(Halt::Invalid(SchemaError("the schema is too large or too deep with its references".into())));
        }
        let draft = scope.draft.detect(schema);
        if draft == Draft::Unknown {
            return Err(Halt::Opaque);
        }
        let ignores_siblings = draft <= Draft::Draft7 && old.contains_key("$ref");
        let is_set = |keyword| old.get(keyword) == Some(&Value::Bool(true));
        let mut new = Keywords::new();
        for (keyword, value) in old {
            let keyword = keyword.as_str();
            let renamed = match keyword {
                "$ref" => {
                    new.insert("$ref".into(), self.reference(value, scope)?);
                    continue;
                }
                "$dynamicRef" | "$recursiveRef" if draft.is_known_keyword(keyword) => return Err(Halt::Opaque),
                // In 2019-09, `contains` evaluates no items.
                "unevaluatedItems" if draft == Draft::Draft201909 => return Err(Halt::Opaque),
                "$dynamicRef" | "$recursiveRef" => continue,
                "id" if draft == Draft::Draft4 => continue,
                "dependencies" | "additionalItems" if ignores_siblings => continue,
                "dependencies" if old.contains_key("dependentRequired") || old.contains_key("dependentSchemas") => {
                    return Err(Halt::Opaque);
                }
                "dependencies" => {
                    self.dependencies(value, scope, &mut new)?;
                    continue;
                }
                "additionalItems" if old.get("items").is_some_and(Value::is_array) => "items",
                "additionalItems" => continue,
                keywords::BINDING => keyword,
                _ if keywords::role(keyword) == Role::Housekeeping => continue,
                _ if keywords::asserts(keyword) && (ignores_siblings || !is_known(draft, keyword)) => continue,
                "items" if value.is_array() => "prefixItems",
                "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => continue,
                "minimum" if is_set("exclusiveMinimum") => "exclusiveMinimum",
                "maximum" if is_set("exclusiveMaximum") => "exclusiveMaximum",
                _ => keyword,
            };
            let value = self.keyword_value(keyword, value, scope)?;
            new.insert(renamed.into(), value);
        }
        Ok(new.into())
    }

    fn keyword_value(&mut self, keyword: &str, value: &'r Value, scope: &Scope<'r>) -> Result<Value, Halt> {
        match (keywords::holds(keyword), value) {
            (Holds::NamedSchemas, Value::Object(named)) => {
                named.iter().map(|(name, child)| Ok((name.clone(), self.subschema(child, scope)?))).collect()
            }
            (Holds::Schemas, Value::Array(listed)) => listed.iter().map(|child| self.subschema(child, scope)).collect(),
            (Holds::Schemas, single) => self.subschema(single, scope),
            _ => Ok(value.clone()),
        }
    }

    fn dependencies(&mut self, value: &'r Value, scope: &Scope<'r>, new: &mut Keywords) -> Result<(), Halt> {
        for (name, dependency) in value.as_object().into_iter().flatten() {
            let keyword = if dependency.is_array() { "dependentRequired" } else { "dependentSchemas" };
            let dependency = self.subschema(dependency, scope)?;
            if let Value::Object(entries) = new.entry(keyword).or_insert_with(|| Keywords::new().into()) {
                entries.insert(name.clone(), dependency);
            }
        }
        Ok(())
    }

    fn reference(&mut self, reference: &Value, scope: &Scope<'r>) -> Result<Value, Halt> {
        let (Some(reference), Some(resolver)) = (reference.as_str(), &scope.resolver) else {
            return Err(Halt::Invalid(SchemaError("a $ref must be a string".into())));
        };
        let (target, resolver, draft) = resolver.lookup(reference)?.into_inner();
        if !self.names.contains_key(&std::ptr::from_ref(target)) {
            let name = self.unused_name(reference);
            self.names.insert(target, name.clone());
            self.pending.push((name, target, Scope { draft, resolver: Some(resolver), depth: 1 }));
        }
        Ok(format!("#/$defs/{}", self.names[&std::ptr::from_ref(target)]).into())
    }

    fn unused_name(&mut self, reference: &str) -> String {
        let last = reference.rsplit(['/', '#']).find(|piece| !piece.is_empty()).unwrap_or("Root");
        let mut name: String =
            last.bytes().map(|byte| if is_name_byte(byte) { char::from(byte) } else { '_' }).collect();
        while !self.taken.insert(name.clone()) {
            name = format!("{name}_{}", self.taken.len());
        }
        name
    }
}

/// Whether an asserting keyword of 2020-12 exists in `draft`.
fn is_known(draft: Draft, keyword: &str) -> bool {
    draft
        >= match keyword {
            "const" | "contains" | "propertyNames" => Draft::Draft6,
            "if" | "then" | "else" => Draft::Draft7,
            "minContains"
            | "maxContains"
            | "dependentRequired"
            | "dependentSchemas"
            | "unevaluatedItems"
            | "unevaluatedProperties" => Draft::Draft201909,
            "prefixItems" => Draft::Draft202012,
            _ => Draft::Draft4,
        }
}
