//! The one budget for compiling a schema. It counts bytes, and work is priced as the bytes that take as long to fill.

use serde_json::Value;

use super::SchemaError;
use crate::limits;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    /// A subschema, with what the plan makes of it.
    pub(crate) const SHAPE: usize = 512;
    /// A property, a choice of an enum or a copied JSON value.
    pub(crate) const ENTRY: usize = 96;
    /// A look-up or a comparison.
    pub(crate) const STEP: usize = 4;

    pub(crate) fn of_copy(value: &Value) -> usize {
        Self::ENTRY
            + match value {
                Value::String(text) => text.len(),
                Value::Array(items) => items.iter().map(Self::of_copy).sum(),
                Value::Object(members) => members.iter().map(|(key, member)| key.len() + Self::of_copy(member)).sum(),
                _ => 0,
            }
    }

    pub(crate) fn spend(&mut self, bytes: usize) {
        self.spent = self.spent.saturating_add(bytes);
    }

    pub(crate) fn spent(self) -> usize {
        self.spent
    }

    pub(crate) fn is_spent(self) -> bool {
        self.spent > limits::COMPILE_BYTES
    }

    /// `cause` says what made the schema so large.
    pub(crate) fn check(self, cause: &str) -> Result<(), SchemaError> {
        if self.is_spent() { Err(SchemaError(format!("the schema is too large {cause}"))) } else { Ok(()) }
    }
}
