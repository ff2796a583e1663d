//! `uniqueItems` in linear time. The `jsonschema` crate hashes a number as a float, so large integers all collide.

use std::hash::{Hash, Hasher};

use ahash::{AHashSet, RandomState};
use jsonschema::json::cmp::equal;
use serde_json::Value;

use crate::json::number::exact_integer;

pub(super) fn all_distinct(items: &[Value]) -> bool {
    let state = RandomState::new();
    let mut seen = AHashSet::with_capacity(items.len());
    items.iter().all(|item| seen.insert(Item(item, digest(item, &state))))
}

/// The same for values that JSON Schema calls equal.
fn digest(value: &Value, state: &RandomState) -> u64 {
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
