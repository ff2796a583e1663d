//! Sets of JSON values, for `uniqueItems` and `enum` in linear time.
//! The `jsonschema` crate hashes a number as a float, so large integers all collide.

use std::hash::{Hash, Hasher};

use ahash::{AHashSet, RandomState};
use jsonschema::json::cmp::equal;
use jsonschema::{Keyword, ValidationError};
use serde_json::Value;

use crate::json::number::exact_integer;

pub(crate) struct ValueSet<'v> {
    state: RandomState,
    items: AHashSet<Item<'v>>,
}

impl<'v> ValueSet<'v> {
    pub(crate) fn of(values: &'v [Value]) -> Self {
        let state = RandomState::new();
        Self { items: values.iter().map(|value| Item(value, digest(value, &state))).collect(), state }
    }

    pub(crate) fn contains(&self, value: &'v Value) -> bool {
        self.items.contains(&Item(value, digest(value, &self.state)))
    }
}

pub(crate) fn all_distinct(items: &[Value]) -> bool {
    ValueSet::of(items).items.len() == items.len()
}

/// Takes the place of the crate's own keyword, in the rules that are left to it.
pub(super) struct UniqueItems(pub bool);

impl<'i> Keyword<'i> for UniqueItems {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) { Ok(()) } else { Err(ValidationError::custom("an item is repeated")) }
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        !self.0 || value.as_array().is_none_or(|items| all_distinct(items))
    }
}

/// The same for values that JSON Schema calls equal.
pub(crate) fn digest(value: &Value, state: &RandomState) -> u64 {
    match value {
        Value::Number(number) => match number.as_i64() {
            Some(small) => state.hash_one(small),
            None => match exact_integer(number.as_str()).map(i64::try_from) {
                Some(Ok(small)) => state.hash_one(small),
                Some(Err(large)) => state.hash_one(large.into_original()),
                None => state.hash_one(number.as_f64().map(f64::to_bits)),
            },
        },
        Value::Array(items) => items.iter().fold(0, |all, item| state.hash_one((all, digest(item, state)))),
        Value::Object(members) => {
            members.iter().fold(1, |all: u64, (key, item)| all.wrapping_add(state.hash_one((key, digest(item, state)))))
        }
        other => state.hash_one(other),
    }
}

struct Item<'v>(&'v Value, u64);

impl Hash for Item<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.1);
    }
}

impl PartialEq for Item<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1 && equal(self.0, other.0)
    }
}

impl Eq for Item<'_> {}
