//! A budget for `unevaluated*`. The `jsonschema` crate reads a value once more for each, so its time can double with
//! each level. A keyword of ours beside each one counts what is read, and fails once that is too much.

use std::cell::Cell;

use jsonschema::{Keyword, ValidationError};
use serde_json::{Value, json};

use super::keywords;
use super::pattern::BudgetSpent;
use crate::limits;

pub(super) const KEYWORD: &str = "x-toolwire-meter";

thread_local! {
    /// The steps that the validation at hand has left. `None` once it has wanted more.
    static LEFT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Puts [`KEYWORD`] beside each `unevaluated*`. It goes into `allOf`, which the crate tests before them.
pub(super) fn install(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    keywords::for_each_child_mut(schema, install);
    if keywords::has_unevaluated(schema)
        && let Value::Array(members) = schema.entry("allOf").or_insert_with(|| json!([]))
    {
        members.push(json!({KEYWORD: true}));
    }
}

/// The verdict of `is_valid` on `value`. `spent` counts the steps of a run, beyond what its values allow for.
pub(super) fn metered(value: &Value, spent: &mut usize, is_valid: impl FnOnce() -> bool) -> Result<bool, BudgetSpent> {
    let shared = limits::PATTERN_STEPS_IN_ALL.saturating_sub(*spent);
    LEFT.set(Some(shared + limits::REREADS * steps(value)));
    let verdict = is_valid();
    *spent += shared.saturating_sub(LEFT.get().ok_or(BudgetSpent)?);
    Ok(verdict)
}

/// What it costs to read `value` once.
fn steps(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / 16,
        Value::Array(items) => items.iter().map(steps).sum(),
        Value::Object(members) => members.iter().map(|(key, member)| key.len() / 16 + steps(member)).sum(),
        _ => 0,
    }
}

pub(super) struct Meter;

impl<'i> Keyword<'i> for Meter {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) { Ok(()) } else { Err(ValidationError::custom("the budget is spent")) }
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        LEFT.set(LEFT.get().and_then(|left| left.checked_sub(steps(value))));
        LEFT.get().is_some()
    }
}
