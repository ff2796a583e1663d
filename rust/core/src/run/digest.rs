//! A hash of a value that is the same for values that JSON Schema calls equal.

use ahash::RandomState;

use super::{Aborted, Output};
use crate::json::Str;
use crate::plan::ConstantId;

/// An output for `Node::Any`, which has no constants and no fields.
#[derive(Default)]
pub(super) struct Digest(RandomState);

impl Output for Digest {
    type Value = u64;
    type List = u64;
    type Record = u64;

    fn null(&mut self) -> u64 {
        1
    }
    fn boolean(&mut self, value: bool) -> u64 {
        2 + u64::from(value)
    }
    fn integer(&mut self, value: i64) -> Result<u64, Aborted> {
        self.float(value as f64)
    }
    fn big_integer(&mut self, digits: &str) -> Result<u64, Aborted> {
        self.float(digits.parse().unwrap_or_default())
    }
    fn float(&mut self, value: f64) -> Result<u64, Aborted> {
        // Adding zero turns -0.0 into 0.0.
        Ok(self.0.hash_one((value + 0.0).to_bits()))
    }
    fn string(&mut self, value: Str<'_>) -> Result<u64, Aborted> {
        Ok(self.0.hash_one(value.as_str()))
    }
    fn constant(&mut self, _: ConstantId) -> u64 {
        0
    }
    fn push(&mut self, list: &mut u64, item: u64) {
        *list = self.0.hash_one((*list, item));
    }
    fn list(&mut self, list: &mut u64) -> Result<u64, Aborted> {
        Ok(*list)
    }
    fn field(&mut self, _: &mut u64, _: ConstantId, _: u64) {}
    fn entry(&mut self, record: &mut u64, key: u64, value: u64) -> Result<bool, Aborted> {
        *record = record.wrapping_add(self.0.hash_one((key, value)));
        Ok(true)
    }
    fn object(&mut self, record: &mut u64) -> Result<u64, Aborted> {
        Ok(!*record)
    }
    fn into_fields(_: u64) -> impl Iterator<Item = u64> {
        std::iter::empty()
    }
}
