//! References that come back to the same value without reading any of it.

use ahash::AHashMap;
use serde_json::Value;

use super::{SchemaError, definition, keywords};
use crate::limits;

/// Refuses such a cycle in a normal schema, and references so deep or so many that following them would not end.
pub(super) fn check(root: &Value) -> Result<(), SchemaError> {
    check_all(root, root)
}

/// Likewise, for a schema whose references only the `jsonschema` crate can resolve.
pub(super) fn check_without_references(schema: &Value) -> Result<(), SchemaError> {
    check_all(&Value::Null, schema)
}

fn check_all(root: &Value, schema: &Value) -> Result<(), SchemaError> {
    let mut chains = Chains { root, known: AHashMap::new() };
    let mut pending = vec![schema];
    while let Some(schema) = pending.pop() {
        chains.reach(schema, 0)?;
        pending.extend(schema.as_object().into_iter().flat_map(keywords::children).map(|(_, child)| child));
    }
    Ok(())
}

/// What applies to one value through references and combinators.
#[derive(Clone, Copy, Default)]
struct Reach {
    longest_chain: usize,
    subschemas: usize,
}

impl Reach {
    fn add(&mut self, child: Self) {
        self.longest_chain = self.longest_chain.max(1 + child.longest_chain);
        self.subschemas += 1 + child.subschemas;
    }
}

struct Chains<'s> {
    root: &'s Value,
    /// By definition; `None` while it is being measured.
    known: AHashMap<&'s str, Option<Reach>>,
}

impl<'s> Chains<'s> {
    fn reach(&mut self, schema: &'s Value, before: usize) -> Result<Reach, SchemaError> {
        let too_long = || SchemaError("more than 64 references and combinators in a row apply to one value".into());
        let mut reach = Reach::default();
        let Value::Object(schema) = schema else { return Ok(reach) };
        if before > limits::CHAIN {
            return Err(too_long());
        }
        for (_, child) in keywords::children(schema).filter(|(keyword, _)| keywords::applies_in_place(keyword)) {
            reach.add(self.reach(child, before + 1)?);
        }
        if let Some((name, target)) = schema.get("$ref").and_then(|reference| definition(self.root, reference)) {
            reach.add(self.definition(name, target, before + 1)?);
        }
        // To learn what is evaluated, the `jsonschema` crate goes over these subschemas twice more.
        if keywords::has_unevaluated(schema) {
            reach.subschemas *= 3;
        }
        if reach.subschemas > limits::FAN_OUT {
            return Err(SchemaError(
                "references or unevaluated keywords make more than 100,000 subschemas apply to one value".into(),
            ));
        }
        if before + reach.longest_chain > limits::CHAIN { Err(too_long()) } else { Ok(reach) }
    }

    fn definition(&mut self, name: &'s str, target: &'s Value, before: usize) -> Result<Reach, SchemaError> {
        if let Some(known) = self.known.get(name) {
            return known
                .ok_or_else(|| SchemaError(format!("the reference to {name:?} is a cycle that consumes no input")));
        }
        self.known.insert(name, None);
        let reach = self.reach(target, before)?;
        self.known.insert(name, Some(reach));
        Ok(reach)
    }
}
