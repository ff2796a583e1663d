//! References that come back to the same value without reading any of it.

use ahash::AHashMap;
use serde_json::Value;

use super::{SchemaError, definition, keywords};
use crate::limits;

/// Refuses such a cycle in a normal schema, and a chain so long that following it could exhaust the stack.
pub(super) fn check(root: &Value) -> Result<(), SchemaError> {
    let mut chains = Chains { root, lengths: AHashMap::new() };
    let mut pending = vec![root];
    while let Some(schema) = pending.pop() {
        chains.length(schema, 0)?;
        pending.extend(schema.as_object().into_iter().flat_map(keywords::children).map(|(_, child)| child));
    }
    Ok(())
}

struct Chains<'s> {
    root: &'s Value,
    /// By definition; `None` while it is being measured.
    lengths: AHashMap<&'s str, Option<usize>>,
}

impl<'s> Chains<'s> {
    fn length(&mut self, schema: &'s Value, before: usize) -> Result<usize, SchemaError> {
        let too_long = || SchemaError("more than 64 references and combinators in a row apply to one value".into());
        let Value::Object(schema) = schema else { return Ok(0) };
        if before > limits::CHAIN {
            return Err(too_long());
        }
        let mut longest = 0;
        for (_, child) in keywords::children(schema).filter(|(keyword, _)| keywords::applies_in_place(keyword)) {
            longest = longest.max(1 + self.length(child, before + 1)?);
        }
        if let Some((name, target)) = schema.get("$ref").and_then(|reference| definition(self.root, reference)) {
            let length = match self.lengths.get(name) {
                Some(&Some(length)) => length,
                Some(None) => {
                    return Err(SchemaError(format!("the reference to {name:?} is a cycle that consumes no input")));
                }
                None => {
                    self.lengths.insert(name, None);
                    let length = self.length(target, before + 1)?;
                    self.lengths.insert(name, Some(length));
                    length
                }
            };
            longest = longest.max(1 + length);
        }
        if before + longest > limits::CHAIN { Err(too_long()) } else { Ok(longest) }
    }
}
