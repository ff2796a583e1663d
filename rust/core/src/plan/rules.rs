//! Rules: what is tested beside the form of a value.

use std::sync::Arc;

use ahash::AHashSet;

use super::{Array, Choices, Divisor, Node, Object};
use crate::json::{Key, Kind};
use crate::schema::{Fallback, Pattern};
use crate::shape::Logic;

/// Rules that are tested once `inner` has read the value.
#[derive(Debug)]
pub(crate) struct Ruled {
    pub inner: Node,
    pub rules: Vec<Rule<Test>>,
    /// `inner` is a union in its declared form, and the last rule is that only one of its members fits.
    pub is_exclusive: bool,
}

impl Ruled {
    /// The array, if all that is tested is that its items differ, and those have no parts.
    #[inline]
    pub(crate) fn set_of_scalars(&self) -> Option<&Array> {
        let (Node::Array(array), [Rule { logic: Logic::Test(Test::Unique), .. }]) = (&self.inner, &self.rules[..])
        else {
            return None;
        };
        let is_scalar =
            matches!(array.rest, Node::String { .. } | Node::Integer { .. } | Node::Text(_) | Node::Choice(_));
        (is_scalar && array.prefix.is_empty()).then_some(array)
    }
}

#[derive(Debug)]
pub(crate) struct Rule<T> {
    pub logic: Logic<T>,
    pub code: &'static str,
    pub message: String,
}

/// As in JSON Schema, a test for one kind of value passes every other kind.
#[derive(Debug)]
pub(crate) enum Test {
    Is(Kind),
    Fits(Node),
    MultipleOf(Divisor),
    Unique,
    Contains { item: Node, min: usize, max: usize },
    Has(Key),
    KeyCount { min: usize, max: usize },
    Names(Node),
    Patterned { by_key: Patterned, named: AHashSet<String> },
    Listed(Box<Choices>),
    Delegated(Fallback),
}

/// A test that an object answers from the keys that it has just read.
#[derive(Debug)]
pub(crate) enum KeyTest {
    /// A bit for each of the fields that must be given.
    Given(u64),
    Count {
        min: usize,
        max: usize,
    },
}

/// The nodes for the values of keys that are no properties.
#[derive(Debug)]
pub(crate) struct Patterned {
    pub patterns: Vec<(Arc<Pattern>, Node)>,
    /// For a key that matches no pattern.
    pub rest: Node,
}

/// What few objects have. It is tested in the object's own pass.
#[derive(Debug, Default)]
pub(crate) struct KeyRules {
    pub rules: Vec<Rule<KeyTest>>,
    pub patterned: Option<Patterned>,
    pub overflow: Option<Overflow>,
}

/// On the wire, a property that lists an object's other keys as `{"key", "value"}`.
#[derive(Debug)]
pub(crate) struct Overflow {
    pub key: Key,
    pub entry: Box<Object>,
    /// The declared names of the properties, which it must not set.
    pub reserved: AHashSet<String>,
}
